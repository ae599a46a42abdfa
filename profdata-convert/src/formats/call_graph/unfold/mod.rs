//! Unfolds a call graph into a tree, by placing each self cost on stacks that [`search`] finds.

mod search;

use std::cmp::Reverse;

use search::Visit;

use super::{CallGraph, Costs, Counts, Lists, cycles};
use crate::reader::{MetricId, RunBuilder, StackId};

/// A share under the total, divided by this plus an eighth of the sites, gets no stack of its own.
const GRAINS: usize = 1 << 8;
/// Limits on the search's steps: this many for each site and metric, plus `SPARE_STEPS` in all.
const STEPS_PER_SITE: usize = 256;
const SPARE_STEPS: usize = 1 << 22;
/// A search can strand costs in a cycle, which a later one reaches by other paths.
const MOST_SEARCHES: usize = 3;
/// Unfolding starts over, at most this often, while more than one part in `TOLERATED` is stranded.
const MOST_ATTEMPTS: usize = 6;
const TOLERATED: i64 = 40;

/// A part of a site's self cost, on one stack.
struct Placement {
    stack: StackId,
    site: u32,
    amount: i64,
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
    /// By site: what is left of the cost of its calls, and of its own or its callee's self cost.
    left: Vec<i64>,
    own: Vec<i64>,
    placements: Vec<Placement>,
    /// By site: how often its call is on the stack.
    open: Vec<u32>,
    /// By position in `sites`: itself, or a later one if its call within a cycle can take no more.
    skips: Vec<u32>,
    visits: Vec<Visit>,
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
            placements: Vec::new(),
            open: vec![0; graph.sites.len()],
            skips: Vec::new(),
            visits: Vec::new(),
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
        let total: i64 = graph.self_costs(costs).map(|(_, cost)| cost.max(0)).sum();
        self.grain = (total as f64 / (GRAINS + graph.sites.len() / 8) as f64).max(1.0);
        self.sort_sites(costs);
        let mut all = costs.own.clone();
        all.resize(graph.sites.len(), 0);
        let own_sites = graph.sites.iter().zip(&costs.sites).zip(&mut all);
        own_sites.filter(|it| it.0.0.callee.is_none()).for_each(|((_, &cost), own)| *own = cost);

