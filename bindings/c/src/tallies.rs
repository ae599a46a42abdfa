//! The counters, opcodes and heap of one profiler.

use std::mem::MaybeUninit;

use profdata_core::record::{Counter, HeapType, HeapValue, OpcodeCounter};

use crate::boundary::{
    Outcome, PROFDATA_ERROR_ID, always, call, fail, list, present, profdata_status, profdata_text,
};
use crate::code::profdata_function;
use crate::counters::{metric, profdata_merge_rule};
use crate::profiler::profdata_profiler;

/// A counter of one profiler.
pub struct profdata_profiler_counter(Counter);

/// Counts opcodes and their pairs for one interpreter loop, on one thread at a time.
pub struct profdata_opcode_counter(OpcodeCounter, usize);

/// A kind of value on the heap.
pub struct profdata_heap_type(HeapType);

/// A live value, which one thread uses at a time.
pub struct profdata_heap_value(HeapValue);

/// Declares a counter, which the caller owns. `group` may be "".
#[unsafe(no_mangle)]
pub extern "C" fn profdata_profiler_counter_new(
    profiler: Option<&profdata_profiler>,
    name: profdata_text,
    group: profdata_text,
    unit: profdata_text,
    rule: profdata_merge_rule,
    counter: Option<&mut MaybeUninit<Box<profdata_profiler_counter>>>,
) -> profdata_status {
    call(|| {
        let metric = metric(name, unit, rule)?.with_group(group.get("group")?);
        let (profiler, out) = (&present(profiler, "profiler")?.0, present(counter, "counter")?);
        out.write(Box::new(profdata_profiler_counter(profiler.counter(&metric))));
        Ok(())
    })
}

/// Frees a counter, whose count stays. Null is allowed.
#[unsafe(no_mangle)]
pub extern "C" fn profdata_profiler_counter_free(
    counter: Option<Box<profdata_profiler_counter>>,
) -> profdata_status {
    always(|| drop(counter))
}

/// Adds `amount`, or by the rule `PROFDATA_MERGE_MAX` keeps the largest.
#[unsafe(no_mangle)]
pub extern "C" fn profdata_profiler_counter_add(
    counter: Option<&profdata_profiler_counter>,
    amount: u64,
) -> profdata_status {
    call(|| present(counter, "counter").map(|counter| counter.0.add(amount)))
}

/// Makes a counter, which the caller owns, of the opcodes with these `count` names.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn profdata_opcode_counter_new(
    profiler: Option<&profdata_profiler>,
    names: *const profdata_text,
    count: usize,
    counter: Option<&mut MaybeUninit<Box<profdata_opcode_counter>>>,
) -> profdata_status {
    call(|| {
        // SAFETY: the caller gives `count` names.
        let names = unsafe { list(names, count, "names") }?.iter().map(|name| name.get("a name"));
        let names = names.collect::<Outcome<Vec<_>>>()?;
        let (profiler, out) = (&present(profiler, "profiler")?.0, present(counter, "counter")?);
        out.write(Box::new(profdata_opcode_counter(profiler.opcodes(names), count)));
        Ok(())
    })
}

/// Frees a counter of opcodes, whose counts stay. Null is allowed.
#[unsafe(no_mangle)]
pub extern "C" fn profdata_opcode_counter_free(
    counter: Option<Box<profdata_opcode_counter>>,
) -> profdata_status {
    always(|| drop(counter))
}

/// Counts one execution as `weight`: 1, or such as its cycles.
#[unsafe(no_mangle)]
pub extern "C" fn profdata_opcode_counter_record_weighted(
    counter: Option<&mut profdata_opcode_counter>,
    opcode: usize,
    weight: u64,
) -> profdata_status {
    call(|| {
        let profdata_opcode_counter(counter, opcodes) = present(counter, "counter")?;
        if opcode >= *opcodes {
            return Err(fail(PROFDATA_ERROR_ID, format_args!("opcode {opcode} has no name")));
        }
        counter.record_weighted(opcode, weight);
        Ok(())
    })
}

/// Counts the opcodes that follow under this function's name.
#[unsafe(no_mangle)]
pub extern "C" fn profdata_opcode_counter_set_function(
    counter: Option<&mut profdata_opcode_counter>,
    function: Option<&profdata_function>,
) -> profdata_status {
    call(|| {
        present(counter, "counter")?.0.set_function(&present(function, "function")?.0);
        Ok(())
    })
}

/// Keeps the next opcode from pairing with the last, as between two programs.
#[unsafe(no_mangle)]
pub extern "C" fn profdata_opcode_counter_break_sequence(
    counter: Option<&mut profdata_opcode_counter>,
) -> profdata_status {
    call(|| present(counter, "counter").map(|counter| counter.0.break_sequence()))
}

/// Declares a kind of value, such as "list", which the caller owns.
#[unsafe(no_mangle)]
pub extern "C" fn profdata_heap_type_new(
    profiler: Option<&profdata_profiler>,
    name: profdata_text,
    heap_type: Option<&mut MaybeUninit<Box<profdata_heap_type>>>,
) -> profdata_status {
    call(|| {
        let name = name.get("name")?;
        let (profiler, out) = (&present(profiler, "profiler")?.0, present(heap_type, "heap_type")?);
        out.write(Box::new(profdata_heap_type(profiler.heap_type(name))));
        Ok(())
    })
}

/// Frees a kind of value. Null is allowed.
#[unsafe(no_mangle)]
pub extern "C" fn profdata_heap_type_free(
    heap_type: Option<Box<profdata_heap_type>>,
) -> profdata_status {
    always(|| drop(heap_type))
}

/// Charges one value to the open calls. Keep `value` with it; it is null if it is not recorded.
#[unsafe(no_mangle)]
pub extern "C" fn profdata_heap_type_allocate(
    heap_type: Option<&profdata_heap_type>,
    bytes: usize,
    value: Option<&mut MaybeUninit<Option<Box<profdata_heap_value>>>>,
) -> profdata_status {
    call(|| {
        let out = present(value, "value")?.write(None);
        let allocated = present(heap_type, "heap_type")?.0.allocate(bytes);
        *out = allocated.is_recorded().then(|| Box::new(profdata_heap_value(allocated)));
        Ok(())
    })
}

/// The value now has this size. Growth is charged to the calls that made it. Null is allowed.
#[unsafe(no_mangle)]
pub extern "C" fn profdata_heap_value_resize(
    value: Option<&mut profdata_heap_value>,
    bytes: usize,
) -> profdata_status {
    always(|| value.into_iter().for_each(|value| value.0.resize(bytes)))
}

/// The value is freed. Null is allowed.
#[unsafe(no_mangle)]
pub extern "C" fn profdata_heap_value_free(
    value: Option<Box<profdata_heap_value>>,
) -> profdata_status {
    always(|| drop(value))
}
