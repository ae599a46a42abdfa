//! A reader recognises keys that it has seen. That must never change what a file means.

use profdata_core::*;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::bytes_of;
use crate::damage::{body_of, damage, forged};

/// Reading the files in a row must equal merging the profiles, which reads no file.
fn assert_files_merge(runs: &[ProfileData]) {
    let files = Vec::from_iter(runs.iter().map(|run| bytes_of(std::slice::from_ref(run))));
    let read = ProfileData::from_bytes(&files.concat()).unwrap();
    assert_eq!(read, [ProfileData::merge(runs).unwrap()]);
}

/// Frames that differ in one field each, or have the same texts in other roles.
fn frames() -> Vec<Frame<'static>> {
    let f = || Frame::new("f");
    vec![
        f(),
        Frame::new("g"),
        f().at("g", 0),
        Frame::new("g").at("f", 0),
        f().at("f", 0),
        f().at("g", 1),
        f().at("g", 0).starting_at(1),
        f().in_module("g"),
        f().at_column(1),
        f().with_linker_name("g"),
        f().at_address(1),
        f().at_address(1 << 32),
        f().inlined(),
        Frame::new(""),
        Frame::value_type("f"),
    ]
}

fn tree(samples: &[(Vec<usize>, bool, i64)]) -> ProfileData {
    let mut tree = CallTreeBuilder::new(Mode::Stacks).unwrap();
    let frames = Vec::from_iter(frames().into_iter().map(|frame| tree.frame(frame)));
    for (stack, is_labelled, count) in samples {
        let labels = Vec::from_iter(is_labelled.then(|| Label::new("thread", "main")));
        tree.add_sample(&Vec::from_iter(stack.iter().map(|&at| frames[at])), &labels, [*count])
            .unwrap();
    }
    tree.build().unwrap()
}

fn leaves(names: &[String]) -> ProfileData {
    let mut tree = CallTreeBuilder::new(Mode::Stacks).unwrap();
    (1..).zip(names).for_each(|(count, name)| tree.add(["main", name], [count]).unwrap());
    tree.build().unwrap()
}

/// A shard that lists some sources. Its counts, and which branches it evaluated, depend on `seed`.
pub fn shard(sources: impl IntoIterator<Item = u32>, lines: u32, seed: u64) -> ProfileData {
    let mut builder = CoverageBuilder::new();
    for source in sources {
        let count = |line: u32| (seed + u64::from(line * source)).pow(2) % 5;
        let path = format!("src/{source}.c");
        for line in 1..=lines {
            builder.add_line(&path, line, count(line) << (line % 40));
            if line % 3 == 0 {
                builder.add_branch(&path, line, ("0", "1"), count(line).checked_sub(1));
            }
        }
        builder.add_function(&path, "main", (1, lines), count(1));
        builder.add_span(&path, Span::new((2, 1), (3, source)), count(2));
        if source % 4 == 0 {
            builder.add_function(&path, &"template".repeat(40 + seed as usize % 2), (2, 3), 1);
        }
    }
    builder.build()
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 48, rng_seed: RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn runs_that_share_stacks_merge_exactly(
        pool in prop::collection::vec(prop::collection::vec(0..frames().len(), 0..5), 30),
        runs in prop::collection::vec(prop::collection::vec((0..30usize, any::<bool>(), -9..9i64), 1..12), 2..9),
    ) {
        let sample = |&(stack, is_labelled, count): &(usize, _, _)| (pool[stack].clone(), is_labelled, count);
        let trees = runs.iter().map(|run| tree(&Vec::from_iter(run.iter().map(sample))));
        assert_files_merge(&Vec::from_iter(trees));
    }

    #[test]
    fn shards_that_share_sources_merge_exactly(
        lines in prop::sample::select(vec![2, 40, 300]),
        shards in prop::collection::vec((prop::collection::btree_set(0..9u32, 0..9), 0..5u64), 2..9),
    ) {
        assert_files_merge(&Vec::from_iter(shards.into_iter().map(|(sources, seed)| shard(sources, lines, seed))));
    }

    #[test]
    fn strings_that_begin_alike_are_read_back(
        stem in "[aé]{0,300}",
        ends in prop::collection::vec((0..300usize, "[aéz]{0,70}"), 1..20),
    ) {
        let name = |(kept, end): &(usize, String)| String::from_iter(stem.chars().take(*kept)) + end + "!";
        let names = Vec::from_iter(ends.iter().map(name));
        assert_files_merge(&[crate::opcodes(&Vec::from_iter(names.iter().map(|name| (&name[..], 1))))]);
        // Each later run has one new name, whose prefix comes from names that are not decoded.
        assert_files_merge(&Vec::from_iter((1..=names.len()).map(|count| leaves(&names[..count]))));
    }

    #[test]
    fn values_of_any_width_are_read_back(
        values in prop::collection::vec((any::<i64>(), prop::sample::select(vec![0, 17, 40, 50, 60, 60, 60])), 1..200),
    ) {
        let names = Vec::from_iter((0..values.len()).map(|at| at.to_string()));
        let rows = names.iter().zip(values).map(|(name, (value, shift))| (&name[..], value >> shift));
        assert_files_merge(&[crate::opcodes(&Vec::from_iter(rows))]);
    }
}

