use profdata_core::{Coverage, FilterEffect, Metric, Mode, ProfileData};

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

pub(crate) fn sentences(effects: &[FilterEffect], mode: Mode) -> impl Iterator<Item = String> {
    effects.iter().filter(move |effect| effect.mode() == mode).map(describe_filter)
}

/// Like [`sentences`], for one of several profiles of a mode, which differ in their metrics.
pub(crate) fn sentences_about(
    effects: &[FilterEffect],
    profile: &ProfileData,
) -> impl Iterator<Item = String> {
    let has = |metric: &Metric| profile.metrics().iter().any(|own| own.name() == metric.name());
    let is_about = move |effect: &&FilterEffect| {
        effect.mode() == profile.mode() && effect.amount.as_ref().is_none_or(|(of, ..)| has(of))
    };
    effects.iter().filter(is_about).map(describe_filter)
}

/// A `FilterEffect` that carries only a sentence, so that reports print it with the filters.
pub(crate) fn remark(mode: Mode, sentence: String) -> FilterEffect {
    FilterEffect::new(mode, sentence, (0, ""))
}

/// A sentence that says so, if the call paths of any of the profiles are estimated. Reports
/// include it; this is for outputs that have no place for it, such as CSV.
pub fn describe_estimate<'a>(
    profiles: impl IntoIterator<Item = &'a ProfileData>,
) -> Option<&'static str> {
    profiles.into_iter().any(|profile| profile.metadata().has_estimated_paths()).then_some(
        "call paths and inclusive values are estimated from call edges; self values are exact",
    )
}

/// Warnings about the profile's figures, such as that they are estimated.
pub(crate) fn doubts(profile: &ProfileData) -> Vec<String> {
    let mut doubts = profile.as_coverage().map_or(Vec::new(), Coverage::doubts);
    doubts.extend(describe_estimate([profile]).map(str::to_owned));
    doubts
}
