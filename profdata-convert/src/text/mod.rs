//! What all text readers share: lines, exact numbers, JSON and XML.

mod blocks;
pub mod capture;
mod decimal;
pub mod digits;
pub mod json;
mod lines;
pub mod masks;
pub mod parallel;
mod series;
pub mod xml;

use std::io::{self, Read};

pub use decimal::{Decimals, whole_number};
pub use lines::{Line, Lines, head_lines};
pub use profdata_core::build::Decimal;
pub use series::Series;

/// One read, which is tried again if a signal interrupts it.
fn read_some(reader: &mut dyn Read, buffer: &mut [u8]) -> io::Result<usize> {
    loop {
        match reader.read(buffer) {
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            outcome => return outcome,
        }
    }
}

/// The start of some input, quoted for a message.
pub fn quote(text: &[u8]) -> String {
    format!("{:?}", excerpt(text))
}

pub fn excerpt(text: &[u8]) -> String {
    const SHOWN: usize = 60;
    let more = if text.len() > SHOWN { "…" } else { "" };
    format!("{}{more}", String::from_utf8_lossy(&text[..text.len().min(SHOWN)]))
}
