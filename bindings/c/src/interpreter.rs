//! Opcodes, statements and the heap.

use std::ffi::c_void;
use std::mem::{MaybeUninit, take};

use profdata_core::Span;
use profdata_core::record::{Allocation, OpcodeRecorder, Opcodes, Procedure, Statement, ValueType};

use crate::boundary::{
    Outcome, PROFDATA_ERROR_ID, always, call, fail, list, present, profdata_status, profdata_text,
};
use crate::ids::Ids;

static PROCEDURES: Ids<Procedure, Procedure> = Ids::new(6, "procedure");
static STATEMENTS: Ids<Statement, Statement> = Ids::new(7, "statement");
static VALUE_TYPES: Ids<ValueType, ValueType> = Ids::new(8, "value type");

/// Counts opcodes and their pairs for one interpreter loop.
pub struct profdata_opcode_recorder {
    recorder: OpcodeRecorder,
    opcodes: usize,
}

/// Makes a recorder, which the caller owns, for the opcodes with these `count` names.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn profdata_opcode_recorder_new(
    names: *const profdata_text,
    count: usize,
    recorder: Option<&mut MaybeUninit<Box<profdata_opcode_recorder>>>,
) -> profdata_status {
    call(|| {
        // SAFETY: the caller gives `count` names.
        let names = unsafe { list(names, count, "names") }?.iter().map(|name| name.get("a name"));
        let (names, out) = (names.collect::<Outcome<Vec<_>>>()?, present(recorder, "recorder")?);
        out.write(Box::new(profdata_opcode_recorder {
            recorder: Opcodes::declare(names).recorder(),
            opcodes: count,
        }));
        Ok(())
    })
}

/// Frees a recorder, whose counts stay. Null is allowed.
#[unsafe(no_mangle)]
pub extern "C" fn profdata_opcode_recorder_free(
    recorder: Option<Box<profdata_opcode_recorder>>,
) -> profdata_status {
    always(|| drop(recorder))
}

/// Counts one execution as `weight`: 1, or such as its cycles.
#[unsafe(no_mangle)]
pub extern "C" fn profdata_opcode_recorder_record_weighted(
    recorder: Option<&mut profdata_opcode_recorder>,
    opcode: usize,
    weight: u64,
) -> profdata_status {
    call(|| {
        let profdata_opcode_recorder { recorder, opcodes } = present(recorder, "recorder")?;
        if opcode >= *opcodes {
            return Err(fail(PROFDATA_ERROR_ID, format_args!("opcode {opcode} has no name")));
        }
        recorder.record_weighted(opcode, weight);
        Ok(())
    })
}

/// Declares a function of the program, by which opcodes can be told apart. "" is none.
#[unsafe(no_mangle)]
pub extern "C" fn profdata_procedure_declare(
    name: profdata_text,
    procedure: Option<&mut MaybeUninit<u32>>,
) -> profdata_status {
    call(|| {
        let declared = Procedure::declare(name.get("name")?);
        present(procedure, "procedure")?.write(PROCEDURES.declare(declared, |_| Ok(declared))?);
        Ok(())
    })
}

/// Counts the opcodes that follow under this procedure.
#[unsafe(no_mangle)]
pub extern "C" fn profdata_opcode_recorder_set_procedure(
    recorder: Option<&mut profdata_opcode_recorder>,
    procedure: u32,
) -> profdata_status {
    call(|| {
        present(recorder, "recorder")?.recorder.set_procedure(*PROCEDURES.get(procedure)?);
        Ok(())
    })
}

/// Keeps the next opcode from pairing with the last, as between two programs.
#[unsafe(no_mangle)]
pub extern "C" fn profdata_opcode_recorder_break_sequence(
    recorder: Option<&mut profdata_opcode_recorder>,
) -> profdata_status {
    call(|| present(recorder, "recorder").map(|recorder| recorder.recorder.break_sequence()))
}

