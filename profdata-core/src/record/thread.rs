//! What one thread records about zones, statements and the heap.
//!
//! A thread finds its cells through thread-local hash tables and updates them without locks. The
//! registry lists the same cells, so that any thread can read them.

use std::cell::{Cell, RefCell};
use std::mem::ManuallyDrop;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use hashbrown::HashMap;

use super::clock::Clock;
use super::heap::HeapCells;
use super::ledger::{Dirty, Entry, Ledger};
use super::problem::stored;
use super::registry::{Count, registry};
use super::store::{DEFAULT, Store};
use super::zones::Stack;
use super::{RecordError, ValueType, switch};

/// Self time and entries of a stack of zones or of a statement.
#[derive(Debug)]
pub(super) struct Cells {
    ticks: Count,
    count: Count,
    /// What the global allocator charged here.
    pub rust_heap: HeapCells,
}

impl Cells {
    pub fn new(dirty: &'static Dirty) -> Cells {
        Cells { ticks: Count::default(), count: Count::default(), rust_heap: HeapCells::new(dirty) }
    }

    #[inline(always)]
    pub fn enter(&self) {
        self.count.inc();
        self.rust_heap.dirty.set();
    }

    #[inline(always)]
    fn charge(&self, ticks: u64) {
        self.ticks.add(ticks);
        self.rust_heap.dirty.set();
    }

    /// Nanoseconds and entries.
    pub fn read(&self, store: &Store, name: &str, problems: &mut Vec<RecordError>) -> [i64; 2] {
        [store.clock().nanoseconds(self.ticks.get()), self.count.get()]
            .map(|value| stored(value, name, problems))
    }
}

const NEVER: u64 = u64::MAX;

#[derive(Default)]
pub(super) struct Shared {
    /// By recorder.
    pub ledgers: Vec<Ledger>,
    statement_deadlines: Vec<&'static AtomicU64>,
    /// The recorders of threads that ended, which new threads reuse.
    idle: Vec<Recorder>,
}

impl Shared {
    /// Ends every thread's running statement at `now`.
    pub fn end_statements(&self, now: u64) {
        self.statement_deadlines.iter().for_each(|deadline| _ = deadline.fetch_min(now, Release));
    }
}

pub(super) struct Path {
    /// Null for the empty path.
    pub zone: usize,
    pub cells: &'static Cells,
    /// The child that was entered last, or the path itself.
    pub last_child: u32,
}

pub(super) struct Recorder {
    pub store: &'static Store,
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
    /// When statements were switched off, if that happened since `statement_since`.
    statement_deadline: &'static AtomicU64,
}

struct Owner(RefCell<Option<Recorder>>);

thread_local! {
    static OWNER: Owner = const { Owner(RefCell::new(None)) };
    /// The recorder once `OWNER` is destroyed: in later destructors, and in `atexit` handlers.
    static LATE: ManuallyDrop<RefCell<Option<Recorder>>> =
        const { ManuallyDrop::new(RefCell::new(None)) };
    /// The innermost zone's cells, apart from the rest so that the global allocator can read
    /// them at any moment.
    pub(super) static OPEN_ZONE: Cell<Option<&'static Cells>> = const { Cell::new(None) };
}

/// Calls `record` with this thread's recorder, which is made if any of `needed` is on.
/// Does nothing while the thread is already inside a recorder.
#[inline(always)]
pub(super) fn with_recorder<T>(needed: u32, record: impl FnOnce(&mut Recorder) -> T) -> Option<T> {
    if is_ending() {
        return with_late_recorder(needed, record);
    }
    let result = OWNER.try_with(
        #[inline(always)]
        |owner| {
            let mut slot = owner.0.try_borrow_mut().ok()?;
            if slot.is_none() {
                adopt(&DEFAULT, &mut slot, needed);
            }
            slot.as_mut().map(record)
        },
    );
    result.ok().flatten()
}

/// Whether this thread's first recorder is gone, and the zones that were open with it.
#[inline(always)]
pub(super) fn is_ending() -> bool {
    OWNER.try_with(|_| ()).is_err()
}

/// No thread-local destructor will release this recorder, so it is kept only while something is
/// open.
#[cold]
#[inline(never)]
fn with_late_recorder<T>(needed: u32, record: impl FnOnce(&mut Recorder) -> T) -> Option<T> {
    LATE.with(|late| {
        let mut slot = late.try_borrow_mut().ok()?;
        if slot.is_none() {
            adopt(&DEFAULT, &mut slot, needed);
        }
        let result = slot.as_mut().map(record);
        if let Some(recorder) = slot.take_if(|recorder| recorder.stack.is_idle()) {
            registry().threads.idle.push(recorder);
        }
        result
    })
}

#[cold]
pub(super) fn adopt(store: &'static Store, slot: &mut Option<Recorder>, needed: u32) {
    if store.is_default() && needed != 0 {
        switch::start();
    }
    if !store.is_on(needed) {
        return;
    }
    let clock = store.clock();
    let shared = &mut store.registry().threads;
    *slot = Some(shared.idle.pop().unwrap_or_else(|| {
        let (id, statement_deadline) = (shared.ledgers.len(), store.keep(AtomicU64::new(NEVER)));
        shared.ledgers.push(Ledger::default());
        shared.statement_deadlines.push(statement_deadline);
        let outside = store.keep(Cells::new(Dirty::new(store)));
        Recorder {
            store,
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
            statement_deadline,
        }
    }));
}

impl Recorder {
    /// Makes cells and lists them in this recorder's ledger.
    pub fn publish<T: Send + Sync>(
        &self,
        new: fn(&'static Dirty) -> T,
        entry: impl FnOnce(&'static T) -> Entry,
    ) -> &'static T {
        self.store.registry().threads.ledgers[self.id].add(self.store, new, entry)
    }

    /// Cycle counters on different cores may be slightly skewed, so time can seem to go back.
    #[inline(always)]
    pub fn charge_zone(&mut self, ticks: u64) {
        let now = self.store.zone_time.at(ticks);
        self.zone_cells.charge(now.saturating_sub(std::mem::replace(&mut self.zone_since, now)));
    }

    #[inline]
    pub fn charge_statement(&mut self, now: u64) {
        let (mut until, cells) = (now, self.statement_cells);
        if self.statement_deadline.load(Relaxed) != NEVER {
            until = now.min(self.statement_deadline.swap(NEVER, Acquire));
            (self.statement_cells, self.stack.statement) = (None, None);
        }
        let since = std::mem::replace(&mut self.statement_since, now);
        cells.inspect(|cells| cells.charge(until.saturating_sub(since)));
    }

    pub fn charge_both(&mut self, now: u64) {
        self.charge_zone(now);
        self.charge_statement(now);
    }

    /// Charges the open zone and statement up to now, before a profile is made.
    pub fn charge_until_now(&mut self) {
        self.charge_both(self.clock.peek());
    }
}

/// Brings this thread's open zone and statement up to now.
pub(super) fn charge_elapsed_time() {
    with_recorder(0, Recorder::charge_until_now);
}

impl Drop for Owner {
    fn drop(&mut self) {
        if let Some(mut recorder) = self.0.get_mut().take() {
            recorder.exchange(&mut Stack::default());
            registry().threads.idle.push(recorder);
        }
    }
}
