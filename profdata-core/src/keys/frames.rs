use std::hash::{Hash, Hasher};

use super::{FrameId, ModuleId, StrId, next_id, prefetch};

/// A [`Frame`](crate::Frame) whose strings are interned. What is not known is left at its default.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct FrameKey {
    pub name: StrId,
    /// The linker's name, if it differs from `name`.
    pub system_name: StrId,
    pub file: StrId,
    pub start_line: u32,
    pub line: u32,
    pub column: u32,
    pub module: ModuleId,
    pub address: u64,
    /// Inlined into its parent.
    pub inlined: bool,
    /// The type of the allocated values, as the leaf of a heap stack.
    pub value_type: bool,
}

impl FrameKey {
    /// The frame of which only the name is known.
    #[inline]
    pub fn bare(name: StrId) -> FrameKey {
        FrameKey { name, ..FrameKey::default() }
    }

    #[inline(always)]
    pub fn is_bare(&self) -> bool {
        *self == FrameKey::bare(self.name)
    }

    /// `==` with one branch in place of ten, so that the cache misses of a batch overlap.
    #[inline(always)]
    fn is_same(&self, other: &FrameKey) -> bool {
        let small = |it: &FrameKey| {
            let kind = u32::from(it.inlined) | u32::from(it.value_type) << 1;
            [
                it.name.0,
                it.system_name.0,
                it.file.0,
                it.start_line,
                it.line,
                it.column,
                it.module.0,
                kind,
            ]
        };
        let differences =
            small(self).into_iter().zip(small(other)).fold(0, |all, (a, b)| all | (a ^ b));
        u64::from(differences) | (self.address ^ other.address) == 0
    }

    pub(super) fn renumber(self, mut text: impl FnMut(StrId) -> StrId, module: ModuleId) -> Self {
        let (name, system_name, file) = (text(self.name), text(self.system_name), text(self.file));
        FrameKey { name, system_name, file, module, ..self }
    }
}

/// Every location of every pprof file is hashed, so this takes the fields in wide words.
impl Hash for FrameKey {
    #[inline(always)]
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        let pair = |high: u32, low: u32| u64::from(high) << 32 | u64::from(low);
        hasher.write_u64(pair(self.name.0, self.line));
        hasher.write_u64(pair(self.file.0, self.module.0));
        hasher.write_u64(pair(self.system_name.0, self.column));
        hasher.write_u64(self.address ^ pair(self.start_line, 0));
    }
}

/// The table of frames. Many profiles have only names, which take a tenth of the memory.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Frames {
    /// Up to the last frame that has more than a name.
    detailed: Vec<FrameKey>,
    /// The names of the frames after it.
    bare: Vec<StrId>,
}

impl Default for Frames {
    fn default() -> Frames {
        Frames { detailed: Vec::new(), bare: vec![StrId(0)] }
    }
}

impl Frames {
    pub fn count(&self) -> usize {
        self.detailed.len() + self.bare.len()
    }

    /// Whether only names are known.
    pub fn are_bare(&self) -> bool {
        self.detailed.is_empty()
    }

    #[inline(always)]
    pub fn get(&self, id: FrameId) -> FrameKey {
        let bare = || FrameKey::bare(self.bare[id.index() - self.detailed.len()]);
        self.detailed.get(id.index()).copied().unwrap_or_else(bare)
    }

    #[inline(always)]
    pub(super) fn holds(&self, id: FrameId, frame: &FrameKey) -> bool {
        match self.detailed.get(id.index()) {
            Some(ours) => ours.is_same(frame),
            None => self.get(id) == *frame,
        }
    }

    /// A frame may span two cache lines, of which the second holds the start of the next frame.
    #[inline(always)]
    pub(super) fn prefetch(&self, id: u32) {
        prefetch(&self.detailed, id as usize);
        prefetch(&self.detailed, id as usize + 1);
    }

    pub fn iter(&self) -> impl Iterator<Item = FrameKey> {
        self.detailed.iter().copied().chain(self.bare.iter().map(|&name| FrameKey::bare(name)))
    }

    /// [`Frames::push`] for each frame.
    #[inline]
    pub(crate) fn extend(
        &mut self,
        frames: impl ExactSizeIterator<Item = FrameKey> + DoubleEndedIterator + Clone,
    ) {
        let bare = frames.clone().rev().take_while(FrameKey::is_bare).count();
        let detailed = frames.len() - bare;
        if detailed > 0 {
            self.detailed.reserve_exact(self.bare.len() + detailed);
            self.detailed.extend(self.bare.drain(..).map(FrameKey::bare));
            self.detailed.extend(frames.clone().take(detailed));
        }
        self.bare.extend(frames.skip(detailed).map(|frame| frame.name));
    }

    #[inline(always)]
    pub(crate) fn push(&mut self, frame: FrameKey) -> FrameId {
        let id = FrameId(next_id(self.count()));
        if frame.is_bare() {
            self.bare.push(frame.name);
        } else {
            self.detailed.extend(self.bare.drain(..).map(FrameKey::bare));
            self.detailed.push(frame);
        }
        id
    }
}
