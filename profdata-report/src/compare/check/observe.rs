//! Turns packs into samples: one for each row on each side.

use std::collections::BTreeMap;

use profdata_core::raw::Shape;
use profdata_core::{CoverageSummary, FoundAndHit, Metric, Mode, Pack, Unit};

use super::statistics::Sample;
use crate::compare::runs::{divisor, total};
use crate::compare::sides::{SharedMetric, Sides};

/// Something to test. The total has an empty key.
pub struct Candidate<'a> {
    pub key: Vec<&'a str>,
    pub metric: Metric,
    pub samples: [Sample; 2],
    /// Its larger share of a side's total.
    pub weight: f64,
}

pub fn candidates<'a>(sides: &Sides, packs: [&'a Pack; 2]) -> Vec<Candidate<'a>> {
    match sides.mode() {
        Mode::Coverage => coverage(packs),
        Mode::Counters => {
            sides.metrics.iter().filter_map(|shared| counter(shared, packs)).collect()
        }
        _ => rows(&sides.metrics[0], packs),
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
        metric: shared.metric.clone(),
        samples: totals(shared, packs),
        weight: 1.0,
    })
}

fn rows<'a>(shared: &SharedMetric, packs: [&'a Pack; 2]) -> Vec<Candidate<'a>> {
    let mut by_key: BTreeMap<Vec<&str>, [Sample; 2]> = BTreeMap::new();
    let mut wholes = [0.0; 2];
    for side in 0..2 {
        let (keys, samples) = row_samples(packs[side], shared, side);
        for (key, sample) in keys.into_iter().zip(samples).filter(|(key, _)| !key.is_empty()) {
            let sample = sample.padded(packs[side].runs().len());
            wholes[side] += if key[0].is_empty() { 0.0 } else { sample.mean.abs() };
            by_key.entry(key).or_default()[side] = sample;
        }
    }
    let whole = wholes[0].max(wholes[1]).max(f64::MIN_POSITIVE);
    let rows = by_key.into_iter().map(|(key, samples)| Candidate {
        key,
        metric: shared.metric.clone(),
        samples: [0, 1].map(|side| samples[side].padded(packs[side].runs().len())),
        weight: samples[0].mean.abs().max(samples[1].mean.abs()) / whole,
    });
    let samples = totals(shared, packs);
    rows.chain([Candidate { key: vec![], metric: shared.metric.clone(), samples, weight: 1.0 }])
        .collect()
}

/// A table's rows, or a call tree's functions with their self values. Runs that lack a row are
/// not yet in its sample.
fn row_samples<'a>(
    pack: &'a Pack,
    shared: &SharedMetric,
    side: usize,
) -> (Vec<Vec<&'a str>>, Vec<Sample>) {
    let (merged, keys) = (pack.merged(), &*pack.merged().raw().keys);
    let (names, places): (Vec<Vec<&str>>, Vec<usize>) = if merged.mode().shape() == Shape::Tree {
        let names = keys
            .strings
            .iter()
            .map(|name| Vec::from_iter(Some(name).filter(|name| !name.is_empty())));
        (names.collect(), keys.rows.tree.iter().map(|row| keys.name_of(row.0).index()).collect())
    } else {
        let rows = merged.as_table().into_iter().flat_map(|table| table.rows());
        (rows.map(|row| row.key()).collect(), (0..keys.rows.len()).collect())
    };

    let ((at, factor), rule) = (shared.sides[side], shared.metric.rule());
    let mut samples = vec![Sample::default(); names.len()];
    let mut cells = Vec::new();
    for run in pack.runs() {
        cells.clear();
        cells.extend(
            at.into_iter().flat_map(|at| run.cells(at)).map(|(row, value)| (places[row], value)),
        );
        cells.sort_unstable_by_key(|cell| cell.0);
        for same in cells.chunk_by(|a, b| a.0 == b.0) {
            let value = rule.total(same.iter().map(|cell| cell.1.into()));
            samples[same[0].0].add(value as f64 * factor as f64 / divisor(run, rule) as f64);
        }
    }
    names.into_iter().zip(samples).filter(|(_, sample)| sample.count > 0).unzip()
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
        Some(Candidate { key: vec![file.path()], metric: metric.clone(), samples, weight })
    });
    let samples = totals.map(|total| value(kind(&total)));
    files.chain([Candidate { key: vec![], metric: metric.clone(), samples, weight: 1.0 }]).collect()
}
