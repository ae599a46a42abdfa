//! zstd. Without the C library, records are written plain and read by a decoder in Rust.

use std::fmt;
use std::io::{self, BufRead, Read};

#[cfg(feature = "zstd")]
pub use super::compressor::compress;

/// Keeps its tables and its output's buffer from one body to the next.
#[derive(Default)]
pub struct Decompressor {
    #[cfg(feature = "zstd")]
    context: Option<zstd::bulk::Decompressor<'static>>,
    plain: Vec<u8>,
}

impl Decompressor {
    /// The frames should hold `length` bytes. Far more than that is an error.
    #[cfg(feature = "zstd")]
    pub fn decompress(&mut self, stored: &[u8], length: usize) -> io::Result<()> {
        self.plain.clear();
        self.plain.reserve_exact(length);
        self.context.get_or_insert_default().decompress_to_buffer(stored, &mut self.plain)?;
        Ok(())
    }

    #[cfg(not(feature = "zstd"))]
    pub fn decompress(&mut self, stored: &[u8], length: usize) -> io::Result<()> {
        self.plain.resize(length, 0);
        let mut decoder = ruzstd::decoding::FrameDecoder::new();
        let filled = decoder.decode_all(stored, &mut self.plain).map_err(io::Error::other)?;
        self.plain.truncate(filled);
        Ok(())
    }

    pub fn output(&self) -> &[u8] {
        &self.plain
    }

    pub fn into_output(self) -> Vec<u8> {
        self.plain
    }

    pub fn capacity(&self) -> usize {
        self.plain.capacity()
    }
}

impl fmt::Debug for Decompressor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Decompressor").finish_non_exhaustive()
    }
}

/// The first frame and the others, if this build can tell them apart without decompressing.
pub fn split_first_frame(stored: &[u8]) -> (&[u8], &[u8]) {
    #[cfg(feature = "zstd")]
    if let Ok(length) = zstd::zstd_safe::find_frame_compressed_size(stored) {
        return stored.split_at(length);
    }
    (stored, &[])
}

/// Decompresses at least the first frame, as far as it is read.
#[cfg(feature = "zstd")]
pub fn stream(stored: impl BufRead) -> io::Result<impl Read> {
    zstd::Decoder::with_buffer(stored)
}

/// This build cannot compress.
#[cfg(not(feature = "zstd"))]
pub fn compress(_: &[Vec<u8>; 2], _: bool) -> io::Result<Option<Vec<u8>>> {
    Ok(None)
}

#[cfg(not(feature = "zstd"))]
pub fn stream(stored: impl BufRead) -> io::Result<impl Read> {
    ruzstd::decoding::StreamingDecoder::new(stored).map_err(io::Error::other)
}
