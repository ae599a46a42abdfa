use super::index::Index;
use super::node_index::NodeIndex;
use super::seen::{SeenBlocks, SeenIds};
use super::site_index::SiteIndex;
use super::{
    BATCH, Call, FrameId, FrameKey, Keys, LabelKey, LabelsId, Module, ModuleId, Node, PathCache,
    RowId, Site, StackId, StrId, next_id,
};
use crate::build::Reservation;

/// Enough for the stacks of a large service.
const STACK_CACHE_BYTES: usize = 32 << 20;

// About what an entry takes with its indexes, apart from its text.
const STRING_BYTES: usize = 40;
const ENTRY_BYTES: usize = 64;
const ROW_BYTES: usize = 24;

/// Interns [`Keys`]: equal things get equal ids, in order of arrival.
#[derive(Debug)]
pub struct Dictionary {
    keys: Keys,
    strings: Index,
    modules: Index,
    frames: Index,
    label_sets: Index,
    rows: Index,
    sites: SiteIndex,
    nodes: NodeIndex,
    whole_stacks: PathCache<u32>,
    pub(super) seen_blocks: SeenBlocks,
    pub(crate) seen_rows: SeenIds,
    /// The callers that new rows were found under.
    pub(crate) seen_stacks: SeenIds,
    /// For each string, the frame that has that name and nothing else, or 0 if not yet known.
    bare_frames: Vec<FrameId>,
    /// False while the keys are those that [`Dictionary::adopt`] took.
    is_indexed: bool,
    memory: Reservation,
}

impl Default for Dictionary {
    fn default() -> Dictionary {
        Dictionary {
            keys: Keys::default(),
            strings: Index::default(),
            modules: Index::default(),
            frames: Index::default(),
            label_sets: Index::default(),
            rows: Index::default(),
            nodes: NodeIndex::default(),
            sites: SiteIndex::default(),
            whole_stacks: PathCache::default(),
            seen_blocks: SeenBlocks::default(),
            seen_rows: SeenIds::default(),
            seen_stacks: SeenIds::default(),
            bare_frames: vec![FrameId(0)],
            is_indexed: true,
            memory: Reservation::default(),
        }
    }
}

impl Dictionary {
    #[inline]
    pub fn keys(&self) -> &Keys {
        &self.keys
    }

    /// Frees the indexes.
    pub fn into_keys(self) -> Keys {
        self.keys
    }

    pub(super) fn is_empty(&self) -> bool {
        self.keys.rows.is_empty() && self.keys == Keys::default()
    }

    /// Like [`Dictionary::import`], but the first call tree, if it is sorted, is taken as it is. A
    /// file that is only read is thus never interned. [`Dictionary::indexed`] must come before
    /// anything else is interned.
    pub(crate) fn adopt(&mut self, keys: Keys) -> Vec<RowId> {
        let rows = (0..next_id(keys.rows.len())).map(RowId);
        if self.is_empty() && !keys.rows.tree.is_empty() && keys.is_sorted_tree() {
            (self.keys, self.is_indexed) = (keys, false);
        } else if self.is_indexed || self.keys != keys {
            return self.indexed().import(&keys);
        }
        rows.collect()
    }

    /// Builds the indexes of adopted keys. All ids stay the same.
    pub(crate) fn indexed(&mut self) -> &mut Dictionary {
        if !self.is_indexed {
            let Dictionary { keys, seen_blocks, .. } = std::mem::take(self);
            self.import(&keys);
            self.seen_blocks = seen_blocks;
        }
        self
    }

    /// Bytes that are not UTF-8 become U+FFFD. Only a new string is checked for them.
    #[inline(always)]
    pub fn string(&mut self, text: impl AsRef<[u8]>) -> StrId {
        let text = text.as_ref();
        if text.is_empty() {
            return StrId(0);
        }
        let hash = self.strings.hash(text);
        match self.strings.find(
            hash,
            #[inline(always)]
            |id| same_bytes(self.keys.strings.bytes(StrId(id)), text),
        ) {
            Some(id) => StrId(id),
            None => self.new_string(hash, text),
        }
    }

    /// The id of each string.
    pub fn strings(&mut self, texts: &[&[u8]]) -> Vec<StrId> {
        let mut ids = Vec::with_capacity(texts.len());
        for batch in texts.chunks(2 * BATCH) {
            let guesses = self.strings.guess_all(batch, |id| self.keys.strings.prefetch_bounds(id));
            guesses.iter().for_each(|&id| self.keys.strings.prefetch_text(id));
            ids.extend(guesses.into_iter().map(StrId).zip(batch).map(|(guess, &text)| {
                let is_right = same_bytes(self.keys.strings.bytes(guess), text);
                if is_right { guess } else { self.string(text) }
            }));
        }
        ids
    }

