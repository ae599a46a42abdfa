use profdata_core::{Metric, Mode, Unit};
use serde::Serialize;

use crate::names::shortened;
use crate::quantity::{as_number, heading, in_unit};
use crate::rows::Place;
use crate::stats::{Effect, Finding, Judgement};

/// Deep stacks would otherwise make a verdict far larger than its profiles.
const MOST_NAMES_IN_A_PATH: usize = 200;

/// How a row, a function or a total differs between two sides, per run.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Change {
    /// Empty for a total.
    pub key: Vec<String>,
    /// On the head side, unless the function is gone. Its line is the one that has most of the
    /// change, if any has.
    #[serde(flatten)]
    pub place: Place<String>,
    /// The trimmed mean of a run. A row's head is at the base's speed of the machine.
    #[serde(serialize_with = "as_number")]
    pub base: f64,
    #[serde(serialize_with = "as_number")]
    pub head: f64,
    /// For a function: whether those include all that it calls.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub inclusive: Option<bool>,
    /// If they are only the cost of its calls of this function.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub callee: Option<String>,
    /// The function under which it changed most.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub caller: Option<String>,
    /// How often a run of the base and of the head calls it, if that is counted.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub calls: Option<[f64; 2]>,
    pub mode: &'static str,
    pub metric: String,
    pub unit: String,
    /// Head minus base, as a fraction of the base; null for a new row.
    pub change: Option<f64>,
    /// The metric that showed the change, which may be a less noisy one, such as calls.
    pub decided_by: String,
    /// Bounds on head minus base; null with too few runs. All the intervals of a
    /// verdict hold together with 95% confidence.
    pub interval: Option<[f64; 2]>,
    /// The call path that holds most of the change, up to its last 200 frames.
    pub path: Option<Vec<String>>,
    /// The callees that hold most of a function's change, each with its cost under that function.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub followers: Vec<Change>,
    /// The row that had most of a cost that only moved.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub moved_from: Option<String>,
    /// The name, with as much of the place as tells it from others.
    #[serde(skip)]
    pub(crate) label: String,
    #[serde(skip)]
    pub(crate) definition: Metric,
}

impl Change {
    /// A change in a deterministic value, such as coverage, which needs no statistics.
    pub(super) fn exact(mode: Mode, metric: Metric, key: Vec<String>, steps: [f64; 2]) -> Change {
        let [base, head] = steps.map(|steps| in_unit(metric.unit(), steps));
        Change {
            label: key.first().map_or("total", String::as_str).to_owned(),
            key,
            place: Place::default(),
            base,
            head,
            inclusive: None,
            mode: mode.name(),
            metric: metric.name().to_owned(),
            unit: metric.unit().name().to_owned(),
            change: relative(steps),
            decided_by: metric.name().to_owned(),
            interval: None,
            path: None,
            callee: None,
            caller: None,
            calls: None,
            followers: Vec::new(),
            moved_from: None,
            definition: metric,
        }
    }

    /// The change of a row, or of the total.
    pub(super) fn of_effect(judgement: &Judgement, row: Option<u32>, effect: Effect) -> Change {
        let (subject, test) = (judgement.matrix.all.subject, effect.test);
        let metric = subject.metric(row, 0);
        let view = row.and_then(|row| judgement.matrix.all.view(row, judgement.first_of_head()));
        let key = match (view, row) {
            (Some(view), _) => view.key().into_iter().map(str::to_owned).collect(),
            (_, Some(_)) => vec![metric.name().to_owned()],
            _ => Vec::new(),
        };
        let metric = match subject.normalize {
            true => Metric::new(metric.name(), Unit::new("share")),
            false => metric.clone(),
        };
        let bound = |errors: f64| in_unit(metric.unit(), test.delta_at(errors));
        Change {
            label: row.map_or("total".to_owned(), |row| label(judgement, row)),
            place: view.map(|view| view.place().into()).unwrap_or_default(),
            interval: effect.critical.map(|critical| [-critical, critical].map(bound)),
            decided_by: subject.metric(row, effect.decided_by).name().to_owned(),
            calls: effect.calls,
            ..Change::exact(subject.mode(), metric.clone(), key, test.means)
        }
    }

    pub(super) fn of_finding(judgement: &Judgement, finding: &Finding) -> Change {
        let mut change = Change::of_effect(judgement, Some(finding.row), finding.effect);
        let (is_tree, name) =
            (judgement.matrix.all.subject.groups.is_tree(), |row| label(judgement, row));
        let path = &finding.path[finding.path.len().saturating_sub(MOST_NAMES_IN_A_PATH)..];
        change.place.line = finding.line.or(change.place.line);
        change.place.start_line = finding.start_line.or(change.place.start_line);
        Change {
            inclusive: is_tree.then_some(finding.is_inclusive),
            callee: finding.callee.map(name),
            caller: finding.caller.map(name),
            path: (!path.is_empty()).then(|| path.iter().copied().map(name).collect()),
            followers: finding
                .followers
                .iter()
                .map(|it| Change::of_finding(judgement, it))
                .collect(),
            moved_from: finding.moved_from.map(name),
            ..change
        }
    }

    /// The row's key, or nothing for the total.
    pub fn key(&self) -> &[String] {
        &self.key
    }

    /// [`Change::change`], which is infinite for a new row.
    pub fn relative(&self) -> f64 {
        self.change.unwrap_or(f64::INFINITY.copysign(self.head))
    }
}

fn relative([base, head]: [f64; 2]) -> Option<f64> {
    Some(if base == head { 0.0 } else { (head - base) / base.abs() }).filter(|it| it.is_finite())
}

fn label(judgement: &Judgement, row: u32) -> String {
    let all = judgement.matrix.all;
    match all.view(row, judgement.first_of_head()) {
        Some(view) => shortened(&view.label()).into_owned(),
        None if all.subject.counters.is_empty() => "(no function)".to_owned(),
        None => heading(all.subject.metric(Some(row), 0)),
    }
}
