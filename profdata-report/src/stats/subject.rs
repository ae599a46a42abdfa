//! What is compared: one mode's rows as a tree, and the metrics that can show a change.

use std::borrow::Cow;
use std::cmp::{max_by, min_by};

use profdata_core::raw::NameTree;
use profdata_core::{MergeRule, Metric, Mode, Pack, Period, Run, Unit};

use crate::Error;
use crate::quantity::heading;
use crate::rows::{Groups, Level, NO_GROUP, Place, SharedMetric, Sides, divisor, union};

/// Why a metric is tested, least noisy first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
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
    /// The paths of all packs, named by group. A table's rows all hang from the root.
    pub tree: NameTree,
    /// For each node, whether none of its callers is in its group.
    pub is_outermost: Vec<bool>,
    /// Whether each run is divided by its total.
    pub normalize: bool,
    /// For each pack, the tree node of each stored row.
    nodes: Vec<Vec<u32>>,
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
        let groups = Groups::new(packs.iter().copied(), level);
        let metrics_are_rows = sides.mode().metrics_are_rows();
        let counters = if metrics_are_rows { sides.metrics.clone() } else { Vec::new() };
        let (tree, nodes) = paths(&groups, packs.len(), counters.len());
        let mut subject = Subject {
            packs: packs.to_vec(),
            measures: measures(sides),
            is_outermost: outermost(&tree, groups.count().max(counters.len())),
            normalize: normalize
                && !metrics_are_rows
                && sides.metrics[0].metric.rule() == MergeRule::Sum,
            periods: None,
            groups,
            counters,
            tree,
            nodes,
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
    pub(crate) fn rows(&self) -> usize {
        self.groups.count().max(self.counters.len())
    }

    /// The metric of a row's values in a measure. A counter is its own.
    pub(crate) fn metric(&self, row: u32, measure: usize) -> &Metric {
        self.counters.get(row as usize).unwrap_or(&self.measures[measure].shared).metric
    }

    pub(crate) fn key(&self, row: u32) -> Vec<String> {
        match self.counters.get(row as usize) {
            _ if row == NO_GROUP => Vec::new(),
            Some(counter) => vec![counter.metric.name().to_owned()],
            None => self.groups.key(row).into_iter().map(str::to_owned).collect(),
        }
    }

    pub(crate) fn label(&self, row: u32) -> Cow<'a, str> {
        match self.counters.get(row as usize) {
            _ if row == NO_GROUP => "total".into(),
            Some(counter) => heading(counter.metric).into(),
            None => self.groups.label(row),
        }
    }

    pub(crate) fn place(&self, row: u32) -> Place<&'a str> {
        if (row as usize) < self.groups.count() { self.groups.place(row) } else { Place::default() }
    }

    /// Gives each of a run's values with its node and whether it counts in the total, and returns
    /// what one sample adds to them: 0 if they are not sampled.
    pub(crate) fn visit(
        &self,
        (side, run): (usize, &Run),
        measure: usize,
        mut each: impl FnMut(usize, f64, bool),
    ) -> f64 {
        let cells =
            |shared: &SharedMetric| shared.sides[side].0.into_iter().flat_map(|at| run.cells(at));
        let per_run = |shared: &SharedMetric| {
            shared.sides[side].1 as f64 / divisor(run, shared.metric.rule()) as f64
        };
        if self.mode().metrics_are_rows() {
            for (counter, node) in self.counters.iter().zip(1..) {
                cells(counter)
                    .for_each(|(_, value)| each(node, value as f64 * per_run(counter), false));
            }
            return 0.0;
        }
        let total = |shared: &SharedMetric| -> f64 {
            let counted = cells(shared).filter(|cell| self.groups.counts(side, cell.0));
            counted.map(|cell| cell.1.unsigned_abs() as f64).sum()
        };
        let (shared, period) = (&self.measures[measure].shared, run.metadata().period());
        let is_samples = shared.metric.name() == SAMPLES;
        let factor = match self.periods.zip(period.filter(|it| is_samples && it.value() > 0)) {
            _ if self.normalize => 1.0 / total(shared).max(1.0),
            Some((ends, own)) => per_run(shared) * in_base_unit(own) / in_base_unit(ends[0]),
            None => per_run(shared),
        };
        for (row, value) in cells(shared)
            .filter(|cell| self.nodes[side].get(cell.0).is_some_and(|&it| it != NO_GROUP))
        {
            each(
                self.nodes[side][row] as usize,
                value as f64 * factor,
                self.groups.counts(side, row),
            );
        }

        let stored_unit =
            shared.sides[side].0.map(|at| self.packs[side].merged().metrics()[at].unit());
        let samples = self.measures.iter().find(|it| it.role == Role::Samples);
        let steps = match (samples, period.zip(stored_unit)) {
            _ if self.measures[measure].role == Role::Calls => 0.0,
            _ if is_samples => 1.0,
            (Some(samples), _) => total(shared) / total(&samples.shared).max(1.0),
            (_, Some((period, unit))) if is_alike(&Unit::new(period.unit()), unit) => {
                in_base_unit(period).max(0.0) / unit.in_base(1)
            }
            _ => 0.0,
        };
        steps * factor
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

/// The tree, and the node of each pack's stored rows.
fn paths(groups: &Groups, packs: usize, counters: usize) -> (NameTree, Vec<Vec<u32>>) {
    if !groups.is_tree() {
        let rows = if counters > 0 { counters } else { groups.count() };
        let mut tree = NameTree::of_pairs((1..=rows as u32).map(|row| [row, 0]).collect());
        let nodes = (0..packs).map(|side| {
            let stored = 0..groups.profile(side).raw().keys.rows.len();
            Vec::from_iter(stored.map(|row| groups.of_row(side, row).saturating_add(1)))
        });
        tree.nodes[1..].iter_mut().for_each(|node| node.name -= 1);
        return (tree, nodes.collect());
    }
    if packs == 1 {
        let mut tree = groups.paths(0);
        let nodes = vec![std::mem::take(&mut tree.row_nodes)];
        return (tree, nodes);
    }
    let trees = [0, 1].map(|side| groups.paths(side));
    let (tree, positions) = union(&trees);
    let nodes = trees.iter().zip(positions).map(|(own, positions)| {
        Vec::from_iter(own.row_nodes.iter().map(|&node| positions[node as usize]))
    });
    (tree, nodes.collect())
}

fn outermost(tree: &NameTree, groups: usize) -> Vec<bool> {
    let (mut open_calls, mut path) = (vec![0u32; groups], Vec::<u32>::new());
    let each = tree.nodes[1..].iter().map(|node| {
        path.drain(node.depth as usize - 1..).for_each(|name| open_calls[name as usize] -= 1);
        path.push(node.name);
        open_calls[node.name as usize] += 1;
        open_calls[node.name as usize] == 1
    });
    [false].into_iter().chain(each).collect()
}
