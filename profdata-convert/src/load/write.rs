//! Loads inputs into a file: a new one, a running total or a pack that grows.

use std::io::{self, Write};

use profdata_core::Pack;
use profdata_core::raw::Collector;

use super::update::Update;
use super::{Loader, Notes, Source};
use crate::{Content, Error, Format, Output, export};

/// What [`Loader::write`] makes of its inputs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Target {
    /// Their merge. With no format, a running total keeps its own, and any other file is native.
    Merge(Option<Format>),
    /// A pack of their runs.
    Pack,
    /// Their runs, at the end of a pack that is created if it is missing. The cost does not depend
    /// on how many runs it holds.
    Append,
}

impl Loader {
    /// Writes the merge or the pack of `sources` to `output`.
    ///
    /// An output that is also named among the sources is updated under a lock, which recording
    /// processes take too:
    ///
    /// - Beside other inputs it is a running total, and is kept whole: the options act on the
    ///   others alone, and if it cannot be read whole it is left as it is. With
    ///   [`Loader::keep_going`], a file that is missing or empty starts a new total. If it is
    ///   only the earlier result of those inputs, it is replaced.
    /// - As the only input it is compacted, or with [`Loader::keep_going`] salvaged. Options that
    ///   select or shape need [`Output::force`].
    ///
    /// Records of modes that later releases added are copied, unless a rewrite picks one mode.
    ///
    /// # Errors
    /// As for [`Loader::load`] and [`export()`]; [`Error::WouldLose`], [`Error::NotUpdated`] or
    /// [`Error::NewerRecords`] if part of the file would be lost. It is then left as it was.
    pub fn write(
        &self,
        sources: &[Source],
        output: &Output,
        target: Target,
    ) -> Result<Notes, Error> {
        #[cfg(feature = "otlp")]
        let target = match (target, output.path().extension()) {
            (Target::Merge(Some(Format::Otlp)), Some(ending)) if ending == "json" => {
                Target::Merge(Some(Format::OtlpJson))
            }
            _ => target,
        };
        let own = Source::positions_of(output.path(), sources);
        let (old, new): (Vec<_>, Vec<_>) =
            sources.iter().enumerate().partition(|(at, _)| own.contains(at));
        let others = || Vec::from_iter(new.iter().map(|source| source.1.clone()));
        let is_named = output.is_named && old.iter().any(|source| !source.1.is_found);
        match target {
            Target::Append => {
                let mut notes = self.append(&others(), output)?;
                let name = output.path().display();
                let passed = format!("{name} is among the inputs, and is not added to itself");
                notes.warnings.extend((!old.is_empty()).then_some(passed));
                Ok(notes)
            }
            _ if old.is_empty() => self.replace(sources, output, target),
            // The check of its runs shows whether it is an earlier pack of the same folder.
            Target::Pack
                if !is_named
                    && !new.is_empty()
                    && old[0].1.packed_runs().is_ok_and(|it| !it.is_empty()) =>
            {
                self.replace(&others(), output, target)
            }
            _ => Update { loader: self, output, target, is_named }.run(&old, &new),
        }
    }

    /// Like [`Loader::write`], to a stream. [`Target::Append`] is taken for [`Target::Pack`].
    ///
    /// # Errors
    /// As for [`Loader::load`] and [`export()`].
    pub fn write_to(
        &self,
        sources: &[Source],
        out: impl Write,
        target: Target,
    ) -> Result<Notes, Error> {
        let (packs, mut notes) = self.load_for(sources, target)?;
        target.encode(packs, out, &mut notes)?;
        Ok(notes)
    }

    fn load_for(&self, sources: &[Source], target: Target) -> Result<(Vec<Pack>, Notes), Error> {
        let (collector, mut notes) = self.collect(sources, target.collector())?;
        Ok((notes.finish(collector)?, notes))
    }

    fn replace(&self, sources: &[Source], output: &Output, target: Target) -> Result<Notes, Error> {
        let (packs, mut notes) = self.load_for(sources, target)?;
        let mut file = output.create(target.content(&packs), sources)?;
        target.encode(packs, &mut file, &mut notes)?;
        file.commit().map_err(Error::Write)?;
        Ok(notes)
    }

    fn append(&self, sources: &[Source], output: &Output) -> Result<Notes, Error> {
        let (path, name) = (output.path(), output.path().to_string_lossy());
        let (collector, mut notes) = self.collect(sources, Collector::keeping_runs)?;
        if collector.is_empty() {
            notes.warnings.push(self.nothing_added());
            return Ok(notes);
        }
        let packs = notes.finish(collector)?;
        let modified = |path: &std::path::Path| path.metadata().and_then(|it| it.modified()).ok();
        let is_older =
            |source: &Source| source.path().is_some_and(|it| modified(it) <= modified(path));
        // As with a running total, one file is added on purpose however often that is asked.
        if sources.len() > 1 && sources.iter().all(is_older) && Pack::is_last_in(&packs, path) {
            notes.warnings.push(format!("nothing was added: {name} already ends with these runs"));
            return Ok(notes);
        }
        let torn = Pack::append_all(&packs, path).map_err(|error| match error {
            profdata_core::Error::Write { cause, .. } => Error::Write(cause),
            other => Error::NotUpdated { input: name.to_string(), cause: Box::new(other.into()) },
        })?;
        if torn > 0 {
            notes.warnings.push(format!(
                "{name} had a torn tail: {torn} bytes that a writer left unfinished were cut off"
            ));
        }
        Ok(notes)
    }

    pub(super) fn nothing_added(&self) -> String {
        match self.selection.describe_labels() {
            labels if labels.is_empty() => "nothing was added".to_owned(),
            labels => format!("nothing was added: no new run or sample is labelled {labels}"),
        }
    }
}

impl Target {
    pub(super) fn collector(self) -> fn(profdata_core::raw::Selection) -> Collector {
        if matches!(self, Target::Merge(_)) { Collector::new } else { Collector::keeping_runs }
    }

    pub(super) fn format(self) -> Format {
        if let Target::Merge(Some(format)) = self { format } else { Format::Native }
    }

    fn content(self, packs: &[Pack]) -> Content<'_> {
        match self {
            Target::Merge(_) => Content::Merge(self.format()),
            _ => Content::Pack(packs),
        }
    }

    pub(super) fn encode(
        self,
        packs: Vec<Pack>,
        out: impl io::Write,
        notes: &mut Notes,
    ) -> Result<(), Error> {
        notes.format = Some(self.format());
        if !matches!(self, Target::Merge(_)) {
            return Pack::write_to(&packs, out).map_err(Error::Write);
        }
        let profiles = Vec::from_iter(packs.into_iter().map(Pack::into_merged));
        notes.losses.extend(export(&profiles, self.format(), out)?);
        Ok(())
    }
}
