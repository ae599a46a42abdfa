//! The options that every command shares, and loading with them.

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use anyhow::Result;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};
use profdata_convert::{Format, Loaded, Loader, Notes, Source};
use profdata_core::Mode;

use crate::messages::{refuse, warning};

/// What `merge` writes and the other commands read, unless told otherwise.
pub const DEFAULT_FILE: &str = "merged.bin";

pub const INPUT_HELP: &str = "Files, folders, @LIST (a file of paths), or - for standard input";

#[derive(clap::Args)]
#[command(next_help_heading = "Reading")]
pub struct Reading {
    /// Read every input as this format, whatever its content suggests
    #[arg(long, value_name = "FORMAT", value_parser = format_parser(|_| true), ignore_case = true)]
    from: Option<Format>,

    /// Pick one mode among several, or name the mode of text that does not say
    #[arg(long, value_parser = mode_parser(), ignore_case = true)]
    mode: Option<Mode>,

    /// Keep one metric; further names are read as the first, as in time,cpu
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    metric: Vec<String>,

    /// Keep the runs or samples with this label; may be repeated
    #[arg(long = "where", value_name = "KEY=VALUE", value_parser = key_and_value)]
    labels: Vec<(String, String)>,

    /// Skip bad files and torn tails, and name each
    #[arg(long)]
    keep_going: bool,

    /// Use at most this many threads [default: all cores]
    #[arg(short, long, value_name = "N")]
    jobs: Option<NonZeroUsize>,
}

pub fn format_parser(offered: fn(Format) -> bool) -> impl TypedValueParser<Value = Format> {
    let names = Format::ALL.iter().filter(|format| offered(**format)).map(|format| format.name());
    PossibleValuesParser::new(names).try_map(|name| name.parse::<Format>())
}

fn mode_parser() -> impl TypedValueParser<Value = Mode> {
    PossibleValuesParser::new(Mode::ALL.iter().map(|mode| mode.name()))
        .try_map(|name| name.parse::<Mode>())
}

pub fn key_and_value(text: &str) -> Result<(String, String), &'static str> {
    let parts = text.split_once('=').filter(|(key, _)| !key.is_empty());
    parts.map(|(key, value)| (key.to_owned(), value.to_owned())).ok_or("expected KEY=VALUE")
}

impl Reading {
    /// The inputs that the arguments stand for; with none, the default file.
    pub fn sources(&self, arguments: &[PathBuf]) -> Result<Vec<Source>> {
        if arguments.is_empty() {
            if !Path::new(DEFAULT_FILE).exists() {
                let reason = format!("no input is named, and there is no {DEFAULT_FILE} here");
                return refuse(reason, "name the inputs, or run `profdata merge` first");
            }
            return Ok(vec![Source::file(DEFAULT_FILE)]);
        }
        if arguments.iter().filter(|argument| *argument == Path::new("-")).count() > 1 {
            return refuse("standard input is named twice", "it can be read only once");
        }
        let mut sources = Vec::new();
        for argument in arguments {
            sources.extend(Source::expand(argument)?);
        }
        Ok(sources)
    }

    pub fn loader(&self) -> Loader {
        let mut loader = Loader::new().metric(&self.metric).keep_going(self.keep_going);
        if let Some(format) = self.from {
            loader = loader.format(format);
        }
        if let Some(mode) = self.mode {
            loader = loader.mode(mode);
        }
        if let Some(jobs) = self.jobs {
            loader = loader.threads(jobs);
        }
        self.labels.iter().fold(loader, |loader, (key, value)| loader.where_label(key, value))
    }

    /// Merges the inputs, and tells the user what was skipped or doubtful.
    pub fn load(&self, sources: &[Source]) -> Result<Loaded> {
        let loaded = with_progress(self.loader(), sources, |loader| loader.load(sources))?;
        tell(loaded.notes());
        Ok(loaded)
    }
}

/// The bar appears on a terminal only, and only once the work has taken a moment.
fn with_progress<T>(loader: Loader, sources: &[Source], load: impl FnOnce(Loader) -> T) -> T {
    let bar =
        ProgressBar::with_draw_target(Some(sources.len() as u64), ProgressDrawTarget::hidden());
    let style = ProgressStyle::with_template("{bar:40} {human_pos}/{human_len} files, {eta} left");
    bar.set_style(style.unwrap_or_else(|_| ProgressStyle::default_bar()));
    let (shared, shown) = (bar.clone(), std::sync::Once::new());
    let result = load(loader.on_input_done(move || {
        if shared.elapsed().as_millis() > 300 {
            shown.call_once(|| shared.set_draw_target(ProgressDrawTarget::stderr()));
        }
        shared.inc(1);
    }));
    bar.finish_and_clear();
    result
}

pub fn tell(notes: &Notes) {
    notes.skipped().iter().for_each(|error| warning(format_args!("skipped: {error}")));
    notes.warnings().iter().for_each(warning);
}
