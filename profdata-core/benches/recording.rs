//! The cost of each recorder beside the least that its job can cost, in alternating rounds.

use std::hint::black_box;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Instant;

use profdata_core::record::{self, Function, ProcessMonitor, Profiler};
use profdata_core::{Metric, Span, Unit, zone};

const EVENTS: usize = 1 << 20;
const ROUNDS: usize = 31;

profdata_core::counters! {
    enum Stat { A = "a", B = "b", C = "c", D = "d" }
}

static FLAG: AtomicBool = AtomicBool::new(false);

/// Nanoseconds for each event. The events come from memory, as a VM's instructions do.
#[inline(never)]
fn time<T: Copy>(events: &[T], mut on_event: impl FnMut(T)) -> f64 {
    let start = Instant::now();
    for &event in events {
        on_event(event);
        // Keeps the compiler from joining or moving the work of several events.
        black_box(());
    }
    start.elapsed().as_secs_f64() * 1e9 / events.len() as f64
}

fn compare(
    what: &str,
    baseline: &str,
    mut ours: impl FnMut() -> f64,
    mut theirs: impl FnMut() -> f64,
) {
    let (mut a, mut b): (Vec<f64>, Vec<f64>) = (0..ROUNDS).map(|_| (ours(), theirs())).unzip();
    let [a, b] =
        [&mut a, &mut b].map(|times| *times.select_nth_unstable_by(ROUNDS / 2, f64::total_cmp).1);
    println!("{what}: {:.2}x {baseline} ({a:.2} ns against {b:.2} ns)", a / b);
}

/// The CPU time of a save after one event, beside that of the first save.
fn saves(folder: &std::path::Path) {
    const FUNCTIONS: u32 = 100_000;
    let declare = |line| Profiler::global().function(&format!("f{line}"), "main.star", line);
    let functions = Vec::from_iter((0..FUNCTIONS).map(declare));
    functions.iter().for_each(|function| drop(function.enter()));
    Profiler::global().enable("time-summary").unwrap();
    record::set_output(folder.join("run.bin")).unwrap();

    let mut monitor = ProcessMonitor::new();
    let mut milliseconds_per_save = |events: &[Function]| {
        monitor.report();
        for function in events {
            drop(function.enter());
            record::save().unwrap();
        }
        let report = monitor.report();
        let cpu = report.change("user time")? + report.change("system time")?;
        Some(cpu as f64 / 1e6 / events.len() as f64)
    };
    let first = milliseconds_per_save(&functions[..1]);
    if let Some((first, later)) = first.zip(milliseconds_per_save(&functions[..1000])) {
        println!(
            "save after one event, with {FUNCTIONS} functions: {:.4}x the first save ({later:.3} ms against {first:.0} ms)",
            later / first
        );
    }
}

fn main() {
    let mut seed = 1u32;
    let mut random = || {
        seed = seed.wrapping_mul(1_664_525).wrapping_add(1_013_904_223);
        (seed >> 26) as usize
    };
    let opcodes: Vec<u8> = (0..EVENTS).map(|_| random() as u8).collect();
    let counters: Vec<Stat> =
        (0..EVENTS).map(|_| [Stat::A, Stat::B, Stat::C, Stat::D][random() % 4]).collect();
    let profiler = Profiler::new();
    let enable = |list| [&profiler, &Profiler::global()].map(|each| each.enable(list).unwrap());
    let mut recorder = profiler.opcodes((0..64).map(|number| format!("op{number}")));
    let span = |line| Span::new((line, 1), (line, 9));
    let statements = Vec::from_iter((1..=64).map(|line| profiler.statement("main.vm", span(line))));
    let steps = ["a", "b", "c", "d"].map(|name| profiler.counter(&Metric::new(name, Unit::COUNT)));
    let (function, list) = (profiler.function("work", "", 0), profiler.heap_type("list"));
    let mut array = vec![0u64; black_box(64)];
    let array = black_box(&mut array[..]);

    FLAG.store(black_box(false), Relaxed);
    let branch = || time(&counters, |counter| _ = FLAG.load(Relaxed).then(|| black_box(counter)));
    let bare = "a load and a branch";
    compare("disabled counter", bare, || time(&counters, Stat::inc), branch);
    compare("disabled zone", bare, || time(&counters, |_| drop(zone!("work"))), branch);

    enable("counters,bytecode,coverage");
    let bare = "an array increment";
    compare(
        "counter",
        bare,
        || time(&counters, Stat::inc),
        || time(&counters, |at| array[at as usize] += 1),
    );
    let mut count_opcodes = || time(&opcodes, |opcode| recorder.record(opcode.into()));
    let mut increment = || time(&opcodes, |opcode| array[usize::from(opcode)] += 1);
    compare(
        "counter of a profiler",
        bare,
        || time(&counters, |at| steps[at as usize].inc()),
        &mut increment,
    );
    let hits = || time(&opcodes, |at| statements[usize::from(at)].hit());
    compare("covered statement", bare, hits, &mut increment);
    compare("opcode", bare, &mut count_opcodes, &mut increment);
    enable("bytecode-pairs,time-flame");
    compare("opcode with its pair", bare, count_opcodes, increment);

    let few = &opcodes[..EVENTS / 8];
    let zones = || time(few, |_| drop(zone!("work")));
    #[cfg(target_arch = "x86_64")]
    #[allow(unsafe_code)]
    // SAFETY: every x86-64 processor has this instruction.
    let cycles = || unsafe { std::arch::x86_64::_rdtsc() };
    #[cfg(not(target_arch = "x86_64"))]
    let cycles = {
        let clock = quanta::Clock::new();
        move || clock.raw()
    };
    let (bare, reads) =
        ("two cycle-counter reads", || time(few, |_| _ = black_box((cycles(), cycles()))));
    compare("zone", bare, zones, reads);
    compare("call", bare, || time(few, |_| drop(function.enter())), reads);
    profiler.enable("statement,heap-flame-allocated").unwrap();
    compare("timed statement", "one cycle-counter read", hits, || {
        time(few, |_| _ = black_box(cycles()))
    });
    let values = || time(few, |_| drop(list.allocate(48)));
    compare("allocation and free", "malloc and free", values, || {
        time(few, |_| drop(black_box(Box::new([0u8; 48]))))
    });

    let folder = tempfile::tempdir().unwrap();
    let peer = measureme::Profiler::new(folder.path().join("peer")).unwrap();
    let (kind, id) =
        (peer.alloc_string("kind"), measureme::EventId::from_label(peer.alloc_string("work")));
    let intervals = || time(few, |_| drop(peer.start_recording_interval_event(kind, id, 0)));
    compare("zone", "a measureme interval", zones, intervals);

    saves(folder.path());
    // The folder is gone by the time of the save at exit.
    _ = record::set_output("/dev/null");
}
