use std::ops::Range;

use hashbrown::HashMap;
use profdata_core::{Metric, Mode, Pack, Run};
use serde::Serialize;

use super::check::notes_on;
use super::{Change, Check};
use crate::Error;
use crate::notes::add;
use crate::quantity::counted;
use crate::rows::{Sides, levels};
use crate::stats::change_points::{self, Candidate};
use crate::stats::{Batch, Finding, Judgement, Limits, Observations, RISK, Subject, TOTAL, judge};

/// With fewer, there is no noise to compare a step with.
const FEWEST_RUNS: usize = 6;
/// The label's values are searched in windows of this many, which keeps time and memory linear.
const WINDOW: usize = 200;
/// A window also sees this many values on each side.
const MARGIN: usize = 50;
/// More runs of one value are averaged into this many observations.
const MOST_OBSERVATIONS: usize = 16;
/// A chart shows at most this many values on each side of its step.
const CHART_REACH: usize = 20;

/// The points at which the total or a function changed level: `profdata history`.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct History {
    /// In order of the label's values. At one value, the worse ones are first and the total is last.
    pub changes: Vec<Step>,
    /// The label's key.
    pub by: String,
    pub threshold: f64,
    /// How many values the label has.
    pub values: usize,
    pub runs: usize,
    /// What limits this history, such as runs that lack the label.
    pub notes: Vec<String>,
    /// The label's values, in order.
    #[serde(skip)]
    pub(crate) order: Vec<String>,
    /// The mode and metrics of each pack that was searched, which identify it.
    #[serde(skip)]
    packs: Vec<(Mode, Vec<Metric>)>,
}

/// One change of level. Its base and head are the levels before and after.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Step {
    /// The first value of the label at the new level.
    pub at: String,
    /// The last at the old level.
    pub after: String,
    pub worse: bool,
    #[serde(flatten)]
    pub change: Change,
    /// The mean for each value near the step, before it and from it on.
    #[serde(skip)]
    pub(crate) chart: [Vec<f64>; 2],
    /// The index of `at` among the label's values, and that of the pack among the history's.
    #[serde(skip)]
    position: (usize, usize),
}

impl Step {
    /// The first value of the label at the new level.
    pub fn at(&self) -> &str {
        &self.at
    }

    /// What changed.
    pub fn change(&self) -> &Change {
        &self.change
    }
}

impl History {
    /// [`History::changes`].
    pub fn steps(&self) -> &[Step] {
        &self.changes
    }

    /// The steps in one of the packs, if it was searched.
    pub(crate) fn steps_of(&self, pack: &Pack) -> Option<Vec<&Step>> {
        let (mode, metrics) = (pack.merged().mode(), pack.merged().metrics());
        let at = self.packs.iter().position(|each| each.0 == mode && each.1 == metrics)?;
        Some(self.changes.iter().filter(|step| step.position.1 == at).collect())
    }
}

/// A pack's runs in order of their value of the label.
struct Timeline<'a> {
    runs: Vec<&'a Run>,
    /// For each value that this pack has: its index among all values, and its range of `runs`.
    values: Vec<(u32, Range<u32>)>,
}

