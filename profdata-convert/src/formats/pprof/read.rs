use std::time::Duration;

use profdata_core::limits::MAX_METRIC_TEXT_BYTES;
use profdata_core::{Metadata, Metric, Mode, Period};

use super::MODE_COMMENT;
use super::locations::{Locations, Strings, Tables};
use super::prune::Pruner;
use super::samples::Samples;
use super::units::convertible;
use crate::error::Place;
use crate::formats::protobuf::{self, Broken, Value};
use crate::formats::symbolizer::Symbolizer;
use crate::reader::{Fault, MemoryBudget, Reading, Reservation};

/// The format has no magic number, so the first fields must look right and not be text.
pub fn recognises(head: &[u8]) -> bool {
    let mut rest = head;
    let fields = std::iter::from_fn(|| protobuf::field(&mut rest)).take(3);
    let fitting: Vec<bool> = fields.map(|(number, value)| fits(number, value)).collect();
    !fitting.is_empty() && !fitting.contains(&false) && head.iter().any(|&byte| byte < b'\t')
}

fn fits(number: u64, value: Value) -> bool {
    matches!(
        (number, value),
        (1..=6 | 11 | 13, Value::Bytes(_)) | (7..=10 | 12..=15, Value::Number(_))
    )
}

const SLICE: usize = size_of::<&[u8]>();
/// The memory budget is checked after at most this many fields.
const FIELDS_AT_ONCE: usize = 1 << 10;

/// About the memory that reading `count` top-level fields of one number will take, which have
/// `length` bytes in all.
fn cost(number: u64, count: usize, length: usize) -> usize {
    match number {
        1 => count * 4 * MAX_METRIC_TEXT_BYTES,
        2 => count * SLICE,
        3 => count * 8 * SLICE,
        4 | 5 => count * 2 * SLICE + length,
        6 => count * 4 * SLICE + length.saturating_mul(2),
        13 => length.saturating_mul(2 * SLICE),
        _ => 0,
    }
}

/// The top-level fields, which may come in any order.
#[derive(Default)]
struct Parts<'a> {
    sample_types: Vec<&'a [u8]>,
    samples: Vec<&'a [u8]>,
    tables: Tables<'a>,
    strings: Vec<&'a [u8]>,
    drop_frames: u64,
    keep_frames: u64,
    start: u64,
    duration: u64,
    period_type: &'a [u8],
    period: u64,
    comments: Vec<u64>,
    default_sample_type: u64,
    reserved: Reservation,
}

impl<'a> Parts<'a> {
    fn split(file: &'a [u8], budget: &MemoryBudget) -> Result<Parts<'a>, Broken<'a>> {
        let mut parts = Parts { period_type: &file[..0], ..Parts::default() };
        let (mut rest, mut longest, mut uncounted) = (file, 0, 0usize);
        while !rest.is_empty() {
            let (number, value) = protobuf::whole_field(&mut rest)?;
            let length = if let Value::Bytes(bytes) = value { bytes.len() } else { 1 };
            // Samples and locations are decoded one at a time, so only the longest counts in full.
            if matches!(number, 2 | 4) && length > longest {
                /// Two bytes may be a label or an inlined frame.
                const DECODED: usize = 40;
                let more = length - std::mem::replace(&mut longest, length);
                uncounted = uncounted.saturating_add(more.saturating_mul(DECODED));
            }
            // Counted in batches, since the total is thread-local and fields are many.
            uncounted = uncounted.saturating_add(cost(number, 1, length));
            if uncounted >= 1 << 16 {
                parts.reserved.add(std::mem::take(&mut uncounted));
                budget.check().map_err(|reason| Broken::at(file, reason))?;
            }
            match (number, value) {
                (1..=6, Value::Bytes(first)) => {
                    let list = match number {
                        1 => &mut parts.sample_types,
                        2 => &mut parts.samples,
                        3 => &mut parts.tables.mappings,
                        4 => &mut parts.tables.locations,
                        5 => &mut parts.tables.functions,
                        _ => &mut parts.strings,
                    };
                    if list.is_empty() && matches!(number, 2 | 4..) {
                        list.reserve(FIELDS_AT_ONCE.min(rest.len() / 8));
                    }
                    list.push(first);
                    // Most fields are short, and follow one of their own kind.
                    let (count, length) = (list.len(), rest.len());
                    while list.len() - count < FIELDS_AT_ONCE
                        && let Some(next) = protobuf::leading_bytes(&mut rest, number as u8)
                    {
                        list.push(next);
                    }
                    let count = list.len() - count;
                    uncounted += cost(number, count, length - rest.len() - 2 * count);
                }
                (7, Value::Number(index)) => parts.drop_frames = index,
                (8, Value::Number(index)) => parts.keep_frames = index,
                (9, Value::Number(_)) if parts.start != 0 => {
                    return Err(Broken::at(file, "it is several profiles joined end to end"));
                }
                (9, Value::Number(nanoseconds)) => parts.start = nanoseconds,
                (10, Value::Number(nanoseconds)) => parts.duration = nanoseconds,
                (11, Value::Bytes(message)) => parts.period_type = message,
                (12, Value::Number(period)) => parts.period = period,
                (13, _) => protobuf::repeated(value, file, |index| {
                    parts.comments.push(index);
                    Ok(())
                })?,
                (14, Value::Number(index)) => parts.default_sample_type = index,
                (16.., _) | (15, Value::Number(_)) => {}
                _ => return Err(Broken::at(file, format!("field {number} has the wrong type"))),
            }
        }
        parts.reserved.add(uncounted);
        budget.check().map_err(|reason| Broken::at(file, reason))?;
        if parts.strings.first().is_none_or(|first| !first.is_empty()) {
            let reason = "it has no string table that begins with the empty string";
            return Err(Broken::at(&file[file.len()..], reason));
        }
        Ok(parts)
    }
}

