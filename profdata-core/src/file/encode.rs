//! Turns a profile or a pack into a record's body.

use std::ops::Range;

use serde::Serialize;

use super::{codec, tree_coding, wire};
use crate::keys::{Edge, Item, Keys, Kind, Listing, Sites};
use crate::mode::Shape;
use crate::model::{Profile, RunNames};
use crate::{MergeRule, Metadata, Metric, Mode, Pack};

/// A pack starts a new record after this many bytes of runs, since a reader holds a whole body in
/// memory.
const FULL_BODY_BYTES: usize = 8 << 20;
/// Each record repeats the keys, so where those are large it holds more runs, up to this.
const LARGE_BODY_BYTES: usize = 256 << 20;

/// A record's sections, before compression.
#[derive(Clone)]
pub struct Body {
    pub mode: Mode,
    pub bytes: Vec<u8>,
}

impl Body {
    fn section(&mut self, tag: u32, content: &impl Serialize) {
        let mut payload = Vec::new();
        codec::append(&mut payload, content);
        let is_required = tag != wire::ESTIMATES;
        // The same bytes as a `wire::Section`, without serde visiting each byte of the payload.
        codec::append(&mut self.bytes, &(tag, is_required, payload.len() as u64));
        self.bytes.extend(payload);
    }

    /// Says which of the runs, in the order of their sections, have estimated stacks.
    fn estimates(&mut self, are_estimated: &[bool]) {
        let runs = (0..).zip(are_estimated).filter_map(|(at, is)| is.then_some(at));
        let run_gaps = Vec::from_iter(gaps(runs));
        if !run_gaps.is_empty() {
            self.section(wire::ESTIMATES, &wire::Estimates { run_gaps });
        }
    }

    pub fn of_profile(profile: &Profile) -> Body {
        let mut body = Body::with_keys(profile, &[]);
        let run = wire::Run {
            source: None,
            metadata: metadata(&profile.metadata),
            row_gaps: vec![0; profile.keys.rows.len()],
            columns: profile
                .columns
                .iter()
                .enumerate()
                .map(|(at, each)| column(at, each.iter().copied()))
                .collect(),
        };
        body.section(wire::RUN, &run);
        body.estimates(&[profile.metadata.has_estimated_paths()]);
        body
    }

    /// As many bodies as the runs need, each with all the keys. A pack of counters also declares
    /// those of `earlier` that it lacks.
    pub fn of_pack<'a>(pack: &'a Pack, earlier: &[&Metric]) -> impl Iterator<Item = Body> + 'a {
        let merged = pack.merged.raw();
        let keys =
            Body::with_keys(merged, if merged.mode.metrics_are_rows() { earlier } else { &[] });
        let full = FULL_BODY_BYTES.max(keys.bytes.len().saturating_mul(16).min(LARGE_BODY_BYTES));
        let full = keys.bytes.len() + full;
        let names = RunNames::new(pack.runs.iter().map(|run| run.source()));
        let mut runs = pack.runs.iter().peekable();
        std::iter::from_fn(move || {
            runs.peek()?;
            let (mut body, mut are_estimated) = (keys.clone(), Vec::new());
            let mut listings = Listings::default();
            while let Some(run) = runs.next_if(|_| body.bytes.len() + listings.bytes < full) {
                run.listed.iter().for_each(|listed| listings.add(listed));
                are_estimated.push(run.metadata.has_estimated_paths());
                let columns = run.metrics.iter().enumerate();
                let source = names.short(&run.source);
                let run = wire::Run {
                    source: Some(&source),
                    metadata: metadata(&run.metadata),
                    row_gaps: gaps(run.grid.rows()).collect(),
                    columns: columns
                        .map(|(at, &metric)| column(metric, run.grid.column(at)))
                        .collect(),
                };
                body.section(wire::RUN, &run);
            }
            body.estimates(&are_estimated);
            if !listings.section.listing.is_empty() {
                body.section(wire::LISTINGS, &listings.section);
            }
            Some(body)
        })
    }

    fn with_keys(profile: &Profile, earlier: &[&Metric]) -> Body {
        let keys = &*profile.keys;
        let mut body = Body { mode: profile.mode, bytes: Vec::new() };
        let lengths = keys.strings.iter().skip(1).map(|text| text.len() as u32).collect();
        body.section(wire::STRINGS, &wire::Strings { lengths, text: keys.strings.joined() });
        body.section(wire::METRICS, &metrics(profile, earlier));
        match profile.mode.shape() {
            Shape::Table => body.section(wire::TABLE, &table(keys)),
            Shape::Coverage => body.coverage(&keys.rows.coverage),
            Shape::Tree => {
                body.section(wire::FRAMES, &frames(keys));
                body.section(wire::LABELS, &labels(keys));
                body.section(wire::TREE, &tree_coding::encode(keys));
                if !keys.rows.edges.is_empty() {
                    body.section(wire::EDGES, &edges(&keys.rows.edges));
                }
            }
        }
        body
    }

    /// Uses the older section where it will do, so that earlier releases read the record.
    fn coverage(&mut self, sites: &Sites) {
        let sources = sites.by_file().map(|rows| source(sites, rows));
        if sites.has(Kind::Fact) || (sites.has(Kind::Function) && sites.has(Kind::FunctionLines)) {
            self.section(wire::SOURCES, &wire::Sources { files: sources.collect() });
        } else {
            let files = sources.map(|source| source.file).collect();
            self.section(wire::COVERAGE, &wire::Coverage { files });
        }
    }
}

