//! Adds messages to one run. Each sample type is a metric, and attributes are labels.

use std::collections::BTreeMap;
use std::time::Duration;

use profdata_core::limits::{MAX_FRAMES_PER_BYTE, MAX_METRIC_TEXT_BYTES, MAX_STACK_DEPTH};
use profdata_core::{Metric, Mode, Period};
use prost::Message;

use super::proto::{AnyValue, Dictionary, KeyValue, Location, Profile, ProfilesData, ValueType};
use super::{BUILD_IDS, MODE};
use crate::formats::address::Mapping;
use crate::formats::pprof::{convertible, line_number, mode_of, place_frames};
use crate::formats::symbolizer::{Image, Symbolizer};
use crate::reader::{
    Counted, FrameKey, LabelKey, Reading, RunBuilder, StackId, StrId, check_size, too_deep,
};

/// Each sample gets those of its resource and its profile too, so their number bounds the work.
const MOST_LABELS: usize = 256;

pub struct Batches<'a> {
    symbolizer: Symbolizer<'a>,
    mode: Option<Mode>,
    /// The labels that all resources so far have.
    common: Option<Vec<LabelKey>>,
    /// From the first start to the last end.
    times: Option<(u64, u64)>,
    longest: u64,
    lost: Lost,
}

#[derive(Default)]
struct Lost {
    times: bool,
    links: bool,
    values: bool,
}

fn entry<'t, T>(table: &'t [T], index: u32, what: &str) -> Result<&'t T, String> {
    table.get(index as usize).ok_or_else(|| format!("there is no {what} {index}"))
}

/// A message's dictionary, as the run's ids.
struct Tables<'m> {
    dictionary: &'m Dictionary,
    strings: Vec<StrId>,
    attributes: Vec<Option<LabelKey>>,
    /// Those that a sample has used.
    stacks: Vec<Option<StackId>>,
    locations: Vec<Option<Counted<Vec<u32>>>>,
    frames_left: usize,
}

