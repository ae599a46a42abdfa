use std::collections::BTreeSet;
use std::io::Read;

use hashbrown::HashMap;
use profdata_core::raw::{Held, Item, StrId};

use super::{END_OF_RECORD, Sites, plain};
use crate::error::Fault;
use crate::load::Reading;
use crate::text::{Lines, quote, whole_number};

pub fn read(text: &mut dyn Read, reading: &mut Reading) -> Result<(), Fault> {
    let dropped = Sites::read(reading, |sites| {
        let mut tracefile = Tracefile::default();
        let mut lines = Lines::new(text);
        while let Some((number, line)) = lines.next_filled()? {
            tracefile.record(sites, line).map_err(|why| Fault::at_line(number, why))?;
            if let Some(file) = tracefile.file {
                plain::add_records(&mut lines, sites, file);
            }
        }
        match tracefile.file {
            Some(_) => {
                Err(Fault::at_line(lines.number(), "it is cut short: end_of_record is missing"))
            }
            None => Ok(tracefile.dropped),
        }
    })?;
    dropped.into_iter().for_each(|detail| reading.lose_if(true, detail.words()));
    Ok(())
}

/// The text around the first `separator`. Fields are too short for `memchr` to pay.
#[inline]
fn split(text: &[u8], separator: u8) -> Option<(&[u8], &[u8])> {
    let at = text.iter().position(|&byte| byte == separator)?;
    Some((&text[..at], &text[at + 1..]))
}

/// The number before the first comma, and the text after it.
#[inline]
pub fn leading_number(fields: &[u8]) -> Option<(u32, &[u8])> {
    let (number, rest) = split(fields, b',')?;
    Some((whole_number(number)?, rest))
}

/// What a tracefile may have and a profile does not.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Detail {
    TestNames,
    Versions,
    Checksums,
    BranchMarks,
    Conditions,
}

impl Detail {
    fn words(self) -> &'static str {
        match self {
            Detail::TestNames => "the names of the tests",
            Detail::Versions => "the versions of the source files",
            Detail::Checksums => "the checksums of the lines",
            Detail::BranchMarks => "which branches are exceptions, fall through or are unreachable",
            Detail::Conditions => "MC/DC coverage",
        }
    }
}

#[derive(Default)]
struct Tracefile {
    /// The source file whose section is open.
    file: Option<StrId>,
    /// The first and last line of each `FNL` in the section, by its index.
    function_lines: HashMap<u32, (u32, u32)>,
    dropped: BTreeSet<Detail>,
    held: Held,
}

