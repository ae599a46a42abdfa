//! The requests that compare sides or commits.

use anyhow::ensure;
use profdata_convert::Options;
use profdata_core::MergeError;
use profdata_report::{self as report, CoverageKind, DiffOptions, Form, Overview, Patch, Report};
use serde::Deserialize;

use super::page::{self, Paged, overview};
use super::{
    Answer, Grouping, Inputs, Load, Result, Side, Sides, SourceFolder, percentage, without_kind,
};

/// Picks the two sides of a comparison by their labels.
#[derive(clap::Args, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct SideLabels {
    /// Like --where, for the base alone
    #[arg(long, value_name = "KEY=VALUE")]
    pub base_where: Vec<String>,

    /// Like --where, for the head alone
    #[arg(long, value_name = "KEY=VALUE")]
    pub head_where: Vec<String>,
}

impl SideLabels {
    fn load(
        &self,
        inputs: Inputs,
        options: &Options,
        keeps_runs: bool,
        load: Load,
    ) -> Result<Sides> {
        let mut side = |conditions, sources| {
            load(options.with_conditions(conditions)?.loader()?, sources, keeps_runs)
        };
        let base = inputs.base.map(|base| side(&self.base_where, base)).transpose()?;
        Ok((base, side(&self.head_where, inputs.head)?))
    }
}

/// What changed between two sides.
#[derive(clap::Args, Default, Deserialize)]
#[group(skip)]
#[serde(default, deny_unknown_fields)]
pub struct Diff {
    #[command(flatten)]
    pub(crate) sides: SideLabels,

    #[command(flatten)]
    pub(super) source: SourceFolder,

    /// Compare shares of each side's total
    #[arg(long)]
    normalize: bool,

    #[command(flatten)]
    group_by: Grouping,
}

impl Diff {
    pub(super) fn load(&self, inputs: Inputs, load: Load) -> Result<Sides> {
        self.sides.load(inputs, inputs.options, false, load)
    }

    pub(super) fn answer<'a>(
        &self,
        base: &'a Side,
        head: &'a Side,
        patch: Option<&Patch>,
    ) -> Result<Answer<'a>> {
        let (filters, group_by) = ([&base.filters[..], &head.filters], self.group_by.by());
        let options = DiffOptions { normalize: self.normalize, group_by, filters, patch };
        let diff = report::Diff::new(base.profiles(), head.profiles(), &options)?;
        let page = overview(Some(base), head, self.group_by.by(), self.source.for_page());
        Ok(Paged::boxed(diff, move |diff, style, out| {
            Overview { diff: Some(diff), ..page.clone() }.write(Form::Page, style, out)
        }))
    }
}

/// The settings of both `check` and `history`.
#[derive(clap::Args, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Judging {
    /// The largest change that passes [default: 5%]
    #[arg(long, value_name = "PERCENT", value_parser = percentage)]
    threshold: Option<f64>,

    /// Leave out changes under this share of the total [default: 0.5%]
    #[arg(long, value_name = "PERCENT", value_parser = percentage)]
    floor: Option<f64>,

    /// Compare shares of each run's total, for runs that did different amounts of work
    #[arg(long)]
    normalize: bool,

    /// A counter or metric for which more is better; may be repeated
    #[arg(long, value_name = "METRIC")]
    better: Vec<String>,

    #[command(flatten)]
    group_by: Grouping,
}

impl Judging {
    fn check(&self, side: &Side) -> Result<report::Check> {
        let are_fractions = self.threshold.into_iter().chain(self.floor).all(|it| it >= 0.0);
        ensure!(are_fractions, "the threshold and the floor are fractions, such as 0.05");
        let check = report::Check::new().normalize(self.normalize).group_by(self.group_by.by());
        let check = side.checkout.iter().cloned().fold(check, report::Check::checkout);
        let threshold = self.threshold.or_else(|| side.checkout.as_ref()?.settings().threshold());
        let check = threshold.into_iter().fold(check, report::Check::threshold);
        let check = self.floor.into_iter().fold(check, report::Check::floor);
        Ok(self.better.iter().fold(check, report::Check::better))
    }
}

#[derive(clap::Args, Default, Deserialize)]
#[serde(transparent)]
struct Detect {
    /// Be inconclusive unless the runs could show the total growing by this, and a function with a
    /// tenth of it by twice this [default: 50%]
    #[arg(long, value_name = "PERCENT", value_parser = percentage)]
    detect: Option<f64>,
}

impl Detect {
    fn applied_to(&self, check: report::Check) -> report::Check {
        self.detect.into_iter().fold(check, report::Check::detect)
    }
}

/// The settings of `check` that `run` shares.
#[derive(clap::Args)]
#[command(next_help_heading = "Comparing")]
#[cfg_attr(not(unix), allow(dead_code))]
pub(crate) struct RunChecks {
    #[command(flatten)]
    detect: Detect,

    #[command(flatten)]
    judging: Judging,

    #[command(flatten)]
    source: SourceFolder,
}

#[cfg(unix)]
impl RunChecks {
    pub fn check(&self) -> Result<report::Check> {
        let checkout = self.source.checkout()?.map(report::Checkout::with_settings);
        let side = Side { checkout: checkout.transpose()?, ..Side::default() };
        Ok(self.detect.applied_to(self.judging.check(&side)?))
    }

