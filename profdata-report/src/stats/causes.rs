//! Sorts the series that changed into causes, their callers and their followers.
//!
//! When one function does more work, its callers rise by the same amount and its callees by the
//! same factor. The cause is thus the largest subtree that grew uniformly, which is the one with
//! the largest difference of square roots.

use hashbrown::HashMap;

use super::judge::{CLEAR, Effect, Judgement};
use super::moved::{self, Transfer, is_new};
use super::observe::{by_row, subtrees};
use super::{Series, TOTAL};

/// Each cause takes a pass over the tree. Further changes are listed by their self values.
const MOST_CAUSES: usize = 200;
/// One series contains another's change if it has at least this fraction of it.
const MOST_OF_IT: f64 = 0.7;
/// A function with this share is the whole program, and naming it tells nothing.
const WHOLE_PROGRAM: f64 = 0.95;
/// A caller replaces its callee as the cause only if its difference of square roots is at least
/// this fraction of the callee's.
const NEARLY_AS_LARGE: f64 = 0.85;
/// A function's callees are reported as separate causes if together they explain this many times as
/// much as it does.
const BETTER_APART: f64 = 1.25;
const MOST_PARTS: usize = 4;
/// The limit applies to inclusive and to self series separately.
const MOST_FOLLOWERS: usize = 3;

#[derive(Clone, Debug)]
pub(crate) struct Finding {
    pub effect: Effect,
    /// If the cost only moved here, the row that had most of it.
    pub moved_from: Option<u32>,
    /// The largest changes under it, outermost first.
    pub followers: Vec<Effect>,
    /// Every series whose change it accounts for, its own included.
    pub explains: Vec<usize>,
    /// The node whose self value holds most of the change, and its part of it.
    pub landing: Option<(u32, f64)>,
}

/// One measure's change at each node. When looking for falls the sides are swapped, so that the
/// change of interest is always positive.
struct Flow {
    /// By node: the rise that no cause explains yet.
    rest: Vec<f64>,
    /// By series: the whole rise, and what is left of it.
    growth: Vec<f64>,
    left: Vec<f64>,
    transfers: HashMap<Series, Transfer>,
}

struct Search<'j, 'o, 's, 'a> {
    judgement: &'j Judgement<'o, 's, 'a>,
    sign: f64,
    /// Series that changed and have no explanation yet.
    open: Vec<usize>,
    flows: Vec<Flow>,
    /// By row: its mean stack depth, weighted by cost.
    depths: Vec<f64>,
}

pub(super) fn find(judgement: &Judgement, sign: f64) -> Vec<Finding> {
    let all = judgement.all;
    let open =
        Vec::from_iter((1..all.series.len()).filter(|&it| judgement.shown(it, sign).is_some()));
    if open.is_empty() {
        return Vec::new();
    }
    let mut search = Search { judgement, sign, open, flows: Vec::new(), depths: Vec::new() };
    (0..judgement.evidence.len()).for_each(|measure| search.add_flow(measure));
    let mut findings = Vec::new();
    while all.subject.groups.is_tree() && findings.len() < MOST_CAUSES {
        let Some(effect) = search.next_cause() else { break };
        findings.push(search.accept(effect));
    }
    let rest = search.open.iter().filter(|&&series| !all.series[series].is_inclusive);
    for effect in rest.filter_map(|&series| judgement.shown(series, sign)) {
        let (moved_from, explains) = (search.moved_from(effect), vec![effect.series]);
        findings.push(Finding { effect, moved_from, followers: vec![], explains, landing: None });
    }
    // Rank by the absolute change in the main metric, or by relative change for counters, whose
    // units differ.
    let size = |finding: &Finding| {
        let Effect { series, test, .. } = finding.effect;
        let relative = test.change().abs();
        let part =
            (test.means[1] - test.means[0]).abs() / (test.means[0].abs() + test.means[1].abs());
        let main = judgement.evidence[0].tests.each[series].means;
        if all.subject.counters.is_empty() {
            part * (main[0].abs() + main[1].abs())
        } else {
            relative
        }
    };
    findings.sort_by(|a, b| size(b).total_cmp(&size(a)));
    findings
}

