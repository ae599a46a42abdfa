//! One change, as `check` and `history` report it.

use profdata_core::{Metric, Mode, Unit};
use serde::Serialize;

use super::stats::{Effect, Finding, Judgement};
use crate::Place;
use crate::group::OwnedPlace;
use crate::json::Exact;
use crate::names::shortened;
use crate::quantity::{average, heading, in_unit, relative_change, three_digits};
use crate::text::Grid;

/// Deep stacks would otherwise make a verdict far larger than its profiles.
const MOST_NAMES_IN_A_PATH: usize = 200;
const SHARE: &str = "share";
pub const HEADINGS: [&str; 4] = ["base", "head", "change", "95% interval"];

/// How a row, a function or a total differs between two sides, per run.
#[derive(Clone, Debug)]
pub struct Change {
    mode: Mode,
    metric: Metric,
    key: Vec<String>,
    label: String,
    place: OwnedPlace,
    /// For a function that calls others: whether the values include those.
    is_inclusive: Option<bool>,
    /// As measured. These and the bounds are in steps of the metric's unit.
    pub(super) means: [f64; 2],
    bounds: Option<[f64; 2]>,
    /// The means that were tested: in the deciding metric, corrected for machine speed.
    compared: [f64; 2],
    decided_by: String,
    /// The call path that holds most of the change, and its share of it.
    path: Option<(Vec<String>, f64)>,
    followers: Vec<Change>,
    moved_from: Option<String>,
}

impl Change {
    /// A change in a deterministic value, such as coverage, which needs no statistics.
    pub(super) fn exact(mode: Mode, metric: Metric, key: Vec<String>, means: [f64; 2]) -> Change {
        Change {
            label: key.first().map_or("total", String::as_str).to_owned(),
            decided_by: metric.name().to_owned(),
            mode,
            metric,
            key,
            place: OwnedPlace::default(),
            is_inclusive: None,
            means,
            bounds: None,
            compared: means,
            path: None,
            followers: Vec::new(),
            moved_from: None,
        }
    }

    pub(super) fn of_effect(judgement: &Judgement, effect: Effect) -> Change {
        let (all, subject, test) = (judgement.all, judgement.all.subject, effect.test);
        let series = all.series[effect.series];
        let (metric, key) = (subject.metric(series.row, 0), subject.key(series.row));
        let metric = match subject.normalize {
            true => Metric::new(metric.name(), Unit::new(SHARE)),
            false => metric.clone(),
        };
        let means = judgement.sides.each_ref().map(|side| all.mean(0, effect.series, side));
        // If samples or calls decided, rescale their interval to the main metric's unit.
        let main = judgement.test(effect.series, 0).means;
        let side = usize::from(test.means[0] == 0.0 || main[0] == 0.0);
        let to_main = if effect.measure == 0 { 1.0 } else { main[side] / test.means[side] };
        Change {
            label: subject.label(series.row).into_owned(),
            place: subject.place(series.row).into(),
            is_inclusive: (subject.groups.is_tree() && !key.is_empty())
                .then_some(series.is_inclusive),
            bounds: effect
                .critical
                .map(|it| [-it, it].map(|errors| to_main * test.delta_at(errors))),
            compared: test.means,
            decided_by: subject.metric(series.row, effect.measure).name().to_owned(),
            ..Change::exact(subject.mode(), metric, key, means)
        }
    }

    pub(super) fn of_finding(judgement: &Judgement, finding: &Finding) -> Change {
        let (subject, nodes) = (judgement.all.subject, &judgement.all.subject.tree.nodes);
        let path = finding.landing.filter(|_| finding.moved_from.is_none()).map(|(node, part)| {
            let up = std::iter::successors(Some(node), |&node| Some(nodes[node as usize].parent));
            let up = up.take_while(|&node| node != 0).take(MOST_NAMES_IN_A_PATH);
            let name =
                |node: u32| shortened(&subject.label(nodes[node as usize].name)).into_owned();
            let mut names = Vec::from_iter(up.map(name));
            names.reverse();
            (names, part)
        });
        Change {
            path,
            followers: finding
                .followers
                .iter()
                .map(|&it| Change::of_effect(judgement, it))
                .collect(),
            moved_from: finding.moved_from.map(|row| subject.label(row).into_owned()),
            ..Change::of_effect(judgement, finding.effect)
        }
    }

    /// The mode in which it was found.
    pub fn mode(&self) -> Mode {
        self.mode
    }

    /// What is measured. Values are in the unit that this names.
    pub fn metric(&self) -> &Metric {
        &self.metric
    }

    /// The row's key, or nothing for the total.
    pub fn key(&self) -> &[String] {
        &self.key
    }

