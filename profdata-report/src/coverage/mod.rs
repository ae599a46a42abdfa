//! Coverage: shares, patches, missed lines, the minimum, and the runs that reach the code.

pub(crate) mod changes;
pub(crate) mod cover;
pub(crate) mod files;
pub(crate) mod lines;
mod minimum;
pub(crate) mod missed;
pub(crate) mod patch;
pub(crate) mod reached;
mod share;

pub use changes::FileChanges;
pub(crate) use minimum::Gate;
pub use minimum::Minimum;
pub use missed::{MissedFile, PartlyTaken};
use profdata_core::{Coverage, Mode, ProfileData};
pub use share::{CoverageKind, Share, Shares};

use crate::Error;

/// The coverage among the profiles of several modes.
pub(crate) fn among<'a>(
    profiles: impl IntoIterator<Item = &'a ProfileData>,
) -> Result<&'a Coverage, Error> {
    let found = profiles.into_iter().find_map(ProfileData::as_coverage);
    found.ok_or(Error::MissingMode { mode: Mode::Coverage })
}
