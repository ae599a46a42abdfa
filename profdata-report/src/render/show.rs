//! A profile's totals and rows in words.

use std::cmp::Reverse;
use std::io::Write;

use profdata_core::{MergeRule, Metric, Mode, Ratio};

use super::document::{Document, Table};
use super::{Form, Layout, coverage, csv};
use crate::Error;
use crate::answers::{Advice, Show, Summary, Total};
use crate::quantity::{Amount, counted, grouped, heading, share, three_digits};
use crate::rows::{Row, key_text};

const MOST_OPCODES: usize = 10;
const MOST_NEIGHBOURS: usize = 3;

impl Layout for Show<'_> {
    fn document(&self, top: usize) -> Document {
        let mut out = Document::default();
        for summary in &self.profiles {
            out.heading(summary.mode, summary.facts().join(", "));
            match (summary.profile.mode(), &summary.coverage) {
                (Mode::None, _) => {}
                (_, Some(total)) => {
                    coverage::files(total, &summary.rows, summary.key_columns[0], top, &mut out)
                }
                (mode, _) if mode.metrics_are_rows() => summary.write_counters(top, &mut out),
                _ => summary.write_tables(top, &mut out),
            }
            if let Some(advice) = summary.advice.as_ref().filter(|it| !it.fuse.is_empty()) {
                write_advice(advice, top.min(MOST_OPCODES), &mut out);
            }
            out.lines(summary.filters.iter().chain(&summary.notes));
        }
        out
    }

    fn draw(&self, form: Form, out: &mut dyn Write) -> Result<Vec<String>, Error> {
        if form != Form::Csv {
            return Err(form.missing());
        }
        let modes = Vec::from_iter(self.profiles.iter().map(|summary| summary.profile.mode()));
        let summary = &self.profiles[form.pick(&modes, &mut Vec::new())?];
        csv::profile(summary, out)?;
        Ok([&summary.filters[..], &summary.notes].concat())
    }

    fn keep_top(&mut self, top: usize) {
        for Summary { rows, functions, types, advice, .. } in &mut self.profiles {
            [rows, functions, types].into_iter().for_each(|rows| rows.truncate(top));
            if let Some(Advice { fuse, opcodes }) = advice {
                fuse.truncate(top);
                opcodes.truncate(top);
            }
        }
    }
}

