//! The one rule for what an output may replace.

use std::collections::BTreeMap;
use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};

use profdata_core::raw::{RunNames, is_stream, without_dots};
use profdata_core::{AtomicFile, Metadata, Mode, Pack};

use crate::load::{DEFAULT_MERGE_FILE, Identity, identify};
use crate::{Error, Format, Source};

/// A file to write. It replaces an earlier output, and never what would be a [`Loss`], unless it is
/// forced to.
#[derive(Clone, Debug)]
pub struct Output {
    path: PathBuf,
    pub(crate) is_forced: bool,
    pub(crate) is_named: bool,
}

/// What an [`Output`] will hold.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Content<'a> {
    /// A picture, a page or a table.
    Report,
    /// A merge, in this format.
    Merge(Format),
    /// These runs, kept apart.
    Pack(&'a [Pack]),
}

/// Why an [`Output`] does not replace a file.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Loss {
    /// The command reads it.
    #[error("it is an input too")]
    Input,
    /// It is its own only input, and the options would drop or change part of it.
    #[error("the options would change it for good")]
    Rewritten,
    /// It is its own only input, and has sections that only a later release can write.
    #[error("it holds data from a newer profdata, which a rewrite would drop")]
    NewerSections,
    /// It is a profile, and the output is none, or is in another format.
    #[error("it is a {}profile", .0.map_or(String::new(), |format| format!("{format} ")))]
    Profile(Option<Format>),
    /// It is a pack, and the output would lack so many of its runs.
    #[error("it is a pack, and {0} of its runs would be lost")]
    Runs(usize),
    /// It is a profdata file that cannot be read, so it may be a pack.
    #[error("it is a profdata file whose runs cannot be listed ({0})")]
    Unreadable(String),
}

impl Output {
    /// The file at `path`.
    pub fn new(path: impl Into<PathBuf>) -> Output {
        Output { path: path.into(), is_forced: false, is_named: true }
    }

    /// The file [`DEFAULT_MERGE_FILE`], for a user who named none. It is never a running total.
    pub fn default_merge() -> Output {
        Output { is_named: false, ..Output::new(DEFAULT_MERGE_FILE) }
    }

    /// Replaces whatever the file holds.
    #[must_use]
    pub fn force(self, is_forced: bool) -> Output {
        Output { is_forced, ..self }
    }

    /// Where it is.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Begins the file, which takes the place of an older one when it is committed.
    ///
    /// # Errors
    /// [`Error::WouldLose`], or [`Error::Write`] if no file can be created there.
    pub fn create(&self, content: Content, inputs: &[Source]) -> Result<AtomicFile, Error> {
        self.check(content, inputs)?;
        AtomicFile::create(&self.path).map_err(Error::Write)
    }

    /// Whether the file may be replaced, for a caller that wants to know before the work is done.
    ///
    /// # Errors
    /// [`Error::WouldLose`].
    pub fn check(&self, content: Content, inputs: &[Source]) -> Result<(), Error> {
        if self.is_forced || !self.path.is_file() || is_stream(&self.path) {
            return Ok(());
        }
        self.check_unread(inputs)?;
        match self.loss(&Source::file(&self.path), content) {
            Some(loss) if !inputs.iter().any(|input| self.is_copy_of(input)) => {
                Err(self.would_lose(loss))
            }
            _ => Ok(()),
        }
    }

    /// The part of [`Output::check`] that protects what the command reads.
    ///
    /// # Errors
    /// [`Error::WouldLose`].
    pub fn check_unread(&self, inputs: &[Source]) -> Result<(), Error> {
        let is_read = self.path.is_file() && !Source::positions_of(&self.path, inputs).is_empty();
        if is_read && !self.is_forced { Err(self.would_lose(Loss::Input)) } else { Ok(()) }
    }

    /// Takes an earlier report at this path out of `inputs`, where a folder or a wildcard put it.
    pub fn remove_earlier_report(&self, inputs: &mut Vec<Source>) {
        let positions = Source::positions_of(&self.path, inputs);
        if (1..inputs.len()).contains(&positions.len())
            && identify(&inputs[positions[0]]).is_ok_and(|found| found.is_none())
        {
            positions.into_iter().rev().for_each(|at| _ = inputs.remove(at));
        }
    }

    pub(crate) fn would_lose(&self, loss: Loss) -> Error {
        Error::WouldLose { output: self.path.to_string_lossy().into_owned(), loss }
    }

    /// What replacing `existing`, which is this file, with `content` would lose.
    pub(crate) fn loss(&self, existing: &Source, content: Content) -> Option<Loss> {
        let Identity { format, .. } = identify(existing).ok()??;
        let (new_format, packs) = match content {
            Content::Report => (None, &[][..]),
            Content::Merge(format) => (Some(format), &[][..]),
            Content::Pack(packs) => (Some(Format::Native), packs),
        };
        // Starlark's flames are folded text.
        let is_flame = (format, new_format) == (Some(Format::Folded), Some(Format::Starlark));
        if new_format.is_none() || (format != new_format && !is_flame) {
            return Some(Loss::Profile(format));
        }
        if format != Some(Format::Native) {
            return None;
        }
        match lost_runs(existing, packs) {
            Ok(0) => None,
            Ok(runs) => Some(Loss::Runs(runs)),
            Err(error) => Some(Loss::Unreadable(error.to_string())),
        }
    }

    /// Nothing is lost with a file whose bytes an input has too.
    fn is_copy_of(&self, input: &Source) -> bool {
        let checksum = |path: &Path| {
            let mut reader = flate2::CrcReader::new(File::open(path).ok()?);
            io::copy(&mut reader, &mut io::sink()).ok().map(|_| reader.crc().sum())
        };
        let length = |path: &Path| path.metadata().ok().map(|file| file.len());
        input.path().is_some_and(|path| {
            length(path) == length(&self.path) && checksum(path) == checksum(&self.path)
        })
    }
}

/// How many runs of `existing` have no run of the same name and labels in `packs`. Values are not
/// compared, so that a command replaces its own output after its inputs were recorded again.
fn lost_runs(existing: &Source, packs: &[Pack]) -> Result<usize, Error> {
    let old = existing.packed_runs()?;
    let key = |names: &RunNames, source: &str, metadata: &Metadata| {
        let labels = metadata.labels().map(|(key, value)| (key.to_owned(), value.to_owned()));
        (without_dots(&names.short(source)).into_owned(), Vec::from_iter(labels))
    };
    let mut spare: BTreeMap<_, usize> = BTreeMap::new();
    for pack in packs.iter().filter(|_| !old.is_empty()) {
        let names = RunNames::new(pack.runs().iter().map(|run| run.source()));
        for run in pack.runs() {
            let key = key(&names, run.source(), run.metadata());
            *spare.entry((Some(pack.merged().mode()), key)).or_default() += 1;
        }
    }
    let names = RunNames::new(old.iter().map(|run| &*run.source));
    let mut lost: BTreeMap<Option<Mode>, usize> = BTreeMap::new();
    for run in &old {
        match spare.get_mut(&(run.mode, key(&names, &run.source, &run.metadata))) {
            Some(count @ 1..) => *count -= 1,
            _ => *lost.entry(run.mode).or_default() += 1,
        }
    }
    Ok(lost.into_values().max().unwrap_or(0))
}
