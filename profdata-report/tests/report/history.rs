//! The steps that `history` finds, and those that it leaves to the machine.

use profdata_core::{CallTreeBuilder, Frame, Metric, Mode, ProfileData, TableBuilder, Unit};
use profdata_report::{Check, Error, OrderedBy};

use crate::comparing::{Noise, pack};
use crate::judging::{sampled, under};
use crate::{exact, stacks};

/// Each step as `at key direction`. The commits are named so that their text sorts backwards.
fn history(commits: usize, runs: usize, mut run: impl FnMut(usize) -> ProfileData) -> Vec<String> {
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

fn functions(steps: Vec<String>) -> Vec<String> {
    steps.into_iter().filter(|step| !step.contains("  ")).collect()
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

/// Twelve functions, each of which follows the machine's speed by its own power, from 0.5 to 1.5.
fn on_machine(noise: &mut Noise, speed: f64, slowdown: f64) -> ProfileData {
    let mut tree = CallTreeBuilder::new(Mode::TimeFlame).unwrap();
    for at in 0..12 {
        let power = 0.5 + f64::from(at * 5 % 12) / 11.0;
        let time =
            1e8 * speed.powf(power) * noise.factor(0.02) * if at == 7 { slowdown } else { 1.0 };
        tree.add(["main".to_owned(), format!("f{at}")], [time as i64]).unwrap();
    }
    tree.build().unwrap()
}

#[test]
fn a_machine_that_drifts_wanders_or_steps_is_blamed_on_no_function() {
    let (noise, mut blamed) = (&mut Noise(11), Vec::new());
    for trial in 0..30 {
        let speeds = match trial % 3 {
            0 => Vec::from_iter((0..40).map(|commit| 1.0 + 0.015 * f64::from(commit))),
            1 => Vec::from_iter((0..40).map(|commit| if commit < 5 + trial { 1.0 } else { 1.4 })),
            _ => wander(noise),
        };
        let found = functions(history(40, 2, |commit| on_machine(noise, speeds[commit], 1.0)));
        blamed.extend(found.first().cloned());
    }
    assert!(blamed.len() <= 2, "{blamed:?}");
    let drifting =
        |commit: usize| (1.0 + 0.01 * commit as f64, if commit < 20 { 1.0 } else { 1.4 });
    let found = history(40, 2, |commit| on_machine(noise, drifting(commit).0, drifting(commit).1));
    assert_eq!(functions(found), ["20 f7 worse"]);
}

/// A random walk of speeds.
fn wander(noise: &mut Noise) -> Vec<f64> {
    std::iter::successors(Some(1.0), |speed| Some(speed * noise.factor(0.05))).take(40).collect()
}

#[test]
fn closures_are_followed_as_they_shift_onto_each_others_lines() {
    let build = |commit: usize| {
        let mut tree =
            CallTreeBuilder::with_metrics(Mode::Stacks, [Metric::new("Ir", Unit::COUNT)]).unwrap();
        for at in 0..12 {
            let start = 10 + 10 * at + (commit * (commit % 3 + 3)) as u32;
            let closure =
                tree.frame(Frame::new("(anonymous)").at("a.js", start).starting_at(start));
            let cost =
                1000 * i64::from(1 + at * 7 % 12) * if at == 5 && commit >= 14 { 2 } else { 1 };
            tree.add_sample(&[closure], &[], [cost]).unwrap();
        }
        tree.build().unwrap()
    };
    assert_eq!(functions(history(20, 1, build)), ["14 (anonymous) worse"]);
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
fn a_step_must_be_clearly_above_the_threshold() {
    // The standard error of the step is about 1%.
    let steps = |level: i64| {
        functions(history(40, 1, |commit| {
            let count = if commit < 20 { 1000 } else { level };
            exact(&[("add", count + [-27, 27][commit % 2]), ("jump", 3000)])
        }))
    };
    assert_eq!([steps(1065), steps(935)].concat(), [""; 0]);
    assert_eq!([steps(1100), steps(900)].concat(), ["20 add worse", "20 add better"]);
}

#[test]
fn versions_are_ordered_as_versions() {
    let steps = |in_order: &[&str]| {
        // Each is twice as slow as the one before, and they arrive in order of their text.
        let mut runs = Vec::from_iter(in_order.iter().zip(0..).flat_map(|each| [each; 3]));
        runs.sort();
        let packs = pack(runs.into_iter().map(|(version, at)| {
            let mut run = exact(&[("f", 100 << at)]);
            run.metadata_mut().set_label("v", *version);
            run
        }));
        let history = Check::new().history(&packs, "v").unwrap();
        let totals = history.changes.iter().filter(|step| step.change.key.is_empty());
        (history.ordered_by, Vec::from_iter(totals.map(|step| step.at.clone())))
    };
    for in_order in [
        &["4.3.0", "4.10.0", "18.0.5"][..],
        &["v1.9", "v1.10.dev1", "v1.10-rc2", "v1.10-rc10", "v1.10", "v1.10-3-g4f2a9c1", "v1.10.1"],
        &["build9", "build10", "build100"],
    ] {
        let (by, at) = steps(in_order);
        assert!(by == OrderedBy::Version && at == in_order[1..], "{at:?}");
    }
    assert_eq!(steps(&["9a", "10b"]).0, OrderedBy::Arrival);
    assert_eq!(steps(&["30.12.2024", "02.01.2025"]).0, OrderedBy::Arrival);
}

#[test]
fn a_history_needs_its_label_and_enough_runs() {
    let mut run = stacks(&[("f", 1)]);
    run.metadata_mut().set_label("commit", "a");
    let packs = pack(vec![run; 8]);
    assert!(matches!(Check::new().history(&packs, "day"), Err(Error::UnknownLabel { .. })));
    assert!(matches!(Check::new().history(&packs, "commit"), Err(Error::ShortHistory { .. })));
}
