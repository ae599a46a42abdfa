//! What a trace calls its processes, threads and profiles.

use std::collections::BTreeMap;

use crate::formats::thread_labels;
use crate::reader::{Counted, Interner, LabelsId, RunBuilder, StrId};
use crate::text::json::Raw;
use crate::text::whole_number;

/// A pid, and an id within that process.
pub type Scoped = [StrId; 2];

#[derive(Default)]
pub struct Ids {
    texts: Interner,
    /// The last pid and id as they were written. Most events repeat those of the one before.
    latest: [(Vec<u8>, StrId); 2],
    thread_names: Counted<BTreeMap<Scoped, StrId>>,
}

impl Ids {
    pub fn scoped(&mut self, pid: Option<Raw>, id: Option<Raw>) -> Scoped {
        [(0, pid), (1, id)].map(|(at, raw)| {
            let Some(raw) = raw else { return StrId::EMPTY };
            let (text, known) = &mut self.latest[at];
            if !text.iter().eq(raw.0) {
                raw.0.clone_into(text);
                *known = self.texts.string(raw.id());
            }
            *known
        })
    }

    /// An id as a number, which is negative if the id is not a number itself.
    pub fn numbered(&mut self, id: &[u8]) -> i64 {
        // The keys of `stackFrames` are strings, in which Python spells a float as `7.0`.
        let number = whole_number(id.strip_suffix(b".0").unwrap_or(id));
        number.unwrap_or_else(|| -1 - self.texts.string(id).index() as i64)
    }

    pub fn name_thread(&mut self, thread: Scoped, name: &[u8]) {
        self.thread_names.insert(thread, self.texts.string(name));
    }

    /// The labels of a thread's rows: its name, or else its id.
    pub fn labels(&self, thread: Scoped, run: &mut RunBuilder) -> LabelsId {
        let name = *self.thread_names.get(&thread).unwrap_or(&thread[1]);
        thread_labels(&self.texts[name], run)
    }
}
