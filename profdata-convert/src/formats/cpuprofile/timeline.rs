//! Sorts the samples by time. A file lists all node ids and then all time deltas, and a delta may
//! be negative, so both lists are buffered, bit-packed.

use hashbrown::HashMap;

use crate::error::Place;
use crate::reader::{Counted, Fault, RunBuilder};
use crate::text::Series;

/// How many samples are sorted together.
const BLOCK: usize = 1024;

/// The nanoseconds between samples.
#[derive(Default)]
pub struct Deltas {
    micros: Series,
    /// Each delta's remainder in nanoseconds. Trailing zeros are not stored.
    nanos: Series,
    /// The time of the latest sample.
    clock: i64,
    /// The earliest time in each block.
    earliest: Counted<Vec<i64>>,
    has_overflowed: bool,
}

impl Deltas {
    pub fn len(&self) -> usize {
        self.micros.len()
    }

    /// The time of the last sample.
    pub fn clock(&self) -> i64 {
        self.clock
    }

    pub fn push(&mut self, nanos: i64) {
        self.has_overflowed |= self.clock.checked_add(nanos).is_none();
        self.push_time(self.clock.wrapping_add(nanos));
    }

    /// Adds a sample by its time since 0, and not since the sample before.
    pub fn push_time(&mut self, time: i64) {
        let delta = time.wrapping_sub(std::mem::replace(&mut self.clock, time));
        self.note_earliest(time);
        if delta % 1000 != 0 {
            (self.nanos.len()..self.len()).for_each(|_| self.nanos.push(0));
            self.nanos.push(delta % 1000);
        }
        self.micros.push(delta / 1000);
    }

    /// Adds deltas of whole microseconds, each of which fits in 64 bits as nanoseconds.
    pub fn extend(&mut self, mut micros: &[i64]) {
        while !micros.is_empty() {
            let (now, later) = micros.split_at(micros.len().min(BLOCK - self.len() % BLOCK));
            let (mut clock, mut earliest, mut has_overflowed) = (self.clock, i64::MAX, false);
            for delta in now {
                let (time, overflows) = clock.overflowing_add(delta * 1000);
                (clock, earliest) = (time, earliest.min(time));
                has_overflowed |= overflows;
            }
            self.clock = clock;
            self.has_overflowed |= has_overflowed;
            self.note_earliest(earliest);
            self.micros.extend(now);
            micros = later;
        }
    }

    /// Notes a time in the block of the next sample.
    fn note_earliest(&mut self, time: i64) {
        match self.earliest.get_mut(self.micros.len() / BLOCK) {
            Some(earliest) => *earliest = time.min(*earliest),
            None => self.earliest.push(time),
        }
    }

    pub fn iter(&self) -> impl Iterator<Item = i64> {
        let nanos = self.nanos.iter().chain(std::iter::repeat(0));
        self.micros.iter().zip(nanos).map(|(micros, nanos)| micros * 1000 + nanos)
    }

    /// For each block, the earliest time after it.
    fn later_times(&self) -> Vec<i64> {
        let mut later = vec![i64::MAX; self.earliest.len()];
        for block in (1..later.len()).rev() {
            later[block - 1] = later[block].min(self.earliest[block]);
        }
        later
    }
}

/// What the samples of one node add up to.
pub struct Total {
    pub id: i64,
    pub time: i128,
    pub samples: u64,
}

/// The time and the number of samples of each id. V8 counts ids up from 1, and those need no hashing.
#[derive(Default)]
struct Sums {
    small: Counted<Vec<[u64; 2]>>,
    others: Counted<HashMap<i64, [u64; 2]>>,
}

impl Sums {
    /// Each sample lasts from its time to the next. No sum can pass the span of an `i64`.
    fn add(&mut self, ids: &[i64], times: &[i64]) {
        let small = &mut self.small[..];
        for (&id, pair) in ids.iter().zip(times.windows(2)) {
            let [time, samples] = match small.get_mut(usize::try_from(id).unwrap_or(!0)) {
                Some(sums) => sums,
                None => self.others.entry(id).or_default(),
            };
            *time += pair[1].wrapping_sub(pair[0]).cast_unsigned();
            *samples += 1;
        }
    }

