//! JavaScript functions as frames.

use profdata_core::Frame;
use serde::Deserialize;

use crate::reader::{FrameId, RunBuilder, StackId};
use crate::text::json::{Text, Whole};
use crate::text::whole_number;

/// A function, as V8 describes it in both CPU and heap profiles.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct CallFrame<'a> {
    #[serde(borrow)]
    function_name: Text<'a>,
    url: Option<Text<'a>>,
    line_number: Option<Whole<i64>>,
    column_number: Option<Whole<i64>>,
}

impl CallFrame<'_> {
    pub fn intern(self, run: &mut RunBuilder) -> Function {
        // V8 counts from 0, and has -1 for unknown.
        let from_one = |number: Option<Whole<i64>>| u32::try_from(number?.0).ok()?.checked_add(1);
        let [line, column] =
            [self.line_number, self.column_number].map(|number| from_one(number).unwrap_or(0));
        let url = self.url.unwrap_or_default();
        let start = Position { file: &url.lossy(), line, column };
        Function::new(&self.function_name.lossy(), start, run)
    }
}

/// A place in a script, counted from 1. 0 is unknown.
#[derive(Clone, Copy, Default)]
pub struct Position<'a> {
    pub file: &'a str,
    pub line: u32,
    pub column: u32,
}

impl<'a> Position<'a> {
    /// Reads `file:line:column` or `file:line`.
    pub fn parse(text: &'a str) -> Option<Position<'a>> {
        let split = |text: &'a str| {
            let (rest, number) = text.rsplit_once(':').filter(|(rest, _)| !rest.is_empty())?;
            Some((rest, whole_number(number.as_bytes())?))
        };
        let (rest, last) = split(text)?;
        Some(match split(rest) {
            Some((file, line)) => Position { file, line, column: last },
            None => Position { file: rest, line: last, column: 0 },
        })
    }

    /// The frame of the function that begins here, while `line` runs.
    pub fn function(self, name: &'a str, line: u32) -> Frame<'a> {
        let name = if name.is_empty() { "(anonymous)" } else { name };
        Frame::new(name).at(self.file, line).starting_at(self.line).at_column(self.column)
    }
}

/// What a node of a call tree calls.
#[derive(Clone, Copy)]
pub struct Function {
    pub frame: FrameId,
    /// Whether it only stands for the top of the tree, as V8's `(root)` does.
    pub is_root: bool,
}

impl Function {
    pub fn new(name: &str, start: Position, run: &mut RunBuilder) -> Function {
        let frame = run.frame(start.function(name, 0));
        Function { frame, is_root: name == "(root)" }
    }

    /// The stack made by calling this function. The root is no frame.
    pub fn called_from(self, caller: StackId, run: &mut RunBuilder) -> StackId {
        if self.is_root && caller == StackId::ROOT {
            return StackId::ROOT;
        }
        run.call(caller, self.frame)
    }
}
