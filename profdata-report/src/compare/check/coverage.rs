//! Compares the share of the code that ran.

use std::collections::BTreeMap;

use profdata_core::{CoverageSummary, FoundAndHit, Metric, Mode, ProfileData, Unit};

use crate::compare::Change;

/// Each file that both sides have, and last the total, each with its share of the code.
/// Runs of coverage are shards of one whole and not repeats, so each side is its merge.
pub fn changes(profiles: [&ProfileData; 2]) -> Vec<(Change, f64)> {
    let [Some(base), Some(head)] = profiles.map(ProfileData::as_coverage) else { return vec![] };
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
        kind.hit() as f64 * if has_rate { 100.0 / kind.found().max(1) as f64 } else { 1.0 }
    };
    let change = |key: Vec<String>, kinds: [FoundAndHit; 2]| {
        Change::exact(Mode::Coverage, metric.clone(), key, kinds.map(value))
    };

    let whole = kind(&totals[0]).found().max(1) as f64;
    let in_head: BTreeMap<&str, _> =
        head.files().map(|file| (file.path(), kind(&file.summary()))).collect();
    let files = base.files().filter_map(|file| {
        let after = in_head.get(file.path()).copied().or((!has_rate).then(FoundAndHit::default))?;
        let before = kind(&file.summary());
        let share = before.found().max(after.found()) as f64 / whole;
        Some((change(vec![file.path().to_owned()], [before, after]), share))
    });
    files.chain([(change(vec![], totals.each_ref().map(kind)), 1.0)]).collect()
}
