//! What every call does at the boundary: checking pointers and text, and reporting errors.

use std::borrow::Cow;
use std::cell::RefCell;
use std::ffi::{CStr, CString, c_char};
use std::fmt::Display;
use std::panic::{AssertUnwindSafe, catch_unwind};

/// What a call returns: `PROFDATA_OK`, or an error that `profdata_last_error` explains. A later
/// release may have more kinds of error.
pub type profdata_status = i32;

/// The call worked.
pub const PROFDATA_OK: profdata_status = 0;
/// A pointer is null.
pub const PROFDATA_ERROR_NULL: profdata_status = 1;
/// An id was not given out for this kind of thing, or a number is out of range.
pub const PROFDATA_ERROR_ID: profdata_status = 2;
/// A path is not UTF-8.
pub const PROFDATA_ERROR_TEXT: profdata_status = 3;
/// The arguments are well formed, and what they ask for cannot be done.
pub const PROFDATA_ERROR_FAILED: profdata_status = 4;
/// The library has a bug.
pub const PROFDATA_ERROR_INTERNAL: profdata_status = 5;

pub type Outcome<T = ()> = Result<T, profdata_status>;

thread_local!(static LAST_ERROR: RefCell<CString> = RefCell::default());

pub fn c_string(text: impl Display) -> CString {
    CString::new(text.to_string().replace('\0', "\\0")).unwrap_or_default()
}

#[cold]
pub fn fail(status: profdata_status, message: impl Display) -> profdata_status {
    _ = LAST_ERROR.try_with(|last| last.replace(c_string(message)));
    status
}

pub fn failed(error: impl Display) -> profdata_status {
    fail(PROFDATA_ERROR_FAILED, error)
}

/// Runs the body of a call, so that no panic leaves it.
#[inline(always)]
pub fn call(body: impl FnOnce() -> Outcome) -> profdata_status {
    match catch_unwind(AssertUnwindSafe(body)) {
        Ok(outcome) => outcome.err().unwrap_or(PROFDATA_OK),
        Err(_) => fail(PROFDATA_ERROR_INTERNAL, "profdata panicked"),
    }
}

/// Like [`call`], for a body that cannot fail.
#[inline(always)]
pub fn always(body: impl FnOnce()) -> profdata_status {
    call(|| {
        body();
        Ok(())
    })
}

/// The message of this thread's last error, or "". It is valid until the thread's next call.
#[unsafe(no_mangle)]
pub extern "C" fn profdata_last_error() -> *const c_char {
    LAST_ERROR.try_with(|last| last.borrow().as_ptr()).unwrap_or(c"".as_ptr())
}

#[inline(always)]
pub fn present<T>(pointer: Option<T>, name: &str) -> Outcome<T> {
    pointer.ok_or_else(|| fail(PROFDATA_ERROR_NULL, format_args!("{name} is null")))
}

/// Text that ends in NUL. In a name, bytes that are not UTF-8 become U+FFFD.
#[repr(transparent)]
#[derive(Clone, Copy)]
pub struct profdata_text(*const c_char);

impl profdata_text {
    fn bytes(&self) -> Option<&CStr> {
        // SAFETY: only C makes one, and it is not null, so it is a C string for this call.
        (!self.0.is_null()).then(|| unsafe { CStr::from_ptr(self.0) })
    }

    pub fn get(&self, name: &str) -> Outcome<Cow<'_, str>> {
        present(self.bytes(), name).map(CStr::to_string_lossy)
    }

    pub fn or_empty(&self) -> Cow<'_, str> {
        self.bytes().unwrap_or_default().to_string_lossy()
    }

    pub fn path(&self) -> Outcome<&str> {
        let text = present(self.bytes(), "path")?.to_str();
        text.map_err(|_| fail(PROFDATA_ERROR_TEXT, "path is not UTF-8"))
    }
}

/// # Safety
/// `items` is null, or points to `count` items that outlive the result.
pub unsafe fn list<'a, T>(items: *const T, count: usize, name: &str) -> Outcome<&'a [T]> {
    let items = present((!items.is_null()).then_some(items), name)?;
    // SAFETY: it is not null, so this function's condition holds.
    Ok(unsafe { std::slice::from_raw_parts(items, count) })
}
