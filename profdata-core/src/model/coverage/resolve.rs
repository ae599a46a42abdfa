//! Makes the files that reports show from the stored rows: joins their parts, and applies facts.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use super::identity::{self, Identity};
use super::istanbul::{add_unlisted_blocks, complete_ends};
use crate::keys::{Fact, Item, Kind, Site, Sites, StrId, Strings};
use crate::model::Profile;

/// Items in order, each with its count.
pub type Rows = Vec<(Item, u64)>;

#[derive(Debug, Default, PartialEq, Eq)]
pub struct Resolved {
    /// Sorted by path.
    pub files: Vec<File>,
    /// The rows of the files whose stored rows are not what reports show.
    pub sites: Sites,
    pub counts: Vec<i64>,
}

#[derive(Debug, PartialEq, Eq)]
pub struct File {
    pub path: String,
    pub identity: Identity,
    /// Its rows in [`Resolved`], or `None` if it has one stored path whose rows are used unchanged.
    pub rows: Option<Range<usize>>,
}

impl Resolved {
    pub fn new(profile: &Profile) -> Resolved {
        let (strings, stored) = (&profile.keys.strings, &profile.keys.rows.coverage);
        let (mut files, mut counts) = (Vec::new(), Vec::new());
        let sites = identity::files(&profile.keys).into_iter().flat_map(|(path, identity)| {
            let mut facts = stored.of_kind(identity.parts[0].clone(), Kind::Fact);
            let differs = identity.parts.len() > 1
                || facts.any(|row| has_effect(stored.get(row).item, strings));
            let rows = if differs { rewritten(profile, &identity.parts) } else { Rows::new() };
            let range = differs.then(|| counts.len()..counts.len() + rows.len());
            counts.extend(rows.iter().map(|row| row.1.cast_signed()));
            files.push(File { path, identity, rows: range });
            rows.into_iter().map(|(item, _)| Site { file: StrId(0), item })
        });
        Resolved { sites: sites.collect(), files, counts }
    }
}

fn has_effect(item: Item, strings: &Strings) -> bool {
    match item {
        Item::Fact { fact: Fact::CounterMode, text, .. } => &strings[text] == Fact::SET,
        Item::Fact { fact, .. } => {
            matches!(
                fact,
                Fact::LinesAreStarts | Fact::Unreachable | Fact::MissedBranch | Fact::Region
            )
        }
        _ => false,
    }
}

fn rewritten(profile: &Profile, parts: &[Range<usize>]) -> Rows {
    let (strings, stored) = (&profile.keys.strings, &profile.keys.rows.coverage);
    let rows = parts.iter().cloned().flatten();
    let mut rows = summed(
        rows.map(|row| (stored.get(row).item, profile.columns[0][row].cast_unsigned())).collect(),
    );
    let facts = rows.split_off(rows.partition_point(|row| row.0.kind() < Kind::Fact));
    let of = |wanted| of_fact(facts.iter().copied(), wanted);

    if of(Fact::CounterMode).map(|(_, text, _)| &strings[text]).eq([Fact::SET]) {
        let blocks = rows.iter_mut().filter(|row| row.0.kind() == Kind::Span);
        blocks.for_each(|(_, count)| *count = (*count).min(1));
    }
    let unreachable =
        of(Fact::Unreachable).map(|(line, ids, _)| (line, strings[ids].split_once(',')));
    let unreachable = BTreeSet::from_iter(unreachable);
    rows.retain(|row| match row.0 {
        Item::Branch { line, block, branch, .. } => {
            !unreachable.contains(&(line, Some((&strings[block], &strings[branch]))))
        }
        _ => true,
    });
    for (line, missed) in missed_by_all(of(Fact::MissedBranch)) {
        take_all_but(missed.len(), line, &mut rows, strings);
    }
    if of(Fact::LinesAreStarts).next().is_some() {
        rows = summed([starting_lines(&rows), complete_ends(rows, strings)].concat());
        let enclosing = of(Fact::Enclosing).map(|(_, block, count)| (block, count)).collect();
        add_unlisted_blocks(&mut rows, &enclosing, strings);
    }
    if of(Fact::Region).next().is_some() {
        // A function that one binary compiled needs no stand-in from another, which sorts next.
        rows.dedup_by(|next, row| {
            matches!((row.0, next.0), (Item::Span(own), Item::Span(it)) if it == own.covering_lines())
        });
        rows.extend(highest_by_line(of(Fact::Region).filter(|it| it.0 > 0).map(|it| (it.0, it.2))));
        rows = summed(rows);
    }
    rows.extend(&facts);
    rows
}