/// Interns the listings of a record's runs.
#[derive(Default)]
struct Listings<'a> {
    section: wire::Listings,
    numbers: hashbrown::HashMap<&'a Listing, u32>,
    bytes: usize,
}

impl<'a> Listings<'a> {
    fn add(&mut self, listed: &'a Listing) {
        let wire::Listings { listings, listing } = &mut self.section;
        listing.push(*self.numbers.entry(listed).or_insert_with(|| {
            listings.push(steps(listed.0.iter().flat_map(|rows| [rows.start, rows.end])));
            self.bytes += 4 * listed.0.len();
            listings.len() as u32 - 1
        }));
    }
}

/// Delta-encodes a strictly ascending list: each item less the one before, less 1.
pub fn gaps(ascending: impl Iterator<Item = u32>) -> impl Iterator<Item = u32> {
    ascending.scan(0, |next, value| Some(value - std::mem::replace(next, value + 1)))
}

/// Delta-encodes an ascending list.
fn steps(ascending: impl Iterator<Item = u32>) -> Vec<u32> {
    ascending.scan(0, |last, value| Some(value - std::mem::replace(last, value))).collect()
}

fn metrics<'a>(profile: &'a Profile, earlier: &[&'a Metric]) -> wire::Metrics<'a> {
    fn names(names: &[String]) -> Vec<&str> {
        names.iter().map(String::as_str).collect()
    }
    let own = profile.metrics.iter().filter(|_| !earlier.is_empty());
    let own = hashbrown::HashSet::<&str>::from_iter(own.map(Metric::name));
    let unused = earlier.iter().filter(|each| !own.contains(each.name())).map(|&each| (each, &0));
    let metrics =
        profile.metrics.iter().zip(&profile.ranks).chain(unused).map(|(metric, &rank)| {
            wire::Metric {
                name: &metric.name,
                base_unit: &metric.unit.base,
                scale: metric.unit.scale,
                rule: match metric.rule {
                    MergeRule::Sum => wire::Rule::Sum,
                    MergeRule::Max => wire::Rule::Max,
                    MergeRule::Min => wire::Rule::Min,
                },
                group: &metric.group,
                rank,
            }
        });
    let ratios = profile.ratios.iter().map(|ratio| wire::Ratio {
        name: &ratio.name,
        numerator: names(&ratio.numerator),
        denominator: names(&ratio.denominator),
        percent: ratio.percent,
    });
    wire::Metrics { metrics: metrics.collect(), ratios: ratios.collect() }
}

fn table(keys: &Keys) -> wire::Table {
    let rows = &keys.rows.table;
    wire::Table {
        first_steps: steps(rows.iter().map(|key| key[0].0)),
        second: rows.iter().map(|key| key[1].0).collect(),
    }
}

fn frames(keys: &Keys) -> wire::Frames {
    let modules = keys.modules[1..].iter().map(|module| wire::Module {
        path: module.path.0,
        build_id: module.build_id.0,
        start: module.start,
        limit: module.limit,
        file_offset: module.file_offset,
    });
    let frames = || keys.frames.iter().skip(1);
    wire::Frames {
        modules: modules.collect(),
        name_steps: steps(frames().map(|frame| frame.name.0)),
        system_name: frames().map(|frame| frame.system_name.0).collect(),
        file: frames().map(|frame| frame.file.0).collect(),
        start_line: frames().map(|frame| frame.start_line).collect(),
        line_offset: frames()
            .map(|each| i64::from(each.line) - i64::from(each.start_line))
            .collect(),
        column: frames().map(|frame| frame.column).collect(),
        module: frames().map(|frame| frame.module.0).collect(),
        address: frames().map(|frame| frame.address).collect(),
        flags: (frames())
            .map(|f| {
                (u8::from(f.inlined) * wire::INLINED) | (u8::from(f.value_type) * wire::VALUE_TYPE)
            })
            .collect(),
    }
}

fn labels(keys: &Keys) -> wire::Labels {
    let sets = keys.label_sets[1..].iter().map(|set| {
        set.iter().map(|l| wire::Label { key: l.key.0, text: l.text.0, number: l.number }).collect()
    });
    wire::Labels { sets: sets.collect() }
}

fn edges(edges: &[Edge]) -> wire::Edges {
    wire::Edges {
        caller_steps: steps(edges.iter().map(|edge| edge.caller.map_or(0, |frame| frame.0 + 1))),
        callee: edges.iter().map(|edge| edge.callee.0).collect(),
        label_set: edges.iter().map(|edge| edge.labels.0).collect(),
    }
}

fn source(sites: &Sites, rows: Range<usize>) -> wire::Source {
    let path = sites.get(rows.start).file.0;
    let mut last = 0;
    let mut step = |line: u32| i64::from(line) - i64::from(std::mem::replace(&mut last, line));
    let mut facts = Vec::new();
    let items = rows.filter_map(|row| {
        Some(match sites.get(row).item {
            Item::Line { line } => wire::Item::Line { line_step: step(line) },
            Item::Function { name } => wire::Item::Function { name: name.0 },
            Item::FunctionLines { name, line, end_line } => {
                wire::Item::FunctionLines { name: name.0, line, end_line }
            }
            Item::Branch { line, block, branch, evaluated } => wire::Item::Branch {
                line_step: step(line),
                block: block.0,
                branch: branch.0,
                evaluated,
            },
            Item::Span(span) => wire::Item::Span {
                line_step: step(span.line),
                column: span.column,
                end_line_offset: i64::from(span.end_line) - i64::from(span.line),
                end_column: span.end_column,
                statements: span.statements,
                covers_lines: span.covers_lines,
            },
            Item::Fact { line, fact, text } => {
                facts.push(wire::Fact { kind: fact as u32, line, text: text.0 });
                return None;
            }
        })
    });
    wire::Source { file: wire::File { path, items: items.collect() }, facts }
}

fn metadata(metadata: &Metadata) -> wire::Metadata<'_> {
    wire::Metadata {
        runs: metadata.runs,
        producers: metadata.producers().collect(),
        labels: metadata.labels().collect(),
        default_metric: metadata.origin.default_metric.as_deref(),
        start: metadata.start,
        duration: metadata.duration,
        period: (metadata.origin.period.as_ref()).map(|period| wire::Period {
            value: period.value,
            kind: &period.kind,
            unit: &period.unit,
        }),
    }
}

/// The greatest common divisor of the values, and at least 1.
pub fn common_factor(values: impl Iterator<Item = i64>) -> i64 {
    let mut divisor = 0;
    for mut rest in values.map(i64::unsigned_abs) {
        while rest != 0 && divisor != 1 {
            (divisor, rest) = (rest, divisor % rest);
        }
    }
    i64::try_from(divisor).unwrap_or(1).max(1)
}

fn column(metric: usize, values: impl Iterator<Item = i64> + Clone) -> wire::Column {
    let factor = common_factor(values.clone());
    let values = values.map(|value| value / factor).collect();
    wire::Column { metric: metric as u32, factor, values }
}
