//! Makes each producer's edges add up to its functions.

use super::BUILT_IN;
use super::marshal::{Edge, Entry, Stats};
use crate::formats::call_graph::{Costs, apportion};
use crate::reader::MetricId;

const FITTING_ROUNDS: usize = 200;
/// The callee that stands for those which a producer left out.
const UNLISTED: &[u8] = b"(unlisted calls)";
/// Times that differ by less than this fraction differ only by rounding.
const ROUNDING: f64 = 1e-4;

/// The calls of a function by another, or by code outside the profile.
pub struct Calls {
    pub caller: Option<u32>,
    pub callee: u32,
    pub count: i64,
}

/// The seconds that one sample stands for.
pub fn period(stats: &Stats) -> f64 {
    let sampled = stats.entries.iter().find(|entry| entry.counts[1] > 0 && entry.inclusive > 0.0);
    sampled.map_or(1.0, |entry| entry.inclusive / entry.counts[1] as f64)
}

/// Gives times to edges that lack them, and adds the calls that were left out.
pub fn complete(stats: &mut Stats, has_calls: bool) {
    if stats.is_sampled {
        let period = period(stats);
        stats.edges.iter_mut().for_each(|edge| edge.inclusive = edge.calls as f64 * period);
    } else if stats.lacks_times {
        fit_times(stats);
    } else if has_calls && stats.entries.iter().all(|entry| entry.key.0 != BUILT_IN) {
        add_unlisted(stats);
    }
    // Samplers count an edge each time that a stack holds it.
    for edge in stats.edges.iter_mut().filter(|_| !has_calls) {
        let ends = [edge.caller, edge.callee].map(|it| stats.entries[it as usize].inclusive);
        edge.inclusive = edge.inclusive.min(ends[0]).min(ends[1]);
    }
    // The edges of one callee are neighbours already, unless some were added.
    stats.edges.sort_by_key(|edge| edge.callee);
}

/// yappi lists no built-in functions, whose time is then in their callers' `cumtime` alone.
fn add_unlisted(Stats { entries, edges, .. }: &mut Stats) {
    let mut gaps = Vec::from_iter(entries.iter().map(|entry| entry.inclusive - entry.own));
    let calls = edges.iter().filter(|edge| edge.caller != edge.callee);
    calls.for_each(|edge| gaps[edge.caller as usize] -= edge.inclusive);
    let mut is_called = vec![false; entries.len()];
    edges.iter().for_each(|edge| is_called[edge.callee as usize] |= edge.caller != edge.callee);
    let roots = entries.iter().zip(is_called).filter(|it| !it.1).map(|it| it.0.inclusive);
    let missing = roots.sum::<f64>() - entries.iter().map(|entry| entry.own).sum::<f64>();

    let gaps = (0..).zip(&**entries).zip(gaps);
    let gaps = gaps.filter(|((_, entry), gap)| *gap > (ROUNDING * entry.inclusive).max(1e-6));
    let gaps = Vec::from_iter(gaps.map(|((caller, _), gap)| (caller, gap)));
    // Generators and recursion blur the gaps, which cannot hold more than is missing.
    let sum: f64 = gaps.iter().map(|gap| gap.1).sum();
    let (callee, scale) = (entries.len() as u32, (missing / sum).min(1.0));
    if sum > 0.0 && scale > 0.0 {
        let edge = |(caller, gap): (u32, f64)| Edge {
            caller,
            callee,
            calls: 0,
            own: gap * scale,
            inclusive: gap * scale,
        };
        edges.extend(gaps.into_iter().map(edge));
        let mut unlisted = Entry::default();
        (unlisted.key, unlisted.own, unlisted.inclusive) =
            ((BUILT_IN, 0, UNLISTED), sum * scale, sum * scale);
        entries.push(unlisted);
    }
}

