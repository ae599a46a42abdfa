//! What changed between two sides.

mod coverage;
mod flame;
mod row;
mod write;

use std::cmp::Reverse;
use std::sync::Arc;

pub use coverage::LineChanges;
use profdata_core::{FilterEffect, MergeRule, Mode, ProfileData, Unit};
pub use row::DiffRow;
use row::{Conversion, rounded, with_delta};

use super::sides::{SharedMetric, Sides};
use crate::group::{Groups, Level, levels};
use crate::quantity::in_unit;
use crate::rows::values_of_side;
use crate::{Error, GroupBy, Patch, describe_estimate};

/// How a [`Diff`] is made and shown.
#[derive(Clone, Debug, Default)]
pub struct DiffOptions {
    normalize: bool,
    group_by: GroupBy,
    top: Option<usize>,
    filters: [Vec<FilterEffect>; 2],
    patch: Option<Patch>,
}

impl DiffOptions {
    /// Compares values, and shows every row.
    pub fn new() -> DiffOptions {
        DiffOptions::default()
    }

    /// Compares each row's share of its side's total, from 0 to 1. Counters and coverage have no
    /// such total, and are compared as usual.
    #[must_use]
    pub fn normalize(mut self, normalize: bool) -> DiffOptions {
        self.normalize = normalize;
        self
    }

    /// Sets what is added up into one row. The default is [`GroupBy::Auto`].
    #[must_use]
    pub fn group_by(mut self, by: GroupBy) -> DiffOptions {
        self.group_by = by;
        self
    }

    /// Shows this many rows in text and JSON.
    #[must_use]
    pub fn top(mut self, rows: usize) -> DiffOptions {
        self.top = Some(rows);
        self
    }

    /// Gives the change that leads from the base's source to the head's, so that coverage follows
    /// renamed files and shifted lines. What is no longer covered is then untouched code.
    #[must_use]
    pub fn patch(mut self, patch: Patch) -> DiffOptions {
        self.patch = Some(patch);
        self
    }

    /// Says in the reports what filters removed from each side.
    #[must_use]
    pub fn filters(mut self, base: &[FilterEffect], head: &[FilterEffect]) -> DiffOptions {
        self.filters = [base.to_vec(), head.to_vec()];
        self
    }
}

/// Base, head and change for each row or function, in the default metric, largest change first.
///
/// Sides with different numbers of runs are compared per run. Each counter is a row, and a source
/// file's value is how many of its lines ran.
#[derive(Clone, Debug)]
pub struct Diff<'a> {
    pub(crate) modes: Vec<ModeDiff<'a>>,
    options: DiffOptions,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Basis {
    Sums,
    PerRun,
    Shares,
}

#[derive(Clone, Debug)]
pub(crate) struct ModeDiff<'a> {
    pub sides: Sides<'a>,
    pub groups: Groups<'a>,
    pub basis: Basis,
    /// The name of what is compared; `None` for counters, which are each their own.
    pub metric: Option<&'a str>,
    pub total: Option<Pair>,
    pub rows: Vec<DiffRow<'a>>,
    pub notes: Vec<String>,
}

/// A value on both sides.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Pair {
    /// `None` for a share.
    pub unit: Option<Unit>,
    /// In steps of the unit.
    pub values: [f64; 2],
    /// The same without rounding, when nothing was divided.
    pub exact: Option<[i128; 2]>,
}

impl Pair {
    pub fn new(unit: &Unit, values: [i128; 2], divisors: Option<[f64; 2]>) -> Pair {
        Conversion::plain(unit, divisors).pair(values)
    }

    pub fn delta(&self) -> f64 {
        self.exact.map_or(self.values[1] - self.values[0], |[base, head]| {
            rounded(head.saturating_sub(base))
        })
    }

    /// Base, head and change in the unit that reports name.
    pub fn numbers(&self) -> [f64; 3] {
        let numbers = [self.values[0], self.values[1], self.delta()];
        self.unit.as_ref().map_or(numbers, |unit| numbers.map(|steps| in_unit(unit, steps)))
    }
}

