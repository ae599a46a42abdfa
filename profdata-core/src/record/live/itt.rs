//! Intel's Instrumentation and Tracing Technology, which VTune collects.
#![allow(unsafe_code)]

use std::cell::RefCell;
use std::ffi::{c_char, c_int};
use std::ptr::{from_ref, null_mut};
use std::sync::Once;

use super::c_name;
use super::cache::Cache;
use super::tasks::{Parked, Running};
use crate::record::base::switch::COMPILED_IN;
use crate::record::profiler::add_backend;
use crate::record::runtime::counters::{Gauge, Lock};
use crate::record::runtime::{Backend, LockEvent, Zone};

/// ITT's bindings, with the same names on every system.
mod sys {
    pub use ittapi_sys::*;
    // On Windows, a function that takes text has a narrow (`A`) and a wide (`W`) form.
    #[cfg(windows)]
    pub use ittapi_sys::{
        __itt_counter_create_typedA_ptr__3_0 as __itt_counter_create_typed_ptr__3_0,
        __itt_domain_createA_ptr__3_0 as __itt_domain_create_ptr__3_0,
        __itt_string_handle_createA_ptr__3_0 as __itt_string_handle_create_ptr__3_0,
        __itt_sync_createA_ptr__3_0 as __itt_sync_create_ptr__3_0,
    };
}

/// Sends zones, gauges and locks to the ITT collector that the process was started under, such as
/// VTune's. Without a collector, or when called again, it does nothing.
pub fn start_itt() {
    static STARTED: Once = Once::new();
    if COMPILED_IN {
        STARTED.call_once(|| {
            if load_collector() {
                add_backend(Itt::default());
            }
        });
    }
}

/// Calls an entry point, if the collector has it.
macro_rules! call {
    ($entry:ident($($argument:expr),*)) => {
        { sys::$entry }.map(|entry| entry($($argument),*))
    };
}

fn load_collector() -> bool {
    const ALL_GROUPS: c_int = -1;
    // It is in the library of `ittapi-sys`, but not in its bindings.
    unsafe extern "C" {
        fn __itt_init_ittlib(library: *const c_char, groups: c_int) -> c_int;
    }
    // SAFETY: null stands for the library that the environment names. This fills in ITT's entry
    // points, which then stay as they are, so reading them later is no race.
    unsafe { __itt_init_ittlib(std::ptr::null(), ALL_GROUPS) != 0 }
}

/// Something that ITT made, or null.
#[derive(Clone, Copy)]
struct Handle<T>(*mut T);

// SAFETY: ITT's handles are for the whole process and are never destroyed here.
unsafe impl<T> Send for Handle<T> {}
// SAFETY: as for `Send`; only ITT writes through them.
unsafe impl<T> Sync for Handle<T> {}

/// A zone as ITT knows it.
#[derive(Clone, Copy)]
struct IttZone {
    zone: &'static Zone,
    domain: Handle<sys::__itt_domain>,
    name: Handle<sys::__itt_string_handle>,
}

impl IttZone {
    fn new(zone: &'static Zone) -> IttZone {
        let (domain, name) = (c_name(zone.subsystem().name()), c_name(zone.name()));
        // SAFETY: both are C strings, which ITT copies. Equal names give the same handle.
        let (domain, name) = unsafe {
            (
                call!(__itt_domain_create_ptr__3_0(domain.as_ptr())),
                call!(__itt_string_handle_create_ptr__3_0(name.as_ptr())),
            )
        };
        let (domain, name) = (domain.unwrap_or(null_mut()), name.unwrap_or(null_mut()));
        IttZone { zone, domain: Handle(domain), name: Handle(name) }
    }

    /// ITT leaves it to the caller to skip a domain that the collector has switched off.
    fn is_wanted(&self) -> bool {
        let domain = self.domain.0;
        // SAFETY: a domain that is not null lives for ever. ITT declares its flags volatile.
        !domain.is_null() && unsafe { (&raw const (*domain).flags).read_volatile() } != 0
    }
}

