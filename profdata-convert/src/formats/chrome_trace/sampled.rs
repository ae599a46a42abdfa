//! A call tree with the samples of its threads, whichever way the trace gave them.

use std::collections::BTreeMap;

use super::ids::{Ids, Scoped};
use crate::error::Place;
use crate::formats::cpuprofile::nodes::Nodes;
use crate::formats::cpuprofile::sample_metrics;
use crate::formats::cpuprofile::timeline::{Deltas, totals};
use crate::reader::{Counted, Fault, RunBuilder};
use crate::text::Series;

/// One thread's samples, as lists of one length.
#[derive(Default)]
pub struct Timeline {
    pub nodes: Series,
    /// Empty if each sample counts once.
    pub weights: Series,
    pub deltas: Deltas,
    /// When the last sample ends, from where the deltas start.
    pub end: Option<i128>,
}

#[derive(Default)]
pub struct Sampled {
    pub nodes: Nodes,
    pub threads: Counted<BTreeMap<Scoped, Timeline>>,
}

impl Sampled {
    /// Adds the samples. Gives the number of missing nodes: a full trace buffer drops events.
    pub fn add_to(mut self, run: &mut RunBuilder, ids: &Ids) -> Result<usize, Fault> {
        let [time, samples] = sample_metrics(run);
        let mut threads = Vec::new();
        for (thread, Timeline { nodes, weights, deltas, end }) in self.threads {
            let totals = totals((&nodes, &deltas), end, self.nodes.count(), run)?;
            threads.push((thread, (weights.len() > 0).then_some((nodes, weights)), totals));
        }
        let sampled = threads.iter().flat_map(|(.., totals)| totals.iter()).map(|total| total.id);
        let missing = self.nodes.fill_gaps(sampled, run);
        let missing = missing.map_err(|reason| Fault::Invalid(Place::End, reason))?;
        let stacks = self.nodes.stacks(run)?;
        for (thread, weighted, totals) in threads {
            let labels = ids.labels(thread, run);
            for (id, weight) in
                weighted.iter().flat_map(|(ids, weights)| ids.iter().zip(weights.iter()))
            {
                let row = run.stack_row(stacks[id], labels);
                run.add(row, samples, weight);
            }
            for total in totals {
                let counted = if weighted.is_none() { total.samples } else { 0 };
                for (stack, values) in
                    stacks.by_line(total.id, [total.time, counted.into()]).into_iter().flatten()
                {
                    let row = run.stack_row(stack, labels);
                    run.add(row, time, values[0]);
                    run.add(row, samples, values[1]);
                }
            }
        }
        Ok(missing)
    }
}
