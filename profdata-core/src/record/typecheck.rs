use std::cell::Cell;
use std::marker::PhantomData;

use hashbrown::HashMap;

use super::RecordError;
use super::clock::clock;
use super::problem::stored;
use super::registry::registry;
use super::switch::{self, TYPECHECK};
use crate::{Mode, ProfileData, TableBuilder};

/// Ticks by function.
pub(super) type Shared = HashMap<String, u64>;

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
    clock().ticks().saturating_sub(CHARGED.get())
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
            let checks = &mut registry().typecheck;
            let sum = checks.entry(function).or_default();
            *sum = sum.saturating_add(ticks);
        }
    }
}

pub(super) fn is_in_use() -> bool {
    !registry().typecheck.is_empty()
}

pub(super) fn profile(
    mode: Mode,
    problems: &mut Vec<RecordError>,
) -> Result<ProfileData, RecordError> {
    let mut table = TableBuilder::new(mode)?;
    for (function, &ticks) in &registry().typecheck {
        table.add([function], [stored(clock().nanoseconds(ticks), function, problems)])?;
    }
    Ok(table.build()?)
}
