//! `profdata.toml`: a project's defaults.

use std::collections::BTreeMap;
use std::path::Path;

use glob::{MatchOptions, Pattern};
use serde::Deserialize;

use crate::Error;

/// What `profdata.toml` says. Shares are from 0 to 1.
#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    source: Option<Vec<Paths>>,
    exclude: Vec<Paths>,
    tests: Option<Vec<Paths>>,
    min: Option<Percentage>,
    threshold: Option<Percentage>,
    allow_empty: bool,
    minimums: BTreeMap<Paths, Percentage>,
}

/// A file, a folder or a glob, from the checkout's root.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(try_from = "String")]
pub(crate) struct Paths(Pattern);

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(try_from = "String")]
struct Percentage(f64);

impl TryFrom<String> for Paths {
    type Error = glob::PatternError;

    fn try_from(text: String) -> Result<Paths, Self::Error> {
        let text = text.trim_start_matches("./").trim_matches('/');
        Pattern::new(if matches!(text, "" | ".") { "**" } else { text }).map(Paths)
    }
}

impl TryFrom<String> for Percentage {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Percentage, Self::Error> {
        let number = text.strip_suffix('%').and_then(|it| it.trim().parse::<f64>().ok());
        let number = number.filter(|it| (0.0..=100.0).contains(it));
        number.map(|it| Percentage(it / 100.0)).ok_or("expected a percentage, as in \"80%\"")
    }
}

impl Paths {
    pub(crate) fn as_str(&self) -> &str {
        self.0.as_str()
    }

    /// Whether a file or a folder around it matches. A glob without a `/` matches at any depth.
    pub(crate) fn hold(&self, path: &str) -> bool {
        let options = MatchOptions { require_literal_separator: true, ..MatchOptions::new() };
        let matches = |text: &str| self.0.matches_with(text, options);
        if self.as_str().contains('*') && !self.as_str().contains('/') {
            return path.split('/').any(matches);
        }
        matches(path) || path.match_indices('/').any(|(at, _)| matches(&path[..at]))
    }
}

impl Settings {
    pub(super) fn read(root: &Path) -> Result<Settings, Error> {
        let path = root.join("profdata.toml");
        let text = match std::fs::read_to_string(&path) {
            Err(cause) if cause.kind() == std::io::ErrorKind::NotFound => String::new(),
            Err(cause) => {
                return Err(Error::BadSettings { path, line: 1, reason: cause.to_string() });
            }
            Ok(text) => text,
        };
        toml::from_str(&text).map_err(|error| {
            let before = text.bytes().take(error.span().map_or(0, |span| span.start));
            let line = 1 + before.filter(|&byte| byte == b'\n').count();
            Error::BadSettings { path, line, reason: error.message().to_owned() }
        })
    }

    /// Whether coverage has a minimum, as a whole or in some folder.
    pub fn has_minimum(&self) -> bool {
        self.min.is_some() || !self.minimums.is_empty()
    }

    pub(crate) fn min(&self) -> Option<f64> {
        self.has_minimum().then(|| self.min.map_or(0.0, |it| it.0))
    }

    /// The largest change that passes.
    pub fn threshold(&self) -> Option<f64> {
        self.threshold.map(|it| it.0)
    }

    pub(crate) fn allows_empty(&self) -> bool {
        self.allow_empty
    }

    pub(crate) fn minimums(&self) -> impl Iterator<Item = (&Paths, f64)> {
        self.minimums.iter().map(|(paths, min)| (paths, min.0))
    }

    pub(crate) fn excludes(&self, path: &str) -> bool {
        let any = |all: &Vec<Paths>| all.iter().any(|paths| paths.hold(path));
        any(&self.exclude) || !self.source.as_ref().is_none_or(any)
    }

    pub(crate) fn is_test(&self, path: &str) -> bool {
        match &self.tests {
            Some(tests) => tests.iter().any(|paths| paths.hold(path)),
            None => crate::code::is_test(path),
        }
    }
}
