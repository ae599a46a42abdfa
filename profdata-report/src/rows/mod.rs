//! What a row is, its self and inclusive sums, and who calls it. No prose, and no I/O.

mod align;
mod by;
mod edges;
mod frames;
mod groups;
mod joint;
mod lines;
mod moves;
pub(crate) mod named;
mod paths;
mod place;
mod sides;
mod sightings;
mod stated;
mod sums;
pub(crate) mod symbols;
mod tables;
mod view;

pub(crate) use align::align_costs;
pub use by::GroupBy;
pub(crate) use by::{Level, levels};
pub(crate) use edges::Edges;
use groups::{Group, Side};
pub(crate) use groups::{Groups, Member, NO_GROUP, key_text};
pub(crate) use joint::Joint;
pub(crate) use lines::{LineCosts, costs_by_line, costs_of_sides};
pub(crate) use paths::ending;
pub use place::Place;
pub(crate) use sides::{SharedMetric, Sides, is_empty};
pub use sums::{Row, SortBy};
pub(crate) use sums::{divisor, idle, run_total, self_and_inclusive, without_function};
pub(crate) use view::View;
