//! Asks the C library to call us at exit and around `fork`.
#![allow(unsafe_code)]

use std::ffi::c_int;
use std::panic::catch_unwind;

#[cfg(unix)]
use super::fork;
use super::{finish, problem};

// SAFETY: these are the C library's signatures. Both only store the pointers, which are to
// functions that live as long as this code is loaded and that never unwind.
unsafe extern "C" {
    safe fn atexit(hook: extern "C" fn()) -> c_int;
    #[cfg(unix)]
    safe fn pthread_atfork(
        before: extern "C" fn(),
        parent: extern "C" fn(),
        child: extern "C" fn(),
    ) -> c_int;
}

pub fn install() {
    extern "C" fn at_exit() {
        _ = catch_unwind(|| finish().unwrap_or_else(problem::report));
    }
    atexit(at_exit);
    #[cfg(unix)]
    pthread_atfork(fork::before, fork::in_parent, fork::in_child);
}
