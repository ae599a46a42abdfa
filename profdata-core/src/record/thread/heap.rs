//! Allocations and frees, by call path and value type.

use super::recorder::Recorder;
use crate::record::store::cells::Flow;
use crate::record::store::ledger::Entry;

/// Where a value was charged: a ledger, and a position in it.
#[derive(Clone, Copy, Debug, Default)]
pub struct Charged(u32, u32);

impl Recorder {
    #[inline(always)]
    pub fn allocate(&mut self, value_type: u32, bytes: u64) -> Charged {
        let path = self.path();
        let cells = self.heap.get(&(path, value_type)).copied().unwrap_or_else(|| {
            let cells = self.publish(Entry::Heap { path, value_type });
            self.heap.insert((path, value_type), cells);
            cells
        });
        self.cells[cells as usize].count_heap(Flow::Allocated, [bytes, 1]);
        Charged(self.ledger, cells)
    }

    /// Counts bytes and objects of a value that any thread may have allocated.
    #[inline(always)]
    pub fn count_heap(&mut self, charged: Charged, flow: Flow, amounts: [u64; 2]) {
        if charged.0 == self.ledger {
            self.cells[charged.1 as usize].count_heap(flow, amounts);
        } else {
            self.count_foreign_heap(charged, flow, amounts);
        }
    }

    fn count_foreign_heap(&mut self, Charged(ledger, at): Charged, flow: Flow, amounts: [u64; 2]) {
        let find = || self.store.registry().ledgers[ledger as usize].entries[at as usize].1.clone();
        self.foreign.entry((ledger, at)).or_insert_with(find).count_shared_heap(flow, amounts);
    }
}
