//! All that is the same for the profiles of some binaries: their rows, and how counters add to them.

use std::ops::Range;

use hashbrown::{HashMap, HashSet};
use profdata_core::limits::{ALWAYS_CLAIMED_LINES, MAX_ROWS_PER_MAPPING_BYTE};

use super::mapping::{Counter, Function, Kind, Paths, Sections};
use super::profile::Record;
use super::rows::{Placed, Rows, place};
use crate::reader::Item;

#[derive(Debug)]
pub struct Plan {
    /// The binaries, for messages.
    names: String,
    pub files: Vec<SourceFile>,
    /// By the ids that the items have.
    pub texts: Vec<String>,
    pub conditions: Vec<Range<usize>>,
    pub has_decisions: bool,
    /// By name and hash.
    programs: HashMap<(u64, u64), Vec<Program>>,
    rows: usize,
    pub bytes: usize,
}

#[derive(Debug)]
pub struct SourceFile {
    pub path: String,
    pub items: Vec<Item>,
}

/// How one function's counters become counts.
#[derive(Debug, Default)]
struct Program {
    counters: usize,
    expressions: usize,
    /// Each expression with its operands, after those that it needs.
    steps: Vec<[Counter; 3]>,
    /// What adds to which row.
    terms: Vec<(Counter, u32)>,
}

impl Plan {
    pub fn new(binaries: &[(String, Sections)]) -> Result<Plan, String> {
        let names = Vec::from_iter(binaries.iter().map(|it| &*it.0)).join(" and ");
        let (mut paths, mut all, mut owners) = (Paths::default(), Vec::new(), Vec::new());
        for (name, sections) in binaries {
            sections.read(&mut paths, &mut all).map_err(|why| format!("in {name}, {why}"))?;
            owners.resize(all.len(), name.as_str());
        }
        let functions = distinct(&all, &owners)?;
        let mut placed = Vec::from_iter(paths.0.iter().map(|_| Placed::default()));
        (0..).zip(&functions).for_each(|(index, function)| place(function, index, &mut placed));

        let damaged = || format!("the coverage mapping of {names} is damaged");
        let (wanted, mut symbols) =
            (placed.iter().flat_map(Placed::names).collect(), HashMap::new());
        binaries.iter().try_for_each(|it| it.1.names(&wanted, &mut symbols)).ok_or_else(damaged)?;

        let size: usize = binaries.iter().map(|it| it.1.size()).sum();
        let most = ALWAYS_CLAIMED_LINES as usize + MAX_ROWS_PER_MAPPING_BYTE * size;
        let too_large =
            || format!("the coverage mapping of {names} is past the limit of {most} rows");
        let (mut rows, mut files, mut paths) =
            (Rows::default(), Vec::new(), Vec::from_iter(paths.0));
        paths.sort_unstable();
        let used =
            HashSet::<u32>::from_iter(functions.iter().flat_map(|it| &it.files).map(|it| it.path));
        for (path, id) in paths.into_iter().filter(|it| used.contains(&it.1)) {
            let items = rows.add_file(std::mem::take(&mut placed[id as usize]), &symbols, most);
            files.push(SourceFile { path, items: items.ok_or_else(too_large)? });
        }

        let mut terms = vec![Vec::new(); functions.len()];
        rows.terms
            .iter()
            .for_each(|(it, row)| terms[it.function as usize].push((it.counter, *row)));
        let mut programs = HashMap::<_, Vec<_>>::with_capacity(functions.len());
        for (function, terms) in functions.iter().zip(terms).filter(|it| !it.1.is_empty()) {
            let program = Program::new(&function.expressions, terms).ok_or_else(damaged)?;
            programs.entry((function.name, function.hash)).or_default().push(program);
        }
        let mut texts = Vec::from_iter(rows.texts);
        texts.sort_unstable_by_key(|text| text.1);
        let mut regions = functions.iter().flat_map(|function| &function.regions);
        Ok(Plan {
            has_decisions: regions.any(|region| region.kind == Kind::Decision),
            bytes: size_of::<Item>() * rows.count + 16 * rows.terms.len() + 256 * programs.len(),
            texts: texts.into_iter().map(|text| text.0).collect(),
            conditions: rows.conditions,
            rows: rows.count,
            names,
            files,
            programs,
        })
    }

