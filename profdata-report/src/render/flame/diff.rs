use std::io::Write;

use super::{Appearance, Extent, Picture, drawable_metric, noun};
use crate::Error;
use crate::answers::{Basis, ModeDiff};
use crate::notes::{add, doubts_about_paths};
use crate::quantity::{average, heading, relative_change};
use crate::render::diff::readable;
use crate::render::origin::{GREW, NEUTRAL, SHRANK};
use crate::rows::Joint;

const WIDTHS: &str = "a stack's width is the larger of its two sides";

impl ModeDiff<'_> {
    /// What each side's values are multiplied by in a picture. Shares are given as parts of the
    /// head's total, so they keep a unit.
    pub(crate) fn scales(&self) -> [f64; 2] {
        let [base, head] = self.total.map_or([1.0; 2], |total| total.divisors);
        if self.basis == Basis::Shares { [head / base, 1.0] } else { [1.0 / base, 1.0 / head] }
    }
}

/// Both sides' stacks.
pub(crate) fn joint<'d, 'a>(diff: &'d ModeDiff<'a>) -> Result<Joint<'d, 'a>, Error> {
    drawable_metric(diff.sides.profiles[0])?;
    Ok(Joint::new(&diff.groups, &diff.sides.metrics[0], diff.scales()))
}

/// Each stack is as wide as the larger of its two sides, so what vanished shows too. Tooltips give
/// base, head and change as measured, also where shares are compared.
pub(crate) fn of_diff(diff: &ModeDiff, out: &mut dyn Write) -> Result<(), Error> {
    let (joint, metric) = (joint(diff)?, diff.sides.metrics[0].metric);
    let (inclusive, suffix) = (joint.inclusive(), diff.basis.suffix());

    // Widths are integers, so small per-run means are scaled up first.
    let has_fractions = diff.basis != Basis::Sums && inclusive[0].iter().all(|it| it.abs() < 1e6);
    let steps = if has_fractions { 1e3 } else { 1.0 };
    let width =
        |[base, head]: [f64; 2]| (base.abs().max(head.abs()) * steps).round().min(1e28) as i128;
    let in_words = |[base, head]: [f64; 2]| {
        let [base, head, change, _] =
            readable([base, head, head - base], |it| average(metric.unit(), it));
        format!("base {base}, head {head}, change {change}{}", noun(metric))
    };
    let mut notes = diff.filters.clone();
    add(&mut notes, doubts_about_paths(diff.sides.profiles));
    let picture = Picture {
        title: format!("{}: change in {}{suffix}", diff.mode, heading(metric)),
        subtitle: notes.iter().fold(WIDTHS.to_owned(), |text, note| text + "; " + note),
        legend: &|_| vec![&GREW, &SHRANK],
        tree: &joint.tree,
        appearance: &|node| {
            let [base, head] = inclusive[node];
            let change = if base == head { 0.0 } else { (head - base) / base.abs() };
            let (strength, color) = (
                change.abs().min(1.0).sqrt(),
                if change > 0.0 { GREW.color } else { SHRANK.color },
            );
            let label = format!("{} [{}]", joint.name(node), relative_change(base, head));
            let mixed = |at: usize| {
                let [from, to] = [NEUTRAL.color, color].map(|it| f64::from(it[at]));
                (from + (to - from) * strength) as u8
            };
            Appearance { label, color: std::array::from_fn(mixed) }
        },
        figures: &|Extent { node, .. }| match (node.map(|node| inclusive[node]), diff.total) {
            (None, _) => "no stack, or too narrow to draw".to_owned(),
            (Some(values), Some(total)) if diff.basis == Basis::Shares => {
                let shares = values.map(|value| value / total.divisors[1]);
                let measured = [0, 1].map(|side| (shares[side] * total.divisors[side]).round());
                let [base, head] = shares.map(|share| 100.0 * share);
                format!("{}; share {base:.2}% → {head:.2}%", in_words(measured))
            }
            (Some(values), _) => in_words(values) + suffix,
        },
    };
    Ok(picture.draw(joint.cells.iter().map(|&(node, values)| (node, width(values))), out)?)
}
