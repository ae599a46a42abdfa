//! The cost of each line of a call tree's functions, or of files of statements.

use std::cmp::Reverse;

use hashbrown::HashMap;
use profdata_core::Mode;
use serde::Serialize;

use super::{SourceFile, Texts};
use crate::answers::{NO_FILE, Summary};
use crate::quantity::counted;
use crate::render::page::data::{Budget, Names, Numbers, Table};
use crate::render::page::tables::keyed;
use crate::rows::{Groups, Level, LineCosts, Row, SortBy, costs_by_line};

/// The most lines, times the number of metrics.
const MOST_CELLS: usize = 120_000;
/// The lower limit for when no source folder is given.
const MOST_CELLS_WITHOUT_TEXT: usize = 16_000;
/// The most source text for one profile, since a call tree may name many library files.
const MOST_BYTES: u64 = 16 << 20;

/// A subject is what `show --list` lists: a function, or a file of statements.
#[derive(Default, Serialize)]
pub(crate) struct Costs {
    sources: Vec<SourceFile>,
    /// For each subject: its name, its source, its start line or 0, and how many lines it has.
    subjects: Vec<(u32, usize, u32, usize)>,
    /// The lines of one subject after another. Line 0 holds what has no line in the file.
    lines: Vec<u32>,
    metrics: Vec<Values>,
    /// If the page's rows are not the subjects: a row's name, its subject, and its line or 0.
    aliases: Vec<(u32, usize, u32)>,
    /// The files of statements.
    table: Option<Table>,
    note: Option<String>,
}

/// The values in one metric.
#[derive(Serialize)]
struct Values {
    /// Inclusive. A subject's self value is the sum of its lines'.
    subjects: Numbers,
    /// Self and inclusive.
    lines: [Numbers; 2],
    whole: f64,
}

pub(super) fn of(groups: &Groups, texts: &mut Texts, names: &mut Names) -> Option<Costs> {
    let profile = groups.profile(0);
    let is_tree = groups.is_tree();
    let has_places = || profile.raw().keys.frames.iter().any(|it| it.line.max(it.start_line) > 0);
    if profile.mode() != Mode::Statement && !(is_tree && has_places()) {
        return None;
    }
    let leading = profile.default_metric_index()?;
    let level = if is_tree { Level::Function } else { Level::Column(0) };
    let regrouped = (groups.level() != level).then(|| Groups::new([profile], level));
    let subjects = regrouped.as_ref().unwrap_or(groups);

    let summary = Summary::new(subjects, SortBy::Own, &[]);
    let table =
        (!is_tree).then(|| keyed(&summary, "Files", ("file", &summary.rows), Budget::WHOLE, names));
    let mut rows = summary.rows;
    rows.sort_by_key(|row| Reverse(row.self_and_inclusive()[1][leading].abs()));
    let mut by_line = costs_by_line(subjects, |_| true);
    let mut listed = Vec::from_iter(rows.iter().filter_map(|row| {
        let lines = by_line.remove(&row.group).unwrap_or_default();
        let has_place = row.place.start_line.is_some() || lines.keys().any(|&line| line != 0);
        has_place.then_some((row, lines))
    }));
    let cells = if texts.sources.has_folders() { MOST_CELLS } else { MOST_CELLS_WITHOUT_TEXT };
    let (all, mut budget) = (listed.len(), cells / profile.metrics().len());
    listed.retain(|(_, lines)| {
        budget.checked_sub(lines.len().max(1)).map(|left| budget = left).is_some()
    });

    let mut costs = Costs { table, ..Costs::default() };
    costs.note = (listed.len() < all).then(|| {
        let left_out = counted(all - listed.len(), subjects.noun());
        format!("Left out: the lines of {left_out}. `profdata show --list` has them.")
    });
    costs.add_subjects(subjects, &listed, texts, names);
    costs.metrics = Vec::from_iter(
        (0..profile.metrics().len()).map(|at| Values::of(&listed, at, profile.raw().total(at))),
    );
    if is_tree && matches!(groups.level(), Level::Name | Level::Line) {
        costs.aliases = aliases(groups, subjects, &listed, names);
    }
    Some(costs)
}

type ListedSubject<'r, 'a> = (&'r Row<'a>, LineCosts);

impl Costs {
    fn add_subjects(
        &mut self,
        subjects: &Groups,
        listed: &[ListedSubject],
        texts: &mut Texts,
        names: &mut Names,
    ) {
        let (mut positions, most) = (HashMap::new(), texts.bytes + MOST_BYTES);
        for (row, lines) in listed {
            let path = if subjects.is_tree() { row.place.file } else { row.key.first().copied() };
            let source = *positions.entry(path).or_insert_with(|| {
                let text = path.ok_or(NO_FILE.to_owned()).and_then(|path| texts.read(path, most));
                self.sources.push(SourceFile::new(path.unwrap_or_default(), text));
                self.sources.len() - 1
            });
            let name = match subjects.is_tree() {
                true => names.id(&subjects.step_label(row.group)),
                false => names.id(path.unwrap_or_default()),
            };
            self.subjects.push((name, source, row.place.start_line.unwrap_or(0), lines.len()));
            self.lines.extend(lines.keys());
        }
    }
}

impl Values {
    fn of(listed: &[ListedSubject], metric: usize, total: i128) -> Values {
        let lines = || listed.iter().flat_map(|(_, lines)| lines.values());
        Values {
            subjects: listed
                .iter()
                .map(|(row, _)| row.self_and_inclusive()[1][metric] as f64)
                .collect(),
            lines: [0, 1].map(|kind| lines().map(|line| line[metric][kind] as f64).collect()),
            whole: total as f64,
        }
    }
}

fn aliases(
    groups: &Groups,
    subjects: &Groups,
    listed: &[ListedSubject],
    names: &mut Names,
) -> Vec<(u32, usize, u32)> {
    let positions: HashMap<_, _> = listed.iter().map(|(row, _)| row.group).zip(0..).collect();
    Vec::from_iter((0..groups.count() as u32).filter_map(|id| {
        let (subject, place) = (subjects.holding(groups, id), groups.place(id));
        let at = *positions.get(&subject).filter(|_| place.file == subjects.place(subject).file)?;
        Some((names.id(&groups.step_label(id)), at, place.line.unwrap_or(0)))
    }))
}
