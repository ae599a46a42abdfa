//! Filters and renamings. They act on a merge's keys once, however many inputs there were.

mod filter;
mod located;
mod names;
mod paths;
mod rename;
mod renamer;
mod rows;
mod split;

use std::collections::BTreeSet;

#[cfg(feature = "perf-data")]
pub(crate) use names::function_name;
use profdata_core::raw::{Collector, Locator};
use profdata_core::{FilterEffect, Mode, ProfileData};
use regex::Regex;
pub(crate) use rename::Rename;

use crate::{Error, Loaded, Loader, Source};

/// Filters and renamings, for [`Loader::shaping`] or for profiles in memory ([`Shaping::apply`]).
///
/// Names are demangled and renamed, and paths mapped, first. Then come the focus, ignoring,
/// hiding, inversion and the split.
#[derive(Clone, Debug, Default)]
pub struct Shaping {
    paths: Vec<(String, String)>,
    demangle: bool,
    focus: Vec<Regex>,
    ignore: Vec<Regex>,
    hide: Vec<Regex>,
    invert: bool,
    renames: Vec<Rename>,
    split: Vec<String>,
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
    ///
    /// # Errors
    /// [`Error::BadPattern`] if `pattern` is not a regular expression.
    pub fn focus(mut self, pattern: &str) -> Result<Shaping, Error> {
        self.focus.push(compile(pattern)?);
        Ok(self)
    }

    /// Drops the stacks in which a function, its file or its module matches, as pprof does, and
    /// the rows, counters and source files that match.
    ///
    /// # Errors
    /// [`Error::BadPattern`] if `pattern` is not a regular expression.
    pub fn ignore(mut self, pattern: &str) -> Result<Shaping, Error> {
        self.ignore.push(compile(pattern)?);
        Ok(self)
    }

    /// Replaces each match in the names of functions and rows with `text`, in which `$1` or
    /// `${name}` is a group and `$$` a dollar sign. Each renaming sees the result of those before
    /// it. A name that would become empty is kept.
    ///
    /// # Errors
    /// [`Error::BadPattern`] if `pattern` is not a regular expression, and [`Error::BadOption`] if
    /// `text` refers to a group that it lacks.
    pub fn rename(mut self, pattern: &str, text: &str) -> Result<Shaping, Error> {
        self.renames.push(Rename::new(pattern, text)?);
        Ok(self)
    }

    /// Puts each stack under a root frame such as `thread=main`, from the label of its run or else
    /// of its sample, or under `(no thread)`. The first key gives the outermost frame.
    #[must_use]
    pub fn split(mut self, key: impl Into<String>) -> Shaping {
        self.split.push(key.into());
        self
    }

    pub(crate) fn split_keys(&self) -> &[String] {
        &self.split
    }

    /// Removes the frames that match, whose cost goes to their callers, and the rows, counters
    /// and source files that match.
    ///
    /// # Errors
    /// [`Error::BadPattern`] if `pattern` is not a regular expression.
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

    /// Shapes copies of profiles in memory, as a [`Loader`] with this shaping would. Profiles of
    /// the same mode and metrics are merged, and the notes say what each filter did.
    ///
    /// ```
    /// # use profdata_convert::{Shaping, Source};
    /// let whole = Source::bytes("run", b"main;eval 5\nmain;gc 2\n".to_vec()).load()?;
    /// let shaped = Shaping::new().ignore("^gc$")?.apply(whole.profiles())?;
    /// assert_eq!(shaped.profiles()[0].total("samples"), Some(5));
    /// # Ok::<(), profdata_convert::Error>(())
    /// ```
    ///
    /// # Errors
    /// [`Error::TooLargeToInvert`], or [`Error::Merge`] if there are no profiles, if a sum
    /// overflows, or in the cases that [`Loader::keep_apart`] lists.
    pub fn apply(&self, profiles: &[ProfileData]) -> Result<Loaded, Error> {
        let source = |(number, profile): (u64, &ProfileData)| {
            Source::profiles(format!("profile {number}"), [profile.clone()])
        };
        let sources = Vec::from_iter((1..).zip(profiles).map(source));
        Loader::new().keep_apart(true).shaping(self.clone()).load(&sources)
    }

