//! Holds coverage to a minimum.

use profdata_core::{Coverage, FileCoverage, Mode, ProfileData};
use serde::Serialize;

use super::lines::touches;
use super::patch::{Patch, Survey};
use super::{CoverageKind, MissedFile, Shares, among, files, missed};
use crate::notes::add;
use crate::{Checkout, Error, Settings};

/// The minimum is a fixed-point number with this denominator, so that 4 of 5 is exactly 80%.
const PARTS: u128 = 10u128.pow(12);
/// Stands for any number of branches, functions or statements.
const UNBOUNDED: u64 = 1 << 40;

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
    /// Why it neither passed nor failed.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub undecided: Vec<String>,
    /// The folder, file or glob of profdata.toml that it is for, unless it is for all.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub path: Option<String>,
    pub metric: CoverageKind,
    /// From 0 to 1.
    pub min: f64,
    /// Whether only the lines that a patch adds are counted.
    pub of_patch: bool,
    pub found: u64,
    pub hit: u64,
    /// How many more must run.
    pub lacking: u64,
    /// Those that missed something. Only the minimum for all lists them.
    pub files: Vec<MissedFile>,
    /// The source files that gain code and that no report lists. That code counts as missed.
    pub files_without_coverage: Vec<String>,
}

impl Minimum {
    pub(crate) fn failed(&self) -> bool {
        !self.passed && self.undecided.is_empty()
    }
}

/// What one file adds to a minimum.
#[derive(Default)]
struct Tally<'a> {
    path: &'a str,
    found: u64,
    hit: u64,
    /// The fewest and the most that may have run.
    bounds: [u64; 2],
    /// How many more there may be, all of which may have run.
    unknown: u64,
    doubt: Option<String>,
    /// Whether the doubt alone keeps the gate from passing.
    forbids_passing: bool,
}

impl<'a> Tally<'a> {
    /// `unsure` more branches may have been taken.
    fn of(path: &'a str, shares: Shares, kind: CoverageKind, unsure: u64) -> Tally<'a> {
        let (found, hit) = (shares.get(kind).found, shares.get(kind).hit);
        let unsure = if kind == CoverageKind::Branches { unsure } else { 0 };
        let doubt = (unsure > 0).then(|| {
            format!("runs may have taken up to {unsure} more branches of {path}; merge the shards with their own tool, and report once")
        });
        Tally { path, found, hit, bounds: [hit, hit + unsure], doubt, ..Tally::default() }
    }

    fn of_whole(
        all: &'a Coverage,
        checkout: Option<&Checkout>,
        kind: CoverageKind,
    ) -> Vec<Tally<'a>> {
        let files = Vec::from_iter(all.files());
        let ambiguous = checkout.map(|it| files::ambiguous(&files, it)).unwrap_or_default();
        Vec::from_iter(files.iter().enumerate().map(|(at, file)| {
            let (path, unsure) = (file.path(), file.unsure_branches().iter().map(|it| it.1).sum());
            let tally = Tally::of(path, Shares::of_file(file), kind, unsure);
            let doubt = match file.version_conflict() {
                _ if ambiguous.get(at) == Some(&true) => {
                    format!("runs may mean different files by {path}; merge each with --map-path")
                }
                Some(sign) => format!("the runs measured different versions of {path}: {sign}"),
                None => return tally,
            };
            Tally { bounds: [0, tally.found], doubt: Some(doubt), ..tally }
        }))
    }

