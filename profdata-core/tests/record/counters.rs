use std::sync::{Barrier, Mutex};

use profdata_core::record::{self, Gauge, Lock, ProcessMonitor, Profiler};
use profdata_core::{MergeRule, Metric, Mode, Unit};

use crate::{isolated, pass, problems, recorded, start};

profdata_core::counters! {
    enum Stat {
        Hits = "hits" { group: "cache" },
        Misses = "misses" { group: "cache" },
        Largest = "largest" { unit: Unit::BYTES, rule: MergeRule::Max },
    }
    percent "hit rate" = [Hits] / [Hits, Misses];
}

fn all(snapshot: &record::Snapshot<Stat>) -> [i64; 3] {
    [Stat::Hits, Stat::Misses, Stat::Largest].map(|counter| snapshot.get(counter))
}

#[test]
fn the_macros_leave_ordinary_names_to_the_caller() {
    const COUNT: Unit = Unit::BYTES;
    static ZONE: record::Subsystem = record::Subsystem::new("zone");
    profdata_core::counters! {
        enum Table { Size = "size" { unit: COUNT } }
    }
    isolated(&[], || {
        start();
        let _zone = profdata_core::zone!(ZONE, "work");
        Table::Size.add(2);
        assert_eq!(recorded(Mode::Counters).metrics(), [Metric::new("size", Unit::BYTES)]);
    });
}

#[test]
fn nothing_is_counted_until_recording_is_on() {
    isolated(&[], || {
        Stat::Hits.inc();
        assert!(!Profiler::global().is_recording());
        Profiler::global().set_enabled(true);
        Stat::Hits.add(2);
        Profiler::global().set_enabled(false);
        Stat::Hits.add(4);
        assert_eq!(all(&Stat::snapshot()), [2, 0, 0]);
    });
}

#[test]
fn the_environment_switches_recording_on() {
    isolated(&[("PROFDATA", "1")], || {
        Stat::Hits.add(3);
        Stat::Misses.inc();
        let profile = recorded(Mode::Counters);
        assert_eq!(profile.ratio_value(&profile.ratios()[0]), Some(0.75));
        assert_eq!(profile.metrics()[0].group(), "cache");
        assert_eq!(profile, Stat::snapshot().profile().unwrap());
    });
}

#[test]
fn eight_threads_lose_no_count_though_some_end_early() {
    isolated(&[], || {
        struct CountsAtExit;
        impl Drop for CountsAtExit {
            fn drop(&mut self) {
                Stat::Misses.inc();
            }
        }
        thread_local!(static AT_EXIT: CountsAtExit = const { CountsAtExit });
        static PAUSE: Barrier = Barrier::new(5);

        start();
        let mut threads = Vec::from_iter((1..=8).map(|number| {
            std::thread::spawn(move || {
                AT_EXIT.with(|_| ());
                for _ in 0..number * 10_000 {
                    let _zone = profdata_core::zone!("work");
                    Stat::Hits.inc();
                }
                Stat::Largest.max(100 - number);
                assert_eq!(Stat::thread_snapshot().get(Stat::Hits), number as i64 * 10_000);
                if number > 4 {
                    PAUSE.wait();
                    PAUSE.wait();
                }
            })
        }));
        threads.drain(..4).for_each(|thread| thread.join().unwrap());
        PAUSE.wait();
        assert_eq!(all(&Stat::snapshot()), [360_000, 4, 99]);
        assert_eq!(recorded(Mode::TimeSummary).total("count"), Some(360_000));
        PAUSE.wait();
        threads.into_iter().for_each(|thread| thread.join().unwrap());
        assert_eq!(all(&Stat::snapshot()), [360_000, 8, 99]);
        assert_eq!(all(&Stat::thread_snapshot()), [0, 0, 0]);
    });
}

#[test]
fn deltas_and_resets_start_from_a_moment() {
    isolated(&[], || {
        start();
        std::thread::spawn(|| Stat::Hits.add(5)).join().unwrap();
        Stat::Hits.add(1);
        Stat::Largest.max(9);
        let earlier = Stat::snapshot();
        Stat::Hits.add(2);
        assert_eq!(all(&Stat::snapshot().delta_from(&earlier)), [2, 0, 9]);
        Stat::reset();
        Stat::Hits.inc();
        Stat::Largest.max(4);
        assert_eq!(all(&Stat::snapshot()), [1, 0, 4]);
    });
}

#[test]
fn scopes_nest_and_restore_their_state_after_a_panic() {
    isolated(&[], || {
        let (inner, outer) = Stat::with_scope(|| {
            Stat::Hits.inc();
            Stat::Largest.max(50);
            let panicking = || {
                Stat::with_scope(|| -> u8 {
                    Stat::Misses.inc();
                    panic!("on purpose")
                })
            };
            std::panic::catch_unwind(panicking).unwrap_err();
            Stat::with_scope(|| [Stat::Hits.add(10), Stat::Largest.max(7)]).1
        });
        assert_eq!((all(&inner), all(&outer)), ([10, 0, 7], [11, 1, 50]));
        Stat::Hits.add(100);
        assert_eq!(all(&Stat::snapshot()), [11, 1, 50]);
    });
}

