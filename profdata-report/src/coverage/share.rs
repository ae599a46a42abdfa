//! How much of each kind of code ran.

use std::fmt;
use std::str::FromStr;

use profdata_core::{Coverage, FileCoverage, Mode};
use serde::Serialize;

use crate::Error;
use crate::quantity::grouped;

/// What coverage counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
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

    pub(crate) fn lacking(self) -> Error {
        Error::Lacks { mode: Mode::Coverage, what: self.name() }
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
    pub(crate) fn whole(self) -> Option<u64> {
        (!self.lists_only_hits).then_some(self.found)
    }

    /// Rounded down, so that only complete coverage shows as 100%.
    pub(crate) fn percent_with(self, decimals: u32) -> String {
        let (one, width) = (10u128.pow(decimals), decimals as usize);
        match (u128::from(self.hit) * 100 * one).checked_div(self.whole().unwrap_or(0).into()) {
            Some(steps) => format!("{}.{:0width$}%", steps / one, steps % one),
            None => "-".to_owned(),
        }
    }

    pub(crate) fn percent(self) -> String {
        self.percent_with(1)
    }

    pub(crate) fn fraction(self) -> String {
        format!("{}/{}", grouped(self.hit), self.whole().map_or("?".to_owned(), grouped))
    }

    /// Both sides' shares, with enough decimals to differ if they do.
    pub(crate) fn spell_both(shares: [Share; 2]) -> [String; 2] {
        let differ =
            |&places: &u32| shares[0].percent_with(places) != shares[1].percent_with(places);
        let decimals = (1..10).find(differ).unwrap_or(1);
        shares.map(|share| share.spell(decimals))
    }

    /// As in `80.0% (4/5)`.
    pub(crate) fn spell(self, decimals: u32) -> String {
        match self.whole() {
            Some(_) => format!("{} ({})", self.percent_with(decimals), self.fraction()),
            None => format!("{} ran (the producer lists only what ran)", grouped(self.hit)),
        }
    }
}

/// A [`Share`] of each kind.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Shares {
    pub branches: Share,
    pub functions: Share,
    pub lines: Share,
    pub statements: Share,
}

impl Shares {
    fn from_fn(share: impl Fn(CoverageKind) -> Share) -> Shares {
        let [lines, functions, branches, statements] = CoverageKind::ALL.map(share);
        Shares { branches, functions, lines, statements }
    }

    pub(crate) fn of_file(file: &FileCoverage) -> Shares {
        let (all, is_partial) = (file.summary(), file.lists_only_hits());
        Shares::from_fn(|kind| {
            let own =
                [all.lines(), all.functions(), all.branches(), all.statements()][kind as usize];
            let lists_only_hits = is_partial && own.found() > 0;
            Share { found: own.found(), hit: own.hit(), lists_only_hits }
        })
    }

    pub(crate) fn total(coverage: &Coverage) -> Shares {
        coverage.files().map(|file| Shares::of_file(&file)).sum()
    }

    pub(crate) fn get(&self, kind: CoverageKind) -> Share {
        [self.lines, self.functions, self.branches, self.statements][kind as usize]
    }

    /// The kinds of which something was found.
    pub(crate) fn kinds(&self) -> Vec<CoverageKind> {
        CoverageKind::ALL.into_iter().filter(|&kind| self.get(kind).found > 0).collect()
    }

    /// Lines, or statements if there are only those.
    pub(crate) fn main_kind(&self) -> CoverageKind {
        match [CoverageKind::Lines, CoverageKind::Statements].map(|kind| self.get(kind).found) {
            [0, statements] if statements > 0 => CoverageKind::Statements,
            _ => CoverageKind::Lines,
        }
    }

    /// The kind that was asked for, or else the main one.
    pub(crate) fn kind_or_main(&self, asked: Option<CoverageKind>) -> Result<CoverageKind, Error> {
        match asked {
            Some(kind) if self.get(kind).found == 0 => Err(kind.lacking()),
            _ => Ok(asked.unwrap_or(self.main_kind())),
        }
    }

    /// Each kind that was found, with its share in words.
    pub(crate) fn spell(&self) -> Vec<(CoverageKind, String)> {
        self.kinds().into_iter().map(|kind| (kind, self.get(kind).spell(1))).collect()
    }
}

impl std::iter::Sum for Shares {
    fn sum<I: Iterator<Item = Shares>>(all: I) -> Shares {
        all.fold(Shares::default(), |sum, more| {
            Shares::from_fn(|kind| {
                let (a, b) = (sum.get(kind), more.get(kind));
                let lists_only_hits = a.lists_only_hits || b.lists_only_hits;
                Share { found: a.found + b.found, hit: a.hit + b.hit, lists_only_hits }
            })
        })
    }
}
