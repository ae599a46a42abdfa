//! Estimates a call tree from a profile that has call edges and no stacks.
//!
//! Each metric is a flow from the root, along calls, into self costs. [`cycles`] orders the
//! functions, [`flow`] gives each call an amount so that every function passes on what it gets,
//! and [`paths`] splits the flow into stacks. No step loses a unit, so self values and totals are
//! exact, and a function outside cycles has the inclusive value that its edges state.

mod cycles;
mod flow;
mod paths;

use profdata_core::limits::MAX_STACK_DEPTH;

use cycles::Order;
use flow::Flow;
use paths::Paths;

use crate::reader::{Counted, FrameId, LabelsId, MetricId, Reservation, RunBuilder, StackId};

/// A stack holds a function at most twice.
const MOST_FUNCTIONS: usize = MAX_STACK_DEPTH / 2;
const NONE: u32 = u32::MAX;

/// What a reader says if [`CallGraph::add_to`] had to join stacks.
pub const JOINED: &str =
    "the call graph has too many paths, so the cost of rare callers went to other callers";

#[derive(Clone, Copy)]
pub struct Function {
    pub labels: LabelsId,
    /// How often code that was not profiled called it, if that is known.
    pub outside_calls: i64,
}

/// A place in a function that has self cost, or that calls another.
#[derive(Clone, Copy)]
pub struct CallSite {
    pub function: u32,
    pub frame: FrameId,
    pub callee: Option<u32>,
}

/// Functions and sites, which refer to each other by position.
#[derive(Default)]
pub struct CallGraph {
    pub functions: Counted<Vec<Function>>,
    pub sites: Counted<Vec<CallSite>>,
    /// The costs of calls give only proportions, so they leave nothing to outside callers.
    pub has_relative_costs: bool,
}

/// A metric's value at each site: the self cost, or a call's inclusive cost. Missing ones are 0.
pub struct Costs {
    pub metric: MetricId,
    pub values: Counted<Vec<i128>>,
}

/// At each site, the calls that it made; at a site of self cost, the calls of its function.
/// They go to the stacks of the first metric.
pub struct Counts<'a> {
    pub metric: MetricId,
    pub values: &'a [i64],
}

impl CallGraph {
    /// Adds the stacks to a run, and returns whether some had to be joined to bound their number.
    pub fn add_to(
        &self,
        run: &mut RunBuilder,
        costs: &[Costs],
        mut counts: Option<Counts>,
    ) -> Result<bool, String> {
        if self.sites.iter().all(|site| site.callee.is_none()) && counts.is_none() {
            return self.add_flat(run, costs).map(|()| false);
        }
        if self.functions.len() > MOST_FUNCTIONS {
            return Err(format!("the call graph is past the limit of {MOST_FUNCTIONS} functions"));
        }
        run.metadata().set_estimated_paths(true);
        let Some(first) = costs.iter().find(|each| !each.values.is_empty()) else {
            return Ok(false);
        };
        // For the order, the flows and their adjacency lists.
        let mut reserved = Reservation::default();
        reserved.set(128 * (self.sites.len() + self.functions.len()));
        run.check_memory()?;
        let order = Order::new(self, &self.checked_values(first)?);
        let mut paths = Paths::new(self, &order, costs.len());
        for each in costs.iter().filter(|each| !each.values.is_empty()) {
            let mut values = self.checked_values(each)?;
            // Negative self costs, such as freed memory, are a flow of their own.
            let is_own = |at: usize| self.sites[at].callee.is_none();
            if (0..values.len()).any(|at| values[at] < 0 && is_own(at)) {
                let negated = Vec::from_iter(values.iter().map(|value| -value));
                let flow = Flow::new(self, &order, &negated, true);
                paths.add(run, &flow, (each.metric, -1), None)?;
                for (value, taken) in values.iter_mut().zip(&flow.amounts) {
                    *value = value.saturating_add(*taken);
                }
            }
            let flow = Flow::new(self, &order, &values, self.has_relative_costs);
            paths.add(run, &flow, (each.metric, 1), counts.take())?;
        }
        Ok(paths.has_joined)
    }

    /// With no calls there is nothing to estimate: each site is a stack of one frame.
    fn add_flat(&self, run: &mut RunBuilder, costs: &[Costs]) -> Result<(), String> {
        for each in costs {
            for (site, &value) in self.sites.iter().zip(&*each.values).filter(|it| *it.1 != 0) {
                let stack = run.call(StackId::ROOT, site.frame);
                let row = run.stack_row(stack, self.functions[site.function as usize].labels);
                run.add(row, each.metric, value);
                run.check_memory()?;
            }
        }
        Ok(())
    }

    /// A value for every site, such that no sum of self costs overflows.
    fn checked_values(&self, costs: &Costs) -> Result<Vec<i64>, String> {
        const MOST: i128 = i64::MAX as i128;
        let own = self.sites.iter().zip(&*costs.values).filter(|(site, _)| site.callee.is_none());
        if own.fold(0, |sum: i128, (_, value)| sum.saturating_add(value.saturating_abs())) > MOST {
            return Err(format!("the costs add up past the limit of {MOST}"));
        }
        let mut values =
            Vec::from_iter(costs.values.iter().map(|&it| it.clamp(-MOST, MOST) as i64));
        values.resize(self.sites.len(), 0);
        Ok(values)
    }
}

/// Adjacency lists: numbers grouped by a key, in ascending order within each group.
struct Lists {
    starts: Vec<u32>,
    items: Vec<u32>,
}

impl Lists {
    fn new(groups: usize, keys: impl Iterator<Item = Option<u32>> + Clone) -> Lists {
        let mut starts = vec![0; groups + 2];
        keys.clone().flatten().for_each(|key| starts[key as usize + 2] += 1);
        (1..starts.len()).for_each(|at| starts[at] += starts[at - 1]);
        let mut items = vec![0; starts[groups + 1] as usize];
        for (item, key) in (0..).zip(keys) {
            let Some(key) = key else { continue };
            let next = &mut starts[key as usize + 1];
            items[*next as usize] = item;
            *next += 1;
        }
        Lists { starts, items }
    }

    fn of(&self, key: u32) -> &[u32] {
        &self.items[self.starts[key as usize] as usize..self.starts[key as usize + 1] as usize]
    }
}

/// Splits `whole` into parts that add up to it exactly, by weight, or evenly if all weights are 0.
fn apportion(whole: i64, weights: impl Iterator<Item = f64> + Clone) -> impl Iterator<Item = i64> {
    let (count, sum) = weights.clone().fold((0, 0.0), |(count, sum), it| (count + 1, sum + it));
    let (mut so_far, mut given) = (0.0, 0);
    weights.zip(1..).map(move |(weight, number): (f64, u32)| {
        so_far += if sum > 0.0 { weight } else { 1.0 };
        let share = so_far / if sum > 0.0 { sum } else { f64::from(count) };
        let due = if number == count { whole } else { (whole as f64 * share + 0.5) as i64 };
        let part = due.clamp(given, whole) - given;
        given += part;
        part
    })
}
