//! A snapshot's tree. Its root is the allocator, and a node's children are its callers.

use profdata_core::limits::MAX_STACK_DEPTH;

use super::frame;
use crate::reader::{Counted, LabelsId, MetricId, RunBuilder, StackId, too_deep};
use crate::text::{quote, whole_number};

/// Stands for the callers that Massif left out.
const BELOW_THRESHOLD: &str = "[below threshold]";

/// A line such as ` n2: 4096 0x1091E8: xalloc (words.c:6)`.
pub struct Entry<'a> {
    /// heaptrack counts children that it does not print, so the indentation gives the shape.
    pub depth: usize,
    children: u64,
    bytes: u64,
    pub text: &'a [u8],
}

impl<'a> Entry<'a> {
    pub fn parse(line: &'a [u8]) -> Option<Entry<'a>> {
        let rest = line.trim_ascii_start();
        let mut words = rest.strip_prefix(b"n")?.splitn(3, |&byte| byte == b' ');
        Some(Entry {
            depth: line.len() - rest.len(),
            children: whole_number(words.next()?.strip_suffix(b":")?)?,
            bytes: whole_number(words.next()?)?,
            text: words.next()?,
        })
    }
}

struct Node {
    depth: usize,
    /// The bytes that no child accounts for.
    own_bytes: u64,
    missing_children: u64,
    text: Counted<String>,
}

#[derive(Default)]
pub struct Tree {
    /// In the order of the file.
    nodes: Counted<Vec<Node>>,
    /// The nodes from the root to the last one.
    path: Vec<usize>,
    /// Whether some node has fewer bytes than its children.
    pub is_inconsistent: bool,
    may_lack_children: bool,
}

impl Tree {
    pub fn new(may_lack_children: bool) -> Tree {
        Tree { may_lack_children, ..Tree::default() }
    }

    pub fn push(&mut self, entry: &Entry) -> Result<(), String> {
        let Entry { depth, children, bytes, text } = *entry;
        if depth > MAX_STACK_DEPTH {
            return Err(too_deep());
        }
        if depth > self.path.len() || (depth == 0 && !self.nodes.is_empty()) {
            return Err("the entry is not indented by one space more than its parent".to_owned());
        }
        self.close(depth)?;
        if let Some(&parent) = self.path.last() {
            let parent = &mut self.nodes[parent];
            parent.missing_children = (parent.missing_children.checked_sub(1))
                .ok_or("the entry's parent has more children than it says")?;
            self.is_inconsistent |= bytes > parent.own_bytes;
            parent.own_bytes = parent.own_bytes.saturating_sub(bytes);
        }
        let text = String::from_utf8_lossy(text).into_owned().into();
        self.path.push(self.nodes.len());
        self.nodes.push(Node { depth, own_bytes: bytes, missing_children: children, text });
        Ok(())
    }

    /// Checks that the tree has all its entries.
    pub fn finish(&mut self) -> Result<(), String> {
        if self.nodes.is_empty() {
            return Err("a detailed snapshot has no tree".to_owned());
        }
        self.close(0)
    }

    fn close(&mut self, depth: usize) -> Result<(), String> {
        let mut closed = self.path.drain(depth..).map(|at| &self.nodes[at]);
        let incomplete = closed.rfind(|node| node.missing_children > 0 && node.own_bytes > 0);
        match incomplete.filter(|_| !self.may_lack_children) {
            Some(node) => Err(format!("callers of {} are missing", quote(node.text.as_bytes()))),
            None => Ok(()),
        }
    }

    pub fn bytes_without_stack(&self) -> u64 {
        self.nodes.first().map_or(0, |root| root.own_bytes)
    }

    /// Whether `--pages-as-heap` made it.
    pub fn counts_pages(&self) -> bool {
        self.nodes.first().is_some_and(|root| root.text.starts_with("(page allocation"))
    }

    pub fn add_to(&self, run: &mut RunBuilder, space: MetricId) -> Result<(), String> {
        let mut frames = Vec::new();
        for node in &*self.nodes {
            if node.depth > 0 {
                frames.truncate(node.depth - 1);
                frames.push(if node.text.starts_with("in ") && node.text.contains("threshold") {
                    run.named_frame(BELOW_THRESHOLD)
                } else {
                    frame::intern(&node.text, run)
                });
            }
            if node.own_bytes > 0 {
                let stack = frames.iter().rfold(StackId::ROOT, |from, &to| run.call(from, to));
                let row = run.stack_row(stack, LabelsId::NONE);
                run.add(row, space, node.own_bytes);
            }
            run.check_memory()?;
        }
        Ok(())
    }
}
