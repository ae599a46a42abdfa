//! Compares the share of the code that ran, for a check and for a history.

use profdata_core::{FileCoverage, Metric, Mode, ProfileData, Unit};

use super::{Change, Check};
use crate::Error;
use crate::coverage::changes::{Versions, pair};
use crate::coverage::patch::Patch;
use crate::coverage::{CoverageKind, Share, Shares, among};
use crate::error::such_as;
use crate::quantity::counted;
use crate::stats::exceeds;

pub(super) struct CoverageChanges {
    /// Those above the threshold, the largest first.
    pub changes: Vec<Change>,
    pub total: Change,
    pub tested: usize,
    pub left_out: usize,
    /// Why a fall cannot be ruled out.
    pub undecided: Vec<String>,
    pub notes: Vec<String>,
}

/// A file's shares on both sides, or those of all files.
#[derive(Clone, Copy, Default)]
struct Both {
    shares: [Share; 2],
    /// The base's, less the code that was deleted.
    kept: Share,
    /// How many more branches may have been taken.
    unsure: [u64; 2],
}

impl Both {
    fn of(versions: &Versions, kind: CoverageKind, is_deleted: bool) -> Both {
        let shares = versions
            .files
            .map(|it| it.map(|it| Shares::of_file(&it).get(kind)).unwrap_or_default());
        let unsure = |file: FileCoverage| file.unsure_branches().iter().map(|it| it.1).sum();
        let unsure = versions
            .files
            .map(|it| it.filter(|_| kind == CoverageKind::Branches).map_or(0, unsure));
        let [base, head] = shares;
        let kept = match versions.kept_lines().filter(|_| kind == CoverageKind::Lines) {
            _ if versions.files[1].is_none() => {
                if is_deleted {
                    Share::default()
                } else {
                    base
                }
            }
            Some(kept) => kept,
            // What was deleted is not known, so it is taken to have run.
            None => {
                let deleted = base.found.saturating_sub(head.found).min(base.hit);
                Share { found: base.found - deleted, hit: base.hit - deleted, ..base }
            }
        };
        Both { shares, kept, unsure }
    }

    fn add(&mut self, more: Both) {
        let [base, head] = &mut self.shares;
        for (sum, share) in
            [(base, more.shares[0]), (head, more.shares[1]), (&mut self.kept, more.kept)]
        {
            (sum.found, sum.hit) = (sum.found + share.found, sum.hit + share.hit);
        }
        self.unsure = [0, 1].map(|side| self.unsure[side] + more.unsure[side]);
    }
}

impl Check {
    /// Runs of coverage are shards of one whole and not repeats, so each side is its merge.
    /// `is_present` tells of a file that the head does not list whether it still exists.
    pub(super) fn coverage_changes(
        &self,
        profiles: [&ProfileData; 2],
        patch: Option<&Patch>,
        is_present: impl Fn(&str) -> Option<bool>,
    ) -> Result<CoverageChanges, Error> {
        let totals = [among([profiles[0]])?, among([profiles[1]])?].map(Shares::total);
        let all: Shares = totals.into_iter().sum();
        let kind = all.kind_or_main(self.gate.kind)?;
        // Where a producer lists only what ran there is no share, so the counts are compared.
        let has_rate = !all.get(kind).lists_only_hits;
        let unit = if has_rate { Unit::new("percent") } else { Unit::COUNT };
        let metric = Metric::new(format!("{kind} covered"), unit);
        let value = |share: Share, more: u64| match has_rate {
            true => 100.0 * (share.hit + more) as f64 / share.found.max(1) as f64,
            false => share.hit as f64,
        };
        let change = |key, both: &Both| {
            Change::exact(Mode::Coverage, metric.clone(), key, both.shares.map(|it| value(it, 0)))
        };

        let (mut rows, mut total, mut absent) = (Vec::new(), Both::default(), Vec::new());
        let (whole, mut left_out) = (totals[0].get(kind).found.max(1) as f64, 0);
        for (path, versions) in pair(profiles, patch, &mut Vec::new())? {
            let is_present = match versions.files {
                [Some(_), None] if has_rate => {
                    patch.map(|_| versions.change.is_none()).or_else(|| is_present(path))
                }
                _ => None,
            };
            absent.extend((is_present == Some(true)).then(|| path.to_owned()));
            let both = Both::of(&versions, kind, is_present == Some(false));
            total.add(both);
            let [before, after] = both.shares.map(|share| share.found);
            match before.max(after) as f64 / whole >= self.floor {
                _ if before == 0 || after == 0 && has_rate => {}
                true => rows.push((change(vec![path.to_owned()], &both), both)),
                false => left_out += 1,
            }
        }
        let (mut undecided, mut notes) = (Vec::new(), Vec::new());
        if !absent.is_empty() {
            let files = counted(absent.len(), "file");
            undecided.push(format!(
                "the head's reports lack {files} that the base's list{}",
                such_as(&absent)
            ));
        } else if rows.is_empty() && left_out == 0 {
            undecided
                .push("no file is on both sides; --source or --map-path pairs them".to_owned());
        }
        rows.push((change(Vec::new(), &total), total));
        let (tested, mut changes) = (rows.len(), Vec::new());
        for (change, Both { shares: [base, head], kept, unsure }) in rows {
            let falls =
                |base: f64, head: f64| base > head && exceeds(1.0 - head / base, self.threshold);
            let before = |more| {
                if has_rate { value(base, more).min(value(kept, more)) } else { value(base, 0) }
            };
            // Where all the code was replaced, there is only the old share to go by.
            let before = |more| if kept.found == 0 { value(base, more) } else { before(more) };
            let name = change.key.first().map_or("the total", String::as_str);
            let surely_falls = falls(before(0), value(head, unsure[1]));
            if surely_falls || change.head > change.base {
                changes.extend(exceeds(change.relative().abs(), self.threshold).then_some(change));
            } else if falls(before(unsure[0]), value(head, 0)) {
                undecided.push(format!(
                    "the branches taken are a lower bound, so {name} may have fallen"
                ));
            } else if falls(change.base, change.head) {
                notes
                    .push(format!("the share of {name} fell only because tested code was deleted"));
            }
        }
        changes.sort_by(|a, b| (b.head - b.base).abs().total_cmp(&(a.head - a.base).abs()));
        Ok(CoverageChanges {
            changes,
            total: change(Vec::new(), &total),
            tested,
            left_out,
            undecided,
            notes,
        })
    }
}
