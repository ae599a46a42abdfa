use std::cmp::Reverse;

use hashbrown::HashMap;
use profdata_core::ProfileData;
use serde::Serialize;

use super::{Cost, ShownMetric};
use crate::Error;
use crate::notes::doubts_about_paths;
use crate::rows::{Edges, GroupBy, Groups, Level};

/// The callers and callees of the functions that match a pattern: `profdata show --calls`.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Calls<'a> {
    #[serde(flatten)]
    pub shown: ShownMetric<'a>,
    /// Largest first.
    pub functions: Vec<CallSite<'a>>,
}

/// One function. A caller's or callee's inclusive value is that of the stacks that hold the call,
/// and its self value that of those which end in it. Calls of itself are left out.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct CallSite<'a> {
    #[serde(flatten)]
    pub function: Cost<'a>,
    pub callers: Vec<Cost<'a>>,
    pub callees: Vec<Cost<'a>>,
    /// The value types that its self value consists of.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub allocates: Vec<Cost<'a>>,
}

impl<'a> Calls<'a> {
    /// Finds the functions that match the regular expression `pattern`.
    ///
    /// # Errors
    ///
    /// [`Error::Lacks`] if the profile has no call stacks or its default metric is not a sum,
    /// [`Error::CannotGroup`] if it lacks the data for the grouping, and [`Error::BadPattern`] or
    /// [`Error::NoMatch`] if the pattern is invalid or matches nothing.
    pub fn new(profile: &'a ProfileData, pattern: &str, by: &GroupBy) -> Result<Calls<'a>, Error> {
        let (mut shown, groups) = (ShownMetric::of_stacks(profile)?, Groups::of(profile, by)?);
        if groups.level() != Level::Function || profile.raw().stated(shown.at, true).is_none() {
            shown.notes = doubts_about_paths([profile]);
        }
        let (mut functions, mut site_of) = (Vec::new(), vec![None; groups.count()]);
        for (group, function) in shown.matching(&groups, pattern)? {
            site_of[group as usize] = Some(functions.len());
            let [callers, callees, allocates] = Default::default();
            functions.push(CallSite { function, callers, callees, allocates });
        }
        let site = |group: u32| site_of[group as usize];

        let tree = groups.drawn_paths(0);
        let edges = Edges::of(&tree, |(a, b)| site(a).or(site(b)).is_some());
        let mut sums = HashMap::<_, _>::from_iter(edges.pairs.iter().map(|&it| (it, [0i128; 2])));
        let inclusive = tree.inclusive_values(groups.cells(0, &tree, shown.at).inspect(|cell| {
            let leaf = tree.nodes[cell.0 as usize];
            let is_type = leaf.depth > 1 && groups.is_value_type(leaf.name);
            let allocator = is_type.then(|| tree.nodes[leaf.parent as usize]);
            for node in [leaf].into_iter().chain(allocator).filter(|node| node.depth > 1) {
                let pair = (tree.nodes[node.parent as usize].name, node.name);
                sums.entry(pair).and_modify(|sums| sums[0] += cell.1);
            }
        }));
        let of_stacks = edges.first_uses.iter();
        let of_stacks = of_stacks.map(|it| (edges.pairs[it.1 as usize], inclusive[it.0 as usize]));
        let mut add = |(pair, value)| sums.entry(pair).or_default()[1] += value;
        match groups.stated_calls(0, shown.at) {
            Some(stated) => stated.into_iter().for_each(&mut add),
            None => of_stacks.for_each(&mut add),
        }
        let mut sums = Vec::from_iter(sums.into_iter().filter(|(_, values)| *values != [0; 2]));
        sums.sort_unstable_by_key(|&(pair, values)| (Reverse(values[1].abs()), pair));
        for ((caller, callee), values) in sums {
            if let Some(at) = site(callee) {
                functions[at].callers.push(shown.cost(&groups, caller, values));
            }
            if let Some(CallSite { callees, allocates, .. }) =
                site(caller).map(|at| &mut functions[at])
            {
                let list = if groups.is_value_type(callee) { allocates } else { callees };
                list.push(shown.cost(&groups, callee, values));
            }
        }
        Ok(Calls { shown, functions })
    }
}
