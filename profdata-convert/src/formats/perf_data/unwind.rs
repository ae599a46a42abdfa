//! Walks the copy of a stack that `--call-graph dwarf` records with each sample.

use crate::binaries::unwind::{CallFrames, Caller, Registers, Rule, Stack};

/// What the walk must know of a processor. Registers have DWARF's numbers.
pub struct Architecture {
    /// For each of perf's registers, its number, if it matters.
    numbers: &'static [u8],
    /// perf's number for the program counter.
    counter: u32,
    stack_pointer: usize,
    frame_pointer: usize,
    /// The bits of a return address that are not its signature.
    address_mask: u64,
}

const NONE: u8 = u8::MAX;

const X86_64: Architecture = Architecture {
    numbers: &[
        0, 3, 2, 1, 4, 5, 6, 7, 16, NONE, NONE, NONE, NONE, NONE, NONE, NONE, 8, 9, 10, 11, 12, 13,
        14, 15,
    ],
    counter: 8,
    stack_pointer: 7,
    frame_pointer: 6,
    address_mask: u64::MAX,
};

const AARCH64: Architecture = Architecture {
    numbers: &[
        0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21, 22, 23, 24,
        25, 26, 27, 28, 29, 30, 31,
    ],
    counter: 32,
    stack_pointer: 31,
    frame_pointer: 29,
    address_mask: (1 << 48) - 1,
};

/// One frame of a walk.
pub struct Walk<'a> {
    architecture: &'static Architecture,
    registers: Registers,
    stack: Stack<'a>,
    /// The instruction that was running, or one in the call that was being made.
    pub address: u64,
    is_leaf: bool,
}

pub enum End {
    /// At the thread's first frame.
    Whole,
    Short,
}

impl Architecture {
    pub fn named(name: &[u8]) -> Option<&'static Architecture> {
        match name {
            b"x86_64" => Some(&X86_64),
            b"aarch64" | b"arm64" => Some(&AARCH64),
            _ => None,
        }
    }

    /// `values` has one for each bit of `mask`.
    pub fn walk<'a>(
        &'static self,
        mask: u64,
        values: &[[u8; 8]],
        bytes: &'a [u8],
    ) -> Option<Walk<'a>> {
        let (mut registers, mut address) = (Registers::default(), None);
        for (bit, value) in (0..64).filter(|bit| mask >> bit & 1 == 1).zip(values) {
            let (value, number) =
                (Some(u64::from_le_bytes(*value)), self.numbers.get(bit as usize));
            if let Some(slot) = number.and_then(|&it| registers.get_mut(usize::from(it))) {
                *slot = value;
            }
            address = if bit == self.counter { value } else { address };
        }
        let stack = Stack { start: registers[self.stack_pointer]?, bytes };
        Some(Walk { architecture: self, registers, stack, address: address?, is_leaf: true })
    }
}

impl Walk<'_> {
    /// Moves to the caller. Code without a rule, such as a JIT's, is taken to keep frame pointers.
    pub fn step(&mut self, rule: Option<(&CallFrames, &Rule)>) -> Result<(), End> {
        let Architecture { stack_pointer, address_mask, .. } = *self.architecture;
        let own = self.registers[stack_pointer];
        let caller = match rule {
            Some((frames, rule)) => frames.step(rule, &mut self.registers, self.stack),
            None => self.follow_frame_pointer().unwrap_or(Caller::Unknown),
        };
        let is_signal = rule.is_some_and(|it| it.1.is_signal);
        match caller {
            // Only a function that calls none may have taken no room on the stack.
            Caller::At { cfa, address } if Some(cfa) > own || self.is_leaf && Some(cfa) == own => {
                self.registers[stack_pointer] = Some(cfa);
                self.address = (address & address_mask).wrapping_sub((!is_signal).into());
                self.is_leaf = is_signal && Some(cfa) > own;
                // Each caller's return address is in the copy, so a walk past it is going astray.
                let is_inside =
                    cfa.wrapping_sub(self.stack.start) <= self.stack.bytes.len() as u64 + 256;
                if is_inside { Ok(()) } else { Err(End::Short) }
            }
            Caller::None => Err(End::Whole),
            _ => Err(End::Short),
        }
    }

    fn follow_frame_pointer(&mut self) -> Option<Caller> {
        let pointer = &mut self.registers[self.architecture.frame_pointer];
        let frame = (*pointer)?;
        let address = self.stack.word(frame.checked_add(8)?)?;
        *pointer = self.stack.word(frame);
        Some(Caller::At { cfa: frame.checked_add(16)?, address })
    }
}
