//! How much of each kind of code ran.

use std::collections::BTreeMap;
use std::fmt;
use std::str::FromStr;

use profdata_core::{Coverage, FileCoverage};
use serde::Serialize;

use crate::Error;
use crate::quantity::grouped;

/// What coverage counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum CoverageKind {
    /// Lines that hold code.
    Lines,
    /// Functions, which count as hit if they were called.
    Functions,
    /// The outcomes of conditions.
    Branches,
    /// Statements, of which a line may hold several.
    Statements,
}

impl CoverageKind {
    pub(crate) const ALL: [CoverageKind; 4] =
        [Self::Lines, Self::Functions, Self::Branches, Self::Statements];

    /// The name that `--metric` takes.
    pub fn name(self) -> &'static str {
        ["lines", "functions", "branches", "statements"][self as usize]
    }
}

impl fmt::Display for CoverageKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

impl FromStr for CoverageKind {
    type Err = Error;

    fn from_str(name: &str) -> Result<CoverageKind, Error> {
        Self::ALL.into_iter().find(|kind| kind.name() == name).ok_or_else(|| Error::UnknownMetric {
            name: name.to_owned(),
            known: Self::ALL.map(|kind| kind.to_string()).into(),
        })
    }
}

/// How many things of one kind there are, and how many of them ran.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema), schemars(rename = "FoundAndHit"))]
pub struct Share {
    pub found: u64,
    pub hit: u64,
    /// The producer lists only what ran, so `found` is a lower bound and there is no share.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub lists_only_hits: bool,
}

impl Share {
    /// How many there are, if that is known.
    pub fn whole(self) -> Option<u64> {
        (!self.lists_only_hits).then_some(self.found)
    }

    /// Rounded down, so that only complete coverage shows as 100%.
    pub fn percent_with(self, decimals: u32) -> String {
        let (one, width) = (10u128.pow(decimals), decimals as usize);
        match (u128::from(self.hit) * 100 * one).checked_div(self.whole().unwrap_or(0).into()) {
            Some(steps) => format!("{}.{:0width$}%", steps / one, steps % one),
            None => "-".to_owned(),
        }
    }

    pub fn percent(self) -> String {
        self.percent_with(1)
    }

    pub fn fraction(self) -> String {
        format!("{}/{}", grouped(self.hit), self.whole().map_or("?".to_owned(), grouped))
    }

    /// As in `80.0% (4/5)`.
    pub fn spell(self, decimals: u32) -> String {
        match self.whole() {
            Some(_) => format!("{} ({})", self.percent_with(decimals), self.fraction()),
            None => format!("{} ran (the producer lists only what ran)", grouped(self.hit)),
        }
    }
}

/// A [`Share`] of each kind.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Shares([Share; 4]);

pub type SharesJson = BTreeMap<&'static str, Share>;

impl Shares {
    pub fn of_file(file: &FileCoverage) -> Shares {
        let (all, is_partial) = (file.summary(), file.lists_only_hits());
        Shares([all.lines(), all.functions(), all.branches(), all.statements()].map(|each| Share {
            found: each.found(),
            hit: each.hit(),
            lists_only_hits: is_partial && each.found() > 0,
        }))
    }

    pub fn total(coverage: &Coverage) -> Shares {
        coverage.files().map(|file| Shares::of_file(&file)).sum()
    }

    pub fn get(&self, kind: CoverageKind) -> Share {
        self.0[kind as usize]
    }

    /// The kinds of which something was found.
    pub fn kinds(&self) -> Vec<CoverageKind> {
        CoverageKind::ALL.into_iter().filter(|&kind| self.get(kind).found > 0).collect()
    }

    /// Lines, or statements if there are only those.
    pub fn main_kind(&self) -> CoverageKind {
        match [CoverageKind::Lines, CoverageKind::Statements].map(|kind| self.get(kind).found) {
            [0, statements] if statements > 0 => CoverageKind::Statements,
            _ => CoverageKind::Lines,
        }
    }

    /// As in `total: lines 80.0% (4/5), branches 50.0% (1/2)`.
    pub fn sentence(&self) -> String {
        let each = self.kinds().into_iter().map(|it| format!("{it} {}", self.get(it).spell(1)));
        match Vec::from_iter(each).join(", ") {
            text if text.is_empty() => "total: nothing was found".to_owned(),
            text => format!("total: {text}"),
        }
    }

    pub fn json(&self) -> SharesJson {
        CoverageKind::ALL.into_iter().map(|kind| (kind.name(), self.get(kind))).collect()
    }
}

impl std::iter::Sum for Shares {
    fn sum<I: Iterator<Item = Shares>>(all: I) -> Shares {
        let mut total = Shares::default();
        for shares in all {
            for (sum, share) in total.0.iter_mut().zip(shares.0) {
                sum.found += share.found;
                sum.hit += share.hit;
                sum.lists_only_hits |= share.lists_only_hits;
            }
        }
        total
    }
}
