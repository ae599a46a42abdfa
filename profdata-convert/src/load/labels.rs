//! Tells the user what the options that name labels did.

use profdata_core::FilterEffect;
use profdata_core::raw::Collector;

/// A warning for each key or value that was asked for and that nothing has.
pub fn unmatched(collector: &Collector) -> Vec<String> {
    let (selection, known) = (collector.selection(), collector.known_labels());
    let mut warnings = Vec::new();
    for condition in &selection.labels {
        let key = &condition.key;
        for (value, spelled) in condition.values.iter().zip(condition.spelled()) {
            if !known.has(key, Some(value)) {
                let known = known.describe(key);
                warnings.push(format!("--where {spelled}: nothing has that label; {known}"));
            }
        }
    }
    for key in selection.copied_labels.iter().filter(|key| !known.has(key, None)) {
        warnings.push(format!("--split {key}: nothing has that label; {}", known.describe(key)));
    }
    warnings
}

/// What the conditions removed from each mode.
pub fn effects(collector: &Collector) -> Vec<FilterEffect> {
    let spelled = collector.selection().labels.iter().flat_map(|condition| condition.spelled());
    let flags = Vec::from_iter(spelled.map(|each| format!("--where {each}"))).join(" ");
    let mut effects = Vec::new();
    for (mode, runs) in collector.unselected().filter(|_| !flags.is_empty()) {
        let effect = |count: u64| {
            FilterEffect::new(mode, flags.clone(), (count.try_into().unwrap_or(usize::MAX), "run"))
        };
        effects.extend((runs.whole > 0 || runs.partly == 0).then(|| effect(runs.whole)));
        effects.extend((runs.partly > 0).then(|| effect(runs.partly).did("removed samples from")));
    }
    effects
}
