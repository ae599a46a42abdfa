//! A verdict and a history in words.

use std::io::Write;

use profdata_core::Mode;

use super::coverage::missed_files;
use super::document::{Document, Table};
use super::{Form, Layout, annotations};
use crate::Error;
use crate::answers::{Change, History, Outcome, Sensitivity, Step, Verdict};
use crate::coverage::Minimum;
use crate::names::within;
use crate::quantity::{average, counted, grouped, heading, percent, relative_change, three_digits};
use crate::rows::ending;

const HEADINGS: [&str; 4] = ["base", "head", "change", "95% interval"];
const BARS: [char; 8] = ['▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'];
const MOST_MISSED_FILES: usize = 25;
const MOST_REASONS: usize = 10;
/// Names and paths are cut to these many characters, so that a line fits a screen.
const NAME_WIDTH: usize = 60;
const SHORT_WIDTH: usize = 36;
/// The limit on the lists that do not fail a check.
const MOST_OTHERS: usize = 3;

impl Change {
    /// The row's name, with the kind of its values where that matters.
    pub(super) fn name(&self) -> String {
        let other = |name: &String| within(name, SHORT_WIDTH).into_owned();
        match (&self.moved_from, &self.callee) {
            (Some(from), _) => format!("{}, from {}", within(&self.label, NAME_WIDTH), other(from)),
            (_, Some(callee)) => format!("{} calling {}", other(&self.label), other(callee)),
            _ if self.inclusive == Some(true) => {
                format!("{} and its callees", within(&self.label, NAME_WIDTH))
            }
            _ => within(&self.label, NAME_WIDTH).into_owned(),
        }
    }

    /// The cells under [`HEADINGS`].
    pub(super) fn figures(&self) -> Vec<String> {
        if self.mode == Mode::Coverage.name() && self.unit == "percent" {
            return self.percentages();
        }
        let unit = self.definition.unit();
        let value = |number: f64| match unit.name() {
            "share" => format!("{:.2}%", 100.0 * number),
            _ => average(unit, number * 10f64.powi(unit.decimals().into())),
        };
        let end = |delta: f64| match self.base {
            0.0 => value(delta),
            base => format!("{:+.1}%", 100.0 * delta / base.abs()),
        };
        let interval = self.interval.map(|[low, high]| format!("{} to {}", end(low), end(high)));
        let change = self.change.map_or("new".into(), |change| relative_change(1.0, 1.0 + change));
        vec![value(self.base), value(self.head), change, interval.unwrap_or("-".into())]
    }

    /// Coverage percentages, rounded down, with enough decimals to show a difference.
    fn percentages(&self) -> Vec<String> {
        let at = |decimals: usize| {
            let one = 10f64.powi(decimals as i32);
            [self.base, self.head]
                .map(|it| format!("{:.decimals$}%", (it * one + 1e-4).floor() / one))
        };
        let [base, head] =
            (1..9).map(at).find(|[base, head]| base != head).unwrap_or_else(|| at(1));
        let change = match self.relative() {
            small if small != 0.0 && small.abs() < 1e-3 => {
                format!("{}{}", if small > 0.0 { "+" } else { "" }, percent(small))
            }
            _ => relative_change(self.base, self.head),
        };
        vec![base, head, change, "-".into()]
    }

    /// Where the function is, and under which caller it changed.
    pub(super) fn whereabouts(&self) -> Option<String> {
        let line = self.place.line.or(self.place.start_line).map(|line| format!(":{line}"));
        let at = self.place.file.as_ref().map(|file| {
            format!("at {}{}", within(ending(file, 2), SHORT_WIDTH), line.unwrap_or_default())
        });
        let under = self.caller.as_ref().map(|it| format!("under {}", within(it, SHORT_WIDTH)));
        let parts = Vec::from_iter(at.into_iter().chain(under));
        (!parts.is_empty()).then(|| parts.join(", "))
    }

