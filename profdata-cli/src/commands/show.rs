use std::path::PathBuf;
use std::slice;

use anyhow::Result;
use profdata_core::{Mode, ProfileData, list};
use profdata_report::{
    Calls, JsonReport, LabelList, Listing, Missed, RunList, SortBy, TextReport, TopDown,
};

use crate::inputs::{INPUT_HELP, Reading, read_patch};
use crate::loading::{load_packs, tell_filters};
use crate::messages::note;
use crate::output::Replacing;
use crate::output::{print, wants_color};
use crate::reporting::{Grouping, Printing, answer, percentage};

pub const DEFAULT_ROWS: usize = 20;
const OTHER_VIEWS: [&str; 5] = ["tree", "calls", "list", "runs", "labels"];

/// Print totals and the largest rows, the call tree, callers, source or missed lines
#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("view"), after_help = "\
Examples:
  profdata show                                    merged.bin
  profdata show runs/ --where host=a --top 5
  profdata show cpu.pb.gz --json
  profdata show cpu.pb.gz --sort inclusive --group-by function
  profdata show cpu.pb.gz --tree --floor 5%
  profdata show tests/ --missed --patch change.diff")]
pub struct Show {
    #[arg(value_name = "INPUT", help = format!("{INPUT_HELP} [default: merged.bin]"))]
    inputs: Vec<PathBuf>,

    /// Show this many rows [default: 20, or all with --json]
    #[arg(long, value_name = "N")]
    top: Option<usize>,

    /// Print exact values as JSON
    #[arg(long)]
    json: bool,

    /// Put the largest self values first, or the largest with all that they call
    #[arg(long, value_name = "VALUE", default_value = "self", conflicts_with = "view")]
    sort: Sort,

    /// Show the call tree from its roots down
    #[arg(long, group = "view", conflicts_with = "top")]
    tree: bool,

    /// Leave frames under this share of the total out of the tree
    #[arg(long, value_name = "PERCENT", value_parser = percentage, default_value = "1%", requires = "tree")]
    floor: f64,

    /// Show the callers and callees of the functions that match
    #[arg(long, value_name = "REGEX", group = "view")]
    calls: Option<String>,

    /// Show the source of the functions (for statements, the files) that match, with cost by line
    #[arg(long, value_name = "REGEX", group = "view", conflicts_with = "group_by")]
    list: Option<String>,

    /// Find source files under this folder, by the end of their path; may be repeated
    #[arg(long, value_name = "DIR", default_value = ".", requires = "list")]
    source: Vec<PathBuf>,

    /// List the lines that coverage missed, and the branches that were partly taken
    #[arg(long, group = "view", conflicts_with = "group_by")]
    missed: bool,

    /// Write the missed lines for a pull request, to standard output unless a file is named
    #[arg(long, value_name = "FILE", num_args = 0..=1, default_missing_value = "-")]
    #[arg(conflicts_with_all = OTHER_VIEWS)]
    markdown: Option<PathBuf>,

    /// Limit coverage to the lines that this unified diff adds; - is standard input
    #[arg(long, value_name = "FILE", conflicts_with_all = OTHER_VIEWS)]
    patch: Option<PathBuf>,

    /// List the runs, with their sources, labels and totals
    #[arg(long, group = "view", conflicts_with = "group_by")]
    runs: bool,

    /// List the labels of runs and samples, with what each value weighs
    #[arg(long, group = "view", conflicts_with = "group_by")]
    labels: bool,

    #[command(flatten)]
    grouping: Grouping,

    #[command(flatten)]
    replacing: Replacing,

    #[command(flatten)]
    reading: Reading,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Sort {
    #[value(name = "self")]
    Own,
    Inclusive,
}

/// Prints a report as JSON or as text.
macro_rules! print_as {
    ($is_json:expr, $report:expr) => {{
        let report = $report;
        print(|out| if $is_json { report.write_json(out) } else { report.write_text(out) })
    }};
}

impl Show {
    pub fn run(self) -> Result<()> {
        let mut sources = self.reading.sources(&self.inputs)?;
        self.replacing.protect(
            [&self.markdown],
            std::slice::from_mut(&mut sources),
            &self.inputs,
            &self.patch,
        )?;
        let top = self.top.unwrap_or(if self.json { usize::MAX } else { DEFAULT_ROWS });
        if self.labels {
            let loaded = load_packs(self.reading.loader()?, &sources)?;
            let list = LabelList::new(loaded.packs()).top(top).filters(loaded.notes().filters());
            return print_as!(self.json, list);
        }
        if self.runs {
            let loaded = load_packs(self.reading.loader()?, &sources)?;
            tell_filters(loaded.notes().filters());
            let list = self.top.into_iter().fold(RunList::new(loaded.packs()), RunList::top);
            return print_as!(self.json, list);
        }
        let printing = Printing { json: self.json, markdown: self.markdown.clone() };
        let patch = read_patch(self.patch.as_deref(), &sources)?;
        let (loaded, by) = (self.reading.load(&sources)?, self.grouping.by());
        let limited = patch.map(|patch| patch.limit(loaded.profiles())).transpose()?;
        let profiles =
            limited.as_ref().map_or(loaded.profiles(), |it| slice::from_ref(it.profile()));
        let filters =
            &[loaded.notes().filters(), limited.as_ref().map_or(&[], |it| it.filters())].concat();
        if self.missed || self.markdown.is_some() {
            let missed = Missed::new(profiles)?.top(top).filters(filters);
            return answer!(printing, missed);
        }
        if self.tree || self.calls.is_some() || self.list.is_some() {
            tell_filters(loaded.notes().filters());
            let profile = self.profile_to_view(profiles);
            return match (&self.calls, &self.list) {
                (Some(pattern), _) => {
                    print_as!(self.json, Calls::new(profile, pattern, &by)?.top(top))
                }
                (_, Some(pattern)) => {
                    let listing = Listing::new(profile, pattern, &self.source, top)?;
                    if listing.files().iter().all(|file| file.source().is_err()) {
                        note("no source file was found; --source names the folders to look in");
                    }
                    print_as!(self.json, listing)
                }
                _ => print_as!(self.json, TopDown::new(profile, &by, self.floor)?),
            };
        }
        let sort = match self.sort {
            Sort::Own => SortBy::Own,
            Sort::Inclusive => SortBy::Inclusive,
        };
        if self.json {
            let report = JsonReport::new().top(top).group_by(by).sort(sort).filters(filters);
            print(|out| report.write(profiles, out))
        } else {
            let report = TextReport::new().top(top).group_by(by).sort(sort).filters(filters);
            print(|out| report.color(wants_color()).write(profiles, out))
        }
    }

    /// The profile that suits the view best: statements for `--list`, then `time-flame`, then any
    /// call tree.
    fn profile_to_view<'a>(&self, profiles: &'a [ProfileData]) -> &'a ProfileData {
        let rank = |profile: &&ProfileData| match profile.mode() {
            Mode::Statement if self.list.is_some() => 0,
            Mode::TimeFlame => 1,
            mode if mode.is_call_tree() => 2,
            _ => 3,
        };
        let chosen = profiles.iter().min_by_key(rank).unwrap_or(&profiles[0]);
        if profiles.len() > 1 {
            let modes = Vec::from_iter(profiles.iter().map(ProfileData::mode));
            note(format_args!("showing {}; --mode picks among {}", chosen.mode(), list(&modes)));
        }
        chosen
    }
}
