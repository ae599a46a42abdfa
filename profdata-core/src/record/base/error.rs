use crate::text::list;

/// Misuse of the recording API, or a failure to save.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum RecordError {
    /// No instrument has this name.
    #[error("unknown instrument {name:?}; the instruments are {}", list(known))]
    #[non_exhaustive]
    UnknownInstrument {
        /// The name.
        name: String,
        /// The names that there are.
        known: Vec<String>,
    },
    /// An instrument of this name is already registered.
    #[error("there is already an instrument named {name:?}")]
    #[non_exhaustive]
    DuplicateInstrument {
        /// The name.
        name: String,
    },
    /// A mask names a subsystem that there is not.
    #[error("unknown subsystem {name:?}; the subsystems are {}", list(known))]
    #[non_exhaustive]
    UnknownSubsystem {
        /// The name.
        name: String,
        /// The names that there are.
        known: Vec<String>,
    },
    /// An environment variable's value makes no sense, and is ignored.
    #[error("{variable} should be a whole number, not {value:?}")]
    #[non_exhaustive]
    BadVariable {
        /// The variable's name.
        variable: &'static str,
        /// Its value.
        value: String,
    },
    /// A zone was closed before one inside it. Both are now closed.
    #[error("the zone {outer:?} was closed before {inner:?} inside it")]
    #[non_exhaustive]
    ZoneOutOfOrder {
        /// The zone that was closed.
        outer: &'static str,
        /// The innermost zone that was still open.
        inner: &'static str,
    },
    /// A zone was closed that is not open here.
    #[error("a zone or call was closed twice, or outside the thread or task that opened it")]
    #[non_exhaustive]
    ZoneNotOpen,
    /// Zones are nested more than 65,536 deep.
    #[error("zones are nested too deeply, so the innermost count towards their callers")]
    #[non_exhaustive]
    ZonesTooDeep,
    /// A counter reached the largest `i64`, and stays there.
    #[error("{name} is at its maximum")]
    #[non_exhaustive]
    Saturated {
        /// What is counted.
        name: String,
    },
    /// `max` was called on a counter that is not a peak, and was ignored.
    #[error("{name} is a sum, so `max` does not apply to it")]
    #[non_exhaustive]
    NotAPeak {
        /// The counter's name.
        name: String,
    },
    /// An opcode has no name, and was not counted.
    #[error("opcode {opcode} is not among the {known} that have names")]
    #[non_exhaustive]
    UnknownOpcode {
        /// The opcode.
        opcode: usize,
        /// The number of names.
        known: usize,
    },
    /// A branch has no such outcome, so it was not counted.
    #[error("outcome {outcome} is not among the {known} of its branch")]
    #[non_exhaustive]
    UnknownOutcome {
        /// The outcome.
        outcome: u16,
        /// The number of outcomes.
        known: u16,
    },
    /// The clock can be replaced only before it is first read.
    #[error("the clock is already in use")]
    #[non_exhaustive]
    ClockInUse,
    /// A sampler could not be started.
    #[error("cannot sample: {reason}")]
    #[non_exhaustive]
    CannotSample {
        /// Why not.
        reason: String,
    },
    /// There is nowhere to save to.
    #[error("no output is set")]
    #[non_exhaustive]
    NoOutput,
    /// A signal handler or an instrument exited, or called the saver, in the middle of a save.
    #[error("a save was interrupted, so what was recorded since the last one may be missing")]
    #[non_exhaustive]
    SaveInterrupted,
    /// A process was killed in the middle of a save. Later saves are whole.
    #[error("{} ended in an unfinished save, whose {bytes} bytes were removed", path.display())]
    #[non_exhaustive]
    TornSave {
        /// The output.
        path: std::path::PathBuf,
        /// How much of that save had been written.
        bytes: u64,
    },
    /// An instrument gave no profile. The others did.
    #[error("the instrument {name:?} failed: {cause}")]
    #[non_exhaustive]
    InstrumentFailed {
        /// The instrument's name.
        name: String,
        /// Why it failed.
        cause: Box<RecordError>,
    },
    /// An instrument panicked.
    #[error("`Instrument::profile` panicked")]
    #[non_exhaustive]
    Panicked,
    /// What was recorded could not be made into a profile, or not be written.
    #[error(transparent)]
    Profile(#[from] crate::Error),
}

impl From<crate::BuildError> for RecordError {
    fn from(error: crate::BuildError) -> RecordError {
        RecordError::Profile(error.into())
    }
}

impl From<crate::MergeError> for RecordError {
    fn from(error: crate::MergeError) -> RecordError {
        RecordError::Profile(error.into())
    }
}
