//! Reads the counts of coverage as producers write them.

use std::ops::{Deref, DerefMut};

use profdata_core::Mode;

use crate::reader::{CoverageRun, Fault, MemoryBudget, Reading};
use crate::text::{Decimal, quote, whole_number};

/// A [`CoverageRun`], with the kinds of unusual count that its input has had.
pub struct Sites<'a> {
    run: CoverageRun<'a>,
    pub budget: &'a MemoryBudget,
    has_negative: bool,
    has_fraction: bool,
    has_nan: bool,
}

impl<'a> Deref for Sites<'a> {
    type Target = CoverageRun<'a>;

    fn deref(&self) -> &CoverageRun<'a> {
        &self.run
    }
}

impl DerefMut for Sites<'_> {
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.run
    }
}

impl Sites<'_> {
    /// Adds the run that `fill` describes to the input.
    pub fn read<T>(
        reading: &mut Reading,
        fill: impl FnOnce(&mut Sites) -> Result<T, Fault>,
    ) -> Result<T, Fault> {
        let (budget, run) = (reading.budget(), reading.run(Mode::Coverage).into_coverage());
        let mut sites =
            Sites { run, budget, has_negative: false, has_fraction: false, has_nan: false };
        let result = fill(&mut sites)?;
        let Sites { has_negative, has_fraction, has_nan, .. } = { sites };
        if has_nan {
            reading.warn("counts that are not a number are read as 0");
        }
        if has_negative {
            reading.warn("negative counts are read as 0");
        }
        if has_fraction {
            reading.warn("counts are rounded to whole numbers");
        }
        reading.end_run(Mode::Coverage)?;
        Ok(result)
    }

    /// The count in a field, or why there is none.
    #[inline]
    pub fn count(&mut self, text: &[u8]) -> Result<u64, String> {
        whole_number(text).map_or_else(|| self.unusual_count(text), Ok)
    }

    /// Data races make counters negative, and scripts print large ones as `1.2e+21`.
    /// JavaScript's sums may be `NaN`, which JSON has as `null`.
    #[cold]
    fn unusual_count(&mut self, text: &[u8]) -> Result<u64, String> {
        let text = text.trim_ascii();
        if text.eq_ignore_ascii_case(b"NaN") || matches!(text, b"null" | b"undefined") {
            self.has_nan = true;
            return Ok(0);
        }
        let Some(number) = Decimal::parse(text) else {
            let is_huge = !text.is_empty() && text.iter().all(u8::is_ascii_digit);
            return is_huge.then_some(u64::MAX).ok_or(format!("{} is not a count", quote(text)));
        };
        if text.starts_with(b"-") {
            self.has_negative = true;
            return Ok(0);
        }
        self.has_fraction |= number.decimals() > 0;
        Ok(number.rounded().and_then(|count| count.try_into().ok()).unwrap_or(u64::MAX))
    }
}
