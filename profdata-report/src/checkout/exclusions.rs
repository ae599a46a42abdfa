//! The comments that exclude code from coverage, as lcov, gcovr and grcov spell them.

use std::ops::RangeInclusive;

const MARK: &str = "_EXCL_";

/// The lines that are excluded, and those whose branches are, as ranges in order. A start without
/// a stop excludes nothing.
pub(crate) fn excluded_lines<'a>(
    lines: impl Iterator<Item = &'a str>,
) -> [Vec<RangeInclusive<u32>>; 2] {
    let (mut ranges, mut starts) = ([Vec::new(), Vec::new()], [None; 2]);
    for (number, line) in (1..=u32::MAX).zip(lines) {
        for (at, _) in line.match_indices(MARK) {
            if !["LCOV", "GCOV", "GCOVR", "GRCOV"].iter().any(|tool| line[..at].ends_with(tool)) {
                continue;
            }
            let rest = &line[at + MARK.len()..];
            let (kind, rest) = rest.strip_prefix("BR_").map_or((0, rest), |rest| (1, rest));
            if rest.starts_with("START") {
                starts[kind].get_or_insert(number);
            } else if rest.starts_with("LINE") {
                ranges[kind].push(number..=number);
            } else if let Some(start) = starts[kind].take_if(|_| rest.starts_with("STOP")) {
                while ranges[kind].pop_if(|inner| *inner.start() >= start).is_some() {}
                ranges[kind].push(start..=number);
            }
        }
    }
    ranges
}

pub(super) fn has_marks(text: &[u8]) -> bool {
    memchr::memmem::find(text, MARK.as_bytes()).is_some()
}
