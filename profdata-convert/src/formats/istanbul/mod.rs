//! Istanbul's JSON, from nyc, Jest, Vitest and c8: for each source file, maps of its statements,
//! functions and branches, and the counts for their ids.

mod source_map;

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::io::Read;

use hashbrown::{HashMap, HashSet};
use profdata_core::Span;
use serde::Deserialize;
use source_map::SourceMap;

use super::coverage::{Function, Sites, add_functions, stable_hash};
use crate::format::Codec;
use crate::reader::{Fact, Fault, Item, Reader, Reading, StrId};
use crate::text::json::{Json, Raw, Text, head_keys};
use crate::text::quote;

pub const CODEC: Codec = Codec { reader: Reader::text("istanbul", recognises, read), writer: None };

/// The first key of what `jest --json` writes, which has the coverage under `coverageMap`.
const JEST: &str = "numFailedTestSuites";
/// The type of a range that V8 counted.
const V8: &str = "branch";

fn recognises(head: &[u8]) -> bool {
    let is_map = |name: &[u8]| matches!(name, b"statementMap" | b"fnMap" | b"branchMap");
    head_keys(head)
        .any(|key| matches!(key.depth, 2 | 3) && is_map(key.name) || key.top == JEST.as_bytes())
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct File<'a> {
    #[serde(borrow)]
    path: Option<Text<'a>>,
    statement_map: Option<BTreeMap<Id, Location>>,
    #[serde(default, borrow)]
    fn_map: BTreeMap<Id, Declaration<'a>>,
    #[serde(default)]
    branch_map: BTreeMap<Id, Decision>,
    #[serde(default, borrow)]
    s: BTreeMap<Id, Raw<'a>>,
    #[serde(default, borrow)]
    f: BTreeMap<Id, Raw<'a>>,
    #[serde(default, borrow)]
    b: BTreeMap<Id, Vec<Raw<'a>>>,
    input_source_map: Option<source_map::Written>,
    /// Whether c8 made it up, for a file that was never loaded.
    #[serde(default)]
    all: bool,
    /// Some releases of Jest wrap each file in this.
    #[serde(borrow)]
    data: Option<Box<File<'a>>>,
}

type Id = u64;

#[derive(Clone, Copy, Default, Deserialize)]
#[serde(default)]
struct Location {
    start: Position,
    end: Position,
}

/// Source maps leave a column null or negative, and an absent `else` has no position.
#[derive(Clone, Copy, Default, Deserialize)]
struct Position {
    line: Option<i64>,
    column: Option<i64>,
}

#[derive(Deserialize)]
struct Declaration<'a> {
    #[serde(default, borrow)]
    name: Text<'a>,
    decl: Option<Location>,
    loc: Option<Location>,
}

#[derive(Deserialize)]
struct Decision {
    #[serde(default, rename = "type")]
    kind: String,
    line: Option<i64>,
    loc: Option<Location>,
    #[serde(default)]
    locations: Vec<Location>,
}

fn known(number: Option<i64>) -> u32 {
    number.and_then(|number| number.try_into().ok()).unwrap_or(0)
}

impl Location {
    fn span(self) -> Span {
        let [start, end] = [self.start, self.end].map(|it| (known(it.line), known(it.column)));
        Span::new(start, end)
    }
}

/// What one source file's counters say, each with its count.
#[derive(Default)]
struct Counts {
    statements: Vec<(Span, u64)>,
    /// Its name, where it is declared, and all of it.
    functions: Vec<(StrId, [Span; 2], u64)>,
    decisions: Vec<Branching>,
}

struct Branching {
    kind: String,
    line: u32,
    span: Span,
    outcomes: Vec<(Span, u64)>,
}

