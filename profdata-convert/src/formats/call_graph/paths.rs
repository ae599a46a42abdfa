//! Splits a flow into stacks.
//!
//! A function's cost arrives through several stacks and leaves through several call sites, which
//! makes a matrix with known row and column sums. Each cell gets its proportional share, unless
//! that is below a threshold, the grain. Such small shares are moved between cells, which keeps the
//! matrix sparse and every sum exact.

use std::cmp::Reverse;

use super::cycles::Order;
use super::flow::Flow;
use super::{CallGraph, Counts, NONE, apportion};
use crate::reader::{Counted, MetricId, RunBuilder, StackId};

/// The grain is the total, divided by this plus the number of sites.
const GRAINS: usize = 1 << 10;
/// Limits on the call tree's nodes: this many for each site and metric, plus `SPARE_CALLS` in all.
const CALLS_PER_SITE: usize = 64;
const SPARE_CALLS: usize = 1 << 20;
/// Past those limits, a function keeps only this many stacks.
const FEWEST_STACKS: usize = 4;

/// Cost that reaches a function from a stack of its callers.
#[derive(Clone, Copy)]
struct Arrival {
    stack: StackId,
    amount: i64,
    /// The last call, or `NONE` from the root.
    site: u32,
    /// The index of the previous arrival in the same linked list.
    previous: u32,
}

#[derive(Clone, Copy)]
struct Outlet {
    /// `NONE` passes what entered a cycle on to the same function's sites.
    site: u32,
    amount: i64,
    /// The list that gets the cost, or `NONE` for self cost.
    list: u32,
}

pub struct Paths<'a> {
    graph: &'a CallGraph,
    order: &'a Order,
    most_calls: usize,
    grain: f64,
    arrivals: Counted<Vec<Arrival>>,
    /// The ends of two linked lists for each function `f`: `2 * f` for cost that it spends, and `2
    /// * f + 1`, its gate, for cost that enters a cycle there or passes through to the head.
    lasts: Vec<u32>,
    /// The stacks and the sites of the function at hand, and the parts that they are split into.
    stacks: Vec<Arrival>,
    outlets: Vec<Outlet>,
    parts: Vec<(u32, u32, i64)>,
    shares: Vec<f64>,
    pub has_joined: bool,
}

