//! Sections that break one rule of `schemas/format.md` each, behind valid checksums.

use profdata_core::*;

use crate::damage::{body_of, damage, forged};
use crate::{bytes_of, golden, opcodes};

const STRINGS: u8 = 1;
const METRICS: u8 = 2;
const FRAMES: u8 = 4;
const TREE: u8 = 6;
const COVERAGE: u8 = 7;
const RUN: u8 = 8;

/// Why a small profile is refused once one section's payload is edited.
fn refusal(profile: ProfileData, tag: u8, edit: impl FnOnce(&mut Vec<u8>)) -> String {
    damage(&edited(profile, tag, edit)).1.to_string()
}

fn edited(profile: ProfileData, tag: u8, edit: impl FnOnce(&mut Vec<u8>)) -> Vec<u8> {
    let file = bytes_of(&[profile]);
    let (mut body, mut start) = (body_of(&file), 0);
    while body[start] != tag {
        start += 3 + usize::from(body[start + 2]);
    }
    let place = start + 3..start + 3 + usize::from(body[start + 2]);
    let mut payload = body[place.clone()].to_vec();
    edit(&mut payload);
    body[start + 2] = payload.len() as u8;
    body.splice(place, payload);
    forged(&file, &body, |_| {})
}

/// Why a profile is refused once its header claims the mode of `like`.
fn refusal_as(profile: ProfileData, like: Mode) -> String {
    let like = bytes_of(&[golden::of_mode(like)]);
    damage(&forged(&like, &body_of(&bytes_of(&[profile])), |_| {})).1.to_string()
}

fn counters(metrics: &[Metric]) -> ProfileData {
    let mut builder = CountersBuilder::new();
    metrics.iter().for_each(|metric| builder.add(metric, 1).unwrap());
    builder.build().unwrap()
}

fn one_frame() -> ProfileData {
    let mut tree = CallTreeBuilder::new(Mode::Stacks).unwrap();
    tree.add(["f"], [1]).unwrap();
    tree.build().unwrap()
}

fn replace(bytes: &mut [u8], old: u8, new: u8) {
    *bytes.iter_mut().find(|byte| **byte == old).unwrap() = new;
}

#[test]
fn no_section_has_the_tag_0() {
    let file = bytes_of(&[opcodes(&[])]);
    let body = [&[0, 0, 0], &body_of(&file)[..]].concat();
    assert!(damage(&forged(&file, &body, |_| {})).1.to_string().ends_with("no section 0"));
}

#[test]
fn metrics_are_distinct_and_have_at_most_18_decimals() {
    let two = counters(&["X", "Y"].map(|name| Metric::new(name, Unit::COUNT)));
    assert!(refusal(two, METRICS, |bytes| replace(bytes, b'Y', b'X')).contains("is repeated"));

    let finest = [counters(&[Metric::new("X", Unit::COUNT.with_decimals(18).unwrap())])];
    assert_eq!(ProfileData::from_bytes(&bytes_of(&finest)).unwrap(), finest);
    let [finest] = finest;
    assert!(refusal(finest, METRICS, |bytes| replace(bytes, 18, 19)).ends_with("too fine"));
}

#[test]
fn metrics_and_keys_must_suit_the_mode() {
    let peak = Metric::new("count", Unit::COUNT).with_rule(MergeRule::Max);
    for (metrics, mode) in [
        (vec![], Mode::Bytecode),
        (vec![peak.clone()], Mode::None),
        (vec![peak], Mode::Coverage),
        (vec![Metric::new("count", Unit::BYTES)], Mode::Coverage),
    ] {
        assert!(refusal_as(counters(&metrics), mode).ends_with(&format!("do not suit {mode}")));
    }
    let pairs = golden::of_mode(Mode::BytecodePairs);
    assert!(refusal_as(pairs, Mode::Typecheck).contains("table section"));
}

#[test]
fn a_frame_has_no_unknown_flag() {
    let message = refusal(one_frame(), FRAMES, |bytes| *bytes.last_mut().unwrap() = 4);
    assert!(message.contains("frames section"), "{message}");
}

