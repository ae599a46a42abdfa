//! Lock hooks.

use std::mem::{MaybeUninit, take, transmute};

use profdata_core::record::{Lock, LockHold, LockWait};

use crate::boundary::{call, present, profdata_status, profdata_text};
use crate::ids::Ids;

static LOCKS: Ids<String, &Lock> = Ids::new(4, "lock");

/// One thread's use of a lock, from waiting to releasing.
#[repr(C)]
#[derive(Default)]
pub struct profdata_lock_use {
    opaque: [u64; 8],
}

/// What a `profdata_lock_use` holds. All zeros is a use that has ended.
#[repr(C, align(8))]
#[derive(Default)]
struct LockUse {
    waiting: LockWait,
    holding: LockHold,
    /// Room to grow, since programs have the size compiled in.
    spare: [u64; 4],
}

impl profdata_lock_use {
    fn take(&mut self) -> LockUse {
        // SAFETY: the caller got these bytes from `of`, or zeroed them.
        unsafe { transmute(take(self)) }
    }

    fn of(usage: LockUse) -> profdata_lock_use {
        // SAFETY: the sizes are equal, and C only keeps the bytes.
        unsafe { transmute(usage) }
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
        *usage = profdata_lock_use::of(LockUse { waiting, ..LockUse::default() });
        Ok(())
    })
}

/// This thread now has the lock.
#[unsafe(no_mangle)]
pub extern "C" fn profdata_lock_acquired(usage: Option<&mut profdata_lock_use>) -> profdata_status {
    call(|| {
        let usage = present(usage, "usage")?;
        let holding = usage.take().waiting.acquired();
        *usage = profdata_lock_use::of(LockUse { holding, ..LockUse::default() });
        Ok(())
    })
}

/// This thread lets the lock go, or gives up waiting for it.
#[unsafe(no_mangle)]
pub extern "C" fn profdata_lock_released(usage: Option<&mut profdata_lock_use>) -> profdata_status {
    call(|| present(usage, "usage").map(|usage| drop(usage.take())))
}
