//! What C owns: handles, which one call frees, and values that it keeps in place.

use std::ffi::c_void;
use std::mem::MaybeUninit;

use crate::boundary::{Outcome, always, call, present, profdata_status};

type Free = unsafe fn(*mut c_void);

/// C points to `value`.
#[repr(C)]
struct Owned<T> {
    free: Free,
    value: T,
}

/// The body of a call that makes a handle. On an error, the handle is null.
pub fn give<T>(
    out: Option<&mut MaybeUninit<*mut T>>,
    make: impl FnOnce() -> Outcome<T>,
) -> profdata_status {
    const { assert!(std::mem::offset_of!(Owned<T>, value) == size_of::<Free>()) };
    call(|| {
        let out = present(out, "the handle's address")?.write(std::ptr::null_mut());
        // SAFETY: `profdata_free` passes the start of the box below.
        let free: Free = |owned| drop(unsafe { Box::from_raw(owned.cast::<Owned<T>>()) });
        let owned = Box::into_raw(Box::new(Owned { free, value: make()? }));
        *out = owned.wrapping_byte_add(size_of::<Free>()).cast();
        Ok(())
    })
}

/// Frees any handle, in any order. What it recorded stays with its profiler. Null is allowed.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn profdata_free(handle: *mut c_void) -> profdata_status {
    always(|| {
        if !handle.is_null() {
            // SAFETY: the caller got it from `give`, so the function that frees it comes before it.
            unsafe {
                let owned = handle.byte_sub(size_of::<Free>());
                owned.cast::<Free>().read()(owned);
            }
        }
    })
}

/// # Safety
/// All zeros is a valid `T`, and `words` are zeros or were last written as a `T`.
#[inline(always)]
pub unsafe fn in_place<T, const N: usize>(words: &mut [u64; N]) -> &mut T {
    const { assert!(size_of::<T>() <= 8 * N && align_of::<T>() <= align_of::<u64>()) };
    // SAFETY: it fits and is aligned, and is valid by this function's condition.
    unsafe { &mut *words.as_mut_ptr().cast() }
}
