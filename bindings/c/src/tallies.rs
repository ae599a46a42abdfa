//! The guest's opcodes and heap.

use std::mem::{MaybeUninit, take};

use profdata_core::record::{HeapType, HeapValue, OpcodeCounter};

use crate::boundary::{
    Outcome, PROFDATA_ERROR_ID, call, fail, list, present, profdata_status, profdata_text,
};
use crate::code::profdata_function;
use crate::handles::{give, in_place};
use crate::profiler::profdata_profiler;

/// Counts opcodes and their pairs for one interpreter loop, on one thread at a time.
pub struct profdata_opcode_counter(OpcodeCounter, usize);

/// A kind of value on the heap.
pub struct profdata_heap_type(HeapType);

/// A live value. All zeros is one that is freed, or that was not recorded.
#[repr(C)]
#[derive(Default)]
pub struct profdata_heap_value {
    opaque: [u64; 3],
}

impl profdata_heap_value {
    #[inline(always)]
    fn get(&mut self) -> &mut HeapValue {
        // SAFETY: a value is four integers.
        unsafe { in_place(&mut self.opaque) }
    }
}

/// Makes a counter of the opcodes with these `count` names.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn profdata_opcode_counter_new(
    profiler: Option<&profdata_profiler>,
    names: *const profdata_text,
    count: usize,
    counter: Option<&mut MaybeUninit<*mut profdata_opcode_counter>>,
) -> profdata_status {
    give(counter, || {
        // SAFETY: the caller gives `count` names.
        let names = unsafe { list(names, count, "names") }?.iter().map(|name| name.get("a name"));
        let names = names.collect::<Outcome<Vec<_>>>()?;
        Ok(profdata_opcode_counter(present(profiler, "profiler")?.0.opcodes(names), count))
    })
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

/// Declares a kind of value, such as "list".
#[unsafe(no_mangle)]
pub extern "C" fn profdata_heap_type_new(
    profiler: Option<&profdata_profiler>,
    name: profdata_text,
    heap_type: Option<&mut MaybeUninit<*mut profdata_heap_type>>,
) -> profdata_status {
    give(heap_type, || {
        Ok(profdata_heap_type(present(profiler, "profiler")?.0.heap_type(&name.get("name")?)))
    })
}

/// Charges one value to the open calls. Keep `value` with it.
#[unsafe(no_mangle)]
pub extern "C" fn profdata_heap_type_allocate(
    heap_type: Option<&profdata_heap_type>,
    bytes: usize,
    value: Option<&mut MaybeUninit<profdata_heap_value>>,
) -> profdata_status {
    call(|| {
        let value = present(value, "value")?.write(profdata_heap_value::default());
        present(heap_type, "heap_type").map(|heap_type| *value.get() = heap_type.0.allocate(bytes))
    })
}

/// The value now has this size. Growth is charged to the calls that made it.
#[unsafe(no_mangle)]
pub extern "C" fn profdata_heap_value_resize(
    value: Option<&mut profdata_heap_value>,
    bytes: usize,
) -> profdata_status {
    call(|| present(value, "value").map(|value| value.get().resize(bytes)))
}

/// The value is freed, on any thread.
#[unsafe(no_mangle)]
pub extern "C" fn profdata_heap_value_free(
    value: Option<&mut profdata_heap_value>,
) -> profdata_status {
    call(|| present(value, "value").map(|value| drop(take(value.get()))))
}
