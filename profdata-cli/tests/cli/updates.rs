//! Updates in place lose nothing.

use std::fs;
use std::process::Stdio;

use profdata_core::{Mode, ProfileData, TableBuilder};

use crate::support::Folder;

fn folder() -> Folder {
    Folder::with(&[("a", "main;parse 3\n"), ("b", "main;eval 5\nidle 1\n")])
}

fn table(mode: Mode, count: i64) -> ProfileData {
    let mut table = TableBuilder::new(mode).unwrap();
    table.add(["Add"], [count]).unwrap();
    table.build().unwrap()
}

fn bytes_of(profiles: &[ProfileData]) -> Vec<u8> {
    let mut bytes = Vec::new();
    ProfileData::write_to(profiles, &mut bytes).unwrap();
    bytes
}

/// A plain record that is `index` of `count`, as a later release might write it.
fn record(mode: u8, (index, count): (u16, u16), body: &[u8]) -> Vec<u8> {
    let length = (body.len() as u64).to_le_bytes();
    let mut header = [b"\x89PRFDAT\n\x02\0", &[mode, 0][..]].concat();
    header.extend([index.to_le_bytes(), count.to_le_bytes()].concat());
    header.extend([length, length].concat());
    header.extend(crc32fast::hash(body).to_le_bytes());
    header.extend(crc32fast::hash(&header).to_le_bytes());
    [&header, body].concat()
}

/// The sections of a table too small to be compressed.
fn opcode_body(count: i64) -> Vec<u8> {
    let file = bytes_of(&[table(Mode::Bytecode, count)]);
    assert_eq!(file[11], 0);
    file[40..].to_vec()
}

fn holds(folder: &Folder, name: &str, part: &[u8]) -> bool {
    fs::read(folder.path(name)).unwrap().windows(part.len()).any(|each| each == part)
}

#[test]
fn where_selects_among_the_new_inputs() {
    let folder = folder();
    folder.ok("pack a -o K.bin --label c=1");
    folder.ok("pack K.bin b -o K.bin --label c=2 --where c=2");
    assert_eq!([1, 2].map(|c| folder.total(&format!("K.bin --where c={c}"))), [3, 6]);

    let said = folder.expect(0, "pack K.bin b -o K.bin --label c=3 --where c=9").1;
    assert!(said.contains("nothing was added: no new run or sample is labelled c=9"), "{said}");
    assert_eq!(folder.total("K.bin"), 9);
}

#[test]
fn shaping_acts_on_the_new_inputs() {
    for command in ["merge", "pack"] {
        let folder = folder();
        folder.ok(&format!("{command} a -o t.bin --invert"));
        folder.ok(&format!("{command} t.bin b -o t.bin --invert --focus eval"));
        folder.ok(&format!("{command} b t.bin -o t.bin --hide main|eval|parse --focus idle"));
        assert_eq!(
            folder.ok("convert t.bin --to folded -o -"),
            "eval;main 5\nidle 1\nparse;main 3\n"
        );
    }
}

#[test]
fn mode_metric_and_format_leave_the_total_whole() {
    let folder = folder();
    let both = bytes_of(&[table(Mode::Bytecode, 2), table(Mode::Typecheck, 7)]);
    ["t.bin", "new.bin"].iter().for_each(|name| folder.write(name, &both));
    folder.ok("merge t.bin new.bin -o t.bin --mode bytecode");
    folder.ok("merge t.bin new.bin -o t.bin --metric count");
    assert_eq!(folder.total("t.bin --mode bytecode"), 6);
    assert_eq!(folder.total("t.bin --mode typecheck"), 7);

    folder.ok("merge a -o s.bin");
    folder.ok("merge s.bin b -o s.bin --from folded");
    assert_eq!(folder.total("s.bin"), 9);

    folder.write("two", "main 1 2\n");
    folder.ok("merge two -o d.bin");
    assert!(folder.error("merge d.bin two -o d.bin --metric after").contains("left as it is"));
    assert_eq!(folder.total("d.bin --metric before"), 1);
}

#[test]
fn a_total_in_text_is_read_in_the_named_mode() {
    let folder = folder();
    folder.ok("merge a b -o a --to folded --mode time-flame --focus eval");
    assert_eq!(folder.read("a"), "main;eval 5\nmain;parse 3\n");
}

#[test]
fn a_rewrite_that_drops_something_must_be_forced() {
    let folder = folder();
    folder.ok("pack a -o K.bin --label c=1");
    folder.ok("pack K.bin b -o K.bin --label c=2");
    for option in ["--where c=2", "--focus eval", "--invert"] {
        assert!(folder.error(&format!("pack K.bin -o K.bin {option}")).contains("for good"));
    }
    assert_eq!(folder.total("K.bin"), 9);
    folder.ok("pack K.bin -o K.bin --where c=2 --force");
    assert_eq!(folder.total("K.bin"), 6);
}

#[test]
fn a_damaged_total_is_replaced_only_by_its_salvage() {
    let one = bytes_of(&[table(Mode::Bytecode, 2)]);
    let mut flipped = one.clone();
    flipped[45] ^= 1;
    for (damaged, salvaged) in [(flipped.clone(), None), ([&flipped[..], &one].concat(), Some(2))] {
        for command in ["merge", "pack"] {
            let folder = folder();
            folder.write("new.bin", &one);
            folder.write("t.bin", &damaged);
            let said = folder.error(&format!("{command} t.bin new.bin -o t.bin --keep-going"));
            assert!(said.contains("t.bin is left as it is") && said.contains("checksum"), "{said}");
            assert_eq!(fs::read(folder.path("t.bin")).unwrap(), damaged);

            let status = if salvaged.is_some() { 0 } else { 2 };
            folder.expect(status, &format!("{command} t.bin -o t.bin --keep-going"));
            match salvaged {
                Some(total) => assert_eq!(folder.total("t.bin"), total),
                None => assert_eq!(fs::read(folder.path("t.bin")).unwrap(), damaged),
            }
        }
    }
}

