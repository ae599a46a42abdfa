//! Frames without a symbol: a module, and the address that `addr2line` takes for it.

use profdata_core::Frame;

use crate::reader::{FrameId, FrameKey, RunBuilder};

/// Where linkers put an executable that is not position independent: Arm and RISC-V, lld, x86-64
/// and AArch64, s390, x86, POWER.
const FIXED_BASES: [u64; 6] = [0x1_0000, 0x20_0000, 0x40_0000, 0x100_0000, 0x804_8000, 0x1000_0000];
/// lld moves each segment a page further from its offset in the file.
const SEGMENT_SLACK: u64 = 0x1_0000;

pub fn is_kernel(address: u64) -> bool {
    address >> 63 == 1
}

pub fn is_library(path: &str) -> bool {
    path.ends_with(".so") || path.contains(".so.")
}

/// The address that does not depend on where the module was loaded. `offset` is in its file.
pub fn unrelocated(address: u64, offset: u64, path: &str) -> u64 {
    let base = address.wrapping_sub(offset);
    let is_fixed = FIXED_BASES.iter().any(|&fixed| base.wrapping_sub(fixed) < SEGMENT_SLACK);
    // An offset from the start of the kernel's text is no address in `vmlinux`.
    let is_kernel_image = is_kernel(address) && !is_kernel(offset) && !path.contains(".ko");
    if (is_fixed && !is_library(path)) || is_kernel_image { address } else { offset }
}

/// A part of a module's file that a process had in its memory.
#[derive(Clone, Copy, Default)]
pub struct Mapping<F> {
    pub start: u64,
    pub limit: u64,
    pub file_offset: u64,
    pub file: F,
}

impl<F> Mapping<F> {
    /// The one that holds an address, among mappings that are sorted by their start.
    pub fn find(sorted: &[Mapping<F>], address: u64) -> Option<&Mapping<F>> {
        let below = &sorted[..sorted.partition_point(|each| each.start <= address)];
        below.last().filter(|each| address < each.limit)
    }

    /// Where an address lies in the file.
    pub fn offset_of(&self, address: u64) -> Option<u64> {
        let is_inside = (self.start..self.limit).contains(&address);
        is_inside.then(|| (address - self.start).wrapping_add(self.file_offset))
    }

    /// The [`unrelocated`] address, unless it lies outside. `path` is that of our file.
    pub fn unrelocated(&self, address: u64, path: &str) -> u64 {
        self.offset_of(address).map_or(address, |offset| unrelocated(address, offset, path))
    }
}

/// Interns the frame at an address that is already [`unrelocated`]. The module may be `""`.
pub fn address_frame(module: &str, address: u64, run: &mut RunBuilder) -> FrameId {
    run.frame(Frame::new(&format!("{address:#x}")).in_module(module).at_address(address))
}

/// Names `frame` by an address that is already [`unrelocated`].
pub fn name_by_address(frame: &mut FrameKey, address: u64, run: &mut RunBuilder) {
    frame.name = run.string(format!("{address:#x}"));
    run.set_address(frame, address);
}
