//! The names that runs have in files that are passed on: packs and pages.

use std::borrow::Cow;
use std::path::Path;

use super::{SEPARATORS, is_absolute};

/// Shortens the paths of inputs outside the current folder to what tells them apart, since the rest
/// often names a user or a machine.
#[derive(Debug)]
pub struct RunNames {
    /// How many leading segments are dropped from such a path.
    dropped: usize,
}

fn is_outside(name: &str) -> bool {
    is_absolute(name) || segments(name).next() == Some("..")
}

fn segments(name: &str) -> impl Iterator<Item = &str> {
    name.split(SEPARATORS).filter(|segment| !matches!(*segment, "" | "."))
}

impl RunNames {
    /// For a file that holds runs of these names.
    pub fn new<'a>(names: impl IntoIterator<Item = &'a str>) -> RunNames {
        let mut outside = names.into_iter().filter(|name| is_outside(name));
        let mut common = outside.next().map_or(Vec::new(), |name| segments(name).collect());
        common.pop();
        for name in outside {
            let folders = segments(name).count().saturating_sub(1);
            let same = common.iter().zip(segments(name)).take_while(|(a, b)| *a == b).count();
            common.truncate(same.min(folders));
        }
        // The last common folder tells one batch from another, unless it is the user's own.
        let home = std::env::home_dir();
        let user = home.as_deref().and_then(Path::file_name).and_then(|name| name.to_str());
        let keeps_last = common.last().is_some_and(|&last| last != ".." && Some(last) != user);
        RunNames { dropped: common.len() - usize::from(keeps_last) }
    }

    /// The short form of one of those names.
    pub fn short<'a>(&self, name: &'a str) -> Cow<'a, str> {
        if !is_outside(name) {
            return name.into();
        }
        Vec::from_iter(segments(name).skip(self.dropped)).join("/").into()
    }
}
