//! The functions, statements and branches of a program. A handle holds its own names, and the
//! profiler learns them only when there is something to record.

use std::sync::{Arc, OnceLock};

use super::Profiler;
use crate::Span;
use crate::record::statements::{Construct, Probe};
use crate::record::switch::{COMPILED_IN, COVERAGE, STATEMENT, ZONES};
use crate::record::thread::Recorder;
use crate::record::zones::{self, Subsystem, Zone};
use crate::record::{Procedure, RecordError, problem};

impl Profiler {
    /// Declares a function. Keep the result with its code, and drop it with that. Unless `file`
    /// is empty, it is in the coverage.
    pub fn function(&self, name: &str, file: &str, line: u32) -> Function {
        let probe = Probe::new(self.store(), file, Construct::Function { name: name.into(), line });
        Function {
            probe,
            zone: OnceLock::new(),
            procedure: OnceLock::new(),
            profiler: self.clone(),
        }
    }

    /// Declares a statement. One that exists while coverage is on is there even if it never runs.
    pub fn statement(&self, file: &str, span: Span) -> StatementProbe {
        let probe = Probe::new(self.store(), file, Construct::Span(span));
        StatementProbe { probe, profiler: self.clone() }
    }

    /// Declares a condition with this many outcomes. `block` tells apart those of one line.
    pub fn branch(&self, file: &str, line: u32, block: u32, outcomes: u16) -> Branch {
        let probe = Probe::new(self.store(), file, Construct::Branch { line, block, outcomes });
        Branch { probe, outcomes, profiler: self.clone() }
    }

    /// Puts statements in the coverage at zero, if that is on: those of a file that was never
    /// loaded, or of a function that was never compiled.
    pub fn declare_statements(&self, file: &str, spans: impl IntoIterator<Item = Span>) {
        if self.is_on(COVERAGE) {
            spans.into_iter().for_each(|span| drop(self.statement(file, span)));
        }
    }

    /// The interpreter stops, so no statement gets its time.
    #[inline]
    pub fn leave_statement(&self) {
        if self.is_on(STATEMENT) {
            self.with_recorder(0, |recorder| recorder.run(None, false));
        }
    }

    fn cover(&self, probe: &Probe, outcome: u16) {
        let counted = probe.statement(self.store()).plus(outcome);
        self.with_recorder(COVERAGE, |recorder| recorder.cells_of(counted).enter());
    }
}

/// A function of the interpreted program: a frame in flame graphs, and an item of coverage.
#[derive(Clone, Debug)]
pub struct Function {
    probe: Arc<Probe>,
    zone: OnceLock<&'static Zone>,
    procedure: OnceLock<Procedure>,
    profiler: Profiler,
}

impl Function {
    /// Counts a call, and times it until the result is dropped.
    #[inline(always)]
    pub fn enter(&self) -> Call {
        if self.profiler.is_on(ZONES | COVERAGE) { self.open() } else { Call(None) }
    }

    #[inline(never)]
    fn open(&self) -> Call {
        let profiler = &self.profiler;
        if profiler.is_on(COVERAGE) && !self.probe.file.is_empty() {
            profiler.cover(&self.probe, 0);
        }
        let is_masked = || profiler.store().is_default() && !Subsystem::main().is_enabled();
        if !profiler.is_on(ZONES) || is_masked() {
            return Call(None);
        }
        let opened = profiler.with_recorder(ZONES, |recorder| recorder.open(self.zone(recorder)));
        if opened == Some(None) {
            problem::report(RecordError::ZonesTooDeep);
        }
        Call(opened.flatten().map(|serial| (serial, profiler.clone())))
    }

    #[inline]
    fn zone(&self, recorder: &Recorder) -> &'static Zone {
        self.zone.get().copied().unwrap_or_else(|| {
            let (name, line) = self.probe.function();
            let key = (Subsystem::main(), name, &*self.probe.file, line);
            // Past the limit on paths, a new name is not interned.
            let zone = zones::find(recorder.store, key, !recorder.is_full());
            zone.map_or(&zones::OTHER, |zone| *self.zone.get_or_init(|| zone))
        })
    }

    /// What opcodes are counted under in `profiler`, which need not be this function's.
    pub(super) fn procedure_in(&self, profiler: &Profiler) -> Procedure {
        let store = profiler.store();
        let find = || Procedure::find(store, self.probe.function().0, store.path_limit());
        if Arc::ptr_eq(&profiler.core, &self.profiler.core) {
            *self.procedure.get_or_init(find)
        } else {
            find()
        }
    }
}

/// An open call. Dropping it ends the call and any still open inside it, as an exception does.
/// The default is one that was not recorded.
#[derive(Debug, Default)]
#[must_use = "the call ends when this is dropped"]
pub struct Call(Option<(u64, Profiler)>);

impl Call {
    /// If not, there is no need to keep it.
    #[inline]
    pub fn is_timed(&self) -> bool {
        self.0.is_some()
    }
}

impl Drop for Call {
    #[inline(always)]
    fn drop(&mut self) {
        #[inline(never)]
        fn close(serial: u64, profiler: &Profiler) {
            profiler.with_recorder(0, |recorder| {
                _ = recorder.close_innermost(serial) || recorder.close_through(serial).is_some();
            });
        }
        if COMPILED_IN && let Some((serial, profiler)) = &self.0 {
            close(*serial, profiler);
        }
    }
}

/// A [`Statement`](crate::record::Statement) of one profiler.
#[derive(Clone, Debug)]
pub struct StatementProbe {
    probe: Arc<Probe>,
    profiler: Profiler,
}

impl StatementProbe {
    /// The statement begins. It gets the time until another begins or resumes.
    #[inline(always)]
    pub fn hit(&self) {
        if self.profiler.is_on(STATEMENT | COVERAGE) {
            self.run(true);
        }
    }

    /// The statement goes on, as when a call returns into it. It gets time and no count.
    #[inline(always)]
    pub fn resume(&self) {
        if self.profiler.is_on(STATEMENT) {
            self.run(false);
        }
    }

    #[inline(never)]
    fn run(&self, begins: bool) {
        let statement = Some(self.probe.statement(self.profiler.store()));
        self.profiler.with_recorder(STATEMENT | COVERAGE, |it| it.run(statement, begins));
    }
}

/// A condition of the interpreted program, for branch coverage.
#[derive(Clone, Debug)]
pub struct Branch {
    probe: Arc<Probe>,
    outcomes: u16,
    profiler: Profiler,
}

impl Branch {
    /// Counts one of the outcomes, which are numbered from 0.
    #[inline(always)]
    pub fn hit(&self, outcome: u16) {
        if !self.profiler.is_on(COVERAGE) {
            return;
        }
        if outcome < self.outcomes {
            self.profiler.cover(&self.probe, outcome);
        } else {
            problem::report(RecordError::UnknownOutcome { outcome, known: self.outcomes });
        }
    }
}
