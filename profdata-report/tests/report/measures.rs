//! What `check` tests, and on which scale.

use profdata_core::{CallTreeBuilder, Frame, MergeRule, Metric, Mode, Period, ProfileData, Unit};
use profdata_report::{Check, Error, Verdict};

use crate::comparing::pack;
use crate::judging::{counter, names};
use crate::stacks;

/// Four runs a side, each made from its side and from an offset whose mean is 0.
fn check(run: impl Fn(usize, i64) -> ProfileData) -> Verdict {
    let [base, head] = [0, 1].map(|side| pack([-2, 2, -1, 1].map(|off| run(side, off))));
    Check::new().run(&base, &head).unwrap()
}

/// Functions `f0`, `f1`… with a value for each metric.
fn flat<const N: usize>(metrics: [(&str, Unit); N], rows: &[[i64; N]]) -> ProfileData {
    let metrics = metrics.map(|(name, unit)| Metric::new(name, unit));
    let mut tree = CallTreeBuilder::with_metrics(Mode::Stacks, metrics).unwrap();
    for (at, values) in rows.iter().enumerate() {
        tree.add([format!("f{at}")], values).unwrap();
    }
    tree.build().unwrap()
}

#[test]
fn the_lines_of_a_function_combine_by_the_metrics_rule() {
    for (rule, wanted) in [(MergeRule::Max, 300.0), (MergeRule::Min, 100.0)] {
        let [base, head] = [1, 2].map(|factor| {
            let metric = Metric::new("size", Unit::BYTES).with_rule(rule);
            let mut tree = CallTreeBuilder::with_metrics(Mode::Stacks, [metric]).unwrap();
            for (line, size) in [(1, 100), (2, 300)] {
                let frame = tree.frame(Frame::new("f").at("a.c", line));
                tree.add_sample(&[frame], &[], [size * factor]).unwrap();
            }
            pack([tree.build().unwrap()])
        });
        let verdict = Check::new().run(&base, &head).unwrap();
        let row = verdict.regressions.iter().find(|it| it.key() == ["f"]).unwrap();
        assert_eq!([row.base, row.head], [wanted, 2.0 * wanted]);
    }
}

#[test]
fn counters_are_compared_in_one_unit_and_with_their_sign() {
    let base = pack(vec![counter("lag", Unit::MILLISECONDS, 7); 3]);
    let head = pack(vec![counter("lag", Unit::MICROSECONDS, 10_500); 3]);
    assert_eq!(Check::new().run(&base, &head).unwrap().regressions[0].relative(), 0.5);
    for values in [[-1000, -500], [-1000, 1000]] {
        assert!(!check(|side, off| counter("lag", Unit::COUNT, values[side] + off)).passed());
        assert!(check(|side, off| counter("lag", Unit::COUNT, values[1 - side] + off)).passed());
    }
}

#[test]
fn a_period_means_nothing_in_a_unit_of_another_kind() {
    let every = |unit, mut run: ProfileData| {
        run.metadata_mut().set_period(Period::new(1000, "event", unit));
        run
    };
    let [base, head] = ["bytes", "seconds"].map(|unit| pack([every(unit, stacks(&[("f", 9)]))]));
    assert!(matches!(Check::new().run(&base, &head), Err(Error::DifferentPeriods { .. })));

    // Four samples against five are noise, but exact sizes are not.
    let sizes = |side: usize| flat([("allocated", Unit::BYTES)], &[[[4000, 5000][side]]]);
    assert!(check(|side, _| every("bytes", sizes(side))).regressions.is_empty());
    assert!(!check(|side, _| every("seconds", sizes(side))).passed());
}

#[test]
fn bytes_do_not_follow_the_machines_speed_even_if_they_are_sampled() {
    let found = |main: (&str, Unit)| {
        let rows = |side: usize| [[[800_000, 8000], [1_200_000, 12_000]][side]; 5];
        let metrics = [main, ("samples", Unit::COUNT)];
        check(|side, _| flat(metrics.clone(), &rows(side))).regressions.len()
    };
    assert_eq!(found(("allocated", Unit::BYTES)), 6);
    assert_eq!(found(("cycles", Unit::COUNT)), 1);
}

#[test]
fn a_real_gain_on_a_slower_machine_blames_no_other_function() {
    let verdict = check(|side, off| {
        let mut rows = [[[100_000, 130_000][side] + 100 * off]; 12];
        rows[0][0] /= [1, 2][side];
        flat([("time", Unit::NANOSECONDS)], &rows)
    });
    assert_eq!(names(&verdict.regressions), [""]);
    assert_eq!(names(&verdict.improvements), ["f0"]);
}

#[test]
fn calls_decide_only_if_the_time_grew_and_may_have_grown_half_as_much() {
    // The time is known to about a tenth either way.
    let with = |time: i64, calls: i64| {
        check(|side, off| {
            let rows = [[[100_000, time][side] + 3000 * off, [1000, calls][side]], [900_000, 1000]];
            flat([("time", Unit::NANOSECONDS), ("count", Unit::COUNT)], &rows)
        })
    };
    assert_eq!(names(&with(108_000, 1150).regressions), ["f0"]);
    assert_eq!(names(&with(92_000, 850).improvements), ["f0"]);
    assert!(with(100_000, 1150).passed() && with(108_000, 1500).passed());
}
