//! What the readers of coverage share: finding rows, and counts as producers write them.

use profdata_core::Mode;
use profdata_core::raw::{Dictionary, Item, RowId, Site, StrId, Tally};

use crate::error::Fault;
use crate::load::Reading;
use crate::text::{Decimal, quote, whole_number};

/// How many rows are tried before hashing.
const GUESSES: usize = 3;

/// One run of coverage while it is read.
pub struct Sites<'a> {
    dictionary: &'a mut Dictionary,
    tally: &'a mut Tally,
    column: usize,
    /// Runs of one program list the same sites in the same order, so a row mostly comes soon
    /// after the one before it.
    next: usize,
    digits: [Option<StrId>; 10],
    has_negative: bool,
    has_fraction: bool,
}

impl Sites<'_> {
    /// Adds the run that `fill` describes to the input.
    pub fn read<T>(
        reading: &mut Reading,
        fill: impl FnOnce(&mut Sites) -> Result<T, Fault>,
    ) -> Result<T, Fault> {
        let (dictionary, tally) = reading.input.begin_run(Mode::Coverage);
        let mut sites = Sites {
            column: tally.column(&Mode::Coverage.standard_metrics()[0]),
            dictionary,
            tally,
            next: 0,
            digits: [None; 10],
            has_negative: false,
            has_fraction: false,
        };
        let result = fill(&mut sites)?;
        let Sites { has_negative, has_fraction, .. } = sites;
        if has_negative {
            reading.warn("negative counts are read as 0");
        }
        if has_fraction {
            reading.warn("counts are rounded to whole numbers");
        }
        reading.input.end_run(Mode::Coverage)?;
        Ok(result)
    }

    /// Most ids of blocks and branches are one digit, which needs no hashing.
    #[inline(always)]
    pub fn string(&mut self, text: &[u8]) -> StrId {
        match *text {
            [digit @ b'0'..=b'9'] => *self.digits[usize::from(digit - b'0')]
                .get_or_insert_with(|| self.dictionary.string(text)),
            _ => self.dictionary.string(text),
        }
    }

    #[inline(always)]
    pub fn add(&mut self, file: StrId, item: Item, count: u64) {
        let site = Site { file, item };
        let rows = &self.dictionary.keys().rows.coverage;
        let row = (self.next..self.next + GUESSES).find(|&row| rows.get(row) == Some(&site));
        let row = row.unwrap_or_else(|| self.look_up(site));
        self.next = row + 1;
        self.tally.add(RowId(row as u32), self.column, count);
    }

    /// A branch's two rows are made together, so that a guess finds whichever a later run has.
    #[inline(never)]
    fn look_up(&mut self, site: Site) -> usize {
        if let Item::Branch { line, block, branch, .. } = site.item {
            for evaluated in [false, true] {
                self.dictionary.coverage_row(Site {
                    item: Item::Branch { line, block, branch, evaluated },
                    ..site
                });
            }
        }
        self.dictionary.coverage_row(site).index()
    }

    /// A first or last line of 0 is not known.
    pub fn add_function(&mut self, file: StrId, name: StrId, lines: (u32, u32), count: u64) {
        self.add(file, Item::Function { name }, count);
        if let (line @ 1.., end_line) = lines {
            self.add(file, Item::FunctionLines { name, line, end_line }, 0);
        }
    }

    /// The count in a field, or why there is none.
    #[inline]
    pub fn count(&mut self, text: &[u8]) -> Result<u64, String> {
        whole_number(text).map_or_else(|| self.unusual_count(text), Ok)
    }

    /// Counters that threads race on go below zero, and scripts print large ones as `1.2e+21`.
    #[cold]
    fn unusual_count(&mut self, text: &[u8]) -> Result<u64, String> {
        let text = text.trim_ascii();
        let Some(number) = Decimal::parse(text) else {
            let is_huge = !text.is_empty() && text.iter().all(u8::is_ascii_digit);
            return is_huge.then_some(u64::MAX).ok_or(format!("{} is not a count", quote(text)));
        };
        if text.starts_with(b"-") {
            self.has_negative = true;
            return Ok(0);
        }
        self.has_fraction |= number.decimals() > 0;
        Ok(number.rounded().and_then(|count| count.try_into().ok()).unwrap_or(u64::MAX))
    }
}
