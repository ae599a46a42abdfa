//! Turns a profile or a pack into a record's body.

use serde::Serialize;

use super::list::{gaps, steps, to_zigzag};
use super::wire::{self, Packed};
use super::{block_coding, codec, string_coding, tree_coding};
use crate::keys::{Edge, FrameColumns, Keys, Listing};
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
    pub is_one_run: bool,
    pub bytes: Vec<u8>,
    /// The payload of the blocks of coverage, if it is to be compressed by itself. It comes last.
    pub blocks: Vec<u8>,
}

impl Body {
    /// The two parts that are compressed apart. The second may be empty.
    pub fn into_parts(mut self) -> [Vec<u8>; 2] {
        if !self.blocks.is_empty() {
            self.bytes.extend(codec::section_head(wire::BLOCKS, self.blocks.len()));
        }
        [self.bytes, self.blocks]
    }

    fn section(&mut self, tag: u32, content: &impl Serialize) {
        let mut payload = Vec::new();
        codec::append(&mut payload, content);
        let required = tag != wire::ESTIMATES;
        codec::append(&mut self.bytes, &wire::Section { tag, required, payload: &payload });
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
        let (source, metadata, rows) = (None, metadata(&profile.metadata), profile.keys.rows.len());
        let run = match &profile.columns[..] {
            // Most rows of coverage were never reached, and a listing spares a merge those.
            [counts] if !body.blocks.is_empty() => {
                let listings = vec![vec![0, rows as u32]];
                body.section(wire::LISTINGS, &wire::Listings { listings, listing: vec![0] });
                let hits = (0..).zip(counts.iter().copied()).filter(|hit| hit.1 != 0);
                let row_gaps = gaps(hits.clone().map(|hit| hit.0)).collect();
                wire::Run {
                    source,
                    metadata,
                    row_gaps,
                    columns: vec![column(0, hits.map(|hit| hit.1))],
                }
            }
            all => {
                let columns = all.iter().enumerate().map(|(at, it)| column(at, it.iter().copied()));
                let row_gaps = Packed::new(&vec![0u8; rows]);
                wire::Run { source, metadata, row_gaps, columns: columns.collect() }
            }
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
        let key_bytes = keys.bytes.len() + keys.blocks.len();
        let full = FULL_BODY_BYTES.max(key_bytes.saturating_mul(16).min(LARGE_BODY_BYTES));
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
        let (keys, is_one_run) = (&*profile.keys, profile.metadata.runs == 1);
        let mut body =
            Body { mode: profile.mode, is_one_run, bytes: Vec::new(), blocks: Vec::new() };
        body.section(wire::METRICS, &metrics(profile, earlier));
        let strings = || string_coding::encode(keys.strings.iter().skip(1));
        match profile.mode.shape() {
            Shape::Table => {
                body.section(wire::STRINGS, &strings());
                body.section(wire::TABLE, &table(keys));
            }
            Shape::Coverage => {
                let block_coding::Encoded { strings, directory, blocks } =
                    block_coding::encode(keys);
                body.section(wire::STRINGS, &strings);
                body.section(wire::DIRECTORY, &directory);
                if directory.fingerprints.is_empty() {
                    body.section(wire::BLOCKS, &blocks);
                } else {
                    codec::append(&mut body.blocks, &blocks);
                }
            }
            Shape::Tree => {
                body.section(wire::STRINGS, &strings());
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
            listings.push(
                steps(listed.ranges.iter().flat_map(|rows| [rows.start, rows.end])).collect(),
            );
            self.bytes += 4 * listed.ranges.len();
            listings.len() as u32 - 1
        }));
    }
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

fn table(keys: &Keys) -> wire::Table<Packed<'static>> {
    let rows = &keys.rows.table;
    wire::Table {
        first_steps: steps(rows.iter().map(|key| key[0].0)).collect(),
        second: rows.iter().map(|key| key[1].0).collect(),
    }
}

fn frames(keys: &Keys) -> wire::Frames<Packed<'static>> {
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
        name_steps: steps(frames().map(|frame| frame.name.0)).collect(),
        system_name: frames().map(|frame| frame.system_name.0).collect(),
        file: frames().map(|frame| frame.file.0).collect(),
        start_line: frames().map(|frame| frame.start_line).collect(),
        line_offset: frames()
            .map(|each| to_zigzag(i64::from(each.line) - i64::from(each.start_line)))
            .collect(),
        column: frames().map(|frame| frame.column).collect(),
        module: frames().map(|frame| frame.module.0).collect(),
        address: frames().map(|frame| frame.address).collect(),
        flags: (frames())
            .map(|f| {
                (u32::from(f.inlined) * FrameColumns::INLINED)
                    | (u32::from(f.value_type) * FrameColumns::VALUE_TYPE)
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

fn edges(edges: &[Edge]) -> wire::Edges<Packed<'static>> {
    wire::Edges {
        caller_steps: steps(edges.iter().map(|edge| edge.caller.map_or(0, |frame| frame.0 + 1)))
            .collect(),
        callee: edges.iter().map(|edge| edge.callee.0).collect(),
        label_set: edges.iter().map(|edge| edge.labels.0).collect(),
    }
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
        while rest != 0 {
            (divisor, rest) = (rest, divisor % rest);
        }
        if divisor == 1 {
            break;
        }
    }
    i64::try_from(divisor).unwrap_or(1).max(1)
}

fn column(
    metric: usize,
    values: impl Iterator<Item = i64> + Clone,
) -> wire::Column<Packed<'static>> {
    let factor = common_factor(values.clone());
    // Division is slow, and most factors are 1.
    let values = values.map(|it| to_zigzag(if factor == 1 { it } else { it / factor })).collect();
    wire::Column { metric: metric as u32, factor, values }
}
