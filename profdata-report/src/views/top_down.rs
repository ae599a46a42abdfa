use std::cmp::Reverse;
use std::io::{self, Write};

use profdata_core::ProfileData;
use serde::Serialize;

use super::{Cost, CostJson, ShownMetric, ShownMetricJson};
use crate::json::write_document;
use crate::names::shortened;
use crate::quantity::{counted, three_digits};
use crate::rows::groups_of;
use crate::text::{Grid, Style};
use crate::{Error, GroupBy};

/// Deeper frames are not indented any further, and give their depth as a number.
const MOST_LEVELS: usize = 48;

/// A call tree from its roots down, in the default metric, without its small frames.
#[derive(Clone, Debug)]
pub struct TopDown<'a> {
    shown_metric: ShownMetric<'a>,
    noun: &'static str,
    floor: f64,
    frames: Vec<(usize, Cost<'a>)>,
    left_out: usize,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
/// What `profdata show --tree --json` prints. Later releases may add keys.
struct TreeDocument<'a> {
    #[serde(flatten)]
    shown_metric: ShownMetricJson<'a>,
    /// The share of the total under which frames are left out.
    floor: f64,
    left_out: usize,
    /// Each frame comes before its callees, of which the largest is first.
    frames: Vec<FrameJson<'a>>,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
struct FrameJson<'a> {
    /// The number of its callers.
    depth: usize,
    #[serde(flatten)]
    cost: CostJson<'a>,
}

impl<'a> TopDown<'a> {
    /// The frames that hold at least `floor` of the total, such as 0.01 for 1%.
    ///
    /// # Errors
    ///
    /// [`Error::Lacks`] if the profile has no call stacks or its default metric is not a sum, and
    /// [`Error::CannotGroup`] if it lacks the data for the grouping.
    pub fn new(profile: &'a ProfileData, by: &GroupBy, floor: f64) -> Result<TopDown<'a>, Error> {
        let (shown_metric, groups) = (ShownMetric::of_stacks(profile)?, groups_of(profile, by)?);
        let tree = groups.paths(0);
        let cells = Vec::from_iter(groups.cells(0, &tree, shown_metric.at));
        // By magnitude, a caller is never smaller than its callee.
        let sizes = tree.inclusive_values(cells.iter().map(|&(node, value)| (node, value.abs())));
        let least = floor * shown_metric.magnitude as f64;
        let used = Vec::from_iter((1..sizes.len()).filter(|&node| sizes[node] > 0));
        let mut kept = Vec::from_iter(used.iter().copied().filter(|&it| sizes[it] as f64 >= least));
        let parent = |node: usize| tree.nodes[node].parent as usize;
        kept.sort_by_key(|&node| (parent(node), Reverse(sizes[node])));
        let callees = |of: usize| {
            let later = &kept[kept.partition_point(|&node| parent(node) < of)..];
            later[..later.partition_point(|&node| parent(node) == of)].iter().rev().copied()
        };

        let inclusive = tree.inclusive_values(cells.iter().copied());
        let (mut frames, mut waiting) = (Vec::new(), Vec::from_iter(callees(0)));
        while let Some(node) = waiting.pop() {
            let own = cells.binary_search_by_key(&(node as u32), |cell| cell.0);
            let values = [own.map_or(0, |at| cells[at].1), inclusive[node]];
            let cost = Cost::new(&groups, tree.nodes[node].name, values);
            frames.push((tree.nodes[node].depth as usize - 1, cost));
            waiting.extend(callees(node));
        }
        let left_out = used.len() - frames.len();
        Ok(TopDown { shown_metric, noun: groups.noun(), floor, frames, left_out })
    }

    /// Each frame with the number of its callers. It comes before its callees, largest first.
    pub fn frames(&self) -> &[(usize, Cost<'a>)] {
        &self.frames
    }

    /// Writes the tree for a terminal.
    ///
    /// # Errors
    ///
    /// [`Error::Write`] if `out` fails.
    pub fn write_text(&self, out: impl Write) -> Result<(), Error> {
        let (out, shown_metric) = (&mut io::BufWriter::new(out), &self.shown_metric);
        shown_metric.write_heading(out)?;
        // Scanning backwards, a frame is its parent's last child unless a sibling was already seen.
        let mut seen = Vec::new();
        let mut is_last = Vec::from_iter(self.frames.iter().rev().map(|&(depth, _)| {
            seen.resize(depth + 1, false);
            !std::mem::replace(&mut seen[depth], true)
        }));
        is_last.reverse();

        let mut grid =
            Grid::new(["inclusive", "share", "self"].map(String::from).into(), self.noun);
        let mut guides = Vec::new();
        for ((depth, cost), is_last) in self.frames.iter().zip(is_last) {
            guides.truncate(*depth);
            let mut name = String::from_iter(guides.iter().take(MOST_LEVELS).skip(1).copied());
            match *depth {
                0 => {}
                1..=MOST_LEVELS => name.push_str(if is_last { "└ " } else { "├ " }),
                _ => name.push_str(&format!("[{depth}] ")),
            }
            name.push_str(&shortened(&cost.label));
            let (inclusive, own) = (cost.inclusive, shown_metric.cell(cost.own));
            grid.push(
                vec![shown_metric.text(inclusive), shown_metric.share(inclusive), own],
                &name,
            );
            guides.push(if is_last { "  " } else { "│ " });
        }
        writeln!(out)?;
        grid.write(Style::default(), out)?;
        if self.left_out > 0 {
            let (frames, floor) =
                (counted(self.left_out, "frame"), three_digits(100.0 * self.floor));
            writeln!(out, "left out {frames} under {floor}% of the total")?;
        }
        Ok(out.flush()?)
    }

    /// Writes JSON in the shape of `schemas/tree.json`.
    ///
    /// # Errors
    ///
    /// [`Error::Write`] if `out` fails.
    pub fn write_json(&self, out: impl Write) -> Result<(), Error> {
        let frame = |(depth, cost): &(usize, Cost<'a>)| FrameJson {
            depth: *depth,
            cost: self.shown_metric.cost_json(cost),
        };
        let (frames, shown_metric) =
            (self.frames.iter().map(frame).collect(), self.shown_metric.json());
        let document =
            TreeDocument { shown_metric, floor: self.floor, left_out: self.left_out, frames };
        Ok(write_document(&document, out)?)
    }
}

#[test]
fn the_published_schema_matches_the_output() {
    crate::json::assert_published::<TreeDocument>("tree.json");
}
