use std::io::Write;

use profdata_core::{AtomicFile, CallTreeBuilder, Error, Frame, Mode, Pack, ProfileData};

use crate::damage::body_of;
use crate::{bytes_of, golden, golden_path, opcodes};

#[test]
fn a_failed_write_leaves_the_old_file_and_nothing_else() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("run.bin");
    opcodes(&[("Add", 1)]).write(&path).unwrap();
    assert!(matches!(ProfileData::write_all(&[], &path), Err(Error::Write { .. })));
    assert_eq!(ProfileData::read(&path).unwrap().total("count"), Some(1));
    assert_eq!(std::fs::read_dir(&folder).unwrap().count(), 1);
    assert!(matches!(ProfileData::read(folder.path().join("none")), Err(Error::Read { .. })));
}

#[cfg(unix)]
#[test]
fn writing_keeps_links_and_gives_ordinary_permissions() {
    let folder = tempfile::tempdir().unwrap();
    let [ours, plain, link] = ["ours", "plain", "link"].map(|name| folder.path().join(name));
    opcodes(&[]).write(&ours).unwrap();
    std::fs::write(&plain, "").unwrap();
    assert_eq!(ours.metadata().unwrap().permissions(), plain.metadata().unwrap().permissions());

    std::os::unix::fs::symlink(&ours, &link).unwrap();
    opcodes(&[("Add", 4)]).write(&link).unwrap();
    assert!(link.is_symlink());
    assert_eq!(ProfileData::read(&ours).unwrap().total("count"), Some(4));
}

#[test]
fn a_written_pack_keeps_its_runs() {
    let (folder, packs) =
        (tempfile::tempdir().unwrap(), Pack::read_all(golden_path("pack")).unwrap());
    Pack::write_all(&packs, folder.path().join("pack")).unwrap();
    assert_eq!(Pack::read_all(folder.path().join("pack")).unwrap(), packs);
}

#[test]
fn a_body_is_compressed_if_that_makes_it_smaller() {
    let (large, small) =
        (bytes_of(&[golden::of_mode(Mode::Stacks)]), bytes_of(&[ProfileData::none()]));
    assert!(large.len() * 2 < body_of(&large).len());
    assert_eq!(small[40..], body_of(&small));
}

#[test]
fn long_columns_are_compressed_apart_and_one_run_spends_at_most_a_fifth_on_speed() {
    let run = [golden::columns()];
    let merge = [ProfileData::merge([&run[0], &run[0]]).unwrap()];
    let (of_run, of_merge) = (bytes_of(&run), bytes_of(&merge));
    assert!(of_merge.len() < zstd::bulk::compress(&body_of(&of_merge), 3).unwrap().len());
    assert!((of_merge.len() + 1..=of_merge.len() * 6 / 5).contains(&of_run.len()));
    assert_eq!(ProfileData::from_bytes(&of_run).unwrap(), run);
    assert_eq!(ProfileData::from_bytes(&of_merge).unwrap(), merge);
}

#[test]
fn a_body_that_compresses_too_well_is_padded_to_the_limit() {
    let profile = [opcodes(&[(&"a".repeat(320_000), 1)])];
    let file = bytes_of(&profile);
    assert!((10_000..10_020).contains(&file.len()), "{}", file.len());
    assert_eq!(ProfileData::from_bytes(&file).unwrap(), profile);
}

#[test]
fn a_sampling_period_is_stored_once() {
    let body_bytes = |period: i64| {
        let names = Vec::from_iter((1..100).map(|at| (at.to_string(), at * period)));
        let counts = Vec::from_iter(names.iter().map(|(name, count)| (&name[..], *count)));
        body_of(&bytes_of(&[opcodes(&counts)])).len()
    };
    assert_eq!(body_bytes(10_000_000), body_bytes(1) + 4);
}

#[test]
fn a_frame_may_have_both_flags() {
    let mut tree = CallTreeBuilder::new(Mode::Stacks).unwrap();
    let frame = tree.frame(Frame::value_type("list").inlined());
    tree.add_sample(&[frame], &[], [1]).unwrap();
    let profile = [tree.build().unwrap()];
    assert_eq!(ProfileData::from_bytes(&bytes_of(&profile)).unwrap(), profile);
}

#[test]
fn flush_and_sync_fill_the_temporary_file_and_only_commit_shows_it() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("report.txt");
    let mut file = AtomicFile::create(&path).unwrap();
    let temporary = folder.path().read_dir().unwrap().next().unwrap().unwrap().path();
    file.write_all(b"one").and_then(|()| file.flush()).unwrap();
    assert_eq!(std::fs::read(&temporary).unwrap(), b"one");
    file.write_all(b" two").and_then(|()| file.sync()).unwrap();
    assert_eq!(std::fs::read(&temporary).unwrap(), b"one two");
    assert!(!path.exists());
    file.commit().unwrap();
    assert_eq!(std::fs::read(&path).unwrap(), b"one two");
}

/// Tables that are already sorted are kept as they are, so here only the nodes are out of order.
#[test]
fn the_order_of_the_stacks_leaves_no_trace_in_the_bytes() {
    let stacks: [&[usize]; 5] = [&[0], &[0, 0], &[0, 1], &[1], &[1, 0]];
    let written = |order: &[usize]| {
        let mut tree = CallTreeBuilder::new(Mode::Stacks).unwrap();
        let frames = ["a", "b"].map(|name| tree.frame(Frame::new(name)));
        for &at in order {
            let stack = Vec::from_iter(stacks[at].iter().map(|&frame| frames[frame]));
            tree.add_sample(&stack, &[], [1 << at]).unwrap();
        }
        bytes_of(&[tree.build().unwrap()])
    };
    let sorted = written(&[0, 1, 2, 3, 4]);
    for permutation in 0..120 {
        let mut order = [0, 1, 2, 3, 4];
        // The digits of a factorial number choose the swaps of a Fisher-Yates shuffle.
        let mut digits = permutation;
        for last in 1..order.len() {
            order.swap(last, digits % (last + 1));
            digits /= last + 1;
        }
        assert!(written(&order) == sorted, "{order:?}");
    }
}
