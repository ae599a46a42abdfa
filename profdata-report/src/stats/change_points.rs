//! Change-point detection by seeded binary segmentation. It only proposes candidates, which the
//! caller then tests.

use std::ops::Range;

use super::scale::run_scales;
use super::variance::{root, serial_score};
use super::{CLEAR, Effect, Finding, Judgement, Limits, Matrix, Series, TOTAL};

/// A step of fewer standard errors is not worth a test.
const LEAST_SCORE: f64 = 4.0;

/// With fewer values, as in a few releases, each may well differ from the last.
const FEWEST_VALUES: usize = 10;
/// A level that ends again within fewer values may be a busy spell.
const SHORTEST_LEVEL: usize = 3;
/// No busy spell sets one function apart by this factor and this share of the total.
const HUGE: f64 = 3.0;
const HUGE_SHARE: f64 = 0.1;
/// A smaller step in speed may be the side effect of a change, as on caches.
const LEAST_STEP: f64 = 0.025;
/// A step in speed may change one function this many times as much as the others.
const MOST_UNEVEN: f64 = 20.0;
/// A function with this share says no more than the total does.
const WHOLE_PROGRAM: f64 = 0.85;

/// A possible step. Positions count the label's values.
#[derive(Clone)]
pub(crate) struct Candidate {
    pub series: Series,
    /// The first value at the new level.
    pub at: usize,
    pub sign: f64,
    /// From the series' previous change point to its next.
    pub around: Range<usize>,
    score: f64,
}

/// Finds the change points of one series in one measure, working on square roots.
struct Segmenter<'s> {
    starts: &'s [usize],
    /// Prefix sums of the roots.
    sums: Vec<f64>,
    deviation: f64,
    /// The fewest observations in a segment: 2, or 1 if there is no noise.
    shortest: usize,
}

/// A variance from successive differences, winsorized so that real steps do not inflate it.
fn noise<'v>(pairs: impl Iterator<Item = &'v [f64]>) -> f64 {
    let mut jumps = Vec::from_iter(pairs.map(|pair| (pair[1] - pair[0]).abs()));
    let at = jumps.len() * 3 / 4;
    let most = 3.0 * *jumps.select_nth_unstable_by(at, f64::total_cmp).1;
    jumps.iter().map(|jump| jump.min(most).powi(2)).sum::<f64>() / (2 * jumps.len()) as f64
}

