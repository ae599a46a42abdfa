//! What `check` makes of noisy runs, and when it cannot tell.

use profdata_core::{
    CallTreeBuilder, CountersBuilder, Metric, Mode, Period, ProfileData, TableBuilder, Unit,
};
use profdata_report::{Change, Check, Error, Form, GroupBy, Outcome, Verdict};

use crate::comparing::{Noise, pack};
use crate::grouping::placed;
use crate::{exact, stacks, written};

const PROGRAM: [(&str, f64); 9] = [
    ("main|parse|lex", 120.0),
    ("main|parse|alloc", 60.0),
    ("main|rank", 10.0),
    ("main|rank|sort|compare", 90.0),
    ("main|rank|sort|swap", 50.0),
    ("main|emit|alloc", 70.0),
    ("main|emit|write", 200.0),
    ("main|hash", 250.0),
    ("main|scan", 150.0),
];

/// The samples of one run, with counting noise, on a machine whose speed varies by a fifth.
pub fn sampled(noise: &mut Noise, size: f64, factor: impl Fn(&str) -> f64) -> ProfileData {
    let machine = noise.factor(0.2).max(0.3);
    let samples = PROGRAM.map(|(stack, share)| {
        let mean = share * size * machine * factor(stack);
        (stack, (mean * noise.factor(mean.sqrt().recip())).round().max(0.0) as i64)
    });
    stacks(&samples)
}

pub fn under(name: &str, factor: f64) -> impl Fn(&str) -> f64 {
    move |stack| if stack.split('|').any(|each| each == name) { factor } else { 1.0 }
}

fn check(noise: &mut Noise, runs: [usize; 2], size: f64, factor: impl Fn(&str) -> f64) -> Verdict {
    let base = pack((0..runs[0]).map(|_| sampled(noise, size, |_| 1.0)));
    Check::new().run(&base, &pack((0..runs[1]).map(|_| sampled(noise, size, &factor)))).unwrap()
}

pub type Run<'a> = [(&'a str, i64)];

pub fn counter(name: &str, unit: Unit, value: i64) -> ProfileData {
    let mut counters = CountersBuilder::new();
    counters.add(&Metric::new(name, unit), value).unwrap();
    counters.build().unwrap()
}

pub fn names(changes: &[Change]) -> Vec<String> {
    changes.iter().map(|change| change.key().join(" ")).collect()
}

#[test]
fn the_cause_is_named_once_with_its_followers_whatever_the_machine_did() {
    let verdict = check(&mut Noise(1), [10, 10], 5.0, under("rank", 1.25));
    assert_eq!(names(&verdict.regressions), ["rank"]);
    let cause = &verdict.regressions[0];
    assert_eq!(names(&cause.followers), ["sort"]);
    assert!(cause.inclusive == Some(true) && (cause.relative() - 0.25).abs() < 0.05, "{cause:?}");
    assert!(written(&verdict, Form::Text).contains("↳ sort"));

    let verdict = check(&mut Noise(1), [10, 10], 5.0, under("compare", 1.5));
    assert_eq!(names(&verdict.regressions)[0], "compare");
}

#[test]
fn a_function_that_is_most_of_the_program_is_not_taken_for_the_machine() {
    let is_large = |stack: &str| !stack.contains("rank") && !stack.contains("scan");
    let run = |noise: &mut Noise, by: f64| {
        let stacks_of = PROGRAM.map(|(stack, share)| {
            let (stack, by) = if is_large(stack) {
                (stack.replace("main", "main|work"), by)
            } else {
                (stack.into(), 1.0)
            };
            (stack, (20.0 * share * by * noise.factor(0.02)) as i64)
        });
        stacks(&stacks_of.each_ref().map(|(stack, samples)| (&stack[..], *samples)))
    };
    let noise = &mut Noise(8);
    let [base, head] = [1.0, 1.5].map(|by| pack((0..10).map(|_| run(noise, by))));
    assert_eq!(names(&Check::new().run(&base, &head).unwrap().regressions), ["work", ""]);
}

#[test]
fn a_cold_or_a_cut_run_is_set_aside_and_named() {
    for (side, size, source) in [(0, 40.0, "run0"), (1, 0.05, "run0")] {
        let noise = &mut Noise(9);
        let [base, head] = [0, 1].map(|this| {
            let slower = under("rank", [1.0, 1.3][this]);
            pack((0..11).map(|run| match (this, run) == (side, 0) {
                true => sampled(noise, size, under("parse", 4.0)),
                false => sampled(noise, 5.0, &slower),
            }))
        });
        let verdict = Check::new().run(&base, &head).unwrap();
        assert_eq!(names(&verdict.regressions)[0], "rank");
        let aside = Vec::from_iter(verdict.set_aside.iter().map(|it| (it.side, &it.source[..])));
        assert_eq!(aside, [(["base", "head"][side], source)]);
        assert!(written(&verdict, Form::Text).contains("set aside run0"));
    }
}

