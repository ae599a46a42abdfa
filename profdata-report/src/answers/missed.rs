use profdata_core::{FileCoverage, ProfileData};
use serde::Serialize;

use crate::Error;
use crate::coverage::{MissedFile, Shares, among, missed};
use crate::quantity::counted;

/// The missed lines and partly taken branches of each file: `profdata show --missed`.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Missed {
    pub coverage: Shares,
    /// Those that missed something, with the most missed lines first.
    pub files: Vec<MissedFile>,
    pub notes: Vec<String>,
}

impl Missed {
    /// Lists what the coverage among `profiles` missed. To list a change's lines alone, give it
    /// the result of [`Patch::limit`](crate::Patch::limit).
    ///
    /// # Errors
    ///
    /// [`Error::MissingMode`] if no profile is coverage.
    pub fn new<'a>(profiles: impl IntoIterator<Item = &'a ProfileData>) -> Result<Missed, Error> {
        let all = among(profiles)?;
        let ((coverage, files), mut notes) = (missed::files(all, None), all.doubts());
        if let partial @ 1.. = all.files().filter(FileCoverage::lists_only_hits).count() {
            let files = counted(partial, "file");
            notes.push(format!("what {files} missed is unknown: only what ran is listed"));
        }
        Ok(Missed { coverage, files, notes })
    }
}
