use std::pin::pin;
use std::sync::Mutex;
use std::task::{Context, Poll, Waker};

use profdata_core::record::{self, Backend, Profiler, Subsystem, Zone, note};
use profdata_core::{Mode, zone};

use crate::{isolated, pass, problems, recorded, rows, start};

static GC: Subsystem = Subsystem::new("GC");
static EVAL: Subsystem = Subsystem::new("EVAL");

fn eval(depth: u32) {
    let _zone = zone!(EVAL, "eval");
    pass(10);
    if depth > 0 {
        eval(depth - 1);
    } else {
        let _zone = zone!(GC, "mark");
        pass(3);
    }
}

/// A future that is pending once.
async fn yield_now() {
    let mut polled = false;
    std::future::poll_fn(|_| {
        if std::mem::replace(&mut polled, true) { Poll::Ready(()) } else { Poll::Pending }
    })
    .await;
}

fn poll(future: &mut (impl Future + Unpin)) -> bool {
    pin!(future).poll(&mut Context::from_waker(Waker::noop())).is_ready()
}

#[test]
fn zones_give_self_time_inclusive_time_and_calls() {
    isolated(&[], || {
        start();
        pass(1000);
        eval(2);
        assert_eq!(rows(&recorded(Mode::TimeSummary)), ["eval [30, 33, 3]", "mark [3, 3, 1]"]);
        let flame = recorded(Mode::TimeFlame);
        assert_eq!(rows(&flame)[3], "eval|eval|eval|mark [3, 1]");
        let frame = flame.as_tree().unwrap().stacks().next().unwrap().frames()[0];
        assert_eq!((frame.file(), frame.module()), (Some(file!()), Some("EVAL")));
    });
}

#[test]
fn an_open_zone_counts_up_to_now() {
    isolated(&[], || {
        start();
        let name = String::from("dynamic");
        assert!(std::ptr::eq(
            Zone::declare(&GC, &name, "f", 1),
            Zone::declare(&GC, "dynamic", "f", 1)
        ));
        let open = Zone::declare(&GC, &name, "f", 1).enter();
        pass(4);
        assert_eq!(rows(&recorded(Mode::TimeFlame)), ["dynamic [4, 1]"]);
        pass(1);
        drop(open);
        pass(50);
        assert_eq!(rows(&recorded(Mode::TimeFlame)), ["dynamic [5, 1]"]);
    });
}

#[test]
fn a_task_that_moves_between_threads_gets_no_time_while_paused() {
    isolated(&[], || {
        start();
        let problems = problems();
        let mut task = Profiler::global().task().around(async {
            let _zone = zone!("request");
            pass(5);
            yield_now().await;
            eval(0);
            pass(7);
            yield_now().await;
        });
        let scheduler = zone!("scheduler");
        assert!(!poll(&mut task));
        pass(1000);
        drop(scheduler);
        std::thread::spawn(move || {
            pass(1_000_000);
            assert!(!poll(&mut task));
            pass(1000);
        })
        .join()
        .unwrap();
        let expected = [
            "request [12, 1]",
            "request|eval [10, 1]",
            "request|eval|mark [3, 1]",
            "scheduler [1000, 1]",
        ];
        assert_eq!(rows(&recorded(Mode::TimeFlame)), expected);
        assert_eq!(problems(), [""; 0]);
    });
}

#[test]
fn recording_may_start_while_a_task_is_swapped_in() {
    isolated(&[], || {
        static SWITCHES: Mutex<Vec<Option<u64>>> = Mutex::new(Vec::new());
        struct Switches;
        impl Backend for Switches {
            fn task_switched(&self, task: Option<u64>) {
                SWITCHES.lock().unwrap().push(task);
            }
        }
        let mut task = Profiler::global().task();
        task.swap();
        start();
        task.swap();

        record::add_backend(Switches);
        let _scheduler = zone!("scheduler");
        task.swap();
        let request = zone!("request");
        pass(5);
        task.swap();
        pass(70);
        task.swap();
        assert_eq!(rows(&recorded(Mode::TimeFlame)), ["request [5, 1]", "scheduler [70, 1]"]);
        drop(request);
        task.swap();
        assert_eq!(*SWITCHES.lock().unwrap(), [Some(1), None, Some(1), None]);
    });
}

