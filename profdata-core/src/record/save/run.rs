//! What a process owes to its output: the changes that are not written yet, and their metadata.

use std::collections::BTreeMap;
use std::io;
use std::time::{Instant, SystemTime};

use crate::model::Profile;
use crate::record::{Interval, RecordError};
use crate::{Merger, Metadata, Mode, ProfileData};

pub struct Run {
    /// Made at the first save, so that `fork` need not copy it.
    pub interval: Option<Interval>,
    start: Option<i64>,
    started_at: Instant,
    gathered_at: Instant,
    /// The changes that are not in the file yet.
    pending: Vec<ProfileData>,
    /// The modes whose run is counted in the file: until when, and a profile with no rows.
    written: BTreeMap<Mode, (Instant, ProfileData)>,
    written_producers: Vec<String>,
}

impl Run {
    pub fn new() -> Run {
        let since_1970 = SystemTime::UNIX_EPOCH.elapsed().ok();
        Run {
            interval: None,
            start: since_1970.and_then(|time| time.as_nanos().try_into().ok()),
            started_at: Instant::now(),
            gathered_at: Instant::now(),
            pending: Vec::new(),
            written: BTreeMap::new(),
            written_producers: Vec::new(),
        }
    }

    /// Takes in what was recorded since the last call, or at first since `baseline`.
    pub fn gather(
        &mut self,
        baseline: &Interval,
        problems: &mut Vec<RecordError>,
    ) -> Result<(), RecordError> {
        self.gathered_at = Instant::now();
        for change in self.interval.get_or_insert_with(|| baseline.clone()).advance(problems)? {
            // Merged, so that memory does not grow with the number of saves that fail.
            let earlier = self.pending.iter_mut().rfind(|each| each.mode() == change.mode());
            match earlier.and_then(|earlier| Some((merged(earlier, &change)?, earlier))) {
                Some((both, earlier)) => *earlier = both,
                None => self.pending.push(change),
            }
        }
        Ok(())
    }

    /// Makes the duration of the modes that did not change reach to the end of the run.
    pub fn end(&mut self) {
        for (mode, (_, no_rows)) in &self.written {
            if !self.pending.iter().any(|each| each.mode() == *mode) {
                self.pending.push(no_rows.clone());
            }
        }
    }

    /// Whether nothing was ever gathered.
    pub fn is_idle(&self) -> bool {
        self.pending.is_empty() && !self.has_begun()
    }

    pub fn has_begun(&self) -> bool {
        !self.written.is_empty()
    }

    /// The pending changes as records. A merge keeps only the labels that all records have, so
    /// those are repeated. The rest of `facts` is not, unless the file is new (it was rotated).
    pub fn records(&mut self, facts: &Metadata, file_is_new: bool) -> io::Result<Vec<u8>> {
        let mut seen = Vec::new();
        for profile in &mut self.pending {
            let mode = profile.mode();
            let until = self.written.get(&mode).map(|(until, _)| *until);
            let until = if seen.contains(&mode) { Some(self.gathered_at) } else { until };
            seen.push(mode);
            let metadata = profile.metadata_mut();
            metadata.labels.extend(facts.labels.clone());
            metadata.set_runs(until.is_none().into());
            metadata.set_duration(self.gathered_at - until.unwrap_or(self.started_at));
            if until.is_none() || file_is_new || !facts.producers.iter().eq(&self.written_producers)
            {
                metadata.producers.extend(facts.producers.iter().cloned());
                metadata.start = self.start;
            }
        }
        let mut bytes = Vec::new();
        if !self.pending.is_empty() {
            ProfileData::write_to(&self.pending, &mut bytes)?;
        }
        Ok(bytes)
    }

    /// The one record of a run that recorded nothing.
    pub fn idle_record(&mut self, facts: &Metadata) -> io::Result<Vec<u8>> {
        self.pending.push(ProfileData::none());
        let record = self.records(facts, true);
        self.pending.clear();
        record
    }

    /// Notes that the [`Run::records`] are in the file.
    pub fn commit(&mut self) {
        for profile in self.pending.drain(..) {
            if !profile.metadata().producers.is_empty() {
                self.written_producers = profile.metadata().producers.iter().cloned().collect();
            }
            self.written.insert(profile.mode(), (self.gathered_at, without_rows(profile.raw())));
        }
    }
}

fn merged(first: &ProfileData, second: &ProfileData) -> Option<ProfileData> {
    let mut merger = Merger::new();
    merger.add(first).ok()?;
    merger.add(second).ok()?;
    merger.finish().ok()
}

fn without_rows(profile: &Profile) -> ProfileData {
    let metrics = if profile.mode == Mode::Counters { 0 } else { profile.metrics.len() };
    ProfileData::from(Profile {
        mode: profile.mode,
        metadata: Metadata { labels: profile.metadata.labels.clone(), ..Metadata::default() },
        metrics: profile.metrics[..metrics].to_vec(),
        ranks: profile.ranks[..metrics].to_vec(),
        ratios: Vec::new(),
        keys: Default::default(),
        columns: vec![Vec::new(); metrics],
    })
}
