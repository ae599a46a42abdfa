use profdata_convert::{Format, Loader, Place};
use profdata_core::{Mode, TableBuilder};

use crate::support::*;

const PROGRAM: &str = "\
total_cycles        100% 8
mul               75.00% 6
pad               25.00% 2
";
const PROCEDURES: &str = "\
procedure: ::sum
total_cycles        100% 5
mul               60.00% 3
pad               40.00% 2
procedure: ::main
total_cycles        100% 3
mul              100.00% 3
";

#[test]
fn both_layouts_are_written_as_they_were_read() {
    assert_eq!(rows(&read(PROGRAM)), ["mul 6", "pad 2"]);
    assert_eq!(rows(&read(PROCEDURES)), ["mul|::main 3", "mul|::sum 3", "pad|::sum 2"]);
    for text in [PROGRAM, PROCEDURES] {
        assert_eq!(exported(&read(text), Format::Miden), (text.into(), vec![]));
        assert_eq!(read(format!("running 2\n{text}exit 0\n")), read(text));
        assert_robust(Loader::new(), text);
    }
}

#[test]
fn two_views_of_one_execution_count_once() {
    assert_eq!(read(format!("{PROGRAM}{PROCEDURES}")), read(PROCEDURES));
}

#[test]
fn rows_must_reach_the_total() {
    let (place, reason) = fault(Loader::new(), PROGRAM.replace("% 6", "% 5"));
    assert_eq!((place, &*reason), (Place::Line(1), "the rows add up to 7, but total_cycles is 8"));
    assert_eq!(fault(Loader::new(), PROGRAM.replace("% 6", "% six")).0, Place::Line(2));
    assert_eq!(fault(Loader::new(), format!("{PROCEDURES}procedure: f")).0, Place::Line(8));
}

#[test]
fn no_name_forges_a_line() {
    let mut builder = TableBuilder::new(Mode::Bytecode).unwrap();
    for name in ["total_cycles", "procedure: f", "a 1% 1\nb"] {
        builder.add([name], [2]).unwrap();
    }
    let (bytes, losses) = exported(&builder.build().unwrap(), Format::Miden);
    assert_eq!(rows(&read(bytes)), ["_procedure: f 2", "_total_cycles 2", "a 1% 1\\nb 2"]);
    assert_eq!(losses, ["the exact spelling of some names"]);
}
