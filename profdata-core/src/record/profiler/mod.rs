//! A profiler and its handles.

mod code;
mod counts;
mod task;
mod values;
mod zone;

use std::fmt::{self, Display};
use std::path::Path;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex, OnceLock};

pub use code::{Branch, Call, Function, Statement};
pub use counts::{Counter, OpcodeCounter};
pub use task::Task;
pub use values::{HeapType, HeapValue};
pub use zone::{ZoneGuard, add_backend, note};

use super::base::clock::{Clock, ZoneClock};
use super::base::error::RecordError;
use super::base::forks::{delay_forks, lock};
use super::base::problem;
use super::base::switch::{self, COMPILED_IN, Choice, Switches, ZONES};
use super::gather::{Instrument, Instruments, Interval};
use super::store::Store;
use super::thread::{self, Recorder};
use crate::ProfileData;

/// All that one VM, or one request, records.
///
/// ```
/// use profdata_core::record::Profiler;
///
/// let profiler = Profiler::new();
/// profiler.enable("time-flame")?;
/// let main = profiler.function("main", "main.star", 1);
/// drop(main.enter());
/// let _profiles = profiler.take()?;
/// # Ok::<(), profdata_core::record::RecordError>(())
/// ```
///
/// Each thread has its own stack of calls. A coroutine, or a VM that changes threads while calls are
/// open, runs in a [`task`](Profiler::task). A clone is the same profiler, and everything is freed
/// with the last of its clones and handles.
#[derive(Clone)]
pub struct Profiler {
    // These two repeat the store's, to save hot paths a load.
    switches: Switches,
    id: u64,
    core: Arc<Core>,
}

struct Core {
    instruments: Instruments,
    taken: Mutex<Interval>,
}

impl Drop for Core {
    fn drop(&mut self) {
        self.instruments.store.switches.set(u32::MAX, false);
        thread::retire(self.instruments.store.id);
    }
}

impl Default for Profiler {
    fn default() -> Profiler {
        Profiler::new()
    }
}

impl Profiler {
    /// A profiler with everything off, whatever the environment says.
    pub fn new() -> Profiler {
        Profiler::with_clock(ZoneClock::Wall)
    }

    /// Like [`new`](Profiler::new), with another clock for calls and statements.
    pub fn with_clock(clock: ZoneClock) -> Profiler {
        // Until then, C's inline tests pass.
        switch::start();
        Profiler::over(Arc::new(Store::new(Clock::of(clock))), &Choice::default())
    }

    /// The default profiler: that of [`zone!`](crate::zone) and the other statics, of the
    /// environment, and of [`save`](crate::record::save). It is never freed.
    pub fn global() -> Profiler {
        static GLOBAL: OnceLock<Profiler> = OnceLock::new();
        let global = GLOBAL.get().unwrap_or_else(|| {
            let (store, _forks) = (Store::global().clone(), delay_forks());
            GLOBAL.get_or_init(|| Profiler::over(store, &switch::start().choice))
        });
        global.clone()
    }

    fn over(store: Arc<Store>, choice: &Choice) -> Profiler {
        thread::admit(&store);
        let (switches, id) = (store.switches.clone(), store.id);
        let core = Core { instruments: Instruments::new(store, choice), taken: Mutex::default() };
        Profiler { switches, id, core: Arc::new(core) }
    }

    /// Switches on the instruments in a list such as `bytecode,time-flame`, or `all` of them.
    ///
    /// # Errors
    ///
    /// [`RecordError::UnknownInstrument`], which lists the known names. Nothing changes then.
    pub fn enable(&self, list: &str) -> Result<(), RecordError> {
        self.switching(|instruments| instruments.enable(Choice::parse(list)))
    }

    /// Switches every instrument on, or all of them off. What was recorded is kept.
    ///
    /// Switching off ends each thread's running statement and sequence of opcodes. Calls, zones,
    /// type checks and locks that are open get no time until recording is on again.
    pub fn set_enabled(&self, enabled: bool) {
        self.switching(|instruments| instruments.set_all(enabled));
    }

    /// A thread's CPU clock leaves out an interval with a switch in it, so this one's is kept short.
    fn switching<T>(&self, switch: impl FnOnce(&Instruments) -> T) -> T {
        self.with_recorder(0, Recorder::charge_until_now);
        let result = switch(self.instruments());
        self.with_recorder(0, Recorder::charge_until_now);
        result
    }

