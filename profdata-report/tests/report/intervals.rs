//! The numbers of `check`.

use profdata_core::{CallTreeBuilder, Metric, Mode, Period, ProfileData, Unit};
use profdata_report::{Change, Check, Verdict};

use crate::comparing::{Noise, pack};
use crate::judging::{sampled, under};
use crate::{exact, stacks};

/// Three rows that differ in size and in noise. The second takes half as long again in the head.
fn value(row: i64, run: i64, is_head: bool) -> i64 {
    let size = 60_000 / (row + 2).pow(2) + 150;
    let noise = ((row * 7 + run * 13 + row * run * 5) % 11 - 5) * (1 + row % 4);
    size * (200 + noise) * if is_head && row == 1 { 150 } else { 100 } / 20_000
}

fn check(runs: [i64; 2], make: impl Fn([i64; 3]) -> ProfileData) -> Verdict {
    let run = |at: i64| make([0, 1, 2].map(|row| value(row, at, at >= runs[0])));
    Check::new()
        .run(&pack((0..runs[0]).map(run)), &pack((runs[0]..runs[0] + runs[1]).map(run)))
        .unwrap()
}

fn figures(change: &Change) -> [f64; 3] {
    let [low, high] = change.interval.unwrap();
    [low, change.head - change.base, high]
}

/// The expected values are from the method of `docs/comparing.md`, worked out with SciPy.
#[test]
fn intervals_are_those_of_yuens_test_on_square_roots() {
    for (runs, row, total) in [
        ([4, 7], [2616.25, 3218.11, 3838.39], [2644.9, 3502.32, 4372.48]),
        ([7, 4], [2611.42, 3160.79, 3725.6], [2353.96, 3118.96, 3894.17]),
        ([10, 10], [2942.1, 3386.75, 3841.28], [2918.01, 3396.0, 3877.93]),
    ] {
        let verdict = check(runs, |[a, b, c]| exact(&[("a", a), ("b", b), ("c", c)]));
        let found = [figures(&verdict.regressions[0]), figures(&verdict.totals[0])].concat();
        let is_close = |(found, wanted): (&f64, f64)| (found - wanted).abs() < 0.01;
        assert!(found.iter().zip([row, total].concat()).all(is_close), "{runs:?}: {found:?}");
    }
}

#[test]
fn counting_noise_is_known_from_the_samples_or_from_the_period() {
    const PERIOD: i64 = 10_000_000;
    let with = |metrics: &[(&str, Unit, i64)], has_period: bool| {
        let verdict = check([4, 7], |values| {
            let named = metrics.iter().map(|(name, unit, _)| Metric::new(*name, unit.clone()));
            let mut tree = CallTreeBuilder::with_metrics(Mode::Stacks, named).unwrap();
            for (name, value) in ["a", "b", "c"].into_iter().zip(values) {
                tree.add([name], Vec::from_iter(metrics.iter().map(|it| value / 20 * it.2)))
                    .unwrap();
            }
            let mut run = tree.build().unwrap();
            if has_period {
                run.metadata_mut().set_period(Period::new(10, "cpu", "milliseconds"));
            }
            run
        });
        let [low, _, high] = figures(&verdict.regressions[0]);
        ((high - low) / metrics[0].2 as f64).round()
    };
    let (time, samples) = (("time", Unit::NANOSECONDS, PERIOD), ("samples", Unit::COUNT, 1));
    let counted = with(std::slice::from_ref(&samples), false);
    // Samples that only repeat the time are no second test, and take none of the risk.
    assert_eq!(
        [with(&[time.clone(), samples], false), with(std::slice::from_ref(&time), true)],
        [counted; 2]
    );
    assert!(with(&[time], false) < 0.8 * counted);
}

#[test]
fn a_changes_figures_agree_and_its_interval_holds_the_truth() {
    let (noise, mut misses) = (&mut Noise(12), 0);
    for trial in 0..60 {
        let by = [1.5, 0.01][trial % 2];
        let base = pack((0..6).map(|_| sampled(noise, 2.0, |_| 1.0)));
        let head = pack((0..6).map(|_| sampled(noise, 2.0, under("rank", by))));
        let verdict = Check::new().run(&base, &head).unwrap();
        for change in [&verdict.regressions[..], &verdict.improvements, &verdict.totals].concat() {
            let [low, delta, high] = figures(&change);
            assert!(-change.base <= low && low <= delta && delta <= high, "{change:?}");
            assert!((change.relative() - delta / change.base).abs() < 1e-9);
            misses += usize::from(
                change.key == ["rank"] && !(low..=high).contains(&((by - 1.0) * change.base)),
            );
        }
    }
    assert!(misses <= 2, "{misses}");
}

#[test]
fn runs_that_are_averaged_into_one_observation_count_as_their_merge() {
    let run = |slowdown: i64, at: i64| stacks(&[("a", 100 * slowdown + at % 3), ("b", 300)]);
    let apart = [1, 2].map(|slowdown| pack((0..2000).map(|at| run(slowdown, at))));
    let merged = [1, 2].map(|slowdown| {
        let pair = |at| ProfileData::merge([run(slowdown, at), run(slowdown, at + 1)]).unwrap();
        pack((0..2000).step_by(2).map(pair))
    });
    let [apart, merged] = [apart, merged].map(|[base, head]| {
        let verdict = Check::new().run(&base, &head).unwrap();
        let cause = &verdict.regressions[0];
        [[cause.base, cause.head], cause.interval.unwrap()].concat()
    });
    assert!(apart.iter().zip(&merged).all(|(a, b)| (a - b).abs() < 1e-6), "{apart:?} {merged:?}");
}
