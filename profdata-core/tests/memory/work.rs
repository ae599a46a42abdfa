//! A counting allocator, and work whose memory must not grow. The benchmark shares them.
#![allow(unsafe_code)]

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;

use profdata_core::record::Profiler;
use profdata_core::{Metric, Span, Unit};

struct Counting;

#[global_allocator]
static ALLOCATOR: Counting = Counting;

// By thread, so that the test runner's own work does not count.
thread_local!(static LIVE_AND_PEAK: Cell<(isize, isize)> = const { Cell::new((0, 0)) });

fn count(bytes: isize) {
    let (live, peak) = LIVE_AND_PEAK.get();
    LIVE_AND_PEAK.set((live + bytes, peak.max(live + bytes)));
}

// SAFETY: the system's allocator does all the work.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        count(layout.size() as isize);
        // SAFETY: the conditions are the caller's.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        count(-(layout.size() as isize));
        // SAFETY: likewise.
        unsafe { System.dealloc(block, layout) }
    }
}

/// The bytes that `work` leaves allocated, and the most that it held.
pub fn left_and_peak(work: impl FnOnce()) -> (isize, isize) {
    // What the process sets up once is not the work's.
    profilers(1);
    LIVE_AND_PEAK.set((0, 0));
    work();
    LIVE_AND_PEAK.get()
}

/// Compiles, runs and drops functions that all differ, as `eval` does.
pub fn functions(profiler: &Profiler, count: u32) {
    let (mut opcodes, list) = (profiler.opcodes(["Push", "Return"]), profiler.heap_type("list"));
    for number in 0..count {
        let file = format!("eval{number}");
        let function = profiler.function(&format!("f{number}"), &file, 1);
        let statement = profiler.statement(&file, Span::new((1, 1), (1, 9)));
        let _call = function.enter();
        opcodes.set_function(&function);
        statement.hit();
        profiler.branch(&file, 1, 0, 2).hit(1);
        (0..2).for_each(|opcode| opcodes.record(opcode));
        drop(list.allocate(16));
    }
}

/// Makes profilers, records with every instrument, and drops them.
pub fn profilers(count: u32) {
    for _ in 0..count {
        let profiler = Profiler::new();
        profiler.set_enabled(true);
        let _call = profiler.function("main", "main", 1).enter();
        profiler.note("a note");
        profiler.counter(&Metric::new("requests", Unit::COUNT)).inc();
        profiler.child_task().run(|| functions(&profiler, 2));
        assert_eq!(profiler.take().unwrap().len(), 11);
    }
}
