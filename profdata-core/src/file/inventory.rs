//! Lists the runs of a pack without decoding its keys or values.

use std::io::Read;

use super::compression::Decompressor;
use super::decode;
use super::scan::{Fault, Scanner};
use super::sections::Sections;
use super::{codec, wire};
use crate::{Error, Metadata, Mode};

/// A run that a file keeps apart.
#[derive(Clone, Debug)]
pub struct PackedRun {
    /// The mode of its record.
    pub mode: Option<Mode>,
    /// The name of the input from which it came.
    pub source: String,
    /// Its labels and other facts.
    pub metadata: Metadata,
}

/// The runs that a profdata file keeps apart, in its order. A file that is no pack has none.
pub fn packed_runs(file: impl Read, name: &str) -> Result<Vec<PackedRun>, Error> {
    let (mut stored, mut runs) = (Vec::new(), Vec::new());
    let mut scanner = Scanner::new(file, &mut stored);
    let (mut decompressor, mut origin) = (Decompressor::default(), Default::default());
    let damaged = |offset, damage| Error::Damaged { input: name.to_owned(), offset, damage };
    loop {
        let group = match scanner.next_group() {
            Ok(Some(group)) => group,
            Ok(None) => return Ok(runs),
            Err(Fault::Io(cause)) => return Err(Error::Read { path: name.into(), cause }),
            Err(Fault::Damage(offset, damage)) => return Err(damaged(offset, damage)),
        };
        for record in group {
            let listed = Sections::of(&record, &mut decompressor).and_then(|sections| {
                for mut payload in sections.runs {
                    let (source, metadata): (Option<&str>, wire::Metadata) =
                        codec::take(&mut payload)?;
                    runs.extend(source.map(|source| PackedRun {
                        mode: record.header.mode(),
                        source: source.to_owned(),
                        metadata: decode::metadata(&metadata, false, &mut origin),
                    }));
                }
                Ok(())
            });
            listed.map_err(|damage| damaged(record.offset, damage))?;
        }
    }
}
