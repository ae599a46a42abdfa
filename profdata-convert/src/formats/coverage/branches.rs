//! Branches that a report gives as numbers for a line, with whatever it adds about which ran.

use profdata_core::limits::{ALWAYS_CLAIMED_BRANCHES, MIN_BYTES_PER_BRANCH};

use super::Sites;
use crate::reader::{Counted, Fact, Item, StrId};

#[derive(Default)]
pub struct Branches {
    /// How many were taken, and how many there are.
    pub counts: Option<(u32, u32)>,
    pub conditions: Counted<Vec<Condition>>,
    /// The targets of those that were not taken, from coverage.py.
    pub missed: Counted<Vec<StrId>>,
}

/// One of a line's conditions, from coverlet and others.
pub struct Condition {
    pub number: u64,
    pub is_jump: bool,
    /// The share of its branches that were taken.
    pub share: f64,
    /// grcov lists each branch as a condition, with a count in place of a percentage.
    pub is_one_branch: bool,
}

impl Branches {
    /// For each condition, how many branches were taken and how many it has, if that adds up.
    fn by_condition(&mut self) -> Option<Vec<(u32, u32)>> {
        self.conditions.sort_by_key(|condition| condition.number);
        let all = u32::try_from(self.conditions.len()).ok().filter(|&all| all > 0)?;
        let switches = self.conditions.iter().filter(|it| !it.is_jump).count() as u32;
        let groups = self.conditions.iter().map(|condition| {
            let size = match self.counts {
                Some((_, found)) if found == all || all == 1 => found / all,
                _ if condition.is_one_branch => 1,
                _ if condition.is_jump => 2,
                Some((_, found)) if switches == 1 => found.checked_sub(2 * (all - 1))?,
                _ => return None,
            };
            Some(((condition.share.clamp(0.0, 1.0) * f64::from(size)).round() as u32, size))
        });
        let groups: Vec<(u32, u32)> = groups.collect::<Option<_>>()?;
        let sums = groups.iter().fold((0, 0), |sums, group| (sums.0 + group.0, sums.1 + group.1));
        self.counts.is_none_or(|counts| counts == sums).then_some(groups)
    }

    /// Numbers the branches from 0. Of each condition the first count as taken, so that a merge is
    /// a lower bound. False if their number is unknown.
    pub fn add_to(
        &mut self,
        sites: &mut Sites,
        file: StrId,
        (line, block): (u32, StrId),
        line_ran: bool,
    ) -> Result<bool, String> {
        let Some(groups) = self.by_condition().or(self.counts.map(|counts| vec![counts])) else {
            return Ok(false);
        };
        let evaluated = line_ran || groups.iter().any(|group| group.0 > 0);
        let outcomes = groups.iter().flat_map(|&(taken, size)| (0..size).map(move |at| at < taken));
        for (number, is_taken) in outcomes.enumerate() {
            sites.budget.check()?;
            let branch = sites.number(number);
            sites.add(file, Item::Branch { line, block, branch, evaluated }, is_taken.into());
        }

        self.missed.sort_unstable();
        self.missed.dedup();
        let is_outermost = sites.text(block).strip_prefix(Fact::COUNTED) == Some("0");
        let is_all = |(taken, found): (u32, u32)| self.missed.len() == (found - taken) as usize;
        if !self.missed.is_empty() && self.counts.is_some_and(is_all) && is_outermost {
            for text in [StrId::EMPTY].into_iter().chain(self.missed.iter().copied()) {
                sites.add(file, Item::Fact { line, fact: Fact::MissedBranch, text }, 1);
            }
        } else if groups.iter().any(|&(taken, size)| 0 < taken && taken < size) {
            sites.add(
                file,
                Item::Fact { line, fact: Fact::UnnamedBranches, text: StrId::EMPTY },
                1,
            );
        }
        Ok(true)
    }
}

/// Limits the branches that an input declares, since a few bytes can claim billions.
#[derive(Default)]
pub struct BranchBudget(u64);

impl BranchBudget {
    pub fn charge(&mut self, branches: u32, bytes_read: u64) -> Result<(), String> {
        self.0 += u64::from(branches);
        if self.0 > ALWAYS_CLAIMED_BRANCHES + bytes_read / MIN_BYTES_PER_BRANCH {
            return Err(format!(
                "the branches are past the limit of {ALWAYS_CLAIMED_BRANCHES} and one for every \
                 {MIN_BYTES_PER_BRANCH} bytes"
            ));
        }
        Ok(())
    }
}
