//! A file's call tree, decoded only as far as recognising its stacks needs.

use super::{
    Edge, FrameId, FrameKey, Frames, FrontCoded, Keys, LabelKey, LabelsId, Module, ModuleId, Node,
    Rows, StackId, StrId,
};

/// Like [`Keys`]. Most of a run's strings and frames are known from earlier runs, so they stay as
/// they are stored, and only the new ones are put together.
#[derive(Debug)]
pub(crate) struct StoredTree<'a> {
    pub strings: FrontCoded<'a>,
    pub modules: Vec<Module>,
    pub frames: FrameColumns,
    pub label_sets: Vec<Box<[LabelKey]>>,
    pub nodes: Vec<Node>,
    /// In the order of their nodes.
    pub rows: Vec<(StackId, LabelsId)>,
    pub edges: Vec<Edge>,
}

impl StoredTree<'_> {
    pub(super) fn into_keys(self) -> Keys {
        let StoredTree { strings, modules, frames: columns, label_sets, nodes, rows, edges } = self;
        let mut frames = Frames::default();
        if columns.are_bare() {
            frames.extend(columns.name.iter().map(|&name| FrameKey::bare(StrId(name))));
        } else {
            frames.extend((1..columns.count() as u32).map(|id| columns.get(FrameId(id))));
        }
        drop(columns);
        let rows = Rows { tree: rows, edges, ..Rows::default() };
        Keys { strings: strings.decode(), modules, frames, nodes, label_sets, rows }
    }

    /// Keys with these nodes and rows and all the edges, and only the frames and strings that they need.
    pub(super) fn excerpt(self, mut nodes: Vec<Node>, rows: Vec<(StackId, LabelsId)>) -> Keys {
        let StoredTree { strings, mut modules, frames: columns, mut label_sets, mut edges, .. } =
            self;
        let (mut frames, mut ids) = (Vec::new(), vec![FrameId(0); columns.count()]);
        let mut frame = |old: FrameId| {
            let id = &mut ids[old.index()];
            if *id == FrameId(0) {
                frames.push(columns.get(old));
                *id = FrameId(frames.len() as u32);
            }
            *id
        };
        nodes[1..].iter_mut().for_each(|node| node.frame = frame(node.frame));
        edges.iter_mut().for_each(|edge| *edge = edge.renumber(&mut frame, |labels| labels));

        let mut ids = vec![StrId::EMPTY; strings.count()];
        renumber_strings(&mut frames, &mut modules, &mut label_sets, |id| {
            ids[id.index()] = id;
            id
        });
        let strings = strings.excerpt(&mut ids);
        renumber_strings(&mut frames, &mut modules, &mut label_sets, |id| ids[id.index()]);
        let mut table = Frames::default();
        table.extend(frames.iter().copied());
        let rows = Rows { tree: rows, edges, ..Rows::default() };
        Keys { strings, modules, frames: table, nodes, label_sets, rows }
    }
}

fn renumber_strings(
    frames: &mut [FrameKey],
    modules: &mut [Module],
    label_sets: &mut [Box<[LabelKey]>],
    mut text: impl FnMut(StrId) -> StrId,
) {
    frames.iter_mut().for_each(|frame| *frame = frame.renumber(&mut text, frame.module));
    modules.iter_mut().for_each(|module| *module = module.renumber(&mut text));
    label_sets.iter_mut().flatten().for_each(|label| *label = label.renumber(&mut text));
}

/// Frames 1 and up. A column of zeros is left empty, unless it is `name`.
#[derive(Debug, Default)]
pub(crate) struct FrameColumns {
    pub name: Vec<u32>,
    pub system_name: Vec<u32>,
    pub file: Vec<u32>,
    pub start_line: Vec<u32>,
    pub line: Vec<u32>,
    pub column: Vec<u32>,
    pub module: Vec<u32>,
    pub address: Vec<u64>,
    pub flags: Vec<u32>,
}

impl FrameColumns {
    pub const INLINED: u32 = 1;
    pub const VALUE_TYPE: u32 = 2;

    pub fn count(&self) -> usize {
        self.name.len() + 1
    }

    pub(super) fn are_bare(&self) -> bool {
        let FrameColumns { system_name, file, start_line, line, column, module, flags, .. } = self;
        [system_name, file, start_line, line, column, module, flags].iter().all(|it| it.is_empty())
            && self.address.is_empty()
    }

    #[inline(always)]
    pub fn get(&self, id: FrameId) -> FrameKey {
        let at = id.index().wrapping_sub(1);
        let cell = |column: &[u32]| column.get(at).copied().unwrap_or(0);
        FrameKey {
            name: StrId(cell(&self.name)),
            system_name: StrId(cell(&self.system_name)),
            file: StrId(cell(&self.file)),
            start_line: cell(&self.start_line),
            line: cell(&self.line),
            column: cell(&self.column),
            module: ModuleId(cell(&self.module)),
            address: self.address.get(at).copied().unwrap_or(0),
            inlined: cell(&self.flags) & Self::INLINED != 0,
            value_type: cell(&self.flags) & Self::VALUE_TYPE != 0,
        }
    }
}
