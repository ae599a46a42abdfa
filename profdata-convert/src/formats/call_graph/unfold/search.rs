//! A depth-first search with capacities.
//!
//! The stated cost of each function and call is a capacity. A visit of a function gets a budget
//! from its caller, and spends it on self costs and further visits. A function or call that is on
//! the stack already is not charged again, which is how inclusive values count recursion.
//!
//! Outside cycles, a budget is spent in proportion to the costs. Within one it goes to the largest
//! call first, because those costs are nested in each other and are no proportions.

use super::{Placement, Unfolder};
use crate::formats::call_graph::{CallSite, MOST_FUNCTIONS, NONE};
use crate::reader::{FrameId, RunBuilder, StackId};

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

pub(super) struct Visit {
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

impl Unfolder<'_> {
    /// Follows one call from outside, and returns the self cost that it placed.
    pub(super) fn search(&mut self, run: &mut RunBuilder, entry: u32) -> Result<i64, String> {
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
            self.placements.push(Placement { stack, site, amount });
            self.own[site as usize] -= amount;
            self.nodes[function].unspent -= amount;
            self.top().placed += amount;
        }
    }

    fn top(&mut self) -> &mut Visit {
        self.visits.last_mut().expect("a search has a visit")
    }

    /// The most that a site can take on the present stack.
    #[inline]
    fn capacity(&self, site: u32) -> i64 {
        let is_repeated = self.open[site as usize] > 0;
        let left = if is_repeated { i64::MAX } else { self.left_at(site) };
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
            let left = self.sites.items.get(next).map_or(0, |&site| self.left_at(site));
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
                    let due = left as f64 * visit.ratio;
                    if next >= node.live[1] || due < self.grain {
                        visit.phase = Phase::Rest;
                        continue;
                    }
                    let share = (due + visit.carry + 0.5) as i64;
                    (visit.carry, visit.has_shares) = (due + visit.carry - share as f64, true);
                    (self.sites.items[next], share)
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
            let share = (own as f64 * (budget as f64 / left as f64) + 0.5) as i64;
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

    /// Places up to `most` of the self cost that the innermost visit's call has.
    fn place_own(&mut self, run: &mut RunBuilder, most: i64) {
        let &mut Visit { via, function, budget, placed, .. } = self.top();
        let (own, function) = (self.own[via as usize], self.graph.functions[function as usize]);
        let amount @ 1.. = most.min(own).min(budget - placed) else { return };
        let stack = self.top().with(run, function.frame);
        self.placements.push(Placement { stack, site: via, amount });
        self.own[via as usize] -= amount;
        self.top().placed += amount;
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
