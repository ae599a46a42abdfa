//! Each thread has a recorder for each profiler that it uses, and finds it without a lock.
//!
//! What outlasts an event, such as an open call, holds its store's id and no reference. A thread
//! that ends hands its recorders over to later threads.

mod allocator;
mod heap;
mod notes;
mod recorder;
mod stack;

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::mem::ManuallyDrop;
use std::sync::Arc;

pub use allocator::{OUTSIDE_ZONES, TrackingAllocator, is_tracking};
pub use heap::Charged;
pub use notes::add_note;
pub use recorder::Recorder;
pub use stack::Stack;

use super::base::forks::Global;
use super::store::{DEFAULT, Store};

/// A store that is alive, and the recorders of threads that ended.
type Admitted = (Arc<Store>, Vec<Recorder>);

static STORES: Global<BTreeMap<u64, Admitted>> = Global::new();

/// Lets threads record into a store, until it is retired.
pub fn admit(store: &Arc<Store>) {
    STORES.lock().entry(store.id).or_insert_with(|| (store.clone(), Vec::new()));
}

/// Other threads drop their recorders of it when they have made enough new ones, or end.
pub fn retire(id: u64) {
    let _freed_without_the_lock = STORES.lock().remove(&id);
    with_local(|local| local.remove(id));
}

pub fn is_alive(id: u64) -> bool {
    STORES.lock().contains_key(&id)
}

struct Local {
    /// The default profiler's, and that of the other one that was used last.
    recent: [Option<Recorder>; 2],
    others: BTreeMap<u64, Recorder>,
    sweep_at: usize,
}

thread_local! {
    static LOCAL: RefCell<Local> = const { RefCell::new(Local::EMPTY) };
    /// Takes over once `LOCAL` is destroyed: in later destructors, and in `atexit` handlers.
    static LATE: ManuallyDrop<RefCell<Local>> = const { ManuallyDrop::new(RefCell::new(Local::EMPTY)) };
}

/// Calls `record` with this thread's recorder for a store, which is made if any of `needed` is on.
/// Does nothing while the thread is already inside a recorder.
#[inline(always)]
pub fn with_recorder<T>(
    id: u64,
    needed: u32,
    record: impl FnOnce(&mut Recorder) -> T,
) -> Option<T> {
    with_local(
        #[inline(always)]
        |local| {
            let slot = usize::from(id != DEFAULT);
            if let Some(recorder) = local.recent[slot].as_mut().filter(|it| it.store_id == id) {
                return Some(record(recorder));
            }
            local.bring(id, needed, record)
        },
    )
    .flatten()
}

#[inline(always)]
fn with_local<T>(work: impl FnOnce(&mut Local) -> T) -> Option<T> {
    if is_ending() {
        return with_late(work);
    }
    LOCAL
        .try_with(
            #[inline(always)]
            |local| Some(work(&mut *local.try_borrow_mut().ok()?)),
        )
        .ok()?
}

/// Whether this thread's first recorders are gone, and the zones that were open with them.
#[inline(always)]
pub fn is_ending() -> bool {
    LOCAL.try_with(|_| ()).is_err()
}

/// No destructor will hand these recorders over, so they are kept only while something is open.
#[cold]
#[inline(never)]
fn with_late<T>(work: impl FnOnce(&mut Local) -> T) -> Option<T> {
    LATE.with(|late| {
        let mut local = late.try_borrow_mut().ok()?;
        let result = work(&mut local);
        if local.recent.iter().flatten().chain(local.others.values()).all(|it| it.stack.is_idle()) {
            *local = Local::EMPTY;
        }
        Some(result)
    })
}

impl Local {
    const EMPTY: Local = Local { recent: [None, None], others: BTreeMap::new(), sweep_at: 0 };

    #[cold]
    #[inline(never)]
    fn bring<T>(
        &mut self,
        id: u64,
        needed: u32,
        record: impl FnOnce(&mut Recorder) -> T,
    ) -> Option<T> {
        let recorder = self.others.remove(&id).or_else(|| self.adopt(id, needed))?;
        let slot = &mut self.recent[usize::from(id != DEFAULT)];
        self.others.extend(slot.take().map(|earlier| (earlier.store_id, earlier)));
        Some(record(slot.insert(recorder)))
    }

    fn adopt(&mut self, id: u64, needed: u32) -> Option<Recorder> {
        if needed == 0 {
            return None;
        }
        if id == DEFAULT {
            admit(Store::global());
        }
        if self.others.len() >= self.sweep_at {
            self.others.retain(|&id, _| is_alive(id));
            self.sweep_at = 2 * self.others.len();
        }
        let (store, idle) = {
            let mut stores = STORES.lock();
            let (store, idle) =
                stores.get_mut(&id).filter(|it| needed == ALWAYS || it.0.switches.is_on(needed))?;
            (store.clone(), idle.pop())
        };
        Some(idle.unwrap_or_else(|| Recorder::new(store)))
    }

    fn remove(&mut self, id: u64) {
        self.recent[1].take_if(|it| it.store_id == id);
        self.others.remove(&id);
    }
}

/// Makes a recorder even while everything is off.
pub const ALWAYS: u32 = u32::MAX;

impl Drop for Local {
    fn drop(&mut self) {
        let others = std::mem::take(&mut self.others).into_values();
        for mut recorder in self.recent.iter_mut().filter_map(Option::take).chain(others) {
            recorder.leave_thread();
            if let Some((_, idle)) = STORES.lock().get_mut(&recorder.store_id) {
                idle.push(recorder);
            }
        }
    }
}
