//! The functions of one section. `FNDA` gives only a name, so the nth of a name is its nth `FN`.

use std::borrow::Cow;

use hashbrown::HashMap;
use profdata_core::FunctionCount;

use crate::formats::coverage::Sites;
use crate::reader::{Counted, Fact, RowId, StrId};
use crate::text::whole_number;

/// lcov 2 wants each function to have a line and a name of its own. The writer sees to that with
/// these endings, and the reader takes them off again.
const NO_LINE: &str = " (no line)";
const AT_LINE: &str = " (line ";

pub fn written_name<'a>(function: &FunctionCount<'a>, is_repeat: bool) -> Cow<'a, str> {
    match function.line() {
        None => format!("{}{NO_LINE}", function.name()).into(),
        Some(line) if is_repeat => format!("{}{AT_LINE}{line})", function.name()).into(),
        Some(_) => function.name().into(),
    }
}

#[cold]
fn original(name: &[u8], lines: (u32, u32)) -> Option<(&[u8], (u32, u32))> {
    if let Some(name) = name.strip_suffix(NO_LINE.as_bytes()) {
        return Some((name, (0, 0)));
    }
    let at = memchr::memmem::rfind(name, AT_LINE.as_bytes())?;
    let line = whole_number(name[at + AT_LINE.len()..].strip_suffix(b")")?);
    (line == Some(lines.0)).then_some((&name[..at], lines))
}

#[derive(Default)]
pub struct Functions {
    /// The name as it is written, and the row.
    declared: Counted<Vec<(StrId, RowId)>>,
    places: Counted<Vec<(StrId, u32)>>,
    /// How many got their counts in the order of their declarations, as most do.
    counted: usize,
    unordered: Counted<Vec<(StrId, u64)>>,
}

impl Functions {
    #[inline]
    pub fn declare(
        &mut self,
        sites: &mut Sites,
        file: StrId,
        text: &[u8],
        lines: (u32, u32),
        count: u64,
    ) {
        let written = sites.function_name(text);
        let (name, lines) = match text.ends_with(b")").then(|| original(text, lines)).flatten() {
            Some((name, lines)) => (sites.string(name), lines),
            None => (written, lines),
        };
        self.declared.push((written, sites.add_function(file, name, lines, count)));
        self.places.push((name, lines.0));
    }

    #[inline]
    pub fn count(&mut self, sites: &mut Sites, text: &[u8], count: u64) {
        match self.declared.get(self.counted).filter(|_| self.unordered.is_empty()) {
            Some(&(name, row)) if sites.text(name).as_bytes() == text => {
                self.counted += 1;
                sites.add_to_row(row, count);
            }
            _ => {
                self.unordered.push((sites.string(text), count));
            }
        }
    }

    /// `stated` is how many functions the section says that it has.
    pub fn end_section(&mut self, sites: &mut Sites, file: StrId, stated: Option<u64>) {
        if stated.is_some_and(|stated| 0 < stated && stated < self.declared.len() as u64) {
            sites.add_fact(file, Fact::Instantiations, 0, b"");
        }
        // By name: the rows, and how many counts they have had.
        let mut by_name: HashMap<StrId, (Vec<RowId>, usize)> = HashMap::new();
        if !self.unordered.is_empty() {
            for (at, &(name, row)) in self.declared.iter().enumerate() {
                let (rows, counted) = by_name.entry(name).or_default();
                rows.push(row);
                *counted += usize::from(at < self.counted);
            }
        }
        for (name, count) in self.unordered.drain(..) {
            match by_name.get_mut(&name) {
                Some((rows, counted)) => {
                    sites.add_to_row(rows[*counted % rows.len()], count);
                    *counted += 1;
                }
                None => _ = sites.add_function(file, name, (0, 0), count),
            }
        }
        sites.note_namesakes(file, &mut self.places);
        self.declared.clear();
        self.places.clear();
        self.counted = 0;
    }
}
