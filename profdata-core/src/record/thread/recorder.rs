//! What one thread records for one profiler, and where its time goes.

use std::mem::replace;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Acquire, Relaxed};

use hashbrown::HashMap;

use super::stack::{Path, Stack};
use crate::record::base::clock::Clock;
use crate::record::base::switch::{STATEMENT, Switches, ZONES};
use crate::record::base::system::thread_cpu_nanoseconds;
use crate::record::store::Store;
use crate::record::store::cells::Cells;
use crate::record::store::ledger::{Entry, Ledger};

const NEVER: u64 = u64::MAX;

pub struct Recorder {
    pub(super) store: Arc<Store>,
    // These three repeat the store's, to save hot paths a load.
    pub(super) store_id: u64,
    pub(super) switches: Switches,
    clock: Clock,
    pub(super) ledger: u32,
    /// By their position in the ledger. The first get the time outside zones.
    pub(super) cells: Vec<Arc<Cells>>,
    pub(super) paths: Vec<Path>,
    pub(super) children: HashMap<(u32, usize), u32>,
    /// By path.
    pub(super) notes: HashMap<u32, Vec<(Arc<str>, u32)>>,
    statements: Vec<Option<Arc<Cells>>>,
    /// By path and value type.
    pub(super) heap: HashMap<(u32, u32), u32>,
    /// By ledger and position, the cells of other threads whose values this one freed.
    pub(super) foreign: HashMap<(u32, u32), Arc<Cells>>,
    /// The number of the last zone opened. Its high bits are the ledger's.
    pub(super) serial: u64,
    /// The running task's zones, or the thread's own.
    pub(super) stack: Stack,
    /// Where time goes: to the innermost zone since `zone_since`, and likewise for statements.
    pub(super) zone_cells: u32,
    zone_since: u64,
    statement_since: u64,
    statement_deadline: Arc<AtomicU64>,
    /// The CPU time so far, and the thread's last reading with the store's `switchings` then.
    cpu_time: (u64, Option<(u64, u32)>),
}

impl Recorder {
    pub(super) fn new(store: Arc<Store>) -> Recorder {
        let mut ledger = Ledger::default();
        let (outside, statement_deadline) =
            (ledger.add(Entry::OutsideZones), ledger.statement_deadline.clone());
        statement_deadline.store(NEVER, Relaxed);
        let (clock, mut registry) = (store.clock().clone(), store.registry());
        let id = registry.ledgers.len() as u32;
        registry.ledgers.push(ledger);
        drop(registry);
        Recorder {
            store_id: store.id,
            switches: store.switches.clone(),
            store,
            clock,
            ledger: id,
            cells: vec![outside],
            paths: vec![Path::default()],
            children: HashMap::new(),
            notes: HashMap::new(),
            statements: Vec::new(),
            heap: HashMap::new(),
            foreign: HashMap::new(),
            serial: u64::from(id) << 48,
            stack: Stack::default(),
            zone_cells: 0,
            zone_since: 0,
            statement_since: 0,
            statement_deadline,
            cpu_time: (0, None),
        }
    }

    pub(super) fn leave_thread(&mut self) {
        self.exchange(&mut Stack::default());
        self.cpu_time.1 = None;
    }

    /// Makes cells, and returns their position.
    #[cold]
    pub(super) fn publish(&mut self, entry: Entry) -> u32 {
        self.cells.push(self.store.registry().ledgers[self.ledger as usize].add(entry));
        self.cells.len() as u32 - 1
    }

    #[inline(always)]
    pub(super) fn ticks(&mut self) -> u64 {
        if let Clock::ThreadCpu = self.clock { self.cpu_ticks() } else { self.clock.ticks() }
    }

    /// No other thread can read this clock when it switches, so an interval with a switch is left out.
    #[inline(never)]
    fn cpu_ticks(&mut self) -> u64 {
        let now = (thread_cpu_nanoseconds().unwrap_or(0), self.store.switchings.load(Relaxed));
        let then = self.cpu_time.1.replace(now).filter(|then| then.1 == now.1);
        let passed = then.map_or(0, |then| now.0.saturating_sub(then.0));
        self.zone_since += if self.switches.is_on(ZONES) { 0 } else { passed };
        self.cpu_time.0 += passed;
        self.cpu_time.0
    }

    /// Cycle counters on different cores may be slightly skewed, so time can seem to go back.
    #[inline(always)]
    pub(super) fn charge_zone(&mut self, ticks: u64) {
        let now = self.store.zone_time.at(ticks);
        self.cells[self.zone_cells as usize]
            .charge(now.saturating_sub(replace(&mut self.zone_since, now)));
    }

    #[inline]
    fn charge_statement(&mut self, now: u64) {
        let (mut until, running) = (now, self.stack.statement);
        if self.statement_deadline.load(Relaxed) != NEVER {
            until = now.min(self.statement_deadline.swap(NEVER, Acquire));
            self.stack.statement = None;
        }
        let since = replace(&mut self.statement_since, now);
        if let Some(statement) = running {
            self.cells_of(statement).charge(until.saturating_sub(since));
        }
    }

    /// Charges the open zone and statement up to now.
    pub fn charge_until_now(&mut self) {
        let now = self.ticks();
        self.charge_zone(now);
        self.charge_statement(now);
    }

    /// Gives the time from now on to a statement, or to none.
    #[inline(always)]
    pub fn run(&mut self, statement: Option<u32>) {
        if self.switches.is_on(STATEMENT) || self.stack.statement.is_some() {
            self.time(statement);
        }
    }

    fn time(&mut self, statement: Option<u32>) {
        let now = self.ticks();
        self.charge_statement(now);
        // That may have used up the deadline of a switch that went off just now.
        self.stack.statement = statement.filter(|_| self.switches.is_on(STATEMENT));
    }

    /// The cells of a statement, or of anything else that coverage counts.
    #[inline(always)]
    pub fn cells_of(&mut self, number: u32) -> &Cells {
        let at = number as usize;
        if self.statements.get(at).is_none_or(Option::is_none) {
            return self.add_statement(number);
        }
        self.statements[at].as_deref().expect("it was just tested")
    }

    #[cold]
    fn add_statement(&mut self, number: u32) -> &Cells {
        let position = self.publish(Entry::Statement(number));
        self.statements.resize(self.statements.len().max(number as usize + 1), None);
        self.statements[number as usize].insert(self.cells[position as usize].clone())
    }
}
