//! Adds inputs to a pack without reading the runs that it holds.

use std::path::Path;

use profdata_core::Pack;
use profdata_core::raw::Collector;

use super::{Loader, Notes, Source, labels, workers};
use crate::Error;

impl Loader {
    /// Adds the runs of `sources` to the end of the pack at `path`, which is created if it is
    /// missing, as [`Pack::append_all`] does. Every option acts on the new runs alone, and the pack
    /// is passed over if it is among the sources.
    ///
    /// # Errors
    /// As for [`Loader::load`]; [`Error::NotUpdated`] if the pack is damaged or the runs do not fit
    /// it; [`Error::Write`] if it cannot be written.
    pub fn append_pack(&self, path: impl AsRef<Path>, sources: &[Source]) -> Result<Notes, Error> {
        let path = path.as_ref();
        let (name, own) = (path.to_string_lossy(), Source::positions_of(path, sources));
        let is_new =
            |(at, source): &(usize, &Source)| !own.contains(at) && source.path() != Some(path);
        let new = Vec::from_iter(sources.iter().enumerate().filter(is_new));
        let collected = workers::collect(self, &new, Collector::keeping_runs)?;
        let (collector, mut notes) = collected.require_any()?.shaped(self)?;
        if new.len() < sources.len() {
            notes.warnings.push(format!("{name} is among the inputs, and is not added to itself"));
        }
        if collector.is_empty() {
            notes.warnings.push(self.nothing_added());
            return Ok(notes);
        }
        let packs = notes.finish(collector)?;
        notes.warnings.extend(labels::not_given(&self.labels, &packs));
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
