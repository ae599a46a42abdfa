//! Replaces a file with a merge of itself and other inputs, under a file lock.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::Write;
use std::path::Path;

use profdata_core::raw::{Collector, Leftovers, Purpose, Selection, Turn};
use profdata_core::{AtomicFile, Pack, ProfileData, list};

use super::workers::{self, Ordered};
use super::{Loader, Notes, Source, labels};
use crate::{Error, Format, Shaping, export};

/// What the file is rewritten as.
#[derive(Clone, Copy, PartialEq)]
enum Target {
    Merge(Format),
    Pack,
}

impl Loader {
    /// Replaces the file at `path` with the merge of `sources`, one of which is that file.
    ///
    /// Updates and recording processes lock the file, so none loses another's runs.
    ///
    /// - Beside other inputs, the file is kept whole: selecting and shaping act on the others
    ///   alone, and if it cannot be read whole it is left as it is. With [`Loader::keep_going`],
    ///   a file that is missing or empty starts a new total.
    /// - As the only input, it is rewritten with every option, and [`Notes::losses`] says what
    ///   was dropped. With [`Loader::keep_going`] that salvages a damaged file.
    ///
    /// Records of modes that later releases added are copied, unless a rewrite picks one mode.
    ///
    /// # Errors
    /// As for [`Loader::load`] and [`export()`]; [`Error::NotUpdated`] or [`Error::NewerRecords`] if
    /// part of the file would be lost. The file is then left as it was.
    pub fn update(
        &self,
        path: impl AsRef<Path>,
        sources: &[Source],
        format: Format,
    ) -> Result<Notes, Error> {
        Update { loader: self, path: path.as_ref(), target: Target::Merge(format) }.run(sources)
    }

    /// Like [`Loader::update`], keeping the runs apart.
    ///
    /// # Errors
    /// As for [`Loader::update`].
    pub fn update_pack(&self, path: impl AsRef<Path>, sources: &[Source]) -> Result<Notes, Error> {
        Update { loader: self, path: path.as_ref(), target: Target::Pack }.run(sources)
    }
}

struct Update<'a> {
    loader: &'a Loader,
    path: &'a Path,
    target: Target,
}

