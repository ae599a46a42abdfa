//! Spreads inputs over threads, and joins what they collect.

use std::collections::BTreeSet;
use std::num::NonZeroUsize;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Mutex, PoisonError};
use std::thread;

use hashbrown::HashMap;
use profdata_core::list;
use profdata_core::raw::{Collector, Purpose, Selection, Unmerged};

use super::overlap::{Repeat, Summary};
use super::{Loader, Notes, Source, labels, open};
use crate::Error;
use crate::binaries::Binaries;
use crate::reader::{Kept, MemoryBudget, Reading, Remarks};

/// What one or more worker threads have read. Errors and warnings carry their input's index, so
/// that they can be reported in input order.
pub(super) struct Collected {
    pub collector: Collector,
    any_read: bool,
    skipped: Vec<(usize, Error)>,
    warnings: Vec<(usize, Warning)>,
    losses: BTreeSet<&'static str>,
    /// What later releases wrote in the file that is being replaced.
    pub later: Unmerged,
    pub summaries: Vec<Summary>,
}

struct Warning {
    input: String,
    message: String,
}

/// What all the workers use.
#[derive(Clone, Copy)]
struct Shared<'a> {
    loader: &'a Loader,
    binaries: &'a Binaries,
    threads_each: usize,
}

type Failure = (usize, Error);

/// Inputs, each with its index among all inputs.
pub(super) type Ordered<'a> = [(usize, &'a Source)];

impl Collected {
    /// Fails if every input was skipped.
    pub fn require_any(mut self) -> Result<Collected, Error> {
        if self.any_read || self.skipped.is_empty() {
            return Ok(self);
        }
        Err(in_order(std::mem::take(&mut self.skipped)).swap_remove(0))
    }

    /// What `collect` makes of the `sources` that are not `repeats`, where this is all of them.
    pub fn without(
        self,
        repeats: Vec<Repeat>,
        sources: &Ordered,
        collect: impl FnOnce(&Ordered) -> Result<Collected, Error>,
    ) -> Result<Collected, Error> {
        if repeats.is_empty() {
            return Ok(self);
        }
        drop(self);
        let (mut messages, mut rest, mut warnings) =
            (HashMap::<_, _>::from_iter(repeats), Vec::new(), Vec::new());
        for &(order, source) in sources {
            let input = source.name().to_owned();
            match messages.remove(&order) {
                Some(message) => warnings.push((order, Warning { input, message })),
                None => rest.push((order, source)),
            }
        }
        let mut collected = collect(&rest)?;
        collected.warnings.extend(warnings);
        Ok(collected)
    }

    pub fn shaped(mut self, loader: &Loader) -> Result<(Collector, Notes), Error> {
        let losses = self.losses.into_iter().map(str::to_owned).collect();
        let mut warnings = without_repeats(&in_order(self.warnings));
        if self.any_read && !loader.is_part {
            warnings.extend(labels::unmatched(&self.collector));
        }
        let mut filters = labels::effects(&self.collector);
        if !self.collector.is_empty() {
            let locator = loader.locator.as_deref();
            filters.extend(loader.shaping.reshape(&mut self.collector, locator, &mut warnings)?);
        }
        let skipped = in_order(self.skipped);
        Ok((self.collector, Notes { skipped, warnings, losses, filters, ..Notes::default() }))
    }
}

pub(super) fn collect(
    loader: &Loader,
    sources: &Ordered,
    collector: impl Fn(Selection) -> Collector + Sync,
) -> Result<Collected, Error> {
    let threads = loader.threads.or_else(|| thread::available_parallelism().ok());
    let threads = threads.map_or(1, NonZeroUsize::get);
    let (threads, threads_each) =
        (threads.min(sources.len()), (threads / sources.len().max(1)).max(1));
    for path in &loader.binaries {
        let unreadable = |cause| Error::Read { input: path.to_string_lossy().into_owned(), cause };
        path.metadata().map_err(unreadable)?;
    }
    let (next, binaries) = (AtomicUsize::new(0), Binaries::new(&loader.binaries));
    let shared = Shared { loader, binaries: &binaries, threads_each };
    let finished: Mutex<Option<Result<Collected, Failure>>> = Mutex::new(None);

    // A worker that finds another's result waiting merges it into its own outside the mutex, so
    // these merges run in parallel.
    let work = || {
        let mut ours = read_some(shared, sources, &next, collector(loader.selection.clone()));
        loop {
            let mut waiting = finished.lock().unwrap_or_else(PoisonError::into_inner);
            let Some(theirs) = waiting.take() else {
                *waiting = Some(ours);
                return;
            };
            drop(waiting);
            ours = join(ours, theirs);
        }
    };
    thread::scope(|scope| {
        for _ in 1..threads {
            // If the system refuses a thread, the others do its work.
            _ = thread::Builder::new().spawn_scoped(scope, work);
        }
        work();
    });

    let all = finished.into_inner().unwrap_or_else(PoisonError::into_inner);
    all.expect("the last thread leaves its result").map_err(|(_, error)| error)
}

