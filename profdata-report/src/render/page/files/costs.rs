//! The cost of each line of a call tree's functions, or of files of statements.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use hashbrown::HashMap;
use profdata_core::{Mode, ProfileData};
use serde::Serialize;

use super::{SourceFile, Texts};
use crate::answers::{ModeDiff, NO_FILE, Summary};
use crate::quantity::counted;
use crate::render::page::data::{Budget, Names, Numbers, Table};
use crate::render::page::tables::keyed;
use crate::rows::{
    Groups, Level, LineCosts, SortBy, costs_by_line, costs_of_sides, self_and_inclusive,
};

/// The most lines, times the number of metrics.
const MOST_CELLS: usize = 120_000;
/// The lower limit for when no source folder is given.
const MOST_CELLS_WITHOUT_TEXT: usize = 16_000;
/// The most source text for one profile, since a call tree may name many library files.
const MOST_BYTES: usize = 16 << 20;
/// Each of a history's comparisons has its own copy of the text, as it was at that commit.
const MOST_SUBJECTS_OF_A_CHANGE: usize = 100;

/// A subject is what `show --list` lists: a function, or a file of statements.
#[derive(Default, Serialize)]
pub(crate) struct Costs {
    pub(super) sources: Vec<SourceFile>,
    /// For each subject: its name, its source, its start line or 0, and how many lines it has.
    subjects: Vec<(u32, usize, u32, usize)>,
    /// The lines of one subject after another. Line 0 holds what has no line in the file.
    lines: Vec<u32>,
    metrics: Vec<Values>,
    /// In a diff: the base's values, on the head's lines.
    base: Option<Values>,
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

/// A subject, with its inclusive value and its lines' values in each of some columns.
struct Listed {
    group: u32,
    inclusive: Vec<i128>,
    lines: LineCosts,
}

/// How the subjects of a profile are grouped, if it has any lines.
fn level_of(profile: &ProfileData) -> Option<Level> {
    let has_places = || profile.raw().keys.frames.iter().any(|it| it.line.max(it.start_line) > 0);
    match profile.mode() {
        Mode::Statement => Some(Level::Column(0)),
        mode => (mode.is_call_tree() && has_places()).then_some(Level::Function),
    }
}

pub(super) fn of(groups: &Groups, texts: &mut Texts, names: &mut Names) -> Option<Costs> {
    let (profile, is_tree) = (groups.profile(0), groups.is_tree());
    let (level, leading) = (level_of(profile)?, profile.default_metric_index()?);
    let regrouped = (groups.level() != level).then(|| Groups::new([profile], level));
    let subjects = regrouped.as_ref().unwrap_or(groups);

    let summary = Summary::new(subjects, SortBy::Own, &[]);
    let table =
        (!is_tree).then(|| keyed(&summary, "Files", ("file", &summary.rows), Budget::WHOLE, names));
    let mut by_line = costs_by_line(subjects, |_| true);
    let mut listed = Vec::from_iter(summary.rows.iter().map(|row| Listed {
        group: row.group,
        inclusive: row.self_and_inclusive()[1].to_vec(),
        lines: by_line.remove(&row.group).unwrap_or_default(),
    }));
    listed.sort_by_key(|it| Reverse(it.inclusive[leading].abs()));
    let mut costs =
        Costs { table, ..Costs::new(subjects, &mut listed, Budget::WHOLE, texts, names) };
    let values = |at| Values::of(&listed, at, profile.raw().total(at), 1.0);
    costs.metrics = (0..profile.metrics().len()).map(values).collect();
    if is_tree && matches!(groups.level(), Level::Name | Level::Line) {
        costs.aliases = aliases(groups, subjects, &listed, names);
    }
    Some(costs)
}

/// Both sides' costs on the head's lines, with the subjects that changed most first.
pub(super) fn of_diff(
    diff: &ModeDiff,
    budget: Budget,
    texts: &mut Texts,
    names: &mut Names,
) -> Option<Costs> {
    let (profiles, total) = (diff.sides.profiles, diff.total?);
    let subjects = Groups::new(profiles, level_of(profiles[1])?);
    let [(Some(base), base_factor), (Some(head), head_factor)] = diff.sides.metrics[0].sides else {
        return None;
    };
    let sides = [(base, base_factor), (head, head_factor)];
    let mut all = BTreeMap::<u32, Listed>::new();
    for (side, mut by_line) in costs_of_sides::<2>(&subjects, |_| true).into_iter().enumerate() {
        let (metric, factor) = sides[side];
        for (group, [_, inclusive]) in self_and_inclusive(&subjects, side, metric) {
            let empty = || Listed { group, inclusive: vec![0; 2], lines: LineCosts::new() };
            let listed = all.entry(group).or_insert_with(empty);
            listed.inclusive[side] = inclusive.saturating_mul(factor);
            for (line, values) in by_line.remove(&group).unwrap_or_default() {
                let both = listed.lines.entry(line).or_insert_with(|| vec![[0; 2]; 2]);
                both[side] = values[metric].map(|value| value.saturating_mul(factor));
            }
        }
    }
    let (scales, mut listed) = (diff.scales(), Vec::from_iter(all.into_values()));
    let change = |it: &Listed| {
        (it.inclusive[1] as f64 * scales[1] - it.inclusive[0] as f64 * scales[0]).abs()
    };
    listed.sort_by(|a, b| change(b).total_cmp(&change(a)));
    let costs = Costs::new(&subjects, &mut listed, budget, texts, names);
    let [base, head] = [0, 1].map(|side| Values::of(&listed, side, total.sums[side], scales[side]));
    Some(Costs { metrics: vec![head], base: Some(base), ..costs })
}

impl Costs {
    /// Keeps the first of `listed` that have a place and fit, and reads their text.
    fn new(
        subjects: &Groups,
        listed: &mut Vec<Listed>,
        budget: Budget,
        texts: &mut Texts,
        names: &mut Names,
    ) -> Costs {
        listed.retain(|it| {
            subjects.place(it.group).start_line.is_some() || it.lines.keys().any(|&line| line != 0)
        });
        let cells = if texts.sources.has_folders() { MOST_CELLS } else { MOST_CELLS_WITHOUT_TEXT };
        let columns = listed.first().map_or(1, |it| it.inclusive.len());
        let (all, mut left) = (listed.len(), budget.part_of(cells) / columns);
        listed
            .retain(|it| left.checked_sub(it.lines.len().max(1)).map(|rest| left = rest).is_some());
        if budget != Budget::WHOLE {
            listed.truncate(MOST_SUBJECTS_OF_A_CHANGE);
        }
        let note = (listed.len() < all).then(|| {
            let left_out = counted(all - listed.len(), subjects.noun());
            format!("Left out: the lines of {left_out}. `profdata show --list` has them.")
        });

        let (mut costs, mut positions) = (Costs { note, ..Costs::default() }, HashMap::new());
        let most = texts.bytes + budget.part_of(MOST_BYTES) as u64;
        for Listed { group, lines, .. } in listed {
            let place = subjects.place(*group);
            let path =
                if subjects.is_tree() { place.file } else { subjects.key(*group).first().copied() };
            let source = *positions.entry(path).or_insert_with(|| {
                let text = path.ok_or(NO_FILE.to_owned()).and_then(|path| texts.read(path, most));
                costs.sources.push(SourceFile::new(path.unwrap_or_default(), text));
                costs.sources.len() - 1
            });
            let name = match subjects.is_tree() {
                true => names.id(&subjects.step_label(*group)),
                false => names.id(path.unwrap_or_default()),
            };
            costs.subjects.push((name, source, place.start_line.unwrap_or(0), lines.len()));
            costs.lines.extend(lines.keys());
        }
        costs
    }
}

impl Values {
    fn of(listed: &[Listed], column: usize, total: i128, scale: f64) -> Values {
        let lines = || listed.iter().flat_map(|it| it.lines.values());
        let scaled = |value: i128| value as f64 * scale;
        Values {
            subjects: listed.iter().map(|it| scaled(it.inclusive[column])).collect(),
            lines: [0, 1].map(|kind| lines().map(|line| scaled(line[column][kind])).collect()),
            whole: scaled(total),
        }
    }
}

fn aliases(
    groups: &Groups,
    subjects: &Groups,
    listed: &[Listed],
    names: &mut Names,
) -> Vec<(u32, usize, u32)> {
    let positions: HashMap<_, _> = listed.iter().map(|it| it.group).zip(0..).collect();
    Vec::from_iter((0..groups.count() as u32).filter_map(|id| {
        let (subject, place) = (subjects.holding(groups, id), groups.place(id));
        let at = *positions.get(&subject).filter(|_| place.file == subjects.place(subject).file)?;
        Some((names.id(&groups.step_label(id)), at, place.line.unwrap_or(0)))
    }))
}
