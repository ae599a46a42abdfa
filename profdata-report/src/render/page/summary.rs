//! What a page says first: its title, and each section's facts and totals.

use profdata_core::printable;

use super::data::{PageMetric, Section};
use crate::answers::{Overview, Summary};
use crate::names::within;
use crate::notes::{add, doubts_about_paths};
use crate::quantity::grouped;

const LABEL_WIDTH: usize = 24;

/// The subject, or else the producers, and the labels that all the profiles have.
pub(super) fn title(overview: &Overview) -> String {
    let all = || overview.profiles.iter().map(|profile| profile.metadata());
    let labels = all().take(1).flat_map(|first| first.labels());
    let shared = labels.filter(|&(key, value)| all().all(|each| each.label(key) == Some(value)));
    let shared = shared.map(|(key, value)| format!("{key}={}", within(value, LABEL_WIDTH)));
    let producers = || first_few(all().flat_map(|each| each.producers()).map(str::to_owned));
    let subject = overview.subject.clone().unwrap_or_else(producers);
    let subject = if subject.is_empty() { "Profile".to_owned() } else { subject };
    let labels = Some(first_few(shared)).filter(|it| !it.is_empty() && overview.diff.is_none());
    Vec::from_iter([subject].into_iter().chain(labels)).join(" · ")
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

/// A section with its facts, notes and totals alone.
pub(super) fn of(summary: &Summary) -> Section {
    let (profile, mut notes) = (summary.profile, summary.filters.clone());
    add(&mut notes, summary.notes.iter().cloned().chain(doubts_about_paths([profile])));
    let mut section = Section::new(profile.mode(), &summary.facts(), &notes);
    if let Some(total) = summary.coverage {
        section
            .totals
            .extend(total.spell().into_iter().map(|(kind, text)| (kind.to_string(), text)));
    } else if profile.mode().metrics_are_rows() {
        let ratios = profile.ratios().iter().take(6);
        section.totals = vec![("counters".to_owned(), grouped(profile.metrics().len()))];
        section
            .totals
            .extend(ratios.map(|it| (printable(it.name()).into(), summary.ratio_text(it))));
    } else {
        section.totals = summary.totals().collect();
        section.metrics = profile.metrics().iter().map(PageMetric::of).collect();
        section.default_metric = profile.default_metric_index().unwrap_or(0);
    }
    section
}
