//! OTLP's tables are pprof's, each after an empty entry. Stacks and labels are tables too.

use hashbrown::HashMap;
use profdata_core::ProfileData;

use super::proto::{
    AnyValue, Attribute, Dictionary, Function, KeyValue, Line, Link, Location, Mapping, Profile,
    ProfilesData, Resource, ResourceProfiles, Sample, Scope, ScopeProfiles, Stack, ValueType,
};
use super::{BUILD_IDS, MODE};
use crate::export::Losses;
use crate::formats::pprof::{Tables, proto as pprof};

fn text(text: &str) -> Option<AnyValue> {
    Some(AnyValue { string_value: Some(text.to_owned()), ..AnyValue::default() })
}

fn pair((key, value): (&str, &str)) -> KeyValue {
    KeyValue { key: key.to_owned(), value: text(value), key_strindex: 0 }
}

fn value_type(it: &pprof::ValueType) -> Option<ValueType> {
    Some(ValueType { type_strindex: it.name, unit_strindex: it.unit })
}

fn after_empty<T: Default>(entries: impl Iterator<Item = T>) -> Vec<T> {
    std::iter::once(T::default()).chain(entries).collect()
}

pub fn message(profile: &ProfileData, losses: &mut Losses) -> ProfilesData {
    losses.add_if(profile.metadata().runs() > 1, "the number of runs");
    let (keys, mut tables) = (&*profile.raw().keys, Tables::new(profile, losses));
    let mut dictionary = Dictionary {
        attribute_table: vec![Attribute::default()],
        stack_table: vec![Stack::default()],
        link_table: vec![Link {}],
        ..Dictionary::default()
    };
    let mut profiles = Vec::from_iter(tables.message.sample_types.iter().map(|kind| Profile {
        sample_type: value_type(kind),
        time_unix_nano: tables.message.start.try_into().unwrap_or(0),
        duration_nano: tables.message.duration.cast_unsigned(),
        period_type: tables.message.period_type.as_ref().and_then(value_type),
        period: tables.message.period,
        ..Profile::default()
    }));
    let (mut stacks, mut attributes) = (HashMap::new(), HashMap::new());
    for (row, &(node, labels)) in keys.rows.tree.iter().enumerate() {
        let pprof::Sample { locations, values, .. } = tables.sample(row, losses);
        let stack_index = *stacks.entry(node).or_insert_with(|| {
            dictionary.stack_table.push(Stack { location_indices: locations });
            dictionary.stack_table.len() as u32 - 1
        });
        let by_key = keys.label_sets[labels.index()].chunk_by(|a, b| a.key == b.key);
        losses.add_if(
            by_key.clone().any(|same| same.len() > 1),
            "all but one of a sample's labels with one key",
        );
        let indices = Vec::from_iter(by_key.map(|same| same[0]).map(|label| {
            *attributes.entry(label).or_insert_with(|| {
                let (value, unit_strindex) = match label.number {
                    None => (text(&keys.strings[label.text]), 0),
                    int_value => {
                        (Some(AnyValue { int_value, ..AnyValue::default() }), label.text.0)
                    }
                };
                dictionary.attribute_table.push(Attribute {
                    key_strindex: label.key.0,
                    value,
                    unit_strindex,
                });
                dictionary.attribute_table.len() as u32 - 1
            })
        }));
        let is_blank = values.iter().all(|&value| value == 0);
        for (profile, value) in profiles.iter_mut().zip(values).filter(|it| it.1 != 0 || is_blank) {
            let (attribute_indices, values) = (indices.clone(), vec![value]);
            profile.samples.push(Sample {
                stack_index,
                attribute_indices,
                values,
                ..Sample::default()
            });
        }
    }
    // Viewers open the first.
    profiles[..=profile.default_metric_index().unwrap_or(0)].rotate_right(1);

    let scope =
        Scope { name: "profdata".into(), attributes: vec![pair((MODE, profile.mode().name()))] };
    let resource = ResourceProfiles {
        resource: Some(Resource { attributes: profile.metadata().labels().map(pair).collect() }),
        scope_profiles: vec![ScopeProfiles { scope: Some(scope), profiles }],
    };
    ProfilesData {
        resource_profiles: vec![resource],
        dictionary: Some(with_code(dictionary, tables.message)),
    }
}

fn with_code(mut dictionary: Dictionary, mut code: pprof::Profile) -> Dictionary {
    let key_strindex = code.strings.len() as u32;
    code.strings.push(BUILD_IDS[0].into());
    code.mappings.sort_by_key(|mapping| mapping.id);
    let attributes = &mut dictionary.attribute_table;
    let mapping_table = after_empty(code.mappings.iter().map(|mapping| {
        let build_id = (mapping.build_id != 0).then(|| {
            let value = text(&code.strings[mapping.build_id as usize]);
            attributes.push(Attribute { key_strindex, value, unit_strindex: 0 });
            attributes.len() as u32 - 1
        });
        Mapping {
            memory_start: mapping.start,
            memory_limit: mapping.limit,
            file_offset: mapping.file_offset,
            filename_strindex: mapping.path,
            attribute_indices: build_id.into_iter().collect(),
        }
    }));
    let line = |it: &pprof::Line| Line {
        function_index: it.function,
        line: it.line.into(),
        column: it.column.into(),
    };
    let location_table = after_empty(code.locations.iter().map(|location| Location {
        mapping_index: location.mapping,
        address: location.address,
        lines: location.lines.iter().map(line).collect(),
    }));
    let function_table = after_empty(code.functions.iter().map(|function| Function {
        name_strindex: function.name,
        system_name_strindex: function.system_name,
        filename_strindex: function.file,
        start_line: function.start_line.into(),
    }));
    Dictionary {
        mapping_table,
        location_table,
        function_table,
        string_table: code.strings,
        ..dictionary
    }
}
