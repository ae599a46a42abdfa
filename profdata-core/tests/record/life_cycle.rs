//! Switching off, the end of a thread, and `fork`.

use std::sync::Barrier;

use profdata_core::record::{self, Lock, Profiler, Statement, typecheck};
use profdata_core::{Mode, Span, zone};

use crate::{isolated, pass, problems, recorded, rows, start};

fn statement(line: u32) -> Statement {
    Profiler::global().statement("f", Span::new((line, 1), (line, 9)))
}

#[test]
fn nothing_is_charged_or_paired_across_a_gap() {
    isolated(&[], || {
        start();
        let mut opcodes = Profiler::global().opcodes(["a", "b"]);
        let open = (zone!("open"), typecheck("open"), Lock::declare("lock").waiting().acquired());
        statement(1).hit();
        opcodes.record(0);
        pass(100);
        Profiler::global().set_enabled(false);
        pass(300);
        assert_eq!(rows(&recorded(Mode::TimeFlame)), ["open [100, 1]"]);
        Profiler::global().set_enabled(true);
        pass(12);
        statement(2).hit();
        [1, 1].into_iter().for_each(|opcode| opcodes.record(opcode));
        pass(5);
        drop(open);
        assert_eq!(rows(&recorded(Mode::Statement)), ["f|1:1-9 [100, 1]", "f|2:1-9 [5, 1]"]);
        assert_eq!(rows(&recorded(Mode::BytecodePairs)), ["b|b [1]"]);
        assert_eq!(rows(&recorded(Mode::TimeFlame)), ["open [117, 1]"]);
        assert_eq!(rows(&recorded(Mode::Typecheck)), ["open [117]"]);
        assert_eq!(recorded(Mode::Counters).total("lock holding"), Some(117));
    });
}

#[test]
fn switching_off_reaches_other_threads_and_tasks() {
    isolated(&[], || {
        static STEP: Barrier = Barrier::new(2);
        start();
        let thread = std::thread::spawn(|| {
            let mut task = Profiler::global().task();
            task.run(|| statement(2).hit());
            let _zone = zone!("open");
            statement(1).hit();
            STEP.wait();
            STEP.wait();
            pass(400);
            task.run(|| pass(50));
        });
        STEP.wait();
        pass(100);
        Profiler::global().set_enabled(false);
        STEP.wait();
        thread.join().unwrap();
        assert_eq!(rows(&recorded(Mode::Statement)), ["f|1:1-9 [100, 1]", "f|2:1-9 [0, 1]"]);
        assert_eq!(rows(&recorded(Mode::TimeFlame)), ["open [100, 1]"]);
    });
}

#[test]
fn a_destructor_that_runs_after_the_recorders_own_is_recorded() {
    struct Late;
    impl Drop for Late {
        fn drop(&mut self) {
            let _outer = zone!("late");
            statement(1).hit();
            pass(2);
            Profiler::global().leave_statement();
            let _inner = zone!("inner");
            drop(Profiler::global().heap_type("list").allocate(8));
            pass(3);
        }
    }
    thread_local!(static LATE: Late = const { Late });

    isolated(&[], || {
        start();
        let problems = problems();
        for _ in 0..2 {
            let work = || LATE.with(|_| drop(zone!("early")));
            std::thread::spawn(work).join().unwrap();
        }
        let zones = ["early [0, 2]", "late [4, 2]", "late|inner [6, 2]"];
        assert_eq!(rows(&recorded(Mode::TimeFlame)), zones);
        assert_eq!(rows(&recorded(Mode::Statement)), ["f|1:1-9 [4, 2]"]);
        assert_eq!(rows(&recorded(Mode::HeapFlameAllocated)), ["late|inner|list [16, 2]"]);
        assert_eq!(problems(), [""; 0]);
    });
}

#[cfg(target_os = "linux")]
#[allow(unsafe_code)]
mod fork {
    use std::sync::atomic::{AtomicPtr, Ordering::SeqCst};

    use nix::libc;
    use profdata_core::record::Gauge;
    use profdata_core::{ProfileData, Unit};

    use super::*;

    /// Runs `work` in a forked child, which must end within five seconds.
    fn in_child(work: impl FnOnce()) {
        let mut status = -1;
        // SAFETY: the child only records, which is what is tested, and ends without returning.
        unsafe {
            let child = libc::fork();
            if child == 0 {
                libc::alarm(5);
                let result = std::panic::catch_unwind(std::panic::AssertUnwindSafe(work));
                libc::_exit(result.is_err().into());
            }
            libc::waitpid(child, &mut status, 0);
        }
        assert_eq!(status, 0);
    }

    #[test]
    fn a_child_can_use_what_another_thread_was_just_touching() {
        static LATEST: AtomicPtr<Gauge> = AtomicPtr::new(std::ptr::null_mut());
        isolated(&[("PROFDATA", "counters,time-flame")], || {
            let new_gauge = || {
                let gauge = Box::into_raw(Box::new(Gauge::new("level", Unit::COUNT)));
                LATEST.store(gauge, SeqCst);
            };
            // SAFETY: the pointer is to a gauge that is never freed.
            let touch = || unsafe { &*LATEST.load(SeqCst) }.inc();
            new_gauge();
            touch();
            let thread = std::thread::spawn(move || {
                drop(zone!("calibrates the clock"));
                for _ in 0..300_000 {
                    new_gauge();
                    touch();
                }
            });
            while !thread.is_finished() {
                in_child(|| {
                    touch();
                    drop(zone!("child"));
                });
            }
        });
    }

    #[test]
    fn a_child_starts_from_zero_in_every_mode() {
        isolated(&[], || {
            start();
            let folder = tempfile::tempdir().unwrap();
            let mut opcodes = Profiler::global().opcodes(["a"]);
            let mut work = |times| {
                for _ in 0..times {
                    let _open = (zone!("work"), typecheck("work"));
                    statement(1).hit();
                    opcodes.record(0);
                    drop(Profiler::global().heap_type("list").allocate(8));
                    pass(1);
                }
            };
            record::set_output(folder.path().join("parent.bin")).unwrap();
            work(10);
            record::save().unwrap();
            work(100);
            let path = folder.path().join("child.bin");
            in_child(|| {
                record::set_output(&path).unwrap();
                work(1);
                record::save().unwrap();
            });
            let saved = ProfileData::read_all(&path).unwrap();
            assert_eq!(saved.len(), Profiler::global().profiles().unwrap().len());
            for (mode, row) in [
                (Mode::TimeFlame, "work [1, 1]"),
                (Mode::Statement, "f|1:1-9 [1, 1]"),
                (Mode::Bytecode, "a [1]"),
                (Mode::Typecheck, "work [1]"),
                (Mode::HeapSummaryAllocated, "work|list [8, 1]"),
            ] {
                assert_eq!(rows(saved.iter().find(|each| each.mode() == mode).unwrap()), [row]);
            }
        });
    }
}