impl Tracefile {
    fn record(&mut self, sites: &mut Sites, mut line: &[u8]) -> Result<(), String> {
        // Joining files may put a byte order mark here, or the next line straight after this one.
        line = line.trim_ascii_start();
        if let Some(rest) = line.strip_prefix(END_OF_RECORD) {
            (self.file, line) = (None, rest);
        }
        line = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(line);
        if matches!(line, [] | [b'#', ..]) {
            return Ok(());
        }

        let unknown = || format!("{} is not a record of a tracefile", quote(line));
        let unlike = |example| format!("{} is not like {example}", quote(line));
        let (tag, fields) = split(line, b':').ok_or_else(unknown)?;
        let open = self.file;
        let file = || open.ok_or_else(|| format!("{} has no SF line before it", quote(line)));
        match tag {
            b"BRDA" => {
                let (line, block, branch, taken) =
                    split_branch(fields).ok_or_else(|| unlike("BRDA:12,0,1,3"))?;
                let evaluated = taken != b"-";
                let count = if evaluated { sites.count(taken)? } else { 0 };
                let (block, branch) = (sites.string(self.unmarked(block)), sites.string(branch));
                sites.add(file()?, Item::Branch { line, block, branch, evaluated }, count);
            }
            b"DA" => {
                let (line, rest) = leading_number(fields).ok_or_else(|| unlike("DA:12,3"))?;
                let (count, checksum) = split(rest, b',').unwrap_or((rest, b""));
                self.drop_if(!checksum.is_empty(), Detail::Checksums);
                let count = sites.count(count)?;
                sites.add(file()?, Item::Line { line }, count);
            }
            b"FN" => {
                let (line, rest) = leading_number(fields).ok_or_else(|| unlike("FN:12,name"))?;
                let (end_line, name) = leading_number(rest).unwrap_or((0, rest));
                let name = sites.function_name(name);
                sites.add_function(file()?, name, (line, end_line), 0);
            }
            b"FNDA" => {
                let (count, name) = split(fields, b',').ok_or_else(|| unlike("FNDA:3,name"))?;
                let (count, name) = (sites.count(count)?, sites.function_name(name));
                sites.add(file()?, Item::Function { name }, count);
            }
            b"FNL" => {
                file()?;
                let (index, lines) = split_location(fields).ok_or_else(|| unlike("FNL:0,12,20"))?;
                self.function_lines.insert(index, lines);
                self.held.set(self.function_lines.allocation_size());
            }
            b"FNA" => {
                let parts =
                    leading_number(fields).and_then(|(n, rest)| Some((n, split(rest, b',')?)));
                let (index, (count, name)) = parts.ok_or_else(|| unlike("FNA:0,3,name"))?;
                let lines = (self.function_lines.get(&index))
                    .ok_or_else(|| format!("no FNL line before it has the index {index}"))?;
                let (count, name) = (sites.count(count)?, sites.function_name(name));
                sites.add_function(file()?, name, *lines, count);
            }
            b"SF" | b"KF" if open.is_some() => {
                return Err("the section before is cut short: end_of_record is missing".into());
            }
            b"SF" | b"KF" => {
                self.file = Some(sites.string(fields));
                // Clearing would cost the capacity of the largest section each time.
                self.function_lines = HashMap::new();
            }
            // Totals are counted from the details, since producers get them wrong.
            b"LF" | b"LH" | b"FNF" | b"FNH" | b"BRF" | b"BRH" | b"MCF" | b"MCH" | b"MRF"
            | b"MRH" => {
                whole_number::<u64>(fields.trim_ascii()).ok_or_else(|| unlike("LF:12"))?;
            }
            b"TN" => self.drop_if(!fields.is_empty(), Detail::TestNames),
            b"VER" => self.drop_if(true, Detail::Versions),
            b"MCDC" => self.drop_if(true, Detail::Conditions),
            _ => return Err(unknown()),
        }
        Ok(())
    }

    /// A block's number without lcov 2's marks, so that it is the same block as lcov 1's.
    fn unmarked<'t>(&mut self, block: &'t [u8]) -> &'t [u8] {
        let marks = block.iter().take_while(|mark| matches!(mark, b'e' | b'f' | b'U')).count();
        let is_marked = marks > 0 && whole_number::<u64>(&block[marks..]).is_some();
        self.drop_if(is_marked, Detail::BranchMarks);
        if is_marked { &block[marks..] } else { block }
    }

    fn drop_if(&mut self, dropped: bool, detail: Detail) {
        if dropped {
            self.dropped.insert(detail);
        }
    }
}

type BranchFields<'t> = (u32, &'t [u8], &'t [u8], &'t [u8]);

/// The line, block, branch and count. The branch may be an expression with commas.
fn split_branch(fields: &[u8]) -> Option<BranchFields<'_>> {
    let (line, rest) = leading_number(fields)?;
    let (block, rest) = split(rest, b',')?;
    let last = rest.iter().rposition(|&byte| byte == b',')?;
    Some((line, block, &rest[..last], &rest[last + 1..]))
}

/// The index, the first line and the last, which may be left out.
fn split_location(fields: &[u8]) -> Option<(u32, (u32, u32))> {
    let (index, rest) = leading_number(fields)?;
    let (line, end_line) = split(rest, b',').unwrap_or((rest, b"0"));
    Some((index, (whole_number(line)?, whole_number(end_line)?)))
}
