//! Every interleaving of the threads that write cells with one that reads them.

use loom::sync::atomic::{AtomicU64, Ordering};
use loom::thread;
use std::sync::Arc;

#[allow(dead_code)]
#[path = "../src/record/store/cells.rs"]
mod cells;

use cells::{Cells, Dirty, Flow};

/// loom lets a plain store land between the read and the write of a swap, which the memory model
/// forbids. So a store is modelled as a swap.
#[derive(Debug, Default)]
struct AtomicBool(loom::sync::atomic::AtomicBool);

impl AtomicBool {
    fn store(&self, value: bool, order: Ordering) {
        self.0.swap(value, order);
    }
}

impl std::ops::Deref for AtomicBool {
    type Target = loom::sync::atomic::AtomicBool;

    fn deref(&self) -> &Self::Target {
        &self.0
    }
}

fn watched() -> (Arc<Dirty>, Arc<Cells>) {
    let dirty = Arc::<Dirty>::default();
    (dirty.clone(), Arc::new(Cells { dirty: Some(dirty), ..Cells::default() }))
}

#[test]
fn a_reader_that_follows_the_flag_misses_no_write() {
    loom::model(|| {
        let (dirty, cells) = watched();
        let owner = cells.clone();
        let writer = thread::spawn(move || (0..2).for_each(|_| owner.enter()));
        let read = || dirty.take().then(|| cells.entries.get());
        let early = read();
        writer.join().unwrap();
        assert_eq!(read().or(early), Some(2));
    });
}

#[test]
fn a_value_that_another_thread_frees_is_neither_missed_nor_negative() {
    loom::model(|| {
        let (dirty, cells) = watched();
        let owner = cells.clone();
        let writers = thread::spawn(move || {
            owner.count_heap(Flow::Allocated, [8, 1]);
            let other = owner.clone();
            let freeing = thread::spawn(move || other.count_shared_heap(Flow::Freed, [8, 1]));
            owner.enter();
            freeing.join().unwrap();
        });
        let read = || dirty.take().then(|| cells.read_heap(true)[0]);
        let early = read();
        assert!(matches!(early, None | Some(0 | 8)));
        writers.join().unwrap();
        assert_eq!(read().or(early), Some(0));
    });
}

#[test]
fn cells_are_handed_over_whole_to_the_next_thread() {
    loom::model(|| {
        let idle = Arc::new(loom::sync::Mutex::new(Some(watched().1)));
        let work = move || {
            let cells = idle.lock().unwrap().take()?;
            cells.enter();
            Some(idle.lock().unwrap().insert(cells).clone())
        };
        let other = thread::spawn(work.clone());
        let owners = Vec::from_iter([work(), other.join().unwrap()].into_iter().flatten());
        assert_eq!(owners[0].entries.get(), owners.len() as u64);
    });
}
