//! Compares the share of the code that ran.

use std::collections::BTreeMap;

use profdata_core::{Metric, Mode, ProfileData, Unit};

use crate::compare::Change;
use crate::coverage::among;
use crate::coverage::share::{Share, Shares};
use crate::{CoverageKind, Error};

/// Each file that both sides have, and last the total, each with its share of the code.
/// Runs of coverage are shards of one whole and not repeats, so each side is its merge.
pub fn changes(
    profiles: [&ProfileData; 2],
    asked: Option<CoverageKind>,
) -> Result<Vec<(Change, f64)>, Error> {
    let (base, head) = (among([profiles[0]])?, among([profiles[1]])?);
    let totals = [base, head].map(Shares::total);
    let both: Shares = totals.into_iter().sum();
    let kind = asked.unwrap_or(both.main_kind());
    if asked.is_some() && both.get(kind).found == 0 {
        return Err(Error::Lacks { mode: Mode::Coverage, what: kind.name() });
    }
    // Where a producer lists only what ran there is no share, so the counts are compared.
    let has_rate = !both.get(kind).lists_only_hits;
    let unit = if has_rate { Unit::new("percent") } else { Unit::COUNT };
    let metric = Metric::new(format!("{kind} covered"), unit);
    let value = |share: Share| match has_rate {
        true => 100.0 * share.hit as f64 / share.found.max(1) as f64,
        false => share.hit as f64,
    };
    let change = |key: Vec<String>, shares: [Share; 2]| {
        Change::exact(Mode::Coverage, metric.clone(), key, shares.map(value))
    };

    let whole = totals[0].get(kind).found.max(1) as f64;
    let in_head: BTreeMap<&str, _> =
        head.files().map(|file| (file.path(), Shares::of_file(&file).get(kind))).collect();
    let files = base.files().filter_map(|file| {
        let after = in_head.get(file.path()).copied().filter(|after| after.found > 0);
        let after = after.or((!has_rate).then(Share::default))?;
        let before = Shares::of_file(&file).get(kind);
        let share = before.found.max(after.found) as f64 / whole;
        Some((change(vec![file.path().to_owned()], [before, after]), share))
    });
    Ok(files.chain([(change(vec![], totals.map(|it| it.get(kind))), 1.0)]).collect())
}
