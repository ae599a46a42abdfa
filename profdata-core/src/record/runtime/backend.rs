use std::sync::OnceLock;

use super::Zone;
use super::counters::{Gauge, Lock};
use crate::record::base::forks::delay_forks;

/// A live viewer of events, which works beside the built-in counts.
///
/// Methods are called on the thread of the event, and must not record anything themselves.
/// A subsystem that is switched off reaches no back end.
pub trait Backend: Send + Sync {
    /// A zone opens. The result comes back in the calls about this opening.
    fn zone_opened(&self, _zone: &'static Zone) -> u64 {
        0
    }

    /// The innermost open zone closes.
    fn zone_closed(&self, _zone: &'static Zone, _token: u64) {}

    /// The innermost open zone gets a note.
    fn note(&self, _token: u64, _text: &str) {}

    /// A gauge has a new level.
    fn gauge(&self, _gauge: &'static Gauge, _level: i64) {}

    /// This thread now runs the task with this number, or with `None` its own zones.
    fn task_switched(&self, _task: Option<u64>) {}

    /// Something happens to a lock.
    fn lock(&self, _lock: &'static Lock, _event: LockEvent) {}
}

/// What happens to a [`Lock`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum LockEvent {
    /// This thread begins to wait for it.
    Waiting,
    /// This thread gives up waiting.
    Abandoned,
    /// This thread has it.
    Acquired,
    /// This thread lets it go.
    Released,
}

/// A list that only grows, so that it is read without a lock.
struct Link {
    backend: Box<dyn Backend>,
    next: OnceLock<Box<Link>>,
}

static FIRST: OnceLock<Box<Link>> = OnceLock::new();

pub fn add(backend: impl Backend + 'static) {
    let _forks = delay_forks();
    let (mut end, mut link) =
        (&FIRST, Box::new(Link { backend: Box::new(backend), next: OnceLock::new() }));
    while let Err(refused) = end.set(link) {
        (end, link) = (&end.wait().next, refused);
    }
}

pub fn backends() -> impl Iterator<Item = &'static dyn Backend> {
    std::iter::successors(FIRST.get(), |link| link.next.get()).map(|link| &*link.backend)
}
