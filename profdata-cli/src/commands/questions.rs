//! The commands that ask a question: their inputs and outputs. `jobs` has their other flags.

use std::path::PathBuf;

use anyhow::Result;
use profdata_report::{Checkout, Form};

use super::ask::{Common, Plan, Printing};
use crate::inputs::INPUT_HELP;
use crate::jobs::{self, Request, Scope};
use crate::messages::refuse;

pub const DEFAULT_ROWS: Option<usize> = Some(20);
/// A verdict with this many fits a screen.
pub const DEFAULT_CHANGES: Option<usize> = Some(6);
const BOTTOM_UP_TITLE: &str = "Bottom-up: from each function to its callers";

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

    /// Limit coverage to the lines that this unified diff adds; - is standard input
    #[arg(long, value_name = "FILE")]
    patch: Option<PathBuf>,

    #[command(flatten)]
    request: jobs::Show,
    #[command(flatten)]
    printing: Printing,
    #[command(flatten)]
    common: Common,
}

impl Show {
    pub fn run(self) -> Result<u8> {
        let Show { inputs: head, top, patch, request, printing, common } = self;
        let (printing, default_top) = (Some(printing), DEFAULT_ROWS.filter(|_| !request.runs));
        Plan { head, patch, printing, top, default_top, ..Plan::default() }
            .ask(Request::Show(request), &common)
    }
}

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

    /// Write the share of the code that ran as a small SVG
    #[arg(long, value_name = "FILE", group = "outputs")]
    badge: Option<PathBuf>,

    /// Limit coverage to the lines that this unified diff adds; - is standard input
    #[arg(long, value_name = "FILE")]
    patch: Option<PathBuf>,

    #[command(flatten)]
    request: jobs::Render,
    #[command(flatten)]
    common: Common,
}

impl Render {
    pub fn run(self) -> Result<u8> {
        let Render { inputs: head, flame, csv, html, badge, patch, mut request, common } = self;
        request.scope = match (&flame, &csv, &html) {
            (None, None, Some(_)) => Scope::RunsOfAllKinds,
            (_, _, Some(_)) => Scope::Runs,
            (Some(_), None, None) => Scope::WideFrames,
            _ => Scope::Merge,
        };
        if common.reading.options.inverts() {
            request.title.get_or_insert(BOTTOM_UP_TITLE.to_owned());
        }
        let files =
            vec![(Form::Flame, flame), (Form::Csv, csv), (Form::Page, html), (Form::Badge, badge)];
        Plan { head, patch, files, ..Plan::default() }.ask(Request::Render(request), &common)
    }
}

/// The inputs of `diff` and `check`.
#[derive(clap::Args)]
struct SideInputs {
    /// What it was and what it is now, each a file, folder or @LIST
    #[arg(value_names = ["BASE", "HEAD"], num_args = 1..=2, conflicts_with_all = ["base", "head"])]
    both: Vec<PathBuf>,

    /// What it was, as any number of inputs [default with --base-where: the head's]
    #[arg(long, value_name = "INPUT", num_args = 1..)]
    base: Vec<PathBuf>,

    /// What it is now, as any number of inputs [default with --head-where: the base's]
    #[arg(long, value_name = "INPUT", num_args = 1..)]
    head: Vec<PathBuf>,
}

impl SideInputs {
    /// A plan with both sides named, so that standard input is seen to be read twice.
    fn plan(self, labels: &jobs::SideLabels, needs_base: bool) -> Result<Plan> {
        let (base, head) = match &self.both[..] {
            [] => (self.base, self.head),
            [head] if !needs_base && labels.head_where.is_empty() => (vec![], vec![head.clone()]),
            both => (both[..1].to_vec(), both[1..].to_vec()),
        };
        let or = |own: &[PathBuf], other: &[PathBuf], conditions: &[String]| {
            Some(if own.is_empty() && !conditions.is_empty() { other } else { own }.to_vec())
                .filter(|it| !it.is_empty())
        };
        match (or(&base, &head, &labels.base_where), or(&head, &base, &labels.head_where)) {
            (base, Some(head)) if base.is_some() || !needs_base => {
                Ok(Plan { base, head, ..Plan::default() })
            }
            _ => refuse(
                "a comparison needs a base and a head",
                "give BASE HEAD, or --base INPUT... --head INPUT...",
            ),
        }
    }
}

/// Show what changed between two profiles, per run
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  profdata diff before.bin after.bin
  profdata diff --base a.bin b.bin --head branch/
  profdata diff main/ branch/ --normalize --flame change.svg
  profdata diff nightly.bin --base-where commit=1 --head-where commit=2
  profdata diff main.info tests/ --patch change.diff")]
pub struct Diff {
    #[command(flatten)]
    sides: SideInputs,

    /// Write a flame graph of what grew, shrank and vanished
    #[arg(long, value_name = "FILE")]
    flame: Option<PathBuf>,

    /// Write every row as CSV
    #[arg(long, value_name = "FILE")]
    csv: Option<PathBuf>,

    /// Write every mode as one page that needs no server
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,

    /// The unified diff from BASE to HEAD, so that coverage follows renames and shifted lines
    #[arg(long, value_name = "FILE")]
    patch: Option<PathBuf>,

    /// Show this many rows [default: 20, or all with --json]
    #[arg(long, value_name = "N")]
    top: Option<usize>,

    #[command(flatten)]
    request: jobs::Diff,
    #[command(flatten)]
    printing: Printing,
    #[command(flatten)]
    common: Common,
}