    #[cold]
    fn new_string(&mut self, hash: u32, text: &[u8]) -> StrId {
        let Ok(text) = str::from_utf8(text) else {
            return self.string(String::from_utf8_lossy(text).as_bytes());
        };
        self.memory.add(STRING_BYTES + text.len());
        self.bare_frames.push(FrameId(0));
        StrId(self.strings.insert(hash, self.keys.strings.push(text).0))
    }

    pub fn module(&mut self, module: Module) -> ModuleId {
        if module == Module::default() {
            return ModuleId(0);
        }
        ModuleId(
            self.modules
                .intern_counted(&mut self.keys.modules, module, || self.memory.add(ENTRY_BYTES)),
        )
    }

    #[inline(always)]
    pub fn frame(&mut self, frame: FrameKey) -> FrameId {
        if frame.is_bare() {
            return self.frame_named(frame.name);
        }
        let hash = self.frames.hash(frame);
        let found = self.frames.find(hash, |id| self.keys.frames.holds(FrameId(id), &frame));
        FrameId(found.unwrap_or_else(|| {
            self.memory.add(ENTRY_BYTES);
            self.frames.insert(hash, self.keys.frames.push(frame).0)
        }))
    }

    /// Appends the id of each frame.
    pub fn frames(&mut self, frames: &[FrameKey], ids: &mut Vec<FrameId>) {
        let guesses = self.frames.guess_all(frames, |id| self.keys.frames.prefetch(id));
        ids.extend(guesses.into_iter().map(FrameId).zip(frames).map(|(guess, frame)| {
            if self.keys.frames.holds(guess, frame) { guess } else { self.frame(*frame) }
        }));
    }

    /// The frame's module then spans all addresses, which tells pprof that they need no adjusting.
    #[inline]
    pub(crate) fn set_address(&mut self, frame: &mut FrameKey, address: u64) {
        frame.address = address;
        if frame.module != ModuleId(0) && address != 0 {
            let module = self.keys.modules[frame.module.index()];
            frame.module = self.module(Module { limit: u64::MAX, ..module });
        }
    }

    /// The frame of which only the name is known.
    #[inline(always)]
    pub fn bare_frame(&mut self, name: impl AsRef<[u8]>) -> FrameId {
        let name = self.string(name);
        self.frame_named(name)
    }

    /// Like [`Dictionary::bare_frame`], by the id of the name, which needs no hash table.
    #[inline(always)]
    pub fn frame_named(&mut self, name: StrId) -> FrameId {
        let id = &mut self.bare_frames[name.index()];
        if *id == FrameId(0) && name != StrId(0) {
            *id = self.keys.frames.push(FrameKey::bare(name));
        }
        *id
    }

    /// The stack made by calling `frame` from `parent`.
    #[inline(always)]
    pub fn child(&mut self, parent: StackId, frame: FrameId) -> StackId {
        self.nodes.intern(&mut self.keys.nodes, Node { parent, frame })
    }

    /// Appends the stack that each call makes to `stacks`. This is [`Dictionary::child`] with the
    /// cache misses overlapped, even where one call's caller is the result of another.
    pub fn children(&mut self, stacks: &mut Vec<StackId>, calls: &[Call]) {
        for batch in calls.chunks(2 * BATCH) {
            self.nodes.intern_all(&mut self.keys.nodes, stacks, batch);
        }
    }

    #[inline(always)]
    pub(crate) fn prefetch_caller(&self, stack: StackId) {
        self.nodes.prefetch_caller(&self.keys.nodes, stack);
    }

    /// The stack of these frames, leaf first. One that repeats costs a single lookup.
    #[inline]
    pub fn stack(&mut self, leaf_first: &[u32]) -> StackId {
        let cached = self.whole_stacks.find(0, leaf_first);
        cached.map_or_else(|| self.walk(&[leaf_first], false)[0], |cached| cached.node())
    }