fn read(text: &mut dyn Read, reading: &mut Reading) -> Result<(), Fault> {
    let has_strays = Sites::read(reading, |sites| {
        let (mut json, mut has_strays) = (Json::new(text), false);
        let mut add_file = |json: &mut Json, key: &str| {
            let (line, mut file) = (json.line(), json.value::<File>()?);
            let file = file.data.take().map_or(file, |inner| *inner);
            has_strays |= file.has_strays();
            let fault = |why| Fault::at_line(line, format!("in {}: {why}", quote(key.as_bytes())));
            file.add_to(sites, key).map_err(fault)
        };
        let (mut is_jest, mut has_map) = (false, false);
        json.members(|json, key| {
            (is_jest, has_map) = (is_jest || key == JEST, has_map || key == "coverageMap");
            match key {
                "coverageMap" => json.members(&mut add_file),
                _ if is_jest => json.skip(),
                _ => add_file(json, key),
            }
        })?;
        if is_jest && !has_map {
            return Err(json.fault("Jest's report has no coverageMap; run it with --coverage"));
        }
        json.finish().map(|()| has_strays)
    })?;
    if has_strays {
        reading.warn("some counters have no place in the source, and are left out");
    }
    Ok(())
}

/// Each entry of a map with its count.
fn paired<'m, T, C>(
    map: &'m BTreeMap<Id, T>,
    counts: &'m BTreeMap<Id, C>,
    names: [&'static str; 2],
) -> impl Iterator<Item = Result<(&'m T, &'m C), String>> {
    map.iter().map(move |(id, entry)| {
        let missing = || format!("{} has no count for the id {id} of {}", names[1], names[0]);
        Ok((entry, counts.get(id).ok_or_else(missing)?))
    })
}

impl File<'_> {
    /// Browser runs that are merged as they go leave such counters.
    fn has_strays(&self) -> bool {
        self.s.len() > self.statement_map.as_ref().map_or(0, BTreeMap::len)
            || self.f.len() > self.fn_map.len()
            || self.b.len() > self.branch_map.len()
    }

    fn add_to(&self, sites: &mut Sites, key: &str) -> Result<(), String> {
        let (path, counts) =
            (self.path.as_ref().map_or(key.into(), Text::lossy), self.counts(sites)?);
        let sources = match &self.input_source_map {
            Some(map) => SourceMap::new(map, &path)?.apply(counts),
            None => BTreeMap::from([(path.into_owned(), counts)]),
        };
        sources.into_iter().try_for_each(|(path, counts)| {
            let file = sites.source_file(path.as_bytes());
            counts.add_statements(sites, file);
            counts.add_functions(sites, file);
            counts.add_branches(sites, file, self.all)
        })
    }

    fn counts(&self, sites: &mut Sites) -> Result<Counts, String> {
        let (map, mut counts) = (self.statement_map.as_ref(), Counts::default());
        for pair in
            paired(map.ok_or("missing field `statementMap`")?, &self.s, ["statementMap", "s"])
        {
            let (location, count) = pair?;
            counts.statements.push((location.span(), sites.count(count.0)?));
        }
        for pair in paired(&self.fn_map, &self.f, ["fnMap", "f"]) {
            let (Declaration { name, decl, loc }, count) = pair?;
            let spans = [decl.or(*loc), *loc].map(|it| it.unwrap_or_default().span());
            counts.functions.push((sites.string(&name.0), spans, sites.count(count.0)?));
        }
        for pair in paired(&self.branch_map, &self.b, ["branchMap", "b"]) {
            let (Decision { kind, line, loc, locations }, taken) = pair?;
            let span = loc.or(locations.first().copied()).unwrap_or_default().span();
            let outcomes = taken.iter().enumerate().map(|(at, count)| {
                Ok((locations.get(at).map_or(span, |it| it.span()), sites.count(count.0)?))
            });
            let outcomes = outcomes.collect::<Result<_, String>>()?;
            let line = if loc.is_some() { span.start().0 } else { known(*line) };
            counts.decisions.push(Branching { kind: kind.clone(), line, span, outcomes });
        }
        Ok(counts)
    }
}

