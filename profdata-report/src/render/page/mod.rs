//! One self-contained page. This module packs the answers for it, and `page/` draws them.
//!
//! To stay small it leaves out the smallest rows and frames of a large profile, and says so.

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
use profdata_core::printable;
use sha2::{Digest, Sha256};

use crate::Error;
use crate::answers::{Diff, Overview, Summary};
use crate::rows::{Groups, SortBy};

const STYLE: &str = concat!(
    include_str!("../../../page/style.css"),
    include_str!("../../../page/source.css"),
    include_str!("../../../page/runs.css"),
);
const SCRIPT: &str = concat!(
    "'use strict';\n",
    include_str!("../../../page/dom.js"),
    include_str!("../../../page/state.js"),
    include_str!("../../../page/search.js"),
    include_str!("../../../page/keyboard.js"),
    include_str!("../../../page/table.js"),
    include_str!("../../../page/places.js"),
    include_str!("../../../page/diff.js"),
    include_str!("../../../page/labels.js"),
    include_str!("../../../page/overview.js"),
    include_str!("../../../page/flame.js"),
    include_str!("../../../page/calls.js"),
    include_str!("../../../page/heatmap.js"),
    include_str!("../../../page/ranges.js"),
    include_str!("../../../page/listing.js"),
    include_str!("../../../page/source.js"),
    include_str!("../../../page/covered.js"),
    include_str!("../../../page/folders.js"),
    include_str!("../../../page/runs.js"),
    include_str!("../../../page/history.js"),
    include_str!("../../../page/main.js"),
);

/// A section for each profile.
pub(super) fn of_profiles(overview: &Overview, out: &mut dyn Write) -> Result<(), Error> {
    let (mut texts, mut names) = (files::Texts::new(overview)?, Names::default());
    let unasked = overview.history.is_none().then(|| overview.history_of_commits()).flatten();
    let history = overview.history.as_ref().or(unasked.as_ref());
    let mut sections = Vec::new();
    for (at, groups) in Groups::of_each(&overview.profiles, &overview.group_by)?.iter().enumerate()
    {
        let (summary, pack) =
            (Summary::new(groups, SortBy::Own, overview.filters), overview.packs.get(at));
        let mut section = summary::of(&summary);
        section.tables = tables::of(&summary, Budget::WHOLE, &mut names);
        section.files = files::of(groups, &mut texts, &mut names);
        section.flame = flame::of_profile(groups, Budget::WHOLE, &mut names);
        let history = history.map(|history| (history, unasked.is_none()));
        section.runs =
            pack.and_then(|pack| runs::of(groups, pack, &summary.rows, history, &mut names));
        section.slices = slices::of(groups, pack, &mut names);
        section.places = places::of(groups, &mut names);
        sections.push(section);
    }
    let title = overview.title.clone().unwrap_or_else(|| summary::title(&overview.profiles));
    Ok(write_page(&title, sections, names, out)?)
}

pub(super) fn of_diff(diff: &Diff, out: &mut dyn Write) -> io::Result<()> {
    let mut names = Names::default();
    let sections = diff.profiles.iter().map(|mode| diff::section(mode, &mut names)).collect();
    let heads = Vec::from_iter(diff.profiles.iter().map(|mode| mode.sides.profiles[1]));
    write_page(&format!("What changed in {}", summary::title(&heads)), sections, names, out)
}

fn write_page(
    title: &str,
    sections: Vec<Section>,
    names: Names,
    out: &mut dyn Write,
) -> io::Result<()> {
    let title = printable(title).into_owned();
    let title_markup = title.replace('&', "&amp;").replace('<', "&lt;");
    // JSON has `<` only inside strings, and without it nothing can end the element early.
    let data = serde_json::to_string(&Page { title, sections, names: names.into_list() })?
        .replace('<', "\\u003c");
    // The CSP hashes must match the browser's, which normalizes CRLF first. A checkout on
    // Windows may have CRLF.
    let [style, script] = [STYLE, SCRIPT].map(|text| text.replace('\r', ""));
    let [style_hash, script_hash] =
        [&style, &script].map(|text| base64::prelude::BASE64_STANDARD.encode(Sha256::digest(text)));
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
    )
}
