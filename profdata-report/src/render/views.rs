//! The tree, the callers and the listing in words.

use std::path::Path;

use profdata_core::Mode;

use super::Layout;
use super::document::{Document, Table};
use crate::answers::{CallSite, Calls, Cost, Listing, ShownMetric, Tree, TreeFrame};
use crate::names::shortened;
use crate::quantity::{Amount, counted, heading, percent, share};

/// Deeper frames are not indented any further, and give their depth as a number.
const MOST_LEVELS: usize = 48;

impl ShownMetric<'_> {
    fn begin(&self) -> Document {
        let mut out = Document::default();
        out.heading(self.mode, format!("total {} {}", heading(self.definition), self.total));
        if self.magnitude.sum != self.total.sum.abs() {
            out.line(format!("shares are of the sum of magnitudes, {}", self.magnitude));
        }
        out.lines(&self.notes);
        out
    }

    fn share(&self, cost: &Cost) -> String {
        share(cost.inclusive.sum, self.magnitude.sum)
    }
}

/// Blank for zero, so that the other values stand out.
fn cell(amount: Amount) -> String {
    if amount.sum == 0 { String::new() } else { amount.to_string() }
}

impl Layout for Tree<'_> {
    fn document(&self, _: usize) -> Document {
        // Scanning backwards, a frame is its parent's last child unless a sibling was already seen.
        let mut seen = Vec::new();
        let is_last = Vec::from_iter(self.frames.iter().rev().map(|frame| {
            seen.resize(frame.depth + 1, false);
            !std::mem::replace(&mut seen[frame.depth], true)
        }));
        let (mut table, mut guides) =
            (Table::new(["inclusive", "share", "self"], self.noun), vec![]);
        for (TreeFrame { depth, cost }, is_last) in
            self.frames.iter().zip(is_last.into_iter().rev())
        {
            guides.truncate(*depth);
            let mut name = String::from_iter(guides.iter().take(MOST_LEVELS).skip(1).copied());
            match *depth {
                0 => {}
                1..=MOST_LEVELS => name.push_str(if is_last { "└ " } else { "├ " }),
                _ => name.push_str(&format!("[{depth}] ")),
            }
            name.push_str(&shortened(&cost.label));
            table.row([cost.inclusive.to_string(), self.shown.share(cost), cell(cost.own)], &name);
            guides.push(if is_last { "  " } else { "│ " });
        }
        let mut out = self.shown.begin();
        out.table(table);
        if self.left_out > 0 {
            let (frames, floor) = (counted(self.left_out, "frame"), percent(self.floor));
            out.line(format!("left out {frames} under {floor} of the total"));
        }
        out
    }
}

impl Layout for Calls<'_> {
    fn document(&self, top: usize) -> Document {
        let mut out = self.shown.begin();
        for CallSite { function, callers, callees, allocates } in self.functions.iter().take(top) {
            let whole = function.inclusive.sum;
            let title = format!("{}: {} of the total", function.label, self.shown.share(function));
            let mut table = Table::new(["inclusive", "of it", ""], &title);
            let mut push = |value: Amount, role: &str, name: &str| {
                table.row([value.to_string(), share(value.sum, whole), role.into()], name);
            };
            callers.iter().for_each(|caller| push(caller.inclusive, "from", &caller.label));
            push(function.own, "self", "");
            allocates.iter().for_each(|it| push(it.inclusive, "as", &it.label));
            callees.iter().for_each(|callee| push(callee.inclusive, "calls", &callee.label));
            push(function.inclusive, "all", "");
            out.table(table);
            let sum = |costs: &[Cost]| costs.iter().map(|each| each.inclusive.sum).sum::<i128>();
            let overlaps = sum(callers).max(function.own.sum + sum(callees)) > whole;
            if overlaps && self.shown.magnitude == self.shown.total {
                out.line("it is recursive, so these calls overlap");
            }
        }
        out.showing(top, self.functions.len(), "function", " that match");
        out
    }

    fn keep_top(&mut self, top: usize) {
        self.functions.truncate(top);
    }
}

impl Layout for Listing<'_> {
    fn document(&self, top: usize) -> Document {
        let (mut out, here) =
            (self.shown.begin(), Path::new(".").canonicalize().unwrap_or_default());
        let kinds = if self.shown.mode == Mode::Statement.name() { 1 } else { 2 };
        for file in self.functions.iter().take(top) {
            let (subject, lines) = (&file.subject, &file.lines);
            let title = match (file.source.as_ref().map(Path::new), &file.missing) {
                (Some(path), _) => path.strip_prefix(&here).unwrap_or(path).display().to_string(),
                (None, reason) => {
                    let path = subject.place.file.unwrap_or(subject.key[0]);
                    format!("no source for {path}: {}", reason.as_deref().unwrap_or_default())
                }
            };
            let mut table =
                Table::new([&["self", "inclusive"][..kinds], &["line"]].concat(), &title);
            for (at, line) in lines.iter().enumerate() {
                if file.source.is_some() && at > 0 && lines[at - 1].line + 1 < line.line {
                    table.row(vec![String::new(); kinds].into_iter().chain(["…".into()]), "");
                }
                let figures = [line.own, line.inclusive].into_iter().take(kinds).map(cell);
                let text = line.text.as_deref().unwrap_or_default();
                table.row(figures.chain([line.line.to_string()]), text);
            }
            let (label, share) = (&subject.label, self.shown.share(subject));
            out.captioned(format!("{label}: {}, {share} of the total", subject.inclusive), table);
            if file.without_line.sum != 0 {
                out.line(format!("{} of its self value has no line here", file.without_line));
            }
        }
        out.showing(
            top,
            self.functions.len(),
            if kinds == 1 { "file" } else { "function" },
            " that match",
        );
        out
    }

    fn keep_top(&mut self, top: usize) {
        self.functions.truncate(top);
    }
}
