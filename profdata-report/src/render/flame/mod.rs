//! Flame graphs. The same profile gives the same bytes.

mod canvas;
mod diff;
mod draw;

use std::io::Write;

pub(super) use diff::{joint, of_diff};
use draw::{Appearance, Extent, Picture};
use profdata_core::{MergeRule, Metric, Mode, ProfileData};

use super::origin::{Origin, SHRANK, SWATCHES};
use crate::Error;
use crate::answers::Overview;
use crate::names::shortened;
use crate::notes::{doubts_about_paths, filters_of};
use crate::quantity::{self, counted, heading};
use crate::rows::Groups;

/// A flame graph draws a frame if it holds at least one part in this many of the total.
pub const RESOLUTION: u32 = 10_000;

/// Whether a flame graph of this mode means something.
pub(super) fn suits(mode: Mode) -> bool {
    mode.is_call_tree() || !mode.key_columns().is_empty()
}

/// Draws the default metric. A table's key columns are levels, and negative values are drawn by
/// magnitude, in blue.
pub(super) fn of_profile(
    profile: &ProfileData,
    overview: &Overview,
    out: &mut dyn Write,
) -> Result<(), Error> {
    let at = drawable_metric(profile)?;
    let (raw, metric) = (profile.raw(), &profile.metrics()[at]);
    let groups = Groups::of(profile, &overview.group_by)?;
    let tree = groups.drawn_paths(0);
    let cells = || groups.cells(0, &tree, at);

    let total = quantity::value(metric.unit(), raw.total(at));
    let mut subtitle =
        format!("{}: {total} in {}", heading(metric), counted(profile.metadata().runs(), "run"));
    let notes =
        doubts_about_paths([profile]).into_iter().chain(filters_of(profile, overview.filters));
    subtitle.extend(notes.map(|text| format!("; {text}")));
    let mut net = Vec::new();
    if raw.columns[at].iter().any(|&value| value < 0) && cells().any(|(_, value)| value < 0) {
        subtitle.push_str("; widths are magnitudes, and blue frames (−) are negative");
        net = tree.inclusive_values(cells());
    }
    let name = |node: usize| shortened(&groups.step_label(tree.nodes[node].name)).into_owned();
    let origin = |node: usize, name: &str| match groups.is_tree() {
        true => Origin::of(name, groups.place(tree.nodes[node].name)),
        false => Origin::Own,
    };
    let noun = noun(metric);
    let picture = Picture {
        title: overview.title.clone().unwrap_or(format!("{}: {}", profile.mode(), heading(metric))),
        subtitle,
        legend: &|colors| {
            SWATCHES.iter().filter(|it| groups.is_tree() && colors.contains(&it.color)).collect()
        },
        tree: &tree,
        appearance: &|node| match (net.get(node), name(node)) {
            (Some(..0), name) => Appearance { label: format!("(−) {name}"), color: SHRANK.color },
            (_, label) => Appearance { color: origin(node, &label).swatch().color, label },
        },
        figures: &|Extent { node, width, whole }| {
            let value = quantity::value(metric.unit(), width) + &noun;
            match node {
                Some(0) => format!("{value}, 100%"),
                _ => format!("{value}, {:.2}%", 100.0 * width as f64 / whole as f64),
            }
        },
    };
    Ok(picture.draw(cells().map(|(node, value)| (node, value.abs())), out)?)
}

/// The position of the default metric, if a flame graph of it means something.
fn drawable_metric(profile: &ProfileData) -> Result<usize, Error> {
    let mode = profile.mode();
    let at = profile.default_metric_index().filter(|_| suits(mode));
    let at = at.ok_or(Error::NoFlameGraph { mode })?;
    match &profile.metrics()[at] {
        metric if metric.rule() == MergeRule::Sum => Ok(at),
        metric => Err(Error::NotAdditive { metric: metric.name().to_owned() }),
    }
}

/// What follows a value in a tooltip, as in `12 samples`. Times and sizes name their own unit.
fn noun(metric: &Metric) -> String {
    match metric.unit().name() {
        name if name == "bytes" || metric.unit().is_time() => String::new(),
        "count" => format!(" {}", metric.name()),
        name => format!(" {name}"),
    }
}
