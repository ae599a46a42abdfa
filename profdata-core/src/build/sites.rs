//! Adds coverage quickly, by predicting each row from the runs that came before.

use super::RunBuilder;
use crate::Mode;
use crate::keys::{Fact, Item, Keys, Listing, RowId, Site, StrId};
use crate::merge::Tally;
use crate::mode::Shape;
use crate::model::{is_absolute, tagged};

/// How many rows are tried for a function's name before hashing.
const GUESSES: usize = 3;
/// How many counts are added to the run together.
const BATCH: usize = 256;

/// A run of coverage while it is filled. The last counts reach the run when this is dropped.
#[derive(Debug)]
pub struct CoverageRun<'a> {
    run: RunBuilder<'a>,
    counts: PendingCounts,
    /// The predicted id of the next row. Runs of one program list the same sites in the same order,
    /// so most rows are found without hashing.
    next: usize,
    /// Most ids of blocks and branches are one digit, which then needs no hashing.
    digits: [StrId; 10],
}

impl<'a> RunBuilder<'a> {
    /// The quick way to add many counts. It panics unless the mode is coverage.
    pub fn into_coverage(mut self) -> CoverageRun<'a> {
        assert!(self.shape == Shape::Coverage, "only coverage has sites");
        self.metric(&Mode::Coverage.standard_metrics()[0]);
        let digits = std::array::from_fn(|digit| self.string([b'0' + digit as u8]));
        let counts = PendingCounts { rows: [RowId(0); BATCH], counts: [0; BATCH], length: 0 };
        CoverageRun { run: self, counts, next: 0, digits }
    }
}

