//! Replaces a file with a merge of itself and other inputs, under a file lock.

use std::fs::{self, File};
use std::io::Write;
use std::sync::Arc;

use profdata_core::raw::{FileLock, Purpose, Unmerged};
use profdata_core::{AtomicFile, Pack};

use super::overlap::Search;
use super::workers::{self, Collected, Ordered};
use super::{Loader, Notes, Source, Target, identify};
use crate::{Content, Error, Format, Loss, Output};

#[derive(Clone, Copy)]
pub struct Update<'a> {
    pub loader: &'a Loader,
    pub output: &'a Output,
    pub target: Target,
    /// Whether the user named the file as an input and as the output, which makes it a running
    /// total. A folder or a default may bring it in too.
    pub is_named: bool,
}

impl Update<'_> {
    /// `old` are the sources that are the output.
    pub fn run(self, old: &Ordered, new: &Ordered) -> Result<Notes, Error> {
        let path = self.output.path();
        // A new total needs a file to lock, or two first updates would replace each other.
        let is_created = self.loader.keep_going && File::create_new(path).is_ok();
        let unreadable = |cause| Error::Read { input: self.name(), cause };
        let lock = FileLock::acquire(path, false).map_err(|cause| match cause.kind() {
            std::io::ErrorKind::NotFound => unreadable(cause),
            _ => Error::Write(cause),
        })?;
        let is_blank = lock.file().metadata().map_err(unreadable)?.len() == 0;
        let file = Arc::new(lock.file().try_clone().map_err(unreadable)?);
        let locked = Vec::from_iter(old.iter().map(|(_, it)| it.read_through(file.clone())));
        let old = Vec::from_iter(old.iter().map(|source| source.0).zip(&locked));

        let result = if new.is_empty() {
            self.rewrite(&old)
        } else if is_blank && self.loader.keep_going {
            self.begin(new)
        } else {
            self.add(&old, new)
        };
        if result.is_err() && is_created && is_blank {
            _ = fs::remove_file(path);
        }
        result
    }

    fn name(&self) -> String {
        self.output.path().to_string_lossy().into_owned()
    }

    fn refuse(&self, loss: Option<Loss>) -> Result<(), Error> {
        let loss = loss.filter(|_| !self.output.is_forced);
        loss.map_or(Ok(()), |loss| Err(self.output.would_lose(loss)))
    }

    fn collect(&self, loader: &Loader, sources: &Ordered) -> Result<Collected, Error> {
        // Sources that share the locked handle share its position.
        let is_shared = sources.iter().any(|source| source.1.is_locked());
        let loader =
            if is_shared { &loader.clone().threads(std::num::NonZeroUsize::MIN) } else { loader };
        workers::collect(loader, sources, self.target.collector())
    }

    /// This update in the format that the file has, unless another is forced on it.
    fn keeping_format(self, old: &Collected, file: &Source) -> Result<Self, Error> {
        // Records that are only copied leave no summary.
        let summary = old.summaries.first();
        let format = summary.map_or(Some(Format::Native), |summary| summary.format);
        let target = match self.target {
            Target::Merge(None) => Target::Merge(format),
            target => target,
        };
        self.refuse((format != Some(target.format())).then_some(Loss::Profile(format)))?;
        if summary.is_some_and(|summary| summary.digest.is_pack) && target != Target::Pack {
            self.refuse(self.output.loss(file, Content::Merge(Format::Native)))?;
        }
        Ok(Update { target, ..self })
    }

    fn begin(self, new: &Ordered) -> Result<Notes, Error> {
        let collected = self.loader.collect_once(new, self.target.collector())?;
        let (collector, mut notes) = collected.require_any()?.shaped(self.loader)?;
        notes.warnings.push(format!("{} was missing or empty, so it is begun", self.name()));
        self.write(notes.finish(collector)?, &[], notes, None)
    }

    fn add(self, old: &Ordered, new: &Ordered) -> Result<Notes, Error> {
        let refuse = |cause| Error::NotUpdated { input: self.name(), cause: Box::new(cause) };
        let whole = Loader { purpose: Purpose::Update, ..self.loader.reading_whole() };
        let mut total = self.collect(&whole.clone().keep_going(false), old).map_err(refuse)?;
        let later = std::mem::take(&mut total.later);
        let (order, file) = old[0];
        let update = self.keeping_format(&total, file)?;
        update.check_copies(&later, old)?;

        let added = self.collect(self.loader, new)?;
        let mut all = [&old[..1], new].concat();
        all.sort_by_key(|source| source.0);
        let summaries = [total.summaries.get(..1).unwrap_or_default(), &added.summaries].concat();
        let search = Search { loader: self.loader, output: Some(order) };
        let mut repeats = search.repeats(&all, &summaries)?;
        let is_earlier_result = repeats.extract_if(.., |repeat| repeat.0 == order).count() > 0;
        let added = added.without(repeats, new, |rest| self.collect(self.loader, rest))?;
        if is_earlier_result || !self.is_named {
            self.refuse((!is_earlier_result).then_some(Loss::Input))?;
            let (collector, mut notes) = added.require_any()?.shaped(self.loader)?;
            return update.write(notes.finish(collector)?, &[], notes, Some(file));
        }

        let (mut total, old_notes) = total.shaped(&whole)?;
        let (added, mut notes) = added.shaped(self.loader)?;
        if added.is_empty() {
            notes.warnings.push(self.loader.nothing_added());
        }
        notes.is_running_total = true;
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
            update.target.encode(packs.clone(), &mut bytes, &mut Notes::default())?;
            Loader::new().load(&[Source::bytes(self.name(), bytes)]).map_err(refuse)?;
        }
        update.write(packs, &later.copied, notes, Some(file))
    }

    fn rewrite(self, old: &Ordered) -> Result<Notes, Error> {
        self.refuse(self.loader.may_change().then_some(Loss::Rewritten))?;
        let loader = Loader { purpose: Purpose::Rewrite, ..self.loader.clone() };
        let mut collected = self.collect(&loader, old)?.require_any()?;
        let update = self.keeping_format(&collected, old[0].1)?;
        let mut later = std::mem::take(&mut collected.later);
        let (collector, mut notes) = collected.shaped(&loader)?;
        if loader.selection.picks_mode() {
            later.copied.clear();
            let numbers = later.unknown_modes.iter();
            notes.losses.extend(numbers.map(|number| format!("mode {number} of a newer profdata")));
        }
        self.refuse((!later.unknown_sections.is_empty()).then_some(Loss::NewerSections))?;
        update.check_copies(&later, old)?;
        update.write(notes.finish(collector)?, &later.copied, notes, Some(old[0].1))
    }

    fn check_copies(&self, later: &Unmerged, old: &Ordered) -> Result<(), Error> {
        let is_weighted = old.iter().any(|(_, source)| source.weight != 1);
        if later.copied.is_empty() || (self.target.format() == Format::Native && !is_weighted) {
            return Ok(());
        }
        Err(Error::NewerRecords { input: self.name() })
    }

    /// Copied records go first, so that truncation hits the new ones, whose headers reveal it.
    fn write(
        &self,
        packs: Vec<Pack>,
        copied: &[u8],
        mut notes: Notes,
        old: Option<&Source>,
    ) -> Result<Notes, Error> {
        let mut bytes = copied.to_vec();
        self.target.encode(packs, &mut bytes, &mut notes)?;
        // pprof's writer compresses by itself.
        let old = old.filter(|_| self.target.format() != Format::Pprof);
        let compression = old.and_then(|file| identify(file).ok()??.compression);
        let written = AtomicFile::create(self.output.path()).and_then(|mut file| {
            match compression {
                Some(compression) => compression.apply(&bytes, &mut file)?,
                None => file.write_all(&bytes)?,
            }
            file.commit()
        });
        written.map(|()| notes).map_err(Error::Write)
    }
}
