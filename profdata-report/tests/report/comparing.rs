use profdata_core::{
    CountersBuilder, CoverageBuilder, MergeRule, Metric, Mode, Pack, PackBuilder, ProfileData,
    TableBuilder, Unit,
};
use profdata_report::{Blame, Check, Error, Form, GroupBy, Outcome};
use serde_json::json;

use crate::flame::boxes;
use crate::{exact, golden, json, stacks, written};

/// A seeded source of noise.
pub struct Noise(pub u64);

impl Noise {
    fn uniform(&mut self) -> f64 {
        self.0 =
            self.0.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        ((self.0 >> 11) + 1) as f64 / (1u64 << 53) as f64
    }

    /// A normal factor around 1.
    pub fn factor(&mut self, deviation: f64) -> f64 {
        1.0 + deviation
            * (-2.0 * self.uniform().ln()).sqrt()
            * (std::f64::consts::TAU * self.uniform()).cos()
    }
}

pub fn pack(runs: impl IntoIterator<Item = ProfileData>) -> Vec<Pack> {
    let mut builder = PackBuilder::new();
    for (number, run) in runs.into_iter().enumerate() {
        builder.add(&format!("run{number}"), &[run]).unwrap();
    }
    builder.build().unwrap()
}

/// Ten runs of 200 functions. `f0` holds 3% of the time, and is slowed by `slowdown`.
fn simulated(noise: &mut Noise, weights: &[f64], slowdown: f64) -> Vec<Pack> {
    let others: f64 = weights[1..].iter().sum();
    pack((0..10).map(|_| {
        let (mut table, machine) =
            (TableBuilder::new(Mode::Typecheck).unwrap(), noise.factor(0.03));
        for (at, weight) in weights.iter().enumerate() {
            let share = if at == 0 { 0.03 * slowdown } else { 0.97 * weight / others };
            table
                .add([format!("f{at}")], [(1e9 * share * machine * noise.factor(0.05)) as i64])
                .unwrap();
        }
        table.build().unwrap()
    }))
}

#[test]
fn the_check_rarely_cries_wolf_and_finds_a_small_function_that_slowed() {
    const TRIALS: usize = 100;
    let (mut noise, mut false_alarms, mut found) = (Noise(7), 0, 0);
    for trial in 0..TRIALS {
        // Even weights make the most tests, and skewed ones the largest rivals.
        let weights =
            Vec::from_iter((1..=200).map(|rank| f64::from(rank).powi(-(trial as i32 % 2))));
        let [base, same, slower] =
            [1.0, 1.0, 1.25].map(|slowdown| simulated(&mut noise, &weights, slowdown));
        false_alarms += usize::from(!Check::new().run(&base, &same).unwrap().passed());
        let verdict = Check::new().run(&base, &slower).unwrap();
        found +=
            usize::from(verdict.regressions.first().is_some_and(|first| first.key() == ["f0"]));
    }
    println!("{false_alarms} false alarms, and {found} found first, in {TRIALS} trials of each");
    assert!(false_alarms * 100 <= 5 * TRIALS && found * 100 >= 90 * TRIALS);
}

#[test]
fn a_regression_has_its_interval_and_its_call_path() {
    let side =
        |values: [i64; 4]| {
            pack(values.map(|value| {
                stacks(&[("main|a|f", value), ("main|b|f", 100), ("tiny", value / 100)])
            }))
        };
    let verdict = Check::new()
        .floor(0.05)
        .run(&side([99, 101, 99, 101]), &side([199, 201, 199, 201]))
        .unwrap();
    let [function, total] = &verdict.regressions[..] else { panic!("{verdict:?}") };
    assert_eq!(
        (function.key(), function.base, function.head),
        (&["a".to_owned()][..], 100.0, 200.0)
    );
    assert_eq!(
        (function.path.as_deref().unwrap().join("|"), total.key().len()),
        ("main|a|f".to_owned(), 0)
    );
    // The runs agree to 1%, and 100 samples are still only known to about 10%.
    let [low, high] = function.interval.unwrap();
    assert!((40.0..80.0).contains(&low) && (120.0..160.0).contains(&high), "{low} {high}");

    let noisy = Check::new().run(&side([10, 190, 10, 190]), &side([50, 250, 50, 250])).unwrap();
    assert_eq!(noisy.verdict, Outcome::Inconclusive);
}