        // A search can spend a caller on what others could have reached, and so strand costs that
        // only it reaches. The next attempt places those first.
        let (mut stranded, mut best) =
            (vec![0; all.len()], None::<(i64, Vec<i64>, Vec<Placement>)>);
        for _ in 0..MOST_ATTEMPTS {
            self.begin(costs);
            self.place(run, &stranded)?;
            let rest = all.iter().zip(&stranded).zip(&self.own);
            self.place(run, &Vec::from_iter(rest.map(|((all, first), left)| all - first + left)))?;
            let left: i64 = self.own.iter().map(|&it| it.max(0)).sum();
            let sums = stranded.iter_mut().zip(&self.own).zip(&all);
            sums.for_each(|((sum, &left), &all)| *sum = sum.saturating_add(left).min(all).max(0));
            if best.as_ref().is_none_or(|best| left < best.0) {
                best = Some((left, self.own.clone(), std::mem::take(&mut self.placements)));
            }
            if left <= total / TOLERATED || self.steps > self.most_steps {
                break;
            }
        }
        (_, self.own, self.placements) = best.unwrap_or_default();
        self.place_the_rest(run, counts.as_ref())?;
        self.add_placements(run, (costs.metric, all), counts);
        Ok(self.steps > self.most_steps)
    }

    fn begin(&mut self, costs: &Costs) {
        self.left.clone_from(&costs.sites);
        self.nodes.iter_mut().zip(&costs.inclusive).for_each(|(node, &room)| node.room = room);
        self.placements.clear();
        self.steps = 0;
        // Where self costs are not by caller, nothing says which of them a recursive call had.
        for (site, left) in
            self.graph.sites.iter().zip(&mut self.left).filter(|_| costs.own.is_empty())
        {
            *left = if site.callee == site.function { 0 } else { *left };
        }
    }

    /// Places as much of these self costs as the capacities let through.
    fn place(&mut self, run: &mut RunBuilder, own: &[i64]) -> Result<(), String> {
        own.clone_into(&mut self.own);
        let mut unplaced: i64 = own.iter().map(|&it| it.max(0)).sum();
        for _ in 0..MOST_SEARCHES {
            let before = unplaced;
            if unplaced == 0 {
                break;
            }
            for function in 0..self.nodes.len() {
                let others = self.nodes[function].first..self.sites.range(function as u32).end;
                let left =
                    self.sites.items[others.clone()].iter().map(|&it| self.left_at(it).max(0));
                let unspent = left.fold(0, i64::saturating_add);
                let node = &mut self.nodes[function];
                (node.live, node.unspent, node.tried) = ([others.start, others.end], unspent, 0);
            }
            self.skips = (0..=own.len() as u32).collect();
            for at in self.sites.range(self.nodes.len() as u32) {
                unplaced -= self.search(run, self.sites.items[at])?;
            }
            if before - unplaced <= before / 8 {
                break;
            }
        }
        Ok(())
    }

    /// What is left of a site's self cost, or of the cost of its calls.
    fn left_at(&self, site: u32) -> i64 {
        let is_call = self.graph.sites[site as usize].callee.is_some();
        if is_call { self.left[site as usize] } else { self.own[site as usize] }
    }

    /// Adds each self cost, and its share of its site's count.
    fn add_placements(
        &self,
        run: &mut RunBuilder,
        (metric, mut own): (MetricId, Vec<i64>),
        mut counts: Option<Counts>,
    ) {
        let stacks = Vec::from_iter(self.placements.iter().map(|it| it.stack));
        let rows = run.stack_rows(&stacks, |at| {
            let site = self.graph.sites[self.placements[at].site as usize];
            site.callee
                .or(site.function)
                .map(|it| self.graph.functions[it as usize].labels)
                .unwrap_or_default()
        });
        for (row, &Placement { site, amount, .. }) in rows.into_iter().zip(&self.placements) {
            run.add(row, metric, amount);
            let Some((metric, counts)) = &mut counts else { continue };
            let (count, own) = (&mut counts[site as usize], &mut own[site as usize]);
            let share = if amount == *own {
                *count
            } else {
                (*count as f64 * (amount as f64 / *own as f64) + 0.5) as i64
            };
            run.add(row, *metric, share);
            (*count, *own) = (*count - share, *own - amount);
        }
    }

    /// Puts each function's calls within its cycle first, and larger costs before smaller ones.
    fn sort_sites(&mut self, costs: &Costs) {
        let (graph, components, left) = (self.graph, &self.components, &costs.sites);
        let component =
            |site: u32| graph.sites[site as usize].callee.map(|it| components[it as usize]);
        let mut keyed = Vec::new();
        for (node, function) in self.nodes.iter_mut().zip(0..) {
            let range = self.sites.range(function);
            let sites = &mut self.sites.items[range.clone()];
            let leaves_cycle = |site: u32| component(site) != Some(components[function as usize]);
            keyed
                .extend(sites.iter().map(|&it| (leaves_cycle(it), Reverse(left[it as usize]), it)));
            keyed.sort_unstable();
            sites.iter_mut().zip(keyed.drain(..)).for_each(|(site, key)| *site = key.2);
            node.first = range.start + sites.partition_point(|&it| !leaves_cycle(it));
        }
        let entries = self.sites.range(graph.functions.len() as u32);
        let entries = &mut self.sites.items[entries];
        entries.sort_unstable_by_key(|&it| (component(it), Reverse(left[it as usize]), it));
    }

    /// Puts what no search placed on each function's shallowest stack. It is what a cycle stranded,
    /// negative costs, calls that cost nothing, and costs in which the file contradicts itself.
    fn place_the_rest(
        &mut self,
        run: &mut RunBuilder,
        counts: Option<&Counts>,
    ) -> Result<(), String> {
        let graph = self.graph;
        let mut is_placed = vec![false; graph.sites.len()];
        self.placements.iter().for_each(|it| is_placed[it.site as usize] = true);
        for (at, is_placed) in is_placed.into_iter().enumerate() {
            let site = graph.sites[at];
            let (amount, has_count) = (self.own[at], counts.is_some_and(|it| it.1[at] != 0));
            let function =
                site.callee.or(site.function).filter(|_| amount != 0 || has_count && !is_placed);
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
            self.placements.push(Placement { stack, site: at as u32, amount });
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
