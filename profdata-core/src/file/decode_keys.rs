//! Turns a record's sections into keys. Every index is checked here, so later code can trust it.

use super::decode::Sections;
use super::{decode_coverage, malformed, tree_coding, wire};
use crate::keys::{
    Edge, FrameId, FrameKey, Keys, LabelKey, LabelsId, Module, ModuleId, StrId, Strings,
};
use crate::mode::Shape;
use crate::{Damage, Mode};

pub fn keys(mode: Mode, sections: &Sections) -> Result<Keys, Damage> {
    let strings = strings(&sections.get(wire::STRINGS)?)
        .ok_or_else(|| malformed("the strings do not match their lengths"))?;
    let mut keys = Keys { strings, ..Keys::default() };
    let invalid = |what| malformed(format!("the {what} section holds a value out of range"));
    match mode.shape() {
        Shape::Table => {
            table(&sections.get(wire::TABLE)?, mode, &mut keys).ok_or_else(|| invalid("table"))?;
        }
        Shape::Coverage => keys.rows.coverage = decode_coverage::sites(sections, &keys)?,
        Shape::Tree => {
            frames(&sections.get(wire::FRAMES)?, &mut keys).ok_or_else(|| invalid("frames"))?;
            labels(&sections.get(wire::LABELS)?, &mut keys).ok_or_else(|| invalid("labels"))?;
            tree_coding::decode(&sections.get(wire::TREE)?, &mut keys)?;
            if sections.has(wire::EDGES) {
                edges(&sections.get(wire::EDGES)?, &mut keys).ok_or_else(|| invalid("edges"))?;
            }
        }
    }
    Ok(keys)
}

fn strings(section: &wire::Strings) -> Option<Strings> {
    let mut strings = Strings::default();
    let mut rest = section.text;
    for &length in &section.lengths {
        let text;
        (text, rest) = rest.split_at_checked(length as usize)?;
        strings.push(text);
    }
    rest.is_empty().then_some(strings)
}

/// Checks string ids.
pub fn string_ids(keys: &Keys) -> impl Fn(u32) -> Option<StrId> + use<> {
    let count = keys.strings.count();
    move |id| ((id as usize) < count).then_some(StrId(id))
}

pub fn offset(line: u32, by: i64) -> Option<u32> {
    i64::from(line).checked_add(by)?.try_into().ok()
}

fn table(section: &wire::Table, mode: Mode, keys: &mut Keys) -> Option<()> {
    let text = string_ids(keys);
    let mut first = 0u32;
    for (&step, &second) in section.first_steps.iter().zip(&section.second) {
        first = first.checked_add(step)?;
        let key = [text(first)?, text(second)?];
        if mode == Mode::None || key[mode.key_columns().len()..].iter().any(|part| part.0 != 0) {
            return None;
        }
        keys.rows.table.push(key);
    }
    (section.first_steps.len() == section.second.len()).then_some(())
}

fn frames(section: &wire::Frames, keys: &mut Keys) -> Option<()> {
    let text = string_ids(keys);
    for &wire::Module { path, build_id, start, limit, file_offset } in &section.modules {
        let (path, build_id) = (text(path)?, text(build_id)?);
        keys.modules.push(Module { path, build_id, start, limit, file_offset });
    }
    let wire::Frames { system_name, file, start_line, column, module, address, flags, .. } =
        section;
    let lengths = [system_name, file, start_line, column, module].map(Vec::len).into_iter();
    let mut lengths = lengths.chain([section.line_offset.len(), address.len(), flags.len()]);
    if lengths.any(|length| length != section.name_steps.len()) {
        return None;
    }
    let mut name = 0u32;
    for (at, &step) in section.name_steps.iter().enumerate() {
        name = name.checked_add(step)?;
        if module[at] as usize >= keys.modules.len() || flags[at] > wire::INLINED | wire::VALUE_TYPE
        {
            return None;
        }
        keys.frames.push(FrameKey {
            name: text(name)?,
            system_name: text(system_name[at])?,
            file: text(file[at])?,
            start_line: start_line[at],
            line: offset(start_line[at], section.line_offset[at])?,
            column: column[at],
            module: ModuleId(module[at]),
            address: address[at],
            inlined: flags[at] & wire::INLINED != 0,
            value_type: flags[at] & wire::VALUE_TYPE != 0,
        });
    }
    Some(())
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

fn edges(section: &wire::Edges, keys: &mut Keys) -> Option<()> {
    let wire::Edges { caller_steps, callee, label_set } = section;
    let frame = |id: u32| ((id as usize) < keys.frames.count()).then_some(FrameId(id));
    let mut number = 0u32;
    for ((&step, &callee), &set) in caller_steps.iter().zip(callee).zip(label_set) {
        number = number.checked_add(step)?;
        let caller = if number == 0 { None } else { Some(frame(number - 1)?) };
        let labels = keys.label_sets.get(set as usize).map(|_| LabelsId(set))?;
        keys.rows.edges.push(Edge { caller, callee: frame(callee)?, labels });
    }
    ([callee.len(), label_set.len()] == [caller_steps.len(); 2]).then_some(())
}
