//! A regression check that knows noise. `docs/comparing.md` gives the method and its limits.

mod observe;
mod statistics;
mod write;

use observe::Candidate;
use profdata_core::{Metric, Mode, Pack};

use super::joint::Joint;
use super::sides::{Sides, is_empty};
use crate::group::{Groups, OwnedPlace, levels};
use crate::quantity::{counted, in_unit};
use crate::{Error, GroupBy, Place};

/// The chance that any interval of one check misses the true change.
const RISK: f64 = 0.05;
/// With fewer on a side, the intervals would be so wide that everything passed.
const FEWEST_RUNS: usize = 3;
/// A low floor and deep stacks would otherwise make a verdict far larger than its profiles.
const MOST_PATHS: usize = 200;
const MOST_NAMES_IN_A_PATH: usize = 200;

/// A gate that fails only for a change that is both beyond the noise and above a threshold.
#[derive(Clone, Debug)]
pub struct Check {
    threshold: f64,
    floor: f64,
    group_by: GroupBy,
}

impl Default for Check {
    fn default() -> Check {
        Check { threshold: 0.05, floor: 0.005, group_by: GroupBy::Name }
    }
}

/// What a [`Check`] found.
#[derive(Clone, Debug)]
pub struct Verdict {
    check: Check,
    regressions: Vec<Change>,
    improvements: Vec<Change>,
    /// Each mode's total, whether or not it changed.
    totals: Vec<Change>,
    tested: usize,
    left_out: usize,
    runs: [usize; 2],
    notes: Vec<String>,
}

/// How a row, a function's self value or a total differs between the sides, per run.
#[derive(Clone, Debug)]
pub struct Change {
    mode: Mode,
    metric: Metric,
    key: Vec<String>,
    group: Option<u32>,
    label: Option<String>,
    place: OwnedPlace,
    /// These two are in steps of the metric's unit.
    means: [f64; 2],
    margin: Option<f64>,
    /// With its share of the change.
    path: Option<(Vec<String>, f64)>,
}

impl Check {
    /// A check with a threshold of 5% and a floor of 0.5%.
    pub fn new() -> Check {
        Check::default()
    }

    /// Sets the largest change that passes, as a fraction of the base.
    #[must_use]
    pub fn threshold(mut self, fraction: f64) -> Check {
        self.threshold = fraction.max(0.0);
        self
    }

    /// Leaves out the rows that hold less than this fraction of the total.
    #[must_use]
    pub fn floor(mut self, fraction: f64) -> Check {
        self.floor = fraction.max(0.0);
        self
    }

    /// Sets what is added up into one row. The default is [`GroupBy::Name`].
    #[must_use]
    pub fn group_by(mut self, by: GroupBy) -> Check {
        self.group_by = by;
        self
    }

    /// Tests the total and each row of every mode. Each run of a pack is one observation.
    pub fn run(&self, base: &[Pack], head: &[Pack]) -> Result<Verdict, Error> {
        let [base_merged, head_merged] =
            [base, head].map(|side| Vec::from_iter(side.iter().map(Pack::merged)));
        let pairs = Sides::pair(&base_merged, &head_merged)?;
        let packs = base.iter().zip(head).filter(|(base, _)| base.merged().mode() != Mode::None);
        let mut verdict = Verdict {
            check: self.clone(),
            regressions: Vec::new(),
            improvements: Vec::new(),
            totals: Vec::new(),
            tested: 0,
            left_out: 0,
            runs: [base, head]
                .map(|side| side.iter().map(|pack| pack.runs().len()).max().unwrap_or(0)),
            notes: Vec::new(),
        };
        let (mut tests, mut near_floor) = (Vec::new(), 0);
        let levels = levels(&self.group_by, pairs.iter().map(|sides| sides.profiles))?;
        for ((sides, (base, head)), level) in pairs.iter().zip(packs).zip(levels) {
            let groups = Groups::new([base, head], level);
            let all = observe::candidates(sides, &groups, [base, head]).into_iter();
            let (tested, small): (Vec<_>, Vec<_>) =
                all.partition(|each| each.key.is_empty() || each.weight >= self.floor);
            (verdict.tested, verdict.left_out) =
                (verdict.tested + tested.len(), verdict.left_out + small.len());
            near_floor += small.iter().filter(|each| each.weight >= self.floor / 2.0).count();
            verdict.note_limits(sides, [base, head].map(|pack| pack.runs().len()));
            tests.push((sides, groups, tested));
        }
        // Bonferroni's correction: the tests share the risk. The rows just under the floor take a
        // share too, because the same noise that makes a false alarm lifts a row over it.
        let risk = RISK / (verdict.tested + near_floor).max(1) as f64;
        for (sides, groups, candidates) in tests {
            verdict.judge(sides, &groups, candidates, risk);
        }
        for changes in [&mut verdict.regressions, &mut verdict.improvements] {
            changes.sort_by_key(|change| change.key.is_empty());
        }
        Ok(verdict)
    }
}