#[test]
fn the_columns_of_a_tree_must_agree() {
    let columns: [&[u8]; 6] = [&[1, 0], &[1], &[1, 0], &[0], &[0, 0], &[0]];
    let spelled = |columns: [&[u8]; 6]| {
        columns.map(|column| [&[column.len() as u8], column].concat()).concat()
    };
    for (at, column, reason) in [
        (0, &[1, 0, 0][..], "call graph"),
        (1, &[1, 0], "call graph"),
        (3, &[0, 0], "differ in length"),
        (4, &[0, 0, 0], "differ in length"),
        (5, &[1], "label sets"),
    ] {
        let message = refusal(one_frame(), TREE, |bytes| {
            assert_eq!(*bytes, spelled(columns));
            let mut edited = columns;
            edited[at] = column;
            *bytes = spelled(edited);
        });
        assert!(message.contains(reason), "{message}");
    }
}

/// Only our own writer is sure to sort its tables, and to repeat no entry.
#[test]
fn strings_may_be_in_any_order_and_repeat() {
    let tree = |middle: &str| {
        let mut tree = CallTreeBuilder::new(Mode::Stacks).unwrap();
        for (stack, count) in [(["B", middle], 1), (["B", "Y"], 2), ([middle, "B"], 4)] {
            tree.add(stack, [count]).unwrap();
        }
        tree.build().unwrap()
    };
    for name in ["A", "B", "Y", "Z"] {
        let file = edited(tree("M"), STRINGS, |bytes| replace(bytes, b'M', name.as_bytes()[0]));
        assert_eq!(ProfileData::from_bytes(&file).unwrap(), [tree(name)]);
        let both = ProfileData::from_bytes(&[bytes_of(&[tree("M")]), file].concat()).unwrap();
        assert_eq!(both, [ProfileData::merge([tree("M"), tree(name)]).unwrap()]);
    }
}

#[test]
fn a_column_has_a_known_metric_and_a_value_in_range_for_each_row() {
    // A metric's index, a zigzag factor, the number of values, and the zigzag values.
    let column = [0, 2, 1, 2];
    let huge_factor = [&[0, 253][..], &(u64::MAX - 1).to_le_bytes(), &[1, 4]].concat();
    for wrong in [&[1, 2, 1, 2][..], &[0, 2, 0], &[0, 2, 2, 2, 2], &huge_factor] {
        let message = refusal(one_frame(), RUN, |bytes| {
            assert_eq!(bytes.split_off(bytes.len() - column.len()), column);
            bytes.extend(wrong);
        });
        assert!(message.contains("column does not match"), "{wrong:?}: {message}");
    }
}

#[test]
fn an_older_function_without_lines_joins_its_earliest_namesake() {
    let functions = |all: &[(&str, (u32, u32), u64)]| {
        let mut builder = CoverageBuilder::new();
        all.iter().for_each(|it| builder.add_function("a.c", it.0, it.1, it.2));
        builder.build()
    };
    for (second, third, joined) in
        [((3, 4), (7, 8), (3, 4)), ((7, 8), (3, 4), (3, 4)), ((3, 0), (3, 4), (3, 4))]
    {
        let apart = functions(&[("f", (1, 1), 1), ("g", second, 2), ("h", third, 4)]);
        let file = edited(apart, COVERAGE, |bytes| {
            // Three functions with lines become three of one name, the first without lines.
            let items = bytes.split_off(bytes.len() - 12);
            let name = items[1];
            bytes.extend([1, name]);
            items[4..].chunks(4).for_each(|item| bytes.extend([item[0], name, item[2], item[3]]));
        });
        assert_eq!(ProfileData::from_bytes(&file).unwrap(), [functions(&[("f", joined, 7)])]);
    }
}

/// A reader that skipped one of them would give wrong numbers.
#[test]
fn the_sections_that_hold_keys_and_values_are_required() {
    let body = body_of(&bytes_of(&[one_frame()]));
    let (mut rest, mut tags) = (&body[..], Vec::new());
    while let [tag, is_required, length, after @ ..] = rest {
        tags.extend((*is_required == 1).then_some(*tag));
        rest = &after[usize::from(*length)..];
    }
    assert!([STRINGS, METRICS, FRAMES, TREE, RUN].iter().all(|it| tags.contains(it)), "{tags:?}");
}
