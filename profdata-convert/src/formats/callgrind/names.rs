//! Name compression: `(7) main` defines a number, and `(7)` stands for the name from then on.

use hashbrown::HashMap;

use super::number;
use crate::reader::{Counted, RunBuilder, StrId};

/// The names of one kind: objects, files and functions are numbered separately.
#[derive(Default)]
pub struct Names(Counted<HashMap<u64, (StrId, bool)>>);

impl Names {
    pub fn resolve(&mut self, text: &[u8], run: &mut RunBuilder) -> Result<StrId, String> {
        Ok(self.look_up(text, false, run)?.0)
    }

    fn look_up(
        &mut self,
        text: &[u8],
        is_nested: bool,
        run: &mut RunBuilder,
    ) -> Result<(StrId, bool), String> {
        match split_number(text) {
            None => Ok((run.string(text), is_nested)),
            Some((id, b"")) => {
                self.0.get(&id).copied().ok_or_else(|| format!("the name ({id}) is not defined"))
            }
            Some((id, name)) => {
                let name = (run.string(name), is_nested);
                self.0.insert(id, name);
                Ok(name)
            }
        }
    }

    /// As `resolve`, but Valgrind's `???` means that there is none.
    pub fn path(&mut self, text: &[u8], run: &mut RunBuilder) -> Result<StrId, String> {
        let path = self.resolve(text, run)?;
        Ok(if run.text(path) == "???" { StrId::EMPTY } else { path })
    }

    /// As `resolve`, but without the depth of recursion: `fib'2` is `fib`, and is nested.
    pub fn function(&mut self, text: &[u8], run: &mut RunBuilder) -> Result<(StrId, bool), String> {
        let is_depth_mark = |&at: &usize| text.get(at + 1).is_some_and(u8::is_ascii_digit);
        let Some(quote) = memchr::memchr_iter(b'\'', text).find(is_depth_mark) else {
            return self.look_up(text, false, run);
        };
        let (name, suffix) = (&text[..quote], &text[quote + 1..]);
        let callers = &suffix[suffix.iter().take_while(|byte| byte.is_ascii_digit()).count()..];
        // `--separate-callers` goes on as in `fib'2'main`; `f<'2'>` has a character in it.
        let is_depth = matches!(callers, [] | [b'\'', ..]) && !matches!(name, [.., b'<' | b' ']);
        if is_depth {
            self.look_up(&[name, callers].concat(), true, run)
        } else {
            self.look_up(text, false, run)
        }
    }
}

/// A name may itself start with a parenthesis, as `(below main)` does.
fn split_number(text: &[u8]) -> Option<(u64, &[u8])> {
    let text = text.strip_prefix(b"(")?;
    let close = memchr::memchr(b')', text)?;
    Some((number(&text[..close])?, text[close + 1..].trim_ascii_start()))
}
