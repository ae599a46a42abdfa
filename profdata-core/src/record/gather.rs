//! Making profiles of what the instruments recorded.

use std::collections::BTreeMap;

use super::switch::{self, COMPILED_IN};
use super::{RecordError, instruments, problem, thread, zones};
use crate::{Merger, Mode, ProfileData};

/// All that was recorded so far on every thread: one profile for each mode that was ever on.
///
/// A zone or statement that is still running on another thread counts up to that thread's last
/// event.
pub fn profiles() -> Result<Vec<ProfileData>, RecordError> {
    problem::collecting(gather)
}

fn gather(problems: &mut Vec<RecordError>) -> Result<Vec<ProfileData>, RecordError> {
    if !COMPILED_IN {
        return Ok(Vec::new());
    }
    switch::start();
    thread::charge_elapsed_time();
    let sources = instruments::chosen(problems);
    problems.extend(zones::unknown_subsystem());

    let mut by_mode: BTreeMap<Mode, Merger> = BTreeMap::new();
    for source in sources {
        let profile = source.profile(problems)?;
        by_mode.entry(profile.mode()).or_default().add(&profile)?;
    }
    let one_run = |merger: Merger| {
        let mut profile = merger.finish()?;
        profile.metadata_mut().set_runs(1);
        Ok(profile)
    };
    by_mode.into_values().map(one_run).collect()
}

/// Gives what was recorded between one report and the next.
#[derive(Clone, Debug, Default)]
pub struct Interval {
    last: Vec<ProfileData>,
}

impl Interval {
    /// An interval that began with the program.
    pub fn new() -> Interval {
        Interval::default()
    }

    /// Like [`profiles`], since the previous call. Levels, such as the retained heap and gauges,
    /// are given as changes, and peaks as they are now.
    pub fn profiles(&mut self) -> Result<Vec<ProfileData>, RecordError> {
        problem::collecting(|problems| self.advance(problems))
    }

    pub(super) fn advance(
        &mut self,
        problems: &mut Vec<RecordError>,
    ) -> Result<Vec<ProfileData>, RecordError> {
        let now = gather(problems)?;
        let changes = now.iter().map(|profile| {
            match self.last.iter().find(|earlier| earlier.mode() == profile.mode()) {
                Some(earlier) => profile.changes_since(earlier),
                None => Ok(profile.clone()),
            }
        });
        let changes = changes.collect::<Result<_, _>>()?;
        self.last = now;
        Ok(changes)
    }
}
