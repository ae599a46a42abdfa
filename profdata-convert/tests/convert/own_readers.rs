//! Formats that a program adds.

use std::io::Read;

use profdata_convert::reader::{Fault, LabelsId, Lines, Reader, Reading, StackId};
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
    assert!(matches!(error, Error::InvalidForReader { place: Place::Line(3), .. }));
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
