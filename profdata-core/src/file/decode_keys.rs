//! Turns a record's sections into keys. Every index is checked here, so later code can trust it.

use super::list::{List, Number, from_zigzag, sums};
use super::sections::Sections;
use super::{block_coding, malformed, string_coding, tree_coding, v1, wire};
use crate::keys::{
    BlockRows, Dictionary, Edge, FrameColumns, FrameId, FrontCoded, Keys, LabelKey, LabelsId,
    Listing, Module, RowId, StoredTree, StrId,
};
use crate::mode::Shape;
use crate::simd::vectorized;
use crate::{Damage, Mode};

/// Replaces `rows` with the dictionary's id for each row of the record. They are returned as a listing
/// too, if that is at hand.
pub fn rows<'a, L: List<'a>>(
    mode: Mode,
    sections: &Sections<'a>,
    dictionary: &mut Dictionary,
    rows: &mut Vec<RowId>,
) -> Result<Option<Listing>, Damage> {
    rows.clear();
    if mode.shape() == Shape::Coverage && sections.version > 1 {
        return block_coding::decode(sections, dictionary, rows).map(Some);
    }
    let may_repeat = dictionary.may_repeat(sections.bytes_of_keys());
    let fingerprint = may_repeat.then(|| sections.fingerprint_of_keys());
    if let Some(seen) = fingerprint.and_then(|it| dictionary.seen_block(it)) {
        rows.extend_from_slice(&seen.rows);
        return Ok(None);
    }
    *rows = match mode.shape() {
        Shape::Tree => dictionary.adopt_stored(tree::<L>(sections)?),
        _ => dictionary.adopt(flat_keys::<L>(mode, sections)?),
    };
    if let Some(fingerprint) = fingerprint {
        dictionary
            .remember_block(fingerprint, BlockRows { rows: rows.clone(), ..BlockRows::default() });
    }
    Ok(None)
}

pub fn invalid(section: &str) -> Damage {
    malformed(format!("the {section} section holds a value out of range"))
}

fn flat_keys<'a, L: List<'a>>(mode: Mode, sections: &Sections<'a>) -> Result<Keys, Damage> {
    let mut keys = Keys { strings: strings(sections)?.decode(), ..Keys::default() };
    if mode.shape() == Shape::Coverage {
        keys.rows.coverage = v1::sites(sections, &keys)?;
    } else {
        table::<L>(&sections.get(wire::TABLE)?, mode, &mut keys).ok_or_else(|| invalid("table"))?;
    }
    Ok(keys)
}

pub fn tree<'a, L: List<'a>>(sections: &Sections<'a>) -> Result<StoredTree<'a>, Damage> {
    let strings = strings(sections)?;
    let (modules, frames) = frames::<L>(&sections.get(wire::FRAMES)?, strings.count())
        .ok_or_else(|| invalid("frames"))?;
    let label_sets =
        labels(&sections.get(wire::LABELS)?, strings.count()).ok_or_else(|| invalid("labels"))?;
    let (nodes, rows) =
        tree_coding::decode::<L>(sections.get(wire::TREE)?, frames.count(), label_sets.len())?;
    let edges = match sections.has(wire::EDGES) {
        true => edges::<L>(&sections.get(wire::EDGES)?, frames.count(), label_sets.len())
            .ok_or_else(|| invalid("edges"))?,
        false => Vec::new(),
    };
    Ok(StoredTree { strings, modules, frames, label_sets, nodes, rows, edges })
}

pub fn strings<'a>(sections: &Sections<'a>) -> Result<FrontCoded<'a>, Damage> {
    let strings = match sections.version {
        1 => v1::strings(sections)?,
        _ => string_coding::decode(sections.get(wire::STRINGS)?),
    };
    strings.ok_or_else(|| malformed("the strings do not match their lengths"))
}

/// Whether all the ids are below `count`.
pub fn are_below(ids: &[u32], count: usize) -> bool {
    ids.is_empty() || (vectorized(|| ids.iter().fold(0, |most, &id| id.max(most))) as usize) < count
}

/// Checks string ids.
pub fn string_ids(count: usize) -> impl Fn(u32) -> Option<StrId> {
    move |id| ((id as usize) < count).then_some(StrId(id))
}

pub fn offset(line: u32, by: i64) -> Option<u32> {
    i64::from(line).checked_add(by)?.try_into().ok()
}

