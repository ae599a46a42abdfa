use profdata_core::{CallTreeBuilder, Frame, Mode, ProfileData};
use profdata_report::{Error, Form, Overview};

use crate::{golden, stacks, try_write, written};

fn svg(profile: &ProfileData) -> String {
    written(&Overview::new([profile]), Form::Flame)
}

/// Each box as its tooltip, its left edge in samples, and its colour.
pub fn boxes(svg: &str) -> Vec<(String, u64, String)> {
    let options = roxmltree::ParsingOptions { allow_dtd: true, ..Default::default() };
    let document = roxmltree::Document::parse_with_options(svg, options).unwrap();
    let titles = document.descendants().filter(|node| node.has_tag_name("title"));
    let mut boxes = Vec::from_iter(titles.map(|title| {
        let rect = title.next_sibling_element().unwrap();
        let x = rect.attributes().rfind(|each| each.name() == "x").unwrap().value();
        (
            title.text().unwrap().to_owned(),
            x.parse().unwrap(),
            rect.attribute("fill").unwrap().to_owned(),
        )
    }));
    boxes.sort();
    boxes
}

fn tooltips(profile: &ProfileData) -> Vec<String> {
    boxes(&svg(profile)).into_iter().map(|each| each.0).collect()
}

#[test]
fn names_that_are_special_in_folded_text_or_xml_stay_whole() {
    let profile = stacks(&[("# a|[u8; 8]|step 2", 1), (" b_[k]|<x>&\u{1b}", 3)]);
    let expected = [
        " b_[k] (3 samples, 75.00%)",
        "# a (1 samples, 25.00%)",
        "<x>&\\u{1b} (3 samples, 75.00%)",
        "[u8; 8] (1 samples, 25.00%)",
        "all (4 samples, 100%)",
        "step 2 (1 samples, 25.00%)",
    ];
    assert_eq!(tooltips(&profile), expected);
}

#[test]
fn boxes_stand_on_their_callers_and_a_deep_graph_hangs_down() {
    for (depth, step) in [(3, -18), (40, 18)] {
        let deep = vec!["f"; depth].join("|");
        let svg = svg(&stacks(&[(&deep, 1), ("g", 2)]));
        let options = roxmltree::ParsingOptions { allow_dtd: true, ..Default::default() };
        let document = roxmltree::Document::parse_with_options(&svg, options).unwrap();
        let number = |node: roxmltree::Node, name| node.attribute(name).unwrap().parse().unwrap();
        let frames = document.descendants().find(|it| it.attribute("id") == Some("frames"));
        let mut rects = frames.unwrap().descendants().filter(|it| it.has_tag_name("rect"));
        let tops: Vec<i32> = rects.clone().map(|rect| number(rect, "y")).collect();
        let levels = (0..=depth as i32).chain([1]).map(|level| tops[0] + level * step);
        assert_eq!(tops, Vec::from_iter(levels));
        let height: i32 = number(document.root_element(), "height");
        assert!(tops.iter().all(|top| (48..height - 17).contains(top)));
        let last = rects.next_back().unwrap();
        let across = ["x", "width"].map(|name| last.attribute(name).unwrap());
        assert_eq!(across, ["33.3333%", "66.6667%"]);
    }
}

#[test]
fn a_function_is_one_box_whatever_its_lines_and_siblings() {
    let mut builder = CallTreeBuilder::new(Mode::Stacks).unwrap();
    for (line, leaf) in [(1, "x"), (2, "w"), (3, "x")] {
        let stack =
            [Frame::new("f").at("f.c", line), Frame::new(leaf)].map(|each| builder.frame(each));
        builder.add_sample(&stack, &[], [1]).unwrap();
    }
    builder.add(["f"], [1]).unwrap();
    builder.add(["f2"], [1]).unwrap();
    let found = tooltips(&builder.build().unwrap());
    assert_eq!(found[1..3], ["f (4 samples, 80.00%)", "f2 (1 samples, 20.00%)"]);
    assert_eq!(found[3..], ["w (1 samples, 20.00%)", "x (2 samples, 40.00%)"]);
}

