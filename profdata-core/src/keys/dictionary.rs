use std::borrow::Cow;

use hashbrown::HashMap;

use super::index::Index;
use super::path_cache::PathCache;
use super::site_index::SiteIndex;
use super::{
    BATCH, FrameId, FrameKey, Held, Keys, LabelKey, LabelsId, Module, ModuleId, Node, NodeId,
    RowId, Site, StrId, next_id, prefetch,
};

/// Enough for the stacks of a large service.
const STACK_CACHE_BYTES: usize = 32 << 20;
/// A larger cache does not help: a hit pays only while the entry is in the CPU cache.
const PATH_CACHE_BYTES: usize = 4 << 20;

// About what an entry takes with its indexes, apart from its text.
const STRING_BYTES: usize = 40;
const ENTRY_BYTES: usize = 64;
const NODE_BYTES: usize = 28;
const ROW_BYTES: usize = 24;

/// A node's links that need no hash lookup. Most nodes have one child and at most one row.
#[derive(Clone, Copy, Debug, Default)]
struct Links {
    /// `NodeId::ROOT` if there is no child.
    first_child: NodeId,
    first_frame: FrameId,
    /// The node's row without labels, plus one, or 0.
    plain_row: u32,
}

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
    links: Vec<Links>,
    /// By frame: the parent and the id of its first node that is not a first child. A function
    /// that is called from one place then needs no hashing, however many siblings it has.
    first_calls: Vec<(NodeId, NodeId)>,
    later_children: HashMap<Node, NodeId>,
    whole_stacks: PathCache<u32>,
    folded_paths: PathCache<u8>,
    /// For each string, the frame that has that name and nothing else, or 0 if not yet known.
    bare_frames: Vec<FrameId>,
    held: Held,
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
            links: vec![Links::default()],
            later_children: HashMap::new(),
            sites: SiteIndex::default(),
            first_calls: Vec::new(),
            whole_stacks: PathCache::default(),
            folded_paths: PathCache::default(),
            bare_frames: vec![FrameId(0)],
            held: Held::default(),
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
    pub fn strings<'t>(&mut self, mut texts: impl Iterator<Item = &'t [u8]>) -> Vec<StrId> {
        let mut ids = Vec::with_capacity(texts.size_hint().0);
        let mut batch = Vec::with_capacity(BATCH);
        loop {
            batch.extend(texts.by_ref().take(BATCH));
            if batch.is_empty() {
                return ids;
            }
            let guessed = self.guess_strings(&batch).into_iter().zip(batch.drain(..));
            ids.extend(guessed.map(|(guess, text)| self.guessed_string(text, guess)));
        }
    }

    /// Prefetches the entry of each text, and returns its probable id.
    pub fn guess_strings(&self, texts: &[&[u8]]) -> Vec<StrId> {
        let mut ids = Vec::from_iter(texts.iter().map(|text| self.strings.hash(text)));
        self.strings.guess_all(&mut ids);
        self.keys.strings.prefetch(&ids);
        ids.into_iter().map(StrId).collect()
    }

    /// Like [`Dictionary::string`], and quick if the guess is right.
    #[inline(always)]
    pub fn guessed_string(&mut self, text: &[u8], guess: StrId) -> StrId {
        if same_bytes(self.keys.strings.bytes(guess), text) { guess } else { self.string(text) }
    }

    #[cold]
    fn new_string(&mut self, hash: u32, text: &[u8]) -> StrId {
        match String::from_utf8_lossy(text) {
            Cow::Owned(repaired) => self.string(repaired.as_bytes()),
            Cow::Borrowed(text) => {
                self.held.add(STRING_BYTES + text.len());
                self.bare_frames.push(FrameId(0));
                StrId(self.strings.insert(hash, self.keys.strings.push(text).0))
            }
        }
    }

    pub fn module(&mut self, module: Module) -> ModuleId {
        if module == Module::default() {
            return ModuleId(0);
        }
        ModuleId(
            self.modules
                .intern_counted(&mut self.keys.modules, module, || self.held.add(ENTRY_BYTES)),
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
            self.held.add(ENTRY_BYTES);
            self.frames.insert(hash, self.keys.frames.push(frame).0)
        }))
    }

    /// Appends the id of each frame.
    pub fn frames(&mut self, frames: &[FrameKey], ids: &mut Vec<FrameId>) {
        let mut guesses = Vec::from_iter(frames.iter().map(|frame| self.frames.hash(frame)));
        self.frames.guess_all(&mut guesses);
        self.keys.frames.prefetch(&guesses);
        ids.extend(guesses.into_iter().map(FrameId).zip(frames).map(|(guess, frame)| {
            if self.keys.frames.holds(guess, frame) { guess } else { self.frame(*frame) }
        }));
    }

    /// The frame of which only the name is known.
    #[inline(always)]
    pub fn bare_frame(&mut self, name: impl AsRef<[u8]>) -> FrameId {
        let name = self.string(name);
        self.frame_named(name)
    }

    /// Bare frames are found by their name's id, so they are not in the index.
    #[inline(always)]
    fn frame_named(&mut self, name: StrId) -> FrameId {
        let id = &mut self.bare_frames[name.index()];
        if *id == FrameId(0) && name != StrId(0) {
            *id = self.keys.frames.push(FrameKey::bare(name));
        }
        *id
    }

    /// The stack made by calling `frame` from `parent`.
    #[inline(always)]
    pub fn child(&mut self, parent: NodeId, frame: FrameId) -> NodeId {
        let Links { first_child, first_frame, .. } = self.links[parent.index()];
        let (node, new) = (Node { parent, frame }, NodeId(next_id(self.links.len())));
        if first_child == NodeId::ROOT {
            let links = &mut self.links[parent.index()];
            (links.first_child, links.first_frame) = (new, frame);
        } else if first_frame == frame {
            return first_child;
        } else {
            if self.first_calls.len() <= frame.index() {
                self.first_calls.resize(self.keys.frames.count(), Default::default());
            }
            let known = match self.first_calls.get_mut(frame.index()) {
                Some(first @ (_, NodeId::ROOT)) => {
                    *first = (parent, new);
                    new
                }
                Some((caller, known)) if *caller == parent => *known,
                _ => *self.later_children.entry(node).or_insert(new),
            };
            if known != new {
                return known;
            }
        }
        self.held.add(NODE_BYTES);
        self.keys.nodes.push(node);
        self.links.push(Links::default());
        new
    }

    /// The stack of these frames, leaf first. One that was seen before costs a single lookup.
    #[inline]
    pub fn stack(&mut self, leaf_first: &[u32]) -> NodeId {
        self.hashed_stack(self.whole_stacks.hash(0, leaf_first), leaf_first)
    }

    #[inline]
    fn hashed_stack(&mut self, hash: u32, leaf_first: &[u32]) -> NodeId {
        self.whole_stacks.find(hash, NodeId::ROOT, leaf_first).unwrap_or_else(|| {
            let frames = leaf_first.iter().rev();
            let leaf = frames.fold(NodeId::ROOT, |node, &frame| self.child(node, FrameId(frame)));
            self.whole_stacks.insert(hash, (NodeId::ROOT, leaf), leaf_first, STACK_CACHE_BYTES);
            leaf
        })
    }

    /// The stack of each list of frames, as [`Dictionary::stack`] gives it.
    pub fn stacks(&mut self, stacks: &[&[u32]]) -> Vec<NodeId> {
        let hashes = Vec::from_iter(stacks.iter().map(|stack| self.whole_stacks.hash(0, stack)));
        self.whole_stacks.prefetch(&hashes);
        let nodes =
            hashes.into_iter().zip(stacks).map(|(hash, stack)| self.hashed_stack(hash, stack));
        let nodes = Vec::from_iter(nodes);
        self.prefetch_nodes(&nodes);
        nodes
    }

    /// Prefetches what is needed to find the rows of these stacks.
    fn prefetch_nodes(&self, nodes: &[NodeId]) {
        prefetch(nodes, |node| self.links.get(node.index()).map(|links| links.plain_row));
    }

    /// The hash of a path for [`Dictionary::follow`], given that of the path before it, or 0.
    #[inline]
    pub fn hash_path(&self, before: u32, path: &[u8]) -> u32 {
        self.folded_paths.hash(before, path)
    }

    /// Prefetches the cached paths with these hashes.
    pub fn prefetch_paths(&self, hashes: &[u32]) {
        self.folded_paths.prefetch(hashes);
    }

    /// The stack reached from `from` by `path`, which is the text of some frames with only names.
    /// On a miss in the path cache, `walk` interns them.
    #[inline(always)]
    pub fn follow(
        &mut self,
        from: NodeId,
        (path, hash): (&[u8], u32),
        walk: impl FnOnce(&mut Dictionary) -> NodeId,
    ) -> NodeId {
        self.folded_paths.find(hash, from, path).unwrap_or_else(|| {
            let known_nodes = self.links.len();
            let to = walk(self);
            // Cache a path only once it repeats, since most are seen once.
            if to.index() < known_nodes {
                self.folded_paths.insert(hash, (from, to), path, PATH_CACHE_BYTES);
            }
            to
        })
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
            self.held.add(ENTRY_BYTES + size_of_val(labels));
            sets.push((&*labels).into());
            self.label_sets.insert(hash, next_id(sets.len() - 1))
        }))
    }

    #[inline]
    pub fn table_row(&mut self, key: [StrId; 2]) -> RowId {
        RowId(self.rows.intern_counted(&mut self.keys.rows.table, key, || self.held.add(ROW_BYTES)))
    }

    /// The table row with these texts as its key; `""` is an absent part.
    pub fn named_row(&mut self, first: impl AsRef<[u8]>, second: impl AsRef<[u8]>) -> RowId {
        let key = [self.string(first), self.string(second)];
        self.table_row(key)
    }

    #[inline]
    pub fn tree_row(&mut self, node: NodeId, labels: LabelsId) -> RowId {
        let rows = &mut self.keys.rows.tree;
        if labels != LabelsId(0) {
            return RowId(
                self.rows.intern_counted(rows, (node, labels), || self.held.add(ROW_BYTES)),
            );
        }
        let row = &mut self.links[node.index()].plain_row;
        if *row == 0 {
            self.held.add(size_of::<(NodeId, LabelsId)>());
            rows.push((node, labels));
            *row = next_id(rows.len());
        }
        RowId(*row - 1)
    }

    #[inline]
    pub fn coverage_row(&mut self, site: Site) -> RowId {
        self.coverage_row_near(site, 0)
    }

    /// Like [`Dictionary::coverage_row`], and quick if the row is `expected` or soon after it.
    #[inline]
    pub fn coverage_row_near(&mut self, site: Site, expected: usize) -> RowId {
        let sites = &mut self.keys.rows.coverage;
        let before = sites.bytes();
        let row = self.sites.intern(sites, site, expected);
        self.held.add(sites.bytes() - before);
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
