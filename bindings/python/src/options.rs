//! Keyword arguments as the library's options.

use std::collections::BTreeMap;

use profdata_convert::Options;
use pyo3::prelude::*;
use serde_json::Value;

use crate::errors::{Raised, Result};

/// Each keyword with its value as JSON.
#[derive(FromPyObject)]
pub struct Given(BTreeMap<String, String>);

impl Given {
    pub fn parse(&self) -> Result<Options> {
        let mut members = Vec::new();
        for (name, value) in &self.0 {
            // Each option is parsed alone first, since serde's error does not name the field.
            let member = format!("{}:{value}", Value::from(name.as_str()));
            parse(&member).map_err(|reason| match reason.strip_prefix("unknown field") {
                Some(rest) => Raised::option(format!("unknown option{rest}")),
                None => Raised::option(format!("{name}: {reason}")),
            })?;
            members.push(member);
        }
        parse(&members.join(",")).map_err(Raised::option)
    }
}

fn parse(members: &str) -> std::result::Result<Options, String> {
    from_json(&format!("{{{members}}}"))
}

pub fn from_json<T: serde::de::DeserializeOwned>(text: &str) -> std::result::Result<T, String> {
    serde_json::from_str(text).map_err(|error| {
        let place = format!(" at line {} column {}", error.line(), error.column());
        error.to_string().trim_end_matches(&place).to_owned()
    })
}

/// Fails as a load with these options would, before any work is sent out.
#[pyfunction]
pub fn check_options(options: Given) -> Result<()> {
    Ok(options.parse()?.loader().map(drop)?)
}

/// Every option with its default, as JSON.
#[pyfunction]
pub fn default_options() -> Result<String> {
    serde_json::to_string(&Options::default()).map_err(Raised::usage)
}
