//! Unfolds a call graph into a tree, by a depth-first search with capacities.
//!
//! The stated cost of each function and call is a capacity. A visit of a function gets a budget
//! from its caller, and spends it on self costs and further visits. A function or call that is on
//! the stack already is not charged again, which is how inclusive values count recursion.
//!
//! Outside cycles, a budget is spent in proportion to the costs. Within one it goes to the largest
//! call first, because those costs are nested in each other and are no proportions.

use std::cmp::Reverse;

use super::{CallGraph, CallSite, Costs, Counts, Lists, MOST_FUNCTIONS, NONE, cycles};
use crate::reader::{FrameId, MetricId, RunBuilder, StackId};

/// A share under the total, divided by this plus the number of sites, gets no stack of its own.
const GRAINS: usize = 1 << 10;
/// Limits on the search's steps: this many for each site and metric, plus `SPARE_STEPS` in all.
const STEPS_PER_SITE: usize = 256;
const SPARE_STEPS: usize = 1 << 22;
/// A search can strand costs in a cycle, which a later one reaches by other paths.
const MOST_SEARCHES: usize = 4;

/// What a visit spends on next.
#[derive(Clone, Copy, PartialEq)]
enum Phase {
    /// The calls within the cycle that are not on the stack.
    NewCalls,
    /// Those that are, which may lead on to new ones.
    RepeatedCalls,
    /// The other sites, each in proportion.
    Shares,
    /// The same, for what is left of the budget.
    Rest,
}

struct Visit {
    /// The site that made the call, and the function that it called.
    via: u32,
    function: u32,
    /// The callers' frames.
    stack: StackId,
    /// The last frame that was put on `stack`, and the result.
    last: (FrameId, StackId),
    budget: i64,
    placed: i64,
    phase: Phase,
    /// A position in the function's sites.
    next: usize,
    /// The fraction of each site's cost that is due, and what rounding has carried over.
    ratio: f64,
    carry: f64,
    has_shares: bool,
    /// The serial number of the innermost visit whose call was not on the stack before.
    context: usize,
    /// The function's `Node::tried` before this visit.
    tried: usize,
}

#[derive(Clone, Copy, Default)]
struct Node {
    /// What is left of its inclusive cost, and of the costs of its sites outside its cycle.
    room: i64,
    unspent: i64,
    /// The positions of the sites outside its cycle that may have cost left. The others are before.
    first: usize,
    live: [usize; 2],
    /// How often it is on the stack.
    open: u32,
    /// The context in which it is on the stack, or had nothing left to reach.
    tried: usize,
    /// The depth and the callers of its shallowest visit.
    home: Option<(usize, StackId)>,
}

pub struct Unfolder<'a> {
    graph: &'a CallGraph,
    /// By function, and last for the code outside the profile.
    sites: Lists,
    components: Vec<u32>,
    nodes: Vec<Node>,
    /// By site: what is left of its cost, of its callee's self cost and of its count.
    left: Vec<i64>,
    own: Vec<i64>,
    counts: Option<Counts>,
    /// By site: how often its call is on the stack.
    open: Vec<u32>,
    /// By position in `sites`: itself, or a later one if its call within a cycle can take no more.
    skips: Vec<u32>,
    visits: Vec<Visit>,
    metric: MetricId,
    grain: f64,
    most_steps: usize,
    steps: usize,
}

