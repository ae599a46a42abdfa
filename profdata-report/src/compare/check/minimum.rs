//! Holds coverage to a minimum.

use profdata_core::{Metric, Mode, ProfileData, Unit};
use serde::Serialize;

use super::Check;
use crate::compare::Change;
use crate::coverage::among;
use crate::coverage::missed::MissedJson;
use crate::coverage::share::{Share, Shares};
use crate::quantity::grouped;
use crate::{CoverageKind, Error, Missed, describe_filter};

/// The minimum is a fixed-point number with this denominator, so that 4 of 5 is exactly 80%.
const PARTS: u128 = 10u128.pow(DECIMALS + 2);
const DECIMALS: u32 = 10;

#[derive(Clone, Debug)]
pub struct Minimum {
    parts: u128,
    kind: CoverageKind,
    share: Share,
    is_of_patch: bool,
    /// `None` if no file of a patch has coverage.
    pub missed: Option<Missed>,
    unmeasured: Vec<String>,
    pub notes: Vec<String>,
}

impl Minimum {
    pub fn test(check: &Check, fraction: f64, head: &[&ProfileData]) -> Result<Minimum, Error> {
        if !(0.0..=1.0).contains(&fraction) {
            return Err(Error::BadMinimum);
        }
        let whole = among(head.iter().copied())?;
        let total = Shares::total(whole);
        let kind = check.kind.unwrap_or(total.main_kind());
        if total.get(kind).found == 0 {
            return Err(Error::Lacks { mode: Mode::Coverage, what: kind.name() });
        }
        let mut minimum = Minimum {
            parts: (fraction * PARTS as f64).round() as u128,
            kind,
            share: Share::default(),
            is_of_patch: check.patch.is_some(),
            missed: None,
            unmeasured: Vec::new(),
            notes: whole.doubts(),
        };
        let limited = check.patch.as_ref().map(|patch| patch.limit(head.iter().copied()));
        let limited = match limited.transpose() {
            Err(Error::PatchUnmatched { sources, .. })
                if check.allows_empty && sources.is_empty() =>
            {
                return Ok(minimum);
            }
            limited => limited?,
        };
        if let Some(limited) = &limited {
            minimum.unmeasured = limited.files_without_coverage().to_vec();
            minimum.notes.extend(limited.filters().iter().map(describe_filter));
        }
        let judged = limited.as_ref().and_then(|it| it.profile().as_coverage()).unwrap_or(whole);
        let missed = Missed::of(judged, Some(kind));
        minimum.share = missed.total.get(kind);
        // If the producer lists only what ran, missed lines are invisible and any patch would pass.
        if minimum.share.lists_only_hits
            || minimum.share.found == 0 && total.get(kind).lists_only_hits
        {
            return Err(Error::Lacks { mode: Mode::Coverage, what: "record of what did not run" });
        }
        if minimum.share.found == 0 && !(check.allows_empty && minimum.unmeasured.is_empty()) {
            return Err(Error::NothingToMeasure { kind, sources: minimum.unmeasured });
        }
        Ok(Minimum { missed: Some(missed), ..minimum })
    }

    /// How many more lines, or other items, must run to meet the minimum.
    fn lacking(&self) -> u64 {
        let needed = (self.parts * u128::from(self.share.found)).div_ceil(PARTS);
        (needed as u64).saturating_sub(self.share.hit)
    }

    pub fn is_met(&self) -> bool {
        self.lacking() == 0
    }

    fn percent(&self) -> f64 {
        self.parts as f64 / (PARTS / 100) as f64
    }

    /// A regression of the total, with the minimum as its base.
    pub fn shortfall(&self) -> Option<Change> {
        let metric = Metric::new(format!("{} covered", self.kind), Unit::new("percent"));
        let share = 100.0 * self.share.hit as f64 / self.share.found as f64;
        (!self.is_met())
            .then(|| Change::exact(Mode::Coverage, metric, vec![], [self.percent(), share]))
    }

    pub fn sentence(&self) -> String {
        let (kind, least) = (self.kind, self.percent());
        if self.share.found == 0 {
            return format!("the patch adds no {kind} that are measured");
        }
        // Print as many decimals as the minimum has, so that rounding down cannot make a pass look
        // like a failure.
        let is_enough = |decimals: &u32| self.parts.is_multiple_of(10u128.pow(DECIMALS - decimals));
        let share = self.share.percent_with((2..DECIMALS).find(is_enough).unwrap_or(DECIMALS));
        let (added, fraction) =
            (if self.is_of_patch { "added " } else { "" }, self.share.fraction());
        let verdict = match self.lacking() {
            0 => format!("which meets the minimum of {least}%"),
            more => format!("below the minimum of {least}%; {} more must run", grouped(more)),
        };
        format!("{share} of {added}{kind} ran ({fraction}), {verdict}")
    }

    pub fn json(&self) -> MinimumJson<'_> {
        MinimumJson {
            passed: self.is_met(),
            metric: self.kind.name(),
            min: self.parts as f64 / PARTS as f64,
            found: self.share.found,
            hit: self.share.hit,
            files: self.missed.as_ref().map_or(Vec::new(), Missed::files_json),
            files_without_coverage: &self.unmeasured,
        }
    }
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct MinimumJson<'a> {
    passed: bool,
    /// Lines, functions, branches or statements.
    metric: &'static str,
    /// From 0 to 1.
    min: f64,
    /// With --patch, in the added lines alone.
    found: u64,
    hit: u64,
    /// Those that missed something, as in `missed.json`.
    files: Vec<MissedJson<'a>>,
    /// The source files that the patch changes and that have no coverage.
    files_without_coverage: &'a [String],
}
