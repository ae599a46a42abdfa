//! Runs two commands by turns until there is a verdict.

use std::hash::{BuildHasher, RandomState};
use std::time::{Duration, Instant};

use anyhow::Result;
use profdata_core::{Pack, PackBuilder};
use profdata_report::{Check, Sequential, Verdict};

use super::{Recorder, Subject};

#[derive(Clone, Copy)]
pub struct Schedule {
    pub warm_ups: u32,
    /// A fixed number, in place of a sequential test.
    pub rounds: Option<usize>,
    pub max_time: Duration,
}

/// Each pair of rounds has both orders, and chance says which comes first. A drift of the machine
/// then falls on both sides alike, and no rhythm of it matches ours.
pub struct Rounds<'a> {
    sides: [&'a Subject; 2],
    pub count: usize,
    chance: RandomState,
    start: Instant,
    max_time: Duration,
}

impl<'a> Rounds<'a> {
    pub fn new(
        sides: [&'a Subject; 2],
        schedule: Schedule,
        recorder: &mut Recorder,
    ) -> Result<Rounds<'a>> {
        let (start, max_time) = (Instant::now(), schedule.max_time);
        recorder.progress.set_message("warming up");
        for side in sides
            .into_iter()
            .filter(|side| recorder.runs_of(side).next().is_none())
            .collect::<Vec<_>>()
        {
            (0..schedule.warm_ups).try_for_each(|_| recorder.measure(side).map(drop))?;
        }
        Ok(Rounds { sides, count: 0, chance: RandomState::new(), start, max_time })
    }

    /// Runs each side once, and says whether there is time for another round.
    pub fn run(&mut self, recorder: &mut Recorder) -> Result<bool> {
        recorder.progress.set_message(format!("round {}", self.count + 1));
        let (first, begun) =
            ((self.chance.hash_one(self.count / 2) as usize ^ self.count) % 2, Instant::now());
        [first, 1 - first].into_iter().try_for_each(|side| recorder.record(self.sides[side]))?;
        self.count += 1;
        Ok(self.start.elapsed() + begun.elapsed() <= self.max_time)
    }
}

pub fn compare(
    sides: [&Subject; 2],
    check: &Check,
    schedule: Schedule,
    recorder: &mut Recorder,
) -> Result<Verdict> {
    let (mut rounds, mut test) =
        (Rounds::new(sides, schedule, recorder)?, Sequential::new(check.clone()));
    let packs = |side, recorder: &Recorder| -> Result<Vec<Pack>> {
        let mut pack = PackBuilder::new();
        recorder.runs_of(side).try_for_each(|run| pack.add(&run.name, &run.profiles))?;
        Ok(pack.build()?)
    };
    loop {
        let has_time = rounds.run(recorder)?;
        let is_due = schedule.rounds.map_or(test.is_due(rounds.count), |all| rounds.count == all);
        if has_time && !is_due {
            continue;
        }
        let [base, head] = [packs(sides[0], recorder)?, packs(sides[1], recorder)?];
        let verdict = match schedule.rounds {
            Some(_) => Some(check.run(&base, &head)?),
            None => test.look(&base, &head, !has_time)?,
        };
        if let Some(mut verdict) = verdict {
            verdict.notes.extend((!has_time).then(|| "--max-time ended the rounds".to_owned()));
            return Ok(verdict);
        }
    }
}
