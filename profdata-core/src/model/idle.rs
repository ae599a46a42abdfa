//! Tells the samples of a thread that was waiting from those of work.

use crate::keys::{Keys, LabelKey, StackId};

/// The key and value of [`Label::IDLE`](crate::Label::IDLE).
pub const IDLE: (&str, &str) = ("state", "idle");
/// Linux's idle task, which perf gives as a sample's command and folded text as its first frame.
const IDLE_TASK: &str = "swapper";
/// V8's frame, which keeps its name in any format that a profile is converted to.
const IDLE_FRAME: &str = "(idle)";

impl Keys {
    /// For each row of a call tree, whether its samples are idle. It is empty if none can be.
    pub fn idle_rows(&self) -> Vec<bool> {
        let [key, value, command, task, frame] =
            [IDLE.0, IDLE.1, "comm", IDLE_TASK, IDLE_FRAME].map(|text| self.strings.find(text));
        if [value, task, frame] == [None; 3] {
            return Vec::new();
        }
        let is_mark = |label: &LabelKey| {
            [(key, value), (command, task)].contains(&(Some(label.key), Some(label.text)))
        };
        let by_labels = Vec::from_iter(self.label_sets.iter().map(|set| set.iter().any(is_mark)));
        let by_stack = self.marks_of_stacks(|stack| {
            let (name, parent) = (Some(self.name_of(stack)), self.nodes[stack.index()].parent);
            name == frame || name == task && parent == StackId::ROOT
        });
        let rows = self.rows.tree.iter().zip(by_stack);
        rows.map(|((_, labels), is_idle)| is_idle || by_labels[labels.index()]).collect()
    }
}
