use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::io::{self, Write};

use profdata_core::raw::guard_cell;
use profdata_core::{ProfileData, Unit};

use super::sheet::{Layout, Role};
use crate::export::Losses;

/// One row of the output.
#[derive(Default)]
struct Line<'a> {
    /// By metric.
    values: BTreeMap<&'a str, i128>,
    objects_by_type: BTreeMap<&'a str, i128>,
}

impl Line<'_> {
    fn value(&self, metric: &str) -> i128 {
        self.values.get(metric).copied().unwrap_or(0)
    }
}

pub fn write(
    profile: &ProfileData,
    layout: &Layout,
    out: &mut dyn Write,
    losses: &mut Losses,
) -> io::Result<()> {
    let metric_of = |role: Role| match role {
        Role::Seconds(name) | Role::Count(name) | Role::Bytes(name) => Some(name),
        Role::Objects => Some("objects"),
        _ => None,
    };
    let metrics: Vec<&str> =
        layout.columns.iter().filter_map(|column| metric_of(column.1)).collect();
    losses.add_metrics(profile, |metric| metrics.contains(&metric.name()));

    let (total, lines) = gather(profile, layout, losses);
    let mut lines = Vec::from_iter(lines);
    lines.sort_by_key(|(_, line)| Reverse(line.value(metrics[0])));
    let mut types = Vec::from_iter(total.objects_by_type.iter());
    types.sort_by_key(|(_, objects)| Reverse(**objects));

    let names = layout.columns.iter().map(|column| column.0.into());
    let mut header = csv::Writer::from_writer(&mut *out);
    header.write_record(
        names.chain(types.iter().map(|each| guard_cell(each.0))).map(|name| name.into_owned()),
    )?;
    header.flush()?;
    drop(header);

    let total_line = layout.total.map(|name| ([name, ""], &total));
    for (key, line) in total_line.into_iter().chain(lines.iter().map(|(key, line)| (*key, line))) {
        let fixed = layout.columns.iter().map(|&(_, role)| match role {
            Role::Key(part) => format!("\"{}\"", guard_cell(key[part]).replace('"', "\"\"")),
            Role::Share if std::ptr::eq(line, &total) => "\"1.000\"".to_owned(),
            Role::Share => {
                format!("\"{:.3}\"", line.value("count") as f64 / total.value("count") as f64)
            }
            Role::Callers(nothing) => nothing.to_owned(),
            Role::Seconds(name) => seconds(profile, name, line.value(name)),
            Role::Count(name) | Role::Bytes(name) => line.value(name).to_string(),
            Role::Objects => line.value("objects").to_string(),
        });
        let by_type = types.iter().map(|(name, _)| line.objects_by_type.get(*name).unwrap_or(&0));
        writeln!(out, "{}", Vec::from_iter(fixed.chain(by_type.map(i128::to_string))).join(","))?;
    }
    Ok(())
}

/// The total, and the lines by key.
fn gather<'a>(
    profile: &'a ProfileData,
    layout: &Layout,
    losses: &mut Losses,
) -> (Line<'a>, BTreeMap<[&'a str; 2], Line<'a>>) {
    let has_second_key = layout.columns.iter().any(|column| column.1 == Role::Key(1));
    let (mut total, mut lines) = (Line::default(), BTreeMap::<_, Line>::new());
    for row in profile.as_table().into_iter().flat_map(|table| table.rows()) {
        losses.add_if(!row.counts_in_total(), "the rows by type alone");
        if !row.counts_in_total() {
            continue;
        }
        let [first, second] = [0, 1].map(|part| row.key().get(part).copied().unwrap_or(""));
        let key = [first, if has_second_key { second } else { "" }];
        for line in [lines.entry(key).or_default(), &mut total] {
            for (metric, value) in profile.metrics().iter().zip(row.values()) {
                *line.values.entry(metric.name()).or_default() += i128::from(value);
                if key[1] == second || value == 0 {
                } else if layout.has_type_columns() && metric.name() == "objects" {
                    *line.objects_by_type.entry(second).or_default() += i128::from(value);
                } else {
                    let column = profile.mode().key_columns()[1];
                    losses.add_if(true, &format!("the {} of each {column}", metric.name()));
                }
            }
        }
    }
    if let Some(&time) = total.values.get("time") {
        total.values.insert("inclusive_time", time);
    }
    (total, lines)
}

/// With at least three decimals, as Starlark writes them.
fn seconds(profile: &ProfileData, metric: &str, value: i128) -> String {
    let unit = profile.metric_index(metric).map(|at| profile.metrics()[at].unit());
    let exact = time_in(&Unit::SECONDS, unit.unwrap_or(&Unit::SECONDS), value);
    let (whole, fraction) = exact.split_once('.').unwrap_or((&exact, ""));
    format!("{whole}.{fraction:0<3}")
}

/// A value in `unit` as an exact decimal number of `wanted`.
pub fn time_in(wanted: &Unit, unit: &Unit, value: i128) -> String {
    match (unit.factor_to(wanted), wanted.factor_to(unit)) {
        (Some(factor), _) => value.saturating_mul(factor).to_string(),
        (_, Some(divisor)) => {
            let fraction = Unit::COUNT.with_decimals(divisor.ilog10() as u8);
            fraction.unwrap_or(Unit::COUNT).exact(value)
        }
        _ => unit.exact(value),
    }
}
