//! The values on a runtime's heap.

use super::Profiler;
use crate::record::base::switch::{COMPILED_IN, HEAP};
use crate::record::store::cells::Flow;
use crate::record::thread::{ALWAYS, Charged, with_recorder};

impl Profiler {
    /// Declares a kind of value, such as `list`. Equal names give the same one.
    pub fn heap_type(&self, name: &str) -> HeapType {
        let number = self.store().registry().value_types.intern(name.into());
        HeapType { number, profiler: self.clone() }
    }
}

/// A kind of value on the runtime's heap.
#[derive(Clone, Debug)]
pub struct HeapType {
    number: u32,
    profiler: Profiler,
}

impl HeapType {
    /// Charges one value to the open calls. Keep the result in the value.
    #[inline(always)]
    pub fn allocate(&self, bytes: usize) -> HeapValue {
        if self.profiler.is_on(HEAP) { self.charge(bytes as u64) } else { HeapValue::default() }
    }

    #[inline(never)]
    fn charge(&self, bytes: u64) -> HeapValue {
        let charged = self.profiler.with_recorder(
            HEAP,
            #[inline(always)]
            |it| it.allocate(self.number, bytes),
        );
        charged.map_or_else(HeapValue::default, |charged| HeapValue {
            store: self.profiler.id + 1,
            charged,
            bytes,
        })
    }
}

/// A live value, which is freed when this is dropped, on any thread. The default, which is all
/// zeros, is one that was not recorded.
#[derive(Debug, Default)]
#[must_use = "the value is freed when this is dropped"]
#[repr(C)]
pub struct HeapValue {
    /// Its id plus 1.
    store: u64,
    charged: Charged,
    bytes: u64,
}

impl HeapValue {
    /// If not, there is no need to keep it.
    #[inline]
    pub fn is_recorded(&self) -> bool {
        COMPILED_IN && self.store != 0
    }

    /// The value now has this size. It stays one object of the calls that allocated it, which are
    /// charged for any growth.
    #[inline]
    pub fn resize(&mut self, bytes: usize) {
        if self.is_recorded() {
            let old = std::mem::replace(&mut self.bytes, bytes as u64);
            let flow = if self.bytes > old { Flow::Allocated } else { Flow::Freed };
            self.count(flow, self.bytes.abs_diff(old), 0);
        }
    }

    #[inline(never)]
    fn count(&self, flow: Flow, bytes: u64, objects: u64) {
        with_recorder(
            self.store - 1,
            ALWAYS,
            #[inline(always)]
            |it| it.count_heap(self.charged, flow, [bytes, objects]),
        );
    }
}

impl Drop for HeapValue {
    #[inline(always)]
    fn drop(&mut self) {
        if self.is_recorded() {
            self.count(Flow::Freed, self.bytes, 1);
        }
    }
}
