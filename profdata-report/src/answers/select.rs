use std::cmp::Reverse;

use profdata_core::raw::{Point, PointKind, Points};
use profdata_core::{Coverage, Mode, Pack};
use serde::Serialize;

use super::Labels;
use crate::Error;
use crate::coverage::cover::{SparseBitset, cover};
use crate::coverage::lines::touches;
use crate::coverage::patch::Patch;
use crate::coverage::{CoverageKind, Shares};
use crate::quantity::{counted, grouped};

/// Few runs that cover all that the whole pack covers: `profdata select`.
///
/// No run of it can be spared, but a smaller set may exist. The order of the pack's runs matters
/// only among those with the same source.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Selection<'a> {
    /// Most useful first.
    pub runs: Vec<SelectedRun<'a>>,
    /// The number of runs to choose from.
    pub candidates: usize,
    /// The result in words, which says why if there are no runs.
    pub summary: String,
    pub notes: Vec<String>,
}

#[derive(Clone, Debug, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct SelectedRun<'a> {
    pub source: &'a str,
    pub labels: Labels<'a>,
    /// The lines, functions, branches and statements or blocks that no run before it reaches.
    pub adds: u64,
    /// How much of what all runs reach is reached so far, from 0 to 1.
    pub share: f64,
}

impl<'a> Selection<'a> {
    /// Chooses among the runs of the coverage pack, to reach one `kind` or all. With a `patch`, it
    /// chooses every run that reaches a line that this adds or continues, or one beside a deletion.
    ///
    /// # Errors
    ///
    /// [`Error::MissingMode`] if no pack is coverage, [`Error::Lacks`] if it lacks the kind that is
    /// asked for, [`Error::PatchUnmatched`] if no file of the patch has coverage, and
    /// [`Error::AmbiguousPath`] if one of its paths matches several.
    pub fn new(
        packs: &'a [Pack],
        kind: Option<CoverageKind>,
        patch: Option<&Patch>,
    ) -> Result<Selection<'a>, Error> {
        let found = packs.iter().find_map(|pack| Some((pack, pack.merged().as_coverage()?)));
        let (pack, coverage) = found.ok_or(Error::MissingMode { mode: Mode::Coverage })?;
        let (points, mut notes) = (Points::new(coverage), coverage.doubts());
        let mut is_wanted = of_kind(coverage, points.all(), kind)?;
        if let Some(patch) = patch {
            let (affected, unlisted) = patch.affected(&Vec::from_iter(coverage.files()))?;
            for (is_wanted, point) in is_wanted.iter_mut().zip(points.all()) {
                *is_wanted &= touches(&affected[point.file], point.lines.clone());
            }
            notes.extend(unlisted.iter().map(|path| format!("no report lists the changed {path}")));
        }

        let mut runs = Vec::from_iter(pack.runs());
        runs.sort_by_key(|run| run.source());
        let sets = Vec::from_iter(runs.iter().map(|run| {
            let hit = points.hit_by(run).into_iter().map(|(point, _)| point);
            SparseBitset::new(hit.filter(|&point| is_wanted[point]).collect())
        }));
        let mut chosen = cover(&sets, is_wanted.len());
        if patch.is_some() {
            let mut sizes = Vec::from_iter(sets.iter().map(SparseBitset::len));
            chosen.iter().for_each(|&(at, _)| sizes[at] = 0);
            let mut others = Vec::from_iter((0..sets.len()).filter(|&at| sizes[at] > 0));
            others.sort_by_key(|&at| Reverse(sizes[at]));
            chosen.extend(others.into_iter().map(|at| (at, 0)));
        }

        let wanted = is_wanted.iter().filter(|&&it| it).count() as u64;
        let (reached, mut so_far) = (chosen.iter().map(|each| each.1).sum::<u64>(), 0);
        if patch.is_some() && reached < wanted {
            notes.push(
                "no run reaches some of the changed code; `show --missed --patch` lists it".into(),
            );
        }
        let (some, all) = (grouped(chosen.len()), counted(runs.len(), "run"));
        let verb = if chosen.len() == 1 { "reaches" } else { "reach" };
        let summary = match (patch, chosen.len()) {
            (Some(_), _) if wanted == 0 => "the patch changes no code that is measured".to_owned(),
            (Some(_), 0) => format!("none of {all} reaches the changed lines"),
            (Some(_), _) => format!("{some} of {all} {verb} the changed lines"),
            (None, 0) => format!("none of {all} reaches anything"),
            (None, _) => {
                let what = kind.map_or("the code", CoverageKind::name);
                format!("{some} of {all} {verb} all {what} that any does")
            }
        };
        let selected = chosen.into_iter().map(|(at, adds)| {
            so_far += adds;
            let (source, labels) = (runs[at].source(), Labels(runs[at].metadata()));
            SelectedRun { source, labels, adds, share: so_far as f64 / reached as f64 }
        });
        Ok(Selection { runs: selected.collect(), candidates: runs.len(), summary, notes })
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
    Shares::total(coverage).kind_or_main(Some(kind))?;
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
