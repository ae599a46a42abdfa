use std::io::{self, Write};

use flate2::Compression;
use flate2::write::GzEncoder;
use hashbrown::HashMap;
use profdata_core::raw::{FrameId, FrameKey, Keys, LabelKey, StrId};
use profdata_core::{MergeRule, ProfileData, Unit};
use prost::Message;

use super::{MODE_COMMENT, proto};
use crate::export::Losses;
use crate::formats::address::is_library;

/// All of a file but its samples. Messages joined end to end are one message, so the samples are
/// written as they are made, and these tables after them.
pub struct Tables<'a> {
    keys: &'a Keys,
    pub message: proto::Profile,
    /// Each metric's values, in a unit without decimals.
    columns: Vec<Vec<i64>>,
    locations: HashMap<Vec<FrameId>, u32>,
    functions: HashMap<(StrId, StrId, StrId, u32), u32>,
}

pub fn write(profile: &ProfileData, out: &mut dyn Write, losses: &mut Losses) -> io::Result<()> {
    losses.add_runs(profile);
    let mut tables = Tables::new(profile, losses);
    let mut out =
        io::BufWriter::with_capacity(1 << 16, GzEncoder::new(out, Compression::default()));
    // The sample types go first, so that the file can be recognised by its start.
    let sample_types = std::mem::take(&mut tables.message.sample_types);
    out.write_all(&proto::Profile { sample_types, ..Default::default() }.encode_to_vec())?;
    for row in 0..tables.keys.rows.tree.len() {
        let samples = vec![tables.sample(row, losses)];
        out.write_all(&proto::Profile { samples, ..Default::default() }.encode_to_vec())?;
    }
    out.write_all(&tables.message.encode_to_vec())?;
    out.into_inner()?.finish().map(drop)
}

/// pprof has no decimals. Times move to nanoseconds if that holds them; the rest is rounded.
fn in_whole_units(unit: &Unit, values: &[i64]) -> (Unit, Vec<i64>, bool) {
    let factor = unit.factor_to(&Unit::NANOSECONDS).filter(|_| unit.decimals() > 0);
    let scaled = |factor| values.iter().map(|&value| value.checked_mul(factor as i64)).collect();
    if let Some(nanoseconds) = factor.and_then(scaled) {
        return (Unit::NANOSECONDS, nanoseconds, false);
    }
    let divisor = 10i64.pow(unit.decimals().into());
    let whole = values.iter().map(|value| value / divisor + value % divisor * 2 / divisor);
    (unit.clone(), whole.collect(), values.iter().any(|value| value % divisor != 0))
}

fn label(label: &LabelKey) -> proto::Label {
    let (key, text) = (label.key.0, label.text.0);
    match label.number {
        Some(number) => proto::Label { key, text: 0, number, unit: text },
        None => proto::Label { key, text, number: 0, unit: 0 },
    }
}

