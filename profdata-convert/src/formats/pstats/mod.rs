//! What Python's cProfile, profile and `Stats.dump_stats` write, and yappi's `pstat` files.
//!
//! A file is one marshalled dictionary. Its keys are functions, as `(file, line, name)`, and its
//! values are `(primitive calls, calls, tottime, cumtime, callers)`. `callers` maps functions to
//! `(calls, primitive calls, tottime, cumtime)`, or, from `profile`, to a number of calls.

mod code;
mod marshal;

use profdata_core::{Frame, Metric, Mode, Unit};

use super::call_graph::{CallGraph, CallSite, Costs, Counts, Function, JOINED};
use crate::Place;
use crate::format::Codec;
use crate::reader::{Fault, LabelsId, Reader, Reading};
use marshal::Stats;

pub const CODEC: Codec =
    Codec { reader: Reader::whole("pstats", marshal::recognises, read), writer: None };

const FITTING_ROUNDS: usize = 200;

fn read(bytes: &[u8], reading: &mut Reading) -> Result<(), Fault> {
    let mut run = reading.run(reading.named_tree_mode().unwrap_or(Mode::TimeFlame));
    let mut stats = marshal::parse(bytes, &run)?;
    let time = run.metric(&Metric::new("time", Unit::NANOSECONDS));
    let count = run.metric(&Metric::new("count", Unit::COUNT));
    let mut graph = CallGraph { has_relative_costs: stats.lacks_times, ..CallGraph::default() };
    if stats.lacks_times {
        fit_times(&mut stats);
    }

    let sites = stats.entries.len() + stats.edges.len();
    let (mut times, mut calls) = (Vec::with_capacity(sites), Vec::with_capacity(sites));
    graph.sites.reserve(sites);
    graph.functions.reserve(stats.entries.len());
    for (function, entry) in (0..).zip(&*stats.entries) {
        let (file, line, name) = entry.key;
        let (file, name) = (text(file), text(name));
        // A built-in function's file is `~`.
        let frame = Frame::new(&name).at(if file == "~" { "" } else { &file }, line);
        let frame = run.frame(frame.starting_at(line));
        graph.functions.push(Function { labels: LabelsId::NONE, outside_calls: entry.calls });
        graph.sites.push(CallSite { function, frame, callee: None });
        times.push(nanoseconds(entry.own));
        calls.push(entry.calls);
    }
    for edge in &*stats.edges {
        let site = CallSite { callee: Some(edge.callee), ..graph.sites[edge.caller as usize] };
        graph.sites.push(site);
        times.push(nanoseconds(edge.time));
        calls.push(edge.calls);
        let outside = &mut graph.functions[edge.callee as usize].outside_calls;
        *outside = (*outside - edge.calls).max(0);
    }
    let (costs, counts) =
        ([Costs { metric: time, values: times.into() }], Counts { metric: count, values: &calls });
    let added = graph.add_to(&mut run, &costs, Some(counts));
    if added.map_err(|reason| Fault::Invalid(Place::End, reason))? {
        reading.warn(JOINED);
    }
    let has_recursion = stats.entries.iter().any(|entry| entry.is_recursive);
    reading.lose_if(has_recursion, "which calls were recursive");
    Ok(())
}

fn text(bytes: &[u8]) -> std::borrow::Cow<'_, str> {
    // `from_utf8` is several times faster than `from_utf8_lossy` on valid text.
    std::str::from_utf8(bytes).map_or_else(|_| String::from_utf8_lossy(bytes), Into::into)
}

fn nanoseconds(seconds: f64) -> i128 {
    ((seconds * 1e9 + 0.5f64.copysign(seconds)) as i64).into()
}

/// Estimates the times of edges that have only counts, by iterative proportional fitting: a
/// function's calls should take its `cumtime`, and those that it makes its `cumtime - tottime`.
/// That does not hold for a recursive function, whose `cumtime` is of its outermost calls.
fn fit_times(Stats { entries, edges, .. }: &mut Stats) {
    // `profile` makes up a caller of the outermost function, which never ran.
    edges.retain(|edge| entries[edge.caller as usize].calls > 0);
    for edge in edges.iter_mut() {
        let callee = &entries[edge.callee as usize];
        let mean = callee.inclusive.max(0.0) / callee.calls.max(1) as f64;
        edge.time = if edge.caller == edge.callee { 0.0 } else { edge.calls as f64 * mean };
    }
    let mut sums = vec![0.0; entries.len()];
    for by_caller in [false, true].repeat(FITTING_ROUNDS) {
        let end = |edge: &marshal::Edge| if by_caller { edge.caller } else { edge.callee } as usize;
        sums.fill(0.0);
        edges.iter().for_each(|edge| sums[end(edge)] += edge.time);
        for edge in edges.iter_mut().filter(|edge| edge.time > 0.0) {
            let entry = &entries[end(edge)];
            let due = entry.inclusive - if by_caller { entry.own } else { 0.0 };
            if !entry.is_recursive {
                edge.time = edge.time / sums[end(edge)] * due.max(0.0);
            }
        }
    }
}
