//! A small bytecode VM with two threads and a heap, which uses every recorder.
//!
//! ```text
//! PROFDATA_FILE=run.bin cargo run --release --example vm
//!
//! --profile LIST   record only these instruments, such as bytecode,time-flame
//! --sample HZ      sample CPU time, and record only what --profile names beside it
//! --size N         turns of each loop (default 100000)
//! --fuse A,B       run each A that is followed by B in one dispatch
//! --slow FUNCTION  make a loop of the program do a quarter more turns
//! --fake-clock     let each instruction take 1 ns, so that times are exact
//! ```

mod compile;
mod heap;
mod machine;

use std::cell::Cell;
use std::error::Error;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use machine::Machine;
use profdata_core::record::{self, ProcessMonitor, Profiler, Sampling};

static CLOCK_IS_FAKE: AtomicBool = AtomicBool::new(false);
thread_local!(static FAKE_NANOSECONDS: Cell<u64> = const { Cell::new(0) });

/// Moves this thread's fake clock on.
fn tick(nanoseconds: u64) {
    if CLOCK_IS_FAKE.load(Relaxed) {
        FAKE_NANOSECONDS.set(FAKE_NANOSECONDS.get() + nanoseconds);
    }
}

struct Options {
    size: i64,
    sampling: Option<Sampling>,
    fuse: Option<[compile::Op; 2]>,
    slow: Option<String>,
}

fn options() -> Result<Options, Box<dyn Error>> {
    let mut options = Options { size: 100_000, sampling: None, fuse: None, slow: None };
    let mut arguments = std::env::args().skip(1);
    while let Some(flag) = arguments.next() {
        let mut value = || arguments.next().ok_or(format!("{flag} needs a value"));
        match flag.as_str() {
            "--profile" => Profiler::global().enable(&value()?)?,
            "--sample" => options.sampling = Some(Sampling::cpu(value()?.parse()?)),
            "--size" => options.size = value()?.parse()?,
            "--slow" => options.slow = Some(value()?),
            "--fake-clock" => {
                CLOCK_IS_FAKE.store(true, Relaxed);
                record::set_clock(|| FAKE_NANOSECONDS.get())?;
            }
            "--fuse" => {
                let pair = value()?;
                let (first, second) = pair.split_once(',').ok_or("--fuse needs two opcodes")?;
                options.fuse = Some([compile::opcode(first)?, compile::opcode(second)?]);
            }
            _ => return Err(format!("unknown option {flag}").into()),
        }
    }
    Ok(options)
}

fn run() -> Result<(), Box<dyn Error>> {
    let options = options()?;
    let sampler = || options.sampling.map(|it| Profiler::global().sampler(it)).transpose();
    let (main_sampler, worker_sampler) = (sampler()?, sampler()?);
    record::set_producer("example vm");
    record::save_at_exit();
    heap::GC.register();
    let mut monitor = ProcessMonitor::new();

    let functions = compile::compile(options.fuse)?;
    let find =
        |name: &str| functions.iter().position(|each| each.name == name).ok_or("no such function");
    let (main, worker) = (find("main")?, find("worker")?);
    let slowed = options.slow.as_deref().map(find).transpose()?;
    let output = Mutex::new(Vec::new());
    let machine = |sampler| {
        let mut machine = Machine::new(&functions, &output);
        machine.slowed = slowed;
        machine.sampler = sampler;
        machine
    };
    std::thread::scope(|scope| {
        scope.spawn(|| {
            Profiler::global().task().run(|| machine(worker_sampler).run(worker, options.size))
        });
        let mut machine = machine(main_sampler);
        machine.run(main, options.size);
        machine.heap.publish_figures();
    });

    let mut results = output.into_inner()?;
    results.sort_unstable();
    println!("{results:?}");
    eprintln!("{}", monitor.report());
    Ok(())
}

fn main() -> std::process::ExitCode {
    u8::from(run().inspect_err(|error| eprintln!("error: {error}")).is_err()).into()
}
