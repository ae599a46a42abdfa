//! Loads many inputs in parallel. Each worker thread merges its inputs into a collector of its own.

mod compression;
mod expand;
mod labels;
mod open;
mod overlap;
mod source;
mod unread;
mod update;
mod workers;
mod write;

use std::fmt;
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::sync::Arc;

#[cfg(feature = "otlp")]
pub(crate) use open::decode;
pub(crate) use open::{Identity, identify, open_beside};
use profdata_core::raw::{Collector, KeepOfRuns, Locator, Purpose, Selection};
use profdata_core::{Coverage, FilterEffect, Mode, Pack, ProfileData};
pub use source::Source;
pub use write::Target;

use crate::reader::Reader;
use crate::{Error, Format, Shaping};

/// What the command merges into and reads, unless it is told otherwise.
pub const DEFAULT_MERGE_FILE: &str = "merged.bin";

/// Reads inputs of any format on all cores and merges them.
///
/// The result does not depend on the order of the inputs or on the number of threads. An earlier
/// merge or pack of other inputs is recognised, and their runs count once.
#[derive(Clone, Default)]
pub struct Loader {
    /// The reader of every input, if the content is not to decide.
    given: Option<Reader>,
    /// Tried before the built-in ones.
    readers: Vec<Reader>,
    selection: Selection,
    shaping: Shaping,
    locator: Option<Arc<dyn Locator>>,
    binaries: Vec<PathBuf>,
    labels: Vec<(String, labels::Value)>,
    keep_going: bool,
    keep_apart: bool,
    resolution: Option<u32>,
    /// Set when reading one part of a merge, where a label that matches nothing is no cause to
    /// warn.
    is_part: bool,
    purpose: Purpose,
    threads: Option<NonZeroUsize>,
    on_input_done: Option<Arc<dyn Fn() + Send + Sync>>,
}

impl Loader {
    /// A loader that detects formats by content, filters nothing and stops at a bad input.
    pub fn new() -> Loader {
        Loader::default()
    }

    /// Reads every input as this format.
    #[must_use]
    pub fn format(self, format: Format) -> Loader {
        self.read_as(format.codec().reader)
    }

    /// Adds a format. Its reader gets the inputs that it recognises, ahead of the built-in ones.
    #[must_use]
    pub fn reader(mut self, reader: Reader) -> Loader {
        self.readers.push(reader);
        self
    }

    /// Reads every input with this reader.
    #[must_use]
    pub fn read_as(mut self, reader: Reader) -> Loader {
        self.given = Some(reader);
        self
    }

    /// Picks one mode among several, or names the mode of inputs that do not say theirs.
    #[must_use]
    pub fn mode(mut self, mode: Mode) -> Loader {
        self.selection.mode = Some(mode);
        self
    }

    /// Keeps one metric, which inputs may call by any of these names. It gets the first.
    #[must_use]
    pub fn metric(mut self, names: impl IntoIterator<Item: Into<String>>) -> Loader {
        self.selection.metric = names.into_iter().map(Into::into).collect();
        self
    }

    /// Keeps the runs, or else the samples, that have this label. Calls with the same key give
    /// alternatives, and all keys must match.
    #[must_use]
    pub fn where_label(mut self, key: impl Into<String>, value: impl Into<String>) -> Loader {
        self.selection.add_condition(key.into(), false, value.into());
        self
    }

    /// Drops the runs, or else the samples, that have this label. What lacks the key is kept.
    #[must_use]
    pub fn where_not_label(mut self, key: impl Into<String>, value: impl Into<String>) -> Loader {
        self.selection.add_condition(key.into(), true, value.into());
        self
    }

    /// Labels the runs. It is an error if a run of a pack has another value for the key.
    #[must_use]
    pub fn label(mut self, key: impl Into<String>, value: impl Into<String>) -> Loader {
        self.labels.push((key.into(), labels::Value::Fixed(value.into())));
        self
    }

    /// Like [`Loader::label`], with what the first group of a regular expression, or else all of it,
    /// matches in each input's path. An input that it does not match is an error.
    ///
    /// # Errors
    ///
    /// [`Error::BadPattern`] if that is no regular expression.
    pub fn label_from_path(
        mut self,
        key: impl Into<String>,
        pattern: &str,
    ) -> Result<Loader, Error> {
        self.labels.push((key.into(), labels::Value::FromPath(crate::shape::compile(pattern)?)));
        Ok(self)
    }

