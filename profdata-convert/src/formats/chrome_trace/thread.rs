use std::cmp::Reverse;

use profdata_core::raw::{Dictionary, FrameId, LabelsId, NodeId, RowId};

use crate::error::Place;
use crate::load::Expansion;
use crate::reader::Fault;

/// Producers round a start and a duration apart, so an overlap of this many nanoseconds is noise.
const ROUNDING: u64 = 1000;

#[derive(Clone, Copy)]
pub struct Span {
    start: i64,
    end: i64,
    frame: FrameId,
}

/// Counts of the events that had to be mended.
#[derive(Default)]
pub struct Doubts {
    pub never_begun: u64,
    pub never_ended: u64,
    pub overlapping: u64,
}

/// One thread's events, in the order of the file.
#[derive(Default)]
pub struct Thread {
    /// The time of each `B` with its frame, and of each `E`.
    edges: Vec<(i64, Option<FrameId>)>,
    complete: Vec<Span>,
}

impl Thread {
    pub fn begin(&mut self, time: i64, frame: FrameId) {
        self.edges.push((time, Some(frame)));
    }

    pub fn end(&mut self, time: i64) {
        self.edges.push((time, None));
    }

    pub fn complete(&mut self, start: i64, end: i64, frame: FrameId) {
        self.complete.push(Span { start, end, frame });
    }

    /// The spans that took time, each before those inside it.
    pub fn into_spans(mut self, last_time: i64, doubts: &mut Doubts) -> Vec<Span> {
        let (mut spans, mut open) = (Vec::new(), Vec::new());
        self.edges.sort_by_key(|&(time, _)| time);
        for (time, frame) in self.edges {
            if let Some(frame) = frame {
                open.push(spans.len());
                spans.push(Span { start: time, end: last_time, frame });
            } else if let Some(innermost) = open.pop() {
                spans[innermost].end = time;
            } else {
                doubts.never_begun += 1;
            }
        }
        doubts.never_ended += open.len() as u64;

        // Only the file's order tells which of two spans with the same times is the caller.
        // A producer that writes each span as it ends has the caller last.
        let ends_in_order = self.complete.is_sorted_by_key(|span| span.end);
        if ends_in_order && !self.complete.is_sorted_by_key(|span| span.start) {
            self.complete.reverse();
        }
        // In place, since most traces have only complete events.
        self.complete.splice(..0, spans);
        let mut spans = self.complete;
        spans.retain(|span| span.end > span.start);
        spans.sort_by_key(|span| (span.start, Reverse(span.end)));
        spans
    }
}

/// Calls `visit` with each stretch of time and the row of the stack that was running in it.
pub fn self_times(
    spans: &[Span],
    labels: LabelsId,
    dictionary: &mut Dictionary,
    doubts: &mut Doubts,
    expansion: &Expansion,
    mut visit: impl FnMut(RowId, u64),
) -> Result<(), Fault> {
    let mut clock = i64::MIN;
    let mut run_until = |dictionary: &mut Dictionary, stack, time: i64| {
        if stack != NodeId::ROOT && time > clock {
            visit(dictionary.tree_row(stack, labels), time.abs_diff(clock));
        }
        clock = clock.max(time);
    };
    let mut open: Vec<(NodeId, i64)> = Vec::new();
    for &Span { start, mut end, frame } in spans {
        while let Some(&(stack, outer_end)) = open.last() {
            if outer_end >= end {
                break;
            }
            if outer_end > start {
                // The span straddles the end of an open one, and goes to the side with most of it.
                let (inside, outside) = (outer_end.abs_diff(start), end.abs_diff(outer_end));
                doubts.overlapping += u64::from(inside.min(outside) > ROUNDING);
                if inside >= outside {
                    end = outer_end;
                    break;
                }
            }
            run_until(dictionary, stack, outer_end.min(start));
            open.pop();
        }
        let caller = open.last().map_or(NodeId::ROOT, |&(stack, _)| stack);
        run_until(dictionary, caller, start);
        open.push((dictionary.child(caller, frame), end));
        expansion.check().map_err(|reason| Fault::Invalid(Place::End, reason))?;
    }
    for (stack, end) in open.into_iter().rev() {
        run_until(dictionary, stack, end);
    }
    Ok(())
}
