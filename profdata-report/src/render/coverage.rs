//! Coverage in words: files, missed lines and the minimum.

use std::cmp::Reverse;

use super::Layout;
use super::document::{Document, Table};
use crate::answers::Missed;
use crate::coverage::lines::spell;
use crate::coverage::{CoverageKind, Minimum, MissedFile, Share, Shares};
use crate::quantity::grouped;
use crate::rows::Row;

/// As in `total: lines 80.0% (4/5), branches 50.0% (1/2)`.
fn sentence(total: &Shares) -> String {
    let each = Vec::from_iter(total.spell().iter().map(|(kind, share)| format!("{kind} {share}")));
    format!("total: {}", if each.is_empty() { "nothing was found".into() } else { each.join(", ") })
}

pub(super) fn files(total: &Shares, rows: &[Row], noun: &str, top: usize, out: &mut Document) {
    out.line(sentence(total));
    let kinds = total.kinds();
    let Some(&first) = kinds.first() else { return };
    let mut files =
        Vec::from_iter(rows.iter().filter_map(|it| Some((it.key[0], it.coverage.as_ref()?))));
    files.sort_by_key(|(_, shares)| Reverse(shares.get(first).found - shares.get(first).hit));
    let mut table = Table::new(kinds.iter().flat_map(|kind| [kind.name(), "hit"]), noun);
    for (path, shares) in files.iter().take(top) {
        let shares = kinds.iter().map(|&kind| shares.get(kind));
        table.row(shares.flat_map(|share| [share.fraction(), share.percent()]), path);
    }
    out.table(table);
    out.showing(top, files.len(), noun, &format!(", those with the most missed {first}"));
}

pub(super) fn missed_files(
    files: &[MissedFile],
    kind: CoverageKind,
    top: usize,
    out: &mut Document,
) {
    if files.is_empty() {
        return;
    }
    let mut table = Table::new([kind.name(), "hit"], "missed lines");
    for file in files.iter().take(top) {
        let branches =
            file.partly_taken.iter().map(|it| format!("{} ({}/{})", it.line, it.hit, it.found));
        // Missed lines already show where a function was not called.
        let names_functions = kind == CoverageKind::Functions || file.missed.is_empty();
        let parts = [
            ("", spell(&file.missed)),
            ("partly taken: ", Vec::from_iter(branches).join(", ")),
            (
                "never called: ",
                if names_functions { file.never_called.join(", ") } else { "".into() },
            ),
        ];
        let parts = parts.iter().filter(|part| !part.1.is_empty());
        let parts = Vec::from_iter(parts.map(|(what, places)| format!("{what}{places}")));
        let share = file.coverage.get(kind);
        table.row(
            [share.fraction(), share.percent()],
            &format!("{}: {}", file.path, parts.join("; ")),
        );
    }
    out.table(table);
    out.showing(top, files.len(), "file", ", those that missed most");
}

impl Layout for Missed {
    fn document(&self, top: usize) -> Document {
        let (mut out, kind) = (Document::default(), self.coverage.main_kind());
        out.heading(sentence(&self.coverage), "");
        missed_files(&self.files, kind, top, &mut out);
        if self.files.is_empty() && self.coverage.get(kind).whole() > Some(0) {
            out.line("no line was missed");
        }
        out.lines(&self.notes);
        out
    }

    fn keep_top(&mut self, top: usize) {
        self.files.truncate(top);
    }
}

impl Minimum {
    pub(super) fn sentence(&self) -> String {
        let (kind, least) = (self.metric, ((1e12 * self.min).round() / 1e10).to_string());
        if self.found == 0 && !self.passed {
            return format!("it is not known how many {kind} ran");
        } else if self.found == 0 {
            return format!("the patch adds no {kind} that are measured");
        }
        // Print as many decimals as the minimum has, so that rounding down cannot make a pass look
        // like a failure.
        let decimals = least.split_once('.').map_or(0, |(_, decimals)| decimals.len() as u32);
        let share = Share { found: self.found, hit: self.hit, lists_only_hits: false };
        let (percent, fraction) = (share.percent_with(decimals.max(2)), share.fraction());
        let verdict = match self.lacking {
            _ if !self.undecided.is_empty() => {
                format!("which does not settle the minimum of {least}%")
            }
            0 => format!("which meets the minimum of {least}%"),
            more => format!("below the minimum of {least}%; {} more must run", grouped(more)),
        };
        let added = if self.of_patch { "added " } else { "" };
        format!("{percent} of {added}{kind} ran ({fraction}), {verdict}")
    }
}
