//! A file's branches, when producers that number them differently describe the same line.

use std::collections::BTreeMap;

use super::resolve::of_fact;
use super::{BranchCount, FileCoverage};
use crate::keys::{Fact, Item, Kind, StrId};

/// How a producer tells a line's branches apart. Those of two schemes cannot be paired.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Scheme {
    /// By their number alone, as Cobertura and JaCoCo do.
    Counted,
    /// By ids, as lcov does.
    Ids,
    /// By their places, as Istanbul does.
    Places,
}

fn scheme(branch: &BranchCount) -> Scheme {
    match branch.block {
        block if block.starts_with(Fact::COUNTED) => Scheme::Counted,
        block if block.contains(' ') && block.contains(':') => Scheme::Places,
        _ => Scheme::Ids,
    }
}

fn taken<'b>(branches: impl Iterator<Item = &'b BranchCount<'b>>) -> usize {
    branches.filter(|branch| branch.count > Some(0)).count()
}

/// The scheme in which the greatest share of a line's branches was taken.
fn best_scheme(line: &[BranchCount]) -> Scheme {
    let share = |wanted: Scheme| {
        let own = || line.iter().filter(move |branch| scheme(branch) == wanted);
        taken(own()) as f64 / own().count() as f64
    };
    if line.iter().all(|branch| scheme(branch) == scheme(&line[0])) {
        return scheme(&line[0]);
    }
    let schemes = [Scheme::Counted, Scheme::Ids, Scheme::Places].map(|it| (share(it), it));
    let present = schemes.into_iter().filter(|it| !it.0.is_nan());
    present.max_by(|a, b| a.0.total_cmp(&b.0)).map_or(Scheme::Ids, |best| best.1)
}

impl<'a> FileCoverage<'a> {
    /// The branches, sorted by line and then by the text of their ids. If runs of different formats
    /// describe one line, it has the branches of the format in which most were taken.
    pub fn branches(&self) -> Vec<BranchCount<'a>> {
        let all = self.branches_of_all_schemes();
        let each = all.chunk_by(|a, b| a.line == b.line).flat_map(|line| {
            let best = best_scheme(line);
            line.iter().filter(move |branch| scheme(branch) == best)
        });
        let bare = |it: &BranchCount<'a>| BranchCount {
            block: it.block.trim_start_matches(Fact::COUNTED),
            ..*it
        };
        each.map(bare).collect()
    }

    fn branches_of_all_schemes(&self) -> Vec<BranchCount<'a>> {
        let mut branches: Vec<BranchCount> = Vec::new();
        for (item, count) in self.items(Kind::Branch) {
            let Item::Branch { line, block, branch, evaluated } = item else { continue };
            let (block, branch) = (&self.strings[block], &self.strings[branch]);
            // The row that says "never evaluated" sorts just before the one that overrules it.
            branches.pop_if(|last| (last.line, last.block, last.branch) == (line, block, branch));
            branches.push(BranchCount { line, block, branch, count: evaluated.then_some(count) });
        }
        if branches.iter().any(|it| it.block == Fact::PLACEHOLDER) && self.was_loaded() {
            branches.retain(|it| it.block != Fact::PLACEHOLDER);
        }
        branches
    }

    /// Each line on which more branches may have been taken than are known to, with how many more.
    /// Either runs said how many they took and not which, or their formats differ.
    #[doc(hidden)]
    pub fn unsure_branches(&self) -> Vec<(u32, u64)> {
        let counts = |fact| of_fact(self.items(Kind::Fact), fact);
        let unnamed = counts(Fact::UnnamedBranches).map(|(line, _, runs)| (line, runs));
        let mut partial = BTreeMap::from_iter(unnamed);
        for (line, ..) in counts(Fact::MissedBranch).filter(|fact| fact.1 == StrId(0)) {
            partial.entry(line).and_modify(|runs| *runs = runs.saturating_add(1));
        }
        let all = self.branches_of_all_schemes();
        Vec::from_iter(all.chunk_by(|a, b| a.line == b.line).filter_map(|line| {
            let (best, is_partial) = (best_scheme(line), partial.get(&line[0].line) > Some(&1));
            let shown = || line.iter().filter(move |branch| scheme(branch) == best);
            // Each run adds 1 to as many placeholders as it took.
            let most =
                |it: &BranchCount| it.count.unwrap_or(0).min(if is_partial { u64::MAX } else { 1 });
            let most =
                line.iter().map(most).fold(0, u64::saturating_add).min(shown().count() as u64);
            Some((line[0].line, most - taken(shown()) as u64)).filter(|it| it.1 > 0)
        }))
    }
}
