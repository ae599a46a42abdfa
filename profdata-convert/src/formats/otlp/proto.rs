//! The messages of `profiles.proto`, as far as we use them.

use prost::Message;
use serde::{Deserialize, Serialize};

use super::json::{is_default, is_present, number, numbers, optional, single};

#[derive(PartialEq, Message, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ProfilesData {
    #[prost(message, repeated, tag = "1")]
    #[serde(alias = "resource_profiles")]
    pub resource_profiles: Vec<ResourceProfiles>,
    #[prost(message, optional, tag = "2")]
    #[serde(skip_serializing_if = "is_default")]
    pub dictionary: Option<Dictionary>,
}

/// Entry 0 of each table is empty, and stands for none.
#[derive(PartialEq, Message, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Dictionary {
    #[prost(message, repeated, tag = "1")]
    #[serde(alias = "mapping_table")]
    pub mapping_table: Vec<Mapping>,
    #[prost(message, repeated, tag = "2")]
    #[serde(alias = "location_table")]
    pub location_table: Vec<Location>,
    #[prost(message, repeated, tag = "3")]
    #[serde(alias = "function_table")]
    pub function_table: Vec<Function>,
    #[prost(message, repeated, tag = "4")]
    #[serde(alias = "link_table")]
    pub link_table: Vec<Link>,
    #[prost(string, repeated, tag = "5")]
    #[serde(alias = "string_table")]
    pub string_table: Vec<String>,
    #[prost(message, repeated, tag = "6")]
    #[serde(alias = "attribute_table")]
    pub attribute_table: Vec<Attribute>,
    #[prost(message, repeated, tag = "7")]
    #[serde(alias = "stack_table")]
    pub stack_table: Vec<Stack>,
}

#[derive(PartialEq, Message, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ResourceProfiles {
    #[prost(message, optional, tag = "1")]
    #[serde(skip_serializing_if = "is_default")]
    pub resource: Option<Resource>,
    #[prost(message, repeated, tag = "2")]
    #[serde(alias = "scope_profiles")]
    pub scope_profiles: Vec<ScopeProfiles>,
}

#[derive(PartialEq, Message, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Resource {
    #[prost(message, repeated, tag = "1")]
    pub attributes: Vec<KeyValue>,
}

#[derive(PartialEq, Message, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ScopeProfiles {
    #[prost(message, optional, tag = "1")]
    #[serde(skip_serializing_if = "is_default")]
    pub scope: Option<Scope>,
    #[prost(message, repeated, tag = "2")]
    pub profiles: Vec<Profile>,
}

#[derive(PartialEq, Message, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Scope {
    #[prost(string, tag = "1")]
    pub name: String,
    #[prost(message, repeated, tag = "3")]
    pub attributes: Vec<KeyValue>,
}

/// The samples of one metric. The last field is ours, and is never written.
#[derive(PartialEq, Message, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Profile {
    #[prost(message, optional, tag = "1")]
    #[serde(
        alias = "sample_type",
        deserialize_with = "single",
        skip_serializing_if = "is_default"
    )]
    pub sample_type: Option<ValueType>,
    #[prost(message, repeated, tag = "2")]
    pub samples: Vec<Sample>,
    #[prost(fixed64, tag = "3")]
    #[serde(with = "number", alias = "time_unix_nano")]
    pub time_unix_nano: u64,
    #[prost(uint64, tag = "4")]
    #[serde(with = "number", alias = "duration_nano")]
    pub duration_nano: u64,
    #[prost(message, optional, tag = "5")]
    #[serde(alias = "period_type", skip_serializing_if = "is_default")]
    pub period_type: Option<ValueType>,
    #[prost(int64, tag = "6")]
    #[serde(with = "number")]
    pub period: i64,
    #[prost(uint32, repeated, tag = "11")]
    #[serde(alias = "attribute_indices")]
    pub attribute_indices: Vec<u32>,
    #[prost(bool, tag = "1000")]
    #[serde(rename = "sample", deserialize_with = "is_present", skip_serializing)]
    pub has_older_samples: bool,
}

#[derive(PartialEq, Message, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ValueType {
    #[prost(uint32, tag = "1")]
    #[serde(alias = "type_strindex")]
    pub type_strindex: u32,
    #[prost(uint32, tag = "2")]
    #[serde(alias = "unit_strindex")]
    pub unit_strindex: u32,
}

