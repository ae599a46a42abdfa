//! Numbers as people and programs read them. Values stay exact integers until they get here.

use std::fmt;
use std::ops::Deref;

use profdata_core::{Metric, Unit, printable};
use serde::{Serialize, Serializer};
use serde_json::value::RawValue;

/// A value with its unit. In JSON it is an exact number, which may need more than a double.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(test, derive(schemars::JsonSchema), schemars(with = "serde_json::Number"))]
pub struct Amount<'a> {
    pub unit: &'a Unit,
    /// In steps of the unit.
    pub sum: i128,
    /// The number of runs that the sum is divided by.
    pub runs: u64,
}

impl<'a> Amount<'a> {
    pub(crate) fn new(metric: &'a Metric, sum: i128) -> Amount<'a> {
        Amount { unit: metric.unit(), sum, runs: 1 }
    }

    pub(crate) fn steps(&self) -> f64 {
        to_float(self.sum) / self.runs as f64
    }
}

impl fmt::Display for Amount<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.runs {
            1 => f.write_str(&value(self.unit, self.sum)),
            _ => f.write_str(&average(self.unit, self.steps())),
        }
    }
}

impl Serialize for Amount<'_> {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        match (self.runs, self.unit.decimals()) {
            (1, 0) => out.serialize_i128(self.sum),
            (1, _) => as_number(&self.unit.exact(self.sum), out),
            _ => as_number(&in_unit(self.unit, self.steps()), out),
        }
    }
}

/// Writes a number as it displays, so that a whole `f64` has no `.0`. Anything else is `null`.
pub(crate) fn as_number<S: Serializer>(number: &impl ToString, out: S) -> Result<S::Ok, S::Error> {
    RawValue::from_string(number.to_string()).unwrap_or_default().serialize(out)
}

/// A value for each metric of a profile, in steps of its unit. In JSON it is a map by name.
#[derive(Clone, Debug, Default)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[cfg_attr(test, schemars(with = "std::collections::BTreeMap<String, serde_json::Number>"))]
pub struct ByMetric<'a>(pub &'a [Metric], pub Vec<i128>);

impl Deref for ByMetric<'_> {
    type Target = [i128];

    fn deref(&self) -> &[i128] {
        &self.1
    }
}

impl Serialize for ByMetric<'_> {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        let each = self.0.iter().zip(&self.1);
        out.collect_map(each.map(|(metric, &sum)| (metric.name(), Amount::new(metric, sum))))
    }
}

/// From `i64` the conversion is one instruction, and from `i128` a slow library call.
pub(crate) fn to_float(value: i128) -> f64 {
    #[cold]
    #[inline(never)]
    fn wide(value: i128) -> f64 {
        value as f64
    }
    i64::try_from(value).map_or_else(|_| wide(value), |narrow| narrow as f64)
}

/// A fraction as in `12.5%`, with three digits.
pub(crate) fn percent(fraction: f64) -> String {
    format!("{}%", three_digits(100.0 * fraction))
}

/// `1234567.5` as `1,234,567.5`.
pub(crate) fn grouped(number: impl ToString) -> String {
    let mut text = number.to_string();
    let first_digit = usize::from(text.starts_with('-'));
    let mut at = text.find('.').unwrap_or(text.len());
    while at > first_digit + 3 {
        at -= 3;
        text.insert(at, ',');
    }
    text
}

/// `1 run`, `2 runs`.
pub(crate) fn counted(count: impl ToString, noun: &str) -> String {
    let count = grouped(count);
    format!("{count} {noun}{}", if count == "1" { "" } else { "s" })
}

/// Times and sizes with three digits in a fitting unit; anything else exactly.
pub(crate) fn value(unit: &Unit, value: i128) -> String {
    scaled(unit, unit.in_base(value)).unwrap_or_else(|| grouped(unit.exact(value)))
}

/// A time in seconds or a size in bytes, in the largest unit of which it has at least one.
fn scaled(unit: &Unit, amount: f64) -> Option<String> {
    const KIB: f64 = 1024.0;
    let steps: &[(f64, &str)] = match unit.name() {
        _ if unit.is_time() => &[(1.0, "s"), (1e-3, "ms"), (1e-6, "µs"), (1e-9, "ns")],
        "bytes" => &[(KIB * KIB * KIB, "GiB"), (KIB * KIB, "MiB"), (KIB, "KiB"), (1.0, "B")],
        _ => return None,
    };
    if amount == 0.0 {
        return Some("0".to_owned());
    }
    let fitting = steps.iter().find(|(size, _)| amount.abs() >= size * 0.9995);
    let (size, name) = fitting.or(steps.last())?;
    Some(format!("{} {name}", three_digits(amount / size)))
}

/// At least three significant digits, less any zeros that end the fraction.
pub(crate) fn three_digits(number: f64) -> String {
    let decimals = (2.0 - number.abs().log10().floor()).clamp(0.0, 12.0) as usize;
    let text = format!("{number:.decimals$}");
    grouped(if decimals == 0 { &text } else { text.trim_end_matches('0').trim_end_matches('.') })
}

/// The metric's name, with its unit where [`value`] does not show it.
pub(crate) fn heading(metric: &Metric) -> String {
    let (name, unit) = (printable(metric.name()), metric.unit());
    if unit.is_time() || ["bytes", "count", metric.name()].contains(&unit.name()) {
        name.into_owned()
    } else {
        format!("{name} ({})", printable(unit.name()))
    }
}

/// `part` as a percentage of `whole`, or `-` if there is no whole.
pub(crate) fn share(part: impl Into<i128>, whole: impl Into<i128>) -> String {
    match whole.into() {
        0 => "-".to_owned(),
        whole => format!("{:.1}%", 100.0 * part.into() as f64 / whole as f64),
    }
}

/// A number of the unit's steps in the unit that it names.
pub(crate) fn in_unit(unit: &Unit, steps: f64) -> f64 {
    steps / 10f64.powi(unit.decimals().into())
}

/// Like [`value`], for a mean in steps of the unit.
pub(crate) fn average(unit: &Unit, steps: f64) -> String {
    scaled(unit, steps * unit.in_base(1)).unwrap_or_else(|| three_digits(in_unit(unit, steps)))
}

/// As in `+12.5%`, `new` or `gone`.
pub(crate) fn relative_change(base: f64, head: f64) -> String {
    match (base, head) {
        _ if base == head => "0%".to_owned(),
        (0.0, _) => "new".to_owned(),
        (_, 0.0) => "gone".to_owned(),
        _ => format!("{:+.1}%", 100.0 * (head - base) / base.abs()),
    }
}
