use std::io::{self, Write};

use profdata_core::ProfileData;

use super::{Grid, TextReport};
use crate::pairs::{advice, sum};
use crate::quantity::{grouped, share};

const MOST_ROWS: usize = 10;
const MOST_NEIGHBOURS: usize = 3;

pub fn write(report: &TextReport, profile: &ProfileData, out: &mut dyn Write) -> io::Result<()> {
    let advice = advice(profile, report.limit().min(MOST_ROWS));
    let Some(advice) = advice.filter(|advice| !advice.fuse.is_empty()) else { return Ok(()) };
    let dispatches = profile.default_metric_index().map_or(0, |at| profile.raw().total(at));

    let mut grid =
        Grid::new(vec!["count".to_owned(), String::new()], "hot opcode and its neighbours");
    for each in &advice.opcodes {
        grid.push(vec![grouped(each.count()), String::new()], each.opcode);
        for (place, neighbours) in [("after", &each.predecessors), ("before", &each.successors)] {
            let largest = neighbours.iter().take(MOST_NEIGHBOURS);
            let shares =
                largest.map(|&(name, count)| format!("{name} {}", share(count, sum(neighbours))));
            grid.push(
                vec![String::new(), place.to_owned()],
                &format!("  {}", Vec::from_iter(shares).join(", ")),
            );
        }
    }
    writeln!(out)?;
    grid.write(report.style, out)?;

    let mut grid =
        Grid::new(vec!["saves at most".to_owned(), "of dispatches".to_owned()], "pair to fuse");
    for pair in &advice.fuse {
        grid.push(
            vec![grouped(pair.saves_at_most), share(pair.saves_at_most, dispatches)],
            &pair.key.join(" + "),
        );
    }
    writeln!(out)?;
    grid.write(report.style, out)?;
    writeln!(
        out,
        "a pair saves less where a jump, call or return parts it, or where fused pairs overlap"
    )
}
