//! How a loader asks a checkout which of its files a report means.

use std::ops::RangeInclusive;
use std::path::Path;

/// A path of coverage as a report gave it.
#[derive(Debug, Default)]
pub struct Reported<'a> {
    /// The path itself.
    pub path: &'a str,
    /// The folders that it may be relative to.
    pub roots: Vec<&'a str>,
    /// The names of the modules that it is in.
    pub modules: Vec<&'a str>,
}

/// What a checkout knows of a reported path.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Located {
    /// From the checkout's root, if the file is the project's.
    pub path: Option<String>,
    /// Whether it may be any of several files.
    pub is_ambiguous: bool,
    /// Whether the project leaves the whole file out.
    pub is_excluded: bool,
    /// The lines that its comments exclude, and those whose branches they exclude, in order.
    pub excluded_lines: [Vec<RangeInclusive<u32>>; 2],
}

/// Names the files of coverage from the root of a checkout.
pub trait Locator: std::fmt::Debug + Send + Sync {
    /// The folders around a report that hold source, from the root, nearest first.
    fn folders_around(&self, report: &Path) -> Vec<String>;

    /// The file that a relative path means in a report with those folders around it.
    fn beside(&self, folders: &[String], path: &str) -> Option<String>;

    /// Locates all the paths of a merge, since some are evidence for others.
    fn locate(&self, files: &[Reported]) -> Vec<Located>;
}
