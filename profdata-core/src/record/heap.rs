//! Allocations and frees, by stack of zones and value type.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use hashbrown::HashMap;

use super::registry::{leak, leak_text, registry};
use super::switch::{self, COMPILED_IN, HEAP};
use super::thread::{Entry, with_recorder};
use super::zones::Paths;
use super::{RecordError, allocator};
use crate::build::Draft;
use crate::keys::{LabelsId, NodeId};
use crate::mode::Shape;
use crate::{Frame, Mode, ProfileData};

/// The function in a heap summary of what is allocated while no zone is open.
const NO_ZONE: &str = "(no zone)";

/// Bytes and objects. Any thread may free, so these are shared.
#[derive(Debug, Default)]
pub(super) struct HeapCells {
    allocated: [AtomicU64; 2],
    freed: [AtomicU64; 2],
}

impl HeapCells {
    pub const fn new() -> HeapCells {
        HeapCells {
            allocated: [const { AtomicU64::new(0) }; 2],
            freed: [const { AtomicU64::new(0) }; 2],
        }
    }

    #[inline]
    pub fn allocate(&self, bytes: usize) {
        self.allocated[0].fetch_add(bytes as u64, Relaxed);
        self.allocated[1].fetch_add(1, Relaxed);
    }

    #[inline]
    pub fn free(&self, bytes: usize) {
        self.freed[0].fetch_add(bytes as u64, Release);
        self.freed[1].fetch_add(1, Release);
    }

    /// Frees are read first, so that none is seen without its allocation.
    fn read(&self, less_freed: bool) -> [i128; 2] {
        let freed =
            self.freed.each_ref().map(|count| if less_freed { count.load(Acquire) } else { 0 });
        [0, 1].map(|at| i128::from(self.allocated[at].load(Relaxed)) - i128::from(freed[at]))
    }
}

/// A kind of value on the runtime's heap, such as `list`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ValueType(u32);

pub(super) type Shared = HashMap<&'static str, ValueType>;

impl ValueType {
    /// The type of this name. This takes a lock, so keep the result.
    pub fn declare(name: &str) -> ValueType {
        if !COMPILED_IN {
            return ValueType(0);
        }
        switch::start();
        let types = &mut registry().heap;
        types.get(name).copied().unwrap_or_else(|| {
            let kind = ValueType(types.len() as u32);
            types.insert(leak_text(name), kind);
            kind
        })
    }

    /// Charges one value to the open zones. Keep the result with the value, to free it.
    #[inline(always)]
    pub fn allocate(self, bytes: usize) -> Allocation {
        Allocation { cells: if switch::is_on(HEAP) { self.charge(bytes) } else { None }, bytes }
    }

    fn charge(self, bytes: usize) -> Option<&'static HeapCells> {
        let cells = with_recorder(HEAP, |recorder| {
            let path = recorder.path();
            recorder.heap.get(&(path, self)).copied().unwrap_or_else(|| {
                let cells = leak(HeapCells::new());
                recorder.heap.insert((path, self), cells);
                recorder.publish(Entry::Heap { path, kind: self, cells });
                cells
            })
        });
        cells.inspect(|cells| cells.allocate(bytes))
    }
}

/// A live value. It stays in the retained modes until it is freed, even if this is dropped.
/// The default is one that was not recorded.
#[derive(Debug, Default)]
#[must_use = "the value stays retained until this is freed"]
#[repr(C)]
pub struct Allocation {
    cells: Option<&'static HeapCells>,
    bytes: usize,
}

impl Allocation {
    /// Takes the value off the stack that allocated it. Any thread may do this.
    #[inline(always)]
    pub fn free(self) {
        if let Some(cells) = self.cells {
            cells.free(self.bytes);
        }
    }
}

pub(super) fn is_in_use() -> bool {
    !registry().heap.is_empty() || allocator::is_in_use()
}

pub(super) fn profile(mode: Mode, _: &mut Vec<RecordError>) -> Result<ProfileData, RecordError> {
    let (ledgers, types) = {
        let registry = registry();
        let types: HashMap<_, _> =
            registry.heap.iter().map(|(name, kind)| (*kind, *name)).collect();
        (registry.threads.ledgers.clone(), types)
    };
    let mut draft = Draft::new(mode);
    add(&mut draft, (NodeId::ROOT, ""), allocator::TYPE_NAME, &allocator::OUTSIDE_ZONES);
    for ledger in &ledgers {
        let paths = Paths::of(ledger, &mut draft);
        let mut last_path = 0;
        for entry in ledger {
            let (path, kind, cells) = match *entry {
                Entry::Heap { path, kind, cells } => (path, types[&kind], cells),
                Entry::Note { path, cells, .. } => (path, allocator::TYPE_NAME, &cells.rust_heap),
                Entry::Path { cells, .. } => {
                    last_path += 1;
                    (last_path, allocator::TYPE_NAME, &cells.rust_heap)
                }
                Entry::Statement { .. } => continue,
            };
            add(&mut draft, paths.get(path), kind, cells);
        }
    }
    Ok(draft.build()?)
}

fn add(draft: &mut Draft, (node, zone): (NodeId, &str), kind: &str, cells: &HeapCells) {
    let Draft { mode, dictionary, tally } = draft;
    let values = cells.read(matches!(mode, Mode::HeapSummaryRetained | Mode::HeapFlameRetained));
    if values == [0, 0] {
        return;
    }
    let row = if mode.shape() == Shape::Tree {
        let leaf = Frame::value_type(kind).intern(dictionary);
        let leaf = dictionary.child(node, leaf);
        dictionary.tree_row(leaf, LabelsId(0))
    } else {
        dictionary.named_row(if zone.is_empty() { NO_ZONE } else { zone }, kind)
    };
    tally.add_row(row, values);
}