impl<'a> Timeline<'a> {
    fn new(pack: &'a Pack, position_of: impl Fn(&Run) -> Option<u32>) -> Timeline<'a> {
        let mut placed =
            Vec::from_iter(pack.runs().iter().filter_map(|run| Some((position_of(run)?, run))));
        placed.sort_by_key(|each| each.0);
        let mut end = 0;
        let values = Vec::from_iter(placed.chunk_by(|a, b| a.0 == b.0).map(|same| {
            end += same.len() as u32;
            (same[0].0, end - same.len() as u32..end)
        }));
        Timeline { runs: placed.into_iter().map(|each| each.1).collect(), values }
    }
}

impl Check {
    /// Orders the values of the run label `key` as they were first added to the packs, and finds
    /// where the total or a function changed level, for better or worse. One or two runs for each
    /// value will do.
    ///
    /// # Errors
    ///
    /// [`Error::UnknownLabel`] if no run has the label, [`Error::ShortHistory`] with fewer than six
    /// runs or two values, and [`Error::Lacks`] if there is only coverage. Empty packs, unlike
    /// sampling periods and settings that the packs do not suit fail as in [`Check::run`].
    pub fn history(&self, packs: &[Pack], key: &str) -> Result<History, Error> {
        let (mut positions, mut values) = (HashMap::new(), Vec::new());
        for value in packs.iter().flat_map(Pack::runs).filter_map(|run| run.metadata().label(key)) {
            positions.entry(value).or_insert_with(|| {
                values.push(value);
                values.len() as u32 - 1
            });
        }
        if values.is_empty() {
            return Err(Error::UnknownLabel { key: key.to_owned() });
        }
        let position_of = |run: &Run| positions.get(run.metadata().label(key)?).copied();
        let packs = Vec::from_iter(packs.iter().filter(|pack| pack.merged().mode() != Mode::None));
        let timelines = Vec::from_iter(packs.iter().map(|pack| Timeline::new(pack, position_of)));
        drop(positions);
        let runs = timelines.iter().map(|timeline| timeline.runs.len()).max().unwrap_or(0);
        if runs < FEWEST_RUNS || values.len() < 2 {
            let (key, values) = (key.to_owned(), values.len());
            return Err(Error::ShortHistory { key, needed: FEWEST_RUNS, runs, values });
        }

        let merged = Vec::from_iter(packs.iter().map(|pack| pack.merged()));
        let pairs = Sides::pair(&merged, &merged)?;
        self.find_better(&pairs)?;
        let levels = levels(&self.group_by, pairs.iter().map(|sides| sides.profiles))?;
        let mut history = History {
            changes: Vec::new(),
            by: key.to_owned(),
            threshold: self.threshold,
            values: values.len(),
            runs,
            notes: Vec::new(),
            order: values.iter().map(|&value| value.to_owned()).collect(),
            packs: Vec::new(),
        };
        for (((sides, pack), timeline), level) in
            pairs.iter().zip(packs).zip(&timelines).zip(levels)
        {
            if let unlabelled @ 1.. = pack.runs().len() - timeline.runs.len() {
                let runs = counted(unlabelled, "run");
                add(&mut history.notes, [format!("left out {runs} without the label {key}")]);
            }
            if sides.mode() == Mode::Coverage {
                if pairs.len() == 1 {
                    return Err(Error::Lacks {
                        mode: Mode::Coverage,
                        what: "costs to follow over time",
                    });
                }
                add(
                    &mut history.notes,
                    ["left out coverage, whose runs are shards and not repeats"],
                );
            } else if !sides.metrics.is_empty() {
                let subject = Subject::new(sides, &[pack], level, self.normalize)?;
                add(&mut history.notes, notes_on(&subject));
                // Bonferroni correction: a false step could appear at any value of any mode.
                let risk = RISK / (pairs.len() * timeline.values.len().max(1)) as f64;
                for start in (0..timeline.values.len()).step_by(WINDOW) {
                    let window = Window::new(&subject, timeline, start, self.floor);
                    window.add_steps(self, risk, &mut history);
                }
                history.packs.push((sides.mode(), pack.merged().metrics().to_vec()));
            }
        }
        history.changes.sort_by_key(|it| (it.position.0, it.change.key.is_empty(), !it.worse));
        Ok(history)
    }
}

/// A judgement's findings for falls and for rises, each computed lazily.
type FallsAndRises = [Option<Vec<Finding>>; 2];

/// The observations of some neighbouring values.
struct Window<'s, 'a> {
    all: Observations<'s, 'a>,
    /// Each value's index among all values.
    positions: Vec<usize>,
    /// Each value's first observation, and then the end.
    starts: Vec<usize>,
    /// The values at which this window reports steps. The others are its margins.
    own: Range<usize>,
}

impl<'s, 'a> Window<'s, 'a> {
    fn new(subject: &'s Subject<'a>, timeline: &'s Timeline<'a>, start: usize, floor: f64) -> Self {
        let from = start.saturating_sub(MARGIN);
        let values = &timeline.values[from..timeline.values.len().min(start + WINDOW + MARGIN)];
        let (mut batches, mut starts) = (Vec::new(), vec![0]);
        for (_, runs) in values {
            let runs = &timeline.runs[runs.start as usize..runs.end as usize];
            batches.extend(Batch::split(0, runs, MOST_OBSERVATIONS));
            starts.push(batches.len());
        }
        // Apply the floor to each eighth of the window, since a function may be large in only one.
        let length = batches.len().div_ceil(8);
        let parts = (0..batches.len()).step_by(length).map(|at| at..batches.len().min(at + length));
        let parts = Vec::from_iter(parts);
        Window {
            all: Observations::new(subject, batches, &parts, floor / 2.0),
            positions: values.iter().map(|value| value.0 as usize).collect(),
            own: start - from..start - from + WINDOW,
            starts,
        }
    }

