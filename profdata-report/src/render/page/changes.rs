//! What a check or a history found, and the comparison that each change leads to.

use hashbrown::HashMap;
use profdata_core::{Pack, ProfileData, Run, printable};
use serde::Serialize;

use super::data::{Budget, Names, Page};
use super::{Context, diff};
use crate::answers::{Change, Diff, DiffOptions, History, ModeDiff, Overview, Step, Verdict};

/// Each comparison has its own graphs, so only so many commits get one: the worse first, and the
/// latest.
const MOST_COMPARISONS: usize = 24;
/// A comparison takes the runs of this many values on each side, unless another change is nearer.
const REACH: usize = 10;

#[derive(Serialize)]
pub(super) struct Finding {
    /// `None` for a history.
    outcome: Option<&'static str>,
    headline: String,
    lines: Vec<String>,
    notes: Vec<String>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Found {
    section: usize,
    /// The section that has its before and after, if the page has one.
    comparison: Option<usize>,
    /// In a history: the last value at the old level, and the first at the new one.
    values: Option<[String; 2]>,
    /// Its series among the runs, and its row in the comparison. `None` for the total.
    name: Option<u32>,
    row: Option<u32>,
    text: String,
    is_inclusive: bool,
    /// `worse`, `better`, `unconfirmed`, `moved`, or `same`.
    verdict: &'static str,
    /// Base, head, change and interval, as the terminal shows them.
    figures: Vec<String>,
    /// Base, head and relative change, for sorting.
    numbers: [f64; 3],
    path: Option<String>,
}

fn texts(all: impl IntoIterator<Item = String>) -> Vec<String> {
    all.into_iter().map(|text| printable(&text).into_owned()).collect()
}

impl Found {
    fn new(change: &Change, section: usize, verdict: &'static str, names: &mut Names) -> Found {
        Found {
            section,
            comparison: None,
            values: None,
            name: (!change.key.is_empty()).then(|| names.id(&change.label)),
            row: None,
            text: printable(&change.name()).into_owned(),
            is_inclusive: change.inclusive == Some(true),
            verdict,
            figures: change.figures(),
            numbers: [change.base, change.head, change.relative().clamp(f64::MIN, f64::MAX)],
            path: change.whereabouts().map(|path| printable(&path).into_owned()),
        }
    }

    /// Names differ as far as they must to be unique, so the row is found by its key and place.
    fn lead_to(&mut self, section: usize, diff: &ModeDiff, change: &Change, names: &mut Names) {
        let rows = diff.rows.iter().filter(|row| row.key == change.key);
        let row = rows.min_by_key(|row| {
            let place = row.place.as_deref().copied().unwrap_or_default();
            let distance =
                place.start_line.zip(change.place.start_line).map(|(a, b)| a.abs_diff(b));
            (place.file != change.place.file.as_deref(), distance)
        });
        self.comparison = Some(section);
        self.row = row.map(|row| names.id(&diff::name_of(diff, row))).or(self.name);
    }
}

pub(super) fn add_verdict(
    page: &mut Page,
    verdict: &Verdict,
    diff: Option<&Diff>,
    names: &mut Names,
) {
    let modes = diff.map_or(&[][..], |diff| &diff.profiles);
    let mut totals = hashbrown::HashSet::new();
    for (kind, changes) in [
        ("worse", verdict.against_base()),
        ("unconfirmed", &verdict.unconfirmed),
        ("better", &verdict.improvements),
        ("moved", &verdict.moved),
        ("same", &verdict.totals),
    ] {
        for change in changes.iter().filter(|it| !it.key.is_empty() || totals.insert(it.mode)) {
            let Some(section) = modes.iter().position(|it| it.mode == change.mode) else {
                continue;
            };
            let mut found = Found::new(change, section, kind, names);
            found.lead_to(section, &modes[section], change, names);
            page.changes.push(found);
        }
    }
    page.finding = Some(Finding {
        outcome: Some(verdict.verdict.name()),
        headline: printable(&verdict.conclusion()).into_owned(),
        lines: texts(verdict.findings().into_iter().chain(verdict.reasons())),
        notes: texts(verdict.method()),
    });
}

/// The changes at one value of the label, in one pack.
struct Place<'a> {
    section: usize,
    /// The value's position, and those of the changes before and after it.
    positions: [usize; 3],
    steps: Vec<&'a Step>,
}

