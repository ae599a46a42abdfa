use std::collections::{BTreeMap, BTreeSet};

use super::collector::{ModeState, place_among, sum_at};
use super::kept::{self, KeptRun};
use super::tally::InputId;
use super::{Collector, Tally, Unselected, labels};
use crate::build::{MemoryBudget, RunBuilder};
use crate::file::Buffers;
use crate::keys::Dictionary;
use crate::{MergeError, Metric, Mode, ProfileData, Ratio};

/// One input on its way into a [`Collector`]. Unless it is committed, it contributes nothing.
///
/// A reader calls [`Input::begin_run`], fills [`Input::run`] and calls [`Input::end_run`], once for
/// each mode or record.
#[derive(Debug)]
pub struct Input<'a> {
    collector: &'a mut Collector,
    source: InputId,
    weight: u64,
    labels: &'a [(String, String)],
    seen_modes: BTreeSet<Mode>,
    selected_modes: BTreeSet<Mode>,
    unknown_modes: BTreeSet<u8>,
    /// What the input has in place of the selected metric.
    other_metrics: Vec<Metric>,
    holds_pack: bool,
    /// Once it has a run of samples alone: the period by which those get a time, if they do.
    pub(crate) migrated_period: Option<Option<i64>>,
    unselected: BTreeMap<Mode, Unselected>,
}

/// Figures of one input that add up as inputs are merged, of its first mode.
#[derive(Clone, Copy, Debug)]
pub struct Digest {
    /// Its run count.
    pub runs: u64,
    /// Its earliest start.
    pub start: Option<i64>,
    /// How many rows it has.
    pub rows: usize,
    /// The wrapping sum of its first metric.
    pub checksum: i64,
    /// Whether it keeps runs apart.
    pub is_pack: bool,
}

