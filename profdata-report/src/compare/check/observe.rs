//! Turns packs into samples: one for each row on each side.

use std::collections::BTreeMap;

use profdata_core::{CoverageSummary, FoundAndHit, Metric, Mode, Pack, Unit};

use super::statistics::Sample;
use crate::compare::runs::{divisor, total};
use crate::compare::sides::{SharedMetric, Sides};
use crate::group::{Groups, NO_GROUP};

/// Something to test. The total has an empty key.
pub struct Candidate<'a> {
    pub key: Vec<&'a str>,
    pub group: Option<u32>,
    pub metric: Metric,
    pub samples: [Sample; 2],
    /// Its larger share of a side's total.
    pub weight: f64,
}

pub fn candidates<'a>(
    sides: &Sides,
    groups: &Groups<'a>,
    packs: [&'a Pack; 2],
) -> Vec<Candidate<'a>> {
    match sides.mode() {
        Mode::Coverage => coverage(packs),
        Mode::Counters => {
            sides.metrics.iter().filter_map(|shared| counter(shared, packs)).collect()
        }
        _ => rows(&sides.metrics[0], groups, packs),
    }
}

fn totals(shared: &SharedMetric, packs: [&Pack; 2]) -> [Sample; 2] {
    [0, 1].map(|side| {
        let ((at, factor), merged) = (shared.sides[side], packs[side].merged());
        let mut sample = Sample::default();
        for run in packs[side].runs() {
            let value =
                at.map_or(0, |at| total(merged, run, at, |row| merged.raw().counts_in_total(row)));
            sample.add(value as f64 * factor as f64 / divisor(run, shared.metric.rule()) as f64);
        }
        sample
    })
}

fn counter<'a>(shared: &SharedMetric, packs: [&'a Pack; 2]) -> Option<Candidate<'a>> {
    let key = vec![shared.name_in(packs.map(Pack::merged))?];
    Some(Candidate {
        key,
        group: None,
        metric: shared.metric.clone(),
        samples: totals(shared, packs),
        weight: 1.0,
    })
}

fn rows<'a>(shared: &SharedMetric, groups: &Groups<'a>, packs: [&Pack; 2]) -> Vec<Candidate<'a>> {
    let sides = [0, 1].map(|side| row_samples(packs[side], groups, shared, side));
    let mut wholes = [0.0; 2];
    let mut rows = Vec::new();
    for group in 0..groups.count() as u32 {
        let (key, samples) = (groups.key(group), sides.each_ref().map(|side| side[group as usize]));
        if key.iter().all(|part| part.is_empty()) || samples.iter().all(|each| each.count == 0) {
            continue;
        }
        let samples = [0, 1].map(|side| samples[side].padded(packs[side].runs().len()));
        for side in (0..2).filter(|_| !key[0].is_empty()) {
            wholes[side] += samples[side].mean.abs();
        }
        let weight = samples[0].mean.abs().max(samples[1].mean.abs());
        let metric = shared.metric.clone();
        rows.push(Candidate { key, group: Some(group), metric, samples, weight });
    }
    let whole = wholes[0].max(wholes[1]).max(f64::MIN_POSITIVE);
    rows.iter_mut().for_each(|row| row.weight /= whole);
    let (metric, samples) = (shared.metric.clone(), totals(shared, packs));
    rows.push(Candidate { key: vec![], group: None, metric, samples, weight: 1.0 });
    rows
}

/// Each group's self values. Runs that lack a group are not yet in its sample.
fn row_samples(pack: &Pack, groups: &Groups, shared: &SharedMetric, side: usize) -> Vec<Sample> {
    let ((at, factor), rule) = (shared.sides[side], shared.metric.rule());
    let mut samples = vec![Sample::default(); groups.count()];
    let mut cells = Vec::new();
    for run in pack.runs() {
        cells.clear();
        let stored = at.into_iter().flat_map(|at| run.cells(at));
        cells.extend(stored.map(|(row, value)| (groups.of_row(side, row), value)));
        cells.sort_unstable_by_key(|cell| cell.0);
        for same in cells.chunk_by(|a, b| a.0 == b.0).filter(|same| same[0].0 != NO_GROUP) {
            let value = rule.total(same.iter().map(|cell| cell.1.into()));
            samples[same[0].0 as usize]
                .add(value as f64 * factor as f64 / divisor(run, rule) as f64);
        }
    }
    samples
}

/// Runs of coverage are shards of one whole and not repeats, so each side is its merge.
fn coverage(packs: [&Pack; 2]) -> Vec<Candidate<'_>> {
    let [Some(base), Some(head)] = packs.map(|pack| pack.merged().as_coverage()) else {
        return vec![];
    };
    let totals = [base.summary(), head.summary()];
    let has_lines = totals.iter().any(|total| total.lines().found() > 0);
    let kind =
        |summary: &CoverageSummary| if has_lines { summary.lines() } else { summary.statements() };
    // A producer that lists only what ran is always at 100%, so there the counts are compared.
    let has_rate = has_lines || totals.iter().map(kind).any(|total| total.hit() < total.found());
    let metric = match (has_lines, has_rate) {
        (true, _) => Metric::new("lines covered", Unit::new("percent")),
        (false, true) => Metric::new("statements covered", Unit::new("percent")),
        (false, false) => Metric::new("statements covered", Unit::COUNT),
    };
    let value = |kind: FoundAndHit| {
        Sample::of(
            kind.hit() as f64 * if has_rate { 100.0 / kind.found().max(1) as f64 } else { 1.0 },
        )
    };

    let whole = kind(&totals[0]).found().max(1) as f64;
    let in_head: BTreeMap<&str, _> =
        head.files().map(|file| (file.path(), kind(&file.summary()))).collect();
    let files = base.files().filter_map(|file| {
        let after = in_head.get(file.path()).copied().or((!has_rate).then(FoundAndHit::default))?;
        let before = kind(&file.summary());
        let (samples, weight) =
            ([value(before), value(after)], before.found().max(after.found()) as f64 / whole);
        Some(Candidate {
            key: vec![file.path()],
            group: None,
            metric: metric.clone(),
            samples,
            weight,
        })
    });
    let samples = totals.map(|total| value(kind(&total)));
    files
        .chain([Candidate {
            key: vec![],
            group: None,
            metric: metric.clone(),
            samples,
            weight: 1.0,
        }])
        .collect()
}
