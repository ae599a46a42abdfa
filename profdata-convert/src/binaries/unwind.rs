//! DWARF's call frame information: how to get from a frame's registers to its caller's.

use std::ops::Range;
use std::sync::Arc;

use gimli::{
    BaseAddresses, CfaRule, CieOrFde, DebugFrame, EhFrame, Encoding, EvaluationResult, Expression,
    Location, Register, RegisterRule, UnwindContext, UnwindExpression, UnwindSection, Value,
};
use memmap2::Mmap;

use super::dwarf::{Section, Slice};
use crate::formats::bytes::Bytes;

const MOST_EXPRESSION_STEPS: u32 = 64;

/// By their numbers in DWARF.
pub type Registers = [Option<u64>; 32];

/// The copy of a thread's stack, from its stack pointer up.
#[derive(Clone, Copy)]
pub struct Stack<'a> {
    pub start: u64,
    pub bytes: &'a [u8],
}

impl Stack<'_> {
    #[inline]
    pub fn word(&self, address: u64) -> Option<u64> {
        Bytes::at(self.bytes, address.checked_sub(self.start)?)?.u64()
    }
}

/// The tables of one binary.
pub struct CallFrames {
    /// `.eh_frame` and `.debug_frame`.
    sections: [Option<(Section, BaseAddresses)>; 2],
    /// Each function's addresses, its section, and its entry's offset there. Sorted.
    index: Vec<(Range<u64>, usize, usize)>,
}

/// The rules at one address.
pub struct Rule {
    section: usize,
    cfa: CfaRule<usize>,
    saved: Vec<(Register, RegisterRule<usize>)>,
    return_address: Register,
    encoding: Encoding,
    /// Whether the caller was interrupted by a signal, and made no call.
    pub is_signal: bool,
}

pub enum Caller {
    /// Its canonical frame address, which is its stack pointer, and where it resumes.
    At {
        cfa: u64,
        address: u64,
    },
    /// The frame is the thread's first.
    None,
    Unknown,
}

impl CallFrames {
    pub fn of(files: &[Arc<Mmap>]) -> CallFrames {
        let sections = [".eh_frame", ".debug_frame"].map(|name| {
            let (section, address) = files.iter().find_map(|bytes| {
                Section::of(bytes, &object::File::parse(&***bytes).ok()?, name)
            })?;
            Some((section, BaseAddresses::default().set_eh_frame(address)))
        });
        let mut index = Vec::new();
        if let Some((section, bases)) = &sections[0] {
            list(&EhFrame::from(section.slice()), bases, |code, at| index.push((code, 0, at)));
        }
        if let Some((section, bases)) = &sections[1] {
            list(&DebugFrame::from(section.slice()), bases, |code, at| index.push((code, 1, at)));
        }
        index.sort_unstable_by_key(|entry| (entry.0.start, entry.1));
        CallFrames { sections, index }
    }

    pub fn rule(&self, address: u64, context: &mut UnwindContext<usize>) -> Option<Rule> {
        let before = &self.index[..self.index.partition_point(|it| it.0.start <= address)];
        let &(_, section, offset) = before.last().filter(|it| it.0.contains(&address))?;
        let (bytes, bases) = self.sections[section].as_ref()?;
        let place = (section, offset, address);
        match section {
            0 => rule(&EhFrame::from(bytes.slice()), bases, place, context),
            _ => rule(&DebugFrame::from(bytes.slice()), bases, place, context),
        }
    }

