//! What source text says without being compiled: its language, and which of its lines are code.

mod language;
mod outline;
mod strip;

pub(crate) use language::{GO, JVM, Language, family, is_support, is_test};
pub(crate) use outline::{Kind, Line, Outline};
