//! The coverage mapping in a binary's sections: each function's regions and their counters.

use std::borrow::Cow;
use std::io::Read;
use std::ops::Range;

use flate2::bufread::ZlibDecoder;
use hashbrown::{HashMap, HashSet};
use md5::{Digest, Md5};
use object::{Object, ObjectSection};
use profdata_core::limits::MAX_WHOLE_INPUT_BYTES;
use profdata_core::raw::{is_absolute, without_dots};

use super::profile::record_size;
use crate::formats::bytes::Bytes;

/// As the header has them, which is one less than LLVM calls them.
const VERSIONS: Range<u32> = 3..7;
/// From this version on, the first file name is the folder of the compilation.
const HAS_FOLDER: u32 = 5;
const HAS_BITMAPS: u32 = 6;

/// A line and a column.
pub type Position = (u32, u32);

/// An index shifted left by two bits, which say what it is: nothing, a counter, or an expression
/// that subtracts or adds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Counter(u32);

impl Counter {
    pub const ZERO: Counter = Counter(0);

    fn new(encoded: u32) -> Counter {
        Counter(if encoded & 3 == 0 { 0 } else { encoded })
    }

    pub fn physical(self) -> Option<usize> {
        (self.0 & 3 == 1).then_some(self.0 as usize >> 2)
    }

    pub fn expression(self) -> Option<usize> {
        (self.0 & 2 != 0).then_some(self.0 as usize >> 2)
    }

    pub fn adds(self) -> bool {
        self.0 & 3 == 3
    }
}

/// Of regions in one place, the first kind counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    Code,
    /// A macro's use, whose regions are in another of the function's files.
    Expansion,
    Skipped,
    /// Between two statements.
    Gap,
    Branch,
    Decision,
}

#[derive(Clone, Copy)]
pub struct Region {
    pub kind: Kind,
    /// An index into [`Function::files`].
    pub file: u32,
    pub start: Position,
    pub end: Position,
    /// The second is a branch's count when its condition is false.
    pub counters: [Counter; 2],
}

/// A source file, or one expansion of a macro that is defined in it.
#[derive(Clone, Copy)]
pub struct File {
    pub path: u32,
    /// The path and the position of the outermost macro that expands to it.
    pub used_at: Option<(u32, Position)>,
}

pub struct Function {
    pub name: u64,
    pub hash: u64,
    pub files: Vec<File>,
    pub expressions: Vec<[Counter; 2]>,
    /// At least one.
    pub regions: Vec<Region>,
}

impl Function {
    /// Whether the compiler listed it and generated no code for it.
    pub fn is_unused(&self) -> bool {
        self.regions.iter().all(|region| region.counters == [Counter::ZERO; 2])
    }
}

pub struct Sections<'a> {
    units: &'a [u8],
    functions: &'a [u8],
    names: &'a [u8],
    data: &'a [u8],
    is_64: bool,
}

