//! The values on a runtime's heap.

use super::Profiler;
use crate::record::switch::HEAP;
use crate::record::{Allocation, ValueType};

impl Profiler {
    /// Declares a kind of value, such as `list`. Equal names give the same one.
    pub fn heap_type(&self, name: &str) -> HeapType {
        HeapType { kind: ValueType::declare_in(self.store(), name), profiler: self.clone() }
    }
}

/// A [`ValueType`] of one profiler.
#[derive(Clone, Debug)]
pub struct HeapType {
    kind: ValueType,
    profiler: Profiler,
}

impl HeapType {
    /// Charges one value to the open calls. Keep the result in the value.
    #[inline(always)]
    pub fn allocate(&self, bytes: usize) -> HeapValue {
        HeapValue(if self.profiler.is_on(HEAP) { self.charge(bytes) } else { None })
    }

    #[inline(never)]
    fn charge(&self, bytes: usize) -> Option<(Allocation, Profiler)> {
        let allocation = self.profiler.with_recorder(HEAP, |it| it.allocate(self.kind, bytes))?;
        Some((allocation, self.profiler.clone()))
    }
}

/// A live value, which is freed when this is dropped. The default is one that was not recorded.
#[derive(Debug, Default)]
#[must_use = "the value is freed when this is dropped"]
pub struct HeapValue(Option<(Allocation, Profiler)>);

impl HeapValue {
    /// If not, there is no need to keep it.
    #[inline]
    pub fn is_recorded(&self) -> bool {
        self.0.is_some()
    }

    /// The value now has this size. See [`Allocation::resize`].
    #[inline]
    pub fn resize(&mut self, bytes: usize) {
        if let Some((allocation, _)) = &mut self.0 {
            allocation.resize(bytes);
        }
    }
}

impl Drop for HeapValue {
    #[inline]
    fn drop(&mut self) {
        if let Some((allocation, _)) = &mut self.0 {
            std::mem::take(allocation).free();
        }
    }
}
