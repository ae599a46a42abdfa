//! What a page says first: its title, and each section's facts and totals.

use profdata_core::{ProfileData, printable};

use super::data::{PageMetric, Section};
use crate::coverage::share::Shares;
use crate::quantity::{self, counted, heading};

/// The modes and producers, and the labels that all the profiles have.
pub fn title(profiles: &[&ProfileData]) -> String {
    let all = || profiles.iter().map(|profile| profile.metadata());
    let labels = all().take(1).flat_map(|first| first.labels());
    let shared = labels.filter(|&(key, value)| all().all(|each| each.label(key) == Some(value)));
    let parts = [
        first_few(profiles.iter().map(|profile| profile.mode().to_string())),
        first_few(all().flat_map(|each| each.producers()).map(|each| each.to_string())),
        first_few(shared.map(|(key, value)| format!("{key}={value}"))),
    ];
    Vec::from_iter(parts.into_iter().filter(|part| !part.is_empty())).join(" · ")
}

fn first_few(texts: impl Iterator<Item = String>) -> String {
    const MOST: usize = 3;
    let mut seen = hashbrown::HashSet::new();
    let texts = Vec::from_iter(texts.filter(|text| seen.insert(text.clone())));
    match texts.len().saturating_sub(MOST) {
        0 => texts.join(", "),
        more => format!("{} and {more} more", texts[..MOST].join(", ")),
    }
}

/// A section with its facts and totals alone.
pub fn of(profile: &ProfileData) -> Section {
    let metadata = profile.metadata();
    let mut facts = vec![counted(metadata.runs(), "run")];
    facts.extend(metadata.producers().map(|producer| format!("by {producer}")));
    facts.extend(metadata.labels().map(|(key, value)| format!("{key}={value}")));
    let mut section = Section::new(profile.mode(), facts);
    if let Some(coverage) = profile.as_coverage() {
        let total = Shares::total(coverage);
        let kinds = total.kinds().into_iter();
        section.totals = kinds.map(|kind| (kind.to_string(), total.get(kind).spell(1))).collect();
    } else if profile.mode().metrics_are_rows() {
        let ratios = profile.ratios().iter().take(6);
        section.totals = vec![("counters".to_owned(), quantity::grouped(profile.metrics().len()))];
        section.totals.extend(ratios.map(|ratio| {
            (printable(ratio.name()).into(), crate::text::ratio_text(profile, ratio))
        }));
    } else {
        let metrics = profile.metrics().iter().enumerate();
        let summed = metrics.filter(|(_, metric)| metric.name() != "inclusive_time");
        section.totals = summed
            .map(|(at, each)| {
                (heading(each), quantity::value(each.unit(), profile.raw().total(at)))
            })
            .collect();
        section.metrics = profile.metrics().iter().map(PageMetric::of).collect();
        section.default_metric = profile.default_metric_index().unwrap_or(0);
    }
    section
}
