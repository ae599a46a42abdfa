//! Flame graphs.

mod draw;

use std::io::Write;

pub(crate) use draw::{Appearance, Extent, Picture};
use profdata_core::{FilterEffect, MergeRule, Metric, Mode, ProfileData};

use crate::filters::{doubts, sentences};
use crate::names::shortened;
use crate::quantity::{self, counted, heading};
use crate::rows::groups_of;
use crate::{Error, GroupBy};

const NEGATIVE: [u8; 3] = [110, 165, 235];

/// A profile's default metric as an interactive SVG. The same profile gives the same bytes.
///
/// A table's key columns are drawn as levels. Negative values are drawn by magnitude, in blue.
/// A graph too deep for a window hangs from its root, so that it opens on its widest frames.
#[derive(Clone, Debug, Default)]
pub struct FlameGraph {
    filters: Vec<FilterEffect>,
    group_by: GroupBy,
    title: Option<String>,
}

impl FlameGraph {
    /// A frame is drawn if it holds at least 1/`RESOLUTION` of the total.
    pub const RESOLUTION: u32 = 10_000;

    /// A graph titled with its mode and metric.
    pub fn new() -> FlameGraph {
        FlameGraph::default()
    }

    /// Sets the title above the graph. The default names the mode and the metric.
    #[must_use]
    pub fn title(mut self, title: impl Into<String>) -> FlameGraph {
        self.title = Some(title.into());
        self
    }

    /// Whether a flame graph of this mode means something.
    pub fn suits(mode: Mode) -> bool {
        mode.is_call_tree() || !mode.key_columns().is_empty()
    }

    /// Sets what is added up into one frame. The default is [`GroupBy::Auto`].
    #[must_use]
    pub fn group_by(mut self, by: GroupBy) -> FlameGraph {
        self.group_by = by;
        self
    }

    /// Says in the report what these filters removed.
    #[must_use]
    pub fn filters(mut self, effects: &[FilterEffect]) -> FlameGraph {
        self.filters = effects.to_vec();
        self
    }

    /// Writes the graph as a standalone SVG document.
    ///
    /// # Errors
    ///
    /// [`Error::NoFlameGraph`] if the mode has no flame graph, [`Error::NotAdditive`] if its metric
    /// is a maximum or a minimum, [`Error::CannotGroup`] if it lacks the data for the grouping, and
    /// [`Error::Write`] if `out` fails.
    pub fn write(&self, profile: &ProfileData, out: impl Write) -> Result<(), Error> {
        let at = drawable_metric(profile)?;
        let (raw, metric) = (profile.raw(), &profile.metrics()[at]);
        let groups = groups_of(profile, &self.group_by)?;
        let tree = groups.paths(0);
        let cells = || groups.cells(0, &tree, at);

        let total = quantity::value(metric.unit(), raw.total(at));
        let mut subtitle = format!(
            "{}: {total} in {}",
            heading(metric),
            counted(profile.metadata().runs(), "run")
        );
        let notes = doubts(profile).into_iter().chain(sentences(&self.filters, profile.mode()));
        subtitle.extend(notes.map(|text| format!("; {text}")));
        let mut net = Vec::new();
        if raw.columns[at].iter().any(|&value| value < 0) && cells().any(|(_, value)| value < 0) {
            subtitle.push_str("; widths are magnitudes, and blue frames (−) are negative");
            net = tree.inclusive_values(cells());
        }
        let name = |node: usize| shortened(&groups.step_label(tree.nodes[node].name)).into_owned();
        let picture = Picture {
            title: self.title.clone().unwrap_or(format!("{}: {}", profile.mode(), heading(metric))),
            subtitle,
            tree: &tree,
            appearance: &|node| match net.get(node) {
                Some(..0) => {
                    Appearance { label: format!("(−) {}", name(node)), color: Some(NEGATIVE) }
                }
                _ => Appearance { label: name(node), color: None },
            },
            figures: &|Extent { node, width, whole }| {
                let value = quantity::value(metric.unit(), width) + &noun(metric);
                match node {
                    Some(0) => format!("{value}, 100%"),
                    _ => format!("{value}, {:.2}%", 100.0 * width as f64 / whole as f64),
                }
            },
        };
        Ok(picture.draw(cells().map(|(node, value)| (node, value.abs())), out)?)
    }
}

/// The position of the default metric, if a flame graph of it means something.
pub(crate) fn drawable_metric(profile: &ProfileData) -> Result<usize, Error> {
    let mode = profile.mode();
    let at = profile.default_metric_index().filter(|_| FlameGraph::suits(mode));
    let at = at.ok_or(Error::NoFlameGraph { mode })?;
    match &profile.metrics()[at] {
        metric if metric.rule() == MergeRule::Sum => Ok(at),
        metric => Err(Error::NotAdditive { metric: metric.name().to_owned() }),
    }
}

/// What follows a value in a tooltip, as in `12 samples`. Times and sizes name their own unit.
pub(crate) fn noun(metric: &Metric) -> String {
    match metric.unit().name() {
        name if name == "bytes" || metric.unit().is_time() => String::new(),
        "count" => format!(" {}", metric.name()),
        name => format!(" {name}"),
    }
}
