//! The part of a profile that has one label, for each of its heaviest labels.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use profdata_core::raw::Profile;
use profdata_core::{Label, MergeRule, Mode, Pack, ProfileData, Run, printable};

use super::data::{Budget, Names, Section, Slice, Slices};
use super::{flame, summary, tables};
use crate::answers::Summary;
use crate::quantity::{counted, grouped};
use crate::rows::{Groups, SortBy};

const MOST_SLICES: usize = 40;
/// Each slice is a pass over all stacks and rows.
const MOST_STEPS: usize = 10_000_000;

/// A key and a value.
type Named<'a> = (&'a str, String);

pub(super) fn of(groups: &Groups, pack: Option<&Pack>, names: &mut Names) -> Option<Slices> {
    let whole = groups.profile(0);
    // A row that a slice lacks is stored as 0, which would be wrong for a maximum or a minimum.
    let adds_up = whole.metrics().iter().all(|metric| metric.rule() == MergeRule::Sum);
    if whole.mode() == Mode::Coverage || !(adds_up || whole.mode().metrics_are_rows()) {
        return None;
    }
    let labelled = Labelled::new(whole, pack);
    let mut labels = labelled.ranked(whole.default_metric_index()?);
    let (found, keys) = (labels.len(), &whole.raw().keys);
    labels.truncate((MOST_STEPS / (keys.nodes.len() + keys.rows.len())).clamp(2, MOST_SLICES));
    labels.sort_by_key(|label| label.0);

    let budget = Budget::of_slice(labels.len());
    let list = Vec::from_iter(labels.iter().filter_map(|label| {
        let (profile, runs) = labelled.slice(label)?;
        let groups = groups.with_values_of(&profile);
        let (key, value) = (printable(label.0).into_owned(), printable(&label.1).into_owned());
        let summary = Summary::new(&groups, SortBy::Own, &[]);
        let section = Section {
            notes: Vec::new(),
            facts: vec![counted(runs, "run"), format!("{key}={value}")],
            tables: tables::of(&summary, budget, names),
            flame: flame::of_profile(&groups, budget, names),
            ..summary::of(&summary)
        };
        Some(Slice { key, value, section })
    }));
    let note = (list.len() < found).then(|| {
        let (kept, found) = (list.len(), grouped(found));
        format!("The heaviest {kept} of {found} labels can be chosen; --where takes any.")
    });
    (found > 0).then_some(Slices { list, note })
}

/// A profile's values with the labels of their runs and samples. Where both have a key, the
/// run's label counts, as with `--where`.
struct Labelled<'a> {
    whole: &'a Profile,
    /// `None` stands for the whole, if its runs are not known.
    runs: Vec<Option<&'a Run>>,
    /// The labels of each set that samples have.
    sets: Vec<Vec<Named<'a>>>,
}

