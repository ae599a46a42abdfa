//! Frames whose text has a place in the source.

/// A frame's function, file and line. The line is 0 if there is none.
#[derive(PartialEq)]
pub struct Located<'t> {
    pub name: &'t str,
    pub file: &'t str,
    pub line: u32,
}

/// A quick test that all of [`parse`]'s forms pass, and nearly no other name.
#[inline(always)]
pub fn may_have_place(text: &[u8]) -> bool {
    let text = text.strip_suffix(b")").unwrap_or(text);
    let digits = text.iter().rev().take_while(|byte| byte.is_ascii_digit()).count();
    matches!(
        (&text[..text.len() - digits], digits),
        ([.., b':'], 1..) | ([.., b'.', b'p', b'y'], 0)
    )
}

/// Reads py-spy's `name (file:line)` or `name (file.py)`, rbspy's `name - file:line`, and
/// `file.py:name:line` from Python's own sampler and Austin.
pub fn parse(text: &str) -> Option<Located<'_>> {
    let numbered = |place: &'_ str| {
        let (rest, line) = place.rsplit_once(':')?;
        Some((rest.len(), line.parse().ok()?))
    };
    let (name, file, line) = if let Some(call) = text.strip_suffix(')') {
        let (name, place) = call.split_once(" (")?;
        let (end, line) = numbered(place).or(place.ends_with(".py").then_some((place.len(), 0)))?;
        (name, &place[..end], line)
    } else {
        let (end, line) = numbered(text)?;
        let python = || {
            let (file, name) = text[..end].rsplit_once(':')?;
            (file.ends_with(".py") || file.starts_with('<')).then_some((name, file))
        };
        let (name, file) = text[..end].split_once(" - ").or_else(python)?;
        (name, file, line)
    };
    // A second number would be a column, and the place then that of the function's start.
    let is_file = file.contains(['.', '/', '\\', '<']) && numbered(file).is_none();
    (is_file && !name.is_empty()).then_some(Located { name, file, line })
}
