//! Greedy set cover over bitsets.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

/// A set of coverage points, stored as the non-zero words of a bitset and their indices.
pub(crate) struct SparseBitset {
    positions: Box<[u32]>,
    words: Box<[u64]>,
}

impl SparseBitset {
    pub(crate) fn new(mut points: Vec<usize>) -> SparseBitset {
        points.sort_unstable();
        let words = points.chunk_by(|a, b| a / 64 == b / 64).map(|same| {
            ((same[0] / 64) as u32, same.iter().fold(0, |word, point| word | 1u64 << (point % 64)))
        });
        let (positions, words): (Vec<_>, Vec<_>) = words.unzip();
        SparseBitset { positions: positions.into(), words: words.into() }
    }

    fn words(&self) -> impl Iterator<Item = (usize, u64)> {
        self.positions.iter().zip(&self.words).map(|(&position, &word)| (position as usize, word))
    }

    pub(crate) fn len(&self) -> u64 {
        self.words.iter().map(|word| u64::from(word.count_ones())).sum()
    }

    fn count_outside(&self, reached: &[u64]) -> u64 {
        self.words()
            .map(|(position, word)| u64::from((word & !reached[position]).count_ones()))
            .sum()
    }

    fn points(&self) -> impl Iterator<Item = usize> {
        self.words().flat_map(|(position, word)| {
            (0..64).filter(move |bit| word >> bit & 1 == 1).map(move |bit| position * 64 + bit)
        })
    }
}

/// Lazy greedy: takes the set that adds most until none adds anything, the earlier on a tie. Gains
/// only fall, so a heap of stale gains holds upper bounds and few need recounting.
fn greedy(
    sets: &[SparseBitset],
    among: impl Iterator<Item = usize>,
    points: usize,
) -> Vec<(usize, u64)> {
    let mut bounds = BinaryHeap::from_iter(among.map(|at| (sets[at].len(), Reverse(at))));
    let (mut reached, mut chosen) = (vec![0; points.div_ceil(64)], Vec::new());
    while let Some((bound, Reverse(at))) = bounds.pop() {
        match sets[at].count_outside(&reached) {
            0 => {}
            gain if gain < bound => bounds.push((gain, Reverse(at))),
            gain => {
                sets[at].words().for_each(|(position, word)| reached[position] |= word);
                chosen.push((at, gain));
            }
        }
    }
    chosen
}

/// A cover with no redundant set. Each entry is a set's index and the number of points that it adds
/// to those before it.
pub(crate) fn cover(sets: &[SparseBitset], points: usize) -> Vec<(usize, u64)> {
    let chosen = greedy(sets, 0..sets.len(), points);
    let mut holders = vec![0u32; points];
    chosen.iter().flat_map(|each| sets[each.0].points()).for_each(|point| holders[point] += 1);
    let needed = chosen.iter().rev().map(|each| each.0).filter(|&at| {
        let is_needed = sets[at].points().any(|point| holders[point] == 1);
        if !is_needed {
            sets[at].points().for_each(|point| holders[point] -= 1);
        }
        is_needed
    });
    greedy(sets, needed, points)
}
