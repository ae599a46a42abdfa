//! Questions about several runs: what changed, is it real, and which runs did it.

mod blame;
mod change;
mod check;
pub(crate) mod diff;
mod history;
mod joint;
pub(crate) mod runs;
mod sides;
mod stats;

pub use blame::{Blame, BlamedGroup, BlamedRun};
pub use change::Change;
pub use check::{Check, Verdict};
pub use diff::{Diff, DiffOptions, DiffRow};
pub use history::{History, Step};
pub use runs::RunList;
