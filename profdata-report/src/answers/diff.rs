use std::cmp::Reverse;

use profdata_core::{FilterEffect, MergeRule, Mode, ProfileData, Unit};
use serde::ser::SerializeStruct;
use serde::{Serialize, Serializer};

use crate::Error;
use crate::coverage::changes::{self, BothShares, FileChanges};
use crate::coverage::patch::Patch;
use crate::notes::{add, doubts, doubts_about_paths, filters_of};
use crate::quantity::{Amount, as_number, in_unit, to_float};
use crate::rows::{GroupBy, Groups, Level, Place, SharedMetric, Sides, levels, self_and_inclusive};

/// How a [`Diff`] is made.
#[derive(Clone, Debug, Default)]
pub struct DiffOptions<'a> {
    /// Compares each row's share of its side's total, from 0 to 1. Counters and coverage have no
    /// such total, and are compared as usual.
    pub normalize: bool,
    pub group_by: GroupBy,
    /// What was done to the base and to the head.
    pub filters: [&'a [FilterEffect]; 2],
    /// The change from the base's source to the head's, so that coverage follows renamed files and
    /// shifted lines. What is no longer covered is then untouched code.
    pub patch: Option<&'a Patch>,
}

/// Base, head and change for each row, in the default metric: `profdata diff`.
///
/// Sides with several runs are compared per run. Each counter is a row, and a source
/// file's value is how many of its lines ran.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Diff<'a> {
    pub profiles: Vec<ModeDiff<'a>>,
}

/// What the values of a diff are. Shares are from 0 to 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
pub enum Basis {
    Sums,
    #[serde(rename = "per run")]
    PerRun,
    Shares,
}

#[derive(Clone, Debug, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct ModeDiff<'a> {
    pub mode: &'a str,
    /// Null for counters, each of which is a row.
    pub metric: Option<&'a str>,
    pub basis: Basis,
    /// Of the base and of the head.
    pub runs: [u64; 2],
    /// What the filters removed, and what else makes the sides unlike, in words.
    pub filters: Vec<String>,
    pub total: Option<Delta<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub coverage: Option<BothShares>,
    pub key_columns: &'a [&'a str],
    /// Largest change first.
    pub rows: Vec<DiffRow<'a>>,
    /// A heap's value types. Their cost is also the self cost of the functions that allocated them.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub types: Vec<DiffRow<'a>>,
    #[serde(skip)]
    pub(crate) sides: Sides<'a>,
    #[serde(skip)]
    pub(crate) groups: Groups<'a>,
}

#[derive(Clone, Debug, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct DiffRow<'a> {
    pub key: Vec<&'a str>,
    /// On the head side, unless the function is gone.
    #[serde(flatten)]
    pub place: Option<Box<Place<&'a str>>>,
    /// The finer of the two sides' units.
    pub unit: &'a str,
    #[serde(flatten)]
    pub own: Delta<'a>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub inclusive: Option<Delta<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub status: Option<Status>,
    #[serde(flatten)]
    pub file: Option<Box<FileChanges>>,
    /// If the key alone does not tell the row from the others.
    #[serde(skip)]
    pub(crate) label: Option<String>,
}

/// What became of a row that is not on both sides under one name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
pub enum Status {
    New,
    Removed,
    Renamed,
}

/// A value on both sides. In JSON it is `base`, `head` and `delta`, each after division.
#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(test, derive(schemars::JsonSchema), schemars(with = "DeltaSchema"))]
pub struct Delta<'a> {
    pub unit: &'a Unit,
    /// Each side's exact sum, in steps of the unit.
    pub sums: [i128; 2],
    /// What the sums are divided by: 1, the numbers of runs, or the totals.
    pub divisors: [f64; 2],
    pub basis: Basis,
}

#[cfg(test)]
#[derive(schemars::JsonSchema)]
#[expect(dead_code)]
struct DeltaSchema {
    base: f64,
    head: f64,
    delta: f64,
}

impl<'a> Delta<'a> {
    fn exact(unit: &'a Unit, sums: [i128; 2]) -> Delta<'a> {
        Delta { unit, sums, divisors: [1.0; 2], basis: Basis::Sums }
    }

    /// The same values as they were measured, if these are shares.
    pub(crate) fn measured(self) -> Delta<'a> {
        if self.basis == Basis::Shares { Delta::exact(self.unit, self.sums) } else { self }
    }

    /// Base, head and change, as shares or in steps of the unit.
    pub(crate) fn steps(&self) -> [f64; 3] {
        let [base, head] = [0, 1].map(|side| to_float(self.sums[side]) / self.divisors[side]);
        let is_exact = self.basis == Basis::Sums;
        [base, head, if is_exact { to_float(self.exact_sums()[2]) } else { head - base }]
    }

