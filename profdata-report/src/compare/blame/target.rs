//! Finds what a name stands for in a profile.

use profdata_core::raw::{Item, Shape, StrId};
use profdata_core::{Mode, ProfileData};

use crate::text::key_text;

/// A metric, and for each row whether it belongs to the name.
pub struct Target {
    pub metric: usize,
    pub rows: Vec<bool>,
}

pub fn find(profile: &ProfileData, name: &str) -> Option<Target> {
    let (raw, mode) = (profile.raw(), profile.mode());
    let keys = &*raw.keys;
    if mode == Mode::Counters {
        return Some(Target {
            metric: profile.metric_index(name)?,
            rows: vec![true; keys.rows.len()],
        });
    }
    let id = keys.strings.find(name);
    let is_name = |text: StrId| Some(text) == id && text.0 != 0;
    let rows: Vec<bool> = match mode.shape() {
        Shape::Tree => keys.marks_of_stacks(is_name),
        Shape::Table => {
            let rows = profile.as_table()?.rows();
            let keyed = rows.map(|row| (row.key(), row.counts_in_total()));
            let is_whole = |key: &[&str]| key_text(mode, key) == name || key.join(",") == name;
            let all = Vec::from_iter(keyed);
            let first = Vec::from_iter(
                all.iter().map(|(key, _)| key.first() == Some(&name) || is_whole(key)),
            );
            // A type is in one view of a heap summary or the other, and must not count twice.
            let second = |view: bool| {
                Vec::from_iter(all.iter().map(|(key, of)| *of == view && key.get(1) == Some(&name)))
            };
            [first, second(false), second(true)].into_iter().find(|rows| rows.contains(&true))?
        }
        Shape::Coverage => {
            let sites = keys.rows.coverage.iter().map(|site| match site.item {
                Item::Function { name } => is_name(name),
                Item::Line { .. } | Item::Span(_) => is_name(site.file),
                _ => false,
            });
            sites.collect()
        }
    };
    Some(Target { metric: profile.default_metric_index()?, rows })
        .filter(|target| target.rows.contains(&true))
}

/// The names most like `name`, best first.
pub fn near<'a>(profiles: impl Iterator<Item = &'a ProfileData>, name: &str) -> Vec<String> {
    const LONGEST: usize = 500;
    let mut names: Vec<&str> = Vec::new();
    for profile in profiles {
        let keys = &*profile.raw().keys;
        match profile.mode().shape() {
            _ if profile.mode() == Mode::Counters => {
                names.extend(profile.metrics().iter().map(|each| each.name()))
            }
            Shape::Tree => names.extend(keys.frames.iter().map(|frame| &keys.strings[frame.name])),
            _ => names.extend(keys.strings.iter()),
        }
    }
    names.sort_unstable();
    names.dedup();
    let wanted = name.to_lowercase();
    let score = |known: &str| {
        let known = known.to_lowercase();
        let last_part = known.rsplit(['.', ':', '/']).next().unwrap_or_default();
        let likeness = [&known[..], last_part]
            .map(|text| strsim::normalized_damerau_levenshtein(text, &wanted));
        likeness[0].max(likeness[1]) + if known.contains(&wanted) { 0.5 } else { 0.0 }
    };
    let names = names
        .into_iter()
        .filter(|known| !known.is_empty() && known.len().max(name.len()) <= LONGEST);
    let mut scored =
        Vec::from_iter(names.map(|known| (score(known), known)).filter(|each| each.0 >= 0.5));
    scored.sort_by(|a, b| b.0.total_cmp(&a.0));
    scored.into_iter().take(5).map(|each| each.1.to_owned()).collect()
}
