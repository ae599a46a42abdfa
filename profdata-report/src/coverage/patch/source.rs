//! The text of a changed file, as far as it is known, held against what a report lists.

use profdata_core::FileCoverage;

use super::{FileChange, Patch};
use crate::checkout::excluded_lines;
use crate::code::{Kind, Language, Line, Outline};
use crate::coverage::lines::{Lines, joined, line_counts, touches, without};

/// Text that tells why a producer may list none of the code near it.
const UNMEASURED: [&str; 12] = [
    "no cover",
    "ignore",
    "nocov",
    "_EXCL_",
    "#if",
    "#[cfg",
    "macro_rules",
    "template",
    "inline",
    "__main__",
    "TYPE_CHECKING",
    "...",
];
/// In the measured version, fewer than one in this many runs of listed lines begin on a comment.
const ONE_IN: usize = 5;

/// A changed file after the change.
pub(super) struct Source {
    outline: Outline,
    /// All of it, if the checkout or the patch has that.
    text: Option<Vec<String>>,
    /// The added lines that no comment excludes.
    added: Lines,
    pub differs_in_checkout: bool,
}

impl Source {
    pub(super) fn new(patch: &Patch, path: &str, change: &FileChange) -> Source {
        let stored = patch.checkout.as_ref().and_then(|checkout| checkout.text(path));
        let mut text = stored.map(|text| Vec::from_iter(text.lines().map(str::to_owned)));
        let differs_in_checkout = text.take_if(|lines| !change.results_in(lines)).is_some();
        let text = text
            .or_else(|| change.is_new.then(|| change.text.iter().map(|it| it.1.clone()).collect()));
        let (language, mut outline) =
            (Language::of(path).unwrap_or(&Language::OTHER), Outline::default());
        let mut added = change.added.clone();
        if let Some(lines) = &text {
            let lines = Vec::from_iter(lines.iter().map(String::as_str));
            outline.add(language, 1, &lines, true);
            let [excluded, _] = excluded_lines(lines.into_iter());
            added = without(&added, &joined(excluded));
        } else {
            for hunk in change.text.chunk_by(|a, b| a.0 + 1 == b.0) {
                let lines = Vec::from_iter(hunk.iter().map(|line| line.1.as_str()));
                outline.add(language, hunk[0].0, &lines, false);
            }
        }
        Source { outline, text, added, differs_in_checkout }
    }

    /// The added lines other than blank ones and comments.
    pub(super) fn added(&self) -> impl Iterator<Item = Line> {
        let lines = self.added.iter().cloned().flatten().filter_map(|it| self.outline.line(it));
        lines.filter(|line| line.kind != Kind::Comment)
    }

    /// The added lines that some producer would list.
    pub(super) fn added_code(&self) -> Lines {
        let code = self.added().filter(|line| line.kind == Kind::Code && !line.is_test);
        joined(code.map(|line| line.number..=line.number))
    }

    /// Whether the listed lines agree clearly better with the code if they are read as old numbers.
    fn fits_old_side(&self, listed: &Lines, change: &FileChange) -> bool {
        let shifted = change.shift(listed);
        // V8's reports list every line, so only their length tells.
        if let ([all], Some(text)) = (&listed[..], &self.text) {
            let ends =
                |lines: &Lines| lines.last().map(|it| *it.end() as usize) == Some(text.len());
            if *all.start() == 1 && ends(&shifted) && !ends(listed) {
                return true;
            }
        }
        let misfits = |listed: &Lines| {
            let has = |lines: &Lines, line: &Line| touches(lines, line.number..=line.number);
            let kept =
                self.outline.lines().iter().filter(|it| !it.is_test && !has(&change.added, it));
            kept.filter(|it| if has(listed, it) { it.kind == Kind::Comment } else { it.is_simple })
                .count()
        };
        let old = misfits(&shifted);
        // Code that was compiled out misfits either way, and adds noise.
        misfits(listed) >= old + old.isqrt().max(2)
    }

    /// A sign that a report measured another version of the file.
    pub(super) fn other_version(&self, file: &FileCoverage, change: &FileChange) -> Option<String> {
        if self.differs_in_checkout {
            return Some("the checkout has not the version that the patch makes".to_owned());
        }
        let listed = joined(line_counts(file).into_iter().map(|it| it.0));
        let last = *listed.last()?.end();
        if !file.lists_only_hits() && self.fits_old_side(&listed, change) {
            return Some("its lines fit the file as it was before the change".to_owned());
        }
        let text = self.text.as_ref()?;
        // Kotlin numbers the lines that it inlines past the end of the file.
        if last as usize > text.len() + 1 && !file.path().ends_with(".kt") {
            return Some(format!("it lists line {last}, and the file has {}", text.len()));
        }
        // Some producers list every line, and others all between two statements.
        let is_comment = |line: u32| {
            line > 1 && self.outline.line(line).is_some_and(|it| it.kind == Kind::Comment)
        };
        let follows_mark = |line: u32| text.get(line as usize - 2).is_some_and(|it| is_marked(it));
        let strays = Vec::from_iter(
            listed.iter().map(|it| *it.start()).filter(|&it| is_comment(it) && !follows_mark(it)),
        );
        if strays.len() * ONE_IN >= listed.len() {
            return Some(format!("it lists line {}, which holds no code", strays[0]));
        }
        let code = self.added().filter(|it| it.kind == Kind::Code && !it.is_test);
        let mut statements = code.filter(|it| it.statement == it.number && it.number > last);
        let is_spanned = |line: u32| {
            file.spans().any(|(span, _)| touches(&[span.start().0..=span.end().0], line..=line))
        };
        // A function's first line may be all that is new, and need not be listed.
        let beyond = statements.nth(1).filter(|it| !is_spanned(it.number))?.number;
        let is_excused =
            file.lists_only_hits() || text.iter().skip(last as usize).any(|it| is_marked(it));
        (!is_excused).then(|| format!("it ends at line {last}, and line {beyond} holds code"))
    }
}

fn is_marked(line: &str) -> bool {
    UNMEASURED.iter().any(|mark| line.contains(mark))
}
