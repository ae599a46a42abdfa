//! One entry of `profiles`.

use std::collections::BTreeMap;

use hashbrown::HashMap;
use profdata_core::limits::MAX_STACK_DEPTH;
use serde::Deserialize;

use super::Quantity;
use crate::reader::{
    Counted, Fault, FrameId, Interner, MemoryBudget, PathCache, StackId, StrId, too_deep,
};
use crate::text::json::{Cursor, Json, Number, Text, Whole};
use crate::text::{Decimals, Series};

/// Sums have this many places below their metric's unit, so that rounding does not pile up.
pub const DECIMALS: i32 = 9;
/// A larger cache does not help: a hit saves time only while the entry is in the CPU cache.
const STACK_CACHE_BYTES: usize = 4 << 20;

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum Kind {
    Sampled,
    Evented,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "lowercase")]
enum ValueUnit {
    None,
    Bytes,
    Nanoseconds,
    Microseconds,
    Milliseconds,
    Seconds,
}

impl ValueUnit {
    fn quantity(self) -> Quantity {
        match self {
            ValueUnit::None => Quantity::Samples,
            ValueUnit::Bytes => Quantity::Space,
            _ => Quantity::Time,
        }
    }

    /// A value in the scale of the sums. The bound keeps differences from overflowing.
    fn scale(self, value: Number) -> Option<i128> {
        let power = match self {
            ValueUnit::None | ValueUnit::Bytes | ValueUnit::Nanoseconds => 0,
            ValueUnit::Microseconds => 3,
            ValueUnit::Milliseconds => 6,
            ValueUnit::Seconds => 9,
        };
        value.0.shifted(power + DECIMALS).rounded().filter(|all| all.unsigned_abs() < 1 << 120)
    }
}

#[derive(Deserialize)]
enum Boundary {
    #[serde(rename = "O")]
    Open,
    #[serde(rename = "C")]
    Close,
}

#[derive(Deserialize)]
struct Event {
    r#type: Boundary,
    at: Number,
    frame: Whole<u32>,
}

/// The events of a profile, buffered since its unit may come after them.
#[derive(Default)]
struct Events {
    lines: Series,
    /// Twice the frame, plus one if it is opened.
    boundaries: Series,
    times: Decimals,
}

