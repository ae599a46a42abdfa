//! The rows of coverage.

use std::ops::Range;

use super::index::Index;
use super::{Fact, RowId, StrId, order};
use crate::Span;

/// Something in a source file that coverage counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Site {
    pub file: StrId,
    pub item: Item,
}

/// What only some inputs know (that a branch was never evaluated, or a [`Fact`]) is a row of its
/// own, so that merging stays a union of rows. A `Function` is one whose line is unknown.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Item {
    Line { line: u32 },
    Function { name: StrId },
    FunctionLines { name: StrId, line: u32, end_line: u32 },
    Branch { line: u32, block: StrId, branch: StrId, evaluated: bool },
    Span(Span),
    Fact { line: u32, fact: Fact, text: StrId },
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Kind {
    Line,
    Function,
    FunctionLines,
    Branch,
    Span,
    Fact,
}

impl Site {
    #[inline]
    pub(super) fn renumber(self, mut text: impl FnMut(StrId) -> StrId) -> Site {
        Site { file: text(self.file), item: self.item.renumber(text) }
    }
}

impl Item {
    #[inline]
    pub fn renumber(mut self, mut text: impl FnMut(StrId) -> StrId) -> Item {
        match &mut self {
            Item::Line { .. } | Item::Span(_) => {}
            Item::Function { name } | Item::FunctionLines { name, .. } => *name = text(*name),
            Item::Branch { block, branch, .. } => (*block, *branch) = (text(*block), text(*branch)),
            Item::Fact { text: id, .. } => *id = text(*id),
        }
        self
    }

    /// In the order in which items sort.
    #[inline]
    pub(crate) fn kind(&self) -> Kind {
        match self {
            Item::Line { .. } => Kind::Line,
            Item::Function { .. } => Kind::Function,
            Item::FunctionLines { .. } => Kind::FunctionLines,
            Item::Branch { .. } => Kind::Branch,
            Item::Span(_) => Kind::Span,
            Item::Fact { .. } => Kind::Fact,
        }
    }

    /// Splits the item into its line and its form, which is the same item moved to line 0.
    #[inline(always)]
    fn split(self) -> (u32, Item) {
        let line = match self {
            Item::Function { .. } | Item::FunctionLines { .. } => 0,
            Item::Line { line }
            | Item::Branch { line, .. }
            | Item::Span(Span { line, .. })
            | Item::Fact { line, .. } => line,
        };
        (line, self.moved(line.wrapping_neg()))
    }

