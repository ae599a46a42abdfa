//! Turns the program's text into instructions, and declares what will be recorded about them.

use std::collections::HashMap;

use profdata_core::Span;
use profdata_core::record::{self, Profiler, Statement, typecheck};

pub const FILE: &str = "program.vm";
const SOURCE: &str = include_str!("program.vm");

macro_rules! opcodes {
    ($($op:ident: $pops:literal -> $pushes:literal),*) => {
        #[derive(Clone, Copy, PartialEq, Eq)]
        pub enum Op { $($op),* }

        /// Each opcode with its name and what it does to the height of the stack.
        pub const OPCODES: &[(Op, &str, i32)] = &[$((Op::$op, stringify!($op), $pushes - $pops)),*];
    };
}

opcodes! {
    Push: 0 -> 1, Load: 0 -> 1, Store: 1 -> 0, Add: 2 -> 1, Sub: 2 -> 1, Mul: 2 -> 1, Less: 2 -> 1,
    JumpUnless: 1 -> 0, Call: 1 -> 1, Return: 1 -> 0, NewString: 0 -> 0, NewList: 0 -> 0,
    Keep: 0 -> 0, Emit: 1 -> 0, Fused: 0 -> 0
}

pub struct Instruction {
    pub op: Op,
    pub operand: i64,
    /// Whether the next instruction runs in the same dispatch as this one.
    pub is_fused: bool,
    pub statement: Statement,
    pub begins_statement: bool,
    pub line: u32,
}

pub struct Function {
    pub name: &'static str,
    pub handle: record::Function,
    pub code: Vec<Instruction>,
}

pub fn opcode(name: &str) -> Result<Op, String> {
    let found = OPCODES.iter().find(|(_, known, _)| *known == name);
    found.map(|(op, ..)| *op).ok_or(format!("there is no opcode {name}"))
}

/// Compiles the program. Each `fuse` pair within a statement becomes one superinstruction.
pub fn compile(fuse: Option<[Op; 2]>) -> Result<Vec<Function>, String> {
    let lines =
        (1..).zip(SOURCE.lines()).filter(|(_, line)| !line.is_empty() && !line.starts_with('#'));
    let lines: Vec<(u32, &str)> = lines.collect();
    let bodies: Vec<_> = lines.chunk_by(|_, (_, line)| !line.starts_with("fn ")).collect();
    let names: Vec<&str> = bodies.iter().map(|body| &body[0].1["fn ".len()..]).collect();

    let mut functions = Vec::new();
    for (body, &name) in bodies.iter().zip(&names) {
        let mut code = assemble(&body[1..], &names)?;
        check(name, &code)?;
        for at in 1..code.len() {
            let is_free = !code[at].begins_statement && (at < 2 || !code[at - 2].is_fused);
            code[at - 1].is_fused = is_free && fuse == Some([code[at - 1].op, code[at].op]);
        }
        let handle = Profiler::global().function(name, FILE, body[0].0);
        functions.push(Function { name, handle, code });
    }
    Ok(functions)
}

fn assemble(lines: &[(u32, &str)], functions: &[&str]) -> Result<Vec<Instruction>, String> {
    let mut places: HashMap<&str, usize> = functions.iter().copied().zip(0..).collect();
    let mut length = 0;
    for (_, line) in lines {
        match line.strip_suffix(':') {
            Some(label) => _ = places.insert(label, length),
            None => length += line.split(';').count(),
        }
    }
    let mut code = Vec::new();
    for &(number, line) in lines.iter().filter(|(_, line)| !line.ends_with(':')) {
        let span = Span::new((number, 3), (number, line.len() as u32 + 1)).covering_lines();
        let statement = Profiler::global().statement(FILE, span);
        for (at, text) in line.split(';').map(str::trim).enumerate() {
            let (name, operand) = text.split_once(' ').unwrap_or((text, "0"));
            let operand = operand.parse().ok().or(places.get(operand).map(|&place| place as i64));
            let operand = operand.ok_or(format!("{FILE}:{number}: bad operand"))?;
            let (op, begins_statement) = (opcode(name)?, at == 0);
            code.push(Instruction {
                op,
                operand,
                is_fused: false,
                statement: statement.clone(),
                begins_statement,
                line: number,
            });
        }
    }
    Ok(code)
}

/// The VM's one type rule: a function leaves nothing on the stack.
fn check(name: &str, code: &[Instruction]) -> Result<(), String> {
    let _check = typecheck(name);
    crate::tick(code.len() as u64);
    let height: i32 = code.iter().map(|each| OPCODES[each.op as usize].2).sum();
    if height == 0 { Ok(()) } else { Err(format!("{name} leaves {height} values on the stack")) }
}
