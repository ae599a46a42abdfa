//! Finds what a name stands for in a profile.

use profdata_core::Pack;
use profdata_core::raw::{Item, Shape, StrId};

use super::paths::ends_with_path;
use super::{Groups, Level, key_text};

/// A metric, and for each row whether it belongs to the name.
pub(crate) struct Target {
    pub metric: usize,
    pub rows: Vec<bool>,
    /// The labels of the groups that the name matched.
    pub parts: Vec<String>,
}

/// The groups that are labelled `name`, or else have it as their key or the end of their path.
fn matching(groups: &Groups, name: &str) -> Vec<u32> {
    let line = name.rsplit_once(':').and_then(|(file, line)| Some((file, line.parse().ok()?)));
    let is_meant = |&id: &u32| {
        let (key, place) = (groups.key(id), groups.place(id));
        let first = key.first().copied().unwrap_or_default();
        let is_path = matches!(groups.key_columns(), ["file" | "module"]);
        let (file, at) = match key[..] {
            [file, at] => (Some(file), at.parse().ok()),
            _ => (place.file, place.line),
        };
        let is_line = |(end, line): (&str, u32)| {
            at == Some(line) && file.is_some_and(|file| ends_with_path(file, end))
        };
        first == name || is_path && ends_with_path(first, name) || line.is_some_and(is_line)
    };
    let all = (0..groups.count() as u32).filter(|_| !name.is_empty());
    let labelled = Vec::from_iter(all.clone().filter(|&id| groups.label(id) == name));
    if labelled.is_empty() { all.filter(is_meant).collect() } else { labelled }
}

pub(crate) fn find(pack: &Pack, level: Level, name: &str) -> Option<Target> {
    let (profile, mut parts) = (pack.merged(), Vec::new());
    let (raw, mode) = (profile.raw(), profile.mode());
    let keys = &*raw.keys;
    if mode.metrics_are_rows() {
        return Some(Target {
            metric: profile.metric_index(name)?,
            rows: vec![true; keys.rows.len()],
            parts,
        });
    }
    let id = keys.strings.find(name);
    let is_name = |text: StrId| Some(text) == id && text.0 != 0;
    let rows: Vec<bool> = match mode.shape() {
        Shape::Table if matches!(level, Level::Name | Level::Function) => {
            let rows = profile.as_table()?.rows();
            let keyed = rows.map(|row| (row.key(), row.counts_in_total()));
            let is_whole = |key: &[&str]| key_text(mode, key) == name || key.join(",") == name;
            let all = Vec::from_iter(keyed);
            let first = Vec::from_iter(
                all.iter().map(|(key, _)| key.first() == Some(&name) || is_whole(key)),
            );
            // A heap summary may list a type both under functions and alone. Count only one of the
            // two.
            let second = |view: bool| {
                Vec::from_iter(all.iter().map(|(key, of)| *of == view && key.get(1) == Some(&name)))
            };
            [first, second(false), second(true)].into_iter().find(|rows| rows.contains(&true))?
        }
        Shape::Tree | Shape::Table => {
            let groups = Groups::new([pack], level);
            let matched = matching(&groups, name);
            parts.extend(matched.iter().map(|&id| groups.label(id).into()));
            let groups = groups.with_types_apart().unwrap_or(groups);
            groups.marks_of_rows(0, profile.default_metric_index()?, |id| {
                matched.binary_search(&id).is_ok()
            })
        }
        Shape::Coverage => {
            let mut rows = vec![false; keys.rows.len()];
            for file in profile.as_coverage()?.files() {
                for (row, item) in file.stored() {
                    rows[row] = match item {
                        Item::Function { name } | Item::FunctionLines { name, .. } => is_name(name),
                        Item::Line { .. } | Item::Span(_) => file.path() == name,
                        _ => false,
                    };
                }
            }
            rows
        }
    };
    Some(Target { metric: profile.default_metric_index()?, rows, parts })
        .filter(|target| target.rows.contains(&true))
}
