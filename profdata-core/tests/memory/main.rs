//! Memory does not grow with code that is gone, or with profilers that are.
#![cfg(not(feature = "no-recording"))]

mod work;

use profdata_core::Frame;
use profdata_core::record::{Profiler, Sampling};
use work::{functions, left_and_peak, profilers};

/// Profilers share one list, which would grow on one test's thread and shrink on another's.
static ONE_AT_A_TIME: std::sync::Mutex<()> = std::sync::Mutex::new(());

#[test]
fn generated_functions_leave_only_what_they_recorded() {
    let _alone = ONE_AT_A_TIME.lock();
    for instruments in ["", "time-flame,bytecode,heap-flame-retained"] {
        let [(_, few), (left, many)] = [1000, 10_000].map(|count| {
            left_and_peak(|| {
                let profiler = Profiler::new();
                profiler.enable(instruments).unwrap();
                profiler.set_path_limit(500);
                functions(&profiler, count);
            })
        });
        assert!(many * 10 < few * 11, "{instruments}: {many} bytes against {few}");
        assert_eq!(left, 0);
    }
}

#[test]
fn the_default_profiler_keeps_nothing_of_them_while_it_is_off() {
    let _alone = ONE_AT_A_TIME.lock();
    let profiler = Profiler::global();
    profiler.set_enabled(false);
    functions(&profiler, 100);
    let (left, _) = left_and_peak(|| functions(&profiler, 10_000));
    assert!(left < 4096, "{left} bytes");
}

#[test]
fn a_dropped_profiler_leaves_nothing() {
    let _alone = ONE_AT_A_TIME.lock();
    let [few, many] = [10, 100].map(|count| left_and_peak(|| profilers(count)));
    assert_eq!((few.0, many.0), (0, 0));
    assert!(many.1 * 10 < few.1 * 11, "{many:?} against {few:?}");
}

#[test]
fn samples_of_generated_code_are_bounded_and_go_with_their_profiler() {
    let _alone = ONE_AT_A_TIME.lock();
    let [few, many] = [1000, 10_000].map(|count| {
        left_and_peak(|| {
            let profiler = Profiler::new();
            profiler.set_path_limit(500);
            let mut sampler = profiler.sampler(Sampling::wall(1).with_own_timer()).unwrap();
            let mut allocations = profiler.allocation_sampler(1).unwrap();
            for name in (0..count).map(|number| format!("f{number:05}")) {
                sampler.sample(|stack| stack.push(Frame::new(&name)));
                assert!(allocations.count(1000));
                allocations.sample(|stack| stack.push(Frame::new(&name)));
            }
        })
    });
    assert_eq!((few.0, many.0), (0, 0));
    assert!(many.1 * 10 < few.1 * 11, "{many:?} against {few:?}");
}
