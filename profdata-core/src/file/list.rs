//! Lists of numbers: byte planes with patches, and the delta codings that keep the numbers small.

use std::ops::{BitOrAssign, Shl};

use serde::Deserialize;

use super::wire::{Packed, Pieces};
use crate::simd::vectorized;

/// How many bytes of a plane take as long to read as one patch.
const PATCH_COST: usize = 8;

pub trait Number:
    Copy + From<u8> + TryFrom<u64> + Shl<usize, Output = Self> + BitOrAssign + Default
{
}

impl Number for u32 {}
impl Number for u64 {}

/// A list of unsigned numbers as some version of the format stores it.
pub trait List<'a>: Deserialize<'a> {
    fn count(&self) -> usize;

    fn is_all_zero(&self) -> bool;

    /// Replaces `out` with what `convert` makes of the numbers. `None` if one does not fit in `T`.
    fn decode_into<T: Number, U>(&self, out: &mut Vec<U>, convert: impl Fn(T) -> U) -> Option<()>;

    fn decode<T: Number>(&self) -> Option<Vec<T>> {
        let mut numbers = Vec::new();
        self.decode_into(&mut numbers, |number| number).map(|()| numbers)
    }
}

impl<'a> List<'a> for Packed<'a> {
    fn count(&self) -> usize {
        self.planes.len().checked_div(self.width.into()).unwrap_or(0)
    }

    fn is_all_zero(&self) -> bool {
        (self.width, self.patches.len()) == (1, 0)
            && self
                .planes
                .chunks(256)
                .all(|bytes| bytes.iter().fold(0, |bits, byte| bits | byte) == 0)
    }

    fn decode_into<T: Number, U>(&self, out: &mut Vec<U>, convert: impl Fn(T) -> U) -> Option<()> {
        let (count, width) = (self.count(), usize::from(self.width));
        if !(1..=size_of::<T>()).contains(&width) || count * width != self.planes.len() {
            return None;
        }
        let plane = |at: usize| &self.planes[at * count..][..count];
        let number = |position: usize| {
            (0..width).rfold(0u64, |high, at| high << 8 | u64::from(plane(at)[position]))
        };
        out.clear();
        vectorized(
            #[inline(always)]
            || match width {
                1 => out.extend(plane(0).iter().map(|&low| convert(low.into()))),
                2 => out.extend(plane(0).iter().zip(plane(1)).map(|(&low, &high)| {
                    let mut number = T::from(high) << 8;
                    number |= low.into();
                    convert(number)
                })),
                _ => {
                    const CHUNK: usize = 64;
                    out.reserve(count);
                    for start in (0..count).step_by(CHUNK) {
                        let mut numbers = [T::default(); CHUNK];
                        for at in 0..width {
                            let bytes = numbers.iter_mut().zip(&plane(at)[start..]);
                            bytes.for_each(|(number, &byte)| *number |= T::from(byte) << (8 * at));
                        }
                        out.extend(
                            numbers[..CHUNK.min(count - start)].iter().map(|&it| convert(it)),
                        );
                    }
                }
            },
        );
        let mut next = 0usize;
        for &(gap, high) in &self.patches {
            let position = next.checked_add(gap as usize).filter(|&at| at < count)?;
            let high = u64::try_from(u128::from(high) << (8 * width)).ok()?;
            out[position] = convert((high | number(position)).try_into().ok()?);
            next = position + 1;
        }
        Some(())
    }
}

impl Packed<'_> {
    pub fn new<T: Copy + Into<u64>>(numbers: &[T]) -> Packed<'static> {
        let numbers = || numbers.iter().map(|&number| number.into());
        let widest = (numbers().fold(1, |bits, it| bits | it).ilog2() / 8 + 1) as usize;
        let count = numbers().len();
        let cost = |width: usize| {
            let patches = numbers().filter(|it| it >> (8 * width - 1) > 1).count();
            width * count + PATCH_COST * patches
        };
        // Of equal costs, the widest is chosen.
        let narrower = (1..widest).rev().map(|width| (cost(width), width));
        let choices = [(widest * count, widest)].into_iter().chain(narrower);
        let width = choices.min_by_key(|choice| choice.0).map_or(widest, |choice| choice.1);

        let mut planes = Vec::with_capacity(width * count);
        (0..width).for_each(|at| planes.extend(numbers().map(|it| (it >> (8 * at)) as u8)));
        let mut patches = Vec::new();
        if width < widest {
            let wide = (0..).zip(numbers().map(|it| it >> (8 * width))).filter(|it| it.1 != 0);
            patches.extend(gaps(wide.clone().map(|it| it.0)).zip(wide.map(|it| it.1)));
        }
        Packed { width: width as u8, planes: planes.into(), patches }
    }
}

impl<T: Copy + Into<u64>> FromIterator<T> for Packed<'static> {
    fn from_iter<I: IntoIterator<Item = T>>(numbers: I) -> Packed<'static> {
        Packed::new(&Vec::from_iter(numbers))
    }
}

impl Pieces<'_> {
    /// `None` unless the lengths add up to that of the bytes.
    pub fn split(&self) -> Option<impl ExactSizeIterator<Item = &[u8]>> {
        let (lengths, mut rest) = (self.lengths.decode::<u32>()?, &self.bytes[..]);
        let total = lengths.iter().map(|&length| u64::from(length)).sum::<u64>();
        (total == rest.len() as u64).then(|| {
            lengths.into_iter().map(move |length| rest.split_off(..length as usize).unwrap_or(&[]))
        })
    }
}

#[derive(Default)]
pub struct PiecesBuilder {
    lengths: Vec<u32>,
    bytes: Vec<u8>,
}

impl PiecesBuilder {
    /// Adds the piece that `write` appends.
    pub fn push(&mut self, write: impl FnOnce(&mut Vec<u8>)) {
        let start = self.bytes.len();
        write(&mut self.bytes);
        self.lengths.push((self.bytes.len() - start) as u32);
    }

    pub fn build(self) -> Pieces<'static> {
        Pieces { lengths: Packed::new(&self.lengths), bytes: self.bytes.into() }
    }
}

/// Delta-encodes a strictly ascending list: each item less the one before, less 1.
pub fn gaps(ascending: impl Iterator<Item = u32>) -> impl Iterator<Item = u32> {
    let mut next = 0;
    ascending.map(move |value| value - std::mem::replace(&mut next, value + 1))
}

/// Delta-encodes an ascending list.
pub fn steps(ascending: impl Iterator<Item = u32>) -> impl Iterator<Item = u32> {
    let mut last = 0;
    ascending.map(move |value| value - std::mem::replace(&mut last, value))
}

/// The inverse of [`steps`]. `None` if a sum leaves 32 bits.
pub fn sums(mut steps: Vec<u32>) -> Option<Vec<u32>> {
    let mut sum = 0;
    for step in &mut steps {
        sum += u64::from(*step);
        *step = sum as u32;
    }
    u32::try_from(sum).ok().map(|_| steps)
}

#[inline(always)]
pub fn to_zigzag(value: i64) -> u64 {
    (value << 1 ^ value >> 63).cast_unsigned()
}

#[inline(always)]
pub fn from_zigzag(number: u64) -> i64 {
    (number >> 1).cast_signed() ^ -(number & 1).cast_signed()
}
