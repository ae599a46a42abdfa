//! The functions, statements and branches of a program. A handle holds its own names, and the
//! profiler learns them only when there is something to record.

use std::sync::{Arc, OnceLock};

use super::Profiler;
use crate::Span;
use crate::record::base::error::RecordError;
use crate::record::base::problem;
use crate::record::base::switch::{COMPILED_IN, COVERAGE, STATEMENT, ZONES};
use crate::record::runtime::{OTHER, Subsystem, Zone};
use crate::record::store::ledger::Site;
use crate::record::store::probes::{Construct, Probe};
use crate::record::store::{ANONYMOUS, DEFAULT};
use crate::record::thread::{self, Recorder, with_recorder};

impl Profiler {
    /// Declares a function. Keep the result with its code, and drop it with that. One with no name
    /// is `(anonymous)`. One with no file is a native function, and is not in the coverage.
    pub fn function(&self, name: &str, file: &str, line: u32) -> Function {
        let name = Arc::<str>::from(if name.is_empty() { ANONYMOUS } else { name });
        let probe = self.probe(file, Construct::Function { name, line }, !file.is_empty());
        Function {
            probe,
            site: OnceLock::new(),
            procedure: OnceLock::new(),
            profiler: self.clone(),
        }
    }

    /// Declares a statement. One that exists while coverage is on is there even if it never runs.
    pub fn statement(&self, file: &str, span: Span) -> Statement {
        Statement { probe: self.probe(file, Construct::Span(span), true), profiler: self.clone() }
    }

    /// Declares a condition with this many outcomes. `block` tells apart those of one line.
    pub fn branch(&self, file: &str, line: u32, block: u32, outcomes: u16) -> Branch {
        let probe = self.probe(file, Construct::Branch { line, block, outcomes }, true);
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
            self.with_recorder(0, |recorder| recorder.run(None));
        }
    }

    fn probe(&self, file: &str, item: Construct, is_covered: bool) -> Arc<Probe> {
        let probe = Probe::new(file, item);
        if COMPILED_IN && is_covered {
            let probes = &mut self.store().registry().probes;
            if self.is_on(COVERAGE) { _ = probes.declare(&probe) } else { probes.wait(&probe) }
        }
        probe
    }

    #[inline(always)]
    fn number(&self, probe: &Probe) -> u32 {
        #[cold]
        fn declare(profiler: &Profiler, probe: &Probe) -> u32 {
            profiler.store().registry().probes.declare(probe)
        }
        probe.number().unwrap_or_else(|| declare(self, probe))
    }

    #[inline(never)]
    fn cover(&self, probe: &Probe, outcome: u16) {
        let number = self.number(probe) + u32::from(outcome);
        self.with_recorder(COVERAGE, |recorder| recorder.cells_of(number).enter());
    }
}

/// A function of the interpreted program: a frame in flame graphs, and an item of coverage.
#[derive(Clone, Debug)]
pub struct Function {
    probe: Arc<Probe>,
    site: OnceLock<Site>,
    procedure: OnceLock<u32>,
    profiler: Profiler,
}

impl Function {
    /// Counts a call, and times it until the result is dropped.
    #[inline(always)]
    pub fn enter(&self) -> Call {
        if self.profiler.is_on(ZONES | COVERAGE) { self.open(true) } else { Call::default() }
    }

    /// Like [`enter`](Function::enter) for a generator that goes on: it gets time, and no count.
    #[inline(always)]
    pub fn resume(&self) -> Call {
        if self.profiler.is_on(ZONES) { self.open(false) } else { Call::default() }
    }

    #[inline(never)]
    fn open(&self, is_counted: bool) -> Call {
        let profiler = &self.profiler;
        if is_counted && profiler.is_on(COVERAGE) && !self.probe.file.is_empty() {
            profiler.cover(&self.probe, 0);
        }
        if !profiler.is_on(ZONES) || profiler.id == DEFAULT && !Subsystem::main().is_enabled() {
            return Call::default();
        }
        let opened = profiler.with_recorder(
            ZONES,
            #[inline(always)]
            |recorder| {
                let site = self.site.get().copied().unwrap_or_else(|| self.find_site(recorder));
                recorder.open(site, is_counted)
            },
        );
        Call { store: profiler.id, serial: serial_of(opened) }
    }