fn table<'a, L: List<'a>>(section: &wire::Table<L>, mode: Mode, keys: &mut Keys) -> Option<()> {
    let (first, second) = (sums(section.first_steps.decode()?)?, section.second.decode()?);
    let count = |part| if part < mode.key_columns().len() { keys.strings.count() } else { 1 };
    let is_valid = first.len() == second.len()
        && (mode != Mode::None || first.is_empty())
        && are_below(&first, count(0))
        && are_below(&second, count(1));
    keys.rows.table.extend(first.into_iter().zip(second).map(|(a, b)| [StrId(a), StrId(b)]));
    is_valid.then_some(())
}

fn frames<'a, L: List<'a>>(
    section: &wire::Frames<L>,
    strings: usize,
) -> Option<(Vec<Module>, FrameColumns)> {
    let (text, mut modules) = (string_ids(strings), vec![Module::default()]);
    for &wire::Module { path, build_id, start, limit, file_offset } in &section.modules {
        let (path, build_id) = (text(path)?, text(build_id)?);
        modules.push(Module { path, build_id, start, limit, file_offset });
    }
    let name = sums(section.name_steps.decode()?)?;
    let count = name.len();
    let start_line = unless_zero(&section.start_line, count)?;
    let frames = FrameColumns {
        name,
        system_name: unless_zero(&section.system_name, count)?,
        file: unless_zero(&section.file, count)?,
        line: lines(&start_line, &unless_zero(&section.line_offset, count)?)?,
        start_line,
        column: unless_zero(&section.column, count)?,
        module: unless_zero(&section.module, count)?,
        address: unless_zero(&section.address, count)?,
        flags: unless_zero(&section.flags, count)?,
    };
    let is_valid = frames.name.last().is_none_or(|&largest| (largest as usize) < strings)
        && are_below(&frames.system_name, strings)
        && are_below(&frames.file, strings)
        && are_below(&frames.module, modules.len())
        && are_below(
            &frames.flags,
            (FrameColumns::INLINED | FrameColumns::VALUE_TYPE) as usize + 1,
        );
    is_valid.then_some((modules, frames))
}

/// The `count` numbers of a list, or none if all are 0.
fn unless_zero<'a, T: Number>(list: &impl List<'a>, count: usize) -> Option<Vec<T>> {
    match list.count() == count {
        true if list.is_all_zero() => Some(Vec::new()),
        true => list.decode(),
        false => None,
    }
}

/// The sums of two columns, either of which may be empty.
fn lines(starts: &[u32], offsets: &[u64]) -> Option<Vec<u32>> {
    let mut lines = starts.to_vec();
    lines.resize(starts.len().max(offsets.len()), 0);
    let bits = vectorized(|| {
        lines.iter_mut().zip(offsets).fold(0, |bits, (line, &offset)| {
            let sum = i64::from(*line).wrapping_add(from_zigzag(offset));
            *line = sum as u32;
            bits | sum
        })
    });
    u32::try_from(bits).is_ok().then_some(lines)
}

fn labels(section: &wire::Labels, strings: usize) -> Option<Vec<Box<[LabelKey]>>> {
    let (text, mut sets) = (string_ids(strings), vec![Box::default()]);
    for set in &section.sets {
        let set = set.iter().map(|label| {
            Some(LabelKey { key: text(label.key)?, text: text(label.text)?, number: label.number })
        });
        sets.push(set.collect::<Option<_>>()?);
    }
    Some(sets)
}

fn edges<'a, L: List<'a>>(
    section: &wire::Edges<L>,
    frames: usize,
    label_sets: usize,
) -> Option<Vec<Edge>> {
    let caller = sums(section.caller_steps.decode()?)?;
    let (callee, label_set) = (section.callee.decode()?, section.label_set.decode()?);
    let is_valid = [callee.len(), label_set.len()] == [caller.len(); 2]
        && are_below(&caller, frames + 1)
        && are_below(&callee, frames)
        && are_below(&label_set, label_sets);
    let edges = caller.into_iter().zip(callee).zip(label_set);
    let edges = edges.map(|((caller, callee), labels)| Edge {
        caller: caller.checked_sub(1).map(FrameId),
        callee: FrameId(callee),
        labels: LabelsId(labels),
    });
    is_valid.then(|| edges.collect())
}
