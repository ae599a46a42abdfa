use std::io::Read;

use hashbrown::HashMap;
use profdata_core::{Frame, Mode};
use serde::Deserialize;

use super::Quantity;
use super::profile::{DECIMALS, Profiles};
use crate::error::Place;
use crate::formats::thread_labels;
use crate::reader::{Counted, Fault, FrameId, Reading, RunBuilder, StackId};
use crate::text::Decimal;
use crate::text::json::{Json, Text};

#[derive(Deserialize)]
struct FrameRecord<'a> {
    #[serde(borrow)]
    name: Text<'a>,
    file: Option<Text<'a>>,
    line: Option<f64>,
    col: Option<f64>,
}

/// A frame that is not interned yet, because the mode is not yet known.
struct PendingFrame {
    name: Counted<String>,
    file: Counted<String>,
    line: u32,
    column: u32,
}

impl PendingFrame {
    fn read(json: &mut Json) -> Result<PendingFrame, Fault> {
        let record: FrameRecord = json.value()?;
        // Some producers write -1 for unknown, which the cast turns into our 0.
        let [line, column] = [record.line, record.col].map(|each| each.unwrap_or(0.0) as u32);
        let texts = [record.name, record.file.unwrap_or_default()];
        let [name, file] = texts.map(|text| text.lossy().into_owned().into());
        Ok(PendingFrame { name, file, line, column })
    }

    fn intern(&self, is_function: bool, run: &mut RunBuilder) -> FrameId {
        let (line, start_line) = if is_function { (0, self.line) } else { (self.line, 0) };
        let frame = Frame::new(&self.name).at(&self.file, line).starting_at(start_line);
        run.frame(frame.at_column(self.column))
    }
}

pub fn read(text: &mut dyn Read, reading: &mut Reading) -> Result<(), Fault> {
    let mut profiles = Profiles::default();
    let (mut frames, mut listed, mut exporter) = (None, None, None);
    let mut json = Json::new(text);
    json.expect(b'{')?;
    while let Some(key) = json.next_key()? {
        match key.as_str() {
            "shared" => frames = Some(read_shared(&mut json)?),
            "profiles" => {
                listed = Some(json.each(|json| profiles.read_one(json, reading.budget()))?)
            }
            "exporter" => exporter = json.value::<Option<String>>()?,
            _ => json.skip()?,
        }
    }
    let frames = json.required(frames, "shared")?;
    json.required(listed, "profiles")?;
    json.finish()?;
    if let Some((frame, line)) = profiles.highest_frame
        && frame as usize >= frames.len()
    {
        let reason = format!("frame {frame} is used, but `frames` has only {}", frames.len());
        return Err(Fault::at_line(line, reason));
    }

    let (mut timed, others): (Vec<Quantity>, Vec<_>) =
        profiles.sums.keys().partition(|quantity| quantity.is_time());
    if profiles.sums.is_empty() {
        timed.push(Quantity::Time);
    }
    let file = File { frames, profiles, exporter };
    // Beside timed profiles, a mode that the user named picks one, and does not rename the rest.
    let named = reading.named_tree_mode().filter(|_| timed.is_empty());
    if !timed.is_empty() {
        file.add_run(Mode::TimeFlame, &timed, reading)?;
    }
    if !others.is_empty() {
        file.add_run(named.unwrap_or(Mode::Stacks), &others, reading)?;
    }
    reading.lose_if(file.profiles.has_events, "when each event happened");
    Ok(())
}

fn read_shared(json: &mut Json) -> Result<Counted<Vec<PendingFrame>>, Fault> {
    let mut frames = None;
    json.expect(b'{')?;
    while let Some(key) = json.next_key()? {
        match key.as_str() {
            "frames" => {
                let frames = frames.insert(Counted::from(Vec::new()));
                json.each(|json| PendingFrame::read(json).map(|frame| frames.push(frame)))?;
            }
            _ => json.skip()?,
        }
    }
    json.required(frames, "frames")
}

struct File {
    frames: Counted<Vec<PendingFrame>>,
    profiles: Profiles,
    exporter: Option<String>,
}

impl File {
    /// Whether a frame's line is where its function begins, and not the one that was running.
    /// The format does not say, but only a function is opened and closed.
    fn lists_functions(&self) -> bool {
        let is_ours = self.exporter.as_ref().is_some_and(|name| name.starts_with("profdata@"));
        is_ours || !self.profiles.has_samples
    }

    fn add_run(
        &self,
        mode: Mode,
        quantities: &[Quantity],
        reading: &mut Reading,
    ) -> Result<(), Fault> {
        let at_end = |reason| Fault::Invalid(Place::End, reason);
        let run = &mut reading.run(mode);
        if let Some(exporter) = &self.exporter {
            run.metadata().add_producer(exporter);
        }
        let is_function = self.lists_functions();
        let frames = Vec::from_iter(self.frames.iter().map(|each| each.intern(is_function, run)));
        // The name of a file's only profile is mostly a title.
        let has_threads = self.profiles.count > 1 || self.profiles.names_threads;
        let (names, mut threads) = (&self.profiles.stacks, HashMap::new());
        let mut stacks = vec![StackId::ROOT];
        for node in &self.profiles.stacks.stacks()[1..] {
            stacks.push(run.call(stacks[node.parent.index()], frames[node.frame.index()]));
            run.check_memory().map_err(at_end)?;
        }
        for quantity in quantities {
            let decimals = if quantity.is_time() { 0 } else { DECIMALS.unsigned_abs() };
            let mut metric = run.decimal_metric(&quantity.metric(), decimals);
            for (&(thread, stack), &sum) in
                self.profiles.sums.get(quantity).into_iter().flat_map(|it| it.iter())
            {
                let labels = *threads.entry(thread).or_insert_with(|| {
                    thread_labels(if has_threads { &names[thread] } else { "" }, run)
                });
                let row = run.stack_row(stacks[stack.index()], labels);
                run.add_decimal(row, &mut metric, Decimal::from(sum).shifted(-DECIMALS), 1)
                    .ok_or_else(|| at_end("a sum is too large".to_owned()))?;
                run.check_memory().map_err(at_end)?;
            }
        }
        reading.end_run(mode)
    }
}
