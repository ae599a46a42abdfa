use std::collections::{BTreeMap, BTreeSet};

use super::kept::{self, Common, KeptRun};
use super::tally::Source;
use super::{Input, KnownLabels, Selection, Tally, Unselected};
use crate::keys::{Dictionary, Keys, RowId};
use crate::{MergeError, Mode, Pack, ProfileData};

/// Everything of one mode. Values pass from `run` through `input` to `total`, so that an input
/// that fails half-way is undone by clearing the first two.
#[derive(Debug, Default)]
pub(super) struct Lane {
    pub dictionary: Dictionary,
    pub run: Tally,
    pub input: Tally,
    pub total: Tally,
    /// When runs are kept: what the input holds outside packs, which together is one run.
    pub unpacked: Tally,
    /// How many of `input_runs` came before that one.
    pub unpacked_at: usize,
    pub common: Common,
    pub input_runs: Vec<KeptRun>,
    pub runs: Vec<KeptRun>,
    /// Where a run is rebuilt when it hands labels to its samples.
    pub scratch: Tally,
    /// How many of the dictionary's label sets are among the known labels.
    pub noted_label_sets: usize,
}

/// The merge engine. Readers intern keys and add values straight into it, one input at a time.
/// Threads each fill their own, and [`Collector::absorb`] joins them.
#[derive(Debug, Default)]
pub struct Collector {
    pub(super) selection: Selection,
    pub(super) keeps_runs: bool,
    pub(super) lanes: BTreeMap<Mode, Lane>,
    /// The modes that every input must hold, and the first input that did.
    pub(super) modes: Option<(Source, BTreeSet<Mode>)>,
    pub(super) unknown_modes: BTreeSet<u8>,
    /// Kept only if the selection names a label.
    pub(super) known_labels: KnownLabels,
    pub(super) unselected: BTreeMap<Mode, Unselected>,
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

    /// Begins the input that has this place among all inputs.
    pub fn input(&mut self, order: usize, name: &str) -> Input<'_> {
        Input::new(self, Source { order, name: name.into() })
    }

    pub(super) fn check_modes(&self, theirs: &(Source, BTreeSet<Mode>)) -> Result<(), MergeError> {
        let Some(ours) = self.modes.as_ref().filter(|ours| ours.1 != theirs.1) else {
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
        for (mode, theirs) in other.lanes.into_iter().filter(|lane| lane.1.total.source.is_some()) {
            let Some(ours) = self.lanes.get_mut(&mode).filter(|ours| ours.total.source.is_some())
            else {
                self.lanes.insert(mode, theirs);
                continue;
            };
            ours.total.check(mode, &theirs.total)?;
            let rows = ours.dictionary.import(&theirs.dictionary.into_keys());
            ours.total.absorb(&theirs.total, |row| Some(rows[row.index()]));
            let mut runs = theirs.runs;
            runs.iter_mut().for_each(|run| run.renumber(&rows));
            kept::append(&mut ours.runs, runs);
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
        self.lanes.values().all(|lane| lane.total.source.is_none())
    }

    /// Replaces each mode's keys with those that `shape` makes of them. It also says where each
    /// old row goes, if anywhere; rows that go to the same place are merged.
    pub fn reshape<E: From<MergeError>>(
        &mut self,
        mut shape: impl FnMut(Mode, &Keys, &mut Tally) -> Result<(Dictionary, Vec<Option<RowId>>), E>,
    ) -> Result<(), E> {
        for (&mode, lane) in self.lanes.iter_mut().filter(|(_, lane)| lane.total.source.is_some()) {
            let mut old = std::mem::take(&mut lane.total);
            let keys = std::mem::take(&mut lane.dictionary).into_keys();
            let rows;
            (lane.dictionary, rows) = shape(mode, &keys, &mut old)?;
            lane.total.absorb(&old, |row| rows[row.index()]);
            for run in &mut lane.runs {
                run.move_rows(mode, lane.dictionary.keys(), &rows, &mut lane.run)?;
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
        let mut packs = Vec::new();
        for (mode, lane) in self.lanes {
            let Lane { dictionary, total, runs, .. } = { lane };
            if total.source.is_none() {
                continue;
            }
            let (mut merged, places) = total.finish(mode, dictionary.into_keys())?;
            merged.metadata.origin.unknown_modes.extend(&self.unknown_modes);
            let runs = kept::finish(runs, &merged, &places)?;
            packs.push(Pack { runs, merged: merged.into() });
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