impl Diff {
    pub fn run(self) -> Result<u8> {
        let plan = Plan {
            patch: self.patch,
            files: vec![(Form::Flame, self.flame), (Form::Csv, self.csv), (Form::Page, self.html)],
            printing: Some(self.printing),
            top: self.top,
            default_top: DEFAULT_ROWS,
            ..self.sides.plan(&self.request.sides, true)?
        };
        plan.ask(Request::Diff(self.request), &self.common)
    }
}

/// Fail if something got worse by more than noise and a threshold, or coverage is low
#[derive(clap::Args)]
#[command(after_help = "\
Each file, or each run of a pack, is one observation. Give at least 3 a side; 10 is better.
Coverage is merged, and --metric picks its lines, branches, functions or statements.

Examples:
  profdata check main/ branch/
  profdata check --base main.bin --head runs/ --threshold 2% --markdown summary.md
  profdata check --head nightly.bin --base-where commit=1 --head-where commit=2
  profdata check --head tests/ --min 80% --patch change.diff

Exit status: 0 passed, 1 failed, 2 an error, 3 inconclusive.")]
pub struct Check {
    #[command(flatten)]
    sides: SideInputs,

    /// Show this many changes of each kind [default: 6, or all with --json]
    #[arg(long, value_name = "N")]
    top: Option<usize>,

    /// Apply --min to the lines that this unified diff adds; - is standard input
    #[arg(long, value_name = "FILE")]
    patch: Option<PathBuf>,

    /// Also print an annotation for GitHub Actions for each stretch of missed lines
    #[arg(long, conflicts_with = "json")]
    annotate: bool,

    /// Also write a page that opens on the verdict, and leads from each change to its lines
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,

    #[command(flatten)]
    request: jobs::Check,
    #[command(flatten)]
    printing: Printing,
    #[command(flatten)]
    common: Common,
}

impl Check {
    pub fn run(self) -> Result<u8> {
        let Check { sides, top, patch, annotate, html, request, printing, common } = self;
        let checkout = request.source.checkout()?.map(Checkout::with_settings).transpose()?;
        let has_minimum =
            request.min.is_some() || checkout.is_some_and(|it| it.settings().has_minimum());
        if !has_minimum && (patch.is_some() || annotate) {
            return refuse("there is no minimum", "give --min, or set min in profdata.toml");
        }
        let (plan, printing) = (sides.plan(&request.sides, !has_minimum)?, Some(printing));
        let files = vec![(Form::Page, html)];
        Plan { patch, annotate, files, printing, top, default_top: DEFAULT_CHANGES, ..plan }
            .ask(Request::Check(request), &common)
    }
}

/// Find the commits at which the total or a function changed level
#[derive(clap::Args)]
#[command(after_help = "\
Commits are ordered by their ancestry in the checkout, versions as versions, and other values as they
were added. One or two runs for each will do.

Examples:
  profdata history nightly.bin --by commit --html history.html --source .
  profdata history nightly.bin --by commit --threshold 10% --markdown changes.md")]
pub struct History {
    #[arg(value_name = "INPUT", required = true, help = INPUT_HELP)]
    inputs: Vec<PathBuf>,

    /// Also write a page that charts the history, and leads from each change to its lines
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,

    #[command(flatten)]
    request: jobs::History,
    #[command(flatten)]
    printing: Printing,
    #[command(flatten)]
    common: Common,
}

impl History {
    pub fn run(self) -> Result<u8> {
        let (files, printing) = (vec![(Form::Page, self.html)], Some(self.printing));
        let plan = Plan { head: self.inputs, files, printing, ..Plan::default() };
        plan.ask(Request::History(self.request), &self.common)
    }
}

/// Rank the runs by what they put into a function or row, or find those behind a line
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  profdata blame main.parse runs/
  profdata blame Add,Return pairs.bin --mode bytecode-pairs --by host
  profdata blame src/a.c:2 tests/")]
pub struct Blame {
    #[command(flatten)]
    request: jobs::Blame,

    #[arg(value_name = "INPUT", required = true, help = INPUT_HELP)]
    inputs: Vec<PathBuf>,

    /// Show this many runs [default: 20, or all with --json]
    #[arg(long, value_name = "N")]
    top: Option<usize>,

    #[command(flatten)]
    printing: Printing,
    #[command(flatten)]
    common: Common,
}

impl Blame {
    pub fn run(self) -> Result<u8> {
        let (head, printing, top) = (self.inputs, Some(self.printing), self.top);
        let plan = Plan { head, printing, top, default_top: DEFAULT_ROWS, ..Plan::default() };
        plan.ask(Request::Blame(self.request), &self.common)
    }
}

/// Choose few runs that cover what all do, or the runs that reach a change
#[derive(clap::Args)]
#[command(after_help = "\
With one run for each test, the runs are the tests to keep. --metric lines, branches, functions or
statements asks for that kind alone.

Examples:
  profdata select tests/
  profdata select tests/ --patch change.diff --json")]
pub struct Select {
    #[arg(value_name = "INPUT", required = true, help = INPUT_HELP)]
    inputs: Vec<PathBuf>,

    /// List every run that reaches the code that this unified diff changes; - is standard input
    #[arg(long, value_name = "FILE")]
    patch: Option<PathBuf>,

    #[command(flatten)]
    request: jobs::Select,
    #[command(flatten)]
    printing: Printing,
    #[command(flatten)]
    common: Common,
}

impl Select {
    pub fn run(self) -> Result<u8> {
        let Select { inputs: head, patch, request, printing, common } = self;
        let plan = Plan { head, patch, printing: Some(printing), ..Plan::default() };
        plan.ask(Request::Select(request), &common)
    }
}
