//! A back end's own record of the open zones, which follows tasks from thread to thread.

use std::collections::BTreeMap;
use std::mem::{replace, take};
use std::sync::{Mutex, PoisonError};

/// The zones of tasks that are switched out. A task with none takes no room.
pub(super) type Parked<Z> = Mutex<BTreeMap<u64, Vec<Z>>>;

/// What one thread is running.
pub(super) struct Running<Z> {
    pub task: Option<u64>,
    /// Outermost first.
    pub open: Vec<Z>,
    /// The thread's own zones, while a task runs.
    paused: Vec<Z>,
}

impl<Z> Running<Z> {
    pub const fn new() -> Self {
        Running { task: None, open: Vec::new(), paused: Vec::new() }
    }

    pub fn switch(&mut self, next: Option<u64>, parked: &Parked<Z>) {
        let mut parked = parked.lock().unwrap_or_else(PoisonError::into_inner);
        let open = take(&mut self.open);
        match replace(&mut self.task, next) {
            Some(task) if !open.is_empty() => _ = parked.insert(task, open),
            None if next.is_some() => self.paused = open,
            // From `None` to `None`, the back end started inside a task whose number it never
            // learnt, so those zones cannot be resumed.
            _ => {}
        }
        self.open = match next {
            Some(task) => parked.remove(&task).unwrap_or_default(),
            None => take(&mut self.paused),
        };
    }
}