    fn calls_text(&self) -> Option<String> {
        let [base, head] = self.calls.filter(|[base, head]| (head - base).abs() > 0.01 * base)?;
        Some(format!("{} → {} calls", three_digits(base), three_digits(head)))
    }

    /// Adds the change to a table with [`HEADINGS`], and with `details` its place and followers.
    fn add_to(&self, table: &mut Table, names_metric: bool, details: bool) {
        let metric = format!("{}: {}", self.mode, heading(&self.definition));
        let metric = format!(" ({})", within(&metric, SHORT_WIDTH));
        let is_named = self.key.is_empty() || names_metric;
        table.row(
            self.figures(),
            &format!("{}{}", self.name(), if is_named { &metric } else { "" }),
        );
        let decided = (self.decided_by != self.metric)
            .then(|| format!("shown by {}", within(&self.decided_by, SHORT_WIDTH)));
        for line in [self.whereabouts(), joined([self.calls_text(), decided])]
            .iter()
            .flatten()
            .filter(|_| details)
        {
            table.row([], &format!("  {line}"));
        }
        for follower in self.followers.iter().filter(|_| details) {
            let name = Some(within(&follower.label, NAME_WIDTH).into_owned());
            table.row(
                follower.figures(),
                &format!("  ↳ {}", joined([name, follower.calls_text()]).unwrap_or_default()),
            );
        }
    }
}

fn joined(parts: [Option<String>; 2]) -> Option<String> {
    parts.into_iter().flatten().reduce(|a, b| format!("{a}, {b}"))
}

/// A fraction as a whole percentage, rounded up.
fn whole(fraction: f64) -> String {
    format!("{}%", grouped((100.0 * fraction - 1e-9).ceil()))
}

impl Outcome {
    pub(super) fn name(self) -> &'static str {
        ["passed", "inconclusive", "failed"][self as usize]
    }
}

impl Verdict {
    /// The least growth that would have failed, in the least sensitive mode.
    fn bound(&self) -> Option<String> {
        let worst = |of: fn(&Sensitivity) -> Option<f64>| {
            self.could_have_seen.iter().filter_map(of).reduce(f64::max)
        };
        let (total, rows) = (worst(|it| it.in_total), worst(|it| it.in_large_rows));
        let are_counters = self.could_have_seen.iter().all(|it| it.mode == Mode::Counters.name());
        let noun = if are_counters { "most counters" } else { "a function with a tenth of it" };
        let noun = if total.is_none() && !are_counters {
            "a function with a tenth of the total"
        } else {
            noun
        };
        let parts = [total.zip(Some("the total")), rows.zip(Some(noun))].into_iter().flatten();
        parts
            .map(|(rise, what)| format!("{} in {what}", whole(rise)))
            .reduce(|a, b| format!("{a}, and {b}"))
    }

    /// What the comparison with the base found.
    fn headline(&self, regressions: usize) -> String {
        let threshold = percent(self.threshold);
        let lacking = Vec::from_iter(self.could_have_seen.iter().filter(|it| !it.is_enough));
        let is_blind = lacking.is_empty() || lacking.iter().any(|it| it.in_large_rows.is_none());
        let remedy = self.runs_needed.map_or(String::new(), |runs| {
            let more = runs.saturating_sub(self.runs[0].min(self.runs[1])).max(1);
            format!("; about {} a side would do ({} more)", counted(runs, "run"), grouped(more))
        });
        let is_unsure = self.runs_needed.is_some() || !lacking.is_empty();
        let outcome = if is_unsure { self.verdict } else { Outcome::Passed };
        match (outcome, self.bound()) {
            _ if regressions > 0 => {
                format!("{} above {threshold}", counted(regressions, "regression"))
            }
            _ if !self.undecided.is_empty() => "coverage may have fallen".to_owned(),
            (Outcome::Inconclusive, Some(bound)) if !is_blind => {
                format!("these runs could only show {bound}{remedy}")
            }
            (Outcome::Inconclusive, _) => {
                format!("too few runs to tell a change from noise{remedy}")
            }
            (_, Some(bound)) => {
                format!("no regression above {threshold}; these runs could show {bound}")
            }
            (_, None) => format!("no regression above {threshold}"),
        }
    }

