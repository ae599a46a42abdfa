use profdata_convert::{Loader, Place, Shaping};

use crate::support::*;

fn report(expressions: u32, depth: u32) -> String {
    format!(
        "=== sui-eval performance ===
elapsed:        0.50s
eval_expr:      {expressions}
imports:        3 (1 cached)
--- expression breakdown ---
  let-in        {expressions} (100.0%)
dead_skipped:   7
--- overlay (`//`) flatten ---
  overlays_created:  4
  flatten_attempts:  8
  flatten_builds:    2  (misses)
  cache_hit_rate:    75.0%
  builds_per_overlay:0.50
  flatten_walltime:  125.0ms  (25.0% of eval, incl. nested)
max_force_depth: {depth}
===========================
"
    )
}

#[test]
fn counters_are_named_by_section_and_rates_are_derived() {
    let text = format!("warning: 3\n{}exit: 0\n", report(20, 5));
    let profile = read(&text);
    let names = ["elapsed", "imports_cached", "expr.let_in", "dead_skipped", "exit"];
    assert_eq!(
        names.map(|name| profile.total(name)),
        [Some(500), Some(1), Some(20), Some(7), None]
    );
    let ratio = |name| {
        profile.ratio_value(profile.ratios().iter().find(|each| each.name() == name).unwrap())
    };
    let half = ratio("overlay.builds_per_overlay");
    assert_eq!(half, Some(0.5));
    let hits = ratio("overlay.cache_hit_rate").unwrap();
    assert_eq!(hits / ratio("overlay.flatten_walltime_share").unwrap(), 3.0);
    assert_eq!(read(text.replace("imports:", "\x1b[1;32mimports\x1b[0m:\u{a0}")), profile);
    assert_robust(Loader::new(), text);
}

#[test]
fn a_later_report_replaces_an_earlier_one_unless_a_counter_falls() {
    let totals = |text: String| {
        let profile = read(text);
        ["eval_expr", "elapsed", "max_force_depth"].map(|name| profile.total(name).unwrap())
    };
    assert_eq!(totals(report(20, 5) + &report(30, 6)), [30, 1000, 6]);
    assert_eq!(totals(report(20, 5) + &report(20, 5)), [20, 500, 5]);
    assert_eq!(totals(report(20, 5) + &report(10, 6)), [30, 1000, 6]);
}

#[test]
fn a_damaged_report_is_refused() {
    let text = report(20, 5);
    assert_eq!(fault(Loader::new(), text.replace("3 (", "x (")).0, Place::Line(4));
    assert!(fault(Loader::new(), text.trim_end_matches(['=', '\n'])).1.contains("cut short"));
}

#[test]
fn too_many_counters_are_refused() {
    let kinds = String::from_iter((0..140_000).map(|at| format!("  k{at} 0\n")));
    let text = report(20, 5).replace("dead_skipped", &(kinds + "dead_skipped"));
    assert_eq!(fault(Loader::new(), text).1, "it is past the limit of 262144 counters");
}

#[test]
fn a_ratio_goes_with_the_counters_that_it_needs() {
    let ratios = |loader| read_with(loader, report(20, 5)).ratios().len();
    let hiding = |pattern| Loader::new().shaping(Shaping::new().hide(pattern).unwrap());
    let all = ratios(Loader::new());
    assert!(all > 1);
    assert_eq!(ratios(hiding("dead_skipped")), all);
    assert_eq!(ratios(hiding("overlays_created")), all - 1);
    assert_eq!(ratios(Loader::new().metric(["eval_expr"])), 0);
}