/// Collapses a warning that many inputs collected into one line.
fn without_repeats(warnings: &[Warning]) -> Vec<String> {
    const MOST_REPEATS: usize = 5;
    let mut repeats: HashMap<&str, usize> = HashMap::new();
    warnings.iter().for_each(|warning| *repeats.entry(&warning.message).or_default() += 1);
    let lines = warnings.iter().filter_map(|Warning { input, message }| {
        match *repeats.get(&**message)? {
            ..=MOST_REPEATS => Some(format!("{input}: {message}")),
            all => {
                repeats.remove(&**message);
                Some(format!("{input}, and {} more inputs: {message}", all - 1))
            }
        }
    });
    lines.collect()
}

fn in_order<T>(mut remarks: Vec<(usize, T)>) -> Vec<T> {
    remarks.sort_by_key(|remark| remark.0);
    remarks.into_iter().map(|remark| remark.1).collect()
}

/// Inputs are handed out in order, so the first bad one is always among those that were tried.
fn read_some(
    shared @ Shared { loader, .. }: Shared,
    sources: &Ordered,
    next: &AtomicUsize,
    collector: Collector,
) -> Result<Collected, Failure> {
    let mut collected = Collected {
        collector,
        any_read: false,
        skipped: Vec::new(),
        warnings: Vec::new(),
        losses: BTreeSet::new(),
        later: Unmerged::default(),
        summaries: Vec::new(),
    };
    let (mut buffer, mut kept) = (Vec::new(), Kept::default());
    loop {
        let Some(&(order, source)) = sources.get(next.fetch_add(1, Ordering::Relaxed)) else {
            return Ok(collected);
        };
        match read_one(shared, (order, source), &mut buffer, &mut kept, &mut collected) {
            Ok(()) => collected.any_read = true,
            Err(error) if loader.keep_going && !matches!(error, Error::Merge(_)) => {
                collected.skipped.push((order, error));
            }
            Err(error) => {
                next.store(sources.len(), Ordering::Relaxed);
                return Err((order, error));
            }
        }
        if let Some(progress) = &loader.on_input_done {
            progress();
        }
    }
}

fn read_one(
    Shared { loader, binaries, threads_each: threads }: Shared,
    (order, source): (usize, &Source),
    buffer: &mut Vec<u8>,
    kept: &mut Kept,
    collected: &mut Collected,
) -> Result<(), Error> {
    let (budget, labels) = (MemoryBudget::start(), labels::of(loader, source)?);
    let mut reading = Reading {
        path: source.path(),
        locator: loader.locator.as_deref(),
        modified: None,
        binaries,
        kept,
        budget: &budget,
        input: collected.collector.input(order, source.name()),
        selection: &loader.selection,
        keep_going: loader.keep_going,
        threads,
        purpose: loader.purpose,
        open: Vec::new(),
        remarks: Remarks::default(),
    };
    reading.input.set_weight(source.weight);
    reading.input.set_labels(&labels);
    let (format, modified) = (open::read(source, loader, buffer, &mut reading)?, reading.modified);
    let mut unmerged = std::mem::take(&mut reading.remarks.unmerged);
    if !unmerged.unknown_modes.is_empty() && !loader.selection.picks_mode() {
        let numbers = list(&Vec::from_iter(&unmerged.unknown_modes));
        let fate = if loader.purpose == Purpose::Read { "skipped" } else { "kept as it is" };
        reading.warn(format_args!("mode {numbers} is from a newer profdata, and is {fate}"));
    }
    if !reading.remarks.has_rows {
        reading.warn("it holds no samples or counts");
    }
    let digest = reading.input.digest();
    reading.input.commit()?;
    collected
        .summaries
        .extend(digest.map(|it| Summary::new((order, source), format, it, modified)));
    collected.skipped.extend(unmerged.skipped.drain(..).map(|part| (order, part.into())));
    collected.later.append(unmerged);
    let named = |message| (order, Warning { input: source.name().to_owned(), message });
    collected.warnings.extend(reading.remarks.warnings.into_iter().map(named));
    collected.losses.extend(reading.remarks.losses);
    Ok(())
}

fn join(
    ours: Result<Collected, Failure>,
    theirs: Result<Collected, Failure>,
) -> Result<Collected, Failure> {
    let (mut ours, theirs) = match (ours, theirs) {
        (Ok(ours), Ok(theirs)) => (ours, theirs),
        (Err(a), Err(b)) => return Err(if a.0 <= b.0 { a } else { b }),
        (Err(failure), _) | (_, Err(failure)) => return Err(failure),
    };
    ours.collector.absorb(theirs.collector).map_err(|error| (usize::MAX, error.into()))?;
    ours.any_read |= theirs.any_read;
    ours.skipped.extend(theirs.skipped);
    ours.warnings.extend(theirs.warnings);
    ours.losses.extend(theirs.losses);
    ours.summaries.extend(theirs.summaries);
    ours.later.append(theirs.later);
    Ok(ours)
}