impl<'a> Sections<'a> {
    /// `None` if it is no binary with a coverage mapping.
    pub fn of(binary: &'a [u8]) -> Option<Sections<'a>> {
        let file = object::File::parse(binary).ok()?;
        // The second name is that on Windows.
        let section = |names: [&str; 2]| {
            names.into_iter().find_map(|name| file.section_by_name(name))?.data().ok()
        };
        Some(Sections {
            units: section(["__llvm_covmap", ".lcovmap"]).filter(|it| !it.is_empty())?,
            functions: section(["__llvm_covfun", ".lcovfun"])?,
            names: section(["__llvm_prf_names", ".lprfn"]).unwrap_or_default(),
            data: section(["__llvm_prf_data", ".lprfd"]).unwrap_or_default(),
            is_64: file.is_64(),
        })
    }

    pub fn size(&self) -> usize {
        self.functions.len()
    }

    /// The name and hash of each function that its profiles list.
    pub fn instrumented(&self) -> impl Iterator<Item = (u64, u64)> {
        let version = Bytes::at(self.units, 12).and_then(|mut header| header.u32());
        let records = self.data.chunks_exact(record_size(version >= Some(HAS_BITMAPS), self.is_64));
        let ids = records.map(Bytes).filter_map(|mut record| record.u64().zip(record.u64()));
        ids.filter(|&(name, _)| name != 0)
    }

    /// Appends its functions, whose files are numbered by `paths`.
    pub fn read(&self, paths: &mut Paths, functions: &mut Vec<Function>) -> Result<(), String> {
        let damaged = || "its coverage mapping is damaged".to_owned();
        let (mut rest, mut units) = (Bytes(self.units), HashMap::new());
        while !rest.0.is_empty() {
            let mut header = Bytes(rest.take(16).ok_or_else(damaged)?);
            let [_, size, _, version] = std::array::from_fn(|_| header.u32().unwrap_or(0));
            if !VERSIONS.contains(&version) {
                let version = u64::from(version) + 1;
                return Err(format!("its coverage mapping has the unknown version {version}"));
            }
            let list = rest.take(size.into()).ok_or_else(damaged)?;
            units.insert(hash(list), paths.read(list, version).ok_or_else(damaged)?);
            align(&mut rest, size);
        }
        let mut rest = Bytes(self.functions);
        while rest.0.iter().any(|&byte| byte != 0) {
            let mut next = || {
                let (name, size, hash, unit) = (rest.u64()?, rest.u32()?, rest.u64()?, rest.u64()?);
                let body = Bytes(rest.take(size.into())?);
                align(&mut rest, size.wrapping_add(28));
                function((name, hash), body, units.get(&unit)?)
            };
            functions.extend(Some(next().ok_or_else(damaged)?).filter(|it| !it.regions.is_empty()));
        }
        Ok(())
    }

    /// Adds the names that have the `wanted` hashes.
    pub fn names(&self, wanted: &HashSet<u64>, names: &mut HashMap<u64, String>) -> Option<()> {
        let mut rest = Bytes(self.names);
        while let Some(start) = rest.0.iter().position(|&byte| byte != 0) {
            rest.take(start as u64)?;
            for name in inflated(&mut rest)?.split(|&byte| byte == 1) {
                if let Some(&hash) = wanted.get(&hash(name)) {
                    // A private symbol follows the name of the file that was compiled.
                    let symbol = name.rsplit(|byte| b":;".contains(byte)).next();
                    let symbol = symbol.filter(|_| !name.ends_with(b"]")).unwrap_or(name);
                    names.insert(hash, String::from_utf8_lossy(symbol).into_owned());
                }
            }
        }
        Some(())
    }
}

/// Interns the paths of source files.
#[derive(Default)]
pub struct Paths(pub HashMap<String, u32>);

impl Paths {
    fn read(&mut self, list: &[u8], version: u32) -> Option<Vec<u32>> {
        let mut list = Bytes(list);
        let count = number(&mut list)?;
        let list = inflated(&mut list)?;
        let (mut list, mut folder, mut ids) = (Bytes(&list), String::new(), Vec::new());
        for at in 0..count {
            let name = number(&mut list).and_then(|length| list.take(length.into()))?;
            let mut path = String::from_utf8_lossy(name).into_owned();
            if at == 0 && version >= HAS_FOLDER {
                folder.clone_from(&path);
            } else if !is_absolute(&path) && !folder.is_empty() {
                path = format!("{folder}/{path}");
            }
            let next = self.0.len() as u32;
            ids.push(*self.0.entry(without_dots(&path).into_owned()).or_insert(next));
        }
        Some(ids)
    }
}

fn hash(text: &[u8]) -> u64 {
    Bytes(&Md5::digest(text)).u64().expect("MD5 has 16 bytes")
}

/// Skips the padding after a record of `size` bytes, which the last may lack.
fn align(rest: &mut Bytes, size: u32) {
    rest.0 = rest.0.get(size.wrapping_neg() as usize % 8..).unwrap_or_default();
}

/// LEB128.
#[inline]
fn number(bytes: &mut Bytes) -> Option<u32> {
    let length = bytes.0.iter().take(5).position(|&byte| byte < 0x80)? + 1;
    let digits = bytes.take(length as u64)?.iter().rev();
    digits.fold(0u64, |value, &byte| value << 7 | u64::from(byte & 0x7f)).try_into().ok()
}

/// A number of items, none of which is shorter than a byte.
fn count(bytes: &mut Bytes) -> Option<usize> {
    Some(number(bytes)? as usize).filter(|&count| count <= bytes.0.len())
}

fn inflated<'a>(bytes: &mut Bytes<'a>) -> Option<Cow<'a, [u8]>> {
    let (size, stored) = (u64::from(number(bytes)?), number(bytes)?);
    if stored == 0 {
        return bytes.take(size).map(Cow::Borrowed);
    }
    let (mut plain, zlib) = (Vec::new(), ZlibDecoder::new(bytes.take(stored.into())?));
    zlib.take(size.min(MAX_WHOLE_INPUT_BYTES)).read_to_end(&mut plain).ok()?;
    (plain.len() as u64 == size).then_some(plain.into())
}

