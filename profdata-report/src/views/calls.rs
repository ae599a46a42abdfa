use std::cmp::Reverse;
use std::io::{self, Write};

use hashbrown::HashMap;
use profdata_core::ProfileData;
use profdata_core::raw::NameTree;
use serde::Serialize;

use super::{Cost, CostJson, ShownMetric, ShownMetricJson, matching, write_rest};
use crate::json::write_document;
use crate::quantity::share;
use crate::rows::groups_of;
use crate::text::{Grid, Style};
use crate::{Error, GroupBy};

/// The calls in a tree of paths.
pub struct Edges {
    /// Caller and callee.
    pub pairs: Vec<(u32, u32)>,
    /// Each node with the index of its pair, except where recursion repeats a pair on one path.
    pub first_uses: Vec<(u32, u32)>,
}

impl Edges {
    pub fn of(tree: &NameTree) -> Edges {
        Edges::among(tree, |_| true)
    }

    fn among(tree: &NameTree, is_wanted: impl Fn((u32, u32)) -> bool) -> Edges {
        let (mut ids, mut edges) = (HashMap::new(), Edges { pairs: vec![], first_uses: vec![] });
        let (mut path, mut is_open): (Vec<(u32, u32)>, Vec<bool>) = (Vec::new(), Vec::new());
        for (node, at) in tree.nodes.iter().zip(0..).filter(|(node, _)| node.depth > 1) {
            while let Some((_, call)) = path.pop_if(|top| top.0 >= node.depth) {
                is_open[call as usize] = false;
            }
            let pair = (tree.nodes[node.parent as usize].name, node.name);
            if !is_wanted(pair) {
                continue;
            }
            let call = *ids.entry(pair).or_insert_with(|| {
                edges.pairs.push(pair);
                is_open.push(false);
                is_open.len() as u32 - 1
            });
            if !std::mem::replace(&mut is_open[call as usize], true) {
                edges.first_uses.push((at, call));
                path.push((node.depth, call));
            }
        }
        edges
    }
}

/// The callers and callees of the functions that match a pattern, in the default metric.
#[derive(Clone, Debug)]
pub struct Calls<'a> {
    shown_metric: ShownMetric<'a>,
    sites: Vec<CallSite<'a>>,
    top: Option<usize>,
}

/// One function of [`Calls`]. A caller's or callee's inclusive value is that of the stacks that
/// hold the call, and its self value that of those which end in it. Calls of itself are left out.
#[derive(Clone, Debug)]
pub struct CallSite<'a> {
    function: Cost<'a>,
    callers: Vec<Cost<'a>>,
    callees: Vec<Cost<'a>>,
}

impl<'a> CallSite<'a> {
    /// The function, with all its cost.
    pub fn function(&self) -> &Cost<'a> {
        &self.function
    }

    /// What calls it, largest first.
    pub fn callers(&self) -> &[Cost<'a>] {
        &self.callers
    }

    /// What it calls, largest first.
    pub fn callees(&self) -> &[Cost<'a>] {
        &self.callees
    }
}

/// What `profdata show --calls --json` prints. Later releases may add keys.
#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
struct CallsDocument<'a> {
    #[serde(flatten)]
    shown_metric: ShownMetricJson<'a>,
    /// Largest first.
    functions: Vec<SiteJson<'a>>,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
struct SiteJson<'a> {
    #[serde(flatten)]
    function: CostJson<'a>,
    /// Each with the stacks that hold the call (`inclusive`), and those that end in it (`self`).
    callers: Vec<CostJson<'a>>,
    callees: Vec<CostJson<'a>>,
}

