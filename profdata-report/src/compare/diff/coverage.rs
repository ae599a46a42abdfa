use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use profdata_core::{FileCoverage, Unit};

use super::{DiffRow, ModeDiff, Pair};

type Lines = Vec<RangeInclusive<u32>>;

/// The lines of one file that ran on one side only.
#[derive(Clone, Debug, Default)]
pub struct LineChanges {
    pub newly_covered: Lines,
    pub no_longer_covered: Lines,
}

impl LineChanges {
    pub fn count(&self) -> i128 {
        size(&self.newly_covered) + size(&self.no_longer_covered)
    }
}

fn size(lines: &Lines) -> i128 {
    lines.iter().map(|run| i128::from(run.end() - run.start()) + 1).sum()
}

/// As in `3, 7-9`.
pub fn spell(lines: &Lines) -> String {
    let runs = lines.iter().map(|run| match run.clone().into_inner() {
        (first, last) if first == last => first.to_string(),
        (first, last) => format!("{first}-{last}"),
    });
    Vec::from_iter(runs).join(", ")
}

/// The lines that ran, in order. A statement that does not cover its lines stands for its first.
fn covered(file: &FileCoverage) -> Lines {
    let lines = file.line_runs().into_iter().filter(|(_, count)| *count > 0).map(|(run, _)| run);
    let spans = file.spans().filter(|(span, count)| *count > 0 && !span.covers_lines());
    let mut runs =
        Vec::from_iter(lines.chain(spans.map(|(span, _)| span.start().0..=span.start().0)));
    runs.sort_by_key(|run| *run.start());
    runs.dedup_by(|next, run| {
        let joins = *next.start() <= run.end().saturating_add(1);
        if joins {
            *run = *run.start()..=*next.end().max(run.end());
        }
        joins
    });
    runs
}

fn without(lines: &Lines, others: &Lines) -> Lines {
    let mut left = Vec::new();
    for run in lines {
        let mut from = Some(*run.start());
        let later = &others[others.partition_point(|other| other.end() < run.start())..];
        for other in later.iter().take_while(|other| other.start() <= run.end()) {
            left.extend(
                from.filter(|from| from < other.start()).map(|from| from..=other.start() - 1),
            );
            from = other.end().checked_add(1);
        }
        left.extend(from.filter(|from| from <= run.end()).map(|from| from..=*run.end()));
    }
    left
}

pub fn compare(diff: &mut ModeDiff) {
    let mut files: BTreeMap<&str, [Lines; 2]> = BTreeMap::new();
    for (side, profile) in diff.sides.profiles.into_iter().enumerate() {
        for file in profile.as_coverage().into_iter().flat_map(|coverage| coverage.files()) {
            files.entry(file.path()).or_default()[side] = covered(&file);
        }
    }
    let mut total = [0; 2];
    for (path, [base, head]) in files {
        let sizes = [size(&base), size(&head)];
        total = [0, 1].map(|side| total[side] + sizes[side]);
        let lines = LineChanges {
            newly_covered: without(&head, &base),
            no_longer_covered: without(&base, &head),
        };
        let own = Pair::new(&Unit::COUNT, sizes, None);
        diff.rows.push(DiffRow { lines: Some(lines), ..DiffRow::new(vec![path], own) });
    }
    (diff.metric, diff.total) = (Some("covered lines"), Some(Pair::new(&Unit::COUNT, total, None)));
}
