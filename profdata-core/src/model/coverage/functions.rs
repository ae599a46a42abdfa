//! A file's functions, each once.

use hashbrown::HashMap;

use super::{FileCoverage, FunctionCount};
use crate::keys::{Fact, Item, Kind};

impl<'a> FileCoverage<'a> {
    /// The functions, sorted by name and then by line. Two of one name at different lines are
    /// two, and calls that came with no line count for the first. The instantiations of a generic
    /// function are one, which has the first of their names.
    pub fn functions(&self) -> Vec<FunctionCount<'a>> {
        let rows = self.items(Kind::Function).chain(self.items(Kind::FunctionLines));
        let mut rows = Vec::from_iter(rows.filter_map(|(item, count)| match item {
            Item::Function { name } => Some((name, 0, 0, count)),
            Item::FunctionLines { name, line, end_line } => Some((name, line, end_line, count)),
            _ => None,
        }));
        rows.sort_by_key(|row| row.0);
        let (mut functions, mut generics) = (Vec::<FunctionCount>::new(), HashMap::new());
        let has_templates = self.has(Fact::Instantiations);
        for (name, line, end_line, count) in rows {
            let name = &self.strings[name];
            if name == Fact::PLACEHOLDER && self.was_loaded() {
                continue;
            }
            let last =
                functions.last().filter(|it| it.name == name && [0, line].contains(&it.line));
            let mut at = functions.len() - usize::from(last.is_some());
            if let Some(closure) = closure_of_symbol(name, has_templates).filter(|_| line != 0) {
                at = *generics.entry((line, closure)).or_insert(at);
            }
            match functions.get_mut(at) {
                Some(same) => {
                    (same.line, same.count) = (line, same.count.saturating_add(count));
                    same.end_line = if same.end_line == 0 { end_line } else { same.end_line };
                }
                None => functions.push(FunctionCount { name, line, end_line, count }),
            }
        }
        functions
    }

    /// Whether any line ran, as some do in a JavaScript file that is loaded.
    pub(super) fn was_loaded(&self) -> bool {
        self.items(Kind::Line).any(|(_, count)| count > 0)
    }
}

/// For a symbol that may be an instantiation: how deep in closures it is, and which closure of its
/// function. That and its line are all that its instantiations share.
fn closure_of_symbol(symbol: &str, has_templates: bool) -> Option<(usize, &str)> {
    // LLVM puts the file's name before a private symbol, and we put a column after one whose line
    // has other functions.
    let (whole, symbol) = (symbol, symbol.rsplit([':', ';']).next()?);
    if has_templates && whole != symbol && symbol.parse::<u32>().is_ok() {
        return Some((usize::MAX, symbol));
    }
    if let Some(path) = symbol.strip_prefix("_R").filter(|it| it.starts_with(['I', 'N'])) {
        let depth = (path.len() - path.trim_start_matches("NC").len()) / 2;
        return Some((depth, if depth == 0 { "" } else { disambiguator(path) }));
    }
    let hash = symbol.len().checked_sub(20).and_then(|at| symbol.get(at..));
    let is_legacy_rust = hash.is_some_and(|it| it.starts_with("17h") && it.ends_with('E'));
    let depth =
        || symbol.matches("$u7b$closure$u7d$").count() + usize::from(symbol.starts_with("_ZZ"));
    (symbol.starts_with("_Z") && (is_legacy_rust || has_templates)).then(|| (depth(), ""))
}

/// In Rust's v0 mangling a closure ends with its disambiguator and `0`. The instantiating crate may
/// follow, by name (`Cs…_4name`) or as a back reference (`B2_`).
fn disambiguator(path: &str) -> &str {
    let is_digits = |text: &str| text.bytes().all(|it| it.is_ascii_alphanumeric());
    let is_crate = |rest: &str| match rest.split_once('_') {
        Some((reference, "")) => reference.starts_with('B') && is_digits(reference),
        Some((hash, name)) => hash.starts_with("Cs") && name.starts_with(char::is_numeric),
        None => rest.is_empty(),
    };
    let ends = path.rmatch_indices('0').map(|it| it.0).filter(|&at| is_crate(&path[at + 1..]));
    let closure = ends.map(|at| &path[..at]).next().unwrap_or_default();
    let tails = [2, 3].map(|length| closure.get(closure.len().saturating_sub(length)..));
    tails
        .into_iter()
        .flatten()
        .find(|it| it.starts_with('s') && it.ends_with('_'))
        .unwrap_or_default()
}
