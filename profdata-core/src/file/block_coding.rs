//! Encodes and decodes coverage as one block for each source file. See [`wire::Blocks`].

use std::ops::Range;

use hashbrown::HashMap;

use super::decode_keys::{self, offset};
use super::list::{PiecesBuilder, steps, sums};
use super::sections::Sections;
use super::{codec, malformed, newer, string_coding, wire};
use crate::keys::{
    BlockRows, Dictionary, Fact, Fingerprint, Item, Keys, Listing, RowId, Site, StrId,
};
use crate::{Damage, Span};

/// A longer string is stored once for the record if several source files use it.
const MOST_REPEATED_BYTES: usize = 256;
/// A fingerprint does not compress, so on average it stands for at least this many bytes of blocks.
const BYTES_PER_FINGERPRINT: usize = 384;
/// Fewer bytes of blocks are not worth a frame of their own.
const FEWEST_FINGERPRINTED_BYTES: usize = 2 << 10;

type Block<'a> = [&'a [u8]; 3];

pub struct Encoded {
    /// The strings that blocks share.
    pub strings: wire::Strings<'static>,
    pub directory: wire::Directory<'static>,
    pub blocks: wire::Blocks<'static>,
}

pub fn encode(keys: &Keys) -> Encoded {
    let shared = shared_strings(keys);
    // For each string, the number that stands for it in the current block, or 0.
    let mut numbers = vec![0; keys.strings.count()];
    (1..).zip(&shared).for_each(|(at, id)| numbers[id.index()] = 2 * at + 1);
    let [mut texts, mut all_lines, mut all_items] = <[PiecesBuilder; 3]>::default();
    let (mut evaluated, mut own) = (Vec::new(), Vec::new());
    for rows in keys.rows.coverage.by_file() {
        let (lines, mut items) = block(keys, rows, &mut evaluated, |id| {
            if id != StrId::EMPTY && numbers[id.index()] == 0 {
                own.push(id);
                numbers[id.index()] = 2 * own.len() as u32;
            }
            numbers[id.index()]
        });
        items.lengths.extend(own.iter().map(|&id| keys.strings.bytes(id).len() as u32));
        texts.push(|out| own.iter().for_each(|&id| out.extend(keys.strings.bytes(id))));
        all_lines.push(|out| codec::append(out, &lines));
        all_items.push(|out| codec::append(out, &items));
        own.drain(..).for_each(|id| numbers[id.index()] = 0);
    }
    let [texts, lines, items] = [texts, all_lines, all_items].map(PiecesBuilder::build);
    let strings = string_coding::encode(shared.iter().map(|&id| &keys.strings[id]));
    let bytes = texts.bytes.len() + lines.bytes.len() + items.bytes.len();
    let blocks = wire::Blocks { texts, lines, items };
    let bits = |flags: &[u8]| flags.iter().rfold(0, |bits, flag| bits << 1 | flag);
    let evaluated = evaluated.chunks(8).map(bits).collect();
    let mut directory =
        wire::Directory { blocks_each: 0, fingerprints: Vec::new().into(), evaluated };
    if let Some(all) = split(&blocks).filter(|_| bytes >= FEWEST_FINGERPRINTED_BYTES) {
        let mut payload = Vec::new();
        codec::append(&mut payload, &strings);
        let (each, shared) =
            (all.len().div_ceil(bytes / BYTES_PER_FINGERPRINT), Fingerprint::of(&payload));
        directory.blocks_each = each as u32;
        directory.fingerprints =
            all.chunks(each).flat_map(|it| fingerprint(shared, it).0).collect();
    }
    Encoded { strings, directory, blocks }
}

fn split<'a>(section: &'a wire::Blocks) -> Option<Vec<Block<'a>>> {
    let (texts, lines, items) =
        (section.texts.split()?, section.lines.split()?, section.items.split()?);
    let are_even = [lines.len(), items.len()] == [texts.len(); 2];
    are_even.then(|| texts.zip(lines).zip(items).map(|((a, b), c)| [a, b, c]).collect())
}

fn fingerprint(shared_strings: Fingerprint, blocks: &[Block]) -> Fingerprint {
    let pieces = blocks.as_flattened().iter().map(|piece| Fingerprint::of(piece));
    let each = Vec::from_iter([shared_strings].into_iter().chain(pieces).map(|it| it.0));
    Fingerprint::of(each.as_flattened())
}