    fn exact_sums(&self) -> [i128; 3] {
        [self.sums[0], self.sums[1], self.sums[1].saturating_sub(self.sums[0])]
    }

    /// Base, head and change for programs.
    pub(crate) fn texts(&self) -> [String; 3] {
        match self.basis {
            Basis::Sums => self.exact_sums().map(|sum| self.unit.exact(sum)),
            Basis::PerRun => self.steps().map(|steps| in_unit(self.unit, steps).to_string()),
            Basis::Shares => self.steps().map(|share| share.to_string()),
        }
    }
}

impl Serialize for Delta<'_> {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        #[derive(Serialize)]
        struct Number(#[serde(serialize_with = "as_number")] String);
        const KEYS: [&str; 3] = ["base", "head", "delta"];
        let mut fields = out.serialize_struct("Delta", KEYS.len())?;
        if self.basis == Basis::Sums {
            let mut amounts =
                self.exact_sums().map(|sum| Amount { unit: self.unit, sum, runs: 1 }).into_iter();
            KEYS.iter().try_for_each(|key| fields.serialize_field(key, &amounts.next()))?;
        } else {
            let mut numbers = self.texts().map(Number).into_iter();
            KEYS.iter().try_for_each(|key| fields.serialize_field(key, &numbers.next()))?;
        }
        fields.end()
    }
}

impl<'a> DiffRow<'a> {
    fn new(key: Vec<&'a str>, own: Delta<'a>, inclusive: Option<Delta<'a>>) -> DiffRow<'a> {
        let unit = if own.basis == Basis::Shares { "share" } else { own.unit.name() };
        let status = Status::of(inclusive.unwrap_or(own).sums.map(|sum| sum != 0));
        DiffRow { key, place: None, unit, own, inclusive, status, file: None, label: None }
    }

    pub(crate) fn deltas(&self) -> impl Iterator<Item = &Delta<'a>> {
        [&self.own].into_iter().chain(&self.inclusive)
    }

    pub(crate) fn has_changed(&self) -> bool {
        let differs = |it: &FileChanges| it.count() > 0 || it.coverage.base != it.coverage.head;
        self.status.is_some()
            || self.deltas().any(|delta| delta.steps()[2] != 0.0)
            || self.file.as_deref().is_some_and(differs)
    }
}

impl Status {
    fn of(is_on_side: [bool; 2]) -> Option<Status> {
        match is_on_side {
            [false, true] => Some(Status::New),
            [true, false] => Some(Status::Removed),
            _ => None,
        }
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
        options: &DiffOptions,
    ) -> Result<Diff<'a>, Error> {
        let pairs = Sides::pair(&Vec::from_iter(base), &Vec::from_iter(head))?;
        let levels = levels(&options.group_by, pairs.iter().map(|sides| sides.profiles))?;
        if options.patch.is_some() {
            crate::coverage::among(pairs.iter().map(|sides| sides.profiles[1]))?;
        }
        let modes = pairs.into_iter().zip(levels);
        let modes = modes.map(|(sides, level)| ModeDiff::new(sides, level, options));
        Ok(Diff { profiles: modes.collect::<Result<_, _>>()? })
    }
}

