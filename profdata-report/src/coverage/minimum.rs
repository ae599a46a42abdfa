//! Holds coverage to a minimum.

use profdata_core::{Mode, ProfileData};
use serde::Serialize;

use super::patch::Patch;
use super::{CoverageKind, MissedFile, Shares, among, missed};
use crate::Error;
use crate::notes::describe_filter;

/// The minimum is a fixed-point number with this denominator, so that 4 of 5 is exactly 80%.
const PARTS: u128 = 10u128.pow(12);

/// What a check asks of coverage.
#[derive(Clone, Debug, Default)]
pub(crate) struct Gate {
    pub min: Option<f64>,
    pub kind: Option<CoverageKind>,
    pub patch: Option<Patch>,
    pub allows_empty: bool,
}

/// How much of the code ran, against the least that passes.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Minimum {
    pub passed: bool,
    pub metric: CoverageKind,
    /// From 0 to 1.
    pub min: f64,
    /// Whether only the lines that a patch adds are counted.
    pub of_patch: bool,
    pub found: u64,
    pub hit: u64,
    /// How many more must run.
    pub lacking: u64,
    /// Those that missed something.
    pub files: Vec<MissedFile>,
    /// The source files that the patch changes and that have no coverage.
    pub files_without_coverage: Vec<String>,
}

impl Gate {
    /// Tests the coverage among `head`, and adds to `notes` what limits the result.
    pub(crate) fn test(
        &self,
        head: &[&ProfileData],
        notes: &mut Vec<String>,
    ) -> Result<Minimum, Error> {
        let fraction = self.min.filter(|min| (0.0..=1.0).contains(min)).ok_or(Error::BadMinimum)?;
        let (parts, whole) = ((fraction * PARTS as f64).round() as u128, among(head.to_vec())?);
        let total = Shares::total(whole);
        let kind = total.kind_or_main(self.kind.or(Some(total.main_kind())))?;
        crate::notes::add(notes, whole.doubts());
        let mut minimum = Minimum {
            passed: true,
            metric: kind,
            min: parts as f64 / PARTS as f64,
            of_patch: self.patch.is_some(),
            found: 0,
            hit: 0,
            lacking: 0,
            files: Vec::new(),
            files_without_coverage: Vec::new(),
        };
        let limited = match self.patch.as_ref().map(|it| it.limit(head.to_vec())).transpose() {
            Err(Error::PatchUnmatched { sources, .. })
                if self.allows_empty && sources.is_empty() =>
            {
                return Ok(minimum);
            }
            limited => limited?,
        };
        if let Some(limited) = &limited {
            minimum.files_without_coverage = limited.files_without_coverage.clone();
            crate::notes::add(notes, limited.filters.iter().map(describe_filter));
        }
        let judged = limited.as_ref().and_then(|it| it.profile.as_coverage()).unwrap_or(whole);
        let (shares, files) = missed::files(judged, Some(kind));
        let (share, unmeasured) = (shares.get(kind), &minimum.files_without_coverage);
        // If the producer lists only what ran, missed lines are invisible and any patch would pass.
        if share.lists_only_hits || share.found == 0 && total.get(kind).lists_only_hits {
            return Err(Error::Lacks { mode: Mode::Coverage, what: "record of what did not run" });
        }
        if share.found == 0 && !(self.allows_empty && unmeasured.is_empty()) {
            return Err(Error::NothingToMeasure { kind: kind.name(), sources: unmeasured.clone() });
        }
        let needed = (parts * u128::from(share.found)).div_ceil(PARTS) as u64;
        let (found, hit, lacking) = (share.found, share.hit, needed.saturating_sub(share.hit));
        Ok(Minimum { passed: lacking == 0, found, hit, lacking, files, ..minimum })
    }
}
