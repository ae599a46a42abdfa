//! The open zones of a thread or a task.

use super::{OTHER, Zone};
use crate::limits::MAX_ZONE_DEPTH;
use crate::record::Statement;
use crate::record::backend::backends;
use crate::record::ledger::Entry;
use crate::record::switch::{LIVE, STATEMENT};
use crate::record::thread::{Cells, OPEN_ZONE, Path, Recorder};

#[derive(Debug, Default)]
pub(in crate::record) struct Stack {
    pub(super) open: Vec<Open>,
    /// The token that each back end returned for each open zone, outermost first.
    pub(super) tokens: Vec<u64>,
    /// The recorder whose paths and cells `open` holds.
    recorder: usize,
    pub statement: Option<Statement>,
    pub(super) task: Option<u64>,
}

impl Stack {
    pub fn is_idle(&self) -> bool {
        self.open.is_empty() && self.statement.is_none() && self.task.is_none()
    }
}

#[derive(Debug)]
pub(super) struct Open {
    serial: u64,
    zone: &'static Zone,
    pub path: u32,
    pub backends: u16,
    pub notes: u16,
    /// The path's, or those of the latest note.
    pub cells: &'static Cells,
}

impl Recorder {
    #[inline(always)]
    pub(in crate::record) fn path(&self) -> u32 {
        self.stack.open.last().map_or(0, |open| open.path)
    }

    /// The zone's serial number, unless it is too deep.
    #[inline(always)]
    pub(in crate::record) fn open(&mut self, zone: &'static Zone) -> Option<u64> {
        if self.stack.open.len() >= MAX_ZONE_DEPTH {
            return None;
        }
        let (path, cells) = self.child(self.path(), zone);
        let backends = if self.store.is_on(LIVE) { self.tell_opened(zone) } else { 0 };
        cells.enter();
        self.serial += 1;
        self.stack.open.push(Open { serial: self.serial, zone, path, backends, notes: 0, cells });
        self.charge_zone(self.clock.ticks());
        self.zone_cells = cells;
        self.tell_allocator(Some(cells));
        Some(self.serial)
    }

    #[inline(always)]
    fn child(&mut self, parent: u32, zone: &'static Zone) -> (u32, &'static Cells) {
        let address = std::ptr::from_ref(zone).addr();
        let mut child = self.paths[parent as usize].last_child;
        if self.paths[child as usize].zone != address || child == parent {
            let known = self.children.get(&(parent, address)).copied();
            child = known.unwrap_or_else(|| self.new_path(parent, zone));
            self.paths[parent as usize].last_child = child;
        }
        (child, self.paths[child as usize].cells)
    }

    pub(in crate::record) fn is_full(&self) -> bool {
        self.paths.len() > self.store.path_limit()
    }

    #[cold]
    fn new_path(&mut self, parent: u32, zone: &'static Zone) -> u32 {
        if self.paths[parent as usize].zone == std::ptr::from_ref(&OTHER).addr() {
            return parent;
        }
        if self.is_full() && !std::ptr::eq(zone, &OTHER) {
            return self.child(parent, &OTHER).0;
        }
        let path = self.paths.len() as u32;
        let cells = {
            let ledger = &mut self.store.registry().threads.ledgers[self.id];
            ledger.paths.push((parent, zone));
            ledger.add(self.store, Cells::new, |cells| Entry::Zone { path, note: None, cells })
        };
        let address = std::ptr::from_ref(zone).addr();
        self.paths.push(Path { zone: address, cells, last_child: path });
        self.children.insert((parent, address), path);
        path
    }

    #[cold]
    fn tell_opened(&mut self, zone: &'static Zone) -> u16 {
        let before = self.stack.tokens.len();
        self.stack.tokens.extend(backends().map(|backend| backend.zone_opened(zone)));
        (self.stack.tokens.len() - before) as u16
    }

    #[cold]
    fn tell_closed(&mut self, zone: &'static Zone, count: u16) {
        let tokens = self.stack.tokens.drain(self.stack.tokens.len() - usize::from(count)..);
        backends().zip(tokens).for_each(|(backend, token)| backend.zone_closed(zone, token));
    }

    /// False if that zone is not the innermost.
    #[inline(always)]
    pub(in crate::record) fn close_innermost(&mut self, serial: u64) -> bool {
        let now = self.clock.ticks();
        let Some(closed) = self.stack.open.pop_if(|open| open.serial == serial) else {
            return false;
        };
        self.charge_zone(now);
        self.resume_innermost();
        if closed.backends > 0 {
            self.tell_closed(closed.zone, closed.backends);
        }
        true
    }

    #[inline(always)]
    fn resume_innermost(&mut self) {
        let cells = self.stack.open.last().map(|open| open.cells);
        self.zone_cells = cells.unwrap_or_else(|| self.paths[0].cells);
        self.tell_allocator(cells);
    }

    #[inline(always)]
    fn tell_allocator(&self, cells: Option<&'static Cells>) {
        if self.store.is_default() {
            OPEN_ZONE.set(cells);
        }
    }

    /// Copies the open zones to `child` as its base. It cannot close them, and their calls are not
    /// counted again.
    pub(super) fn copy_path_to(&self, child: &mut Stack) {
        let inherited = |open: &Open| Open { serial: 0, backends: 0, ..*open };
        (child.open, child.recorder) = (self.stack.open.iter().map(inherited).collect(), self.id);
    }

    /// Closes a zone and those inside it. Returns its name and the innermost's, if it was open.
    pub(in crate::record) fn close_through(
        &mut self,
        serial: u64,
    ) -> Option<(&'static str, &'static str)> {
        let depth = self.stack.open.iter().rposition(|open| open.serial == serial)?;
        let names = (self.stack.open[depth].zone.name, self.stack.open.last()?.zone.name);
        while let Some(innermost) = self.stack.open[depth..].last() {
            self.close_innermost(innermost.serial);
        }
        Some(names)
    }

    /// Swaps the running zones and statement with the paused ones in `other`.
    pub(in crate::record) fn exchange(&mut self, other: &mut Stack) {
        self.charge_both(self.clock.ticks());
        self.stack.recorder = self.id;
        std::mem::swap(&mut self.stack, other);
        if self.stack.recorder != self.id {
            let mut path = 0;
            for depth in 0..self.stack.open.len() {
                let cells;
                (path, cells) = self.child(path, self.stack.open[depth].zone);
                (self.stack.open[depth].path, self.stack.open[depth].cells) = (path, cells);
            }
        }
        self.resume_innermost();
        self.stack.statement.take_if(|_| !self.store.is_on(STATEMENT));
        self.statement_cells = self.stack.statement.map(|statement| self.cells_of(statement));
        if self.stack.task != other.task && self.store.is_default() {
            backends().for_each(|backend| backend.task_switched(self.stack.task));
        }
    }
}
