//! A verdict and a history in words.

use profdata_core::Mode;

use super::Layout;
use super::coverage::missed_files;
use super::document::{Document, Table};
use crate::answers::{Change, History, Sensitivity, Step, Verdict};
use crate::coverage::Minimum;
use crate::quantity::{average, counted, grouped, heading, percent, relative_change};

const HEADINGS: [&str; 4] = ["base", "head", "change", "95% interval"];
const BARS: [char; 8] = ['▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'];
const MOST_MISSED_FILES: usize = 25;

impl Change {
    /// The row's name, with the kind of its values where that matters.
    pub(super) fn name(&self) -> String {
        let kind = if self.inclusive == Some(true) { " and its callees" } else { "" };
        let from = self.moved_from.as_ref().map(|from| format!(", from {from}"));
        format!("{}{kind}{}", self.label, from.unwrap_or_default())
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

    /// The path that holds most of the change.
    pub(super) fn path_text(&self) -> Option<String> {
        Some(format!("{:.0}% of it in {}", 100.0 * self.on_path?, self.path.as_ref()?.join(" → ")))
    }

    /// Adds the change, its followers and its path to a table with [`HEADINGS`].
    fn add_to(&self, table: &mut Table) {
        let by =
            (self.decided_by != self.metric).then(|| format!(", decided by {}", self.decided_by));
        let measure =
            format!("{}: {}{}", self.mode, heading(&self.definition), by.unwrap_or_default());
        table.row(self.figures(), &format!("{} ({measure})", self.name()));
        for follower in &self.followers {
            table.row(follower.figures(), &format!("  ↳ {}", follower.name()));
        }
        self.path_text().iter().for_each(|path| table.row([], &format!("  {path}")));
    }
}

impl Sensitivity {
    fn sentence(&self) -> Option<String> {
        let whole = |fraction: f64| format!("{}%", grouped((100.0 * fraction - 1e-9).ceil()));
        let rows = match self.mode == Mode::Counters.name() {
            true => "most counters".to_owned(),
            false => format!("most rows over {}", whole(Sensitivity::LARGE_SHARE)),
        };
        let parts = [self.in_rows.zip(Some(&rows[..])), self.in_total.zip(Some("the total"))];
        let parts =
            parts.into_iter().flatten().map(|it| format!("{} or more in {}", whole(it.0), it.1));
        let better = self.with_more_runs.as_ref().map_or(String::new(), |more| {
            format!(
                "; about {} a side would see {}",
                counted(more.runs, "run"),
                whole(more.in_rows)
            )
        });
        let (mode, seen) = (self.mode, Vec::from_iter(parts).join(", and of "));
        (!seen.is_empty())
            .then(|| format!("{mode}: this could have seen a change of {seen}{better}"))
    }
}

impl Layout for Verdict {
    fn document(&self, top: usize) -> Document {
        let shortfalls = self.minimum.iter().filter(|minimum| !minimum.passed).count();
        let against_base = &self.regressions[..self.regressions.len() - shortfalls];
        let (has_base, threshold) = (self.runs[0] > 0, percent(self.threshold));
        let compared = has_base.then(|| match against_base.len() {
            0 => format!("no regression above {threshold}"),
            count => format!("{} above {threshold}", counted(count, "regression")),
        });
        let parts = compared.into_iter().chain(self.minimum.as_ref().map(Minimum::sentence));
        let outcome = if self.passed { "passed" } else { "failed" };
        let mut out = Document::about(if has_base { "Profile check" } else { "Coverage check" });
        out.heading(format!("{outcome}: {}", Vec::from_iter(parts).join("; ")), "");

        let sections = [against_base, &self.improvements, &self.moved, &self.totals];
        for (name, changes) in
            ["regressions", "improvements", "moved", "totals"].iter().zip(sections)
        {
            let mut table = Table::new(HEADINGS, name);
            changes.iter().take(top).for_each(|change| change.add_to(&mut table));
            if !changes.is_empty() {
                out.table(table);
                out.showing(top, changes.len(), "change", "");
            }
        }
        if let Some(Minimum { files, metric, .. }) = &self.minimum {
            missed_files(files, *metric, MOST_MISSED_FILES, &mut out);
        }

        let [base, head] = self.runs.map(|runs| counted(runs, "run"));
        let (tested, left_out) = (counted(self.tested, "row"), grouped(self.left_out));
        let method = format!(
            "base has {base}, head {head}; tested {tested}, and left out {left_out} under {} of the total",
            percent(self.floor)
        );
        let reach =
            self.could_have_seen.iter().filter(|_| self.passed).filter_map(Sensitivity::sentence);
        out.paragraph(
            has_base.then_some(method).into_iter().chain(reach).chain(self.notes.clone()),
        );
        out
    }

    fn fails(&self) -> bool {
        !self.passed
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
                step.change.add_to(&mut table);
                let direction = if step.worse { "worse" } else { "better" };
                table.row([], &format!("  {}  {direction}", step.sparkline()));
            }
            out.table(table);
        }
        out.paragraph(&self.notes);
        out
    }
}
