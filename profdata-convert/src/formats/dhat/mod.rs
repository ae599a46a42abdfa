//! The JSON of Valgrind's DHAT, and of dhat-rs: program points, and then the frames that they name.

use std::io::Read;

use profdata_core::limits::MAX_STACK_DEPTH;
use profdata_core::{Metric, Mode, Unit};
use serde::{Deserialize, Deserializer};

use super::massif::frame;
use crate::format::Codec;
use crate::reader::{Counted, Fault, LabelsId, Reader, Reading, StackId, too_deep};
use crate::text::json::{Json, Text, Whole, head_keys};
use crate::text::quote;

pub const CODEC: Codec = Codec { reader: Reader::text("dhat", recognises, read), writer: None };

const NEWEST_VERSION: i64 = 2;

fn recognises(head: &[u8]) -> bool {
    head_keys(head).any(|key| {
        matches!((key.top, key.name), (b"dhatFileVersion" | b"ftbl", _) | (b"pps" | b"aps", b"tbk"))
    })
}

/// A call stack and what was counted there.
#[derive(Deserialize)]
struct Point {
    #[serde(rename = "tb")]
    bytes: Whole<u64>,
    #[serde(rename = "tbk")]
    blocks: Whole<u64>,
    /// When the whole heap was at its largest.
    #[serde(rename = "gb")]
    bytes_at_peak: Option<Whole<u64>>,
    /// Leaf first.
    #[serde(rename = "fs", deserialize_with = "counted")]
    frames: Counted<Vec<Whole<u32>>>,
    #[serde(skip)]
    line: u64,
}

fn counted<'de, D: Deserializer<'de>>(list: D) -> Result<Counted<Vec<Whole<u32>>>, D::Error> {
    Vec::deserialize(list).map(Counted::from)
}

/// What `mode` says was counted.
#[derive(Clone, Copy)]
enum Measure {
    Heap,
    Copies,
    AdHoc,
}

struct File {
    measure: Measure,
    has_accesses: bool,
    points: Counted<Vec<Point>>,
    frames: Counted<Vec<Counted<String>>>,
}

fn read(text: &mut dyn Read, reading: &mut Reading) -> Result<(), Fault> {
    let file = File::read(&mut Json::new(text))?;
    let bytes = |name| Metric::new(name, Unit::BYTES);
    let count = |name| Metric::new(name, Unit::COUNT);
    let (mode, metrics) = match file.measure {
        Measure::Heap => (Mode::HeapFlameAllocated, [bytes("space"), count("objects")]),
        Measure::Copies => (Mode::Stacks, [bytes("copied"), count("copies")]),
        Measure::AdHoc => (Mode::Stacks, [count("units"), count("events")]),
    };
    file.add_run(reading, mode, &metrics, |point| Some([point.bytes.0, point.blocks.0]))?;
    if mode == Mode::HeapFlameAllocated {
        let at_peak = |point: &Point| point.bytes_at_peak.map(|bytes| [bytes.0]);
        file.add_run(reading, Mode::HeapFlameRetained, &[bytes("space")], at_peak)?;
        reading.lose_if(true, "DHAT's lifetimes, maxima, blocks at the peak and bytes at exit");
    }
    if !file.points.is_empty() && file.points.iter().all(|point| point.frames.is_empty()) {
        reading.warn("it has no stacks; build the program with debug information, unstripped");
    }
    reading.lose_if(file.has_accesses, "DHAT's counts of reads and writes");
    Ok(())
}

impl File {
    fn read(json: &mut Json) -> Result<File, Fault> {
        // Version 1 has no mode, and calls its points `aps`.
        let (mut measure, mut has_accesses) = (Measure::Heap, false);
        let (mut points, mut frames) = (None, None);
        json.expect(b'{')?;
        while let Some(key) = json.next_key()? {
            match key.as_str() {
                "dhatFileVersion" => check_version(json)?,
                "mode" => measure = read_mode(json)?,
                "bkacc" => has_accesses = json.value()?,
                "pps" | "aps" => points = Some(read_points(json)?),
                "ftbl" => frames = Some(read_frames(json)?),
                _ => json.skip()?,
            }
        }
        let (points, frames) = (json.required(points, "pps")?, json.required(frames, "ftbl")?);
        json.finish()?;
        Ok(File { measure, has_accesses, points, frames })
    }

    fn add_run<const N: usize>(
        &self,
        reading: &mut Reading,
        mode: Mode,
        metrics: &[Metric; N],
        values: impl Fn(&Point) -> Option<[u64; N]>,
    ) -> Result<(), Fault> {
        let mut run = reading.run(mode);
        for metric in metrics {
            run.metric(metric);
        }
        let mut interned = vec![None; self.frames.len()];
        for point in &*self.points {
            let fault = |reason: String| Fault::at_line(point.line, reason);
            let values = values(point).ok_or_else(|| fault("missing field `gb`".to_owned()))?;
            if values == [0; N] {
                continue;
            }
            let mut stack = StackId::ROOT;
            for &Whole(index) in point.frames.iter().rev() {
                let text = self.frames.get(index as usize);
                let text = text.ok_or_else(|| fault(format!("there is no frame {index}")))?;
                let slot = &mut interned[index as usize];
                let frame = *slot.get_or_insert_with(|| frame::intern(text, &mut run));
                stack = run.call(stack, frame);
            }
            let row = run.stack_row(stack, LabelsId::NONE);
            run.add_all(row, values);
            run.check_memory().map_err(fault)?;
        }
        Ok(())
    }
}

fn check_version(json: &mut Json) -> Result<(), Fault> {
    match json.whole()? {
        1..=NEWEST_VERSION => Ok(()),
        version => Err(json.fault(format!(
            "its version is {version}, and only versions 1 to {NEWEST_VERSION} are read"
        ))),
    }
}

fn read_mode(json: &mut Json) -> Result<Measure, Fault> {
    let mode: String = json.value()?;
    match mode.strip_prefix("rust-").unwrap_or(&mode) {
        "heap" => Ok(Measure::Heap),
        "copy" => Ok(Measure::Copies),
        "ad-hoc" => Ok(Measure::AdHoc),
        _ => Err(json.fault(format!("{} is not heap, copy or ad-hoc", quote(mode.as_bytes())))),
    }
}

fn read_points(json: &mut Json) -> Result<Counted<Vec<Point>>, Fault> {
    let mut points = Counted::from(Vec::new());
    json.each(|json| {
        let point = Point { line: json.line(), ..json.value()? };
        if point.frames.len() > MAX_STACK_DEPTH {
            return Err(Fault::at_line(point.line, too_deep()));
        }
        points.push(point);
        Ok(())
    })?;
    Ok(points)
}

fn read_frames(json: &mut Json) -> Result<Counted<Vec<Counted<String>>>, Fault> {
    let mut frames = Counted::from(Vec::new());
    json.each(|json| {
        let text = String::from_utf8_lossy(&json.value::<Text>()?.0).into_owned();
        frames.push(text.into());
        Ok(())
    })?;
    Ok(frames)
}
