//! What each process has mapped and each thread is called, as the records so far have it.

use std::collections::BTreeMap;
use std::rc::Rc;

use hashbrown::HashMap;

use crate::formats::address::Mapping;
use crate::formats::symbolizer::Image;
use crate::reader::{Counted, Reservation, StrId};

/// About what an entry of an address space takes.
const ENTRY_BYTES: usize = 64;

/// A process and one of its threads.
pub type Task = (u32, u32);

/// By their start: the end of each range, and the index of its mapping.
#[derive(Default)]
struct Space(BTreeMap<u64, (u64, u32)>, Reservation);

impl Clone for Space {
    fn clone(&self) -> Space {
        let mut copy = Space(self.0.clone(), Reservation::default());
        copy.1.set(ENTRY_BYTES * self.0.len());
        copy
    }
}

#[derive(Default)]
pub struct Processes {
    pub mappings: Counted<Vec<Mapping<Image>>>,
    /// A child shares its parent's until either changes.
    spaces: Counted<HashMap<u32, Rc<Space>>>,
    commands: Counted<HashMap<u32, StrId>>,
}

impl Processes {
    /// The new mapping takes the place of whatever it overlaps.
    pub fn map(&mut self, process: u32, mapping: Mapping<Image>) {
        let Mapping { start, limit, .. } = mapping;
        if start >= limit {
            return;
        }
        let Space(ranges, memory) = Rc::make_mut(self.spaces.entry(process).or_default());
        while let Some((&first, &(end, index))) =
            ranges.range(..limit).next_back().filter(|it| it.1.0 > start)
        {
            ranges.remove(&first);
            ranges.extend((first < start).then_some((first, (start, index))));
            ranges.extend((limit < end).then_some((limit, (end, index))));
        }
        ranges.insert(start, (limit, self.mappings.len() as u32));
        memory.set(ENTRY_BYTES * ranges.len());
        self.mappings.push(mapping);
    }

    /// perf lists the mappings of the processes that it finds running, so those inherit none.
    pub fn fork(&mut self, parent: Task, child: Task, inherits: bool) {
        if parent.0 != child.0 && inherits {
            let space = self.spaces.get(&parent.0).cloned().unwrap_or_default();
            self.spaces.insert(child.0, space);
        }
        if let Some(&command) = self.commands.get(&parent.1) {
            self.name(child.1, command);
        }
    }

    pub fn name(&mut self, thread: u32, command: StrId) {
        self.commands.insert(thread, command);
    }

    pub fn command(&self, thread: u32) -> Option<StrId> {
        self.commands.get(&thread).copied()
    }

    /// The index of the mapping that holds an address.
    #[inline]
    pub fn find(&self, process: u32, address: u64) -> Option<u32> {
        let (_, &(end, index)) = self.spaces.get(&process)?.0.range(..=address).next_back()?;
        (address < end).then_some(index)
    }
}
