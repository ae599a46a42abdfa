//! Filters and renamings. They act on a merge's keys once, however many inputs there were.

mod filter;
mod names;
mod paths;
mod renamer;
mod rows;

use profdata_core::FilterEffect;
use profdata_core::raw::Collector;
use regex::Regex;

use crate::Error;

/// How a [`Loader`](crate::Loader) filters and renames what it has merged.
///
/// Names are demangled and paths mapped first. Then come the focus, hiding, and inversion.
#[derive(Clone, Debug, Default)]
pub struct Shaping {
    paths: Vec<(String, String)>,
    demangle: bool,
    focus: Vec<Regex>,
    hide: Vec<Regex>,
    invert: bool,
}

impl Shaping {
    /// A shaping that changes nothing.
    pub fn new() -> Shaping {
        Shaping::default()
    }

    /// Replaces the folder `old` with `new` at the start of source paths. `\` and `/` match each
    /// other, and the rest of a mapped path gets the separator of `new`. The longest `old` wins.
    #[must_use]
    pub fn map_path(mut self, old: impl Into<String>, new: impl Into<String>) -> Shaping {
        self.paths.push((old.into(), new.into()));
        self
    }

    /// Turns Rust and C++ symbols into the names in the source.
    #[must_use]
    pub fn demangle(mut self, demangle: bool) -> Shaping {
        self.demangle = demangle;
        self
    }

    /// Keeps the stacks with a function that matches a regular expression, and likewise rows,
    /// counters and source files. Several patterns are alternatives.
    pub fn focus(mut self, pattern: &str) -> Result<Shaping, Error> {
        self.focus.push(compile(pattern)?);
        Ok(self)
    }

    /// Removes the frames that match, whose cost goes to their callers, and the rows, counters
    /// and source files that match.
    pub fn hide(mut self, pattern: &str) -> Result<Shaping, Error> {
        self.hide.push(compile(pattern)?);
        Ok(self)
    }

    /// Turns call stacks upside down, so that each begins with the function that was running.
    #[must_use]
    pub fn invert(mut self, invert: bool) -> Shaping {
        self.invert = invert;
        self
    }

    pub(crate) fn apply(
        &self,
        collector: &mut Collector,
        warnings: &mut Vec<String>,
    ) -> Result<Vec<FilterEffect>, Error> {
        let filters = !self.focus.is_empty() || !self.hide.is_empty();
        if !filters && self.paths.is_empty() && !self.demangle && !self.invert {
            return Ok(Vec::new());
        }
        let mut mapper = paths::Mapper::new(&self.paths);
        let (mut effects, mut any_inverted) = (Vec::new(), false);
        collector.reshape(|mode, keys, total| {
            let mut shaper = rows::Shaper {
                shaping: self,
                renamer: renamer::Renamer::new(keys, self.demangle, &mut mapper),
                filter: filter::Filter::new(self, keys),
            };
            let rows = shaper.rows(mode, total)?;
            effects.extend(shaper.filter.effects(mode, keys, total));
            any_inverted |= !keys.rows.tree.is_empty();
            Ok::<_, Error>((shaper.renamer.new, rows))
        })?;
        warnings.extend(mapper.unused().map(|old| format!("no source path begins with {old}")));
        warnings
            .extend((self.invert && !any_inverted).then(|| "there are no stacks to invert".into()));
        Ok(effects)
    }
}

fn compile(pattern: &str) -> Result<Regex, Error> {
    Regex::new(pattern).map_err(|error| {
        let reason = error.to_string();
        let reason = reason.lines().last().unwrap_or_default().trim_start_matches("error: ");
        Error::BadPattern { pattern: pattern.to_owned(), reason: reason.to_owned() }
    })
}
