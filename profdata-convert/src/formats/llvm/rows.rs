//! The rows of one source file, each a sum of some functions' counters.
//!
//! Only sums are stored, so that runs merge exactly. A line has the highest count of its regions,
//! which is no sum: if they can differ, each is a [`Fact::Region`].

use std::cmp::Reverse;
use std::ops::Range;

use hashbrown::{HashMap, HashSet};
use profdata_core::Span;

use super::lines::{Area, each_line};
use super::mapping::{Counter, Function, Kind, Position};
use crate::reader::{Fact, Item, StrId};

/// A counter of the function with this index.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Term {
    pub function: u32,
    pub counter: Counter,
}

/// What all functions have in one source file.
#[derive(Default)]
pub struct Placed {
    /// With each, whether it stands in for a function that was not compiled.
    areas: Vec<(Area, bool, Term)>,
    statements: Vec<(Span, Term)>,
    functions: Vec<(Position, u64, Term)>,
    /// By the condition's place, its number among those there, and the outcome.
    branches: Vec<((Position, u32), usize, Term)>,
}

/// Hands out a function's regions to their files. As in llvm-cov's summary, a macro's regions and
/// branches belong to the place where it is used.
pub fn place(function: &Function, index: u32, files: &mut [Placed]) {
    let term = |counter| Term { function: index, counter };
    let is_stand_in = function.regions.len() == 1 && function.is_unused();
    let (mut repeats, mut last) = (HashMap::<_, u32>::new(), None);
    let mut ordinal = |kind: Kind, site| {
        let repeats = repeats.entry((kind == Kind::Code, site)).or_default();
        std::mem::replace(repeats, *repeats + 1)
    };
    for region in function.regions.iter().filter(|region| region.kind != Kind::Decision) {
        let (file, area) = (function.files[region.file as usize], (region.start, region.end));
        let site @ (path, start) = file.used_at.unwrap_or((file.path, region.start));
        if region.kind == Kind::Branch {
            let condition = (start, ordinal(Kind::Branch, site));
            // The compiler gives no counter to an outcome that cannot happen.
            let outcomes = (0..).zip(region.counters).filter(|it| it.1 != Counter::ZERO);
            let outcomes = outcomes.map(|(outcome, counter)| (condition, outcome, term(counter)));
            files[path as usize].branches.extend(outcomes);
            continue;
        }
        let term = term(region.counters[0]);
        let own = Area { start: area.0, end: area.1, kind: region.kind };
        files[file.path as usize].areas.push((own, is_stand_in, term));
        if region.kind == Kind::Code {
            let is_repeat = last.replace((region.file, area)) == Some((region.file, area));
            let span = if file.used_at.is_some() || is_repeat {
                Span::new(start, (start.0, Span::UNKNOWN_ENDS + 1 + ordinal(Kind::Code, site)))
            } else {
                Span::new(area.0, area.1)
            };
            let span = if is_stand_in { span.covering_lines() } else { span };
            files[path as usize].statements.push((span, term));
        }
    }
    let first = function.regions.iter().find(|it| it.kind < Kind::Branch);
    if let Some(first) = first {
        let file = &mut files[function.files[first.file as usize].path as usize];
        file.functions.push((first.start, function.name, term(first.counters[0])));
    }
}

/// The rows of all files so far.
#[derive(Default)]
pub struct Rows {
    /// The texts of the items, each with its id.
    pub texts: HashMap<String, StrId>,
    /// What adds to each row.
    pub terms: Vec<(Term, u32)>,
    /// The rows of each condition's outcomes.
    pub conditions: Vec<Range<usize>>,
    pub count: usize,
    items: Vec<Item>,
}

impl Placed {
    /// The hashes of its functions' names.
    pub fn names(&self) -> impl Iterator<Item = u64> {
        self.functions.iter().map(|function| function.1)
    }
}

impl Rows {
    /// The items of a file. `None` if the rows and their terms become more than `most`.
    pub fn add_file(
        &mut self,
        mut file: Placed,
        names: &HashMap<u64, String>,
        most: usize,
    ) -> Option<Vec<Item>> {
        self.add_fact(Fact::Region);
        self.add_functions(&mut file, names);
        self.add_lines(&mut file.areas, most)?;
        self.add_branches(&mut file.branches);
        file.statements.sort_by_key(|statement| statement.0);
        for same in file.statements.chunk_by(|a, b| a.0 == b.0) {
            self.add(Item::Span(same[0].0), same.iter().map(|it| it.1));
        }
        Some(std::mem::take(&mut self.items))
    }

