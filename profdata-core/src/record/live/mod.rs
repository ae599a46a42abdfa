//! Bridges to other profilers, each behind a feature. `docs/live.md` is their manual.

mod cache;
#[cfg(feature = "itt")]
pub(super) mod itt;
#[cfg(any(feature = "itt", feature = "tracy"))]
mod tasks;
#[cfg(feature = "tracing")]
pub(super) mod tracing;
#[cfg(feature = "tracy")]
pub(super) mod tracy;

/// A name for C, without NUL bytes and well within the 16 bits that Tracy has for a length.
#[cfg(any(feature = "itt", feature = "tracy"))]
fn c_name(name: &str) -> std::ffi::CString {
    const MAX_CHARACTERS: usize = 1024;
    let characters = name.chars().take(MAX_CHARACTERS);
    let name = String::from_iter(characters.map(|c| if c == '\0' { '\u{fffd}' } else { c }));
    std::ffi::CString::new(name).unwrap_or_default()
}
