//! Pairs the profiles of two sides, or says why they cannot be compared.

use profdata_core::{Metric, Mode, ProfileData};

use crate::Error;

/// A metric that both sides have, in the finer of their units.
#[derive(Clone, Copy, Debug)]
pub(crate) struct SharedMetric<'a> {
    pub metric: &'a Metric,
    /// For each side: the metric's index, unless that side lacks the counter, and the factor that
    /// converts its values to the shared unit.
    pub sides: [(Option<usize>, i128); 2],
}

impl<'a> SharedMetric<'a> {
    /// The metric of this name, if both sides have it with one meaning.
    pub(crate) fn named(profiles: [&'a ProfileData; 2], name: &str) -> Option<Self> {
        let [base, head] = profiles.map(|profile| profile.metric_index(name));
        SharedMetric::new(profiles, [Some(base?), Some(head?)])
    }

    /// `None` if the sides' metrics of this name mean different things.
    fn new(profiles: [&'a ProfileData; 2], positions: [Option<usize>; 2]) -> Option<Self> {
        let metrics = [0, 1].map(|side| positions[side].map(|at| &profiles[side].metrics()[at]));
        let [base, head] = [metrics[0].or(metrics[1])?, metrics[1].or(metrics[0])?];
        let finer = if base.unit().factor_to(head.unit()).is_some() { head } else { base };
        let factors = [base.unit().factor_to(finer.unit())?, head.unit().factor_to(finer.unit())?];
        let sides = [0, 1].map(|side| (positions[side], factors[side]));
        (base.rule() == head.rule()).then_some(SharedMetric { metric: finer, sides })
    }
}

/// The two sides' profiles of one mode.
#[derive(Clone, Debug)]
pub(crate) struct Sides<'a> {
    pub profiles: [&'a ProfileData; 2],
    /// The metrics to compare: every counter, or else the default metric alone.
    pub metrics: Vec<SharedMetric<'a>>,
}

impl<'a> Sides<'a> {
    pub(crate) fn pair(
        base: &[&'a ProfileData],
        head: &[&'a ProfileData],
    ) -> Result<Vec<Sides<'a>>, Error> {
        let modes = |side: &[&ProfileData]| Vec::from_iter(side.iter().map(|each| each.mode()));
        if modes(base) != modes(head) {
            return Err(Error::DifferentModes { base: modes(base), head: modes(head) });
        }
        // Zero is a value if a recording ran. A head that took no time at all did not work.
        let has_run = |it: &ProfileData| it.metadata().duration().is_some_and(|it| !it.is_zero());
        let is_base =
            |it: &&ProfileData| !is_empty(it) || has_run(it) || !it.raw().keys.rows.is_empty();
        let is_head = |it: &&ProfileData| !is_empty(it) || has_run(it) && !measures_time(it);
        for (side, is_valid) in
            [("base", base.iter().any(is_base)), ("head", head.iter().any(is_head))]
        {
            if !is_valid {
                return Err(Error::EmptySide { side });
            }
        }
        let pairs = base.iter().zip(head).filter(|(base, _)| base.mode() != Mode::None);
        pairs.map(|(&base, &head)| Sides::new([base, head])).collect()
    }

    fn new(profiles: [&'a ProfileData; 2]) -> Result<Sides<'a>, Error> {
        let [base, head] = profiles;
        let different = || Error::DifferentMetrics {
            base: base.metrics().to_vec(),
            head: head.metrics().to_vec(),
        };
        let mut in_head: hashbrown::HashMap<&str, usize> =
            head.metrics().iter().map(Metric::name).zip(0..).collect();
        let positions = base
            .metrics()
            .iter()
            .enumerate()
            .map(|(at, metric)| [Some(at), in_head.remove(metric.name())]);
        let mut positions = Vec::from_iter(positions);
        let only_in_head =
            (0..head.metrics().len()).filter(|&at| in_head.contains_key(head.metrics()[at].name()));
        positions.extend(only_in_head.map(|at| [None, Some(at)]));

        let shared = positions.iter().filter(|positions| !positions.contains(&None)).count();
        let metrics_are_rows = base.mode().metrics_are_rows();
        if shared < positions.len() && (shared == 0 || !metrics_are_rows) {
            return Err(different());
        }
        let metrics = positions.into_iter().map(|positions| SharedMetric::new(profiles, positions));
        let mut metrics: Vec<SharedMetric> =
            metrics.collect::<Option<_>>().ok_or_else(different)?;
        metrics
            .retain(|shared| metrics_are_rows || shared.sides[0].0 == base.default_metric_index());
        Ok(Sides { profiles, metrics })
    }

    pub(crate) fn mode(&self) -> Mode {
        self.profiles[0].mode()
    }

    pub(crate) fn totals(&self, shared: &SharedMetric) -> [i128; 2] {
        [0, 1].map(|side| {
            let (at, factor) = shared.sides[side];
            at.map_or(0, |at| self.profiles[side].raw().total(at).saturating_mul(factor))
        })
    }

    pub(crate) fn runs(&self) -> [u64; 2] {
        self.profiles.map(|profile| profile.metadata().runs().max(1))
    }
}

/// Whether nothing was measured. In coverage and counters, zeros are data.
pub(crate) fn is_empty(profile: &ProfileData) -> bool {
    let raw = profile.raw();
    if profile.mode() == Mode::Coverage || profile.mode().metrics_are_rows() {
        return raw.keys.rows.is_empty() || raw.metrics.is_empty();
    }
    raw.columns.iter().flatten().all(|&value| value == 0)
}

fn measures_time(profile: &ProfileData) -> bool {
    let metric = profile.default_metric_index().map(|at| &profile.metrics()[at]);
    metric.is_none_or(|metric| metric.unit().is_time() || metric.name() == "samples")
}
