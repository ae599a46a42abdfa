//! Opcodes and adjacent pairs, in arrays indexed by opcode.

use std::sync::OnceLock;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicU32, AtomicUsize};

use hashbrown::HashMap;

use super::RecordError;
use super::ledger::{BLOCK, Cursor, Dirty, UNWATCHED};
use super::problem::{self, stored};
use super::registry::Count;
use super::store::{DEFAULT, Store};
use super::switch::{self, BYTECODE, COMPILED_IN, PAIRS};
use super::zones::OTHER;
use crate::{Mode, ProfileData, TableBuilder};

type Counts = &'static [Count];

/// A VM's instruction set. An opcode is a position among its names.
#[derive(Clone, Copy, Debug)]
pub struct Opcodes {
    store: &'static Store,
    names: &'static [String],
    id: usize,
}

/// A function of the interpreted program, by which opcodes can be told apart.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Procedure(usize);

/// Counts opcodes for one interpreter loop. Keep one for each thread that interprets.
#[derive(Debug)]
#[must_use]
pub struct OpcodeRecorder {
    opcodes: Opcodes,
    state: &'static AtomicU32,
    counts: Counts,
    /// The dirty flag of the current counts. It is set on a change of procedure, not for each
    /// opcode.
    dirty: &'static Dirty,
    arrays: Arrays,
    /// Past the end when there is no previous opcode.
    previous: usize,
    /// The number of gaps in recording before the previous opcode. No pair spans one.
    gaps: u32,
}

/// One recorder's counts, which the next recorder reuses.
#[derive(Debug, Default)]
struct Arrays {
    /// With the flag and the number of their block.
    by_procedure: Vec<Option<(Counts, &'static Dirty, usize)>>,
    /// The block of the counts in use, which a reader always looks at.
    current: Option<&'static AtomicUsize>,
    /// A row is made when its opcode first runs, so a large instruction set stays small.
    pairs: &'static [OnceLock<Box<[Count]>>],
}

#[derive(Default)]
pub(super) struct Shared {
    sets: Vec<Set>,
    procedures: HashMap<&'static str, Procedure>,
    /// Of the procedures from 1 up.
    procedure_names: Vec<&'static str>,
}

#[derive(Default)]
struct Set {
    names: &'static [String],
    counts: Vec<(Procedure, Counts)>,
    pairs: Vec<&'static [OnceLock<Box<[Count]>>]>,
    /// For each block of `counts`, its flag and its version, as in a ledger.
    blocks: Vec<(&'static Dirty, u64)>,
    current: Vec<&'static AtomicUsize>,
    idle: Vec<Arrays>,
}

impl Set {
    fn changed_blocks(&mut self, cursor: &mut Cursor) -> Vec<usize> {
        // Read before the dirty flags, so that a block that is being left is seen as current or as
        // dirty.
        for current in &self.current {
            self.blocks.get(current.load(Acquire)).inspect(|(dirty, _)| dirty.set());
        }
        let changed = self.blocks.iter_mut().enumerate().filter_map(|(block, (dirty, version))| {
            *version += u64::from(dirty.take());
            cursor.is_new(std::ptr::from_ref(*dirty).addr(), *version).then_some(block)
        });
        changed.collect()
    }
}

fn zeros<T: Default>(length: usize) -> Box<[T]> {
    std::iter::repeat_with(T::default).take(length).collect()
}

impl Opcodes {
    /// The set with these names, which should not include operands. There may be any number.
    pub fn declare(names: impl IntoIterator<Item: Into<String>>) -> Opcodes {
        switch::start();
        Opcodes::declare_in(&DEFAULT, names)
    }

