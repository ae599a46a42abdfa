//! Numbers as people read them. Values stay exact integers until they get here.

use profdata_core::{Metric, Unit, printable};

/// `1234567.5` as `1,234,567.5`.
pub fn grouped(number: impl ToString) -> String {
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
pub fn counted(count: impl ToString, noun: &str) -> String {
    let count = grouped(count);
    format!("{count} {noun}{}", if count == "1" { "" } else { "s" })
}

/// Times and sizes with three digits in a fitting unit; anything else exactly.
pub fn value(unit: &Unit, value: i128) -> String {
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
pub fn three_digits(number: f64) -> String {
    let decimals = (2.0 - number.abs().log10().floor()).clamp(0.0, 12.0) as usize;
    let text = format!("{number:.decimals$}");
    grouped(if decimals == 0 { &text } else { text.trim_end_matches('0').trim_end_matches('.') })
}

/// The metric's name, with its unit where [`value`] does not show it.
pub fn heading(metric: &Metric) -> String {
    let (name, unit) = (printable(metric.name()), metric.unit());
    if unit.is_time() || ["bytes", "count", metric.name()].contains(&unit.name()) {
        name.into_owned()
    } else {
        format!("{name} ({})", printable(unit.name()))
    }
}

/// `part` as a percentage of `whole`, or `-` if there is no whole.
pub fn share(part: impl Into<i128>, whole: impl Into<i128>) -> String {
    match whole.into() {
        0 => "-".to_owned(),
        whole => format!("{:.1}%", 100.0 * part.into() as f64 / whole as f64),
    }
}

/// A number of the unit's steps in the unit that it names.
pub fn in_unit(unit: &Unit, steps: f64) -> f64 {
    steps / 10f64.powi(unit.decimals().into())
}

/// Like [`value`], for a mean in steps of the unit.
pub fn average(unit: &Unit, steps: f64) -> String {
    scaled(unit, steps * unit.in_base(1)).unwrap_or_else(|| three_digits(in_unit(unit, steps)))
}

/// As in `+12.5%`, `new` or `gone`.
pub fn relative_change(base: f64, head: f64) -> String {
    match (base, head) {
        _ if base == head => "0%".to_owned(),
        (0.0, _) => "new".to_owned(),
        (_, 0.0) => "gone".to_owned(),
        _ => format!("{:+.1}%", 100.0 * (head - base) / base.abs()),
    }
}
