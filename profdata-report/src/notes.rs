//! The sentences that say what was done to a profile, and why to doubt it.

use profdata_core::{Coverage, FilterEffect, Metric, ProfileData};

use crate::quantity::{self, counted, heading};

/// What a filter did, in a sentence such as `--focus 'gc' removed 12 stacks with 0.9 s of cpu`.
pub fn describe_filter(effect: &FilterEffect) -> String {
    let (count, noun) = effect.removed;
    if noun.is_empty() {
        return effect.filter.clone();
    }
    let removed = format!("{} {} {}", effect.filter, effect.verb, counted(count, noun));
    let Some((metric, amount, goes_to_callers)) = &effect.amount else { return removed };
    let amount = format!("{} of {}", quantity::value(metric.unit(), *amount), heading(metric));
    if *goes_to_callers {
        format!("{removed}, whose callers got {amount}")
    } else {
        format!("{removed} with {amount}")
    }
}

/// What the filters did to this profile. Several of one mode differ in their metrics.
pub(crate) fn filters_of(profile: &ProfileData, effects: &[FilterEffect]) -> Vec<String> {
    let has = |metric: &Metric| profile.metric_index(metric.name()).is_some();
    let is_about = |effect: &&FilterEffect| {
        effect.mode() == profile.mode() && effect.amount.as_ref().is_none_or(|(of, ..)| has(of))
    };
    effects.iter().filter(is_about).map(describe_filter).collect()
}

/// Why the rows of some profiles are estimates or bounds.
pub(crate) fn doubts<'a>(profiles: impl IntoIterator<Item = &'a ProfileData>) -> Vec<String> {
    const ESTIMATED: &str = "inclusive values are estimated from call edges; self values are exact";
    let mut doubts = Vec::new();
    for profile in profiles {
        add(&mut doubts, profile.as_coverage().map_or(Vec::new(), Coverage::doubts));
        let stated = profile.default_metric_index().and_then(|at| profile.raw().stated(at, false));
        let is_estimated = profile.metadata().has_estimated_paths() && stated.is_none();
        add(&mut doubts, is_estimated.then_some(ESTIMATED));
    }
    doubts
}

/// Like [`doubts`], for figures that are sums over call paths.
pub(crate) fn doubts_about_paths<'a>(
    profiles: impl IntoIterator<Item = &'a ProfileData> + Clone,
) -> Vec<String> {
    const ESTIMATED: &str = "call paths are estimated from call edges; self values are exact";
    let is_estimated = profiles.clone().into_iter().any(|it| it.metadata().has_estimated_paths());
    if is_estimated { vec![ESTIMATED.to_owned()] } else { doubts(profiles) }
}

/// Adds the sentences that are not there yet.
pub(crate) fn add(notes: &mut Vec<String>, more: impl IntoIterator<Item: Into<String>>) {
    for note in more.into_iter().map(Into::into) {
        if !notes.contains(&note) {
            notes.push(note);
        }
    }
}
