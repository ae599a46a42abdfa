//! `drop_frames` and `keep_frames`, as `Profile.Prune` in pprof applies them.

use hashbrown::HashMap;
use regex::Regex;

use super::pattern::compile;
use crate::reader::{Counted, FrameKey, RunBuilder, StrId};

/// Where a stack ends that reaches a location with a frame to drop.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Cut {
    /// At its caller.
    Before,
    /// At the location, which has lost some inlined frames.
    After,
}

pub struct Pruner {
    drop: Regex,
    keep: Option<Regex>,
    is_dropped: Counted<HashMap<StrId, bool>>,
    /// By the location's id.
    cuts: Counted<HashMap<u64, Cut>>,
    /// Whether some frame has no name to match.
    pub met_address: bool,
}

impl Pruner {
    /// `None` if nothing is to be dropped.
    pub fn new(drop: &[u8], keep: &[u8]) -> Result<Option<Pruner>, String> {
        if drop.is_empty() {
            return Ok(None);
        }
        let keep = (!keep.is_empty()).then(|| compile(keep)).transpose()?;
        let (is_dropped, cuts) = Default::default();
        Ok(Some(Pruner { drop: compile(drop)?, keep, is_dropped, cuts, met_address: false }))
    }

    pub fn has_matched(&self) -> bool {
        !self.cuts.is_empty()
    }

    /// Notes a location, and says how many of its inlined frames go, from the leaf.
    pub fn location(&mut self, id: u64, frames: &[FrameKey], run: &RunBuilder) -> usize {
        let outermost = frames.iter().rposition(|frame| self.drops(frame, run));
        let Some(at) = outermost else { return 0 };
        let (cut, dropped) =
            if at + 1 == frames.len() { (Cut::Before, 0) } else { (Cut::After, at + 1) };
        self.cuts.insert(id, cut);
        dropped
    }

    fn drops(&mut self, frame: &FrameKey, run: &RunBuilder) -> bool {
        if frame.address != 0 {
            self.met_address = true;
            return false;
        }
        *self.is_dropped.entry(frame.name).or_insert_with(|| {
            let name = without_arguments(run.text(frame.name));
            self.drop.is_match(name) && !self.keep.as_ref().is_some_and(|keep| keep.is_match(name))
        })
    }

    /// How many of a sample's locations go, from the leaf. Matches at the root do not count, so
    /// that no stack is dropped whole.
    pub fn dropped_locations(&self, ids: &[u64]) -> usize {
        let cuts = ids.iter().map(|id| self.cuts.get(id)).enumerate().rev();
        let mut below_root = cuts.skip_while(|(_, cut)| cut.is_some());
        below_root.find_map(|(at, cut)| Some(at + usize::from(*cut? == Cut::Before))).unwrap_or(0)
    }
}

fn without_arguments(name: &str) -> &str {
    // The ELF v1 ABI of POWER puts a dot before a function's name.
    let name = name.strip_prefix('.').unwrap_or(name);
    let is_in_name = |at: usize| {
        name[at..].starts_with("(anonymous namespace)")
            || (name[..at].ends_with("operator") && name[at..].starts_with("()"))
    };
    let mut opening = name.match_indices('(').map(|(at, _)| at);
    opening.find(|&at| !is_in_name(at)).map_or(name, |at| &name[..at])
}
