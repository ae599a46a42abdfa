use profdata_core::raw::{Dictionary, FrameId, FrameKey, NodeId};
use serde::Deserialize;

use crate::text::json::{Text, Whole};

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

/// A [`CallFrame`] in a dictionary.
#[derive(Clone, Copy)]
pub struct Function {
    frame: FrameId,
    is_root: bool,
}

impl CallFrame<'_> {
    pub fn intern(self, dictionary: &mut Dictionary) -> Function {
        // V8 counts from 0, and has -1 for unknown.
        let from_one = |number: Option<Whole<i64>>| u32::try_from(number?.0).ok()?.checked_add(1);
        let name = &*self.function_name.0;
        let frame = FrameKey {
            name: dictionary.string(if name.is_empty() { b"(anonymous)" } else { name }),
            file: dictionary.string(self.url.unwrap_or_default().0),
            start_line: from_one(self.line_number).unwrap_or(0),
            column: from_one(self.column_number).unwrap_or(0),
            ..FrameKey::default()
        };
        Function { frame: dictionary.frame(frame), is_root: name == b"(root)" }
    }
}

impl Function {
    /// The stack made by calling this function. V8's `(root)` is no frame.
    pub fn called_from(self, caller: NodeId, dictionary: &mut Dictionary) -> NodeId {
        if self.is_root && caller == NodeId::ROOT {
            return NodeId::ROOT;
        }
        dictionary.child(caller, self.frame)
    }
}
