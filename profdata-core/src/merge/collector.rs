use std::collections::{BTreeMap, BTreeSet};

use super::kept::{self, Common, KeptRun};
use super::tally::InputId;
use super::{Input, KnownLabels, Selection, Tally, Unselected};
use crate::file::Buffers;
use crate::keys::{Dictionary, Keys, RowId};
use crate::{MergeError, Metric, Mode, Pack, ProfileData};

/// How many sets of metrics one mode may keep apart. Each costs a copy of the mode's keys.
const MOST_KEPT_APART: usize = 64;

/// The running merge of one mode's inputs that have the same metrics.
#[derive(Debug, Default)]
pub(super) struct RunningSum {
    pub total: Tally,
    pub runs: Vec<KeptRun>,
}

impl RunningSum {
    /// A sort key for one mode's sums that does not depend on the order of the inputs.
    fn kind(&self) -> BTreeSet<String> {
        self.total.metrics().map(Metric::to_string).collect()
    }
}

/// The collector's state for one mode. Values pass from `run` through `input` to a sum, so an
/// input that fails half-way is rolled back by clearing the first two.
#[derive(Debug, Default)]
pub(super) struct ModeState {
    pub dictionary: Dictionary,
    pub run: Tally,
    pub input: Tally,
    /// At most one, unless the collector keeps apart what does not merge.
    pub sums: Vec<RunningSum>,
    /// When runs are kept: what the input holds outside packs, which together is one run.
    pub unpacked: Tally,
    /// How many of `input_runs` came before that one.
    pub unpacked_at: usize,
    pub common: Common,
    pub input_runs: Vec<KeptRun>,
    /// Scratch space for copying a run's labels to its samples.
    pub scratch: Tally,
    /// How many of the dictionary's label sets are among the known labels.
    pub noted_label_sets: usize,
}

/// The index of the sum that `tally` merges with, or `sums.len()` if it starts a new one.
pub(super) fn place_among(
    sums: &[RunningSum],
    mode: Mode,
    tally: &Tally,
    keeps_apart: bool,
) -> Result<usize, MergeError> {
    // Counters are never kept apart: one set may merge with two that clash, and the order of the
    // inputs would then decide which.
    let has_room = keeps_apart && !mode.metrics_are_rows() && sums.len() < MOST_KEPT_APART;
    for (at, sum) in sums.iter().enumerate() {
        match sum.total.check(mode, tally) {
            Ok(()) => return Ok(at),
            Err(error) if !has_room && at + 1 == sums.len() => return Err(error),
            Err(_) => {}
        }
    }
    Ok(sums.len())
}

/// The sum at a position that [`place_among`] gave.
pub(super) fn sum_at(sums: &mut Vec<RunningSum>, at: usize) -> &mut RunningSum {
    sums.resize_with(sums.len().max(at + 1), RunningSum::default);
    &mut sums[at]
}

/// The merge engine. Readers intern keys and add values straight into it, one input at a time.
/// Threads each fill their own, and [`Collector::absorb`] joins them.
#[derive(Debug, Default)]
pub struct Collector {
    pub(super) selection: Selection,
    pub(super) keeps_runs: bool,
    pub(super) keeps_apart: bool,
    pub(super) by_mode: BTreeMap<Mode, ModeState>,
    /// The modes that every input must hold, and the first input that did.
    pub(super) modes: Option<(InputId, BTreeSet<Mode>)>,
    pub(super) unknown_modes: BTreeSet<u8>,
    /// Kept only if the selection names a label.
    pub(super) known_labels: KnownLabels,
    pub(super) unselected: BTreeMap<Mode, Unselected>,
    pub(super) buffers: Buffers,
}

impl Collector {
    /// A collector of the sum of what is selected.
    pub fn new(selection: Selection) -> Collector {
        Collector { selection, ..Collector::default() }
    }

    /// A collector that also keeps each run, for [`Collector::finish_packs`].
    pub fn keeping_runs(selection: Selection) -> Collector {
        Collector { selection, keeps_runs: true, ..Collector::default() }
    }

    /// Lets inputs differ in their modes and metrics. Each mode then has one result for each set
    /// of metrics.
    #[must_use]
    pub fn keep_apart(self, keeps_apart: bool) -> Collector {
        Collector { keeps_apart, ..self }
    }

