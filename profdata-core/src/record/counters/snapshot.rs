use std::marker::PhantomData;

use super::Declaration;
use super::table::{Scope, Table};
use crate::record::{RecordError, problem};
use crate::{CountersBuilder, ProfileData};

/// An enum made by [`counters!`](crate::counters), which alone should implement this.
pub trait CounterSet: Copy {
    #[doc(hidden)]
    fn table() -> &'static Table;
    #[doc(hidden)]
    fn index(self) -> usize;
}

/// The values of a set of counters at one moment, or over a stretch of time.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Snapshot<C> {
    values: Vec<i64>,
    set: PhantomData<C>,
}

impl<C: CounterSet> Snapshot<C> {
    fn new(values: Vec<i64>) -> Snapshot<C> {
        Snapshot { values, set: PhantomData }
    }

    #[doc(hidden)]
    pub fn of_all_threads() -> Snapshot<C> {
        let mut problems = Vec::new();
        let values = C::table().read_all(&mut problems);
        problems.into_iter().for_each(problem::report);
        Snapshot::new(values)
    }

    #[doc(hidden)]
    pub fn of_this_thread() -> Snapshot<C> {
        Snapshot::new(C::table().read_own())
    }

    #[doc(hidden)]
    pub fn of_scope<T>(work: impl FnOnce() -> T) -> (T, Snapshot<C>) {
        let scope = Scope::open(C::table());
        (work(), Snapshot::new(scope.counts()))
    }

    /// One counter's value.
    pub fn get(&self, counter: C) -> i64 {
        self.values.get(counter.index()).copied().unwrap_or(0)
    }

    /// What was counted since `earlier`. Peaks are given as they are now.
    pub fn delta_from(&self, earlier: &Snapshot<C>) -> Snapshot<C> {
        let all = self.values.iter().zip(&earlier.values).zip(C::table().peaks());
        let deltas = all
            .map(|((&now, &then), is_peak)| if is_peak { now } else { now.saturating_sub(then) });
        Snapshot::new(deltas.collect())
    }

    /// These values as a `counters` profile, with the set's ratios.
    pub fn profile(&self) -> Result<ProfileData, RecordError> {
        let Declaration { metrics, ratios } = C::table().declaration();
        let mut builder = CountersBuilder::new();
        for (metric, &value) in metrics.iter().zip(&self.values) {
            builder.add(metric, value)?;
        }
        ratios.into_iter().for_each(|ratio| builder.add_ratio(ratio));
        Ok(builder.build()?)
    }
}