    fn of_patch(survey: &Survey<'a>, kind: CoverageKind) -> Vec<Tally<'a>> {
        let added = survey.added.iter().map(|added| {
            let unsure = added.file.iter().flat_map(FileCoverage::unsure_branches);
            let unsure = unsure.filter(|it| touches(&added.lines, it.0..=it.0)).map(|it| it.1);
            let tally = Tally::of(added.path, added.shares(), kind, unsure.sum());
            let doubt = format!("no report lists {}, so its {kind} are not known", added.path);
            match added.file.is_none() && kind != CoverageKind::Lines {
                true => Tally { doubt: Some(doubt), forbids_passing: true, ..tally },
                false => tally,
            }
        });
        let unknown = survey.unknown.iter().map(|it| Tally {
            path: it.path,
            unknown: if kind == CoverageKind::Lines { it.lines } else { UNBOUNDED },
            doubt: Some(it.to_string()),
            forbids_passing: true,
            ..Tally::default()
        });
        added.chain(unknown).collect()
    }
}

impl Gate {
    /// Tests the coverage among `head`, as a whole and then by the paths of the settings, and adds
    /// to `notes` what limits the result.
    pub(crate) fn test(
        &self,
        head: &[&ProfileData],
        checkout: Option<&Checkout>,
        notes: &mut Vec<String>,
    ) -> Result<Vec<Minimum>, Error> {
        let settings = checkout.map(Checkout::settings);
        let min = self.min.or(settings.and_then(Settings::min));
        let min = min.filter(|min| (0.0..=1.0).contains(min)).ok_or(Error::BadMinimum)?;
        let whole = among(head.to_vec())?;
        let total = Shares::total(whole);
        let kind = total.kind_or_main(self.kind.or(Some(total.main_kind())))?;
        let allows_empty = self.allows_empty || settings.is_some_and(Settings::allows_empty);
        add(notes, whole.doubts());

        let survey = self.patch.as_ref().map(|patch| patch.survey(whole));
        if let Some((patch, survey)) = self.patch.as_ref().zip(survey.as_ref()) {
            if survey.is_empty() && !allows_empty {
                return Err(patch.unmatched(&Vec::from_iter(whole.files()), Vec::new()));
            }
            add(notes, survey.notes());
        }
        let limited = survey.as_ref().map(Survey::profile);
        let judged: &Coverage =
            limited.as_ref().and_then(ProfileData::as_coverage).unwrap_or(whole);
        let (shares, files) = missed::files(judged, Some(kind));
        let share = shares.get(kind);
        // If the producer lists only what ran, missed lines are invisible and any patch would pass.
        let is_matched = survey.as_ref().is_none_or(|it| !it.is_empty());
        if share.lists_only_hits
            || is_matched && share.found == 0 && total.get(kind).lists_only_hits
        {
            return Err(Error::Lacks { mode: Mode::Coverage, what: "record of what did not run" });
        }
        let tallies = match &survey {
            Some(survey) => Tally::of_patch(survey, kind),
            None => {
                // One run cannot have added up two files under one path.
                let is_merge = head.iter().any(|profile| profile.metadata().runs() > 1);
                Tally::of_whole(whole, checkout.filter(|_| is_merge), kind)
            }
        };
        let all = self.judge(Vec::from_iter(&tallies), min, kind);
        if all.found == 0 && all.passed && !allows_empty {
            return Err(Error::NothingToMeasure { kind: kind.name() });
        }
        add(
            notes,
            tallies
                .iter()
                .filter(|it| it.forbids_passing && all.failed())
                .filter_map(|it| it.doubt.clone()),
        );
        let files_without_coverage = survey.iter().flat_map(Survey::unlisted).collect();

        let by_path =
            settings.into_iter().flat_map(Settings::minimums).filter_map(|(paths, min)| {
                let own = Vec::from_iter(tallies.iter().filter(|tally| paths.hold(tally.path)));
                let (path, is_empty) = (paths.as_str().to_owned(), own.is_empty());
                let mut minimum = Minimum { path: Some(path), ..self.judge(own, min, kind) };
                if is_empty {
                    minimum
                        .undecided
                        .push(format!("no report lists any file of {}", paths.as_str()));
                    minimum.passed = false;
                }
                (!is_empty || self.patch.is_none()).then_some(minimum)
            });
        Ok([Minimum { files, files_without_coverage, ..all }].into_iter().chain(by_path).collect())
    }

    /// Bounds decide only if both their ends agree.
    fn judge(&self, tallies: Vec<&Tally>, min: f64, metric: CoverageKind) -> Minimum {
        let parts = (min * PARTS as f64).round() as u128;
        let needed = |found: u64| (parts * u128::from(found)).div_ceil(PARTS) as u64;
        let sum = |of: fn(&Tally) -> u64| tallies.iter().map(|it| of(it)).sum::<u64>();
        let (found, hit, unknown) = (sum(|it| it.found), sum(|it| it.hit), sum(|it| it.unknown));
        let failed = sum(|it| it.bounds[1]) + unknown < needed(found + unknown);
        let is_enough = sum(|it| it.bounds[0]) >= needed(found);
        let reasons = tallies.iter().filter(|it| !failed && (it.forbids_passing || !is_enough));
        let undecided = Vec::from_iter(reasons.filter_map(|it| it.doubt.clone()));
        Minimum {
            passed: !failed && undecided.is_empty(),
            undecided,
            path: None,
            metric,
            min: parts as f64 / PARTS as f64,
            of_patch: self.patch.is_some(),
            found,
            hit,
            lacking: needed(found).saturating_sub(hit),
            files: Vec::new(),
            files_without_coverage: Vec::new(),
        }
    }
}