impl<'a> Batches<'a> {
    pub fn new(reading: &Reading<'a>) -> Batches<'a> {
        let (mode, common, times, longest, lost) = Default::default();
        Batches { symbolizer: Symbolizer::new(reading), mode, common, times, longest, lost }
    }

    pub fn add(&mut self, message: &ProfilesData, reading: &mut Reading) -> Result<(), String> {
        let dictionary = message.dictionary.as_ref().ok_or("it has no dictionary")?;
        let scopes = || message.resource_profiles.iter().flat_map(|it| &it.scope_profiles);
        let mode = *self.mode.get_or_insert_with(|| {
            let attributes = scopes().flat_map(|it| &it.scope).flat_map(|it| &it.attributes);
            let stated = attributes
                .filter(|it| it.key == MODE)
                .find_map(|it| it.value.as_ref()?.string_value.as_ref()?.parse().ok());
            let profiles = scopes().flat_map(|it| &it.profiles);
            let metrics =
                profiles.filter_map(|it| metric(dictionary, it.sample_type.as_ref()).ok());
            mode_of(stated, &Vec::from_iter(metrics.map(|it| it.0)), reading)
        });
        let run = &mut reading.run(mode);
        let mut tables = Tables::new(dictionary, message.encoded_len(), run)?;
        for resource in &message.resource_profiles {
            let mut labels = Vec::new();
            for pair in resource.resource.iter().flat_map(|it| &it.attributes).take(MOST_LABELS + 1)
            {
                let label = tables.pair(pair, run)?;
                self.lost.values |= label.is_none();
                labels.extend(label);
            }
            self.common.get_or_insert_with(|| labels.clone()).retain(|it| labels.contains(it));
            for profile in resource.scope_profiles.iter().flat_map(|it| &it.profiles) {
                self.add_profile(profile, &labels, &mut tables, run)?;
            }
        }
        Ok(())
    }

    fn add_profile(
        &mut self,
        profile: &Profile,
        of_resource: &[LabelKey],
        tables: &mut Tables,
        run: &mut RunBuilder,
    ) -> Result<(), String> {
        let (wanted, factor) = metric(tables.dictionary, profile.sample_type.as_ref())?;
        let id = run.metric(&wanted);
        check_size(run.row_count(), run.metrics().len())?;
        if run.metrics().any(|it| it.name() == wanted.name() && it.unit() != wanted.unit()) {
            return Err(format!("the sample type {:?} has two units", wanted.name()));
        }
        self.describe(profile, tables.dictionary, run)?;
        let mut labels = Vec::new();
        for sample in &profile.samples {
            if of_resource.len() + profile.attribute_indices.len() + sample.attribute_indices.len()
                > MOST_LABELS
            {
                return Err(format!("a sample is past the limit of {MOST_LABELS} attributes"));
            }
            labels.clear();
            for &index in sample.attribute_indices.iter().chain(&profile.attribute_indices) {
                let label = *entry(&tables.attributes, index, "attribute")?;
                self.lost.values |= label.is_none() && index != 0;
                labels.extend(label);
            }
            labels.extend(of_resource);
            // Of labels with one key, the most specific holds.
            labels.sort_by_key(|label| label.key);
            labels.dedup_by_key(|label| label.key);
            let (labels, stack) = (
                run.keyed_labels(&mut labels),
                tables.stack(sample.stack_index, &mut self.symbolizer, run)?,
            );
            // A sample that has only times counts one for each.
            let total: i128 = match &sample.values[..] {
                [] => sample.timestamps_unix_nano.len() as i128,
                values => values.iter().map(|&value| i128::from(value)).sum(),
            };
            let row = run.stack_row(stack, labels);
            run.add(row, id, total.checked_mul(factor.into()).ok_or("a value is too large")?);
            self.lost.times |= !sample.timestamps_unix_nano.is_empty();
            self.lost.links |= sample.link_index != 0;
            check_size(run.row_count(), run.metrics().len()).and_then(|()| run.check_memory())?;
        }
        Ok(())
    }

    fn describe(
        &mut self,
        profile: &Profile,
        dictionary: &Dictionary,
        run: &mut RunBuilder,
    ) -> Result<(), String> {
        self.longest = self.longest.max(profile.duration_nano);
        if let start @ 1.. = profile.time_unix_nano {
            let end = start.saturating_add(profile.duration_nano);
            self.times =
                Some(self.times.map_or((start, end), |it| (it.0.min(start), it.1.max(end))));
        }
        if profile.period > 0 && run.metadata().period().is_none() {
            let (kind, unit) = names(dictionary, profile.period_type.as_ref())?;
            run.metadata().set_period(Period::new(profile.period, kind, unit));
        }
        Ok(())
    }

    pub fn finish(self, reading: &mut Reading) {
        let run = &mut reading.run(self.mode.unwrap_or(Mode::Stacks));
        if run.metrics().len() == 0 {
            run.metric(&Mode::Stacks.standard_metrics()[0]);
        }
        let common = self.common.iter().flatten().map(|label| {
            let value = label.number.map_or(run.text(label.text).into(), |it| it.to_string());
            (run.text(label.key).to_owned(), value)
        });
        for (key, value) in BTreeMap::from_iter(common) {
            run.metadata().set_label(key, value);
        }
        if let Some(start) = self.times.and_then(|it| it.0.try_into().ok()) {
            run.metadata().set_start_nanos(start);
        }
        if let duration @ 1.. = self.times.map_or(0, |(start, end)| end - start).max(self.longest) {
            run.metadata().set_duration(Duration::from_nanos(duration));
        }
        self.symbolizer.finish(reading);
        reading.lose_if(self.lost.times, "the times of samples");
        reading.lose_if(self.lost.links, "the links from samples to traces");
        reading.lose_if(self.lost.values, "the attributes that are lists, maps or bytes");
    }
}

fn names<'m>(
    dictionary: &'m Dictionary,
    kind: Option<&ValueType>,
) -> Result<(&'m str, &'m str), String> {
    let text = |index| match entry(&dictionary.string_table, index, "string")? {
        text if text.len() > MAX_METRIC_TEXT_BYTES => {
            Err(format!("a type or unit is past the limit of {MAX_METRIC_TEXT_BYTES} bytes"))
        }
        text => Ok(text.as_str()),
    };
    kind.map_or(Ok(("", "")), |it| Ok((text(it.type_strindex)?, text(it.unit_strindex)?)))
}

/// The metric, and what turns values into its unit.
fn metric(dictionary: &Dictionary, kind: Option<&ValueType>) -> Result<(Metric, i64), String> {
    let (name, unit) = names(dictionary, kind)?;
    // The last two are UCUM's.
    let (unit, factor) = convertible(match unit {
        "" | "1" => "count",
        "By" => "bytes",
        other => other,
    });
    Ok((Metric::new(if name.is_empty() { "samples" } else { name }, unit), factor))
}

