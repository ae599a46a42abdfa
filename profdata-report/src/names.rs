//! Names as reports show and suggest them.

use std::borrow::Cow;

use profdata_core::ProfileData;
use profdata_core::raw::Shape;

const KEPT_BYTES_AT_EACH_END: usize = 2048;

/// The name, or its two ends if it is longer than anyone reads. A name is stored once and may be
/// shown thousands of times, so pictures and call paths cut it.
pub(crate) fn shortened(name: &str) -> Cow<'_, str> {
    if name.len() <= 2 * KEPT_BYTES_AT_EACH_END {
        return Cow::Borrowed(name);
    }
    let boundary = |at: usize| (0..=at).rfind(|&at| name.is_char_boundary(at)).unwrap_or(0);
    let (from, to) =
        (boundary(KEPT_BYTES_AT_EACH_END), boundary(name.len() - KEPT_BYTES_AT_EACH_END));
    Cow::Owned(format!("{}…({} bytes)…{}", &name[..from], to - from, &name[to..]))
}

/// The name in at most `width` characters, with its middle left out.
pub(crate) fn within(name: &str, width: usize) -> Cow<'_, str> {
    let length = name.chars().count();
    if length <= width {
        return Cow::Borrowed(name);
    }
    let (start, end) =
        (name.chars().take(width / 2), name.chars().skip(length + width / 2 + 1 - width));
    Cow::Owned(start.chain(['…']).chain(end).collect())
}

/// The names most like `name`, best first.
pub(crate) fn near<'a>(profiles: impl Iterator<Item = &'a ProfileData>, name: &str) -> Vec<String> {
    const LONGEST: usize = 500;
    let mut names: Vec<&str> = Vec::new();
    for profile in profiles {
        let keys = &*profile.raw().keys;
        match profile.mode().shape() {
            _ if profile.mode().metrics_are_rows() => {
                names.extend(profile.metrics().iter().map(|each| each.name()))
            }
            Shape::Tree => names.extend(keys.frames.iter().map(|frame| &keys.strings[frame.name])),
            Shape::Coverage => {
                for file in profile.as_coverage().into_iter().flat_map(|it| it.files()) {
                    names.push(file.path());
                    names.extend(file.functions().iter().map(|function| function.name()));
                }
            }
            Shape::Table => names.extend(keys.strings.iter()),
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