impl<'a> Labelled<'a> {
    fn new(whole: &'a ProfileData, pack: Option<&'a Pack>) -> Labelled<'a> {
        let whole = whole.raw();
        let sets = whole.keys.label_sets.iter().map(|set| {
            let labels = set.iter().map(|label| Label::stored(&whole.keys, label));
            labels.map(|label| (label.key(), label.to_string())).collect()
        });
        let runs = pack.map_or(vec![None], |pack| pack.runs().iter().map(Some).collect());
        Labelled { whole, runs, sets: sets.collect() }
    }

    fn metadata(&self, run: Option<&'a Run>) -> &'a profdata_core::Metadata {
        run.map_or(&self.whole.metadata, Run::metadata)
    }

    /// Each row of a run, with its set of labels and its value.
    fn cells(
        &self,
        run: Option<&'a Run>,
        metric: usize,
    ) -> impl Iterator<Item = (usize, usize, i128)> {
        let of_whole = if run.is_none() { &self.whole.columns[metric][..] } else { &[] };
        let of_run = run.into_iter().flat_map(move |run| run.cells(metric));
        of_run.chain(of_whole.iter().copied().enumerate()).map(|(row, value)| {
            let set = self.whole.keys.rows.labels(row).index();
            (row, set, value.into())
        })
    }

    /// The labels that some but not all of the profile has, round-robin over the keys, heaviest
    /// value first.
    fn ranked(&self, metric: usize) -> Vec<Named<'a>> {
        let has_labels = |&run: &Option<&'a Run>| self.metadata(run).labels().next().is_some();
        if self.sets.len() == 1 && !self.runs.iter().any(has_labels) {
            return vec![];
        }
        // A label's weight, and the number of cells that have it.
        let mut found: BTreeMap<Named, (i128, usize)> = BTreeMap::new();
        let mut all_cells = 0;
        for &run in &self.runs {
            let mut by_set: BTreeMap<usize, (i128, usize)> = BTreeMap::new();
            for (_, set, value) in
                self.cells(run, metric).filter(|it| self.whole.keys.rows.edge(it.0).is_none())
            {
                let sum = by_set.entry(set).or_default();
                *sum = (sum.0 + value.abs(), sum.1 + 1);
            }
            let metadata = self.metadata(run);
            for (set, (weight, cells)) in by_set {
                let of_samples = self.sets[set].iter().filter(|it| metadata.label(it.0).is_none());
                let of_run = metadata.labels().map(|(key, value)| (key, value.to_owned()));
                for label in of_samples.cloned().chain(of_run) {
                    let sum = found.entry(label).or_default();
                    *sum = (sum.0 + weight, sum.1 + cells);
                }
                all_cells += cells;
            }
        }
        let mut labels = Vec::from_iter(found.into_iter().filter(|(_, sum)| sum.1 < all_cells));
        labels.sort_by_key(|((key, _), (weight, _))| (*key, Reverse(*weight)));
        let by_key = labels.chunk_by(|a, b| a.0.0 == b.0.0);
        let mut ranked = Vec::from_iter(by_key.flat_map(|same| same.iter().enumerate()));
        ranked.sort_by_key(|(rank, _)| *rank);
        ranked.into_iter().map(|(_, (label, _))| label.clone()).collect()
    }

    /// The part that has the label, with the same keys as the whole, and its number of runs. `None`
    /// if a sum overflows.
    fn slice(&self, label: &Named<'a>) -> Option<(ProfileData, u64)> {
        let in_set = Vec::from_iter(self.sets.iter().map(|set| set.contains(label)));
        let of_samples = in_set.contains(&true);
        let mut has_part = vec![false; self.runs.len()];
        let mut slice =
            Profile { metrics: vec![], ranks: vec![], columns: vec![], ..self.whole.clone() };
        for (at, metric) in self.whole.metrics.iter().enumerate() {
            let mut sums = vec![None; self.whole.keys.rows.len()];
            for (&run, has_part) in self.runs.iter().zip(&mut has_part) {
                let of_run = self.metadata(run).label(label.0).map(|value| value == label.1);
                if !of_run.unwrap_or(of_samples) {
                    continue;
                }
                for (row, _, value) in
                    self.cells(run, at).filter(|it| of_run.is_some() || in_set[it.1])
                {
                    sums[row] = Some(metric.rule().total(sums[row].into_iter().chain([value])));
                    *has_part = true;
                }
            }
            // Runs may lack a counter.
            if !self.whole.mode.metrics_are_rows() || sums.iter().any(Option::is_some) {
                let values = sums.into_iter().map(|sum| i64::try_from(sum.unwrap_or(0)).ok());
                slice.columns.push(values.collect::<Option<_>>()?);
                slice.metrics.push(metric.clone());
                slice.ranks.push(self.whole.ranks[at]);
            }
        }
        let runs = self.runs.iter().zip(has_part).filter(|each| each.1);
        let runs = runs.map(|(&run, _)| self.metadata(run).runs()).fold(0, u64::saturating_add);
        Some((slice.into(), runs))
    }
}
