//! Adds up the costs of a file's lines and calls, which may each be listed many times.

use hashbrown::HashMap;

use crate::formats::call_graph::{CallGraph, CallSite, Costs, Function};
use crate::reader::{Counted, FrameId, LabelsId, MetricId, RunBuilder, StrId};

/// A function's cost may exceed its callers' by one part in this many through rounding alone.
const ROUNDING: i128 = 10_000;

/// What tells one function from another. Each thread has a graph of its own.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Identity {
    pub labels: LabelsId,
    pub object: StrId,
    pub file: StrId,
    pub name: StrId,
}

/// Where a cost is. Valgrind lists the calls of a function that is running already as `name'2`.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Site {
    pub function: u32,
    pub is_nested: bool,
    pub frame: FrameId,
    /// The callee, and whether it is nested.
    pub callee: Option<(u32, bool)>,
}

#[derive(Default)]
pub struct Graph {
    functions: Counted<HashMap<Identity, u32>>,
    /// Each function, and its frame if it has lines of its own.
    identities: Counted<Vec<(Identity, Option<FrameId>)>>,
    positions: Counted<HashMap<Site, usize>>,
    sites: Counted<Vec<Site>>,
    columns: HashMap<MetricId, usize>,
    /// Each metric's value at each site. Missing ones are 0.
    costs: Vec<(MetricId, Counted<Vec<i128>>)>,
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
            self.costs.push((metric, Counted::default()));
            self.costs.len() - 1
        })
    }

    /// The number of a function. `frame` is known once it has a line, and has no line itself.
    pub fn function(&mut self, identity: Identity, frame: Option<FrameId>) -> u32 {
        let number = *self.functions.entry(identity).or_insert_with(|| {
            self.identities.push((identity, None));
            self.identities.len() as u32 - 1
        });
        let known = &mut self.identities[number as usize].1;
        *known = known.or(frame);
        number
    }

    pub fn site(&mut self, site: Site) -> usize {
        *self.positions.entry(site).or_insert_with(|| {
            self.sites.push(site);
            self.sites.len() - 1
        })
    }

    pub fn add(&mut self, site: usize, column: usize, value: i128) {
        let values = &mut self.costs[column].1;
        if values.len() <= site {
            values.extend(std::iter::repeat_n(0, site + 1 - values.len()));
        }
        values[site] = values[site].saturating_add(value);
    }

    /// Producers may leave out a callee's file or object, so a callee with no lines is taken for
    /// the first function of its name that has some.
    fn resolve_callees(&mut self) {
        let mut by_name = HashMap::new();
        for (number, (identity, _)) in (0..).zip(&*self.identities).filter(|it| it.1.1.is_some()) {
            by_name.entry((identity.labels, identity.name)).or_insert(number);
        }
        for (callee, _) in self.sites.iter_mut().filter_map(|site| site.callee.as_mut()) {
            if let (identity, None) = self.identities[*callee as usize] {
                *callee = *by_name.get(&(identity.labels, identity.name)).unwrap_or(callee);
            }
        }
    }

    /// As [`CallGraph::add_to`]. Only with `marks_nesting` do costs tell recursion apart.
    pub fn add_to(mut self, run: &mut RunBuilder, marks_nesting: bool) -> Result<bool, String> {
        self.resolve_callees();
        let mut graph = CallGraph::default();
        graph.functions.extend(self.identities.iter().map(|(identity, frame)| {
            let frame = frame.unwrap_or_else(|| run.frame_of_name(identity.name));
            Function { frame, labels: identity.labels, is_recursive: !marks_nesting }
        }));
        for &Site { function, is_nested, frame, callee } in &*self.sites {
            graph.functions[function as usize].is_recursive |= is_nested;
            graph.sites.push(CallSite {
                function: Some(function),
                frame,
                callee: callee.map(|it| it.0),
            });
        }
        if self.sites.iter().any(|site| site.callee.is_some()) {
            let entry = |callee| CallSite {
                function: None,
                frame: FrameId::default(),
                callee: Some(callee),
            };
            graph.sites.extend((0..self.identities.len() as u32).map(entry));
        }
        let costs = self.costs.iter().filter(|(_, values)| !values.is_empty());
        let costs = costs.map(|(metric, values)| self.costs(*metric, values));
        let costs = costs.collect::<Result<Vec<_>, _>>()?;
        if graph.sites.len() > self.sites.len() {
            self.state_inlined(&graph, &costs, run);
        }
        graph.add_to(run, &costs, None)
    }

    /// Code that was inlined from another file is a row of its own, as in Valgrind's report. Its
    /// inclusive value is that of its lines and their calls.
    fn state_inlined(&self, graph: &CallGraph, costs: &[Costs], run: &mut RunBuilder) {
        let function = |site: &Site| graph.functions[site.function as usize];
        let file = |frame: FrameId| run.frame_key(frame).file;
        let sites = self.sites.iter().enumerate();
        let sites = Vec::from_iter(
            sites.filter(|(_, it)| !it.is_nested && file(it.frame) != file(function(it).frame)),
        );
        let frames = Vec::from_iter(sites.iter().map(|(_, it)| (it.frame, function(it).labels)));
        for (row, (at, _)) in run.stated().functions(&frames).into_iter().zip(sites) {
            costs.iter().for_each(|each| run.add(row, each.metric, each.sites[at]));
        }
    }

    /// The costs of the sites, and then those of each function's calls from outside the profile.
    fn costs(&self, metric: MetricId, values: &[i128]) -> Result<Costs, String> {
        // By function: what its outermost calls spend, and what they cost their callers.
        let mut sums = vec![(0i128, None::<i128>); self.identities.len()];
        let mut total = 0i128;
        for (site, &value) in self.sites.iter().zip(values) {
            total = total.saturating_add(if site.callee.is_none() { value.max(0) } else { 0 });
            if site.callee == Some((site.function, false)) {
                continue;
            }
            let spent = &mut sums[site.function as usize].0;
            *spent = spent.saturating_add(if site.is_nested { 0 } else { value });
            if let Some((callee, false)) = site.callee {
                let called = sums[callee as usize].1.get_or_insert(0);
                *called = called.saturating_add(value);
            }
        }
        let narrow = |value: i128| {
            i64::try_from(value)
                .map_err(|_| format!("the costs add up past the limit of {}", i64::MAX))
        };
        let most = i128::from(narrow(total)?);
        let mut sites = Vec::with_capacity(self.sites.len() + sums.len());
        for (site, &value) in self.sites.iter().zip(values) {
            sites.push(narrow(if site.callee.is_some() {
                value.clamp(-most, most)
            } else {
                value
            })?);
        }
        sites.resize(self.sites.len(), 0);
        let mut inclusive = Vec::with_capacity(sums.len());
        for (spent, called) in sums {
            let from_outside = spent.saturating_sub(called.unwrap_or(0)).min(most);
            sites.push(if from_outside > spent / ROUNDING {
                from_outside.max(0) as i64
            } else {
                0
            });
            inclusive.push(spent.clamp(i64::MIN.into(), most) as i64);
        }
        // Calls within a cycle are counted once for each level of recursion.
        for (site, value) in self.sites.iter().zip(&mut sites) {
            let ends = site.callee.map(|(callee, _)| [site.function, callee]);
            let most =
                ends.map(|ends| inclusive[ends[0] as usize].min(inclusive[ends[1] as usize]));
            *value = most.filter(|&most| most > 0).map_or(*value, |most| most.min(*value));
        }
        Ok(Costs { metric, inclusive, sites, own: Vec::new() })
    }
}
