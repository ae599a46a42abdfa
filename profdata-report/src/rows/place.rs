use serde::Serialize;

/// Where a row of a call tree is, as far as all its frames agree.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Place<Text> {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub file: Option<Text>,
    /// Only when grouped by line.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub line: Option<u32>,
    /// The line on which the function begins.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub start_line: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub module: Option<Text>,
}

impl From<Place<&str>> for Place<String> {
    fn from(Place { file, line, start_line, module }: Place<&str>) -> Place<String> {
        Place { file: file.map(str::to_owned), line, start_line, module: module.map(str::to_owned) }
    }
}
