use std::pin::Pin;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::task::{Context, Poll};

use super::Profiler;
use crate::record::base::switch::{COMPILED_IN, STATEMENT, ZONES};
use crate::record::thread::Stack;

impl Profiler {
    /// A coroutine of this profiler, with no open calls.
    pub fn task(&self) -> Task {
        static TASKS: AtomicU64 = AtomicU64::new(0);
        let stack = Stack::of_task(TASKS.fetch_add(1, Relaxed) + 1);
        Task { stack, swapped_in: None, profiler: self.clone() }
    }

    /// A coroutine whose calls appear under those that are open now, even after they close.
    pub fn child_task(&self) -> Task {
        let mut task = self.task();
        self.with_recorder(0, |recorder| recorder.copy_path_to(&mut task.stack));
        task
    }
}

/// The calls and zones of a coroutine, fiber or future. They get no time while it is switched out, and go
/// on wherever it runs next. While it runs, the thread's own pause.
#[derive(Debug)]
pub struct Task {
    stack: Stack,
    /// Between the two calls of `swap`, whether the first took effect.
    swapped_in: Option<bool>,
    profiler: Profiler,
}

impl Task {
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
        // While these are off, a thread with no recorder must not take a lock to look for one.
        let needed = self.profiler.switches.get() & (ZONES | STATEMENT);
        COMPILED_IN
            && self.profiler.with_recorder(needed, |it| it.exchange(&mut self.stack)).is_some()
    }

    /// Polls and drops `future` in this task, so that it can keep a call or a zone open across an
    /// `await`.
    pub fn around<F: Future>(self, future: F) -> impl Future<Output = F::Output> + Unpin {
        InTask { task: self, future: Some(Box::pin(future)) }
    }
}

struct InTask<F> {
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