/// Declares a statement, which is covered with a count of 0 until it runs. `covers_lines` says
/// that when it runs, all its lines do.
#[unsafe(no_mangle)]
pub extern "C" fn profdata_statement_declare(
    file: profdata_text,
    line: u32,
    column: u32,
    end_line: u32,
    end_column: u32,
    covers_lines: bool,
    statement: Option<&mut MaybeUninit<u32>>,
) -> profdata_status {
    call(|| {
        let (span, out) =
            (Span::new((line, column), (end_line, end_column)), present(statement, "statement")?);
        let declared = Statement::declare(
            file.get("file")?,
            if covers_lines { span.covering_lines() } else { span },
        );
        out.write(STATEMENTS.declare(declared, |_| Ok(declared))?);
        Ok(())
    })
}

/// The statement begins. It gets this thread's time until another begins or resumes.
#[unsafe(no_mangle)]
pub extern "C" fn profdata_statement_hit(statement: u32) -> profdata_status {
    call(|| STATEMENTS.get(statement).map(|statement| statement.hit()))
}

/// The statement goes on, as when a call returns into it.
#[unsafe(no_mangle)]
pub extern "C" fn profdata_statement_resume(statement: u32) -> profdata_status {
    call(|| STATEMENTS.get(statement).map(|statement| statement.resume()))
}

/// This thread leaves the interpreter, so no statement gets its time.
#[unsafe(no_mangle)]
pub extern "C" fn profdata_statement_leave() -> profdata_status {
    always(Statement::leave)
}

/// A live value on the runtime's heap. Zero is one that is freed, or that was not recorded.
/// Its fields are private.
#[repr(C)]
#[derive(Default)]
pub struct profdata_allocation {
    cells: *const c_void,
    bytes: usize,
}

impl profdata_allocation {
    fn take(&mut self) -> Allocation {
        let profdata_allocation { cells, bytes } = take(self);
        // SAFETY: the caller got the pointer from `of`, or zeroed it.
        unsafe { Allocation::from_raw(cells.cast(), bytes) }
    }

    fn of(allocation: Allocation) -> profdata_allocation {
        let (cells, bytes) = allocation.into_raw();
        profdata_allocation { cells: cells.cast(), bytes }
    }
}

/// Declares a kind of value, such as "list".
#[unsafe(no_mangle)]
pub extern "C" fn profdata_value_type_declare(
    name: profdata_text,
    value_type: Option<&mut MaybeUninit<u32>>,
) -> profdata_status {
    call(|| {
        let (name, out) = (name.get("name")?, present(value_type, "value_type")?);
        let declared = ValueType::declare(name);
        out.write(VALUE_TYPES.declare(declared, |_| Ok(declared))?);
        Ok(())
    })
}

/// Charges one value to the open zones. Keep `allocation` with the value.
#[unsafe(no_mangle)]
pub extern "C" fn profdata_value_type_allocate(
    value_type: u32,
    bytes: usize,
    allocation: Option<&mut MaybeUninit<profdata_allocation>>,
) -> profdata_status {
    call(|| {
        let out = present(allocation, "allocation")?.write(profdata_allocation::default());
        *out = profdata_allocation::of(VALUE_TYPES.get(value_type)?.allocate(bytes));
        Ok(())
    })
}

/// The value is freed, on any thread.
#[unsafe(no_mangle)]
pub extern "C" fn profdata_allocation_free(
    allocation: Option<&mut profdata_allocation>,
) -> profdata_status {
    call(|| present(allocation, "allocation").map(|allocation| allocation.take().free()))
}

/// The value now has this size. The stack that allocated it is charged for any growth.
#[unsafe(no_mangle)]
pub extern "C" fn profdata_allocation_resize(
    allocation: Option<&mut profdata_allocation>,
    bytes: usize,
) -> profdata_status {
    call(|| {
        let stored = present(allocation, "allocation")?;
        let mut allocation = stored.take();
        allocation.resize(bytes);
        *stored = profdata_allocation::of(allocation);
        Ok(())
    })
}
