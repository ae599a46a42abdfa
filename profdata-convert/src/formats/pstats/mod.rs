//! What Python's cProfile, profile and sampler write, and the exports of yappi and pyinstrument.
//!
//! A file is one marshalled dictionary. Its keys are functions, as `(file, line, name)`, and its
//! values are `(primitive calls, calls, tottime, cumtime, callers)`. `callers` maps functions to
//! `(calls, primitive calls, tottime, cumtime)`, or to a number of calls or samples.

mod code;
mod edges;
mod marshal;

use std::borrow::Cow;

use profdata_core::{Frame, Metric, Mode, Unit};

use super::call_graph::{CallGraph, CallSite, Function, JOINED};
use crate::Place;
use crate::format::Codec;
use crate::reader::{Fault, LabelsId, Reader, Reading};
use marshal::Entry;

pub const CODEC: Codec =
    Codec { reader: Reader::whole("pstats", marshal::recognises, read), writer: None };

/// The file that cProfile gives a built-in function.
const BUILT_IN: &[u8] = b"~";

fn read(bytes: &[u8], reading: &mut Reading) -> Result<(), Fault> {
    let mut run = reading.run(reading.named_tree_mode().unwrap_or(Mode::TimeFlame));
    let mut stats = marshal::parse(bytes, &run)?;
    let has_calls = !stats.is_sampled && stats.entries.iter().all(|entry| entry.calls() >= 0);
    edges::complete(&mut stats, has_calls);

    let has_estimated_calls = stats.lacks_times && !stats.is_sampled;
    let mut graph = CallGraph { has_estimated_calls, ..CallGraph::default() };
    graph.functions.extend(stats.entries.iter().map(|entry| {
        let (file, line, _) = entry.key;
        let (file, name) = (text(if file == BUILT_IN { b"" } else { file }), name(entry));
        // The sampler has an entry for each line that ran.
        let frame = Frame::new(&name).at(&file, line);
        let frame = run.frame(if stats.is_sampled { frame } else { frame.starting_at(line) });
        let is_recursive = !has_calls || entry.counts[0] != entry.counts[1];
        Function { frame, labels: LabelsId::NONE, is_recursive }
    }));
    let site = |caller: Option<u32>, callee| {
        let frame = caller.map(|it| graph.functions[it as usize].frame).unwrap_or_default();
        CallSite { function: caller, frame, callee: Some(callee) }
    };
    let time = run.metric(&Metric::new("time", Unit::NANOSECONDS));
    let (calls, costs) = edges::costs(&stats, time, |seconds| seconds * 1e9, has_calls);
    graph.sites = calls.iter().map(|call| site(call.caller, call.callee)).collect();
    let mut costs = vec![costs];
    if stats.is_sampled {
        let (samples, period) = (Metric::new("samples", Unit::COUNT), edges::period(&stats));
        costs.push(edges::costs(&stats, run.metric(&samples), |it| it / period, false).1);
    }
    let counts = has_calls.then(|| {
        let metric = run.metric(&Metric::new("count", Unit::COUNT));
        (metric, calls.iter().map(|call| call.count).collect())
    });
    let added = graph.add_to(&mut run, &costs, counts);
    if added.map_err(|reason| Fault::Invalid(Place::End, reason))? {
        reading.warn(JOINED);
    }
    let has_recursion = has_calls && graph.functions.iter().any(|it| it.is_recursive);
    reading.lose_if(has_recursion, "which calls were recursive");
    Ok(())
}

fn text(bytes: &[u8]) -> Cow<'_, str> {
    // `from_utf8` is several times faster than `from_utf8_lossy` on valid text.
    std::str::from_utf8(bytes).map_or_else(|_| String::from_utf8_lossy(bytes), Into::into)
}

/// The name, without the address that ends a built-in's `repr`, which differs in each process.
fn name<'a>(entry: &Entry<'a>) -> Cow<'a, str> {
    let (file, _, name) = entry.key;
    let may_have_address =
        file == BUILT_IN && matches!(name, [.., last, b'>'] if last.is_ascii_hexdigit());
    match may_have_address.then(|| memchr::memmem::rfind(name, b" at 0x")).flatten() {
        Some(at) => format!("{}>", text(&name[..at])).into(),
        None => text(name),
    }
}