    #[inline(always)]
    fn moved(mut self, lines: u32) -> Item {
        match &mut self {
            Item::Function { .. } | Item::FunctionLines { .. } => {}
            Item::Line { line } | Item::Branch { line, .. } | Item::Fact { line, .. } => {
                *line = line.wrapping_add(lines)
            }
            Item::Span(Span { line, end_line, .. }) => {
                (*line, *end_line) = (line.wrapping_add(lines), end_line.wrapping_add(lines));
            }
        }
        self
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Packed {
    file: StrId,
    line: u32,
    form: u32,
}

impl Packed {
    /// A sort key among sites of one kind, in the order in which most producers list them.
    pub(super) fn rank(self) -> u64 {
        u64::from(self.line) << 32 | u64::from(self.form)
    }
}

/// A list of sites. Most differ only in their lines, so each is stored as a line and an interned
/// form: the item moved to line 0.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Sites {
    rows: Vec<Packed>,
    /// Form 0 is a plain line, which is too common to look up.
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

    /// About the memory that the sites and their indexes take.
    pub(super) fn bytes(&self) -> usize {
        20 * self.rows.len() + 48 * self.forms.len()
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

    /// The line of each row from `row` on, as long as they are lines of `file`.
    #[inline(always)]
    pub fn lines_from(&self, row: usize, file: StrId) -> impl Iterator<Item = u32> {
        let rows = self.rows.get(row..).unwrap_or_default().iter();
        rows.map_while(move |row| (row.file == file && row.form == 0).then_some(row.line))
    }

    /// Like [`Sites::lines_from`] for a dictionary's branches, which have two rows each. With the
    /// line come the ids of the block and the branch.
    #[inline(always)]
    pub fn branches_from(
        &self,
        row: usize,
        file: StrId,
    ) -> impl Iterator<Item = (u32, [StrId; 2])> {
        let pairs = self.rows.get(row..).unwrap_or_default().chunks_exact(2);
        pairs.map_while(move |pair| match self.forms[pair[0].form as usize] {
            Item::Branch { block, branch, evaluated: false, .. } if pair[0].file == file => {
                Some((pair[0].line, [block, branch]))
            }
            _ => None,
        })
    }

    pub fn iter(&self) -> impl Iterator<Item = Site> {
        (0..self.count()).map(|row| self.get(row))
    }

    /// Each stretch of rows that are in one file.
    pub fn by_file(&self) -> impl Iterator<Item = Range<usize>> {
        let lengths = self.rows.chunk_by(|a, b| a.file == b.file).map(<[_]>::len);
        lengths.scan(0, |end, length| Some(std::mem::replace(end, *end + length)..*end))
    }

    /// Of the sorted `rows` of one file, those of this kind.
    pub(crate) fn of_kind(&self, rows: Range<usize>, kind: Kind) -> Range<usize> {
        let (start, rows) = (rows.start, &self.rows[rows]);
        let kind_of = |row: &Packed| self.forms[row.form as usize].kind();
        start + rows.partition_point(|row| kind_of(row) < kind)
            ..start + rows.partition_point(|row| kind_of(row) <= kind)
    }

    /// Calls `visit` at least once with each string that `rows` refer to.
    pub(super) fn visit_strings(&self, rows: &[RowId], mut visit: impl FnMut(StrId) -> StrId) {
        let mut visited = vec![false; self.forms.len()];
        for &Packed { file, form, .. } in rows.iter().map(|row| &self.rows[row.index()]) {
            visit(file);
            if !std::mem::replace(&mut visited[form as usize], true) {
                self.forms[form as usize].renumber(&mut visit);
            }
        }
    }

    /// `rows` with the ids that `text` gives, which are below `strings`, in the order of [`Site`];
    /// and where in `rows` each came from.
    pub(super) fn sorted(
        mut self,
        rows: &[RowId],
        strings: usize,
        text: impl Fn(StrId) -> StrId,
    ) -> (Sites, Vec<u32>) {
        self.forms.iter_mut().for_each(|form| *form = form.renumber(&text));
        let mut by_content = Vec::from_iter(0..self.forms.len() as u32);
        by_content.sort_unstable_by_key(|&form| &self.forms[form as usize]);
        let ranks = order::places(by_content, self.forms.len());
        let old = |at: u32| self.rows[rows[at as usize].index()];
        let key = |at| {
            let Packed { line, form, .. } = old(at);
            let (rank, form) = (ranks[form as usize], &self.forms[form as usize]);
            // A form's last line has wrapped around if its span ends before it starts.
            let (column, end_line) = match form {
                Item::Span(span) => (span.column, span.end_line.wrapping_add(line)),
                _ => (0, 0),
            };
            let pair = |high: u32, low: u32| u64::from(high) << 32 | u64::from(low);
            (pair(form.kind() as u32, line), pair(column, end_line), rank)
        };
        // Producers list sites nearly in order, so sorting starts from the order of their ids.
        let all = 0..rows.len() as u32;
        let by_id = order::by_distinct_group(all.clone(), self.count(), |at| rows[at as usize].0);
        let by_id = by_id.unwrap_or_else(|| all.collect());
        let in_order =
            order::by_key(by_id.iter().copied(), strings, |at| text(old(at).file).0, key);
        drop(by_id);

        let (mut new, mut new_forms) = (Sites::default(), vec![0; self.forms.len()]);
        new.rows.reserve_exact(rows.len());
        for Packed { file, line, form } in in_order.iter().map(|&at| old(at)) {
            let new_form = &mut new_forms[form as usize];
            if form != 0 && *new_form == 0 {
                *new_form = new.forms.len() as u32;
                new.forms.push(self.forms[form as usize]);
            }
            new.rows.push(Packed { file: text(file), line, form: *new_form });
        }
        (new, in_order)
    }

    #[inline]
    pub(super) fn packed(&self, row: u32) -> Packed {
        self.rows[row as usize]
    }

    pub(super) fn push(&mut self, site: Packed) {
        self.rows.push(site);
    }

    #[inline]
    pub(super) fn pack(&mut self, forms: &mut Index, site: Site) -> Packed {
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
