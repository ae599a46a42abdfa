//! What ran and what did not, line by line.

use std::cmp::Reverse;

use hashbrown::HashMap;
use profdata_core::{Coverage, FileCoverage, printable};
use serde::Serialize;

use super::{MOST_BYTES, SourceFile, Texts, stretch};
use crate::coverage::lines::{Lines, hit_and_missed, line_counts, pairs, touches, within};
use crate::coverage::missed::partly_taken;
use crate::coverage::patch::Added;
use crate::coverage::{CoverageKind, Shares};
use crate::quantity::{counted, grouped};

const MOST_FILES: usize = 20_000;
const MOST_MARKS: usize = 2_000_000;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Covered {
    /// The kinds that were found. The first is the one that files are ranked by.
    kinds: Vec<CoverageKind>,
    pub(super) files: Vec<CoveredFile>,
    /// With a patch: each kind, and how much of it ran in the added lines.
    patch_totals: Option<Vec<(CoverageKind, String)>>,
    notes: Vec<String>,
}

#[derive(Serialize)]
pub(super) struct CoveredFile {
    pub(super) source: SourceFile,
    /// With a patch, these are of the added lines.
    shares: Shares,
    added: Option<Vec<(u32, u32)>>,
    marks: Marks,
}

#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
struct Marks {
    /// Runs of lines, as first, last and count.
    counts: Vec<(u32, u32, String)>,
    missed: Vec<(u32, u32)>,
    /// A line's untaken branches or uncalled function, in words. Line 0 stands for the whole file.
    remarks: Vec<(u32, String)>,
    /// The statements that did not run, by line and column of start and end.
    statements: Vec<[u32; 4]>,
    /// Whether they are blocks that cover their lines. Those are Go's, whose columns count bytes.
    are_blocks: bool,
    first_column: u32,
}

type Entry<'a> = (FileCoverage<'a>, Shares, Option<&'a Added<'a>>);

pub(super) fn of(coverage: &Coverage, texts: &mut Texts) -> Covered {
    let (change, mut notes) = (texts.change.take(), Vec::new());
    let is_patch = change.is_some();
    let added = change.iter().flat_map(|(survey, _)| &survey.added);
    let unlisted = Vec::from_iter(added.clone().map(|it| it.file.is_none().then(|| it.profile())));
    let mut files: Vec<Entry> = match &change {
        Some((_, doubts)) => {
            notes.extend(doubts.iter().map(|note| format!("{}.", printable(note))));
            Vec::from_iter(added.zip(&unlisted).filter_map(|(added, unlisted)| {
                let file =
                    added.file.or_else(|| unlisted.as_ref()?.as_coverage()?.files().next())?;
                Some((file, added.shares(), Some(added)))
            }))
        }
        None => coverage.files().map(|file| (file, Shares::of_file(&file), None)).collect(),
    };
    let total: Shares = files.iter().map(|each| each.1).sum();
    let (main, mut kinds) = (total.main_kind(), total.kinds());
    let patch_totals = is_patch.then(|| total.spell());
    kinds.sort_by_key(|&kind| kind != main);

    // If the page's limits are reached, the files that missed most are kept.
    files.sort_by_key(|(_, shares, _)| Reverse(shares.get(main).found - shares.get(main).hit));
    if files.len() > MOST_FILES {
        let left_out = counted(files.drain(MOST_FILES..).count(), "file");
        notes.push(format!("Left out, of the folders' totals too: {left_out} that missed least."));
    }
    let mut budget = MOST_MARKS;
    let files = files.into_iter().map(|entry| covered_file(entry, texts, &mut budget)).collect();
    Covered { kinds, files, patch_totals, notes }
}

