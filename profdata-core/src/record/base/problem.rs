//! Reports the errors that no call can return.

use std::cell::Cell;
use std::io::Write;
use std::mem::discriminant;
use std::sync::Arc;

use super::error::RecordError;
use super::forks::Global;
use crate::text::printable;

type Handler = Arc<dyn Fn(&RecordError) + Send + Sync>;

#[derive(Default)]
struct Problems {
    handler: Option<Handler>,
    printed: Vec<std::mem::Discriminant<RecordError>>,
}

static PROBLEMS: Global<Problems> = Global::new();

/// Sends each problem that no call can return to `handler`. Otherwise the first of each kind is
/// printed on standard error.
pub fn on_problem(handler: impl Fn(&RecordError) + Send + Sync + 'static) {
    // What the old one captured may need a lock when it is dropped.
    let _old = PROBLEMS.lock().handler.replace(Arc::new(handler));
}

/// Must not be called with any lock held.
#[cold]
pub fn report(problem: RecordError) {
    thread_local!(static REPORTING: Cell<bool> = const { Cell::new(false) });
    let mut problems = PROBLEMS.lock();
    let Problems { handler, printed } = &mut *problems;
    // A handler that misuses a recorder itself must not be called again.
    if let Some(handler) = handler.clone().filter(|_| !REPORTING.replace(true)) {
        drop(problems);
        handler(&problem);
        REPORTING.set(false);
    } else if !printed.contains(&discriminant(&problem)) {
        printed.push(discriminant(&problem));
        drop(problems);
        print(&problem);
    }
}

pub fn print(problem: &RecordError) {
    _ = writeln!(std::io::stderr(), "profdata: {}", printable(&problem.to_string()));
}

/// Reports the problems that `work` lists once it has returned, and so has let go of its locks.
pub fn collecting<T>(work: impl FnOnce(&mut Vec<RecordError>) -> T) -> T {
    let mut problems = Vec::new();
    let result = work(&mut problems);
    problems.into_iter().for_each(report);
    result
}

/// A count as it is stored.
pub fn stored(count: impl TryInto<i64>, name: &str, problems: &mut Vec<RecordError>) -> i64 {
    count.try_into().unwrap_or_else(|_| {
        problems.push(RecordError::Saturated { name: name.to_owned() });
        i64::MAX
    })
}
