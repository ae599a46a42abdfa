//! Few runs that cover what all do.

mod cover;
mod write;

use std::cmp::Reverse;

use cover::{SparseBitset, cover};
use profdata_core::raw::{Point, PointKind, Points};
use profdata_core::{Coverage, Mode, Pack, Run};

use super::CoverageKind;
use super::files::FileIndex;
use super::lines::touches;
use super::share::Shares;
use crate::{Error, Patch};

/// What a [`Selection`] must reach.
#[derive(Clone, Debug, Default)]
pub struct SelectOptions {
    kind: Option<CoverageKind>,
    patch: Option<Patch>,
}

impl SelectOptions {
    /// Every line, function, branch and statement that some run reached.
    pub fn new() -> SelectOptions {
        SelectOptions::default()
    }

    /// Asks for one kind alone.
    #[must_use]
    pub fn kind(mut self, kind: CoverageKind) -> SelectOptions {
        self.kind = Some(kind);
        self
    }

    /// Asks for every run that reaches a line that the patch adds, and no others.
    #[must_use]
    pub fn patch(mut self, patch: Patch) -> SelectOptions {
        self.patch = Some(patch);
        self
    }
}

/// A small set of runs that covers all that the whole pack covers, most useful first.
///
/// No run of it can be spared, but a smaller set may exist. The order of the pack's runs matters
/// only among those with the same source.
#[derive(Clone, Debug)]
pub struct Selection<'a> {
    runs: Vec<SelectedRun<'a>>,
    candidates: usize,
    /// The number of points that were asked for, and of those that some run reached.
    wanted: usize,
    reached: u64,
    kind: Option<CoverageKind>,
    is_for_patch: bool,
    notes: Vec<String>,
}

/// One run of a [`Selection`].
#[derive(Clone, Debug)]
pub struct SelectedRun<'a> {
    run: &'a Run,
    adds: u64,
    so_far: u64,
    of: u64,
}

impl<'a> SelectedRun<'a> {
    /// The run, with its source and labels.
    pub fn run(&self) -> &'a Run {
        self.run
    }

    /// How much of what all the runs reach is reached by this one and those before it, from 0 to 1.
    pub fn share(&self) -> f64 {
        self.so_far as f64 / self.of as f64
    }
}

impl<'a> Selection<'a> {
    /// Chooses among the runs of the coverage pack.
    ///
    /// # Errors
    ///
    /// [`Error::MissingMode`] if no pack is coverage, [`Error::Lacks`] if it lacks the kind that is
    /// asked for, [`Error::PatchUnmatched`] if no file of the patch has coverage, and
    /// [`Error::AmbiguousPath`] if one of its paths matches several.
    pub fn new(packs: &'a [Pack], options: &SelectOptions) -> Result<Selection<'a>, Error> {
        let found = packs.iter().find_map(|pack| Some((pack, pack.merged().as_coverage()?)));
        let (pack, coverage) = found.ok_or(Error::MissingMode { mode: Mode::Coverage })?;
        let (points, mut notes) = (Points::new(coverage), coverage.doubts());
        let mut is_wanted = of_kind(coverage, points.all(), options.kind)?;
        if let Some(patch) = &options.patch {
            let matched = patch.match_some(&FileIndex::new(coverage))?;
            for (is_wanted, point) in is_wanted.iter_mut().zip(points.all()) {
                let change = matched.changes[point.file];
                *is_wanted &= change.is_some_and(|it| touches(&it.added, point.lines.clone()));
            }
            notes.extend(matched.notes());
        }

        let mut runs = Vec::from_iter(pack.runs());
        runs.sort_by_key(|run| run.source());
        let sets = Vec::from_iter(runs.iter().map(|run| {
            let hit = points.hit_by(run).into_iter().map(|(point, _)| point);
            SparseBitset::new(hit.filter(|&point| is_wanted[point]).collect())
        }));
        let mut chosen = cover(&sets, is_wanted.len());
        if options.patch.is_some() {
            let mut sizes = Vec::from_iter(sets.iter().map(SparseBitset::len));
            chosen.iter().for_each(|&(at, _)| sizes[at] = 0);
            let mut others = Vec::from_iter((0..sets.len()).filter(|&at| sizes[at] > 0));
            others.sort_by_key(|&at| Reverse(sizes[at]));
            chosen.extend(others.into_iter().map(|at| (at, 0)));
        }

        let (reached, mut so_far) = (chosen.iter().map(|each| each.1).sum(), 0);
        let selected = chosen.into_iter().map(|(at, adds)| {
            so_far += adds;
            SelectedRun { run: runs[at], adds, so_far, of: reached }
        });
        Ok(Selection {
            runs: selected.collect(),
            candidates: runs.len(),
            wanted: is_wanted.iter().filter(|&&it| it).count(),
            reached,
            kind: options.kind,
            is_for_patch: options.patch.is_some(),
            notes,
        })
    }

    /// The chosen runs, most useful first.
    pub fn runs(&self) -> &[SelectedRun<'a>] {
        &self.runs
    }

    /// Adds a sentence to the end of the reports.
    pub fn add_note(&mut self, note: impl Into<String>) {
        self.notes.push(note.into());
    }
}

/// For each point, whether it is of the kind. Blocks that cover whole lines, as Go's do, count as
/// lines.
fn of_kind(
    coverage: &Coverage,
    points: &[Point],
    kind: Option<CoverageKind>,
) -> Result<Vec<bool>, Error> {
    let Some(kind) = kind else { return Ok(vec![true; points.len()]) };
    if Shares::total(coverage).get(kind).found == 0 {
        return Err(Error::Lacks { mode: Mode::Coverage, what: kind.name() });
    }
    let has_blocks = coverage.files().map(|file| file.spans().any(|each| each.0.covers_lines()));
    let has_blocks = Vec::from_iter(has_blocks);
    Ok(Vec::from_iter(points.iter().map(|point| match (kind, point.kind) {
        (CoverageKind::Lines, PointKind::Statement) => has_blocks[point.file],
        (CoverageKind::Lines, PointKind::Line)
        | (CoverageKind::Functions, PointKind::Function)
        | (CoverageKind::Branches, PointKind::Branch)
        | (CoverageKind::Statements, PointKind::Statement) => true,
        _ => false,
    })))
}
