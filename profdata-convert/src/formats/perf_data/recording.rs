//! Applies records in the order of their times, and adds the samples among them to a run.

use hashbrown::HashMap;
use profdata_core::Mode;

use super::header::{Header, text};
use super::processes::{Processes, Task};
use super::records::Record;
use super::stacks::{JIT, KERNEL, Kernel, Stacks};
use crate::binaries::{is_running, vdso_build_id};
use crate::formats::THREAD;
use crate::formats::address::Mapping;
use crate::formats::bytes::{Bytes, hex};
use crate::formats::perf_script::Events;
use crate::formats::symbolizer::Image;
use crate::reader::{Counted, Fault, LabelKey, LabelsId, Reading, RunBuilder, StrId};

const MAP: u32 = 1;
const LOST: u32 = 2;
const COMMAND: u32 = 3;
const FORK: u32 = 7;
const SAMPLE: u32 = 9;
const MAP_WITH_ID: u32 = 10;
const LOST_SAMPLES: u32 = 13;
/// From here on they are perf's own, and not the kernel's.
const EVENT: u32 = 64;
const BUILD_ID: u32 = 67;
const END_OF_ROUND: u32 = 68;
const EVENT_UPDATE: u32 = 78;
const FEATURE: u32 = 80;

const MISC_MODE: u16 = 0b111;
const MISC_KERNEL: u16 = 1;
/// Of a mapping: it is not executable. Of a fork: perf made it up, for a process that was running.
const MISC_OTHER: u16 = 1 << 13;
const MISC_BUILD_ID: u16 = 1 << 14;

/// How the names of memory begin that no file backs.
const ANONYMOUS: [&[u8]; 6] =
    [b"//anon", b"/dev/zero", b"/anon_hugepage", b"/memfd:", b"[heap]", b"[anon:"];

struct Queued {
    time: u64,
    event: usize,
    kind: u32,
    misc: u16,
    offset: u64,
    body: Counted<Vec<u8>>,
}

pub struct Recording<'a> {
    header: Header,
    processes: Processes,
    stacks: Stacks<'a>,
    events: Events,
    /// Each CPU has its own buffer, so records are in order only up to the round before the last.
    queue: Counted<Vec<Queued>>,
    last_round: u64,
    labels: Counted<HashMap<(Task, Option<StrId>), LabelsId>>,
    /// By id, the total that the last sample of a group read.
    totals: Counted<HashMap<u64, u64>>,
    samples: u64,
    short: u64,
    /// perf reports the same loss in two kinds of record.
    lost: [u64; 2],
}

