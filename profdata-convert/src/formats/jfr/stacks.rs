//! Turns a chunk's stack traces, methods, classes and threads into a run's rows.

use std::borrow::Cow;

use hashbrown::HashMap;
use profdata_core::limits::MAX_STACK_DEPTH;
use profdata_core::{Frame, Label};

use super::cursor::ChunkFault;
use super::events::SampleKey;
use super::pools::Pools;
use super::types::Role;
use crate::reader::{Counted, FrameId, LabelsId, RowId, RunBuilder, StackId};

const UNKNOWN: &str = "[unknown]";
/// The root of stacks that lost their outer frames, so that they do not pass for whole ones.
const TRUNCATED: &str = "[truncated]";

/// Interns each constant once. The keys hold for one chunk, and the ids for one mode.
pub struct Stacks<'a> {
    pools: &'a Pools<'a>,
    trace_type: Option<usize>,
    method_type: Option<usize>,
    frame_type: Option<usize>,
    class_type: Option<usize>,
    thread_type: Option<usize>,
    stacks: Counted<HashMap<u64, StackId>>,
    /// By method, line and frame type.
    frames: Counted<HashMap<(u64, u64, u64), FrameId>>,
    classes: Counted<HashMap<u64, Option<FrameId>>>,
    threads: Counted<HashMap<u64, LabelsId>>,
    leaf_first: Vec<FrameId>,
    pub has_truncated: bool,
}

impl<'a> Stacks<'a> {
    pub fn new(pools: &'a Pools<'a>) -> Stacks<'a> {
        Stacks {
            pools,
            trace_type: pools.types.named("jdk.types.StackTrace"),
            method_type: pools.types.named("jdk.types.Method"),
            frame_type: pools.types.named("jdk.types.FrameType"),
            class_type: pools.types.named("java.lang.Class"),
            thread_type: pools.types.named("java.lang.Thread"),
            stacks: Counted::default(),
            frames: Counted::default(),
            classes: Counted::default(),
            threads: Counted::default(),
            leaf_first: Vec::new(),
            has_truncated: false,
        }
    }

    pub fn row(&mut self, site: SampleKey, run: &mut RunBuilder) -> Result<RowId, ChunkFault> {
        let mut stack = self.stack(site.stack, run)?;
        if let Some(class) = self.class(site.class, run)? {
            stack = run.call(stack, class);
        }
        let thread = self.thread(site.thread, run)?;
        Ok(run.stack_row(stack, thread))
    }

    fn stack(&mut self, key: u64, run: &mut RunBuilder) -> Result<StackId, ChunkFault> {
        if let Some(stack) = self.stacks.get(&key) {
            return Ok(*stack);
        }
        let (pools, trace) = (self.pools, self.pools.constant(self.trace_type, key));
        self.leaf_first.clear();
        if let Some((of, mut cursor)) = pools.records(trace, "frames")? {
            let depth = cursor.count()?;
            if depth > MAX_STACK_DEPTH {
                return Err(cursor.damage("a stack is past the limit of 2000000 frames"));
            }
            for _ in 0..depth {
                let numbers = pools.types.numbers(of, &mut cursor)?;
                let key = (numbers[Role::Method], numbers[Role::Line], numbers[Role::FrameType]);
                let frame = match self.frames.get(&key) {
                    Some(frame) => *frame,
                    None => self.new_frame(key, run)?,
                };
                self.leaf_first.push(frame);
            }
        }
        if self.leaf_first.is_empty() {
            self.leaf_first.push(run.named_frame(UNKNOWN));
        } else if pools.number(trace, "truncated")? != 0 {
            self.has_truncated = true;
            self.leaf_first.push(run.named_frame(TRUNCATED));
        }
        let calls = self.leaf_first.iter().rev();
        let stack = calls.fold(StackId::ROOT, |caller, frame| run.call(caller, *frame));
        self.stacks.insert(key, stack);
        Ok(stack)
    }

    fn new_frame(
        &mut self,
        key: (u64, u64, u64),
        run: &mut RunBuilder,
    ) -> Result<FrameId, ChunkFault> {
        let (pools, (method, line, frame_type)) = (self.pools, key);
        let method = pools.constant(self.method_type, method);
        let class = pools.text(pools.field(method, "type")?, "name")?;
        let name = pools.text(method, "name")?;
        let kind = pools.text(pools.constant(self.frame_type, frame_type), "description")?;
        // async-profiler gives native code its library for a class, and a descriptor that no Java
        // method has. The JDK's "Native" frames are Java methods.
        let is_java = match &*kind {
            "C++" | "Kernel" => false,
            "Native" => pools.text(method, "descriptor")? != "()L;",
            _ => true,
        };
        let (name, module) = match name {
            _ if name.is_empty() && class.is_empty() => (UNKNOWN.into(), ""),
            _ if name.is_empty() => (type_name(&class).into(), ""),
            _ if class.is_empty() || !is_java => (name, &*class),
            _ => (Cow::Owned(format!("{}.{name}", class.replace('/', "."))), ""),
        };
        // An unknown line is -1.
        let line = u32::try_from(line as i32).unwrap_or(0);
        let frame = Frame::new(&name).at("", line).in_module(module);
        let frame = run.frame(if kind == "Inlined" { frame.inlined() } else { frame });
        self.frames.insert(key, frame);
        Ok(frame)
    }

    fn class(&mut self, key: u64, run: &mut RunBuilder) -> Result<Option<FrameId>, ChunkFault> {
        if let Some(frame) = self.classes.get(&key) {
            return Ok(*frame);
        }
        let class = self.pools.constant(self.class_type, key).filter(|_| key != 0);
        let name = type_name(&self.pools.text(class, "name")?);
        let frame = (!name.is_empty()).then(|| run.frame(Frame::value_type(&name)));
        self.classes.insert(key, frame);
        Ok(frame)
    }

    fn thread(&mut self, key: u64, run: &mut RunBuilder) -> Result<LabelsId, ChunkFault> {
        if let Some(labels) = self.threads.get(&key) {
            return Ok(*labels);
        }
        let thread = self.pools.constant(self.thread_type, key);
        let mut name = self.pools.text(thread, "javaName")?;
        if name.is_empty() {
            name = self.pools.text(thread, "osName")?;
        }
        let labels = match &*name {
            "" => LabelsId::NONE,
            name => run.labels(&[Label::new("thread", name)]),
        };
        self.threads.insert(key, labels);
        Ok(labels)
    }
}

/// A class as Java spells it: `[[Ljava/lang/String;` is `java.lang.String[][]`.
fn type_name(internal: &str) -> String {
    let element = internal.trim_start_matches('[');
    let dimensions = internal.len() - element.len();
    let name = match element {
        _ if dimensions == 0 => element,
        "B" => "byte",
        "C" => "char",
        "D" => "double",
        "F" => "float",
        "I" => "int",
        "J" => "long",
        "S" => "short",
        "Z" => "boolean",
        _ => element.strip_prefix('L').unwrap_or(element).trim_end_matches(';'),
    };
    name.replace('/', ".") + &"[]".repeat(dimensions)
}
