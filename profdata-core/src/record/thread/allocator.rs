//! A global allocator that records. It never allocates or locks, so it cannot re-enter itself.
#![allow(unsafe_code)]

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};

use crate::record::base::switch::{self, COMPILED_IN, HEAP};
use crate::record::store::cells::{Cells, Count, Flow};

thread_local! {
    /// The innermost zone's cells, apart from the recorder so that they can be read at any moment.
    pub(super) static OPEN_ZONE: Cell<Option<&'static Arc<Cells>>> = const { Cell::new(None) };
}

pub static OUTSIDE_ZONES: Cells = Cells {
    ticks: Count(AtomicU64::new(0)),
    entries: Count(AtomicU64::new(0)),
    heap: [const { [const { Count(AtomicU64::new(0)) }; 2] }; 2],
    shared_heap: [const { [const { AtomicU64::new(0) }; 2] }; 2],
    dirty: None,
};
static IN_USE: AtomicBool = AtomicBool::new(false);

pub fn is_tracking() -> bool {
    IN_USE.load(Relaxed)
}

/// Charges Rust's own allocations to the open zone, as the value type `(Rust)`.
///
/// ```
/// use profdata_core::record::TrackingAllocator;
///
/// #[global_allocator]
/// static ALLOCATOR: TrackingAllocator = TrackingAllocator::new(std::alloc::System);
/// ```
///
/// Each block grows by a pointer, so that freeing it is credited to the zone that made it.
#[derive(Debug, Default)]
pub struct TrackingAllocator<A = System>(A);

impl<A> TrackingAllocator<A> {
    /// Wraps the allocator that does the work.
    pub const fn new(inner: A) -> TrackingAllocator<A> {
        TrackingAllocator(inner)
    }
}

/// What follows each block, at any alignment: where it was charged.
type Trailer = Option<&'static Cells>;
const TRAILER: usize = if COMPILED_IN { size_of::<Trailer>() } else { 0 };

fn count(cells: Trailer, flow: Flow, size: usize) {
    cells.inspect(|cells| cells.count_shared_heap(flow, [size as u64, 1]));
}

fn with_trailer(size: usize, layout: Layout) -> Option<Layout> {
    Layout::from_size_align(size.checked_add(TRAILER)?, layout.align()).ok()
}

/// # Safety
/// `block` is null, or valid for writes of `size + TRAILER` bytes.
unsafe fn charge(block: *mut u8, size: usize) -> *mut u8 {
    if COMPILED_IN && !block.is_null() {
        if !is_tracking() {
            IN_USE.store(true, Relaxed);
        }
        let zone = || OPEN_ZONE.get().map_or(&OUTSIDE_ZONES, |cells| &**cells);
        let cells: Trailer = switch::is_on(HEAP).then(zone);
        count(cells, Flow::Allocated, size);
        // SAFETY: the trailer lies within the block, by this function's condition.
        unsafe { block.add(size).cast::<Trailer>().write_unaligned(cells) };
    }
    block
}

/// # Safety
/// `block` came from [`charge`] with this `size`, and is not yet freed.
unsafe fn trailer(block: *mut u8, size: usize) -> Trailer {
    // SAFETY: `charge` wrote a trailer here, and the block's owner may write only below it.
    COMPILED_IN.then(|| unsafe { block.add(size).cast::<Trailer>().read_unaligned() })?
}

// SAFETY: every block is the inner allocator's, with the caller's alignment and `TRAILER` more
// bytes, and goes back to it with that same layout.
unsafe impl<A: GlobalAlloc> GlobalAlloc for TrackingAllocator<A> {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        let Some(whole) = with_trailer(layout.size(), layout) else { return std::ptr::null_mut() };
        // SAFETY: `whole` is no smaller than `layout`, and has room for the trailer.
        unsafe { charge(self.0.alloc(whole), layout.size()) }
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        let Some(whole) = with_trailer(layout.size(), layout) else { return std::ptr::null_mut() };
        // SAFETY: as in `alloc`.
        unsafe { charge(self.0.alloc_zeroed(whole), layout.size()) }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        let Some(whole) = with_trailer(layout.size(), layout) else { return };
        // SAFETY: the caller got `block` from us with `layout`, so it was allocated as `whole`.
        unsafe {
            count(trailer(block, layout.size()), Flow::Freed, layout.size());
            self.0.dealloc(block, whole);
        }
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        let layouts = with_trailer(layout.size(), layout).zip(with_trailer(size, layout));
        let Some((old, new)) = layouts else { return std::ptr::null_mut() };
        // SAFETY: as in `dealloc` for the old block, and as in `alloc` for the new one.
        unsafe {
            let charged = trailer(block, layout.size());
            let moved = self.0.realloc(block, old, new.size());
            count(charged.filter(|_| !moved.is_null()), Flow::Freed, layout.size());
            charge(moved, size)
        }
    }
}