    fn text(&mut self, text: &str) -> StrId {
        let next = StrId(self.texts.len() as u32);
        *self.texts.entry_ref(text).or_insert(next)
    }

    fn add(&mut self, item: Item, terms: impl IntoIterator<Item = Term>) {
        let counted = terms.into_iter().filter(|term| term.counter != Counter::ZERO);
        self.terms.extend(counted.map(|term| (term, self.count as u32)));
        self.items.push(item);
        self.count += 1;
    }

    fn add_fact(&mut self, fact: Fact) {
        let text = self.text("");
        self.add(Item::Fact { line: 0, fact, text }, []);
    }

    /// The instantiations of a function begin in one place, and are one row.
    fn add_functions(&mut self, file: &mut Placed, names: &HashMap<u64, String>) {
        file.functions.sort_by_key(|function| function.0);
        // A stand-in may begin on another line than its function does in another binary.
        let (mut seen, mut has_namesakes) = (HashSet::new(), file.areas.iter().any(|it| it.1));
        for on_line in file.functions.chunk_by(|a, b| a.0.0 == b.0.0) {
            for same in on_line.chunk_by(|a, b| a.0 == b.0) {
                let (line, column) = same[0].0;
                let known = same.iter().filter_map(|it| names.get(&it.1));
                let name = known.min().map_or("(unnamed)", String::as_str);
                let name = match same.len() < on_line.len() {
                    true => self.text(&format!("{name}:{column}")),
                    false => self.text(name),
                };
                has_namesakes |= !seen.insert(name);
                let item = Item::FunctionLines { name, line, end_line: 0 };
                self.add(item, same.iter().map(|it| it.2));
            }
        }
        if has_namesakes {
            self.add_fact(Fact::Namesakes);
        }
    }

    fn add_lines(&mut self, placed: &mut [(Area, bool, Term)], most: usize) -> Option<()> {
        placed.sort_by_key(|(area, ..)| (area.start, Reverse(area.end), area.kind));
        let (mut areas, mut sums, mut terms) = (Vec::new(), Vec::new(), Vec::new());
        for same in placed.chunk_by(|a, b| (a.0.start, a.0.end) == (b.0.start, b.0.end)) {
            let (area, first) = (same[0].0, terms.len());
            let alike = same.iter().filter(|it| it.0.kind == area.kind).map(|it| it.2);
            terms.extend(alike.filter(|term| term.counter != Counter::ZERO));
            areas.push(area);
            sums.push((first..terms.len(), same.iter().all(|it| it.1)));
        }
        let mut distinct: Vec<(u32, &[Term])> = Vec::new();
        let added = each_line(&areas, |line, counted| {
            distinct.clear();
            for &(column, area) in counted {
                let sum = &terms[sums[area].0.clone()];
                // Neighbours repeat most, and a bounded look keeps long lines linear.
                if !sum.is_empty() && distinct.iter().rev().take(8).all(|it| it.1 != sum) {
                    distinct.retain(|it| it.0 != column);
                    distinct.push((column, sum));
                }
            }
            match distinct[..] {
                // The stand-in's span has these lines, unless another binary has the function.
                [] if !counted.is_empty() && counted.iter().all(|it| sums[it.1].1) => {}
                [] => self.add(Item::Line { line }, []),
                [(_, sum)] => self.add(Item::Line { line }, sum.iter().copied()),
                _ => distinct.iter().for_each(|&(column, sum)| {
                    let text = self.text(&column.to_string());
                    self.add(Item::Fact { line, fact: Fact::Region, text }, sum.iter().copied());
                }),
            }
            if self.count + self.terms.len() > most { Err(()) } else { Ok(()) }
        });
        added.ok()
    }

    /// Numbers them as llvm-cov's tracefiles do.
    fn add_branches(&mut self, branches: &mut [((Position, u32), usize, Term)]) {
        branches.sort_by_key(|branch| (branch.0, branch.1));
        for on_line in branches.chunk_by(|a, b| a.0.0.0 == b.0.0.0) {
            for (pair, condition) in on_line.chunk_by(|a, b| a.0 == b.0).enumerate() {
                let (first, block) = (self.count, self.text(&pair.to_string()));
                for outcome in condition.chunk_by(|a, b| a.1 == b.1) {
                    let (((line, _), _), number, _) = outcome[0];
                    let branch = self.text(&(2 * pair + number).to_string());
                    let item = Item::Branch { line, block, branch, evaluated: false };
                    self.add(item, outcome.iter().map(|it| it.2));
                }
                self.conditions.push(first..self.count);
            }
        }
    }
}
