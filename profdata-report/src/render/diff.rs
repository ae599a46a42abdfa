//! A diff in words.

use std::io::Write;

use profdata_core::printable;

use super::document::{Document, Table};
use super::{Form, Layout, csv, flame, page};
use crate::Error;
use crate::answers::{Basis, Delta, Diff, DiffRow, ModeDiff, Overview, Status};
use crate::coverage::lines::spell;
use crate::coverage::{CoverageKind, FileChanges, Share, Shares};
use crate::quantity::{average, counted, relative_change};
use crate::rows::key_text;

impl Layout for Diff<'_> {
    fn document(&self, top: usize) -> Document {
        let mut out = Document::about("What changed in");
        for diff in &self.profiles {
            diff.write(top, &mut out);
            out.lines(&diff.filters);
        }
        out
    }

    fn draw(&self, form: Form, out: &mut dyn Write) -> Result<Vec<String>, Error> {
        let modes = Vec::from_iter(self.profiles.iter().map(|diff| diff.sides.mode()));
        let mut notes = Vec::new();
        match form {
            Form::Page => {
                let heads = self.profiles.iter().map(|diff| diff.sides.profiles[1]);
                page::write(&Overview { diff: Some(self), ..Overview::new(heads) }, out)?;
            }
            Form::Flame => flame::of_diff(&self.profiles[form.pick(&modes, &mut notes)?], out)?,
            _ => {
                let diff = &self.profiles[form.pick(&modes, &mut notes)?];
                csv::diff(diff, out)?;
                notes.extend_from_slice(&diff.filters);
            }
        }
        Ok(notes)
    }

    fn keep_top(&mut self, top: usize) {
        let lists = self.profiles.iter_mut().flat_map(|diff| [&mut diff.rows, &mut diff.types]);
        lists.for_each(|rows| rows.truncate(top));
    }
}

impl Basis {
    pub(super) fn suffix(self) -> &'static str {
        ["", ", per run", ", as shares"][self as usize]
    }
}

impl Delta<'_> {
    /// Base, head, change and relative change for people.
    pub(super) fn readable(&self) -> [String; 4] {
        readable(self.steps(), |value| match self.basis {
            Basis::Shares => format!("{:.2}%", 100.0 * value),
            _ => average(self.unit, value),
        })
    }
}

pub(super) fn readable(
    [base, head, delta]: [f64; 3],
    spell: impl Fn(f64) -> String,
) -> [String; 4] {
    let sign = if delta > 0.0 { "+" } else { "" };
    [spell(base), spell(head), format!("{sign}{}", spell(delta)), relative_change(base, head)]
}

impl ModeDiff<'_> {
    pub(super) fn heading(&self) -> String {
        let [base, head] = self.runs.map(|runs| counted(runs, "run"));
        let metric = printable(self.metric.unwrap_or("each counter"));
        format!("{metric}{}; base has {base}, head {head}", self.basis.suffix())
    }

    /// For each kind that a side has, as in `100.0% (2/2) → 40.0% (2/5)`.
    pub(super) fn coverage_changes(&self) -> Vec<(CoverageKind, String)> {
        let totals = self.coverage.unwrap_or_default().sides();
        let spell = |kind| Share::spell_both(totals.map(|total| total.get(kind))).join(" → ");
        totals.into_iter().sum::<Shares>().kinds().into_iter().map(|it| (it, spell(it))).collect()
    }

    fn write(&self, top: usize, out: &mut Document) {
        out.heading(self.mode, self.heading());
        out.lines(self.coverage_changes().iter().map(|(kind, change)| format!("{kind}: {change}")));
        if let (Some(total), None) = (self.total, self.coverage) {
            let [base, head, delta, relative] = total.measured().readable();
            out.line(format!("total: {base} → {head} ({delta}, {relative})"));
        }
        let [rows, types] = [&self.rows, &self.types]
            .map(|rows| Vec::from_iter(rows.iter().filter(|row| row.has_changed())));
        if rows.is_empty() && types.is_empty() {
            out.line("nothing changed");
        }
        for (keys, changed) in [(self.key_columns, &rows), (&["type"], &types)] {
            let shown = &changed[..changed.len().min(top)];
            match self.coverage {
                _ if changed.is_empty() => {}
                Some(totals) => out.table(files_table(shown, totals.sides().into_iter().sum())),
                None => out.table(self.table(keys, shown)),
            }
            out.showing(top, changed.len(), "change", "");
        }
        for (row, file) in rows.iter().take(top).filter_map(|it| Some((it, it.file.as_deref()?))) {
            if file.count() > 0 && row.status != Some(Status::Removed) {
                let lists = file.lists().into_iter().filter(|list| !list.1.is_empty());
                out.paragraph([row.key[0]]);
                out.lines(lists.map(|(what, lines)| format!("  {what}: {}", spell(lines))));
            }
        }
    }

    fn table(&self, keys: &[&str], rows: &[&DiffRow]) -> Table {
        let headings = ["base", "head", "change", "", "inclusive base", "head", "change", ""];
        let (mode, has_callees) = (self.sides.mode(), self.groups.is_tree() && keys != ["type"]);
        let headings = headings.into_iter().take(if has_callees { 8 } else { 4 });
        let mut table = Table::new(headings, &key_text(mode, keys));
        for row in rows {
            let mut cells = Vec::from_iter(row.deltas().flat_map(Delta::readable));
            if self.basis == Basis::Shares {
                for (share, value) in cells[..3].iter_mut().zip(row.own.measured().readable()) {
                    *share = format!("{share} ({value})");
                }
            }
            table.row(cells, &row.label.clone().unwrap_or_else(|| key_text(mode, &row.key)));
        }
        table
    }
}

/// Each file's shares of the main kind, and of any other that changed where no line did.
fn files_table(rows: &[&DiffRow], both: Shares) -> Table {
    let files = Vec::from_iter(rows.iter().filter_map(|row| Some((row, row.file.as_deref()?))));
    let mut kinds = both.kinds();
    kinds.retain(|&kind| {
        let is_the_change = |file: &FileChanges| match (file.coverage.base, file.coverage.head) {
            (Some(base), Some(head)) => file.count() == 0 && base.get(kind) != head.get(kind),
            _ => false,
        };
        kind == both.main_kind() || files.iter().any(|file| is_the_change(file.1))
    });
    let headings = kinds.iter().flat_map(|kind| [format!("base {kind}"), "head".to_owned()]);
    let mut table = Table::new(headings, "file");
    for (row, file) in files {
        let figures = kinds.iter().flat_map(|&kind| {
            let shares = file.coverage.sides().map(|side| side.get(kind));
            let texts = Share::spell_both(shares).into_iter().zip(shares);
            texts.map(|(text, share)| match share.whole() {
                Some(0) => "-".to_owned(),
                Some(_) => text,
                None => share.fraction(),
            })
        });
        let remark = match (&file.renamed_from, row.status) {
            (Some(old), _) => &format!(" (was {old})"),
            (_, Some(Status::New)) => " (new)",
            (_, Some(_)) => " (removed)",
            _ => "",
        };
        table.row(figures, &format!("{}{remark}", row.key[0]));
    }
    table
}