impl<'a> Diff<'a> {
    /// Compares two sides that hold the same modes and metrics.
    ///
    /// # Errors
    ///
    /// [`Error::DifferentModes`] or [`Error::DifferentMetrics`] if the sides do not match,
    /// [`Error::EmptySide`] if one measured nothing, and [`Error::CannotGroup`] if they lack the
    /// data for the grouping. With a patch, [`Error::MissingMode`] without coverage and
    /// [`Error::AmbiguousPath`] if a path matches several files.
    pub fn new(
        base: impl IntoIterator<Item = &'a ProfileData>,
        head: impl IntoIterator<Item = &'a ProfileData>,
        options: DiffOptions,
    ) -> Result<Diff<'a>, Error> {
        let pairs = Sides::pair(&Vec::from_iter(base), &Vec::from_iter(head))?;
        let levels = levels(&options.group_by, pairs.iter().map(|sides| sides.profiles))?;
        if options.patch.is_some() {
            crate::coverage::among(pairs.iter().map(|sides| sides.profiles[1]))?;
        }
        let modes = pairs.into_iter().zip(levels);
        let modes = modes.map(|(sides, level)| ModeDiff::new(sides, level, &options));
        Ok(Diff { modes: modes.collect::<Result<_, _>>()?, options })
    }

    /// The modes that are compared.
    pub fn modes(&self) -> Vec<Mode> {
        self.modes.iter().map(|each| each.sides.mode()).collect()
    }

    /// One mode's rows, largest change first. There are none for a mode that is not compared.
    pub fn rows(&self, mode: Mode) -> &[DiffRow<'a>] {
        self.of(mode).map_or(&[], |diff| &diff.rows)
    }

    /// The name of the metric that is compared in a mode. `None` for counters, each of which is a
    /// row, and for a mode that is not compared.
    pub fn metric(&self, mode: Mode) -> Option<&'a str> {
        self.of(mode).ok()?.metric
    }

    /// A mode's total on both sides and its change, as [`DiffRow::exact`] gives a row's. `None`
    /// where [`Diff::metric`] is.
    pub fn exact_total(&self, mode: Mode) -> Option<[i128; 3]> {
        let diff = self.of(mode).ok()?;
        let undivided = diff.total.as_ref()?.exact;
        Some(with_delta(undivided.unwrap_or_else(|| diff.totals(&diff.sides.metrics[0]))))
    }

    fn of(&self, mode: Mode) -> Result<&ModeDiff<'a>, Error> {
        self.modes.iter().find(|each| each.sides.mode() == mode).ok_or(Error::MissingMode { mode })
    }

    /// What the filters removed, and what else makes the sides unlike, in words.
    pub(crate) fn filters(&self, mode: Mode) -> Vec<String> {
        let sides = ["base", "head"].into_iter().zip(&self.options.filters);
        let described = |(side, effects): (&str, &Vec<FilterEffect>)| {
            Vec::from_iter(
                crate::filters::sentences(effects, mode).map(|text| format!("{side}: {text}")),
            )
        };
        let notes = self.of(mode).into_iter().flat_map(|diff| diff.notes.clone());
        sides.flat_map(described).chain(notes).collect()
    }
}

