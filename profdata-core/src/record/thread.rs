//! What one thread records about zones, statements and the heap.
//!
//! A thread finds its cells through private tables and writes them without locks. The registry
//! lists the same cells, so that any thread can read them.

use std::cell::{Cell, RefCell};

use hashbrown::HashMap;

use super::clock::{Clock, clock};
use super::heap::HeapCells;
use super::registry::{Count, leak, registry};
use super::zones::{Stack, Zone};
use super::{Statement, ValueType, switch};

/// Self time and entries of a stack of zones or of a statement.
#[derive(Debug, Default)]
pub(super) struct Cells {
    pub ticks: Count,
    pub count: Count,
    /// What the global allocator charged here.
    pub rust_heap: HeapCells,
}

/// What some cells are about. A path is numbered within its thread; 0 is the empty one.
#[derive(Clone, Copy)]
pub(super) enum Entry {
    /// The next path.
    Path {
        parent: u32,
        zone: &'static Zone,
        cells: &'static Cells,
    },
    Note {
        path: u32,
        text: &'static str,
        cells: &'static Cells,
    },
    Statement {
        statement: Statement,
        cells: &'static Cells,
    },
    Heap {
        path: u32,
        kind: ValueType,
        cells: &'static HeapCells,
    },
}

#[derive(Default)]
pub(super) struct Shared {
    /// By recorder.
    pub ledgers: Vec<Vec<Entry>>,
    /// The recorders of threads that ended, which new threads go on with.
    idle: Vec<Recorder>,
}

pub(super) struct Path {
    /// Null for the empty path.
    pub zone: usize,
    pub cells: &'static Cells,
    /// The child that was entered last, or the path itself.
    pub last_child: u32,
}

pub(super) struct Recorder {
    pub id: usize,
    pub clock: &'static Clock,
    pub paths: Vec<Path>,
    pub children: HashMap<(u32, usize), u32>,
    pub notes: HashMap<u32, Vec<(&'static str, &'static Cells)>>,
    pub statements: Vec<Option<&'static Cells>>,
    pub heap: HashMap<(u32, ValueType), &'static HeapCells>,
    /// The number of the last zone opened. Its high bits tell recorders apart.
    pub serial: u64,
    /// The running task's zones, or the thread's own.
    pub stack: Stack,
    /// Where time goes: to the innermost zone since `zone_since`, and likewise for statements.
    pub zone_cells: &'static Cells,
    pub zone_since: u64,
    pub statement_cells: Option<&'static Cells>,
    pub statement_since: u64,
}

struct Owner(RefCell<Option<Recorder>>);

thread_local! {
    static OWNER: Owner = const { Owner(RefCell::new(None)) };
    /// The innermost zone's cells, apart from the rest so that the global allocator can read
    /// them at any moment.
    pub(super) static OPEN_ZONE: Cell<Option<&'static Cells>> = const { Cell::new(None) };
}

/// Calls `record` with this thread's recorder, which is made if any of `needed` is on.
/// Does nothing while the thread is ending or is already inside a recorder.
#[inline(always)]
pub(super) fn with_recorder<T>(needed: u32, record: impl FnOnce(&mut Recorder) -> T) -> Option<T> {
    let result = OWNER.try_with(
        #[inline(always)]
        |owner| {
            let mut slot = owner.0.try_borrow_mut().ok()?;
            if slot.is_none() {
                adopt(&mut slot, needed);
            }
            slot.as_mut().map(record)
        },
    );
    result.ok().flatten()
}

#[cold]
fn adopt(slot: &mut Option<Recorder>, needed: u32) {
    switch::start();
    if !switch::is_on(needed) {
        return;
    }
    let clock = clock();
    let shared = &mut registry().threads;
    *slot = Some(shared.idle.pop().unwrap_or_else(|| {
        shared.ledgers.push(Vec::new());
        let (id, outside) = (shared.ledgers.len() - 1, leak(Cells::default()));
        Recorder {
            id,
            clock,
            paths: vec![Path { zone: 0, cells: outside, last_child: 0 }],
            children: HashMap::new(),
            notes: HashMap::new(),
            statements: Vec::new(),
            heap: HashMap::new(),
            serial: (id as u64) << 48,
            stack: Stack::default(),
            zone_cells: outside,
            zone_since: 0,
            statement_cells: None,
            statement_since: 0,
        }
    }));
}

impl Recorder {
    pub fn publish(&self, entry: Entry) {
        registry().threads.ledgers[self.id].push(entry);
    }

    /// Counters on different cores may be a little apart, so time can seem to go back.
    #[inline(always)]
    pub fn charge_zone(&mut self, now: u64) {
        self.zone_cells.ticks.add(now.saturating_sub(std::mem::replace(&mut self.zone_since, now)));
    }

    #[inline]
    pub fn charge_statement(&mut self, now: u64) {
        let elapsed = now.saturating_sub(std::mem::replace(&mut self.statement_since, now));
        self.statement_cells.inspect(|cells| cells.ticks.add(elapsed));
    }

    pub fn charge_both(&mut self) {
        let now = self.clock.ticks();
        self.charge_zone(now);
        self.charge_statement(now);
    }
}

/// Brings this thread's open zone and statement up to now.
pub(super) fn charge_elapsed_time() {
    with_recorder(0, Recorder::charge_both);
}

impl Drop for Owner {
    fn drop(&mut self) {
        if let Some(mut recorder) = self.0.get_mut().take() {
            recorder.exchange(&mut Stack::default());
            registry().threads.idle.push(recorder);
        }
    }
}
