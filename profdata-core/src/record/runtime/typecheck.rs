//! The time that checking each function's types takes.

use std::cell::Cell;
use std::marker::PhantomData;

use hashbrown::HashMap;

use super::leak_text;
use crate::record::base::clock::{TYPECHECK_TIME, clock};
use crate::record::base::forks::Global;
use crate::record::base::switch::{self, TYPECHECK};

/// Functions and their ticks, in the order of their first checks.
pub static CHECKS: Global<Vec<(&'static str, u64)>> = Global::new();
static POSITIONS: Global<HashMap<&'static str, usize>> = Global::new();

thread_local! {
    /// The ticks of all the checks that this thread has finished.
    static CHARGED: Cell<u64> = const { Cell::new(0) };
}

/// Times the checking of a function's types until the guard is dropped. The time of a check
/// inside another goes to the inner one alone.
#[inline]
#[must_use = "the check ends when this is dropped"]
pub fn typecheck(function: &str) -> impl Sized + use<> {
    let is_on = switch::is_on(TYPECHECK) && switch::start().switches.is_on(TYPECHECK);
    TypecheckGuard(is_on.then(|| (function.to_owned(), uncharged_ticks())), PhantomData)
}

fn uncharged_ticks() -> u64 {
    TYPECHECK_TIME.at(clock().ticks()).saturating_sub(CHARGED.get())
}

/// It stays on the thread that began the check.
struct TypecheckGuard(Option<(String, u64)>, PhantomData<*const ()>);

impl Drop for TypecheckGuard {
    #[inline]
    fn drop(&mut self) {
        if let Some((function, start)) = self.0.take() {
            let ticks = uncharged_ticks().saturating_sub(start);
            CHARGED.set(CHARGED.get() + ticks);
            let (mut positions, mut checks) = (POSITIONS.lock(), CHECKS.lock());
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
