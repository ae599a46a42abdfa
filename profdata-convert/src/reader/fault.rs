use std::io;

use profdata_core::{MergeError, Mode};

use super::Reader;
use crate::{Error, Place};

/// A reader's error. The loader adds the input's name and format, to make an [`Error`].
#[derive(Debug)]
#[non_exhaustive]
pub enum Fault {
    /// The input could not be read.
    Io(io::Error),
    /// The input breaks the rules of its format, at this place and for this reason.
    Invalid(Place, String),
    /// The input lacks its end, as this shows. See [`Reading::cut_short`](super::Reading::cut_short).
    CutShort(String),
    /// The input could be of any of these modes, and the user must name one.
    ModeNeeded(&'static [Mode]),
    /// An error that is passed on as it is.
    Other(Box<Error>),
}

impl Fault {
    /// A fault in a line, counted from 1.
    pub fn at_line(line: u64, reason: impl Into<String>) -> Fault {
        Fault::Invalid(Place::Line(line), reason.into())
    }

    /// A fault at a byte, counted from 0.
    pub fn at_byte(offset: u64, reason: impl Into<String>) -> Fault {
        Fault::Invalid(Place::Byte(offset), reason.into())
    }

    pub(crate) fn in_input(self, input: &str, reader: Reader) -> Error {
        let input = input.to_owned();
        match self {
            Fault::Io(cause) => Error::Read { input, cause },
            Fault::Invalid(place, reason) => {
                Error::Invalid { input, format: reader.name(), place, reason }
            }
            Fault::CutShort(reason) => Error::CutShort { input, reason },
            Fault::ModeNeeded(modes) => Error::ModeNeeded { input, modes: modes.to_vec() },
            Fault::Other(error) => *error,
        }
    }
}

impl From<io::Error> for Fault {
    fn from(error: io::Error) -> Fault {
        Fault::Io(error)
    }
}

impl From<MergeError> for Fault {
    fn from(error: MergeError) -> Fault {
        Fault::Other(Box::new(error.into()))
    }
}