impl<'m> Tables<'m> {
    fn new(
        dictionary: &'m Dictionary,
        bytes: usize,
        run: &mut RunBuilder,
    ) -> Result<Tables<'m>, String> {
        let mut tables = Tables {
            dictionary,
            strings: dictionary.string_table.iter().map(|text| run.string(text)).collect(),
            attributes: Vec::new(),
            stacks: vec![None; dictionary.stack_table.len()],
            locations: vec![None; dictionary.location_table.len()],
            frames_left: MAX_STACK_DEPTH + MAX_FRAMES_PER_BYTE * bytes,
        };
        for attribute in &dictionary.attribute_table {
            let (key, unit) =
                (tables.string(attribute.key_strindex)?, tables.string(attribute.unit_strindex)?);
            tables.attributes.push(tables.label(key, attribute.value.as_ref(), unit, run)?);
        }
        Ok(tables)
    }

    fn string(&self, index: u32) -> Result<StrId, String> {
        if index == 0 { Ok(StrId::EMPTY) } else { entry(&self.strings, index, "string").copied() }
    }

    fn pair(&self, pair: &KeyValue, run: &mut RunBuilder) -> Result<Option<LabelKey>, String> {
        let key = if pair.key.is_empty() {
            self.string(pair.key_strindex)?
        } else {
            run.string(&pair.key)
        };
        self.label(key, pair.value.as_ref(), StrId::EMPTY, run)
    }

    fn label(
        &self,
        key: StrId,
        value: Option<&AnyValue>,
        unit: StrId,
        run: &mut RunBuilder,
    ) -> Result<Option<LabelKey>, String> {
        let (text, number) = match value {
            Some(AnyValue { string_value: Some(text), .. }) => (run.string(text), None),
            Some(AnyValue { string_value_strindex: Some(at), .. }) => (self.string(*at)?, None),
            Some(AnyValue { int_value: Some(number), .. }) => (unit, Some(*number)),
            Some(AnyValue { bool_value: Some(it), .. }) => (run.string(it.to_string()), None),
            Some(AnyValue { double_value: Some(it), .. }) => (run.string(it.to_string()), None),
            _ => return Ok(None),
        };
        Ok(Some(LabelKey { key, text, number }))
    }

    fn stack(
        &mut self,
        index: u32,
        symbolizer: &mut Symbolizer,
        run: &mut RunBuilder,
    ) -> Result<StackId, String> {
        if let Some(stack) = entry(&self.stacks, index, "stack")? {
            return Ok(*stack);
        }
        let (dictionary, mut frames) = (self.dictionary, Vec::new());
        for &at in &dictionary.stack_table[index as usize].location_indices {
            if entry(&self.locations, at, "location")?.is_none() {
                let own = self.frames(&dictionary.location_table[at as usize], symbolizer, run)?;
                self.locations[at as usize] =
                    Some(own.into_iter().map(|it| run.keyed_frame(it).0).collect());
            }
            frames.extend(self.locations[at as usize].iter().flat_map(|own| own.iter()));
            if frames.len() > MAX_STACK_DEPTH.min(self.frames_left) {
                return Err(too_deep());
            }
        }
        self.frames_left -= frames.len();
        Ok(*self.stacks[index as usize].insert(run.stack(&frames)))
    }

    fn frames(
        &self,
        location: &Location,
        symbolizer: &mut Symbolizer,
        run: &mut RunBuilder,
    ) -> Result<Vec<FrameKey>, String> {
        let mut mapping = Mapping::default();
        if location.mapping_index != 0 {
            let own = entry(&self.dictionary.mapping_table, location.mapping_index, "mapping")?;
            let attributes = own.attribute_indices.iter().take(MOST_LABELS);
            let labels = attributes.filter_map(|&at| *self.attributes.get(at as usize)?);
            let with_key = |key| labels.clone().find(|label| run.text(label.key) == key);
            let build_id =
                BUILD_IDS.into_iter().find_map(with_key).map_or(StrId::EMPTY, |it| it.text);
            let file = Image { path: self.string(own.filename_strindex)?, build_id, inode: 0 };
            mapping = Mapping {
                start: own.memory_start,
                limit: own.memory_limit,
                file_offset: own.file_offset,
                file,
            };
        }
        let mut frames = Vec::new();
        for line in &location.lines {
            let function = entry(&self.dictionary.function_table, line.function_index, "function")?;
            let system_name = self.string(function.system_name_strindex)?;
            let name = Some(self.string(function.name_strindex)?).filter(|&it| it != StrId::EMPTY);
            let [start_line, line, column] = [function.start_line, line.line, line.column]
                .map(|it| line_number(it.cast_unsigned()));
            frames.push(FrameKey {
                name: name.unwrap_or(system_name),
                system_name: if name.is_some_and(|it| it != system_name) {
                    system_name
                } else {
                    StrId::EMPTY
                },
                file: self.string(function.filename_strindex)?,
                start_line,
                line,
                column,
                ..FrameKey::default()
            });
        }
        let module = run.module(mapping.file.path, mapping.file.build_id);
        place_frames((&mut frames, 0), (module, &mapping), location.address, symbolizer, run);
        Ok(frames)
    }
}
