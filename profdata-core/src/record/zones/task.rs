use std::pin::Pin;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::task::{Context, Poll};

use super::Stack;
use crate::record::profiler::{Profiler, with_recorder_of};
use crate::record::switch::{COMPILED_IN, STATEMENT, ZONES};
use crate::record::thread::Recorder;

/// The zones of a coroutine, fiber or future. They get no time while it is switched out, and go
/// on wherever it runs next. While it runs, the thread's own zones pause.
#[derive(Debug)]
pub struct Task {
    stack: Stack,
    /// Between the two calls of `swap`, whether the first took effect.
    swapped_in: Option<bool>,
    /// `None` for the default one.
    profiler: Option<Profiler>,
}

impl Default for Task {
    fn default() -> Task {
        Task::of(None)
    }
}

impl Task {
    pub(in crate::record) fn of(profiler: Option<Profiler>) -> Task {
        static TASKS: AtomicU64 = AtomicU64::new(0);
        let mut stack = Stack::default();
        stack.task = COMPILED_IN.then(|| TASKS.fetch_add(1, Relaxed) + 1);
        Task { stack, swapped_in: None, profiler }
    }

    pub(in crate::record) fn under_open_zones(mut self) -> Task {
        if COMPILED_IN {
            with_recorder_of(self.profiler.as_ref(), 0, |it| it.copy_path_to(&mut self.stack));
        }
        self
    }

    /// A task whose zones appear under those that are open now, even after they close.
    pub fn child() -> Task {
        Task::new().under_open_zones()
    }

    /// A task with no open zones.
    pub fn new() -> Task {
        Task::default()
    }

    /// Runs the task on this thread for the length of `work`, even if that panics.
    pub fn run<T>(&mut self, work: impl FnOnce() -> T) -> T {
        struct SwitchBack<'a>(Option<&'a mut Task>);
        impl Drop for SwitchBack<'_> {
            fn drop(&mut self) {
                self.0.as_mut().map(|task| task.exchange());
            }
        }
        let _back = SwitchBack(self.exchange().then_some(self));
        work()
    }

    /// For a scheduler that switches stacks itself. Call it when the task starts to run on a
    /// thread, and again there when it stops.
    pub fn swap(&mut self) {
        // Recording may be switched on in between, and then there is nothing to swap back.
        match self.swapped_in.take() {
            None => self.swapped_in = Some(self.exchange()),
            Some(true) => _ = self.exchange(),
            Some(false) => {}
        }
    }

    fn exchange(&mut self) -> bool {
        let exchange = |recorder: &mut Recorder| recorder.exchange(&mut self.stack);
        COMPILED_IN
            && with_recorder_of(self.profiler.as_ref(), ZONES | STATEMENT, exchange).is_some()
    }

    /// Makes `future` a task, so that it can hold a [`ZoneGuard`](super::ZoneGuard) across an
    /// `await`.
    pub fn wrap<F: Future>(future: F) -> InTask<F> {
        Task::new().around(future)
    }

    /// Like [`wrap`](Task::wrap), in this task.
    pub fn around<F: Future>(self, future: F) -> InTask<F> {
        InTask { task: self, future: Some(Box::pin(future)) }
    }
}

/// A future that is polled, and dropped, inside a [`Task`] of its own.
#[derive(Debug)]
#[must_use = "a future does nothing unless it is polled"]
pub struct InTask<F> {
    task: Task,
    future: Option<Pin<Box<F>>>,
}

impl<F: Future> Future for InTask<F> {
    type Output = F::Output;

    fn poll(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<F::Output> {
        let InTask { task, future } = self.get_mut();
        task.run(|| future.as_mut().map_or(Poll::Pending, |future| future.as_mut().poll(context)))
    }
}

impl<F> Drop for InTask<F> {
    fn drop(&mut self) {
        self.task.run(|| self.future = None);
    }
}
