//! All that is the same for the profiles of some binaries: their rows, and how counters add to them.

use std::ops::Range;

use hashbrown::{HashMap, HashSet};
use prefetch_index::prefetch_index as prefetch;
use profdata_core::limits::{ALWAYS_CLAIMED_LINES, MAX_ROWS_PER_MAPPING_BYTE};

use super::mapping::{Counter, Function, Kind, Paths, Sections};
use super::profile::Record;
use super::rows::{Placed, Rows, Term, place};
use crate::reader::Item;

/// How many functions ahead their terms are fetched.
const PREFETCHED: usize = 8;

#[derive(Debug)]
pub struct Plan {
    /// The binaries, for messages.
    names: String,
    pub files: Vec<SourceFile>,
    /// By the ids that the items have.
    pub texts: Vec<String>,
    conditions: Vec<Range<usize>>,
    pub has_decisions: bool,
    /// By name and hash. A function that two units compiled from different files has two.
    by_function: HashMap<(u64, u64), Range<u32>>,
    programs: Vec<Program>,
    /// Each expression with its operands, after those that it needs.
    steps: Vec<[Counter; 3]>,
    /// What adds to which row.
    terms: Vec<(Counter, u32)>,
    rows: usize,
    pub bytes: usize,
}

#[derive(Debug)]
pub struct SourceFile {
    pub path: String,
    pub items: Vec<Item>,
}

/// One profile's counts.
#[derive(Debug, Default)]
pub struct Counts {
    pub by_row: Vec<u64>,
    /// The rows whose count is above 0.
    pub reached: Vec<usize>,
}

/// How one function's counters become counts.
#[derive(Clone, Debug)]
struct Program {
    counters: u32,
    expressions: u32,
    steps: Range<u32>,
    terms: Range<u32>,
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

        let mut order = Vec::from_iter(0..functions.len());
        order.sort_unstable_by_key(|&at| (functions[at].name, functions[at].hash));
        let (terms, bounds) = by_function(&rows.terms, functions.len());
        let (mut by_function, mut programs, mut steps) = (HashMap::new(), Vec::new(), Vec::new());
        for at in order.into_iter().filter(|&at| bounds[at] < bounds[at + 1]) {
            let (function, own) = (functions[at], bounds[at]..bounds[at + 1]);
            let (first, next) = (steps.len() as u32, programs.len() as u32);
            let counted = &terms[own.start as usize..own.end as usize];
            let counters =
                add_steps(&function.expressions, counted, &mut steps).ok_or_else(damaged)?;
            let expressions = function.expressions.len() as u32;
            programs.push(Program {
                counters,
                expressions,
                steps: first..steps.len() as u32,
                terms: own,
            });
            by_function.entry((function.name, function.hash)).or_insert(next..next).end += 1;
        }
        let mut texts = Vec::from_iter(rows.texts);
        texts.sort_unstable_by_key(|text| text.1);
        let mut regions = functions.iter().flat_map(|function| &function.regions);
        Ok(Plan {
            has_decisions: regions.any(|region| region.kind == Kind::Decision),
            bytes: size_of::<Item>() * rows.count + 16 * rows.terms.len() + 96 * programs.len(),
            texts: texts.into_iter().map(|text| text.0).collect(),
            conditions: rows.conditions,
            rows: rows.count,
            names,
            files,
            by_function,
            programs,
            steps,
            terms,
        })
    }

    /// The rows of the outcomes of a condition, if this row is one of them.
    pub fn outcomes_with(&self, row: usize) -> Option<Range<usize>> {
        let condition = self.conditions.get(self.conditions.partition_point(|it| it.end <= row));
        condition.filter(|it| it.contains(&row)).cloned()
    }

    /// Only the functions that ran cost any work.
    pub fn evaluate<'a>(
        &self,
        records: impl Iterator<Item = &'a Record<'a>>,
        counts: &mut Counts,
    ) -> Result<(), String> {
        counts.reached.drain(..).for_each(|row| counts.by_row[row] = 0);
        counts.by_row.resize(counts.by_row.len().max(self.rows), 0);
        // Each pass is short and independent, so that its cache misses overlap.
        let has_run = |record: &&Record| {
            record.counters.as_flattened().iter().fold(0, |all, it| all | it) != 0
        };
        let ran = Vec::from_iter(records.filter(has_run));
        let found = ran.iter().filter_map(|it| {
            Some((self.by_function.get(&(it.name, it.hash))?.clone(), it.counters))
        });
        let found = Vec::from_iter(found).into_iter();
        let programs = found.flat_map(|(own, counters)| {
            own.map(move |at| (self.programs[at as usize].clone(), counters))
        });
        let (programs, mut values, mut hits) = (Vec::from_iter(programs), Vec::new(), Vec::new());
        for (at, (program, counters)) in programs.iter().enumerate() {
            if let Some((later, _)) = programs.get(at + PREFETCHED) {
                prefetch(&self.terms, later.terms.start as usize);
                prefetch(&self.steps, later.steps.start as usize);
            }
            if counters.len() < program.counters as usize {
                return Err(format!("it has fewer counters than {} needs", self.names));
            }
            self.run(program, counters, &mut values, &mut hits);
        }
        for (row, count) in hits {
            let sum = &mut counts.by_row[row];
            counts.reached.extend((*sum == 0).then_some(row));
            *sum = sum.saturating_add(count);
        }
        Ok(())
    }

    fn run(
        &self,
        program: &Program,
        counters: &[[u8; 8]],
        values: &mut Vec<i64>,
        hits: &mut Vec<(usize, u64)>,
    ) {
        let range = |range: &Range<u32>| range.start as usize..range.end as usize;
        values.resize(values.len().max(program.expressions as usize), 0);
        let value = |counter: Counter, values: &[i64]| match counter.physical() {
            Some(at) => i64::from_le_bytes(counters[at]),
            None => counter.expression().map_or(0, |at| values[at]),
        };
        for &[result, left, right] in &self.steps[range(&program.steps)] {
            let (left, right) = (value(left, values), value(right, values));
            values[result.expression().expect("a step is an expression")] =
                if result.adds() { left.wrapping_add(right) } else { left.wrapping_sub(right) };
        }
        for &(counter, row) in &self.terms[range(&program.terms)] {
            // A difference goes below zero if threads race, or the process exits in a function.
            if let count @ 1.. = value(counter, values) {
                hits.push((row as usize, count.cast_unsigned()));
            }
        }
    }
}

