//! Locks that a child of `fork` never finds held.
//!
//! The lock order is the saver, then a profiler's own locks, then the one that delays forks. All
//! that the whole process shares is locked under the last, in any order.

use std::cell::Cell;
use std::marker::PhantomData;
use std::mem::ManuallyDrop;
use std::ops::{Deref, DerefMut};
use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};

thread_local! {
    static DEPTH: Cell<u32> = const { Cell::new(0) };
    static HELD: Cell<Option<ManuallyDrop<MutexGuard<'static, ()>>>> = const { Cell::new(None) };
}

extern "C" fn acquire() {
    static FORKS: Mutex<()> = Mutex::new(());
    if DEPTH.replace(DEPTH.get() + 1) == 0 {
        HELD.set(Some(ManuallyDrop::new(lock(&FORKS))));
    }
}

extern "C" fn release() {
    if DEPTH.replace(DEPTH.get() - 1) == 1 {
        drop(HELD.take().map(ManuallyDrop::into_inner));
    }
}

#[derive(Debug)]
#[must_use = "forks are delayed only until this is dropped"]
pub struct ForkDelay(PhantomData<*const ()>);

/// Makes a `fork` on another thread wait until the result is dropped. Calls may nest.
pub fn delay_forks() -> ForkDelay {
    #[cfg(unix)]
    {
        static IS_REGISTERED: std::sync::atomic::AtomicBool =
            std::sync::atomic::AtomicBool::new(false);
        super::system::around_forks(&IS_REGISTERED, [Some(acquire), Some(release), Some(release)]);
    }
    acquire();
    ForkDelay(PhantomData)
}

impl Drop for ForkDelay {
    fn drop(&mut self) {
        release();
    }
}

pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// A mutex for a `static`. The host's code is never called while it is held.
pub struct Global<T>(LazyLock<Mutex<T>>);

impl<T: Default> Global<T> {
    pub const fn new() -> Global<T> {
        Global(LazyLock::new(Mutex::default))
    }

    pub fn lock(&self) -> Guard<'_, T> {
        let forks = delay_forks();
        Guard::new(&self.0, Some(forks))
    }
}

pub struct Guard<'a, T> {
    value: MutexGuard<'a, T>,
    _forks: Option<ForkDelay>,
}

impl<T> Guard<'_, T> {
    pub fn new(mutex: &Mutex<T>, forks: Option<ForkDelay>) -> Guard<'_, T> {
        Guard { value: lock(mutex), _forks: forks }
    }
}

impl<T> Deref for Guard<'_, T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.value
    }
}

impl<T> DerefMut for Guard<'_, T> {
    fn deref_mut(&mut self) -> &mut T {
        &mut self.value
    }
}
