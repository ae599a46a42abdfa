//! What saving needs from the C library: calls at exit and around `fork`, and a signal mask.
#![allow(unsafe_code)]

use std::panic::catch_unwind;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use super::finish;
#[cfg(unix)]
use super::fork;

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

/// Has `fork` take the recorder's locks. It is called before any of them is first taken.
pub fn watch_forks() {
    // Not a `Once`, which a fork could interrupt. The handlers may be registered twice.
    #[cfg(unix)]
    {
        static IS_WATCHING: AtomicBool = AtomicBool::new(false);
        if !IS_WATCHING.load(SeqCst) {
            // SAFETY: it only stores the pointers, to functions that never unwind. The C library
            // forgets them if this code is unloaded.
            unsafe {
                libc::pthread_atfork(
                    Some(fork::before),
                    Some(fork::in_parent),
                    Some(fork::in_child),
                );
            }
            IS_WATCHING.store(true, SeqCst);
        }
    }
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
    if !crate::record::clock::HAS_SYSTEM {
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

/// Until it is dropped, blocks on this thread the signals whose handlers commonly exit. Not all
/// signals: garbage collectors stop threads with some, and wait for them.
pub struct DeferredSignals(#[cfg(unix)] libc::sigset_t);

impl DeferredSignals {
    #[cfg(unix)]
    pub fn new() -> DeferredSignals {
        use libc::{SIGALRM, SIGHUP, SIGINT, SIGQUIT, SIGTERM};
        // SAFETY: zeros are a valid set, and each call writes only to the sets that it is given.
        unsafe {
            let [mut held, mut before]: [libc::sigset_t; 2] = std::mem::zeroed();
            libc::sigemptyset(&mut held);
            for signal in [SIGALRM, SIGHUP, SIGINT, SIGQUIT, SIGTERM] {
                libc::sigaddset(&mut held, signal);
            }
            libc::pthread_sigmask(libc::SIG_BLOCK, &held, &mut before);
            DeferredSignals(before)
        }
    }

    #[cfg(not(unix))]
    pub fn new() -> DeferredSignals {
        DeferredSignals()
    }

    /// Blocks every signal, for as long as it takes to start a thread.
    pub fn all() -> DeferredSignals {
        let deferred = DeferredSignals::new();
        // SAFETY: zeros are a valid set, and only that is written to.
        #[cfg(unix)]
        unsafe {
            let mut held: libc::sigset_t = std::mem::zeroed();
            libc::sigfillset(&mut held);
            libc::pthread_sigmask(libc::SIG_BLOCK, &held, std::ptr::null_mut());
        }
        deferred
    }
}

#[cfg(unix)]
impl Drop for DeferredSignals {
    fn drop(&mut self) {
        // SAFETY: it reads the set that `new` filled.
        unsafe { libc::pthread_sigmask(libc::SIG_SETMASK, &self.0, std::ptr::null_mut()) };
    }
}