    /// Filters and renames the result.
    #[must_use]
    pub fn shaping(mut self, shaping: Shaping) -> Loader {
        self.selection.copied_labels = shaping.split_keys().to_vec();
        self.shaping = shaping;
        self
    }

    /// Names the files of coverage from the root of a checkout, such as `profdata_report`'s
    /// `Checkout`, before the filters see them. A path that [`Shaping::map_path`] maps stays so.
    #[must_use]
    pub fn checkout(mut self, checkout: impl Locator + 'static) -> Loader {
        self.locator = Some(Arc::new(checkout));
        self
    }

    /// Names an executable, a library or a debug file, or a folder of them, for inputs that hold only
    /// counters or addresses. Each input finds its own, by build id if it records one.
    #[must_use]
    pub fn binary(mut self, path: impl Into<PathBuf>) -> Loader {
        self.binaries.push(path.into());
        self
    }

    /// Reads part of a merge, and keeps what is needed to shape the whole later.
    pub(crate) fn for_part(self, shaping: &Shaping) -> Loader {
        Loader { is_part: true, shaping: Shaping::new(), ..self.shaping(shaping.clone()) }
    }

    /// Skips bad inputs and the damaged parts of profdata files, and lists them in the
    /// [`Notes`]. Sound inputs that do not merge are still an error, and so is skipping all.
    #[must_use]
    pub fn keep_going(mut self, keep_going: bool) -> Loader {
        self.keep_going = keep_going;
        self
    }

    /// Makes [`Loader::load`] and [`Loader::load_packs`] merge what merges and keep the rest apart,
    /// where they would refuse it: a CPU profile, a heap profile and coverage give three results.
    ///
    /// There is one result for each mode and set of metrics, in order of mode and then of the
    /// metrics' names. It is still an error if one input does not merge with itself, if counters
    /// of one name differ in kind, or if a mode has more than 64 sets of metrics.
    #[must_use]
    pub fn keep_apart(mut self, keep_apart: bool) -> Loader {
        self.keep_apart = keep_apart;
        self
    }

    /// Says that the result is only for a flame graph that omits frames narrower than `1 / parts`
    /// of the total. [`Loader::load`] may then add narrower stacks to their callers and drop
    /// labels, which for folded stacks saves much time and memory.
    #[must_use]
    pub fn resolution(mut self, parts: u32) -> Loader {
        self.resolution = Some(parts);
        self
    }

    /// Sets what [`Loader::load_packs`] keeps of each run's coverage. Keeping less saves memory.
    #[must_use]
    pub fn keep_of_runs(mut self, keep: KeepOfRuns) -> Loader {
        self.selection.keep_of_runs = keep;
        self
    }

    /// Uses at most this many threads.
    #[must_use]
    pub fn threads(mut self, threads: NonZeroUsize) -> Loader {
        self.threads = Some(threads);
        self
    }

    /// Calls `progress` after each input, on any thread.
    #[must_use]
    pub fn on_input_done(mut self, progress: impl Fn() + Send + Sync + 'static) -> Loader {
        self.on_input_done = Some(Arc::new(progress));
        self
    }

    /// The merge of the inputs: one profile for each mode.
    ///
    /// # Errors
    /// The error of the first input that cannot be read or is invalid, unless
    /// [`Loader::keep_going`] skips it; [`Error::Merge`] if the inputs do not merge or nothing is
    /// selected; [`Error::TooLargeToInvert`] from the shaping.
    pub fn load(&self, sources: &[Source]) -> Result<Loaded, Error> {
        let (mut collector, mut notes) = self.collect(sources, Collector::new)?;
        self.resolution.into_iter().for_each(|parts| collector.fold_narrow_stacks(parts));
        let packs = notes.finish(collector)?;
        Ok(Loaded { profiles: packs.into_iter().map(Pack::into_merged).collect(), notes })
    }

    /// The inputs with their runs kept apart: one pack for each mode. An input is one run,
    /// unless it is a pack.
    ///
    /// # Errors
    /// As for [`Loader::load`].
    pub fn load_packs(&self, sources: &[Source]) -> Result<LoadedPacks, Error> {
        let (collector, mut notes) = self.collect(sources, Collector::keeping_runs)?;
        Ok(LoadedPacks { packs: notes.finish(collector)?, notes })
    }

