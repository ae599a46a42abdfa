//! A change to the source, and the coverage of the lines that it adds.

mod limit;
mod matching;
mod parse;
mod source;
mod survey;

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use encoding_rs_io::DecodeReaderBytesBuilder;
pub use limit::PatchCoverage;
pub(crate) use matching::Covered;
pub(crate) use survey::{Added, Survey};

use crate::coverage::lines::{Lines, joined, within};
use crate::{Checkout, Error};

/// A unified diff, as `git diff`, `git format-patch` and `diff -u` write it.
///
/// ```
/// use profdata_core::CoverageBuilder;
/// use profdata_report::{Check, Patch};
///
/// let mut coverage = CoverageBuilder::new();
/// coverage.add_line("/ci/src/a.c", 1, 0);
/// coverage.add_line("/ci/src/a.c", 2, 7);
/// let diff = "--- a/src/a.c\n+++ b/src/a.c\n@@ -1 +1,2 @@\n old();\n+new();\n";
/// let patch = Patch::parse("change.diff", diff.as_bytes())?;
/// assert!(Check::new().min(1.0).patch(patch).gate([&coverage.build()])?.passed());
/// # Ok::<(), profdata_report::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Patch {
    name: String,
    files: Vec<FileChange>,
    checkout: Option<Checkout>,
}

/// What a patch does to one file.
#[derive(Clone, Debug, Default)]
pub(crate) struct FileChange {
    /// The path before, unless the file is new, and after, unless it is deleted.
    pub paths: [Option<String>; 2],
    /// Whether the patch has all its text, as a new file that is no copy.
    is_new: bool,
    pub added: Lines,
    /// The new number of the line after each stretch that is deleted.
    deletions: Vec<u32>,
    /// The added lines and their context, by new number.
    pub text: Vec<(u32, String)>,
    /// The old lines that stay, each range with the new number of its first.
    kept: Vec<(std::ops::RangeInclusive<u32>, u32)>,
}

impl Patch {
    /// Reads a file, or standard input for `-`.
    ///
    /// # Errors
    ///
    /// [`Error::ReadPatch`] if it cannot be read, and [`Error::BadPatch`] if it is not one whole
    /// unified diff.
    pub fn read(path: impl AsRef<Path>) -> Result<Patch, Error> {
        match path.as_ref() {
            path if path == Path::new("-") => Patch::parse("standard input", io::stdin()),
            path => match (path.display().to_string(), File::open(path)) {
                (name, Ok(file)) => Patch::parse(&name, file),
                (name, Err(cause)) => Err(Error::ReadPatch { name, cause }),
            },
        }
    }

    /// Reads a patch that errors call `name`. Blank text is a patch that changes nothing.
    ///
    /// # Errors
    ///
    /// Those of [`Patch::read`].
    pub fn parse(name: &str, text: impl Read) -> Result<Patch, Error> {
        let (name, mut bytes) = (name.to_owned(), Vec::new());
        let mut decoder = DecodeReaderBytesBuilder::new();
        let mut decoded = decoder.utf8_passthru(true).strip_bom(true).build(text);
        if let Err(cause) = decoded.read_to_end(&mut bytes) {
            return Err(Error::ReadPatch { name, cause });
        }
        match parse::files(&String::from_utf8_lossy(&bytes)) {
            Ok(files) => Ok(Patch { name, files, checkout: None }),
            Err((line, reason)) => Err(Error::BadPatch { name, line, reason }),
        }
    }
}

impl FileChange {
    /// Whether a file with these lines can be the one after the change. `git diff -w` hides
    /// changes of white space, so those do not count.
    pub(crate) fn results_in(&self, lines: &[String]) -> bool {
        let letters =
            |text: &str| text.replace(|it: char| it.is_whitespace() || it == '\u{feff}', "");
        self.text.iter().all(|(number, text)| {
            let line = (*number as usize).checked_sub(1).and_then(|at| lines.get(at));
            line.is_some_and(|line| letters(line) == letters(text))
        })
    }

    /// Maps old line numbers to new ones, dropping the lines that the patch deletes.
    pub(crate) fn shift(&self, lines: &Lines) -> Lines {
        joined(self.kept.iter().flat_map(|(old, new)| {
            let moved = move |line: &u32| new.saturating_add(line - old.start());
            within(lines, old.clone()).map(move |range| moved(range.start())..=moved(range.end()))
        }))
    }
}
