use std::io::Write;

use profdata_core::Mode;

use super::{Basis, Diff, ModeDiff, Pair};
use crate::Error;
use crate::compare::joint::Joint;
use crate::flame::{Appearance, Extent, Picture, drawable_metric, noun};
use crate::quantity::{heading, relative_change};

// Orange and blue stay apart in every kind of colour blindness.
const GREW: [f64; 3] = [240.0, 130.0, 40.0];
const SHRANK: [f64; 3] = [80.0, 150.0, 235.0];
const SAME: f64 = 232.0;

impl<'a> ModeDiff<'a> {
    /// Both sides' stacks. Shares are given as parts of the head's total, so they keep a unit.
    pub(crate) fn joint(&self) -> Result<Joint<'_, 'a>, Error> {
        drawable_metric(self.sides.profiles[0])?;
        let [base, head] = self.divisors(&self.sides.metrics[0]).unwrap_or([1.0; 2]);
        let scales =
            if self.basis == Basis::Shares { [head / base, 1.0] } else { [1.0 / base, 1.0 / head] };
        Ok(Joint::new(&self.groups, &self.sides.metrics[0], scales))
    }
}

impl Pair {
    fn in_words(&self) -> String {
        let [base, head, change, _] = self.readable();
        format!("base {base}, head {head}, change {change}")
    }
}

impl Diff<'_> {
    /// Writes one mode as an SVG flame graph. Each stack is as wide as the larger of its two
    /// sides, so what vanished shows too. Orange frames grew, and blue ones shrank. Tooltips
    /// give base, head and change as measured, also where shares are compared.
    ///
    /// # Errors
    ///
    /// [`Error::MissingMode`] if the mode is not compared, [`Error::NoFlameGraph`] if the mode has
    /// no flame graph, [`Error::NotAdditive`] if its metric is a maximum or a minimum, and
    /// [`Error::Write`] if `out` fails.
    pub fn write_flame(&self, mode: Mode, out: impl Write) -> Result<(), Error> {
        let diff = self.of(mode)?;
        let (joint, metric) = (diff.joint()?, &diff.sides.metrics[0].metric);
        let inclusive = joint.inclusive();

        // inferno's widths are integers, so small per-run means are scaled up first.
        let has_fractions =
            diff.basis != Basis::Sums && inclusive[0].iter().all(|total| total.abs() < 1e6);
        let steps = if has_fractions { 1e3 } else { 1.0 };
        let width =
            |[base, head]: [f64; 2]| (base.abs().max(head.abs()) * steps).round().min(1e28) as i128;
        let notes =
            ["orange grew, blue shrank; a stack's width is the larger of its two sides".to_owned()];
        let (totals, noun) = (diff.share_totals(), noun(metric));
        let picture = Picture {
            title: format!("{mode}: change in {}{}", heading(metric), diff.basis.suffix()),
            subtitle: Vec::from_iter(notes.into_iter().chain(self.filters(mode))).join("; "),
            tree: &joint.tree,
            appearance: &|node| {
                let [base, head] = inclusive[node];
                // inferno assigns colours by label, so both are derived from the change rounded to
                // 0.1%.
                let change = if base == head {
                    0.0
                } else {
                    ((head - base) / base.abs() * 1e3).round() / 1e3
                };
                let strength = change.abs().min(1.0).sqrt();
                let color = if change > 0.0 { GREW } else { SHRANK };
                let label = format!("{} [{}]", joint.name(node), relative_change(base, head));
                Appearance {
                    label,
                    color: Some(color.map(|part| (SAME + (part - SAME) * strength) as u8)),
                }
            },
            figures: &|Extent { node, .. }| {
                let Some(values) = node.map(|node| inclusive[node]) else {
                    return "no stack, or too narrow to draw".to_owned();
                };
                let Some(totals) = totals else {
                    let pair = Pair { unit: Some(metric.unit().clone()), values, exact: None };
                    return format!("{}{noun}{}", pair.in_words(), diff.basis.suffix());
                };
                let shares =
                    Pair { unit: None, values: values.map(|it| it / totals[1]), exact: None };
                let [base, head, ..] = shares.readable();
                let measured = diff.measured(&shares, totals).in_words();
                format!("{measured}{noun}; share {base} → {head}")
            },
        };
        Ok(picture.draw(joint.cells.iter().map(|&(node, values)| (node, width(values))), out)?)
    }
}
