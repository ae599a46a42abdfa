//! What a producer says about a source file, beside its counts.

/// A fact is a row like any other, with a line (0 for the whole file) and a text, so merging stays
/// a union of rows and a sum of counts. It takes effect only when the merged profile is read.
///
/// The order is that of the numbers in `schemas/format.md`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Fact {
    /// The path is relative to one of the folders in the text, which has one on each line.
    Root,
    /// The text is a checksum or another name for the version of the source.
    Version,
    /// One run may list a name at several lines.
    Namesakes,
    /// What never ran is not listed.
    OnlyHits,
    /// Go's mode: [`Fact::SET`] if a block's count only says whether it ran, else `count`.
    CounterMode,
    /// A line has the highest count of the statements that start on it.
    LinesAreStarts,
    /// The branch `block,branch` cannot be taken, and does not count.
    Unreachable,
    /// Counts the runs that missed the branch to the target in the text; with no text, the runs
    /// that named what they missed.
    MissedBranch,
    /// Counts the runs that took some of the line's branches and did not say which.
    UnnamedBranches,
    /// Like [`Fact::Root`], for the name of a build's module, which need not be a folder.
    Module,
    /// A run listed no other file of this name, or with the text [`Fact::SHARED`] one did.
    OnlyOfItsName,
    /// Counts how often the range around V8's block in the text ran, in the runs that list the block.
    Enclosing,
    /// The functions on one line are instantiations of one template.
    Instantiations,
    /// Counts one of several regions on the line, which has the highest of their counts. The text is
    /// its column. With line 0 it says that the file's spans are LLVM's regions.
    Region,
}

impl Fact {
    pub const SET: &str = "set";
    pub const SHARED: &str = "shared";
    /// Begins a version that is only the number of lines listed, and is compared with its like.
    pub const LISTED: &str = "lines ";
    /// Begins the block of branches whose numbers only count them, and say nothing of which they are.
    pub const COUNTED: &str = "#";
    /// The function and the block that c8 makes up for a file that was never loaded.
    pub const PLACEHOLDER: &str = "(empty-report)";

    pub(crate) const ALL: [Fact; 14] = [
        Fact::Root,
        Fact::Version,
        Fact::Namesakes,
        Fact::OnlyHits,
        Fact::CounterMode,
        Fact::LinesAreStarts,
        Fact::Unreachable,
        Fact::MissedBranch,
        Fact::UnnamedBranches,
        Fact::Module,
        Fact::OnlyOfItsName,
        Fact::Enclosing,
        Fact::Instantiations,
        Fact::Region,
    ];
}
