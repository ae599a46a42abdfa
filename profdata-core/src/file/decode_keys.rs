//! Turns a record's sections into keys. Every index is checked here, so later code can trust it.

use super::list::{List, from_zigzag, sums};
use super::sections::Sections;
use super::{block_coding, malformed, string_coding, tree_coding, v1, wire};
use crate::keys::{
    BlockRows, Dictionary, Edge, FrameId, FrameKey, Keys, LabelKey, LabelsId, Module, ModuleId,
    RowId, StrId, Strings,
};
use crate::mode::Shape;
use crate::{Damage, Mode};

/// Replaces `rows` with the dictionary's id for each row of the record.
pub fn rows<'a, L: List<'a>>(
    mode: Mode,
    sections: &Sections<'a>,
    dictionary: &mut Dictionary,
    rows: &mut Vec<RowId>,
) -> Result<(), Damage> {
    rows.clear();
    if mode.shape() == Shape::Coverage && sections.version > 1 {
        return block_coding::decode(sections, dictionary, rows);
    }
    let fingerprint = sections.fingerprint_of_keys();
    if let Some(seen) = dictionary.seen_block(fingerprint) {
        rows.extend_from_slice(&seen.rows);
    } else {
        let ours = dictionary.adopt(keys::<L>(mode, sections)?, Dictionary::import_unseen);
        rows.extend_from_slice(&ours);
        dictionary.remember_block(fingerprint, BlockRows { rows: ours, branches: Vec::new() });
    }
    Ok(())
}

pub fn keys<'a, L: List<'a>>(mode: Mode, sections: &Sections<'a>) -> Result<Keys, Damage> {
    let mut keys = Keys { strings: strings(sections)?, ..Keys::default() };
    let invalid = |what| malformed(format!("the {what} section holds a value out of range"));
    match mode.shape() {
        Shape::Table => {
            let section = sections.get(wire::TABLE)?;
            table::<L>(&section, mode, &mut keys).ok_or_else(|| invalid("table"))?;
        }
        Shape::Coverage => keys.rows.coverage = v1::sites(sections, &keys)?,
        Shape::Tree => {
            frames::<L>(&sections.get(wire::FRAMES)?, &mut keys)
                .ok_or_else(|| invalid("frames"))?;
            labels(&sections.get(wire::LABELS)?, &mut keys).ok_or_else(|| invalid("labels"))?;
            tree_coding::decode::<L>(sections.get(wire::TREE)?, &mut keys)?;
            if sections.has(wire::EDGES) {
                edges::<L>(&sections.get(wire::EDGES)?, &mut keys)
                    .ok_or_else(|| invalid("edges"))?;
            }
        }
    }
    Ok(keys)
}

pub fn strings(sections: &Sections) -> Result<Strings, Damage> {
    let strings = match sections.version {
        1 => v1::strings(sections)?,
        _ => string_coding::decode(&sections.get(wire::STRINGS)?),
    };
    strings.ok_or_else(|| malformed("the strings do not match their lengths"))
}

/// Whether all the ids are below `count`.
pub fn are_below(ids: &[u32], count: usize) -> bool {
    let count = u32::try_from(count).unwrap_or(u32::MAX);
    ids.iter().fold(true, |all, &id| all & (id < count))
}

/// Checks string ids.
pub fn string_ids(keys: &Keys) -> impl Fn(u32) -> Option<StrId> + use<> {
    let count = keys.strings.count();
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

fn frames<'a, L: List<'a>>(section: &wire::Frames<L>, keys: &mut Keys) -> Option<()> {
    let text = string_ids(keys);
    for &wire::Module { path, build_id, start, limit, file_offset } in &section.modules {
        let (path, build_id) = (text(path)?, text(build_id)?);
        keys.modules.push(Module { path, build_id, start, limit, file_offset });
    }
    let name = sums(section.name_steps.decode()?)?;
    let wire::Frames { system_name, file, start_line, column, module, flags, .. } = section;
    let narrow = [system_name, file, start_line, column, module, flags];
    let wide = [&section.line_offset, &section.address];
    let details = || narrow.iter().chain(&wide);
    if details().any(|list| list.count() != name.len()) || !are_below(&name, keys.strings.count()) {
        return None;
    }
    if details().all(|list| list.is_all_zero()) {
        keys.frames.extend(name.into_iter().map(|name| FrameKey::bare(StrId(name))));
        return Some(());
    }
    let [system_name, file, start_line, column, module, flags] = narrow.map(L::decode::<u32>);
    let [system_name, file, start_line] = [system_name?, file?, start_line?];
    let [column, module, flags] = [column?, module?, flags?];
    let (line_offset, address) = (wide[0].decode::<u64>()?, wide[1].decode::<u64>()?);
    let lines = start_line.iter().zip(line_offset);
    let lines =
        lines.map(|(&start, by)| i64::from(start).wrapping_add(from_zigzag(by)).cast_unsigned());
    let line = Vec::from_iter(lines);
    let is_valid = are_below(&system_name, keys.strings.count())
        && are_below(&file, keys.strings.count())
        && are_below(&module, keys.modules.len())
        && are_below(&flags, (wire::INLINED | wire::VALUE_TYPE) as usize + 1)
        && line.iter().fold(0, |bits, line| bits | line) <= u32::MAX.into();
    let count = name.len();
    let [system_name, file, start_line] =
        [&system_name[..count], &file[..count], &start_line[..count]];
    let [column, module, flags] = [&column[..count], &module[..count], &flags[..count]];
    let (name, line, address) = (&name[..], &line[..count], &address[..count]);
    keys.frames.extend((0..count).map(
        #[inline(always)]
        move |at| FrameKey {
            name: StrId(name[at]),
            system_name: StrId(system_name[at]),
            file: StrId(file[at]),
            start_line: start_line[at],
            line: line[at] as u32,
            column: column[at],
            module: ModuleId(module[at]),
            address: address[at],
            inlined: flags[at] & wire::INLINED != 0,
            value_type: flags[at] & wire::VALUE_TYPE != 0,
        },
    ));
    is_valid.then_some(())
}

fn labels(section: &wire::Labels, keys: &mut Keys) -> Option<()> {
    let text = string_ids(keys);
    for set in &section.sets {
        let set = set.iter().map(|label| {
            Some(LabelKey { key: text(label.key)?, text: text(label.text)?, number: label.number })
        });
        keys.label_sets.push(set.collect::<Option<_>>()?);
    }
    Some(())
}

fn edges<'a, L: List<'a>>(section: &wire::Edges<L>, keys: &mut Keys) -> Option<()> {
    let caller = sums(section.caller_steps.decode()?)?;
    let (callee, label_set) = (section.callee.decode()?, section.label_set.decode()?);
    let is_valid = [callee.len(), label_set.len()] == [caller.len(); 2]
        && are_below(&caller, keys.frames.count() + 1)
        && are_below(&callee, keys.frames.count())
        && are_below(&label_set, keys.label_sets.len());
    let edges = caller.into_iter().zip(callee).zip(label_set);
    keys.rows.edges.extend(edges.map(|((caller, callee), labels)| Edge {
        caller: caller.checked_sub(1).map(FrameId),
        callee: FrameId(callee),
        labels: LabelsId(labels),
    }));
    is_valid.then_some(())
}