    /// The regressions without the minimums that were not met, which come last.
    pub(super) fn against_base(&self) -> &[Change] {
        let shortfalls = self.minimum.iter().chain(&self.minimums).filter(|it| it.failed()).count();
        &self.regressions[..self.regressions.len().saturating_sub(shortfalls)]
    }

    /// The sentence that follows the outcome.
    pub(super) fn conclusion(&self) -> String {
        let compared = (self.runs[0] > 0).then(|| self.headline(self.against_base().len()));
        let unmet = self.minimums.iter().filter(|minimum| !minimum.passed).count();
        let unmet =
            (unmet > 0).then(|| format!("not met: {} of profdata.toml", counted(unmet, "minimum")));
        let parts = [compared, self.minimum.as_ref().map(Minimum::sentence), unmet];
        Vec::from_iter(parts.into_iter().flatten()).join("; ")
    }

    /// The slow commit, and how each part with a minimum of its own did.
    pub(super) fn findings(&self) -> Vec<String> {
        let short = |hash: &String| hash.chars().take(12).collect::<String>();
        let first = self.commit.iter().zip(&self.commit_title).map(|(commit, title)| {
            format!("the first slow commit is {}: {}", short(commit), within(title, NAME_WIDTH))
        });
        let others = self.or_commits.iter();
        let others = others.map(|it| format!("or {}, which could not be measured", short(it)));
        let minimums = self.minimums.iter().filter(|it| it.found > 0);
        let minimums =
            minimums.filter_map(|it| Some(format!("in {}, {}", it.path.as_ref()?, it.sentence())));
        first.chain(others).chain(minimums).collect()
    }

    /// Why coverage could not be decided.
    pub(super) fn reasons(&self) -> Vec<String> {
        let reasons = self.minimum.iter().chain(&self.minimums).flat_map(|it| &it.undecided);
        let mut seen = hashbrown::HashSet::new();
        self.undecided.iter().chain(reasons).filter(|it| seen.insert(*it)).cloned().collect()
    }

    /// What was tested, and what limits the verdict.
    pub(super) fn method(&self) -> Vec<String> {
        let [base, head] = self.runs.map(|runs| counted(runs, "run"));
        let (tested, floor) = (counted(self.tested, "row"), percent(self.floor));
        let method = format!(
            "base has {base}, head {head}; tested {tested} for changes of over {floor} of the total"
        );
        let method = (self.runs[0] > 0).then_some(method).into_iter();
        method.chain(self.outliers()).chain(self.notes.clone()).collect()
    }

    /// The runs that were set aside, each once, though it may be an outlier in several modes.
    fn outliers(&self) -> Vec<String> {
        let mut seen = hashbrown::HashSet::new();
        let runs = self.set_aside.iter().filter(|run| seen.insert((run.side, &run.source)));
        let mut lines = Vec::from_iter(runs.map(|run| {
            let (source, size) =
                (within(&run.source, NAME_WIDTH), three_digits(run.relative_total));
            format!("set aside {source}, whose total is {size} times the {}'s", run.side)
        }));
        if let more @ 2.. = lines.len().saturating_sub(MOST_OTHERS) {
            lines.truncate(MOST_OTHERS);
            lines.push(format!("set aside {} more, which --json lists", grouped(more)));
        }
        lines
    }
}

