//! A profiler as a value. Each handle holds its profiler, so no reference into a store outlives it.

mod code;
mod counts;
mod values;

use std::fmt::{self, Display};
use std::path::Path;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::sync::{Arc, LazyLock, Mutex};

pub use code::{Branch, Call, Function, StatementProbe};
pub use counts::{Counter, OpcodeCounter};
pub use values::{HeapType, HeapValue};

use super::clock::{Clock, ZoneClock};
use super::registry::delay_forks;
use super::store::{DEFAULT, OwnedStore, Store, lock};
use super::switch::{self, COMPILED_IN, ZONES};
use super::thread::{self, Recorder};
use super::{Instrument, Interval, RecordError, Task, gather, instruments, problem, zones};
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
/// It has one stack of calls, which moves between threads with it; coroutines each get a
/// [`task`](Profiler::task). A clone is the same profiler. So is the one in each handle that it
/// gives out, and everything is freed with the last of them.
#[derive(Clone)]
pub struct Profiler {
    /// The store's switches, repeated here so that a handle reaches them with one load fewer.
    state: &'static AtomicU32,
    core: Arc<Core>,
}

struct Core {
    store: &'static Store,
    /// Made at the first event. The default profiler has one for each thread instead.
    recorder: Mutex<Option<Recorder>>,
    taken: Mutex<Interval>,
    /// Last, since the other fields point into it.
    _owner: Option<OwnedStore>,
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
        let (store, owner) = OwnedStore::new(Clock::of(clock));
        Profiler::over(store, Some(owner))
    }

    /// The default profiler: that of the free functions, [`zone!`](crate::zone) and the
    /// environment. It has a stack for each thread, and is never freed.
    pub fn global() -> Profiler {
        static GLOBAL: LazyLock<Profiler> = LazyLock::new(|| Profiler::over(&DEFAULT, None));
        switch::start();
        let _forks = delay_forks();
        GLOBAL.clone()
    }

    fn over(store: &'static Store, _owner: Option<OwnedStore>) -> Profiler {
        let core = Core { store, recorder: Mutex::default(), taken: Mutex::default(), _owner };
        Profiler { state: store.state, core: Arc::new(core) }
    }

    /// Switches on the instruments in a list, as [`enable`](super::enable) does.
    ///
    /// # Errors
    ///
    /// [`RecordError::UnknownInstrument`], which lists the known names. Nothing changes then.
    pub fn enable(&self, list: &str) -> Result<(), RecordError> {
        instruments::enable_in(self.store(), list)
    }

    /// Switches every instrument on, or all of them off. What was recorded is kept.
    pub fn set_enabled(&self, enabled: bool) {
        instruments::set_all(self.store(), enabled);
    }

    /// Whether any event would be recorded. It is one load, so an interpreter can ask on each
    /// call, and otherwise run a copy of its loop that records nothing.
    #[inline(always)]
    pub fn is_recording(&self) -> bool {
        self.is_on(u32::MAX)
    }

    /// Adds an instrument. One that holds this profiler, or a handle of it, keeps it for ever.
    ///
    /// # Errors
    ///
    /// [`RecordError::DuplicateInstrument`] if its name is taken.
    pub fn add_instrument(&self, instrument: Arc<dyn Instrument>) -> Result<(), RecordError> {
        instruments::add_to(self.store(), instrument)
    }

    /// Sets how many distinct call paths are kept, and how many functions opcodes are told apart
    /// by. Further calls go to the frame `(other)` under their last known caller, so totals stay
    /// exact. It is 65,536 at first, and 1,048,576 for each thread of the default profiler.
    pub fn set_path_limit(&self, paths: u32) {
        self.store().path_limit.store(paths.min(1 << 30), Relaxed);
    }

    /// All that was recorded so far: one profile for each mode that was ever on.
    ///
    /// # Errors
    ///
    /// The error of the first instrument that fails.
    pub fn profiles(&self) -> Result<Vec<ProfileData>, RecordError> {
        self.charge_elapsed_time();
        gather::profiles_of(self.store())
    }

    /// What was recorded since the last `take`, as an [`Interval`] gives it. It does not change
    /// what [`profiles`](Profiler::profiles) gives.
    ///
    /// # Errors
    ///
    /// None in this release: an instrument that fails is reported to
    /// [`on_problem`](super::on_problem).
    pub fn take(&self) -> Result<Vec<ProfileData>, RecordError> {
        self.charge_elapsed_time();
        Ok(problem::collecting(|problems| {
            lock(&self.core.taken).advance_in(self.store(), problems)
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

    /// A coroutine of this profiler, with no open calls.
    pub fn task(&self) -> Task {
        Task::of(Some(self.clone()))
    }

    /// A coroutine whose calls appear under those that are open now.
    pub fn child_task(&self) -> Task {
        self.task().under_open_zones()
    }

    /// Says what the innermost open call is working on, as [`note`](super::note) does.
    #[inline(always)]
    pub fn note(&self, text: impl Display) {
        if self.is_on(ZONES) {
            zones::add_note(Some(self), &text);
        }
    }

    #[inline(always)]
    fn is_on(&self, bits: u32) -> bool {
        COMPILED_IN && self.state.load(Relaxed) & bits != 0
    }

    #[inline(always)]
    pub(super) fn store(&self) -> &'static Store {
        self.core.store
    }

    /// Calls `record` with the recorder, which is made if any of `needed` is on.
    #[inline]
    fn with_recorder<T>(&self, needed: u32, record: impl FnOnce(&mut Recorder) -> T) -> Option<T> {
        if self.store().is_default() {
            return thread::with_recorder(needed, record);
        }
        let mut slot = lock(&self.core.recorder);
        if slot.is_none() {
            thread::adopt(self.store(), &mut slot, needed);
        }
        slot.as_mut().map(record)
    }

    fn charge_elapsed_time(&self) {
        self.with_recorder(0, Recorder::charge_until_now);
    }
}

/// Like [`thread::with_recorder`], for a profiler or with `None` the default one.
#[inline]
pub(super) fn with_recorder_of<T>(
    profiler: Option<&Profiler>,
    needed: u32,
    record: impl FnOnce(&mut Recorder) -> T,
) -> Option<T> {
    match profiler {
        Some(profiler) => profiler.with_recorder(needed, record),
        None => thread::with_recorder(needed, record),
    }
}

impl fmt::Debug for Profiler {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Profiler")
            .field("is_recording", &self.is_recording())
            .finish_non_exhaustive()
    }
}