impl CoverageRun<'_> {
    /// As [`RunBuilder::string`].
    pub fn string(&mut self, text: &[u8]) -> StrId {
        self.run.string(text)
    }

    /// As [`RunBuilder::text`].
    #[inline]
    pub fn text(&self, id: StrId) -> &str {
        self.run.text(id)
    }

    /// The file whose `name` is relative to one of `roots`, which has a folder on each line, if it
    /// has any. `hash_of_lines` tells it from other files of that name.
    pub fn file_under(&mut self, roots: StrId, name: StrId, hash_of_lines: u64) -> StrId {
        self.tagged_file((Fact::Root, roots), name, hash_of_lines)
    }

    /// Like [`CoverageRun::file_under`], for a file of a build's module.
    pub fn file_of_module(&mut self, module: StrId, name: StrId, hash_of_lines: u64) -> StrId {
        self.tagged_file((Fact::Module, module), name, hash_of_lines)
    }

    fn tagged_file(
        &mut self,
        (fact, roots): (Fact, StrId),
        name: StrId,
        hash_of_lines: u64,
    ) -> StrId {
        if roots == StrId::EMPTY || is_absolute(self.text(name)) {
            return name;
        }
        let file = self.string(&tagged(self.text(name).as_bytes(), hash_of_lines));
        self.add(file, Item::Fact { line: 0, fact, text: roots }, 0);
        file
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
        self.next = self.run.dictionary.first_coverage_row(file).unwrap_or(self.next);
        file
    }

    /// Adds to the count of an item, and gives its row.
    #[inline(always)]
    pub fn add(&mut self, file: StrId, mut item: Item, count: u64) -> RowId {
        // The inlined fast path of `Dictionary::coverage_row_near`. A branch has two adjacent rows,
        // never evaluated and evaluated, and the prediction is for the first.
        let (rows, offset) = match &mut item {
            Item::Branch { evaluated, .. } => (2, usize::from(std::mem::take(evaluated))),
            _ => (1, 0),
        };
        let known = &self.run.dictionary.keys().rows.coverage;
        let first = if known.holds(self.next, Site { file, item }) {
            self.next
        } else {
            self.find(file, item)
        };
        self.next = first + rows;
        let row = RowId((first + offset) as u32);
        self.add_to_row(row, count);
        row
    }

    /// Adds to the count of a row that [`CoverageRun::add`] gave.
    #[inline(always)]
    pub fn add_to_row(&mut self, row: RowId, count: u64) {
        self.counts.add(self.run.tally, row, count);
    }

    /// Like [`CoverageRun::add_to_row`], for a row that [`CoverageRun::list`] adds.
    #[inline(always)]
    pub fn add_to_listed(&mut self, row: RowId, count: u64) {
        self.counts.count(self.run.tally, row, count);
    }

    /// Like [`CoverageRun::add_to_row`], for a branch that was evaluated. Its row is the one that
    /// it has as never evaluated.
    pub fn add_to_evaluated(&mut self, row: RowId, count: u64) {
        self.add_to_row(RowId(row.0 + 1), count);
    }

    /// Adds rows that [`CoverageRun::add`] gave, each with a count of 0.
    pub fn list(&mut self, rows: &Listing) {
        self.run.tally.listed.append(rows);
    }

    /// Moves the listed rows and the counts above 0 out of the run, if it has any rows.
    pub fn take(&mut self) -> Option<(Listing, Vec<(RowId, u64)>)> {
        self.counts.flush(self.run.tally);
        let tally = &mut *self.run.tally;
        let counts = tally.default_column()?.1.map(|count| count.try_into().unwrap_or(u64::MAX));
        let counts = tally.rows().iter().copied().zip(counts).collect();
        tally.retain_rows(|_| false);
        Some((std::mem::take(&mut tally.listed), counts)).filter(|it| !it.0.is_empty())
    }

    /// A fast path: predicts that the next lines are those that an earlier run listed here, and
    /// adds them until `count_of` finds a different record. Returns how many it added.
    #[inline(always)]
    pub fn add_known_lines(
        &mut self,
        file: StrId,
        mut count_of: impl FnMut(u32) -> Option<u64>,
    ) -> usize {
        let mut next = self.next;
        for line in self.run.dictionary.keys().rows.coverage.lines_from(next, file) {
            let Some(count) = count_of(line) else { break };
            self.counts.count(self.run.tally, RowId(next as u32), count);
            next += 1;
        }
        self.run.tally.listed.push_range(self.next as u32..next as u32);
        next - std::mem::replace(&mut self.next, next)
    }

    /// Like [`CoverageRun::add_known_lines`], for branches whose ids are one digit each. `count_of`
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
            self.run.dictionary.keys().rows.coverage.branches_from(next, file)
        {
            let (Some(block), Some(branch)) = (digit_of(block), digit_of(branch)) else { break };
            let Some(count) = count_of(line, [block, branch]) else { break };
            let row = RowId(next as u32 + u32::from(count.is_some()));
            self.run.tally.listed.scattered.push(row);
            self.counts.count(self.run.tally, row, count.unwrap_or(0));
            next += 2;
        }
        self.next = next;
    }

    #[inline(never)]
    fn find(&mut self, file: StrId, item: Item) -> usize {
        self.run.dictionary.coverage_row_near(Site { file, item }, self.next + 1).index()
    }

    /// Interns a function's name, comparing it with the predicted rows before hashing it.
    #[inline]
    pub fn function_name(&mut self, text: &[u8]) -> StrId {
        let Keys { strings, rows, .. } = self.run.dictionary.keys();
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

    /// Adds to the count of a function. A first or last line of 0 is not known.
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

    /// Notes a fact about a line of a file, or with line 0 about all of it.
    pub fn add_fact(&mut self, file: StrId, fact: Fact, line: u32, text: &[u8]) {
        let text = self.string(text);
        self.add(file, Item::Fact { line, fact, text }, 0);
    }
}

impl Drop for CoverageRun<'_> {
    fn drop(&mut self) {
        self.counts.flush(self.run.tally);
    }
}

#[derive(Debug)]
struct PendingCounts {
    rows: [RowId; BATCH],
    counts: [u64; BATCH],
    length: usize,
}

impl PendingCounts {
    #[inline(always)]
    fn add(&mut self, run: &mut Tally, row: RowId, count: u64) {
        run.listed.push(row);
        self.count(run, row, count);
    }

    /// For a row that is listed. Most counts are 0, and those need no slot.
    #[inline(always)]
    fn count(&mut self, run: &mut Tally, row: RowId, count: u64) {
        if count != 0 {
            (self.rows[self.length], self.counts[self.length]) = (row, count);
            self.length += 1;
            if self.length == BATCH {
                self.flush(run);
            }
        }
    }

    #[cold]
    fn flush(&mut self, run: &mut Tally) {
        let rows = &self.rows[..std::mem::take(&mut self.length)];
        run.add_rows(rows, |_| self.counts.iter().map(|&count| count.into()));
    }
}