impl<'a> Unfolder<'a> {
    pub fn new(graph: &'a CallGraph, metrics: usize) -> Unfolder<'a> {
        let outside = graph.functions.len() as u32;
        let functions = graph.sites.iter().map(|site| site.function.or(Some(outside)));
        let sites = Lists::new(graph.functions.len() + 1, functions);
        Unfolder {
            graph,
            components: cycles::components(graph, &sites),
            sites,
            nodes: vec![Node::default(); graph.functions.len()],
            left: Vec::new(),
            own: Vec::new(),
            counts: None,
            open: vec![0; graph.sites.len()],
            skips: Vec::new(),
            visits: Vec::new(),
            metric: MetricId::default(),
            grain: 1.0,
            most_steps: STEPS_PER_SITE * graph.sites.len() + SPARE_STEPS / metrics.max(1),
            steps: 0,
        }
    }

    /// Adds one metric's stacks, and returns whether the search met its limit.
    pub fn add(
        &mut self,
        run: &mut RunBuilder,
        costs: &Costs,
        counts: Option<Counts>,
    ) -> Result<bool, String> {
        let graph = self.graph;
        (self.metric, self.counts, self.steps) = (costs.metric, counts, 0);
        self.left.clone_from(&costs.sites);
        self.own.clone_from(&costs.own);
        self.own.resize(graph.sites.len(), 0);
        let mut unplaced: i64 = graph.self_costs(costs).map(|(_, cost)| cost.max(0)).sum();
        self.grain = (unplaced as f64 / (GRAINS + graph.sites.len()) as f64).max(1.0);
        self.sort_sites(costs);

        for _ in 0..MOST_SEARCHES {
            let before = unplaced;
            for (node, function) in self.nodes.iter_mut().zip(0..) {
                (node.live, node.tried) = ([node.first, self.sites.range(function).end], 0);
            }
            self.skips = (0..=graph.sites.len() as u32).collect();
            for at in self.sites.range(graph.functions.len() as u32) {
                unplaced -= self.search(run, self.sites.items[at])?;
            }
            if unplaced == 0 || unplaced == before {
                break;
            }
        }
        self.place_the_rest(run)?;
        Ok(self.steps > self.most_steps)
    }

    /// Puts each function's calls within its cycle first, and larger costs before smaller ones.
    fn sort_sites(&mut self, costs: &Costs) {
        let (graph, components, left) = (self.graph, &self.components, &mut self.left);
        let component =
            |site: u32| graph.sites[site as usize].callee.map(|it| components[it as usize]);
        for (node, function) in self.nodes.iter_mut().zip(0..) {
            let range = self.sites.range(function);
            let sites = &mut self.sites.items[range.clone()];
            let leaves_cycle = |site: u32| component(site) != Some(components[function as usize]);
            sites.sort_unstable_by_key(|&it| (leaves_cycle(it), Reverse(left[it as usize]), it));
            let (within, others) = sites.split_at(sites.partition_point(|&it| !leaves_cycle(it)));
            // Where self costs are not by caller, nothing says which of them a recursive call had.
            for &site in within.iter().filter(|_| costs.own.is_empty()) {
                if graph.sites[site as usize].callee == Some(function) {
                    left[site as usize] = 0;
                }
            }
            node.unspent =
                others.iter().fold(0, |sum, &it| left[it as usize].max(0).saturating_add(sum));
            (node.room, node.first) =
                (costs.inclusive[function as usize], range.start + within.len());
        }
        let entries = self.sites.range(graph.functions.len() as u32);
        let entries = &mut self.sites.items[entries];
        entries.sort_unstable_by_key(|&it| (component(it), Reverse(left[it as usize]), it));
    }

    /// Follows one call from outside, and returns the self cost that it placed.
    fn search(&mut self, run: &mut RunBuilder, entry: u32) -> Result<i64, String> {
        let budget = self.capacity(entry);
        if budget <= 0 {
            return Ok(0);
        }
        self.enter(run, entry, StackId::ROOT, budget);
        loop {
            let Some((site, amount)) = self.next_spending() else {
                let placed = self.leave(run);
                if self.visits.is_empty() {
                    return Ok(placed);
                }
                run.check_memory()?;
                continue;
            };
            let CallSite { frame, callee, .. } = self.graph.sites[site as usize];
            let stack = self.top().with(run, frame);
            if callee.is_some() {
                self.enter(run, site, stack, amount);
                continue;
            }
            let function = self.top().function as usize;
            let row = run.stack_row(stack, self.graph.functions[function].labels);
            run.add(row, self.metric, amount);
            self.left[site as usize] -= amount;
            self.nodes[function].unspent -= amount;
            self.top().placed += amount;
        }
    }

    fn top(&mut self) -> &mut Visit {
        self.visits.last_mut().expect("a search has a visit")
    }

    /// The most that a site can take on the present stack.
    fn capacity(&self, site: u32) -> i64 {
        let is_repeated = self.open[site as usize] > 0;
        let left = if is_repeated { i64::MAX } else { self.left[site as usize] };
        let Some(callee) = self.graph.sites[site as usize].callee else { return left };
        let (node, context) =
            (&self.nodes[callee as usize], self.visits.last().map(|it| it.context));
        match node.open {
            _ if self.visits.len() >= MOST_FUNCTIONS => 0,
            0 => left.min(node.room),
            _ if !self.graph.functions[callee as usize].is_recursive => 0,
            // Each round of a cycle must make a new call, or the search would not end.
            _ if is_repeated && Some(node.tried) == context => 0,
            _ => left,
        }
    }

    /// The first position from this one on that is not skipped.
    fn unskipped(&mut self, mut at: usize) -> usize {
        while self.skips[at] as usize != at {
            self.skips[at] = self.skips[self.skips[at] as usize];
            at = self.skips[at] as usize;
        }
        at
    }

    /// The site on which the innermost visit spends next, and how much it offers.
    fn next_spending(&mut self) -> Option<(u32, i64)> {
        let at = self.visits.len() - 1;
        loop {
            let Visit { function, phase, next, budget, placed, .. } = self.visits[at];
            let (node, rest) = (self.nodes[function as usize], budget - placed);
            self.steps += 1;
            if rest <= 0 || self.steps > self.most_steps {
                return None;
            }
            let is_in_cycle = matches!(phase, Phase::NewCalls | Phase::RepeatedCalls);
            let next = if is_in_cycle && next < node.first { self.unskipped(next) } else { next };
            let visit = &mut self.visits[at];
            visit.next = next + 1;
            let (site, most) = match phase {
                Phase::NewCalls if next >= node.first => {
                    (visit.phase, visit.next) =
                        (Phase::RepeatedCalls, self.sites.range(function).start);
                    continue;
                }
                Phase::RepeatedCalls if next >= node.first => {
                    visit.ratio = rest as f64 / node.unspent as f64;
                    visit.phase = if rest < node.unspent { Phase::Shares } else { Phase::Rest };
                    visit.next = node.live[0];
                    continue;
                }
                Phase::NewCalls | Phase::RepeatedCalls => {
                    let site = self.sites.items[next];
                    let is_new = self.open[site as usize] == 0;
                    (site, if is_new == (phase == Phase::NewCalls) { rest } else { 0 })
                }
                Phase::Shares => {
                    let site = self.sites.items[next.min(self.sites.items.len() - 1)];
                    let due = self.left[site as usize] as f64 * visit.ratio;
                    if next >= node.live[1] || due < self.grain {
                        visit.phase = Phase::Rest;
                        continue;
                    }
                    let share = (due + visit.carry).round();
                    (visit.carry, visit.has_shares) = (due + visit.carry - share, true);
                    (site, share as i64)
                }
                // A large visit takes the small sites, and a small visit only the largest.
                Phase::Rest if node.live[0] < node.live[1] => {
                    let end = usize::from(visit.has_shares);
                    let site = self.sites.items[node.live[end] - end];
                    if self.capacity(site) <= rest {
                        self.nodes[function as usize].live[end] = node.live[end] + 1 - 2 * end;
                    }
                    (site, rest)
                }
                Phase::Rest => return None,
            };
            if let amount @ 1.. = most.min(rest).min(self.capacity(site)) {
                return Some((site, amount));
            }
        }
    }

    fn enter(&mut self, run: &mut RunBuilder, via: u32, stack: StackId, budget: i64) {
        let site = self.graph.sites[via as usize];
        let (function, is_new) = (site.callee.unwrap_or(NONE), self.open[via as usize] == 0);
        self.open[via as usize] += 1;
        let outer = self.visits.last().filter(|_| !is_new);
        let context = outer.map_or(self.steps + 1, |outer| outer.context);
        let (node, depth) = (&mut self.nodes[function as usize], self.visits.len());
        node.open += 1;
        node.home = node.home.filter(|home| home.0 <= depth).or(Some((depth, stack)));
        self.visits.push(Visit {
            via,
            function,
            stack,
            last: (FrameId(NONE), stack),
            budget,
            placed: 0,
            phase: Phase::NewCalls,
            next: self.sites.range(function).start,
            ratio: 0.0,
            carry: 0.0,
            has_shares: false,
            context,
            tried: std::mem::replace(&mut node.tried, context),
        });
        if is_new {
            let (own, left) = (self.own[via as usize], self.left[via as usize]);
            let is_whole = budget >= left || site.function.is_none();
            let share = (own as f64 * (budget as f64 / left as f64)).round() as i64;
            self.place_own(run, if is_whole { own } else { share });
        }
    }

    /// Ends the innermost visit, charges what it placed, and returns that.
    fn leave(&mut self, run: &mut RunBuilder) -> i64 {
        self.place_own(run, i64::MAX);
        let Some(Visit { via, function, budget, placed, context, tried, .. }) = self.visits.pop()
        else {
            return 0;
        };
        let node = &mut self.nodes[function as usize];
        node.open -= 1;
        node.room -= if node.open == 0 { placed } else { 0 };
        self.open[via as usize] -= 1;
        let was_new = self.open[via as usize] == 0;
        node.tried = if !was_new && placed < budget { context } else { tried };
        self.left[via as usize] -= if was_new { placed } else { 0 };
        let Some(caller) = self.visits.last_mut() else { return placed };
        caller.placed += placed;
        let (node, end) =
            (&mut self.nodes[caller.function as usize], usize::from(caller.has_shares));
        if matches!(caller.phase, Phase::Shares | Phase::Rest) {
            node.unspent -= placed;
        } else if was_new && (placed < budget || self.left[via as usize] <= 0) {
            self.skips[caller.next - 1] = caller.next as u32;
        }
        // A callee that fell short has no more to place.
        let is_at_end =
            node.live[0] < node.live[1] && self.sites.items[node.live[end] - end] == via;
        if caller.phase == Phase::Rest && placed < budget && is_at_end {
            node.live[end] = node.live[end] + 1 - 2 * end;
        }
        placed
    }

    /// Places up to `most` of the self cost that the innermost visit's call has, with its counts.
    fn place_own(&mut self, run: &mut RunBuilder, most: i64) {
        let &mut Visit { via, function, budget, placed, .. } = self.top();
        let (own, function) = (self.own[via as usize], self.graph.functions[function as usize]);
        let amount @ 1.. = most.min(own).min(budget - placed) else { return };
        let stack = self.top().with(run, function.frame);
        let row = run.stack_row(stack, function.labels);
        run.add(row, self.metric, amount);
        if let Some((metric, counts)) = &mut self.counts {
            let count = &mut counts[via as usize];
            let share = (*count as f64 * (amount as f64 / own as f64)).round() as i64;
            let share = if amount == own { *count } else { share };
            run.add(row, *metric, share);
            *count -= share;
        }
        self.own[via as usize] -= amount;
        self.top().placed += amount;
    }

    /// Puts what no search placed on each function's shallowest stack. It is what a cycle stranded,
    /// negative costs, calls that cost nothing, and costs in which the file contradicts itself.
    fn place_the_rest(&mut self, run: &mut RunBuilder) -> Result<(), String> {
        let graph = self.graph;
        for at in 0..graph.sites.len() {
            let site = graph.sites[at];
            let cost = if site.callee.is_some() { self.own[at] } else { self.left[at] };
            let count = self.counts.as_ref().map(|(metric, counts)| (*metric, counts[at]));
            let count = count.filter(|count| count.1 != 0);
            let function = site.callee.or(site.function).filter(|_| cost != 0 || count.is_some());
            let Some(function) = function.map(|it| graph.functions[it as usize]) else { continue };
            let mut stack = StackId::ROOT;
            if let Some(caller) = site.function {
                if self.nodes[caller as usize].home.is_none() {
                    self.find_homes(run);
                }
                stack =
                    run.call(self.nodes[caller as usize].home.map_or(stack, |it| it.1), site.frame);
            }
            if site.callee.is_some() {
                stack = run.call(stack, function.frame);
            }
            let row = run.stack_row(stack, function.labels);
            count.into_iter().chain([(self.metric, cost)]).for_each(|it| run.add(row, it.0, it.1));
            run.check_memory()?;
        }
        Ok(())
    }

    /// Gives each function that was never visited a stack under one of its callers.
    fn find_homes(&mut self, run: &mut RunBuilder) {
        let mut functions = Vec::from_iter(0..self.nodes.len() as u32);
        functions.sort_by_key(|&it| {
            (self.components[it as usize], self.nodes[it as usize].home.is_none())
        });
        let mut waiting = std::collections::VecDeque::new();
        for function in functions {
            self.nodes[function as usize].home.get_or_insert((0, StackId::ROOT));
            waiting.push_back(function);
            while let Some(caller) = waiting.pop_front() {
                let (depth, stack) = self.nodes[caller as usize].home.unwrap_or_default();
                for site in self.sites.of(caller).iter().map(|&it| self.graph.sites[it as usize]) {
                    let callee = site.callee.filter(|&it| self.nodes[it as usize].home.is_none());
                    let Some(callee) = callee else { continue };
                    self.nodes[callee as usize].home =
                        Some((depth + 1, run.call(stack, site.frame)));
                    waiting.push_back(callee);
                }
            }
        }
    }
}

impl Visit {
    /// The callers' stack with one of the function's frames on top. Often it has only one.
    fn with(&mut self, run: &mut RunBuilder, frame: FrameId) -> StackId {
        if self.last.0 != frame {
            self.last = (frame, run.call(self.stack, frame));
        }
        self.last.1
    }
}