#[test]
fn a_merge_is_one_observation_per_run() {
    let run = |value| pack([exact(&[("f", value)])]);
    let merged = pack([ProfileData::merge([exact(&[("f", 100)]), exact(&[("f", 100)])]).unwrap()]);
    assert!(Check::new().run(&run(100), &merged).unwrap().passed());
}

fn coverage(counts: &[u64]) -> ProfileData {
    let mut builder = CoverageBuilder::new();
    (1..).zip(counts).for_each(|(line, &count)| builder.add_line("a.c", line, count));
    builder.build()
}

#[test]
fn less_coverage_is_worse_and_its_lines_are_listed() {
    let (more, less) = (coverage(&[1, 1, 1, 1, 0, 1]), coverage(&[9, 0, 0, 1, 1, 0]));
    assert!(Check::new().run(&pack([less.clone()]), &pack([more.clone()])).unwrap().passed());
    let verdict = Check::new().run(&pack([more.clone()]), &pack([less.clone()])).unwrap();
    assert_eq!((verdict.regressions[0].head, verdict.notes.len()), (50.0, 0));

    let diff = crate::diff(&more, &less, false);
    assert!(
        written(&diff, Form::Text)
            .ends_with("a.c\n  newly covered: 5\n  no longer covered: 2-3, 6\n")
    );
    assert_eq!(json(&diff)["profiles"][0]["rows"][0]["no_longer_covered"], json!([[2, 3], [6, 6]]));
}

#[test]
fn a_diff_compares_sums_runs_or_shares() {
    let base = stacks(&[("m|gone", 30), ("m|same", 10)]);
    let head = stacks(&[("m|new", 70), ("m|same", 10)]);
    let rows = |head: &ProfileData, normalize| {
        let diff = crate::diff(&base, head, normalize);
        let rows = json(&diff)["profiles"][0]["rows"].take();
        Vec::from_iter(rows.as_array().unwrap().iter().map(|row| {
            format!(
                "{} {} {}",
                row["key"][0].as_str().unwrap(),
                row["delta"],
                row["inclusive"]["delta"]
            )
        }))
    };
    assert_eq!(rows(&head, false), ["new 70 70", "gone -30 -30", "m 0 40", "same 0 0"]);
    assert_eq!(
        rows(&ProfileData::merge([&head, &head, &head]).unwrap(), false),
        rows(&head, false)
    );
    assert_eq!(
        rows(&head, true)[..3],
        ["new 0.875 0.875", "gone -0.75 -0.75", "same -0.125 -0.125"]
    );

    let diff = crate::diff(&base, &head, false);
    let drawn = boxes(&written(&diff, Form::Flame));
    assert_eq!(
        (drawn[1].0.as_str(), drawn[1].2.as_str()),
        ("gone [gone] (base 30, head 0, change -30 samples)", "rgb(96,168,245)")
    );
    assert_eq!(
        (drawn[3].0.as_str(), drawn[3].2.as_str()),
        ("new [new] (base 0, head 70, change +70 samples)", "rgb(250,146,60)")
    );

    let diff = crate::diff(&base, &head, true);
    assert_eq!(
        boxes(&written(&diff, Form::Flame))[4].0,
        "same [-50.0%] (base 10, head 10, change 0 samples; share 25.00% → 12.50%)"
    );
    let text = written(&diff, Form::Text);
    let words = Vec::from_iter(text.split_whitespace()).join(" ");
    assert!(words.contains("total: 40 → 80 (+40, +100.0%)"), "{text}");
    assert!(words.contains("25.00% (10) 12.50% (10) -12.50% (0) -50.0%"), "{text}");
}

#[test]
fn units_are_converted_and_peaks_are_not_divided() {
    let counters = |unit: Unit, time, runs| {
        let mut builder = CountersBuilder::new();
        builder.add(&Metric::new("time", unit), time).unwrap();
        builder.add(&Metric::new("peak", Unit::BYTES).with_rule(MergeRule::Max), 64).unwrap();
        ProfileData::merge(vec![builder.build().unwrap(); runs]).unwrap()
    };
    let (base, head) = (counters(Unit::MILLISECONDS, 2, 1), counters(Unit::MICROSECONDS, 2500, 4));
    let diff = crate::diff(&base, &head, false);
    let csv = written(&diff, Form::Csv);
    assert_eq!(
        csv,
        "counter,unit,base,head,delta\ntime,microseconds,2000,2500,500\npeak,bytes,64,64,0\n"
    );
    let verdict = Check::new().run(&pack(vec![base; 3]), &pack(vec![head; 3])).unwrap();
    assert_eq!(
        Vec::from_iter(verdict.regressions.iter().map(|each| each.key().join(""))),
        ["time"]
    );
}

