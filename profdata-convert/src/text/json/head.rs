//! The keys by which a JSON format is recognised.

/// A key near the start of an input.
pub struct HeadKey<'a> {
    /// The key in the outermost object that this one is or is under. Empty in an outermost array.
    pub top: &'a [u8],
    /// The number of objects and arrays around it.
    pub depth: usize,
    pub name: &'a [u8],
}

/// The keys at the start of an input, if it begins like JSON.
pub fn head_keys(head: &[u8]) -> impl Iterator<Item = HeadKey<'_>> {
    let head = head.trim_ascii_start();
    let opens = |mark: &[u8], then: &[u8]| {
        head.strip_prefix(mark).is_some_and(|rest| rest.trim_ascii_start().starts_with(then))
    };
    let head = if opens(b"{", b"\"") || opens(b"[", b"{") { head } else { &[] };
    let (mut at, mut depth) = (0, 0usize);
    let (mut top, mut name): (&[u8], &[u8]) = (&[], &[]);
    std::iter::from_fn(move || {
        loop {
            at += 1;
            match head.get(at - 1)? {
                b'{' | b'[' => depth += 1,
                b'}' | b']' => depth = depth.saturating_sub(1),
                b'"' => {
                    let start = at;
                    while *head.get(at)? != b'"' {
                        at += if head[at] == b'\\' { 2 } else { 1 };
                    }
                    name = &head[start..at];
                    at += 1;
                }
                b':' => {
                    top = if depth == 1 { name } else { top };
                    return Some(HeadKey { top, depth, name });
                }
                _ => {}
            }
        }
    })
}