impl<'a> Paths<'a> {
    pub fn new(graph: &'a CallGraph, order: &'a Order, metrics: usize) -> Paths<'a> {
        Paths {
            graph,
            order,
            most_calls: CALLS_PER_SITE * graph.sites.len() + SPARE_CALLS / metrics,
            grain: 1.0,
            arrivals: Vec::with_capacity(2 * graph.sites.len()).into(),
            lasts: Vec::new(),
            stacks: Vec::new(),
            outlets: Vec::new(),
            parts: Vec::new(),
            shares: Vec::new(),
            has_joined: false,
        }
    }

    /// Adds the flow's amounts to a metric, each multiplied by `sign`.
    pub fn add(
        &mut self,
        run: &mut RunBuilder,
        flow: &Flow,
        (metric, sign): (MetricId, i64),
        counts: Option<Counts>,
    ) -> Result<(), String> {
        let (graph, order) = (self.graph, self.order);
        self.grain = (flow.total as f64 / (GRAINS + graph.sites.len()) as f64).max(1.0);
        self.arrivals.clear();
        self.lasts = vec![NONE; 2 * graph.functions.len()];
        for component in &order.components {
            let (entry, members) = (component.entry, component.members.clone());
            if let amount @ 1.. = flow.from_root[entry as usize] {
                self.arrive(self.gate(entry), StackId::ROOT, amount, NONE);
            }
            for &member in order.nearest_first[members.clone()][1..].iter().rev() {
                self.take(self.gate(member));
                let (site, amount) =
                    (order.to_head[member as usize], flow.detours[member as usize]);
                let next = graph.sites[site as usize].callee.map_or(NONE, |next| self.gate(next));
                let staying = self.stacks.iter().map(|it| it.amount).sum::<i64>() - amount;
                self.outlets.push(Outlet { site: NONE, amount: staying, list: 2 * member });
                self.outlets.extend((amount > 0).then_some(Outlet { site, amount, list: next }));
                self.pass_on(run, member, metric, sign)?;
            }
            for &member in &order.functions[members] {
                self.take(2 * member);
                if let Some(counts) = &counts {
                    self.add_counts(run, member, flow, counts);
                }
                self.list_outlets(member, flow, counts.is_some());
                self.pass_on(run, member, metric, sign)?;
            }
        }
        Ok(())
    }

    /// The list for calls from other components. Only members of a cycle have a gate, and not its head.
    fn gate(&self, function: u32) -> u32 {
        2 * function + u32::from(self.order.to_head[function as usize] != NONE)
    }

    fn arrive(&mut self, list: u32, stack: StackId, amount: i64, site: u32) {
        let previous =
            std::mem::replace(&mut self.lasts[list as usize], self.arrivals.len() as u32);
        self.arrivals.push(Arrival { stack, amount, site, previous });
    }

    fn take(&mut self, list: u32) {
        self.stacks.clear();
        self.outlets.clear();
        let mut next = self.lasts[list as usize];
        while let Some(&arrival) = self.arrivals.get(next as usize) {
            self.stacks.push(arrival);
            next = arrival.previous;
        }
    }

    /// With `keeps_free_calls`, a call that cost nothing still gets a stack, to be counted on.
    fn list_outlets(&mut self, function: u32, flow: &Flow, keeps_free_calls: bool) {
        let (graph, order) = (self.graph, self.order);
        for &site in order.sites.of(function) {
            let amount = flow.amounts[site as usize];
            let list = match graph.sites[site as usize].callee {
                None => NONE,
                Some(callee) if order.enters(graph, site, callee) => self.gate(callee),
                Some(to) if order.rank[to as usize] > order.rank[function as usize] => 2 * to,
                Some(_) => continue,
            };
            if amount > 0 || (keeps_free_calls && list != NONE) {
                self.outlets.push(Outlet { site, amount, list });
            }
        }
    }

    /// Shares a function's calls among its callers as the edges say, and then by cost.
    fn add_counts(&mut self, run: &mut RunBuilder, function: u32, flow: &Flow, counts: &Counts) {
        let (graph, facts) = (self.graph, self.graph.functions[function as usize]);
        if self.stacks.is_empty() {
            self.stacks.push(Arrival {
                stack: StackId::ROOT,
                amount: 0,
                site: NONE,
                previous: NONE,
            });
        }
        let weight = |arrival: &Arrival| match counts.values.get(arrival.site as usize) {
            None => facts.outside_calls as f64,
            Some(&calls) => match flow.amounts[arrival.site as usize] {
                0 => calls as f64,
                whole => calls as f64 * (arrival.amount as f64 / whole as f64),
            },
        };
        self.shares.clear();
        self.shares.extend(self.stacks.iter().map(weight));
        for &site in self.order.sites.of(function) {
            let (calls, site) = (counts.values[site as usize], graph.sites[site as usize]);
            if site.callee.is_some() {
                continue;
            }
            let parts = self.stacks.iter().zip(apportion(calls, self.shares.iter().copied()));
            for (arrival, calls) in parts.filter(|(_, calls)| *calls > 0) {
                let stack = run.call(arrival.stack, site.frame);
                let row = run.stack_row(stack, facts.labels);
                run.add(row, counts.metric, calls);
            }
        }
    }

    fn pass_on(
        &mut self,
        run: &mut RunBuilder,
        function: u32,
        metric: MetricId,
        sign: i64,
    ) -> Result<(), String> {
        if self.stacks.is_empty() {
            return Ok(());
        }
        self.split();
        let labels = self.graph.functions[function as usize].labels;
        // Neighbouring parts often make the same call.
        let mut last = None;
        for at in 0..self.parts.len() {
            let (from, to, amount) = self.parts[at];
            let (arrival, outlet) = (self.stacks[from as usize], self.outlets[to as usize]);
            let Some(site) = self.graph.sites.get(outlet.site as usize) else {
                self.arrive(outlet.list, arrival.stack, amount, arrival.site);
                continue;
            };
            let stack = match last {
                Some((call, stack)) if call == (from, site.frame) => stack,
                _ => run.call(arrival.stack, site.frame),
            };
            last = Some(((from, site.frame), stack));
            if outlet.list == NONE {
                let row = run.stack_row(stack, labels);
                run.add(row, metric, sign * amount);
            } else {
                self.arrive(outlet.list, stack, amount, outlet.site);
            }
        }
        run.check_memory()
    }

    /// Fills `parts`, so that the sums by stack and by outlet are their amounts.
    fn split(&mut self) {
        let Paths { stacks, outlets, parts, shares, .. } = self;
        parts.clear();
        if stacks.len() == 1 {
            return parts.extend((0..).zip(&*outlets).map(|(to, outlet)| (0, to, outlet.amount)));
        }
        stacks.sort_by_key(|arrival| Reverse(arrival.amount));
        if self.arrivals.len() > self.most_calls && stacks.len() > FEWEST_STACKS {
            let rest: i64 = stacks.drain(FEWEST_STACKS..).map(|arrival| arrival.amount).sum();
            stacks[FEWEST_STACKS - 1].amount += rest;
            self.has_joined = true;
        }
        outlets.sort_by_key(|outlet| Reverse(outlet.amount));
        let whole = outlets.iter().map(|outlet| outlet.amount).sum::<i64>().max(1) as f64;
        shares.clear();
        shares.extend(outlets.iter().map(|outlet| outlet.amount as f64 / whole));
        let free = (0..).zip(&*outlets).filter(|(_, outlet)| outlet.amount == 0);
        parts.extend(free.filter(|it| it.1.site != NONE).map(|(to, _)| (0, to, 0)));

        // The smallest stacks go first and take their sub-grain shares from the largest outlets,
        // which leaves the small outlets to the largest stack.
        let mut large = stacks.len();
        let first = parts.len();
        for (from, arrival) in stacks.iter_mut().enumerate() {
            let (amount, before) = (arrival.amount as f64, parts.len());
            let due = shares.iter().map(|share| share * amount).take_while(|&it| it >= self.grain);
            for (to, due) in due.enumerate() {
                let part = (due as i64).min(arrival.amount).min(outlets[to].amount);
                arrival.amount -= part;
                outlets[to].amount -= part;
                parts.push((from as u32, to as u32, part));
            }
            if parts.len() == before {
                large = from;
                break;
            }
        }
        let (mut to, mut end) = (0, parts.len());
        for (from, arrival) in stacks.iter_mut().enumerate().rev() {
            let own = parts[first..end].iter().rev().take_while(|it| it.0 == from as u32);
            let own = if from < large { own.count() } else { 0 };
            end -= own;
            while arrival.amount > 0 {
                let part = arrival.amount.min(outlets[to].amount);
                arrival.amount -= part;
                outlets[to].amount -= part;
                if to < own {
                    parts[end + to].2 += part;
                } else if part > 0 {
                    parts.push((from as u32, to as u32, part));
                }
                to += usize::from(outlets[to].amount == 0);
            }
        }
    }
}
