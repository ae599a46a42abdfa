//! Sections that break one rule of `schemas/format.md` each, behind valid checksums.

use profdata_core::*;

use crate::damage::{body_of, damage, forged};
use crate::{bytes_of, golden, golden_path, opcodes};

const STRINGS: u8 = 1;
const METRICS: u8 = 2;
const FRAMES: u8 = 4;
const TREE: u8 = 6;
const COVERAGE: u8 = 7;
const RUN: u8 = 8;
const TABLE: u8 = 3;

/// Why a small profile is refused once one section's payload is edited.
fn refusal(profile: ProfileData, tag: u8, edit: impl FnOnce(&mut Vec<u8>)) -> String {
    damage(&edited(profile, tag, edit)).1.to_string()
}

fn edited(profile: ProfileData, tag: u8, edit: impl FnOnce(&mut Vec<u8>)) -> Vec<u8> {
    edited_file(&bytes_of(&[profile]), tag, edit)
}

fn edited_file(file: &[u8], tag: u8, edit: impl FnOnce(&mut Vec<u8>)) -> Vec<u8> {
    let (mut body, mut start) = (body_of(file), 0);
    while body[start] != tag {
        start += 3 + usize::from(body[start + 2]);
    }
    let place = start + 3..start + 3 + usize::from(body[start + 2]);
    let mut payload = body[place.clone()].to_vec();
    edit(&mut payload);
    body[start + 2] = payload.len() as u8;
    body.splice(place, payload);
    forged(file, &body, |_| {})
}

/// A list of one plane and no patches.
fn list(numbers: &[u8]) -> Vec<u8> {
    [&[1, numbers.len() as u8], numbers, &[0]].concat()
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
    let message = refusal(one_frame(), FRAMES, |bytes| *bytes.iter_mut().nth_back(1).unwrap() = 4);
    assert!(message.contains("frames section"), "{message}");
}

#[test]
fn the_columns_of_a_tree_must_agree() {
    let columns: [&[u8]; 6] = [&[1, 0], &[1], &[1, 0], &[0], &[0, 0], &[0]];
    let spelled = |columns: [&[u8]; 6]| columns.map(list).concat();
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

#[test]
fn a_list_has_whole_planes_and_patches_that_fit() {
    let with_second = |second: &[u8]| {
        edited(opcodes(&[("A", 1), ("B", 2)]), TABLE, |bytes| {
            assert_eq!(*bytes, [list(&[1, 1]), list(&[0, 0])].concat());
            bytes.splice(5.., second.iter().copied());
        })
    };
    // A width, the planes, and the patches.
    for right in [&[2, 4, 0, 0, 0, 0, 0][..], &[1, 2, 0, 0, 1, 1, 0]] {
        assert_eq!(
            ProfileData::from_bytes(&with_second(right)).unwrap(),
            [opcodes(&[("A", 1), ("B", 2)])]
        );
    }
    for wrong in [
        &[0, 0, 0][..],
        &[2, 5, 0, 0, 0, 0, 0, 0],
        &[5, 10, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0],
        &[1, 2, 0, 0, 1, 2, 0],
        &[1, 2, 0, 0, 1, 0, 252, 0, 0, 0, 1],
    ] {
        assert!(damage(&with_second(wrong)).1.to_string().contains("table section"), "{wrong:?}");
    }
}

#[test]
fn a_prefix_lies_in_the_string_before_and_is_not_out_of_proportion() {
    let long = "a".repeat(40);
    for (second, prefix) in [("ab", 41), ("ab", 33), ("b", 40)] {
        let profile = opcodes(&[(&long, 1), (second, 1)]);
        assert!(refusal(profile, STRINGS, |bytes| bytes[2] = prefix).contains("the strings"));
    }
    let split = refusal(opcodes(&[("é", 1), ("ü", 1)]), STRINGS, |bytes| bytes[2] = 0);
    assert!(split.contains("the strings"), "{split}");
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
    // A metric's index, a zigzag factor, and the zigzag values.
    let spelled = |start: &[u8], values: &[u8]| [start, &list(values)].concat();
    let column = spelled(&[0, 2], &[2]);
    let huge_factor = [&[0, 253][..], &(u64::MAX - 1).to_le_bytes()].concat();
    for wrong in [(&[1, 2][..], &[2][..]), (&[0, 2], &[]), (&[0, 2], &[2, 2]), (&huge_factor, &[4])]
    {
        let wrong = &spelled(wrong.0, wrong.1);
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
        // In version 1: three functions `f` of `a.c`, the first without lines.
        let [second, third] = [second, third].map(|(line, end): (u8, u8)| [2, 2, line, end]);
        let sections = [
            (STRINGS, b"\x02\x03\x01\x04a.cf".to_vec()),
            (METRICS, b"\x01\x05count\x05count\0\0\0\0\0".to_vec()),
            (COVERAGE, [&[1, 1, 3, 1, 2][..], &second, &third].concat()),
            (RUN, vec![0, 1, 0, 0, 0, 0, 0, 0, 3, 0, 0, 0, 1, 0, 2, 3, 2, 4, 8]),
        ];
        let body =
            sections.map(|(tag, payload)| [vec![tag, 1, payload.len() as u8], payload].concat());
        let file = forged(&std::fs::read(golden_path("coverage")).unwrap(), &body.concat(), |_| {});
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
