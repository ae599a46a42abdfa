//! A source file as an XML report lists it, held until the report ends: its classes may come in
//! any order and far apart, and its rows must not depend on that.

use super::{Branches, Sites};
use crate::reader::{Counted, Fact, Item, StrId};

/// How much of a class's name is kept, from its end, so that copying it stays cheap.
const CLASS_NAME_BYTES: usize = 256;

#[derive(Default)]
pub struct Listed {
    pub lines: Counted<Vec<Line>>,
    pub functions: Counted<Vec<Function>>,
}

pub struct Line {
    pub number: u32,
    pub hits: u64,
    pub class: StrId,
    pub branches: Option<Counted<Box<Branches>>>,
}

pub struct Function {
    pub name: StrId,
    /// The first and the last; 0 is unknown.
    pub lines: (u32, u32),
    /// Its class and its signature, which tell it from another of its name on its line.
    pub qualifiers: (StrId, StrId),
    pub calls: u64,
}

/// FNV-1a over whole numbers. Files store the result, so the function must never change.
pub fn stable_hash(numbers: impl IntoIterator<Item = u32>) -> u64 {
    let step = |hash: u64, number| (hash ^ u64::from(number)).wrapping_mul(0x100_0000_01b3);
    numbers.into_iter().fold(0xcbf2_9ce4_8422_2325, step)
}

impl Listed {
    pub fn hash_of_lines(&mut self) -> u64 {
        self.lines.sort_by_key(|line| line.number);
        stable_hash(self.lines.chunk_by(|a, b| a.number == b.number).map(|same| same[0].number))
    }

    /// False if some branches are lost, since their number is unknown.
    pub fn add_to(mut self, sites: &mut Sites, file: StrId) -> Result<bool, String> {
        add_functions(sites, file, self.functions);
        let has_outer = self.lines.iter().any(|line| !is_generated(sites.text(line.class)));
        self.lines.sort_by_key(|line| line.number);
        let mut is_whole = true;
        for same in self.lines.chunk_by_mut(|a, b| a.number == b.number) {
            // Each class has its own branches. Those of the outermost are block 0, as in lcov.
            let classes = same.iter().filter(|line| line.branches.is_some()).map(|line| line.class);
            let outermost = classes.filter(|_| has_outer).min_by_key(|&class| {
                let name = class_name(sites, class);
                (is_generated(name), name.len(), name)
            });
            for Line { number, hits, class, branches } in same {
                sites.add(file, Item::Line { line: *number }, *hits);
                let Some(mut branches) = branches.take() else { continue };
                let name = if outermost == Some(*class) { "0" } else { class_name(sites, *class) };
                let block = [Fact::COUNTED, name].concat();
                let block = sites.string(block.as_bytes());
                is_whole &= branches.add_to(sites, file, (*number, block), *hits > 0)?;
            }
        }
        Ok(is_whole)
    }
}

fn class_name<'s>(sites: &'s Sites, class: StrId) -> &'s str {
    let name = sites.text(class);
    let start = name.len().saturating_sub(CLASS_NAME_BYTES)..name.len();
    start.filter_map(|at| name.get(at..)).next().unwrap_or_default()
}

/// Whether a compiler made the class, as for `Cart$sum$1` or `Cart/<Sum>d__3`.
fn is_generated(class: &str) -> bool {
    let end = &class.as_bytes()[class.len().saturating_sub(CLASS_NAME_BYTES)..];
    end.contains(&b'$') || end.windows(2).any(|pair| matches!(pair, [b'/' | b'.' | b'+', b'<']))
}

/// A function keeps its bare name, as in lcov, unless another has that name on its line.
pub fn add_functions(sites: &mut Sites, file: StrId, mut functions: Counted<Vec<Function>>) {
    functions.sort_by_key(|function| (function.name, function.lines.0));
    let mut places = Vec::with_capacity(functions.len());
    for same in functions.chunk_by(|a, b| (a.name, a.lines.0) == (b.name, b.lines.0)) {
        let is_ambiguous = same.iter().any(|function| function.qualifiers != same[0].qualifiers);
        for &Function { mut name, lines, qualifiers: (class, signature), calls } in same {
            if is_ambiguous {
                let (class, signature) = (class_name(sites, class), sites.text(signature));
                let dot = if class.is_empty() { "" } else { "." };
                let qualified = format!("{class}{dot}{}{signature}", sites.text(name));
                name = sites.string(qualified.as_bytes());
            }
            sites.add_function(file, name, lines, calls);
            places.push((name, lines.0));
        }
    }
    sites.note_namesakes(file, &mut places);
}
