//! What is compared: one mode's rows, and the metrics that can show a change.

use std::cmp::{max_by, min_by};

use profdata_core::raw::Edge;
use profdata_core::{MergeRule, Metric, Mode, Pack, Period, Run, Unit};

use super::observe::combine;
use super::subtrees::Subtrees;
use super::tracks::Slots;
use crate::Error;
use crate::rows::{Groups, Level, Member, SharedMetric, Sides, divisor};

/// One for each [`Role`].
pub(super) const MOST_MEASURES: usize = 3;

/// Why a metric is tested.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Role {
    /// Exact calls or executions, beside a time.
    Calls,
    /// The number of samples that the main metric is made of.
    Samples,
    /// The metric that the user asked about.
    Main,
}

/// A metric that is tested for a change.
pub(crate) struct Measure<'a> {
    pub shared: SharedMetric<'a>,
    pub role: Role,
    /// Whether a slower machine raises it.
    pub follows_machine: bool,
}

/// One mode's packs, arranged for testing.
pub(crate) struct Subject<'a> {
    pub packs: Vec<&'a Pack>,
    pub groups: Groups<'a>,
    /// The main one is first.
    pub measures: Vec<Measure<'a>>,
    /// If the mode is `counters`, these are the rows.
    pub counters: Vec<SharedMetric<'a>>,
    /// Whether each run is divided by its total.
    pub normalize: bool,
    pub(super) slots: Slots,
    /// For each pack, which stored rows are idle. It is empty if none is.
    idle: Vec<Vec<bool>>,
    /// Whether every run states the inclusive values of its functions, and of their calls.
    pub(super) has_stated: bool,
    has_stated_calls: bool,
    /// The shortest and longest sampling period, if the runs differ in it.
    pub periods: Option<[&'a Period; 2]>,
}

const SAMPLES: &str = "samples";

fn in_base_unit(period: &Period) -> f64 {
    Unit::new(period.unit()).in_base(period.value().into())
}

fn is_alike(a: &Unit, b: &Unit) -> bool {
    a.factor_to(b).or(b.factor_to(a)).is_some()
}

impl<'a> Subject<'a> {
    /// `packs` are the two sides, or one pack that is both.
    pub(crate) fn new(
        sides: &Sides<'a>,
        packs: &[&'a Pack],
        level: Level,
        normalize: bool,
    ) -> Result<Subject<'a>, Error> {
        let groups = Groups::of_builds(packs, level);
        let metrics_are_rows = sides.mode().metrics_are_rows();
        let counters = if metrics_are_rows { sides.metrics.clone() } else { Vec::new() };
        let is_stated = |of_calls: bool| {
            packs.iter().zip(sides.metrics[0].sides).all(|(pack, (metric, _))| {
                metric.is_some_and(|at| pack.merged().raw().stated(at, of_calls).is_some())
            })
        };
        let mut subject = Subject {
            packs: packs.to_vec(),
            measures: measures(sides),
            slots: Slots::new(&groups, packs.len()),
            idle: packs.iter().map(|pack| pack.merged().raw().keys.idle_rows()).collect(),
            has_stated: groups.is_tree() && is_stated(false),
            has_stated_calls: level == Level::Function && is_stated(true),
            normalize: normalize
                && !metrics_are_rows
                && sides.metrics[0].metric.rule() == MergeRule::Sum,
            periods: None,
            groups,
            counters,
        };
        if !metrics_are_rows && subject.measures.iter().any(|it| it.shared.metric.name() == SAMPLES)
        {
            subject.compare_periods()?;
        }
        Ok(subject)
    }

    fn compare_periods(&mut self) -> Result<(), Error> {
        let runs = self.packs.iter().flat_map(|pack| pack.runs());
        let mut periods =
            runs.filter_map(|run| run.metadata().period()).filter(|it| it.value() > 0);
        let Some(first) = periods.next() else { return Ok(()) };
        let mut ends = [first; 2];
        for period in periods.filter(|period| *period != first) {
            let units = [first, period].map(|each| Unit::new(each.unit()));
            if period.kind() != first.kind() || !is_alike(&units[0], &units[1]) {
                let [base, head] = [first, period].map(describe_period);
                return Err(Error::DifferentPeriods { base, head });
            }
            let by_length = |a: &&Period, b: &&Period| in_base_unit(a).total_cmp(&in_base_unit(b));
            ends = [min_by(ends[0], period, by_length), max_by(ends[1], period, by_length)];
        }
        self.periods = (in_base_unit(ends[0]) < in_base_unit(ends[1])).then_some(ends);
        Ok(())
    }

    pub(crate) fn mode(&self) -> Mode {
        self.groups.mode()
    }

    /// The number of groups or counters.
    pub(super) fn rows(&self) -> usize {
        self.groups.count().max(self.counters.len())
    }

    /// The metric of a row's values in a measure. A counter is its own.
    pub(crate) fn metric(&self, row: Option<u32>, measure: usize) -> &Metric {
        let counter = row.and_then(|row| self.counters.get(row as usize));
        counter.unwrap_or(&self.measures[measure].shared).metric
    }

    /// How the values of one run combine.
    pub(super) fn rule(&self) -> MergeRule {
        if self.counters.is_empty() { self.metric(None, 0).rule() } else { MergeRule::Sum }
    }

    pub(super) fn measure(&self, role: Role) -> Option<usize> {
        self.measures.iter().position(|measure| measure.role == role)
    }

    pub(super) fn follows_machine(&self) -> bool {
        self.measures[0].follows_machine
    }