    /// Where a function is: on the head side, unless it is gone.
    pub fn place(&self) -> Place<'_> {
        self.place.borrowed()
    }

    /// Whether a function's values include all that it calls.
    pub fn is_inclusive(&self) -> bool {
        self.is_inclusive == Some(true)
    }

    /// The mean of the base side, as measured.
    pub fn base(&self) -> f64 {
        in_unit(self.metric.unit(), self.means[0])
    }

    /// The mean of the head side, as measured.
    pub fn head(&self) -> f64 {
        in_unit(self.metric.unit(), self.means[1])
    }

    /// The change as a fraction of the base, by the metric that decided. For a row it is without
    /// the change in the machine's speed. It is infinite for a new row.
    pub fn relative(&self) -> f64 {
        let [base, head] = self.compared;
        if base == head { 0.0 } else { (head - base) / base.abs() }
    }

    /// The name of the metric that showed the change, such as `samples` or `count` for a time.
    pub fn decided_by(&self) -> &str {
        &self.decided_by
    }

    /// The confidence interval of head minus base, if there were enough runs. A row's is corrected
    /// for machine speed. All the intervals of a verdict hold together with 95% confidence.
    pub fn interval(&self) -> Option<[f64; 2]> {
        self.bounds.map(|bounds| bounds.map(|end| in_unit(self.metric.unit(), end)))
    }

    /// For a call tree, the call path that holds most of the change, outermost first. Only the
    /// 200 largest changes have one, and it has only the last 200 frames.
    pub fn path(&self) -> Option<&[String]> {
        self.path.as_ref().map(|(names, _)| &names[..])
    }

    /// The largest changes among a function's callees that its own change explains, outermost
    /// first.
    pub fn followers(&self) -> &[Change] {
        &self.followers
    }

    /// If the cost only moved here, the label of the row that had most of it.
    pub fn moved_from(&self) -> Option<&str> {
        self.moved_from.as_deref()
    }

    /// The row's label among its groups, or nothing for the total.
    pub(crate) fn label(&self) -> Option<&str> {
        (!self.key.is_empty()).then_some(&self.label)
    }

    /// The row's name, with the kind of its values where that matters.
    pub(crate) fn name(&self) -> String {
        let kind = if self.is_inclusive() { " and its callees" } else { "" };
        let from = self.moved_from.as_ref().map(|from| format!(", from {from}"));
        format!("{}{kind}{}", self.label, from.unwrap_or_default())
    }

    pub(super) fn measure(&self) -> String {
        let by = Some(&self.decided_by).filter(|name| *name != self.metric.name());
        let by = by.map(|name| format!(", decided by {name}")).unwrap_or_default();
        format!("{}: {}{by}", self.mode, heading(&self.metric))
    }

    /// The cells under [`HEADINGS`].
    pub(crate) fn figures(&self) -> Vec<String> {
        let ([base, head], unit) = (self.means, self.metric.unit());
        if self.mode == Mode::Coverage && unit.name() == "percent" {
            return self.percentages();
        }
        let value = |steps: f64| match unit.name() {
            SHARE => format!("{:.2}%", 100.0 * steps),
            _ => average(unit, steps),
        };
        let end = |delta: f64| match base {
            0.0 => value(delta),
            _ => format!("{:+.1}%", 100.0 * delta / base.abs()),
        };
        let interval = self.bounds.map(|[low, high]| format!("{} to {}", end(low), end(high)));
        let change = relative_change(self.compared[0], self.compared[1]);
        vec![value(base), value(head), change, interval.unwrap_or("-".into())]
    }

    /// Coverage percentages, rounded down, with enough decimals to show a difference.
    fn percentages(&self) -> Vec<String> {
        let at = |decimals: usize| {
            let one = 10f64.powi(decimals as i32);
            self.means.map(|it| format!("{:.decimals$}%", (it * one + 1e-4).floor() / one))
        };
        let [base, head] =
            (1..9).map(at).find(|[base, head]| base != head).unwrap_or_else(|| at(1));
        let change = match 100.0 * self.relative() {
            small if small < 0.0 && small > -0.1 => format!("{}%", three_digits(small)),
            small if small > 0.0 && small < 0.1 => format!("+{}%", three_digits(small)),
            _ => relative_change(self.means[0], self.means[1]),
        };
        vec![base, head, change, "-".into()]
    }

    /// The share of the change, and the path that holds it.
    pub(crate) fn path_text(&self) -> Option<(String, String)> {
        self.path.as_ref().map(|(names, part)| (format!("{:.0}%", 100.0 * part), names.join(" → ")))
    }

    /// Adds the change, its followers and its path to a table with [`HEADINGS`].
    pub(super) fn add_to(&self, grid: &mut Grid) {
        grid.push(self.figures(), &format!("{} ({})", self.name(), self.measure()));
        for follower in &self.followers {
            grid.push(follower.figures(), &format!("  ↳ {}", follower.name()));
        }
        if let Some((part, path)) = self.path_text() {
            grid.push(vec![String::new(); HEADINGS.len()], &format!("  {part} of it in {path}"));
        }
    }

    pub(super) fn json(&self) -> ChangeJson<'_> {
        ChangeJson {
            key: self.key(),
            place: self.place(),
            base: Exact::from_text(self.base().to_string()),
            head: Exact::from_text(self.head().to_string()),
            inclusive: self.is_inclusive,
            mode: self.mode.name(),
            metric: self.metric.name(),
            unit: self.metric.unit().name(),
            change: Some(self.relative()).filter(|change| change.is_finite()),
            decided_by: &self.decided_by,
            interval: self.interval(),
            path: self.path(),
            followers: self.followers.iter().map(Change::json).collect(),
            moved_from: self.moved_from(),
        }
    }
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct ChangeJson<'a> {
    /// Empty for a total.
    key: &'a [String],
    #[serde(flatten)]
    place: Place<'a>,
    /// The mean of a run, as measured.
    base: Exact,
    head: Exact,
    /// For a function: whether those include all that it calls.
    #[serde(skip_serializing_if = "Option::is_none")]
    inclusive: Option<bool>,
    mode: &'a str,
    metric: &'a str,
    unit: &'a str,
    /// As a fraction of the base, by the metric that decided, and for a row at one speed of the
    /// machine; null for a new row.
    change: Option<f64>,
    decided_by: &'a str,
    /// Bounds on head minus base, on the same terms; null with too few runs.
    interval: Option<[f64; 2]>,
    /// The call path that holds most of the change.
    path: Option<&'a [String]>,
    /// The largest changes under a function that only followed it, outermost first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    followers: Vec<ChangeJson<'a>>,
    /// The row that had most of a cost that only moved.
    #[serde(skip_serializing_if = "Option::is_none")]
    moved_from: Option<&'a str>,
}
