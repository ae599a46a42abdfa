//! Makes Istanbul's rows from several runs into those of one.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use hashbrown::HashMap;

use super::Span;
use super::resolve::{Rows, summed};
use crate::keys::{Item, StrId, Strings};

/// Some transforms give no last column, which is stored as 0. Such a statement or decision is the
/// one of another run that differs in nothing else.
pub fn complete_ends(rows: Rows, strings: &Strings) -> Rows {
    // What an item is apart from its last column, and whether it lacks that.
    let outline = |item: Item| match item {
        Item::Span(span) if span.end_column < Span::UNKNOWN_ENDS => {
            Some(((Item::Span(Span { end_column: 0, ..span }), ""), span.end_column == 0))
        }
        Item::Branch { line, block, branch, evaluated } => {
            let (start, end) = strings[block].rsplit_once(['-', ':'])?;
            // A span that ends where it starts is written without its end.
            let is_known = strings[block].rsplit(' ').next()?.contains('-');
            let (start, end) = if is_known { (start, end) } else { (&strings[block], "0") };
            Some(((Item::Branch { line, block: StrId(0), branch, evaluated }, start), end == "0"))
        }
        _ => None,
    };
    if !rows.iter().any(|row| outline(row.0).is_some_and(|it| it.1)) {
        return rows;
    }
    let mut complete: HashMap<_, Option<Item>> = HashMap::new();
    for &(item, _) in &rows {
        if let Some((key, false)) = outline(item) {
            complete.entry(key).and_modify(|only| *only = None).or_insert(Some(item));
        }
    }
    let completed = |item| match outline(item) {
        Some((key, true)) => complete.get(&key).copied().flatten().unwrap_or(item),
        _ => item,
    };
    summed(rows.into_iter().map(|(item, count)| (completed(item), count)).collect())
}

/// A start and an end, each as line and column.
type Range = [(u32, u32); 2];

/// The range in a block such as `branch 2:5-4:1` or `branch 2:5-9`.
fn range(block: &str) -> Option<Range> {
    let (start, end) = block.strip_prefix("branch ")?.split_once('-')?;
    let (line, column) = start.split_once(':')?;
    let (end_line, end_column) = end.split_once(':').unwrap_or((line, end));
    Some([
        (line.parse().ok()?, column.parse().ok()?),
        (end_line.parse().ok()?, end_column.parse().ok()?),
    ])
}

/// V8 leaves a block out of a run in which it ran as often as the range around it. `enclosing` has,
/// for each block that is no function, the count of that range in the runs that do list the block.
pub fn add_unlisted_blocks(rows: &mut Rows, enclosing: &HashMap<StrId, u64>, strings: &Strings) {
    let lines = BTreeMap::from_iter(rows.iter().filter_map(|row| match row.0 {
        Item::Line { line } => Some((line, row.1)),
        _ => None,
    }));
    let mut blocks = Vec::from_iter(rows.iter_mut().filter_map(|(item, count)| match *item {
        Item::Branch { block, .. } => Some((range(&strings[block])?, block, count)),
        _ => None,
    }));
    blocks.sort_by_key(|([start, end], ..)| (*start, Reverse(*end)));
    let mut open: Vec<(Range, u64)> = Vec::new();
    for ([start, end], block, count) in blocks {
        while open.pop_if(|outer| outer.0[1] < end).is_some() {}
        // An anonymous function looks like a block, and is also left out if it is never called.
        let mut inside = lines.range(start.0.saturating_add(1)..).take_while(|it| *it.0 < end.0);
        let may_have_run = inside.next().is_none_or(|first| *first.1 > 0) || *count > 0;
        if let (Some(outer), Some(listed), true) =
            (open.last(), enclosing.get(&block), may_have_run)
        {
            *count = count.saturating_add(outer.1.saturating_sub(*listed));
        }
        open.push(([start, end], *count));
    }
}
