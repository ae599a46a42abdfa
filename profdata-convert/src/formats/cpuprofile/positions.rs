//! Finds a node by its id.

use hashbrown::HashMap;

use crate::reader::Counted;

/// The position of each id in a list. V8 counts ids up from 1, and those need no hashing.
#[derive(Default)]
pub struct Positions {
    /// By id: the position plus one, or 0.
    small: Counted<Vec<u32>>,
    others: Counted<HashMap<i64, u32>>,
    count: u32,
}

impl Positions {
    #[inline]
    pub fn get(&self, id: i64) -> Option<usize> {
        let small = usize::try_from(id).ok().and_then(|id| self.small.get(id)?.checked_sub(1));
        small.or_else(|| self.others.get(&id).copied()).map(|position| position as usize)
    }

    /// Gives the id the next position. False if it has one.
    #[inline]
    pub fn push(&mut self, id: i64) -> bool {
        let (is_new, position) = (self.get(id).is_none(), self.count);
        self.count += 1;
        match usize::try_from(id).ok().filter(|&id| id < 8 * self.count as usize) {
            Some(id) => {
                let length = self.small.len().max(id + 1);
                self.small.resize(length, 0);
                self.small[id] = position + 1;
            }
            None => _ = self.others.insert(id, position),
        }
        is_new
    }
}
