//! The Tracy profiler. Its Rust guards are tied to a thread, so zones go through its C interface.
#![allow(unsafe_code)]

use std::cell::RefCell;
use std::ffi::CStr;
use std::sync::atomic::{AtomicU32, AtomicUsize, Ordering::Relaxed, Ordering::SeqCst};
use std::sync::{Mutex, Once, PoisonError};

use tracy_client::{Client, sys};

use super::c_name;
use super::cache::Cache;
use super::tasks::{Parked, Running};
use crate::record::base::switch::COMPILED_IN;
use crate::record::profiler::add_backend;
use crate::record::runtime::counters::Gauge;
use crate::record::runtime::leak;
use crate::record::runtime::{Backend, Zone};

/// Listens on 127.0.0.1 for a Tracy viewer, and sends it zones, notes, gauges and tasks while it
/// is connected. The port is 8086, or `TRACY_PORT`. Calling this again does nothing.
pub fn start_tracy() {
    static STARTED: Once = Once::new();
    if COMPILED_IN {
        STARTED.call_once(|| {
            add_backend(Tracy {
                _client: Client::start(),
                changes: AtomicU32::new(0),
                locations: Cache::default(),
                plots: Cache::default(),
                parked: Parked::default(),
                free_fibers: Mutex::default(),
                fibers: AtomicUsize::new(0),
            });
        });
    }
}

struct Tracy {
    /// Keeps the profiler running, which every call into `sys` needs.
    _client: Client,
    /// How often a viewer was seen to come or go: odd while there is one.
    changes: AtomicU32,
    locations: Cache<&'static Location>,
    plots: Cache<&'static CStr>,
    parked: Parked<Open>,
    /// Tracy keeps a fiber for ever, so a task holds one only while it has open zones.
    free_fibers: Mutex<Vec<&'static CStr>>,
    fibers: AtomicUsize,
}

struct Location(sys::___tracy_source_location_data);

// SAFETY: it points only at strings that live for ever and never change.
unsafe impl Sync for Location {}

impl Location {
    fn new(zone: &Zone) -> Location {
        let (name, file) = (lasting(zone.name()).as_ptr(), lasting(zone.file()).as_ptr());
        let (line, color) = (zone.line(), colour(zone.subsystem().name()));
        Location(sys::___tracy_source_location_data { name, function: name, file, line, color })
    }
}

/// Leaks the name, since Tracy may read it through the pointer at any later time.
fn lasting(name: &str) -> &'static CStr {
    Box::leak(c_name(name).into_boxed_c_str())
}

/// The same in every run, and neither very dark nor very light.
fn colour(subsystem: &str) -> u32 {
    (crc32fast::hash(subsystem.as_bytes()) & 0x7f_7f7f) + 0x40_4040
}

/// A zone whose beginning was sent.
#[derive(Clone, Copy)]
struct Open {
    context: sys::___tracy_c_zone_context,
    connection: u32,
    fiber: Option<&'static CStr>,
}

impl Open {
    /// Never 0, which stands for a zone that was not sent.
    fn token(&self) -> u64 {
        u64::from(self.connection) << 32 | u64::from(self.context.id)
    }
}

struct Thread {
    running: Running<Open>,
    /// The connection that was told that this thread is in a fiber.
    in_fiber: Option<u32>,
}

thread_local! {
    static THREAD: RefCell<Thread> =
        const { RefCell::new(Thread { running: Running::new(), in_fiber: None }) };
}

/// Does nothing while the thread is being torn down.
fn with_thread<T>(work: impl FnOnce(&mut Thread) -> Option<T>) -> Option<T> {
    THREAD.try_with(|thread| work(&mut *thread.try_borrow_mut().ok()?)).ok()?
}

