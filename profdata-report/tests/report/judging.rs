//! What `check` and `history` make of noisy call trees.

use profdata_core::{
    CallTreeBuilder, CountersBuilder, Metric, Mode, Period, ProfileData, TableBuilder, Unit,
};
use profdata_report::{Change, Check, Error, Form, GroupBy, Verdict};

use crate::comparing::{Noise, pack};
use crate::grouping::placed;
use crate::{stacks, written};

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
fn sampled(noise: &mut Noise, size: f64, factor: impl Fn(&str) -> f64) -> ProfileData {
    let machine = noise.factor(0.2).max(0.3);
    let samples = PROGRAM.map(|(stack, share)| {
        let mean = share * size * machine * factor(stack);
        (stack, (mean * noise.factor(mean.sqrt().recip())).round().max(0.0) as i64)
    });
    stacks(&samples)
}

fn under(name: &str, factor: f64) -> impl Fn(&str) -> f64 {
    move |stack| if stack.split('|').any(|each| each == name) { factor } else { 1.0 }
}

fn check(noise: &mut Noise, runs: [usize; 2], size: f64, factor: impl Fn(&str) -> f64) -> Verdict {
    let base = pack((0..runs[0]).map(|_| sampled(noise, size, |_| 1.0)));
    Check::new().run(&base, &pack((0..runs[1]).map(|_| sampled(noise, size, &factor)))).unwrap()
}

pub type Run<'a> = [(&'a str, i64)];

/// Each run also gets `rest` samples in a function that does not change.
pub fn beside(rest: i64, base: &[&Run], head: &[&Run]) -> Verdict {
    let [base, head] = [base, head]
        .map(|runs| pack(runs.iter().map(|run| stacks(&[run, &[("m|rest", rest)][..]].concat()))));
    Check::new().run(&base, &head).unwrap()
}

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
    assert_eq!(names(&cause.followers), ["sort", "compare", "swap"]);
    assert!(cause.inclusive == Some(true) && (cause.relative() - 0.25).abs() < 0.05, "{cause:?}");
    assert!(written(&verdict, Form::Text).contains("↳ compare"));

    let verdict = check(&mut Noise(1), [10, 10], 5.0, under("compare", 1.5));
    assert_eq!(names(&verdict.regressions)[0], "compare");
}

#[test]
fn two_causes_are_not_blamed_on_their_caller() {
    let run = |factor: i64| {
        stacks(&[
            ("m|run|a", 50 * factor),
            ("m|run|b", 50 * factor),
            ("m|run|c", 100),
            ("m|run|d", 100),
            ("m|e", 900),
        ])
    };
    let verdict = Check::new().run(&pack([run(2)]), &pack([run(3)])).unwrap();
    let mut found = names(&verdict.regressions);
    found.sort();
    assert_eq!(found, ["", "a", "b"]);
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
        let failed = (0..60).filter(|_| !check(noise, runs, 0.1, |_| 1.0).passed()).count();
        assert!(failed <= 3, "{runs:?}: {failed}");
    }
    let side =
        |rare| pack([97, 103, 100].map(|work| stacks(&[("m|work", work), ("m|rare", rare)])));
    assert!(Check::new().run(&side(0), &side(1)).unwrap().passed());
}

#[test]
fn a_pass_says_what_it_could_have_seen() {
    let [few, many] = [5, 20].map(|runs| check(&mut Noise(5), [runs; 2], 1.0, |_| 1.0));
    let [coarse, fine] = [&few, &many].map(|it| it.could_have_seen[0].in_rows.unwrap());
    assert!((1.8..3.0).contains(&(coarse / fine)), "{coarse} {fine}");
    assert!(written(&few, Form::Text).contains("runs a side would see"));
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
    assert_eq!(
        (names(&verdict.regressions), &verdict.regressions[0].decided_by[..]),
        (vec!["a".into()], "count")
    );
    let cheaper =
        Check::new().run(&side(noise, 0.05, 100, 1.0), &side(noise, 0.05, 200, 0.4)).unwrap();
    assert!(cheaper.passed());
}

#[test]
fn cost_that_only_moved_does_not_fail() {
    let verdict = |base: &Run, head: &Run| beside(9000, &[base; 3], &[head; 3]);
    let base = [("m|f", 500), ("m|f|old", 300), ("m|f|old|leaf", 700)];
    for (head, to, from) in [
        (&[("m|f", 500), ("m|f|new", 300), ("m|f|new|leaf", 700)][..], "new", "old"),
        (&[("m|f", 800), ("m|f|leaf", 700)], "f", "old"),
        (&[("m|f", 100), ("m|f|part", 400), ("m|f|old", 300), ("m|f|old|leaf", 700)], "part", "f"),
    ] {
        let found = verdict(&base, head);
        assert!(found.passed() && found.improvements.is_empty(), "{found:?}");
        assert_eq!(
            (names(&found.moved), found.moved[0].moved_from.as_deref()),
            (vec![to.into()], Some(from))
        );
    }
    let slower = verdict(&base, &[("m|f", 500), ("m|f|new", 2000), ("m|f|new|leaf", 700)]);
    assert_eq!(names(&slower.regressions)[0], "new");
    let traded = verdict(&[("m|a", 1000), ("m|b", 1000)], &[("m|a", 1500), ("m|b", 500)]);
    assert_eq!(names(&traded.regressions), ["a"]);
}

