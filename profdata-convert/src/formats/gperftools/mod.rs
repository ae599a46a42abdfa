//! gperftools' binary CPU profiles, in words of the profiled machine.
//!
//! ```text
//! 0, 3, 0, microseconds between samples, 0     the header
//! samples, depth, addresses from the leaf      any number of records
//! 0, 1, 0                                      the trailer, and then the mappings as text
//! ```

mod mappings;

use std::io::{self, BufRead, BufReader, Read};

use hashbrown::HashMap;
use profdata_core::limits::MAX_STACK_DEPTH;
use profdata_core::{Metric, Mode, Period, Unit};

use self::mappings::Mappings;
use super::symbolizer::Symbolizer;
use crate::format::Codec;
use crate::reader::{Counted, Fault, LabelsId, Reader, Reading, StackId, too_deep};

pub const CODEC: Codec =
    Codec { reader: Reader::binary("gperftools", recognises, read), writer: None };

/// The size and byte order of a word.
#[derive(Clone, Copy)]
struct WordFormat {
    bytes: usize,
    is_big_endian: bool,
}

impl WordFormat {
    /// The layout in which an input begins with 0, 3 and 0.
    fn of(head: &[u8]) -> Option<WordFormat> {
        let layouts = [(8, false), (8, true), (4, false), (4, true)];
        let mut layouts =
            layouts.into_iter().map(|(bytes, is_big_endian)| WordFormat { bytes, is_big_endian });
        layouts
            .find(|each| head.chunks_exact(each.bytes).take(3).map(|w| each.word(w)).eq([0, 3, 0]))
    }

    fn word(self, bytes: &[u8]) -> u64 {
        let shift_in = |word: u64, &byte: &u8| word << 8 | u64::from(byte);
        if self.is_big_endian {
            bytes.iter().fold(0, shift_in)
        } else {
            bytes.iter().rfold(0, shift_in)
        }
    }
}

fn recognises(head: &[u8]) -> bool {
    WordFormat::of(head).is_some()
}

/// The samples and the records of each list of addresses, leaf first.
type Stacks = HashMap<Counted<Vec<u64>>, (i64, usize)>;

struct Words<R> {
    input: R,
    layout: WordFormat,
    offset: u64,
}

impl<R: BufRead> Words<R> {
    fn word(&mut self) -> Result<u64, Fault> {
        let bytes = &mut [0; 8][..self.layout.bytes];
        self.input.read_exact(bytes).map_err(|error| match error.kind() {
            io::ErrorKind::UnexpectedEof => {
                Fault::at_byte(self.offset, "it is cut off in a record")
            }
            _ => error.into(),
        })?;
        self.offset += bytes.len() as u64;
        Ok(self.layout.word(bytes))
    }

    /// Reads the header, and gives the period in nanoseconds.
    fn period(&mut self) -> Result<i64, Fault> {
        let [_, _, _, micros, _] =
            [self.word()?, self.word()?, self.word()?, self.word()?, self.word()?];
        let nanos = i64::try_from(micros).ok().and_then(|micros| micros.checked_mul(1000));
        nanos.filter(|&nanos| nanos > 0).ok_or_else(|| {
            let reason = format!("the sampling period is {micros} microseconds");
            Fault::at_byte(3 * self.layout.bytes as u64, reason)
        })
    }

    /// The sample count of each stack. They are buffered, since the mappings come last.
    fn stacks(&mut self, period: i64) -> Result<Counted<Stacks>, Fault> {
        let (mut stacks, mut stack) = (Counted::from(Stacks::new()), Vec::new());
        while !self.input.fill_buf()?.is_empty() {
            let (start, samples, depth) = (self.offset, self.word()?, self.word()?);
            if depth > MAX_STACK_DEPTH as u64 {
                return Err(Fault::at_byte(start, too_deep()));
            }
            stack.clear();
            for _ in 0..depth {
                stack.push(self.word()?);
            }
            if samples == 0 && stack == [0] {
                break;
            }
            let (sum, records) = match stacks.get_mut(&stack[..]) {
                Some(sum) => sum,
                None => stacks.entry(stack.clone().into()).or_default(),
            };
            *sum = (sum.checked_add_unsigned(samples))
                .filter(|sum| sum.checked_mul(period).is_some())
                .ok_or_else(|| Fault::at_byte(start, "the number of samples is too large"))?;
            *records += 1;
        }
        Ok(stacks)
    }
}

