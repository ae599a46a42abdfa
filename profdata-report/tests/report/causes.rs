//! Which function `check` names, and which cost it takes for moved.

use profdata_core::{CallTreeBuilder, Frame, Metric, Mode, Pack, ProfileData, Unit};
use profdata_report::{Change, Check, Form, Verdict};

use crate::comparing::pack;
use crate::judging::{Run, names};
use crate::{exact, written};

/// One run a side of an exact count, each with 20,000 more in a function that does not change.
fn check(base: &Run, head: &Run) -> Verdict {
    let [base, head] =
        [base, head].map(|run| pack([exact(&[run, &[("m|rest", 20_000)][..]].concat())]));
    Check::new().run(&base, &head).unwrap()
}

fn functions(changes: &[Change]) -> Vec<String> {
    names(changes).into_iter().filter(|name| !name.is_empty()).collect()
}

fn causes(base: &Run, head: &Run) -> Vec<String> {
    functions(&check(base, head).regressions)
}

fn origins(verdict: &Verdict) -> Vec<String> {
    let origin =
        |it: &Change| format!("{} from {}", it.key()[0], it.moved_from.as_deref().unwrap());
    verdict.moved.iter().map(origin).collect()
}

#[test]
fn a_leaf_that_grew_is_named_with_its_caller() {
    let [fast, slow] = [1000, 1500].map(|work| [("m|outer|inner|work", work)]);
    let verdict = check(&fast, &slow);
    assert_eq!(names(&verdict.regressions), ["work"]);
    assert_eq!(verdict.regressions[0].caller.as_deref(), Some("inner"));
    assert_eq!(verdict.regressions[0].path.as_deref().unwrap(), ["m", "outer", "inner", "work"]);
    assert_eq!(names(&check(&slow, &fast).improvements), ["work"]);
}

#[test]
fn a_subtree_that_grew_evenly_was_called_more() {
    let run =
        |by: i64| [("m|like", 100), ("m|like|match", 600 * by), ("m|like|match|read", 400 * by)];
    let verdict = check(&run(1), &run(2));
    assert_eq!(names(&verdict.regressions), ["like"]);
    assert_eq!(names(&verdict.regressions[0].followers), ["match"]);
    let own = |by: i64| [("m|like", 100), ("m|like|match", 600 * by), ("m|like|match|read", 400)];
    assert_eq!(causes(&own(1), &own(2)), ["match"]);
}

#[test]
fn a_helper_is_the_cause_only_if_it_grew_under_every_caller() {
    let run = |a: i64, b: i64| [("m|a", 500), ("m|a|hash", a), ("m|b", 500), ("m|b|hash", b)];
    assert_eq!(causes(&run(1000, 1000), &run(1500, 1500)), ["hash"]);
    assert_eq!(causes(&run(1000, 1000), &run(1500, 1000)), ["a"]);
}

#[test]
fn growth_in_the_runtime_belongs_to_its_caller() {
    let run = |own: i64| {
        [
            ("m|parse", 3000),
            ("m|parse|runtime.growslice", 100),
            ("m|parse|runtime.growslice|runtime.memmove", own),
        ]
    };
    assert_eq!(causes(&run(200), &run(900)), ["parse"]);
    let with_collector = |by: i64| [("m|parse", 500 * by), ("runtime.gcBgMarkWorker", 900 * by)];
    assert_eq!(causes(&with_collector(1), &with_collector(2)), ["parse", "runtime.gcBgMarkWorker"]);
}

#[test]
fn causes_are_ranked_by_what_they_cost_and_not_blamed_on_what_runs_them_all() {
    let base = [("m|a", 1000), ("m|b", 200), ("m|c", 8000)];
    assert_eq!(causes(&base, &[("m|a", 1500), ("m|b", 600), ("m|c", 8700)]), ["c", "a", "b"]);
}

#[test]
fn a_function_counts_once_in_a_recursion_and_under_each_caller() {
    let run =
        |by: i64| [("m|a", 900), ("m|b", 900), ("m|a|f|g|f|x", 300 * by), ("m|b|f|y", 200 * by)];
    let verdict = check(&run(1), &run(2));
    let [cause] = &verdict.regressions[..] else { panic!("{verdict:?}") };
    assert_eq!((&cause.key()[0][..], cause.base, cause.head), ("f", 500.0, 1000.0));
    assert_eq!(names(&cause.followers), ["x", "y"]);
}

