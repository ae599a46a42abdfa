//! Has the C library call the last save at exit.
#![allow(unsafe_code)]

use std::panic::catch_unwind;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use super::finish;

static INSTALLED: AtomicBool = AtomicBool::new(false);

/// Must not be called with the saver locked: it takes the lock of the loader.
pub fn install() {
    if INSTALLED.swap(true, SeqCst) {
        return;
    }
    #[cfg(all(unix, not(target_feature = "crt-static")))]
    stay_loaded();
    call_at_exit();
}

/// Whether an output was ever set.
pub fn is_installed() -> bool {
    INSTALLED.load(SeqCst)
}

extern "C" fn at_exit() {
    if is_installed() {
        _ = catch_unwind(finish);
    }
}

/// ELF destructors run after `atexit` handlers, whenever those were registered, and the one with
/// the lowest priority runs last.
#[cfg(any(target_os = "linux", target_os = "android", target_os = "freebsd"))]
fn call_at_exit() {
    // SAFETY: the section holds pointers to functions of this type.
    #[unsafe(link_section = ".fini_array.00000")]
    #[used]
    static DESTRUCTOR: extern "C" fn() = at_exit;
    // A linker takes from a static library only the objects that something refers to.
    std::hint::black_box(&raw const DESTRUCTOR);
}

#[cfg(not(any(target_os = "linux", target_os = "android", target_os = "freebsd")))]
fn call_at_exit() {
    if !crate::record::base::system::HAS_SYSTEM {
        return;
    }
    // SAFETY: this is the C library's signature. It only stores the pointer.
    unsafe extern "C" {
        safe fn atexit(hook: extern "C" fn()) -> std::ffi::c_int;
    }
    atexit(at_exit);
}

/// Keeps `dlclose` from unloading the shared library that this code is in, if it is in one.
/// Its run then lasts as long as the process, however often it is opened.
#[cfg(all(unix, not(target_feature = "crt-static")))]
fn stay_loaded() {
    // SAFETY: zeros are a valid `Dl_info`, which `dladdr` fills with strings that last while this
    // code is loaded. With `RTLD_NOLOAD`, `dlopen` loads nothing and runs no constructor.
    unsafe {
        let mut found: libc::Dl_info = std::mem::zeroed();
        let flags = libc::RTLD_LAZY | libc::RTLD_NOLOAD | libc::RTLD_NODELETE;
        if libc::dladdr(at_exit as *const _, &mut found) != 0
            && libc::dlopen(found.dli_fname, flags).is_null()
        {
            // This is the main program, which must not find our error in `dlerror`.
            libc::dlerror();
        }
    }
}
