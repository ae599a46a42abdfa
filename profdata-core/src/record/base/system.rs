//! What recording needs from the C library.
#![allow(unsafe_code)]

/// Bare WebAssembly has no clock, files or processes, and `std` panics when asked for them.
pub const HAS_SYSTEM: bool = !cfg!(all(target_family = "wasm", target_os = "unknown"));

#[cfg(unix)]
pub fn thread_cpu_nanoseconds() -> Option<u64> {
    let mut time = std::mem::MaybeUninit::uninit();
    // SAFETY: the pointer is to a `timespec`, which the call fills in if it succeeds.
    let time = unsafe {
        (libc::clock_gettime(libc::CLOCK_THREAD_CPUTIME_ID, time.as_mut_ptr()) == 0)
            .then(|| time.assume_init())
    }?;
    Some(time.tv_sec as u64 * 1_000_000_000 + time.tv_nsec as u64)
}

#[cfg(not(unix))]
pub fn thread_cpu_nanoseconds() -> Option<u64> {
    None
}

/// User time, system time and peak memory, where the system gives them.
#[cfg(unix)]
#[allow(clippy::useless_conversion, reason = "a C long has 32 bits on some systems")]
pub fn usage() -> Option<[i64; 3]> {
    // SAFETY: zeros are a valid `rusage`, which the call fills.
    let usage = unsafe {
        let mut usage: libc::rusage = std::mem::zeroed();
        (libc::getrusage(libc::RUSAGE_SELF, &mut usage) == 0).then_some(usage)?
    };
    let [user, system] = [usage.ru_utime, usage.ru_stime]
        .map(|time| i64::from(time.tv_sec) * 1_000_000_000 + i64::from(time.tv_usec) * 1000);
    let bytes_in_unit: i64 = if cfg!(target_vendor = "apple") { 1 } else { 1024 };
    Some([user, system, i64::from(usage.ru_maxrss) * bytes_in_unit])
}

#[cfg(not(unix))]
pub fn usage() -> Option<[i64; 3]> {
    None
}

/// Has `fork` call `before`, and then `in_parent` or `in_child`. A race may register them twice,
/// since a `Once` could be interrupted by a fork. It must not be called while forks are delayed.
#[cfg(unix)]
pub fn around_forks(
    is_registered: &std::sync::atomic::AtomicBool,
    handlers: [Option<extern "C" fn()>; 3],
) {
    use std::sync::atomic::Ordering::SeqCst;
    if !is_registered.load(SeqCst) {
        let [before, in_parent, in_child] = handlers.map(|it| it.map(|handler| handler as _));
        // SAFETY: it only stores the pointers, which the C library forgets if this code is unloaded.
        unsafe { libc::pthread_atfork(before, in_parent, in_child) };
        is_registered.store(true, SeqCst);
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

    fn all() -> DeferredSignals {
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

/// Starts a thread that takes none of the program's signals.
pub fn spawn(name: &str, work: fn()) -> std::io::Result<std::thread::JoinHandle<()>> {
    let _inherited = DeferredSignals::all();
    std::thread::Builder::new().name(name.to_owned()).spawn(work)
}
