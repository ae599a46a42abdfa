//! Moves counts from compiled code to its sources, by the rules of Istanbul's own reports.

use std::collections::{BTreeMap, BTreeSet};

use hashbrown::HashMap;
use profdata_core::Span;
use profdata_core::raw::{SEPARATORS, is_absolute, without_dots};
use serde::Deserialize;

use super::{Branching, Counts};

/// A source map of version 3.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Written {
    source_root: Option<String>,
    sources: Vec<Option<String>>,
    mappings: String,
}

/// A source's number, a line from 1, and a column from 0.
type Original = (usize, u32, u32);

pub struct SourceMap {
    sources: Vec<String>,
    /// By line and column of the compiled code. Some of that has no source.
    segments: BTreeMap<(u32, u32), Option<Original>>,
    originals: BTreeSet<Original>,
}

/// The base64 variable-length numbers of one segment.
fn numbers(segment: &str) -> Option<Vec<i64>> {
    const DIGITS: &[u8] = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    let (mut numbers, mut value, mut shift) = (Vec::new(), 0i64, 0);
    for letter in segment.bytes() {
        let digit = memchr::memchr(letter, DIGITS).filter(|_| shift <= 30)? as i64;
        (value, shift) = (value | (digit & 31) << shift, shift + 5);
        if digit < 32 {
            numbers.push(if value & 1 == 1 { -(value >> 1) } else { value >> 1 });
            (value, shift) = (0, 0);
        }
    }
    (shift == 0).then_some(numbers)
}

impl SourceMap {
    /// The sources are relative to the folder of the `compiled` file.
    pub fn new(written: &Written, compiled: &str) -> Result<SourceMap, String> {
        let folder = &compiled[..compiled.rfind(SEPARATORS).map_or(0, |at| at + 1)];
        let root = written.source_root.as_deref().filter(|root| !root.is_empty());
        let sources = Vec::from_iter(written.sources.iter().map(|source| {
            let source = source.as_deref().unwrap_or_default();
            let root = root
                .filter(|_| !is_absolute(source))
                .map(|it| format!("{}/", it.trim_end_matches('/')));
            let path = format!("{}{source}", root.unwrap_or_default());
            let path = path.strip_prefix("file://").unwrap_or(&path);
            without_dots(&format!("{}{path}", if is_absolute(path) { "" } else { folder }))
                .into_owned()
        }));
        let (mut segments, mut sums) = (BTreeMap::new(), [0i64; 4]);
        for (text, line) in written.mappings.split(';').zip(1..) {
            sums[0] = 0;
            for segment in text.split(',').filter(|segment| !segment.is_empty()) {
                let bad = || format!("its source map has a bad segment for line {line}");
                let steps = numbers(segment).ok_or_else(bad)?;
                sums.iter_mut().zip(&steps).for_each(|(sum, step)| *sum += step);
                let [column, source, from_0, at] =
                    sums.map(|it| u32::try_from(it).map_err(|_| bad()));
                let original = (source? as usize, from_0?.saturating_add(1), at?);
                let is_mapped = steps.len() >= 4 && original.0 < sources.len();
                segments.entry((line, column?)).or_insert(is_mapped.then_some(original));
            }
        }
        Ok(SourceMap {
            originals: segments.values().flatten().copied().collect(),
            sources,
            segments,
        })
    }

    /// The segment of the line at or after a place.
    fn after(&self, (line, column): (u32, u32)) -> Option<Original> {
        *self.segments.range((line, column)..=(line, u32::MAX)).next()?.1
    }

    /// The one at or before it, or else after.
    fn original(&self, (line, column): (u32, u32)) -> Option<Original> {
        let before = self.segments.range((line, 0)..=(line, column)).next_back();
        before.and_then(|it| *it.1).or_else(|| self.after((line, column)))
    }

    /// A span's source and its place there. It ends where the next thing on its last line starts,
    /// or else at the unknown column 0.
    fn span(&self, span: Span) -> Option<(usize, Span)> {
        let (source, line, column) = self.original(span.start())?;
        let last = self.original((span.end().0, span.end().1.checked_sub(1)?))?;
        let next = self.originals.range((last.0, last.1, last.2.saturating_add(1))..).next();
        let mut end =
            (last.1, next.filter(|it| (it.0, it.1) == (last.0, last.1)).map_or(0, |it| it.2));
        if end == (line, column) && column > 0 {
            end = self.after(span.end()).map_or(end, |it| (it.1, it.2.saturating_sub(1)));
        }
        (last.0 == source).then(|| (source, Span::new((line, column), end)))
    }

    /// By source. What has no place there is dropped, and what has the same place is added up.
    pub fn apply(&self, compiled: Counts) -> BTreeMap<String, Counts> {
        let mut mapped = HashMap::<usize, Counts>::new();
        let (mut statements, mut functions, mut decisions) =
            (BTreeMap::new(), HashMap::new(), HashMap::new());
        for (span, count) in compiled.statements {
            let Some(place) = self.span(span) else { continue };
            statements
                .entry(place)
                .and_modify(|sum: &mut u64| *sum = sum.saturating_add(count))
                .or_insert(count);
        }
        for ((source, span), count) in statements {
            mapped.entry(source).or_default().statements.push((span, count));
        }
        for (name, spans, count) in compiled.functions {
            let [Some((source, declared)), Some((also, whole))] = spans.map(|it| self.span(it))
            else {
                continue;
            };
            if source != also {
                continue;
            }
            let all = &mut mapped.entry(source).or_default().functions;
            match *functions.entry((source, declared)).or_insert(all.len()) {
                at if at < all.len() => all[at].2 = all[at].2.saturating_add(count),
                _ => all.push((name, [declared, whole], count)),
            }
        }
        for Branching { kind, span, outcomes, .. } in compiled.decisions {
            // An `else` that is not written has no place, and is at its `if`.
            let place = |at: Span| self.span(if at.start().0 == 0 { span } else { at });
            let placed =
                Vec::from_iter(outcomes.into_iter().filter_map(|it| Some((place(it.0)?, it.1))));
            let Some(&((source, first), _)) = placed.first() else { continue };
            let span = self.span(span).map_or(first, |it| it.1);
            let outcomes = Vec::from_iter(placed.iter().map(|it| (it.0.1, it.1)));
            let all = &mut mapped.entry(source).or_default().decisions;
            let key = (source, Vec::from_iter(outcomes.iter().map(|it| it.0)));
            let at = *decisions.entry(key).or_insert(all.len());
            match all.get_mut(at) {
                Some(same) => same
                    .outcomes
                    .iter_mut()
                    .zip(outcomes)
                    .for_each(|(sum, it)| sum.1 = sum.1.saturating_add(it.1)),
                None => all.push(Branching { kind, line: span.start().0, span, outcomes }),
            }
        }
        mapped.into_iter().map(|(source, counts)| (self.sources[source].clone(), counts)).collect()
    }
}
