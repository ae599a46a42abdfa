use std::time::Duration;

use profdata_core::limits::{MAX_FRAMES_PER_BYTE, MAX_STACK_DEPTH};
use profdata_core::raw::{Dictionary, LabelKey, Shape, Tally};
use profdata_core::{Metadata, Metric, Mode, Period, Unit};

use super::MODE_COMMENT;
use super::locations::{Locations, Strings, Tables};
use super::wire::{self, Broken, Value};
use crate::error::{Fault, Place};
use crate::load::Reading;

/// The format has no magic number, so the first fields must look right and not be text.
pub fn recognises(head: &[u8]) -> bool {
    let mut rest = head;
    let fields = std::iter::from_fn(|| wire::field(&mut rest)).take(3);
    let fitting: Vec<bool> = fields.map(|(number, value)| fits(number, value)).collect();
    let is_binary = head.iter().any(|&byte| byte < b'\t');
    !fitting.is_empty() && !fitting.contains(&false) && is_binary
}

fn fits(number: u64, value: Value) -> bool {
    matches!(
        (number, value),
        (1..=6 | 11 | 13, Value::Bytes(_)) | (7..=10 | 12..=15, Value::Number(_))
    )
}

/// The top-level fields, which may come in any order.
#[derive(Default)]
struct Parts<'a> {
    sample_types: Vec<&'a [u8]>,
    samples: Vec<&'a [u8]>,
    tables: Tables<'a>,
    strings: Vec<&'a [u8]>,
    drop_frames: u64,
    start: u64,
    duration: u64,
    period_type: &'a [u8],
    period: u64,
    comments: Vec<u64>,
    default_sample_type: u64,
}

impl<'a> Parts<'a> {
    fn split(file: &'a [u8]) -> Result<Parts<'a>, Broken<'a>> {
        let mut parts = Parts { period_type: &file[..0], ..Parts::default() };
        wire::fields(file, |number, value| {
            match (number, value) {
                (1, Value::Bytes(message)) => parts.sample_types.push(message),
                (2, Value::Bytes(message)) => parts.samples.push(message),
                (3, Value::Bytes(message)) => parts.tables.mappings.push(message),
                (4, Value::Bytes(message)) => parts.tables.locations.push(message),
                (5, Value::Bytes(message)) => parts.tables.functions.push(message),
                (6, Value::Bytes(text)) => parts.strings.push(text),
                (7, Value::Number(index)) => parts.drop_frames = index,
                (9, Value::Number(_)) if parts.start != 0 => {
                    return Err(Broken::at(file, "it is several profiles joined end to end"));
                }
                (9, Value::Number(nanoseconds)) => parts.start = nanoseconds,
                (10, Value::Number(nanoseconds)) => parts.duration = nanoseconds,
                (11, Value::Bytes(message)) => parts.period_type = message,
                (12, Value::Number(period)) => parts.period = period,
                (13, _) => wire::repeated(value, file, |index| {
                    parts.comments.push(index);
                    Ok(())
                })?,
                (14, Value::Number(index)) => parts.default_sample_type = index,
                (16.., _) | (8 | 15, Value::Number(_)) => {}
                _ => return Err(Broken::at(file, format!("field {number} has the wrong type"))),
            }
            Ok(())
        })?;
        if parts.strings.first().is_none_or(|first| !first.is_empty()) {
            let reason = "it has no string table that begins with the empty string";
            return Err(Broken::at(&file[file.len()..], reason));
        }
        Ok(parts)
    }
}

pub fn read(file: &[u8], reading: &mut Reading) -> Result<(), Fault> {
    let mode = read_run(file, reading).map_err(|Broken(place, reason)| {
        Fault::Invalid(Place::Byte((place.as_ptr().addr() - file.as_ptr().addr()) as u64), reason)
    })?;
    Ok(reading.input.end_run(mode)?)
}

