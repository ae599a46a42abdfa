//! Gives each call an amount, so that what reaches a function is exactly what it spends.
//!
//! The costs that a file states for calls within a cycle count the same work many times, so they
//! serve only as proportions, and only for forward calls. What enters a cycle at a member that
//! cannot spend it on forward calls goes by the shortest way to the cycle's head.

use super::cycles::{Component, Order};
use super::{CallGraph, apportion};

/// A function's cost may exceed its callers' by one part in this many through rounding alone.
const ROUNDING: i64 = 10_000;

/// One metric's flow. No amount is negative.
pub struct Flow {
    /// For each site.
    pub amounts: Vec<i64>,
    /// For each function: what it gets straight from the root.
    pub from_root: Vec<i64>,
    /// For each member of a cycle: what it passes on towards the head.
    pub detours: Vec<i64>,
    pub total: i64,
}

impl Flow {
    /// Negative costs count as 0. With `is_relative`, only what nothing calls hangs from the root.
    pub fn new(graph: &CallGraph, order: &Order, costs: &[i64], is_relative: bool) -> Flow {
        let own = graph.sites.iter().zip(costs);
        let own = own.map(|(site, &cost)| if site.callee.is_none() { cost.max(0) } else { 0 });
        let (amounts, none) = (Vec::from_iter(own), vec![0; graph.functions.len()]);
        let total = amounts.iter().sum();
        let mut flow = Flow { amounts, from_root: none.clone(), detours: none, total };
        let mut sites = Vec::new();
        for component in order.components.iter().rev() {
            let members = &order.functions[component.members.clone()];
            let spent: i64 = members.iter().map(|&member| flow.spent(order, member)).sum();
            sites.clear();
            for &member in members {
                let callers = order.callers.of(member).iter();
                sites.extend(callers.filter(|&&site| order.enters(graph, site, member)));
            }
            let stated = sites.iter().map(|&site: &u32| costs[site as usize].max(0));
            let unexplained = spent - stated.fold(0, i64::saturating_add);
            let is_outside = sites.is_empty() || (!is_relative && unexplained > spent / ROUNDING);
            let from_root = if is_outside { unexplained } else { 0 };
            flow.from_root[component.entry as usize] = from_root;
            flow.share(spent - from_root, &sites, costs);
            if members.len() > 1 {
                flow.route(graph, order, component, costs, &mut sites);
            }
        }
        flow
    }

    fn spent(&self, order: &Order, function: u32) -> i64 {
        order.sites.of(function).iter().map(|&site| self.amounts[site as usize]).sum()
    }

    fn share(&mut self, whole: i64, sites: &[u32], costs: &[i64]) {
        let weights = sites.iter().map(|&site| costs[site as usize].max(0) as f64);
        for (&site, part) in sites.iter().zip(apportion(whole, weights)) {
            self.amounts[site as usize] = part;
        }
    }

    /// Gives amounts to the calls within a cycle, once those that enter and leave it have theirs.
    fn route(
        &mut self,
        graph: &CallGraph,
        order: &Order,
        cycle: &Component,
        costs: &[i64],
        forward: &mut Vec<u32>,
    ) {
        for &member in order.functions[cycle.members.clone()][1..].iter().rev() {
            let mut entering = self.from_root[member as usize];
            forward.clear();
            for &site in order.callers.of(member) {
                let caller = graph.sites[site as usize].function;
                if order.enters(graph, site, member) {
                    entering += self.amounts[site as usize];
                } else if order.rank[caller as usize] < order.rank[member as usize] {
                    forward.push(site);
                }
            }
            let lacking = self.spent(order, member) - entering;
            self.share(lacking.max(0), forward, costs);
            self.detours[member as usize] = (-lacking).max(0);
        }
        let others = &order.nearest_first[cycle.members.clone()][1..];
        for &member in others.iter().rev() {
            if let Some(next) = graph.sites[order.to_head[member as usize] as usize].callee {
                self.detours[next as usize] += self.detours[member as usize];
            }
        }
    }
}
