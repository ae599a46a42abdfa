use std::borrow::Cow;
use std::fmt;

use crate::limits::MAX_DECIMALS;

const SECONDS: &str = "seconds";
const TIME_NAMES: [&str; 4] = [SECONDS, "milliseconds", "microseconds", "nanoseconds"];

/// What one step of a stored value is worth: a base unit divided by a power of ten.
///
/// Units with the same base merge without loss, into the finest of them.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Unit {
    pub(crate) base: Cow<'static, str>,
    /// A stored value `v` means `v / 10^scale` of the base.
    pub(crate) scale: u8,
}

impl Unit {
    /// A plain number.
    pub const COUNT: Unit = Unit::fixed("count", 0);
    /// Bytes.
    pub const BYTES: Unit = Unit::fixed("bytes", 0);
    /// Seconds.
    pub const SECONDS: Unit = Unit::fixed(SECONDS, 0);
    /// Milliseconds.
    pub const MILLISECONDS: Unit = Unit::fixed(SECONDS, 3);
    /// Microseconds.
    pub const MICROSECONDS: Unit = Unit::fixed(SECONDS, 6);
    /// Nanoseconds.
    pub const NANOSECONDS: Unit = Unit::fixed(SECONDS, 9);

    const fn fixed(base: &'static str, scale: u8) -> Unit {
        Unit { base: Cow::Borrowed(base), scale }
    }

    /// The unit of this name. The usual spellings of the constants (`ns`, `byte`) are recognised,
    /// and any other name, such as `cycles`, is a unit of its own.
    pub fn new(name: &str) -> Unit {
        match name.to_ascii_lowercase().as_str() {
            "" | "count" => Unit::COUNT,
            "bytes" | "byte" => Unit::BYTES,
            "seconds" | "second" | "s" => Unit::SECONDS,
            "milliseconds" | "millisecond" | "ms" => Unit::MILLISECONDS,
            "microseconds" | "microsecond" | "us" => Unit::MICROSECONDS,
            "nanoseconds" | "nanosecond" | "ns" => Unit::NANOSECONDS,
            _ => Unit { base: Cow::Owned(name.to_owned()), scale: 0 },
        }
    }

    /// This unit with `decimals` more decimal places: with 2, the value 125 means 1.25.
    /// Returns `None` if that is finer than 10<sup>-18</sup> of the base unit.
    pub fn with_decimals(&self, decimals: u8) -> Option<Unit> {
        let scale = self.scale.checked_add(decimals).filter(|&scale| scale <= MAX_DECIMALS)?;
        Some(Unit { base: self.base.clone(), scale })
    }

    /// The unit's name, such as `nanoseconds`.
    pub fn name(&self) -> &str {
        if self.is_time() { TIME_NAMES[usize::from(self.time_step())] } else { &self.base }
    }

    /// How many of a stored value's digits lie after the point, in the unit of [`Unit::name`].
    pub fn decimals(&self) -> u8 {
        if self.is_time() { self.scale - 3 * self.time_step() } else { self.scale }
    }

    /// Whether this is a unit of time.
    pub fn is_time(&self) -> bool {
        self.base == SECONDS
    }

    /// A stored value as exact decimal text in the unit of [`Unit::name`].
    pub fn exact(&self, value: i128) -> String {
        let divisor = 10u128.pow(self.decimals().into());
        let (whole, fraction) = (value.unsigned_abs() / divisor, value.unsigned_abs() % divisor);
        if fraction == 0 {
            return (value / divisor as i128).to_string();
        }
        let sign = if value < 0 { "-" } else { "" };
        let digits = format!("{fraction:0width$}", width = usize::from(self.decimals()));
        format!("{sign}{whole}.{}", digits.trim_end_matches('0'))
    }

    /// A stored value in the base unit (seconds, for any time), rounded to the nearest `f64`.
    pub fn in_base(&self, value: i128) -> f64 {
        value as f64 / 10f64.powi(self.scale.into())
    }

    /// What turns values of this unit into those of `finer`, if that loses nothing.
    pub fn factor_to(&self, finer: &Unit) -> Option<i128> {
        let steps = finer.scale.checked_sub(self.scale).filter(|_| self.base == finer.base)?;
        Some(10i128.pow(steps.into()))
    }

    fn time_step(&self) -> u8 {
        (self.scale / 3).min(3)
    }
}

impl fmt::Display for Unit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}
