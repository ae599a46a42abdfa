use std::marker::PhantomData;

use super::Declaration;
use super::table::{Scope, Table};
use crate::record::base::error::RecordError;
use crate::record::base::problem;
use crate::{CountersBuilder, MergeRule, ProfileData};

/// An enum made by [`counters!`](crate::counters).
#[allow(missing_docs)]
pub trait Counters: Copy {
    fn table() -> &'static Table;
    fn index(self) -> usize;
}

/// The counts of all threads.
pub fn snapshot<C: Counters>() -> Snapshot<C> {
    Snapshot::new(problem::collecting(|problems| C::table().read_all(problems)))
}

/// The counts of this thread.
pub fn thread_snapshot<C: Counters>() -> Snapshot<C> {
    Snapshot::new(C::table().read_own())
}

/// What this thread counts in `work`.
pub fn with_scope<C: Counters, T>(work: impl FnOnce() -> T) -> (T, Snapshot<C>) {
    let scope = Scope::open(C::table());
    (work(), Snapshot::new(scope.counts()))
}

/// The values of a set of counters at one moment, or over a stretch of time.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Snapshot<C> {
    /// `None` for a minimum of no values.
    values: Vec<Option<i64>>,
    set: PhantomData<C>,
}

impl<C: Counters> Snapshot<C> {
    fn new(values: Vec<Option<i64>>) -> Snapshot<C> {
        Snapshot { values, set: PhantomData }
    }

    /// One counter's value. A minimum that was given no value is 0.
    pub fn get(&self, counter: C) -> i64 {
        self.values.get(counter.index()).copied().flatten().unwrap_or(0)
    }

    /// What was counted since `earlier`. Peaks and minimums are given as they are now.
    pub fn delta_from(&self, earlier: &Snapshot<C>) -> Snapshot<C> {
        let all = self.values.iter().zip(&earlier.values).zip(C::table().rules());
        let deltas = all.map(|((&now, &then), rule)| match rule {
            MergeRule::Sum => Some(now?.saturating_sub(then?)),
            _ => now,
        });
        Snapshot::new(deltas.collect())
    }

    /// These values as a `counters` profile, with the set's ratios.
    ///
    /// # Errors
    ///
    /// [`RecordError::Profile`] if two different counters have one name.
    pub fn profile(&self) -> Result<ProfileData, RecordError> {
        let Declaration { metrics, ratios } = C::table().declaration();
        let mut builder = CountersBuilder::new();
        for (metric, &value) in metrics.iter().zip(&self.values) {
            value.map_or(Ok(()), |value| builder.add(metric, value))?;
        }
        builder.add_ratios_of_known_counters(ratios);
        Ok(builder.build()?)
    }
}
