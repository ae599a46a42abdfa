//! No run counts twice, unless it is named twice on purpose.

use profdata_core::{CallTreeBuilder, Mode};

use crate::support::Folder;

const RUNS: &str = "d/r0.prof d/r1.prof d/r2.prof";

/// Three runs with a total of 60, of which the last equals the sum of the others.
fn folder() -> Folder {
    let folder = Folder::with(&[]);
    for (name, count) in RUNS.split(' ').zip([10, 20, 30]) {
        folder.write(name, format!("main;work {count}\n"));
        folder.backdate(name);
    }
    folder
}

/// Three runs with a total of 15, which start one after another.
fn add_dated_runs(folder: &Folder) {
    std::fs::create_dir(folder.path("dated")).unwrap();
    for start in 1..4 {
        let mut tree = CallTreeBuilder::new(Mode::TimeFlame).unwrap();
        tree.add(["main"], [5]).unwrap();
        let mut run = tree.build().unwrap();
        run.metadata_mut().set_start_nanos(start);
        run.write(folder.path(&format!("dated/{start}"))).unwrap();
    }
}

#[test]
fn a_pprof_file_made_of_dated_runs_is_not_counted() {
    let folder = folder();
    add_dated_runs(&folder);
    folder.ok("convert dated --to pprof -o dated/all.pb.gz");
    assert_eq!(folder.total("dated"), 15);
}

#[test]
fn a_folder_does_not_count_what_was_made_of_it() {
    let folder = folder();
    assert_eq!(folder.total("d"), 60);
    for line in [
        "merge d -o d/merged.bin",
        "merge d -o d/total.bin",
        "convert d --to pprof -o d/all.pb.gz",
        "pack d -o d/all.bin --label commit=1",
    ] {
        (0..2).for_each(|_| _ = folder.ok(line));
        assert_eq!(folder.total("d"), 60, "{line}");
    }
    assert_eq!(folder.total("d --where commit=1"), 60);
    folder.write("d/r3.prof", "main;work 1\n");
    assert_eq!(folder.total("d"), 61);
}

#[test]
fn merges_and_packs_of_other_runs_count() {
    let folder = folder();
    folder.write("e/r0.prof", "main;work 7\n");
    folder.ok("merge e e e -o d/shard.bin");
    folder.ok("pack e -o d/shard.pack");
    folder.ok("merge e -o e/merged.bin");
    folder.write("d/copy.prof", folder.bytes("d/r0.prof"));
    folder.write("d/shard/merged.bin", folder.bytes("e/merged.bin"));
    assert_eq!(folder.total("d"), 60 + 21 + 7 + 10 + 7);
}

#[test]
fn a_pack_of_packs_counts_once() {
    let folder = folder();
    std::fs::create_dir(folder.path("shards")).unwrap();
    folder.ok("pack d/r0.prof d/r1.prof -o shards/1.bin");
    folder.ok("pack d/r2.prof -o shards/2.bin");
    folder.ok("pack shards -o shards/all.bin");
    assert_eq!(folder.total("shards"), 60);
}

#[test]
fn a_merge_that_holds_an_unknown_part_of_the_inputs_is_refused() {
    let folder = folder();
    folder.ok("merge d/r0.prof d/r2.prof -o d/merged.bin");
    assert!(folder.error("show d").contains("d/merged.bin is an earlier merge"));

    add_dated_runs(&folder);
    folder.ok("merge dated/1 dated/3 dated/3 dated/3 -o dated/some");
    assert!(folder.error("show dated").contains("seems to hold dated/1"));
}

#[test]
fn a_wildcard_that_matches_the_output_may_be_repeated() {
    for command in ["merge", "pack", "merge --to folded", "merge --hide main", "pack --label a=b"] {
        for (runs, total) in [(RUNS, 60), ("d/r0.prof", 10)] {
            let folder = folder();
            folder.ok(&format!("{command} {runs} -o d/all.prof"));
            folder.ok(&format!("{command} d/all.prof {runs} -o d/all.prof"));
            assert_eq!(folder.total("d/all.prof"), total, "{command}");
            folder.write("d/r3.prof", "main;work 1\n");
            folder.ok(&format!("{command} d/all.prof {runs} d/r3.prof -o d/all.prof"));
            assert_eq!(folder.total("d/all.prof"), total + 1, "{command}");
        }
    }
}

#[test]
fn a_batch_is_appended_once() {
    let folder = folder();
    for commit in [1, 1, 2] {
        folder.ok(&format!("pack d --append p --label commit={commit}"));
    }
    assert_eq!(folder.total("p"), 120);
}

#[test]
fn a_file_that_is_named_again_on_purpose_counts_again() {
    let folder = folder();
    assert_eq!([folder.total("d/r0.prof ./d/r0.prof"), folder.total("d d")], [20, 120]);
    for command in ["merge", "pack"] {
        folder.ok(&format!("{command} d/r0.prof -o {command}.bin"));
        (0..2).for_each(|_| {
            _ = folder.ok(&format!("{command} {command}.bin d/r0.prof -o {command}.bin"))
        });
        assert_eq!(folder.total(&format!("{command}.bin")), 30);
    }
}

#[cfg(unix)]
#[test]
fn a_file_that_is_reached_in_two_ways_counts_once() {
    let folder = folder();
    std::os::unix::fs::symlink("r2.prof", folder.path("d/latest")).unwrap();
    std::os::unix::fs::symlink("d", folder.path("current")).unwrap();
    for inputs in ["d", ".", "current d", "d d/r1.prof", &format!("d/latest {RUNS}")] {
        assert_eq!(folder.total(inputs), 60, "{inputs}");
    }
    assert_eq!(folder.total("d/latest"), 30);
    assert!(folder.ok("show d --runs").contains("d/r2.prof"));
}