impl Events {
    fn read(json: &mut Json) -> Result<Events, Fault> {
        let mut events = Events::default();
        json.each(|json| {
            events.lines.push(json.line().cast_signed());
            let Event { r#type, at, frame } = json.value()?;
            events
                .boundaries
                .push(i64::from(frame.0) << 1 | i64::from(matches!(r#type, Boundary::Open)));
            events.times.push(at.0);
            Ok(())
        })?;
        Ok(events)
    }

    /// Each event, after its line.
    fn iter(&self) -> impl Iterator<Item = (u64, Event)> {
        self.lines.iter().zip(self.boundaries.iter()).zip(self.times.iter()).map(
            |((line, boundary), at)| {
                let r#type = if boundary & 1 == 1 { Boundary::Open } else { Boundary::Close };
                (
                    line as u64,
                    Event { r#type, at: Number(at), frame: Whole((boundary >> 1) as u32) },
                )
            },
        )
    }
}

/// By thread, which is a string of [`Profiles::stacks`], and by stack.
type Sums = Counted<HashMap<(StrId, StackId), i128>>;

/// The profiles read so far, added up.
#[derive(Default)]
pub struct Profiles {
    /// The frames may come last, so these stacks hold positions in the file's list of frames.
    pub stacks: Interner,
    known_stacks: PathCache<u8>,
    /// The highest position, and a line that has it.
    pub highest_frame: Option<(u32, u64)>,
    pub sums: BTreeMap<Quantity, Sums>,
    /// Whether the name of some profile says that it is a thread's.
    pub names_threads: bool,
    /// What the profile being read measures, and whose it is.
    current: Option<(Quantity, StrId)>,
    pub count: usize,
    pub has_events: bool,
    pub has_samples: bool,
}

impl Profiles {
    pub fn read_one(&mut self, json: &mut Json, budget: &MemoryBudget) -> Result<(), Fault> {
        let (mut kind, mut unit, mut samples, mut weights, mut events) =
            (None, None, None, None, None);
        let (first_line, mut name) = (json.line(), String::new());
        self.count += 1;
        json.expect(b'{')?;
        while let Some(key) = json.next_key()? {
            match key.as_str() {
                _ if json.peek()? == Some(b'n') => json.skip()?,
                "type" => kind = Some(json.value::<Kind>()?),
                "name" if json.peek()? == Some(b'"') => {
                    name = String::from_utf8_lossy(&json.value::<Text>()?.0).into_owned();
                }
                "unit" => unit = Some(json.value::<ValueUnit>()?),
                "samples" => {
                    let samples = samples.insert(Series::default());
                    json.each(|json| self.read_stack(json).map(|stack| samples.push(stack.0)))?;
                }
                "weights" => {
                    let weights = weights.insert(Decimals::default());
                    json.each(|json| json.number().map(|weight| weights.push(weight.0)))?;
                }
                "events" => events = Some(Events::read(json)?),
                _ => json.skip()?,
            }
        }
        let unit = json.required(unit, "unit")?;
        let (quantity, owner) = unit.quantity().refined(&name);
        self.names_threads |= owner.is_some() || name.to_lowercase().contains("thread");
        self.current = Some((quantity, self.stacks.string(owner.unwrap_or(&name))));
        self.sums.entry(quantity).or_default();
        match json.required(kind, "type")? {
            Kind::Evented => self.add_events(json.required(events, "events")?, unit, budget),
            Kind::Sampled => {
                self.has_samples = true;
                let samples = json.required(samples, "samples")?;
                let added =
                    self.add_samples(samples, json.required(weights, "weights")?, unit, budget);
                added.map_err(|reason| self.fault(first_line, &reason))
            }
        }
    }

    /// Most stacks repeat, so a cache from a stack's text to its node saves parsing it again.
    fn read_stack(&mut self, json: &mut Json) -> Result<StackId, Fault> {
        let (line, text) = (json.line(), json.decode(Cursor::flat_array)?);
        if let Some(cached) = self.known_stacks.find(0, text) {
            return Ok(cached.node());
        }
        let mut cursor = Cursor::new(text);
        let frames =
            cursor.numbers(|frame| frame as u32, |cursor, _| Ok(cursor.value::<Whole<u32>>()?.0));
        let frames =
            frames.map_err(|error| self.fault(line + cursor.lines(), &error.to_string()))?;
        if frames.len() > MAX_STACK_DEPTH {
            return Err(self.fault(line, &too_deep()));
        }
        let known_nodes = self.stacks.stacks().len();
        let stack = frames.into_iter().fold(StackId::ROOT, |it, frame| self.call(it, frame, line));
        // Many stacks are seen only once.
        if stack.index() < known_nodes {
            self.known_stacks.clear_past(STACK_CACHE_BYTES);
            self.known_stacks.insert(0, text, stack);
        }
        Ok(stack)
    }

    fn call(&mut self, caller: StackId, frame: u32, line: u64) -> StackId {
        self.highest_frame = self.highest_frame.max(Some((frame, line)));
        self.stacks.call(caller, FrameId(frame))
    }

    fn add(&mut self, stack: StackId, value: i128) -> Option<()> {
        let (quantity, thread) = self.current?;
        let sum = self.sums.entry(quantity).or_default().entry((thread, stack)).or_default();
        sum.checked_add(value).map(|total| *sum = total)
    }

    fn add_samples(
        &mut self,
        samples: Series,
        weights: Decimals,
        unit: ValueUnit,
        budget: &MemoryBudget,
    ) -> Result<(), String> {
        if samples.len() != weights.len() {
            return Err(format!("{} samples have {} weights", samples.len(), weights.len()));
        }
        for (number, (stack, weight)) in (1u64..).zip(samples.iter().zip(weights.iter())) {
            let (stack, weight) = (StackId(stack as u32), Number(weight));
            budget.check()?;
            let added = unit.scale(weight).and_then(|weight| self.add(stack, weight));
            added.ok_or_else(|| format!("weight {number} is too large"))?;
        }
        Ok(())
    }

    fn add_events(
        &mut self,
        events: Events,
        unit: ValueUnit,
        budget: &MemoryBudget,
    ) -> Result<(), Fault> {
        self.has_events |= events.lines.len() > 0;
        let (mut stack, mut previous, mut last_line) = (StackId::ROOT, None, 0);
        for (number, (line, event)) in (1u64..).zip(events.iter()) {
            last_line = line;
            budget.check().map_err(|reason| self.fault(line, &reason))?;
            let fault = |all: &Self, what: &str| all.fault(line, &format!("event {number} {what}"));
            let now = unit.scale(event.at).ok_or_else(|| fault(self, "is at too large a time"))?;
            let before = previous.replace(now).unwrap_or(now);
            if now < before {
                let (now, before) = (spell(now, unit), spell(before, unit));
                return Err(fault(self, &format!("goes back in time: at {now}, after {before}")));
            }
            if stack != StackId::ROOT && now > before {
                let added = self.add(stack, now - before);
                added.ok_or_else(|| fault(self, "is at too large a time"))?;
            }
            let Whole(frame) = event.frame;
            let top = self.stacks.stacks()[stack.index()];
            stack = match event.r#type {
                Boundary::Open => self.call(stack, frame, line),
                Boundary::Close if stack != StackId::ROOT && top.frame.0 == frame => top.parent,
                Boundary::Close => {
                    let what = format!("closes frame {frame}, not the last one opened");
                    return Err(fault(self, &what));
                }
            };
        }
        if stack != StackId::ROOT {
            let FrameId(frame) = self.stacks.stacks()[stack.index()].frame;
            return Err(self.fault(last_line, &format!("frame {frame} is never closed")));
        }
        Ok(())
    }

    /// Most files are one line, so the line alone would not find the fault.
    fn fault(&self, line: u64, reason: &str) -> Fault {
        Fault::at_line(line, format!("in profile {}, {reason}", self.count))
    }
}

/// A scaled value in the file's own unit again, for a message.
fn spell(value: i128, unit: ValueUnit) -> f64 {
    value as f64 / unit.scale(Number(1.into())).unwrap_or(1) as f64
}