    /// Whether any event would be recorded. It is one load, so an interpreter can ask on each
    /// call, and otherwise run a copy of its loop that records nothing.
    #[inline(always)]
    pub fn is_recording(&self) -> bool {
        self.is_on(u32::MAX)
    }

    /// The names that [`enable`](Profiler::enable) takes, as for a runtime's `--help`.
    pub fn instrument_names(&self) -> Vec<String> {
        self.instruments().names()
    }

    /// Adds an instrument, which is switched on at once if it was already asked for. One that holds
    /// this profiler, or a handle of it, keeps it for ever.
    ///
    /// # Errors
    ///
    /// [`RecordError::DuplicateInstrument`] if its name is taken.
    pub fn add_instrument(&self, instrument: Arc<dyn Instrument>) -> Result<(), RecordError> {
        self.instruments().add(instrument)
    }

    /// Sets how many distinct call paths are kept, and how many functions opcodes are told apart
    /// by. Further calls go to the frame `(other)` under their last known caller, so totals stay
    /// exact. For each thread it is 65,536 at first, or 1,048,576 in the default profiler.
    pub fn set_path_limit(&self, paths: u32) {
        self.store().path_limit.store(paths.min(1 << 30), Relaxed);
    }

    /// Sets how many notes are kept: different ones for each call path, and in all for one call.
    /// It is 10 at first, or in the default profiler `PROFDATA_NOTE_LIMIT`.
    pub fn set_note_limit(&self, notes: u16) {
        self.store().note_limit.store(notes, Relaxed);
    }

    /// All that was recorded so far: one profile for each mode that was ever on. What is still
    /// running on another thread counts up to that thread's last event.
    ///
    /// # Errors
    ///
    /// The error of the first instrument that fails.
    pub fn profiles(&self) -> Result<Vec<ProfileData>, RecordError> {
        let (profiles, failures) = problem::collecting(|problems| {
            Interval::default().gather(self.instruments(), problems)
        });
        failures.into_iter().next().map_or(Ok(profiles), |(_, error)| Err(error))
    }

    /// What was recorded since the last `take`. Levels, such as the retained heap and gauges, are
    /// given as changes, and peaks as they are now. It does not change what
    /// [`profiles`](Profiler::profiles) gives, or what is saved.
    ///
    /// # Errors
    ///
    /// None in this release: an instrument that fails is reported to
    /// [`on_problem`](super::on_problem), and a later call makes up for it.
    pub fn take(&self) -> Result<Vec<ProfileData>, RecordError> {
        Ok(problem::collecting(|problems| {
            lock(&self.core.taken).advance(self.instruments(), problems)
        }))
    }

    /// Replaces the file at `path` with all that was recorded so far.
    ///
    /// # Errors
    ///
    /// As for [`profiles`](Profiler::profiles), or [`RecordError::Profile`] if the file cannot be
    /// written.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<(), RecordError> {
        if !COMPILED_IN {
            return Ok(());
        }
        let mut profiles = self.profiles()?;
        if profiles.is_empty() {
            profiles.push(ProfileData::none());
        }
        Ok(ProfileData::write_all(&profiles, path)?)
    }

    /// Says what the innermost open call is working on, as [`note`] does.
    #[inline(always)]
    pub fn note(&self, text: impl Display) {
        if self.is_on(ZONES) {
            thread::add_note(self.id, &text);
        }
    }

    #[inline(always)]
    fn is_on(&self, bits: u32) -> bool {
        self.switches.is_on(bits)
    }

    pub(super) fn instruments(&self) -> &Instruments {
        &self.core.instruments
    }

    #[inline(always)]
    pub(super) fn store(&self) -> &Store {
        &self.core.instruments.store
    }

    #[inline(always)]
    fn with_recorder<T>(&self, needed: u32, record: impl FnOnce(&mut Recorder) -> T) -> Option<T> {
        thread::with_recorder(self.id, needed, record)
    }
}

impl fmt::Debug for Profiler {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Profiler")
            .field("is_recording", &self.is_recording())
            .finish_non_exhaustive()
    }
}
