//! Puts stacks under root frames that name their labels.

use hashbrown::HashMap;
use profdata_core::Label;
use profdata_core::raw::{Dictionary, FrameId, Keys, LabelsId, StackId};

/// A stack of one frame for each key, as in `thread=main` or `(no thread)`.
pub fn root(wanted: &[String], old: &Keys, labels: LabelsId, new: &mut Dictionary) -> StackId {
    wanted.iter().fold(StackId::ROOT, |parent, key| {
        let labels = old.label_sets[labels.index()].iter().map(|label| Label::stored(old, label));
        let with_key = labels.filter(|label| label.key() == key);
        let mut values = Vec::from_iter(with_key.map(|label| label.to_string()));
        values.sort_unstable();
        let name = match values.is_empty() {
            true => format!("(no {key})"),
            false => format!("{key}={}", values.join(",")),
        };
        let frame = new.bare_frame(name);
        new.child(parent, frame)
    })
}

/// Copies stacks under other roots, each node once for each root.
#[derive(Default)]
pub struct Grafts {
    copies: HashMap<(StackId, StackId), StackId>,
    missing: Vec<(StackId, FrameId)>,
}

impl Grafts {
    pub fn under(&mut self, root: StackId, mut stack: StackId, new: &mut Dictionary) -> StackId {
        let mut copy = loop {
            if stack == StackId::ROOT {
                break root;
            } else if let Some(&copy) = self.copies.get(&(root, stack)) {
                break copy;
            }
            let node = new.keys().nodes[stack.index()];
            self.missing.push((stack, node.frame));
            stack = node.parent;
        };
        while let Some((original, frame)) = self.missing.pop() {
            copy = new.child(copy, frame);
            self.copies.insert((root, original), copy);
        }
        copy
    }
}
