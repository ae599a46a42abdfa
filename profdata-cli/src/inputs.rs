//! The options that every command shares.

use std::collections::{HashMap, HashSet};
use std::num::NonZeroU64;
use std::path::{Path, PathBuf};

use anyhow::Result;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use profdata_convert::{DEFAULT_MERGE_FILE, Format, Loader, Options, Source};

use crate::jobs::SourceFolder;
use crate::messages::refuse;

pub const INPUT_HELP: &str = "Files, folders, @LIST (a file of paths), or - for standard input";

#[derive(clap::Args)]
pub struct Reading {
    #[command(flatten)]
    pub options: Options,

    /// Count INPUT as N runs, whether or not it is also named on its own; may be repeated
    #[arg(long = "weight", value_name = "N:INPUT", value_parser = weighted_input, help_heading = SHAPING)]
    weights: Vec<(NonZeroU64, PathBuf)>,
}

/// The help heading of the filters and renamings.
pub const SHAPING: &str = "Shaping";

fn weighted_input(text: &str) -> Result<(NonZeroU64, PathBuf), &'static str> {
    let parts = text.split_once(':').filter(|(_, input)| !input.is_empty());
    let parsed = parts.and_then(|(weight, input)| Some((weight.parse().ok()?, input.into())));
    parsed.ok_or("expected a whole number above 0, a colon and an input, as in 3:run.bin")
}

pub fn format_parser(offered: fn(Format) -> bool) -> impl TypedValueParser<Value = Format> {
    let names = Format::ALL.iter().filter(|format| offered(**format)).map(|format| format.name());
    PossibleValuesParser::new(names).try_map(|name| name.parse::<Format>())
}

pub fn key_and_value(text: &str) -> Result<(String, String), &'static str> {
    let parts = text.split_once('=').filter(|(key, _)| !key.is_empty());
    parts.map(|(key, value)| (key.to_owned(), value.to_owned())).ok_or("expected KEY=VALUE")
}

impl Reading {
    /// The inputs that the arguments and the weights stand for; with none, the default file.
    pub fn sources(&self, arguments: &[PathBuf]) -> Result<Vec<Source>> {
        if arguments.is_empty() && self.weights.is_empty() {
            if !Path::new(DEFAULT_MERGE_FILE).exists() {
                let reason =
                    format!("no input is named, and there is no {DEFAULT_MERGE_FILE} here");
                return refuse(reason, "name the inputs, or run `profdata merge` first");
            }
            return Ok(vec![Source::file(DEFAULT_MERGE_FILE)]);
        }
        let ([mut named], only_weighted) = self.weigh([arguments])?;
        named.extend(only_weighted);
        Ok(named)
    }

    /// The inputs of a comparison's two sides.
    pub fn sides(&self, base: &[PathBuf], head: &[PathBuf]) -> Result<[Vec<Source>; 2]> {
        let (sides, only_weighted) = self.weigh([base, head])?;
        match only_weighted.first() {
            Some(source) => refuse(
                format!("{} has a weight, and is on neither side", source.name()),
                "name it on one",
            ),
            None => Ok(sides),
        }
    }

    /// Each list's inputs with their weights, and the weighted inputs that are in no list.
    fn weigh<const N: usize>(
        &self,
        lists: [&[PathBuf]; N],
    ) -> Result<([Vec<Source>; N], Vec<Source>)> {
        if lists.iter().copied().flatten().filter(|argument| *argument == Path::new("-")).count()
            > 1
        {
            return refuse("standard input is named twice", "it can be read only once");
        }
        let identity =
            |source: &Source| source.path().map(|path| path.canonicalize().unwrap_or(path.into()));
        let (mut weights, mut unlisted) = (HashMap::new(), Vec::new());
        for (weight, argument) in &self.weights {
            for source in Source::expand(argument)? {
                if weights.insert(identity(&source), *weight).is_some() {
                    return refuse(format!("{} has two weights", source.name()), "give it one");
                }
                unlisted.push(source.weighted(*weight));
            }
        }
        let (mut expanded, mut listed) = ([const { Vec::new() }; N], HashSet::new());
        for (sources, arguments) in expanded.iter_mut().zip(lists) {
            *sources = Source::expand_all(arguments)?;
            for source in sources.iter_mut().filter(|_| !weights.is_empty()) {
                if let Some((identity, &weight)) = weights.get_key_value(&identity(source)) {
                    *source = source.clone().weighted(weight);
                    listed.insert(identity);
                }
            }
        }
        unlisted.retain(|source| !listed.contains(&identity(source)));
        Ok((expanded, unlisted))
    }

    /// A loader that stores all the coverage, whatever the checkout excludes.
    pub fn loader(&self, source: &SourceFolder) -> Result<Loader> {
        Ok(source.checkout()?.into_iter().fold(self.options.loader()?, Loader::checkout))
    }
}

/// The files that arguments of the form `@list` name.
pub fn lists_among(arguments: &[PathBuf]) -> Vec<Source> {
    arguments.iter().filter_map(|argument| Source::list_named_by(argument)).collect()
}
