//! Lock hooks.

use std::mem::{MaybeUninit, take};

use profdata_core::record::{Lock, LockGuard};

use crate::boundary::{call, present, profdata_status, profdata_text};
use crate::handles::in_place;
use crate::ids::Ids;

static LOCKS: Ids<String, &Lock> = Ids::new(4, "lock");

/// One thread's use of a lock, from waiting to releasing. All zeros is a use that has ended.
#[repr(C)]
#[derive(Default)]
pub struct profdata_lock_use {
    opaque: [u64; 8],
}

impl profdata_lock_use {
    fn get(&mut self) -> &mut LockGuard {
        // SAFETY: the default guard is all zeros, and the caller passes back only what a call wrote.
        unsafe { in_place(&mut self.opaque) }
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
        present(lock, "lock")?
            .write(LOCKS.declare(name.to_string(), |_| Ok(Lock::declare(&name)))?);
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
        LOCKS.get(lock).map(|lock| *usage.get() = lock.waiting())
    })
}

/// This thread now has the lock.
#[unsafe(no_mangle)]
pub extern "C" fn profdata_lock_acquired(usage: Option<&mut profdata_lock_use>) -> profdata_status {
    call(|| present(usage, "usage").map(|usage| *usage.get() = take(usage.get()).acquired()))
}

/// This thread lets the lock go, or gives up waiting for it.
#[unsafe(no_mangle)]
pub extern "C" fn profdata_lock_released(usage: Option<&mut profdata_lock_use>) -> profdata_status {
    call(|| present(usage, "usage").map(|usage| drop(take(usage.get()))))
}
