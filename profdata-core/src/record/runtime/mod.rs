//! The statics that describe the runtime itself. There is one of each in the process.

pub mod backend;
pub mod counters;
mod subsystem;
mod typecheck;
mod zone;

pub use backend::{Backend, LockEvent};
pub use subsystem::{Subsystem, unknown_subsystem};
pub use typecheck::{CHECKS, typecheck};
pub use zone::{OTHER, Zone};

pub fn leak<T>(value: T) -> &'static T {
    Box::leak(Box::new(value))
}

fn leak_text(text: &str) -> &'static str {
    text.to_owned().leak()
}
