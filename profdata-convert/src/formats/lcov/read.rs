use std::collections::BTreeSet;
use std::io::Read;

use hashbrown::HashMap;
use profdata_core::raw::is_absolute;

use super::functions::Functions;
use super::{END_OF_RECORD, plain};
use crate::formats::coverage::Sites;
use crate::reader::{Counted, Fact, Fault, Item, Reading, StrId};
use crate::text::{Lines, quote, whole_number};

const SCRIPTS: [&str; 6] = [".js", ".jsx", ".mjs", ".cjs", ".ts", ".tsx"];

/// What a section has said of itself so far.
#[derive(Default)]
pub struct Tallies {
    pub lines: usize,
    /// Its `FNF`.
    pub functions: Option<u64>,
}

pub fn read(text: &mut dyn Read, reading: &mut Reading) -> Result<(), Fault> {
    let dropped = Sites::read(reading, |sites| {
        let mut tracefile = Tracefile::default();
        let mut lines = Lines::new(text);
        while let Some((number, line)) = lines.next_filled()? {
            tracefile.record(sites, line).map_err(|why| Fault::at_line(number, why))?;
            if let Some(file) = tracefile.file {
                plain::add_records(
                    &mut lines,
                    sites,
                    &mut tracefile.functions,
                    &mut tracefile.tallies,
                    file,
                );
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
fn leading_number(fields: &[u8]) -> Option<(u32, &[u8])> {
    let (number, rest) = split(fields, b',')?;
    Some((whole_number(number)?, rest))
}

/// What a tracefile may have and a profile does not.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Detail {
    BranchMarks,
    Conditions,
}

impl Detail {
    fn words(self) -> &'static str {
        match self {
            Detail::BranchMarks => "which branches are exceptions or fall through",
            Detail::Conditions => "MC/DC coverage",
        }
    }
}

#[derive(Default)]
struct Tracefile {
    /// The source file whose section is open.
    file: Option<StrId>,
    /// The first and last line of each `FNL` in the section, by its index.
    function_lines: Counted<HashMap<u32, (u32, u32)>>,
    functions: Functions,
    tallies: Tallies,
    /// The line of the last `BA`, and how many it has had.
    bazel_branches: (u32, usize),
    dropped: BTreeSet<Detail>,
}

impl Tracefile {
    fn record(&mut self, sites: &mut Sites, mut line: &[u8]) -> Result<(), String> {
        // Joining files may put a byte order mark here, or the next line straight after this one.
        line = line.trim_ascii_start();
        if let Some(rest) = line.strip_prefix(END_OF_RECORD) {
            self.file.take().into_iter().for_each(|file| self.end_section(sites, file));
            line = rest;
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
                let (marks, block) = split_marks(block);
                self.drop_if(marks.iter().any(|&mark| mark != b'U'), Detail::BranchMarks);
                if marks.contains(&b'U') {
                    sites.add_fact(file()?, Fact::Unreachable, line, &[block, branch].join(&b','));
                }
                let (block, branch) = (sites.string(block), sites.string(branch));
                sites.add(file()?, Item::Branch { line, block, branch, evaluated }, count);
            }
            // From older Bazel: 0 is not reached, 1 not taken and 2 taken.
            b"BA" => {
                let Some((line, &[state @ b'0'..=b'2'])) = leading_number(fields) else {
                    return Err(unlike("BA:12,2"));
                };
                let (last, earlier) = self.bazel_branches;
                let number = if last == line { earlier } else { 0 };
                self.bazel_branches = (line, number + 1);
                let (block, branch) = (sites.number(0), sites.number(number));
                let item = Item::Branch { line, block, branch, evaluated: state != b'0' };
                sites.add(file()?, item, (state == b'2').into());
            }
            b"DA" => {
                let (line, rest) = leading_number(fields).ok_or_else(|| unlike("DA:12,3"))?;
                let (count, checksum) = split(rest, b',').unwrap_or((rest, b""));
                let count = sites.count(count)?;
                sites.add(file()?, Item::Line { line }, count);
                self.tallies.lines += 1;
                // Base64, which some pad.
                if let Some(checksum @ [_, ..]) = checksum.split(|&byte| byte == b'=').next() {
                    sites.add_fact(file()?, Fact::Version, line, checksum);
                }
            }
            b"FN" => {
                let parts =
                    split(fields, b',').and_then(|(at, rest)| Some((function_line(at)?, rest)));
                let (line, rest) = parts.ok_or_else(|| unlike("FN:12,name"))?;
                let (end_line, name) = last_line(rest).unwrap_or((0, rest));
                self.functions.declare(sites, file()?, name, (line, end_line), 0);
            }
            b"FNDA" => {
                file()?;
                let (count, name) = split(fields, b',').ok_or_else(|| unlike("FNDA:3,name"))?;
                let count = sites.count(count)?;
                self.functions.count(sites, name, count);
            }
            b"FNL" => {
                file()?;
                let (index, lines) = split_location(fields).ok_or_else(|| unlike("FNL:0,12,20"))?;
                self.function_lines.insert(index, lines);
            }
            b"FNA" => {
                let parts =
                    leading_number(fields).and_then(|(n, rest)| Some((n, split(rest, b',')?)));
                let (index, (count, name)) = parts.ok_or_else(|| unlike("FNA:0,3,name"))?;
                let lines = (self.function_lines.get(&index))
                    .ok_or_else(|| format!("no FNL line before it has the index {index}"))?;
                let count = sites.count(count)?;
                self.functions.declare(sites, file()?, name, *lines, count);
            }
            b"SF" | b"KF" if open.is_some() => {
                return Err("the section before is cut short: end_of_record is missing".into());
            }
            b"SF" | b"KF" => {
                self.file = Some(sites.source_file(fields));
                self.tallies = Tallies::default();
                // A new hash table, since `clear` takes time in proportion to the largest section
                // so far.
                self.function_lines = Counted::default();
                self.bazel_branches = (0, 0);
            }
            // Totals are counted from the details, since producers get them wrong.
            b"LF" | b"LH" | b"FNF" | b"FNH" | b"BRF" | b"BRH" | b"MCF" | b"MCH" | b"MRF"
            | b"MRH" => {
                let total =
                    whole_number::<u64>(fields.trim_ascii()).ok_or_else(|| unlike("LF:12"))?;
                self.tallies.functions =
                    self.tallies.functions.or((tag == b"FNF").then_some(total));
            }
            // Inside a section it could not apply to the records that are pending.
            b"TN" if open.is_some() => {}
            b"TN" => sites.begin_test(String::from_utf8_lossy(fields).trim()),
            b"VER" => sites.add_fact(file()?, Fact::Version, 0, fields),
            b"MCDC" => self.drop_if(true, Detail::Conditions),
            _ => return Err(unknown()),
        }
        Ok(())
    }

    fn end_section(&mut self, sites: &mut Sites, file: StrId) {
        self.functions.end_section(sites, file, self.tallies.functions);
        // Each package of a workspace calls its file `src/index.js`, and every run lists all of it.
        let path = sites.text(file);
        let is_script = || SCRIPTS.iter().any(|ending| path.ends_with(ending));
        if !sites.has_checkout() && !is_absolute(path) && is_script() && self.tallies.lines > 0 {
            let version = format!("{}{}", Fact::LISTED, self.tallies.lines);
            sites.add_fact(file, Fact::Version, 0, version.as_bytes());
        }
    }

    fn drop_if(&mut self, dropped: bool, detail: Detail) {
        if dropped {
            self.dropped.insert(detail);
        }
    }
}

/// lcov 2's marks, and the block's number without them, which is the same as lcov 1's.
fn split_marks(block: &[u8]) -> (&[u8], &[u8]) {
    let marks = block.iter().take_while(|mark| matches!(mark, b'e' | b'f' | b'U')).count();
    let is_marked = marks > 0 && whole_number::<u64>(&block[marks..]).is_some();
    block.split_at(if is_marked { marks } else { 0 })
}

/// The last line and the name in what follows `FN:12,`, if it begins with a last line.
pub fn last_line(rest: &[u8]) -> Option<(u32, &[u8])> {
    let (line, name) = split(rest, b',').filter(|_| !rest[0].is_ascii_alphabetic())?;
    Some((function_line(line)?, name))
}

/// 0 for what producers write when a function has no line.
fn function_line(text: &[u8]) -> Option<u32> {
    match text {
        b"" | b"undefined" | b"null" | b"NaN" => Some(0),
        [b'-', digits @ ..] => whole_number::<u64>(digits).map(|_| 0),
        digits => whole_number(digits),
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
    Some((index, (function_line(line)?, function_line(end_line)?)))
}