impl Counts {
    fn add_statements(&self, sites: &mut Sites, file: StrId) {
        let (mut taken, mut last_ends) = (HashSet::new(), HashMap::new());
        for &(mut span, count) in &self.statements {
            // Two statements in one place stay two, as in Go: the later ends a column on.
            let column = if span.end().1 == 0 { Span::UNKNOWN_ENDS } else { span.end().1 };
            let end: &mut (u32, u32) = last_ends.entry(span).or_insert((span.end().0, column));
            while !taken.insert(span) {
                end.1 = end.1.wrapping_add(1);
                span = Span::new(span.start(), *end);
            }
            sites.add(file, Item::Span(span), count);
        }
        // Every run lists every statement, so another list is another version.
        let mut starts = Vec::from_iter(self.statements.iter().map(|it| it.0.start()));
        starts.sort_unstable();
        let version = stable_hash(starts.into_iter().flat_map(<[u32; 2]>::from));
        sites.add_fact(file, Fact::Version, 0, format!("{version:016x}").as_bytes());
        sites.add_fact(file, Fact::LinesAreStarts, 0, b"");
    }

    fn add_functions(&self, sites: &mut Sites, file: StrId) {
        let functions =
            Vec::from_iter(self.functions.iter().map(|&(name, [declared, whole], calls)| {
                let (line, column) = declared.start();
                let qualifiers = (StrId::EMPTY, sites.string(format!(":{column}").as_bytes()));
                Function { name, lines: (line, whole.end().0), qualifiers, calls }
            }));
        add_functions(sites, file, functions.into());
    }

    /// A decision is known by its place, since V8 lists only some and numbers them anew.
    fn add_branches(&self, sites: &mut Sites, file: StrId, is_made_up: bool) -> Result<(), String> {
        let (mut repeats, enclosing) = (HashMap::<StrId, usize>::new(), self.enclosing_counts());
        for (Branching { kind, line, span, outcomes }, enclosing) in
            self.decisions.iter().zip(enclosing)
        {
            let id =
                if is_made_up { Fact::PLACEHOLDER.to_owned() } else { format!("{kind} {span}") };
            let (line, mut block) = (*line, sites.string(id.as_bytes()));
            let seen = repeats.entry(block).and_modify(|seen| *seen += 1).or_default();
            if *seen > 0 {
                block = sites.string(format!("{id} #{seen}").as_bytes());
            }
            for (number, &(_, count)) in outcomes.iter().enumerate() {
                sites.budget.check()?;
                let branch = sites.number(number);
                sites.add(file, Item::Branch { line, block, branch, evaluated: true }, count);
            }
            if let Some(count) = enclosing {
                sites.add(file, Item::Fact { line, fact: Fact::Enclosing, text: block }, count);
            }
        }
        Ok(())
    }

    /// For each of V8's ranges that is no function, the count of the range around it.
    fn enclosing_counts(&self) -> Vec<Option<u64>> {
        let functions = HashSet::<Span>::from_iter(self.functions.iter().map(|it| it.1[1]));
        let ranges = self.decisions.iter().enumerate().filter(|it| it.1.kind == V8);
        let mut ranges = Vec::from_iter(
            ranges.filter_map(|(at, it)| Some((it.span, it.outcomes.first()?.1, at))),
        );
        ranges.sort_by_key(|(span, ..)| (span.start(), Reverse(span.end())));
        // Each open range, with the position of the last block in it.
        let mut open: Vec<(Span, u64, usize)> = Vec::new();
        let mut counts = vec![None; self.decisions.len()];
        for (span, count, at) in ranges {
            while open.pop_if(|outer| outer.0.end() < span.end()).is_some() {}
            let outer = open.last().copied();
            // V8 lists a function's blocks together, before the functions in it.
            if let Some((_, count, previous)) = outer.filter(|_| !functions.contains(&span))
                && at == previous + 1
            {
                counts[at] = Some(count);
                open.iter_mut().rev().take_while(|it| it.2 == previous).for_each(|it| it.2 = at);
            }
            open.push((span, count, at));
        }
        counts
    }
}
