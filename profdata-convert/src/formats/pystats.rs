//! What CPython writes when built with `--enable-pystats`: `key : count` on each line.
//!
//! CPython clears its counts after a dump, so each dump in a capture is a run of its own.

use std::io::Read;

use profdata_core::{MergeRule, Metric, Mode, Unit};

use crate::format::Codec;
use crate::reader::{Counted, Fault, Reader, Reading};
use crate::text::capture::{
    CounterNames, Counters, cut_short, lines_with, no_report, not_like, plain,
};
use crate::text::{Lines, whole_number};

pub const CODEC: Codec = Codec { reader: Reader::text("pystats", recognises, read), writer: None };

const TITLE: &str = "Specialization stats:";
const OPCODE: &str = "opcode[";
const EXAMPLE: &str = "opcode[CALL].execution_count : 12";

/// How keys start, and their group. These tell a dump's lines from the output around it.
const GROUPS: [(&str, &str); 18] = [
    (OPCODE, "specialization"),
    ("Calls ", "calls"),
    ("Frame ", "calls"),
    ("Frames ", "calls"),
    ("Object ", "objects"),
    ("GC[", "garbage collection"),
    ("Optimiz", "optimization"),
    ("Executors ", "optimization"),
    ("Trace ", "optimization"),
    ("unsupported_opcode[", "optimization"),
    ("error_in_opcode[", "optimization"),
    ("uops[", "uops"),
    ("uop[", "uops"),
    ("JIT ", "JIT"),
    ("Mutex sleeps", "free threading"),
    ("QSBR ", "free threading"),
    ("World stops", "free threading"),
    ("Rare event ", "rare events"),
];

fn recognises(head: &[u8]) -> bool {
    lines_with(head, OPCODE).any(|line| {
        let line = String::from_utf8_lossy(line);
        split(&line).is_some_and(|(key, _)| split_opcode(key).is_some())
    })
}

fn split(line: &str) -> Option<(&str, u64)> {
    let (key, value) = line.rsplit_once(':')?;
    Some((key.trim_end(), whole_number(value.trim_start().as_bytes())?))
}

/// The opcode, and what is counted of it.
fn split_opcode(key: &str) -> Option<(&str, &str)> {
    key.strip_prefix(OPCODE)?.split_once("].")
}

#[derive(Default)]
struct Dump {
    line: u64,
    opcodes: Counted<Vec<([Counted<String>; 2], i64)>>,
    pairs: Counted<Vec<([Counted<String>; 2], i64)>>,
    counters: Counters,
    is_past_opcodes: bool,
}

impl Dump {
    fn add(&mut self, key: &str, group: &str, value: i64) {
        let (opcode, field) = split_opcode(key).unwrap_or_default();
        self.is_past_opcodes |= opcode.is_empty();
        let next = field.strip_prefix("pair_count[").and_then(|rest| rest.strip_suffix(']'));
        if let Some(next) = next {
            self.pairs.push(([opcode, next].map(|name| name.to_owned().into()), value));
        } else if field == "execution_count" {
            self.opcodes.push(([opcode, ""].map(|name| name.to_owned().into()), value));
        } else if field == "specializable" {
            let flag = Metric::new(key, Unit::COUNT).with_rule(MergeRule::Max);
            self.counters.set(flag.with_group("specializable"), value);
        } else {
            let is_size = group == "JIT" && key.ends_with(" size");
            let metric = Metric::new(key, if is_size { Unit::BYTES } else { Unit::COUNT });
            let sum = self.counters.get(key).unwrap_or(0) + i128::from(value);
            self.counters.set(metric.with_group(group), sum);
        }
    }

    fn add_run(&self, reading: &mut Reading) -> Result<(), Fault> {
        // A dump has no closing line, but every version prints these after the opcodes and calls.
        if !self.counters.iter().any(|(metric, _)| metric.group() == "objects") {
            return Err(cut_short(self.line, "Object counts"));
        }
        for (mode, rows) in [(Mode::Bytecode, &self.opcodes), (Mode::BytecodePairs, &self.pairs)] {
            let mut run = reading.run(mode);
            let column = run.metric(&mode.standard_metrics()[0]);
            for ([first, second], count) in rows.iter() {
                let row = run.table_row(&**first, &**second);
                run.add(row, column, *count);
            }
            reading.end_run(mode)?;
        }
        self.counters.add_run(reading)
    }
}

fn read(text: &mut dyn Read, reading: &mut Reading) -> Result<(), Fault> {
    let (mut lines, mut names) = (Lines::new(text), CounterNames::default());
    let mut current: Option<Dump> = None;
    // Unknown keys and other text belong to the dump only if more of it follows.
    let (mut unknown, mut stray) = (Counted::<Vec<(u64, Counted<String>, i64)>>::default(), None);
    let (mut has_numbered_opcodes, mut first_wrapped) = (false, None);
    while let Some((number, line)) = lines.next_filled()? {
        let line = &*plain(line);
        let is_opcode = line.starts_with(OPCODE);
        if line.ends_with(TITLE)
            || is_opcode && current.as_ref().is_none_or(|dump| dump.is_past_opcodes)
        {
            if let Some(dump) = current.replace(Dump { line: number, ..Dump::default() }) {
                dump.add_run(reading)?;
            }
            (unknown, stray) = (Counted::default(), None);
            if !is_opcode {
                continue;
            }
        }
        let Some(dump) = &mut current else { continue };
        let group = GROUPS.iter().find(|(start, _)| line.starts_with(start));
        match (split(line), group) {
            (Some((key, value)), Some((_, group))) => {
                if let Some(fault) = stray {
                    return Err(fault);
                }
                for (number, key, value) in unknown.drain(..) {
                    names.admit(number, &key)?;
                    dump.add(&key, "other", value);
                }
                names.admit(number, key)?;
                // CPython subtracts from some unsigned counts, which can take them below zero.
                let value = value.cast_signed();
                first_wrapped = first_wrapped.or((value < 0).then_some(number));
                has_numbered_opcodes |=
                    is_opcode && line[OPCODE.len()..].starts_with(|c: char| c.is_ascii_digit());
                dump.add(key, group, value);
            }
            _ if stray.is_some() => {}
            (None, Some(_)) => return Err(not_like(number, line, EXAMPLE)),
            (Some((key, value)), None) if !key.is_empty() => {
                unknown.push((number, key.to_owned().into(), value.cast_signed()));
            }
            _ => stray = Some(not_like(number, line, EXAMPLE)),
        }
    }
    if let Some(line) = first_wrapped {
        reading
            .warn(format_args!("line {line}: the count wrapped around, and is read as negative"));
    }
    if has_numbered_opcodes {
        reading.warn("opcodes are given by number, so merge only dumps of one CPython version");
    }
    reading.lose_if(!unknown.is_empty(), "the unknown counters after the end of the dump");
    current.ok_or_else(|| no_report(EXAMPLE))?.add_run(reading)
}
