//! Formats that a program adds.

use std::fs;
use std::io::{ErrorKind, Read};

use profdata_convert::reader::{Counted, Fault, LabelsId, Lines, Reader, Reading, StackId};
use profdata_convert::{Error, Loader, Place, Source};
use profdata_core::{CoverageBuilder, Metric, Mode, Unit};

use crate::support::{gzip, load, read, read_with, rows};

/// After its title, each line is a stack of one-letter names, and its opcode is the last.
const LETTERS: Reader = Reader::text("letters", |head| head.starts_with(b"letters 1"), letters);

fn letters(text: &mut dyn Read, reading: &mut Reading) -> Result<(), Fault> {
    let mut lines = Lines::new(text);
    while let Some((number, line)) = lines.next_filled()? {
        if line == b"letters 1" {
            continue;
        } else if !line.iter().all(u8::is_ascii_alphabetic) {
            return Err(Fault::at_line(number, "not letters"));
        }
        let mut run = reading.run(Mode::Stacks);
        let samples = run.metric(&Metric::new("samples", Unit::COUNT));
        let stack = line.chunks(1).fold(StackId::ROOT, |caller, name| {
            let frame = run.named_frame(name);
            run.call(caller, frame)
        });
        let row = run.stack_row(stack, LabelsId::NONE);
        run.add(row, samples, 1);

        let mut run = reading.run(Mode::Bytecode);
        run.metric(&Metric::new("count", Unit::COUNT));
        let row = run.table_row(&line[line.len() - 1..], "");
        run.add_all(row, [1]);
    }
    Ok(())
}

#[test]
fn an_added_format_is_decoded_and_merges_with_the_built_in_ones() {
    let own = gzip("\u{feff}letters 1\r\nab\r\nab\r\nb\r\n".as_bytes());
    let loader = Loader::new().reader(LETTERS);
    let opcodes = read_with(loader.clone().mode(Mode::Bytecode), &own);
    assert_eq!((rows(&opcodes), opcodes.metadata().runs()), (vec!["b 3".to_owned()], 1));

    let sources = [Source::bytes("own", own), Source::bytes("folded", b"a;b 5\n".to_vec())];
    let merged = loader.mode(Mode::Stacks).load(&sources).unwrap();
    assert_eq!(rows(&merged.profiles()[0]), ["a|b 7", "b 1"]);
}

#[test]
fn an_added_reader_comes_first_and_can_be_forced() {
    assert_eq!(rows(&read("letters 1\n")), ["letters 1"]);
    assert!(load(Loader::new().reader(LETTERS), "letters 1\n").is_err());
    assert_eq!(
        rows(&read_with(Loader::new().read_as(LETTERS).mode(Mode::Stacks), "xy")),
        ["x|y 1"]
    );
}

#[test]
fn an_input_that_an_added_reader_refuses_is_named_and_contributes_nothing() {
    let sources = [("bad", "letters 1\na\n?\n"), ("good", "letters 1\nb\n")];
    let sources = sources.map(|(name, text)| Source::bytes(name, text.into()));
    let loader = Loader::new().reader(LETTERS).mode(Mode::Stacks).threads(1.try_into().unwrap());
    let loaded = loader.keep_going(true).load(&sources).unwrap();
    assert_eq!(rows(&loaded.profiles()[0]), ["b 1"]);
    let [error] = loaded.notes().skipped() else { panic!() };
    assert!(matches!(error, Error::Invalid { format: "letters", place: Place::Line(3), .. }));
    assert_eq!(error.to_string(), "bad: line 3: bad letters input: not letters");
}

#[test]
fn a_reader_may_add_a_built_profile() {
    let bitmap = Reader::whole(
        "bitmap",
        |head| head.starts_with(b"\xb1"),
        |bytes, reading| {
            let mut coverage = CoverageBuilder::new();
            (1..)
                .zip(&bytes[1..])
                .for_each(|(line, &hits)| coverage.add_line("a.c", line, hits.into()));
            reading.add_profile(&coverage.build())
        },
    );
    let profile = read_with(Loader::new().reader(bitmap), b"\xb1\x02\x00");
    assert_eq!(profile, read("SF:a.c\nDA:1,2\nDA:2,0\nend_of_record\n"));
}