    fn into_totals(self) -> Counted<Vec<Total>> {
        let mut others = Vec::from_iter(self.others);
        others.sort_unstable();
        let sampled = (0..).zip(self.small).chain(others).filter(|(_, [_, samples])| *samples > 0);
        sampled.map(|(id, [time, samples])| Total { id, time: time.into(), samples }).collect()
    }
}

/// Adds up the samples of each node, of about `nodes`. The last one lasts until `end`, if known.
pub fn totals(
    (samples, deltas): (&Series, &Deltas),
    end: Option<i128>,
    nodes: usize,
    run: &RunBuilder,
) -> Result<Counted<Vec<Total>>, Fault> {
    if deltas.has_overflowed {
        return Err(Fault::Invalid(Place::End, "the time of a sample is too large".into()));
    }
    let small = vec![[0; 2]; samples.len().min(2 * nodes)];
    let mut sums = Sums { small: small.into(), ..Sums::default() };
    let (mut samples, mut micros, mut nanos) =
        (samples.iter(), deltas.micros.iter(), deltas.nanos.iter());
    let (mut ids, mut times) = (Counted::from(Vec::new()), Counted::from(Vec::new()));
    let (mut rests, mut clock, mut sorted) = (Vec::new(), 0i64, 0);
    for later in deltas.later_times() {
        let known = times.len();
        samples.append_to(&mut ids, BLOCK);
        micros.append_to(&mut times, BLOCK);
        rests.clear();
        nanos.append_to(&mut rests, BLOCK);
        let (fractional, whole) = times[known..].split_at_mut(rests.len());
        let mut advance = |time: &mut i64, rest: &i64| {
            clock = clock.wrapping_add(*time * 1000 + rest);
            *time = clock;
        };
        fractional.iter_mut().zip(&rests).for_each(|(time, rest)| advance(time, rest));
        whole.iter_mut().for_each(|time| advance(time, &0));
        run.check_memory().map_err(|reason| Fault::Invalid(Place::End, reason))?;
        // After a long step back many samples wait, and sorting them each time would be quadratic.
        if times.len() < 2 * sorted && later != i64::MAX {
            continue;
        }
        sort_by_time(&mut times, &mut ids);
        // The last sorted sample stays buffered, since its end is the next sample's time.
        let ended = times.partition_point(|&time| time <= later).saturating_sub(1);
        sums.add(&ids[..ended], &times);
        ids.drain(..ended);
        times.drain(..ended);
        sorted = times.len();
    }
    let (Some(&id), Some(&since)) = (ids.last(), times.last()) else {
        return Ok(Counted::default());
    };
    let time = end.map_or(0, |end| (end - i128::from(since)).max(0));
    let mut totals = sums.into_totals();
    match totals.iter_mut().find(|total| total.id == id) {
        Some(total) => (total.time, total.samples) = (total.time + time, total.samples + 1),
        None => totals.push(Total { id, time, samples: 1 }),
    }
    Ok(totals)
}

/// A stable sort of both lists.
fn sort_by_time(times: &mut [i64], ids: &mut [i64]) {
    // Insertion sort first, since a sample is seldom out of place by more than one or two.
    let mut moves_left = times.len();
    let mut next = 0;
    while let Some(skipped) = times[next..].windows(2).position(|pair| pair[1] < pair[0]) {
        next += skipped + 1;
        let mut at = next;
        while at > 0 && times[at] < times[at - 1] {
            if moves_left == 0 {
                let mut samples = Vec::from_iter(times.iter().copied().zip(ids.iter().copied()));
                samples.sort_by_key(|&(time, _)| time);
                for (at, sample) in samples.into_iter().enumerate() {
                    (times[at], ids[at]) = sample;
                }
                return;
            }
            times.swap(at, at - 1);
            ids.swap(at, at - 1);
            (at, moves_left) = (at - 1, moves_left - 1);
        }
    }
}