    fn name_and_line(&self) -> (&Arc<str>, u32) {
        let Construct::Function { name, line } = &self.probe.item else {
            unreachable!("it is a function")
        };
        (name, *line)
    }

    /// Past the limit on paths, a new name is not interned.
    #[cold]
    fn find_site(&self, recorder: &Recorder) -> Site {
        let ((name, line), file, may_add) =
            (self.name_and_line(), &self.probe.file, !recorder.is_full());
        let site = if self.profiler.id == DEFAULT {
            // Live viewers keep their zones for ever.
            Zone::find(Subsystem::main(), (name, file, line), may_add).map(Site::Zone)
        } else {
            let (functions, key) = (
                &mut self.profiler.store().registry().functions,
                (name.clone(), file.clone(), line),
            );
            if may_add { Some(functions.intern(key)) } else { functions.find(&key) }
                .map(Site::Function)
        };
        site.map_or(Site::Zone(&OTHER), |site| *self.site.get_or_init(|| site))
    }

    /// What opcodes are counted under in `profiler`, which need not be this function's.
    #[inline]
    pub(super) fn procedure_in(&self, profiler: &Profiler) -> u32 {
        let find = || {
            let (store, name) = (profiler.store(), self.name_and_line().0);
            let names = &mut store.registry().procedures;
            let has_room = names.all.len() < store.path_limit() || names.find(name).is_some();
            names.intern(if has_room { name.clone() } else { OTHER.name().into() }) + 1
        };
        if profiler.id == self.profiler.id { *self.procedure.get_or_init(find) } else { find() }
    }
}

/// The number of an opening, or 0 if it was not recorded.
#[inline(always)]
pub(super) fn serial_of(opened: Option<Option<u64>>) -> u64 {
    if opened == Some(None) {
        problem::report(RecordError::ZonesTooDeep);
    }
    opened.flatten().unwrap_or(0)
}

/// An open call. Dropping it ends the call and any still open inside it, as an exception does. It
/// may move between threads only inside a [`Task`](super::Task). The default is one that was not
/// recorded.
#[derive(Debug, Default)]
#[must_use = "the call ends when this is dropped"]
#[repr(C)]
pub struct Call {
    pub(super) serial: u64,
    pub(super) store: u64,
}

impl Call {
    /// If not, there is no need to keep it.
    #[inline]
    pub fn is_timed(&self) -> bool {
        self.serial != 0
    }
}

impl Drop for Call {
    #[inline(always)]
    fn drop(&mut self) {
        if COMPILED_IN && self.is_timed() {
            close(self.store, self.serial, false);
        }
    }
}

/// If it `must_be_innermost` and is not, that is reported.
#[inline(never)]
pub(super) fn close(store: u64, serial: u64, must_be_innermost: bool) {
    if with_recorder(
        store,
        0,
        #[inline(always)]
        |recorder| recorder.close_innermost(serial),
    ) != Some(true)
    {
        close_outer(store, serial, must_be_innermost);
    }
}

#[cold]
fn close_outer(store: u64, serial: u64, must_be_innermost: bool) {
    match with_recorder(store, 0, |it| (it.close_through(serial), it.may_have_closed(serial))) {
        Some((Some([Site::Zone(outer), Site::Zone(inner)]), _)) if must_be_innermost => {
            problem::report(RecordError::ZoneOutOfOrder {
                outer: outer.name(),
                inner: inner.name(),
            });
        }
        Some((Some(_), _)) => {}
        Some((None, true)) if !must_be_innermost => {}
        _ if thread::is_ending() || !thread::is_alive(store) => {}
        _ => problem::report(RecordError::ZoneNotOpen),
    }
}

/// A statement of the interpreted program.
#[derive(Clone, Debug)]
pub struct Statement {
    probe: Arc<Probe>,
    profiler: Profiler,
}

impl Statement {
    /// The statement begins. It gets this thread's time until another begins or resumes.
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
        let number = self.profiler.number(&self.probe);
        self.profiler.with_recorder(
            STATEMENT | COVERAGE,
            #[inline(always)]
            |recorder| {
                if begins {
                    recorder.cells_of(number).enter();
                }
                recorder.run(Some(number));
            },
        );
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