impl<'a> ModeDiff<'a> {
    fn new(sides: Sides<'a>, level: Level, options: &DiffOptions) -> Result<ModeDiff<'a>, Error> {
        let [base_runs, head_runs] = sides.runs();
        let basis = match sides.mode() {
            Mode::Coverage => Basis::Sums,
            mode if options.normalize && !mode.metrics_are_rows() => Basis::Shares,
            _ if base_runs == head_runs => Basis::Sums,
            _ => Basis::PerRun,
        };
        let groups = Groups::new(sides.profiles, level);
        let mut diff = ModeDiff {
            sides,
            groups,
            basis,
            metric: None,
            total: None,
            rows: Vec::new(),
            notes: Vec::new(),
        };
        match diff.sides.mode() {
            Mode::Coverage => coverage::compare(&mut diff, options.patch.as_ref())?,
            mode if mode.metrics_are_rows() => diff.compare_counters(),
            _ => diff.compare_rows(),
        }
        diff.notes.extend(diff.warning());
        diff.notes.extend(describe_estimate(diff.sides.profiles).map(str::to_owned));
        Ok(diff)
    }

    fn warning(&self) -> Option<String> {
        let [base, head] = self.sides.profiles.map(|profile| profile.metadata().period());
        let is_unlike =
            self.metric == Some("samples") && self.basis != Basis::Shares && base? != head?;
        is_unlike.then(|| {
            "the sampling periods differ, so the counts do too; --normalize compares shares".into()
        })
    }

    pub fn totals(&self, shared: &SharedMetric) -> [i128; 2] {
        [0, 1].map(|side| {
            let (at, factor) = shared.sides[side];
            at.map_or(0, |at| self.sides.profiles[side].raw().total(at).saturating_mul(factor))
        })
    }

    /// What each side's values are divided by, if anything.
    pub fn divisors(&self, shared: &SharedMetric) -> Option<[f64; 2]> {
        match self.basis {
            Basis::Shares => Some(self.totals(shared).map(|total| total.abs().max(1) as f64)),
            Basis::PerRun if shared.metric.rule() == MergeRule::Sum => {
                Some(self.sides.runs().map(|runs| runs as f64))
            }
            _ => None,
        }
    }

    /// Where shares are compared, the totals that they are shares of.
    fn share_totals(&self) -> Option<[f64; 2]> {
        self.divisors(self.sides.metrics.first()?).filter(|_| self.basis == Basis::Shares)
    }

    /// The values that were measured, from their shares of [`ModeDiff::share_totals`].
    fn measured(&self, shares: &Pair, totals: [f64; 2]) -> Pair {
        let values = [0, 1].map(|side| (shares.values[side] * totals[side]).round() as i128);
        Pair::new(self.sides.metrics[0].metric.unit(), values, None)
    }

    fn compare_counters(&mut self) {
        let rows = self.sides.metrics.iter().filter_map(|shared| {
            let name = shared.name_in(self.sides.profiles)?;
            let (unit, divisors) = (shared.metric.unit(), self.divisors(shared));
            Some(DiffRow::named(name, unit, self.totals(shared), divisors, None))
        });
        self.rows = rows.collect();
        // Counters have different units, so only their relative changes can be ranked.
        self.rows.sort_by_cached_key(|row| {
            let own = row.own();
            largest_first(own.delta() / own.values[0].abs().max(f64::MIN_POSITIVE))
        });
    }

    fn compare_rows(&mut self) {
        let shared = &self.sides.metrics[0];
        self.metric = shared.name_in(self.sides.profiles);
        let mut sums = vec![[[0; 2]; 2]; self.groups.count()];
        let mut is_present = vec![false; self.groups.count()];
        for (side, (at, factor)) in shared.sides.into_iter().enumerate() {
            let Some(at) = at else { continue };
            values_of_side(&self.groups, side, at, |group, values| {
                is_present[group as usize] = true;
                for (sum, value) in sums[group as usize].iter_mut().zip(values) {
                    sum[side] = value.saturating_mul(factor);
                }
            });
        }
        let conversion = Arc::new(Conversion {
            unit: shared.metric.unit().clone(),
            is_share: self.basis == Basis::Shares,
            divisors: self.divisors(shared),
            has_inclusive: self.groups.is_tree(),
        });
        // Ties go by the inclusive change, and then stay in order of key.
        let rank =
            |group: usize| sums[group].map(|each| largest_first(conversion.pair(each).delta()));
        let present = (0..sums.len()).filter(|&group| is_present[group]);
        let mut order = Vec::from_iter(present.map(|group| (rank(group), group)));
        order.sort_by_key(|each| each.0);
        let rows = order.iter().map(|&(_, group)| {
            DiffRow::of_group(&self.groups, group as u32, sums[group], conversion.clone())
        });
        (self.rows, self.total) = (rows.collect(), Some(conversion.pair(self.totals(shared))));
    }
}

/// A descending sort key. Non-negative floats order as their bit patterns do.
fn largest_first(change: f64) -> Reverse<u64> {
    Reverse(change.abs().to_bits())
}
