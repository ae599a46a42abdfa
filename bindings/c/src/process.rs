//! Process statistics.

use std::ffi::c_char;
use std::sync::{Mutex, PoisonError};

use profdata_core::record::{ProcessMonitor, raw};

use crate::boundary::{call, present, profdata_status, profdata_text};
use crate::counters::{metric, profdata_merge_rule};

/// Sets one of the runtime's own process metrics, such as its collections so far.
#[unsafe(no_mangle)]
pub extern "C" fn profdata_set_process_metric(
    name: profdata_text,
    unit: profdata_text,
    rule: profdata_merge_rule,
    value: i64,
) -> profdata_status {
    call(|| metric(name, unit, rule).map(|metric| ProcessMonitor::set_metric(&metric, value)))
}

/// Writes process statistics as one line, with their changes since the last call. The line is cut
/// to fit in `size` bytes with its NUL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn profdata_process_report(
    line: *mut c_char,
    size: usize,
) -> profdata_status {
    static MONITOR: Mutex<Option<ProcessMonitor>> = Mutex::new(None);
    call(|| {
        let line = present((!line.is_null() && size > 0).then_some(line), "line")?.cast::<u8>();
        let (new, _forks) = (ProcessMonitor::new(), raw::delay_forks());
        let mut monitor = MONITOR.lock().unwrap_or_else(PoisonError::into_inner);
        let mut text = monitor.get_or_insert(new).report().to_string();
        while text.len() >= size {
            text.pop();
        }
        text.push('\0');
        // SAFETY: the caller gives `size` bytes, and the text is no longer.
        unsafe { line.copy_from_nonoverlapping(text.as_ptr(), text.len()) };
        Ok(())
    })
}
