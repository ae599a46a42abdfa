//! With `no-recording`, the same calls compile and do nothing.
#![cfg(feature = "no-recording")]

use profdata_core::record::{self, Opcodes, Profiler, Statement, ValueType};
use profdata_core::{Span, zone};

profdata_core::counters! {
    enum Stat { Steps = "steps" }
}

#[test]
fn nothing_is_recorded_or_written() {
    let folder = tempfile::tempdir().unwrap();
    record::set_output(folder.path().join("run.bin")).unwrap();
    record::enable("all").unwrap();
    let _zone = zone!("work");
    Stat::Steps.inc();
    Opcodes::declare(["op"]).recorder().record(0);
    Statement::declare("f", Span::new((1, 1), (1, 2))).hit();
    ValueType::declare("list").allocate(8).free();
    let profiler = Profiler::new();
    profiler.enable("all").unwrap();
    drop(profiler.function("f", "f", 1).enter());
    profiler.opcodes(["op"]).record(0);
    profiler.save(folder.path().join("own.bin")).unwrap();
    assert!(!profiler.is_recording() && profiler.take().unwrap().is_empty());
    record::save().unwrap();

    assert!(!record::is_enabled() && record::profiles().unwrap().is_empty());
    assert_eq!(Stat::snapshot().get(Stat::Steps), 0);
    assert_eq!(folder.path().read_dir().unwrap().count(), 0);
}

#[test]
fn nothing_is_sampled() {
    let profiler = record::Profiler::new();
    let mut sampler = profiler.sampler(record::Sampling::cpu(1000)).unwrap();
    sampler.ticker().tick();
    assert!(!sampler.is_due());
    sampler.sample(|_| panic!("the stack was walked"));
    assert!(!profiler.allocation_sampler(1).unwrap().count(1 << 20));
    assert!(profiler.profiles().unwrap().is_empty());
}
