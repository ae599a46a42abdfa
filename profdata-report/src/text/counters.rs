//! Counters in their groups, and the ratios derived from them.

use std::io::{self, Write};

use hashbrown::HashMap;
use profdata_core::{MergeRule, Metric, ProfileData, Ratio};

use super::{Grid, TextReport};
use crate::quantity::{self, counted, grouped, heading, share, three_digits};

/// Counters with their values, by group in order of first mention.
pub fn groups(profile: &ProfileData) -> Vec<Vec<(&Metric, i128)>> {
    let mut positions = HashMap::new();
    let mut groups: Vec<Vec<_>> = Vec::new();
    for (at, metric) in profile.metrics().iter().enumerate() {
        let position = *positions.entry(metric.group()).or_insert(groups.len());
        groups.resize_with(groups.len().max(position + 1), Vec::new);
        groups[position].push((metric, profile.raw().total(at)));
    }
    groups
}

/// For each unit that at least two of a group's summed counters have, their total, which shares are
/// of.
pub fn wholes<'a>(group: &[(&'a Metric, i128)]) -> HashMap<&'a profdata_core::Unit, i128> {
    let mut sums: HashMap<_, (usize, i128)> = HashMap::new();
    // Counters that are in no group have nothing in common.
    let is_part = |metric: &Metric| metric.rule() == MergeRule::Sum && !metric.group().is_empty();
    for (metric, value) in group.iter().filter(|(metric, _)| is_part(metric)) {
        let (count, sum) = sums.entry(metric.unit()).or_default();
        (*count, *sum) = (*count + 1, *sum + value.abs());
    }
    sums.into_iter()
        .filter(|(_, (count, _))| *count > 1)
        .map(|(unit, (_, sum))| (unit, sum))
        .collect()
}

pub fn ratio_text(profile: &ProfileData, ratio: &Ratio) -> String {
    match profile.ratio_value(ratio) {
        None => "-".to_owned(),
        Some(value) if ratio.is_percent() => format!("{:.1}%", 100.0 * value),
        Some(value) => three_digits(value),
    }
}

pub fn write(report: &TextReport, profile: &ProfileData, out: &mut dyn Write) -> io::Result<()> {
    for group in groups(profile) {
        let wholes = wholes(&group);
        let whole = |metric: &Metric| {
            wholes.get(metric.unit()).copied().filter(|_| metric.rule() == MergeRule::Sum)
        };
        let sharing = group.iter().filter(|(metric, value)| *value != 0 && whole(metric).is_some());
        let dominant =
            sharing.rev().max_by_key(|(_, value)| value.abs()).filter(|_| wholes.len() == 1);

        // A group that does not fit keeps its largest counters.
        let mut shown = Vec::from_iter(&group);
        if shown.len() > report.limit() {
            shown.sort_by_key(|(_, value)| std::cmp::Reverse(value.abs()));
            shown.truncate(report.limit());
        }
        let name = Some(group[0].0.group()).filter(|name| !name.is_empty()).unwrap_or("counter");
        let share_heading = if wholes.is_empty() { "" } else { "share" };
        let mut grid = Grid::new(vec!["value".to_owned(), share_heading.to_owned()], name);
        for &(metric, value) in shown.iter().copied() {
            let remark = match metric.rule() {
                MergeRule::Max => " (max)",
                MergeRule::Min => " (min)",
                _ if dominant.is_some_and(|each| each.0 == metric) => "  ← dominant",
                _ => "",
            };
            let share = whole(metric).map_or(String::new(), |whole| share(value, whole));
            grid.push(
                vec![quantity::value(metric.unit(), value), share],
                &(heading(metric) + remark),
            );
        }
        writeln!(out)?;
        grid.write(report.style, out)?;
        if shown.len() < group.len() {
            writeln!(
                out,
                "showing {} of {}",
                grouped(shown.len()),
                counted(group.len(), "counter")
            )?;
        }
    }
    if !profile.ratios().is_empty() {
        let mut grid = Grid::new(vec!["value".to_owned()], "ratio");
        for ratio in profile.ratios() {
            grid.push(vec![ratio_text(profile, ratio)], ratio.name());
        }
        writeln!(out)?;
        grid.write(report.style, out)?;
    }
    Ok(())
}