    /// What one command's runs come to. The counters, which say what they took, are last.
    pub fn show<'a>(&self, side: &'a Side) -> Result<Answer<'a>> {
        let mut profiles = side.profiles();
        profiles.sort_by_key(|profile| profile.mode() == profdata_core::Mode::Counters);
        let group_by = self.judging.group_by.by();
        let show = report::Show::new(profiles, &group_by, report::SortBy::Own, &side.filters)?;
        let page = overview(None, side, group_by, self.source.for_page());
        Ok(Paged::boxed(show, move |_, style, out| page.write(Form::Page, style, out)))
    }

    /// The verdict on two commands, or on these two commits.
    pub fn verdict<'a>(
        &self,
        verdict: report::Verdict,
        [base, head]: &'a [Side; 2],
        commits: Option<[String; 2]>,
    ) -> Answer<'a> {
        let page = overview(Some(base), head, self.judging.group_by.by(), self.source.for_page());
        page::of_verdict(verdict, Some(base), Overview { commits, ..page }, self.judging.normalize)
    }
}

/// Whether the head is worse than the base, or below a minimum.
#[derive(clap::Args, Default, Deserialize)]
#[group(skip)]
#[serde(default, deny_unknown_fields)]
pub struct Check {
    /// Fail if less of the code ran; this needs no base
    #[arg(long, value_name = "PERCENT", value_parser = percentage)]
    pub(crate) min: Option<f64>,

    /// Pass a patch that adds nothing to measure, such as one to documents
    #[arg(long, requires = "patch")]
    allow_empty: bool,

    #[command(flatten)]
    detect: Detect,

    #[command(flatten)]
    pub(crate) sides: SideLabels,

    #[command(flatten)]
    judging: Judging,

    #[command(flatten)]
    pub(crate) source: SourceFolder,

    #[arg(skip)]
    #[serde(skip)]
    kind: Option<CoverageKind>,
}

impl Check {
    pub(super) fn load(&mut self, inputs: Inputs, load: Load) -> Result<Sides> {
        let picks_base = !self.sides.base_where.is_empty();
        let inputs = Inputs { base: inputs.base.or(picks_base.then_some(inputs.head)), ..inputs };
        let mut read = |options| self.sides.load(inputs, options, inputs.base.is_some(), load);
        let as_coverage = without_kind(inputs.options);
        if self.min.is_some() || inputs.base.is_none() {
            let options;
            (options, self.kind) = as_coverage?;
            return read(&options);
        }
        // `branches` is also the name of a hardware counter, so that reading is tried first.
        let error = match read(inputs.options) {
            Err(error) => error,
            sides => return sides,
        };
        use profdata_convert::Error::Merge;
        let (Some(Merge(MergeError::MissingMetric { .. })), Ok((options, kind))) =
            (error.downcast_ref(), &as_coverage)
        else {
            return Err(error);
        };
        let sides = read(options)?;
        self.kind = *kind;
        let is_coverage = sides.1.profiles().iter().any(|profile| profile.as_coverage().is_some());
        if is_coverage { Ok(sides) } else { Err(error) }
    }

    pub(super) fn answer<'a>(
        &self,
        base: Option<&'a Side>,
        head: &'a Side,
        patch: Option<&Patch>,
    ) -> Result<Answer<'a>> {
        let check = self.judging.check(head)?.allow_empty(self.allow_empty);
        let check = self.detect.applied_to(check);
        let check = self.min.into_iter().fold(check, report::Check::min);
        let check = self.kind.into_iter().fold(check, report::Check::kind);
        let check = patch.cloned().into_iter().fold(check, report::Check::patch);
        let mut verdict = match base {
            Some(base) => check.run(&base.packs, &head.packs)?,
            None => check.gate(head.profiles())?,
        };
        let names = if base.is_some() { ["base: ", "head: "] } else { [""; 2] };
        for (name, side) in names.into_iter().zip([base, Some(head)]) {
            let notes = side.into_iter().flat_map(Side::filter_notes);
            verdict.notes.extend(notes.map(|note| format!("{name}{note}")));
        }
        let page = overview(base, head, self.judging.group_by.by(), self.source.for_page());
        let page = Overview { patch: patch.cloned(), ..page };
        Ok(page::of_verdict(verdict, base, page, self.judging.normalize))
    }
}

/// Where a cost changed level, over the values of a label.
#[derive(clap::Args, Default, Deserialize)]
#[group(skip)]
#[serde(default, deny_unknown_fields)]
pub struct History {
    /// The run label that orders the history, such as commit
    #[arg(long, value_name = "KEY")]
    by: String,

    #[command(flatten)]
    pub(super) source: SourceFolder,

    #[command(flatten)]
    judging: Judging,
}

impl History {
    pub(super) fn answer<'a>(&self, side: &'a Side) -> Result<Answer<'a>> {
        let mut history = self.judging.check(side)?.history(&side.packs, &self.by)?;
        history.notes.extend(side.filter_notes());
        let group_by = self.judging.group_by.by();
        let page = overview(None, side, group_by, self.source.for_page());
        Ok(Paged::boxed(history, move |history, style, out| {
            Overview { history: Some(history.clone()), ..page.clone() }.write(
                Form::Page,
                style,
                out,
            )
        }))
    }
}