/// Its one line names a file of letters.
const INDEX: Reader = Reader::whole("index", |head| head.starts_with(b"see "), index);

fn index(line: &[u8], reading: &mut Reading) -> Result<(), Fault> {
    letters(&mut reading.open_beside(str::from_utf8(&line[4..]).unwrap())?, reading)
}

#[test]
fn a_reader_opens_files_beside_its_input_and_none_outside() {
    let outer = tempfile::tempdir().unwrap();
    let (folder, outside) = (outer.path().join("run"), outer.path().join("outside"));
    fs::create_dir_all(folder.join("parts")).unwrap();
    fs::write(folder.join("parts/1.gz"), gzip(b"ab\nab\n")).unwrap();
    fs::write(&outside, "x\n").unwrap();
    let loader = Loader::new().reader(INDEX).mode(Mode::Stacks);
    let naming = |name: &str| {
        fs::write(folder.join("index"), format!("see {name}")).unwrap();
        Source::file(folder.join("index"))
    };
    let refusal = |source| match loader.load(&[source]) {
        Err(Error::Read { cause, .. }) => cause.kind(),
        other => panic!("{other:?}"),
    };

    assert_eq!(rows(&loader.load(&[naming("parts/1.gz")]).unwrap().profiles()[0]), ["a|b 2"]);
    assert_eq!(refusal(naming("../outside")), ErrorKind::PermissionDenied);
    assert_eq!(refusal(naming(outside.to_str().unwrap())), ErrorKind::PermissionDenied);
    assert_eq!(refusal(naming("parts")), ErrorKind::InvalidInput);
    assert_eq!(refusal(naming("parts/2.gz")), ErrorKind::NotFound);
    assert_eq!(refusal(Source::bytes("index", b"see parts/1.gz".to_vec())), ErrorKind::NotFound);
    #[cfg(unix)]
    {
        std::os::unix::fs::symlink(&outside, folder.join("link")).unwrap();
        assert_eq!(refusal(naming("link")), ErrorKind::PermissionDenied);
    }
}

#[test]
fn a_reader_knows_its_path_and_the_options() {
    let echo = Reader::whole(
        "echo",
        |_| true,
        |_, reading| {
            let name = reading.path().unwrap().file_name().unwrap();
            let options = (reading.threads(), reading.keeps_going(), reading.named_mode());
            reading.warn(format!("{name:?} {options:?} {:?}", reading.named_metric()));
            letters(&mut &b"a"[..], reading)
        },
    );
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("in"), "?").unwrap();
    let loader = Loader::new().reader(echo).mode(Mode::Stacks).metric(["samples"]).keep_going(true);
    let loaded = loader
        .threads(3.try_into().unwrap())
        .load(&[Source::file(folder.path().join("in"))])
        .unwrap();
    let [warning] = loaded.notes().warnings() else { panic!() };
    assert!(warning.ends_with(r#": "in" (3, true, Some(Stacks)) ["samples"]"#), "{warning}");
}

#[test]
fn what_an_added_reader_keeps_in_counted_collections_is_limited() {
    let hoarder = Reader::text(
        "hoarder",
        |_| true,
        |text, _| {
            let (mut lines, mut kept) = (Lines::new(text), Vec::new());
            while lines.next_filled()?.is_some() {
                kept.push(Counted::from(Vec::<u8>::with_capacity(16 << 20)));
            }
            Ok(())
        },
    );
    let line = format!("{}\n", "x".repeat(1 << 18));
    let error = load(Loader::new().read_as(hoarder), line.repeat(200)).unwrap_err();
    assert!(error.to_string().contains("needs memory past the limit"), "{error}");
}