fn read_run<'a>(file: &'a [u8], reading: &mut Reading) -> Result<Mode, Broken<'a>> {
    let mut parts = Parts::split(file)?;
    let mut strings = Strings::new(std::mem::take(&mut parts.strings));
    let metrics = metrics(&parts, &strings)?;
    let comments = parts.comments.iter().map(|&index| strings.text(index, file));
    let comments: Vec<String> = comments.collect::<Result<_, _>>()?;

    let stated = comments.iter().find_map(|text| text.strip_prefix(MODE_COMMENT)?.parse().ok());
    let is_cpu = metrics.iter().any(|metric| metric.name() == "cpu" && metric.unit().is_time());
    let mode = (stated.filter(|mode: &Mode| mode.shape() == Shape::Tree && *mode != Mode::Stacks))
        .or(is_cpu.then_some(Mode::TimeFlame).filter(|_| stated.is_none()))
        .or(reading.named_tree_mode())
        .unwrap_or(Mode::Stacks);

    let (dictionary, tally) = reading.input.begin_run(mode);
    for metric in &metrics {
        tally.column(metric);
    }
    describe_run(file, &parts, &strings, &metrics, &mut tally.metadata)?;
    let locations = Locations::read(&parts.tables, &mut strings, dictionary)?;
    let most_frames = MAX_STACK_DEPTH + MAX_FRAMES_PER_BYTE * file.len();
    add_samples(&parts, most_frames, &locations, &mut strings, dictionary, tally)?;

    reading.lose_if(locations.dropped_addresses, "the addresses of frames that have a symbol");
    reading.lose_if(comments.len() > usize::from(stated.is_some()), "pprof's comments");
    reading.lose_if(parts.drop_frames != 0, "pprof's pattern of frames to drop");
    Ok(mode)
}

fn metrics<'a>(parts: &Parts<'a>, strings: &Strings<'a>) -> Result<Vec<Metric>, Broken<'a>> {
    let mut names = hashbrown::HashSet::new();
    let mut metrics = Vec::new();
    for &message in &parts.sample_types {
        let [name, unit] = wire::numbers(message)?;
        let (name, unit) = (strings.text(name, message)?, strings.text(unit, message)?);
        if !names.insert(name.clone()) {
            return Err(Broken::at(message, format!("two sample types are named {name:?}")));
        }
        metrics.push(Metric::new(name, Unit::new(&unit)));
    }
    Ok(if metrics.is_empty() { Mode::Stacks.standard_metrics() } else { metrics })
}

fn describe_run<'a>(
    file: &'a [u8],
    parts: &Parts<'a>,
    strings: &Strings<'a>,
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
        let [kind, unit] = wire::numbers(message)?;
        let (kind, unit) = (strings.text(kind, message)?, strings.text(unit, message)?);
        metadata.set_period(Period::new(parts.period.cast_signed(), kind, unit));
    }
    Ok(())
}

fn add_samples<'a>(
    parts: &Parts<'a>,
    mut frames_left: usize,
    locations: &Locations,
    strings: &mut Strings<'a>,
    dictionary: &mut Dictionary,
    tally: &mut Tally,
) -> Result<(), Broken<'a>> {
    let (mut stack, mut values, mut labels) = (Vec::new(), Vec::new(), Vec::new());
    for &sample in &parts.samples {
        stack.clear();
        values.clear();
        labels.clear();
        wire::fields(sample, |number, value| match (number, value) {
            (1, _) => wire::repeated(
                value,
                sample,
                #[inline(always)]
                |id| locations.push_frames(id, sample, &mut stack),
            ),
            (2, _) => wire::repeated(value, sample, |value| {
                values.push(value.cast_signed());
                Ok(())
            }),
            (3, Value::Bytes(message)) => {
                labels.push(label(message, strings, dictionary)?);
                Ok(())
            }
            (3, _) => Err(Broken::at(sample, "a sample's label is not a message")),
            _ => Ok(()),
        })?;
        frames_left = frames_left.checked_sub(stack.len()).ok_or_else(|| {
            Broken::at(
                sample,
                format!(
                    "its stacks are past the limit of {MAX_FRAMES_PER_BYTE} frames for each byte"
                ),
            )
        })?;
        let types = parts.sample_types.len();
        if values.len() != types {
            let reason = format!("a sample has {} values for {types} sample types", values.len());
            return Err(Broken::at(sample, reason));
        }
        let (node, labels) = (dictionary.stack(&stack), dictionary.label_set(&mut labels));
        tally.add_row(dictionary.tree_row(node, labels), values.iter().copied());
    }
    Ok(())
}

fn label<'a>(
    message: &'a [u8],
    strings: &mut Strings<'a>,
    dictionary: &mut Dictionary,
) -> Result<LabelKey, Broken<'a>> {
    let [key, text, number, unit] = wire::numbers(message)?;
    let is_number = text == 0 && (number != 0 || unit != 0);
    Ok(LabelKey {
        key: strings.intern(key, message, dictionary)?,
        text: strings.intern(if is_number { unit } else { text }, message, dictionary)?,
        number: is_number.then_some(number.cast_signed()),
    })
}