impl Search<'_, '_, '_, '_> {
    fn series(&self, at: usize) -> Series {
        self.judgement.all.series[at]
    }

    fn add_flow(&mut self, measure: usize) {
        let Judgement { all, sides, evidence, .. } = self.judgement;
        let (subject, evidence) = (all.subject, &evidence[measure]);
        let mut cells = [0, 1].map(|side| {
            let factor = evidence.factor.powi(side as i32);
            let weight = |at: usize| 1.0 / (evidence.scales[side][at - sides[side].start] * factor);
            all.cells(measure, sides[side].clone(), weight)
        });
        if self.sign < 0.0 {
            cells.reverse();
        }
        let both = || cells[0].iter().zip(&cells[1]);
        if measure == 0 {
            let sizes = subtrees(subject, both().map(|(a, b)| a.abs() + b.abs()).collect());
            let mut sums = vec![[0.0; 2]; subject.rows()];
            for (at, node) in
                subject.tree.nodes.iter().enumerate().filter(|it| subject.is_outermost[it.0])
            {
                sums[node.name as usize][0] += sizes[at] * f64::from(node.depth);
                sums[node.name as usize][1] += sizes[at];
            }
            self.depths = sums.into_iter().map(|[weighted, size]| weighted / size).collect();
        }
        let rest = Vec::from_iter(both().map(|(before, after)| after - before));
        let growth = self.by_series(rest.clone());
        let transfers = if subject.counters.is_empty() {
            moved::transfers(subject, &cells)
        } else {
            HashMap::new()
        };
        self.flows.push(Flow { rest, left: growth.clone(), growth, transfers });
    }

    fn by_series(&self, cells: Vec<f64>) -> Vec<f64> {
        let (all, total) = (self.judgement.all, cells.iter().sum());
        let rows = by_row(all.subject, cells);
        let each =
            all.series[1..].iter().map(|it| rows[it.row as usize][usize::from(it.is_inclusive)]);
        [total].into_iter().chain(each).collect()
    }

    /// For each node, whether its self value is part of a series.
    fn nodes_of(&self, series: usize) -> Vec<bool> {
        let (Series { row, is_inclusive }, mut marks) = (self.series(series), vec![false]);
        for node in &self.judgement.all.subject.tree.nodes[1..] {
            marks.push(node.name == row || is_inclusive && marks[node.parent as usize]);
        }
        marks
    }

    /// How much of each series' remaining rise lies in these nodes.
    fn overlap(&self, measure: usize, nodes: &[bool]) -> Vec<f64> {
        let cells = self.flows[measure].rest.iter().zip(nodes);
        self.by_series(cells.map(|(&rise, &is_in)| if is_in { rise } else { 0.0 }).collect())
    }

    /// A series' stack depth. A function's self value counts as half a level below its inclusive
    /// one.
    fn depth(&self, series: usize) -> f64 {
        let Series { row, is_inclusive } = self.series(series);
        self.depths[row as usize] + if is_inclusive { 0.0 } else { 0.5 }
    }

    /// The difference of square roots, scaled by the fraction of the rise that is still
    /// unexplained.
    fn strength(&self, series: usize, measure: usize) -> f64 {
        let (flow, test) = (&self.flows[measure], self.judgement.test(series, measure));
        let part = flow.left[series] / flow.growth[series];
        self.sign * test.difference() * if part.is_finite() { part.clamp(0.0, 1.0) } else { 1.0 }
    }

    fn strongest(&self, among: impl Iterator<Item = usize>, measure: usize) -> Option<usize> {
        // Ties go to the deepest series, since `outermost_in_step` only searches upwards.
        let rank = |series| self.strength(series, measure) * (1.0 + 1e-9 * self.depth(series));
        among.max_by(|&a, &b| rank(a).total_cmp(&rank(b)))
    }

