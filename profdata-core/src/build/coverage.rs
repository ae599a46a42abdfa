use hashbrown::HashMap;

use super::Draft;
use crate::keys::{Fact, Item, StrId};
use crate::{Mode, ProfileData, Span};

/// Builds a `coverage` profile. Add what never ran too, with a count of 0.
///
/// ```
/// # use profdata_core::CoverageBuilder;
/// let mut builder = CoverageBuilder::new();
/// builder.add_line("main.star", 1, 3);
/// builder.add_line("main.star", 2, 0);
/// let profile = builder.build();
/// let lines = profile.as_coverage().unwrap().summary().lines();
/// assert_eq!((lines.hit(), lines.found()), (1, 2));
/// ```
#[derive(Debug)]
pub struct CoverageBuilder {
    draft: Draft,
    /// By file and name, the line of the first function.
    first_lines: HashMap<(StrId, StrId), u32>,
}

impl Default for CoverageBuilder {
    fn default() -> CoverageBuilder {
        CoverageBuilder { draft: Draft::standard(Mode::Coverage), first_lines: HashMap::new() }
    }
}

impl CoverageBuilder {
    /// A builder with no files.
    pub fn new() -> CoverageBuilder {
        CoverageBuilder::default()
    }

    /// Adds to the count of a line.
    pub fn add_line(&mut self, file: &str, line: u32, count: u64) {
        self.add(file, Item::Line { line }, count);
    }

    /// Adds to the count of a function. Its first or last line is 0 if it is not known.
    /// Two of one name at different lines are two functions.
    pub fn add_function(
        &mut self,
        file: &str,
        name: &str,
        (line, end_line): (u32, u32),
        count: u64,
    ) {
        let name = self.draft.run().string(name);
        if line == 0 {
            return self.add(file, Item::Function { name }, count);
        }
        self.add(file, Item::FunctionLines { name, line, end_line }, count);
        let key = (self.draft.run().string(file), name);
        if *self.first_lines.entry(key).or_insert(line) != line {
            self.add(file, Item::Fact { line: 0, fact: Fact::Namesakes, text: StrId::EMPTY }, 0);
        }
    }

    /// Adds to the count of one outcome (`branch`) of a condition (`block`).
    /// `None` says that the condition was never evaluated.
    pub fn add_branch(
        &mut self,
        file: &str,
        line: u32,
        (block, branch): (&str, &str),
        count: Option<u64>,
    ) {
        let (block, branch) = (self.draft.run().string(block), self.draft.run().string(branch));
        let item = Item::Branch { line, block, branch, evaluated: count.is_some() };
        self.add(file, item, count.unwrap_or(0));
    }

    /// Adds to the count of a statement or a block of them.
    pub fn add_span(&mut self, file: &str, span: Span, count: u64) {
        self.add(file, Item::Span(span), count);
    }

    fn add(&mut self, file: &str, item: Item, count: u64) {
        let mut run = self.draft.run();
        let file = run.string(file);
        let row = run.site_row(file, item);
        run.add_all(row, [count]);
    }

    /// The profile of what was added so far.
    pub fn build(&self) -> ProfileData {
        self.draft.build().expect("coverage counts saturate, so they cannot overflow")
    }
}