impl<'a> Calls<'a> {
    /// Finds the functions that match the regular expression `pattern`, with their callers and
    /// callees.
    ///
    /// # Errors
    ///
    /// [`Error::Lacks`] if the profile has no call stacks or its default metric is not a sum,
    /// [`Error::CannotGroup`] if it lacks the data for the grouping, and [`Error::BadPattern`] or
    /// [`Error::NoMatch`] if the pattern is invalid or matches nothing.
    pub fn new(profile: &'a ProfileData, pattern: &str, by: &GroupBy) -> Result<Calls<'a>, Error> {
        let (shown_metric, groups) = (ShownMetric::of_stacks(profile)?, groups_of(profile, by)?);
        let (mut sites, mut site_of) = (Vec::new(), vec![None; groups.count()]);
        for (group, function) in matching(&groups, &shown_metric, pattern)? {
            site_of[group as usize] = Some(sites.len());
            sites.push(CallSite { function, callers: Vec::new(), callees: Vec::new() });
        }
        let site = |group: u32| site_of[group as usize];

        let tree = groups.paths(0);
        let edges = Edges::among(&tree, |(a, b)| a != b && site(a).or(site(b)).is_some());
        let mut sums =
            HashMap::<_, [i128; 2]>::from_iter(edges.pairs.iter().map(|&it| (it, [0; 2])));
        let inclusive =
            tree.inclusive_values(groups.cells(0, &tree, shown_metric.at).inspect(|cell| {
                let node = tree.nodes[cell.0 as usize];
                let pair = (tree.nodes[node.parent as usize].name, node.name);
                sums.get_mut(&pair)
                    .filter(|_| node.depth > 1)
                    .into_iter()
                    .for_each(|it| it[0] += cell.1);
            }));
        for (node, call) in edges.first_uses {
            sums.entry(edges.pairs[call as usize]).or_default()[1] += inclusive[node as usize];
        }
        let mut sums = Vec::from_iter(sums.into_iter().filter(|(_, values)| *values != [0; 2]));
        sums.sort_unstable_by_key(|&(pair, values)| (Reverse(values[1].abs()), pair));
        for ((caller, callee), values) in sums {
            if let Some(at) = site(callee) {
                sites[at].callers.push(Cost::new(&groups, caller, values));
            }
            if let Some(at) = site(caller) {
                sites[at].callees.push(Cost::new(&groups, callee, values));
            }
        }
        Ok(Calls { shown_metric, sites, top: None })
    }

    /// Shows this many functions in the reports.
    #[must_use]
    pub fn top(mut self, functions: usize) -> Calls<'a> {
        self.top = Some(functions);
        self
    }

    /// The functions that match, largest first.
    pub fn functions(&self) -> &[CallSite<'a>] {
        &self.sites
    }

    fn shown(&self) -> &[CallSite<'a>] {
        &self.sites[..self.sites.len().min(self.top.unwrap_or(usize::MAX))]
    }

    /// Writes each function between its callers and its callees, for a terminal.
    ///
    /// # Errors
    ///
    /// [`Error::Write`] if `out` fails.
    pub fn write_text(&self, out: impl Write) -> Result<(), Error> {
        let (out, shown_metric) = (&mut io::BufWriter::new(out), &self.shown_metric);
        shown_metric.write_heading(out)?;
        for CallSite { function, callers, callees } in self.shown() {
            let whole = function.inclusive;
            let title = format!("{}: {} of the total", function.label, shown_metric.share(whole));
            let mut grid = Grid::new(["inclusive", "of it", ""].map(String::from).into(), &title);
            let mut push = |value: i128, role: &str, name: &str| {
                grid.push(vec![shown_metric.text(value), share(value, whole), role.into()], name);
            };
            callers.iter().for_each(|caller| push(caller.inclusive, "from", &caller.label));
            push(function.own, "self", "");
            callees.iter().for_each(|callee| push(callee.inclusive, "calls", &callee.label));
            push(whole, "all", "");
            writeln!(out)?;
            grid.write(Style::default(), out)?;
            let sum = |costs: &[Cost]| costs.iter().map(|each| each.inclusive).sum::<i128>();
            if sum(callers).max(function.own + sum(callees)) > whole
                && shown_metric.magnitude == shown_metric.total
            {
                writeln!(out, "it is recursive, so these calls overlap")?;
            }
        }
        write_rest(self.shown().len(), self.sites.len(), out)?;
        Ok(out.flush()?)
    }

    /// Writes JSON in the shape of `schemas/calls.json`.
    ///
    /// # Errors
    ///
    /// [`Error::Write`] if `out` fails.
    pub fn write_json(&self, out: impl Write) -> Result<(), Error> {
        let all =
            |costs: &[Cost<'a>]| costs.iter().map(|it| self.shown_metric.cost_json(it)).collect();
        let functions = self.shown().iter().map(|site| SiteJson {
            function: self.shown_metric.cost_json(&site.function),
            callers: all(&site.callers),
            callees: all(&site.callees),
        });
        let document = CallsDocument {
            shown_metric: self.shown_metric.json(),
            functions: functions.collect(),
        };
        Ok(write_document(&document, out)?)
    }
}

#[test]
fn the_published_schema_matches_the_output() {
    crate::json::assert_published::<CallsDocument>("calls.json");
}