    /// The stack of each list of frames, as [`Dictionary::stack`] gives it.
    pub fn stacks<'s>(&mut self, stacks: impl Iterator<Item = &'s [u32]>) -> Vec<StackId> {
        let keys = Vec::from_iter(stacks.map(|stack| (0, stack)));
        let found = self.whole_stacks.find_all(&keys);
        let missed = keys.iter().zip(&found).filter(|(_, cached)| cached.is_none());
        let missed = Vec::from_iter(missed.map(|(key, _)| key.1));
        let mut walked = self.walk(&missed, 4 * missed.len() < keys.len()).into_iter();
        let nodes =
            found.into_iter().filter_map(|it| it.map(|it| it.node()).or_else(|| walked.next()));
        nodes.collect()
    }

    /// Interns stacks that are not in the cache. Unless `most_repeat`, one is cached only when it is
    /// seen again.
    fn walk(&mut self, stacks: &[&[u32]], most_repeat: bool) -> Vec<StackId> {
        let mut calls = Vec::with_capacity(stacks.iter().map(|stack| stack.len()).sum());
        let leaves = Vec::from_iter(stacks.iter().map(|stack| {
            stack.iter().rev().fold(0, |caller, &frame| {
                calls.push(Call { caller, frame: FrameId(frame) });
                calls.len() as u32
            })
        }));
        let (known_nodes, mut nodes) = (self.keys.nodes.len(), vec![StackId::ROOT]);
        self.children(&mut nodes, &calls);
        Vec::from_iter(leaves.into_iter().zip(stacks).map(|(leaf, stack)| {
            let leaf = nodes[leaf as usize];
            if most_repeat || leaf.index() < known_nodes {
                self.whole_stacks.clear_past(STACK_CACHE_BYTES);
                self.whole_stacks.insert(0, stack, leaf);
            }
            leaf
        }))
    }

    /// Sorts `labels`, whose order means nothing.
    pub fn label_set(&mut self, labels: &mut [LabelKey]) -> LabelsId {
        if labels.is_empty() {
            return LabelsId(0);
        }
        labels.sort_unstable();
        let hash = self.label_sets.hash(&*labels);
        let sets = &mut self.keys.label_sets;
        let found = self.label_sets.find(hash, |id| *sets[id as usize] == *labels);
        LabelsId(found.unwrap_or_else(|| {
            self.memory.add(ENTRY_BYTES + size_of_val(labels));
            sets.push((&*labels).into());
            self.label_sets.insert(hash, next_id(sets.len() - 1))
        }))
    }

    #[inline]
    pub fn table_row(&mut self, key: [StrId; 2]) -> RowId {
        RowId(
            self.rows.intern_counted(&mut self.keys.rows.table, key, || self.memory.add(ROW_BYTES)),
        )
    }

    #[inline]
    pub fn tree_row(&mut self, node: StackId, labels: LabelsId) -> RowId {
        let rows = &mut self.keys.rows.tree;
        if labels != LabelsId(0) {
            return RowId(
                self.rows.intern_counted(rows, (node, labels), || self.memory.add(ROW_BYTES)),
            );
        }
        let row = self.nodes.plain_row(node);
        if *row == 0 {
            self.memory.add(size_of::<(StackId, LabelsId)>());
            rows.push((node, labels));
            *row = next_id(rows.len());
        }
        RowId(*row - 1)
    }

    /// [`Dictionary::tree_row`] for each stack, with the cache misses overlapped.
    #[inline]
    pub fn tree_rows(
        &mut self,
        nodes: &[StackId],
        labels: impl Fn(usize) -> LabelsId,
    ) -> Vec<RowId> {
        nodes.iter().for_each(|&node| self.nodes.prefetch_row(node));
        Vec::from_iter(nodes.iter().enumerate().map(|(at, &node)| {
            match (labels(at), *self.nodes.plain_row(node)) {
                (LabelsId::NONE, row @ 1..) => RowId(row - 1),
                (labels, _) => self.tree_row(node, labels),
            }
        }))
    }

    /// The first row of a source file, if it has any.
    pub fn first_coverage_row(&self, file: StrId) -> Option<usize> {
        self.sites.first_row(file)
    }

    /// The row of a site. It is found quickly if it is `expected` or soon after it.
    #[inline]
    pub fn coverage_row_near(&mut self, site: Site, expected: usize) -> RowId {
        let sites = &mut self.keys.rows.coverage;
        let before = sites.bytes();
        let row = self.sites.intern(sites, site, expected);
        self.memory.add(sites.bytes() - before);
        row
    }
}

/// Names are short, so comparing them inline is quicker than a call of `memcmp`.
#[inline(always)]
fn same_bytes(a: &[u8], b: &[u8]) -> bool {
    match (a.last_chunk::<16>(), b.last_chunk::<16>()) {
        (Some(a_end), Some(b_end)) if a.len() == b.len() => {
            let blocks = a.as_chunks::<16>().0.iter().zip(b.as_chunks::<16>().0);
            blocks.fold(a_end == b_end, |same, (a, b)| same & (a == b))
        }
        _ => a == b,
    }
}
