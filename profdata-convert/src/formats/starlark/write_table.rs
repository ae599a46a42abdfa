use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::io::{self, Write};

use profdata_core::limits::MAX_WIDE_VALUES;
use profdata_core::raw::{StrId, guard_cell};
use profdata_core::{ProfileData, Unit, printable};

use super::sheet::{Layout, Role};
use super::{no_metric_in, time_in};
use crate::export::Losses;

/// One row of the output. Names are ids, because comparing a long one for each row is slow.
struct Line {
    key: [StrId; 2],
    /// By metric of the profile.
    values: Vec<i128>,
    objects_by_type: BTreeMap<StrId, i128>,
}

pub fn write(
    profile: &ProfileData,
    layout: &Layout,
    out: &mut dyn Write,
    losses: &mut Losses,
) -> io::Result<()> {
    let sources = Vec::from_iter(layout.roles().map(|role| source(profile, role)));
    let Some(leading) = sources.iter().copied().flatten().next() else {
        let wanted = layout.roles().find_map(Role::metric).map_or(Unit::COUNT, |(_, unit)| unit);
        return Err(no_metric_in(profile.mode(), &wanted));
    };
    losses.add_metrics(profile, |metric| {
        sources.iter().flatten().any(|&at| profile.metrics()[at] == *metric)
    });

    let (total, mut lines) = gather(profile, layout, losses);
    lines.sort_by_key(|line| Reverse(line.values[leading]));
    let mut types = Vec::from_iter(total.objects_by_type.keys().copied());
    types.sort_by_key(|name| Reverse(total.objects_by_type[name]));
    if lines.len().saturating_mul(types.len()) > MAX_WIDE_VALUES {
        let (types, lines) = (types.len(), lines.len());
        let message = format!(
            "{types} types in {lines} functions are past the limit of {MAX_WIDE_VALUES} cells"
        );
        return Err(io::Error::new(io::ErrorKind::FileTooLarge, message));
    }

    let strings = &profile.raw().keys.strings;
    let headings = layout.columns.iter().map(|(name, _)| (*name).to_owned());
    let headings = headings.chain(types.iter().map(|&name| type_heading(&strings[name], losses)));
    writeln!(out, "{}", Vec::from_iter(headings).join(","))?;

    let mut write_line = |key: [&str; 2], line: &Line, sources: &[Option<usize>]| {
        let fixed = layout.roles().zip(sources).map(|(role, source)| match (role, *source) {
            (Role::Key(part), _) => quoted(key[part]),
            (Role::Share, _) if std::ptr::eq(line, &total) => quoted("1.000"),
            (Role::Share, _) => {
                format!("\"{:.3}\"", line.values[leading] as f64 / total.values[leading] as f64)
            }
            (Role::Callers(nothing), _) => nothing.to_owned(),
            (Role::Seconds(_), Some(at)) => seconds(profile.metrics()[at].unit(), line.values[at]),
            (Role::Seconds(_), None) => seconds(&Unit::SECONDS, 0),
            (_, source) => source.map_or(0, |at| line.values[at]).to_string(),
        });
        write!(out, "{}", Vec::from_iter(fixed).join(","))?;
        for name in &types {
            write!(out, ",{}", line.objects_by_type.get(name).unwrap_or(&0))?;
        }
        writeln!(out)
    };
    if let Some(name) = layout.total {
        // Inclusive times overlap, so their total is that of the self times.
        let sources = layout.roles().map(|role| match role {
            Role::Seconds(_) => source(profile, Role::Seconds("time")),
            _ => source(profile, role),
        });
        write_line([name, ""], &total, &Vec::from_iter(sources))?;
    }
    lines.iter().try_for_each(|line| write_line(line.key.map(|id| &strings[id]), line, &sources))
}

/// The metric that fills a column. The heading states the unit, so words must not pass for bytes.
fn source(profile: &ProfileData, role: Role) -> Option<usize> {
    let (name, wanted) = role.metric()?;
    profile.metric_index(name).filter(|&at| {
        let unit = profile.metrics()[at].unit();
        *unit == wanted || (unit.is_time() && wanted.is_time())
    })
}

/// The total, and the lines in the order of their keys.
fn gather(profile: &ProfileData, layout: &Layout, losses: &mut Losses) -> (Line, Vec<Line>) {
    let has_second_key = layout.roles().any(|role| role == Role::Key(1));
    let objects = source(profile, Role::Objects).filter(|_| layout.has_type_columns());
    let metrics = profile.metrics();
    let empty =
        |key| Line { key, values: vec![0; metrics.len()], objects_by_type: BTreeMap::new() };
    let (mut total, mut lines) = (empty([StrId(0); 2]), Vec::<Line>::new());
    let mut loses_second_key = vec![false; metrics.len()];

    let rows = profile.as_table().into_iter().flat_map(|table| table.rows());
    for (row, &[first, second]) in rows.zip(&profile.raw().keys.rows.table) {
        losses.add_if(!row.counts_in_total(), "the rows by type alone");
        if !row.counts_in_total() {
            continue;
        }
        let key = [first, if has_second_key { second } else { StrId(0) }];
        // Rows are sorted by key, so those of one line are together.
        let mut line = lines.pop_if(|last| last.key == key).unwrap_or_else(|| empty(key));
        for (at, value) in row.values().map(i128::from).enumerate() {
            line.values[at] += value;
            total.values[at] += value;
            let is_folded = key[1] != second && value != 0;
            if is_folded && objects == Some(at) {
                *line.objects_by_type.entry(second).or_default() += value;
                *total.objects_by_type.entry(second).or_default() += value;
            } else {
                loses_second_key[at] |= is_folded;
            }
        }
        lines.push(line);
    }
    for name in layout.roles().filter_map(|role| Some(role.metric()?.0)) {
        if profile.metric_index(name).is_some_and(|at| loses_second_key[at]) {
            let column = profile.mode().key_columns()[1];
            losses.add_if(true, &format!("the {name} of each {column}"));
        }
    }
    (total, lines)
}

fn quoted(name: &str) -> String {
    format!("\"{}\"", guard_cell(name).replace('"', "\"\""))
}

/// The header must stay on one line, and is bare where it can be, as Starlark writes it.
fn type_heading(name: &str, losses: &mut Losses) -> String {
    let text = printable(name);
    losses.add_if(text != name, "the spelling of types with control characters");
    let is_bare = text.chars().all(|c| c.is_alphanumeric() || c == '_');
    if is_bare { text.into_owned() } else { quoted(&text) }
}

/// With at least three decimals, as Starlark writes them.
fn seconds(unit: &Unit, value: i128) -> String {
    let exact = time_in(&Unit::SECONDS, unit, value);
    let (whole, fraction) = exact.split_once('.').unwrap_or((&exact, ""));
    format!("{whole}.{fraction:0<3}")
}
