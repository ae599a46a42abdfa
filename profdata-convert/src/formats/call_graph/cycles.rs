//! Sorts a call graph topologically, breaking each cycle at its busiest entry.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::ops::Range;

use super::{CallGraph, Lists, NONE};

/// A strongly connected component: one function, or all those of a cycle.
pub struct Component {
    /// Its part of [`Order::functions`]. The first, the head, reaches all by forward calls.
    pub members: Range<usize>,
    /// Where calls from code that was not profiled arrive.
    pub entry: u32,
}

pub struct Order {
    /// The sites of each function, and the sites that call it from other functions.
    pub sites: Lists,
    pub callers: Lists,
    /// Callers first.
    pub components: Vec<Component>,
    pub component_of: Vec<u32>,
    pub functions: Vec<u32>,
    /// Each function's position in `functions`. A call to a later one is a forward call.
    pub rank: Vec<u32>,
    /// For each member of a cycle but its head: the call that begins a shortest way to the head.
    pub to_head: Vec<u32>,
    /// Like `functions`, but each cycle's members are by their distance from the head.
    pub nearest_first: Vec<u32>,
}

impl Order {
    pub fn new(graph: &CallGraph, costs: &[i64]) -> Order {
        let count = graph.functions.len();
        let callees = graph.sites.iter().map(|it| it.callee.filter(|&to| to != it.function));
        let mut order = Order {
            sites: Lists::new(count, graph.sites.iter().map(|site| Some(site.function))),
            callers: Lists::new(count, callees),
            components: Vec::with_capacity(count),
            component_of: vec![NONE; count],
            functions: Vec::with_capacity(count),
            rank: vec![NONE; count],
            to_head: vec![NONE; count],
            nearest_first: Vec::with_capacity(count),
        };
        // Kosaraju's second pass, which finds the components with callers first.
        let (mut members, mut waiting) = (Vec::new(), vec![(0, 0); count]);
        for start in order.postorder(graph).into_iter().rev() {
            if order.component_of[start as usize] == NONE {
                order.gather(graph, start, &mut members);
                let first = order.functions.len();
                let entry = if members.len() == 1 {
                    order.place(start);
                    order.nearest_first.push(start);
                    start
                } else {
                    order.open_cycle(graph, costs, &members, &mut waiting)
                };
                order.components.push(Component { members: first..order.functions.len(), entry });
            }
        }
        order
    }

    /// Whether a site that calls `callee` is in another component.
    pub fn enters(&self, graph: &CallGraph, site: u32, callee: u32) -> bool {
        let caller = graph.sites[site as usize].function;
        self.component_of[caller as usize] != self.component_of[callee as usize]
    }

    fn postorder(&self, graph: &CallGraph) -> Vec<u32> {
        let mut is_seen = vec![false; graph.functions.len()];
        let (mut done, mut stack) = (Vec::with_capacity(is_seen.len()), Vec::new());
        for start in 0..is_seen.len() as u32 {
            if !std::mem::replace(&mut is_seen[start as usize], true) {
                stack.push((start, self.sites.of(start).iter()));
            }
            while let Some((function, sites)) = stack.last_mut() {
                let mut callees = sites.filter_map(|&site| graph.sites[site as usize].callee);
                if let Some(callee) = callees.find(|&callee| !is_seen[callee as usize]) {
                    is_seen[callee as usize] = true;
                    stack.push((callee, self.sites.of(callee).iter()));
                } else {
                    done.push(*function);
                    stack.pop();
                }
            }
        }
        done
    }

    /// Makes a component of `start` and all that reach it and have none yet.
    fn gather(&mut self, graph: &CallGraph, start: u32, members: &mut Vec<u32>) {
        let (component, mut next) = (self.components.len() as u32, 0);
        self.component_of[start as usize] = component;
        members.clear();
        members.push(start);
        while let Some(&member) = members.get(next) {
            for &site in self.callers.of(member) {
                let caller = graph.sites[site as usize].function;
                if self.component_of[caller as usize] == NONE {
                    self.component_of[caller as usize] = component;
                    members.push(caller);
                }
            }
            next += 1;
        }
    }

    fn place(&mut self, function: u32) {
        self.rank[function as usize] = self.functions.len() as u32;
        self.functions.push(function);
    }

    /// Orders a cycle's members greedily, and returns its entry. The next member is one whose
    /// callers are all placed, or else the one that the placed members call at the greatest cost.
    ///
    /// `waiting` has, for each function, how many calls of it are placed, and their cost.
    fn open_cycle(
        &mut self,
        graph: &CallGraph,
        costs: &[i64],
        members: &[u32],
        waiting: &mut [(usize, i128)],
    ) -> u32 {
        let cost = |site: &u32| i128::from(costs[*site as usize].max(0));
        let (mut entry, mut head, mut unexplained) = (None, None, 0);
        for &member in members {
            let callers = self.callers.of(member);
            let outer = callers.iter().filter(|&&site| self.enters(graph, site, member));
            let (calls, entering) = outer.fold((0, 0), |sum, it| (sum.0 + 1, sum.1 + cost(it)));
            waiting[member as usize] = (calls, entering);
            head = head.max(Some((entering, calls, Reverse(member))));

            let sites = self.sites.of(member).iter();
            let spent = sites.filter(|&&site| graph.sites[site as usize].callee != Some(member));
            let leaves = |site: &&u32| {
                graph.sites[**site as usize].callee.is_none_or(|to| self.enters(graph, **site, to))
            };
            unexplained += spent.clone().filter(leaves).map(cost).sum::<i128>() - entering;
            let excess = spent.map(cost).sum::<i128>() - callers.iter().map(cost).sum::<i128>();
            let is_entry = graph.functions[member as usize].outside_calls > 0;
            entry = entry.max(Some((is_entry, excess, Reverse(member))));
        }
        let entry = entry.map_or(members[0], |(.., Reverse(member))| member);
        let head = head.filter(|&(entering, calls, _)| {
            calls > 0 && (graph.has_relative_costs || entering >= unexplained)
        });
        let head = head.map_or(entry, |(.., Reverse(member))| member);

        let mut queue = BinaryHeap::from([(true, 0, Reverse(head))]);
        while let Some((.., Reverse(member))) = queue.pop() {
            if self.rank[member as usize] != NONE {
                continue;
            }
            self.place(member);
            for site in self.sites.of(member) {
                let Some(callee) = graph.sites[*site as usize].callee else { continue };
                if self.rank[callee as usize] == NONE && !self.enters(graph, *site, callee) {
                    let (calls, sum) = &mut waiting[callee as usize];
                    (*calls, *sum) = (*calls + 1, *sum + cost(site));
                    queue.push((*calls == self.callers.of(callee).len(), *sum, Reverse(callee)));
                }
            }
        }
        self.find_ways_to(graph, head);
        entry
    }

    fn find_ways_to(&mut self, graph: &CallGraph, head: u32) {
        let mut next = self.nearest_first.len();
        self.nearest_first.push(head);
        while let Some(&member) = self.nearest_first.get(next) {
            for &site in self.callers.of(member) {
                let caller = graph.sites[site as usize].function;
                let is_new = caller != head && self.to_head[caller as usize] == NONE;
                if is_new && !self.enters(graph, site, member) {
                    self.to_head[caller as usize] = site;
                    self.nearest_first.push(caller);
                }
            }
            next += 1;
        }
    }
}
