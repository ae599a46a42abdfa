use std::ops::Range;

use super::Frame;
use super::frame::known;
use crate::keys::{FrameId, Keys};

/// All that a profile knows of a frame: the [`Frame`], and what only native profilers and source
/// maps add. Two of these are equal only if every detail is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct FrameDetails<'a> {
    frame: Frame<'a>,
    column: u32,
    linker_name: &'a str,
    build_id: &'a str,
    addresses: (u64, u64),
    file_offset: u64,
}

impl<'a> FrameDetails<'a> {
    pub(super) fn stored(keys: &'a Keys, id: FrameId) -> FrameDetails<'a> {
        let key = keys.frames.get(id);
        let module = &keys.modules[key.module.index()];
        FrameDetails {
            frame: Frame::stored(keys, id),
            column: key.column,
            linker_name: &keys.strings[key.system_name],
            build_id: &keys.strings[module.build_id],
            addresses: (module.start, module.limit),
            file_offset: module.file_offset,
        }
    }

    /// The name, file, lines, module and address.
    pub fn frame(&self) -> Frame<'a> {
        self.frame
    }

    /// The column within [`Frame::line`].
    pub fn column(&self) -> Option<u32> {
        known(self.column)
    }

    /// The symbol as the linker has it, such as a mangled name, if that differs from [`Frame::name`].
    pub fn linker_name(&self) -> Option<&'a str> {
        known(self.linker_name)
    }

    /// The build id of [`Frame::module`].
    pub fn build_id(&self) -> Option<&'a str> {
        known(self.build_id)
    }

    /// The addresses at which the module was mapped. They are kept only for frames without a symbol.
    pub fn module_addresses(&self) -> Option<Range<u64>> {
        known(self.addresses).map(|(start, limit)| start..limit)
    }

    /// The offset in the module's file that was mapped at the first of
    /// [those addresses](Self::module_addresses).
    pub fn module_file_offset(&self) -> u64 {
        self.file_offset
    }
}