/// The terms in the order of their functions, and where each function's begin.
fn by_function(terms: &[(Term, u32)], functions: usize) -> (Vec<(Counter, u32)>, Vec<u32>) {
    let mut bounds = vec![0; functions + 2];
    terms.iter().for_each(|(term, _)| bounds[term.function as usize + 2] += 1);
    (1..bounds.len()).for_each(|at| bounds[at] += bounds[at - 1]);
    let mut sorted = vec![(Counter::ZERO, 0); terms.len()];
    for &(Term { function, counter }, row) in terms {
        let next: &mut u32 = &mut bounds[function as usize + 1];
        sorted[*next as usize] = (counter, row);
        *next += 1;
    }
    (sorted, bounds)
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

/// Appends the expressions that the terms need, and says how many counters those need. `None` if an
/// expression is missing, or needs itself.
fn add_steps(
    expressions: &[[Counter; 2]],
    terms: &[(Counter, u32)],
    steps: &mut Vec<[Counter; 3]>,
) -> Option<u32> {
    #[derive(Clone, Copy)]
    enum State {
        New,
        Begun,
        Done,
    }
    let (mut states, mut counters) = (vec![State::New; expressions.len()], 0);
    let mut pending = Vec::from_iter(terms.iter().map(|term| (term.0, false)));
    while let Some((counter, has_operands)) = pending.pop() {
        counters = counters.max(counter.physical().map_or(0, |at| at as u32 + 1));
        let Some(at) = counter.expression() else { continue };
        let [left, right] = *expressions.get(at)?;
        match states[at] {
            State::New => {
                states[at] = State::Begun;
                pending.extend([(counter, true), (left, false), (right, false)]);
            }
            State::Begun if has_operands => {
                states[at] = State::Done;
                steps.push([counter, left, right]);
            }
            State::Begun => return None,
            State::Done => {}
        }
    }
    Some(counters)
}
