//! The interpreter.

use std::sync::Mutex;

use profdata_core::MergeRule;
use profdata_core::record::{HeapType, Lock, OpcodeCounter, Profiler, Sampler};

use crate::compile::{FILE, Function, Instruction, OPCODES, Op};
use crate::heap::Heap;

profdata_core::counters! {
    enum Stat {
        Taken = "jumps taken" { group: "branches" },
        NotTaken = "jumps not taken" { group: "branches" },
        Calls = "calls",
        Depth = "deepest call" { rule: MergeRule::Max },
    }
    percent "taken rate" = [Taken] / [Taken, NotTaken];
}

pub struct Machine<'a> {
    functions: &'a [Function],
    output: &'a Mutex<Vec<i64>>,
    stack: Vec<i64>,
    depth: u64,
    pub heap: Heap,
    profiler: Profiler,
    opcodes: OpcodeCounter,
    output_lock: &'static Lock,
    types: [HeapType; 2],
    /// A function that does a quarter more work than it needs to.
    pub slowed: Option<usize>,
    pub sampler: Option<Sampler>,
}

struct Frame<'a> {
    function: &'a Function,
    locals: [i64; 3],
    next: usize,
    caller: Caller<'a>,
}

type Caller<'a> = Option<&'a Frame<'a>>;

impl<'a> Machine<'a> {
    pub fn new(functions: &'a [Function], output: &'a Mutex<Vec<i64>>) -> Machine<'a> {
        let profiler = Profiler::global();
        Machine {
            functions,
            output,
            stack: Vec::new(),
            depth: 0,
            heap: Heap::default(),
            opcodes: profiler.opcodes(OPCODES.iter().map(|(_, name, _)| *name)),
            output_lock: Lock::declare("output"),
            types: ["string", "list"].map(|name| profiler.heap_type(name)),
            profiler,
            slowed: None,
            sampler: None,
        }
    }

    pub fn run(&mut self, function: usize, argument: i64) -> i64 {
        self.sampler.iter_mut().for_each(Sampler::resume);
        let result = self.call(function, argument, None);
        self.sampler.iter_mut().for_each(Sampler::pause);
        self.profiler.leave_statement();
        self.heap.collect("exit");
        result
    }

    /// The interpreter is compiled twice, and each call tests one switch to choose. So while
    /// recording is off, an instruction costs nothing more.
    #[inline(always)]
    fn call(&mut self, index: usize, argument: i64, caller: Caller) -> i64 {
        if self.profiler.is_recording() {
            self.call_recording(index, argument, caller)
        } else {
            self.work::<false>(index, argument, caller)
        }
    }

    #[inline(never)]
    fn call_recording(&mut self, index: usize, argument: i64, caller: Caller) -> i64 {
        let function = &self.functions[index];
        let _call = function.handle.enter();
        self.opcodes.set_function(&function.handle);
        self.depth += 1;
        Stat::Calls.inc();
        Stat::Depth.max(self.depth);
        let result = self.work::<true>(index, argument, caller);
        self.depth -= 1;
        result
    }

    fn work<const RECORDS: bool>(&mut self, index: usize, argument: i64, caller: Caller) -> i64 {
        let function = &self.functions[index];
        if self.slowed == Some(index) && argument >= 4 {
            self.interpret::<RECORDS>(function, argument / 4, caller);
        }
        self.interpret::<RECORDS>(function, argument, caller)
    }

    fn interpret<const RECORDS: bool>(
        &mut self,
        function: &'a Function,
        argument: i64,
        caller: Caller,
    ) -> i64 {
        let mut frame = Frame { function, locals: [argument, 0, 0], next: 0, caller };
        loop {
            let instruction = &function.code[frame.next];
            if RECORDS {
                if instruction.begins_statement {
                    instruction.statement.hit();
                }
                let dispatched = if instruction.is_fused { Op::Fused } else { instruction.op };
                self.opcodes.record(dispatched as usize);
            }
            crate::tick(1);
            let mut result = self.execute::<RECORDS>(instruction, &mut frame);
            if instruction.is_fused {
                result = self.execute::<RECORDS>(&function.code[frame.next], &mut frame);
            }
            if let Some(result) = result {
                return result;
            }
        }
    }

    /// A safe point. There is one in each loop, and on each side of a call.
    #[inline(always)]
    fn poll(&mut self, frame: &Frame) {
        if let Some(sampler) = self.sampler.as_mut().filter(|sampler| sampler.is_due()) {
            sample(sampler, frame);
        }
    }

    fn pop(&mut self) -> i64 {
        self.stack.pop().expect("the type check keeps the stack balanced")
    }

    fn binary(&mut self, operation: impl Fn(i64, i64) -> i64) {
        let (right, left) = (self.pop(), self.pop());
        self.stack.push(operation(left, right));
    }

    /// The function's result, once it returns.
    #[inline(always)]
    fn execute<const RECORDS: bool>(
        &mut self,
        instruction: &Instruction,
        frame: &mut Frame,
    ) -> Option<i64> {
        let operand = instruction.operand as usize;
        frame.next += 1;
        match instruction.op {
            Op::Push => self.stack.push(instruction.operand),
            Op::Load => self.stack.push(frame.locals[operand]),
            Op::Store => frame.locals[operand] = self.pop(),
            Op::Add => self.binary(i64::wrapping_add),
            Op::Sub => self.binary(i64::wrapping_sub),
            Op::Mul => self.binary(i64::wrapping_mul),
            Op::Less => self.binary(|left, right| (left < right).into()),
            Op::JumpUnless => {
                self.poll(frame);
                let is_taken = self.pop() == 0;
                if is_taken {
                    frame.next = operand;
                }
                if RECORDS {
                    if is_taken { Stat::Taken } else { Stat::NotTaken }.inc();
                }
            }
            Op::Call => {
                self.poll(frame);
                let argument = self.pop();
                let result = self.call(operand, argument, Some(frame));
                self.stack.push(result);
                if RECORDS {
                    self.opcodes.set_function(&frame.function.handle);
                    instruction.statement.resume();
                }
            }
            Op::Return => {
                self.poll(frame);
                return Some(self.pop());
            }
            Op::NewString => self.heap.allocate(&self.types[0], operand),
            Op::NewList => self.heap.allocate(&self.types[1], operand),
            Op::Keep => self.heap.keep_last(),
            Op::Emit => self.emit(),
            Op::Fused => unreachable!("only the profile has this opcode"),
        }
        None
    }

    fn emit(&mut self) {
        let value = self.pop();
        let waiting = self.output_lock.waiting();
        let mut output = self.output.lock().expect("no thread panics");
        let _holding = waiting.acquired();
        output.push(value);
    }
}

#[cold]
fn sample(sampler: &mut Sampler, innermost: &Frame) {
    sampler.sample(|stack| {
        for Frame { function, next, .. } in std::iter::successors(Some(innermost), |it| it.caller) {
            let line = function.code[next - 1].line;
            stack.push(profdata_core::Frame::new(function.name).at(FILE, line));
        }
        stack.reverse();
    });
}