impl<'a> ModeDiff<'a> {
    fn new(sides: Sides<'a>, level: Level, options: &DiffOptions) -> Result<ModeDiff<'a>, Error> {
        let (mode, runs, profiles) = (sides.mode(), sides.runs(), sides.profiles);
        let basis = match mode {
            Mode::Coverage => Basis::Sums,
            _ if options.normalize && !mode.metrics_are_rows() => Basis::Shares,
            _ if runs == [1, 1] => Basis::Sums,
            _ => Basis::PerRun,
        };
        let filters = ["base", "head"].into_iter().enumerate().flat_map(|(side, name)| {
            let texts = filters_of(profiles[side], options.filters[side]);
            texts.into_iter().map(move |text| format!("{name}: {text}"))
        });
        let groups = Groups::new(profiles, level);
        let mut diff = ModeDiff {
            mode: mode.name(),
            metric: None,
            basis,
            runs,
            filters: filters.collect(),
            total: None,
            coverage: None,
            key_columns: if mode.metrics_are_rows() { &["counter"] } else { groups.key_columns() },
            rows: Vec::new(),
            types: Vec::new(),
            sides,
            groups,
        };
        match mode {
            Mode::Coverage => diff.compare_files(options.patch)?,
            _ if mode.metrics_are_rows() => diff.compare_counters(),
            _ => diff.compare_rows(),
        }
        let periods = profiles.map(|profile| profile.metadata().period());
        if matches!(periods, [Some(base), Some(head)] if base != head)
            && (diff.metric, basis != Basis::Shares) == (Some("samples"), true)
        {
            let note =
                "the sampling periods differ, so the counts do too; --normalize compares shares";
            diff.filters.push(note.to_owned());
        }
        let is_by_function = level == Level::Function;
        add(
            &mut diff.filters,
            if is_by_function { doubts(profiles) } else { doubts_about_paths(profiles) },
        );
        Ok(diff)
    }

    fn total_of(&self, shared: &SharedMetric<'a>) -> Delta<'a> {
        let exact = Delta::exact(shared.metric.unit(), self.sides.totals(shared));
        let divisors = match self.basis {
            Basis::Shares => exact.sums.map(|total| total.abs().max(1) as f64),
            Basis::PerRun if shared.metric.rule() == MergeRule::Sum => {
                self.runs.map(|it| it as f64)
            }
            _ => return exact,
        };
        Delta { divisors, basis: self.basis, ..exact }
    }

    fn compare_files(&mut self, patch: Option<&Patch>) -> Result<(), Error> {
        static COUNT: Unit = Unit::COUNT;
        let mut files = changes::compare(self.sides.profiles, patch, &mut self.filters)?;
        files.sort_by_cached_key(|file| Reverse(file.2.count()));
        let [base, head] =
            [0, 1].map(|side| files.iter().map(|it| it.2.coverage.sides()[side]).sum());
        let total = [0, 1].map(|side| files.iter().map(|file| file.1[side]).sum());
        (self.metric, self.total) = (Some("covered lines"), Some(Delta::exact(&COUNT, total)));
        self.coverage = Some(BothShares { base: Some(base), head: Some(head) });
        self.rows.extend(files.into_iter().map(|(path, sizes, file)| {
            let status = Status::of([file.coverage.base.is_some(), file.coverage.head.is_some()]);
            let status = status.or(file.renamed_from.as_ref().map(|_| Status::Renamed));
            let row = DiffRow::new(vec![path], Delta::exact(&COUNT, sizes), None);
            DiffRow { status, file: Some(Box::new(file)), ..row }
        }));
        Ok(())
    }

    fn compare_counters(&mut self) {
        let row =
            |it: &SharedMetric<'a>| DiffRow::new(vec![it.metric.name()], self.total_of(it), None);
        self.rows = self.sides.metrics.iter().map(row).collect();
        // Counters have different units, so only their relative changes can be ranked.
        self.rows.sort_by_cached_key(|row| {
            let [base, _, delta] = row.own.steps();
            largest_first(delta / base.abs().max(f64::MIN_POSITIVE))
        });
    }

    fn compare_rows(&mut self) {
        let shared = self.sides.metrics[0];
        let total = self.total_of(&shared);
        (self.metric, self.total) = (Some(shared.metric.name()), Some(total));
        self.rows = rows(&self.groups, &shared, total, false);
        if let Some(groups) = self.groups.with_types_apart() {
            self.types = rows(&groups, &shared, total, true);
        }
    }
}

/// The value types or the other groups, on the basis of the total.
fn rows<'a>(
    groups: &Groups<'a>,
    shared: &SharedMetric,
    total: Delta<'a>,
    are_types: bool,
) -> Vec<DiffRow<'a>> {
    let mut sums = vec![[[0; 2]; 2]; groups.count()];
    let mut is_present = vec![false; groups.count()];
    for (side, (at, factor)) in shared.sides.into_iter().enumerate() {
        for (group, values) in at.map_or(Vec::new(), |at| self_and_inclusive(groups, side, at)) {
            is_present[group as usize] = groups.is_value_type(group) == are_types;
            for (sum, value) in sums[group as usize].iter_mut().zip(values) {
                sum[side] = value.saturating_mul(factor);
            }
        }
    }
    let deltas = |group: u32| sums[group as usize].map(|sums| Delta { sums, ..total });
    // Ties go by the inclusive change, and then stay in order of key.
    let mut order = Vec::from_iter((0..sums.len() as u32).filter(|&it| is_present[it as usize]));
    order.sort_by_cached_key(|&group| deltas(group).map(|it| largest_first(it.steps()[2])));
    Vec::from_iter(order.into_iter().map(|group| {
        let ([own, inclusive], key) = (deltas(group), groups.key(group));
        let label = groups.is_tree().then(|| groups.label(group)).filter(|label| label != key[0]);
        let place = Some(groups.place(group)).filter(|place| *place != Place::default());
        let row = DiffRow::new(key, own, groups.is_tree().then_some(inclusive));
        DiffRow { label: label.map(String::from), place: place.map(Box::new), ..row }
    }))
}

/// A descending sort key. Non-negative floats order as their bit patterns do.
fn largest_first(change: f64) -> Reverse<u64> {
    Reverse(change.abs().to_bits())
}
