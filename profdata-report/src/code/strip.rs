//! Takes the comments and the contents of strings out of source text.

use super::Language;

/// A line with a lone `"` for each string or part of one.
pub(super) struct Stripped {
    pub code: String,
    pub begins_in_string: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum State {
    Code,
    Comment(&'static str),
    String { end: &'static str, has_escapes: bool, is_long: bool },
}

/// An excerpt may begin inside a string, whose end would then look like a start. So there, and
/// wherever one is never closed, strings end with their line.
pub(super) fn strip(language: &Language, lines: &[&str], is_whole: bool) -> Vec<Stripped> {
    let mut state = State::Code;
    let stripped = Vec::from_iter(lines.iter().map(|line| {
        if matches!(state, State::String { is_long, .. } if !(is_long && is_whole)) {
            state = State::Code;
        }
        let text = line.trim();
        let is_in_comment = text == "*" || text.starts_with("* ") || text.starts_with("*/");
        if !is_whole && is_in_comment && state == State::Code && language.has_blocks {
            return Stripped { code: String::new(), begins_in_string: false };
        }
        strip_line(language, line, &mut state)
    }));
    match state {
        State::String { is_long: true, .. } if is_whole => strip(language, lines, false),
        _ => stripped,
    }
}

fn strip_line(language: &Language, mut rest: &str, state: &mut State) -> Stripped {
    let begins_in_string = matches!(state, State::String { .. });
    let mut code = String::from(if begins_in_string { "\"" } else { "" });
    while let Some(first) = rest.chars().next() {
        let escape = || rest.chars().take(2).map(char::len_utf8).sum();
        let mut length = first.len_utf8();
        match *state {
            State::String { has_escapes: true, .. } if first == '\\' => length = escape(),
            State::String { end, .. } | State::Comment(end) if rest.starts_with(end) => {
                (*state, length) = (State::Code, end.len());
            }
            State::String { .. } | State::Comment(_) => {}
            State::Code => {
                if let Some(opened) = opening(language, rest) {
                    (*state, length) = opened;
                    code.push(if matches!(state, State::Comment(_)) { ' ' } else { '"' });
                } else if language.line_comments.iter().any(|mark| rest.starts_with(mark)) {
                    break;
                } else {
                    // In a regular expression, an escaped bracket or quote opens nothing.
                    length = if first == '\\' { escape() } else { length };
                    code.push(first);
                }
            }
        }
        rest = &rest[length..];
    }
    Stripped { code, begins_in_string }
}

/// The comment or string that begins here, and the length of its delimiter.
fn opening(language: &Language, text: &str) -> Option<(State, usize)> {
    if let Some([start, end]) = language.block_comment.filter(|it| text.starts_with(it[0])) {
        return Some((State::Comment(end), start.len()));
    }
    let long = language.long_strings.iter().find(|it| text.starts_with(it.0));
    if let Some(&(start, end, has_escapes)) = long {
        return Some((State::String { end, has_escapes, is_long: true }, start.len()));
    }
    let is_character = || text[1..].starts_with('\\') || text.chars().nth(2) == Some('\'');
    let end = match text.as_bytes()[0] {
        b'"' => "\"",
        b'\'' if language.has_single_quotes || is_character() => "'",
        _ => return None,
    };
    Some((State::String { end, has_escapes: true, is_long: false }, 1))
}
