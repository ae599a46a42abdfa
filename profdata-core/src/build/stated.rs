use crate::keys::{Call, Dictionary, FrameId, LabelsId, RowId, StackId};

/// Gives the rows for the inclusive values that a producer states. Each value counts a recursive
/// function, or a call that repeats in one stack, once.
#[derive(Debug)]
pub struct Stated<'a> {
    pub(super) dictionary: &'a mut Dictionary,
    pub(super) root: StackId,
}

impl Stated<'_> {
    /// The row of each function. A metric's values are used only if the run's total is added to
    /// the row of the default [`FrameId`], which tells a merge how much of its cost is stated.
    pub fn functions(&mut self, functions: &[(FrameId, LabelsId)]) -> Vec<RowId> {
        let calls = Vec::from_iter(functions.iter().map(|&(frame, _)| Call { caller: 0, frame }));
        let mut stacks = vec![self.root];
        self.dictionary.children(&mut stacks, &calls);
        self.dictionary.tree_rows(&stacks[1..], |at| functions[at].1)
    }

    /// The row of each caller and callee. The run's total goes to that of two default frames.
    pub fn calls(&mut self, calls: &[([FrameId; 2], LabelsId)]) -> Vec<RowId> {
        let (mut steps, mut leaves) = (Vec::new(), Vec::with_capacity(calls.len()));
        for same in calls.chunk_by(|a, b| a.0[0] == b.0[0]) {
            steps.push(Call { caller: 0, frame: same[0].0[0] });
            let caller = steps.len() as u32;
            for &([_, frame], _) in same {
                steps.push(Call { caller, frame });
                leaves.push(steps.len());
            }
        }
        let mut stacks = vec![self.root];
        self.dictionary.children(&mut stacks, &steps);
        let stacks = Vec::from_iter(leaves.into_iter().map(|leaf| stacks[leaf]));
        self.dictionary.tree_rows(&stacks, |at| calls[at].1)
    }
}
