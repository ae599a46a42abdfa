//! Adds up the costs of a file's lines and calls, which may each be listed many times.

use hashbrown::HashMap;

use crate::formats::call_graph::{CallGraph, CallSite, Costs, Function};
use crate::reader::{Counted, FrameId, LabelsId, MetricId, RunBuilder, StrId};

/// What tells one function from another. Each thread has a graph of its own.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Identity {
    pub labels: LabelsId,
    pub object: StrId,
    pub file: StrId,
    pub name: StrId,
}

/// The function, the frame and the callee.
type SiteKey = (u32, FrameId, Option<u32>);

#[derive(Default)]
pub struct Graph {
    graph: CallGraph,
    functions: Counted<HashMap<Identity, u32>>,
    /// Each function, and whether it has lines of its own.
    identities: Counted<Vec<(Identity, bool)>>,
    sites: Counted<HashMap<SiteKey, usize>>,
    columns: HashMap<MetricId, usize>,
    costs: Vec<Costs>,
}

impl Graph {
    pub fn sites(&self) -> usize {
        self.sites.len()
    }

    pub fn metrics(&self) -> usize {
        self.costs.len()
    }

    pub fn column(&mut self, metric: MetricId) -> usize {
        *self.columns.entry(metric).or_insert_with(|| {
            self.costs.push(Costs { metric, values: Counted::default() });
            self.costs.len() - 1
        })
    }

    pub fn function(&mut self, identity: Identity) -> u32 {
        *self.functions.entry(identity).or_insert_with(|| {
            self.graph.functions.push(Function { labels: identity.labels, outside_calls: 0 });
            self.identities.push((identity, false));
            self.identities.len() as u32 - 1
        })
    }

    pub fn site(&mut self, function: u32, frame: FrameId, callee: Option<u32>) -> usize {
        *self.sites.entry((function, frame, callee)).or_insert_with(|| {
            self.identities[function as usize].1 = true;
            self.graph.sites.push(CallSite { function, frame, callee });
            self.graph.sites.len() - 1
        })
    }

    pub fn add(&mut self, site: usize, column: usize, value: i128) {
        let values = &mut self.costs[column].values;
        if values.len() <= site {
            values.extend(std::iter::repeat_n(0, site + 1 - values.len()));
        }
        values[site] = values[site].saturating_add(value);
    }

    /// As [`CallGraph::add_to`]. Producers may leave out a callee's file or object, so a callee
    /// with no lines is taken for the first function of its name that has some.
    pub fn add_to(mut self, run: &mut RunBuilder) -> Result<bool, String> {
        let mut by_name = HashMap::new();
        for (number, (identity, _)) in (0..).zip(&*self.identities).filter(|it| it.1.1) {
            by_name.entry((identity.labels, identity.name)).or_insert(number);
        }
        for callee in self.graph.sites.iter_mut().filter_map(|site| site.callee.as_mut()) {
            if let (identity, false) = self.identities[*callee as usize] {
                *callee = *by_name.get(&(identity.labels, identity.name)).unwrap_or(callee);
            }
        }
        self.graph.add_to(run, &self.costs, None)
    }
}