    fn collect(
        &self,
        sources: &[Source],
        collector: fn(Selection) -> Collector,
    ) -> Result<(Collector, Notes), Error> {
        let ordered = Vec::from_iter(sources.iter().enumerate());
        self.collect_once(&ordered, collector)?.require_any()?.shaped(self)
    }

    /// Reads the sources, and again without those whose runs others hold, if there are any.
    fn collect_once(
        &self,
        sources: &workers::Ordered,
        collector: fn(Selection) -> Collector,
    ) -> Result<workers::Collected, Error> {
        let collector = |selection| collector(selection).keep_apart(self.keep_apart);
        let collect = |sources: &workers::Ordered| workers::collect(self, sources, collector);
        let all = collect(sources)?;
        let search = overlap::Search { loader: self, output: None };
        let repeats = search.repeats(sources, &all.summaries)?;
        all.without(repeats, sources, collect)
    }
}

impl fmt::Debug for Loader {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = f.debug_struct("Loader");
        fields.field("given", &self.given).field("readers", &self.readers);
        fields.field("selection", &self.selection);
        fields.field("keep_going", &self.keep_going).field("threads", &self.threads);
        fields.field("keep_apart", &self.keep_apart);
        fields.field("shaping", &self.shaping).finish_non_exhaustive()
    }
}

/// What [`Loader::load`] gives.
#[derive(Debug)]
pub struct Loaded {
    profiles: Vec<ProfileData>,
    notes: Notes,
}

impl Loaded {
    /// One profile for each mode, or more with [`Loader::keep_apart`].
    pub fn profiles(&self) -> &[ProfileData] {
        &self.profiles
    }

    /// The profiles, without the notes.
    pub fn into_profiles(self) -> Vec<ProfileData> {
        self.profiles
    }

    /// What the user should be told.
    pub fn notes(&self) -> &Notes {
        &self.notes
    }
}

/// What [`Loader::load_packs`] gives.
#[derive(Debug)]
pub struct LoadedPacks {
    packs: Vec<Pack>,
    notes: Notes,
}

impl LoadedPacks {
    /// One pack for each mode, or more with [`Loader::keep_apart`].
    pub fn packs(&self) -> &[Pack] {
        &self.packs
    }

    /// The packs, without the notes.
    pub fn into_packs(self) -> Vec<Pack> {
        self.packs
    }

    /// What the user should be told.
    pub fn notes(&self) -> &Notes {
        &self.notes
    }
}

/// What a load left out or found doubtful, in the order of the inputs.
#[derive(Debug, Default)]
pub struct Notes {
    skipped: Vec<Error>,
    warnings: Vec<String>,
    losses: Vec<String>,
    filters: Vec<FilterEffect>,
    format: Option<Format>,
    is_running_total: bool,
}

impl Notes {
    /// Finishes a merge, and warns of source files whose runs covered different versions.
    fn finish(&mut self, collector: Collector) -> Result<Vec<Pack>, Error> {
        let packs = collector.finish_packs()?;
        let coverage = packs.iter().filter_map(|pack| pack.merged().as_coverage());
        self.warnings.extend(coverage.flat_map(Coverage::version_conflicts));
        Ok(packs)
    }

    /// The inputs, or parts of them, that [`Loader::keep_going`] skipped.
    pub fn skipped(&self) -> &[Error] {
        &self.skipped
    }

    /// Doubtful things in inputs that were read, each with the input's name, and the options
    /// that matched nothing.
    pub fn warnings(&self) -> &[String] {
        &self.warnings
    }

    /// What the conditions on labels and the [`Shaping`] did to each profile.
    pub fn filters(&self) -> &[FilterEffect] {
        &self.filters
    }

    /// The kinds of detail that the inputs had and the result does not hold.
    pub fn losses(&self) -> &[String] {
        &self.losses
    }

    /// The format that [`Loader::write`] wrote.
    pub fn format(&self) -> Option<Format> {
        self.format
    }

    /// Whether [`Loader::write`] counted in what its output already held.
    pub fn is_running_total(&self) -> bool {
        self.is_running_total
    }
}
