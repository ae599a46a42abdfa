use std::collections::BTreeMap;
use std::io::{self, Write};

use profdata_core::{FilterEffect, MergeRule, ProfileData, Unit};
use serde::Serialize;
use serde_json::value::RawValue;

use crate::coverage::share::{Shares, SharesJson};
use crate::filters::{doubts, sentences};
use crate::group::Groups;
use crate::pairs::{Advice, advice};
use crate::rows::{groups_of_each, sorted};
use crate::{Error, GroupBy, Place, SortBy};

/// Profiles as JSON, in the shape of `schemas/show.json`. Numbers are exact, so some need more
/// than a double.
#[derive(Clone, Debug, Default)]
pub struct JsonReport {
    filters: Vec<FilterEffect>,
    group_by: GroupBy,
    sort: SortBy,
    top: Option<usize>,
}

impl JsonReport {
    /// A report of every row.
    pub fn new() -> JsonReport {
        JsonReport::default()
    }

    /// Keeps the largest rows of each profile. The totals still cover all.
    #[must_use]
    pub fn top(mut self, rows: usize) -> JsonReport {
        self.top = Some(rows);
        self
    }

    /// Sets what is added up into one row. The default is [`GroupBy::Auto`].
    #[must_use]
    pub fn group_by(mut self, by: GroupBy) -> JsonReport {
        self.group_by = by;
        self
    }

    /// Sets the order of the rows.
    #[must_use]
    pub fn sort(mut self, by: SortBy) -> JsonReport {
        self.sort = by;
        self
    }

    /// Says in the report what these filters removed.
    #[must_use]
    pub fn filters(mut self, effects: &[FilterEffect]) -> JsonReport {
        self.filters = effects.to_vec();
        self
    }

    /// Writes one JSON document, with an entry for each profile.
    ///
    /// # Errors
    ///
    /// [`Error::CannotGroup`] if no profile has the data for the grouping, and [`Error::Write`] if
    /// `out` fails.
    pub fn write<'a>(
        &self,
        profiles: impl IntoIterator<Item = &'a ProfileData>,
        out: impl Write,
    ) -> Result<(), Error> {
        let groups = groups_of_each(profiles, &self.group_by)?;
        let profiles = groups.iter().map(|each| self.profile(each)).collect();
        Ok(write_document(&Show { profiles }, out)?)
    }
}

pub(crate) fn write_document(document: &impl Serialize, out: impl Write) -> io::Result<()> {
    let mut out = io::BufWriter::new(profdata_core::Escaping::new(out));
    serde_json::to_writer(&mut out, document)?;
    writeln!(out)?;
    out.flush()
}

/// An exact decimal number, which may be beyond 64 bits.
#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub(crate) struct Exact(#[cfg_attr(test, schemars(with = "serde_json::Number"))] Box<RawValue>);

impl Exact {
    pub fn new(unit: &Unit, value: i128) -> Exact {
        Exact::from_text(unit.exact(value))
    }

    /// `null` for anything but a decimal number.
    pub fn from_text(number: String) -> Exact {
        Exact(RawValue::from_string(number).unwrap_or_default())
    }
}

/// What `profdata show --json` prints. Later releases may add keys.
#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
struct Show<'a> {
    /// One for each mode.
    profiles: Vec<Profile<'a>>,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub(crate) struct Profile<'a> {
    mode: &'a str,
    runs: u64,
    default_metric: Option<&'a str>,
    /// The labels that all runs share.
    labels: BTreeMap<&'a str, &'a str>,
    producers: Vec<&'a str>,
    /// What --focus and --hide removed, in words.
    filters: Vec<String>,
    /// Why a figure is an estimate or a bound, in words.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    notes: Vec<String>,
    metrics: Vec<Metric<'a>>,
    /// Figures derived from counters; null where the denominator is zero.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    ratios: BTreeMap<&'a str, Option<f64>>,
    /// By kind: lines, functions, branches and statements.
    #[serde(skip_serializing_if = "Option::is_none")]
    coverage: Option<SharesJson>,
    /// For opcode pairs.
    #[serde(skip_serializing_if = "Option::is_none")]
    advice: Option<Advice<'a>>,
    /// The names of the parts of a row's key.
    key_columns: &'a [&'a str],
    /// A table's rows or a call tree's functions, largest first; or the source files.
    rows: Vec<Row<'a>>,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
struct Metric<'a> {
    name: &'a str,
    unit: &'a str,
    total: Exact,
    /// How values merge: sum, max or min.
    rule: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    group: Option<&'a str>,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
struct Row<'a> {
    key: Vec<&'a str>,
    #[serde(flatten)]
    place: Place<'a>,
    /// By metric. A function's are its self values.
    values: BTreeMap<&'a str, Exact>,
    /// For a function: the stacks that hold it, each counted once.
    #[serde(skip_serializing_if = "Option::is_none")]
    inclusive: Option<BTreeMap<&'a str, Exact>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    coverage: Option<SharesJson>,
}

impl JsonReport {
    pub(crate) fn profile<'a>(&self, groups: &Groups<'a>) -> Profile<'a> {
        let (profile, top) = (groups.profile(0), self.top.unwrap_or(usize::MAX));
        let metrics = profile.metrics().iter().enumerate().map(|(at, metric)| Metric {
            name: metric.name(),
            unit: metric.unit().name(),
            total: Exact::new(metric.unit(), profile.raw().total(at)),
            rule: match metric.rule() {
                MergeRule::Max => "max",
                MergeRule::Min => "min",
                _ => "sum",
            },
            group: Some(metric.group()).filter(|group| !group.is_empty()),
        });
        let by_metric = |values: Vec<i128>| {
            let each = profile.metrics().iter().zip(values);
            each.map(|(metric, value)| (metric.name(), Exact::new(metric.unit(), value))).collect()
        };
        let rows = sorted(groups, self.sort).into_iter().take(top).map(|row| Row {
            key: row.key,
            place: row.place,
            values: by_metric(row.values),
            inclusive: row.inclusive.map(by_metric),
            coverage: row.coverage.as_ref().map(Shares::json),
        });
        let ratios =
            profile.ratios().iter().map(|ratio| (ratio.name(), profile.ratio_value(ratio)));
        Profile {
            mode: profile.mode().name(),
            runs: profile.metadata().runs(),
            default_metric: profile.default_metric_index().map(|at| profile.metrics()[at].name()),
            labels: profile.metadata().labels().collect(),
            producers: profile.metadata().producers().collect(),
            filters: sentences(&self.filters, profile.mode()).collect(),
            notes: doubts(profile),
            metrics: metrics.collect(),
            ratios: ratios.collect(),
            coverage: profile.as_coverage().map(|all| Shares::total(all).json()),
            advice: advice(profile, top),
            key_columns: groups.key_columns(),
            rows: rows.collect(),
        }
    }
}

/// Compares a private type's schema with the published one. `UPDATE_SCHEMAS=1` rewrites that.
#[cfg(test)]
pub(crate) fn assert_published<T: schemars::JsonSchema>(file: &str) {
    let generated = serde_json::to_string_pretty(&schemars::schema_for!(T)).unwrap() + "\n";
    let path = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("../schemas").join(file);
    if std::env::var_os("UPDATE_SCHEMAS").is_some() {
        std::fs::write(&path, &generated).unwrap();
    }
    assert_eq!(generated, std::fs::read_to_string(path).unwrap().replace("\r\n", "\n"));
}

#[test]
fn the_published_schema_matches_the_output() {
    assert_published::<Show>("show.json");
}
