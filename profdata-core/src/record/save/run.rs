//! The state of a process's run: the changes that are not written yet, and their metadata.

use std::collections::BTreeMap;
use std::io;
use std::time::{Instant, SystemTime};

use crate::model::Profile;
use crate::record::base::error::RecordError;
use crate::record::gather::Interval;
use crate::record::profiler::Profiler;
use crate::{MergeRule, Metadata, Mode, ProfileData};

pub struct RunInProgress {
    /// Made at the first save, so that `fork` need not copy it.
    pub interval: Option<Interval>,
    start: Option<i64>,
    started_at: Instant,
    gathered_at: Instant,
    /// The changes that are not in the file yet.
    pending: Vec<ProfileData>,
    /// For each mode that is already in the file: the time up to which it is saved, and a profile
    /// with no rows.
    written: BTreeMap<Mode, (Instant, ProfileData)>,
    written_producers: Vec<String>,
    /// The counters of the last save, including those that it left out as unchanged.
    written_counters: Option<ProfileData>,
}

impl RunInProgress {
    pub fn new() -> RunInProgress {
        let since_1970 = SystemTime::UNIX_EPOCH.elapsed().ok();
        RunInProgress {
            interval: None,
            start: since_1970.and_then(|time| time.as_nanos().try_into().ok()),
            started_at: Instant::now(),
            gathered_at: Instant::now(),
            pending: Vec::new(),
            written: BTreeMap::new(),
            written_producers: Vec::new(),
            written_counters: None,
        }
    }

    /// Takes in what was recorded since the last call, or at first since `baseline`.
    pub fn gather(&mut self, baseline: &Interval, problems: &mut Vec<RecordError>) {
        self.gathered_at = Instant::now();
        let interval = self.interval.get_or_insert_with(|| baseline.clone());
        for change in interval.advance(Profiler::global().instruments(), problems) {
            // Merged, so that memory does not grow with the number of saves that fail.
            let earlier = self.pending.iter_mut().rfind(|each| each.mode() == change.mode());
            match earlier
                .and_then(|earlier| Some((ProfileData::merge([&*earlier, &change]).ok()?, earlier)))
            {
                Some((both, earlier)) => *earlier = both,
                None => self.pending.push(change),
            }
        }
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
        self.pending.is_empty() && self.written.is_empty()
    }

    /// The pending profiles of modes that are not in the file yet.
    pub fn new_modes(&self) -> Vec<&ProfileData> {
        self.pending.iter().filter(|each| !self.written.contains_key(&each.mode())).collect()
    }

    /// The pending changes as records. A merge keeps only the labels that all records have, so
    /// those are repeated. The rest of `facts` is not, nor are unchanged modes and counters, unless
    /// `in_full` asks for records that can stand alone in a file that was rotated.
    pub fn records(&mut self, facts: &Metadata, in_full: bool) -> io::Result<Vec<u8>> {
        let counters = self.written_counters.as_ref().filter(|_| !in_full);
        self.pending.retain(|each| match changed_counters(each, counters) {
            Some(changed) => !changed.metrics().is_empty(),
            None if in_full || !self.written.contains_key(&each.mode()) => true,
            None => {
                each.mode().metrics_are_rows()
                    || each.raw().columns.iter().any(|values| !values.is_empty())
            }
        });
        let mut seen = Vec::new();
        for profile in &mut self.pending {
            let mode = profile.mode();
            let until = self.written.get(&mode).map(|(until, _)| *until);
            let until = if seen.contains(&mode) { Some(self.gathered_at) } else { until };
            seen.push(mode);
            let metadata = profile.metadata_mut();
            metadata.labels.set(facts.labels.iter());
            metadata.set_runs(until.is_none().into());
            metadata.set_duration(self.gathered_at - until.unwrap_or(self.started_at));
            if until.is_none()
                || in_full
                || !facts.origin.producers.iter().eq(&self.written_producers)
            {
                metadata.origin.producers.extend(facts.origin.producers.iter().cloned());
                metadata.start = self.start;
            }
        }
        let mut bytes = Vec::new();
        if !self.pending.is_empty() {
            let record = |each| changed_counters(each, counters).unwrap_or_else(|| each.clone());
            ProfileData::write_to(&Vec::from_iter(self.pending.iter().map(record)), &mut bytes)?;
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

    /// Notes that the [`RunInProgress::records`] are in the file.
    pub fn commit(&mut self) {
        for profile in self.pending.drain(..) {
            if !profile.metadata().origin.producers.is_empty() {
                self.written_producers =
                    profile.metadata().origin.producers.iter().cloned().collect();
            }
            self.written.insert(profile.mode(), (self.gathered_at, without_rows(profile.raw())));
            if profile.mode().metrics_are_rows() {
                self.written_counters = Some(profile);
            }
        }
    }
}

/// `change` with only the counters that add to what was `written`, if both declare the same ones.
fn changed_counters(change: &ProfileData, written: Option<&ProfileData>) -> Option<ProfileData> {
    let (change, written) = (change.raw(), written?.raw());
    if (change.mode, &change.metrics, &change.ratios)
        != (written.mode, &written.metrics, &written.ratios)
    {
        return None;
    }
    let kept =
        Vec::from_iter((0..change.metrics.len()).filter(|&at| match change.metrics[at].rule {
            MergeRule::Sum => change.columns[at].iter().any(|&value| value != 0),
            _ => change.columns[at] != written.columns[at],
        }));
    Some(ProfileData::from(Profile {
        mode: change.mode,
        metadata: change.metadata.clone(),
        metrics: kept.iter().map(|&at| change.metrics[at].clone()).collect(),
        ranks: kept.iter().map(|&at| change.ranks[at]).collect(),
        ratios: Vec::new(),
        keys: change.keys.clone(),
        columns: kept.iter().map(|&at| change.columns[at].clone()).collect(),
    }))
}

fn without_rows(profile: &Profile) -> ProfileData {
    let metrics = if profile.mode.metrics_are_rows() { 0 } else { profile.metrics.len() };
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