impl Layout for Verdict {
    fn document(&self, top: usize) -> Document {
        let (against_base, has_base) = (self.against_base(), self.runs[0] > 0);
        let mut out = Document::about(if has_base { "Profile check" } else { "Coverage check" });
        out.heading(format!("{}: {}", self.verdict.name(), self.conclusion()), "");
        let reasons = self.reasons();
        out.lines(self.findings().iter().chain(reasons.iter().take(MOST_REASONS)));
        out.showing(MOST_REASONS, reasons.len(), "reason", "");

        let is_row = |change: &&Change| !change.key.is_empty();
        let others = if top > 2 * MOST_OTHERS { top } else { top.min(MOST_OTHERS) };
        for (name, changes, top) in [
            ("regressions", Vec::from_iter(against_base), top),
            ("unconfirmed", self.unconfirmed.iter().filter(is_row).collect(), others),
            ("improvements", self.improvements.iter().filter(is_row).collect(), others),
            ("moved", self.moved.iter().collect(), others),
            (
                "totals",
                self.totals
                    .iter()
                    .filter(|it| {
                        against_base.iter().all(|failed| is_row(&failed) || failed.mode != it.mode)
                    })
                    .collect(),
                usize::MAX,
            ),
        ] {
            let (mut table, rows) =
                (Table::new(HEADINGS, name), changes.iter().filter(|it| is_row(it)).count());
            let shown =
                changes.iter().enumerate().filter(|(at, change)| *at < top || !is_row(change));
            shown.for_each(|(_, it)| {
                it.add_to(&mut table, self.could_have_seen.len() > 1, name == "regressions")
            });
            if !changes.is_empty() {
                out.table(table);
                out.showing(top, rows, "change", "");
            }
        }
        if let Some(Minimum { files, metric, .. }) = &self.minimum {
            missed_files(files, *metric, MOST_MISSED_FILES, &mut out);
        }

        out.paragraph(self.method());
        out
    }

    fn draw(&self, form: Form, out: &mut dyn Write) -> Result<Vec<String>, Error> {
        let minimum = self.minimum.as_ref().filter(|_| form == Form::Annotations);
        annotations::write(minimum.ok_or(form.missing())?, out)?;
        Ok(Vec::new())
    }

    fn keep_top(&mut self, rows: usize) {
        for changes in [&mut self.regressions, &mut self.improvements, &mut self.moved] {
            let mut left = 0..rows;
            changes.retain(|change| change.key.is_empty() || left.next().is_some());
        }
    }

    fn outcome(&self) -> Outcome {
        self.verdict
    }
}

impl Step {
    /// A bar for each value, from the least to the most, with a gap at the step.
    fn sparkline(&self) -> String {
        let all = || self.chart.iter().flatten().copied();
        let (least, most) = (all().fold(f64::INFINITY, f64::min), all().fold(f64::MIN, f64::max));
        let bar = |value: &f64| BARS[(((value - least) / (most - least) * 8.0) as usize).min(7)];
        self.chart.each_ref().map(|side| String::from_iter(side.iter().map(bar))).join(" ")
    }
}

impl History {
    pub(super) fn headline(&self, steps: usize) -> String {
        let changes = if steps == 0 { "no change".into() } else { counted(steps, "change") };
        let (values, runs) = (counted(self.values, "value"), counted(self.runs, "run"));
        format!(
            "{changes} above {} over {values} of {}, in {runs}",
            percent(self.threshold),
            self.by
        )
    }
}

impl Layout for History {
    fn document(&self, top: usize) -> Document {
        let (mut out, all) = (Document::about("Profile history"), self.changes.len());
        out.heading("", self.headline(all));
        out.showing(top, all, "change", ", the latest");
        for steps in self.changes[all.saturating_sub(top)..].chunk_by(|a, b| a.at == b.at) {
            let title = format!("at {}={} (after {})", self.by, steps[0].at, steps[0].after);
            let mut table = Table::new(HEADINGS, &title);
            for step in steps {
                step.change.add_to(&mut table, self.packs.len() > 1, true);
                let direction = if step.worse { "worse" } else { "better" };
                table.row([], &format!("  {}  {direction}", step.sparkline()));
            }
            out.table(table);
        }
        let order = ["as versions", "by ancestry", "as they were added"][self.ordered_by as usize];
        out.paragraph([format!("the values are ordered {order}")].iter().chain(&self.notes));
        out
    }
}
