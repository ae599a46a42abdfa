//! The answers about runs in words: their list, their labels, blame and selection.

use super::Layout;
use super::document::{Document, Table};
use crate::answers::{Blame, LabelList, RunList, Selection, Summary, Weight};
use crate::quantity::{Amount, average, counted, grouped, heading};

impl Summary<'_> {
    fn default_heading(&self) -> Option<String> {
        self.profile.default_metric_index().map(|at| heading(self.metrics[at].metric))
    }
}

impl Layout for RunList<'_> {
    fn document(&self, top: usize) -> Document {
        let mut out = Document::default();
        for summary in &self.profiles {
            let runs = Vec::from_iter(self.runs.iter().filter(|run| run.mode == summary.mode));
            out.heading(summary.mode, counted(runs.len(), "source"));
            let headings = summary.default_heading().into_iter().chain(["runs".to_owned()]);
            let mut table = Table::new(headings, "source and labels");
            for run in runs.iter().take(top) {
                let total = |name| run.totals.get(name).map_or("0".to_owned(), Amount::to_string);
                let figures = summary.default_metric.map(total).into_iter();
                table.row(figures.chain([grouped(run.runs)]), &run.labels.after(run.source));
            }
            out.table(table);
            out.showing(top, runs.len(), "source", "");
            out.lines(&summary.filters);
        }
        out
    }

    fn keep_top(&mut self, top: usize) {
        let by_mode = self.runs.chunk_by(|a, b| a.mode == b.mode);
        self.runs = by_mode.flat_map(|runs| runs.iter().take(top).cloned()).collect();
    }
}

impl Layout for LabelList<'_> {
    fn document(&self, top: usize) -> Document {
        let mut out = Document::default();
        for summary in &self.profiles {
            let keys = Vec::from_iter(self.labels.iter().filter(|key| key.mode == summary.mode));
            let facts = [counted(summary.runs, "run"), counted(keys.len(), "label key")];
            out.heading(summary.mode, facts.join(", "));
            out.lines(&summary.filters);
            let total = summary.metrics.iter().find(|it| Some(it.name) == summary.default_metric);
            for key in keys {
                let figures = |weight: Option<Amount>, share: Option<f64>| {
                    let share = share.map(|share| format!("{:.1}%", 100.0 * share));
                    weight.map(|weight| weight.to_string()).into_iter().chain(share)
                };
                let Weight { weight, share, .. } = key.weight;
                let headings =
                    summary.default_heading().into_iter().chain(share.map(|_| "share".into()));
                let mut table = Table::new(headings.chain(["runs".to_owned()]), key.key);
                for each in key.values.iter().take(top) {
                    let Weight { weight, share, runs } = each.weight;
                    table.row(figures(weight, share).chain([grouped(runs)]), &each.value);
                }
                if let (Some(total), Some(weight), Some(share)) = (total, weight, share)
                    && total.total != weight
                {
                    let rest = Amount { sum: total.total.sum - weight.sum, ..weight };
                    table.row(figures(Some(rest), Some(1.0 - share)), &format!("(no {})", key.key));
                }
                out.table(table);
                out.showing(top, key.values.len(), "value", "");
            }
        }
        out
    }

    fn keep_top(&mut self, top: usize) {
        self.labels.iter_mut().for_each(|key| key.values.truncate(top));
    }
}

impl Layout for Blame<'_> {
    fn document(&self, top: usize) -> Document {
        let (unit, name, all) =
            (self.definition.unit(), &self.name, counted(self.candidates, "run"));
        let one = 10f64.powi(unit.decimals().into());
        let mut out = Document::default();
        out.line(match (self.median, self.runs.len()) {
            (None, 0) => format!("none of {all} reached {name}"),
            (None, reached) => format!("{} of {all} reached {name}", grouped(reached)),
            (Some(median), _) => {
                let outliers = counted(self.runs.iter().filter(|it| it.outlier).count(), "outlier");
                format!(
                    "{name} in {}: {all}, median {}, {outliers}",
                    self.mode,
                    average(unit, median * one)
                )
            }
        });
        out.lines(&self.notes);
        if self.runs.is_empty() {
            return out;
        }

        let whole: f64 = self.runs.iter().map(|run| run.value.steps().abs()).sum();
        let share = |part: f64| match whole > 0.0 {
            true => format!("{:.1}%", 100.0 * part / whole),
            false => "-".to_owned(),
        };
        let metric = heading(self.definition);
        if let Some(key) = &self.by {
            let mut table = Table::new([&format!("mean {metric}"), "share", "runs"], key);
            for group in self.groups.iter().take(top) {
                let (mean, runs) = (group.value * one, group.runs);
                let figures = [average(unit, mean), share(mean * runs as f64), grouped(runs)];
                table.row(figures, group.label.unwrap_or("(no label)"));
            }
            out.table(table);
        }
        let mut table = Table::new([&metric, "share", ""], "run");
        for run in self.runs.iter().take(top) {
            let figures = [run.value.to_string(), share(run.value.steps())].into_iter();
            table.row(
                figures.chain(run.outlier.then(|| "outlier".into())),
                &run.labels.after(run.source),
            );
        }
        out.table(table);
        out.showing(top, self.runs.len(), "run", "");
        out
    }

    fn keep_top(&mut self, top: usize) {
        self.runs.truncate(top);
        self.groups.truncate(top);
    }
}

impl Layout for Selection<'_> {
    fn document(&self, top: usize) -> Document {
        let (mut out, mut table) = (Document::default(), Table::new(["adds", "reached"], "run"));
        out.heading(&self.summary, "");
        for run in self.runs.iter().take(top) {
            // Rounded down, so that only the last run that adds something shows 100%.
            let reached = format!("{:.1}%", (1e3 * run.share + 1e-9).floor() / 10.0);
            table.row([grouped(run.adds), reached], &run.labels.after(run.source));
        }
        if !self.runs.is_empty() {
            out.table(table);
        }
        out.showing(top, self.runs.len(), "run", "");
        out.lines(&self.notes);
        out
    }
}
