//! Questions about several runs: what changed, is it real, and which runs did it.

mod blame;
mod check;
pub(crate) mod diff;
mod joint;
pub(crate) mod runs;
mod sides;

pub use blame::{Blame, BlamedGroup, BlamedRun};
pub use check::{Change, Check, Verdict};
pub use diff::{Diff, DiffOptions, DiffRow};
pub use runs::RunList;
