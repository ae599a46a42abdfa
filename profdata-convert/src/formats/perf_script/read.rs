use std::io::Read;

use profdata_core::Mode;

use super::events::Events;
use super::script::{Script, Seen, begins_timed_sample};
use crate::error::Place;
use crate::reader::{Draft, Fault, Reading, RunBuilder, check_size};
use crate::text::Lines;
use crate::text::parallel::{self, Growth, Share};

pub fn read(text: &mut dyn Read, reading: &mut Reading) -> Result<(), Fault> {
    let mode = reading.named_tree_mode().unwrap_or(Mode::Stacks);
    let (events, seen) = add_samples(Lines::new(text), mode, reading)?;
    events.finish(mode, reading);
    reading.lose_if(seen.times, "the times of samples");
    reading.lose_if(seen.tasks, "process and CPU numbers");
    reading.lose_if(seen.frames, "the addresses of frames that have a symbol or no known offset");
    reading.lose_if(seen.details, "the other fields of samples, such as a tracepoint's");
    reading.lose_if(seen.comments, "perf's header");
    reading.lose_if(seen.side_records, "perf's records that are not samples");
    if seen.lost_samples {
        reading.warn("perf lost some samples while it recorded");
    }
    if seen.seems_cut() {
        reading.cut_short("the last sample is incomplete")?;
    }
    Ok(())
}

/// Only samples with a time are spread over threads, since only they show where one begins.
fn add_samples(
    mut lines: Lines,
    mode: Mode,
    reading: &mut Reading,
) -> Result<(Events, Seen), Fault> {
    let (threads, budget) = (reading.threads(), reading.budget());
    let (mut script, mut growth) = (Script::new(reading.run(mode)), Growth::default());
    while threads == 1 || !script.has_times() || !growth.allows_threads() {
        let Some((number, line)) = lines.next_filled()? else { return script.finish() };
        growth.add(line.len());
        script.add_line(number, line)?;
    }

    let known = script.events().clone();
    let ours = |share: &mut dyn Share| add_share(&mut script, share);
    let theirs = |share: &mut dyn Share| {
        let mut part = Draft::new(mode);
        let mut script = Script::new(part.run());
        script.resume(&known)?;
        add_share(&mut script, share)?;
        let (events, seen) = script.finish()?;
        Ok((part, events, seen))
    };
    let mut parts = parallel::read(lines, threads, budget, begins_timed_sample, ours, theirs)?;
    let (events, mut seen) = script.finish()?;

    let run = &mut reading.run(mode);
    let events = Events::joined(parts.iter().map(|part| &part.1).chain([&events]), run)?;
    let check = |rows, run: &RunBuilder| {
        check_size(rows, run.metrics().len()).map_err(|reason| Fault::Invalid(Place::End, reason))
    };
    for (part, _, also_seen) in &mut parts {
        // Each of its rows is about to get a value for every event.
        check(part.run().row_count(), run)?;
        run.absorb(part);
        check(run.row_count(), run)?;
        seen.add(also_seen);
    }
    Ok((events, seen))
}

fn add_share(script: &mut Script, share: &mut dyn Share) -> Result<(), Fault> {
    while let Some(mut lines) = share.next_block()? {
        while let Some((number, line)) = lines.next_filled()? {
            script.add_line(number, line)?;
        }
    }
    Ok(())
}