impl Update<'_> {
    fn run(&self, sources: &[Source]) -> Result<Notes, Error> {
        // A new total needs a file to lock, or two first updates would replace each other.
        let is_created = self.loader.keep_going && File::create_new(self.path).is_ok();
        let turn = Turn::take(self.path, File::options().read(true))
            .map_err(|cause| Error::Read { input: self.name(), cause })?;
        let is_blank = turn.file().metadata().is_ok_and(|file| file.len() == 0);

        let own = Source::positions_of(self.path, sources);
        let (old, new): (Vec<_>, Vec<_>) =
            sources.iter().enumerate().partition(|(at, _)| own.contains(at));
        let result = if new.is_empty() {
            self.rewrite(&old)
        } else if old.is_empty() || (is_blank && self.loader.keep_going) {
            self.begin(&new)
        } else {
            self.add(&old, &new)
        };
        if result.is_err() && is_created && is_blank {
            _ = fs::remove_file(self.path);
        }
        result
    }

    fn name(&self) -> String {
        self.path.to_string_lossy().into_owned()
    }

    fn collect(&self, loader: &Loader, sources: &Ordered) -> Result<workers::Collected, Error> {
        let is_pack = self.target == Target::Pack;
        workers::collect(
            loader,
            sources,
            if is_pack { Collector::keeping_runs } else { Collector::new },
        )
    }

    /// A loader that reads all of the file.
    fn whole(&self, purpose: Purpose) -> Loader {
        let selection: Selection = self.loader.selection.keeping_all();
        Loader { selection, purpose, shaping: Shaping::new(), ..self.loader.clone() }
    }

    fn begin(&self, new: &Ordered) -> Result<Notes, Error> {
        let collected = self.collect(self.loader, new)?.require_any()?;
        let (collector, mut notes) = collected.shaped(self.loader)?;
        notes.warnings.push(format!("{} was missing or empty, so it is begun", self.name()));
        self.write(&notes.finish(collector)?, &[], notes)
    }

    fn add(&self, old: &Ordered, new: &Ordered) -> Result<Notes, Error> {
        let refuse = |cause| Error::NotUpdated { input: self.name(), cause: Box::new(cause) };
        let whole = self.whole(Purpose::Update).keep_going(false);
        let mut collected = self.collect(&whole, old).map_err(refuse)?;
        let later = std::mem::take(&mut collected.later);
        self.check_copies(&later, old)?;
        let (mut total, old_notes) = collected.shaped(&whole)?;

        let (added, mut notes) = self.collect(self.loader, new)?.shaped(self.loader)?;
        if added.is_empty() {
            notes.warnings.push(self.loader.nothing_added());
        }
        notes.warnings.splice(..0, old_notes.warnings);
        notes.losses.retain(|loss| !old_notes.losses.contains(loss));
        notes.losses.extend(old_notes.losses);
        total.absorb_part(added).map_err(|error| refuse(error.into()))?;
        if total.is_empty() {
            return Ok(notes);
        }
        let packs = notes.finish(total)?;
        if !later.unknown_sections.is_empty() {
            // The copied records were not decoded, so nothing yet says that they merge with these.
            let mut bytes = later.copied.clone();
            self.encode(&packs, &mut bytes)?;
            Loader::new().load(&[Source::bytes(self.name(), bytes)]).map_err(refuse)?;
        }
        self.write(&packs, &later.copied, notes)
    }

    fn rewrite(&self, old: &Ordered) -> Result<Notes, Error> {
        let loader = Loader { purpose: Purpose::Rewrite, ..self.loader.clone() };
        let mut collected = self.collect(&loader, old)?.require_any()?;
        let mut later = std::mem::take(&mut collected.later);
        let (collector, mut notes) = collected.shaped(&loader)?;
        let packs = notes.finish(collector)?;
        notes.warnings.extend(labels::not_given(&loader.labels, &packs));

        if loader.selection.may_drop() {
            let all = workers::collect(&self.whole(Purpose::Read), old, Collector::new);
            match all.and_then(|all| Ok(all.require_any()?.collector.finish()?)) {
                Ok(all) => notes.losses.extend(all.iter().flat_map(|each| dropped(each, &packs))),
                // Selecting is how a file whose records do not merge is mended.
                Err(_) => notes.losses.push("the records that were not selected".to_owned()),
            }
        }
        if loader.selection.picks_mode() {
            later.copied.clear();
            let numbers = later.unknown_modes.iter();
            notes.losses.extend(numbers.map(|number| format!("mode {number} of a newer profdata")));
        }
        let tags = later.unknown_sections.iter();
        notes.losses.extend(tags.map(|tag| format!("section {tag} of a newer profdata")));
        self.check_copies(&later, old)?;
        self.write(&packs, &later.copied, notes)
    }

    fn check_copies(&self, later: &Leftovers, old: &Ordered) -> Result<(), Error> {
        let is_native = matches!(self.target, Target::Pack | Target::Merge(Format::Native));
        let is_weighted = old.iter().any(|(_, source)| source.weight != 1);
        if later.copied.is_empty() || (is_native && !is_weighted) {
            return Ok(());
        }
        Err(Error::NewerRecords { input: self.name() })
    }

    /// Copied records go first, so that truncation hits the new ones, whose headers reveal it.
    fn write(&self, packs: &[Pack], copied: &[u8], mut notes: Notes) -> Result<Notes, Error> {
        let mut file = AtomicFile::create(self.path).map_err(Error::Write)?;
        file.write_all(copied).map_err(Error::Write)?;
        notes.losses.extend(self.encode(packs, &mut file)?);
        file.commit().map_err(Error::Write)?;
        Ok(notes)
    }

    /// Returns what the format cannot hold.
    fn encode(&self, packs: &[Pack], out: &mut impl Write) -> Result<Vec<String>, Error> {
        match self.target {
            Target::Pack => Pack::write_to(packs, out).map(|()| Vec::new()).map_err(Error::Write),
            Target::Merge(format) => {
                let profiles = Vec::from_iter(packs.iter().map(|pack| pack.merged().clone()));
                export(&profiles, format, out)
            }
        }
    }
}

/// What the file had of one mode and its rewrite lacks, each as the end of "the output lacks …".
fn dropped(before: &ProfileData, packs: &[Pack]) -> Vec<String> {
    let mode = before.mode();
    let Some(after) = packs.iter().map(Pack::merged).find(|after| after.mode() == mode) else {
        return vec![format!("the mode {mode}")];
    };
    let mut lost = Vec::new();
    let (runs, kept) = (before.metadata().runs(), after.metadata().runs());
    if kept < runs {
        lost.push(format!("{} of the {runs} runs of {mode}", runs - kept));
    }
    let names = before.metrics().iter().map(|metric| metric.name());
    let left = BTreeSet::from_iter(after.metrics().iter().map(|metric| metric.name()));
    let gone = Vec::from_iter(names.filter(|name| !left.contains(name)));
    if !gone.is_empty() {
        lost.push(format!("the metric {} of {mode}", list(&gone)));
    }
    if let Some(metric) = after.default_metric_index().map(|at| &after.metrics()[at])
        && let Some(at) = before.metric_index(metric.name())
    {
        let [was, is] = [(before, &before.metrics()[at]), (after, metric)]
            .map(|(side, metric)| metric.unit().exact(side.total(metric.name()).unwrap_or(0)));
        if was != is {
            lost.push(format!(
                "part of the {} of {mode}, which was {was} and is {is}",
                metric.name()
            ));
        }
    }
    lost
}
