//! Function names by address: of an ELF file, of the kernel, or of a JIT's perf map.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::ops::Range;

use hashbrown::HashMap;
use object::{
    Object, ObjectSection, ObjectSymbol, ObjectSymbolTable, RelocationTarget, SymbolKind,
};

/// How far back an address looks for a symbol that holds smaller ones.
const MOST_NESTED: usize = 8;

#[derive(Debug, Default)]
pub struct SymbolTable {
    /// Sorted by their start.
    entries: Vec<Entry>,
    names: Vec<u8>,
}

#[derive(Debug)]
struct Entry {
    start: u64,
    end: u64,
    name: Range<usize>,
    /// Of aliases, perf shows the one that is greatest here: sized, not weak, and global.
    rank: [bool; 3],
}

fn hexadecimal(word: &[u8]) -> Option<u64> {
    u64::from_str_radix(str::from_utf8(word).ok()?.trim_start_matches("0x"), 16).ok()
}

impl SymbolTable {
    /// The symbols of `named`, and the stubs through which `code` calls other binaries.
    pub fn of_binary(named: &object::File, code: &object::File) -> SymbolTable {
        let mut table = SymbolTable::default();
        for symbol in named.symbols().chain(code.dynamic_symbols()) {
            let file = if named.symbol_table().is_some() { named } else { code };
            let section = symbol.section_index().and_then(|at| file.section_by_index(at).ok());
            let is_label = symbol.kind() == SymbolKind::Unknown
                && section.as_ref().is_some_and(|it| it.name().is_ok_and(|name| name == ".text"));
            let Ok(name @ [first, ..]) = symbol.name_bytes() else { continue };
            // Arm marks code and data with symbols such as `$x`.
            if symbol.is_undefined()
                || *first == b'$'
                || symbol.kind() != SymbolKind::Text && !is_label
            {
                continue;
            }
            let (start, size) = (symbol.address(), symbol.size());
            let section_end = section.map_or(start, |it| it.address().saturating_add(it.size()));
            let end = if size > 0 { start.saturating_add(size) } else { section_end };
            let unversioned = name.split(|&byte| byte == b'@').next().unwrap_or(name);
            table.add(
                start..end,
                &[unversioned],
                [size > 0, !symbol.is_weak(), symbol.is_global()],
            );
        }
        table.add_stubs(code);
        table.sorted()
    }

    /// On x86-64 a stub jumps through the slot that a relocation fills with its function.
    fn add_stubs(&mut self, file: &object::File) -> Option<()> {
        let symbols = file.dynamic_symbol_table()?;
        let slots = file.dynamic_relocations()?.filter_map(|(slot, it)| match it.target() {
            RelocationTarget::Symbol(at) => {
                Some((slot, symbols.symbol_by_index(at).ok()?.name_bytes().ok()?))
            }
            _ => None,
        });
        let slots = HashMap::<_, _>::from_iter(slots);
        for section in
            [".plt", ".plt.sec", ".plt.got"].into_iter().filter_map(|it| file.section_by_name(it))
        {
            let code = section.data().ok()?;
            let is_short = section.name() == Ok(".plt.got") && code.starts_with(b"\xff\x25");
            let size = if is_short { 8 } else { 16 };
            for (index, stub) in code.chunks_exact(size).enumerate() {
                let start = section.address().wrapping_add((index * size) as u64);
                let name = memchr::memmem::find(stub, b"\xff\x25").and_then(|jump| {
                    let distance = i32::from_le_bytes(*stub[jump + 2..].first_chunk()?);
                    slots.get(
                        &start.wrapping_add(jump as u64 + 6).wrapping_add_signed(distance.into()),
                    )
                });
                if let Some(name) = name {
                    self.add(start..start.saturating_add(size as u64), &[name, b"@plt"], [true; 3]);
                }
            }
        }
        Some(())
    }

    /// Lines such as `ffffffff81000000 T _text`. `None` if the kernel hides its addresses.
    pub fn of_kernel(text: &[u8]) -> Option<SymbolTable> {
        let mut table = SymbolTable::default();
        for line in text.split(|&byte| byte == b'\n') {
            let mut words = line.split(u8::is_ascii_whitespace);
            if let (Some(start @ 1..), Some([b't' | b'T' | b'w' | b'W']), Some(name)) =
                (words.next().and_then(hexadecimal), words.next(), words.next())
            {
                // Of the kernel's aliases, perf shows the last.
                if let Some(last) = table.entries.last_mut().filter(|last| last.start == start) {
                    last.rank = [false; 3];
                }
                table.add(start..start.saturating_add(1 << 20), &[name], [false, true, true]);
            }
        }
        (!table.entries.is_empty()).then(|| table.sorted())
    }

    /// Lines such as `7f12a0 1c0 name`. A JIT reuses its memory, so the later line holds.
    pub fn of_perf_map(text: &[u8]) -> SymbolTable {
        let (mut table, mut taken) = (SymbolTable::default(), BTreeMap::<u64, u64>::new());
        for line in text.rsplit(|&byte| byte == b'\n') {
            let mut words = line.trim_ascii().splitn(3, |&byte| byte == b' ');
            let mut number = || words.next().and_then(hexadecimal);
            if let (Some(start), Some(size @ 1..), Some(name)) = (number(), number(), words.next())
            {
                let end = start.saturating_add(size);
                if taken.range(..end).next_back().is_none_or(|(_, &before)| before <= start) {
                    taken.insert(start, end);
                    table.add(start..end, &[name], [true; 3]);
                }
            }
        }
        table.sorted()
    }

    fn add(&mut self, Range { start, end }: Range<u64>, parts: &[&[u8]], rank: [bool; 3]) {
        let first = self.names.len();
        parts.iter().for_each(|part| self.names.extend_from_slice(part));
        self.entries.push(Entry { start, end, name: first..self.names.len(), rank });
    }

    fn sorted(mut self) -> SymbolTable {
        self.entries.sort_by_key(|entry| entry.start);
        self
    }

    pub fn address_of(&self, name: &[u8]) -> Option<u64> {
        Some(self.entries.iter().find(|it| self.names[it.name.clone()] == *name)?.start)
    }

    /// The name and the start of the function at an address. One without a size ends at the next.
    pub fn find(&self, address: u64) -> Option<(&[u8], u64)> {
        let before = &self.entries[..self.entries.partition_point(|it| it.start <= address)];
        let name = |entry: &Entry| &self.names[entry.name.clone()];
        let nearest = before.chunk_by(|a, b| a.start == b.start).rev().take(MOST_NESTED);
        let best = nearest.enumerate().find_map(|(distance, aliases)| {
            let best = aliases.iter().rev().max_by_key(|&it| {
                let underscores = name(it).iter().take_while(|&&byte| byte == b'_').count();
                (it.rank, Reverse(underscores), it.name.len())
            });
            best.filter(|it| address < it.end && (it.rank[0] || distance == 0))
        })?;
        Some((name(best), best.start))
    }
}