    /// Sets `counts` to each row's count. Only the functions that ran cost any work.
    pub fn evaluate<'a>(
        &self,
        records: impl Iterator<Item = &'a Record<'a>>,
        counts: &mut Vec<u64>,
    ) -> Result<(), String> {
        counts.clear();
        counts.resize(self.rows, 0);
        let mut values = Vec::new();
        for record in records.filter(|it| it.counters.iter().any(|count| *count != [0; 8])) {
            for program in self.programs.get(&(record.name, record.hash)).into_iter().flatten() {
                if record.counters.len() < program.counters {
                    return Err(format!("it has fewer counters than {} needs", self.names));
                }
                program.run(record.counters, &mut values, counts);
            }
        }
        Ok(())
    }
}

/// Each function once. One that some unit compiled needs no stand-in from another.
fn distinct<'a>(all: &'a [Function], owners: &[&str]) -> Result<Vec<&'a Function>, String> {
    let used = HashSet::<u64>::from_iter(all.iter().filter(|it| !it.is_unused()).map(|it| it.name));
    let (mut firsts, mut kept) = (HashMap::with_capacity(all.len()), Vec::new());
    for (at, function) in all.iter().enumerate() {
        if function.is_unused() && used.contains(&function.name) {
            continue;
        }
        let first =
            *firsts.entry((function.name, function.hash, function.files[0].path)).or_insert(at);
        if first == at {
            kept.push(function);
        } else if owners[first] != owners[at]
            && all[first].regions[0].start != function.regions[0].start
        {
            let (a, b) = (owners[first], owners[at]);
            return Err(format!(
                "both {a} and {b} fit it, and their sources differ; give only one"
            ));
        }
    }
    Ok(kept)
}

impl Program {
    /// `None` if an expression is missing, or needs itself.
    fn new(expressions: &[[Counter; 2]], terms: Vec<(Counter, u32)>) -> Option<Program> {
        #[derive(Clone, Copy, PartialEq)]
        enum State {
            New,
            Begun,
            Done,
        }
        let mut program = Program { expressions: expressions.len(), ..Program::default() };
        let mut states = vec![State::New; expressions.len()];
        let mut pending = Vec::from_iter(terms.iter().map(|term| (term.0, false)));
        while let Some((counter, has_operands)) = pending.pop() {
            program.counters = program.counters.max(counter.physical().map_or(0, |at| at + 1));
            let Some(at) = counter.expression() else { continue };
            let [left, right] = *expressions.get(at)?;
            match states[at] {
                State::New => {
                    states[at] = State::Begun;
                    pending.extend([(counter, true), (left, false), (right, false)]);
                }
                State::Begun if has_operands => {
                    states[at] = State::Done;
                    program.steps.push([counter, left, right]);
                }
                State::Begun => return None,
                State::Done => {}
            }
        }
        Some(Program { terms, ..program })
    }

    fn run(&self, counters: &[[u8; 8]], values: &mut Vec<i64>, counts: &mut [u64]) {
        values.resize(values.len().max(self.expressions), 0);
        let value = |counter: Counter, values: &[i64]| match counter.physical() {
            Some(at) => i64::from_le_bytes(counters[at]),
            None => counter.expression().map_or(0, |at| values[at]),
        };
        for &[result, left, right] in &self.steps {
            let (left, right) = (value(left, values), value(right, values));
            values[result.expression().expect("a step is an expression")] =
                if result.adds() { left.wrapping_add(right) } else { left.wrapping_sub(right) };
        }
        for &(counter, row) in &self.terms {
            // A difference goes below zero if threads race, or the process exits in a function.
            let count = value(counter, values).max(0).cast_unsigned();
            counts[row as usize] = counts[row as usize].saturating_add(count);
        }
    }
}
