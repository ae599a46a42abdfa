//! Exact decimal numbers, and metrics that take them.

use super::{MetricId, RowId, RunBuilder};
use crate::{Metric, Unit};

/// The powers that fit in 64 bits, where arithmetic is several times quicker than in 128.
const POWERS_OF_TEN: [i64; 19] = {
    let (mut powers, mut at) = ([1; 19], 1);
    while at < powers.len() {
        powers[at] = 10 * powers[at - 1];
        at += 1;
    }
    powers
};

/// A number as it was written, with no rounding: `digits` times ten to the `exponent`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Decimal {
    /// The number without its point.
    pub digits: i128,
    /// The power of ten.
    pub exponent: i32,
}

impl Decimal {
    /// Reads `12`, `-0.25` or `1.5e3`.
    #[inline]
    pub fn parse(text: &[u8]) -> Option<Decimal> {
        Decimal::parse_short(text).or_else(|| Decimal::parse_general(str::from_utf8(text).ok()?))
    }

    /// Digits with at most a point among them, too few to overflow.
    #[inline]
    fn parse_short(text: &[u8]) -> Option<Decimal> {
        if text.len() > 19 || !text.first()?.is_ascii_digit() {
            return None;
        }
        let (mut digits, mut places) = (0u64, None);
        for (at, &byte) in text.iter().enumerate() {
            match byte {
                b'0'..=b'9' => digits = digits * 10 + u64::from(byte - b'0'),
                b'.' if places.is_none() => places = Some(text.len() - 1 - at),
                _ => return None,
            }
        }
        let mut exponent = -(places.unwrap_or(0) as i32);
        while exponent < 0 && digits % 10 == 0 {
            (digits, exponent) = (digits / 10, exponent + 1);
        }
        Some(Decimal { digits: digits.into(), exponent })
    }

    fn parse_general(text: &str) -> Option<Decimal> {
        let (mantissa, exponent) = text.split_once(['e', 'E']).unwrap_or((text, "0"));
        let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
        let unsigned = whole.strip_prefix(['-', '+']).unwrap_or(whole);
        if unsigned.is_empty() && fraction.is_empty() {
            return None;
        }
        let fraction = fraction.trim_end_matches('0');
        let digits = unsigned.chars().chain(fraction.chars()).try_fold(0i128, |value, digit| {
            value.checked_mul(10)?.checked_add(digit.to_digit(10)?.into())
        })?;
        let exponent =
            i32::from(exponent.parse::<i16>().ok()?) - i32::try_from(fraction.len()).ok()?;
        let digits = if whole.starts_with('-') { -digits } else { digits };
        Some(Decimal { digits, exponent: if digits == 0 { 0 } else { exponent } })
    }

    /// This number times ten to the `power`.
    #[inline]
    #[must_use]
    pub fn shifted(self, power: i32) -> Decimal {
        Decimal { exponent: self.exponent + power, ..self }
    }

    /// The nearest whole number, halves away from zero, unless it is beyond 128 bits.
    #[inline]
    pub fn rounded(self) -> Option<i128> {
        if self.exponent == 0 {
            return Some(self.digits);
        }
        let power = POWERS_OF_TEN.get(self.exponent.unsigned_abs() as usize);
        if let (Ok(digits), Some(&power)) = (i64::try_from(self.digits), power) {
            return Some(match self.exponent {
                1.. => i128::from(digits) * i128::from(power),
                _ => (digits / power + digits % power / (power / 2)).into(),
            });
        }
        match (self.exponent, 10i128.checked_pow(self.exponent.unsigned_abs())) {
            (1.., power) => self.digits.checked_mul(power?),
            (_, None) => Some(0),
            (_, Some(power)) => Some(self.digits / power + self.digits % power / (power / 2)),
        }
    }

    /// The number of places that its fraction needs.
    #[inline]
    pub fn decimals(self) -> u32 {
        if self.exponent < 0 { self.places_in_use() } else { 0 }
    }

    /// Not inlined, or the compiler would hoist its 128-bit division into the path of whole
    /// numbers.
    #[inline(never)]
    fn places_in_use(self) -> u32 {
        let (mut digits, mut places) = (self.digits, self.exponent.unsigned_abs());
        while places > 0 && digits % 10 == 0 {
            (digits, places) = (digits / 10, places - 1);
        }
        places
    }
}

impl From<i128> for Decimal {
    #[inline]
    fn from(digits: i128) -> Decimal {
        Decimal { digits, exponent: 0 }
    }
}

/// A metric whose unit gets finer as values with more decimal places arrive.
#[derive(Debug)]
pub struct DecimalMetric {
    id: MetricId,
    unit: Unit,
    decimals: u32,
    max_decimals: u32,
    /// Whether some value had more places than the metric takes.
    pub rounded: bool,
}

/// Decimal values.
impl RunBuilder<'_> {
    /// Adds a metric whose values may have up to `max_decimals` places. That bound leaves room in
    /// 64 bits for the whole part.
    pub fn decimal_metric(&mut self, metric: &Metric, max_decimals: u32) -> DecimalMetric {
        let (id, unit) = (self.metric(metric), metric.unit().clone());
        DecimalMetric { id, unit, decimals: 0, max_decimals, rounded: false }
    }

    /// Adds a value in the metric's unit, some number of times. `None` if it is far too large.
    #[inline(always)]
    pub fn add_decimal(
        &mut self,
        row: RowId,
        metric: &mut DecimalMetric,
        value: Decimal,
        times: u64,
    ) -> Option<()> {
        let needed = value.decimals();
        if needed > metric.decimals {
            metric.rounded |= needed > metric.max_decimals;
            metric.decimals = needed.min(metric.max_decimals);
            self.tally.refine(metric.id.0, &metric.unit.with_decimals(metric.decimals as u8)?);
        }
        let steps = value.shifted(metric.decimals as i32).rounded()?;
        self.add(row, metric.id, steps.checked_mul(times.into())?);
        Some(())
    }
}
