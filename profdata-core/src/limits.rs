//! The sizes past which input is refused. Each is far above real use.

/// The most bytes that one record of a profdata file holds before compression.
pub const MAX_RECORD_BYTES: u64 = 1 << 30;

/// The most times its own size that a record's body may be once decompressed. Writers pad a
/// record that compresses better, so a small file cannot cost much memory or time.
pub const MAX_RECORD_EXPANSION: u64 = 32;

/// The most ranges of rows that the listings of one record of coverage come to in memory.
pub const MAX_LISTED_RANGES: usize = 1 << 27;

/// The most times its own size that an input compressed twice may inflate to, beyond
/// [`ALWAYS_INFLATED_BYTES`]: a record of a gzipped profdata file, or gzip inside gzip.
/// One layer of gzip may have any ratio.
pub const MAX_GZIP_EXPANSION: u64 = 50;

/// Likewise for an input in zstd. It is about twice what gzip can reach.
pub const MAX_ZSTD_EXPANSION: u64 = 2_000;

/// How much of such an input is read whatever its size.
pub const ALWAYS_INFLATED_BYTES: u64 = 16 << 20;

/// The most bytes of memory that an input keeps for each byte of its file, beyond
/// [`ALWAYS_KEPT_BYTES`]. Names, call paths, rows and all that a reader holds back count.
/// A profdata file has [`MAX_RECORD_EXPANSION`] instead, so that all that is written can be read.
pub const MAX_KEPT_PER_BYTE: u64 = 32;

/// How much memory an input may keep whatever its size.
pub const ALWAYS_KEPT_BYTES: u64 = 512 << 20;

/// The most lines that an lcov or Cobertura export spells out for each span of the profile, beyond
/// [`ALWAYS_EXPORTED_LINES`].
pub const MAX_EXPORTED_LINES_PER_SPAN: u64 = 64;

/// How many lines of spans such an export spells out however few the spans are.
pub const ALWAYS_EXPORTED_LINES: u64 = 1 << 22;

/// The most frames in one stack of an input in another tool's format.
pub const MAX_STACK_DEPTH: usize = 2_000_000;

/// The most bytes in the name, the unit or the group of a metric, since each run has a copy.
pub const MAX_METRIC_TEXT_BYTES: usize = 1 << 10;

/// The most frames in all the samples of a pprof file for each of its bytes, beyond one deepest
/// stack. Only inlining makes it more than 1.
pub const MAX_FRAMES_PER_BYTE: usize = 16;

/// The most bytes of an input that is read whole (pprof and CSV) or of one JSON value.
pub const MAX_WHOLE_INPUT_BYTES: u64 = 1 << 30;

/// The most bytes in one line of a text input.
pub const MAX_LINE_BYTES: usize = 64 << 20;

/// The most decimal places of a unit, counted from its base.
pub const MAX_DECIMALS: u8 = 18;

/// The most zones that are recorded inside one another.
pub const MAX_ZONE_DEPTH: usize = 1 << 16;

/// How many distinct call paths a `Profiler` keeps, unless it is told otherwise.
pub const DEFAULT_PATHS_PER_PROFILER: u32 = 1 << 16;

/// Likewise for each thread of the default profiler.
pub const DEFAULT_PATHS_PER_THREAD: u32 = 1 << 20;

/// The most bytes that are kept of a note on a zone.
pub const MAX_NOTE_BYTES: usize = 120;

/// The most frames in all of a profile's stacks together, for turning them upside down.
pub const MAX_INVERTED_FRAMES: usize = 50_000_000;

/// The most metrics that a perf or Callgrind input may have with any number of rows.
pub const MAX_METRICS_OF_ANY_SIZE: usize = 64;

/// The most metrics times rows of such an input that has more metrics, and the most cells of a
/// Starlark heap summary that is written.
pub const MAX_WIDE_VALUES: usize = 1 << 25;

/// How many lines the blocks of a Go coverage file may span, beyond one for each of its bytes.
pub const ALWAYS_CLAIMED_LINES: u64 = 1 << 20;

/// The most rows and counters to add for each byte of a binary's coverage mapping, beyond
/// [`ALWAYS_CLAIMED_LINES`].
pub const MAX_ROWS_PER_MAPPING_BYTE: usize = 64;

/// The fewest bytes of a Cobertura file for each branch that it claims, beyond
/// [`ALWAYS_CLAIMED_BRANCHES`].
pub const MIN_BYTES_PER_BRANCH: u64 = 4;

/// How many branches a Cobertura file may claim whatever its size.
pub const ALWAYS_CLAIMED_BRANCHES: u64 = 1 << 16;

/// The most counters with different names in a runtime's text report.
pub const MAX_COUNTERS: usize = 1 << 18;

/// The most bytes up to the end of a Starlark table's header.
pub const MAX_HEADER_BYTES: usize = 1 << 16;

/// The most pairs of a function and a value type in a Starlark heap summary.
pub const MAX_HEAP_ROWS: usize = 1 << 21;
