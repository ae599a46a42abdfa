//! Lock hooks.

use std::ffi::c_void;
use std::mem::{MaybeUninit, take};
use std::ptr;

use profdata_core::record::{Lock, LockHold, LockWait};

use crate::boundary::{call, present, profdata_status, profdata_text};
use crate::ids::Ids;

static LOCKS: Ids<String, &Lock> = Ids::new(4, "lock");

/// One thread's use of a lock, from waiting to releasing. Its fields are private, and all zeros is
/// a use that has ended.
#[repr(C)]
#[derive(Default)]
pub struct profdata_lock_use {
    waiting: *const c_void,
    waiting_since: u64,
    holding: *const c_void,
    holding_since: u64,
    /// Room to grow, since programs have the size compiled in.
    spare: [u64; 4],
}

impl profdata_lock_use {
    fn take(&mut self) -> (LockWait, LockHold) {
        let profdata_lock_use { waiting, waiting_since, holding, holding_since, .. } = take(self);
        // SAFETY: the caller got these pointers from `of`, or zeroed them. Locks are never freed.
        let [waiting, holding] = [waiting, holding].map(|it| unsafe { it.cast::<Lock>().as_ref() });
        (LockWait::from_raw(waiting, waiting_since), LockHold::from_raw(holding, holding_since))
    }

    fn of(waiting: LockWait, holding: LockHold) -> profdata_lock_use {
        let [(waiting, waiting_since), (holding, holding_since)] =
            [waiting.into_raw(), holding.into_raw()].map(|(lock, since)| {
                (lock.map_or(ptr::null(), |it| ptr::from_ref(it).cast()), since)
            });
        profdata_lock_use { waiting, waiting_since, holding, holding_since, spare: [0; 4] }
    }
}

/// Declares the hooks for the locks of one name.
#[unsafe(no_mangle)]
pub extern "C" fn profdata_lock_declare(
    name: profdata_text,
    lock: Option<&mut MaybeUninit<u32>>,
) -> profdata_status {
    call(|| {
        let name = name.get("name")?;
        present(lock, "lock")?.write(LOCKS.declare(name.to_owned(), |_| Ok(Lock::declare(name)))?);
        Ok(())
    })
}

/// This thread is about to wait for a lock.
#[unsafe(no_mangle)]
pub extern "C" fn profdata_lock_waiting(
    lock: u32,
    usage: Option<&mut MaybeUninit<profdata_lock_use>>,
) -> profdata_status {
    call(|| {
        let usage = present(usage, "usage")?.write(profdata_lock_use::default());
        let waiting = LOCKS.get(lock)?.waiting();
        *usage = profdata_lock_use::of(waiting, LockHold::default());
        Ok(())
    })
}

/// This thread now has the lock.
#[unsafe(no_mangle)]
pub extern "C" fn profdata_lock_acquired(usage: Option<&mut profdata_lock_use>) -> profdata_status {
    call(|| {
        let usage = present(usage, "usage")?;
        let holding = usage.take().0.acquired();
        *usage = profdata_lock_use::of(LockWait::default(), holding);
        Ok(())
    })
}

/// This thread lets the lock go, or gives up waiting for it.
#[unsafe(no_mangle)]
pub extern "C" fn profdata_lock_released(usage: Option<&mut profdata_lock_use>) -> profdata_status {
    call(|| present(usage, "usage").map(|usage| drop(usage.take())))
}