/// Estimates the times of edges that have only counts, by iterative proportional fitting: a
/// function's calls should take its `cumtime`, and those that it makes its `cumtime - tottime`.
/// That does not hold for a recursive function, whose `cumtime` is of its outermost calls.
fn fit_times(Stats { entries, edges, .. }: &mut Stats) {
    // `profile` makes up a caller of the outermost function, which never ran.
    edges.retain(|edge| entries[edge.caller as usize].calls() > 0);
    for edge in edges.iter_mut() {
        let callee = &entries[edge.callee as usize];
        edge.inclusive =
            edge.calls as f64 * callee.inclusive.max(0.0) / callee.calls().max(1) as f64;
    }
    let mut sums = vec![0.0; entries.len()];
    for by_caller in [false, true].repeat(FITTING_ROUNDS) {
        let end = |edge: &Edge| if by_caller { edge.caller } else { edge.callee } as usize;
        sums.fill(0.0);
        edges.iter().for_each(|edge| sums[end(edge)] += edge.inclusive);
        for edge in edges.iter_mut().filter(|edge| edge.inclusive > 0.0) {
            let entry = &entries[end(edge)];
            let due = entry.inclusive - if by_caller { entry.own } else { 0.0 };
            if entry.counts[0] == entry.counts[1] {
                edge.inclusive = edge.inclusive / sums[end(edge)] * due.max(0.0);
            }
        }
    }
}

/// The sites of the call graph, and their costs in the unit that `in_unit` makes of seconds. Each
/// function's self time and calls are shared out among its callers, with nothing lost.
pub fn costs(
    stats: &Stats,
    metric: MetricId,
    in_unit: impl Fn(f64) -> f64,
    has_calls: bool,
) -> (Vec<Calls>, Costs) {
    let whole = |seconds: f64| (in_unit(seconds) + 0.5f64.copysign(seconds)) as i64;
    let (mut calls, mut costs) = (Vec::new(), Costs { metric, ..Costs::default() });
    let mut rest = &stats.edges[..];
    for (callee, entry) in (0..).zip(&*stats.entries) {
        let edges;
        (edges, rest) = rest.split_at(rest.iter().take_while(|it| it.callee == callee).count());
        let inclusive = whole(entry.inclusive);
        costs.inclusive.push(inclusive);

        let sum = |of: &dyn Fn(&Edge) -> i64| edges.iter().map(of).fold(0, i64::saturating_add);
        let called = sum(&|edge| edge.calls);
        let outer = edges.iter().filter(|edge| edge.caller != callee).map(|edge| edge.inclusive);
        let from_outside = entry.inclusive - outer.sum::<f64>();
        let is_entry = match has_calls {
            true => entry.calls() > called,
            false => from_outside > ROUNDING * entry.inclusive,
        } || edges.iter().all(|edge| edge.caller == callee);

        let (own, stated) = (whole(entry.own), sum(&|edge| whole(edge.own)));
        let first = calls.len();
        for edge in edges {
            calls.push(Calls { caller: Some(edge.caller), callee, count: edge.calls });
            costs.sites.push(whole(edge.inclusive));
            costs.own.push(whole(edge.own));
        }
        if is_entry {
            calls.push(Calls {
                caller: None,
                callee,
                count: entry.calls().saturating_sub(called).max(0),
            });
            costs.sites.push(if has_calls { inclusive } else { whole(from_outside) });
            costs.own.push(own.saturating_sub(stated).max(0));
        }
        // Two functions on one line share an entry, and some producers round.
        if stats.lacks_times || own < stated || own != stated && !is_entry {
            let weights = if stats.lacks_times { &costs.sites } else { &costs.own };
            let parts =
                Vec::from_iter(apportion(own, weights[first..].iter().map(|&it| it.max(0) as f64)));
            costs.own[first..].copy_from_slice(&parts);
        }
        if has_calls && called > entry.calls() {
            let parts =
                apportion(entry.calls(), calls[first..].iter().map(|it| it.count.max(0) as f64));
            Vec::from_iter(parts)
                .into_iter()
                .zip(&mut calls[first..])
                .for_each(|(part, it)| it.count = part);
        }
    }
    (calls, costs)
}
