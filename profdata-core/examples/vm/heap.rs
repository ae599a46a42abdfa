//! A heap that frees all but the kept values whenever it is full.

use profdata_core::record::{Gauge, HeapType, HeapValue, ProcessMonitor, Subsystem, note};
use profdata_core::{Metric, Unit, zone};

const CAPACITY: usize = 64;

pub static GC: Subsystem = Subsystem::new("GC");
static LIVE_VALUES: Gauge = Gauge::new("live values", Unit::COUNT);

struct Value {
    _bytes: Vec<u8>,
    recorded: HeapValue,
}

#[derive(Default)]
pub struct Heap {
    young: Vec<Value>,
    kept: Vec<Value>,
    collections: i64,
}

impl Heap {
    pub fn allocate(&mut self, kind: &HeapType, bytes: usize) {
        if self.young.len() == CAPACITY {
            self.collect("full");
        }
        LIVE_VALUES.inc();
        self.young.push(Value { _bytes: vec![0; bytes], recorded: kind.allocate(bytes) });
    }

    pub fn keep_last(&mut self) {
        self.kept.extend(self.young.pop());
    }

    pub fn collect(&mut self, reason: &str) {
        if self.young.is_empty() {
            return;
        }
        let _zone = zone!(GC, "collect");
        note(reason);
        for value in self.young.drain(..) {
            crate::tick(1);
            LIVE_VALUES.dec();
            drop(value);
        }
        self.collections += 1;
    }

    pub fn publish_figures(&self) {
        ProcessMonitor::set_metric(&Metric::new("collections", Unit::COUNT), self.collections);
    }
}

impl Drop for Heap {
    /// What the program kept is the retained heap in the save at exit.
    fn drop(&mut self) {
        self.kept.drain(..).for_each(|value| std::mem::forget(value.recorded));
    }
}
