use profdata_convert::{Loader, Place};
use profdata_core::Mode;

use crate::support::*;

const DUMP: &str = "\
opcode[SEND].specializable : 1
    opcode[SEND].specialization.hit : 3
    opcode[SEND].execution_count : 5
opcode[SEND].pair_count[NOP] : 4
    opcode[NOP].execution_count : 4
Frames pushed: 2
Some new counter: 6
Object frees: 9
";

fn rows_of(mode: Mode, text: &str) -> Vec<String> {
    rows(&read_with(Loader::new().mode(mode), text))
}

#[test]
fn one_dump_gives_three_modes() {
    let text = &format!("tests: 7\nSpecialization stats:\n{DUMP}exit code: 1\nbye\n");
    assert_eq!(rows_of(Mode::Bytecode, text), ["NOP 4", "SEND 5"]);
    assert_eq!(rows_of(Mode::BytecodePairs, text), ["SEND|NOP 4"]);
    assert_eq!(rows_of(Mode::Counters, text), [" 1 3 2 6 9"]);
    assert_robust(Loader::new(), text);
}

#[test]
fn dumps_add_up_and_flags_stay_flags() {
    assert_eq!(rows_of(Mode::Counters, &format!("{DUMP}next\n{DUMP}")), [" 1 6 4 12 18"]);
}

#[test]
fn damage_is_named() {
    assert_eq!(fault(Loader::new(), DUMP.replace(": 5", ": five")).0, Place::Line(3));
    assert_eq!(fault(Loader::new(), DUMP.replace("Frames", "oops\nFrames")).0, Place::Line(6));
    assert!(fault(Loader::new(), DUMP.split("Frames").next().unwrap()).1.contains("cut short"));
}

#[test]
fn too_many_counters_are_refused() {
    let keys = String::from_iter((0..270_000).map(|at| format!("{at}: 1\n")));
    let text = DUMP.replace("Object", &(keys + "Object"));
    assert_eq!(fault(Loader::new(), text).1, "it is past the limit of 262144 counters");
}