impl<'a> Tables<'a> {
    pub fn new(profile: &'a ProfileData, losses: &mut Losses) -> Tables<'a> {
        let (keys, metadata) = (&*profile.raw().keys, profile.metadata());
        let mappings = (0..).zip(&keys.modules).skip(1).map(|(id, module)| proto::Mapping {
            id,
            start: module.start,
            limit: module.limit,
            file_offset: module.file_offset,
            path: module.path.0,
            build_id: module.build_id.0,
            has_functions: module.limit == 0,
        });
        // pprof takes the first mapping for the executable that is named on its command line.
        let mut mappings = Vec::from_iter(mappings);
        mappings.sort_by_key(|mapping| {
            let path = &keys.strings[StrId(mapping.path)];
            path.is_empty() || path.starts_with('[') || is_library(path)
        });
        let duration = metadata.duration().unwrap_or_default().as_nanos();
        let message = proto::Profile {
            strings: keys.strings.iter().map(str::to_owned).collect(),
            mappings,
            start: metadata.start_nanos().unwrap_or(0),
            duration: duration.try_into().unwrap_or(i64::MAX),
            ..Default::default()
        };
        let (columns, locations, functions) = Default::default();
        let mut tables = Tables { keys, message, columns, locations, functions };
        losses.add_value_types(keys);
        tables.add_metrics(profile, losses);
        // pprof cannot merge a file that has no period type.
        let period = metadata.period().map(|period| (period.value(), period.kind(), period.unit()));
        let (period, kind, unit) = period.unwrap_or_default();
        tables.message.period = period;
        tables.message.period_type = Some(tables.value_type(kind, unit));
        tables.message.comments = vec![tables.string(&format!("{MODE_COMMENT}{}", profile.mode()))];
        tables
    }

    fn add_metrics(&mut self, profile: &ProfileData, losses: &mut Losses) {
        let mut rules = profile.metrics().iter().map(|metric| metric.rule());
        losses.add_if(rules.any(|rule| rule != MergeRule::Sum), "the metrics' merge rules");
        for (metric, values) in profile.metrics().iter().zip(&profile.raw().columns) {
            let (unit, values, rounded) = in_whole_units(metric.unit(), values);
            losses
                .add_if(rounded, &format!("the fractions of {}, which are rounded", metric.name()));
            let sample_type = self.value_type(metric.name(), unit.name());
            self.message.sample_types.push(sample_type);
            self.columns.push(values);
        }
        let default = profile.default_metric_index().map(|at| self.message.sample_types[at].name);
        self.message.default_sample_type = default.unwrap_or(0);
    }

    pub fn sample(&mut self, row: usize, losses: &mut Losses) -> proto::Sample {
        let (keys, (node, labels)) = (self.keys, self.keys.rows.tree[row]);
        let frames: Vec<FrameId> = keys.frames_of(node).collect();
        // A location is some inlined frames and their caller, all in one mapping.
        let frame = |id: &FrameId| keys.frames.get(*id);
        let calls = frames.chunk_by(|a, b| frame(a).inlined && frame(a).module == frame(b).module);
        let is_cut = calls.clone().any(|frames| frame(&frames[frames.len() - 1]).inlined);
        losses.add_if(is_cut, "which calls were inlined from another module");
        proto::Sample {
            locations: calls.map(|frames| self.location(frames)).collect(),
            values: self.columns.iter().map(|values| values[row]).collect(),
            labels: keys.label_sets[labels.index()].iter().map(label).collect(),
        }
    }

    fn string(&mut self, text: &str) -> u32 {
        if text.is_empty() {
            return 0;
        }
        self.message.strings.push(text.to_owned());
        self.message.strings.len() as u32 - 1
    }

    fn value_type(&mut self, name: &str, unit: &str) -> proto::ValueType {
        proto::ValueType { name: self.string(name), unit: self.string(unit) }
    }

    /// The location of some inlined frames and the frame that they are inlined into.
    fn location(&mut self, frames: &[FrameId]) -> u32 {
        if let Some(&id) = self.locations.get(frames) {
            return id;
        }
        let keys = self.keys;
        let outer = keys.frames.get(frames[frames.len() - 1]);
        let only_address = frames.len() == 1
            && outer.address != 0
            && outer.file.0 == 0
            && keys.strings[outer.name] == format!("{:#x}", outer.address);
        let lines = frames.iter().filter(|_| !only_address).map(|frame| {
            let frame = &keys.frames.get(*frame);
            proto::Line { function: self.function(frame), line: frame.line, column: frame.column }
        });
        let (lines, id) = (lines.collect(), self.locations.len() as u32 + 1);
        let location =
            proto::Location { id, mapping: outer.module.0, address: outer.address, lines };
        self.message.locations.push(location);
        self.locations.insert(frames.to_vec(), id);
        id
    }

    fn function(&mut self, frame: &FrameKey) -> u32 {
        let FrameKey { name, system_name, file, start_line, .. } = *frame;
        let functions = &mut self.message.functions;
        *self.functions.entry((name, system_name, file, start_line)).or_insert_with(|| {
            let id = functions.len() as u32 + 1;
            let system_name = if system_name.0 == 0 { name.0 } else { system_name.0 };
            functions.push(proto::Function {
                id,
                name: name.0,
                system_name,
                file: file.0,
                start_line,
            });
            id
        })
    }
}
