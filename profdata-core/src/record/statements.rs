//! Time and executions by statement, and coverage.

use hashbrown::HashMap;

use super::RecordError;
use super::ledger::{Cursor, Entry};
use super::registry::{leak_text, registry};
use super::switch::{self, COMPILED_IN, COVERAGE, STATEMENT};
use super::thread::{Cells, Recorder, with_recorder};
use crate::{CoverageBuilder, Mode, ProfileData, Span, TableBuilder};

/// A statement of the interpreted program.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Statement(u32);

#[derive(Default)]
pub(super) struct Shared {
    by_file: HashMap<&'static str, HashMap<Span, Statement>>,
    declared: Vec<(&'static str, Span)>,
}

impl Statement {
    /// Declares a statement, as it is compiled. One that never runs is covered with a count of 0.
    /// Equal arguments give the same statement.
    pub fn declare(file: &str, span: Span) -> Statement {
        if !COMPILED_IN {
            return Statement(0);
        }
        switch::start();
        let Shared { by_file, declared } = &mut registry().statements;
        let file = by_file.get_key_value(file).map_or_else(|| leak_text(file), |known| *known.0);
        *by_file.entry(file).or_default().entry(span).or_insert_with(|| {
            declared.push((file, span));
            Statement(declared.len() as u32 - 1)
        })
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
    with_recorder(STATEMENT | COVERAGE, |recorder| {
        let cells = statement.map(|statement| recorder.cells_of(statement));
        cells.filter(|_| begins).inspect(|cells| cells.enter());
        let mut is_timed = switch::is_on(STATEMENT);
        if is_timed || recorder.statement_cells.is_some() {
            recorder.charge_statement(recorder.clock.ticks());
            // That may have used up the deadline of a switch that went off just now.
            is_timed = switch::is_on(STATEMENT);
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
            let cells = self.publish(Cells::new, |cells| Entry::Statement { statement, cells });
            self.statements.resize(self.statements.len().max(index + 1), None);
            self.statements[index].insert(cells)
        })
    }
}

pub(super) fn is_in_use() -> bool {
    !registry().statements.declared.is_empty()
}

pub(super) fn profile(
    mode: Mode,
    cursor: &mut Cursor,
    problems: &mut Vec<RecordError>,
) -> Result<ProfileData, RecordError> {
    let mut rows = Vec::new();
    {
        let registry = &mut *registry();
        let declared = &registry.statements.declared;
        if mode == Mode::Coverage {
            rows.extend(cursor.newly_declared(declared).iter().map(|&place| (place, [0, 0])));
        }
        let read = |entry| {
            let Entry::Statement { statement, cells } = entry else { return None };
            let place = declared[statement.0 as usize];
            let [time, count] = cells.read(place.0, problems);
            Some((place, [if mode == Mode::Coverage { 0 } else { time }, count]))
        };
        cursor.read_ledgers(&mut registry.threads.ledgers, read, |_, place, values| {
            rows.extend((values != [0, 0]).then_some((place, values)));
        });
    }
    if mode == Mode::Coverage {
        let mut coverage = CoverageBuilder::new();
        for ((file, span), [_, count]) in rows {
            coverage.add_span(file, span, count.unsigned_abs());
        }
        return Ok(coverage.build());
    }
    let mut table = TableBuilder::new(mode)?;
    for ((file, span), values) in rows {
        table.add([file, &span.to_string()], values)?;
    }
    Ok(table.build()?)
}