impl Tracy {
    /// A number for the present connection. A viewer gives up if it gets the end of a zone or a
    /// fiber whose beginning it did not get.
    fn connection(&self) -> Option<u32> {
        let mut changes = self.changes.load(SeqCst);
        // SAFETY: the profiler is running.
        let is_connected = unsafe { sys::___tracy_connected() } != 0;
        if is_connected != (changes % 2 == 1) {
            changes += 1;
            self.changes.fetch_max(changes, SeqCst);
        }
        is_connected.then_some(changes)
    }

    fn take_fiber(&self) -> &'static CStr {
        let free = self.free_fibers.lock().unwrap_or_else(PoisonError::into_inner).pop();
        free.unwrap_or_else(|| lasting(&format!("task {}", self.fibers.fetch_add(1, Relaxed) + 1)))
    }

    fn enter(&self, thread: &mut Thread, fiber: &'static CStr, connection: u32) {
        if thread.in_fiber.replace(connection) != Some(connection) {
            // SAFETY: the profiler is running, and the name lives for ever.
            unsafe { sys::___tracy_fiber_enter(fiber.as_ptr()) };
        }
    }

    fn leave(&self, thread: &mut Thread) {
        if thread.in_fiber.take().is_some_and(|told| Some(told) == self.connection()) {
            // SAFETY: the profiler is running.
            unsafe { sys::___tracy_fiber_leave() };
        }
    }
}

impl Backend for Tracy {
    fn zone_opened(&self, zone: &'static Zone) -> u64 {
        let Some(connection) = self.connection() else { return 0 };
        let location = self.locations.get(zone, || leak(Location::new(zone)));
        let token = with_thread(|thread| {
            let held = thread.running.open.last().and_then(|outer| outer.fiber);
            let fiber = thread.running.task.map(|_| held.unwrap_or_else(|| self.take_fiber()));
            if let Some(fiber) = fiber {
                self.enter(thread, fiber, connection);
            }
            // SAFETY: the profiler is running, and the location lives for ever.
            let context = unsafe { sys::___tracy_emit_zone_begin(&location.0, 1) };
            // Tracy leaves the id unset if the viewer has only just gone.
            let id = if context.active == 0 { 0 } else { context.id };
            let context = sys::___tracy_c_zone_context { id, active: context.active };
            let open = Open { context, connection, fiber };
            thread.running.open.push(open);
            Some(open.token())
        });
        token.unwrap_or(0)
    }

    fn zone_closed(&self, _zone: &'static Zone, token: u64) {
        with_thread(|thread| {
            let open = thread.running.open.pop_if(|open| open.token() == token)?;
            if self.connection() == Some(open.connection) {
                // SAFETY: the profiler is running, and the context is its own.
                unsafe { sys::___tracy_emit_zone_end(open.context) };
            }
            let fiber = open.fiber.filter(|_| thread.running.open.is_empty())?;
            self.leave(thread);
            self.free_fibers.lock().unwrap_or_else(PoisonError::into_inner).push(fiber);
            Some(())
        });
    }

    fn note(&self, token: u64, text: &str) {
        with_thread(|thread| {
            let open = thread.running.open.last().filter(|open| open.token() == token)?;
            let text = (self.connection()? == open.connection).then(|| c_name(text))?;
            // SAFETY: the profiler is running. It copies the text, which is short enough.
            unsafe {
                sys::___tracy_emit_zone_text(open.context, text.as_ptr(), text.count_bytes())
            };
            Some(())
        });
    }

    fn gauge(&self, gauge: &'static Gauge, level: i64) {
        if self.connection().is_some() {
            let name = self.plots.get(gauge, || lasting(gauge.name()));
            // SAFETY: the profiler is running, and the name lives for ever.
            unsafe { sys::___tracy_emit_plot_int(name.as_ptr(), level) };
        }
    }

    fn task_switched(&self, task: Option<u64>) {
        with_thread(|thread| {
            self.leave(thread);
            thread.running.switch(task, &self.parked);
            let fiber = thread.running.open.last()?.fiber?;
            self.enter(thread, fiber, self.connection()?);
            Some(())
        });
    }
}