impl Summary<'_> {
    pub(super) fn facts(&self) -> Vec<String> {
        let producers = self.producers.iter().take(3).map(|producer| format!("by {producer}"));
        [counted(self.runs, "run")]
            .into_iter()
            .chain(producers)
            .chain(self.labels.texts())
            .collect()
    }

    /// Each metric's heading and total, and then work and idle time. Inclusive times overlap, so their sum says nothing.
    pub(super) fn totals(&self) -> impl Iterator<Item = (String, String)> {
        let is_shown =
            |it: &&Total| it.name != "inclusive_time" || Some(it.name) == self.default_metric;
        let totals = self.metrics.iter().filter(is_shown);
        let idle = self.idle.as_ref().zip(self.profile.default_metric_index());
        let parts = idle.into_iter().flat_map(|(idle, at)| {
            let Total { total, metric, .. } = self.metrics[at];
            [("work", total.sum - idle[at]), ("idle", idle[at])].map(|(name, sum)| {
                (
                    name.to_owned(),
                    format!("{} ({})", Amount::new(metric, sum), share(sum, total.sum)),
                )
            })
        });
        totals.map(|it| (heading(it.metric), it.total.to_string())).chain(parts)
    }

    pub(super) fn ratio_text(&self, ratio: &Ratio) -> String {
        match self.profile.ratio_value(ratio) {
            None => "-".to_owned(),
            Some(value) if ratio.is_percent() => format!("{:.1}%", 100.0 * value),
            Some(value) => three_digits(value),
        }
    }

    /// The headings of the keys in one of the tables.
    pub(super) fn key_headings<'n>(&'n self, noun: &'n str, rows: &[Row]) -> Vec<&'n str> {
        let parts = rows.iter().map(|row| row.key.len()).max().unwrap_or(1).max(1);
        if noun == self.noun { self.key_columns[..parts].to_vec() } else { vec![noun] }
    }

    fn write_tables(&self, top: usize, out: &mut Document) {
        let Some(default) = self.profile.default_metric_index() else { return };
        let totals = self.totals().map(|(name, total)| format!("{name} {total}"));
        out.line(format!("total: {}", Vec::from_iter(totals).join(", ")));
        for (noun, rows) in self.tables() {
            // Some producers give a heap's bytes by function only.
            let others = (0..self.metrics.len()).filter(|_| self.profile.mode().is_heap_summary());
            let mut choices = [default].into_iter().chain(others);
            let leading = choices.find(|&at| rows.iter().any(|row| row.values[at] != 0));
            self.write_table(noun, rows, leading.unwrap_or(default), top, out);
        }
        if let Some(values) = self.without_function.as_ref().filter(|it| it[default] != 0) {
            let amount = Amount::new(self.metrics[default].metric, values[default]);
            out.line(format!("samples with no stack hold {amount}"));
        }
    }

    fn write_table(
        &self,
        noun: &str,
        rows: &[Row],
        leading: usize,
        top: usize,
        out: &mut Document,
    ) {
        let (metrics, mode) = (self.profile.metrics(), self.profile.mode());
        let (whole, name) = (self.whole(rows, leading), heading(&metrics[leading]));
        let spell = |at: usize, sum| Amount::new(&metrics[at], sum).to_string();
        let has_callees = mode.is_call_tree() && noun != "type";
        let is_used = |at: &usize| *at != leading && rows.iter().any(|row| row.values[*at] != 0);
        let others =
            Vec::from_iter((0..metrics.len()).filter(|_| !mode.is_call_tree()).filter(is_used));

        let own = format!("{}{name}", if has_callees { "self " } else { "" });
        let mut headings = vec![own.clone(), "share".to_owned()];
        headings
            .extend(["inclusive", "share"].map(String::from).into_iter().filter(|_| has_callees));
        headings.extend(others.iter().map(|&at| heading(&metrics[at])));
        let keys = if noun == "row" { self.key_headings(noun, rows) } else { vec![noun] };
        let mut table = Table::new(headings, &key_text(mode, &keys));
        for row in rows.iter().take(top) {
            let values = row.self_and_inclusive().map(|values| values[leading]);
            let values = values.into_iter().take(1 + usize::from(has_callees));
            let figures = values.flat_map(|value| [spell(leading, value), share(value, whole)]);
            table.row(
                figures.chain(others.iter().map(|&at| spell(at, row.values[at]))),
                &row.name(mode),
            );
        }
        out.table(table);
        let shown: i128 = rows.iter().take(top).map(|row| row.values[leading].abs()).sum();
        out.showing(top, rows.len(), noun, &format!(" ({} of {own})", share(shown, whole)));
        if rows.iter().any(|row| row.values[leading] < 0) {
            out.line(format!("shares are of the sum of magnitudes, {}", spell(leading, whole)));
        }
    }

    fn write_counters(&self, top: usize, out: &mut Document) {
        for mut group in self.counter_groups() {
            let mut wholes = Vec::from_iter(group.iter().filter_map(|it| it.group_total));
            wholes.dedup();
            let parts = group.iter().filter(|it| it.total.sum != 0 && it.group_total.is_some());
            let dominant = parts.rev().max_by_key(|it| it.total.sum.abs()).map(|it| it.name);
            // A group that does not fit keeps its largest counters.
            if group.len() > top {
                group.sort_by_key(|counter| Reverse(counter.total.sum.abs()));
            }
            let headings = ["value", if wholes.is_empty() { "" } else { "share" }];
            let mut table = Table::new(headings, group[0].group.unwrap_or("counter"));
            for counter in group.iter().take(top) {
                let is_dominant = wholes.len() == 1 && dominant == Some(counter.name);
                let name =
                    counter_name(counter.metric) + if is_dominant { "  ← dominant" } else { "" };
                let share = counter.group_total.map(|whole| share(counter.total.sum, whole.sum));
                table.row([counter.total.to_string()].into_iter().chain(share), &name);
            }
            out.table(table);
            out.showing(top, group.len(), "counter", "");
        }
        if let ratios @ [_, ..] = self.profile.ratios() {
            let mut table = Table::new(["value"], "ratio");
            ratios.iter().for_each(|ratio| table.row([self.ratio_text(ratio)], ratio.name()));
            out.table(table);
        }
    }
}

/// A counter's name, with its rule unless it is a sum.
pub(super) fn counter_name(metric: &Metric) -> String {
    heading(metric)
        + match metric.rule() {
            MergeRule::Max => " (max)",
            MergeRule::Min => " (min)",
            _ => "",
        }
}

fn write_advice(advice: &Advice, top: usize, out: &mut Document) {
    let mut table = Table::new(["count", ""], "hot opcode and its neighbours");
    for each in advice.opcodes.iter().take(top) {
        table.row([grouped(each.count())], each.opcode);
        for (place, neighbours) in [("after", &each.predecessors), ("before", &each.successors)] {
            let all: i128 = neighbours.iter().map(|neighbour| neighbour.1).sum();
            let largest = neighbours.iter().take(MOST_NEIGHBOURS);
            let shares = Vec::from_iter(largest.map(|it| format!("{} {}", it.0, share(it.1, all))));
            table.row([String::new(), place.to_owned()], &format!("  {}", shares.join(", ")));
        }
    }
    out.table(table);

    let dispatches: i128 = advice.fuse.iter().map(|pair| pair.saves_at_most).sum();
    let mut table = Table::new(["saves at most", "of dispatches"], "pair to fuse");
    for pair in advice.fuse.iter().take(top) {
        let figures = [grouped(pair.saves_at_most), share(pair.saves_at_most, dispatches)];
        table.row(figures, &pair.key.join(" + "));
    }
    out.table(table);
    out.line(
        "a pair saves less where a jump, call or return parts it, or where fused pairs overlap",
    );
}
