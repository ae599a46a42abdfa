use std::cell::Cell;
use std::marker::PhantomData;

use hashbrown::HashMap;

use super::RecordError;
use super::clock::{TYPECHECK_TIME, clock};
use super::ledger::Cursor;
use super::problem::stored;
use super::registry::{leak_text, registry};
use super::store::Store;
use super::switch::{self, TYPECHECK};
use crate::{Mode, ProfileData, TableBuilder};

#[derive(Default)]
pub(super) struct Shared {
    positions: HashMap<&'static str, usize>,
    /// Functions and their ticks.
    checks: Vec<(&'static str, u64)>,
}

thread_local! {
    /// The ticks of all the checks that this thread has finished.
    static CHARGED: Cell<u64> = const { Cell::new(0) };
}

/// Times the checking of a function's types until the guard is dropped. The time of a check
/// inside another goes to the inner one alone.
#[inline]
pub fn typecheck(function: &str) -> TypecheckGuard {
    let is_on = switch::is_on(TYPECHECK) && {
        switch::start();
        switch::is_on(TYPECHECK)
    };
    TypecheckGuard(is_on.then(|| (function.to_owned(), uncharged_ticks())), PhantomData)
}

fn uncharged_ticks() -> u64 {
    TYPECHECK_TIME.at(clock().ticks()).saturating_sub(CHARGED.get())
}

/// Ends a [`typecheck`] when it is dropped, on the thread that began it.
#[derive(Debug)]
#[must_use = "the check ends when this is dropped"]
pub struct TypecheckGuard(Option<(String, u64)>, PhantomData<*const ()>);

impl Drop for TypecheckGuard {
    #[inline]
    fn drop(&mut self) {
        if let Some((function, start)) = self.0.take() {
            let ticks = uncharged_ticks().saturating_sub(start);
            CHARGED.set(CHARGED.get() + ticks);
            let Shared { positions, checks } = &mut registry().typecheck;
            let at = positions.get(function.as_str()).copied().unwrap_or_else(|| {
                let function = leak_text(&function);
                positions.insert(function, checks.len());
                checks.push((function, 0));
                checks.len() - 1
            });
            checks[at].1 = checks[at].1.saturating_add(ticks);
        }
    }
}

pub(super) fn is_in_use(store: &Store) -> bool {
    !store.registry().typecheck.checks.is_empty()
}

pub(super) fn profile(
    store: &Store,
    mode: Mode,
    cursor: &mut Cursor,
    problems: &mut Vec<RecordError>,
) -> Result<ProfileData, RecordError> {
    let mut table = TableBuilder::new(mode)?;
    let checks = &store.registry().typecheck.checks;
    let mut rows = Vec::from_iter(cursor.newly_declared(checks).iter().map(|check| (check.0, 0)));
    let times = checks.iter().map(|check| clock().nanoseconds(check.1));
    cursor.read_array(0, times, |at, time| rows.push((checks[at].0, time)));
    for (function, time) in rows {
        table.add([function], [stored(time, function, problems)])?;
    }
    Ok(table.build()?)
}
