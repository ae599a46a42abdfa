//! The tables that describe stacks. They are each thread's own, or from version 60 of the processed
//! format all `shared`; in between, only the strings and the sources are shared.

use profdata_core::Frame;
use profdata_core::raw::{Dictionary, FrameKey, Held, StrId};

use super::libraries::Libraries;
use super::location;
use super::table::{Cell, Table};
use crate::formats::address::name_by_address;
use crate::formats::cpuprofile::call_frame::{Position, frame_at_column};
use crate::reader::{Fault, FrameId, RunBuilder, StackId};
use crate::text::json::{Json, Text};

const FRAME_COLUMNS: &[&str] = &["location", "func", "line", "inlineDepth", "lib", "flags"];
const FUNCTION_COLUMNS: &[&str] =
    &["name", "resource", "fileName", "source", "lineNumber", "columnNumber", "flags"];

#[derive(Default)]
pub struct Tables {
    strings: Option<Vec<StrId>>,
    pub libraries: Option<Libraries>,
    pub stacks: Table,
    frames: Table,
    functions: Table,
    resources: Table,
    sources: Table,
    held: Held,
}

/// Counts for the warnings at the end of the input.
#[derive(Default)]
pub struct Doubts {
    pub frames: u64,
    pub without_symbol: u64,
    pub has_flags: bool,
}

/// A list with an item for each row of a table, counted as memory.
pub struct Rows<T> {
    pub items: Vec<T>,
    held: Held,
}

impl<T> Rows<T> {
    fn new() -> Rows<T> {
        Rows { items: Vec::new(), held: Held::default() }
    }

    fn push(&mut self, item: T, run: &RunBuilder) -> Result<(), String> {
        self.items.push(item);
        self.held.add(2 * size_of::<T>());
        run.check_memory()
    }
}

#[derive(Clone, Copy, Default)]
struct Function<'a> {
    name: &'a str,
    start: Position<'a>,
    library: &'a str,
}

impl Tables {
    /// Reads the member `key` of a thread, a profile or its `shared`, or skips it.
    pub fn read_member(
        &mut self,
        key: &str,
        json: &mut Json,
        texts: &mut Dictionary,
    ) -> Result<(), Fault> {
        match key {
            "stringTable" | "stringArray" => {
                let strings = self.strings.insert(Vec::new());
                json.each(|json| {
                    strings.push(texts.string(json.value::<Option<Text>>()?.unwrap_or_default().0));
                    self.held.add(2 * size_of::<StrId>());
                    Ok(())
                })?;
            }
            "libs" => self.libraries = Some(Libraries::read(json, texts)?),
            "stackTable" => self.stacks = Table::read(json, &["frame", "prefix", "prefixOffset"])?,
            "frameTable" => self.frames = Table::read(json, FRAME_COLUMNS)?,
            "funcTable" => self.functions = Table::read(json, FUNCTION_COLUMNS)?,
            "resourceTable" => self.resources = Table::read(json, &["lib"])?,
            "sources" => self.sources = Table::read(json, &["filename"])?,
            _ => json.skip()?,
        }
        Ok(())
    }

    /// The stack of each row of the stack table. What these tables lack is taken from `shared`.
    pub fn intern(
        &self,
        shared: &Tables,
        texts: &Dictionary,
        run: &mut RunBuilder,
        doubts: &mut Doubts,
    ) -> Result<Rows<StackId>, Fault> {
        let none = Libraries::default();
        let scope = Scope {
            strings: self.strings.as_deref().or(shared.strings.as_deref()).unwrap_or_default(),
            libraries: self.libraries.as_ref().or(shared.libraries.as_ref()).unwrap_or(&none),
            texts,
        };
        let frames = if self.frames.has("location") {
            self.gecko_frames(&scope, run, doubts)?
        } else {
            self.processed_frames(&shared.sources, &scope, run, doubts)?
        };
        let mut stacks = Rows::new();
        self.stacks.for_each(["frame", "prefix", "prefixOffset"], |[frame, prefix, offset]| {
            let prefix = match offset {
                Cell::Null | Cell::Whole(0) => prefix,
                Cell::Whole(back) if (1..=stacks.items.len() as i64).contains(&back) => {
                    Cell::Whole(stacks.items.len() as i64 - back)
                }
                _ => return Err("`prefixOffset` leads to no earlier stack".to_owned()),
            };
            let caller = prefix.lookup(&stacks.items, "preceding stack")?.unwrap_or(StackId::ROOT);
            let stack = run.call(caller, frame.require(&frames.items, "frame")?);
            stacks.push(stack, run)
        })?;
        Ok(stacks)
    }