    fn next_cause(&mut self) -> Option<Effect> {
        let judgement = self.judgement;
        let mut measures = Vec::from_iter(0..self.flows.len());
        measures.sort_by_key(|&measure| judgement.all.subject.measures[measure].role);
        loop {
            let (best, measure) = measures.iter().find_map(|&measure| {
                let shown =
                    self.open.iter().copied().filter(|&it| judgement.shows(it, measure, self.sign));
                Some((self.strongest(shown, measure)?, measure))
            })?;
            if !self.is_better_apart(best, measure) {
                return Some(judgement.effect(self.outermost_in_step(best, measure), measure));
            }
            self.open.retain(|&series| series != best);
        }
    }

    /// Whether several of a function's callees explain its change better than it does.
    fn is_better_apart(&self, whole: usize, measure: usize) -> bool {
        let (left, within) =
            (&self.flows[measure].left, self.overlap(measure, &self.nodes_of(whole)));
        let is_part =
            |&it: &usize| self.depth(it) > self.depth(whole) && within[it] >= MOST_OF_IT * left[it];
        let mut parts = Vec::from_iter(self.open.iter().copied().filter(is_part));
        let mut explained = 0.0;
        for _ in 0..MOST_PARTS {
            let Some(part) = self.strongest(parts.iter().copied(), measure) else { break };
            let error = self.judgement.test(part, measure).error;
            explained += (self.strength(part, measure) - error).max(0.0).powi(2);
            let shared = self.overlap(measure, &self.nodes_of(part));
            parts.retain(|&it| it != part && shared[it] < (1.0 - MOST_OF_IT) * left[it]);
        }
        explained > BETTER_APART * self.strength(whole, measure).powi(2)
    }

    /// The outermost caller that grew by the same factor as `callee`, or else `callee` itself.
    fn outermost_in_step(&self, callee: usize, measure: usize) -> usize {
        let (judgement, held) = (self.judgement, self.overlap(measure, &self.nodes_of(callee)));
        let is_in_step = |&caller: &usize| {
            let test = judgement.test(caller, measure);
            self.series(caller).is_inclusive
                && self.series(caller).row != self.series(callee).row
                && self.depth(caller) < self.depth(callee)
                && held[caller] >= MOST_OF_IT * held[callee]
                && (judgement.shares[caller] < WHOLE_PROGRAM || is_new(self.turned(test.means)))
                && judgement.is_over_threshold(self.sign * test.change())
                && self.strength(caller, measure)
                    >= NEARLY_AS_LARGE * self.strength(callee, measure)
                && [0, measure].iter().all(|&measure| !self.outgrows(callee, caller, measure))
        };
        let callers = (1..judgement.all.series.len()).filter(is_in_step);
        callers.min_by(|&a, &b| self.depth(a).total_cmp(&self.depth(b))).unwrap_or(callee)
    }

    /// Swaps the sides when looking for falls.
    fn turned(&self, [base, head]: [f64; 2]) -> [f64; 2] {
        if self.sign < 0.0 { [head, base] } else { [base, head] }
    }

    /// Whether a callee clearly grew faster than its caller, by its share of it run by run.
    fn outgrows(&self, callee: usize, caller: usize, measure: usize) -> bool {
        let Judgement { all, sides, .. } = self.judgement;
        let [ours, theirs] =
            [callee, caller].map(|it| self.turned(self.judgement.test(it, measure).means));
        if is_new(theirs) || theirs[1] / theirs[0] - 1.0 >= 0.95 * (ours[1] / ours[0] - 1.0) {
            return false;
        }
        let [base, head] = sides.each_ref().map(|side| {
            let shares =
                side.clone().map(|at| all.of(measure, callee)[at] / all.of(measure, caller)[at]);
            let shares = Vec::from_iter(shares.filter(|share| share.is_finite()));
            let (count, sum) = (shares.len() as f64, shares.iter().sum::<f64>());
            let squares: f64 = shares.iter().map(|share| (share - sum / count).powi(2)).sum();
            (sum / count, squares / (count * (count - 1.0)).max(1.0))
        });
        self.sign * (head.0 - base.0) > CLEAR * (base.1 + head.1).sqrt()
    }

