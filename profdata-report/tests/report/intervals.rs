//! The numbers of `check`, against the method of `docs/comparing.md` worked out with SciPy.

use profdata_core::{CallTreeBuilder, Metric, Mode, Pack, Period, ProfileData, Unit};
use profdata_report::{Check, Form, Verdict};

use crate::comparing::pack;
use crate::{stacks, written};

const SAMPLE_NANOSECONDS: i64 = 10_000_000;

/// A flat profile in which `f01` takes half as long again on the head side.
#[derive(Clone, Copy)]
struct Trial {
    rows: i64,
    runs: [i64; 2],
    /// The machine's slowness in percent, run by run, and on the head side as a whole.
    speeds: &'static [i64],
    head_speed: i64,
}

const CALM: Trial = Trial { rows: 3, runs: [4, 7], speeds: &[100], head_speed: 100 };
const BUSY: Trial = Trial { rows: 20, speeds: &[100, 120, 85, 110, 95], head_speed: 130, ..CALM };
const BRIEF: Trial = Trial { speeds: &[3, 4, 2, 3, 5], ..BUSY };

impl Trial {
    /// Rows differ in size and in noise, and every eleventh has none.
    fn value(&self, row: i64, run: i64) -> i64 {
        let size = 60_000 / (row + 2).pow(2) + 150;
        let noise = ((row * 7 + run * 13 + row * run * 5) % 11 - 5) * (1 + row % 4);
        let slowdown = match (run < self.runs[0], row) {
            (true, _) => 100,
            (false, 1) => self.head_speed * 3 / 2,
            (false, _) => self.head_speed,
        };
        size * (200 + noise) * self.speeds[run as usize % self.speeds.len()] * slowdown / 2_000_000
    }

    /// Each metric is a multiple of the values, or is 1 in every row if its factor is 0.
    fn side(&self, side: usize, metrics: &[(&str, Unit, i64)], period: Option<i64>) -> Vec<Pack> {
        let first = side as i64 * self.runs[0];
        pack((first..first + self.runs[side]).map(|run| {
            let named = metrics.iter().map(|(name, unit, _)| Metric::new(*name, unit.clone()));
            let mut tree = CallTreeBuilder::with_metrics(Mode::Stacks, named).unwrap();
            for row in 0..self.rows {
                let values = metrics.iter().map(|metric| (metric.2 * self.value(row, run)).max(1));
                tree.add([format!("f{row:02}")], Vec::from_iter(values)).unwrap();
            }
            let mut profile = tree.build().unwrap();
            if let Some(period) = period {
                profile.metadata_mut().set_period(Period::new(period, "cpu", "milliseconds"));
            }
            profile
        }))
    }

    fn check(&self, metrics: &[(&str, Unit, i64)], period: Option<i64>) -> Verdict {
        let [base, head] = [0, 1].map(|side| self.side(side, metrics, period));
        Check::new().run(&base, &head).unwrap()
    }
}

/// `row` is the change of `f01` and its interval, `total` the total's interval, and `seen` the
/// smallest change that most rows would show.
#[track_caller]
fn assert_numbers(verdict: &Verdict, row: [f64; 3], total: [f64; 2], seen: f64) {
    let cause = &verdict.regressions[0];
    assert_eq!(cause.key(), ["f01"]);
    let mut found = vec![cause.relative()];
    found.extend(cause.interval.unwrap());
    found.extend(verdict.totals[0].interval.unwrap());
    found.extend(verdict.could_have_seen[0].in_rows);
    let wanted = [&row[..], &total, &[seen]].concat();
    // The trigamma function is a truncated series here, which shows in the fifth digit.
    let is_close = |(found, wanted): (&f64, &f64)| (found / wanted - 1.0).abs() < 1e-4;
    assert!(found.len() == 6 && found.iter().zip(&wanted).all(is_close), "{found:?} {wanted:?}");
}

#[test]
fn few_rows_take_the_larger_of_the_pooled_variance_and_welchs() {
    let bytes = [("allocated", Unit::BYTES, 1)];
    let pooled = CALM.check(&bytes, None);
    assert_numbers(&pooled, [0.465196, 2614.7, 3836.84], [2644.43, 4372.0], 0.132417);
    let welch = Trial { runs: [7, 4], ..CALM }.check(&bytes, None);
    assert_numbers(&welch, [0.459169, 2541.1, 3797.63], [2355.26, 3895.46], 0.145983);
}

#[test]
fn many_rows_moderate_each_others_variance() {
    let check =
        |rows, runs| Trial { rows, runs, ..CALM }.check(&[("allocated", Unit::BYTES, 1)], None);
    assert_numbers(&check(14, [4, 7]), [0.465196, 2627.96, 3822.77], [2622.38, 4297.19], 0.205935);
    assert_numbers(&check(40, [4, 7]), [0.465196, 2614.86, 3836.67], [2570.1, 4281.99], 0.134946);
    assert_numbers(&check(14, [3, 3]), [0.485303, 2334.38, 4443.59], [2466.08, 5578.0], 0.380954);
}

#[test]
fn the_machines_speed_is_taken_out_of_the_rows_and_left_in_the_total() {
    let timed = BUSY.check(&[("time", Unit::NANOSECONDS, 1000)], None);
    assert_numbers(&timed, [0.462455, 2.7224e6, 3.92791e6], [2.42347e6, 2.9353e7], 0.223346);
    assert!(written(&timed, Form::Text).contains("differ alike in time (+26.5%)"));
    let sampled = BUSY.check(&[("samples", Unit::COUNT, 1)], None);
    assert_numbers(&sampled, [0.462352, 2710.17, 3941.91], [2423.48, 29353.0], 0.216912);
}

#[test]
fn counting_noise_is_known_from_the_samples_or_from_the_period() {
    let (time, samples) =
        (("time", Unit::NANOSECONDS, SAMPLE_NANOSECONDS), ("samples", Unit::COUNT, 1));
    let counted = BRIEF.check(std::slice::from_ref(&samples), None);
    assert_numbers(&counted, [0.454706, 58.3915, 132.235], [-198.907, 2082.09], 0.570123);
    // Samples that only repeat the time are no second test, and take none of the risk.
    for timed in [BRIEF.check(&[time.clone(), samples], None), BRIEF.check(&[time], Some(10))] {
        assert_numbers(
            &timed,
            [0.454706, 5.83915e8, 1.32235e9],
            [-1.98907e9, 2.08209e10],
            0.570123,
        );
    }
}

#[test]
fn calls_take_half_of_the_risk() {
    let metrics = [("time", Unit::NANOSECONDS, SAMPLE_NANOSECONDS), ("count", Unit::COUNT, 0)];
    assert_numbers(
        &BRIEF.check(&metrics, Some(10)),
        [0.454706, 5.45301e8, 1.3663e9],
        [-3.04091e9, 2.28561e10],
        0.619388,
    );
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
