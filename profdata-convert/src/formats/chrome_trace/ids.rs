//! What a trace calls its processes, threads and profiles.

use std::collections::BTreeMap;

use profdata_core::Label;
use profdata_core::raw::{Dictionary, Held, StrId};

use crate::formats::THREAD;
use crate::reader::{LabelsId, RunBuilder};
use crate::text::json::Raw;
use crate::text::whole_number;

/// A pid, and an id within that process.
pub type Scoped = [StrId; 2];

#[derive(Default)]
pub struct Ids {
    texts: Dictionary,
    thread_names: BTreeMap<Scoped, StrId>,
    held: Held,
}

impl Ids {
    pub fn scoped(&mut self, pid: Option<Raw>, id: Option<Raw>) -> Scoped {
        [pid, id].map(|raw| self.texts.string(raw.map_or(&[][..], Raw::unquoted)))
    }

    /// An id as a number, which is negative if the id is not a number itself.
    pub fn numbered(&mut self, id: &[u8]) -> i64 {
        let number = whole_number(id.strip_suffix(b".0").unwrap_or(id));
        number.unwrap_or_else(|| -1 - self.texts.string(id).index() as i64)
    }

    pub fn name_thread(&mut self, thread: Scoped, name: &[u8]) {
        if self.thread_names.insert(thread, self.texts.string(name)).is_none() {
            self.held.add(4 * size_of::<[StrId; 3]>());
        }
    }

    /// The labels of a thread's rows: its name, or else its id.
    pub fn labels(&self, thread: Scoped, run: &mut RunBuilder) -> LabelsId {
        match &self.texts.keys().strings[*self.thread_names.get(&thread).unwrap_or(&thread[1])] {
            "" => LabelsId::NONE,
            name => run.labels(&[Label::new(THREAD, name)]),
        }
    }
}
