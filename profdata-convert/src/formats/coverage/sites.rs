//! Finds the rows of coverage, and reads counts as producers write them.

use profdata_core::Mode;
use profdata_core::raw::{Dictionary, Fact, Item, Keys, RowId, Site, StrId};

use super::counts::Counts;
use crate::load::Allowance;
use crate::reader::{Fault, Reading};
use crate::text::{Decimal, quote, whole_number};

/// How many rows are tried for a function's name before hashing.
const GUESSES: usize = 3;

/// One run of coverage while it is read.
pub struct Sites<'a> {
    dictionary: &'a mut Dictionary,
    counts: Counts<'a>,
    pub allowance: &'a Allowance,
    /// The predicted id of the next row. Runs of one program list the same sites in the same order,
    /// so most rows are found without hashing.
    next: usize,
    /// Most ids of blocks and branches are one digit, which then needs no hashing.
    digits: [StrId; 10],
    has_rows: bool,
    has_negative: bool,
    has_fraction: bool,
    has_nan: bool,
}

impl Sites<'_> {
    /// Adds the run that `fill` describes to the input.
    pub fn read<T>(
        reading: &mut Reading,
        fill: impl FnOnce(&mut Sites) -> Result<T, Fault>,
    ) -> Result<T, Fault> {
        reading.run(Mode::Coverage);
        let allowance = reading.allowance;
        let (dictionary, tally, total) = reading.input.open_run(Mode::Coverage);
        let mut sites = Sites {
            digits: std::array::from_fn(|digit| dictionary.string([b'0' + digit as u8])),
            dictionary,
            counts: Counts::new(tally, total),
            allowance,
            next: 0,
            has_rows: false,
            has_negative: false,
            has_fraction: false,
            has_nan: false,
        };
        let result = fill(&mut sites)?;
        let Sites { has_negative, has_fraction, has_nan, has_rows, counts, .. } = sites;
        counts.finish();
        // The run may have no rows of its own, since zeros that the total already has are skipped.
        reading.remarks.has_rows |= has_rows;
        if has_nan {
            reading.warn("counts that are not a number are read as 0");
        }
        if has_negative {
            reading.warn("negative counts are read as 0");
        }
        if has_fraction {
            reading.warn("counts are rounded to whole numbers");
        }
        reading.end_run(Mode::Coverage)?;
        Ok(result)
    }

    pub fn string(&mut self, text: &[u8]) -> StrId {
        self.dictionary.string(text)
    }

    pub fn text(&self, id: StrId) -> &str {
        &self.dictionary.keys().strings[id]
    }

    /// The id of a block or a branch that has only a number.
    pub fn number(&mut self, number: usize) -> StrId {
        match u8::try_from(number) {
            Ok(digit @ 0..=9) => self.digit(b'0' + digit),
            _ => self.string(number.to_string().as_bytes()),
        }
    }

    /// The id of a block or a branch that is one ASCII digit.
    #[inline(always)]
    pub fn digit(&self, digit: u8) -> StrId {
        self.digits[usize::from(digit - b'0')]
    }

    /// Interns the path of the source file whose rows come next.
    pub fn file(&mut self, path: &[u8]) -> StrId {
        let file = self.string(path);
        self.next = self.dictionary.first_coverage_row(file).unwrap_or(self.next);
        file
    }

    #[inline(always)]
    pub fn add(&mut self, file: StrId, mut item: Item, count: u64) -> RowId {
        // The inlined fast path of `Dictionary::coverage_row_near`. A branch has two adjacent rows,
        // never evaluated and evaluated, and the prediction is for the first.
        let (rows, offset) = match &mut item {
            Item::Branch { evaluated, .. } => (2, usize::from(std::mem::take(evaluated))),
            _ => (1, 0),
        };
        let known = &self.dictionary.keys().rows.coverage;
        let first = if known.holds(self.next, Site { file, item }) {
            self.next
        } else {
            self.find(file, item)
        };
        (self.next, self.has_rows) = (first + rows, true);
        let row = RowId((first + offset) as u32);
        self.add_to_row(row, count);
        row
    }

    #[inline(always)]
    pub fn add_to_row(&mut self, row: RowId, count: u64) {
        self.counts.add(row, count);
    }

    /// A fast path: predicts that the next lines are those that an earlier run listed here, and
    /// adds them until `count_of` finds a different record.
    #[inline(always)]
    pub fn add_known_lines(&mut self, file: StrId, mut count_of: impl FnMut(u32) -> Option<u64>) {
        let mut next = self.next;
        for line in self.dictionary.keys().rows.coverage.lines_from(next, file) {
            let Some(count) = count_of(line) else { break };
            self.counts.add(RowId(next as u32), count);
            next += 1;
        }
        self.has_rows |= std::mem::replace(&mut self.next, next) < next;
    }

    /// Like [`Sites::add_known_lines`], for branches whose ids are one digit each. `count_of`
    /// gets the line and those digits, and its count is `None` for one that was never evaluated.
    #[inline(always)]
    pub fn add_known_branches(
        &mut self,
        file: StrId,
        mut count_of: impl FnMut(u32, [u8; 2]) -> Option<Option<u64>>,
    ) {
        // A dictionary gives the digits consecutive ids, unless it held some of them before.
        let digit_of = |id: StrId| {
            let digit = id.0.wrapping_sub(self.digits[0].0);
            (self.digits.get(digit as usize) == Some(&id)).then(|| b'0' + digit as u8)
        };
        let mut next = self.next;
        for (line, [block, branch]) in
            self.dictionary.keys().rows.coverage.branches_from(next, file)
        {
            let (Some(block), Some(branch)) = (digit_of(block), digit_of(branch)) else { break };
            let Some(count) = count_of(line, [block, branch]) else { break };
            self.counts.add(RowId(next as u32 + u32::from(count.is_some())), count.unwrap_or(0));
            next += 2;
        }
        self.has_rows |= std::mem::replace(&mut self.next, next) < next;
    }

    #[inline(never)]
    fn find(&mut self, file: StrId, item: Item) -> usize {
        self.dictionary.coverage_row_near(Site { file, item }, self.next + 1).index()
    }

    /// Interns a function's name, comparing it with the predicted rows before hashing it.
    pub fn function_name(&mut self, text: &[u8]) -> StrId {
        let Keys { strings, rows, .. } = self.dictionary.keys();
        let guesses = self.next..rows.coverage.count().min(self.next + GUESSES);
        for row in guesses {
            if let Item::Function { name } | Item::FunctionLines { name, .. } =
                rows.coverage.get(row).item
                && strings.bytes(name) == text
            {
                self.next = row;
                return name;
            }
        }
        self.string(text)
    }

    /// A first or last line of 0 is not known.
    #[inline]
    pub fn add_function(
        &mut self,
        file: StrId,
        name: StrId,
        lines: (u32, u32),
        count: u64,
    ) -> RowId {
        let item = match lines {
            (0, _) => Item::Function { name },
            (line, end_line) => Item::FunctionLines { name, line, end_line },
        };
        self.add(file, item, count)
    }

    /// Notes whether a file's functions have one name at two lines, which would otherwise be a
    /// sign of two versions.
    pub fn note_namesakes(&mut self, file: StrId, places: &mut [(StrId, u32)]) {
        places.sort_unstable();
        if places
            .windows(2)
            .any(|pair| pair[0].0 == pair[1].0 && ![0, pair[1].1].contains(&pair[0].1))
        {
            self.add_fact(file, Fact::Namesakes, 0, b"");
        }
    }

    pub fn add_fact(&mut self, file: StrId, fact: Fact, line: u32, text: &[u8]) {
        let text = self.string(text);
        self.add(file, Item::Fact { line, fact, text }, 0);
    }

    /// The count in a field, or why there is none.
    #[inline]
    pub fn count(&mut self, text: &[u8]) -> Result<u64, String> {
        whole_number(text).map_or_else(|| self.unusual_count(text), Ok)
    }

    /// Data races make counters negative, and scripts print large ones as `1.2e+21`.
    /// JavaScript's sums may be `NaN`, which JSON has as `null`.
    #[cold]
    fn unusual_count(&mut self, text: &[u8]) -> Result<u64, String> {
        let text = text.trim_ascii();
        if text.eq_ignore_ascii_case(b"NaN") || matches!(text, b"null" | b"undefined") {
            self.has_nan = true;
            return Ok(0);
        }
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