impl Verdict {
    /// Whether there is no regression.
    pub fn passed(&self) -> bool {
        self.regressions.is_empty()
    }

    /// The changes for the worse, largest first within each mode, with totals last.
    pub fn regressions(&self) -> &[Change] {
        &self.regressions
    }

    /// The changes for the better, in the same order.
    pub fn improvements(&self) -> &[Change] {
        &self.improvements
    }

    /// What limits this verdict, such as too few runs.
    pub fn notes(&self) -> &[String] {
        &self.notes
    }

    /// Adds to the notes in the reports.
    pub fn add_note(&mut self, note: impl Into<String>) {
        let note = note.into();
        if !self.notes.contains(&note) {
            self.notes.push(note);
        }
    }

    fn note_limits(&mut self, sides: &Sides, [base, head]: [usize; 2]) {
        let is_exact =
            matches!(sides.mode(), Mode::Bytecode | Mode::BytecodePairs | Mode::Coverage);
        if base.min(head) < FEWEST_RUNS && !is_exact {
            let runs = format!("base has {}, head {}", counted(base, "run"), counted(head, "run"));
            self.add_note(format!(
                "too few runs to judge noise ({runs}; each needs {FEWEST_RUNS}), so the threshold alone decides"
            ));
        }
        if let [false, true] = sides.profiles.map(is_empty) {
            self.add_note(format!("head's {} is empty", sides.mode()));
        }
    }

    fn judge(&mut self, sides: &Sides, groups: &Groups, candidates: Vec<Candidate>, risk: f64) {
        let mode = sides.mode();
        let mut found = Vec::new();
        for Candidate { key, group, metric, samples, .. } in candidates {
            let knows_noise = samples.iter().all(|sample| sample.count >= FEWEST_RUNS);
            let change = Change {
                mode,
                metric,
                key: key.into_iter().map(str::to_owned).collect(),
                group,
                label: group.map(|group| groups.label(group).into()),
                place: group.map(|group| groups.place(group).into()).unwrap_or_default(),
                means: samples.map(|sample| sample.mean),
                margin: knows_noise.then(|| statistics::margin(samples, risk)),
                path: None,
            };
            // The last term keeps rounding from tipping a change that is exactly at the threshold.
            let allowed = (self.check.threshold + 1e-12) * change.means[0].abs();
            self.totals.extend(change.key.is_empty().then(|| change.clone()));
            if change.delta().abs() > allowed.max(change.margin.unwrap_or(0.0)) {
                found.push(change);
            }
        }
        // Counters have different units, so only their relative changes can be ranked.
        let size = |change: &Change| {
            change.delta().abs() / if mode == Mode::Counters { change.means[0].abs() } else { 1.0 }
        };
        found.sort_by(|a, b| size(b).total_cmp(&size(a)));
        if !found.is_empty() && sides.profiles[0].as_tree().is_some() {
            add_paths(sides, groups, &mut found);
        }
        for change in found {
            let is_worse = (change.delta() > 0.0) != (mode == Mode::Coverage);
            if is_worse { &mut self.regressions } else { &mut self.improvements }.push(change);
        }
    }
}

/// Gives the first changes the call path that holds most of each.
fn add_paths(sides: &Sides, groups: &Groups, changes: &mut [Change]) {
    let joint = Joint::new(groups, &sides.metrics[0], sides.runs().map(|runs| 1.0 / runs as f64));
    for change in changes.iter_mut().take(MOST_PATHS) {
        let holds = |node: u32| {
            node != 0 && change.group.is_none_or(|id| id == joint.tree.nodes[node as usize].name)
        };
        let cells = joint.cells.iter().filter(|(node, _)| holds(*node));
        let parts = cells.map(|&(node, [base, head])| (node, (head - base) / change.delta()));
        let largest = parts.max_by(|a, b| a.1.total_cmp(&b.1));
        change.path =
            largest.map(|(node, part)| (joint.path(node, MOST_NAMES_IN_A_PATH), part.min(1.0)));
    }
}

impl Change {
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

    /// The mean of the base side.
    pub fn base(&self) -> f64 {
        in_unit(self.metric.unit(), self.means[0])
    }

    /// The mean of the head side.
    pub fn head(&self) -> f64 {
        in_unit(self.metric.unit(), self.means[1])
    }

    /// Bounds on head minus base, if there were enough runs. All the intervals of a verdict hold
    /// together with 95% confidence.
    pub fn interval(&self) -> Option<[f64; 2]> {
        self.margin.map(|margin| {
            [-margin, margin].map(|end| in_unit(self.metric.unit(), self.delta() + end))
        })
    }

    /// For a call tree, the call path that holds most of the change, outermost first. Only the
    /// 200 largest changes have one, and it has only the last 200 frames.
    pub fn path(&self) -> Option<&[String]> {
        self.path.as_ref().map(|(names, _)| &names[..])
    }

    fn delta(&self) -> f64 {
        self.means[1] - self.means[0]
    }
}
