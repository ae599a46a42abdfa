//! Allocations and frees, by stack of zones and value type.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use hashbrown::HashMap;

use super::ledger::{Cursor, Dirty, Entry};
use super::store::{DEFAULT, Store};
use super::switch::{self, COMPILED_IN, HEAP};
use super::thread::{Recorder, with_recorder};
use super::zones::Paths;
use super::{RecordError, allocator};
use crate::build::{Draft, LabelsId};
use crate::{Frame, Mode, ProfileData};

/// The function in a heap summary of what is allocated while no zone is open.
const NO_ZONE: &str = "(no zone)";

/// Bytes and objects. Any thread may free, so these are shared.
#[derive(Debug)]
pub(super) struct HeapCells {
    pub dirty: &'static Dirty,
    allocated: [AtomicU64; 2],
    freed: [AtomicU64; 2],
}

impl HeapCells {
    pub const fn new(dirty: &'static Dirty) -> HeapCells {
        HeapCells {
            dirty,
            allocated: [const { AtomicU64::new(0) }; 2],
            freed: [const { AtomicU64::new(0) }; 2],
        }
    }

    #[inline]
    pub fn allocate(&self, bytes: usize) {
        self.allocated[0].fetch_add(bytes as u64, Relaxed);
        self.allocated[1].fetch_add(1, Relaxed);
        self.dirty.set();
    }

    #[inline]
    pub fn free(&self, bytes: usize) {
        self.freed[0].fetch_add(bytes as u64, Release);
        self.freed[1].fetch_add(1, Release);
        self.dirty.set();
    }

    /// Frees are read first, so that none is seen without its allocation.
    fn read(&self, less_freed: bool) -> [i64; 2] {
        let freed =
            self.freed.each_ref().map(|count| if less_freed { count.load(Acquire) } else { 0 });
        [0, 1].map(|at| {
            self.allocated[at].load(Relaxed).wrapping_sub(freed[at]).try_into().unwrap_or(i64::MAX)
        })
    }
}

/// A kind of value on the runtime's heap, such as `list`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ValueType(u32);

#[derive(Default)]
pub(super) struct Shared {
    by_name: HashMap<&'static str, ValueType>,
    names: Vec<&'static str>,
}

impl ValueType {
    /// The type of this name. This takes a lock, so keep the result.
    pub fn declare(name: &str) -> ValueType {
        switch::start();
        ValueType::declare_in(&DEFAULT, name)
    }

    pub(super) fn declare_in(store: &Store, name: &str) -> ValueType {
        if !COMPILED_IN {
            return ValueType(0);
        }
        let Shared { by_name, names } = &mut store.registry().heap;
        by_name.get(name).copied().unwrap_or_else(|| {
            let (kind, name) = (ValueType(names.len() as u32), store.keep_text(name));
            by_name.insert(name, kind);
            names.push(name);
            kind
        })
    }

    /// Charges one value to the open zones. Keep the result with the value, to free it.
    #[inline(always)]
    pub fn allocate(self, bytes: usize) -> Allocation {
        if switch::is_on(HEAP) { self.charge(bytes) } else { Allocation::default() }
    }

    fn charge(self, bytes: usize) -> Allocation {
        with_recorder(HEAP, |recorder| recorder.allocate(self, bytes)).unwrap_or_default()
    }
}

impl Recorder {
    #[inline]
    pub(super) fn allocate(&mut self, kind: ValueType, bytes: usize) -> Allocation {
        let path = self.path();
        let cells = self.heap.get(&(path, kind)).copied().unwrap_or_else(|| {
            let cells = self.publish(HeapCells::new, |cells| Entry::Heap { path, kind, cells });
            self.heap.insert((path, kind), cells);
            cells
        });
        cells.allocate(bytes);
        Allocation { cells: Some(cells), bytes }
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
    #[doc(hidden)]
    pub fn into_raw(self) -> (*const (), usize) {
        (self.cells.map_or(std::ptr::null(), |cells| std::ptr::from_ref(cells).cast()), self.bytes)
    }

    /// # Safety
    /// `cells` is null, or came from [`Allocation::into_raw`].
    #[doc(hidden)]
    #[allow(unsafe_code)]
    pub unsafe fn from_raw(cells: *const (), bytes: usize) -> Allocation {
        // SAFETY: by this function's condition, it was such a reference.
        Allocation { cells: unsafe { cells.cast::<HeapCells>().as_ref() }, bytes }
    }

    /// The value now has this size. It stays one object of the stack that allocated it, which is
    /// charged for any growth.
    #[inline]
    pub fn resize(&mut self, bytes: usize) {
        if let Some(cells) = self.cells {
            let old = std::mem::replace(&mut self.bytes, bytes);
            let count = if bytes > old { &cells.allocated[0] } else { &cells.freed[0] };
            count.fetch_add(bytes.abs_diff(old) as u64, Release);
            cells.dirty.set();
        }
    }

    /// Takes the value off the stack that allocated it. Any thread may do this.
    #[inline(always)]
    pub fn free(self) {
        if let Some(cells) = self.cells {
            cells.free(self.bytes);
        }
    }
}

pub(super) fn is_in_use(store: &Store) -> bool {
    !store.registry().heap.names.is_empty() || (store.is_default() && allocator::is_in_use())
}

pub(super) fn profile(
    store: &Store,
    mode: Mode,
    cursor: &mut Cursor,
    _: &mut Vec<RecordError>,
) -> Result<ProfileData, RecordError> {
    let less_freed = matches!(mode, Mode::HeapSummaryRetained | Mode::HeapFlameRetained);
    let mut outside = [0; 2];
    if store.is_default() {
        let now = allocator::OUTSIDE_ZONES.read(less_freed);
        cursor.read_array(0, now.into_iter(), |at, change| outside[at] = change);
    }

    let (mut paths, mut rows) = (Paths::default(), Vec::new());
    {
        let registry = &mut *store.registry();
        let read = |entry| match entry {
            Entry::Heap { path, kind, cells } => {
                Some(((path, registry.heap.names[kind.0 as usize]), cells.read(less_freed)))
            }
            Entry::Zone { path, cells, .. } => {
                Some(((path, allocator::TYPE_NAME), cells.rust_heap.read(less_freed)))
            }
            Entry::Statement { .. } => None,
        };
        cursor.read_ledgers(&mut registry.threads.ledgers, read, |ledger, (path, kind), values| {
            if values != [0, 0] {
                rows.push((paths.copy(ledger, path), kind, values));
            }
        });
    }
    let mut draft = Draft::standard(mode);
    let mut run = draft.run();
    let stacks = paths.intern(&mut run);
    let outside = (outside != [0, 0]).then_some((0, allocator::TYPE_NAME, outside));
    let rows = rows.into_iter().map(|(path, kind, values)| (path, kind, values.map(i128::from)));
    for (path, kind, values) in rows.chain(outside) {
        let (stack, zone) = stacks[path];
        let row = if mode.is_call_tree() {
            let leaf = run.frame(Frame::value_type(kind));
            let stack = run.call(stack, leaf);
            run.stack_row(stack, LabelsId::NONE)
        } else {
            run.table_row(if zone.is_empty() { NO_ZONE } else { zone }, kind)
        };
        run.add_all(row, values);
    }
    Ok(draft.build()?)
}
