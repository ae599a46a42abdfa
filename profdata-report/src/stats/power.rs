//! The smallest changes that a comparison could have shown, and the runs that would show smaller.

use super::variance::{Test, critical, root};
use super::{FEWEST_RUNS, Judgement, Replicates, Role, Series, TOTAL};

/// The z-score for 80% power: a change this many standard errors past the critical score is found
/// four times in five.
const POWER: f64 = 0.84;
/// The share of a large function, and the least share of the rows that [`Power::in_rows`] is about.
const LARGE: f64 = 0.1;
const NOTABLE: f64 = 0.02;
const MOST_RUNS: usize = 1_000_000;

/// One test's precision.
#[derive(Clone, Copy)]
struct Precision {
    test: Test,
    freedom: f64,
    risk: f64,
}

impl Precision {
    /// The minimum detectable rise as a fraction, with `more` times the runs.
    fn least_rise(&self, more: f64) -> f64 {
        let Test { means, roots: [root, _], error } = self.test;
        if error == 0.0 || means == [0.0; 2] {
            return 0.0;
        }
        let errors = critical(self.freedom * more, self.risk) + POWER;
        ((root.abs() + errors * error / more.sqrt()).powi(2) - root * root) / means[0].abs()
    }
}

/// A series in each measure that can show that code became slower.
type Measured = Vec<Precision>;

pub(crate) struct Power {
    total: Option<Measured>,
    large: Vec<Measured>,
    notable: Vec<Measured>,
    threshold: f64,
    floor: f64,
    /// The harmonic mean of the sides' runs.
    runs: f64,
    is_few: bool,
}

impl Power {
    pub(crate) fn of(judgement: &Judgement, runs: [usize; 2]) -> Power {
        let (matrix, shares) = (&judgement.matrix, &judgement.shares);
        let calls = judgement.measure(Role::Calls);
        let measured = |series: usize| -> Measured {
            let measures = judgement.evidence.iter().enumerate().filter(|it| Some(it.0) != calls);
            Vec::from_iter(measures.map(|(_, evidence)| Precision {
                test: evidence.tests.each[series],
                freedom: evidence.tests.freedom(series),
                risk: judgement.risks[series],
            }))
        };
        let with_share = |least: f64| {
            let is_row = |at: &usize| !matches!(matrix.series[*at], Series::Call(..));
            let rows = (1..shares.len()).filter(is_row).filter(|&at| shares[at] >= least);
            Vec::from_iter(rows.map(measured))
        };
        let mut large = Vec::new();
        if matrix.all.subject.counters.is_empty() {
            // A function with a tenth has at least its counting noise, even if none is that size.
            let total = measured(TOTAL)[0];
            let [base, head] = judgement.sides.each_ref().map(|side| {
                let quanta = &matrix.quanta[0][side.clone()];
                (quanta.iter().sum::<f64>() / side.len() as f64, side.len() as f64)
            });
            let size = LARGE * total.test.means[0];
            let error = ((1.0 - LARGE) * (base.0 / base.1 + head.0 / head.1) / 4.0).sqrt();
            let error = if total.test.error.is_finite() { error } else { f64::INFINITY };
            let test = Test { means: [size; 2], roots: [root(size, base.0); 2], error };
            let risk = judgement.risks[1..].iter().copied().reduce(f64::max).unwrap_or(total.risk);
            let freedom = judgement.evidence[0].tests.freedom(TOTAL + 1);
            large = with_share(LARGE);
            large.push(vec![Precision { test, freedom, risk }]);
        }
        Power {
            total: judgement.is_tested(TOTAL).then(|| measured(TOTAL)),
            large,
            notable: with_share(NOTABLE),
            threshold: judgement.limits.threshold,
            floor: judgement.limits.floor,
            runs: 2.0 / (1.0 / runs[0] as f64 + 1.0 / runs[1] as f64),
            is_few: judgement.limits.replicates == Replicates::Few,
        }
    }

    fn least_rise(&self, series: &Measured, more: f64) -> f64 {
        let each = series.iter().map(|precision| precision.least_rise(more));
        each.fold(f64::INFINITY, f64::min).max(self.threshold)
    }

    /// With `more` times the runs, as are the others.
    pub(crate) fn in_total(&self, more: f64) -> Option<f64> {
        self.total.as_ref().map(|total| self.least_rise(total, more))
    }

    /// In every function with a tenth of the total, or in most counters.
    pub(crate) fn in_large_rows(&self, more: f64) -> Option<f64> {
        let each = self.large.iter().map(|series| self.least_rise(series, more));
        each.reduce(f64::max)
            .map(|rise| rise.max(self.floor / LARGE))
            .or_else(|| self.in_rows(more))
    }

    /// In four of five rows with over 2% of the total.
    pub(crate) fn in_rows(&self, more: f64) -> Option<f64> {
        let mut seen = Vec::from_iter(self.notable.iter().map(|it| self.least_rise(it, more)));
        // A row that is new has no relative change. One whose noise is unknown hides any.
        let is_unknown = self.notable.iter().any(|it| it[0].test.error.is_infinite());
        seen.retain(|rise| rise.is_finite());
        seen.sort_by(f64::total_cmp);
        if is_unknown { Some(f64::INFINITY) } else { seen.get(seen.len() * 4 / 5).copied() }
    }

    /// About how many runs a side would be enough, by a test of the multiple that they are of these.
    pub(crate) fn runs_until(&self, is_enough: impl Fn(f64) -> bool) -> Option<usize> {
        let first = (self.runs as usize + 1).max(FEWEST_RUNS);
        let mut counts = std::iter::successors(Some(first), |&runs| Some(runs + 1 + runs / 10))
            .take_while(|&runs| runs <= MOST_RUNS.max(first));
        if !is_enough(MOST_RUNS as f64) {
            return self.is_few.then_some(first);
        }
        counts.find(|&runs| is_enough(runs as f64 / self.runs))
    }
}
