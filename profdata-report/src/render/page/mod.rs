//! One self-contained page. This module packs the answers for it, and `page/` draws them.
//!
//! To stay small it leaves out the smallest rows and frames of a large profile, and says so.

mod changes;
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
use files::Texts;
use profdata_core::printable;
use sha2::{Digest, Sha256};

use crate::Error;
use crate::answers::{Diff, History, Overview, Summary};
use crate::rows::{Groups, SortBy};

const STYLE: &str = concat!(
    include_str!("../../../page/style.css"),
    include_str!("../../../page/flame.css"),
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
    include_str!("../../../page/sections.js"),
    include_str!("../../../page/overview.js"),
    include_str!("../../../page/fit.js"),
    include_str!("../../../page/frames.js"),
    include_str!("../../../page/matches.js"),
    include_str!("../../../page/flame.js"),
    include_str!("../../../page/calls.js"),
    include_str!("../../../page/heatmap.js"),
    include_str!("../../../page/ranges.js"),
    include_str!("../../../page/syntax.js"),
    include_str!("../../../page/listing.js"),
    include_str!("../../../page/source.js"),
    include_str!("../../../page/subject.js"),
    include_str!("../../../page/covered.js"),
    include_str!("../../../page/folders.js"),
    include_str!("../../../page/runs.js"),
    include_str!("../../../page/history.js"),
    include_str!("../../../page/changes.js"),
    include_str!("../../../page/main.js"),
);

/// What the parts of a page share while it is made.
struct Context<'a> {
    names: Names,
    texts: Texts<'a>,
}

pub(super) fn write(overview: &Overview, out: &mut dyn Write) -> Result<(), Error> {
    let mut context = Context { names: Names::default(), texts: Texts::new(overview)? };
    let unasked = overview.history.is_none().then(|| overview.history_of_commits()).flatten();
    let history = overview.history.as_ref().or(unasked.as_ref());
    let title = overview.title.clone().unwrap_or_else(|| summary::title(overview));
    let mut page = Page { title: printable(&title).into_owned(), ..Page::default() };
    page.sections = match overview.diff {
        Some(diff) => of_diff(overview, diff, &mut context),
        None => of_profiles(overview, history, &mut context)?,
    };
    if let Some(verdict) = overview.verdict {
        changes::add_verdict(&mut page, verdict, overview.diff, &mut context.names);
    } else if let Some(history) = history {
        changes::add_history(&mut page, history, overview, &mut context);
    }
    page.names = context.names.into_list();
    page.tails = page.names.iter().flat_map(|name| super::tail::of(name)).collect();
    files::add_syntax(page.sections.iter_mut().filter_map(|section| section.files.as_mut()));
    Ok(write_page(&page, out)?)
}

fn of_profiles(
    overview: &Overview,
    history: Option<&History>,
    Context { names, texts }: &mut Context,
) -> Result<Vec<Section>, Error> {
    let each = Groups::of_each(&overview.profiles, &overview.group_by)?;
    let sections = each.iter().enumerate().map(|(at, groups)| {
        let (summary, pack) =
            (Summary::new(groups, SortBy::Own, overview.filters), overview.packs.get(at));
        let mut section = summary::of(&summary);
        section.tables = tables::of(&summary, Budget::WHOLE, names);
        section.files = files::of(groups, texts, names);
        section.flame = flame::of_profile(groups, Budget::WHOLE, names);
        section.runs = pack.and_then(|pack| runs::of(groups, pack, &summary.rows, history, names));
        section.slices = slices::of(groups, pack, names);
        section.places = places::of(groups, texts.sources(), names);
        section
    });
    Ok(sections.collect())
}

fn of_diff(overview: &Overview, diff: &Diff, context: &mut Context) -> Vec<Section> {
    context.texts.commits.clone_from(&overview.commits);
    Vec::from_iter(
        diff.profiles.iter().map(|mode| diff::section(mode, mode, Budget::WHOLE, context)),
    )
}

fn write_page(page: &Page, out: &mut dyn Write) -> io::Result<()> {
    let title_markup = page.title.replace('&', "&amp;").replace('<', "&lt;");
    // JSON has `<` only inside strings, and without it nothing can end the element early.
    let data = serde_json::to_string(page)?.replace('<', "\\u003c");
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
