//! One plain struct for each question. It is computed once, and is also the question's JSON, to
//! which later releases may add keys.

mod bisection;
mod blame;
mod calls;
mod change;
mod check;
mod cost;
mod covered;
mod diff;
mod history;
mod labels;
mod listing;
mod missed;
mod order;
mod overview;
mod pairs;
mod runs;
mod select;
mod sensitivity;
mod sequential;
mod show;
mod tree;
mod verdict;

pub use bisection::Bisection;
pub use blame::{Blame, BlamedGroup, BlamedRun};
pub use calls::{CallSite, Calls};
pub use change::Change;
pub use check::Check;
pub use cost::{Cost, ShownMetric};
pub use diff::{Basis, Delta, Diff, DiffOptions, DiffRow, ModeDiff, Status};
pub use history::{History, Step};
pub use labels::{LabelKey, LabelList, LabelValue, Weight};
pub(crate) use listing::NO_FILE;
pub use listing::{ListedFile, ListedLine, Listing};
pub use missed::Missed;
pub use order::OrderedBy;
pub use overview::Overview;
pub use pairs::{Advice, Fusion, Neighbours};
pub use runs::{Labels, ListedRun, RunList};
pub use select::{SelectedRun, Selection};
pub use sensitivity::{MoreRuns, Sensitivity};
pub use sequential::Sequential;
pub use show::{Show, Summary, Total};
pub use tree::{Tree, TreeFrame};
pub use verdict::{Outcome, SetAside, Verdict};

/// Compares each answer's schema with the published one. `UPDATE_SCHEMAS=1` rewrites those.
#[test]
fn the_published_schemas_match_the_answers() {
    use schemars::schema_for;
    for (name, schema) in [
        ("blame", schema_for!(Blame)),
        ("calls", schema_for!(Calls)),
        ("check", schema_for!(Verdict)),
        ("diff", schema_for!(Diff)),
        ("history", schema_for!(History)),
        ("labels", schema_for!(LabelList)),
        ("list", schema_for!(Listing)),
        ("missed", schema_for!(Missed)),
        ("runs", schema_for!(RunList)),
        ("select", schema_for!(Selection)),
        ("show", schema_for!(Show)),
        ("tree", schema_for!(Tree)),
    ] {
        let generated = serde_json::to_string_pretty(&schema).unwrap() + "\n";
        let path = format!("{}/../schemas/{name}.json", env!("CARGO_MANIFEST_DIR"));
        if std::env::var_os("UPDATE_SCHEMAS").is_some() {
            std::fs::write(&path, &generated).unwrap();
        }
        assert_eq!(generated, std::fs::read_to_string(path).unwrap().replace("\r\n", "\n"));
    }
}
