//! The time that one sample stands for.

use super::thread::Thread;

/// Enough to tell the interval, however long the recording is.
const MOST_GAPS_OF_A_THREAD: usize = 1 << 12;
const FEWEST_GAPS: usize = 8;
/// A stated interval this close to the measured one is kept, so that runs have the same period.
const TOLERANCE: f64 = 0.03;

/// The stated interval, unless the samples' times contradict it: perf's script always states 1 ms,
/// and a busy sampler falls behind.
pub fn of(threads: &[Thread], stated: Option<i64>) -> Option<i64> {
    // Where samples have weights, as samply's do, a gap may stand for many intervals.
    let regular = threads.iter().filter(|thread| !thread.samples.has("weight"));
    let mut gaps = Vec::from_iter(regular.flat_map(|it| it.gaps().take(MOST_GAPS_OF_A_THREAD)));
    if gaps.len() < FEWEST_GAPS {
        return stated;
    }
    // perf samples a thread only while it runs, so the long gaps are no intervals.
    let at = gaps.len() / 4;
    let quartile = *gaps.select_nth_unstable(at).1;
    gaps.retain(|&gap| gap / 2 < quartile);
    let mean = gaps.iter().map(|&gap| gap as f64).sum::<f64>() / gaps.len() as f64;
    stated.filter(|&it| (it as f64 / mean - 1.0).abs() < TOLERANCE).or(Some(mean.round() as i64))
}
