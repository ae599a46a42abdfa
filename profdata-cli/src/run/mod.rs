//! `profdata run` starts other programs under their own profilers, and hands the files to the
//! loader and the gate.

mod commits;
mod invocation;
mod perf;
mod process;
mod profilers;
mod recorder;
mod rounds;

pub use commits::bisect;
pub use invocation::Invocation;
pub use process::Interrupted;
pub use profilers::Profiler;
pub use recorder::{PRODUCER, Recorder, Subject};
pub use rounds::{Schedule, compare};