fn function((name, hash): (u64, u64), mut body: Bytes, unit: &[u32]) -> Option<Function> {
    let body = &mut body;
    let file = |path: u32| Some(File { path: *unit.get(path as usize)?, used_at: None });
    let mut files: Vec<File> =
        (0..count(body)?).map(|_| file(number(body)?)).collect::<Option<_>>()?;
    let expressions = (0..count(body)?).map(|_| Some([number(body)?, number(body)?]));
    let expressions = expressions.map(|it| Some(it?.map(Counter::new))).collect::<Option<_>>()?;
    let (mut regions, mut firsts, mut expansions) = (Vec::new(), Vec::new(), Vec::new());
    for file in 0..files.len() {
        let (mut line, count) = (0, count(body)?);
        firsts.push((count > 0).then_some(regions.len()));
        regions.reserve(count);
        for _ in 0..count {
            let (region, expanded) = region(body, file as u32, line)?;
            line = region.start.0;
            if let Some(expanded) = expanded {
                let File { path, used_at } = files[file];
                // Compilers number a macro's files from the outside in.
                let inner = files.get_mut(expanded).filter(|_| expanded > file)?;
                inner.used_at = used_at.or(Some((path, region.start)));
                expansions.push((regions.len(), expanded));
            }
            regions.push(region);
        }
    }
    // A macro's use counts as its first region does.
    for (at, expanded) in expansions.into_iter().rev() {
        if let Some(first) = firsts[expanded] {
            regions[at].counters[0] = regions[first].counters[0];
        }
    }
    Some(Function { name, hash, files, expressions, regions })
}

/// The region after one that starts on `line`, and the file to which it expands.
#[inline]
fn region(body: &mut Bytes, file: u32, line: u32) -> Option<(Region, Option<usize>)> {
    const GAP: u32 = 1 << 31;
    let header = number(body)?;
    let (mut counters, mut expanded) = ([Counter::new(header), Counter::ZERO], None);
    let (mut kind, parameters) = match (header & 7, header >> 3) {
        (0, 0) | (1..=3 | 5..=7, _) => (Kind::Code, 0),
        (4, file) => {
            expanded = Some(file as usize);
            (Kind::Expansion, 0)
        }
        (0, 2) => (Kind::Skipped, 0),
        (0, 4) => (Kind::Branch, 0),
        (0, 5) => (Kind::Decision, 2),
        (0, 6) => (Kind::Branch, 3),
        _ => return None,
    };
    if kind == Kind::Branch {
        counters = [number(body)?, number(body)?].map(Counter::new);
    }
    (0..parameters).try_for_each(|_| number(body).map(drop))?;
    let (line, column) = (line.checked_add(number(body)?)?, number(body)?);
    let (end_line, end_column) = (line.checked_add(number(body)?)?, number(body)?);
    if end_column & GAP != 0 {
        kind = Kind::Gap;
    }
    let (start, end) = match (column, end_column & !GAP) {
        // Whole lines.
        (0, 0) => ((line, 1), (end_line, u32::MAX)),
        (_, end_column) => ((line, column), (end_line, end_column)),
    };
    (start <= end).then_some((Region { kind, file, start, end, counters }, expanded))
}