impl<'s> Segmenter<'s> {
    fn new(roots: &[f64], quantum: f64, starts: &'s [usize]) -> Segmenter<'s> {
        let mut sums = vec![0.0];
        roots.iter().for_each(|value| sums.push(sums[sums.len() - 1] + value - roots[0]));
        let values = starts.windows(2).map(|ends| &roots[ends[0]..ends[1]]);
        let means =
            Vec::from_iter(values.clone().map(|runs| runs.iter().sum::<f64>() / runs.len() as f64));
        // The runs of one value are alike, so the values' own noise counts if there are enough.
        let variance = match (means.len() >= FEWEST_VALUES, roots.len() >= 2 * means.len()) {
            (false, true) => noise(values.flat_map(|runs| runs.windows(2))),
            (false, false) => noise(roots.windows(2)),
            (true, _) => {
                let runs = roots.len() as f64 / means.len() as f64;
                noise(roots.windows(2)).max(runs * noise(means.windows(2)))
            }
        };
        let variance = variance.max(quantum / 4.0);
        let largest = roots.iter().fold(f64::MIN_POSITIVE, |largest, it| it.abs().max(largest));
        let (deviation, shortest) =
            (variance.sqrt().max(1e-7 * largest), 1 + usize::from(variance > 0.0));
        Segmenter { starts, sums, deviation, shortest }
    }

    /// The difference of the levels on both sides of `at`, in standard errors.
    fn score(&self, span: &Range<usize>, at: usize) -> f64 {
        let [from, at, to] = [span.start, at, span.end].map(|value| self.starts[value]);
        if (at - from).min(to - at) < self.shortest {
            return 0.0;
        }
        let (left, right) = ((at - from) as f64, (to - at) as f64);
        let step =
            (self.sums[to] - self.sums[at]) / right - (self.sums[at] - self.sums[from]) / left;
        step / (self.deviation * (1.0 / left + 1.0 / right).sqrt())
    }

    fn best(&self, span: &Range<usize>) -> (f64, usize) {
        let scores = (span.start + 1..span.end).map(|at| (self.score(span, at).abs(), at));
        scores.fold((0.0, span.start), |best, each| if each.0 > best.0 { each } else { best })
    }

    /// The segments' boundaries, including 0 and the number of values.
    fn bounds(&self) -> Vec<usize> {
        let count = self.starts.len() - 1;
        // Shorter intervals find a level that comes and goes, which the whole would average away.
        let mut found = Vec::new();
        let shortest = if count < FEWEST_VALUES { 2 } else { 4 };
        for length in
            std::iter::successors(Some(count), |&it| (it > shortest).then(|| it.div_ceil(2)))
        {
            for start in (0..count - length / 2).step_by(length.div_ceil(2)) {
                let span = start..count.min(start + length);
                found.push((self.best(&span), span));
            }
        }
        found.retain(|((score, _), _)| *score >= LEAST_SCORE);
        found.sort_by(|a, b| b.0.0.total_cmp(&a.0.0));
        let mut bounds = vec![0, count];
        for ((_, at), span) in found {
            let next = bounds.partition_point(|&bound| bound <= span.start);
            if bounds[next] >= span.end {
                bounds.insert(next, at);
            }
        }
        // Refine each change point between its neighbours, and drop it if it is then too weak.
        let mut at = 1;
        while at + 1 < bounds.len() {
            match self.best(&(bounds[at - 1]..bounds[at + 1])) {
                (LEAST_SCORE.., best) => (bounds[at], at) = (best, at + 1),
                _ => _ = bounds.remove(at),
            }
        }
        bounds
    }
}

/// The candidates of all series, strongest first. `starts` has each value's first observation,
/// and then the end.
pub(crate) fn candidates(all: &Matrix, starts: &[usize], limits: Limits) -> Vec<Candidate> {
    let (mut found, whole) = (Vec::new(), 0..all.columns.len());
    for (measure, quanta) in all.quanta.iter().enumerate().filter(|_| whole.len() > 1) {
        let scales = run_scales(all, measure, &whole);
        let quantum = quanta.iter().sum::<f64>() / whole.len() as f64;
        // Search with and without the correction for machine speed, which would absorb a change to
        // most of the program.
        let is_scaled = scales.iter().any(|&scale| scale != 1.0);
        let views = (0..all.series.len()).map(|series| (series, false));
        for (series, scaled) in
            views.chain((1..all.series.len()).filter(|_| is_scaled).map(|it| (it, true)))
        {
            let scale = |at: usize| if scaled { scales[at] } else { 1.0 };
            let values = all.of(measure, series);
            let roots =
                Vec::from_iter(whole.clone().map(|at| root(values[at] / scale(at), quanta[at])));
            let segmenter =
                Segmenter::new(&roots, if series == TOTAL { 0.0 } else { quantum }, starts);
            for three in segmenter.bounds().windows(3) {
                let (around, at) = (three[0]..three[2], three[1]);
                let score = segmenter.score(&around, at);
                let level = |from: usize, to: usize| {
                    let span = starts[from]..starts[to];
                    span.clone().map(|at| values[at] / scale(at)).sum::<f64>() / span.len() as f64
                };
                let (before, after) = (level(around.start, at), level(at, around.end));
                if (after - before).abs() <= limits.threshold / 2.0 * before.abs() {
                    continue;
                }
                found.push(Candidate {
                    series: all.series[series],
                    at,
                    sign: score.signum(),
                    around,
                    score: score.abs(),
                });
            }
        }
    }
    found.sort_by(|a, b| b.score.total_cmp(&a.score));
    found
}

/// The column at which a step between two levels fits best. Each value counts by the log-likelihood
/// ratio of the levels, capped so that an outlier counts as one run.
fn best_split(values: &[f64], clusters: &[usize], [before, after]: [f64; 2]) -> usize {
    let (mut sum, mut best) = (0.0, (f64::INFINITY, 1));
    for at in 1..values.len() {
        sum += ((values[at - 1] - before.midpoint(after)) / (after - before)).clamp(-1.0, 1.0);
        if clusters[at] != clusters[at - 1] && sum < best.0 {
            best = (sum, at);
        }
    }
    best.1
}

/// The cluster at which a change that was found between two sides fits best.
pub(crate) fn locate(judgement: &Judgement, effect: &Effect) -> usize {
    let (matrix, Effect { series, decided_by: measure, .. }) = (&judgement.matrix, *effect);
    let roots = Vec::from_iter(matrix.of(measure, series).iter().enumerate().map(|(at, value)| {
        let scale = if series == TOTAL { 1.0 } else { judgement.scale(measure, at) };
        root(value / scale, matrix.quanta[measure][at])
    }));
    let clusters = matrix.clusters();
    clusters[best_split(&roots, &clusters, judgement.test(series, measure).roots)]
}

/// Whether one of the levels holds for too few commits to be more than a busy spell. The newest
/// level has not ended, and so is not brief.
pub(crate) fn is_brief(judgement: &Judgement, effect: &Effect, is_open_ended: bool) -> bool {
    let (clusters, split) = (judgement.matrix.clusters(), judgement.sides[1].start);
    let [before, after] =
        [clusters[split] - clusters[0], clusters[clusters.len() - 1] + 1 - clusters[split]];
    let values = judgement.matrix.all.each.last().map_or(0, |last| last.batch.cluster + 1);
    judgement.matrix.all.subject.follows_machine()
        && !is_huge(judgement, effect)
        && values >= FEWEST_VALUES
        && (before < SHORTEST_LEVEL || after < SHORTEST_LEVEL && !is_open_ended)
}

fn is_huge(judgement: &Judgement, effect: &Effect) -> bool {
    let ([base, head], total) = (effect.test.means, judgement.test(TOTAL, 0).means[0]);
    base.max(head) > HUGE * base.min(head) && (head - base).abs() > HUGE_SHARE * total
}

/// Whether a finding may be the machine's doing. No other machine or load slows all functions alike,
/// so one that coincides with a step in speed needs a trace in the code.
pub(crate) fn is_doubtful(judgement: &Judgement, finding: &Finding, is_open_ended: bool) -> bool {
    let (matrix, test) = (&judgement.matrix, finding.effect.test);
    if finding.is_corroborated || !matrix.all.subject.follows_machine() {
        return false;
    }
    // The finding's own growth must not pass for the machine's.
    let (speed, [base, head]) = (judgement.speed(), judgement.test(TOTAL, 0).means);
    let rest = (head - speed * test.means[1]) / (base - test.means[0]);
    let (clusters, split) = (matrix.clusters(), judgement.sides[1].start);
    let speeds = Vec::from_iter((0..clusters.len()).map(|at| judgement.scale(0, at)));
    let is_step = [speed, rest].iter().all(|it| it.ln().abs() > LEAST_STEP)
        && clusters[best_split(&speeds, &clusters, [1.0, speed])].abs_diff(clusters[split])
            < SHORTEST_LEVEL
        && serial_score(&speeds, &clusters, split).abs() > CLEAR;
    finding.is_runtime
        || judgement.shown(finding.effect.series, test.change().signum()).is_none()
        || finding.is_inclusive && test.means[0] > WHOLE_PROGRAM * base
        || is_step && test.change().ln_1p().abs() < MOST_UNEVEN * speed.ln().abs()
        || is_brief(judgement, &finding.effect, is_open_ended)
}