#[test]
fn a_masked_subsystem_gives_its_time_to_the_caller() {
    isolated(&[("PROFDATA_SUBSYSTEMS", "-gc,+JIT")], || {
        start();
        let problems = problems();
        eval(0);
        assert_eq!(rows(&recorded(Mode::TimeFlame)), ["eval [13, 1]"]);
        assert_eq!(problems(), ["unknown subsystem \"JIT\"; the subsystems are EVAL, GC"]);

        Subsystem::set_mask("+GC,-INFERENCE").unwrap_err();
        assert!(!GC.is_enabled());
        Subsystem::set_mask("-*, +GC").unwrap();
        eval(0);
        assert_eq!(rows(&recorded(Mode::TimeFlame)), ["eval [13, 1]", "mark [3, 1]"]);
        EVAL.set_enabled(true);
        assert!(EVAL.is_enabled());
    });
}

#[test]
fn notes_label_time_within_their_limits() {
    isolated(&[("PROFDATA_NOTE_LIMIT", "2")], || {
        start();
        for text in ["a", &"é".repeat(500), "a", "c", "d"] {
            let _zone = zone!("compile");
            pass(1);
            note(text);
            pass(10);
        }
        let long = format!("compile({}…) [10, 0]", "é".repeat(60));
        let expected = ["compile [5, 5]", "compile(a) [20, 0]", &long, "compile(…) [20, 0]"];
        assert_eq!(rows(&recorded(Mode::TimeFlame)), expected);
    });
}

#[test]
fn misuse_is_reported_and_the_stack_recovers() {
    isolated(&[], || {
        start();
        let problems = problems();
        let (outer, inner) = (zone!("outer"), zone!("inner"));
        pass(2);
        drop(outer);
        pass(100);
        drop(inner);
        let stray = zone!("stray");
        std::thread::spawn(move || drop(stray)).join().unwrap();
        let not_open =
            "a zone or call was closed twice, or outside the thread or task that opened it";
        assert_eq!(
            problems(),
            ["the zone \"outer\" was closed before \"inner\" inside it", not_open, not_open]
        );
        assert_eq!(rows(&recorded(Mode::TimeFlame))[..2], ["outer [0, 1]", "outer|inner [2, 1]"]);

        static LEAKY: Zone = Zone::new(&GC, "leaky");
        let first = LEAKY.enter();
        (0..70_000).for_each(|_| std::mem::forget(LEAKY.enter()));
        assert!(problems()[0].contains("nested too deeply"));
        drop(record::Call::from(first));
        assert_eq!(problems(), [""; 0]);
    });
}

#[test]
fn a_back_end_sees_what_is_not_masked() {
    isolated(&[], || {
        static SEEN: Mutex<Vec<String>> = Mutex::new(Vec::new());
        struct Log;
        impl Backend for Log {
            fn zone_opened(&self, zone: &'static Zone) -> u64 {
                SEEN.lock().unwrap().push(format!("open {}", zone.name()));
                zone.name().len() as u64
            }
            fn zone_closed(&self, zone: &'static Zone, token: u64) {
                SEEN.lock().unwrap().push(format!("close {} {token}", zone.name()));
            }
            fn note(&self, token: u64, text: &str) {
                SEEN.lock().unwrap().push(format!("note {token} {text}"));
            }
            fn task_switched(&self, task: Option<u64>) {
                SEEN.lock().unwrap().push(format!("task {task:?}"));
            }
        }
        record::add_backend(Log);
        GC.set_enabled(false);
        Profiler::global().task().run(|| {
            let _zone = zone!("top");
            eval(0);
            note(7);
        });
        let expected = [
            "task Some(1)",
            "open top",
            "open eval",
            "close eval 4",
            "note 3 7",
            "close top 3",
            "task None",
        ];
        assert_eq!(*SEEN.lock().unwrap(), expected);
    });
}
