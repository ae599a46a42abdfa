//! The groupings that can be asked for, and which of them a profile has the data for.

use std::fmt;

use profdata_core::raw::{FrameKey, Shape};
use profdata_core::{Mode, ProfileData};

use crate::Error;

/// What a report adds up into one row.
///
/// Among several modes, those that lack the data for a grouping keep their usual rows. It is an
/// error if all lack it.
#[derive(Clone, Debug, Default, PartialEq, Eq, serde::Deserialize)]
#[serde(from = "String")]
#[non_exhaustive]
pub enum GroupBy {
    /// A call tree's frames of one name, be they functions or value types, or a table's rows.
    Name,
    /// [`GroupBy::Function`] for a call tree, and a table's rows as they are.
    #[default]
    Auto,
    /// A name in a file, and its start line where the file has two of that name. A function that
    /// only moved down its file, or whose checkout folder differs, is the same function.
    Function,
    /// A line of a function, or of a file of statements.
    Line,
    /// A source file.
    File,
    /// A folder of covered files, with its subfolders.
    Folder,
    /// An executable, library or subsystem.
    Module,
    /// Key columns of a table, such as `opcode`, with commas between them.
    Columns(String),
}

impl From<String> for GroupBy {
    /// Any other word is taken for a table's columns, which only a profile can refuse.
    fn from(text: String) -> GroupBy {
        let text = text.trim().to_lowercase();
        let mut known = FOR_FRAMES.into_iter().chain([GroupBy::Auto, GroupBy::Folder]);
        known.find(|by| by.to_string() == text).unwrap_or(GroupBy::Columns(text))
    }
}

impl fmt::Display for GroupBy {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            GroupBy::Name => "name",
            GroupBy::Auto => "auto",
            GroupBy::Function => "function",
            GroupBy::Line => "line",
            GroupBy::File => "file",
            GroupBy::Folder => "folder",
            GroupBy::Module => "module",
            GroupBy::Columns(names) => names,
        })
    }
}

const FOR_FRAMES: [GroupBy; 5] =
    [GroupBy::Name, GroupBy::Function, GroupBy::Line, GroupBy::File, GroupBy::Module];

/// A [`GroupBy`] resolved against a profile. For a table, `Function` is the whole key, with the
/// paths of different checkouts matched.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Level {
    Name,
    Function,
    Line,
    File,
    Folder,
    Module,
    Column(usize),
}

impl Level {
    pub(crate) fn is_place(self) -> bool {
        matches!(self, Level::Line | Level::File | Level::Module)
    }
}

impl GroupBy {
    /// The level for one mode's profiles, if any of them has the data.
    fn level(&self, sides: &[&ProfileData]) -> Option<Level> {
        let mode = sides.first()?.mode();
        let any = |has: fn(FrameKey) -> bool| {
            sides.iter().any(|side| side.raw().keys.frames.iter().any(has))
        };
        match (mode.shape(), self) {
            (_, GroupBy::Name) | (Shape::Coverage, GroupBy::File) => Some(Level::Name),
            (Shape::Coverage, GroupBy::Folder) if sides.len() == 1 => Some(Level::Folder),
            (_, GroupBy::Auto) | (Shape::Tree, GroupBy::Function) => Some(Level::Function),
            (Shape::Tree, GroupBy::Line) => any(|it| it.line != 0).then_some(Level::Line),
            (Shape::Tree, GroupBy::File) => any(|it| it.file.0 != 0).then_some(Level::File),
            (Shape::Tree, GroupBy::Module) => any(|it| it.module.0 != 0).then_some(Level::Module),
            (Shape::Table, GroupBy::Line) if mode == Mode::Statement => Some(Level::Line),
            (Shape::Table, GroupBy::Function) if mode == Mode::TimeSummary => Some(Level::Function),
            (Shape::Table, _) => {
                let position = |name: &str| {
                    let at = mode.key_columns().iter().position(|each| *each == name.trim())?;
                    let rows = sides.iter().flat_map(|side| &side.raw().keys.rows.table);
                    rows.map(|key| key[at]).any(|part| part.0 != 0).then_some(at)
                };
                let columns: Vec<usize> =
                    self.to_string().split(',').map(position).collect::<Option<_>>()?;
                let is_one = columns.iter().all(|&at| at == columns[0]);
                Some(if is_one { Level::Column(columns[0]) } else { Level::Function })
            }
            _ => None,
        }
    }
}

/// The level for each mode, given its profile on each side.
pub(crate) fn levels<'a, S: AsRef<[&'a ProfileData]>>(
    by: &GroupBy,
    modes: impl IntoIterator<Item = S>,
) -> Result<Vec<Level>, Error> {
    let modes = Vec::from_iter(modes);
    let found = Vec::from_iter(modes.iter().map(|sides| by.level(sides.as_ref())));
    if !found.is_empty() && found.iter().all(Option::is_none) {
        let columns = modes.iter().flat_map(|sides| sides.as_ref()[0].mode().key_columns());
        let columns = columns.map(|name| name.to_string().into());
        let mut possible = Vec::new();
        for each in FOR_FRAMES.into_iter().chain([GroupBy::Folder]).chain(columns) {
            let suits = modes.iter().any(|sides| each.level(sides.as_ref()).is_some());
            possible
                .extend(Some(each.to_string()).filter(|each| suits && !possible.contains(each)));
        }
        return Err(Error::CannotGroup { by: by.to_string(), possible });
    }
    Ok(found.into_iter().map(|level| level.unwrap_or(Level::Function)).collect())
}
