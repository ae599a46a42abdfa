//! The open zones and calls of a thread or a task.

use std::sync::Arc;

use super::allocator::OPEN_ZONE;
use super::recorder::Recorder;
use crate::limits::MAX_ZONE_DEPTH;
use crate::record::base::switch::{LIVE, STATEMENT};
use crate::record::runtime::backend::backends;
use crate::record::runtime::{OTHER, Zone, leak};
use crate::record::store::DEFAULT;
use crate::record::store::cells::Cells;
use crate::record::store::ledger::{Entry, Site};

#[derive(Default)]
pub(super) struct Path {
    /// That of its last step, or 0.
    key: usize,
    cells: u32,
    /// The child that was entered last, or the path itself.
    last_child: u32,
    /// In the default profiler, the cells once more, since Rust's blocks keep them for ever.
    for_allocator: Option<&'static Arc<Cells>>,
}

#[derive(Debug, Default)]
pub struct Stack {
    pub(super) open: Vec<Open>,
    /// The token that each back end returned for each open zone, outermost first.
    pub(super) tokens: Vec<u64>,
    /// The ledger whose paths and cells `open` holds.
    ledger: u32,
    pub(super) statement: Option<u32>,
    task: Option<u64>,
}

impl Stack {
    pub fn of_task(task: u64) -> Stack {
        Stack { task: Some(task), ..Stack::default() }
    }

    pub(super) fn is_idle(&self) -> bool {
        self.open.is_empty() && self.statement.is_none() && self.task.is_none()
    }
}

#[derive(Debug)]
pub(super) struct Open {
    serial: u64,
    site: Site,
    path: u32,
    /// The path's, or those of the latest note.
    pub cells: u32,
    pub backends: u16,
    pub notes: u16,
}

impl Recorder {
    #[inline(always)]
    pub(super) fn path(&self) -> u32 {
        self.stack.open.last().map_or(0, |open| open.path)
    }

    /// The serial number of this opening, unless it is too deep.
    #[inline(always)]
    pub fn open(&mut self, site: Site, is_counted: bool) -> Option<u64> {
        if self.stack.open.len() >= MAX_ZONE_DEPTH {
            return None;
        }
        let (path, cells) = self.child(self.path(), site);
        let backends = if self.switches.is_on(LIVE) { self.tell_opened(site) } else { 0 };
        if is_counted {
            self.cells[cells as usize].enter();
        }
        self.serial += 1;
        self.stack.open.push(Open { serial: self.serial, site, path, backends, notes: 0, cells });
        let now = self.ticks();
        self.charge_zone(now);
        self.resume(path, cells);
        Some(self.serial)
    }

    #[inline(always)]
    fn child(&mut self, parent: u32, site: Site) -> (u32, u32) {
        let (mut child, key) = (self.paths[parent as usize].last_child, site.key());
        if self.paths[child as usize].key != key || child == parent {
            let known = self.children.get(&(parent, key)).copied();
            child = known.unwrap_or_else(|| self.new_path(parent, site));
            self.paths[parent as usize].last_child = child;
        }
        (child, self.paths[child as usize].cells)
    }

    pub fn is_full(&self) -> bool {
        self.paths.len() > self.store.path_limit()
    }

    #[cold]
    fn new_path(&mut self, parent: u32, site: Site) -> u32 {
        let (other, key) = (Site::Zone(&OTHER), site.key());
        if self.paths[parent as usize].key == other.key() {
            return parent;
        }
        if self.is_full() && key != other.key() {
            return self.child(parent, other).0;
        }
        let path = self.paths.len() as u32;
        self.store.registry().ledgers[self.ledger as usize].paths.push((parent, site));
        let cells = self.publish(Entry::Zone { path, note: None });
        let for_allocator =
            (self.store_id == DEFAULT).then(|| leak(self.cells[cells as usize].clone()));
        self.paths.push(Path { key, cells, last_child: path, for_allocator });
        self.children.insert((parent, key), path);
        path
    }

    #[cold]
    fn tell_opened(&mut self, site: Site) -> u16 {
        let (before, Site::Zone(zone)) = (self.stack.tokens.len(), site) else { return 0 };
        self.stack.tokens.extend(backends().map(|backend| backend.zone_opened(zone)));
        (self.stack.tokens.len() - before) as u16
    }

    #[cold]
    fn tell_closed(&mut self, zone: &'static Zone, count: u16) {
        let tokens = self.stack.tokens.drain(self.stack.tokens.len() - usize::from(count)..);
        backends().zip(tokens).for_each(|(backend, token)| backend.zone_closed(zone, token));
    }

    /// False if that opening is not the innermost.
    #[inline(always)]
    pub fn close_innermost(&mut self, serial: u64) -> bool {
        let now = self.ticks();
        let Some(closed) = self.stack.open.pop_if(|open| open.serial == serial) else {
            return false;
        };
        self.charge_zone(now);
        self.resume_innermost();
        if let (1.., Site::Zone(zone)) = (closed.backends, closed.site) {
            self.tell_closed(zone, closed.backends);
        }
        true
    }

    #[inline(always)]
    fn resume_innermost(&mut self) {
        let (path, cells) = self.stack.open.last().map_or((0, 0), |open| (open.path, open.cells));
        self.resume(path, cells);
    }

    #[inline(always)]
    fn resume(&mut self, path: u32, cells: u32) {
        self.zone_cells = cells;
        if self.store_id == DEFAULT {
            OPEN_ZONE.set(self.paths[path as usize].for_allocator);
        }
    }

    /// Copies the open zones to `child` as its base. It cannot close them, and their calls are not
    /// counted again.
    pub fn copy_path_to(&self, child: &mut Stack) {
        let inherited = |open: &Open| Open { serial: 0, backends: 0, ..*open };
        (child.open, child.ledger) = (self.stack.open.iter().map(inherited).collect(), self.ledger);
    }

    /// Closes an opening and those inside it. Returns its site and the innermost, if it was open.
    pub fn close_through(&mut self, serial: u64) -> Option<[Site; 2]> {
        let depth = self.stack.open.iter().rposition(|open| open.serial == serial)?;
        let sites = [self.stack.open[depth].site, self.stack.open.last()?.site];
        while let Some(innermost) = self.stack.open[depth..].last() {
            self.close_innermost(innermost.serial);
        }
        Some(sites)
    }

    /// Whether an opening that is not open here may have been closed here, with an outer one.
    pub fn may_have_closed(&self, serial: u64) -> bool {
        self.stack.task.is_some() || serial >> 48 == self.serial >> 48
    }

    /// Swaps the running zones and statement with the paused ones in `other`.
    pub fn exchange(&mut self, other: &mut Stack) {
        self.charge_until_now();
        self.stack.ledger = self.ledger;
        std::mem::swap(&mut self.stack, other);
        if self.stack.ledger != self.ledger {
            let mut path = 0;
            for depth in 0..self.stack.open.len() {
                let cells;
                (path, cells) = self.child(path, self.stack.open[depth].site);
                (self.stack.open[depth].path, self.stack.open[depth].cells) = (path, cells);
            }
        }
        self.resume_innermost();
        self.stack.statement.take_if(|_| !self.switches.is_on(STATEMENT));
        if self.stack.task != other.task && self.store_id == DEFAULT {
            backends().for_each(|backend| backend.task_switched(self.stack.task));
        }
    }
}
