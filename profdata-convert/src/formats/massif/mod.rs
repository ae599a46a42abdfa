//! Valgrind's Massif files, which heaptrack also writes. The profile is the peak snapshot.

pub(super) mod frame;
mod tree;

use std::io::Read;

use profdata_core::{Metric, Mode, Unit};

use self::tree::{Entry, Tree};
use crate::format::Codec;
use crate::reader::{Fault, LabelsId, Lines, Reader, Reading, StackId};
use crate::text::{head_lines, quote, whole_number};

pub const CODEC: Codec = Codec { reader: Reader::text("massif", recognises, read), writer: None };

/// heaptrack may write the header last.
fn recognises(head: &[u8]) -> bool {
    let mut lines = head_lines(head).filter(|line| !line.starts_with(b"#")).peekable();
    let mut has_time_unit = false;
    while let Some(line) = lines.next_if(|line| is_header(line)) {
        has_time_unit |= line.starts_with(b"time_unit:");
    }
    let mut next_is = |key: &[u8]| lines.next().is_some_and(|line| line.starts_with(key));
    has_time_unit || (next_is(b"snapshot=") && next_is(b"time="))
}

fn is_header(line: &[u8]) -> bool {
    [&b"desc:"[..], b"cmd:", b"time_unit:"].iter().any(|key| line.starts_with(key))
}

/// What `heap_tree` says, from the least useful to the most.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Detail {
    Empty,
    Detailed,
    Peak,
}

#[derive(Default)]
struct Snapshot {
    number: u64,
    heap: Option<u64>,
    extra: u64,
    stacks: u64,
    detail: Option<Detail>,
    tree: Tree,
}

/// The snapshots of one process. Only the best so far and the current one are held.
#[derive(Default)]
struct Process {
    current: Option<Snapshot>,
    best: Option<Snapshot>,
    snapshots: u64,
    largest_heap: u64,
    is_heaptrack: bool,
    /// `--xtree-memory` writes what is in use, and then other measures as if they were snapshots.
    has_other_measures: bool,
}

fn read(text: &mut dyn Read, reading: &mut Reading) -> Result<(), Fault> {
    let (mut lines, mut process) = (Lines::new(text), Process::default());
    let mut broken = None;
    while let Some((number, line)) = lines.next_filled()? {
        if let Some((number, reason)) = broken {
            return Err(Fault::at_line(number, reason));
        }
        // Files joined end to end are several runs.
        if line == b"snapshot=0" && process.current.is_some() {
            let ended = process.end_snapshot().and_then(|()| process.add_to(reading));
            ended.map_err(|reason| Fault::at_line(number, reason))?;
            reading.end_run(Mode::HeapFlameRetained)?;
            process = Process { is_heaptrack: process.is_heaptrack, ..Process::default() };
        }
        broken = process.line(line).err().map(|reason| (number, reason));
    }
    let last = lines.number();
    // The last line may be cut and follow a whole snapshot.
    let ended = process.end_snapshot().err().map(|reason| (last, reason));
    if let Some((number, reason)) = broken.or(ended) {
        if process.best.as_ref().is_none_or(|best| best.detail != Some(Detail::Peak)) {
            return Err(Fault::at_line(number, format!("{reason}; the file may be cut off")));
        }
        reading.warn(format!("it is cut off at line {number}, after its peak, which is whole"));
    }
    process.add_to(reading).map_err(|reason| Fault::at_line(last, reason))
}

