//! Every selecting and shaping option, defined once for the command, Python and Spark.

mod values;

use std::num::NonZeroUsize;
use std::path::PathBuf;

use profdata_core::Mode;
use serde::{Deserialize, Serialize};
use values::{Entry, by_name};

use crate::shape::Rename;
use crate::{Error, Format, Loader, Shaping};

/// The options that select and shape what a [`Loader`] reads, as one serializable value.
///
/// The keys are the command's flags with `_` for `-`, except that `--from` is `format`. An option
/// that may be repeated takes one value or a list, and `where`, `map_path` and `rename` also take
/// a map. With the feature `clap`, this is the command's own set of flags.
///
/// ```
/// use profdata_convert::{Options, Source};
///
/// let options: Options = serde_json::from_str(r#"{"ignore": "^gc$", "where": "host!=a"}"#)?;
/// let run = Source::bytes("run", b"main;eval 5\nmain;gc 2\n".to_vec());
/// let loaded = options.loader()?.load(&[run])?;
/// assert_eq!(loaded.profiles()[0].total("samples"), Some(5));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[cfg_attr(feature = "clap", derive(clap::Args))]
#[cfg_attr(feature = "clap", command(next_help_heading = "Reading", about = None, long_about = None))]
pub struct Options {
    /// Read every input as this format, whatever its content suggests
    #[serde(with = "by_name")]
    #[cfg_attr(feature = "clap", arg(id = "from", long = "from", value_name = "FORMAT"))]
    #[cfg_attr(feature = "clap", arg(value_parser = values::one_of(Format::ALL, Format::name), ignore_case = true))]
    format: Option<Format>,

    /// Pick one mode among several, or name the mode of text that does not say
    #[serde(with = "by_name")]
    #[cfg_attr(feature = "clap", arg(long, value_parser = values::one_of(Mode::ALL, Mode::name), ignore_case = true))]
    mode: Option<Mode>,

    /// Keep one metric; further names are read as the first, as in time,cpu
    #[serde(deserialize_with = "values::with_commas")]
    #[cfg_attr(feature = "clap", arg(long, value_name = "NAME", value_delimiter = ','))]
    metric: Vec<String>,

    /// Keep the runs or samples with this label, or with KEY!=VALUE those without it; may be repeated
    #[serde(rename = "where", deserialize_with = "values::entries")]
    #[cfg_attr(feature = "clap", arg(long = "where", value_name = "KEY=VALUE"))]
    conditions: Vec<Entry>,

    /// The program, or a folder of programs, for inputs with only counters or addresses; may be repeated
    #[serde(deserialize_with = "values::paths")]
    #[cfg_attr(feature = "clap", arg(long, value_name = "PATH"))]
    binary: Vec<PathBuf>,

    /// Skip bad files and torn tails, and name each
    #[cfg_attr(feature = "clap", arg(long))]
    keep_going: bool,

    /// Use at most this many threads (by default, all cores)
    #[cfg_attr(feature = "clap", arg(short = 'j', long, value_name = "N"))]
    threads: Option<NonZeroUsize>,

    /// Turn Rust and C++ symbols into readable names
    #[cfg_attr(feature = "clap", arg(long, help_heading = "Shaping"))]
    demangle: bool,

    /// Replace what matches in names; $1 is a group, and \= a = in REGEX; may be repeated
    #[serde(deserialize_with = "values::entries")]
    #[cfg_attr(feature = "clap", arg(long, value_name = "REGEX=TEXT", help_heading = "Shaping"))]
    rename: Vec<Entry>,

    /// Replace the folder OLD with NEW at the start of source paths; may be repeated
    #[serde(deserialize_with = "values::entries")]
    #[cfg_attr(feature = "clap", arg(long, value_name = "OLD=NEW", help_heading = "Shaping"))]
    map_path: Vec<Entry>,

    /// Keep the stacks, rows or files that match
    #[serde(deserialize_with = "values::texts")]
    #[cfg_attr(feature = "clap", arg(long, value_name = "REGEX", help_heading = "Shaping"))]
    focus: Vec<String>,

    /// Drop the stacks in which a function, file or module matches, or the rows or files that do
    #[serde(deserialize_with = "values::texts")]
    #[cfg_attr(feature = "clap", arg(long, value_name = "REGEX", help_heading = "Shaping"))]
    ignore: Vec<String>,

