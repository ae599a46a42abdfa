use std::fmt::{self, Display, Write};
use std::sync::atomic::{AtomicU16, Ordering::Relaxed};

use crate::limits::MAX_NOTE_BYTES;
use crate::record::RecordError;
use crate::record::backend::backends;
use crate::record::ledger::Entry;
use crate::record::profiler::{Profiler, with_recorder_of};
use crate::record::switch::{self, ZONES};
use crate::record::thread::{Cells, Recorder};

/// Ends a note that is cut short, and stands for the notes past the limit.
const MORE: &str = "…";

static LIMIT: AtomicU16 = AtomicU16::new(10);

/// Sets how many notes are kept: different ones for each stack of zones, and in all for one
/// opening of a zone. It is 10 at first, or `PROFDATA_NOTE_LIMIT`.
pub fn set_note_limit(notes: u16) {
    switch::start();
    LIMIT.store(notes, Relaxed);
}

pub(super) fn read_environment() -> Result<(), RecordError> {
    let variable = "PROFDATA_NOTE_LIMIT";
    if let Some(value) = switch::variable(variable) {
        let limit =
            value.parse::<u64>().map_err(|_| RecordError::BadVariable { variable, value })?;
        LIMIT.store(limit.try_into().unwrap_or(u16::MAX), Relaxed);
    }
    Ok(())
}

/// Says what the innermost open zone is working on. The zone's self time from here on has the
/// label `note` in `time-flame`. The text is formatted only if a zone is being recorded.
#[inline(always)]
pub fn note(text: impl Display) {
    if switch::is_on(ZONES) {
        add(None, &text);
    }
}

pub(in crate::record) fn add(profiler: Option<&Profiler>, text: &dyn Display) {
    let limit = LIMIT.load(Relaxed);
    let is_wanted =
        |recorder: &mut Recorder| recorder.stack.open.last().is_some_and(|open| open.notes < limit);
    if with_recorder_of(profiler, 0, is_wanted) == Some(true) {
        let mut short = Short(String::new());
        _ = write!(short, "{text}");
        with_recorder_of(profiler, 0, |recorder| recorder.note(&short.0, limit.into()));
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
        let find = |text: &str| known.iter().find(|(kept, _)| *kept == text).map(|note| note.1);
        let kept = if known.len() < limit || find(text).is_some() { text } else { MORE };
        let cells = find(kept).unwrap_or_else(|| {
            let text = self.store.keep_text(kept);
            let cells =
                self.publish(Cells::new, |cells| Entry::Zone { path, note: Some(text), cells });
            self.notes.entry(path).or_default().push((text, cells));
            cells
        });
        self.charge_zone(self.clock.ticks());
        let Some(open) = self.stack.open.last_mut() else { return };
        (self.zone_cells, open.cells, open.notes) = (cells, cells, open.notes + 1);
        let tokens = &self.stack.tokens[self.stack.tokens.len() - usize::from(open.backends)..];
        backends().zip(tokens).for_each(|(backend, &token)| backend.note(token, text));
    }
}