pub fn read(file: &[u8], reading: &mut Reading) -> Result<(), Fault> {
    read_run(file, reading).map_err(|Broken(place, reason)| {
        Fault::Invalid(Place::Byte(protobuf::offset_in(file, place) as u64), reason)
    })
}

fn read_run<'a>(file: &'a [u8], reading: &mut Reading) -> Result<(), Broken<'a>> {
    let mut parts = Parts::split(file, reading.budget())?;
    let strings = Strings(std::mem::take(&mut parts.strings));
    let (metrics, factors) = metrics(&parts, &strings)?;
    let comments = parts.comments.iter().map(|&index| strings.get(index, file));
    let comments: Vec<&[u8]> = comments.collect::<Result<_, _>>()?;

    let stated = comments.iter().find_map(|text| {
        let name = text.strip_prefix(MODE_COMMENT.as_bytes())?;
        Mode::ALL.iter().copied().find(|mode| mode.name().as_bytes() == name)
    });
    let mode = mode_of(stated, &metrics, reading);

    let (drop, keep) =
        (strings.get(parts.drop_frames, file)?, strings.get(parts.keep_frames, file)?);
    // pprof too goes on without a pattern that it cannot compile.
    let mut pruner = Pruner::new(drop, keep).unwrap_or_else(|reason| {
        reading.warn(format!("its drop_frames and keep_frames are not applied: {reason}"));
        None
    });

    let mut symbolizer = Symbolizer::new(reading);
    let (budget, run) = (reading.budget(), &mut reading.run(mode));
    for metric in &metrics {
        run.metric(metric);
    }
    describe_run(file, &parts, &strings, &metrics, run.metadata())?;
    let strings = Strings(run.strings(&strings.0));
    let locations =
        Locations::read(&parts.tables, &strings, pruner.as_mut(), &mut symbolizer, run)?;
    let met_address = pruner.as_ref().is_some_and(|pruner| pruner.met_address);
    let pruner = pruner.filter(Pruner::has_matched);
    let samples = Samples {
        locations: &locations,
        pruner: pruner.as_ref(),
        strings: &strings,
        factors: &factors,
        file,
        budget,
    };
    samples.add(&parts.samples, run)?;

    symbolizer.finish(reading);
    reading.lose_if(locations.dropped_addresses, "the addresses of frames that have a symbol");
    reading.lose_if(comments.len() > usize::from(stated.is_some()), "pprof's comments");
    reading.lose_if(pruner.is_some(), "the frames that pprof's drop_frames matches");
    reading.lose_if(met_address, "pprof's drop_frames, for frames that have no symbol yet");
    Ok(())
}

/// `stated` is the mode that one of our own files names.
pub fn mode_of(stated: Option<Mode>, metrics: &[Metric], reading: &Reading) -> Mode {
    let is_cpu = metrics.iter().any(|metric| metric.name() == "cpu" && metric.unit().is_time());
    (stated.filter(|mode| mode.is_call_tree() && *mode != Mode::Stacks))
        .or(is_cpu.then_some(Mode::TimeFlame).filter(|_| stated.is_none()))
        .or(reading.named_tree_mode())
        .unwrap_or(Mode::Stacks)
}

/// The metrics, and what turns each sample type's values into its metric's unit.
fn metrics<'a>(
    parts: &Parts<'a>,
    strings: &Strings<&[u8]>,
) -> Result<(Vec<Metric>, Vec<i64>), Broken<'a>> {
    let mut names = hashbrown::HashSet::new();
    let (mut metrics, mut factors) = (Vec::new(), Vec::new());
    for &message in &parts.sample_types {
        let [name, unit] = protobuf::numbers(message)?;
        let (name, unit) = (strings.text(name, message)?, strings.text(unit, message)?);
        if !names.insert(name.clone()) {
            return Err(Broken::at(message, format!("two sample types are named {name:?}")));
        }
        let (unit, factor) = convertible(&unit);
        metrics.push(Metric::new(name, unit));
        factors.push(factor);
    }
    Ok((if metrics.is_empty() { Mode::Stacks.standard_metrics() } else { metrics }, factors))
}

fn describe_run<'a>(
    file: &'a [u8],
    parts: &Parts<'a>,
    strings: &Strings<&[u8]>,
    metrics: &[Metric],
    metadata: &mut Metadata,
) -> Result<(), Broken<'a>> {
    let named = strings.text(parts.default_sample_type, file)?;
    if let Some(default) = metrics.iter().find(|metric| metric.name() == named).or(metrics.last()) {
        metadata.set_default_metric(default.name());
    }
    if parts.start != 0 {
        metadata.set_start_nanos(parts.start.cast_signed());
    }
    if parts.duration.cast_signed() > 0 {
        metadata.set_duration(Duration::from_nanos(parts.duration));
    }
    if parts.period != 0 || !parts.period_type.is_empty() {
        let message = parts.period_type;
        let [kind, unit] = protobuf::numbers(message)?;
        let (kind, unit) = (strings.text(kind, message)?, strings.text(unit, message)?);
        let (period, (base, factor)) = (parts.period.cast_signed(), convertible(&unit));
        metadata.set_period(match period.checked_mul(factor).filter(|_| factor > 1) {
            Some(period) => Period::new(period, kind, base.name()),
            None => Period::new(period, kind, unit),
        });
    }
    Ok(())
}