#[derive(PartialEq, Message, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Sample {
    #[prost(uint32, tag = "1")]
    #[serde(alias = "stack_index")]
    pub stack_index: u32,
    #[prost(uint32, repeated, tag = "2")]
    #[serde(alias = "attribute_indices")]
    pub attribute_indices: Vec<u32>,
    #[prost(uint32, tag = "3")]
    #[serde(alias = "link_index")]
    pub link_index: u32,
    #[prost(int64, repeated, tag = "4")]
    #[serde(with = "numbers")]
    pub values: Vec<i64>,
    #[prost(fixed64, repeated, tag = "5")]
    #[serde(with = "numbers", alias = "timestamps_unix_nano")]
    pub timestamps_unix_nano: Vec<u64>,
}

#[derive(PartialEq, Message, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Mapping {
    #[prost(uint64, tag = "1")]
    #[serde(with = "number", alias = "memory_start")]
    pub memory_start: u64,
    #[prost(uint64, tag = "2")]
    #[serde(with = "number", alias = "memory_limit")]
    pub memory_limit: u64,
    #[prost(uint64, tag = "3")]
    #[serde(with = "number", alias = "file_offset")]
    pub file_offset: u64,
    #[prost(uint32, tag = "4")]
    #[serde(alias = "filename_strindex")]
    pub filename_strindex: u32,
    #[prost(uint32, repeated, tag = "5")]
    #[serde(alias = "attribute_indices")]
    pub attribute_indices: Vec<u32>,
}

/// Leaf first.
#[derive(PartialEq, Message, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Stack {
    #[prost(uint32, repeated, tag = "1")]
    #[serde(alias = "location_indices")]
    pub location_indices: Vec<u32>,
}

#[derive(PartialEq, Message, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Location {
    #[prost(uint32, tag = "1")]
    #[serde(alias = "mapping_index")]
    pub mapping_index: u32,
    #[prost(uint64, tag = "2")]
    #[serde(with = "number")]
    pub address: u64,
    #[prost(message, repeated, tag = "3")]
    pub lines: Vec<Line>,
}

#[derive(PartialEq, Message, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Line {
    #[prost(uint32, tag = "1")]
    #[serde(alias = "function_index")]
    pub function_index: u32,
    #[prost(int64, tag = "2")]
    #[serde(with = "number")]
    pub line: i64,
    #[prost(int64, tag = "3")]
    #[serde(with = "number")]
    pub column: i64,
}

#[derive(PartialEq, Message, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Function {
    #[prost(uint32, tag = "1")]
    #[serde(alias = "name_strindex")]
    pub name_strindex: u32,
    #[prost(uint32, tag = "2")]
    #[serde(alias = "system_name_strindex")]
    pub system_name_strindex: u32,
    #[prost(uint32, tag = "3")]
    #[serde(alias = "filename_strindex")]
    pub filename_strindex: u32,
    #[prost(int64, tag = "4")]
    #[serde(with = "number", alias = "start_line")]
    pub start_line: i64,
}

#[derive(PartialEq, Message, Serialize, Deserialize)]
pub struct Link {}

#[derive(PartialEq, Message, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Attribute {
    #[prost(uint32, tag = "1")]
    #[serde(alias = "key_strindex")]
    pub key_strindex: u32,
    #[prost(message, optional, tag = "2")]
    #[serde(skip_serializing_if = "is_default")]
    pub value: Option<AnyValue>,
    #[prost(uint32, tag = "3")]
    #[serde(alias = "unit_strindex")]
    pub unit_strindex: u32,
}

#[derive(PartialEq, Message, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct KeyValue {
    #[prost(string, tag = "1")]
    pub key: String,
    #[prost(message, optional, tag = "2")]
    #[serde(skip_serializing_if = "is_default")]
    pub value: Option<AnyValue>,
    #[prost(uint32, tag = "3")]
    #[serde(skip_serializing_if = "is_default", alias = "key_strindex")]
    pub key_strindex: u32,
}

/// One of its fields is set, or none for a list, a map or bytes.
#[derive(PartialEq, Message, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct AnyValue {
    #[prost(string, optional, tag = "1")]
    #[serde(alias = "string_value", skip_serializing_if = "is_default")]
    pub string_value: Option<String>,
    #[prost(bool, optional, tag = "2")]
    #[serde(alias = "bool_value", skip_serializing_if = "is_default")]
    pub bool_value: Option<bool>,
    #[prost(int64, optional, tag = "3")]
    #[serde(with = "optional", alias = "int_value", skip_serializing_if = "is_default")]
    pub int_value: Option<i64>,
    #[prost(double, optional, tag = "4")]
    #[serde(alias = "double_value", skip_serializing_if = "is_default")]
    pub double_value: Option<f64>,
    #[prost(uint32, optional, tag = "8")]
    #[serde(alias = "string_value_strindex", skip_serializing_if = "is_default")]
    pub string_value_strindex: Option<u32>,
}
