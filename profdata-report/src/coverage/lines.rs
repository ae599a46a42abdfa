//! Sets of lines, as ranges in order.

use std::ops::RangeInclusive;

use profdata_core::FileCoverage;

pub(crate) type Lines = Vec<RangeInclusive<u32>>;

pub(crate) fn size(lines: &[RangeInclusive<u32>]) -> u64 {
    lines.iter().map(|range| u64::from(range.end() - range.start()) + 1).sum()
}

/// As in `3, 7-9`.
pub(crate) fn spell(lines: &Lines) -> String {
    let ranges = lines.iter().map(|range| match range.clone().into_inner() {
        (first, last) if first == last => first.to_string(),
        (first, last) => format!("{first}-{last}"),
    });
    Vec::from_iter(ranges).join(", ")
}

/// Writes each range as its first and last line.
pub(crate) fn as_pairs<S: serde::Serializer>(lines: &Lines, out: S) -> Result<S::Ok, S::Error> {
    out.collect_seq(pairs(lines))
}

pub(crate) fn pairs(lines: &Lines) -> Vec<(u32, u32)> {
    lines.iter().map(|range| range.clone().into_inner()).collect()
}

/// Sorts ranges, and joins those that touch.
pub(crate) fn joined(ranges: impl IntoIterator<Item = RangeInclusive<u32>>) -> Lines {
    let mut ranges = Vec::from_iter(ranges);
    ranges.sort_by_key(|range| *range.start());
    ranges.dedup_by(|next, range| {
        let joins = *next.start() <= range.end().saturating_add(1);
        if joins {
            *range = *range.start()..=*next.end().max(range.end());
        }
        joins
    });
    ranges
}

/// The parts of `lines` that lie in `range`.
pub(crate) fn within(
    lines: &[RangeInclusive<u32>],
    range: RangeInclusive<u32>,
) -> impl Iterator<Item = RangeInclusive<u32>> {
    let (first, last) = range.into_inner();
    let later = &lines[lines.partition_point(|each| *each.end() < first)..];
    let touching = later.iter().take_while(move |each| *each.start() <= last);
    touching.map(move |each| first.max(*each.start())..=last.min(*each.end()))
}

pub(crate) fn touches(lines: &[RangeInclusive<u32>], range: RangeInclusive<u32>) -> bool {
    within(lines, range).next().is_some()
}

pub(crate) fn without(lines: &Lines, others: &Lines) -> Lines {
    let mut left = Vec::new();
    for range in lines {
        let mut from = Some(*range.start());
        for other in within(others, range.clone()) {
            left.extend(
                from.filter(|from| from < other.start()).map(|from| from..=other.start() - 1),
            );
            from = other.end().checked_add(1);
        }
        left.extend(from.filter(|from| from <= range.end()).map(|from| from..=*range.end()));
    }
    left
}

/// Ranges of lines with equal counts, in order. If the file has only statements, each counts for
/// its first line, and the highest count wins.
pub(crate) fn line_counts(file: &FileCoverage) -> Vec<(RangeInclusive<u32>, u64)> {
    let runs = file.line_runs();
    if !runs.is_empty() {
        return runs;
    }
    let statements = file.spans().filter(|(span, _)| span.statements() > 0);
    let starts = Vec::from_iter(statements.map(|(span, count)| (span.start().0, count)));
    let by_line = starts.chunk_by(|a, b| a.0 == b.0).filter_map(|same| same.iter().max());
    by_line.map(|&(line, count)| (line..=line, count)).collect()
}

/// A file's lines that ran, and those that did not.
pub(crate) fn hit_and_missed(file: &FileCoverage) -> [Lines; 2] {
    let counted = line_counts(file);
    let [hit, missed] = [true, false].map(|ran| {
        joined(counted.iter().filter(|each| (each.1 > 0) == ran).map(|each| each.0.clone()))
    });
    let missed = without(&missed, &hit);
    [hit, missed]
}