struct Open {
    site: IttZone,
    is_begun: bool,
}

impl Open {
    fn begin(&mut self) {
        const NO_ID: sys::__itt_id = sys::__itt_id { d1: 0, d2: 0, d3: 0 };
        let IttZone { domain, name, .. } = self.site;
        self.is_begun = self.site.is_wanted();
        if self.is_begun {
            // SAFETY: the handles are ITT's own.
            unsafe { call!(__itt_task_begin_ptr__3_0(domain.0, NO_ID, NO_ID, name.0)) };
        }
    }

    fn end(&self) {
        if self.is_begun {
            // SAFETY: the handle is ITT's own.
            unsafe { call!(__itt_task_end_ptr__3_0(self.site.domain.0)) };
        }
    }
}

thread_local!(static RUNNING: RefCell<Running<Open>> = const { RefCell::new(Running::new()) });

/// Does nothing while the thread is being torn down.
fn with_running(work: impl FnOnce(&mut Running<Open>)) {
    _ = RUNNING.try_with(|running| running.try_borrow_mut().map(|mut running| work(&mut running)));
}

#[derive(Default)]
struct Itt {
    sites: Cache<IttZone>,
    counters: Cache<Handle<sys::___itt_counter>>,
    locks: Cache<()>,
    parked: Parked<Open>,
}

impl Backend for Itt {
    fn zone_opened(&self, zone: &'static Zone) -> u64 {
        let mut open = Open { site: self.sites.get(zone, || IttZone::new(zone)), is_begun: false };
        with_running(|running| {
            open.begin();
            running.open.push(open);
        });
        0
    }

    fn zone_closed(&self, zone: &'static Zone, _token: u64) {
        with_running(|running| {
            if let Some(open) = running.open.pop_if(|open| std::ptr::eq(open.site.zone, zone)) {
                open.end();
            }
        });
    }

    /// ITT nests by thread, so zones end when they pause and begin again when they resume.
    fn task_switched(&self, task: Option<u64>) {
        with_running(|running| {
            running.open.iter().rev().for_each(Open::end);
            running.switch(task, &self.parked);
            running.open.iter_mut().for_each(Open::begin);
        });
    }

    fn gauge(&self, gauge: &'static Gauge, mut level: i64) {
        let counter = self.counters.get(gauge, || {
            let (name, domain) = (c_name(gauge.name()), c"profdata".as_ptr());
            let signed = sys::__itt_metadata_type___itt_metadata_s64;
            // SAFETY: both are C strings, which ITT copies.
            let counter = unsafe {
                call!(__itt_counter_create_typed_ptr__3_0(name.as_ptr(), domain, signed))
            };
            Handle(counter.unwrap_or(null_mut()))
        });
        if !counter.0.is_null() {
            // SAFETY: the counter is ITT's own, and has the type of `level`.
            unsafe { call!(__itt_counter_set_value_ptr__3_0(counter.0, (&raw mut level).cast())) };
        }
    }

    fn lock(&self, lock: &'static Lock, event: LockEvent) {
        /// `__itt_attr_mutex`
        const MUTEX: i32 = 2;
        let object = from_ref(lock).cast_mut().cast();
        self.locks.get(lock, || {
            let (kind, name) = (c"lock".as_ptr(), c_name(lock.name()));
            // SAFETY: both are C strings, and `object` only tells locks apart.
            unsafe { call!(__itt_sync_create_ptr__3_0(object, kind, name.as_ptr(), MUTEX)) };
        });
        // SAFETY: `object` only tells locks apart.
        unsafe {
            match event {
                LockEvent::Waiting => call!(__itt_sync_prepare_ptr__3_0(object)),
                LockEvent::Abandoned => call!(__itt_sync_cancel_ptr__3_0(object)),
                LockEvent::Acquired => call!(__itt_sync_acquired_ptr__3_0(object)),
                LockEvent::Released => call!(__itt_sync_releasing_ptr__3_0(object)),
            }
        };
    }
}
