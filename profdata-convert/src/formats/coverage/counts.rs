//! Adds the counts of coverage to a run, a batch at a time.

use profdata_core::Mode;
use profdata_core::raw::{RowId, Tally};

const BATCH: usize = 256;

pub struct Counts<'a> {
    run: &'a mut Tally,
    /// Most counts are 0, and those change nothing in a row that this has.
    total: Option<&'a Tally>,
    rows: [RowId; BATCH],
    counts: [u64; BATCH],
    waiting: usize,
}

impl<'a> Counts<'a> {
    pub fn new(run: &'a mut Tally, total: Option<&'a Tally>) -> Counts<'a> {
        run.column(&Mode::Coverage.standard_metrics()[0]);
        Counts { run, total, rows: [RowId(0); BATCH], counts: [0; BATCH], waiting: 0 }
    }

    #[inline(always)]
    pub fn add(&mut self, row: RowId, count: u64) {
        if count != 0 || !self.total.is_some_and(|total| total.has(row)) {
            (self.rows[self.waiting], self.counts[self.waiting]) = (row, count);
            self.waiting += 1;
            if self.waiting == BATCH {
                self.flush();
            }
        }
    }

    #[cold]
    fn flush(&mut self) {
        let rows = &self.rows[..std::mem::take(&mut self.waiting)];
        self.run.add_rows(rows, |_| self.counts.iter().map(|&count| count.into()));
    }

    pub fn finish(mut self) {
        self.flush();
    }
}
