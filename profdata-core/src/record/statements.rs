//! Time and executions by statement, and coverage.

use hashbrown::HashMap;

use super::RecordError;
use super::clock::clock;
use super::problem::stored;
use super::registry::{leak, registry};
use super::switch::{self, COMPILED_IN, COVERAGE, STATEMENT};
use super::thread::{Cells, Entry, Recorder, with_recorder};
use crate::{CoverageBuilder, Mode, ProfileData, Span, TableBuilder};

/// A statement of the interpreted program.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Statement(u32);

#[derive(Default)]
pub(super) struct Shared {
    by_file: HashMap<String, HashMap<Span, Statement>>,
    count: u32,
}

impl Statement {
    /// Declares a statement, as it is compiled. One that never runs is covered with a count of 0.
    /// Equal arguments give the same statement.
    pub fn declare(file: &str, span: Span) -> Statement {
        if !COMPILED_IN {
            return Statement(0);
        }
        switch::start();
        let Shared { by_file, count } = &mut registry().statements;
        *by_file.entry_ref(file).or_default().entry(span).or_insert_with(|| {
            *count += 1;
            Statement(*count - 1)
        })
    }

    /// The statement begins. It gets this thread's time until another begins or resumes.
    #[inline(always)]
    pub fn hit(self) {
        if switch::is_on(STATEMENT | COVERAGE) {
            run(Some(self), 1);
        }
    }

    /// The statement goes on, as when a call returns into it. It gets time and no count.
    #[inline(always)]
    pub fn resume(self) {
        if switch::is_on(STATEMENT) {
            run(Some(self), 0);
        }
    }

    /// This thread leaves the interpreter, so no statement gets its time.
    #[inline(always)]
    pub fn leave() {
        if COMPILED_IN {
            run(None, 0);
        }
    }
}

fn run(statement: Option<Statement>, count: u64) {
    with_recorder(STATEMENT | COVERAGE, |recorder| {
        let cells = statement.map(|statement| recorder.cells_of(statement));
        cells.inspect(|cells| cells.count.add(count));
        let is_timed = switch::is_on(STATEMENT);
        if is_timed {
            recorder.charge_statement(recorder.clock.ticks());
        }
        recorder.stack.statement = statement.filter(|_| is_timed);
        recorder.statement_cells = cells.filter(|_| is_timed);
    });
}

impl Recorder {
    #[inline]
    pub(super) fn cells_of(&mut self, statement: Statement) -> &'static Cells {
        let index = statement.0 as usize;
        self.statements.get(index).copied().flatten().unwrap_or_else(|| {
            let cells = leak(Cells::default());
            self.publish(Entry::Statement { statement, cells });
            self.statements.resize(self.statements.len().max(index + 1), None);
            self.statements[index].insert(cells)
        })
    }
}

pub(super) fn is_in_use() -> bool {
    registry().statements.count > 0
}

pub(super) fn profile(
    mode: Mode,
    problems: &mut Vec<RecordError>,
) -> Result<ProfileData, RecordError> {
    let registry = registry();
    let mut sums = vec![(0u64, 0u64); registry.statements.count as usize];
    for entry in registry.threads.ledgers.iter().flatten() {
        if let Entry::Statement { statement, cells } = entry {
            let (ticks, count) = &mut sums[statement.0 as usize];
            (*ticks, *count) =
                (ticks.saturating_add(cells.ticks.get()), *count + cells.count.get());
        }
    }
    let declared = registry.statements.by_file.iter().flat_map(|(file, spans)| {
        spans.iter().map(|(span, statement)| (file.as_str(), *span, sums[statement.0 as usize]))
    });
    if mode == Mode::Coverage {
        let mut coverage = CoverageBuilder::new();
        declared.for_each(|(file, span, (_, count))| coverage.add_span(file, span, count));
        return Ok(coverage.build());
    }
    let mut table = TableBuilder::new(mode)?;
    for (file, span, (ticks, count)) in declared.filter(|each| each.2 != (0, 0)) {
        let values = [clock().nanoseconds(ticks), count].map(|value| stored(value, file, problems));
        table.add([file, &span.to_string()], values)?;
    }
    Ok(table.build()?)
}