fn shared_strings(keys: &Keys) -> Vec<StrId> {
    let (mut first_files, mut shared) = (HashMap::new(), Vec::new());
    if keys.strings.iter().any(|text| text.len() > MOST_REPEATED_BYTES) {
        for Site { file, item } in keys.rows.coverage.iter() {
            item.renumber(|id| {
                let is_long = keys.strings.bytes(id).len() > MOST_REPEATED_BYTES;
                shared.extend(
                    (is_long && *first_files.entry(id).or_insert(file) != file).then_some(id),
                );
                id
            });
        }
    }
    shared.sort_unstable();
    shared.dedup();
    shared
}

/// The steps of the lines, and the other items, of one source file's sorted rows.
fn block(
    keys: &Keys,
    rows: Range<usize>,
    are_evaluated: &mut Vec<u8>,
    mut number: impl FnMut(StrId) -> u32,
) -> (Vec<u32>, wire::Items) {
    let sites = &keys.rows.coverage;
    let path = number(sites.get(rows.start).file);
    let (mut lines, mut items) = (Vec::new(), wire::Items { path, ..Default::default() });
    let wire::Items { functions, function_lines, branches, spans, facts, .. } = &mut items;
    for row in rows {
        match sites.get(row).item {
            Item::Line { line } => lines.push(line),
            Item::Function { name } => functions.push(number(name)),
            Item::FunctionLines { name, line, end_line } => {
                function_lines.push((number(name), line, end_line));
            }
            Item::Branch { line, block, branch, evaluated } => {
                branches.line_steps.push(line);
                branches.ids.push((number(block), number(branch)));
                are_evaluated.push(evaluated.into());
            }
            Item::Span(Span { line, column, end_line, end_column, statements, covers_lines }) => {
                let end_line_offset = i64::from(end_line) - i64::from(line);
                spans.line_steps.push(line);
                spans.shapes.push(wire::SpanShape {
                    column,
                    end_line_offset,
                    end_column,
                    statements,
                    covers_lines,
                });
            }
            Item::Fact { line, fact, text } => {
                facts.line_steps.push(line);
                facts.contents.push((fact as u32, number(text)));
            }
        }
    }
    for lines in
        [&mut lines, &mut branches.line_steps, &mut spans.line_steps, &mut facts.line_steps]
    {
        *lines = steps(std::mem::take(lines).into_iter()).collect();
    }
    (lines, items)
}

fn invalid() -> Damage {
    decode_keys::invalid("blocks")
}

/// Appends the dictionary's id for each row of the record, and returns them as a listing too.
pub fn decode(
    sections: &Sections,
    dictionary: &mut Dictionary,
    rows: &mut Vec<RowId>,
) -> Result<Listing, Damage> {
    let directory: wire::Directory = sections.get(wire::DIRECTORY)?;
    let (stated, []) = directory.fingerprints.as_chunks() else { return Err(invalid()) };
    let flags = Vec::from_iter(directory.evaluated.iter().map(|&bits| spread(bits)));
    let mut evaluated = flags.as_flattened();
    let mut listed =
        Listing { scattered: Vec::with_capacity(evaluated.len()), ..Listing::default() };
    let mut append = |decoded: &BlockRows| {
        let first = rows.len();
        rows.extend_from_slice(&decoded.rows);
        listed.append(&decoded.others);
        for branches in &decoded.branches {
            let flags = evaluated.split_off(..branches.len()).ok_or_else(invalid)?;
            // In a dictionary, a branch's evaluated row follows the one that never was.
            let branches = &mut rows[first..][branches.clone()];
            branches.iter_mut().zip(flags).for_each(|(row, &flag)| row.0 += u32::from(flag));
            listed.scattered.extend_from_slice(branches);
        }
        Ok(())
    };
    let seen = stated.iter().map(|&it| dictionary.seen_block(Fingerprint(it)));
    match seen.collect::<Option<Vec<_>>>().filter(|seen| !seen.is_empty()) {
        Some(seen) => seen.into_iter().try_for_each(append)?,
        None => {
            let payload = sections.blocks()?;
            let section = codec::whole(&payload)?;
            let blocks = split(&section).ok_or_else(invalid)?;
            let each = if stated.is_empty() { usize::MAX } else { directory.blocks_each as usize };
            if each == 0 || !(stated.is_empty() || stated.len() == blocks.len().div_ceil(each)) {
                return Err(invalid());
            }
            let strings = decode_keys::strings(sections)?.decode();
            let shared = Vec::from_iter(strings.iter().map(|text| dictionary.string(text)));
            let of_shared = Fingerprint::of(sections.payload(wire::STRINGS)?);
            for (at, blocks) in blocks.chunks(each).enumerate() {
                let actual = fingerprint(of_shared, blocks);
                if stated.get(at).is_some_and(|stated| *stated != actual.0) {
                    return Err(malformed("a block does not match its fingerprint"));
                }
                if let Some(seen) = dictionary.seen_block(actual) {
                    append(seen)?;
                    continue;
                }
                let mut decoded = BlockRows::default();
                blocks.iter().try_for_each(|&it| intern(it, &shared, dictionary, &mut decoded))?;
                append(&decoded)?;
                dictionary.remember_block(actual, decoded);
            }
        }
    }
    if evaluated.len() < 8 { Ok(listed) } else { Err(invalid()) }
}