    /// Tests each candidate as a check of the levels on its two sides, strongest first.
    fn add_steps(&self, check: &Check, risk: f64, history: &mut History) {
        let History { order: values, changes: steps, packs, .. } = history;
        let candidates = change_points::candidates(&self.all, &self.starts, check.threshold);
        let limits =
            Limits { threshold: check.threshold, floor: check.floor, risk, knows_noise: true };
        // For each series, the values and directions of the steps that account for it.
        let mut explained: HashMap<usize, Vec<(usize, f64)>> = HashMap::new();
        let mut judged: HashMap<[usize; 3], (Judgement, FallsAndRises)> = HashMap::new();
        for candidate in &candidates {
            let Candidate { series, at, sign, ref around, .. } = *candidate;
            // Whether a stronger candidate has already explained a step within this one's range.
            let is_placed = |series: usize| {
                let is_this =
                    |it: &(usize, f64)| it.1 == sign && around.start < it.0 && it.0 < around.end;
                explained.get(&series).is_some_and(|known| known.iter().any(is_this))
            };
            if is_placed(series) {
                continue;
            }
            let (judgement, findings) =
                judged.entry([around.start, at, around.end]).or_insert_with(|| {
                    let [from, at, to] =
                        [around.start, at, around.end].map(|value| self.starts[value]);
                    (judge(&self.all, [from..at, at..to], limits), [None, None])
                });
            let effect = judgement.shown(series, sign).filter(|it| judgement.is_clearly_large(it));
            let Some(effect) = effect else { continue };
            let (cause, change, explains) = if series == TOTAL {
                (TOTAL, Change::of_effect(judgement, effect), vec![TOTAL])
            } else {
                let findings = findings[usize::from(sign > 0.0)]
                    .get_or_insert_with(|| judgement.findings(sign));
                let Some(it) = findings.iter().find(|it| it.explains.contains(&series)) else {
                    continue;
                };
                (it.effect.series, Change::of_finding(judgement, it), it.explains.clone())
            };
            // Locate the step by the cause's own series, which has the clearest signal.
            let own = candidates.iter().filter(|it| it.series == cause && it.sign == sign);
            let own = own.filter(|it| around.contains(&it.at)).min_by_key(|it| it.at.abs_diff(at));
            let own = own.unwrap_or(candidate);
            let is_new = !is_placed(cause);
            explains.iter().for_each(|&it| explained.entry(it).or_default().push((own.at, sign)));
            if is_new && self.own.contains(&own.at) && change.moved_from.is_none() {
                let mean = |value: usize| {
                    self.all.mean(0, cause, &(self.starts[value]..self.starts[value + 1]))
                };
                let before = own.at.saturating_sub(CHART_REACH)..own.at;
                let after = own.at..self.positions.len().min(own.at + CHART_REACH);
                steps.push(Step {
                    position: (self.positions[own.at], packs.len()),
                    at: values[self.positions[own.at]].clone(),
                    after: values[self.positions[own.at - 1]].clone(),
                    worse: check.is_worse(&change),
                    change,
                    chart: [before, after].map(|values| values.map(mean).collect()),
                });
            }
        }
    }
}
