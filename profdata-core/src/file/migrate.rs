//! Version 0.1 stored Java recordings with `samples` alone. They get the metrics that a recording
//! has now, so that the two merge.

use super::wire;
use crate::keys::{FrameColumns, RowId};
use crate::merge::Tally;
use crate::{Metric, Mode, Unit};

/// Whether a record has only samples of time.
pub fn lacks_time(mode: Mode, metrics: &[(Metric, u32)]) -> bool {
    mode == Mode::TimeFlame
        && matches!(metrics, [(only, _)] if *only == Metric::new("samples", Unit::COUNT))
}

/// Java's frames had lines and no files, which no other source's have.
pub fn are_java_frames(frames: &FrameColumns) -> bool {
    frames.line.iter().any(|&line| line != 0) && frames.file.iter().all(|&file| file == 0)
}

/// The nanoseconds between a Java recording's samples.
pub fn period(run: &wire::Metadata) -> Option<i64> {
    let period = run.period.as_ref().filter(|it| it.unit == "nanoseconds" && it.value > 0);
    period.filter(|_| run.producers.is_empty() && run.start.is_some()).map(|period| period.value)
}

pub fn add_time(tally: &mut Tally, rows: &[RowId], samples: &[i64], period: i64) {
    let [time, _] =
        ["time", "native_time"].map(|it| tally.column(&Metric::new(it, Unit::NANOSECONDS)));
    tally.add_rows(rows, |column| {
        let samples = if column == time { samples } else { &[] };
        samples.iter().map(move |&count| i128::from(count) * i128::from(period))
    });
    tally.metadata.set_default_metric("time");
}
