use std::sync::mpsc::{Receiver, TrySendError, sync_channel};
use std::sync::{Mutex, PoisonError};

use profdata_core::raw::Held;

use super::Lines;
use super::blocks::{Block, Blocks};
use super::lines::{FEW, Line};
use crate::error::Place;
use crate::load::Expansion;
use crate::reader::Fault;

const MOST_BYTES_ALONE: usize = 4 << 20;
/// Joining threads costs as much for a byte that they keep as reading this many bytes does.
const READ_FOR_EACH_KEPT: usize = 2;

/// One thread's share of the lines of an input, in order but with gaps between records.
pub struct SharedLines<'a>(std::cell::RefCell<&'a mut dyn FnMut() -> Result<Option<Block>, Fault>>);

impl SharedLines<'_> {
    /// Whether to spread the rest of an input of which so many bytes are read.
    #[inline]
    pub fn pays(bytes: usize) -> bool {
        bytes >= MOST_BYTES_ALONE + READ_FOR_EACH_KEPT * Held::total()
    }

    /// Runs `ours` on this thread, which also reads and gets the first lines, and `theirs` on
    /// each of the others. A record's lines stay on one thread.
    /// Of several faults the first in the input is returned, whichever thread met it.
    pub fn share<T: Send>(
        lines: Lines,
        threads: usize,
        expansion: &Expansion,
        begins_record: fn(&[u8]) -> bool,
        ours: impl FnOnce(&SharedLines) -> Result<(), Fault>,
        theirs: impl Fn(&SharedLines) -> Result<T, Fault> + Sync,
    ) -> Result<Vec<T>, Fault> {
        let mut blocks = Blocks::new(lines, begins_record);
        let (sender, receiver) = sync_channel::<Block>(2 * threads);
        let receiver: Mutex<Receiver<Block>> = Mutex::new(receiver);
        let receive = || {
            let block = receiver.lock().unwrap_or_else(PoisonError::into_inner).recv().ok();
            if let Some(block) = &block {
                expansion.check().map_err(|reason| Fault::at_line(block.before + 1, reason))?;
            }
            Ok(block)
        };
        let help = || theirs(&SharedLines((&mut { receive } as &mut dyn FnMut() -> _).into()));
        std::thread::scope(|scope| {
            // If the system refuses a thread, the others do its work.
            let spawn = |_| std::thread::Builder::new().spawn_scoped(scope, help).ok();
            let helpers = Vec::from_iter((1..threads).map_while(spawn));
            // This thread takes a block itself whenever the others have enough.
            let mut read = || loop {
                let has_failed = helpers.iter().any(|helper| helper.is_finished());
                let Some((block, is_whole)) = blocks.next()?.filter(|_| !has_failed) else {
                    return Ok(None);
                };
                if helpers.is_empty() || !is_whole {
                    return Ok(Some(block));
                }
                if let Err(TrySendError::Full(block) | TrySendError::Disconnected(block)) =
                    sender.try_send(block)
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

    /// Calls `visit` with a few lines at a time, as [`Lines`] gives them.
    #[inline]
    pub fn for_each_few(
        &self,
        mut visit: impl FnMut(&[Line]) -> Result<(), Fault>,
    ) -> Result<(), Fault> {
        while let Some(Block { before: mut number, text: block }) = (self.0.borrow_mut())()? {
            let (mut few, mut start) = (Vec::with_capacity(FEW), 0);
            for end in memchr::memchr2_iter(b'\n', b'\r', &block) {
                let line = block[std::mem::replace(&mut start, end + 1)..end].trim_ascii_end();
                few.extend((!line.is_empty()).then_some((number + 1, line)));
                number += u64::from(!block[end..].starts_with(b"\r\n"));
                if few.len() == FEW {
                    visit(&few)?;
                    few.clear();
                }
            }
            visit(&few)?;
        }
        Ok(())
    }

    /// Calls `visit` with each line and its number.
    #[inline]
    pub fn for_each(
        &self,
        mut visit: impl FnMut(u64, &[u8]) -> Result<(), Fault>,
    ) -> Result<(), Fault> {
        self.for_each_few(|few| few.iter().try_for_each(|&(number, line)| visit(number, line)))
    }
}
