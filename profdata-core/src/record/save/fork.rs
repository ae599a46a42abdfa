//! A child starts with a copy of its parent's counts, and of locks that it must not find held.

use std::cell::Cell;
use std::mem::ManuallyDrop;
use std::panic::catch_unwind;
use std::sync::MutexGuard;
use std::time::Instant;

use super::{Saver, problem, saver};
use crate::record::counters::restart_process_statistics;
use crate::record::registry::{Registry, registry};

type Locks = ManuallyDrop<(MutexGuard<'static, Saver>, MutexGuard<'static, Registry>)>;
thread_local!(static HELD: Cell<Option<Locks>> = const { Cell::new(None) });

pub extern "C" fn before() {
    // A file that both will add to must be replaced before the child can save.
    _ = catch_unwind(|| {
        problem::collecting(|problems| {
            let mut saver = saver();
            if saver.replaces
                && let Err(error) = saver.save(problems)
            {
                problems.push(error);
            }
        });
    });
    HELD.set(Some(ManuallyDrop::new((saver(), registry()))));
}

pub extern "C" fn in_parent() {
    drop(HELD.take().map(ManuallyDrop::into_inner));
}

pub extern "C" fn in_child() {
    in_parent();
    _ = catch_unwind(|| {
        restart_process_statistics();
        problem::collecting(|problems| {
            let mut saver = saver();
            if let Err(error) = saver.saved.advance(problems) {
                problems.push(error);
            }
            saver.inherited = Some(saver.saved.clone());
            (saver.begun, saver.saved_at, saver.replaces) =
                (Vec::new(), Some(Instant::now()), false);
        });
    });
}