#[test]
fn outliers_that_only_the_head_has_are_the_regression() {
    let side = |slow: i64| {
        pack((0..100).map(|run| exact(&[("f", 1000 + run + if run % 6 == 0 { slow } else { 0 })])))
    };
    let verdict = Check::new().run(&side(0), &side(9000)).unwrap();
    assert!(verdict.verdict == Outcome::Failed && verdict.set_aside.is_empty());
}

#[test]
fn idle_time_is_no_cost() {
    let side = |work: i64| {
        pack((0..4).map(|run| stacks(&[("m|work", work + run), ("(idle)", 90_000 - work)])))
    };
    assert!(Check::new().run(&side(2000), &side(500)).unwrap().passed());
    assert_eq!(names(&Check::new().run(&side(200), &side(500)).unwrap().regressions), ["work", ""]);
}

#[test]
fn a_slowdown_of_everything_fails_through_the_total_alone() {
    assert_eq!(names(&check(&mut Noise(2), [20, 20], 5.0, |_| 1.5).regressions), [""]);
}

#[test]
fn a_gain_in_most_of_the_program_is_no_regression_of_the_rest() {
    let is_large = |stack: &str| !stack.contains("rank") && !stack.contains("scan");
    let verdict = check(&mut Noise(3), [30, 30], 5.0, |it| if is_large(it) { 0.5 } else { 1.0 });
    assert!(verdict.passed() && !verdict.improvements.is_empty(), "{verdict:?}");
}

#[test]
fn unchanged_code_rarely_fails_with_few_samples_or_unequal_sides() {
    let noise = &mut Noise(4);
    for runs in [[3, 3], [30, 3], [3, 30]] {
        let failed =
            (0..60).filter(|_| check(noise, runs, 0.1, |_| 1.0).verdict == Outcome::Failed).count();
        assert!(failed <= 3, "{runs:?}: {failed}");
    }
    let side =
        |rare| pack([97, 103, 100].map(|work| stacks(&[("m|work", work), ("m|rare", rare)])));
    assert!(Check::new().run(&side(0), &side(1)).unwrap().regressions.is_empty());
}

#[test]
fn a_pass_says_what_it_could_have_seen() {
    let [few, many] = [5, 20].map(|runs| check(&mut Noise(5), [runs; 2], 1.0, |_| 1.0));
    let [coarse, fine] = [&few, &many].map(|it| it.could_have_seen[0].in_rows.unwrap());
    assert!((1.8..3.0).contains(&(coarse / fine)), "{coarse} {fine}");
    let first_line = written(&many, Form::Text).lines().next().unwrap().to_owned();
    assert!(
        first_line.starts_with("passed") && first_line.contains("% in the total"),
        "{first_line}"
    );
}

#[test]
fn runs_that_could_show_nothing_are_inconclusive_and_say_how_many_would_do() {
    let with = |check: Check, runs: usize| {
        let side =
            || pack((0..runs).map(|run| stacks(&[("m|a", 20 + run as i64 % 3), ("m|b", 10)])));
        check.run(&side(), &side()).unwrap()
    };
    let few = with(Check::new(), 4);
    assert!(few.verdict == Outcome::Inconclusive && !few.passed());
    let needed = few.runs_needed.unwrap();
    assert!(
        with(Check::new(), needed + needed / 10).passed()
            && !with(Check::new(), needed / 2).passed()
    );
    assert!(written(&few, Form::Text).contains(&format!("about {needed} runs a side would do")));
    assert!(with(Check::new().detect(5.0), 4).passed());
}

#[test]
fn one_run_is_enough_only_for_exact_counts_or_a_change_far_beyond_counting_noise() {
    use Outcome::{Failed, Inconclusive, Passed};
    let timed = |time: &[(&str, i64)]| counter("time", Unit::NANOSECONDS, time[0].1);
    for (make, base, head, outcome) in [
        (exact as fn(&Run) -> ProfileData, 100, 105, Passed),
        (exact, 100, 106, Failed),
        (stacks, 3, 4, Inconclusive),
        (stacks, 10_000, 10_010, Passed),
        (stacks, 10_000, 12_000, Inconclusive),
        (stacks, 10_000, 16_000, Failed),
        (timed, 100, 100, Inconclusive),
        (timed, 100, 900, Inconclusive),
    ] {
        let [ours, theirs] = [base, head].map(|value| pack([make(&[("f", value)])]));
        let verdict = Check::new().run(&ours, &theirs).unwrap();
        assert_eq!(verdict.verdict, outcome, "{base} {head}");
        assert_eq!(verdict.unconfirmed.is_empty(), ![12_000, 900].contains(&head), "{base} {head}");
    }
}

