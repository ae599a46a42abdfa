//! Sums over subtrees, in time that depends on the values and not on the size of the tree.

pub(super) struct Subtrees {
    sums: Vec<Option<f64>>,
    /// The nodes that have a sum, parents first.
    reached: Vec<u32>,
}

impl Subtrees {
    pub(super) fn new(nodes: usize) -> Subtrees {
        Subtrees { sums: vec![None; nodes], reached: Vec::new() }
    }

    /// Adds a node's self value. Node 0 is the root.
    #[inline]
    pub(super) fn add(&mut self, node: u32, value: f64, parent: impl Fn(u32) -> u32) {
        let (known, mut at) = (self.reached.len(), node);
        while at != 0 && self.sums[at as usize].is_none() {
            self.sums[at as usize] = Some(0.0);
            self.reached.push(at);
            at = parent(at);
        }
        self.reached[known..].reverse();
        self.sums[node as usize].iter_mut().for_each(|sum| *sum += value);
    }

    /// Gives each node below the root that was reached with its sum, and starts over.
    pub(super) fn drain(&mut self, parent: impl Fn(u32) -> u32, mut each: impl FnMut(u32, f64)) {
        while let Some(node) = self.reached.pop() {
            let sum = self.sums[node as usize].take().unwrap_or_default();
            self.sums[parent(node) as usize].iter_mut().for_each(|above| *above += sum);
            each(node, sum);
        }
    }
}
