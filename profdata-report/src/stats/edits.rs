//! What the frames' line numbers say: which functions were edited, and on which line they grew.

use std::collections::BTreeMap;

use hashbrown::{HashMap, HashSet};
use profdata_core::raw::SEPARATORS;

use super::subtrees::Subtrees;
use super::{Judgement, TOTAL};
use crate::rows::{Level, align_costs};

/// Only the runs nearest to the other side are read, since in a history the others are of other
/// builds.
const MOST_OBSERVATIONS: usize = 16;
const MOST_RUNS_OF_EACH: usize = 4;
/// A line is new if it had at most this part of its cost, which is at least so many samples.
const ALMOST_NONE: f64 = 0.1;
const FEWEST_SAMPLES: f64 = 10.0;

/// One function on one side.
#[derive(Default)]
struct Listing {
    start_line: Option<u32>,
    /// The inclusive cost of each line, per run.
    lines: BTreeMap<u32, f64>,
}

/// The line of a function that grew most.
#[derive(Clone, Copy)]
pub(super) struct Growth {
    /// On the side where the cost is higher.
    pub line: u32,
    pub amount: f64,
    is_new: bool,
}

pub(super) struct Edits {
    /// By row: before and after the rise.
    listings: HashMap<u32, [Listing; 2]>,
    /// The rows after which the functions of their file have shifted.
    resized: HashSet<u32>,
    /// The least cost of a new line.
    least: f64,
    /// Which of the listings is the head's.
    head: usize,
}

impl Edits {
    pub(super) fn new(judgement: &Judgement, sign: f64) -> Edits {
        let (matrix, all) = (&judgement.matrix, judgement.matrix.all);
        let (subject, head) = (all.subject, usize::from(sign > 0.0));
        let mut edits =
            Edits { listings: HashMap::new(), resized: HashSet::new(), least: 0.0, head };
        if !subject.groups.is_tree() || subject.groups.level() != Level::Function {
            return edits;
        }
        let mut files = HashMap::new();
        for (side, columns) in judgement.sides.iter().enumerate() {
            let nearest = |at| if side == 0 { columns.end - 1 - at } else { columns.start + at };
            let columns = Vec::from_iter((0..columns.len().min(MOST_OBSERVATIONS)).map(nearest));
            let pack = all.each[matrix.columns[columns[0]]].batch.side;
            let mut subtrees = Subtrees::new(subject.packs[pack].merged().raw().keys.nodes.len());
            let mut costs = BTreeMap::new();
            for (&column, order) in columns.iter().zip(0..) {
                let (at, mut cells) = (matrix.columns[column], Vec::new());
                let runs = all.each[at].batch.runs.iter().take(MOST_RUNS_OF_EACH);
                let divisor = (runs.len() * columns.len()) as f64 * judgement.scale(0, column);
                for run in runs {
                    subject.visit((pack, run), |row, measure, value| {
                        cells.extend((measure == 0).then_some((row, value / divisor)));
                    });
                }
                subject.by_member(pack, cells.into_iter(), &mut subtrees, |member, value| {
                    let known = costs.entry((all.row(member, at), member.at));
                    known.or_insert((order, member, 0.0)).2 += value;
                });
            }
            let mut costs = Vec::from_iter(costs);
            costs.sort_by_key(|(_, (order, ..))| *order);
            for ((row, _), (_, member, cost)) in costs {
                let Some(frame) = subject.groups.view_of(member).frame() else { continue };
                let home = subject.groups.place(subject.groups.of_member(member)).file;
                // Code that is inlined from another file has that file's lines.
                if home.map(base_name) != frame.file().map(base_name) {
                    continue;
                }
                files.entry(row).or_insert(frame.file());
                let listing = &mut edits.listings.entry(row).or_default()
                    [usize::from(side == 1) ^ (1 - head)];
                listing.start_line = listing.start_line.or(frame.start_line());
                let Some(line) = frame.line() else { continue };
                let starts = frame.start_line().zip(listing.start_line).unwrap_or_default();
                let line = line.saturating_add(starts.1).saturating_sub(starts.0);
                *listing.lines.entry(line).or_default() += cost;
            }
            let quantum = matrix.quanta[0][columns[0]] / columns.len() as f64;
            edits.least = edits.least.max(FEWEST_SAMPLES * quantum).max(judgement.floor());
        }
        edits.least = edits.least.max(1e-9 * judgement.test(TOTAL, 0).means[0].abs());
        edits.find_resized(&files);
        edits
    }

    fn find_resized(&mut self, files: &HashMap<u32, Option<&str>>) {
        let starts = self.listings.iter().filter_map(|(row, [before, after])| {
            let (before, after) = (before.start_line?, after.start_line?);
            Some((files[row]?, before, i64::from(after) - i64::from(before), *row))
        });
        // The code of a whole file starts at its top, and does not move with what is added there.
        let mut starts = Vec::from_iter(starts.filter(|start| start.1 > 1));
        starts.sort_unstable();
        let is_resized =
            |pair: &&[(&str, u32, i64, u32)]| pair[0].0 == pair[1].0 && pair[0].2 != pair[1].2;
        self.resized.extend(starts.windows(2).filter(is_resized).map(|pair| pair[0].3));
    }

    pub(super) fn growth(&self, row: u32) -> Option<Growth> {
        let listings = self.listings.get(&row)?;
        let [before, after] = listings.each_ref().map(|it| Vec::from_iter(it.lines.clone()));
        // Some profilers give every frame the line on which its function starts.
        if after.iter().all(|line| Some(line.0) == listings[1].start_line) {
            return None;
        }
        // Lines are aligned from the function's start, where that is known.
        let starts = listings[0].start_line.zip(listings[1].start_line).unwrap_or_default();
        let moved = |&(line, cost): &(u32, f64)| {
            (line.saturating_add(starts.1).saturating_sub(starts.0), cost)
        };
        let before = Vec::from_iter(before.iter().map(moved));
        let was_seen = before.iter().map(|line| line.1).sum::<f64>() >= self.least;
        let each = after.iter().zip(align_costs(&before, &after)).map(|(&(line, cost), old)| {
            let old = old.map_or(0.0, |at| before[at].1);
            let is_new = old <= ALMOST_NONE * cost && cost >= self.least && was_seen;
            Growth { line, amount: cost - old, is_new }
        });
        each.max_by(|a, b| a.amount.total_cmp(&b.amount))
    }

    pub(super) fn is_edited(&self, row: u32) -> bool {
        self.resized.contains(&row) || self.growth(row).is_some_and(|growth| growth.is_new)
    }

    /// In the head's first build.
    pub(super) fn start_line(&self, row: u32) -> Option<u32> {
        self.listings.get(&row)?[self.head].start_line
    }
}

fn base_name(path: &str) -> &str {
    path.rsplit(SEPARATORS).next().unwrap_or(path)
}
