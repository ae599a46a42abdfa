//! zstd. Without the C library, records are written plain and read by a decoder in Rust.

use std::io::{self, BufRead, Read};

#[cfg(feature = "zstd")]
const LEVEL: i32 = 3;

/// The body as zstd frames, or `None` if this build cannot compress.
#[cfg(feature = "zstd")]
pub fn compress(plain: &[u8]) -> io::Result<Option<Vec<u8>>> {
    zstd::bulk::compress(plain, LEVEL).map(Some)
}

/// Fails if the frames hold more than `length` bytes.
#[cfg(feature = "zstd")]
pub fn decompress(stored: &[u8], length: usize) -> io::Result<Vec<u8>> {
    zstd::bulk::decompress(stored, length)
}

/// Decompresses at least the first frame, as far as it is read.
#[cfg(feature = "zstd")]
pub fn stream(stored: impl BufRead) -> io::Result<impl Read> {
    zstd::Decoder::with_buffer(stored)
}

#[cfg(not(feature = "zstd"))]
pub fn compress(_: &[u8]) -> io::Result<Option<Vec<u8>>> {
    Ok(None)
}

#[cfg(not(feature = "zstd"))]
pub fn decompress(stored: &[u8], length: usize) -> io::Result<Vec<u8>> {
    let mut plain = vec![0; length];
    let mut decoder = ruzstd::decoding::FrameDecoder::new();
    let filled = decoder.decode_all(stored, &mut plain).map_err(io::Error::other)?;
    plain.truncate(filled);
    Ok(plain)
}

#[cfg(not(feature = "zstd"))]
pub fn stream(stored: impl BufRead) -> io::Result<impl Read> {
    ruzstd::decoding::StreamingDecoder::new(stored).map_err(io::Error::other)
}
