use profdata_convert::{Format, Loader, Place};
use profdata_core::{Mode, Unit};

use crate::support::*;

const CALL_GRAPHS: &str = "\
# ========
# cmdline : perf record -g sh -c true
exit
# ========
#
web 2 worker 41/43 [001] 7.000100:        250 cpu-clock:pppH:
\t            11cf mix+0x8 (inlined)
\t            11cf Box<void (int)>::operator()(int) const+0x68 (/opt/a (1)/web (deleted))
\t    7f0000001000 [unknown] ([unknown])

tmux: server    44 7.000200:        500 cpu-clock:pppH:
\tffffffff81000000 schedule ([kernel.kallsyms])

tmux: server    44 7.000300:       1000 cpu-clock:pppH:

";

fn sorted_rows(text: &str) -> Vec<String> {
    let mut rows = rows(&read(text));
    rows.sort();
    rows
}

#[test]
fn call_graphs_become_stacks_labelled_with_their_command() {
    let expected =
        [" 1000 1", "[unknown]|Box<void (int)>::operator()(int) const|mix 250 1", "schedule 500 1"];
    assert_eq!(sorted_rows(CALL_GRAPHS), expected);
    assert_eq!(sorted_rows(&CALL_GRAPHS.replace('\t', "        ")), expected);
    assert_eq!(read(CALL_GRAPHS).metrics()[0].unit(), &Unit::NANOSECONDS);
    assert_robust(Loader::new(), CALL_GRAPHS);

    let worker = read_with(Loader::new().where_label("comm", "web 2 worker"), CALL_GRAPHS);
    assert_eq!(worker.total("cpu-clock"), Some(250));
    assert_eq!(read_with(Loader::new().mode(Mode::TimeFlame), CALL_GRAPHS).mode(), Mode::TimeFlame);
}

#[test]
fn each_event_is_a_metric_and_a_tracepoint_counts_its_samples() {
    let text = "
              dd     7 [000] 1.5:         30 cycles:u:            401000 copy+0x1 (/bin/dd)
              dd     7 [000] 1.6: PERF_RECORD_EXIT(7:7):(6:6)
              dd     7 [000] 1.7: raw_syscalls:sys_exit: NR 0 = 512
              dd     7 [000] 1.8:          2 page-faults:      7f0000002000           401000 copy+0x1 (/bin/dd)
";
    assert_eq!(sorted_rows(text), [" 0 1 0", "copy 30 0 2"]);
    assert_eq!(read(text).total("raw_syscalls:sys_exit"), Some(1));
    assert_eq!(read(text).total("samples"), None);
}

#[test]
fn a_metric_is_named_for_what_its_event_counts() {
    for (event, name) in [
        ("cpu-clock/freq=99/u", "cpu-clock"),
        ("cpu_core/cycles:P/", "cycles"),
        ("cpu_core/r3c/", "cpu_core/r3c/"),
        ("cpu_atom/event=0x3c/", "cpu_atom/event=0x3c/"),
        ("cpu/event=0x3c,period=9/k", "cpu/event=0x3c/"),
    ] {
        assert_eq!(read(format!("a 1 1.0: 9 {event}:\n")).total(name), Some(9), "{event}");
    }
}

#[test]
fn a_message_before_the_samples_is_no_event() {
    let (_, reason) = fault(Loader::new(), "addr2line: no debug data\na 1 1.0: 1 cycles:\n");
    assert!(reason.contains("addr2line"), "{reason}");
}

#[test]
fn any_field_may_be_left_out() {
    for (text, expected) in [
        ("app 2    1001001 cycles:\n\t            11cf\n", "0x11cf 1001001 1"),
        ("app 12345 cycles:\n\t            11cf f(int)\n", "f(int) 1 1"),
        ("app 12345/12345\n\t            11cf f\n\t            1200 main\n", "main|f 1"),
        ("\n\t            11cf f\n\n\n\t            11d0 f\n", "f 2"),
        ("           401000 f (/bin/app)\n           401001 f (/bin/app)\n", "f 2"),
    ] {
        assert_eq!(sorted_rows(text), [expected], "{text}");
    }
}

#[test]
fn source_lines_belong_to_the_frame_above() {
    let text = "a 1 1.0: 1 cycles:\n\t10 f+0x1\n  f.h:3 (inlined)\n\t10 main+0x1 (/a)\n  a[10]\n";
    let profile = read(text);
    let stack = profile.as_tree().unwrap().stacks().next().unwrap();
    let [main, f] = stack.frames()[..] else { panic!("expected two frames") };
    assert_eq!((main.module(), main.file()), (Some("/a"), None));
    assert_eq!((f.file(), f.line(), f.is_inlined()), (Some("f.h"), Some(3), true));
}

#[test]
fn bad_lines_are_named() {
    for bad in [
        "\tmain (/a)",
        "stray",
        "Warning:",
        "a 1 2.0: cycles:",
        "a 1 2.0: 99999999999999999999 cycles:",
    ] {
        let text = format!("a 1 1.0: 1 cycles:\n\t10 f (/a)\n{bad}\n");
        assert_eq!(fault(Loader::new(), text).0, Place::Line(3), "{bad}");
    }
    assert_eq!(fault(Loader::new().format(Format::PerfScript), "hello\n").0, Place::End);
}

#[test]
fn a_cut_frame_is_an_error() {
    let text = "a 1 1.0: 1 cycles:\n\t10 main (/a)\n\na 1 2.0: 1 cycles:\n\t10 ma";
    assert_eq!(cut_short(Loader::new(), text).0, "the last sample is incomplete");
}