impl Process {
    fn line(&mut self, line: &[u8]) -> Result<(), String> {
        let unexpected = || format!("expected a field or an entry of a tree, not {}", quote(line));
        self.is_heaptrack |= line == b"desc: heaptrack";
        // A command with line breaks in its arguments makes a header of any lines.
        let in_header = self.current.is_none() && !line.starts_with(b"snapshot=");
        if in_header || line.starts_with(b"#") || is_header(line) {
            return Ok(());
        }
        if let Some(number) = line.strip_prefix(b"snapshot=") {
            self.end_snapshot()?;
            let number = whole_number(number).ok_or_else(unexpected)?;
            let tree = Tree::new(self.is_heaptrack);
            self.current = Some(Snapshot { number, tree, ..Snapshot::default() });
            return Ok(());
        }
        let snapshot = self.current.as_mut().ok_or_else(unexpected)?;
        if snapshot.detail > Some(Detail::Empty) {
            let entry = Entry::parse(line).ok_or_else(unexpected)?;
            self.has_other_measures |= entry.depth == 0 && entry.text.starts_with(b"curBk");
            return snapshot.tree.push(&entry);
        }
        let (key, value) = line.split_at(memchr::memchr(b'=', line).ok_or_else(unexpected)?);
        let value = &value[1..];
        let bytes = || whole_number(value).ok_or_else(|| format!("{} is no size", quote(value)));
        match (key, value) {
            (b"time", _) => {}
            (b"mem_heap_B", _) => snapshot.heap = Some(bytes()?),
            (b"mem_heap_extra_B", _) => snapshot.extra = bytes()?,
            (b"mem_stacks_B", _) => snapshot.stacks = bytes()?,
            (b"heap_tree", b"empty") => snapshot.detail = Some(Detail::Empty),
            (b"heap_tree", b"detailed") => snapshot.detail = Some(Detail::Detailed),
            (b"heap_tree", b"peak") => snapshot.detail = Some(Detail::Peak),
            _ => return Err(unexpected()),
        }
        Ok(())
    }

    fn end_snapshot(&mut self) -> Result<(), String> {
        let Some(snapshot) = &mut self.current else { return Ok(()) };
        let (Some(heap), Some(detail)) = (snapshot.heap, snapshot.detail) else {
            return Err(format!("snapshot {} lacks mem_heap_B or heap_tree", snapshot.number));
        };
        if detail != Detail::Empty {
            snapshot.tree.finish()?;
        }
        let snapshot = self.current.take().filter(|_| !self.has_other_measures);
        if snapshot.is_some() {
            self.snapshots += 1;
            self.largest_heap = self.largest_heap.max(heap);
            let rank = |each: &Snapshot| (each.heap > Some(0), each.detail, each.heap);
            if snapshot.as_ref().map(rank) > self.best.as_ref().map(rank) {
                self.best = snapshot;
            }
        }
        Ok(())
    }

    fn add_to(&self, reading: &mut Reading) -> Result<(), String> {
        let best = self.best.as_ref().ok_or("it has no snapshot")?;
        let mut run = reading.run(Mode::HeapFlameRetained);
        let space = run.metric(&Metric::new("space", Unit::BYTES));
        best.tree.add_to(&mut run, space)?;
        if let (Some(Detail::Empty), Some(heap @ 1..)) = (best.detail, best.heap) {
            let row = run.stack_row(StackId::ROOT, LabelsId::NONE);
            run.add(row, space, heap);
        }
        self.remark(best, reading);
        Ok(())
    }

    fn remark(&self, best: &Snapshot, reading: &mut Reading) {
        let (number, heap, largest) = (best.number, best.heap.unwrap_or(0), self.largest_heap);
        match best.detail {
            _ if heap == 0 => {}
            Some(Detail::Empty) => reading.warn(
                "no snapshot of a heap in use is detailed, so its largest size has no stacks; \
                 record with --detailed-freq=1",
            ),
            Some(Detail::Detailed) if self.snapshots > 1 => reading.warn(format!(
                "no snapshot is marked as the peak, so the largest detailed one is read: \
                 snapshot {number}, with {heap} bytes; the largest of all has {largest}"
            )),
            // Massif looks for a peak only when memory is freed, and to within 1%.
            _ if largest - heap > heap / 50 => reading.warn(format!(
                "its peak snapshot has {heap} bytes of heap, but another has {largest}"
            )),
            _ => {}
        }
        if let (true, bytes @ 1..) = (self.is_heaptrack, best.tree.bytes_without_stack()) {
            reading.warn(format!(
                "heaptrack gave {bytes} bytes no stack; for all stacks, run \
                 `heaptrack_print FILE --flamegraph-cost-type peak -F out.folded`"
            ));
        }
        if self.has_other_measures {
            reading
                .warn("of the measures of --xtree-memory, only the bytes in use (curB) are read");
        }
        if best.stacks > 0 {
            reading.warn(format!("its {} bytes of thread stacks are not counted", best.stacks));
        }
        if best.tree.counts_pages() {
            reading.warn("it counts all mapped pages (--pages-as-heap), not heap blocks");
        }
        if best.tree.is_inconsistent {
            reading.warn("some entries have fewer bytes than their callers, whose bytes are used");
        }
        reading.lose_if(self.snapshots > 1, "Massif's other snapshots");
        reading.lose_if(best.extra > 0, "the allocator's overhead (mem_heap_extra_B)");
    }
}