    pub(crate) fn is_empty(&self) -> bool {
        let Shaping { paths, demangle, focus, ignore, hide, invert, renames, split } = self;
        let counts =
            [paths.len(), focus.len(), ignore.len(), hide.len(), renames.len(), split.len()];
        counts == [0; 6] && !demangle && !invert
    }

    /// Shapes a merge in place, and returns what each filter did.
    pub(crate) fn reshape(
        &self,
        collector: &mut Collector,
        locator: Option<&dyn Locator>,
        warnings: &mut Vec<String>,
    ) -> Result<Vec<FilterEffect>, Error> {
        let coverage = collector.keys(Mode::Coverage).zip(locator);
        let located =
            coverage.map(|(keys, it)| located::locate(keys, it, &self.paths)).unwrap_or_default();
        if self.is_empty() && located.is_empty() {
            return Ok(Vec::new());
        }
        let renames = self.renames.iter().map(Rename::flag);
        let patterns = Vec::from_iter(renames.chain(filter::flags(self)));
        let mut mapper = paths::Mapper::new(&self.paths);
        let (mut effects, mut matched, mut any_stacks) = (Vec::new(), BTreeSet::new(), false);
        let is_wanted = |mode| mode == Mode::Coverage || !self.is_empty();
        collector.reshape(is_wanted, |mode, keys, total| {
            let mut shaper = rows::Shaper {
                shaping: self,
                located: &located,
                renamer: renamer::Renamer::new(keys, self, &mut mapper),
                filter: filter::Filter::new(self, keys),
                roots: 0,
            };
            let rows = shaper.rows(mode, total)?;
            effects.extend(shaper.renamer.effect(mode));
            effects.extend(shaper.filter.effects(mode, keys, total));
            if shaper.roots > 0 {
                let flags = Vec::from_iter(self.split.iter().map(|key| format!("--split {key}")));
                let roots = (shaper.roots, "root");
                effects.push(FilterEffect::new(mode, flags.join(" "), roots).did("made"));
            }
            matched.extend(shaper.renamer.matched().chain(shaper.filter.matched()));
            any_stacks |= !keys.rows.tree.is_empty();
            Ok::<_, Error>((shaper.renamer.new, rows))
        })?;
        let (files, commented) = (located.values().filter(|it| it.is_excluded), located.values());
        let commented =
            commented.filter(|it| it.excluded_lines.iter().any(|lines| !lines.is_empty()));
        for (what, verb, count) in [
            ("profdata.toml", "removed", files.count()),
            ("exclusion comments", "removed code of", commented.count()),
        ] {
            let effect =
                FilterEffect::new(Mode::Coverage, what.to_owned(), (count, "file")).did(verb);
            effects.extend((count > 0).then_some(effect));
        }
        if let all @ 1.. = located.values().filter(|it| it.is_ambiguous).count() {
            warnings.push(format!(
                "the checkout has several files for {all} of the covered paths; leave each report in \
                 its package's folder, or merge each with --map-path"
            ));
        }
        let unmatched = patterns.iter().filter(|flag| !matched.contains(*flag));
        warnings.extend(unmatched.map(|flag| format!("{flag} matches nothing")));
        warnings.extend(mapper.unused().map(|old| format!("no source path begins with {old}")));
        for (verb, is_asked) in [("invert", self.invert), ("split", !self.split.is_empty())] {
            if is_asked && !any_stacks {
                warnings.push(format!("there are no stacks to {verb}"));
            }
        }
        Ok(effects)
    }
}

pub(crate) fn compile(pattern: &str) -> Result<Regex, Error> {
    Regex::new(pattern).map_err(|error| {
        let reason = error.to_string();
        let reason = reason.lines().last().unwrap_or_default().trim_start_matches("error: ");
        Error::BadPattern { pattern: pattern.to_owned(), reason: reason.to_owned() }
    })
}