#[test]
fn deep_recursion_of_two_functions_keeps_its_order() {
    // The Thue-Morse sequence and its complement collide under a plain polynomial hash.
    let stack =
        |flip: u32| Vec::from_iter((0..4096u32).map(|at| ((at.count_ones() + flip) % 2) as usize));
    let first = tree(&[(vec![2], false, 1)]);
    let [one, other] = [0, 1].map(|flip| tree(&[(stack(flip), false, 1)]));
    assert_files_merge(&[first, one, other]);
}

#[test]
fn names_that_differ_in_one_byte_or_in_length_stay_apart() {
    let stem = "package/of/a/long.Name".repeat(4);
    let names = (0..stem.len()).flat_map(|at| {
        let (start, end) = (&stem[..at], &stem[at + 1..]);
        [
            format!("{start}X{end}"),
            format!("{start}X"),
            format!("{start}\0"),
            stem[..=at].to_owned(),
        ]
    });
    let names = Vec::from_iter(names);
    let one_by_one = names.chunks(1).chain(names.chunks(7)).chain([&names[..]]);
    assert_files_merge(&Vec::from_iter(one_by_one.map(leaves)));
}

#[test]
fn frames_that_differ_in_one_field_stay_apart() {
    let alone = (0..frames().len()).map(|at| tree(&[(vec![at, at], false, 1)]));
    let together = Vec::from_iter((0..frames().len()).map(|at| (vec![at, at], false, 2)));
    assert_files_merge(&Vec::from_iter(alone.clone().chain(alone).chain([tree(&together)])));
}

#[test]
fn a_string_that_is_no_text_is_refused_in_any_run() {
    let file = bytes_of(&[leaves(&["café".to_owned()])]);
    let mut body = body_of(&file);
    let accent = body.iter().position(|&byte| byte == "é".as_bytes()[1]).unwrap();
    body[accent] = b'e';
    let bad = forged(&file, &body, |_| {});
    let (offset, later) = damage(&[&file[..], &file, &bad].concat());
    assert_eq!((offset, later), (2 * file.len() as u64, damage(&bad).1));
}

#[test]
fn a_block_must_match_its_fingerprint() {
    let file = bytes_of(&[shard([1], 3000, 0)]);
    let mut body = body_of(&file);
    let name = body.windows(4).position(|bytes| bytes == b"main").unwrap();
    body[name] = b'M';
    assert!(damage(&forged(&file, &body, |_| {})).1.to_string().ends_with("its fingerprint"));
}

#[test]
fn a_long_name_that_many_sources_use_is_stored_once() {
    let body = body_of(&bytes_of(&[shard([4, 8, 12], 2, 0)]));
    assert_eq!(body.windows(8).filter(|bytes| bytes == b"template").count(), 40);
}
