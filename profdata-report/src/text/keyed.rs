//! Tables and call trees.

use std::io::{self, Write};

use profdata_core::{Mode, ProfileData};

use super::{Grid, TextReport};
use crate::SortBy;
use crate::group::Groups;
use crate::quantity::{self, counted, grouped, heading, share};
use crate::rows::{self, Row, without_stack};

pub fn write(report: &TextReport, groups: &Groups, out: &mut dyn Write) -> io::Result<()> {
    let profile = groups.profile(0);
    let Some(default) = profile.default_metric_index() else { return Ok(()) };
    // Inclusive times overlap, so their sum says nothing.
    let metrics = profile.metrics().iter().enumerate();
    let summed = metrics.filter(|(at, metric)| *at == default || metric.name() != "inclusive_time");
    let totals = summed.map(|(at, metric)| {
        format!("{} {}", heading(metric), quantity::value(metric.unit(), profile.raw().total(at)))
    });
    writeln!(out, "total: {}", Vec::from_iter(totals).join(", "))?;

    let mut table = TablePrinter { report, profile, out };
    let mode = profile.mode();
    if mode.is_heap_summary() {
        let mut views = rows::heap_views(profile, report.sort);
        views.retain(|(noun, _)| groups.key_columns().contains(noun));
        views.into_iter().try_for_each(|(noun, rows)| {
            // Some producers give bytes by function only.
            let mut choices = [default].into_iter().chain(0..profile.metrics().len());
            let leading = choices.find(|&at| rows.iter().any(|row| row.values[at] != 0));
            table.write(&rows, leading.unwrap_or(default), noun, noun)
        })
    } else {
        let rows = rows::sorted(groups, report.sort);
        let parts = rows.iter().map(|row| row.key.len()).max().unwrap_or(1);
        let heading = match groups.noun() {
            "row" => key_text(mode, &groups.key_columns()[..parts]),
            noun => noun.to_owned(),
        };
        table.write(&rows, default, &heading, groups.noun())
    }
}

/// A key's parts as one name.
pub fn key_text(mode: Mode, key: &[&str]) -> String {
    key.join(match mode {
        Mode::BytecodePairs => " → ",
        Mode::Statement => ":",
        Mode::Bytecode => " in ",
        _ => " / ",
    })
}

struct TablePrinter<'a> {
    report: &'a TextReport,
    profile: &'a ProfileData,
    out: &'a mut dyn Write,
}

impl TablePrinter<'_> {
    fn write(&mut self, rows: &[Row], leading: usize, name: &str, noun: &str) -> io::Result<()> {
        let (metrics, is_tree) = (self.profile.metrics(), self.profile.as_tree().is_some());
        let unit = metrics[leading].unit();
        let nameless = without_stack(self.profile).map_or(0, |values| values[leading]);
        // With negative values the net total may be tiny, so shares are of all magnitudes.
        let magnitude =
            |rows: &[Row]| rows.iter().map(|row| row.values[leading].abs()).sum::<i128>();
        let whole = magnitude(rows) + nameless.abs();

        let is_used = |at: &usize| *at != leading && rows.iter().any(|row| row.values[*at] != 0);
        let others: Vec<usize> = (0..metrics.len()).filter(|_| !is_tree).filter(is_used).collect();
        let mut headings = vec![heading(&metrics[leading]), "share".to_owned()];
        if is_tree {
            headings[0].insert_str(0, "self ");
            headings.extend(["inclusive".to_owned(), "share".to_owned()]);
        }
        headings.extend(others.iter().map(|&at| heading(&metrics[at])));

        let mut grid = Grid::new(headings, name);
        let shown = &rows[..rows.len().min(self.report.limit())];
        for row in shown {
            let values = [&row.values].into_iter().chain(&row.inclusive).map(|each| each[leading]);
            let figures =
                values.flat_map(|value| [quantity::value(unit, value), share(value, whole)]);
            let rest = others.iter().map(|&at| quantity::value(metrics[at].unit(), row.values[at]));
            grid.push(figures.chain(rest).collect(), &row.name(self.profile.mode()));
        }
        writeln!(self.out)?;
        grid.write(self.report.style, self.out)?;
        if shown.len() < rows.len() {
            let (part, all) = (grouped(shown.len()), counted(rows.len(), noun));
            let (share, metric) = (share(magnitude(shown), whole), heading(&metrics[leading]));
            let own = if self.report.sort == SortBy::Own { "" } else { "self " };
            writeln!(self.out, "showing {part} of {all} ({share} of {own}{metric})")?;
        }
        if nameless != 0 {
            writeln!(self.out, "samples with no stack hold {}", quantity::value(unit, nameless))?;
        }
        if rows.iter().any(|row| row.values[leading] < 0) {
            writeln!(
                self.out,
                "shares are of the sum of magnitudes, {}",
                quantity::value(unit, whole)
            )?;
        }
        Ok(())
    }
}
