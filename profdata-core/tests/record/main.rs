//! Tests of recording. Its state is the process's, so each test runs in a process of its own.
#![cfg(not(feature = "no-recording"))]

mod changes;
mod counters;
mod instruments;
mod interpreter;
mod life_cycle;
mod profiler;
mod sampling;
mod saving;
#[cfg(unix)]
mod sharing;
mod zones;

use std::cell::Cell;
use std::process::{Command, Output};
use std::sync::{Arc, Mutex};

use profdata_core::record::{self, Profiler, TrackingAllocator};
use profdata_core::{Frame, Mode, ProfileData};

#[global_allocator]
static ALLOCATOR: TrackingAllocator = TrackingAllocator::new(std::alloc::System);

/// Runs the calling test's body in a child process, with these environment variables.
fn isolated(variables: &[(&str, &str)], body: impl FnOnce()) {
    if is_child() { body() } else { _ = passes(child().envs(variables.iter().copied())) }
}

fn is_child() -> bool {
    std::env::var_os("IS_TEST_CHILD").is_some()
}

/// The calling test again. The test runner names each thread after its test.
fn child() -> Command {
    let mut command = Command::new(std::env::current_exe().unwrap());
    command.args(["--exact", std::thread::current().name().unwrap(), "--nocapture"]);
    for variable in ["PROFDATA", "PROFDATA_FILE", "PROFDATA_SUBSYSTEMS", "PROFDATA_NOTE_LIMIT"] {
        command.env_remove(variable);
    }
    command.env("IS_TEST_CHILD", "1");
    command
}

/// Standard error of a child that must run its test and pass.
fn passes(command: &mut Command) -> String {
    let Output { status, stdout, stderr } = command.output().unwrap();
    let [stdout, stderr] = [stdout, stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    assert!(status.success() && stdout.contains("running 1 test"), "{stdout}{stderr}");
    stderr
}

thread_local!(static NOW: Cell<u64> = const { Cell::new(0) });

/// Switches everything on, with a clock that moves only by [`pass`].
fn start() {
    record::set_clock(|| NOW.get()).unwrap();
    Profiler::global().set_enabled(true);
}

fn pass(nanoseconds: u64) {
    NOW.set(NOW.get() + nanoseconds);
}

/// The messages of the problems from now on.
fn problems() -> impl Fn() -> Vec<String> {
    let seen = Arc::new(Mutex::new(Vec::new()));
    let shared = seen.clone();
    record::on_problem(move |problem| shared.lock().unwrap().push(problem.to_string()));
    move || std::mem::take(&mut seen.lock().unwrap())
}

fn recorded(mode: Mode) -> ProfileData {
    Profiler::global().profiles().unwrap().into_iter().find(|each| each.mode() == mode).unwrap()
}

/// Each row as its key or stack, any labels, and its values; without the test's own allocations.
fn rows(profile: &ProfileData) -> Vec<String> {
    let table = profile.as_table().into_iter().flat_map(|table| table.rows());
    let table =
        table.map(|row| format!("{} {:?}", row.key().join("|"), Vec::from_iter(row.values())));
    let stacks = profile.as_tree().into_iter().flat_map(|tree| tree.stacks()).map(|stack| {
        let names = Vec::from_iter(stack.frames().iter().map(Frame::name)).join("|");
        let labels = String::from_iter(stack.labels().map(|label| format!("({label})")));
        format!("{names}{labels} {:?}", Vec::from_iter(stack.values()))
    });
    table.chain(stacks).filter(|row| !row.contains("(Rust)")).collect()
}