/// A byte of 1 or 0 for each bit, lowest first.
fn spread(bits: u8) -> [u8; 8] {
    const ONES: u64 = u64::from_le_bytes([1; 8]);
    let own_bits = (u64::from(bits) * ONES) & 0x8040_2010_0804_0201;
    ((own_bits + 0x7f * ONES) >> 7 & ONES).to_le_bytes()
}

fn intern(
    [text, lines, items]: Block,
    shared: &[StrId],
    dictionary: &mut Dictionary,
    BlockRows { rows, branches: branch_rows, others }: &mut BlockRows,
) -> Result<(), Damage> {
    let wire::Items { lengths, path, functions, function_lines, branches, spans, facts } =
        codec::whole(items)?;
    let (mut own, mut rest) = (vec![StrId::EMPTY], str::from_utf8(text).map_err(|_| invalid())?);
    for length in lengths {
        let text;
        (text, rest) = rest.split_at_checked(length as usize).ok_or_else(invalid)?;
        own.push(dictionary.string(text));
    }
    let are_even = branches.line_steps.len() == branches.ids.len()
        && spans.line_steps.len() == spans.shapes.len()
        && facts.line_steps.len() == facts.contents.len();
    if !are_even || !rest.is_empty() {
        return Err(invalid());
    }
    let string = |number: u32| {
        [&own[..], shared][number as usize % 2]
            .get(number as usize / 2)
            .copied()
            .ok_or_else(invalid)
    };
    let lines_of = |steps| sums(steps).map(Vec::into_iter).ok_or_else(invalid);
    let (file, lines) = (string(path)?, lines_of(codec::whole(lines)?)?);
    let first = rows.len() + lines.len() + functions.len() + function_lines.len();
    branch_rows.extend(Some(first..first + branches.ids.len()).filter(|it| !it.is_empty()));
    let mut add = |item| {
        let expected = rows.last().map_or(0, |row| row.index());
        let row = dictionary.coverage_row_near(Site { file, item }, expected);
        rows.push(row);
        if !matches!(item, Item::Branch { .. }) {
            others.push(row);
        }
    };
    lines.for_each(|line| add(Item::Line { line }));
    for name in functions {
        add(Item::Function { name: string(name)? });
    }
    for (name, line, end_line) in function_lines {
        add(Item::FunctionLines { name: string(name)?, line, end_line });
    }
    for (line, (block, branch)) in lines_of(branches.line_steps)?.zip(branches.ids) {
        add(Item::Branch {
            line,
            block: string(block)?,
            branch: string(branch)?,
            evaluated: false,
        });
    }
    for (line, shape) in lines_of(spans.line_steps)?.zip(spans.shapes) {
        let wire::SpanShape { column, end_line_offset, end_column, statements, covers_lines } =
            shape;
        let end_line = offset(line, end_line_offset).ok_or_else(invalid)?;
        add(Item::Span(Span { line, column, end_line, end_column, statements, covers_lines }));
    }
    for (line, (kind, text)) in lines_of(facts.line_steps)?.zip(facts.contents) {
        add(Item::Fact { line, fact: fact(kind)?, text: string(text)? });
    }
    Ok(())
}

pub fn fact(kind: u32) -> Result<Fact, Damage> {
    Fact::ALL.get(kind as usize).copied().ok_or_else(|| newer(format!("fact {kind}")))
}