#[test]
fn every_mode_is_unchanged_from_itself_and_unlike_the_others() {
    for &mode in &Mode::ALL[1..] {
        let (profile, packs) = (golden(mode), pack([golden(mode)]));
        let diff = crate::diff(&profile, &profile, false);
        assert!(written(&diff, Form::Text).ends_with("nothing changed\n"), "{mode}");
        let same = Check::new().threshold(0.0).run(&packs, &packs).unwrap();
        assert!(same.regressions.is_empty() && same.unconfirmed.is_empty(), "{mode}");
        let name = diff.profiles[0]
            .rows
            .iter()
            .map(|row| row.key[0])
            .find(|name| !name.is_empty())
            .unwrap();
        assert_eq!(Blame::of(&packs, name, &GroupBy::Auto).unwrap().runs.len(), 1);
        let other = pack([ProfileData::none()]);
        assert!(matches!(Check::new().run(&packs, &other), Err(Error::DifferentModes { .. })));
    }
    let empty = Check::new().run(&pack([stacks(&[("f", 1)])]), &pack([stacks(&[])]));
    assert!(matches!(empty, Err(Error::EmptySide { side: "head", .. })));
}

#[test]
fn blame_finds_the_one_run_in_a_thousand() {
    let mut noise = Noise(3);
    let packs = pack((0..1000).map(|number| {
        let mut value = |size: f64| (size * noise.factor(0.05)) as i64;
        let heavy = value(if number == 617 { 2000.0 } else { 200.0 });
        let mut run = stacks(&[("main|parse|parse|scan", heavy), ("main|eval", value(100_000.0))]);
        run.metadata_mut().set_label("rack", (number / 100).to_string());
        run
    }));
    let blame = Blame::of(&packs, "parse", &GroupBy::Auto).unwrap().by("rack").unwrap();
    let first = &blame.runs[0];
    assert!(first.source == "run617" && first.outlier && (1600..2400).contains(&first.value.sum));
    assert!(blame.runs.iter().filter(|run| run.outlier).count() < 5);
    assert_eq!((blame.groups[0].label, blame.groups[0].runs), (Some("6"), 100));
    assert!(
        matches!(Blame::of(&packs, "prase", &GroupBy::Auto), Err(Error::UnknownName { near, .. }) if near == ["parse"])
    );
}

#[test]
fn a_name_is_no_markup_in_markdown() {
    let run = |value| pack([exact(&[("`<b>@team\n# x", value)])]);
    let verdict = Check::new().run(&run(1), &run(2)).unwrap();
    let markdown = written(&verdict, Form::Markdown);
    assert!(markdown.contains("\n| 1 | 2 | +100.0% | - | `ˋ<b>@team\\n# x` |"), "{markdown}");
}

#[test]
fn a_diffs_exact_values_are_whole_sums_on_every_basis() {
    const LARGE: i64 = (1 << 60) + 1;
    let run = |time: i64| {
        let mut tree = profdata_core::CallTreeBuilder::new(Mode::TimeFlame).unwrap();
        tree.add(["main"], [3]).unwrap();
        tree.add(["main", "sort"], [time]).unwrap();
        tree.build().unwrap()
    };
    let (base, large) = (run(LARGE), i128::from(LARGE));
    let head = ProfileData::merge([run(LARGE), run(2)]).unwrap();
    for normalize in [false, true] {
        let diff = crate::diff(&base, &head, normalize);
        let row = |name| diff.profiles[0].rows.iter().find(|row| row.key == [name]).unwrap();
        assert_eq!(row("sort").own.sums, [large, large + 2]);
        assert_eq!(row("sort").own.unit, &Unit::NANOSECONDS);
        assert_eq!(row("main").inclusive.unwrap().sums, [large + 3, large + 8]);
        assert_eq!(diff.profiles[0].total, row("main").inclusive);
    }
}
