//! Turns a chunk's stack traces, methods, classes and threads into a run's rows.

use std::borrow::Cow;

use hashbrown::HashMap;
use profdata_core::limits::MAX_STACK_DEPTH;
use profdata_core::{Frame, Label, Mode};

use super::cursor::ChunkFault;
use super::events::SampleKey;
use super::pools::Pools;
use super::samplers::Sampler;
use super::types::Role;
use crate::formats::THREAD;
use crate::reader::{Counted, FrameId, LabelsId, RowId, RunBuilder, StackId};

const UNKNOWN: &str = "[unknown]";
/// The root of stacks that lost their outer frames, so that they do not pass for whole ones.
const TRUNCATED: &str = "[truncated]";

/// Interns each constant once. The keys hold for one chunk and sampler, and the ids for one mode.
pub struct Stacks<'a> {
    pools: &'a Pools<'a>,
    sampler: Sampler,
    trace_type: Option<usize>,
    method_type: Option<usize>,
    frame_type: Option<usize>,
    class_type: Option<usize>,
    thread_type: Option<usize>,
    object_type: Option<usize>,
    state_type: Option<usize>,
    stacks: Counted<HashMap<u64, StackId>>,
    /// By method, line and frame type.
    frames: Counted<HashMap<(u64, u64, u64), FrameId>>,
    classes: Counted<HashMap<u64, Option<FrameId>>>,
    /// By thread, and by its state or what it waited for.
    labels: Counted<HashMap<(u64, u64), LabelsId>>,
    leaf_first: Vec<FrameId>,
    pub has_truncated: bool,
}

impl<'a> Stacks<'a> {
    pub fn new(pools: &'a Pools<'a>, sampler: Sampler) -> Stacks<'a> {
        Stacks {
            pools,
            sampler,
            trace_type: pools.types.named("jdk.types.StackTrace"),
            method_type: pools.types.named("jdk.types.Method"),
            frame_type: pools.types.named("jdk.types.FrameType"),
            class_type: pools.types.named("java.lang.Class"),
            thread_type: pools.types.named("java.lang.Thread"),
            object_type: pools.types.named("jdk.types.OldObject"),
            state_type: pools.types.named("jdk.types.ThreadState"),
            stacks: Counted::default(),
            frames: Counted::default(),
            classes: Counted::default(),
            labels: Counted::default(),
            leaf_first: Vec::new(),
            has_truncated: false,
        }
    }

    pub fn row(&mut self, site: SampleKey, run: &mut RunBuilder) -> Result<RowId, ChunkFault> {
        let mut stack = self.stack(site.stack, run)?;
        let is_heap = !self.sampler.is_of(Mode::TimeFlame) && !self.sampler.is_of(Mode::Stacks);
        if let Some(class) = self.class(if is_heap { site.detail } else { 0 }, run)? {
            stack = run.call(stack, class);
        }
        let thread = self.labels(site.thread, if is_heap { 0 } else { site.detail }, run)?;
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
        let file = if is_java && line > 0 && !class.is_empty() {
            source_file(&class)
        } else {
            String::new()
        };
        let frame = Frame::new(&name).at(&file, line).in_module(module);
        let frame = run.frame(if kind == "Inlined" { frame.inlined() } else { frame });
        self.frames.insert(key, frame);
        Ok(frame)
    }

    fn class(&mut self, key: u64, run: &mut RunBuilder) -> Result<Option<FrameId>, ChunkFault> {
        if let Some(frame) = self.classes.get(&key) {
            return Ok(*frame);
        }
        let class = match self.sampler {
            Sampler::OldObject => {
                self.pools.field(self.pools.constant(self.object_type, key), "type")?
            }
            _ => self.pools.constant(self.class_type, key),
        };
        let name = type_name(&self.pools.text(class.filter(|_| key != 0), "name")?);
        let frame = (!name.is_empty()).then(|| run.frame(Frame::value_type(&name)));
        self.classes.insert(key, frame);
        Ok(frame)
    }

    fn labels(
        &mut self,
        key: u64,
        detail: u64,
        run: &mut RunBuilder,
    ) -> Result<LabelsId, ChunkFault> {
        if let Some(labels) = self.labels.get(&(key, detail)) {
            return Ok(*labels);
        }
        let thread = self.pools.constant(self.thread_type, key);
        let mut name = self.pools.text(thread, "javaName")?;
        if name.is_empty() {
            name = self.pools.text(thread, "osName")?;
        }
        let is_wait = self.sampler.is_of(Mode::Stacks);
        let of = if is_wait { self.class_type } else { self.state_type };
        let text = self.pools.text(self.pools.constant(of, detail), "name")?;
        let lock = if is_wait { type_name(&text) } else { String::new() };
        let is_idle = match self.sampler {
            // A thread also parks to wait for work, on a queue's condition or in a pool.
            Sampler::Park => !["Lock", "Semaphore"].iter().any(|it| lock.contains(it)),
            _ => text == "STATE_SLEEPING",
        };
        let named = [(THREAD, &*name), ("lock", &lock)].into_iter().filter(|it| !it.1.is_empty());
        let labels =
            named.map(|(key, value)| Label::new(key, value)).chain(is_idle.then_some(Label::IDLE));
        let labels = run.labels(&Vec::from_iter(labels));
        self.labels.insert((key, detail), labels);
        Ok(labels)
    }
}

/// The source of a class, by the convention that names it after its outermost class. The recording
/// does not name it.
fn source_file(class: &str) -> String {
    let outermost = class.split('$').next().unwrap_or(class).replace('.', "/");
    match outermost.strip_suffix("Kt") {
        Some(kotlin) => format!("{kotlin}.kt"),
        None => format!("{outermost}.java"),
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
