//! Chooses how each part of a body is compressed, for the size of a file and the time to read it.

use std::io;
use std::ops::Range;

use zstd::zstd_safe::CParameter::{CompressionLevel, LiteralCompressionMode, MinMatch};
use zstd::zstd_safe::ParamSwitch;

use super::columns::{self, Content};

/// In these sizes, building the Huffman tables is half the work of decompressing.
const SMALL_BYTES: Range<usize> = 512..8 << 10;

/// A level of zstd, and whether the literals have Huffman coding.
type Method = (i32, ParamSwitch);
const BOTH: Method = (3, ParamSwitch::Enable);
const MATCHES_ONLY: Method = (-1, ParamSwitch::Disable);
/// The lowest level looks for almost no matches.
const HUFFMAN_ONLY: Method = (-(1 << 17), ParamSwitch::Enable);
const NEITHER: Method = (HUFFMAN_ONLY.0, ParamSwitch::Disable);

/// The zstd frames of a body. One begins where its `blocks` do.
pub fn compress([first, blocks]: &[Vec<u8>; 2], is_one_run: bool) -> io::Result<Option<Vec<u8>>> {
    let mut compressor = Compressor::default();
    let is_whole = first.len() < SMALL_BYTES.end || !blocks.is_empty();
    let parts = if is_whole { vec![(&first[..], Content::Mixed)] } else { columns::split(first) };
    let frames = parts.iter().map(|&(part, content)| compressor.small_frame(part, content));
    let mut frames = frames.collect::<io::Result<Vec<_>>>()?;
    if !blocks.is_empty() {
        frames.push(compressor.frame(blocks, BOTH)?);
    }

    // Single runs are read by the thousand, so they spend some bytes on being quicker to read. What
    // cutting a body saves pays for most of its fifth, and most readers skip the blocks.
    let length = frames.iter().map(Vec::len).sum::<usize>();
    if is_one_run && parts.len() > 1 {
        compressor.quicken(&parts, &mut frames, length / 5)?;
    } else if SMALL_BYTES.contains(&first.len()) || (is_one_run && !blocks.is_empty()) {
        compressor.quicken(&parts, &mut frames, length / 8)?;
    }
    Ok(Some(frames.concat()))
}

#[derive(Default)]
struct Compressor(zstd::bulk::Compressor<'static>);

impl Compressor {
    fn frame(&mut self, part: &[u8], (level, huffman): Method) -> io::Result<Vec<u8>> {
        // Among many small numbers, short matches happen by chance. They save little, and take far
        // longer to decode than literals.
        self.0.set_parameter(MinMatch(if part.len() < SMALL_BYTES.end { 4 } else { 7 }))?;
        self.0.set_parameter(CompressionLevel(level))?;
        self.0.set_parameter(LiteralCompressionMode(huffman))?;
        self.0.compress(part)
    }

    /// A plane has matches only if they save a fifth of its bytes.
    fn small_frame(&mut self, part: &[u8], content: Content) -> io::Result<Vec<u8>> {
        let frame = self.frame(part, BOTH)?;
        if content != Content::Plane {
            return Ok(frame);
        }
        let literals = self.frame(part, HUFFMAN_ONLY)?;
        Ok(if literals.len() <= frame.len() + frame.len() / 4 { literals } else { frame })
    }

    /// Replaces frames with ones that have no Huffman coding, while they fit in `spare_bytes`.
    fn quicken(
        &mut self,
        parts: &[(&[u8], Content)],
        frames: &mut [Vec<u8>],
        mut spare_bytes: usize,
    ) -> io::Result<()> {
        let mut options = Vec::new();
        for (&(part, content), frame) in parts.iter().zip(frames) {
            let method = if content == Content::Plane { NEITHER } else { MATCHES_ONLY };
            let quick = self.frame(part, method)?;
            // A part that compresses very well is long matches, which are quick already.
            if quick.len() <= 4 * frame.len() {
                options.push((quick.len().saturating_sub(frame.len()), part.len(), frame, quick));
            }
        }
        // The time that is saved goes with a part's length.
        options.sort_by_key(|&(growth, length, ..)| ((growth as u64) << 16) / length as u64);
        for (growth, _, frame, quick) in options {
            if let Some(left) = spare_bytes.checked_sub(growth) {
                (spare_bytes, *frame) = (left, quick);
            }
        }
        Ok(())
    }
}
