use std::collections::BTreeMap;
use std::fmt::Display;
use std::path::PathBuf;
use std::str::FromStr;

use profdata_convert::{Content, Output, export};
use profdata_core::{AtomicFile, FilterEffect, Mode, ProfileData, list};
use profdata_report::{
    CsvReport, Diff, DiffOptions, FlameGraph, GroupBy, HtmlReport, JsonReport, Missed, TextReport,
};
use pyo3::prelude::*;

use crate::coverage::Patch;
use crate::errors::{Raised, Result};

pub fn parse<T: FromStr<Err: Display>>(name: &str) -> Result<T> {
    name.parse().map_err(Raised::usage)
}

pub fn text_of(
    write: impl FnOnce(&mut Vec<u8>) -> std::result::Result<(), profdata_report::Error>,
) -> Result<String> {
    let mut bytes = Vec::new();
    write(&mut bytes)?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}

/// A report as JSON, text and Markdown.
macro_rules! forms {
    ($report:ident) => {
        [
            $crate::profiles::text_of(|out| $report.write_json(out))?,
            $crate::profiles::text_of(|out| $report.write_text(out))?,
            $crate::profiles::text_of(|out| $report.write_markdown(out))?,
        ]
    };
}
pub(crate) use forms;

/// One profile for each mode.
#[pyclass(frozen, module = "profdata._native")]
pub struct Profiles {
    pub profiles: Vec<ProfileData>,
    pub filters: Vec<FilterEffect>,
}

impl From<ProfileData> for Profiles {
    fn from(profile: ProfileData) -> Profiles {
        Profiles { profiles: vec![profile], filters: Vec::new() }
    }
}

impl Profiles {
    fn only(&self) -> Result<&ProfileData> {
        match &self.profiles[..] {
            [only] => Ok(only),
            _ => Err(Raised::usage(format!(
                "choose one mode, as in profile[mode]: {}",
                list(&self.modes())
            ))),
        }
    }
}

#[pymethods]
impl Profiles {
    fn modes(&self) -> Vec<&'static str> {
        self.profiles.iter().map(|profile| profile.mode().name()).collect()
    }

    fn only_mode(&self) -> Result<&'static str> {
        Ok(self.only()?.mode().name())
    }

    fn select(&self, mode: &str) -> Result<Option<Profiles>> {
        let mode: Mode = parse(mode)?;
        let found = self.profiles.iter().find(|profile| profile.mode() == mode);
        Ok(found.map(|profile| Profiles {
            profiles: vec![profile.clone()],
            filters: self.filters.clone(),
        }))
    }

    fn labelled(&self, labels: BTreeMap<String, String>) -> Profiles {
        let mut profiles = self.profiles.clone();
        for profile in &mut profiles {
            labels.iter().for_each(|(key, value)| _ = profile.metadata_mut().set_label(key, value));
        }
        Profiles { profiles, filters: self.filters.clone() }
    }

    fn limited(&self, py: Python, patch: &Patch) -> Result<Profiles> {
        let limited = py.detach(|| patch.0.limit(&self.profiles))?;
        let filters = [&self.filters, limited.filters()].concat();
        Ok(Profiles { profiles: vec![limited.profile().clone()], filters })
    }

    fn missed(&self, py: Python) -> Result<[String; 3]> {
        py.detach(|| {
            let missed = Missed::new(&self.profiles)?.filters(&self.filters);
            Ok(forms!(missed))
        })
    }

    fn equals(&self, other: &Profiles) -> bool {
        self.profiles == other.profiles
    }

    /// The bytes, and what they lack.
    fn export(&self, py: Python, format: &str) -> Result<(Vec<u8>, Vec<String>)> {
        py.detach(|| {
            let mut bytes = Vec::new();
            let losses = export(&self.profiles, parse(format)?, &mut bytes)?;
            Ok((bytes, losses))
        })
    }

    fn write(&self, py: Python, path: PathBuf, format: &str, force: bool) -> Result<Vec<String>> {
        let named = |error: std::io::Error| {
            std::io::Error::other(format!("cannot write {}: {error}", path.display()))
        };
        py.detach(|| {
            let (format, output) = (parse(format)?, Output::new(&path).force(force));
            output.check(Content::Merge(format), &[])?;
            let mut file = AtomicFile::create(&path).map_err(named)?;
            let losses = export(&self.profiles, format, &mut file)?;
            file.commit().map_err(named)?;
            Ok(losses)
        })
    }

    #[pyo3(signature = (kind, top=None, source=None, group_by=None))]
    fn report(
        &self,
        py: Python,
        kind: &str,
        top: Option<usize>,
        source: Option<PathBuf>,
        group_by: Option<&str>,
    ) -> Result<String> {
        let by = grouping(group_by);
        let (all, filters, top) = (&self.profiles, &self.filters, top.unwrap_or(usize::MAX));
        py.detach(|| match kind {
            "text" => text_of(|out| {
                TextReport::new().group_by(by).top(top).filters(filters).write(all, out)
            }),
            "json" => text_of(|out| {
                JsonReport::new().group_by(by).top(top).filters(filters).write(all, out)
            }),
            "html" => text_of(|out| {
                source
                    .into_iter()
                    .fold(HtmlReport::new().group_by(by), HtmlReport::source)
                    .filters(filters)
                    .write(all, out)
            }),
            "csv" => self
                .only()
                .and_then(|only| text_of(|out| CsvReport::new().group_by(by).write(only, out))),
            _ => self.only().and_then(|only| {
                text_of(|out| FlameGraph::new().group_by(by).filters(filters).write(only, out))
            }),
        })
    }

    #[pyo3(signature = (head, settings, kind, top=None, group_by=None))]
    fn diff(
        &self,
        py: Python,
        head: &Profiles,
        settings: (bool, Option<Patch>),
        kind: &str,
        top: Option<usize>,
        group_by: Option<&str>,
    ) -> Result<String> {
        let (normalize, patch) = settings;
        let options = DiffOptions::new()
            .group_by(grouping(group_by))
            .normalize(normalize)
            .filters(&self.filters, &head.filters);
        let options = patch.into_iter().fold(options, |options, patch| options.patch(patch.0));
        py.detach(|| {
            let diff =
                Diff::new(&self.profiles, &head.profiles, options.top(top.unwrap_or(usize::MAX)))?;
            match kind {
                "text" => text_of(|out| diff.write_text(out)),
                "markdown" => text_of(|out| diff.write_markdown(out)),
                "json" => text_of(|out| diff.write_json(out)),
                "html" => text_of(|out| HtmlReport::new().write_diff(&diff, out)),
                _ => self.only().and_then(|only| text_of(|out| diff.write_flame(only.mode(), out))),
            }
        })
    }
}

pub fn grouping(given: Option<&str>) -> GroupBy {
    given.and_then(|text| text.parse().ok()).unwrap_or_default()
}
