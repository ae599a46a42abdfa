//! The file format, which `schemas/format.md` specifies.

mod append;
mod block_coding;
mod codec;
#[cfg(feature = "zstd")]
mod columns;
mod compression;
#[cfg(feature = "zstd")]
mod compressor;
mod decode;
mod decode_keys;
mod encode;
mod extend;
mod header;
#[allow(clippy::missing_errors_doc, reason = "only `raw` exports it")]
mod inventory;
mod list;
#[allow(clippy::missing_errors_doc, reason = "only `raw` exports it")]
mod lock;
mod migrate;
mod output;
mod read;
#[allow(clippy::missing_errors_doc, reason = "only `raw` exports it")]
mod records;
mod scan;
#[cfg(test)]
mod schema_test;
mod sections;
mod string_coding;
mod tree_coding;
mod v1;
mod wire;
mod write;

pub(crate) use append::read_at;
pub use encode::common_factor;
pub(crate) use extend::check_new_run;
pub use header::is_native;
pub use inventory::{PackedRun, packed_runs};
pub use lock::FileLock;
pub use output::AtomicFile;
pub use output::is_stream;
pub(crate) use output::sync;
pub(crate) use read::add_file;
pub use read::read_whole;
pub(crate) use records::Buffers;
pub use records::{Purpose, RecordReader, Unmerged};

use crate::Damage;

fn malformed(reason: impl Into<String>) -> Damage {
    Damage::Malformed { reason: reason.into() }
}

fn newer(feature: String) -> Damage {
    Damage::Newer { feature }
}
