//! The one table of formats.

use std::fmt;
use std::io::{self, Read, Write};
use std::str::FromStr;

use profdata_core::raw::list;
use profdata_core::{Mode, ProfileData};

use crate::error::Fault;
use crate::export::Losses;
use crate::load::Reading;

pub(crate) enum Reader {
    /// Gets a stream of bytes.
    Stream(fn(&mut dyn Read, &mut Reading) -> Result<(), Fault>),
    /// Gets the whole input.
    Binary(fn(&[u8], &mut Reading) -> Result<(), Fault>),
    /// Gets a stream of UTF-8 with no byte order mark.
    Text(fn(&mut dyn Read, &mut Reading) -> Result<(), Fault>),
}

pub(crate) struct Writer {
    pub holds: fn(Mode) -> bool,
    pub write: fn(&ProfileData, &mut dyn Write, &mut Losses) -> io::Result<()>,
}

/// What each format's module provides.
pub(crate) struct Codec {
    /// Whether an input that begins with these bytes is in the format. A text format gets
    /// decoded text, which may end in the middle of a line.
    pub recognises: fn(&[u8]) -> bool,
    pub reader: Reader,
    pub writer: Option<Writer>,
}

macro_rules! formats {
    ($($(#[$doc:meta])* $format:ident = $name:literal in $module:ident,)*) => {
        /// A file format for profiles.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum Format {$($(#[$doc])* $format,)*}

        impl Format {
            /// Every format, in the order in which an input is tried against them.
            pub const ALL: &[Format] = &[$(Format::$format),*];

            /// The name used on the command line.
            pub fn name(self) -> &'static str {
                match self {$(Format::$format => $name,)*}
            }

            pub(crate) fn codec(self) -> &'static Codec {
                match self {$(Format::$format => &crate::formats::$module::CODEC,)*}
            }
        }
    };
}

// Folded text has no mark of its own, so it comes last.
formats! {
    /// profdata's own files.
    Native = "native" in native,
    /// The protocol buffers of pprof and Go.
    Pprof = "pprof" in pprof,
    /// speedscope's JSON.
    Speedscope = "speedscope" in speedscope,
    /// V8's CPU profiles, from Node.js and Chrome.
    CpuProfile = "cpuprofile" in cpuprofile,
    /// V8's sampling heap profiles.
    HeapProfile = "heapprofile" in heapprofile,
    /// Trace events, as from Chrome and `clang -ftime-trace`.
    ChromeTrace = "chrome-trace" in chrome_trace,
    /// Cobertura's coverage XML.
    Cobertura = "cobertura" in cobertura,
    /// lcov's tracefiles, of versions 1 and 2.
    Lcov = "lcov" in lcov,
    /// What `go test -coverprofile` writes.
    GoCover = "go-cover" in go_cover,
    /// Valgrind's Callgrind files.
    Callgrind = "callgrind" in callgrind,
    /// What Linux's `perf script` prints.
    PerfScript = "perf-script" in perf_script,
    /// The Miden debugger's opcode histogram.
    Miden = "miden" in miden,
    /// sui-eval's performance report.
    Sui = "sui" in sui,
    /// Julia's timing counts.
    Julia = "julia" in julia,
    /// The Mercury runtime's statistics.
    Mercury = "mercury" in mercury,
    /// CPython's `--enable-pystats` dumps.
    Pystats = "pystats" in pystats,
    /// The CSV and text profiles of starlark-rust.
    Starlark = "starlark" in starlark,
    /// JaCoCo's coverage XML.
    Jacoco = "jacoco" in jacoco,
    /// Istanbul's coverage JSON, from nyc, Jest, Vitest and c8.
    Istanbul = "istanbul" in istanbul,
    /// One stack on each line, as in `main;eval 12`.
    Folded = "folded" in folded,
}

impl Format {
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