fn covered_file(
    (file, shares, added): Entry,
    texts: &mut Texts,
    budget: &mut usize,
) -> CoveredFile {
    let every_line = vec![0..=u32::MAX];
    let change = added.map(|added| added.change);
    let mut marks = Marks::of(&file, added.map_or(&every_line, |added| &added.lines));
    let inferred = added.filter(|it| it.file.is_some()).into_iter().flat_map(|it| &it.inferred);
    for &(line, count) in inferred {
        marks.counts.push((line, line, grouped(count)));
        marks.missed.extend((count == 0).then_some((line, line)));
    }
    marks.counts.sort_unstable();
    marks.missed.sort_unstable();
    let size = marks.counts.len() + marks.remarks.len() + marks.statements.len();
    let mut lines = if size > *budget {
        marks = Marks::default();
        Err("its lines and their counts would make the report too large".into())
    } else {
        *budget -= size;
        texts.read(&texts.sources.under_root(&file), MOST_BYTES)
    };
    if lines.as_ref().is_ok_and(|text| change.is_some_and(|change| !change.results_in(&text.lines)))
    {
        lines = Err("the file in the source folder is not the version that the patch makes".into());
    }
    let mut source = SourceFile::new(file.path(), lines);
    if let Some(change) = change.filter(|_| source.missing.is_some()) {
        let hunks = change.text.chunk_by(|a, b| a.0 + 1 == b.0);
        source.text = hunks.map(|it| (it[0].0, stretch(it.iter().map(|line| &line.1)))).collect();
    }
    if !marks.are_blocks && !marks.statements.is_empty() {
        marks.first_column = first_column(&file, &source);
    }
    let added = change.map(|change| pairs(&change.added));
    CoveredFile { source, shares, added, marks }
}

impl Marks {
    /// Every line has its count, but only the `wanted` ones are marked as missed.
    fn of(file: &FileCoverage, wanted: &Lines) -> Marks {
        let [_, missed] = hit_and_missed(file);
        let mut remarks = remarks(file, &missed);
        remarks.retain(|&(line, _)| touches(wanted, line..=line));
        let counts = line_counts(file).into_iter();
        let unrun = file.spans().filter(|(span, count)| *count == 0 && span.statements() > 0);
        let unrun = unrun.map(|(it, _)| [it.start().0, it.start().1, it.end().0, it.end().1]);
        // A line that is missed as a whole needs no mark on its parts.
        let is_part = |line: u32| touches(wanted, line..=line) && !touches(&missed, line..=line);
        Marks {
            counts: counts.map(|(it, count)| (*it.start(), *it.end(), grouped(count))).collect(),
            missed: pairs(&missed.iter().flat_map(|it| within(wanted, it.clone())).collect()),
            remarks,
            statements: unrun.filter(|span| is_part(span[0])).collect(),
            are_blocks: file.spans().any(|(span, _)| span.covers_lines()),
            first_column: 1,
        }
    }
}

/// Istanbul counts columns from 0 and Starlark from 1. Most statements begin where their line's
/// indentation ends, which tells the two apart.
fn first_column(file: &FileCoverage, source: &SourceFile) -> u32 {
    let lines = source.text.iter().flat_map(|(first, text)| (*first..=u32::MAX).zip(text.lines()));
    let indents = lines.map(|(line, text)| (line, text.len() - text.trim_start().len()));
    let indents: HashMap<u32, usize> = indents.collect();
    let votes = |first: usize| {
        let starts = file.spans().map(|(span, _)| span.start());
        let indent = |line: &u32| indents.get(line).map(|indent| indent + first);
        starts.filter(|(line, column)| indent(line) == Some(*column as usize)).count()
    };
    u32::from(votes(1) > votes(0))
}

fn remarks(file: &FileCoverage, missed: &Lines) -> Vec<(u32, String)> {
    let targets = file.missed_targets();
    let branches = partly_taken(file, missed).into_iter().map(|each| {
        let never = targets.get(&each.line).filter(|targets| !targets.is_empty());
        let never = never.map(|to| format!(", never to {}", printable(&to.join(" or "))));
        let (hit, found, never) = (each.hit, each.found, never.unwrap_or_default());
        (each.line, format!("{hit} of {found} branches taken{never}"))
    });
    let uncalled = file.functions().into_iter().filter(|function| function.count() == 0);
    let functions = uncalled
        .map(|it| (it.line().unwrap_or(0), format!("{} was never called", printable(it.name()))));
    branches.chain(functions).collect()
}
