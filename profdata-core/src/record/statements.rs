//! Time and executions by statement, and coverage.

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::sync::{Arc, Weak};

use hashbrown::HashMap;

use super::RecordError;
use super::ledger::{Cursor, Entry};
use super::store::{DEFAULT, Store};
use super::switch::{self, COMPILED_IN, COVERAGE, STATEMENT};
use super::thread::{Cells, Recorder, with_recorder};
use crate::{CoverageBuilder, Mode, ProfileData, Span, TableBuilder};

/// A statement of the interpreted program.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Statement(u32);

/// What coverage counts. Each has a [`Statement`]'s number, and a branch one for each outcome.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) enum Construct {
    Span(Span),
    Function { name: Arc<str>, line: u32 },
    Branch { line: u32, block: u32, outcomes: u16 },
}

/// A construct in the source that is registered lazily, once there is something to record.
#[derive(Debug)]
pub(super) struct Probe {
    pub file: Box<str>,
    item: Construct,
    number: AtomicU32,
}

const NO_NUMBER: u32 = u32::MAX;

impl Probe {
    pub fn new(store: &Store, file: &str, item: Construct) -> Arc<Probe> {
        let is_covered = !file.is_empty() || !matches!(item, Construct::Function { .. });
        let probe = Arc::new(Probe { file: file.into(), item, number: AtomicU32::new(NO_NUMBER) });
        if COMPILED_IN && is_covered {
            let shared = &mut store.registry().statements;
            if store.is_on(COVERAGE) {
                shared.declare_probe(store, &probe);
            } else {
                shared.wait(&probe);
            }
        }
        probe
    }

    #[inline]
    pub fn statement(&self, store: &Store) -> Statement {
        match self.number.load(Relaxed) {
            NO_NUMBER => store.registry().statements.declare_probe(store, self),
            number => Statement(number),
        }
    }

    /// The name and the line, if it is a function.
    pub fn function(&self) -> (&str, u32) {
        if let Construct::Function { name, line } = &self.item { (name, *line) } else { ("", 0) }
    }
}

#[derive(Default)]
pub(super) struct Shared {
    by_file: HashMap<&'static str, HashMap<Construct, Statement>>,
    /// With the outcome, for a branch.
    declared: Vec<(&'static str, Construct, u16)>,
    /// Probes made while coverage was off. Those still alive when it is switched on are registered
    /// then.
    waiting: Vec<Weak<Probe>>,
}

impl Shared {
    fn declare(&mut self, store: &Store, file: &str, item: &Construct) -> Statement {
        let Shared { by_file, declared, .. } = self;
        let file = by_file.get_key_value(file).map_or_else(|| store.keep_text(file), |it| *it.0);
        *by_file.entry(file).or_default().entry(item.clone()).or_insert_with(|| {
            let first = Statement(declared.len() as u32);
            let outcomes =
                if let Construct::Branch { outcomes, .. } = item { *outcomes } else { 1 };
            declared.extend((0..outcomes).map(|outcome| (file, item.clone(), outcome)));
            first
        })
    }

    fn declare_probe(&mut self, store: &Store, probe: &Probe) -> Statement {
        let statement = self.declare(store, &probe.file, &probe.item);
        probe.number.store(statement.0, Relaxed);
        statement
    }

    fn wait(&mut self, probe: &Arc<Probe>) {
        if self.waiting.len() == self.waiting.capacity() {
            self.waiting.retain(|probe| probe.strong_count() > 0);
            // Leaves as much spare capacity again, so that sweeping takes amortized constant time.
            self.waiting.shrink_to(2 * self.waiting.len() + 16);
            self.waiting.reserve_exact(self.waiting.len() + 16);
        }
        self.waiting.push(Arc::downgrade(probe));
    }

    pub fn declare_waiting(&mut self, store: &Store) {
        for probe in std::mem::take(&mut self.waiting).iter().filter_map(Weak::upgrade) {
            self.declare_probe(store, &probe);
        }
    }
}

impl Statement {
    /// Declares a statement, as it is compiled. One that never runs is covered with a count of 0.
    /// Equal arguments give the same statement.
    pub fn declare(file: &str, span: Span) -> Statement {
        if !COMPILED_IN {
            return Statement(0);
        }
        switch::start();
        DEFAULT.registry().statements.declare(&DEFAULT, file, &Construct::Span(span))
    }

