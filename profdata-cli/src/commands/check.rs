use std::path::PathBuf;

use anyhow::Result;
use profdata_convert::{Error as Load, Source};
use profdata_core::MergeError;
use profdata_report::{self as report, Verdict, describe_filter};

use crate::inputs::{Reading, SidePicking, read_patch};
use crate::loading::{load, load_packs};
use crate::output::Replacing;
use crate::output::is_closed_pipe;
use crate::reporting::{Grouping, Printing, answer, percentage};

/// Fail if something got worse by more than noise and a threshold, or coverage is low
#[derive(clap::Args)]
#[command(after_help = "\
Each file, or each run of a pack, is one observation. Give at least 3 a side; 10 is better.
Coverage is merged, and --metric picks its lines, branches, functions or statements.

Examples:
  profdata check --base main/ --head branch/
  profdata check --base main.bin --head runs/ --threshold 2% --markdown summary.md
  profdata check --head nightly.bin --base-where commit=1 --head-where commit=2
  profdata check --head tests/ --min 80% --patch change.diff

Exit status: 0 if it passes, 1 on a regression or below the minimum, 2 on an error.")]
pub struct Check {
    /// The runs to compare against [default with --base-where: those of --head]
    #[arg(long, value_name = "INPUT", required_unless_present_any = ["base_where", "min"], num_args = 1..)]
    base: Vec<PathBuf>,

    /// The runs to judge
    #[arg(long, value_name = "INPUT", required = true, num_args = 1..)]
    head: Vec<PathBuf>,

    /// Fail if less of the code ran; this needs no base
    #[arg(long, value_name = "PERCENT", value_parser = percentage)]
    min: Option<f64>,

    /// Apply --min to the lines that this unified diff adds; - is standard input
    #[arg(long, value_name = "FILE", requires = "min")]
    patch: Option<PathBuf>,

    /// Pass a patch that adds nothing to measure, unless it changes source that has no coverage
    #[arg(long, requires = "patch")]
    allow_empty: bool,

    #[command(flatten)]
    picking: SidePicking,

    #[command(flatten)]
    judging: Judging,

    #[command(flatten)]
    replacing: Replacing,

    #[command(flatten)]
    reading: Reading,
}

/// The options of both `check` and `history`.
#[derive(clap::Args)]
pub struct Judging {
    /// The largest change that passes [default: 5%]
    #[arg(long, value_name = "PERCENT", value_parser = percentage)]
    threshold: Option<f64>,

    /// Leave out rows under this share of the total [default: 0.5%]
    #[arg(long, value_name = "PERCENT", value_parser = percentage)]
    floor: Option<f64>,

    /// Compare shares of each run's total, for runs that did different amounts of work
    #[arg(long)]
    normalize: bool,

    /// A counter or metric for which more is better; may be repeated
    #[arg(long, value_name = "METRIC")]
    better: Vec<String>,

    #[command(flatten)]
    pub printing: Printing,

    #[command(flatten)]
    grouping: Grouping,
}

impl Judging {
    pub fn check(&self) -> report::Check {
        let check = report::Check::new().normalize(self.normalize);
        let check = self.threshold.into_iter().fold(check, report::Check::threshold);
        let check = self.floor.into_iter().fold(check, report::Check::floor);
        let check = self.better.iter().fold(check, report::Check::better);
        check.group_by(self.group_by())
    }

    pub fn group_by(&self) -> report::GroupBy {
        self.grouping.by()
    }
}

impl Check {
    pub fn run(mut self) -> Result<u8> {
        let has_base = !self.base.is_empty() || self.picking.picks_base();
        let base = if has_base && self.base.is_empty() { &self.head } else { &self.base };
        let mut sides = self.reading.sides(base, &self.head)?;
        let (report, arguments) =
            ([&self.judging.printing.markdown], [&base[..], &self.head].concat());
        self.replacing.protect(report, &mut sides, &arguments, &self.patch)?;
        let sources = sides.concat();

        let mut check = self.judging.check().allow_empty(self.allow_empty);
        check = read_patch(self.patch.as_deref(), &sources)?
            .into_iter()
            .fold(check, report::Check::patch);
        if let Some(min) = self.min {
            check = self.reading.take_kind()?.into_iter().fold(check.min(min), report::Check::kind);
        }
        let verdict = match has_base {
            true => self
                .compare(&check, &sides)
                .or_else(|error| self.as_coverage(error, check, &sides))?,
            false => self.gate(&check, &sides[1])?,
        };
        // A closed pipe must not turn a failure into a pass.
        match answer!(self.judging.printing, verdict) {
            Err(error) if !is_closed_pipe(&error) => Err(error),
            _ => Ok(u8::from(!verdict.passed())),
        }
    }

    fn gate(&self, check: &report::Check, head: &[Source]) -> Result<Verdict> {
        let [_, loader] = self.picking.loaders(&self.reading)?;
        let head = load(loader, head)?;
        let mut verdict = check.gate(head.profiles())?;
        head.notes().filters().iter().for_each(|it| verdict.add_note(describe_filter(it)));
        Ok(verdict)
    }

    fn compare(&self, check: &report::Check, sides: &[Vec<Source>; 2]) -> Result<Verdict> {
        let [base, head] = self.picking.loaders(&self.reading)?;
        let (base, head) = (load_packs(base, &sides[0])?, load_packs(head, &sides[1])?);
        let mut verdict = check.run(base.packs(), head.packs())?;
        for (side, notes) in [("base", base.notes()), ("head", head.notes())] {
            for effect in notes.filters() {
                verdict.add_note(format!("{side}: {}", describe_filter(effect)));
            }
        }
        Ok(verdict)
    }

    /// Retries a failed load with `--metric` as a kind of coverage. `branches` is also the name of
    /// a hardware counter, so that reading is tried first.
    fn as_coverage(
        &mut self,
        error: anyhow::Error,
        check: report::Check,
        sides: &[Vec<Source>; 2],
    ) -> Result<Verdict> {
        let is_missing =
            matches!(error.downcast_ref(), Some(Load::Merge(MergeError::MissingMetric { .. })));
        let (true, Ok(Some(kind))) = (is_missing, self.reading.take_kind()) else {
            return Err(error);
        };
        self.compare(&check.kind(kind), sides).map_err(|second| match second.downcast_ref() {
            Some(report::Error::MissingMode { .. }) => error,
            _ => second,
        })
    }
}
