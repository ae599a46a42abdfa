//! What the formats of coverage share.

mod branches;
mod listed;
mod losses;
mod sites;
mod tests;

pub use branches::{BranchBudget, Branches, Condition};
pub use listed::{Function, Line, Listed, add_functions, stable_hash};
pub use losses::{add_fact_losses, add_span_losses, check_span_lines};
pub use sites::Sites;
pub use tests::{TestId, name_test_after_file};
