//! `pack --append`.

use std::fs;
use std::process::Stdio;

use crate::support::Folder;

fn folder() -> Folder {
    Folder::with(&[("a", "main;parse 3\n"), ("b", "main;eval 5\nidle 1\n"), ("c", "main 7\n")])
}

/// Each run's source, with its label `n`.
fn runs(folder: &Folder, name: &str) -> Vec<String> {
    let packs = profdata_core::Pack::read_all(folder.path(name)).unwrap();
    let title = |run: &profdata_core::Run| {
        format!("{}{}", run.source(), run.metadata().label("n").unwrap_or_default())
    };
    packs[0].runs().iter().map(title).collect()
}

fn bytes(folder: &Folder, name: &str) -> Vec<u8> {
    fs::read(folder.path(name)).unwrap()
}

#[test]
fn appends_and_compaction_keep_the_order_and_the_labels() {
    let folder = folder();
    assert_eq!(folder.expect(0, "pack c --append p --label n=1").1, "");
    folder.ok("pack b a c b --append p --label n=2 -j 4");
    folder.ok("pack a --append p");
    let (order, before) = (["c1", "b2", "a2", "c2", "b2", "a"], bytes(&folder, "p"));
    assert_eq!(runs(&folder, "p"), order);
    folder.ok("pack p -o p -j 4");
    assert_eq!(runs(&folder, "p"), order);
    assert!(bytes(&folder, "p").len() < before.len());
    assert_eq!(folder.total("p"), 32);

    folder.ok("pack p --append q --label m=1");
    assert_eq!(folder.total("q --where m=1"), 32);
    assert!(folder.error("pack p --append q --label n=3").contains("already labelled n=1"));
}

#[test]
fn a_plain_file_stays_the_first_run() {
    let folder = folder();
    folder.ok("merge a -o p");
    folder.ok("pack b --append p");
    folder.ok("pack p -o p");
    assert_eq!(runs(&folder, "p"), ["p", "b"]);
}

#[test]
fn the_pack_is_not_added_to_itself() {
    let folder = Folder::with(&[("d/a", "main 3\n")]);
    folder.ok("pack d --append d/p");
    let said = folder.expect(0, "pack d --append ./d/p").1;
    assert!(said.contains("is not added to itself"), "{said}");
    assert!(folder.expect(0, "pack d/p --append d/p").1.contains("nothing was added"));
    assert_eq!(folder.total("d/p"), 6);
}

#[test]
fn a_torn_tail_is_cut_off_aloud() {
    let folder = folder();
    folder.ok("pack a --append p");
    let whole = bytes(&folder, "p").len();
    folder.ok("pack b --append p");
    let both = bytes(&folder, "p");
    for length in [whole + 1, whole + 39, whole + 40, both.len() - 1] {
        folder.write("p", &both[..length]);
        let said = folder.expect(0, "pack c --append p").1;
        assert!(said.contains(&format!("p had a torn tail: {} bytes", length - whole)), "{said}");
        assert_eq!(runs(&folder, "p"), ["a", "c"]);
    }
}

#[test]
fn a_refused_append_changes_nothing() {
    let folder = folder();
    folder.write("bad", "\0\0\0");
    folder.ok("pack a b -o good");
    let good = bytes(&folder, "good");
    let mut holed = good.repeat(2);
    holed[good.len() + 50..].fill(0);
    let cases: [(&[u8], &str, &str); 7] = [
        (b"main 1\n", "a", "not a profdata record"),
        (&good[..good.len() - 1], "a", "cut short"),
        (&[&good[..], &[0; 64]].concat(), "a", "not a profdata record"),
        (&holed, "a", "checksum"),
        (&good, "a --mode time-flame", "holds time-flame, but p holds stacks"),
        (&good, "a --metric hits,samples", "measures hits"),
        (&good, "a bad", "bad"),
    ];
    for (content, inputs, reason) in cases {
        folder.write("p", content);
        let said = folder.error(&format!("pack {inputs} --append p"));
        assert!(said.contains(reason), "{said}");
        assert_eq!(bytes(&folder, "p"), content);
    }
    folder.error("pack bad --append new");
    assert!(!folder.path("new").exists());
    folder.error("pack a --append -");
    folder.error("pack a --append p -o q");
}

#[test]
fn appends_beside_other_writers_lose_no_run() {
    let folder = folder();
    folder.ok("pack a -o p");
    let lines = ["pack b --append p", "pack p -o p", "pack p c -o p", "pack a --append p"];
    let start = |line: &&str| folder.command(line).stderr(Stdio::null()).spawn().unwrap();
    for mut writer in Vec::from_iter(lines.repeat(4).iter().map(start)) {
        assert!(writer.wait().unwrap().success());
    }
    assert_eq!((runs(&folder, "p").len(), folder.total("p")), (13, 3 + 4 * 16));
}