    pub(super) fn declare_in(
        store: &'static Store,
        names: impl IntoIterator<Item: Into<String>>,
    ) -> Opcodes {
        if !COMPILED_IN {
            return Opcodes { store, names: &[], id: 0 };
        }
        let names: Vec<String> = names.into_iter().map(Into::into).collect();
        let sets = &mut store.registry().opcodes.sets;
        let id = sets.iter().position(|set| set.names == names).unwrap_or_else(|| {
            sets.push(Set { names: store.keep_slice(names.into()), ..Set::default() });
            sets.len() - 1
        });
        Opcodes { store, names: sets[id].names, id }
    }

    /// A recorder for one interpreter loop.
    pub fn recorder(self) -> OpcodeRecorder {
        let mut recorder = OpcodeRecorder {
            opcodes: self,
            state: self.store.state,
            counts: &[],
            dirty: &UNWATCHED,
            arrays: Arrays::default(),
            previous: usize::MAX,
            gaps: 0,
        };
        if COMPILED_IN {
            let set = &mut self.store.registry().opcodes.sets[self.id];
            recorder.arrays = set.idle.pop().unwrap_or_else(|| {
                let pairs = self.store.keep_slice(zeros(self.names.len()));
                set.pairs.push(pairs);
                let current = self.store.keep(AtomicUsize::new(usize::MAX));
                set.current.push(current);
                Arrays { by_procedure: Vec::new(), current: Some(current), pairs }
            });
        }
        recorder.set_procedure(Procedure::default());
        recorder
    }
}

impl Procedure {
    /// The procedure of this name. The empty name, like the default, is no procedure. This takes
    /// a lock, so keep the result.
    pub fn declare(name: &str) -> Procedure {
        Procedure::find(&DEFAULT, name, usize::MAX)
    }

    /// Once there are `limit` procedures, further names all give one more.
    pub(super) fn find(store: &Store, name: &str, limit: usize) -> Procedure {
        if !COMPILED_IN || name.is_empty() {
            return Procedure::default();
        }
        let Shared { procedures, procedure_names, .. } = &mut store.registry().opcodes;
        let has_room = procedures.len() < limit || procedures.contains_key(name);
        let name = if has_room { name } else { OTHER.name() };
        procedures.get(name).copied().unwrap_or_else(|| {
            let (procedure, name) = (Procedure(procedures.len() + 1), store.keep_text(name));
            procedures.insert(name, procedure);
            procedure_names.push(name);
            procedure
        })
    }
}

impl OpcodeRecorder {
    /// Counts one execution.
    #[inline(always)]
    pub fn record(&mut self, opcode: usize) {
        self.record_with(opcode, Count::inc);
    }

    /// Counts one execution as `weight`, such as its cycles. It is still one in a pair.
    #[inline(always)]
    pub fn record_weighted(&mut self, opcode: usize, weight: u64) {
        self.record_with(opcode, |count| count.add(weight));
    }

    #[inline(always)]
    fn record_with(&mut self, opcode: usize, add: impl FnOnce(&Count)) {
        let state = if COMPILED_IN { self.state.load(Relaxed) & (BYTECODE | PAIRS) } else { 0 };
        if state == BYTECODE
            && let Some(count) = self.counts.get(opcode)
        {
            return add(count);
        }
        if state == 0 {
            return;
        }
        let Some(count) = self.counts.get(opcode) else {
            return unknown(opcode, self.counts.len());
        };
        // Counting even when this is off is cheaper than a branch.
        add(count);
        if state & PAIRS == 0 {
            return;
        }
        let gaps = self.opcodes.store.gaps.load(Relaxed);
        if self.gaps != gaps {
            (self.gaps, self.previous) = (gaps, usize::MAX);
        }
        if let Some(row) = self.arrays.pairs.get(std::mem::replace(&mut self.previous, opcode)) {
            row.get_or_init(|| zeros(self.counts.len()))[opcode].inc();
        }
    }