#[test]
fn a_shifted_line_does_not_fail() {
    let statements = |first: u32| {
        let mut table = TableBuilder::new(Mode::Statement).unwrap();
        for (line, time) in (first..).zip([100, 900, 300]) {
            table.add(["a.star".to_owned(), format!("{line}:1-9")], [time, 1]).unwrap();
        }
        pack([table.build().unwrap()])
    };
    assert!(Check::new().run(&statements(1), &statements(2)).unwrap().passed());
    let lines =
        |a, b| pack([placed(&[(&format!("f@a.c:1:{a}"), 100), (&format!("f@a.c:1:{b}"), 900)])]);
    let verdict = Check::new().group_by(GroupBy::Line).run(&lines(3, 4), &lines(4, 5)).unwrap();
    assert!(verdict.passed() && verdict.moved.len() == 1, "{verdict:?}");
}

#[test]
fn sampling_periods_are_put_on_one_scale_or_refused() {
    let side = |samples, period, kind| {
        let mut run = stacks(&[("f", samples)]);
        run.metadata_mut().set_period(Period::new(period, kind, "milliseconds"));
        pack([run])
    };
    let verdict = Check::new().run(&side(20, 50, "cpu"), &side(100, 10, "cpu")).unwrap();
    assert!(
        verdict.passed() && verdict.notes.iter().any(|note| note.contains("10 ms of cpu to 50 ms"))
    );
    let slower = Check::new().run(&side(100, 10, "cpu"), &side(30, 50, "cpu")).unwrap();
    assert_eq!(
        [slower.regressions[0].base, slower.regressions[0].head].map(f64::round),
        [100.0, 150.0]
    );
    let refused = Check::new().run(&side(20, 10, "cpu"), &side(20, 10, "wall"));
    assert!(matches!(refused, Err(Error::DifferentPeriods { .. })));
}

#[test]
fn shares_can_be_compared_and_more_can_be_better() {
    let run = |a, b| pack([stacks(&[("a", a), ("b", b)])]);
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

/// Each step as `at key direction`. The commits are named so that their text sorts backwards.
pub fn history(
    commits: usize,
    runs: usize,
    mut run: impl FnMut(usize) -> ProfileData,
) -> Vec<String> {
    let packs = pack((0..commits * runs).map(|at| {
        let mut profile = run(at / runs);
        profile.metadata_mut().set_label("commit", format!("{}-{}", 999 - at / runs, at / runs));
        profile
    }));
    let history = Check::new().history(&packs, "commit").unwrap();
    Vec::from_iter(history.steps().iter().map(|step| {
        let way = if step.worse { "worse" } else { "better" };
        format!("{} {} {way}", &step.at()[4..], step.change().key().join(""))
    }))
}

#[test]
fn a_history_names_the_function_and_the_commit() {
    let noise = &mut Noise(7);
    let factor = |commit: usize, stack: &str| {
        under("rank", if (12..30).contains(&commit) { 1.3 } else { 1.0 })(stack)
            * under("scan", if commit >= 21 { 0.7 } else { 1.0 })(stack)
    };
    for runs in [1, 2] {
        let found = history(45, runs, |commit| sampled(noise, 20.0, |stack| factor(commit, stack)));
        assert_eq!(found, ["12 rank worse", "21 scan better", "30 rank better"]);
    }
    assert_eq!(history(45, 2, |_| sampled(noise, 20.0, |_| 1.0)), [""; 0]);
}

#[test]
fn a_long_history_of_exact_counts_has_each_step_once() {
    let run = |commit: usize| {
        let mut table = TableBuilder::new(Mode::Bytecode).unwrap();
        let steps = [199, 200, 449].iter().filter(|&&at| commit >= at).count() as i64;
        table.add(["Add"], [100 + 50 * steps]).unwrap();
        table.add([if commit < 300 { "Old" } else { "New" }], [100]).unwrap();
        table.build().unwrap()
    };
    let wanted = [199, 200, 449].map(|at| [format!("{at} Add worse"), format!("{at}  worse")]);
    assert_eq!(history(450, 1, run), wanted.concat());
}

#[test]
fn a_history_needs_its_label_and_enough_runs() {
    let mut run = stacks(&[("f", 1)]);
    run.metadata_mut().set_label("commit", "a");
    let packs = pack(vec![run; 8]);
    assert!(matches!(Check::new().history(&packs, "day"), Err(Error::UnknownLabel { .. })));
    assert!(matches!(Check::new().history(&packs, "commit"), Err(Error::ShortHistory { .. })));
}
