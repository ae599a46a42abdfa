//! Which function `check` names, and which cost it takes for moved.

use profdata_report::{Change, Verdict};

use crate::judging::{Run, beside, names};

/// One run a side, so that the threshold alone decides.
fn exact(base: &Run, head: &Run) -> Verdict {
    beside(20_000, &[base], &[head])
}

fn functions(changes: &[Change]) -> Vec<String> {
    names(changes).into_iter().filter(|name| !name.is_empty()).collect()
}

fn origins(verdict: &Verdict) -> Vec<String> {
    let origin =
        |it: &Change| format!("{} from {}", it.key()[0], it.moved_from.as_deref().unwrap());
    verdict.moved.iter().map(origin).collect()
}

#[test]
fn the_outermost_wrapper_is_named_unless_it_is_the_whole_program() {
    let [fast, slow] = [1000, 1500].map(|work| [("m|outer|inner|work", work)]);
    let verdict = exact(&fast, &slow);
    assert_eq!(names(&verdict.regressions), ["outer"]);
    assert_eq!(names(&verdict.regressions[0].followers), ["inner", "work"]);
    assert_eq!(verdict.regressions[0].path.as_deref().unwrap(), ["m", "outer", "inner", "work"]);
    assert_eq!(names(&exact(&slow, &fast).improvements), ["outer"]);
    assert_eq!(functions(&beside(0, &[&fast], &[&slow]).regressions), ["work"]);
}

#[test]
fn a_caller_is_named_only_if_its_callee_did_not_clearly_outgrow_it() {
    // The callee's share of its caller rises by 2.2 standard errors, or by 2.9.
    for (spread, cause) in [(20, "caller"), (15, "callee")] {
        let [fast, slow] = [1000, 1500].map(|work| {
            [-2, 2, -1, 1].map(|off| [("m|caller", 150 + off * spread), ("m|caller|callee", work)])
        });
        let [fast, slow] = [&fast, &slow].map(|side| side.each_ref().map(|run| &run[..]));
        assert_eq!(names(&beside(20_000, &fast, &slow).regressions), [cause]);
        assert_eq!(names(&beside(20_000, &slow, &fast).improvements), [cause]);
    }
}

#[test]
fn causes_are_ranked_by_what_they_cost() {
    let verdict = exact(
        &[("m|a", 1000), ("m|b", 200), ("m|c", 8000)],
        &[("m|a", 1500), ("m|b", 600), ("m|c", 8700)],
    );
    assert_eq!(functions(&verdict.regressions), ["c", "a", "b"]);
}

#[test]
fn the_three_largest_followers_of_each_kind_are_listed() {
    let run = |factor: i64| {
        [("m|f|a", 400), ("m|f|b", 300), ("m|f|c", 500), ("m|f|d", 200), ("m|f|g|e", 600)]
            .map(|(stack, samples)| (stack, samples * factor))
    };
    let verdict = exact(&run(1), &run(2));
    assert_eq!(functions(&verdict.regressions), ["f"]);
    let mut followers = names(&verdict.regressions[0].followers);
    followers.sort();
    assert_eq!(followers, ["a", "c", "e", "g"]);
}

#[test]
fn a_function_counts_once_in_a_recursion_and_under_each_caller() {
    let run = |factor: i64| {
        [("m|a", 900), ("m|b", 900), ("m|a|f|f|x", 300 * factor), ("m|b|f|y", 200 * factor)]
    };
    let verdict = exact(&run(1), &run(2));
    let [cause] = &verdict.regressions[..] else { panic!("{verdict:?}") };
    assert_eq!((&cause.key()[0][..], cause.base, cause.head), ("f", 500.0, 1000.0));
}

#[test]
fn renamed_functions_are_paired_by_size() {
    let verdict = exact(&[("m|a", 1000), ("m|b", 3000)], &[("m|x", 3000), ("m|y", 1000)]);
    assert!(verdict.passed());
    assert_eq!(origins(&verdict), ["x from b", "y from a"]);
}

#[test]
fn a_function_is_gone_once_it_keeps_less_than_a_tenth() {
    let keeping =
        |kept| exact(&[("m|old", 1000), ("m|new", 1)], &[("m|old", kept), ("m|new", 1000 - kept)]);
    assert_eq!(origins(&keeping(90)), ["new from old"]);
    assert_eq!(names(&keeping(200).regressions), ["new"]);
}

#[test]
fn a_rename_does_not_hide_a_new_function_beside_it() {
    for added in [200, 900, 2500] {
        let verdict = exact(&[("m|old", 1000)], &[("m|new", 1000), ("m|added", added)]);
        assert_eq!(functions(&verdict.regressions), ["added"]);
        assert_eq!(origins(&verdict), ["new from old"]);
    }
}

#[test]
fn a_renamed_function_may_grow_within_its_noise_and_no_further() {
    let has_moved = |old: i64, new: i64| {
        let [base, head] = [[("m|old", old)], [("m|new", new)]];
        let verdict = beside(1000, &[&base[..]; 4], &[&head[..]; 4]);
        assert_eq!(names(&verdict.regressions).contains(&"new".into()), verdict.moved.is_empty());
        !verdict.moved.is_empty()
    };
    assert!(has_moved(100, 130) && !has_moved(100, 160));
    // If less than half of it can have moved, the test is stricter.
    assert!(has_moved(6, 13) && !has_moved(8, 20));
}
