//! Typed errors as the exceptions of `profdata.errors`.

use profdata_convert::Error as Load;
use profdata_core::{BuildError, MergeError};
use pyo3::prelude::*;

/// An exception's class name and message, which can be built without holding the GIL.
pub struct Raised(&'static str, String);

pub type Result<T> = std::result::Result<T, Raised>;

impl Raised {
    pub fn usage(message: impl ToString) -> Raised {
        Raised("UsageError", message.to_string())
    }

    pub fn option(message: String) -> Raised {
        Raised("OptionError", message)
    }
}

impl From<Raised> for PyErr {
    fn from(Raised(class, message): Raised) -> PyErr {
        Python::attach(|py| {
            let made = py
                .import("profdata.errors")
                .and_then(|module| module.call_method1(class, (message,)));
            made.map_or_else(|failure| failure, PyErr::from_value)
        })
    }
}

impl From<MergeError> for Raised {
    fn from(error: MergeError) -> Raised {
        let class = match error {
            MergeError::Empty => "EmptyError",
            MergeError::DifferentModes { .. } | MergeError::MissingMode { .. } => {
                "DifferentModesError"
            }
            MergeError::DifferentMetrics { .. } | MergeError::MissingMetric { .. } => {
                "DifferentMetricsError"
            }
            MergeError::Overflow { .. } => "SumOverflowError",
            MergeError::NothingSelected { .. } => "NothingSelectedError",
            _ => "MergeError",
        };
        Raised(class, error.to_string())
    }
}

impl From<Load> for Raised {
    fn from(error: Load) -> Raised {
        let class = match error {
            Load::Merge(error) => return error.into(),
            Load::Write(error) => return error.into(),
            Load::NotUpdated { input, cause, .. } => {
                let Raised(class, reason) = (*cause).into();
                return Raised(class, format!("{input} is left as it is: {reason}"));
            }
            Load::WouldLose { .. } => "WriteError",
            Load::Overlap { .. } => "MergeError",
            Load::Read { .. } | Load::NoFiles { .. } => "ReadError",
            Load::Native(_) | Load::NewerRecords { .. } => "DamagedError",
            Load::Empty { .. }
            | Load::Unrecognised { .. }
            | Load::Invalid { .. }
            | Load::CutShort { .. }
            | Load::ModeNeeded { .. } => "FormatError",
            _ => "UsageError",
        };
        Raised(class, error.to_string())
    }
}

impl From<profdata_report::Error> for Raised {
    fn from(error: profdata_report::Error) -> Raised {
        use profdata_report::Error::*;
        let class = match error {
            Write(error) => return error.into(),
            DifferentModes { .. } => "DifferentModesError",
            DifferentMetrics { .. } | DifferentPeriods { .. } => "DifferentMetricsError",
            EmptySide { .. } => "EmptyError",
            SourceFolder { .. } | ReadPatch { .. } => "ReadError",
            BadPatch { .. } | BadSettings { .. } => "FormatError",
            PatchUnmatched { .. } | NothingToMeasure { .. } => "EmptyError",
            _ => "UsageError",
        };
        Raised(class, error.to_string())
    }
}

impl From<profdata_cli::jobs::Error> for Raised {
    fn from(error: profdata_cli::jobs::Error) -> Raised {
        match error.downcast::<Load>().map_err(|other| other.downcast::<profdata_report::Error>()) {
            Ok(error) => error.into(),
            Err(Ok(error)) => error.into(),
            Err(Err(other)) => Raised::usage(other),
        }
    }
}

impl From<BuildError> for Raised {
    fn from(error: BuildError) -> Raised {
        let is_overflow = matches!(error, BuildError::Overflow { .. });
        Raised(if is_overflow { "SumOverflowError" } else { "UsageError" }, error.to_string())
    }
}

impl From<std::io::Error> for Raised {
    fn from(error: std::io::Error) -> Raised {
        Raised("WriteError", error.to_string())
    }
}