#[test]
fn frames_too_narrow_to_draw_join_their_parent_at_its_right() {
    let found =
        boxes(&svg(&stacks(&[("m|a", 50_000), ("m|b|c", 3), ("m|d", 50_000), ("", 20_000)])));
    let edges = found.iter().map(|(tooltip, x, _)| (tooltip.split(' ').next().unwrap(), *x));
    assert_eq!(
        Vec::from_iter(edges),
        [("(other)", 100_003), ("a", 0), ("all", 0), ("d", 50_000), ("m", 0)]
    );
    let without = stacks(&[("m|a", 50_000), ("m", 3), ("m|d", 50_000), ("", 20_000)]);
    assert_eq!(boxes(&svg(&without)), found);
}

#[test]
fn negative_values_are_drawn_by_magnitude_in_blue() {
    let found = boxes(&svg(&stacks(&[("m|freed", -6), ("m|kept", 14)])));
    let is_blue = |fill: &str| fill == "rgb(96,168,245)";
    let found = found.iter().map(|(tooltip, _, fill)| (tooltip.as_str(), is_blue(fill)));
    let found = Vec::from_iter(found);
    assert_eq!(found[0], ("(−) freed (6 samples, 30.00%)", true));
    assert_eq!(
        found[2..],
        [("kept (14 samples, 70.00%)", false), ("m (20 samples, 100.00%)", false)]
    );
}

#[test]
fn a_table_draws_its_key_columns_as_levels() {
    let found = tooltips(&golden(Mode::HeapSummaryRetained));
    assert_eq!(found[1..], ["list (32 B, 100.00%)", "main (32 B, 100.00%)"]);
}

#[test]
fn every_mode_is_drawn_the_same_each_time_or_refused() {
    for &mode in Mode::ALL {
        let profile = golden(mode);
        if ![Mode::None, Mode::Coverage, Mode::Counters].contains(&mode) {
            assert!(boxes(&svg(&profile)).len() > 1, "{mode}");
            assert_eq!(svg(&profile), svg(&profile));
        } else {
            let refusal = try_write(&Overview::new([&profile]), Form::Flame);
            assert!(matches!(refusal, Err(Error::NoFlameGraph { .. })));
        }
    }
}

#[test]
fn an_empty_profile_is_a_picture_that_says_so() {
    for profile in [stacks(&[]), stacks(&[("a", 0)])] {
        assert!(boxes(&svg(&profile)).is_empty() && svg(&profile).contains("empty"));
    }
}

#[test]
fn a_very_deep_graph_is_cut_and_says_so() {
    let drawn = svg(&stacks(&[(&"f|".repeat(30_000), 1)]));
    assert!(drawn.contains("frames beyond depth 20000 are not drawn"));
    assert_eq!(drawn.matches("<title>f ").count(), 20_000);
}

#[test]
fn a_long_name_is_drawn_by_its_ends() {
    let name = format!("<{}>", "é".repeat(50_000));
    let [start, end] = ["é".repeat(1023), "é".repeat(1024)];
    assert_eq!(
        tooltips(&stacks(&[(&name, 1)]))[0],
        format!("<{start}…(95906 bytes)…{end}> (1 samples, 100.00%)")
    );
}

#[test]
fn neighbours_whose_names_are_shortened_alike_keep_their_own_figures() {
    let [a, b] = ["a", "b"].map(|middle| format!("{0}{middle}{0}", "x".repeat(5000)));
    let found = tooltips(&stacks(&[(&a, 1), (&b, 2), ("z", 5)]));
    let figures = Vec::from_iter(found.iter().map(|each| each.rsplit(" (").next().unwrap()));
    assert_eq!(
        figures,
        ["8 samples, 100%)", "1 samples, 12.50%)", "2 samples, 25.00%)", "5 samples, 62.50%)"]
    );
}
