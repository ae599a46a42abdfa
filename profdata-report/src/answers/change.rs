use profdata_core::{Metric, Mode, Unit};
use serde::Serialize;

use crate::names::shortened;
use crate::quantity::{as_number, in_unit};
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
    /// On the head side, unless the function is gone.
    #[serde(flatten)]
    pub place: Place<String>,
    /// The mean of a run, as measured.
    #[serde(serialize_with = "as_number")]
    pub base: f64,
    #[serde(serialize_with = "as_number")]
    pub head: f64,
    /// For a function: whether those include all that it calls.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub inclusive: Option<bool>,
    pub mode: &'static str,
    pub metric: String,
    pub unit: String,
    /// As a fraction of the base, by the metric that decided, and for a row at one speed of the
    /// machine; null for a new row.
    pub change: Option<f64>,
    pub decided_by: String,
    /// Bounds on head minus base, on the same terms; null with too few runs. All the intervals of a
    /// verdict hold together with 95% confidence.
    pub interval: Option<[f64; 2]>,
    /// The call path that holds most of the change, up to its last 200 frames.
    pub path: Option<Vec<String>>,
    /// The fraction of the change that lies on that path.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub on_path: Option<f64>,
    /// The largest changes under a function that only followed it, outermost first.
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
            on_path: None,
            followers: Vec::new(),
            moved_from: None,
            definition: metric,
        }
    }

    pub(super) fn of_effect(judgement: &Judgement, effect: Effect) -> Change {
        let (all, subject, test) = (judgement.all, judgement.all.subject, effect.test);
        let series = all.series[effect.series];
        let (metric, key) = (subject.metric(series.row, 0), subject.key(series.row));
        let metric = match subject.normalize {
            true => Metric::new(metric.name(), Unit::new("share")),
            false => metric.clone(),
        };
        let means = judgement.sides.each_ref().map(|side| all.mean(0, effect.series, side));
        // If samples or calls decided, rescale their interval to the main metric's unit.
        let main = judgement.test(effect.series, 0).means;
        let side = usize::from(test.means[0] == 0.0 || main[0] == 0.0);
        let to_main = if effect.measure == 0 { 1.0 } else { main[side] / test.means[side] };
        let bound = |errors: f64| in_unit(metric.unit(), to_main * test.delta_at(errors));
        Change {
            label: subject.label(series.row).into_owned(),
            place: subject.place(series.row).into(),
            inclusive: (subject.groups.is_tree() && !key.is_empty()).then_some(series.is_inclusive),
            interval: effect.critical.map(|critical| [-critical, critical].map(bound)),
            change: relative(test.means),
            decided_by: subject.metric(series.row, effect.measure).name().to_owned(),
            ..Change::exact(subject.mode(), metric.clone(), key, means)
        }
    }

    pub(super) fn of_finding(judgement: &Judgement, finding: &Finding) -> Change {
        let (subject, nodes) = (judgement.all.subject, &judgement.all.subject.tree.nodes);
        let (node, on_path) = finding.landing.filter(|_| finding.moved_from.is_none()).unzip();
        let path = node.map(|node| {
            let up = std::iter::successors(Some(node), |&node| Some(nodes[node as usize].parent));
            let up = up.take_while(|&node| node != 0).take(MOST_NAMES_IN_A_PATH);
            let name =
                |node: u32| shortened(&subject.label(nodes[node as usize].name)).into_owned();
            Vec::from_iter(up).into_iter().rev().map(name).collect()
        });
        let followers = finding.followers.iter().map(|&it| Change::of_effect(judgement, it));
        Change {
            path,
            on_path,
            followers: followers.collect(),
            moved_from: finding.moved_from.map(|row| subject.label(row).into_owned()),
            ..Change::of_effect(judgement, finding.effect)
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