#[test]
fn a_change_must_matter_to_the_total() {
    assert!(check(&[("m|small", 150)], &[("m|small", 240)]).passed());
    assert_eq!(causes(&[("m|small", 150)], &[("m|small", 260)]), ["small"]);
}

#[test]
fn cost_that_moved_beneath_a_caller_is_no_regression() {
    let base = [("m|f", 2000), ("m|f|old", 300), ("m|f|old|leaf", 700), ("m|g|helper", 900)];
    let helper = base[3];
    for (head, moved) in [
        (
            &[("m|f", 2000), ("m|f|new", 300), ("m|f|new|leaf", 700), helper][..],
            &["new from old"][..],
        ),
        (&[("m|f", 2300), ("m|f|leaf", 700), helper], &[]),
        (&[("m|f", 10), ("m|f|part", 1990), base[1], base[2], helper], &["part from f"]),
        (&[("m|f", 1000), ("m|f|helper", 1000), base[1], base[2], helper], &["helper from f"]),
        (
            &[("m|f", 2000), ("m|f|old", 20), ("m|f|new", 280), ("m|f|new|leaf", 700), helper],
            &["leaf from old", "new from f"],
        ),
        (
            &[("m|f", 2000), base[1], base[2], ("m|f|helper", 800), ("m|g|helper", 100)],
            &["helper from g"],
        ),
        (
            &[
                ("m|f.isra.0", 1500),
                ("m|f.isra.0|f.part.2", 500),
                ("m|f.isra.0|old", 300),
                ("m|f.isra.0|old|leaf", 700),
                helper,
            ],
            &[],
        ),
    ] {
        let verdict = check(&base, head);
        assert!(verdict.passed() && verdict.improvements.is_empty(), "{head:?}: {verdict:?}");
        assert_eq!(origins(&verdict), moved, "{head:?}");
    }
    assert_eq!(causes(&[("m|a", 1000), ("m|b", 1000)], &[("m|a", 1500), ("m|b", 500)]), ["a"]);
}

#[test]
fn renames_are_told_apart_by_size_and_hide_no_growth() {
    let verdict = check(&[("m|a", 1000), ("m|b", 3000)], &[("m|x", 3000), ("m|y", 1000)]);
    assert!(verdict.passed());
    assert_eq!(origins(&verdict), ["x from b", "y from a"]);
    for added in [200, 900, 2500] {
        let verdict = check(&[("m|old", 1000)], &[("m|new", 1000), ("m|added", added)]);
        assert_eq!(functions(&verdict.regressions), ["added"]);
        assert_eq!(origins(&verdict), ["new from old"]);
    }
    let grown = check(&[("m|old", 1000)], &[("m|new", 1500)]);
    let Change { key, base, head, .. } = &grown.regressions[0];
    assert_eq!((&key[0][..], *base, *head), ("new", 1000.0, 1500.0));
    assert_eq!(causes(&[("m|like", 1000)], &[("m|like.isra.0", 1500)]), ["like.isra.0"]);
}

#[test]
fn a_new_callee_is_named_only_if_it_dwarfs_its_caller() {
    let with = |new: i64| check(&[("m|f", 1000)], &[("m|f", 1000), ("m|f|new", new)]).regressions;
    assert_eq!(
        (names(&with(500)), names(&with(500)[0].followers)),
        (vec!["f".into()], vec!["new".into()])
    );
    assert_eq!((&with(5000)[0].key[0][..], with(5000)[0].caller.as_deref()), ("new", Some("f")));
}

/// Four runs of stacks with their time and calls.
fn counted(stacks: &[(&str, i64, i64)]) -> Vec<Pack> {
    pack((0..4).map(|run| {
        let metrics = [Metric::new("time", Unit::NANOSECONDS), Metric::new("count", Unit::COUNT)];
        let mut tree = CallTreeBuilder::with_metrics(Mode::TimeFlame, metrics).unwrap();
        for &(stack, time, calls) in [stacks, &[("m|a", 9000, 1), ("m|b", 9000, 1)]].concat().iter()
        {
            tree.add(stack.split('|'), [1000 * time + run * time, calls]).unwrap();
        }
        tree.build().unwrap()
    }))
}

