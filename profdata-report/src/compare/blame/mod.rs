//! Which runs account for a function or a row.

mod line;
mod target;
mod write;

use std::collections::BTreeMap;

use profdata_core::{Metric, Mode, Pack, Run};

use super::runs::{divisor, total};
use crate::group::levels;
use crate::quantity::in_unit;
use crate::{Error, GroupBy, describe_estimate};

/// Iglewicz and Hoaglin's bound on the modified z-score.
const OUTLIER_SCORE: f64 = 3.5;

/// The runs of a pack, ranked by what they put into one function or row.
#[derive(Clone, Debug)]
pub struct Blame<'a> {
    name: String,
    /// The labels of the rows that the name stands for, if there are several.
    parts: Vec<String>,
    mode: Mode,
    metric: &'a Metric,
    runs: Vec<BlamedRun<'a>>,
    median: f64,
    /// When blaming a covered line: the pack's number of runs, since `runs` has only those that
    /// reached it.
    candidates: Option<usize>,
    groups: Option<(String, Vec<BlamedGroup<'a>>)>,
    top: Option<usize>,
    estimate: Option<&'static str>,
}

/// One run of a [`Blame`].
#[derive(Clone, Debug)]
pub struct BlamedRun<'a> {
    run: &'a Run,
    metric: &'a Metric,
    sum: i128,
    is_outlier: bool,
}

/// The runs of a [`Blame`] that share the value of a label.
#[derive(Clone, Debug)]
pub struct BlamedGroup<'a> {
    label: Option<&'a str>,
    metric: &'a Metric,
    runs: usize,
    /// In steps of the unit.
    mean: f64,
}

impl<'a> Blame<'a> {
    /// Ranks by a function's inclusive value, a counter, a source file's executions, or the rows
    /// with `name` in their key. If several modes know the name, `time-flame` or else the first
    /// is used.
    ///
    /// For coverage, `FILE:LINE` gives only the runs that reached that line.
    ///
    /// # Errors
    ///
    /// [`Error::UnknownName`], with near names, if no mode has the name. For `FILE:LINE`,
    /// [`Error::NoCode`] if the line holds no code and [`Error::AmbiguousPath`] if several files
    /// match.
    pub fn new(packs: &'a [Pack], name: &str) -> Result<Blame<'a>, Error> {
        Blame::grouped(packs, name, &GroupBy::Auto)
    }

    /// Like [`Blame::new`], for a row of another grouping: a function as reports label it, such as
    /// `new (list.rs)`, a line as `FILE:LINE`, or the end of a file's or module's path. A bare name
    /// stands for all the functions that have it.
    ///
    /// # Errors
    ///
    /// Those of [`Blame::new`], and [`Error::CannotGroup`] if no pack has the data for the
    /// grouping.
    pub fn grouped(packs: &'a [Pack], name: &str, by: &GroupBy) -> Result<Blame<'a>, Error> {
        let levels = levels(by, packs.iter().map(|pack| [pack.merged()]))?;
        let mut preferred = Vec::from_iter(packs.iter().zip(levels));
        preferred.sort_by_key(|(pack, _)| pack.merged().mode() != Mode::TimeFlame);
        let found = preferred
            .into_iter()
            .find_map(|(pack, level)| Some((pack, target::find(pack, level, name)?)));
        let Some((pack, target)) = found else {
            for pack in packs {
                if let Some(reached) = line::find(pack, name)? {
                    return Ok(Blame::of_line(pack, reached));
                }
            }
            let near = crate::names::near(packs.iter().map(Pack::merged), name);
            return Err(Error::UnknownName { name: name.to_owned(), near });
        };
        let metric = &pack.merged().metrics()[target.metric];
        let runs = pack.runs().iter().map(|run| {
            let sum = total(pack.merged(), run, target.metric, |row| target.rows[row]);
            BlamedRun { run, metric, sum, is_outlier: false }
        });
        let mut runs = Vec::from_iter(runs);
        runs.sort_by(|a, b| b.steps().total_cmp(&a.steps()));
        let median = mark_outliers(&mut runs);
        Ok(Blame {
            name: name.to_owned(),
            parts: target.parts,
            mode: pack.merged().mode(),
            metric,
            runs,
            median,
            candidates: None,
            groups: None,
            top: None,
            estimate: describe_estimate([pack.merged()]),
        })
    }

    fn of_line(pack: &'a Pack, reached: line::Reached<'a>) -> Blame<'a> {
        let metric = &pack.merged().metrics()[0];
        let blamed = |(run, count): (_, u64)| BlamedRun {
            run,
            metric,
            sum: count.into(),
            is_outlier: false,
        };
        let mut runs = Vec::from_iter(reached.runs.into_iter().map(blamed));
        runs.sort_by(|a, b| b.steps().total_cmp(&a.steps()));
        Blame {
            name: reached.place,
            parts: Vec::new(),
            mode: Mode::Coverage,
            metric,
            runs,
            median: 0.0,
            candidates: Some(pack.runs().len()),
            groups: None,
            top: None,
            estimate: None,
        }
    }

    /// Also groups the runs by a label, which some of them must have.
    ///
    /// # Errors
    ///
    /// [`Error::UnknownLabel`] if no run has the label.
    pub fn by(mut self, key: &str) -> Result<Blame<'a>, Error> {
        let mut sums: BTreeMap<Option<&str>, (usize, f64)> = BTreeMap::new();
        for blamed in &self.runs {
            let (runs, sum) = sums.entry(blamed.run.metadata().label(key)).or_default();
            (*runs, *sum) = (*runs + 1, *sum + blamed.steps());
        }
        if !sums.is_empty() && sums.keys().all(Option::is_none) {
            return Err(Error::UnknownLabel { key: key.to_owned() });
        }
        let group = |(label, (runs, sum))| BlamedGroup {
            label,
            metric: self.metric,
            runs,
            mean: sum / runs as f64,
        };
        let mut groups: Vec<BlamedGroup> = sums.into_iter().map(group).collect();
        groups.sort_by(|a, b| b.mean.total_cmp(&a.mean));
        self.groups = Some((key.to_owned(), groups));
        Ok(self)
    }

