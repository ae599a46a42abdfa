use hashbrown::HashMap;
use profdata_core::raw::NameTree;

/// The calls in a tree of paths.
pub(crate) struct Edges {
    /// Caller and callee.
    pub pairs: Vec<(u32, u32)>,
    /// Each node with the index of its pair, except where recursion repeats a pair on one path.
    pub first_uses: Vec<(u32, u32)>,
}

impl Edges {
    /// The pairs that are wanted. A function that calls itself is not its own caller.
    pub(crate) fn of(tree: &NameTree, is_wanted: impl Fn((u32, u32)) -> bool) -> Edges {
        let (mut ids, mut edges) = (HashMap::new(), Edges { pairs: vec![], first_uses: vec![] });
        let (mut path, mut is_open): (Vec<(u32, u32)>, Vec<bool>) = (Vec::new(), Vec::new());
        for (node, at) in tree.nodes.iter().zip(0..).filter(|(node, _)| node.depth > 1) {
            while let Some((_, call)) = path.pop_if(|top| top.0 >= node.depth) {
                is_open[call as usize] = false;
            }
            let pair = (tree.nodes[node.parent as usize].name, node.name);
            if pair.0 == pair.1 || !is_wanted(pair) {
                continue;
            }
            let call = *ids.entry(pair).or_insert_with(|| {
                edges.pairs.push(pair);
                is_open.push(false);
                is_open.len() as u32 - 1
            });
            if !std::mem::replace(&mut is_open[call as usize], true) {
                edges.first_uses.push((at, call));
                path.push((node.depth, call));
            }
        }
        edges
    }
}
