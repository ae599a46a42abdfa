use std::collections::BTreeMap;

use hashbrown::HashMap;

use super::{Groups, Level};

/// By line and then by metric, the self and inclusive value. Line 0 holds what has no line in the
/// subject's file.
pub(crate) type LineCosts = BTreeMap<u32, Vec<[i128; 2]>>;

/// The lines of those functions, or files of statements, that are listed.
pub(crate) fn costs_by_line(
    subjects: &Groups,
    is_listed: impl Fn(u32) -> bool,
) -> HashMap<u32, LineCosts> {
    let lines = Groups::new([subjects.profile(0)], Level::Line);
    let (metrics, mut costs) = (subjects.profile(0).metrics(), HashMap::<u32, LineCosts>::new());
    for row in lines.rows_where(0, |line| is_listed(subjects.holding(&lines, line))) {
        let subject = subjects.holding(&lines, row.group);
        let line = row.place.line.filter(|_| row.place.file == subjects.place(subject).file);
        let line = line.or_else(|| row.key.get(1)?.parse().ok()).unwrap_or(0);
        let sums = costs.entry(subject).or_default().entry(line).or_default();
        sums.resize(metrics.len(), [0; 2]);
        for (at, sum) in sums.iter_mut().enumerate() {
            *sum = [0, 1].map(|kind| sum[kind] + row.self_and_inclusive()[kind][at]);
        }
    }
    costs
}
