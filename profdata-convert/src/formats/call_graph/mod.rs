//! Profiles that have call edges and no stacks.
//!
//! The inclusive values of functions and calls are kept as the file states them. For drawing,
//! [`unfold`] also estimates a call tree, in which self values and totals are exact.

mod cycles;
mod unfold;

use profdata_core::limits::MAX_STACK_DEPTH;

use unfold::Unfolder;

use crate::reader::{Counted, FrameId, LabelsId, MetricId, Reservation, RunBuilder, StackId};

/// No stack is deeper than twice this.
const MOST_FUNCTIONS: usize = MAX_STACK_DEPTH / 2;
const NONE: u32 = u32::MAX;

/// What a reader says if [`CallGraph::add_to`] had to join stacks.
pub const JOINED: &str =
    "the call graph has too many paths, so the cost of rare callers is drawn under other callers";

#[derive(Clone, Copy)]
pub struct Function {
    pub frame: FrameId,
    pub labels: LabelsId,
    /// Whether a stack may hold it more than once.
    pub is_recursive: bool,
}

/// A place in a function that has self cost, or that calls another.
#[derive(Clone, Copy)]
pub struct CallSite {
    /// `None` for the code outside the profile, which calls the outermost functions.
    pub function: Option<u32>,
    pub frame: FrameId,
    pub callee: Option<u32>,
}

/// Functions and sites, which refer to each other by position.
#[derive(Default)]
pub struct CallGraph {
    pub functions: Counted<Vec<Function>>,
    pub sites: Counted<Vec<CallSite>>,
    /// Whether the costs of calls are themselves estimates, which are then not kept.
    pub has_estimated_calls: bool,
}

/// One metric's values.
#[derive(Default)]
pub struct Costs {
    pub metric: MetricId,
    /// By function.
    pub inclusive: Vec<i64>,
    /// By site: its self cost, or the inclusive cost of its calls.
    pub sites: Vec<i64>,
    /// By site, if the producer tells: the callee's self cost in those calls.
    pub own: Vec<i64>,
}

/// How many calls each site made. They go to the stacks of the first metric.
pub type Counts = (MetricId, Vec<i64>);

impl CallGraph {
    /// Adds the values to a run, and returns whether stacks were joined to bound their number.
    pub fn add_to(
        &self,
        run: &mut RunBuilder,
        costs: &[Costs],
        mut counts: Option<Counts>,
    ) -> Result<bool, String> {
        if self.sites.iter().all(|site| site.callee.is_none()) {
            return self.add_flat(run, costs).map(|()| false);
        }
        if self.functions.len() > MOST_FUNCTIONS {
            return Err(format!("the call graph is past the limit of {MOST_FUNCTIONS} functions"));
        }
        // For the adjacency lists, and what is left of each cost.
        let mut reserved = Reservation::default();
        reserved.set(128 * (self.sites.len() + self.functions.len()));
        run.check_memory()?;
        let (mut unfolder, mut has_joined) = (Unfolder::new(self, costs.len()), false);
        for each in costs {
            let magnitudes = self.self_costs(each).map(|(_, cost)| i128::from(cost).abs());
            if magnitudes.sum::<i128>() > i64::MAX.into() {
                return Err(format!("the costs add up past the limit of {}", i64::MAX));
            }
            has_joined |= unfolder.add(run, each, counts.take())?;
        }
        self.add_stated(run, costs);
        run.check_memory().map(|()| has_joined)
    }

    /// Each self cost, with the function that has it.
    fn self_costs<'a>(&'a self, costs: &'a Costs) -> impl Iterator<Item = (Function, i64)> + 'a {
        self.sites.iter().enumerate().filter_map(|(at, site)| {
            let values = if site.callee.is_some() { &costs.own } else { &costs.sites };
            Some((self.functions[site.callee.or(site.function)? as usize], *values.get(at)?))
        })
    }

    /// With no calls there is nothing to estimate: each site is a stack of one frame.
    fn add_flat(&self, run: &mut RunBuilder, costs: &[Costs]) -> Result<(), String> {
        for each in costs {
            for (site, (function, value)) in self.sites.iter().zip(self.self_costs(each)) {
                if value != 0 {
                    let stack = run.call(StackId::ROOT, site.frame);
                    let row = run.stack_row(stack, function.labels);
                    run.add(row, each.metric, value);
                    run.check_memory()?;
                }
            }
        }
        Ok(())
    }

    fn add_stated(&self, run: &mut RunBuilder, costs: &[Costs]) {
        let functions = Vec::from_iter(self.functions.iter().map(|it| (it.frame, it.labels)));
        let is_stated = |site: &CallSite| site.function != site.callee && !self.has_estimated_calls;
        let sites = self.sites.iter().enumerate().filter(|(_, site)| is_stated(site));
        let mut sites = Vec::from_iter(sites.filter_map(|(at, site)| {
            site.function.and(Some((site.frame, site.callee? as usize, at)))
        }));
        sites.sort_unstable_by_key(|site| site.0);
        let calls = sites
            .iter()
            .map(|&(frame, callee, _)| ([frame, functions[callee].0], functions[callee].1));
        let call_rows = run.stated().calls(&Vec::from_iter(calls));
        let function_rows = run.stated().functions(&functions);

        let none = FrameId::default();
        for Costs { metric, inclusive, sites: values, .. } in costs {
            for (&row, &value) in function_rows.iter().zip(inclusive) {
                run.add(row, *metric, value);
            }
            for (&row, &(.., at)) in call_rows.iter().zip(&sites) {
                run.add(row, *metric, values[at]);
            }
        }
        for each in costs {
            let mut totals = std::collections::BTreeMap::<LabelsId, i64>::new();
            self.self_costs(each)
                .for_each(|(it, cost)| *totals.entry(it.labels).or_default() += cost);
            for (labels, total) in totals {
                let mut rows = run.stated().functions(&[(none, labels)]);
                if !self.has_estimated_calls {
                    rows.extend(run.stated().calls(&[([none; 2], labels)]));
                }
                rows.into_iter().for_each(|row| run.add(row, each.metric, total));
            }
        }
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

    fn range(&self, key: u32) -> std::ops::Range<usize> {
        self.starts[key as usize] as usize..self.starts[key as usize + 1] as usize
    }

    fn of(&self, key: u32) -> &[u32] {
        &self.items[self.range(key)]
    }
}

/// Splits `whole` into parts that add up to it exactly, by weight, or evenly if all weights are 0.
pub fn apportion(
    whole: i64,
    weights: impl Iterator<Item = f64> + Clone,
) -> impl Iterator<Item = i64> {
    let (count, sum) = weights.clone().fold((0, 0.0), |(count, sum), it| (count + 1, sum + it));
    let (mut so_far, mut given) = (0.0, 0);
    weights.zip(1..).map(move |(weight, number): (f64, u32)| {
        so_far += if sum > 0.0 { weight } else { 1.0 };
        let share = so_far / if sum > 0.0 { sum } else { f64::from(count) };
        let due = if number == count { whole } else { (whole as f64 * share).round() as i64 };
        due - std::mem::replace(&mut given, due)
    })
}
