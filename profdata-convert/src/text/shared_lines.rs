use std::sync::mpsc::{Receiver, TrySendError, sync_channel};
use std::sync::{Mutex, PoisonError};

use super::Lines;
use crate::error::{Fault, Place};

/// Whole lines, after the number of the line before them.
type Block = (u64, Vec<u8>);

/// One thread's share of the lines of an input, in blocks and in no fixed order.
pub struct SharedLines<'a>(std::cell::RefCell<&'a mut dyn FnMut() -> Result<Option<Block>, Fault>>);

impl SharedLines<'_> {
    /// Runs `ours` on this thread, which also reads, and `theirs` on each of the others.
    /// Of several faults the first in the input is returned, whichever thread met it.
    pub fn share<T: Send>(
        mut lines: Lines,
        threads: usize,
        ours: impl FnOnce(&SharedLines) -> Result<(), Fault>,
        theirs: impl Fn(&SharedLines) -> Result<T, Fault> + Sync,
    ) -> Result<Vec<T>, Fault> {
        let (sender, receiver) = sync_channel::<Block>(2 * threads);
        let receiver: Mutex<Receiver<Block>> = Mutex::new(receiver);
        let receive = || Ok(receiver.lock().unwrap_or_else(PoisonError::into_inner).recv().ok());
        let help = || theirs(&SharedLines((&mut { receive } as &mut dyn FnMut() -> _).into()));
        std::thread::scope(|scope| {
            // If the system refuses a thread, the others do its work.
            let spawn = |_| std::thread::Builder::new().spawn_scoped(scope, help).ok();
            let helpers = Vec::from_iter((1..threads).map_while(spawn));
            // This thread takes a block itself whenever the others have enough.
            let mut read = || loop {
                let mut block = Vec::new();
                let has_failed = helpers.iter().any(|helper| helper.is_finished());
                let Some(before) = lines.next_block(&mut block)?.filter(|_| !has_failed) else {
                    return Ok(None);
                };
                if helpers.is_empty() {
                    return Ok(Some((before, block)));
                }
                if let Err(TrySendError::Full(block) | TrySendError::Disconnected(block)) =
                    sender.try_send((before, block))
                {
                    return Ok(Some(block));
                }
            };
            let mut faults = Vec::from_iter(
                ours(&SharedLines((&mut read as &mut dyn FnMut() -> _).into())).err(),
            );
            drop(sender);
            let results = helpers.into_iter().map(|helper| {
                helper.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
            });
            let parts = Vec::from_iter(
                results.filter_map(|result| result.map_err(|fault| faults.push(fault)).ok()),
            );
            let line_of = |fault: &Fault| {
                if let Fault::Invalid(Place::Line(line), _) = fault { *line } else { u64::MAX }
            };
            faults.into_iter().min_by_key(line_of).map_or(Ok(parts), Err)
        })
    }

    /// Calls `visit` with each line that is not blank and its number, as [`Lines`] gives them.
    #[inline]
    pub fn for_each(
        &self,
        mut visit: impl FnMut(u64, &[u8]) -> Result<(), Fault>,
    ) -> Result<(), Fault> {
        while let Some((mut number, block)) = (self.0.borrow_mut())()? {
            let mut start = 0;
            for end in memchr::memchr2_iter(b'\n', b'\r', &block).chain([block.len()]) {
                let line = block[std::mem::replace(&mut start, end + 1)..end].trim_ascii_end();
                if !line.is_empty() {
                    visit(number + 1, line)?;
                }
                number += u64::from(!block[end..].starts_with(b"\r\n"));
            }
        }
        Ok(())
    }
}
