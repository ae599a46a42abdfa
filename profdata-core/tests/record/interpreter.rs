//! Opcodes, statements, type checks and the heap.

use profdata_core::record::{self, Profiler, typecheck};
use profdata_core::{Mode, Span, zone};

use crate::{isolated, pass, problems, recorded, rows, start};

#[test]
fn opcodes_are_counted_with_their_pairs_weights_and_procedures() {
    isolated(&[], || {
        start();
        let problems = problems();
        let opcodes = || Profiler::global().opcodes((0..1000).map(|number| format!("op{number}")));
        let mut recorder = opcodes();
        [999, 300, 999].into_iter().for_each(|opcode| recorder.record(opcode));
        recorder.set_function(&Profiler::global().function("f", "", 0));
        recorder.record_weighted(300, 16);
        recorder.break_sequence();
        recorder.record(1000);
        recorder.record(0);
        drop(recorder);
        opcodes().record(999);

        let (unused, ran): (Vec<_>, _) =
            rows(&recorded(Mode::Bytecode)).into_iter().partition(|row| row.ends_with("[0]"));
        assert_eq!(ran, ["op0|f [1]", "op300 [1]", "op300|f [16]", "op999 [3]"]);
        assert_eq!(unused.len(), 997);
        assert_eq!(rows(&recorded(Mode::BytecodePairs)), ["op300|op999 [1]", "op999|op300 [2]"]);
        assert_eq!(problems(), ["opcode 1000 is not among the 1000 that have names"]);
    });
}

#[test]
fn statements_get_time_and_counts_and_those_that_never_ran_stay() {
    isolated(&[], || {
        start();
        let [caller, callee, _never] = [1, 2, 3]
            .map(|line| Profiler::global().statement("f", Span::new((line, 1), (line, 9))));
        pass(1000);
        caller.hit();
        pass(1);
        for _ in 0..2 {
            callee.hit();
            pass(10);
        }
        caller.resume();
        pass(2);
        Profiler::global().leave_statement();
        pass(1000);
        assert_eq!(rows(&recorded(Mode::Statement)), ["f|1:1-9 [3, 1]", "f|2:1-9 [20, 2]"]);
        let coverage = recorded(Mode::Coverage);
        let spans = coverage.as_coverage().unwrap().files().flat_map(|file| file.spans());
        assert_eq!(Vec::from_iter(spans.map(|(_, count)| count)), [1, 2, 0]);
    });
}

#[test]
fn a_type_check_inside_another_is_counted_once() {
    isolated(&[], || {
        start();
        let outer = typecheck("outer");
        pass(3);
        for _ in 0..2 {
            let _inner = typecheck("inner");
            pass(10);
        }
        drop(outer);
        assert_eq!(rows(&recorded(Mode::Typecheck)), ["inner [20]", "outer [3]"]);
    });
}

#[test]
fn the_heap_is_charged_to_the_open_zones() {
    isolated(&[], || {
        start();
        let [list, text] = ["list", "text"].map(|name| Profiler::global().heap_type(name));
        let _forever = text.allocate(5);
        let (first, second) = {
            let _zones = [zone!("main")];
            let _inner = zone!("build");
            (list.allocate(100), list.allocate(20))
        };
        std::thread::spawn(|| drop(first)).join().unwrap();
        assert_eq!(
            rows(&recorded(Mode::HeapFlameAllocated)),
            ["main|build|list [120, 2]", "text [5, 1]"]
        );
        assert_eq!(
            rows(&recorded(Mode::HeapSummaryRetained)),
            ["(no zone)|text [5, 1]", "build|list [20, 1]"]
        );

        Profiler::global().take().unwrap();
        drop(second);
        drop(text.allocate(7));
        let since = Profiler::global().take().unwrap();
        let of = |mode| rows(since.iter().find(|each| each.mode() == mode).unwrap());
        assert_eq!(of(Mode::HeapSummaryAllocated), ["(no zone)|text [7, 1]"]);
        assert_eq!(of(Mode::HeapFlameRetained), ["main|build|list [-20, -1]"]);
    });
}

#[test]
fn rust_allocations_are_charged_to_the_open_zone() {
    isolated(&[], || {
        #[repr(align(4096))]
        struct Page(#[allow(dead_code)] u8);

        start();
        let (mut kept, page) = {
            let _zone = zone!("work");
            drop(std::hint::black_box(vec![0u8; 1001]));
            (vec![7u8; 3], Box::new(Page(0)))
        };
        let of = |mode| {
            Vec::from_iter(
                recorded(mode).as_table().unwrap().row(&["work", "(Rust)"]).unwrap().values(),
            )
        };
        assert_eq!(
            (of(Mode::HeapSummaryAllocated), of(Mode::HeapSummaryRetained)),
            (vec![5100, 3], vec![4099, 2])
        );
        kept.reserve(1 << 20);
        assert_eq!((kept, of(Mode::HeapSummaryRetained)), (vec![7; 3], vec![4096, 1]));
        assert_eq!(std::ptr::from_ref(&*page).addr() % 4096, 0);
    });
}

#[test]
fn memory_depends_on_stacks_and_not_on_events_or_past_threads() {
    isolated(&[], || {
        start();
        let work = |threads: u32| {
            for _ in 0..threads {
                let thread = std::thread::spawn(|| {
                    for turn in 0..1000 {
                        let _zone = zone!("turn");
                        record::note(turn);
                        drop(Profiler::global().heap_type("list").allocate(8));
                        Profiler::global().opcodes(["op"]).record(0);
                    }
                });
                thread.join().unwrap();
            }
            recorded(Mode::HeapSummaryRetained).total("space").unwrap()
        };
        let early = work(2);
        assert!(work(50) < early + 1024);
    });
}
