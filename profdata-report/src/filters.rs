use profdata_core::{Coverage, FilterEffect, Mode, ProfileData};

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

/// An effect that is a sentence of its own, and counts nothing.
pub(crate) fn remark(mode: Mode, sentence: String) -> FilterEffect {
    FilterEffect::new(mode, sentence, (0, ""))
}

/// What a reader of the profile's figures should know.
pub(crate) fn doubts(profile: &ProfileData) -> Vec<String> {
    profile.as_coverage().map_or(Vec::new(), Coverage::doubts)
}
