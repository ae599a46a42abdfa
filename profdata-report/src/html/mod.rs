//! One self-contained page. This module works out its numbers; `page/` draws them.

mod data;
mod diff;
mod files;
mod flame;
mod places;
mod runs;
mod slices;
mod summary;
mod tables;

use std::io::{self, Write};

use base64::Engine;
use data::{Budget, Names, Page, Section};
use profdata_core::{FilterEffect, Pack, ProfileData, printable};
use sha2::{Digest, Sha256};

use crate::filters::{doubts, sentences_about};
use crate::rows::{groups_of_each, sorted};
use crate::{Diff, Error, GroupBy, SortBy};

const STYLE: &str = concat!(
    include_str!("../../page/style.css"),
    include_str!("../../page/source.css"),
    include_str!("../../page/runs.css"),
);
const SCRIPT: &str = concat!(
    "'use strict';\n",
    include_str!("../../page/dom.js"),
    include_str!("../../page/state.js"),
    include_str!("../../page/search.js"),
    include_str!("../../page/keyboard.js"),
    include_str!("../../page/table.js"),
    include_str!("../../page/places.js"),
    include_str!("../../page/diff.js"),
    include_str!("../../page/labels.js"),
    include_str!("../../page/overview.js"),
    include_str!("../../page/flame.js"),
    include_str!("../../page/calls.js"),
    include_str!("../../page/heatmap.js"),
    include_str!("../../page/ranges.js"),
    include_str!("../../page/listing.js"),
    include_str!("../../page/source.js"),
    include_str!("../../page/covered.js"),
    include_str!("../../page/folders.js"),
    include_str!("../../page/runs.js"),
    include_str!("../../page/history.js"),
    include_str!("../../page/main.js"),
);

/// Every mode of a run, a pack or a diff as one HTML file that needs no server and no network.
///
/// To stay small it leaves out the smallest rows and frames of a large profile, and says so.
#[derive(Clone, Debug, Default)]
pub struct HtmlReport {
    title: Option<String>,
    files: files::SourceOptions,
    runs: runs::ChartOptions,
    group_by: GroupBy,
    filters: Vec<FilterEffect>,
}

impl HtmlReport {
    /// A report without source text.
    pub fn new() -> HtmlReport {
        HtmlReport::default()
    }

    /// Sets the title. The default names the modes, the producers and the labels.
    #[must_use]
    pub fn title(mut self, title: impl Into<String>) -> HtmlReport {
        self.title = Some(title.into());
        self
    }

    /// Sets what is added up into one row. The default is [`GroupBy::Auto`]. A diff
    /// has its own.
    #[must_use]
    pub fn group_by(mut self, by: GroupBy) -> HtmlReport {
        self.group_by = by;
        self
    }

    /// Says in the report what these filters removed.
    #[must_use]
    pub fn filters(mut self, effects: &[FilterEffect]) -> HtmlReport {
        self.filters = effects.to_vec();
        self
    }

    /// Writes a page with a section for each profile.
    ///
    /// # Errors
    ///
    /// [`Error::SourceFolder`] if a source folder cannot be read, [`Error::CannotGroup`] if no
    /// profile has the data for the grouping, and [`Error::Write`] if `out` fails. With a patch,
    /// also those of [`Patch::limit`](crate::Patch::limit).
    pub fn write<'a>(
        &self,
        profiles: impl IntoIterator<Item = &'a ProfileData>,
        out: impl Write,
    ) -> Result<(), Error> {
        self.write_sections(profiles.into_iter().map(|profile| (profile, None)), out)
    }

    /// Like [`HtmlReport::write`], and shows how values spread over the runs.
    ///
    /// # Errors
    ///
    /// Those of [`HtmlReport::write`].
    pub fn write_packs(&self, packs: &[Pack], out: impl Write) -> Result<(), Error> {
        self.write_sections(packs.iter().map(|pack| (pack.merged(), Some(pack))), out)
    }

    /// Writes the report of a diff.
    ///
    /// # Errors
    ///
    /// [`Error::Write`] if `out` fails.
    pub fn write_diff(&self, diff: &Diff, out: impl Write) -> Result<(), Error> {
        let mut names = Names::default();
        let sections =
            diff.modes.iter().map(|mode| diff::section(diff, mode, &mut names)).collect();
        let heads = Vec::from_iter(diff.modes.iter().map(|mode| mode.sides.profiles[1]));
        let title = format!("What changed in {}", summary::title(&heads));
        Ok(self.write_page(&title, sections, names, out)?)
    }

    fn write_sections<'a>(
        &self,
        profiles: impl Iterator<Item = (&'a ProfileData, Option<&'a Pack>)>,
        out: impl Write,
    ) -> Result<(), Error> {
        let (profiles, packs): (Vec<_>, Vec<_>) = profiles.unzip();
        let mut sources = files::Texts::new(&self.files, &profiles)?;
        let mut names = Names::default();
        let mut sections = Vec::new();
        let title = summary::title(&profiles);
        for (groups, pack) in groups_of_each(profiles, &self.group_by)?.iter().zip(packs) {
            let profile = groups.profile(0);
            let mut section = summary::of(profile);
            let notes = sentences_about(&self.filters, profile).chain(doubts(profile));
            section.notes.extend(notes.map(|text| printable(&text).into()));
            let rows = sorted(groups, SortBy::Own);
            section.tables = tables::of(groups, Budget::WHOLE, &mut names);
            section.files = files::of(groups, &mut sources, &mut names);
            section.flame = flame::of_profile(groups, Budget::WHOLE, &mut names);
            section.runs = pack.and_then(|pack| runs::of(self, groups, pack, &rows, &mut names));
            section.slices = slices::of(groups, pack, &mut names);
            section.places = places::of(groups, &mut names);
            sections.push(section);
        }
        Ok(self.write_page(&title, sections, names, out)?)
    }

    fn write_page(
        &self,
        title: &str,
        sections: Vec<Section>,
        names: Names,
        out: impl Write,
    ) -> io::Result<()> {
        let title = printable(self.title.as_deref().unwrap_or(title)).into_owned();
        let title_markup = title.replace('&', "&amp;").replace('<', "&lt;");
        // JSON has `<` only inside strings, and without it nothing can end the element early.
        let data = serde_json::to_string(&Page { title, sections, names: names.into_list() })?
            .replace('<', "\\u003c");
        // The CSP hashes must match the browser's, which normalizes CRLF first. A checkout on
        // Windows may have CRLF.
        let [style, script] = [STYLE, SCRIPT].map(|text| text.replace('\r', ""));
        let [style_hash, script_hash] = [&style, &script]
            .map(|text| base64::prelude::BASE64_STANDARD.encode(Sha256::digest(text)));
        let mut out = io::BufWriter::new(out);
        write!(
            out,
            r#"<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; base-uri 'none'; form-action 'none'; style-src 'sha256-{style_hash}'; script-src 'sha256-{script_hash}'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{title_markup}</title>
<style>{style}</style>
<body>
<noscript>This report needs JavaScript.</noscript>
<script type="application/json" id="data">{data}</script>
<script>{script}</script>
"#
        )?;
        out.flush()
    }
}