/// Events first appear late, one sample is longer than any buffer, and the last is cut short.
#[test]
fn one_large_input_reads_the_same_on_any_number_of_threads() {
    let name = "n".repeat(400);
    let sample = |at: usize| {
        let event = if at < 5_000 { 0 } else { 9_000 - at / 100 };
        let depth = if at == 6_000 { 1_000 } else { at % 5 };
        let frames = (0..depth).map(|level| format!("\t10 {name}{} (/a)\n", (at + level) % 7));
        let text = format!("c{} 1 1.0: {at} e{event}:\n{}", at % 3, String::from_iter(frames));
        (text + &"\n".repeat(at % 2)).replace('\n', ["\n", "\r\n", "\n", "\r", "\n"][at / 3 % 5])
    };
    let text = String::from_iter((0..8_000).map(sample));
    let [alone, shared] = [1, 3].map(|threads| Loader::new().threads(threads.try_into().unwrap()));

    let cut = format!("{text}c 1 2.0: 1 e0:\n\t10 ma");
    let [expected, found] = [&alone, &shared].map(|loader| cut_short(loader.clone(), &cut).1);
    assert_eq!(found.profiles(), expected.profiles());
    assert_eq!(found.profiles()[0].total("e0"), Some(4_999 * 5_000 / 2 + 1));
    assert_eq!(found.notes().losses(), expected.notes().losses());

    for bad in ["c 1 2.0: e0:", "\n\t10 stray (/a)"] {
        let bad = format!("{text}{bad}\n{}", String::from_iter((0..1_000).map(sample)));
        assert_eq!(fault(shared.clone(), &bad), fault(alone.clone(), &bad));
    }
}

#[test]
fn folded_stacks_with_colons_are_not_claimed() {
    assert_eq!(rows(&read("main;step 1 2.5: load: x 3\n")), ["main|step 1 2.5: load: x 3"]);
}

#[test]
fn a_padded_table_is_not_claimed() {
    let loaded = load(Loader::new(), "last cache:         268435456 B\n");
    assert!(matches!(loaded, Err(profdata_convert::Error::Unrecognised { .. })));
}

#[test]
fn the_kinds_of_core_are_one_measure_and_a_clock_leads() {
    let text =
        "a 1 1.0: 1 page-faults:\na 1 1.1: 2 cpu_atom/cycles/P:\na 1 1.2: 40 cpu_core/cycles/P:\n";
    let profile = read(text);
    assert_eq!(profile.total("cycles"), Some(42));
    assert_eq!(profile.default_metric_index(), profile.metric_index("cycles"));
}

#[test]
fn samples_keep_their_thread() {
    assert_eq!(thread_total(CALL_GRAPHS, "43", "cpu-clock"), Some(250));
    assert_eq!(thread_total(CALL_GRAPHS, "44", "cpu-clock"), Some(1500));
}

#[test]
fn a_frame_without_a_symbol_is_its_module_and_address() {
    for (frame, name, module, address) in [
        ("11a9 [unknown] (/a.so)", "0x11a9", "/a.so", Some(0x11a9)),
        ("7f00000011a9 [unknown] (/b.so+0x11a9)", "0x11a9", "/b.so", Some(0x11a9)),
        ("4011a9 [unknown] (/app+0x11a9)", "0x4011a9", "/app", Some(0x4011a9)),
        ("7f00000011a9 [unknown] (/a.so)", "[unknown]", "/a.so", None),
    ] {
        let profile = read(format!("a 1 1.0: 1 cycles:\n\t{frame}\n"));
        assert_eq!(leaves(&profile), [(name, Some(module), address)]);
        assert_eq!(leaves(&read(exported(&profile, Format::Pprof).0)), leaves(&profile));
    }
}

#[test]
fn an_inlined_frame_is_in_the_module_of_its_address() {
    let module = |caller| {
        let text = format!("a 1 1.0: 1 cycles:\n\t10 f (inlined)\n\t{caller} main (/a)\n");
        leaves(&read(text))[0].1.map(str::to_owned)
    };
    assert_eq!([module(10), module(20)], [Some("/a".to_owned()), None]);
}

#[test]
fn decoder_errors_and_metric_lines_are_not_samples() {
    let sample = "app 7 [001] 2.5: 40 cycles:u:\n\t 4010 lex (/app)\n\t 4020 main (/app)\n\n";
    let error =
        " instruction trace error type 1 time 2.6 cpu 1 pid 7 tid 7 ip 0 code 8: Overflow\n";
    let metric = "app 7 [001] 2.5: \tmetric:    0.50  insn per cycle\n";
    let loaded = load(Loader::new(), [error, sample, metric, error, sample].concat()).unwrap();
    assert_eq!(loaded.profiles(), [read(sample.repeat(2))]);
    assert_eq!(loaded.notes().warnings(), ["input: perf lost some samples while it recorded"]);
}

#[test]
fn frames_may_have_lost_their_indent() {
    for heading in ["app 7 cycles:", "app 7 2.5: 40 cycles:"] {
        let text = format!("{heading}\n\t  4010 lex (/app)\n\t  4020 main (/app)\n\n").repeat(2);
        assert_eq!(read(text.replace("\t  ", "")), read(&text));
    }
}

#[test]
fn events_that_count_the_same_work_are_not_added() {
    let events = |first, second| format!("a 1 1.0: 2 {first}:\na 1 1.1: 40 {second}:\n");
    assert_eq!(read(events("cycles:u", "cycles:k")).total("cycles"), Some(42));
    let error = load(Loader::new(), events("cycles:u", "cycles:P")).unwrap_err();
    assert!(error.to_string().contains("count some of the same work"), "{error}");
}
