//! The functions, statements and branches of one profiler.

use std::mem::MaybeUninit;

use profdata_core::Span;
use profdata_core::record::{Branch, Call, Function, StatementProbe};

use crate::boundary::{
    PROFDATA_ERROR_ID, always, call, fail, present, profdata_status, profdata_text,
};
use crate::profiler::profdata_profiler;

/// A function of the program. Once it is freed, only what it recorded is left.
pub struct profdata_function(pub Function);

/// An open call.
pub struct profdata_call(#[allow(dead_code, reason = "it is kept to be dropped")] Call);

/// A statement of the program.
pub struct profdata_statement_probe(StatementProbe);

/// A condition of the program.
pub struct profdata_branch(Branch, u16);

/// Declares a function, which the caller owns. Unless `file` is "", it is in the coverage.
#[unsafe(no_mangle)]
pub extern "C" fn profdata_function_new(
    profiler: Option<&profdata_profiler>,
    name: profdata_text,
    file: profdata_text,
    line: u32,
    function: Option<&mut MaybeUninit<Box<profdata_function>>>,
) -> profdata_status {
    call(|| {
        let (name, file) = (name.get("name")?, file.get("file")?);
        let (profiler, out) = (&present(profiler, "profiler")?.0, present(function, "function")?);
        out.write(Box::new(profdata_function(profiler.function(name, file, line))));
        Ok(())
    })
}

/// Frees a function. Null is allowed.
#[unsafe(no_mangle)]
pub extern "C" fn profdata_function_free(
    function: Option<Box<profdata_function>>,
) -> profdata_status {
    always(|| drop(function))
}

/// Counts a call, and times it until `profdata_call_end`. `open` is null if it is not timed.
#[unsafe(no_mangle)]
pub extern "C" fn profdata_function_enter(
    function: Option<&profdata_function>,
    open: Option<&mut MaybeUninit<Option<Box<profdata_call>>>>,
) -> profdata_status {
    call(|| {
        let out = present(open, "open")?.write(None);
        let entered = present(function, "function")?.0.enter();
        *out = entered.is_timed().then(|| Box::new(profdata_call(entered)));
        Ok(())
    })
}

/// Ends a call and any still open inside it, frees it, and sets `*open` to null, which is allowed.
#[unsafe(no_mangle)]
pub extern "C" fn profdata_call_end(
    open: Option<&mut Option<Box<profdata_call>>>,
) -> profdata_status {
    call(|| present(open, "open").map(|open| *open = None))
}

/// Declares a statement, which the caller owns. One that exists while coverage is on is there even
/// if it never runs. `covers_lines` says that when it runs, all its lines do.
#[unsafe(no_mangle)]
pub extern "C" fn profdata_statement_probe_new(
    profiler: Option<&profdata_profiler>,
    file: profdata_text,
    line: u32,
    column: u32,
    end_line: u32,
    end_column: u32,
    covers_lines: bool,
    statement: Option<&mut MaybeUninit<Box<profdata_statement_probe>>>,
) -> profdata_status {
    call(|| {
        let (file, span) = (file.get("file")?, Span::new((line, column), (end_line, end_column)));
        let span = if covers_lines { span.covering_lines() } else { span };
        let (profiler, out) = (&present(profiler, "profiler")?.0, present(statement, "statement")?);
        out.write(Box::new(profdata_statement_probe(profiler.statement(file, span))));
        Ok(())
    })
}

/// Frees a statement. Null is allowed.
#[unsafe(no_mangle)]
pub extern "C" fn profdata_statement_probe_free(
    statement: Option<Box<profdata_statement_probe>>,
) -> profdata_status {
    always(|| drop(statement))
}

/// The statement begins. It gets the time until another begins or resumes.
#[unsafe(no_mangle)]
pub extern "C" fn profdata_statement_probe_hit(
    statement: Option<&profdata_statement_probe>,
) -> profdata_status {
    call(|| present(statement, "statement").map(|statement| statement.0.hit()))
}

/// The statement goes on, as when a call returns into it.
#[unsafe(no_mangle)]
pub extern "C" fn profdata_statement_probe_resume(
    statement: Option<&profdata_statement_probe>,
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

/// Declares a condition, which the caller owns. `block` tells apart those of one line.
#[unsafe(no_mangle)]
pub extern "C" fn profdata_branch_new(
    profiler: Option<&profdata_profiler>,
    file: profdata_text,
    line: u32,
    block: u32,
    outcomes: u16,
    branch: Option<&mut MaybeUninit<Box<profdata_branch>>>,
) -> profdata_status {
    call(|| {
        let file = file.get("file")?;
        let (profiler, out) = (&present(profiler, "profiler")?.0, present(branch, "branch")?);
        out.write(Box::new(profdata_branch(
            profiler.branch(file, line, block, outcomes),
            outcomes,
        )));
        Ok(())
    })
}

/// Frees a condition. Null is allowed.
#[unsafe(no_mangle)]
pub extern "C" fn profdata_branch_free(branch: Option<Box<profdata_branch>>) -> profdata_status {
    always(|| drop(branch))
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