#[test]
fn counts_tell_a_callee_that_is_called_more_from_one_that_is_slower() {
    let run = |time, calls| counted(&[("m|table", 3000, 10), ("m|table|split", time, calls)]);
    let named =
        |head: &[Pack]| Check::new().run(&run(1000, 50), head).unwrap().regressions.remove(0);
    let more = named(&run(2000, 100));
    assert_eq!((&more.key[0][..], more.followers[0].calls), ("table", Some([50.0, 100.0])));
    assert_eq!(named(&run(2000, 50)).key, ["split"]);
    assert!(Check::new().run(&run(1000, 50), &run(990, 100)).unwrap().passed());
}

/// Frames are `name:start:line`, in one file.
fn lined(stacks: &[(&str, i64)]) -> ProfileData {
    let mut tree =
        CallTreeBuilder::with_metrics(Mode::Stacks, [Metric::new("Ir", Unit::COUNT)]).unwrap();
    for (stack, cost) in [stacks, &[("main:1:2|rest:5:6", 20_000)]].concat() {
        let frames = Vec::from_iter(stack.split('|').map(|frame| {
            let [name, start, line] = Vec::from_iter(frame.split(':'))[..] else {
                panic!("{frame}")
            };
            tree.frame(
                Frame::new(name)
                    .at("src/a.go", line.parse().unwrap())
                    .starting_at(start.parse().unwrap()),
            )
        }));
        tree.add_sample(&frames, &[], [cost]).unwrap();
    }
    tree.build().unwrap()
}

#[test]
fn lines_show_which_function_was_edited_and_where_it_grew() {
    let base = pack([lined(&[("main:1:3|f:10:11", 300), ("main:1:3|f:10:14|g:20:21", 1000)])]);
    let twice = [
        ("main:1:3|f:13:14", 300),
        ("main:1:3|f:13:15|g:24:25", 900),
        ("main:1:3|f:13:18|g:24:25", 1000),
    ];
    let verdict = Check::new().run(&base, &pack([lined(&twice)])).unwrap();
    let Change { key, place, .. } = &verdict.regressions[0];
    assert_eq!((&key[0][..], place.start_line, place.line), ("f", Some(13), Some(15)));
    assert!(written(&verdict, Form::Text).contains("at src/a.go:15, under main"));
    let slower = [("main:1:3|f:13:14", 300), ("main:1:3|f:13:17|g:23:24", 1900)];
    assert_eq!(Check::new().run(&base, &pack([lined(&slower)])).unwrap().regressions[0].key, ["g"]);
}

#[test]
fn a_closure_keeps_its_identity_when_another_is_put_before_it() {
    let base = lined(&[
        ("main:1:3|f.func1:10:11", 500),
        ("main:1:3|f.func2:20:21", 3000),
        ("main:1:3|f.func3:34:35", 900),
    ]);
    let head = lined(&[
        ("main:1:3|f.func1:10:11", 500),
        ("main:1:3|f.func2:15:16", 5),
        ("main:1:3|f.func3:24:25", 3000),
        ("main:1:3|f.func4:38:39", 900),
    ]);
    let verdict = Check::new().run(&pack([base]), &pack([head])).unwrap();
    assert!(
        verdict.passed() && verdict.improvements.is_empty() && verdict.moved.is_empty(),
        "{verdict:?}"
    );
}

#[test]
fn a_verdict_fits_a_screen() {
    let name = |at: i64| format!("m|{}{at}", "long::".repeat(99));
    let side = |by: i64| {
        let paths = Vec::from_iter(
            (1..=300).map(|at| (name(at) + &"|m".repeat(at as usize / 300 * 300), at * by)),
        );
        pack([exact(&Vec::from_iter(paths.iter().map(|(path, cost)| (&path[..], *cost))))])
    };
    let verdict = Check::new().floor(0.0).run(&side(1), &side(2)).unwrap();
    assert!(
        verdict.regressions.iter().all(|it| it.path.as_ref().is_none_or(|path| path.len() <= 200))
    );
    assert!(written(&verdict, Form::Text).lines().all(|line| line.chars().count() <= 160));
}
