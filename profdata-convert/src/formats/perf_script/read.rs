use std::io::Read;

use profdata_core::Mode;
use profdata_core::raw::{Dictionary, RowId, Tally};

use super::events::Events;
use super::script::{Script, Seen, begins_timed_sample};
use crate::load::Allowance;
use crate::reader::{Fault, Reading, RunBuilder};
use crate::text::Lines;
use crate::text::parallel::{self, Share};

pub fn read(text: &mut dyn Read, reading: &mut Reading) -> Result<(), Fault> {
    let mode = reading.named_tree_mode().unwrap_or(Mode::Stacks);
    let (threads, allowance) = (reading.threads, reading.allowance);
    let RunBuilder { dictionary, tally, .. } = reading.run(mode);
    let (events, seen) = add_samples(Lines::new(text), threads, allowance, dictionary, tally)?;
    events.finish(tally);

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
    if let Some(name) = events.combined {
        let events = "events that differ only in modifiers or in the kind of core";
        reading.warn(format_args!("{events} are added up as {name:?}"));
    }
    Ok(())
}

/// Only samples with a time are spread over threads, since only they show where one begins.
fn add_samples(
    mut lines: Lines,
    threads: usize,
    allowance: &Allowance,
    dictionary: &mut Dictionary,
    tally: &mut Tally,
) -> Result<(Events, Seen), Fault> {
    let (mut script, mut bytes) = (Script::new(dictionary, tally), 0);
    while threads == 1 || !script.has_times() || !parallel::pays(bytes) {
        let Some((number, line)) = lines.next_filled()? else { return script.finish() };
        bytes += line.len();
        script.add_line(number, line)?;
    }

    let known = script.events().clone();
    let ours = |share: &mut dyn Share| add_share(&mut script, share);
    let theirs = |share: &mut dyn Share| {
        let (mut dictionary, mut tally) = (Dictionary::default(), Tally::default());
        let mut script = Script::new(&mut dictionary, &mut tally);
        script.resume(&known)?;
        add_share(&mut script, share)?;
        let (events, seen) = script.finish()?;
        Ok((dictionary.into_keys(), tally, events, seen))
    };
    let parts = parallel::read(lines, threads, allowance, begins_timed_sample, ours, theirs)?;
    let (events, mut seen) = script.finish()?;

    // The tally is made anew, with its columns in the order in which the input has their events.
    let mut all_events = vec![events];
    let mut tallies = vec![(std::mem::take(tally), None)];
    for (keys, part, events, also_seen) in parts {
        tallies.push((part, Some(dictionary.import(&keys))));
        all_events.push(events);
        seen.add(&also_seen);
    }
    let our_row =
        |rows: &Option<Vec<RowId>>, row: RowId| rows.as_ref().map_or(row, |rows| rows[row.index()]);
    for (part, rows) in &tallies {
        part.rows().iter().for_each(|&row| _ = tally.touch(our_row(rows, row)));
    }
    let events = Events::joined(&all_events, tally)?;
    for (part, rows) in &tallies {
        tally.add_values(part, |row| Some(our_row(rows, row)));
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
