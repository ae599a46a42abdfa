//! Istanbul's JSON, from nyc, Jest, Vitest and c8: for each source file, maps of its statements,
//! functions and branches, and the counts for their ids.

use std::collections::BTreeMap;
use std::io::Read;

use hashbrown::{HashMap, HashSet};
use profdata_core::Span;
use serde::Deserialize;
use serde::de::IgnoredAny;

use super::coverage::{Function, Sites, add_functions, stable_hash};
use crate::format::Codec;
use crate::reader::{Fact, Fault, Item, Reader, Reading, StrId};
use crate::text::json::{Json, Raw, Text, head_keys};
use crate::text::quote;

pub const CODEC: Codec = Codec { reader: Reader::text("istanbul", recognises, read), writer: None };

fn recognises(head: &[u8]) -> bool {
    let is_map = |name: &[u8]| matches!(name, b"statementMap" | b"fnMap" | b"branchMap");
    head_keys(head)
        .any(|key| matches!(key.depth, 2 | 3) && is_map(key.name) && key.top != b"coverageMap")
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
    input_source_map: Option<IgnoredAny>,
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

fn read(text: &mut dyn Read, reading: &mut Reading) -> Result<(), Fault> {
    let is_unmapped = Sites::read(reading, |sites| {
        let (mut json, mut is_unmapped) = (Json::new(text), false);
        json.expect(b'{')?;
        while let Some(key) = json.next_key()? {
            let (line, mut file) = (json.line(), json.value::<File>()?);
            let file = file.data.take().map_or(file, |inner| *inner);
            is_unmapped |= file.input_source_map.is_some();
            let path = sites.string(file.path.as_ref().map_or(key.as_bytes(), |path| &path.0));
            let fault = |why| Fault::at_line(line, format!("in {}: {why}", quote(key.as_bytes())));
            file.add_to(sites, path).map_err(fault)?;
        }
        json.finish().map(|()| is_unmapped)
    })?;
    if is_unmapped {
        reading.warn(
            "its source maps are not applied, so lines are those of the compiled code; \
             `nyc report --reporter json` applies them",
        );
    }
    Ok(())
}

/// Each entry of a map with its count.
fn paired<'m, T, C>(
    map: &'m BTreeMap<Id, T>,
    counts: &'m BTreeMap<Id, C>,
    names: &str,
) -> Result<impl Iterator<Item = (&'m T, &'m C)>, String> {
    if !map.keys().eq(counts.keys()) {
        return Err(format!("{names} have different ids"));
    }
    Ok(map.values().zip(counts.values()))
}

impl File<'_> {
    fn add_to(&self, sites: &mut Sites, file: StrId) -> Result<(), String> {
        self.add_statements(sites, file)?;
        let mut functions = Vec::with_capacity(self.fn_map.len());
        for (function, count) in paired(&self.fn_map, &self.f, "fnMap and f")? {
            let (line, column) = function.decl.or(function.loc).unwrap_or_default().span().start();
            let last = function.loc.unwrap_or_default().span().end().0;
            functions.push(Function {
                name: sites.string(&function.name.0),
                lines: (line, last),
                qualifiers: (StrId::EMPTY, sites.string(format!(":{column}").as_bytes())),
                calls: sites.count(count.0)?,
            });
        }
        add_functions(sites, file, functions.into());
        self.add_branches(sites, file)
    }

    fn add_statements(&self, sites: &mut Sites, file: StrId) -> Result<(), String> {
        let map = self.statement_map.as_ref().ok_or("missing field `statementMap`")?;
        let mut spans = Vec::with_capacity(map.len());
        let (mut taken, mut last_ends) = (HashSet::new(), HashMap::new());
        for (location, count) in paired(map, &self.s, "statementMap and s")? {
            // Two statements in one place stay two, as in Go: the later ends a column on.
            let mut span = location.span();
            let end: &mut (u32, u32) = last_ends.entry(span).or_insert(span.end());
            while !taken.insert(span) {
                end.1 = end.1.wrapping_add(1);
                span = Span::new(span.start(), *end);
            }
            let count = sites.count(count.0)?;
            sites.add(file, Item::Span(span), count);
            spans.push(span);
        }
        // Every run lists every statement, so another list is another version.
        spans.sort_unstable();
        let places = spans.iter().flat_map(|span| <[u32; 2]>::from(span.start()));
        sites.add_fact(file, Fact::Version, 0, format!("{:016x}", stable_hash(places)).as_bytes());
        sites.add_fact(file, Fact::LinesAreStarts, 0, b"");
        Ok(())
    }

    /// A decision is known by its place, since V8 lists only some and numbers them anew.
    fn add_branches(&self, sites: &mut Sites, file: StrId) -> Result<(), String> {
        let mut repeats: HashMap<StrId, usize> = HashMap::new();
        for (decision, counts) in paired(&self.branch_map, &self.b, "branchMap and b")? {
            let span =
                decision.loc.or(decision.locations.first().copied()).unwrap_or_default().span();
            let line = if decision.loc.is_some() { span.start().0 } else { known(decision.line) };
            let id = format!("{} {span}", decision.kind);
            let mut block = sites.string(id.as_bytes());
            let seen = repeats.entry(block).and_modify(|seen| *seen += 1).or_default();
            if *seen > 0 {
                block = sites.string(format!("{id} #{seen}").as_bytes());
            }
            for (number, count) in counts.iter().enumerate() {
                sites.budget.check()?;
                let (branch, count) = (sites.number(number), sites.count(count.0)?);
                sites.add(file, Item::Branch { line, block, branch, evaluated: true }, count);
            }
        }
        Ok(())
    }
}
