//! A child starts with a copy of its parent's counts, and of locks that it must not find held.

use std::cell::Cell;
use std::mem::ManuallyDrop;
use std::panic::catch_unwind;
use std::sync::MutexGuard;

use super::saver::{Locked, saver};
use crate::record::counters::restart_process_statistics;
use crate::record::problem;
use crate::record::registry::{ForkDelay, Registry, delay_forks, registry};

type Locks = ManuallyDrop<(MutexGuard<'static, Registry>, ForkDelay, Locked)>;
thread_local!(static HELD: Cell<Option<Locks>> = const { Cell::new(None) });

pub extern "C" fn before() {
    // A signal handler that forks during a save may find either lock held by its own thread.
    if let Ok(saver) = saver() {
        let forks = delay_forks();
        HELD.set(Some(ManuallyDrop::new((registry(), forks, saver))));
    }
}

pub extern "C" fn in_parent() {
    drop(HELD.take().map(ManuallyDrop::into_inner));
}

pub extern "C" fn in_child() {
    _ = catch_unwind(|| {
        problem::collecting(|problems| {
            if let Some((registry, forks, mut saver)) = HELD.take().map(ManuallyDrop::into_inner) {
                drop((registry, forks));
                restart_process_statistics();
                crate::record::sampling::restart_in_child();
                if super::hooks::is_installed() {
                    saver.begin_in_child(problems);
                }
            }
        });
    });
}