    /// Counts the opcodes that follow under this procedure. Call it on each call and return.
    #[inline]
    pub fn set_procedure(&mut self, procedure: Procedure) {
        if COMPILED_IN {
            let known = self.arrays.by_procedure.get(procedure.0).copied().flatten();
            let (counts, dirty, block) = known.unwrap_or_else(|| self.new_counts(procedure));
            self.dirty.set();
            (self.counts, self.dirty) = (counts, dirty);
            self.arrays.current.inspect(|current| current.store(block, Release));
        }
    }

    #[cold]
    fn new_counts(&mut self, procedure: Procedure) -> (Counts, &'static Dirty, usize) {
        let store = self.opcodes.store;
        let counts = store.keep_slice(zeros(self.opcodes.names.len()));
        let set = &mut store.registry().opcodes.sets[self.opcodes.id];
        let block = set.counts.len() / BLOCK;
        if block == set.blocks.len() {
            set.blocks.push((Dirty::new(store), 0));
        }
        set.counts.push((procedure, counts));
        let known = &mut self.arrays.by_procedure;
        known.resize(known.len().max(procedure.0 + 1), None);
        *known[procedure.0].insert((counts, set.blocks[block].0, block))
    }

    /// Keeps the next opcode from pairing with the last, as between two programs.
    #[inline]
    pub fn break_sequence(&mut self) {
        self.previous = usize::MAX;
    }
}

#[cold]
fn unknown(opcode: usize, known: usize) {
    problem::report(RecordError::UnknownOpcode { opcode, known });
}

impl Drop for OpcodeRecorder {
    fn drop(&mut self) {
        if COMPILED_IN {
            self.dirty.set();
            self.opcodes.store.registry().opcodes.sets[self.opcodes.id]
                .idle
                .push(std::mem::take(&mut self.arrays));
        }
    }
}

pub(super) fn is_in_use(store: &Store) -> bool {
    !store.registry().opcodes.sets.is_empty()
}

pub(super) fn profile(
    store: &Store,
    mode: Mode,
    cursor: &mut Cursor,
    problems: &mut Vec<RecordError>,
) -> Result<ProfileData, RecordError> {
    let shared = &mut store.registry().opcodes;
    let sets = shared.sets.iter_mut().filter(|_| mode == Mode::Bytecode);
    let changed = Vec::from_iter(sets.map(|set| set.changed_blocks(cursor)));
    let first_new = shared.sets.len() - cursor.newly_declared(&shared.sets).len();
    let mut sums: HashMap<[&str; 2], i128> = HashMap::new();
    let mut add = |key, count| *sums.entry(key).or_default() += count;
    let mut read = |counts: &[Count], changed: &mut dyn FnMut(usize, i128)| {
        cursor.read_array(counts.as_ptr().addr(), counts.iter().map(Count::get), changed);
    };
    for (id, Set { names, counts, pairs, .. }) in shared.sets.iter().enumerate() {
        if mode == Mode::Bytecode {
            // Each opcode is listed once even at zero, to show that it never ran.
            let new_names = names.iter().filter(|_| id >= first_new);
            let mut unused = hashbrown::HashSet::<&String>::from_iter(new_names);
            let blocks = changed[id].iter().map(|block| counts[block * BLOCK..].iter().take(BLOCK));
            for (procedure, counts) in blocks.flatten() {
                let procedure =
                    procedure.0.checked_sub(1).map_or("", |at| shared.procedure_names[at]);
                read(counts, &mut |opcode, count| {
                    unused.remove(&names[opcode]);
                    add([names[opcode].as_str(), procedure], count);
                });
            }
            unused.into_iter().for_each(|name| add([name, ""], 0));
        } else {
            for (first, row) in pairs.iter().flat_map(|rows| names.iter().zip(*rows)) {
                if let Some(counts) = row.get() {
                    read(counts, &mut |next, count| add([first, &names[next]], count));
                }
            }
        }
    }
    let mut table = TableBuilder::new(mode)?;
    for (key, sum) in sums {
        table.add(key, [stored(sum, key[0], problems)])?;
    }
    Ok(table.build()?)
}
