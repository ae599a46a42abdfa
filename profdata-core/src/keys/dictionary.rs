use std::borrow::Cow;
use std::hash::{BuildHasher, Hash};

use foldhash::fast::RandomState;
use hashbrown::HashTable;

use super::{
    FrameId, FrameKey, Keys, LabelKey, LabelsId, Module, ModuleId, Node, NodeId, RowId, Site,
    StrId, next_id,
};

/// Finds the entries of a table by content. Every hit is compared with the entry itself.
#[derive(Debug, Default)]
struct Index {
    /// Half of each hash is kept, so neither growing nor a near miss touches the table.
    slots: HashTable<(u32, u32)>,
    hasher: RandomState,
}

impl Index {
    #[inline]
    fn hash(&self, value: impl Hash) -> u32 {
        self.hasher.hash_one(value) as u32
    }

    /// hashbrown takes its bucket from the low bits and its tag from the high ones.
    #[inline]
    fn widen(hash: u32) -> u64 {
        u64::from(hash) << 32 | u64::from(hash)
    }

    #[inline]
    fn find(&self, hash: u32, mut is_match: impl FnMut(u32) -> bool) -> Option<u32> {
        let found = self.slots.find(Index::widen(hash), |slot| slot.0 == hash && is_match(slot.1));
        found.map(|slot| slot.1)
    }

    fn insert(&mut self, hash: u32, id: u32) -> u32 {
        self.slots.insert_unique(Index::widen(hash), (hash, id), |slot| Index::widen(slot.0));
        id
    }

    #[inline]
    fn intern<T: Hash + Eq>(&mut self, table: &mut Vec<T>, entry: T) -> u32 {
        let hash = self.hash(&entry);
        self.find(hash, |id| table[id as usize] == entry).unwrap_or_else(|| {
            table.push(entry);
            self.insert(hash, next_id(table.len() - 1))
        })
    }
}

/// [`Keys`] under construction: equal things get equal ids, in order of arrival.
#[derive(Debug)]
pub struct Dictionary {
    keys: Keys,
    strings: Index,
    modules: Index,
    frames: Index,
    label_sets: Index,
    rows: Index,
    /// Most stacks have one child, which is found here with no hashing; the root means none.
    first_child: Vec<NodeId>,
    later_children: Index,
    whole_stacks: Index,
    /// For each string, the frame that has that name and nothing else, or 0 if not yet known.
    bare_frames: Vec<FrameId>,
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
            first_child: vec![NodeId::ROOT],
            later_children: Index::default(),
            whole_stacks: Index::default(),
            bare_frames: vec![FrameId(0)],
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
    #[inline]
    pub fn string(&mut self, text: impl AsRef<[u8]>) -> StrId {
        let text = text.as_ref();
        if text.is_empty() {
            return StrId(0);
        }
        let hash = self.strings.hash(text);
        match self.strings.find(hash, |id| self.keys.strings.bytes(StrId(id)) == text) {
            Some(id) => StrId(id),
            None => self.new_string(hash, text),
        }
    }

    fn new_string(&mut self, hash: u32, text: &[u8]) -> StrId {
        match String::from_utf8_lossy(text) {
            Cow::Owned(repaired) => self.string(repaired.as_bytes()),
            Cow::Borrowed(text) => {
                self.bare_frames.push(FrameId(0));
                StrId(self.strings.insert(hash, self.keys.strings.push(text).0))
            }
        }
    }

    pub fn module(&mut self, module: Module) -> ModuleId {
        if module == Module::default() {
            return ModuleId(0);
        }
        ModuleId(self.modules.intern(&mut self.keys.modules, module))
    }

    #[inline]
    pub fn frame(&mut self, frame: FrameKey) -> FrameId {
        if frame == FrameKey::default() {
            return FrameId(0);
        }
        FrameId(self.frames.intern(&mut self.keys.frames, frame))
    }

    /// The frame of which only the name is known.
    #[inline]
    pub fn bare_frame(&mut self, name: impl AsRef<[u8]>) -> FrameId {
        let name = self.string(name);
        if self.bare_frames[name.index()] == FrameId(0) {
            self.bare_frames[name.index()] = self.frame(FrameKey { name, ..FrameKey::default() });
        }
        self.bare_frames[name.index()]
    }

    /// The stack made by calling `frame` from `parent`.
    #[inline]
    pub fn child(&mut self, parent: NodeId, frame: FrameId) -> NodeId {
        let node = Node { parent, frame };
        let first = self.first_child[parent.index()];
        if first == NodeId::ROOT {
            let id = self.push_node(node);
            self.first_child[parent.index()] = id;
            return id;
        }
        if self.keys.nodes[first.index()].frame == frame {
            return first;
        }
        let hash = self.later_children.hash(u64::from(parent.0) << 32 | u64::from(frame.0));
        let found = self.later_children.find(hash, |id| self.keys.nodes[id as usize] == node);
        NodeId(found.unwrap_or_else(|| {
            let id = self.push_node(node);
            self.later_children.insert(hash, id.0)
        }))
    }

    /// The stack made by calling the bare frame `name` from `parent`.
    #[inline]
    pub fn named_child(&mut self, parent: NodeId, name: &[u8]) -> NodeId {
        let frame = self.bare_frame(name);
        self.child(parent, frame)
    }

    #[inline]
    fn push_node(&mut self, node: Node) -> NodeId {
        let id = NodeId(next_id(self.keys.nodes.len()));
        self.keys.nodes.push(node);
        self.first_child.push(NodeId::ROOT);
        id
    }

    /// The stack of these frames, leaf first. One that was seen before costs a single lookup.
    #[inline]
    pub fn stack(&mut self, leaf_first: &[u32]) -> NodeId {
        let hash = self.whole_stacks.hash(leaf_first);
        let nodes = &self.keys.nodes;
        let found = self.whole_stacks.find(hash, |mut id| {
            let same = leaf_first.iter().all(|&frame| {
                let node = nodes[id as usize];
                std::mem::replace(&mut id, node.parent.0) != 0 && node.frame.0 == frame
            });
            same && id == 0
        });
        NodeId(found.unwrap_or_else(|| {
            let frames = leaf_first.iter().rev();
            let leaf = frames.fold(NodeId::ROOT, |node, &frame| self.child(node, FrameId(frame)));
            self.whole_stacks.insert(hash, leaf.0)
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
            sets.push((&*labels).into());
            self.label_sets.insert(hash, next_id(sets.len() - 1))
        }))
    }

    #[inline]
    pub fn table_row(&mut self, key: [StrId; 2]) -> RowId {
        RowId(self.rows.intern(&mut self.keys.rows.table, key))
    }

    /// The table row with these texts as its key; `""` is an absent part.
    pub fn named_row(&mut self, first: impl AsRef<[u8]>, second: impl AsRef<[u8]>) -> RowId {
        let key = [self.string(first), self.string(second)];
        self.table_row(key)
    }

    #[inline]
    pub fn tree_row(&mut self, node: NodeId, labels: LabelsId) -> RowId {
        RowId(self.rows.intern(&mut self.keys.rows.tree, (node, labels)))
    }

    #[inline]
    pub fn coverage_row(&mut self, site: Site) -> RowId {
        RowId(self.rows.intern(&mut self.keys.rows.coverage, site))
    }
}
