use std::fmt::{self, Display, Write};
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use super::{Recorder, with_recorder};
use crate::limits::MAX_NOTE_BYTES;
use crate::record::runtime::backend::backends;
use crate::record::store::ledger::Entry;

/// Ends a note that is cut short, and stands for the notes past the limit.
const MORE: &str = "…";

/// The text is formatted outside the recorder, and only if it is wanted.
pub fn add_note(store: u64, text: &dyn Display) {
    let room = |it: &mut Recorder| {
        let limit = it.store.note_limit.load(Relaxed);
        it.stack.open.last().filter(|open| open.notes < limit).map(|_| limit)
    };
    if let Some(limit) = with_recorder(store, 0, room).flatten() {
        let mut short = Short(String::new());
        _ = write!(short, "{text}");
        with_recorder(store, 0, |recorder| recorder.note(&short.0, limit.into()));
    }
}

/// Stops the formatting once the text is long enough.
struct Short(String);

impl Write for Short {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        for c in text.chars() {
            if self.0.len() + c.len_utf8() > MAX_NOTE_BYTES {
                self.0.push_str(if self.0.ends_with(MORE) { "" } else { MORE });
                return Err(fmt::Error);
            }
            self.0.push(c);
        }
        Ok(())
    }
}

impl Recorder {
    fn note(&mut self, text: &str, limit: usize) {
        let path = self.path();
        let known = self.notes.entry(path).or_default();
        let find = |text: &str| known.iter().find(|(kept, _)| **kept == *text).map(|note| note.1);
        let kept = if known.len() < limit || find(text).is_some() { text } else { MORE };
        let cells = find(kept).unwrap_or_else(|| {
            let text = Arc::<str>::from(kept);
            let cells = self.publish(Entry::Zone { path, note: Some(text.clone()) });
            self.notes.entry(path).or_default().push((text, cells));
            cells
        });
        let now = self.ticks();
        self.charge_zone(now);
        let Some(open) = self.stack.open.last_mut() else { return };
        (self.zone_cells, open.cells, open.notes) = (cells, cells, open.notes + 1);
        let tokens = &self.stack.tokens[self.stack.tokens.len() - usize::from(open.backends)..];
        backends().zip(tokens).for_each(|(backend, &token)| backend.note(token, text));
    }
}