    /// Shows this many runs and groups in the reports.
    #[must_use]
    pub fn top(mut self, rows: usize) -> Blame<'a> {
        self.top = Some(rows);
        self
    }

    /// The runs, largest first.
    pub fn runs(&self) -> &[BlamedRun<'a>] {
        &self.runs
    }

    /// The groups made by [`Blame::by`], largest mean first.
    pub fn groups(&self) -> &[BlamedGroup<'a>] {
        self.groups.as_ref().map_or(&[], |(_, groups)| groups)
    }
}

/// Marks outliers by their median absolute deviation (MAD), which they cannot inflate as they would
/// a standard deviation. Returns the median.
fn mark_outliers(runs: &mut [BlamedRun]) -> f64 {
    let median_of =
        |sorted: &[f64]| (sorted[(sorted.len() - 1) / 2] + sorted[sorted.len() / 2]) / 2.0;
    let values = Vec::from_iter(runs.iter().map(BlamedRun::steps));
    if values.is_empty() {
        return 0.0;
    }
    let median = median_of(&values);
    let mut distances = Vec::from_iter(values.iter().map(|value| (value - median).abs()));
    distances.sort_by(f64::total_cmp);
    // Both constants scale to a normal distribution's standard deviation. When most runs are equal
    // the MAD is 0, so the mean absolute deviation is used.
    let deviation = match 1.4826 * median_of(&distances) {
        0.0 => 1.2533 * distances.iter().sum::<f64>() / distances.len() as f64,
        deviation => deviation,
    };
    for run in runs {
        run.is_outlier =
            values.len() > 3 && (run.steps() - median).abs() > OUTLIER_SCORE * deviation;
    }
    median
}

impl<'a> BlamedRun<'a> {
    /// The run, with its source and labels.
    pub fn run(&self) -> &'a Run {
        self.run
    }

    /// What it put in, divided by its run count.
    pub fn value(&self) -> f64 {
        in_unit(self.metric.unit(), self.steps())
    }

    /// Whether it is far from the other runs.
    pub fn is_outlier(&self) -> bool {
        self.is_outlier
    }

    fn steps(&self) -> f64 {
        self.sum as f64 / divisor(self.run, self.metric.rule()) as f64
    }
}

impl<'a> BlamedGroup<'a> {
    /// The label's value, or `None` for the runs without it.
    pub fn label(&self) -> Option<&'a str> {
        self.label
    }

    /// The number of runs.
    pub fn runs(&self) -> usize {
        self.runs
    }

    /// The mean of their values.
    pub fn value(&self) -> f64 {
        in_unit(self.metric.unit(), self.mean)
    }
}