    /// Changes the registers to the caller's, except for its stack pointer.
    pub fn step(&self, rule: &Rule, registers: &mut Registers, stack: Stack) -> Caller {
        let own = *registers;
        let value = |register: Register| *own.get(usize::from(register.0))?;
        let evaluate = |expression: &UnwindExpression<usize>, cfa: Option<u64>| {
            let mut code = self.sections[rule.section].as_ref()?.0.slice().slice();
            code = code.get(expression.offset..)?.get(..expression.length)?;
            evaluate(
                Expression(Slice::new(code, gimli::LittleEndian)),
                rule.encoding,
                cfa,
                &own,
                stack,
            )
        };
        let cfa = match &rule.cfa {
            CfaRule::RegisterAndOffset { register, offset } => {
                value(*register).map(|base| base.wrapping_add_signed(*offset))
            }
            CfaRule::Expression(expression) => evaluate(expression, None),
        };
        let Some(cfa) = cfa else { return Caller::Unknown };
        for (register, saved) in &rule.saved {
            let Some(slot) = registers.get_mut(usize::from(register.0)) else { continue };
            *slot = match saved {
                RegisterRule::Undefined if *register == rule.return_address => return Caller::None,
                RegisterRule::SameValue => *slot,
                // An epilogue may have popped it already, and then it lies below the copy.
                RegisterRule::Offset(offset) => match cfa.wrapping_add_signed(*offset) {
                    place if place < stack.start => *slot,
                    place => stack.word(place),
                },
                RegisterRule::ValOffset(offset) => Some(cfa.wrapping_add_signed(*offset)),
                RegisterRule::Register(other) => value(*other),
                RegisterRule::Expression(it) => {
                    evaluate(it, Some(cfa)).and_then(|at| stack.word(at))
                }
                RegisterRule::ValExpression(it) => evaluate(it, Some(cfa)),
                _ => None,
            };
        }
        match registers.get(usize::from(rule.return_address.0)) {
            Some(Some(0)) => Caller::None,
            Some(&Some(address)) => Caller::At { cfa, address },
            _ => Caller::Unknown,
        }
    }
}

fn list<'a, S: UnwindSection<Slice<'a>>>(
    section: &S,
    bases: &BaseAddresses,
    mut add: impl FnMut(Range<u64>, usize),
) {
    let mut entries = section.entries(bases);
    while let Ok(Some(entry)) = entries.next() {
        if let CieOrFde::Fde(partial) = entry
            && let Ok(fde) = partial.parse(S::cie_from_offset)
            && fde.len() > 0
        {
            add(fde.initial_address()..fde.end_address(), fde.offset());
        }
    }
}

fn rule<'a, S: UnwindSection<Slice<'a>>>(
    table: &S,
    bases: &BaseAddresses,
    (section, offset, address): (usize, usize, u64),
    context: &mut UnwindContext<usize>,
) -> Option<Rule> {
    let fde = table.fde_from_offset(bases, offset.into(), S::cie_from_offset).ok()?;
    let row = fde.unwind_info_for_address(table, bases, context, address).ok()?;
    Some(Rule {
        section,
        cfa: row.cfa().clone(),
        saved: row.registers().cloned().collect(),
        return_address: fde.cie().return_address_register(),
        encoding: fde.cie().encoding(),
        is_signal: fde.is_signal_trampoline(),
    })
}

fn evaluate(
    expression: Expression<Slice>,
    encoding: Encoding,
    cfa: Option<u64>,
    registers: &Registers,
    stack: Stack,
) -> Option<u64> {
    let mut evaluation = expression.evaluation(encoding);
    evaluation.set_max_iterations(MOST_EXPRESSION_STEPS);
    cfa.into_iter().for_each(|cfa| evaluation.set_initial_value(cfa));
    let mut state = evaluation.evaluate();
    loop {
        state = match state.ok()? {
            EvaluationResult::RequiresRegister { register, .. } => evaluation
                .resume_with_register(Value::Generic((*registers.get(usize::from(register.0))?)?)),
            EvaluationResult::RequiresMemory { address, .. } => {
                evaluation.resume_with_memory(Value::Generic(stack.word(address)?))
            }
            EvaluationResult::Complete => match evaluation.as_result().first()?.location {
                Location::Address { address } => return Some(address),
                _ => return None,
            },
            _ => return None,
        };
    }
}
