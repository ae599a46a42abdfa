//! Samples of allocated bytes, as a Poisson process: no pattern of sizes can hide from it.

use std::hash::{BuildHasher, RandomState};
use std::mem::take;

use super::{Profiler, RecordError, SampledStack, add, cannot};
use crate::record::base::switch::COMPILED_IN;
use crate::{Mode, Period};

/// Samples the allocations of one VM. Each sample is scaled up by its chance of being taken, so
/// `space` and `objects` are unbiased estimates.
///
/// Its profiler's `heap-flame-allocated` then holds these samples, and no exact allocations.
#[derive(Debug)]
pub struct AllocationSampler {
    /// Bytes until the next sample.
    left: u64,
    period: f64,
    random: u64,
    /// The bytes and objects that the next stack will get.
    owed: [i64; 2],
    profiler: Profiler,
    tree: usize,
    stack: SampledStack,
}

impl Profiler {
    /// Starts to sample a VM's allocations, once in `period` bytes on average, whatever the
    /// switches say.
    ///
    /// # Errors
    ///
    /// [`RecordError::CannotSample`] if `period` is 0.
    pub fn allocation_sampler(&self, period: u32) -> Result<AllocationSampler, RecordError> {
        if period == 0 {
            return Err(cannot("the period is 0 bytes"));
        }
        let mut sampler = AllocationSampler {
            left: 0,
            period: period.into(),
            random: 0,
            owed: [0; 2],
            profiler: self.clone(),
            tree: 0,
            stack: SampledStack::default(),
        };
        if !COMPILED_IN {
            return Ok(sampler);
        }
        let period = Period::new(period.into(), "space", "bytes");
        sampler.tree = self.store().registry().samples.open(Mode::HeapFlameAllocated, period)?;
        Ok(sampler.with_seed(RandomState::new().hash_one(0)))
    }
}

impl AllocationSampler {
    /// Makes the choice of samples repeatable.
    #[must_use]
    pub fn with_seed(mut self, seed: u64) -> AllocationSampler {
        self.random = seed;
        self.left = self.gap();
        self
    }

    /// Counts an allocation, and says whether to call [`AllocationSampler::sample`] for it.
    #[inline(always)]
    #[must_use = "a chosen allocation needs its stack"]
    pub fn count(&mut self, bytes: usize) -> bool {
        if !COMPILED_IN {
            return false;
        }
        let is_chosen;
        (self.left, is_chosen) = self.left.overflowing_sub(bytes as u64);
        if is_chosen {
            self.choose(bytes as f64);
        }
        is_chosen
    }

    #[cold]
    fn choose(&mut self, bytes: f64) {
        let chance = -(-bytes / self.period).exp_m1();
        // Rounded at random, since rounding to the nearest would be a bias.
        let estimates = [bytes, 1.0].map(|amount| (amount / chance + self.uniform()) as i64);
        self.owed = [0, 1].map(|at| self.owed[at].saturating_add(estimates[at]));
        self.left = self.gap();
    }

    /// Charges what was chosen since the last sample to the stack that `walk` pushes, which may end
    /// in a [`Frame::value_type`](crate::Frame::value_type). It can wait for a safe point.
    #[inline(always)]
    pub fn sample(&mut self, walk: impl FnOnce(&mut SampledStack)) {
        if COMPILED_IN && self.owed != [0; 2] {
            self.stack.refill(walk);
            add(&self.profiler, self.tree, &self.stack, take(&mut self.owed));
        }
    }

    fn gap(&mut self) -> u64 {
        (-(1.0 - self.uniform()).ln() * self.period) as u64
    }

    /// In [0, 1), by SplitMix64.
    fn uniform(&mut self) -> f64 {
        self.random = self.random.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let bits = (self.random ^ self.random >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let bits = (bits ^ bits >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        ((bits ^ bits >> 31) >> 11) as f64 / (1u64 << 53) as f64
    }
}
