//! A name is stored once and may be shown thousands of times, so pictures and call paths cut it.

use std::borrow::Cow;

const KEPT_BYTES_AT_EACH_END: usize = 2048;

/// The name, or its two ends if it is longer than anyone reads.
pub fn shortened(name: &str) -> Cow<'_, str> {
    if name.len() <= 2 * KEPT_BYTES_AT_EACH_END {
        return Cow::Borrowed(name);
    }
    let boundary = |at: usize| (0..=at).rfind(|&at| name.is_char_boundary(at)).unwrap_or(0);
    let (from, to) =
        (boundary(KEPT_BYTES_AT_EACH_END), boundary(name.len() - KEPT_BYTES_AT_EACH_END));
    Cow::Owned(format!("{}…({} bytes)…{}", &name[..from], to - from, &name[to..]))
}