#[test]
fn first_updates_of_a_missing_total_take_turns() {
    let folder = folder();
    folder.error("merge t.bin a -o t.bin");
    folder.error("merge t.bin gone -o t.bin --keep-going");
    assert_eq!(folder.files(), 2);
    let start =
        |_| folder.command("merge t.bin a -o t.bin --keep-going").stderr(Stdio::null()).spawn();
    for child in Vec::from_iter((0..8).map(start)) {
        assert!(child.unwrap().wait().unwrap().success());
    }
    assert_eq!(folder.total("t.bin"), 24);
}

#[test]
fn an_unknown_mode_is_named_and_kept() {
    let folder = folder();
    let later = b"what a later mode holds";
    folder.write("t.bin", [record(1, (0, 2), &opcode_body(2)), record(77, (1, 2), later)].concat());
    folder.write("new.bin", bytes_of(&[table(Mode::Bytecode, 5)]));
    let said = folder.expect(0, "show t.bin").1;
    assert!(said.contains("t.bin: mode 77 is from a newer profdata, and is skipped"), "{said}");
    let [read] = &ProfileData::read_all(folder.path("t.bin")).unwrap()[..] else { panic!() };
    assert_eq!(Vec::from_iter(read.metadata().unknown_modes()), [77]);

    for line in ["merge t.bin new.bin", "pack t.bin new.bin --mode bytecode", "merge t.bin --force"]
    {
        folder.ok(&format!("{line} -o t.bin"));
        assert!(holds(&folder, "t.bin", &record(77, (0, 1), later)), "{line}");
    }
    assert_eq!(folder.total("t.bin"), 12);
    assert!(
        folder.error("convert t.bin --to starlark -o t.bin --force").contains("newer profdata")
    );

    let said = folder.expect(0, "merge t.bin -o t.bin --mode bytecode --force --to native").1;
    assert!(said.contains("lacks mode 77") && !holds(&folder, "t.bin", later), "{said}");
}

#[test]
fn an_unknown_section_survives_an_update() {
    let folder = folder();
    let with_section =
        |required| record(1, (0, 1), &[&[99, required, 1, 7], &opcode_body(2)[..]].concat());
    folder.write("t.bin", with_section(0));
    folder.write("new.bin", bytes_of(&[table(Mode::Bytecode, 5)]));
    (0..2).for_each(|_| _ = folder.ok("merge t.bin new.bin -o t.bin"));
    assert!(holds(&folder, "t.bin", &with_section(0)));
    assert_eq!(folder.total("t.bin"), 12);
    assert!(folder.error("merge t.bin -o t.bin").contains("data from a newer profdata"));

    // A required section makes one record unreadable, and even a salvage keeps it.
    folder.write("t.bin", [with_section(1), bytes_of(&[table(Mode::Typecheck, 7)])].concat());
    assert!(folder.error("show t.bin").contains("section 99"));
    assert_eq!(folder.total("t.bin --mode typecheck"), 7);
    assert_eq!(folder.total("t.bin --keep-going"), 7);
    folder.ok("merge t.bin -o t.bin --keep-going");
    assert!(holds(&folder, "t.bin", &with_section(1)));
}

#[test]
fn a_closed_pipe_costs_no_other_output() {
    let folder = folder();
    for line in ["render a --csv - --flame f.svg", "diff a b --flame - --csv f.svg"] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        assert!(folder.command(line).stdout(writer).status().unwrap().success());
        assert!(folder.read("f.svg").contains("parse"));
        fs::remove_file(folder.path("f.svg")).unwrap();
    }
}

#[cfg(unix)]
#[test]
fn a_bad_link_in_a_folder_is_a_bad_input() {
    let folder = Folder::with(&[("runs/a", "main 3\n"), ("runs/z", "main 4\n")]);
    for (target, link) in [("nowhere", "runs/dangling"), (".", "runs/loop"), ("x", "runs/.#lock")] {
        std::os::unix::fs::symlink(target, folder.path(link)).unwrap();
    }
    assert!(folder.error("show runs").contains("runs/dangling"));
    assert_eq!(folder.total("runs --keep-going"), 7);
    for line in ["verify runs", "verify runs --keep-going"] {
        let (sound, bad) = folder.expect(2, line);
        assert_eq!(sound.lines().count(), 2);
        assert!(
            bad.contains("runs/dangling") && bad.contains("runs/loop") && !bad.contains("lock")
        );
    }
}

#[test]
fn verify_names_each_damaged_part_when_it_keeps_going() {
    let folder = folder();
    let one = bytes_of(&[table(Mode::Bytecode, 2)]);
    folder.write("t.bin", [&one[..], &vec![0; 200_000], &one, &one[..50]].concat());
    let said = folder.error("verify t.bin --keep-going");
    let torn = format!("at byte {}: the record is cut short", 2 * one.len() + 200_000);
    assert!(said.contains("not a profdata record") && said.contains(&torn), "{said}");
    assert_eq!(folder.total("t.bin --keep-going"), 4);
}
