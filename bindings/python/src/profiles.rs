use std::collections::BTreeMap;
use std::fmt::Display;
use std::path::PathBuf;
use std::str::FromStr;

use profdata_cli::jobs::Side;
use profdata_convert::{Content, Output, export};
use profdata_core::{AtomicFile, Mode, ProfileData};
use pyo3::prelude::*;

use crate::errors::{Raised, Result};
use crate::job::Patch;

pub fn parse<T: FromStr<Err: Display>>(name: &str) -> Result<T> {
    name.parse().map_err(Raised::usage)
}

/// One profile for each mode.
#[pyclass(frozen, module = "profdata._native")]
pub struct Profiles(pub Side);

impl From<ProfileData> for Profiles {
    fn from(profile: ProfileData) -> Profiles {
        Profiles(Side::new(Vec::new(), vec![profile]))
    }
}

#[pymethods]
impl Profiles {
    fn modes(&self) -> Vec<&'static str> {
        self.0.merged.iter().map(|profile| profile.mode().name()).collect()
    }

    fn select(&self, mode: &str) -> Result<Option<Profiles>> {
        let mode: Mode = parse(mode)?;
        let found = self.0.merged.iter().find(|profile| profile.mode() == mode);
        Ok(found.map(|profile| Profiles(Side::new(self.0.filters.clone(), vec![profile.clone()]))))
    }

    fn labelled(&self, labels: BTreeMap<String, String>) -> Profiles {
        let mut side = self.0.clone();
        for profile in &mut side.merged {
            labels.iter().for_each(|(key, value)| _ = profile.metadata_mut().set_label(key, value));
        }
        Profiles(side)
    }

    fn limited(&self, py: Python, patch: &Patch) -> Result<Profiles> {
        Ok(Profiles(py.detach(|| self.0.limited_to(&patch.0))?))
    }

    fn equals(&self, other: &Profiles) -> bool {
        self.0.merged == other.0.merged
    }

    /// The bytes, and what they lack.
    fn export(&self, py: Python, format: &str) -> Result<(Vec<u8>, Vec<String>)> {
        py.detach(|| {
            let mut bytes = Vec::new();
            let losses = export(&self.0.merged, parse(format)?, &mut bytes)?;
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
            let losses = export(&self.0.merged, format, &mut file)?;
            file.commit().map_err(named)?;
            Ok(losses)
        })
    }
}