#[test]
fn progress_is_told_every_so_many_events() {
    isolated(&[], || {
        static TOLD: Mutex<Vec<u64>> = Mutex::new(Vec::new());
        start();
        Stat::Hits.inc();
        Stat::Hits.on_every(100, |count| TOLD.lock().unwrap().push(count));
        (0..249).for_each(|_| Stat::Hits.inc());
        Stat::Hits.add(1000);
        assert_eq!(*TOLD.lock().unwrap(), [100, 200, 1250]);
    });
}

#[test]
fn a_callback_that_owns_a_recorder_can_be_replaced() {
    isolated(&[], || {
        let [first, second] = [(); 2].map(|()| Profiler::global().opcodes(["op"]));
        Stat::Hits.on_every(1, move |_| panic!("{first:?}"));
        record::on_problem(move |_| panic!("{second:?}"));
        Stat::Hits.on_every(0, |_| ());
        let problems = problems();
        start();
        Stat::Hits.inc();
        Stat::Hits.max(2);
        assert_eq!(problems().len(), 1);
    });
}

#[test]
fn a_counter_at_its_maximum_stays_there_and_says_so() {
    isolated(&[], || {
        start();
        let problems = problems();
        Stat::Hits.add(u64::MAX);
        Stat::Hits.inc();
        Stat::Misses.max(3);
        assert_eq!(all(&Stat::snapshot()), [i64::MAX, 0, 0]);
        let at_maximum = "hits is at its maximum";
        assert_eq!(
            problems(),
            [at_maximum, at_maximum, "misses is a sum, so `max` does not apply to it"]
        );
        Stat::reset();
        Stat::Hits.add(2);
        assert_eq!((Stat::snapshot().get(Stat::Hits), problems()), (2, vec![]));
    });
}

#[test]
fn gauges_keep_a_signed_level_and_a_peak() {
    isolated(&[], || {
        static OPEN: Gauge = Gauge::new("open", Unit::COUNT);
        start();
        OPEN.add(3);
        OPEN.inc();
        OPEN.add(-5);
        OPEN.dec();
        let profile = recorded(Mode::Counters);
        assert_eq!((profile.total("open"), profile.total("open peak")), (Some(-2), Some(4)));
    });
}

#[test]
fn locks_record_waiting_and_holding() {
    isolated(&[], || {
        start();
        let waiting = Lock::declare("table").waiting();
        pass(5);
        let holding = waiting.acquired();
        pass(30);
        drop(holding);
        let abandoned = Lock::declare("table").waiting();
        pass(2);
        drop(abandoned);
        let profile = recorded(Mode::Counters);
        let totals = ["waiting", "holding", "acquisitions"]
            .map(|what| profile.total(&format!("table {what}")));
        assert_eq!(totals, [Some(7), Some(30), Some(1)]);
    });
}

#[test]
fn process_statistics_give_totals_and_changes_on_one_line() {
    isolated(&[], || {
        start();
        let (mut monitor, collections) =
            (ProcessMonitor::new(), Metric::new("collections", Unit::COUNT));
        ProcessMonitor::set_metric(&collections, 5);
        let first = monitor.report().total("real time").unwrap();
        ProcessMonitor::set_metric(&collections, 7);
        let report = monitor.report();
        let (total, change) =
            (report.total("real time").unwrap(), report.change("real time").unwrap());
        assert_eq!(total - change, first);
        assert!(report.to_string().ends_with(", collections 7 (+2)"), "{report}");
        assert!(!cfg!(unix) || report.total("peak memory").unwrap() > 1 << 20);
        assert_eq!(recorded(Mode::Counters).total("collections"), Some(7));
    });
}

#[test]
fn a_run_that_counts_nothing_has_its_counters_at_zero() {
    isolated(&[], || {
        start();
        assert_eq!(recorded(Mode::Counters).total("hits"), Some(0));
    });
}

#[test]
fn a_scope_switches_on_only_its_own_thread() {
    isolated(&[], || {
        let ((), counted) = Stat::with_scope(|| {
            Stat::Hits.inc();
            let other = || {
                Stat::with_scope(|| Stat::Misses.inc());
                Stat::Misses.add(10);
                Stat::Largest.max(5);
            };
            std::thread::spawn(other).join().unwrap();
        });
        assert_eq!((all(&counted), all(&Stat::snapshot())), ([1, 0, 0], [1, 1, 0]));
    });
}

#[test]
fn a_minimum_keeps_the_smallest_value() {
    profdata_core::counters! {
        enum Least { Free = "free" { rule: MergeRule::Min } }
    }
    isolated(&[], || {
        start();
        let least = || recorded(Mode::Counters).total("free");
        assert_eq!(least(), None);
        [9, 7, 8].into_iter().for_each(|value| Least::Free.add(value));
        assert_eq!(Least::with_scope(|| Least::Free.add(20)).1.get(Least::Free), 20);
        std::thread::spawn(|| Least::Free.add(5)).join().unwrap();
        assert_eq!((least(), Least::thread_snapshot().get(Least::Free)), (Some(5), 7));
        let earlier = Least::snapshot();
        assert_eq!(Least::snapshot().delta_from(&earlier).get(Least::Free), 5);
        Least::reset();
        assert_eq!(least(), None);
        Least::Free.add(0);
        assert_eq!(least(), Some(0));
    });
}
