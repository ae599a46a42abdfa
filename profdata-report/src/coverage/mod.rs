//! Questions about coverage: what was missed, is it enough, and which runs are needed.

pub(crate) mod files;
pub(crate) mod lines;
pub(crate) mod missed;
mod select;
pub(crate) mod share;

pub use missed::{Missed, MissedFile};
use profdata_core::{Coverage, Mode, ProfileData};
pub use select::{SelectOptions, SelectedRun, Selection};
pub use share::CoverageKind;

use crate::Error;

/// The coverage among the profiles of several modes.
pub(crate) fn among<'a>(
    profiles: impl IntoIterator<Item = &'a ProfileData>,
) -> Result<&'a Coverage, Error> {
    let found = profiles.into_iter().find_map(ProfileData::as_coverage);
    found.ok_or(Error::MissingMode { mode: Mode::Coverage })
}
