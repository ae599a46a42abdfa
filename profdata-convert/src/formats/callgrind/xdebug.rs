//! Xdebug writes a block for each call as it returns, which lists the calls that it made. The
//! blocks are thus a call tree in postorder, and no stack has to be estimated.

use crate::reader::{Counted, FrameId, LabelsId, MetricId, RunBuilder, StackId, StrId, too_deep};
use profdata_core::limits::MAX_STACK_DEPTH;

/// Time and memory.
pub const EVENTS: usize = 2;

struct Block {
    frame: FrameId,
    calls: u32,
    costs: [i64; EVENTS],
}

#[derive(Default)]
pub struct Calls {
    blocks: Counted<Vec<Block>>,
    /// The calls of one block after another: the caller's frame, and the callee's name.
    calls: Counted<Vec<(FrameId, StrId)>>,
}

impl Calls {
    pub fn add_block(&mut self, frame: FrameId, costs: [i64; EVENTS]) {
        self.blocks.push(Block { frame, calls: 0, costs });
    }

    pub fn add_call(&mut self, frame: FrameId, callee: StrId) {
        if let Some(block) = self.blocks.last_mut() {
            block.calls += 1;
            self.calls.push((frame, callee));
        }
    }

    /// Adds the stacks so far to a run.
    pub fn flush(&mut self, run: &mut RunBuilder, metrics: &[MetricId]) -> Result<(), String> {
        let Calls { blocks, calls } = std::mem::take(self);
        // The stack, depth and callee of each call whose block is yet to come, read backwards.
        let (mut awaited, mut calls) = (Vec::<(StackId, usize, StrId)>::new(), &calls[..]);
        for block in blocks.iter().rev() {
            let name = run.frame_key(block.frame).name;
            let call = awaited.pop_if(|call| call.2 == name);
            let (callers, depth, _) = call.unwrap_or_default();
            if depth >= MAX_STACK_DEPTH {
                return Err(too_deep());
            }
            let stack = run.call(callers, block.frame);
            let row = run.stack_row(stack, LabelsId::NONE);
            metrics.iter().zip(block.costs).for_each(|(&metric, cost)| run.add(row, metric, cost));
            let own;
            (calls, own) = calls.split_at(calls.len() - block.calls as usize);
            awaited.extend(
                own.iter().map(|&(frame, callee)| (run.call(callers, frame), depth + 1, callee)),
            );
            run.check_memory()?;
        }
        Ok(())
    }
}