impl<'a> Input<'a> {
    pub(super) fn new(collector: &'a mut Collector, source: InputId) -> Input<'a> {
        Input {
            collector,
            source,
            weight: 1,
            labels: &[],
            seen_modes: BTreeSet::new(),
            selected_modes: BTreeSet::new(),
            unknown_modes: BTreeSet::new(),
            other_metrics: Vec::new(),
            holds_pack: false,
            migrated_period: None,
            unselected: BTreeMap::new(),
        }
    }

    /// Counts the input as if it were given `weight` times.
    pub fn set_weight(&mut self, weight: u64) {
        self.weight = weight;
    }

    /// Labels the input's runs. A run of a pack must not have another value for one of the keys.
    pub fn set_labels(&mut self, labels: &'a [(String, String)]) {
        self.labels = labels;
    }

    /// The input's name in messages.
    pub fn name(&self) -> &str {
        &self.source.name
    }

    /// Whether the input keeps runs apart that the collector will not.
    pub fn loses_runs(&self) -> bool {
        self.holds_pack && !self.collector.keeps_runs
    }

    /// Describes what has been added, unless nothing was selected.
    pub fn digest(&self) -> Option<Digest> {
        let mut tallies = self.collector.by_mode.values().map(|state| &state.input);
        tallies.find(|tally| tally.source.is_some()).map(|tally| Digest {
            runs: tally.metadata.runs,
            start: tally.metadata.start,
            rows: tally.rows.len(),
            checksum: tally.columns.first().map_or(0, |column| column.values.wrapping_sum()),
            is_pack: self.holds_pack,
        })
    }

    /// If not, several runs of a pack may be added as one.
    pub fn tells_runs_apart(&self) -> bool {
        let Collector { selection, keeps_runs, .. } = &*self.collector;
        *keeps_runs
            || !self.labels.is_empty()
            || !selection.labels.is_empty()
            || !selection.copied_labels.is_empty()
    }

    /// Notes that the input holds `mode`, and says whether it is worth reading.
    pub fn offer(&mut self, mode: Mode) -> bool {
        self.seen_modes.insert(mode);
        self.collector.selection.keeps_mode(mode)
    }

    /// Counts `mode` as selected, even if no run of it is added.
    pub(crate) fn select(&mut self, mode: Mode) {
        self.selected_modes.insert(mode);
    }

    pub(crate) fn note_unknown_mode(&mut self, number: u8) {
        self.unknown_modes.insert(number);
    }

    /// Empties the run of `mode`.
    pub fn begin_run(&mut self, mode: Mode) {
        self.adopted_run(mode, true);
    }

    /// The builder of the run that has begun.
    pub fn run<'r>(&'r mut self, mode: Mode, budget: Option<&'r MemoryBudget>) -> RunBuilder<'r> {
        let state = self.collector.by_mode.entry(mode).or_default();
        let (dictionary, tally) = (state.dictionary.indexed(), &mut state.run);
        RunBuilder { dictionary, tally, budget, shape: mode.shape() }
    }

    /// The dictionary of `mode`, whose keys may be [adopted](Dictionary::adopt).
    pub(crate) fn dictionary(&mut self, mode: Mode) -> &mut Dictionary {
        &mut self.collector.by_mode.entry(mode).or_default().dictionary
    }

    pub(crate) fn buffers(&mut self) -> &mut Buffers {
        &mut self.collector.buffers
    }

    /// The tally of a run whose rows are in [`Input::dictionary`]. It is emptied if the run `is_new`.
    pub(crate) fn adopted_run(&mut self, mode: Mode, is_new: bool) -> &mut Tally {
        let run = &mut self.collector.by_mode.entry(mode).or_default().run;
        if is_new {
            run.clear();
        }
        run
    }

    /// Adds what is selected of the run to the input.
    pub fn end_run(&mut self, mode: Mode) -> Result<(), MergeError> {
        self.end_run_from(mode, None).map(drop)
    }

    /// Like [`Input::end_run`], for a run that a pack keeps apart from the input's others. False if
    /// the collector keeps no runs.
    pub fn end_separate_run(&mut self, mode: Mode) -> Result<bool, MergeError> {
        let holds_pack = self.holds_pack;
        self.end_run_from(mode, Some(&self.source.name.clone()))?;
        self.holds_pack = holds_pack;
        Ok(self.collector.keeps_runs)
    }

    /// `packed_source` names a run that comes out of a pack. True if the run is selected.
    pub(crate) fn end_run_from(
        &mut self,
        mode: Mode,
        packed_source: Option<&str>,
    ) -> Result<bool, MergeError> {
        if !self.offer(mode) {
            return Ok(false);
        }
        let Collector { selection, keeps_runs, by_mode, known_labels, .. } = &mut *self.collector;
        let ModeState {
            dictionary,
            run,
            input,
            unpacked,
            unpacked_at,
            common,
            input_runs,
            scratch,
            noted_label_sets,
            ..
        } = by_mode.entry(mode).or_default();

        if !selection.keep_metric(run) {
            if self.other_metrics.is_empty() {
                self.other_metrics.extend(run.metrics().cloned());
            }
            return Ok(false);
        }
        self.selected_modes.insert(mode);
        self.holds_pack |= packed_source.is_some();
        for (key, value) in self.labels.iter().filter(|_| packed_source.is_some()) {
            if let Some(held) = run.metadata.label(key).filter(|held| held != value) {
                let (input, label) = (self.source.name.to_string(), format!("{key}={held}"));
                return Err(MergeError::Relabelled { input, label });
            }
        }
        run.metadata.labels.set(self.labels.iter().map(|(key, value)| (&**key, &**value)));
        let keys = dictionary.keys();
        if !selection.labels.is_empty() || !selection.copied_labels.is_empty() {
            let first = std::mem::replace(noted_label_sets, keys.label_sets.len());
            known_labels.note(selection, &run.metadata, keys, first);
        }
        if !selection.labels.is_empty() {
            let (rows, runs) = (run.rows.len(), run.metadata.runs.saturating_mul(self.weight));
            let unselected = self.unselected.entry(mode).or_default();
            if !selection.keep_labelled(mode, keys, run) {
                unselected.add(Unselected { whole: runs, partly: 0 });
                return Ok(false);
            } else if run.rows.len() < rows {
                unselected.add(Unselected { whole: 0, partly: runs });
            }
        }
        if self.weight != 1 {
            run.repeat(self.weight);
        }
        run.seal(&self.source);
        if mode.is_call_tree() && !selection.copied_labels.is_empty() {
            labels::copy_to_samples(&selection.copied_labels, dictionary.indexed(), run, scratch);
        }
        input.check(mode, run)?;
        match packed_source {
            _ if !*keeps_runs => {}
            Some(source) => {
                let keep = selection.keep_of_runs;
                run.index();
                input_runs.push(KeptRun::new(mode, keep, dictionary.keys(), run, source, common)?)
            }
            None => {
                if unpacked.source.is_none() {
                    *unpacked_at = input_runs.len();
                }
                // Its zeros stay a listing, for the kept run to share with others.
                let listed = std::mem::take(&mut run.listed);
                unpacked.absorb(run, Some);
                unpacked.listed = unpacked.listed.sorted_with(std::iter::empty());
                unpacked.listed.append(&listed);
                run.listed = listed;
            }
        }
        input.take_from(run);
        Ok(true)
    }

    /// Declares ratios for the runs that have ended, once for all of them.
    pub(crate) fn add_ratios(&mut self, mode: Mode, ratios: impl Iterator<Item = Ratio>) {
        if self.collector.selection.keeps_ratios() {
            let input = &mut self.collector.by_mode.entry(mode).or_default().input;
            ratios.for_each(|ratio| input.add_ratio(ratio));
        }
    }

    /// Adds a whole profile as one run.
    pub fn add_profile(&mut self, profile: &ProfileData) -> Result<(), MergeError> {
        let profile = profile.raw();
        self.begin_run(profile.mode);
        let RunBuilder { dictionary, tally, .. } = self.run(profile.mode, None);
        tally.declare_like(profile);
        for (at, row) in dictionary.import(&profile.keys).into_iter().enumerate() {
            tally.add_row(row, profile.columns.iter().map(|column| profile.widen(column[at])));
        }
        self.end_run(profile.mode)
    }

    pub(crate) fn selected_modes(&self) -> &BTreeSet<Mode> {
        &self.selected_modes
    }

    /// Makes the input part of the merge, or on an error leaves the merge as it was.
    pub fn commit(mut self) -> Result<(), MergeError> {
        if self.selected_modes.is_empty() {
            return Err(self.nothing_selected());
        }
        let modes = (self.source.clone(), std::mem::take(&mut self.selected_modes));
        self.collector.check_modes(&modes)?;
        let keep = self.collector.selection.keep_of_runs;
        let mut places = Vec::new();
        for (&mode, state) in &mut self.collector.by_mode {
            places.push(place_among(&state.sums, mode, &state.input, self.collector.keeps_apart)?);
            if state.unpacked.source.is_some() {
                let (keys, name) = (state.dictionary.keys(), &self.source.name);
                let run = KeptRun::new(mode, keep, keys, &state.unpacked, name, &mut state.common)?;
                state.input_runs.insert(state.unpacked_at, run);
            }
        }
        self.collector.modes.get_or_insert(modes);
        self.collector.unknown_modes.append(&mut self.unknown_modes);
        for (&mode, &runs) in &self.unselected {
            self.collector.unselected.entry(mode).or_default().add(runs);
        }
        let by_mode = self.collector.by_mode.values_mut().zip(places);
        for (state, at) in by_mode.filter(|(state, _)| state.input.source.is_some()) {
            let sum = sum_at(&mut state.sums, at);
            sum.total.take_from(&mut state.input);
            sum.total.settle();
            kept::append(&mut sum.runs, std::mem::take(&mut state.input_runs));
        }
        Ok(())
    }

    fn nothing_selected(&mut self) -> MergeError {
        let (input, selection) = (self.source.name.to_string(), &self.collector.selection);
        match selection.mode {
            Some(wanted) if !self.seen_modes.contains(&wanted) => {
                let found = self.seen_modes.iter().copied().collect();
                MergeError::MissingMode { input, wanted, found }
            }
            _ if self.seen_modes.is_empty() => MergeError::Empty,
            _ => {
                let found = std::mem::take(&mut self.other_metrics);
                MergeError::MissingMetric { input, wanted: selection.metric.clone(), found }
            }
        }
    }
}

impl Drop for Input<'_> {
    /// Keys that only this input used stay in the dictionary, and are left out of the result.
    fn drop(&mut self) {
        for state in self.collector.by_mode.values_mut() {
            state.input.clear();
            // `end_run` swapped the two tallies. Swapping back reuses one set of buffers for all
            // inputs.
            std::mem::swap(&mut state.run, &mut state.input);
            state.input.clear();
            state.unpacked.clear();
            state.input_runs.clear();
        }
    }
}
