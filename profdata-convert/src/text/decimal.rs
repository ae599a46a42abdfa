use super::{Decimal, Series};

/// Digits alone, as a number that fits `T`.
#[inline]
pub fn whole_number<T: TryFrom<u64>>(text: &[u8]) -> Option<T> {
    let mut value = 0u64;
    for digit in text {
        let digit = digit.checked_sub(b'0').filter(|&digit| digit < 10)?;
        value = value.checked_mul(10)?.checked_add(digit.into())?;
    }
    value.try_into().ok().filter(|_| !text.is_empty())
}

/// A list of exact numbers in a few bytes each.
#[derive(Default)]
pub struct Decimals {
    /// The low 64 bits of the digits, signed, and the high bits, which are mostly 0.
    digits: [Series; 2],
    exponents: Series,
}

impl Decimals {
    pub fn len(&self) -> usize {
        self.exponents.len()
    }

    pub fn push(&mut self, number: Decimal) {
        let low = number.digits as i64;
        self.digits[0].push(low);
        self.digits[1].push((number.digits.wrapping_sub(low.into()) >> 64) as i64);
        self.exponents.push(number.exponent);
    }

    pub fn iter(&self) -> impl Iterator<Item = Decimal> {
        let [low, high] = &self.digits;
        low.iter().zip(high.iter()).zip(self.exponents.iter()).map(|((low, high), exponent)| {
            let digits = (i128::from(high) << 64).wrapping_add(low.into());
            Decimal { digits, exponent: exponent as i32 }
        })
    }
}
