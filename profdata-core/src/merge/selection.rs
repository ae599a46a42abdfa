use hashbrown::HashMap;

use super::{Condition, Tally};
use crate::keys::{Keys, LabelsId};
use crate::{Metric, Mode};

/// What each run of a pack keeps of its coverage. The merge of the runs always has all of it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum KeepOfRuns {
    /// Every count, and what never ran.
    #[default]
    All,
    /// The counts above 0.
    Hits,
    /// What ran, with a count of 1. This takes at most a bit for each line, branch and so on.
    Reached,
}

/// The part of each input that a merge takes.
#[derive(Clone, Debug, Default)]
pub struct Selection {
    /// The one mode to keep.
    pub mode: Option<Mode>,
    /// The aliases of the one metric to keep, which is renamed to the first. Empty keeps all
    /// metrics.
    pub metric: Vec<String>,
    /// The label filters, all of which must hold.
    pub labels: Vec<Condition>,
    /// The keys of the run labels that are copied to the run's samples.
    pub copied_labels: Vec<String>,
    /// Whether `mode` and `metric` only name what an input holds, and drop nothing else.
    pub only_names: bool,
    /// What kept runs hold of their coverage.
    pub keep_of_runs: KeepOfRuns,
}

impl Selection {
    /// Conditions with the same key and sign become one.
    pub fn add_condition(&mut self, key: String, is_negated: bool, value: String) {
        let place = |each: &Condition| (&each.key, each.is_negated).cmp(&(&key, is_negated));
        match self.labels.binary_search_by(place) {
            Ok(at) => self.labels[at].values.push(value),
            Err(at) => self.labels.insert(at, Condition { key, values: vec![value], is_negated }),
        }
    }

    /// Whether some of an input may be left out.
    pub fn may_drop(&self) -> bool {
        self.mode.is_some() || !self.metric.is_empty() || !self.labels.is_empty()
    }

    /// The selection that reads text as this one does, and keeps all of it.
    #[must_use]
    pub fn keeping_all(&self) -> Selection {
        Selection {
            labels: Vec::new(),
            copied_labels: Vec::new(),
            only_names: true,
            ..self.clone()
        }
    }

    /// Whether all modes but one are left out.
    pub fn picks_mode(&self) -> bool {
        self.mode.is_some() && !self.only_names
    }

    pub(super) fn keeps_mode(&self, mode: Mode) -> bool {
        !self.picks_mode() || self.mode == Some(mode)
    }

    pub(super) fn keeps_ratios(&self) -> bool {
        self.only_names || self.metric.is_empty()
    }

    /// Drops all but the chosen metric. False if the run lacks it.
    pub(super) fn keep_metric(&self, run: &mut Tally) -> bool {
        let Some(name) = self.metric.first() else { return true };
        let kept = self.metric.iter().find_map(|alias| run.find_column(alias));
        let Some(kept) = kept.filter(|_| !self.only_names || run.metrics().len() == 1) else {
            return self.only_names;
        };
        run.rename_columns(|at, metric| {
            (at == kept).then(|| Metric { name: name.clone(), ..metric.clone() })
        });
        run.clear_ratios();
        run.metadata.origin.default_metric = None;
        true
    }

    /// Drops the samples without the chosen labels. False if nothing of the run is chosen.
    pub(super) fn keep_labelled(&self, mode: Mode, keys: &Keys, run: &mut Tally) -> bool {
        let mut on_samples = Vec::new();
        for condition in &self.labels {
            match run.metadata.labels.get(&condition.key) {
                None if mode.is_call_tree() => on_samples.push(condition),
                value if condition.keeps_run(value) => {}
                _ => return false,
            }
        }
        if run.rows.is_empty() || on_samples.is_empty() {
            return on_samples.iter().all(|condition| condition.is_negated);
        }
        let matches = |set: &LabelsId| {
            on_samples.iter().all(|each| each.keeps_sample(keys, &keys.label_sets[set.index()]))
        };
        // Cached, since many rows may share one long label set.
        let mut known = HashMap::new();
        run.retain_rows(|row| {
            *known.entry(keys.rows.tree[row.index()].1).or_insert_with_key(matches)
        });
        !run.rows.is_empty()
    }

    /// As in `host=a or b and os!=linux`.
    pub fn describe_labels(&self) -> String {
        let each = self.labels.iter().map(|condition| match condition.is_negated {
            true => Vec::from_iter(condition.spelled()).join(" and "),
            false => format!("{}={}", condition.key, condition.values.join(" or ")),
        });
        each.collect::<Vec<_>>().join(" and ")
    }
}