/// The stacks without the frames of the signal handler. As pprof does, this takes a second frame
/// that all but a 32nd of the records share for one of those, at most twice.
fn without_handler(stacks: Counted<Stacks>) -> Vec<(Counted<Vec<u64>>, i64, usize)> {
    let mut stacks = Vec::from_iter(stacks.into_iter().map(|(stack, it)| (stack, it.0, it.1)));
    let all: usize = stacks.iter().map(|stack| stack.2).sum();
    for _ in 0..2 {
        let mut counts = HashMap::<u64, usize>::new();
        for (stack, _, records) in stacks.iter().filter(|it| it.0.len() > 1) {
            *counts.entry(stack[1]).or_default() += records;
        }
        let Some((shared, _)) = counts.into_iter().find(|it| it.1 >= all - all / 32) else { break };
        stacks
            .iter_mut()
            .filter(|it| it.0.get(1) == Some(&shared))
            .for_each(|it| _ = it.0.remove(1));
    }
    // The signal's context and the unwinder may both give the leaf.
    let repeats = stacks.iter_mut().filter(|it| it.0.len() > 1 && it.0[0] == it.0[1]);
    repeats.for_each(|it| _ = it.0.remove(1));
    stacks
}

fn read(input: &mut dyn Read, reading: &mut Reading) -> Result<(), Fault> {
    let mut head = Vec::new();
    (&mut *input).take(3 * 8).read_to_end(&mut head)?;
    let layout = WordFormat::of(&head);
    let layout = layout.ok_or_else(|| Fault::at_byte(0, "it lacks the header of a CPU profile"))?;
    let mut words = Words { input: BufReader::new(head.chain(input)), layout, offset: 0 };
    let period = words.period()?;
    let stacks = words.stacks(period)?;

    let (mut symbolizer, mut run) = (Symbolizer::new(reading), reading.run(Mode::TimeFlame));
    let mappings = Mappings::read(&mut words.input, &mut run)?;
    run.metric(&Metric::new("samples", Unit::COUNT));
    run.metric(&Metric::new("cpu", Unit::NANOSECONDS));
    run.metadata().set_default_metric("cpu").set_period(Period::new(period, "cpu", "nanoseconds"));
    let mut frames = Counted::from(HashMap::new());
    for (addresses, samples, _) in without_handler(stacks).into_iter().filter(|it| it.1 > 0) {
        let mut stack = StackId::ROOT;
        for (depth, &address) in addresses.iter().enumerate().rev() {
            // A return address may be on the next line, or in the next function.
            let address = address.saturating_sub((depth > 0).into());
            let known = frames.entry(address).or_insert_with(|| {
                let mut keys = Vec::new();
                symbolizer.add_frames(&mappings.find(address), address, &mut run, &mut keys);
                Counted::<Vec<_>>::from_iter(keys.into_iter().map(|key| run.keyed_frame(key)))
            });
            stack = known.iter().rfold(stack, |caller, &frame| run.call(caller, frame));
            run.check_memory().map_err(|reason| Fault::at_byte(words.offset, reason))?;
        }
        let row = run.stack_row(stack, LabelsId::NONE);
        run.add_all(row, [samples, samples * period]);
    }

    symbolizer.finish(reading);
    if mappings.is_empty() {
        reading.cut_short("it ends without its mappings, as when the program is killed")?;
    }
    Ok(())
}
