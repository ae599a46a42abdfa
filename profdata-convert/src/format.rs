//! The one table of formats.

use std::fmt;
use std::io::{self, Write};
use std::str::FromStr;

use profdata_core::{Mode, ProfileData, list};

use crate::export::Losses;
use crate::reader::Reader;

pub(crate) struct Writer {
    pub holds: fn(Mode) -> bool,
    pub write: fn(&ProfileData, &mut dyn Write, &mut Losses) -> io::Result<()>,
}

/// What each format's module provides.
pub(crate) struct Codec {
    pub reader: Reader,
    pub writer: Option<Writer>,
}

macro_rules! formats {
    ($($(#[$doc:meta])* $format:ident in $($module:ident)::+ $(if $feature:literal)?,)*) => {
        /// A file format for profiles.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum Format {$($(#[$doc])* $(#[cfg(feature = $feature)])? $format,)*}

        impl Format {
            /// Every format, in the order in which an input is tried against them.
            pub const ALL: &[Format] = &[$($(#[cfg(feature = $feature)])? Format::$format),*];

            pub(crate) fn codec(self) -> &'static Codec {
                match self {$(
                    $(#[cfg(feature = $feature)])?
                    Format::$format => &crate::formats::$($module)::+::CODEC,
                )*}
            }
        }
    };
}

// Folded text has no signature, so it is tried last.
formats! {
    /// LLVM's raw and indexed coverage profiles, from Clang and rustc.
    Llvm in llvm if "llvm",
    /// profdata's own files.
    Native in native,
    /// What Linux's `perf record` writes.
    PerfData in perf_data if "perf-data",
    /// OpenTelemetry's profiles, as protocol buffers.
    Otlp in otlp if "otlp",
    /// OpenTelemetry's profiles, as JSON.
    OtlpJson in otlp::as_json if "otlp",
    /// The protocol buffers of pprof and Go.
    Pprof in pprof,
    /// speedscope's JSON.
    Speedscope in speedscope,
    /// V8's CPU profiles, from Node.js and Chrome.
    CpuProfile in cpuprofile,
    /// V8's sampling heap profiles.
    HeapProfile in heapprofile,
    /// Trace events, as from Chrome and `clang -ftime-trace`.
    ChromeTrace in chrome_trace,
    /// Cobertura's coverage XML.
    Cobertura in cobertura,
    /// lcov's tracefiles, of versions 1 and 2.
    Lcov in lcov,
    /// What `go test -coverprofile` writes.
    GoCover in go_cover,
    /// Valgrind's Callgrind files.
    Callgrind in callgrind,
    /// What Linux's `perf script` prints.
    PerfScript in perf_script,
    /// The Miden debugger's opcode histogram.
    Miden in miden,
    /// sui-eval's performance report.
    Sui in sui,
    /// Julia's timing counts.
    Julia in julia,
    /// The Mercury runtime's statistics.
    Mercury in mercury,
    /// CPython's `--enable-pystats` dumps.
    Pystats in pystats,
    /// The CSV and text profiles of starlark-rust.
    Starlark in starlark,
    /// JaCoCo's coverage XML.
    Jacoco in jacoco,
    /// Istanbul's coverage JSON, from nyc, Jest, Vitest and c8.
    Istanbul in istanbul,
    /// coverage.py's JSON.
    CoveragePy in coverage_py,
    /// gcov's JSON.
    Gcov in gcov,
    /// Java Flight Recorder's recordings, from the JDK and async-profiler.
    Jfr in jfr,
    /// What Python's cProfile and profile write.
    Pstats in pstats,
    /// The Firefox Profiler's JSON, Gecko's or processed, as from samply.
    Firefox in firefox,
    /// Valgrind's Massif files.
    Massif in massif,
    /// The JSON of Valgrind's DHAT, and of dhat-rs.
    Dhat in dhat,
    /// gperftools' binary CPU profiles.
    Gperftools in gperftools,
    /// One stack on each line, as in `main;eval 12`.
    Folded in folded,
}

impl Format {
    /// The name used on the command line.
    pub fn name(self) -> &'static str {
        self.codec().reader.name()
    }

    /// Whether its files are not text.
    pub fn is_binary(self) -> bool {
        !self.codec().reader.is_text()
    }

    /// Whether a profile of this mode can be written in the format.
    pub fn can_write(self, mode: Mode) -> bool {
        self.codec().writer.as_ref().is_some_and(|writer| (writer.holds)(mode))
    }
}

impl fmt::Display for Format {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

/// A name that is not a [`Format`]'s.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("unknown format {name:?}; the formats are {}", list(Format::ALL))]
pub struct UnknownFormat {
    name: String,
}

impl FromStr for Format {
    type Err = UnknownFormat;

    fn from_str(name: &str) -> Result<Format, UnknownFormat> {
        let found = Format::ALL.iter().find(|format| format.name().eq_ignore_ascii_case(name));
        found.copied().ok_or_else(|| UnknownFormat { name: name.to_owned() })
    }
}