pub(super) fn add_history(
    page: &mut Page,
    history: &History,
    overview: &Overview,
    context: &mut Context,
) {
    let positions =
        HashMap::<&str, usize>::from_iter(history.order.iter().map(|it| &**it).zip(0..));
    let mut places = Vec::new();
    for (section, pack) in overview.packs.iter().enumerate() {
        let steps = history.steps_of(pack).unwrap_or_default();
        let each = Vec::from_iter(steps.chunk_by(|a, b| a.at == b.at));
        let position = |at: usize| each.get(at).map(|steps| positions[steps[0].at()]);
        places.extend(each.iter().enumerate().map(|(at, steps)| {
            let around = [position(at), position(at.wrapping_sub(1)), position(at + 1)];
            let positions =
                [around[0].unwrap_or(0), around[1].unwrap_or(0), around[2].unwrap_or(usize::MAX)];
            Place { section, positions, steps: steps.to_vec() }
        }));
    }
    places
        .sort_by_key(|it| std::cmp::Reverse((it.steps.iter().any(|it| it.worse), it.positions[0])));

    let budget = Budget::of_comparison(places.len().min(MOST_COMPARISONS));
    let options = DiffOptions { group_by: overview.group_by.clone(), ..DiffOptions::default() };
    for (rank, place) in places.iter().enumerate() {
        let position_of = |run: &Run| positions.get(run.metadata().label(&history.by)?).copied();
        let pack = &overview.packs[place.section];
        let sides = (rank < MOST_COMPARISONS).then(|| place.sides(pack, position_of)).flatten();
        let diffs = sides.iter().flatten().map(|[base, head]| Diff::new([base], [head], &options));
        let diffs: Option<Vec<_>> = diffs.map(|diff| diff.ok()?.profiles.pop()).collect();
        let diffs = diffs.as_deref().and_then(|diffs| diffs.first().zip(diffs.last()));
        let values = [&place.steps[0].after, &place.steps[0].at];
        if let Some((levels, commits)) = diffs {
            context.texts.commits = Some(values.map(String::clone));
            let mut section = diff::section(levels, commits, budget, context);
            section.comparison.iter_mut().for_each(|it| it.is_of_change = true);
            page.sections.push(section);
        }
        for step in &place.steps {
            let verdict = if step.worse { "worse" } else { "better" };
            let mut found = Found::new(&step.change, place.section, verdict, &mut context.names);
            found.values = Some(values.map(|value| printable(value).into_owned()));
            if let Some((levels, _)) = diffs {
                found.lead_to(page.sections.len() - 1, levels, &step.change, &mut context.names);
            }
            page.changes.push(found);
        }
    }
    page.finding = overview.history.is_some().then(|| Finding {
        outcome: None,
        headline: printable(&history.headline(history.changes.len())).into_owned(),
        lines: Vec::new(),
        notes: texts(history.notes.clone()),
    });
}

impl Place<'_> {
    /// The merges of the levels before and after; and those of the two values alone, since lines
    /// move from commit to commit. Coverage is exact, and needs no more than those.
    fn sides(
        &self,
        pack: &Pack,
        position_of: impl Fn(&Run) -> Option<usize>,
    ) -> Option<Vec<[ProfileData; 2]>> {
        let [at, earlier, later] = self.positions;
        let placed =
            Vec::from_iter(pack.runs().iter().filter_map(|run| Some((position_of(run)?, run))));
        let before = placed.iter().map(|it| it.0).filter(|&it| it < at).max()?;
        let merge = |positions: std::ops::Range<usize>| {
            let runs = placed.iter().filter(|it| positions.contains(&it.0)).map(|it| it.1);
            pack.merge_of(&Vec::from_iter(runs)).ok()
        };
        let own = [merge(before..at)?, merge(at..at + 1)?];
        if pack.merged().as_coverage().is_some() {
            return Some(vec![own]);
        }
        let (start, end) = (earlier.max((before + 1).saturating_sub(REACH)), later.min(at + REACH));
        Some(vec![[merge(start..at)?, merge(at..end)?], own])
    }
}
