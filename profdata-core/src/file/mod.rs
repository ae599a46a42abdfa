//! The file format, which `schemas/format.md` specifies.

mod append;
mod codec;
mod compression;
mod decode;
mod decode_coverage;
mod decode_keys;
mod encode;
mod extend;
mod header;
mod output;
mod read;
#[allow(clippy::missing_errors_doc, reason = "only `raw` exports it")]
mod records;
mod scan;
#[cfg(test)]
mod schema_test;
mod tree_coding;
#[allow(clippy::missing_errors_doc, reason = "only `raw` exports it")]
mod turn;
mod wire;
mod write;

pub(crate) use append::read_at;
pub use encode::common_factor;
pub use header::is_native;
pub use output::AtomicFile;
pub(crate) use output::is_stream;
pub(crate) use read::add_file;
pub use read::read_whole;
pub use records::{Leftovers, Purpose, RecordReader};
pub use turn::Turn;
pub(crate) use turn::is_still_at;

use crate::Damage;

fn malformed(reason: impl Into<String>) -> Damage {
    Damage::Malformed { reason: reason.into() }
}

fn newer(feature: String) -> Damage {
    Damage::Newer { feature }
}
