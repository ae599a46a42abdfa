//! A diff may have millions of rows, so each holds only its sums and shares the rest.

use std::sync::Arc;

use profdata_core::Unit;

use super::{LineChanges, Pair};
use crate::Place;
use crate::group::Groups;

/// What turns the sums of two sides into a [`Pair`].
#[derive(Debug)]
pub(super) struct Conversion {
    pub unit: Unit,
    /// Whether the divisors are totals, so that the results have no unit.
    pub is_share: bool,
    pub divisors: Option<[f64; 2]>,
    pub has_inclusive: bool,
}

impl Conversion {
    /// For values that stay in their unit and have no inclusive counterpart.
    pub fn plain(unit: &Unit, divisors: Option<[f64; 2]>) -> Conversion {
        Conversion { unit: unit.clone(), is_share: false, divisors, has_inclusive: false }
    }

    pub fn pair(&self, values: [i128; 2]) -> Pair {
        let divisors = self.divisors.unwrap_or([1.0; 2]);
        Pair {
            unit: (!self.is_share).then(|| self.unit.clone()),
            values: [0, 1].map(|side| rounded(values[side]) / divisors[side]),
            exact: self.divisors.is_none().then_some(values),
        }
    }
}

/// Base, head, and head minus base.
pub(super) fn with_delta([base, head]: [i128; 2]) -> [i128; 3] {
    [base, head, head.saturating_sub(base)]
}

/// Converts to `f64`. From `i64` that is one instruction, and from `i128` a slow library call.
pub(super) fn rounded(value: i128) -> f64 {
    #[cold]
    #[inline(never)]
    fn wide(value: i128) -> f64 {
        value as f64
    }
    i64::try_from(value).map_or_else(|_| wide(value), |narrow| narrow as f64)
}

/// One row of a [`Diff`](super::Diff). Values are in the finer of the two sides' units.
#[derive(Clone, Debug)]
pub struct DiffRow<'a> {
    key: [&'a str; 2],
    key_parts: u8,
    place: Option<Box<Place<'a>>>,
    /// If the key alone does not tell the row from the others.
    pub(crate) label: Option<String>,
    /// The self and the inclusive values of both sides.
    sums: [[i128; 2]; 2],
    conversion: Arc<Conversion>,
    pub(crate) lines: Option<Box<LineChanges>>,
}

impl<'a> DiffRow<'a> {
    /// The row of a counter or a source file.
    pub(super) fn named(
        name: &'a str,
        unit: &Unit,
        values: [i128; 2],
        divisors: Option<[f64; 2]>,
        lines: Option<LineChanges>,
    ) -> DiffRow<'a> {
        DiffRow {
            key: [name, ""],
            key_parts: 1,
            place: None,
            label: None,
            sums: [values, [0; 2]],
            conversion: Arc::new(Conversion::plain(unit, divisors)),
            lines: lines.map(Box::new),
        }
    }

    pub(super) fn of_group(
        groups: &Groups<'a>,
        group: u32,
        sums: [[i128; 2]; 2],
        conversion: Arc<Conversion>,
    ) -> DiffRow<'a> {
        let (key, key_parts) = groups.key_parts(group);
        let label = groups.is_tree().then(|| groups.label(group)).filter(|label| label != key[0]);
        let place = Some(groups.place(group)).filter(|place| *place != Place::default());
        let (label, place) = (label.map(String::from), place.map(Box::new));
        DiffRow { key, key_parts: key_parts as u8, place, label, sums, conversion, lines: None }
    }

    pub(crate) fn own(&self) -> Pair {
        self.conversion.pair(self.sums[0])
    }

    /// With all that a function calls.
    pub(crate) fn with_callees(&self) -> Option<Pair> {
        self.conversion.has_inclusive.then(|| self.conversion.pair(self.sums[1]))
    }

    pub(super) fn unit_name(&self) -> &str {
        if self.conversion.is_share { "share" } else { self.conversion.unit.name() }
    }

    /// Its own values, and then any inclusive ones.
    pub(super) fn pairs(&self) -> impl Iterator<Item = Pair> {
        [self.own()].into_iter().chain(self.with_callees())
    }

    /// A table's key, or the name of a function, counter or source file.
    pub fn key(&self) -> &[&'a str] {
        &self.key[..self.key_parts.into()]
    }

    /// Where a function is: on the head side, unless it is gone.
    pub fn place(&self) -> Place<'a> {
        self.place.as_deref().copied().unwrap_or_default()
    }

    /// The value on the base side; for a function, its self value.
    pub fn base(&self) -> f64 {
        self.own().numbers()[0]
    }

    /// The value on the head side.
    pub fn head(&self) -> f64 {
        self.own().numbers()[1]
    }

    /// Head minus base.
    pub fn delta(&self) -> f64 {
        self.own().numbers()[2]
    }

    /// A function's inclusive values, as base, head and change.
    pub fn inclusive(&self) -> Option<[f64; 3]> {
        self.with_callees().as_ref().map(Pair::numbers)
    }

    /// Base, head and change as exact integers in steps of [`DiffRow::unit`]. They are each side's
    /// whole value, also where the diff compares values per run or shares.
    ///
    /// ```
    /// use profdata_core::{CallTreeBuilder, Mode};
    /// use profdata_report::{Diff, DiffOptions};
    ///
    /// let run = |time: i64| {
    ///     let mut tree = CallTreeBuilder::new(Mode::TimeFlame)?;
    ///     tree.add(["main"], [time])?;
    ///     tree.build()
    /// };
    /// // An `f64` cannot tell these two apart.
    /// let (base, head) = (run(1 << 60)?, run((1 << 60) + 1)?);
    /// let diff = Diff::new([&base], [&head], DiffOptions::new())?;
    /// assert_eq!(diff.rows(Mode::TimeFlame)[0].exact(), [1 << 60, (1 << 60) + 1, 1]);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn exact(&self) -> [i128; 3] {
        with_delta(self.sums[0])
    }

    /// Like [`DiffRow::exact`], for a function's inclusive values.
    pub fn exact_inclusive(&self) -> Option<[i128; 3]> {
        self.conversion.has_inclusive.then(|| with_delta(self.sums[1]))
    }

    /// The unit of the exact values: the finer of the two sides'. [`Unit::exact`] formats them.
    pub fn unit(&self) -> &Unit {
        &self.conversion.unit
    }

    /// A source file's lines that ran only on the head side.
    pub fn newly_covered(&self) -> impl Iterator<Item = u32> {
        self.lines.iter().flat_map(|lines| &lines.newly_covered).cloned().flatten()
    }

    /// A source file's lines that ran only on the base side.
    pub fn no_longer_covered(&self) -> impl Iterator<Item = u32> {
        self.lines.iter().flat_map(|lines| &lines.no_longer_covered).cloned().flatten()
    }

    /// A source file's lines of code that only the head has, and that did not run.
    pub fn newly_missed(&self) -> impl Iterator<Item = u32> {
        self.lines.iter().flat_map(|lines| &lines.newly_missed).cloned().flatten()
    }
}
