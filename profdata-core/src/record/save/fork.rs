//! A child starts with a copy of its parent's counts, and of a saver that it must not find locked.

use std::cell::Cell;
use std::mem::ManuallyDrop;
use std::panic::catch_unwind;
use std::sync::atomic::AtomicBool;

use super::saver::{Locked, saver};
use crate::record::base::{problem, system};
use crate::record::runtime::counters::process;

thread_local!(static HELD: Cell<Option<ManuallyDrop<Locked>>> = const { Cell::new(None) });

/// Registered after the handlers of the layers below, these lock first and run last in the child.
pub fn watch() {
    static IS_REGISTERED: AtomicBool = AtomicBool::new(false);
    if !IS_REGISTERED.load(std::sync::atomic::Ordering::SeqCst) {
        process::follow_forks();
        system::around_forks(&IS_REGISTERED, [Some(before), Some(in_parent), Some(in_child)]);
    }
}

extern "C" fn before() {
    // A signal handler that forks during a save finds it locked by its own thread.
    if let Ok(saver) = saver() {
        HELD.set(Some(ManuallyDrop::new(saver)));
    }
}

extern "C" fn in_parent() {
    drop(HELD.take().map(ManuallyDrop::into_inner));
}

extern "C" fn in_child() {
    _ = catch_unwind(|| {
        problem::collecting(|problems| {
            let saver = HELD.take().map(ManuallyDrop::into_inner);
            if let Some(mut saver) = saver.filter(|_| super::hooks::is_installed()) {
                saver.begin_in_child(problems);
            }
        });
    });
}
