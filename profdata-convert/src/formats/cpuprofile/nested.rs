//! A `head`: the call tree of heap profiles and older CPU profiles, whose nodes hold their children.

use super::call_frame::{CallFrame, Function, Position};
use crate::reader::{Counted, Fault, RunBuilder, StackId};
use crate::text::json::{Json, Number, Text, Whole};

/// The member that holds a node's own value.
#[derive(Clone, Copy, PartialEq)]
pub enum Value {
    SelfSize,
    HitCount,
}

pub struct Node {
    pub id: Option<i64>,
    pub stack: StackId,
    pub value: i64,
}

/// The members read so far of a node that has not ended.
#[derive(Default)]
struct Open {
    index: usize,
    function: Option<Function>,
    value: Option<i64>,
    // Before there was a `callFrame`, its members were the node's, and counted from 1.
    name: Option<Counted<String>>,
    url: Counted<String>,
    line: u32,
    column: u32,
}

/// The nodes, parents first.
pub fn read(
    json: &mut Json,
    run: &mut RunBuilder,
    wanted: Value,
) -> Result<Counted<Vec<Node>>, Fault> {
    // A node's children may come before its own members, so stacks are made once all are read.
    let blank = || Node { id: None, stack: StackId::ROOT, value: 0 };
    let (mut nodes, mut calls) = (Counted::from(vec![blank()]), Counted::from(vec![(0, None)]));
    let (mut node, mut ancestors) = (Open::default(), Counted::from(Vec::new()));
    json.expect(b'{')?;
    loop {
        let mut in_children = false;
        match json.next_key()?.as_deref() {
            Some("children") => {
                json.expect(b'[')?;
                in_children = true;
            }
            Some("id") if wanted == Value::HitCount => nodes[node.index].id = Some(json.whole()?),
            Some(key) => node.read_member(key, wanted, json, run)?,
            None => {
                calls[node.index].1 = Some(json.required(node.function(run), "callFrame")?);
                nodes[node.index].value = match wanted {
                    Value::SelfSize => json.required(node.value, "selfSize")?,
                    Value::HitCount => node.value.unwrap_or(0),
                };
                let Some(parent) = ancestors.pop() else { break };
                (node, in_children) = (parent, true);
            }
        }
        if in_children && json.next_item()? {
            json.expect(b'{')?;
            calls.push((node.index, None));
            let child = Open { index: nodes.len(), ..Open::default() };
            ancestors.push(std::mem::replace(&mut node, child));
            nodes.push(blank());
        }
    }
    for (index, (parent, function)) in calls.into_iter().enumerate() {
        let caller = nodes[parent].stack;
        nodes[index].stack = function.map_or(caller, |each| each.called_from(caller, run));
    }
    Ok(nodes)
}

impl Open {
    fn read_member(
        &mut self,
        key: &str,
        wanted: Value,
        json: &mut Json,
        run: &mut RunBuilder,
    ) -> Result<(), Fault> {
        let text = |json: &mut Json| {
            json.value::<Option<Text>>()
                .map(|text| text.unwrap_or_default().lossy().into_owned().into())
        };
        let place = |json: &mut Json| {
            let number = json.value::<Option<Whole<i64>>>();
            number.map(|number| number.and_then(|it| it.0.try_into().ok()).unwrap_or(0))
        };
        match (key, wanted) {
            ("callFrame", _) => self.function = Some(json.value::<CallFrame>()?.intern(run)),
            ("functionName", _) => self.name = Some(text(json)?),
            ("url", _) => self.url = text(json)?,
            ("lineNumber", _) => self.line = place(json)?,
            ("columnNumber", _) => self.column = place(json)?,
            ("hitCount", Value::HitCount) => {
                self.value = Some(json.value::<Whole<u32>>()?.0.into())
            }
            ("selfSize", Value::SelfSize) => {
                let size = json.value::<Number>()?.0.rounded().and_then(|all| all.try_into().ok());
                self.value = Some(size.ok_or_else(|| json.fault("the size is too large"))?);
            }
            _ => json.skip()?,
        }
        Ok(())
    }

    fn function(&self, run: &mut RunBuilder) -> Option<Function> {
        let start = Position { file: &self.url, line: self.line, column: self.column };
        self.function.or_else(|| Some(Function::new(self.name.as_ref()?, start, run)))
    }
}
