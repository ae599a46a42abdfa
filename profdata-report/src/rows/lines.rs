use std::collections::BTreeMap;

use hashbrown::HashMap;

use super::{Groups, Level, Row};

/// By line and then by metric, the self and inclusive value. Line 0 holds what has no line in the
/// subject's file.
pub(crate) type LineCosts = BTreeMap<u32, Vec<[i128; 2]>>;

/// The lines of those functions, or files of statements, that are listed.
pub(crate) fn costs_by_line(
    subjects: &Groups,
    is_listed: impl Fn(u32) -> bool,
) -> HashMap<u32, LineCosts> {
    let [costs] = costs_of_sides(subjects, is_listed);
    costs
}

/// Like [`costs_by_line`], for each side of a comparison. Lines have the numbers of the last side,
/// and those that it lacks count as line 0.
pub(crate) fn costs_of_sides<const SIDES: usize>(
    subjects: &Groups,
    is_listed: impl Fn(u32) -> bool,
) -> [HashMap<u32, LineCosts>; SIDES] {
    let lines = Groups::new((0..SIDES).map(|side| subjects.profile(side)), Level::Line);
    let line_of = |row: &Row, subject: u32| {
        let is_current = lines.groups[row.group as usize].representative.side as usize + 1 == SIDES;
        let line = row.place.line.filter(|_| row.place.file == subjects.place(subject).file);
        line.or_else(|| row.key.get(1)?.parse().ok()).filter(|_| is_current).unwrap_or(0)
    };
    std::array::from_fn(|side| {
        let mut costs = HashMap::<u32, LineCosts>::new();
        for row in lines.rows_where(side, |line| is_listed(subjects.holding(&lines, line))) {
            let subject = subjects.holding(&lines, row.group);
            let sums = costs.entry(subject).or_default().entry(line_of(&row, subject)).or_default();
            sums.resize(subjects.profile(side).metrics().len(), [0; 2]);
            for (at, sum) in sums.iter_mut().enumerate() {
                *sum = [0, 1].map(|kind| sum[kind] + row.self_and_inclusive()[kind][at]);
            }
        }
        costs
    })
}
