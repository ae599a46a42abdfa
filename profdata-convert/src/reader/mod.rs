//! How a format is read. The built-in formats are [`Reader`]s, and a program can add its own.
//!
//! A reader tells its format by the start of an input, and adds what the input holds to a
//! [`RunBuilder`]. The [`Loader`](crate::Loader) does the rest: it decompresses, decodes text, uses
//! all cores, selects, limits memory, names the input in errors, and undoes an input that fails.
//! What a reader must hold back goes in a [`Counted`] collection, so that the limit covers it.
//!
//! ```
//! use std::io::Read;
//!
//! use profdata_convert::reader::{Fault, Lines, Reader, Reading};
//! use profdata_convert::{Loader, Source};
//! use profdata_core::{Metric, Mode, Unit};
//!
//! /// After a title, an opcode on each line.
//! fn read(text: &mut dyn Read, reading: &mut Reading) -> Result<(), Fault> {
//!     let mut run = reading.run(Mode::Bytecode);
//!     let count = run.metric(&Metric::new("count", Unit::COUNT));
//!     let mut lines = Lines::new(text);
//!     lines.next_filled()?;
//!     while let Some((_, opcode)) = lines.next_filled()? {
//!         let row = run.table_row(opcode, "");
//!         run.add(row, count, 1);
//!     }
//!     Ok(())
//! }
//!
//! let reader = Reader::text("op-trace", |head| head.starts_with(b"op trace"), read);
//! let trace = Source::bytes("trace", b"op trace\nLOAD\nLOAD\nADD\n".to_vec());
//! let loaded = Loader::new().reader(reader).load(&[trace])?;
//! assert_eq!(loaded.profiles()[0].total("count"), Some(3));
//! # Ok::<(), profdata_convert::Error>(())
//! ```

mod fault;
mod reading;

use std::fmt;
use std::io::Read;

pub use fault::Fault;
#[doc(inline)]
pub use profdata_core::build::{
    BATCH, Call, Counted, CoverageRun, Decimal, DecimalMetric, Draft, Fact, FrameId, FrameKey,
    Interner, Item, LabelKey, LabelsId, Listing, MemoryBudget, MetricId, ModuleId, PathCache,
    Reservation, RowId, RunBuilder, SeenIds, StackId, Stated, StrId, TextFingerprint,
};
pub use reading::Reading;
pub(crate) use reading::{Kept, Remarks, check_size, too_deep};

pub use crate::text::Lines;

/// Whether an input that begins with these bytes is in a format.
///
/// It gets 16 KiB, or all of a shorter input, so the last line may be cut. A text format gets
/// decoded text, and is asked again with more if no format claims the input.
pub type Recognises = fn(head: &[u8]) -> bool;

/// Adds what an input holds to the runs of a [`Reading`].
pub type ReadStream = fn(input: &mut dyn Read, reading: &mut Reading) -> Result<(), Fault>;

/// Like [`ReadStream`], for an input that is in memory.
pub type ReadWhole = fn(input: &[u8], reading: &mut Reading) -> Result<(), Fault>;

/// A format that can be read. [`Loader::reader`](crate::Loader::reader) registers it.
#[derive(Clone, Copy)]
pub struct Reader {
    name: &'static str,
    pub(crate) recognises: Recognises,
    pub(crate) access: Access,
}

#[derive(Clone, Copy)]
pub(crate) enum Access {
    Text(ReadStream),
    Binary(ReadStream),
    Whole(ReadWhole),
}

impl Reader {
    /// A reader that gets a stream of text with no byte order mark. UTF-16 is turned into UTF-8.
    pub const fn text(name: &'static str, recognises: Recognises, read: ReadStream) -> Reader {
        Reader { name, recognises, access: Access::Text(read) }
    }

    /// A reader that gets a stream of bytes.
    pub const fn binary(name: &'static str, recognises: Recognises, read: ReadStream) -> Reader {
        Reader { name, recognises, access: Access::Binary(read) }
    }

    /// A reader that gets all the bytes at once, of which there may be 1 GiB.
    pub const fn whole(name: &'static str, recognises: Recognises, read: ReadWhole) -> Reader {
        Reader { name, recognises, access: Access::Whole(read) }
    }

    /// The format's name in messages.
    pub const fn name(&self) -> &'static str {
        self.name
    }

    pub(crate) fn is_text(&self) -> bool {
        matches!(self.access, Access::Text(_))
    }
}

impl fmt::Debug for Reader {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Reader").field(&self.name).finish()
    }
}