    fn gecko_frames(
        &self,
        scope: &Scope,
        run: &mut RunBuilder,
        doubts: &mut Doubts,
    ) -> Result<Rows<FrameId>, Fault> {
        let mut frames = Rows::new();
        self.frames.for_each(["location", "line"], |[text, line]| {
            let text = scope.text(text.require(scope.strings, "string")?);
            let frame = match location::address(text) {
                Some(address) => {
                    let found = scope.libraries.locate(address, scope.texts);
                    let (library, address) = found.unwrap_or(("", address));
                    doubts.unsymbolicated(library, address, run)
                }
                None => {
                    let (frame, column) = location::parse(text, line.place());
                    frame_at_column(frame, column, run)
                }
            };
            doubts.frames += 1;
            frames.push(frame, run)
        })?;
        Ok(frames)
    }

    fn processed_frames(
        &self,
        sources: &Table,
        scope: &Scope,
        run: &mut RunBuilder,
        doubts: &mut Doubts,
    ) -> Result<Rows<FrameId>, Fault> {
        // After version 70, bits in a column `flags` say which cells hold a value.
        let has_flags = self.frames.has("flags");
        doubts.has_flags |= has_flags || self.functions.has("flags");
        let functions = self.functions(sources, scope, run)?;
        let mut frames = Rows::new();
        self.frames.for_each(
            ["func", "line", "inlineDepth", "lib"],
            |[function, details @ ..]| {
                let Function { name, start, library } =
                    function.require(&functions.items, "function")?;
                let [line, depth, own_library] = if has_flags { [Cell::Null; 3] } else { details };
                let library = scope.library(own_library)?.unwrap_or(library);
                let frame = match location::address(name) {
                    Some(address) => doubts.unsymbolicated(library, address, run),
                    None => {
                        let frame = start.function(name, line.place()).in_module(library);
                        let frame = if depth.place() > 0 { frame.inlined() } else { frame };
                        frame_at_column(frame, start.column, run)
                    }
                };
                doubts.frames += 1;
                frames.push(frame, run)
            },
        )?;
        Ok(frames)
    }

    fn functions<'a>(
        &self,
        sources: &Table,
        scope: &Scope<'a>,
        run: &RunBuilder,
    ) -> Result<Rows<Function<'a>>, Fault> {
        let (mut files, mut libraries, mut functions) = (Rows::new(), Rows::new(), Rows::new());
        if self.functions.has("source") {
            sources.for_each(["filename"], |[name]| files.push(scope.string(name)?, run))?;
        }
        // Old versions leave the end off the column `lib`, so it is read by itself.
        if self.resources.has("lib") {
            self.resources.for_each(["lib"], |[lib]| libraries.push(scope.library(lib)?, run))?;
        }
        let has_flags = self.functions.has("flags");
        let columns = ["name", "resource", "fileName", "source", "lineNumber", "columnNumber"];
        self.functions.for_each(columns, |[name, details @ ..]| {
            let [resource, file, source, line, column] =
                if has_flags { [Cell::Null; 5] } else { details };
            let file = source.lookup(&files.items, "source")?.unwrap_or(scope.string(file)?);
            let library = resource.lookup(&libraries.items, "resource").unwrap_or_default();
            let function = Function {
                name: scope.text(name.require(scope.strings, "string")?),
                start: Position { file, line: line.place(), column: column.place() },
                library: library.flatten().unwrap_or_default(),
            };
            functions.push(function, run)
        })?;
        Ok(functions)
    }
}

/// What the indices in a thread's tables refer to.
struct Scope<'a> {
    strings: &'a [StrId],
    libraries: &'a Libraries,
    texts: &'a Dictionary,
}

impl<'a> Scope<'a> {
    fn text(&self, id: StrId) -> &'a str {
        &self.texts.keys().strings[id]
    }

    fn string(&self, index: Cell) -> Result<&'a str, String> {
        Ok(index.lookup(self.strings, "string")?.map_or("", |id| self.text(id)))
    }

    fn library(&self, index: Cell) -> Result<Option<&'a str>, String> {
        Ok(index.lookup(&self.libraries.paths, "library")?.map(|id| self.text(id)))
    }
}

impl Doubts {
    /// Interns and counts a frame without a symbol.
    fn unsymbolicated(&mut self, library: &str, address: u64, run: &mut RunBuilder) -> FrameId {
        self.without_symbol += 1;
        let frame = run.frame(Frame::new("").in_module(library));
        let mut key: FrameKey = run.dictionary.keys().frames.get(frame.0).to_owned();
        name_by_address(&mut key, address, run.dictionary);
        FrameId(run.dictionary.frame(key))
    }
}
