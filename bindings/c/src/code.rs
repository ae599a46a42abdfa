//! The functions, statements and branches of the guest's program.

use std::mem::{MaybeUninit, take};

use profdata_core::Span;
use profdata_core::record::{Branch, Call, Function, Statement};

use crate::boundary::{
    Outcome, PROFDATA_ERROR_ID, call, fail, present, profdata_status, profdata_text,
};
use crate::handles::{give, in_place};
use crate::profiler::profdata_profiler;

/// A function of the program. Once it is freed, only what it recorded is left.
pub struct profdata_function(pub Function);

/// A statement of the program.
pub struct profdata_statement(Statement);

/// A condition of the program.
pub struct profdata_branch(Branch, u16);

/// An open call or zone. All zeros is one that has ended, or that was not recorded.
#[repr(C)]
#[derive(Default)]
pub struct profdata_call {
    opaque: [u64; 2],
}

impl profdata_call {
    #[inline(always)]
    fn get(&mut self) -> &mut Call {
        // SAFETY: a call is two integers.
        unsafe { in_place(&mut self.opaque) }
    }
}

/// The body of a call that opens one.
#[inline(always)]
pub fn begin(
    open: Option<&mut MaybeUninit<profdata_call>>,
    enter: impl FnOnce() -> Outcome<Call>,
) -> profdata_status {
    call(|| {
        let open = present(open, "open")?.write(profdata_call::default());
        enter().map(|entered| *open.get() = entered)
    })
}

/// Declares a function. `name` may be null for an anonymous one, and `file` for a native one, which
/// is not in the coverage.
#[unsafe(no_mangle)]
pub extern "C" fn profdata_function_new(
    profiler: Option<&profdata_profiler>,
    name: profdata_text,
    file: profdata_text,
    line: u32,
    function: Option<&mut MaybeUninit<*mut profdata_function>>,
) -> profdata_status {
    give(function, || {
        Ok(profdata_function(present(profiler, "profiler")?.0.function(
            &name.or_empty(),
            &file.or_empty(),
            line,
        )))
    })
}

/// Counts a call, and times it until `profdata_call_end`.
#[unsafe(no_mangle)]
pub extern "C" fn profdata_function_enter(
    function: Option<&profdata_function>,
    open: Option<&mut MaybeUninit<profdata_call>>,
) -> profdata_status {
    begin(open, || Ok(present(function, "function")?.0.enter()))
}

/// Like `profdata_function_enter` for a generator that goes on: it gets time, and no count.
#[unsafe(no_mangle)]
pub extern "C" fn profdata_function_resume(
    function: Option<&profdata_function>,
    open: Option<&mut MaybeUninit<profdata_call>>,
) -> profdata_status {
    begin(open, || Ok(present(function, "function")?.0.resume()))
}

/// Ends a call or a zone, and any inside it that a longjmp left open.
#[unsafe(no_mangle)]
pub extern "C" fn profdata_call_end(open: Option<&mut profdata_call>) -> profdata_status {
    call(|| present(open, "open").map(|open| drop(take(open.get()))))
}

/// Declares a statement. One that exists while coverage is on is there even if it never runs.
/// `covers_lines` says that when it runs, all its lines do.
#[unsafe(no_mangle)]
pub extern "C" fn profdata_statement_new(
    profiler: Option<&profdata_profiler>,
    file: profdata_text,
    line: u32,
    column: u32,
    end_line: u32,
    end_column: u32,
    covers_lines: bool,
    statement: Option<&mut MaybeUninit<*mut profdata_statement>>,
) -> profdata_status {
    let span = Span::new((line, column), (end_line, end_column));
    let span = if covers_lines { span.covering_lines() } else { span };
    give(statement, || {
        Ok(profdata_statement(present(profiler, "profiler")?.0.statement(&file.get("file")?, span)))
    })
}

/// The statement begins. It gets this thread's time until another begins or resumes.
#[unsafe(no_mangle)]
pub extern "C" fn profdata_statement_hit(
    statement: Option<&profdata_statement>,
) -> profdata_status {
    call(|| present(statement, "statement").map(|statement| statement.0.hit()))
}

/// The statement goes on, as when a call returns into it.
#[unsafe(no_mangle)]
pub extern "C" fn profdata_statement_resume(
    statement: Option<&profdata_statement>,
) -> profdata_status {
    call(|| present(statement, "statement").map(|statement| statement.0.resume()))
}

/// The interpreter stops, so no statement gets its time.
#[unsafe(no_mangle)]
pub extern "C" fn profdata_profiler_leave_statement(
    profiler: Option<&profdata_profiler>,
) -> profdata_status {
    call(|| present(profiler, "profiler").map(|profiler| profiler.0.leave_statement()))
}

/// Declares a condition. `block` tells apart those of one line.
#[unsafe(no_mangle)]
pub extern "C" fn profdata_branch_new(
    profiler: Option<&profdata_profiler>,
    file: profdata_text,
    line: u32,
    block: u32,
    outcomes: u16,
    branch: Option<&mut MaybeUninit<*mut profdata_branch>>,
) -> profdata_status {
    give(branch, || {
        let branch =
            present(profiler, "profiler")?.0.branch(&file.get("file")?, line, block, outcomes);
        Ok(profdata_branch(branch, outcomes))
    })
}

/// Counts one of the outcomes, which are numbered from 0.
#[unsafe(no_mangle)]
pub extern "C" fn profdata_branch_hit(
    branch: Option<&profdata_branch>,
    outcome: u16,
) -> profdata_status {
    call(|| {
        let profdata_branch(branch, outcomes) = present(branch, "branch")?;
        if outcome >= *outcomes {
            return Err(fail(PROFDATA_ERROR_ID, format_args!("there is no outcome {outcome}")));
        }
        branch.hit(outcome);
        Ok(())
    })
}