    /// The number of a branch's later outcome.
    pub(super) fn plus(self, outcome: u16) -> Statement {
        Statement(self.0 + u32::from(outcome))
    }

    /// The statement begins. It gets this thread's time until another begins or resumes.
    #[inline(always)]
    pub fn hit(self) {
        if switch::is_on(STATEMENT | COVERAGE) {
            run(Some(self), true);
        }
    }

    /// The statement goes on, as when a call returns into it. It gets time and no count.
    #[inline(always)]
    pub fn resume(self) {
        if switch::is_on(STATEMENT) {
            run(Some(self), false);
        }
    }

    /// This thread leaves the interpreter, so no statement gets its time.
    #[inline(always)]
    pub fn leave() {
        if COMPILED_IN {
            run(None, false);
        }
    }
}

fn run(statement: Option<Statement>, begins: bool) {
    with_recorder(STATEMENT | COVERAGE, |recorder| recorder.run(statement, begins));
}

impl Recorder {
    #[inline]
    pub(super) fn run(&mut self, statement: Option<Statement>, begins: bool) {
        let cells = statement.map(|statement| self.cells_of(statement));
        cells.filter(|_| begins).inspect(|cells| cells.enter());
        let mut is_timed = self.store.is_on(STATEMENT);
        if is_timed || self.statement_cells.is_some() {
            self.charge_statement(self.clock.ticks());
            // That may have used up the deadline of a switch that went off just now.
            is_timed = self.store.is_on(STATEMENT);
        }
        self.stack.statement = statement.filter(|_| is_timed);
        self.statement_cells = cells.filter(|_| is_timed);
    }

    #[inline]
    pub(super) fn cells_of(&mut self, statement: Statement) -> &'static Cells {
        let index = statement.0 as usize;
        self.statements.get(index).copied().flatten().unwrap_or_else(|| {
            let cells = self.publish(Cells::new, |cells| Entry::Statement { statement, cells });
            self.statements.resize(self.statements.len().max(index + 1), None);
            self.statements[index].insert(cells)
        })
    }
}

pub(super) fn is_in_use(store: &Store) -> bool {
    !store.registry().statements.declared.is_empty()
}

pub(super) fn profile(
    store: &Store,
    mode: Mode,
    cursor: &mut Cursor,
    problems: &mut Vec<RecordError>,
) -> Result<ProfileData, RecordError> {
    let mut rows = Vec::new();
    {
        let registry = &mut *store.registry();
        let declared = &registry.statements.declared;
        if mode == Mode::Coverage {
            rows.extend(
                cursor.newly_declared(declared).iter().map(|place| (place.clone(), [0, 0])),
            );
        }
        let read = |entry| {
            let Entry::Statement { statement, cells } = entry else { return None };
            let place = &declared[statement.0 as usize];
            let [time, count] = cells.read(store, place.0, problems);
            Some((place, [if mode == Mode::Coverage { 0 } else { time }, count]))
        };
        cursor.read_ledgers(&mut registry.threads.ledgers, read, |_, place, values| {
            rows.extend((values != [0, 0]).then(|| (place.clone(), values)));
        });
    }
    if mode == Mode::Coverage {
        let (mut coverage, mut evaluated) = (CoverageBuilder::new(), hashbrown::HashSet::new());
        for ((file, item, outcome), [_, count]) in rows {
            let count = count.unsigned_abs();
            match item {
                Construct::Span(span) => coverage.add_span(file, span, count),
                Construct::Function { name, line } => {
                    coverage.add_function(file, &name, (line, 0), count)
                }
                Construct::Branch { line, block, outcomes } => {
                    let mut add = |outcome: u16, count| {
                        let (block, outcome) = (block.to_string(), outcome.to_string());
                        coverage.add_branch(file, line, (&block, &outcome), count);
                    };
                    add(outcome, Some(count).filter(|&count| count > 0));
                    // Once a condition is evaluated, its other outcomes are 0 and not unknown.
                    if count > 0 && evaluated.insert((file, line, block, outcomes)) {
                        (0..outcomes).for_each(|other| add(other, Some(0)));
                    }
                }
            }
        }
        return Ok(coverage.build());
    }
    let mut table = TableBuilder::new(mode)?;
    for ((file, item, _), values) in rows {
        if let Construct::Span(span) = item {
            table.add([file, &span.to_string()], values)?;
        }
    }
    Ok(table.build()?)
}