impl<'a> Recording<'a> {
    pub fn new(header: Header, reading: &Reading<'a>) -> Recording<'a> {
        let (processes, events, queue, last_round, labels, totals, samples, short, lost) =
            Default::default();
        let stacks = Stacks::new(reading);
        Recording {
            header,
            processes,
            stacks,
            events,
            queue,
            last_round,
            labels,
            totals,
            samples,
            short,
            lost,
        }
    }

    pub fn add(&mut self, record: Record, run: &mut RunBuilder) -> Result<(), Fault> {
        run.check_memory().map_err(|reason| Fault::at_byte(record.offset, reason))?;
        match record.kind {
            END_OF_ROUND => {
                self.flush(self.last_round, run)?;
                self.last_round = self.queue.last().map_or(self.last_round, |it| it.time);
                Ok(())
            }
            EVENT.. => self.describe(record).ok_or_else(|| record.damaged()),
            MAP | LOST | COMMAND | FORK | SAMPLE | MAP_WITH_ID | LOST_SAMPLES => {
                let Record { kind, misc, offset, body } = record;
                let read = |event: usize| {
                    let layout = self.header.events.get(event).map(|it| it.layout);
                    layout.map(|it| it.id_and_time(kind == SAMPLE, body)).unwrap_or_default()
                };
                // The records that perf makes up for what was running have no id.
                let event = self.header.event(read(0)[0]).or((kind != SAMPLE).then_some(0));
                let event =
                    event.ok_or_else(|| Fault::at_byte(offset, "a sample is of no known event"))?;
                let Some(time) = read(event)[1] else { return self.apply(record, event, run) };
                self.queue.push(Queued {
                    time,
                    event,
                    kind,
                    misc,
                    offset,
                    body: body.to_vec().into(),
                });
                Ok(())
            }
            _ => Ok(()),
        }
    }

    /// Applies the queued records up to a time.
    pub fn flush(&mut self, until: u64, run: &mut RunBuilder) -> Result<(), Fault> {
        let mut queue = std::mem::take(&mut self.queue);
        queue.sort_by_key(|it| it.time);
        let due = queue.partition_point(|it| it.time <= until);
        for Queued { event, kind, misc, offset, body, .. } in queue.drain(..due) {
            self.apply(Record { kind, misc, offset, body: &body }, event, run)?;
        }
        self.queue = queue;
        Ok(())
    }

    /// Takes what a pipe has in place of a file's header.
    fn describe(&mut self, record: Record) -> Option<()> {
        let mut body = Bytes(record.body);
        match record.kind {
            EVENT => {
                let (attributes, ids) =
                    body.0.split_at_checked(Bytes::at(body.0, 4)?.u32()? as usize)?;
                self.header.add_event(attributes, ids)?;
            }
            BUILD_ID => self.header.add_build_id(record.misc, body.0)?,
            FEATURE => self.header.add_feature(body.u64()?, body.0)?,
            EVENT_UPDATE => {
                const NAME: u64 = 2;
                if let (NAME, Some(event)) = (body.u64()?, self.header.event(body.u64())) {
                    self.header.rename(event, text(body.0));
                }
            }
            _ => {}
        }
        Some(())
    }

    fn apply(&mut self, record: Record, event: usize, run: &mut RunBuilder) -> Result<(), Fault> {
        if record.kind == SAMPLE {
            return self.add_sample(record, event, run);
        }
        self.follow(record, run).ok_or_else(|| record.damaged())?;
        run.check_memory().map_err(|reason| Fault::at_byte(record.offset, reason))
    }

    fn follow(&mut self, record: Record, run: &mut RunBuilder) -> Option<()> {
        let mut body = Bytes(record.body);
        match record.kind {
            LOST => self.lost[0] = self.lost[0].saturating_add(body.u64().and(body.u64())?),
            LOST_SAMPLES => self.lost[1] = self.lost[1].saturating_add(body.u64()?),
            COMMAND => self.processes.name(body.u32().and(body.u32())?, run.string(text(body.0))),
            FORK => {
                let [process, parent, thread, forking] =
                    [body.u32()?, body.u32()?, body.u32()?, body.u32()?];
                self.processes.fork(
                    (parent, forking),
                    (process, thread),
                    record.misc & MISC_OTHER == 0,
                );
            }
            _ if record.misc & MISC_OTHER == 0 => self.add_mapping(record, run)?,
            _ => {}
        }
        Some(())
    }

    fn add_mapping(&mut self, record: Record, run: &mut RunBuilder) -> Option<()> {
        let mut body = Bytes(record.body);
        let (process, _thread) = (body.u32()?, body.u32()?);
        let (start, size, mut file_offset) = (body.u64()?, body.u64()?, body.u64()?);
        let (mut build_id, mut inode) = (None, 0);
        if record.kind == MAP_WITH_ID {
            let identity = body.take(32)?;
            match record.misc & MISC_BUILD_ID {
                0 => inode = Bytes::at(identity, 8)?.u64()?,
                _ => build_id = Some(hex(identity[4..24].get(..identity[0].into())?)),
            }
        }
        let mut path = text(body.0);
        let symbol = path.strip_prefix(KERNEL.as_bytes());
        let listed =
            self.header.build_ids.get(if symbol.is_some() { KERNEL.as_bytes() } else { path });
        let of_vdso =
            || (path == b"[vdso]" && is_running(&self.header.os_release)).then(vdso_build_id)?;
        let build_id = build_id.or(listed.cloned()).or_else(of_vdso).unwrap_or_default();
        if record.misc & MISC_MODE == MISC_KERNEL {
            if let Some(symbol) = symbol {
                self.stacks.kernel =
                    Kernel { symbol: symbol.to_vec(), address: file_offset, build_id };
            }
            return Some(());
        }
        if ANONYMOUS.iter().any(|start| path.starts_with(start)) {
            (path, file_offset, inode) = (JIT.as_bytes(), start, 0);
        }
        let path = run.string(path.strip_suffix(b" (deleted)").unwrap_or(path));
        let file = Image { path, build_id: run.string(build_id), inode };
        self.processes
            .map(process, Mapping { start, limit: start.checked_add(size)?, file_offset, file });
        Some(())
    }

    fn add_sample(
        &mut self,
        record: Record,
        event: usize,
        run: &mut RunBuilder,
    ) -> Result<(), Fault> {
        let fault = |reason: String| Fault::at_byte(record.offset, reason);
        let layout = self.header.events[event].layout;
        if layout.has_lbr_stacks() {
            return Err(fault("its stacks are branch records; use `perf script`".into()));
        }
        let sample = layout.parse(record.body).ok_or_else(|| record.damaged())?;
        let is_short = self.stacks.read((&sample, &layout), (&self.header, &self.processes), run);
        (self.samples, self.short) =
            (self.samples + 1, self.short + u64::from(is_short.map_err(fault)?));
        let labels = sample.task.map_or(LabelsId::NONE, |task| self.labels(task, run));
        let stack = run.stack(&self.stacks.stack);
        let row = run.stack_row(stack, labels);

        let of_group = sample.totals().filter_map(|(id, total)| {
            let period = total.saturating_sub(self.totals.insert(id, total).unwrap_or(0));
            Some((self.header.event(Some(id))?, period)).filter(|_| period > 0)
        });
        let alone = (sample.totals().len() == 0).then_some((event, sample.period));
        for (event, period) in of_group.chain(alone) {
            let event =
                self.events.get(&self.header.events[event].name, true, 0, run).map_err(fault)?;
            self.events.add(event, row, period, run).map_err(fault)?;
        }
        run.check_memory().map_err(fault)
    }

    fn labels(&mut self, task @ (process, thread): Task, run: &mut RunBuilder) -> LabelsId {
        let command = self.processes.command(thread);
        *self.labels.entry((task, command)).or_insert_with(|| {
            let [process, thread] = [process, thread].map(|id| id.cast_signed().to_string());
            let unnamed = if thread == "0" { "swapper".into() } else { format!(":{thread}") };
            let command = command.unwrap_or_else(|| run.string(unnamed));
            let labels =
                [("comm", command), ("process", run.string(process)), (THREAD, run.string(thread))];
            let mut labels =
                labels.map(|(key, text)| LabelKey { key: run.string(key), text, number: None });
            run.keyed_labels(&mut labels)
        })
    }

    pub fn finish(self, mode: Mode, reading: &mut Reading) {
        let Recording { samples, short, lost: [lost, also_lost], .. } = self;
        self.events.finish(mode, reading);
        self.stacks.symbolizer.finish(reading);
        if self.stacks.lacks_kernel {
            reading.warn(
                "the kernel's frames have only addresses, since its symbols are hidden or not here",
            );
        }
        if let lost @ 1.. = lost.max(also_lost) {
            reading.warn(format_args!(
                "perf lost {lost} samples and kept {samples}; give it a larger -m"
            ));
        }
        if short > 0 {
            reading.warn(format_args!(
                "{short} of {samples} samples could not be unwound to their first frame; if their \
                 stacks are deep, record with --call-graph dwarf,65528"
            ));
        }
        reading.lose_if(
            samples > 0,
            "the times of samples, and the addresses of frames that have a symbol",
        );
    }
}
