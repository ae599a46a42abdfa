//! A call tree with the samples of its threads, whichever way the trace gave them.

use std::collections::BTreeMap;

use super::ids::{Ids, Scoped};
use crate::error::Place;
use crate::formats::cpuprofile::nodes::Nodes;
use crate::formats::cpuprofile::sample_metrics;
use crate::formats::cpuprofile::timeline::{Deltas, for_each_sample};
use crate::reader::{Fault, RunBuilder};
use crate::text::Series;

/// One thread's samples, as three lists of one length.
#[derive(Default)]
pub struct Timeline {
    pub nodes: Series,
    pub weights: Series,
    pub deltas: Deltas,
    /// When the last sample ends, from where the deltas start.
    pub end: Option<i128>,
}

#[derive(Default)]
pub struct Sampled {
    pub nodes: Nodes,
    pub threads: BTreeMap<Scoped, Timeline>,
}

impl Sampled {
    /// Adds the samples. Gives the number of missing nodes: a full trace buffer drops events.
    pub fn add_to(mut self, run: &mut RunBuilder, ids: &Ids) -> Result<usize, Fault> {
        let [time, samples] = sample_metrics(run);
        let sampled = self.threads.values().flat_map(|timeline| timeline.nodes.iter());
        let missing = self.nodes.fill_gaps(sampled.map(|id| id as i64), run);
        let missing = missing.map_err(|reason| Fault::Invalid(Place::End, reason))?;
        let stacks = self.nodes.stacks(run)?;
        for (thread, Timeline { nodes, weights, deltas, end }) in self.threads {
            let labels = ids.labels(thread, run);
            for (id, weight) in nodes.iter().zip(weights.iter()) {
                let row = run.stack_row(stacks[&(id as i64)], labels);
                run.add(row, samples, weight);
            }
            for_each_sample((&nodes, &deltas), end, run, |run, id, nanos| {
                let row = run.stack_row(stacks[&id], labels);
                run.add(row, time, nanos);
                Ok(())
            })?;
        }
        Ok(missing)
    }
}