#[test]
fn a_base_of_zero_is_a_base() {
    let side = |bytes: &Run| {
        let mut run = exact(bytes);
        run.metadata_mut().set_duration(std::time::Duration::from_secs(1));
        pack([run])
    };
    let verdict = Check::new().run(&side(&[]), &side(&[("m|grow", 64)])).unwrap();
    assert_eq!((verdict.verdict, verdict.regressions[0].change), (Outcome::Failed, None));
    assert!(Check::new().run(&side(&[]), &side(&[])).unwrap().passed());
}

#[test]
fn exact_calls_decide_where_time_is_noisy_unless_it_fell() {
    let side = |noise: &mut Noise, deviation: f64, calls: i64, cost: f64| {
        pack((0..10).map(|_| {
            let metrics =
                [Metric::new("time", Unit::NANOSECONDS), Metric::new("count", Unit::COUNT)];
            let mut tree = CallTreeBuilder::with_metrics(Mode::TimeFlame, metrics).unwrap();
            for (name, calls, cost) in
                [("a", calls, cost), ("b", 100, 1.0), ("c", 100, 1.0), ("d", 100, 1.0)]
            {
                let time = 1e4 * cost * calls as f64 * noise.factor(deviation).abs();
                tree.add(["main", name], [time as i64, calls]).unwrap();
            }
            tree.build().unwrap()
        }))
    };
    let noise = &mut Noise(6);
    let verdict =
        Check::new().run(&side(noise, 0.4, 100, 1.0), &side(noise, 0.4, 120, 1.0)).unwrap();
    let Change { key, callee, decided_by, .. } = &verdict.regressions[0];
    assert_eq!((&key[0][..], callee.as_deref(), &decided_by[..]), ("main", Some("a"), "count"));
    let cheaper =
        Check::new().run(&side(noise, 0.05, 100, 1.0), &side(noise, 0.05, 200, 0.4)).unwrap();
    assert!(cheaper.passed());
}

#[test]
fn shifted_lines_are_followed() {
    let statements = |first: u32, costs: &[i64]| {
        pack((0..3).map(|_| {
            let mut table = TableBuilder::new(Mode::Statement).unwrap();
            for (line, &time) in (first..).zip(costs) {
                table.add(["a.star".to_owned(), format!("{line}:1-9")], [time, 1]).unwrap();
            }
            table.build().unwrap()
        }))
    };
    let check = |first, costs: &[i64]| {
        Check::new().run(&statements(1, &[100, 900, 300, 2000]), &statements(first, costs)).unwrap()
    };
    assert!(
        check(2, &[100, 900, 300, 2000]).passed() && check(1, &[100, 1, 900, 300, 2000]).passed()
    );
    assert_eq!(names(&check(3, &[100, 900, 600, 2000]).regressions), ["a.star 5:1-9", ""]);
    let lines = |a, b| {
        pack(vec![placed(&[(&format!("f@a.c:1:{a}"), 1000), (&format!("f@a.c:1:{b}"), 9000)]); 3])
    };
    let verdict = Check::new().group_by(GroupBy::Line).run(&lines(3, 4), &lines(4, 5)).unwrap();
    assert!(verdict.passed() && verdict.improvements.is_empty(), "{verdict:?}");
}

#[test]
fn sampling_periods_are_put_on_one_scale_or_refused() {
    let side = |samples: i64, period, kind| {
        let mut run = stacks(&[("f", 100 * samples)]);
        run.metadata_mut().set_period(Period::new(period, kind, "milliseconds"));
        pack(vec![run; 3])
    };
    let verdict = Check::new().run(&side(20, 50, "cpu"), &side(100, 10, "cpu")).unwrap();
    assert!(
        verdict.passed() && verdict.notes.iter().any(|note| note.contains("10 ms of cpu to 50 ms"))
    );
    let slower = Check::new().run(&side(100, 10, "cpu"), &side(30, 50, "cpu")).unwrap();
    assert_eq!(
        [slower.regressions[0].base, slower.regressions[0].head].map(f64::round),
        [10_000.0, 15_000.0]
    );
    let refused = Check::new().run(&side(20, 10, "cpu"), &side(20, 10, "wall"));
    assert!(matches!(refused, Err(Error::DifferentPeriods { .. })));
}

#[test]
fn shares_can_be_compared_and_more_can_be_better() {
    let run = |a, b| pack([exact(&[("a", a), ("b", b)])]);
    let shares = Check::new().normalize(true);
    assert!(shares.run(&run(10, 30), &run(100, 300)).unwrap().passed());
    let verdict = shares.run(&run(10, 30), &run(200, 200)).unwrap();
    assert_eq!((names(&verdict.regressions), verdict.regressions[0].head), (vec!["a".into()], 0.5));

    let hits = |count| pack([counter("hits", Unit::COUNT, count)]);
    let check = Check::new().better("hits");
    assert!(check.run(&hits(10), &hits(20)).unwrap().passed());
    assert!(!check.run(&hits(20), &hits(10)).unwrap().passed());
    let misspelt = Check::new().better("hit").run(&hits(10), &hits(20));
    assert!(matches!(misspelt, Err(Error::UnknownMetric { .. })));
}
