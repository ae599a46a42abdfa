//! The rows of coverage.

use std::hash::BuildHasher;
use std::ops::Range;

use foldhash::fast::RandomState;
use hashbrown::HashTable;

use super::index::Index;
use super::{RowId, StrId, next_id};
use crate::Span;

/// Something in a source file that coverage counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Site {
    pub file: StrId,
    pub item: Item,
}

/// What only some inputs know (where a function is, that a branch was never evaluated) is a row
/// of its own with a count of 0, so that merging stays a union of rows.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Item {
    Line { line: u32 },
    Function { name: StrId },
    FunctionLines { name: StrId, line: u32, end_line: u32 },
    Branch { line: u32, block: StrId, branch: StrId, evaluated: bool },
    Span(Span),
}

impl Site {
    pub(super) fn renumber(mut self, mut text: impl FnMut(StrId) -> StrId) -> Site {
        self.file = text(self.file);
        match &mut self.item {
            Item::Line { .. } | Item::Span(_) => {}
            Item::Function { name } | Item::FunctionLines { name, .. } => *name = text(*name),
            Item::Branch { block, branch, .. } => (*block, *branch) = (text(*block), text(*branch)),
        }
        self
    }
}

impl Item {
    /// Its line, and its form: itself as it would be on line 0.
    #[inline(always)]
    fn split(self) -> (u32, Item) {
        let line = match self {
            Item::Function { .. } | Item::FunctionLines { .. } => 0,
            Item::Line { line } | Item::Branch { line, .. } | Item::Span(Span { line, .. }) => line,
        };
        (line, self.moved(line.wrapping_neg()))
    }

    #[inline(always)]
    fn moved(mut self, lines: u32) -> Item {
        match &mut self {
            Item::Function { .. } | Item::FunctionLines { .. } => {}
            Item::Line { line } | Item::Branch { line, .. } => *line = line.wrapping_add(lines),
            Item::Span(Span { line, end_line, .. }) => {
                (*line, *end_line) = (line.wrapping_add(lines), end_line.wrapping_add(lines));
            }
        }
        self
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
struct Packed {
    file: StrId,
    line: u32,
    form: u32,
}

/// A list of sites. Most differ only in their lines, so they share the rest as a few forms.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Sites {
    rows: Vec<Packed>,
    /// The first is a line's, which is too common to look up.
    forms: Vec<Item>,
}

impl Default for Sites {
    fn default() -> Sites {
        Sites { rows: Vec::new(), forms: vec![Item::Line { line: 0 }] }
    }
}

impl Sites {
    pub fn count(&self) -> usize {
        self.rows.len()
    }

    #[inline]
    pub fn get(&self, row: usize) -> Site {
        let Packed { file, line, form } = self.rows[row];
        Site { file, item: self.forms[form as usize].moved(line) }
    }

    /// Whether there is such a row, and it is `site`. The common kinds are compared field by
    /// field, which keeps them in registers.
    #[inline(always)]
    pub fn holds(&self, row: usize, site: Site) -> bool {
        let Some(ours) = self.rows.get(row).filter(|ours| ours.file == site.file) else {
            return false;
        };
        match site.item {
            Item::Line { line } => ours.line == line && ours.form == 0,
            Item::Branch { line, block, branch, evaluated } => {
                let Item::Branch { block: a, branch: b, evaluated: c, .. } =
                    self.forms[ours.form as usize]
                else {
                    return false;
                };
                (ours.line, a, b, c) == (line, block, branch, evaluated)
            }
            item => self.get(row).item == item,
        }
    }

    pub fn iter(&self) -> impl Iterator<Item = Site> {
        (0..self.count()).map(|row| self.get(row))
    }

    /// Each stretch of rows that are in one file.
    pub fn by_file(&self) -> impl Iterator<Item = Range<usize>> {
        let lengths = self.rows.chunk_by(|a, b| a.file == b.file).map(<[_]>::len);
        lengths.scan(0, |end, length| Some(std::mem::replace(end, *end + length)..*end))
    }

    #[inline]
    fn pack(&mut self, forms: &mut Index, site: Site) -> Packed {
        let (line, form) = site.item.split();
        let form =
            if let Item::Line { .. } = form { 0 } else { forms.intern(&mut self.forms, form) };
        Packed { file: site.file, line, form }
    }
}

impl FromIterator<Site> for Sites {
    fn from_iter<I: IntoIterator<Item = Site>>(all: I) -> Sites {
        let (mut sites, mut forms) = (Sites::default(), Index::default());
        sites.rows = all.into_iter().map(|site| sites.pack(&mut forms, site)).collect();
        sites
    }
}

/// Finds sites by content.
#[derive(Debug, Default)]
pub(super) struct SiteIndex {
    forms: Index,
    rows: HashTable<u32>,
    hasher: RandomState,
}

impl SiteIndex {
    /// A branch's two rows are made together, first the one that was never evaluated. Whichever
    /// of them a run has, its rows then come in the order of the first run's.
    pub fn intern(&mut self, sites: &mut Sites, site: Site) -> RowId {
        let Item::Branch { line, block, branch, evaluated } = site.item else {
            return RowId(self.find_or_add(sites, site));
        };
        let twin =
            |evaluated| Site { item: Item::Branch { line, block, branch, evaluated }, ..site };
        let first = self.find_or_add(sites, twin(false));
        if first as usize + 1 == sites.count() {
            let second = sites.pack(&mut self.forms, twin(true));
            sites.rows.push(second);
        }
        RowId(first + u32::from(evaluated))
    }

    fn find_or_add(&mut self, sites: &mut Sites, site: Site) -> u32 {
        let packed = sites.pack(&mut self.forms, site);
        let (rows, new) = (&sites.rows, next_id(sites.count()));
        let entry = self.rows.entry(
            self.hasher.hash_one(packed),
            |&row| rows[row as usize] == packed,
            |&row| self.hasher.hash_one(rows[row as usize]),
        );
        let row = *entry.or_insert(new).get();
        sites.rows.extend((row == new).then_some(packed));
        row
    }
}