    /// The row from which a series' cost moved, if that explains its rise to within the threshold
    /// or the noise.
    fn moved_from(&self, effect: Effect) -> Option<u32> {
        let transfer = self.flows[effect.measure].transfers.get(&self.series(effect.series))?;
        let [before, after] = self.turned(effect.test.means);
        let expected = before + transfer.amount;
        // The moved amount is noisy too, which doubles the variance.
        let excess = (after.sqrt() - expected.sqrt()) / (effect.test.error * 2f64.sqrt());
        let part = transfer.amount / (after - before);
        let is_explained = match part {
            0.5.. if !self.judgement.is_over_threshold(after / expected - 1.0) => true,
            0.5.. => excess <= effect.critical.unwrap_or(0.0),
            // With few samples, one function can have half its samples under the other name.
            0.2.. => excess <= CLEAR,
            _ => false,
        };
        transfer.from.filter(|_| is_explained)
    }

    /// Records a cause, subtracts its change from the flows, and closes the series that it
    /// explains.
    fn accept(&mut self, effect: Effect) -> Finding {
        let (judgement, sign, cause) = (self.judgement, self.sign, effect.series);
        let (nodes, moved_from) = (self.nodes_of(cause), self.moved_from(effect));
        let held =
            Vec::from_iter((0..self.flows.len()).map(|measure| self.overlap(measure, &nodes)));
        let (rest, rise) = (&self.flows[effect.measure].rest, held[effect.measure][TOTAL]);
        let landing =
            (1..nodes.len()).filter(|&at| nodes[at]).max_by(|&a, &b| rest[a].total_cmp(&rest[b]));
        let landing = landing.map(|at| (at as u32, (rest[at] / rise).clamp(0.0, 1.0)));

        // Moved cost is not subtracted: the callees of a renamed function may have real changes of
        // their own.
        if moved_from.is_none() {
            for (flow, held) in self.flows.iter_mut().zip(&held) {
                flow.rest.iter_mut().zip(&nodes).filter(|it| *it.1).for_each(|it| *it.0 = 0.0);
                flow.left.iter_mut().zip(held).for_each(|(left, held)| *left -= held);
            }
        }
        let still_shows = |series: usize, measure: usize| {
            let (Effect { test, critical, .. }, flow) =
                (judgement.effect(series, measure), &self.flows[measure]);
            let is_under = held[measure][series] >= MOST_OF_IT * flow.growth[series];
            let strength = self.strength(series, measure);
            let part = strength / test.difference().abs();
            judgement.shows(series, measure, sign)
                && !(is_under
                    && (is_new(self.turned(test.means)) || self.depth(series) < self.depth(cause)))
                && strength > critical.unwrap_or(0.0) * test.error
                && judgement.is_over_threshold((sign * test.change()).min(1e6) * part)
                && part > 1.0 - MOST_OF_IT
        };
        let (open, mut explains): (Vec<usize>, Vec<usize>) =
            self.open.iter().partition(|&&series| {
                series != cause && (0..self.flows.len()).any(|measure| still_shows(series, measure))
            });
        explains.extend(Some(cause).filter(|cause| !explains.contains(cause)));
        self.open = open;

        let is_below = |it: &usize| self.depth(*it) > self.depth(cause) && moved_from.is_none();
        let mut below = Vec::from_iter(explains.iter().copied().filter(is_below));
        below.retain(|&it| {
            held[effect.measure][it] > 0.0 && self.series(it).row != self.series(cause).row
        });
        below.sort_by(|&a, &b| held[effect.measure][b].total_cmp(&held[effect.measure][a]));
        let largest = |is_inclusive| {
            let kind = below
                .iter()
                .filter(move |&&it| judgement.all.series[it].is_inclusive == is_inclusive);
            kind.take(MOST_FOLLOWERS).copied()
        };
        let mut followers = Vec::from_iter(largest(true).chain(largest(false)));
        followers.sort_by(|&a, &b| self.depth(a).total_cmp(&self.depth(b)));
        let followers = followers.into_iter().filter_map(|it| judgement.shown(it, sign)).collect();
        // Report the main metric if it shows the change too.
        let effect = judgement.shown(cause, sign).unwrap_or(effect);
        Finding { effect, moved_from, followers, explains, landing }
    }
}
