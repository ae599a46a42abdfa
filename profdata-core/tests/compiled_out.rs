//! With `no-recording`, the same calls compile and do nothing.
#![cfg(feature = "no-recording")]

use profdata_core::record::{self, Profiler};
use profdata_core::{Span, zone};

profdata_core::counters! {
    enum Stat { Steps = "steps" }
}

#[test]
fn nothing_is_recorded_or_written() {
    let folder = tempfile::tempdir().unwrap();
    record::set_output(folder.path().join("run.bin")).unwrap();
    Profiler::global().enable("all").unwrap();
    let _zone = zone!("work");
    Stat::Steps.inc();
    Profiler::global().opcodes(["op"]).record(0);
    Profiler::global().statement("f", Span::new((1, 1), (1, 2))).hit();
    drop(Profiler::global().heap_type("list").allocate(8));
    let profiler = Profiler::new();
    profiler.enable("all").unwrap();
    drop(profiler.function("f", "f", 1).enter());
    profiler.opcodes(["op"]).record(0);
    profiler.save(folder.path().join("own.bin")).unwrap();
    assert!(!profiler.is_recording() && profiler.take().unwrap().is_empty());
    record::save().unwrap();

    assert!(
        !Profiler::global().is_recording() && Profiler::global().profiles().unwrap().is_empty()
    );
    assert_eq!(Stat::snapshot().get(Stat::Steps), 0);
    assert_eq!(folder.path().read_dir().unwrap().count(), 0);
}

#[test]
fn nothing_is_sampled() {
    let profiler = Profiler::new();
    let mut sampler = profiler.sampler(record::Sampling::cpu(1000)).unwrap();
    sampler.ticker().tick();
    assert!(!sampler.is_due());
    sampler.sample(|_| panic!("the stack was walked"));
    assert!(!profiler.allocation_sampler(1).unwrap().count(1 << 20));
    assert!(profiler.profiles().unwrap().is_empty());
}