    /// Remove the frames, rows or files that match; a frame's cost goes to its caller
    #[serde(deserialize_with = "values::texts")]
    #[cfg_attr(feature = "clap", arg(long, value_name = "REGEX", help_heading = "Shaping"))]
    hide: Vec<String>,

    /// Turn stacks upside down, for a bottom-up flame graph
    #[cfg_attr(feature = "clap", arg(long, help_heading = "Shaping"))]
    invert: bool,

    /// Make this label the root frame, for a flame graph by thread or host; may be repeated
    #[serde(deserialize_with = "values::texts")]
    #[cfg_attr(feature = "clap", arg(long, value_name = "KEY", help_heading = "Shaping"))]
    split: Vec<String>,
}

impl Options {
    /// A loader with all these options.
    ///
    /// # Errors
    /// [`Error::BadOption`] or [`Error::BadPattern`] if an option's value is malformed.
    pub fn loader(&self) -> Result<Loader, Error> {
        Ok(self.selecting()?.shaping(self.shaping()?))
    }

    /// Two loaders for a merge that is made in parts, as on a cluster. The first reads each part's
    /// inputs, and the second the merge of the parts. The profiles are those of [`Options::loader`].
    ///
    /// # Errors
    /// As for [`Options::loader`].
    pub fn loaders_in_parts(&self) -> Result<(Loader, Loader), Error> {
        let shaping = self.shaping()?;
        Ok((self.selecting()?.for_part(&shaping), Loader::new().shaping(shaping)))
    }

    /// A copy with more conditions, each `KEY=VALUE` or `KEY!=VALUE`. A `KEY=VALUE` takes the
    /// place of those that these options have for its key.
    ///
    /// # Errors
    /// [`Error::BadOption`] if a condition has neither form.
    pub fn with_conditions(
        &self,
        conditions: impl IntoIterator<Item: Into<String>>,
    ) -> Result<Options, Error> {
        let added = Vec::from_iter(conditions.into_iter().map(|text| Entry::Text(text.into())));
        let parsed = added.iter().map(condition).collect::<Result<Vec<_>, _>>()?;
        let mut copy = self.clone();
        copy.conditions.retain(|own| match condition(own) {
            Ok((key, false, _)) => !parsed.iter().any(|new| (new.0, new.1) == (key, false)),
            _ => true,
        });
        copy.conditions.extend(added);
        Ok(copy)
    }

    /// Whether stacks are turned upside down.
    pub fn inverts(&self) -> bool {
        self.invert
    }

    fn selecting(&self) -> Result<Loader, Error> {
        let loader = Loader::new().metric(&self.metric).keep_going(self.keep_going);
        let loader = self.format.into_iter().fold(loader, Loader::format);
        let loader = self.mode.into_iter().fold(loader, Loader::mode);
        let loader = self.binary.iter().fold(loader, Loader::binary);
        let loader = self.threads.into_iter().fold(loader, Loader::threads);
        self.conditions.iter().try_fold(loader, |loader, entry| {
            Ok(match condition(entry)? {
                (key, false, value) => loader.where_label(key, value),
                (key, true, value) => loader.where_not_label(key, value),
            })
        })
    }

    fn shaping(&self) -> Result<Shaping, Error> {
        let mut shaping = Shaping::new().invert(self.invert).demangle(self.demangle);
        for entry in &self.rename {
            let (pattern, text) = entry.sides("rename", "REGEX=TEXT", Rename::sides)?;
            shaping = shaping.rename(pattern, text)?;
        }
        for entry in &self.map_path {
            let (old, new) = entry.sides("map-path", "OLD=NEW", |text| text.split_once('='))?;
            shaping = shaping.map_path(old, new);
        }
        shaping = self.focus.iter().map(String::as_str).try_fold(shaping, Shaping::focus)?;
        shaping = self.ignore.iter().map(String::as_str).try_fold(shaping, Shaping::ignore)?;
        shaping = self.hide.iter().map(String::as_str).try_fold(shaping, Shaping::hide)?;
        Ok(self.split.iter().fold(shaping, Shaping::split))
    }
}

/// The key, whether the condition is negated, and the value.
fn condition(entry: &Entry) -> Result<(&str, bool, &str), Error> {
    let (key, value) = entry.sides("where", "KEY=VALUE or KEY!=VALUE", |text| {
        text.split_once('=').filter(|(key, _)| !["", "!"].contains(key))
    })?;
    Ok(match (entry, key.strip_suffix('!')) {
        (Entry::Text(_), Some(key)) => (key, true, value),
        _ => (key, false, value),
    })
}