    pub(crate) fn has_idle(&self) -> bool {
        self.idle.iter().any(|rows| rows.contains(&true))
    }

    /// Whether a stated value is that of a whole row, or of the calls between two.
    pub(super) fn is_stated(&self, side: usize, edge: Edge) -> bool {
        let is_kept = if edge.caller.is_some() { self.has_stated_calls } else { self.has_stated };
        is_kept && self.groups.function_of(side, edge.callee).is_some()
    }

    /// Gives each of a run's values that is not idle, with its stored row or counter and its
    /// measure. Returns each measure's total and what one sample adds to it, or 0 for none.
    pub(super) fn visit(
        &self,
        (side, run): (usize, &Run),
        mut each: impl FnMut(usize, usize, f64),
    ) -> [(f64, f64); MOST_MEASURES] {
        let cells = |shared: &SharedMetric| {
            let all = shared.sides[side].0.into_iter().flat_map(|at| run.cells(at));
            all.filter(|cell| self.idle[side].get(cell.0) != Some(&true))
        };
        let per_run = |shared: &SharedMetric| {
            shared.sides[side].1 as f64 / divisor(run, shared.metric.rule()) as f64
        };
        let mut found = [(0.0, 0.0); MOST_MEASURES];
        for (row, counter) in self.counters.iter().enumerate() {
            cells(counter).for_each(|(_, value)| each(row, 0, value as f64 * per_run(counter)));
        }
        if !self.counters.is_empty() {
            return found;
        }
        // Each measure's total, and that of its absolute values.
        let mut totals = [(0.0, 0.0); MOST_MEASURES];
        for (Measure { shared, .. }, total) in self.measures.iter().zip(&mut totals) {
            let counted = cells(shared).filter(|cell| self.groups.counts(side, cell.0));
            let values = counted.map(|cell| cell.1 as f64).inspect(|it| total.1 += it.abs());
            total.0 = values.reduce(|a, b| combine(shared.metric.rule(), a, b)).unwrap_or(0.0);
        }
        let period = run.metadata().period();
        for (at, Measure { shared, role, .. }) in self.measures.iter().enumerate() {
            let is_samples = shared.metric.name() == SAMPLES;
            let factor = match self.periods.zip(period.filter(|it| is_samples && it.value() > 0)) {
                _ if self.normalize => 1.0 / totals[at].1.max(1.0),
                Some((ends, own)) => per_run(shared) * in_base_unit(own) / in_base_unit(ends[0]),
                None => per_run(shared),
            };
            cells(shared).for_each(|(row, value)| each(row, at, value as f64 * factor));

            let metrics = self.packs[side].merged().metrics();
            let stored_unit = shared.sides[side].0.map(|at| metrics[at].unit());
            let steps = match (self.measure(Role::Samples), period.zip(stored_unit)) {
                _ if *role == Role::Calls => 0.0,
                _ if is_samples => 1.0,
                (Some(samples), _) => totals[at].1 / totals[samples].1.max(1.0),
                (_, Some((period, unit))) if is_alike(&Unit::new(period.unit()), unit) => {
                    in_base_unit(period).max(0.0) / unit.in_base(1)
                }
                _ => 0.0,
            };
            found[at] = (totals[at].0 * factor, steps * factor);
        }
        found
    }

    /// Takes values by stored row, and gives each table row's, or each frame's with all that it
    /// calls, once for each of its stacks.
    pub(super) fn by_member(
        &self,
        side: usize,
        cells: impl Iterator<Item = (usize, f64)>,
        subtrees: &mut Subtrees,
        mut each: impl FnMut(Member, f64),
    ) {
        let keys = &self.packs[side].merged().raw().keys;
        let member = |at: u32| Member { side: side as u32, at };
        if !self.groups.is_tree() {
            return cells.for_each(|(row, value)| each(member(row as u32), value));
        }
        let parent = |stack: u32| keys.nodes[stack as usize].parent.0;
        for (row, value) in cells.filter(|cell| cell.0 < keys.rows.tree.len()) {
            subtrees.add(keys.rows.tree[row].0.0, value, parent);
        }
        subtrees.drain(parent, |stack, sum| each(member(keys.nodes[stack as usize].frame.0), sum));
    }
}

pub(crate) fn describe_period(period: &Period) -> String {
    let amount = crate::quantity::value(&Unit::new(period.unit()), period.value().into());
    format!("{amount} of {}", period.kind())
}

fn measures<'a>(sides: &Sides<'a>) -> Vec<Measure<'a>> {
    let main = sides.metrics[0];
    let (unit, name) = (main.metric.unit(), main.metric.name());
    let is_added = !sides.mode().metrics_are_rows() && main.metric.rule() == MergeRule::Sum;
    let evidence = |other: &str| {
        let shared = SharedMetric::named(sides.profiles, other)?;
        (is_added && other != name && shared.metric.rule() == MergeRule::Sum).then_some(shared)
    };
    let (samples, calls) = (evidence(SAMPLES), evidence("count").filter(|_| unit.is_time()));
    let is_sampled = name == SAMPLES || samples.is_some() && unit.name() != Unit::BYTES.name();
    let follows_machine = is_added && (unit.is_time() || is_sampled);
    let main = Measure { shared: main, role: Role::Main, follows_machine };
    let samples = samples.map(|shared| Measure { shared, role: Role::Samples, follows_machine });
    let calls = calls.map(|shared| Measure { shared, role: Role::Calls, follows_machine: false });
    [main].into_iter().chain(samples).chain(calls).collect()
}
