use std::cmp::Reverse;

use hashbrown::HashMap;

use crate::error::Place;
use crate::reader::{Counted, Fault, FrameId, LabelsId, MetricId, RunBuilder, StackId};

/// Producers round starts and durations separately, so an overlap of this many nanoseconds is
/// noise.
const ROUNDING: u64 = 1000;

#[derive(Clone, Copy)]
pub struct Span {
    start: i64,
    end: i64,
    frame: FrameId,
}

/// Counts of the events that had to be mended.
#[derive(Default)]
pub struct Anomalies {
    pub never_begun: u64,
    pub never_ended: u64,
    pub overlapping: u64,
}

#[derive(Clone, Copy)]
enum Boundary {
    Begin(FrameId),
    /// An `E` need not have a name.
    End(Option<FrameId>),
}

/// One thread's events, in the order of the file.
#[derive(Default)]
pub struct Thread {
    boundaries: Counted<Vec<(i64, Boundary)>>,
    complete: Counted<Vec<Span>>,
    /// The `b` events that wait for their `e`.
    begun: Counted<Vec<(i64, FrameId)>>,
}

impl Thread {
    pub fn begin(&mut self, time: i64, frame: FrameId) {
        self.boundaries.push((time, Boundary::Begin(frame)));
    }

    pub fn end(&mut self, time: i64, frame: Option<FrameId>) {
        self.boundaries.push((time, Boundary::End(frame)));
    }

    /// clang writes a `b` and its `e` together, where it would have written an `X`.
    pub fn begin_pair(&mut self, time: i64, frame: FrameId) {
        self.begun.push((time, frame));
    }

    pub fn end_pair(&mut self, time: i64, anomalies: &mut Anomalies) {
        match self.begun.pop() {
            Some((start, frame)) => self.complete(start, time, frame),
            None => anomalies.never_begun += 1,
        }
    }

    pub fn complete(&mut self, start: i64, end: i64, frame: FrameId) {
        self.complete.push(Span { start, end, frame });
    }

    /// The spans that took time, each before those inside it.
    pub fn into_spans(mut self, last_time: i64, anomalies: &mut Anomalies) -> Counted<Vec<Span>> {
        let mut spans = pair_boundaries(self.boundaries, last_time, anomalies);
        anomalies.never_ended += self.begun.len() as u64;
        spans.extend(self.begun.iter().map(|&(start, frame)| Span {
            start,
            end: last_time,
            frame,
        }));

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

/// Pairs `B` and `E` events. An `E` ends the innermost open span, unless it names a `B` of the same
/// time later in the file: those two are an empty span that an unstable sort reversed.
fn pair_boundaries(
    mut boundaries: Counted<Vec<(i64, Boundary)>>,
    last_time: i64,
    anomalies: &mut Anomalies,
) -> Vec<Span> {
    #[derive(Default)]
    struct Begins {
        unclaimed: usize,
        claimed: usize,
    }
    let (mut spans, mut open) = (Vec::<Span>::new(), Vec::<usize>::new());
    boundaries.sort_by_key(|&(time, _)| time);
    for instant in boundaries.chunk_by(|one, next| one.0 == next.0) {
        let mut ahead = HashMap::<FrameId, Begins>::new();
        for (_, boundary) in
            instant.iter().skip_while(|(_, boundary)| matches!(boundary, Boundary::Begin(_)))
        {
            if let Boundary::Begin(frame) = boundary {
                ahead.entry(*frame).or_default().unclaimed += 1;
            }
        }
        let mut has_ended = false;
        for &(time, boundary) in instant {
            match boundary {
                Boundary::Begin(frame) => {
                    match ahead.get_mut(&frame).filter(|_| has_ended) {
                        Some(begins) if begins.claimed > 0 => {
                            begins.claimed -= 1;
                            continue;
                        }
                        Some(begins) => begins.unclaimed -= 1,
                        None => {}
                    }
                    open.push(spans.len());
                    spans.push(Span { start: time, end: last_time, frame });
                }
                Boundary::End(frame) => {
                    has_ended = true;
                    if frame != open.last().map(|&at| spans[at].frame)
                        && let Some(begins) = frame.and_then(|frame| ahead.get_mut(&frame))
                        && begins.unclaimed > 0
                    {
                        begins.unclaimed -= 1;
                        begins.claimed += 1;
                    } else if let Some(innermost) = open.pop() {
                        spans[innermost].end = time;
                    } else {
                        anomalies.never_begun += 1;
                    }
                }
            }
        }
    }
    anomalies.never_ended += open.len() as u64;
    spans
}

/// Adds each stretch of time to the stack that was running in it.
pub fn add_self_times(
    spans: &[Span],
    (labels, metric): (LabelsId, MetricId),
    run: &mut RunBuilder,
    anomalies: &mut Anomalies,
) -> Result<(), Fault> {
    let mut clock = i64::MIN;
    let mut run_until = |run: &mut RunBuilder, stack, time: i64| {
        if stack != StackId::ROOT && time > clock {
            let row = run.stack_row(stack, labels);
            run.add(row, metric, time.abs_diff(clock));
        }
        clock = clock.max(time);
    };
    let mut open: Vec<(StackId, i64)> = Vec::new();
    for &Span { start, mut end, frame } in spans {
        while let Some(&(stack, outer_end)) = open.last() {
            if outer_end >= end {
                break;
            }
            if outer_end > start {
                // The span straddles the end of an open one, and goes to the side with most of it.
                let (inside, outside) = (outer_end.abs_diff(start), end.abs_diff(outer_end));
                anomalies.overlapping += u64::from(inside.min(outside) > ROUNDING);
                if inside >= outside {
                    end = outer_end;
                    break;
                }
            }
            run_until(run, stack, outer_end.min(start));
            open.pop();
        }
        let caller = open.last().map_or(StackId::ROOT, |&(stack, _)| stack);
        run_until(run, caller, start);
        open.push((run.call(caller, frame), end));
        run.check_memory().map_err(|reason| Fault::Invalid(Place::End, reason))?;
    }
    for (stack, end) in open.into_iter().rev() {
        run_until(run, stack, end);
    }
    Ok(())
}
