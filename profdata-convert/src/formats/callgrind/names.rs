//! Name compression: `(7) main` defines a number, and `(7)` stands for the name from then on.

use hashbrown::HashMap;
use profdata_core::raw::{Dictionary, Held, StrId};

use super::number;

/// The names of one kind: objects, files and functions are numbered separately.
#[derive(Default)]
pub struct Names(HashMap<u64, StrId>, Held);

impl Names {
    pub fn resolve(&mut self, text: &[u8], dictionary: &mut Dictionary) -> Result<StrId, String> {
        match split_number(text) {
            None => Ok(dictionary.string(text)),
            Some((id, b"")) => {
                self.0.get(&id).copied().ok_or_else(|| format!("the name ({id}) is not defined"))
            }
            Some((id, name)) => {
                let name = dictionary.string(name);
                self.0.insert(id, name);
                self.1.set(self.0.allocation_size());
                Ok(name)
            }
        }
    }

    /// As `resolve`, but Valgrind's `???` means that there is none.
    pub fn path(&mut self, text: &[u8], dictionary: &mut Dictionary) -> Result<StrId, String> {
        let path = self.resolve(text, dictionary)?;
        Ok(if &dictionary.keys().strings[path] == "???" { StrId(0) } else { path })
    }

    /// As `resolve`, but without the depth of recursion: `fib'2` is `fib`.
    pub fn function(&mut self, text: &[u8], dictionary: &mut Dictionary) -> Result<StrId, String> {
        let is_depth_mark = |&at: &usize| text.get(at + 1).is_some_and(u8::is_ascii_digit);
        let Some(quote) = memchr::memchr_iter(b'\'', text).find(is_depth_mark) else {
            return self.resolve(text, dictionary);
        };
        let (name, suffix) = (&text[..quote], &text[quote + 1..]);
        let callers = &suffix[suffix.iter().take_while(|byte| byte.is_ascii_digit()).count()..];
        // `--separate-callers` goes on as in `fib'2'main`; `f<'2'>` has a character in it.
        let is_depth = matches!(callers, [] | [b'\'', ..]) && !matches!(name, [.., b'<' | b' ']);
        if is_depth {
            self.resolve(&[name, callers].concat(), dictionary)
        } else {
            self.resolve(text, dictionary)
        }
    }
}

/// A name may itself start with a parenthesis, as `(below main)` does.
fn split_number(text: &[u8]) -> Option<(u64, &[u8])> {
    let text = text.strip_prefix(b"(")?;
    let close = memchr::memchr(b')', text)?;
    Some((number(&text[..close])?, text[close + 1..].trim_ascii_start()))
}
