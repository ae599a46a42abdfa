use std::ops::Range;

use hashbrown::{HashMap, HashSet};
use profdata_core::{Metric, Mode, Pack, Run};
use serde::Serialize;

use super::check::notes_on;
use super::{Change, Check, OrderedBy, order};
use crate::Error;
use crate::notes::add;
use crate::quantity::counted;
use crate::rows::{Sides, levels};
use crate::stats::change_points::{self, Candidate};
use crate::stats::{
    Batch, Judgement, Limits, Matrix, Observations, RISK, Replicates, Series, Subject, TOTAL,
};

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
    pub ordered_by: OrderedBy,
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
    pub(crate) packs: Vec<(Mode, Vec<Metric>)>,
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
    /// Puts the values of the run label `key` [in order](OrderedBy), and finds where the total or a
    /// function changed level, for better or worse. One or two runs for each value will do.
    ///
    /// # Errors
    ///
    /// [`Error::UnknownLabel`] if no run has the label, [`Error::ShortHistory`] with fewer than six
    /// runs, unless they are coverage, or two values. Empty packs, unlike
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
        let ordered_by = order::sort(&mut values, self.checkout.as_ref());
        if ordered_by != OrderedBy::Arrival {
            positions.extend(values.iter().copied().zip(0..));
        }
        let position_of = |run: &Run| positions.get(run.metadata().label(key)?).copied();
        let packs = Vec::from_iter(packs.iter().filter(|pack| pack.merged().mode() != Mode::None));
        let timelines = Vec::from_iter(packs.iter().map(|pack| Timeline::new(pack, position_of)));
        drop(positions);
        let runs = timelines.iter().map(|timeline| timeline.runs.len()).max().unwrap_or(0);
        let is_exact = packs.iter().all(|pack| pack.merged().mode() == Mode::Coverage);
        let needed = if is_exact { 2 } else { FEWEST_RUNS };
        if runs < needed || values.len() < 2 {
            let (key, values) = (key.to_owned(), values.len());
            return Err(Error::ShortHistory { key, needed, runs, values });
        }

        let merged = Vec::from_iter(packs.iter().map(|pack| pack.merged()));
        let pairs = Sides::pair(&merged, &merged)?;
        self.find_better(&pairs)?;
        let levels = levels(&self.group_by, pairs.iter().map(|sides| sides.profiles))?;
        let mut history = History {
            changes: Vec::new(),
            by: key.to_owned(),
            ordered_by,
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
                self.add_coverage_steps(pack, timeline, &mut history)?;
            } else if !sides.metrics.is_empty() {
                let subject = Subject::new(sides, &[pack], level, self.normalize)?;
                add(&mut history.notes, notes_on(&subject));
                // Bonferroni correction: a false step could appear at any value of any mode.
                let risk = RISK / (pairs.len() * timeline.values.len().max(1)) as f64;
                for start in (0..timeline.values.len()).step_by(WINDOW) {
                    let window = Window::new(&subject, timeline, start);
                    window.add_steps(self, risk, &mut history);
                }
                history.packs.push((sides.mode(), pack.merged().metrics().to_vec()));
            }
        }
        history.changes.sort_by_key(|it| (it.position.0, it.change.key.is_empty(), !it.worse));
        Ok(history)
    }

    /// Coverage is exact, so each value's merge is compared with the one before it.
    fn add_coverage_steps(
        &self,
        pack: &Pack,
        timeline: &Timeline,
        history: &mut History,
    ) -> Result<(), Error> {
        let (mut before, mut totals, first) = (None, Vec::new(), history.changes.len());
        for (position, runs) in &timeline.values {
            let runs = &timeline.runs[runs.start as usize..runs.end as usize];
            let merge = pack.merge_of(runs).expect("there are runs, and coverage saturates");
            let position = *position as usize;
            if let Some((base, after)) = &before {
                let found = self.coverage_changes([base, &merge], None, |_| None)?;
                totals.extend(totals.is_empty().then_some(found.total.base));
                totals.push(found.total.head);
                history.changes.extend(found.changes.into_iter().map(|change| Step {
                    at: history.order[position].clone(),
                    after: String::clone(after),
                    worse: self.is_worse(&change),
                    chart: [vec![change.base], vec![change.head]],
                    // The chart of a total is widened below, from its place among the totals.
                    position: (position, totals.len() - 1),
                    change,
                }));
            }
            before = Some((merge, history.order[position].clone()));
        }
        for step in &mut history.changes[first..] {
            let (earlier, later) =
                totals.split_at(std::mem::replace(&mut step.position.1, history.packs.len()));
            if step.change.key.is_empty() {
                let earlier = &earlier[earlier.len().saturating_sub(CHART_REACH)..];
                step.chart = [earlier, &later[..later.len().min(CHART_REACH)]].map(<[f64]>::to_vec);
            }
        }
        history.packs.push((Mode::Coverage, pack.merged().metrics().to_vec()));
        Ok(())
    }
}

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
    fn new(subject: &'s Subject<'a>, timeline: &'s Timeline<'a>, start: usize) -> Self {
        let from = start.saturating_sub(MARGIN);
        let values = &timeline.values[from..timeline.values.len().min(start + WINDOW + MARGIN)];
        let (mut batches, mut starts) = (Vec::new(), vec![0]);
        for (cluster, (_, runs)) in values.iter().enumerate() {
            let runs = &timeline.runs[runs.start as usize..runs.end as usize];
            batches.extend(Batch { side: 0, runs, cluster }.split(MOST_OBSERVATIONS));
            starts.push(batches.len());
        }
        Window {
            all: Observations::new(subject, batches),
            positions: values.iter().map(|value| value.0 as usize).collect(),
            own: start - from..start - from + WINDOW,
            starts,
        }
    }

    /// Tests each candidate as a check of the levels on its two sides, strongest first.
    fn add_steps(&self, check: &Check, risk: f64, history: &mut History) {
        let (count, replicates) = (self.all.each.len(), Replicates::Serial);
        let limits = Limits { threshold: check.threshold, floor: check.floor, risk, replicates };
        // Apply the floor to each eighth of the window, since a function may be large in only one.
        let length = count.div_ceil(8);
        let parts = Vec::from_iter((0..count).step_by(length).map(|at| at..count.min(at + length)));
        let whole = Matrix::new(&self.all, (0..count).collect(), &parts, (check.floor, false));
        let mut waiting = change_points::candidates(&whole, &self.starts, limits);
        waiting.reverse();

        // For each series, the values and directions of the steps that account for it.
        let mut explained: HashMap<Series, Vec<(usize, f64)>> = HashMap::new();
        let mut tried = HashSet::new();
        while let Some(candidate) = waiting.pop() {
            let Candidate { at, sign, ref around, .. } = candidate;
            let is_placed = |explained: &HashMap<Series, Vec<(usize, f64)>>, series: &Series| {
                let is_this =
                    |it: &(usize, f64)| it.1 == sign && around.start < it.0 && it.0 < around.end;
                explained.get(series).is_some_and(|known| known.iter().any(is_this))
            };
            let values = [around.start, at, around.end];
            if is_placed(&explained, &candidate.series) || !tried.insert((values, sign > 0.0)) {
                continue;
            }
            let [from, split, to] = values.map(|value| self.starts[value]);
            let judgement = Judgement::new(&self.all, [from..split, split..to], limits);
            let rows = judgement.findings(sign).into_iter().filter(|it| {
                it.moved_from.is_none() && !change_points::is_doubtful(&judgement, it, to == count)
            });
            let rows = rows.map(|it| {
                (Change::of_finding(&judgement, &it), it.effect, Some(it.row), it.explains)
            });
            let total = judgement.shown(TOTAL, sign);
            let total = total.filter(|it| !change_points::is_brief(&judgement, it, to == count));
            let total =
                total.map(|it| (Change::of_effect(&judgement, None, it), it, None, Vec::new()));
            for (change, effect, row, mut explains) in rows.chain(total) {
                let own = [
                    judgement.matrix.series[effect.series],
                    row.map_or(Series::Total, Series::Inclusive),
                ];
                if own.iter().any(|series| is_placed(&explained, series)) {
                    continue;
                }
                // A step elsewhere in the range shows here too, and is tested where it fits best.
                let best = change_points::locate(&judgement, &effect);
                if best != at && !tried.contains(&([around.start, best, around.end], sign > 0.0)) {
                    let mut moved = candidate.clone();
                    (moved.at, moved.series) = (best, own[0]);
                    waiting.push(moved);
                }
                if best != at {
                    continue;
                }
                explains.extend(own);
                explains
                    .into_iter()
                    .for_each(|it| explained.entry(it).or_default().push((at, sign)));
                if self.own.contains(&at) {
                    history.changes.push(Step {
                        position: (self.positions[at], history.packs.len()),
                        at: history.order[self.positions[at]].clone(),
                        after: history.order[self.positions[at - 1]].clone(),
                        worse: check.is_worse(&change),
                        change,
                        chart: chart(&judgement, effect.series, at),
                    });
                }
            }
        }
    }
}

/// A series' mean for each value near a step, before it and from it on.
fn chart(judgement: &Judgement, series: usize, at: usize) -> [Vec<f64>; 2] {
    let matrix = &judgement.matrix;
    let clusters = matrix.clusters();
    let cluster = |column: &usize| clusters[*column];
    judgement.sides.clone().map(|side| {
        let near = side
            .filter(|it| (at.saturating_sub(CHART_REACH)..at + CHART_REACH).contains(&cluster(it)));
        let near = Vec::from_iter(near);
        let same = near.chunk_by(|a, b| cluster(a) == cluster(b));
        same.map(|same| matrix.mean(0, series, &(same[0]..same[0] + same.len()))).collect()
    })
}