    /// Begins an input. `order` is its index among the inputs of all threads.
    pub fn input(&mut self, order: usize, name: &str) -> Input<'_> {
        Input::new(self, InputId { order, name: name.into() })
    }

    pub(super) fn check_modes(&self, theirs: &(InputId, BTreeSet<Mode>)) -> Result<(), MergeError> {
        let Some(ours) = self.modes.as_ref().filter(|ours| !self.keeps_apart && ours.1 != theirs.1)
        else {
            return Ok(());
        };
        let (first, second) = (ours.min(theirs), ours.max(theirs));
        Err(MergeError::DifferentModes {
            input: second.0.name.to_string(),
            found: second.1.iter().copied().collect(),
            other: first.0.name.to_string(),
            expected: first.1.iter().copied().collect(),
        })
    }

    /// Merges in all that another collector holds.
    pub fn absorb(&mut self, other: Collector) -> Result<(), MergeError> {
        let Some(modes) = other.modes else { return Ok(()) };
        self.check_modes(&modes)?;
        self.modes = self.modes.take().into_iter().chain([modes]).min();
        self.unknown_modes.extend(other.unknown_modes);
        self.known_labels.absorb(other.known_labels);
        for (mode, runs) in other.unselected {
            self.unselected.entry(mode).or_default().add(runs);
        }
        for (mode, theirs) in other.by_mode.into_iter().filter(|state| !state.1.sums.is_empty()) {
            let Some(ours) = self.by_mode.get_mut(&mode).filter(|ours| !ours.sums.is_empty())
            else {
                self.by_mode.insert(mode, theirs);
                continue;
            };
            let rows = ours.dictionary.adopt(theirs.dictionary.into_keys());
            for RunningSum { total, mut runs } in theirs.sums {
                let at = place_among(&ours.sums, mode, &total, self.keeps_apart)?;
                let sum = sum_at(&mut ours.sums, at);
                sum.total.absorb(&total, |row| Some(rows[row.index()]));
                kept::move_listings(&mut runs, |row| Some(rows[row.index()]));
                runs.iter_mut().for_each(|run| run.renumber(&rows));
                kept::append(&mut sum.runs, runs);
            }
        }
        Ok(())
    }

    /// Like [`Collector::absorb`], where `other` may have picked one of our modes.
    pub fn absorb_part(&mut self, mut other: Collector) -> Result<(), MergeError> {
        if let (Some((_, ours)), Some((_, theirs))) = (&self.modes, &mut other.modes)
            && other.selection.may_drop()
            && theirs.is_subset(ours)
        {
            theirs.clone_from(ours);
        }
        self.absorb(other)
    }

    /// What is taken of each input.
    pub fn selection(&self) -> &Selection {
        &self.selection
    }

    /// The labels that the inputs had, if the selection names any.
    pub fn known_labels(&self) -> &KnownLabels {
        &self.known_labels
    }

    /// What the selection's conditions left out of each mode.
    pub fn unselected(&self) -> impl Iterator<Item = (Mode, Unselected)> {
        self.unselected.iter().map(|(mode, runs)| (*mode, *runs))
    }

    /// Whether no run was selected.
    pub fn is_empty(&self) -> bool {
        self.by_mode.values().all(|state| state.sums.is_empty())
    }

    /// The keys of one mode so far, in no order.
    pub fn keys(&self, mode: Mode) -> Option<&Keys> {
        self.by_mode.get(&mode).map(|state| state.dictionary.keys())
    }

    /// Replaces the keys of the wanted modes with those that `shape` makes of them. It also says
    /// where each old row goes, if anywhere; rows that go to the same place are merged.
    pub fn reshape<E: From<MergeError>>(
        &mut self,
        is_wanted: impl Fn(Mode) -> bool,
        mut shape: impl FnMut(Mode, &Keys, &mut Tally) -> Result<(Dictionary, Vec<Option<RowId>>), E>,
    ) -> Result<(), E> {
        for (&mode, state) in self
            .by_mode
            .iter_mut()
            .filter(|(mode, state)| is_wanted(**mode) && !state.sums.is_empty())
        {
            let keys = std::mem::take(&mut state.dictionary).into_keys();
            state.sums.sort_by_cached_key(RunningSum::kind);
            for (at, sum) in state.sums.iter_mut().enumerate() {
                let mut old = std::mem::take(&mut sum.total);
                let (dictionary, mut rows) = shape(mode, &keys, &mut old)?;
                if at == 0 {
                    state.dictionary = dictionary;
                } else {
                    let shared = state.dictionary.import(&dictionary.into_keys());
                    rows.iter_mut().flatten().for_each(|row| *row = shared[row.index()]);
                }
                sum.total.absorb(&old, |row| rows[row.index()]);
                kept::move_listings(&mut sum.runs, |row| rows[row.index()]);
                for run in &mut sum.runs {
                    run.move_rows(mode, state.dictionary.keys(), &rows, &mut state.run)?;
                }
            }
        }
        Ok(())
    }

    /// One profile for each mode.
    pub fn finish(self) -> Result<Vec<ProfileData>, MergeError> {
        Ok(self.finish_packs()?.into_iter().map(|pack| pack.merged).collect())
    }

    /// One pack for each mode.
    pub fn finish_packs(self) -> Result<Vec<Pack>, MergeError> {
        if self.modes.is_none() {
            return Err(MergeError::Empty);
        }
        drop(self.buffers);
        let mut packs = Vec::new();
        for (mode, state) in self.by_mode {
            let ModeState { dictionary, mut sums, .. } = { state };
            sums.sort_by_cached_key(RunningSum::kind);
            let keys = std::iter::repeat_n(dictionary.into_keys(), sums.len());
            for (RunningSum { total, runs }, keys) in sums.into_iter().zip(keys) {
                let (mut merged, places) = total.finish(mode, keys)?;
                merged.metadata.origin.unknown_modes.extend(&self.unknown_modes);
                let runs = kept::finish(runs, &merged, &places)?;
                packs.push(Pack { runs, merged: merged.into() });
            }
        }
        if packs.is_empty() {
            let known =
                self.selection.labels.iter().map(|each| self.known_labels.describe(&each.key));
            let known = Vec::from_iter(BTreeSet::from_iter(known)).join("; ");
            let labels = self.selection.describe_labels();
            return Err(MergeError::NothingSelected { labels, known });
        }
        Ok(packs)
    }
}