pub fn summed(mut rows: Rows) -> Rows {
    rows.sort_by_key(|row| row.0);
    rows.dedup_by(|next, row| {
        let is_same = next.0 == row.0;
        row.1 = row.1.saturating_add(if is_same { next.1 } else { 0 });
        is_same
    });
    rows
}

/// The line, text and count of each fact of one kind.
pub fn of_fact(
    rows: impl Iterator<Item = (Item, u64)>,
    wanted: Fact,
) -> impl Iterator<Item = (u32, StrId, u64)> {
    rows.filter_map(move |(item, count)| match item {
        Item::Fact { line, fact, text } if fact == wanted => Some((line, text, count)),
        _ => None,
    })
}

/// For each line on which runs named the branches that they missed, the targets that all missed.
pub fn missed_by_all(facts: impl Iterator<Item = (u32, StrId, u64)>) -> BTreeMap<u32, Vec<StrId>> {
    let (mut missed, mut runs) = (BTreeMap::new(), 0);
    for (line, target, count) in facts {
        // The number of runs comes first, since it has no text.
        if target == StrId(0) {
            missed.insert(line, Vec::new());
            runs = count;
        } else if let Some(targets) = missed.get_mut(&line).filter(|_| count >= runs) {
            targets.push(target);
        }
    }
    missed
}

/// Whether this is a placeholder branch, made for a line of which only the number of branches is
/// known.
pub fn is_numbered(item: Item, strings: &Strings) -> bool {
    matches!(item, Item::Branch { block, branch, evaluated: true, .. }
        if strings[block].trim_start_matches(Fact::COUNTED) == "0" && strings[branch].parse::<u32>().is_ok())
}

fn take_all_but(missed: usize, line: u32, rows: &mut Rows, strings: &Strings) {
    let first = Item::Branch { line, block: StrId(0), branch: StrId(0), evaluated: false };
    let start = rows.partition_point(|row| row.0 < first);
    let on_line = rows[start..]
        .iter_mut()
        .take_while(|row| matches!(row.0, Item::Branch { line: at, .. } if at == line));
    let untaken = Vec::from_iter(on_line.filter(|row| row.1 == 0 && is_numbered(row.0, strings)));
    // The numbers of lcov are no placeholders, unless an earlier release stored them all alike.
    let is_counted = |row: &&mut (Item, u64)| matches!(row.0, Item::Branch { block, .. } if strings[block].starts_with(Fact::COUNTED));
    let has_counted = untaken.iter().any(is_counted);
    let untaken = Vec::from_iter(untaken.into_iter().filter(|row| is_counted(row) == has_counted));
    let surplus = untaken.len().saturating_sub(missed);
    untaken.into_iter().take(surplus).for_each(|row| row.1 = 1);
}

fn starting_lines(rows: &Rows) -> Rows {
    highest_by_line(rows.iter().filter_map(|row| match row.0 {
        Item::Span(span) => Some((span.line, row.1)),
        _ => None,
    }))
}

/// The counts are in order of their lines.
fn highest_by_line(counts: impl Iterator<Item = (u32, u64)>) -> Rows {
    let counts = Vec::from_iter(counts);
    let highest = counts.chunk_by(|a, b| a.0 == b.0).filter_map(|same| same.iter().max());
    highest.map(|&(line, count)| (Item::Line { line }, count)).collect()
}
