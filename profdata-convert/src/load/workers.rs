//! Spreads inputs over threads, and joins what they collect.

use std::collections::BTreeSet;
use std::num::NonZeroUsize;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Mutex, PoisonError};
use std::thread;

use profdata_core::raw::{Collector, Selection};

use super::{Expansion, Loader, Notes, Reading, Source, open};
use crate::Error;

/// What some threads have read. Remarks carry the place of their input, to be sorted by it.
struct Share {
    collector: Collector,
    any_read: bool,
    skipped: Vec<(usize, Error)>,
    warnings: Vec<(usize, String)>,
    losses: BTreeSet<&'static str>,
}

type Failure = (usize, Error);

pub(super) fn collect(
    loader: &Loader,
    sources: &[Source],
    collector: fn(Selection) -> Collector,
) -> Result<(Collector, Notes), Error> {
    let threads = loader.threads.or_else(|| thread::available_parallelism().ok());
    let threads = threads.map_or(1, NonZeroUsize::get);
    let (threads, threads_each) =
        (threads.min(sources.len()), (threads / sources.len().max(1)).max(1));
    let next = AtomicUsize::new(0);
    let finished: Mutex<Option<Result<Share, Failure>>> = Mutex::new(None);

    // A thread that finds another's share waiting joins it to its own, so joins run in parallel.
    let work = || {
        let mut ours =
            read_some(loader, sources, threads_each, &next, collector(loader.selection.clone()));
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
    let mut share = all.expect("the last thread leaves its share").map_err(|(_, error)| error)?;
    let mut skipped = in_order(share.skipped);
    if !share.any_read && !skipped.is_empty() {
        return Err(skipped.swap_remove(0));
    }
    let losses = share.losses.into_iter().map(str::to_owned).collect();
    let mut warnings = in_order(share.warnings);
    let filters = loader.shaping.apply(&mut share.collector, &mut warnings)?;
    Ok((share.collector, Notes { skipped, warnings, losses, filters }))
}

fn in_order<T>(mut remarks: Vec<(usize, T)>) -> Vec<T> {
    remarks.sort_by_key(|remark| remark.0);
    remarks.into_iter().map(|remark| remark.1).collect()
}

/// Inputs are handed out in order, so the first bad one is always among those that were tried.
fn read_some(
    loader: &Loader,
    sources: &[Source],
    threads_each: usize,
    next: &AtomicUsize,
    collector: Collector,
) -> Result<Share, Failure> {
    let mut share = Share {
        collector,
        any_read: false,
        skipped: Vec::new(),
        warnings: Vec::new(),
        losses: BTreeSet::new(),
    };
    let mut buffer = Vec::new();
    loop {
        let order = next.fetch_add(1, Ordering::Relaxed);
        let Some(source) = sources.get(order) else { return Ok(share) };
        match read_one(loader, order, source, threads_each, &mut buffer, &mut share) {
            Ok(()) => share.any_read = true,
            Err(error) if loader.keep_going && !matches!(error, Error::Merge(_)) => {
                share.skipped.push((order, error));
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
    loader: &Loader,
    order: usize,
    source: &Source,
    threads: usize,
    buffer: &mut Vec<u8>,
    share: &mut Share,
) -> Result<(), Error> {
    let expansion = Expansion::default();
    let mut reading = Reading {
        expansion: &expansion,
        input: share.collector.input(order, source.name()),
        selection: &loader.selection,
        keep_going: loader.keep_going,
        threads,
        skipped: Vec::new(),
        warnings: Vec::new(),
        losses: BTreeSet::new(),
    };
    reading.input.set_weight(source.weight);
    reading.input.set_labels(&loader.labels);
    open::read(source, loader.format, buffer, &mut reading)?;
    reading.input.commit()?;
    share.skipped.extend(reading.skipped.into_iter().map(|part| (order, part)));
    share.warnings.extend(reading.warnings.into_iter().map(|warning| (order, warning)));
    share.losses.extend(reading.losses);
    Ok(())
}

fn join(ours: Result<Share, Failure>, theirs: Result<Share, Failure>) -> Result<Share, Failure> {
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
    Ok(ours)
}
