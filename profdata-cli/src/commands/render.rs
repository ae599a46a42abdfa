use std::path::PathBuf;

use anyhow::Result;
use profdata_core::{FilterEffect, Mode, Pack, ProfileData, list};
use profdata_report::{Check, CsvReport, FlameGraph, HtmlReport, Patch, describe_estimate};

use crate::inputs::{INPUT_HELP, Reading, read_patch};
use crate::loading::{load, load_packs, tell_filters};
use crate::messages::{note, refuse};
use crate::output::Outputs;
use crate::output::Replacing;
use crate::reporting::Grouping;

/// With more inputs than this, keeping each run for the page's chart would take too much memory.
const MOST_CHARTED_INPUTS: usize = 5_000;
const BOTTOM_UP_TITLE: &str = "Bottom-up: from each function to its callers";

/// Draw a flame graph, or write a table or a page
#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("outputs").required(true).multiple(true), after_help = "\
Examples:
  profdata render --flame out.svg                  draw merged.bin
  profdata render heap.pb.gz --metric alloc_space --flame heap.svg
  profdata render run.bin --mode bytecode --csv opcodes.csv
  profdata render run.bin --html report.html --source src/
  profdata render run.bin heap.pb.gz --html report.html      a section for each kind")]
pub struct Render {
    #[arg(value_name = "INPUT", help = format!("{INPUT_HELP} [default: merged.bin]"))]
    inputs: Vec<PathBuf>,

    /// Write a flame graph as SVG
    #[arg(long, value_name = "FILE", group = "outputs")]
    flame: Option<PathBuf>,

    /// Write every row as CSV
    #[arg(long, value_name = "FILE", group = "outputs")]
    csv: Option<PathBuf>,

    /// Write one page that needs no server, with a section for each mode and set of metrics
    #[arg(long, value_name = "FILE", group = "outputs")]
    html: Option<PathBuf>,

    /// Put the source files under this folder in the page, beside their counts; may be repeated
    #[arg(long, value_name = "DIR", requires = "html")]
    source: Vec<PathBuf>,

    /// Show the runs as a history over the values of this label [default: commit, if it is quick]
    #[arg(long, value_name = "KEY", requires = "html", conflicts_with = "patch")]
    by: Option<String>,

    /// Limit coverage to the lines that this unified diff adds; - is standard input
    #[arg(long, value_name = "FILE")]
    patch: Option<PathBuf>,

    /// The title of the flame graph or the page
    #[arg(long, value_name = "TEXT")]
    title: Option<String>,

    #[command(flatten)]
    grouping: Grouping,

    #[command(flatten)]
    replacing: Replacing,

    #[command(flatten)]
    reading: Reading,
}

impl Render {
    pub fn run(self) -> Result<()> {
        let mut sources = self.reading.sources(&self.inputs)?;
        self.replacing.protect(
            [&self.flame, &self.csv, &self.html],
            std::slice::from_mut(&mut sources),
            &self.inputs,
            &self.patch,
        )?;
        // Only the HTML page can show profiles that do not merge, each in its own section.
        let loader = self.reading.loader()?.keep_apart(self.flame.is_none() && self.csv.is_none());
        let only_draws = self.html.is_none() && self.csv.is_none() && self.grouping.is_default();
        let loader = if only_draws { loader.resolution(FlameGraph::RESOLUTION) } else { loader };
        let keeps_runs = self.by.is_some() || sources.len() <= MOST_CHARTED_INPUTS;
        let patch = read_patch(self.patch.as_deref(), &sources)?;
        if self.html.is_some() && keeps_runs && patch.is_none() {
            let loaded = load_packs(loader, &sources)?;
            let profiles = Vec::from_iter(loaded.packs().iter().map(Pack::merged));
            self.write(&profiles, loaded.packs(), loaded.notes().filters(), None)
        } else {
            let loaded = load(loader, &sources)?;
            self.write(&Vec::from_iter(loaded.profiles()), &[], loaded.notes().filters(), patch)
        }
    }

    fn write(
        &self,
        profiles: &[&ProfileData],
        packs: &[Pack],
        filters: &[FilterEffect],
        patch: Option<Patch>,
    ) -> Result<()> {
        let mut outputs = Outputs::default();
        match patch.as_ref().map(|patch| patch.limit(profiles.iter().copied())).transpose()? {
            Some(limited) => {
                let filters = [filters, limited.filters()].concat();
                self.write_one_mode(&[limited.profile()], &filters, &mut outputs)?;
            }
            None => self.write_one_mode(profiles, filters, &mut outputs)?,
        }
        if let Some(path) = &self.html {
            let report = HtmlReport::new().group_by(self.grouping.by());
            let report = self.title.iter().fold(report, HtmlReport::title);
            let report = patch.iter().fold(report, HtmlReport::patch);
            let report = self.source.iter().fold(report, HtmlReport::source).filters(filters);
            let check = Check::new().group_by(self.grouping.by());
            let report = match &self.by {
                Some(key) => report.history(check.history(packs, key)?),
                None => report.history_of_commits(packs),
            };
            outputs.write(path, |out| match packs {
                [] => report.write(profiles.iter().copied(), out),
                _ => report.write_packs(packs, out),
            })?;
        }
        outputs.commit()
    }

    /// Writes the outputs that hold a single mode.
    fn write_one_mode(
        &self,
        profiles: &[&ProfileData],
        filters: &[FilterEffect],
        outputs: &mut Outputs,
    ) -> Result<()> {
        let modes: Vec<Mode> = profiles.iter().map(|profile| profile.mode()).collect();
        if let Some(path) = &self.flame {
            let inverted = self.reading.options.inverts().then_some(BOTTOM_UP_TITLE);
            let title = self.title.as_deref().or(inverted);
            let graph = title.into_iter().fold(FlameGraph::new(), FlameGraph::title);
            let graph = graph.group_by(self.grouping.by()).filters(filters);
            let profile = profiles[mode_to_draw(&modes)?];
            outputs.write(path, |out| graph.write(profile, out))?;
        }
        if let Some(path) = &self.csv {
            let profile = profiles[only_mode(&modes, "a CSV file")?];
            let report = CsvReport::new().group_by(self.grouping.by());
            outputs.write(path, |out| report.write(profile, out))?;
            tell_filters(filters);
            describe_estimate([profile]).into_iter().for_each(note);
        }
        Ok(())
    }
}

pub fn only_mode(modes: &[Mode], output: &str) -> Result<usize> {
    match modes {
        [first, _, ..] => refuse(
            format!("{output} holds one mode, and the input has {}", list(modes)),
            format!("choose one, as in --mode {first}"),
        ),
        _ => Ok(0),
    }
}

/// The index of the mode to draw: the only drawable one, or else `time-flame`.
pub fn mode_to_draw(modes: &[Mode]) -> Result<usize> {
    let drawable: Vec<Mode> =
        modes.iter().copied().filter(|&mode| FlameGraph::suits(mode)).collect();
    let chosen = match drawable[..] {
        _ if modes.len() == 1 => return Ok(0),
        [] => return Ok(0),
        [only] => only,
        _ if drawable.contains(&Mode::TimeFlame) => Mode::TimeFlame,
        _ => return only_mode(&drawable, "a flame graph"),
    };
    note(format_args!("drawing {chosen}; --mode picks among {}", list(modes)));
    Ok(modes.iter().take_while(|&&mode| mode != chosen).count())
}
