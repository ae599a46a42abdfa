use super::Draft;
use crate::{BuildError, Metric, Mode, ProfileData, Ratio};

/// Builds a `counters` profile.
///
/// ```
/// # use profdata_core::{CountersBuilder, Metric, Ratio, Unit};
/// let mut counters = CountersBuilder::new();
/// counters.add(&Metric::new("hits", Unit::COUNT), 3)?;
/// counters.add(&Metric::new("misses", Unit::COUNT), 1)?;
/// counters.add_ratio(Ratio::new("hit rate", ["hits"], ["hits", "misses"]).in_percent());
/// let profile = counters.build()?;
/// assert_eq!(profile.ratio_value(&profile.ratios()[0]), Some(0.75));
/// # Ok::<(), profdata_core::Error>(())
/// ```
#[derive(Debug)]
pub struct CountersBuilder(Draft);

impl Default for CountersBuilder {
    fn default() -> CountersBuilder {
        CountersBuilder(Draft::new(Mode::Counters))
    }
}

impl CountersBuilder {
    /// A builder with no counters.
    pub fn new() -> CountersBuilder {
        CountersBuilder::default()
    }

    /// Merges a value into a counter, by the counter's rule.
    ///
    /// # Errors
    ///
    /// [`BuildError::DuplicateMetric`] if a different counter has this name.
    pub fn add(&mut self, counter: &Metric, value: i64) -> Result<(), BuildError> {
        let mut run = self.0.run();
        let (row, metric) = (run.table_row("", ""), run.metric(counter));
        if run.metrics().nth(metric.0) != Some(counter) {
            return Err(BuildError::DuplicateMetric { name: counter.name.clone() });
        }
        run.add(row, metric, value);
        Ok(())
    }

    /// Declares a figure that reports derive from the counters.
    pub fn add_ratio(&mut self, ratio: Ratio) {
        self.0.run().add_ratio(ratio);
    }

    /// Leaves out the ratios that need a counter which was not added.
    pub(crate) fn add_ratios_of_known_counters(&mut self, ratios: Vec<Ratio>) {
        for ratio in ratios {
            let mut names = ratio.numerator.iter().chain(&ratio.denominator);
            if names.all(|name| self.0.tally.find_column(name).is_some()) {
                self.add_ratio(ratio);
            }
        }
    }

    /// The profile of what was added so far.
    ///
    /// # Errors
    ///
    /// [`BuildError::Overflow`] if a sum does not fit in an `i64`.
    pub fn build(&self) -> Result<ProfileData, BuildError> {
        self.0.build()
    }
}
