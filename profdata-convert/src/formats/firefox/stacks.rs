//! The tables that describe stacks. They are each thread's own, or from version 60 of the processed
//! format all `shared`; in between, only the strings and the sources are shared.

use profdata_core::Frame;

use super::libraries::Libraries;
use super::location;
use super::meta::Meta;
use super::symbols::Symbols;
use super::table::{Cell, Table};
use crate::formats::address::address_frame;
use crate::formats::cpuprofile::call_frame::Position;
use crate::reader::{Counted, Fault, FrameId, Interner, RunBuilder, StackId, StrId};
use crate::text::json::{Json, Text};

const FRAME_COLUMNS: &[&str] =
    &["location", "func", "line", "inlineDepth", "lib", "flags", "category"];
const FUNCTION_COLUMNS: &[&str] =
    &["name", "resource", "fileName", "source", "lineNumber", "columnNumber", "flags"];

#[derive(Default)]
pub struct Tables {
    strings: Option<Rows<StrId>>,
    pub libraries: Option<Libraries>,
    pub stacks: Table,
    frames: Table,
    functions: Table,
    resources: Table,
    sources: Table,
}

/// Counts for the warnings at the end of the input.
#[derive(Default)]
pub struct Anomalies {
    pub frames: u64,
    pub without_symbol: u64,
    pub has_flags: bool,
}

/// What a thread's tables refer to outside themselves.
pub struct Context<'a> {
    pub shared: &'a Tables,
    pub texts: &'a Interner,
    pub symbols: &'a Symbols,
    pub meta: Meta,
}

/// A list with an item for each row of a table.
type Rows<T> = Counted<Vec<T>>;

/// Tables are packed, so their rows take far more memory than was read.
fn push<T>(rows: &mut Rows<T>, item: T, run: &RunBuilder) -> Result<(), String> {
    rows.push(item);
    run.check_memory()
}

#[derive(Clone, Copy, Default)]
struct Function<'a> {
    name: &'a str,
    start: Position<'a>,
    /// Its path and id.
    library: [StrId; 2],
}

impl Tables {
    /// Reads the member `key` of a thread, a profile or its `shared`, or skips it.
    pub fn read_member(
        &mut self,
        key: &str,
        json: &mut Json,
        texts: &mut Interner,
    ) -> Result<(), Fault> {
        match key {
            "stringTable" | "stringArray" => {
                let strings = self.strings.insert(Rows::default());
                json.each(|json| {
                    strings.push(texts.string(json.value::<Option<Text>>()?.unwrap_or_default().0));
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

    /// The stack of each row of the stack table, and whether its category is the idle one. What
    /// these tables lack is taken from the shared ones.
    pub fn intern(
        &self,
        context: &Context,
        run: &mut RunBuilder,
        anomalies: &mut Anomalies,
    ) -> Result<Rows<(StackId, bool)>, Fault> {
        let (none, Context { shared, texts, .. }) = (Libraries::default(), context);
        let scope = Scope {
            strings: self.strings.as_ref().or(shared.strings.as_ref()).map_or(&[], |ids| ids),
            libraries: self.libraries.as_ref().or(shared.libraries.as_ref()).unwrap_or(&none),
            texts,
        };
        let frames = if self.frames.has("location") {
            self.gecko_frames(&scope, run, anomalies)?
        } else {
            self.processed_frames(context, &scope, run, anomalies)?
        };
        let idle = context.meta.idle_category.filter(|_| !self.frames.has("flags"));
        let categories = Counted::<Vec<_>>::from_iter(self.frames.cells("category"));
        let mut stacks = Rows::<(StackId, bool)>::default();
        self.stacks.for_each(["frame", "prefix", "prefixOffset"], |[frame, prefix, offset]| {
            let prefix = match offset {
                Cell::Null | Cell::Whole(0) => prefix,
                Cell::Whole(back) if (1..=stacks.len() as i64).contains(&back) => {
                    Cell::Whole(stacks.len() as i64 - back)
                }
                _ => return Err("`prefixOffset` leads to no earlier stack".to_owned()),
            };
            let (caller, in_idle) = prefix.lookup(&stacks, "preceding stack")?.unwrap_or_default();
            let stack = run.call(caller, frame.require(&frames, "frame")?);
            // A frame with no category has that of its caller.
            let is_idle = match frame.lookup(&categories, "frame") {
                Ok(Some(Cell::Whole(category))) => Some(category) == idle,
                _ => in_idle,
            };
            push(&mut stacks, (stack, is_idle), run)
        })?;
        Ok(stacks)
    }

    fn gecko_frames(
        &self,
        scope: &Scope,
        run: &mut RunBuilder,
        anomalies: &mut Anomalies,
    ) -> Result<Rows<FrameId>, Fault> {
        let mut frames = Rows::default();
        self.frames.for_each(["location", "line"], |[text, line]| {
            let text = scope.text(text.require(scope.strings, "string")?);
            let frame = match location::address(text) {
                Some(address) => {
                    let found = scope.libraries.locate(address, scope.texts);
                    let (library, address) = found.unwrap_or(("", address));
                    anomalies.unsymbolicated(library, address, run)
                }
                None => run.frame(location::parse(text, line.place())),
            };
            anomalies.frames += 1;
            push(&mut frames, frame, run)
        })?;
        Ok(frames)
    }

    fn processed_frames(
        &self,
        context: &Context,
        scope: &Scope,
        run: &mut RunBuilder,
        anomalies: &mut Anomalies,
    ) -> Result<Rows<FrameId>, Fault> {
        // After version 70, bits in a column `flags` say which cells hold a value.
        let has_flags = self.frames.has("flags");
        anomalies.has_flags |= has_flags || self.functions.has("flags");
        let functions = self.functions(&context.shared.sources, scope, run)?;
        let mut frames = Rows::default();
        self.frames.for_each(
            ["func", "line", "inlineDepth", "lib"],
            |[function, details @ ..]| {
                let Function { name, start, library } = function.require(&functions, "function")?;
                let [line, depth, own_library] = if has_flags { [Cell::Null; 3] } else { details };
                let [library, id] = scope.library(own_library)?.unwrap_or(library);
                let library = scope.text(library);
                let start = if context.meta.lacks_start_lines {
                    Position { line: 0, column: 0, ..start }
                } else {
                    start
                };
                let address = location::address(name);
                let frame = match (address, address.and_then(|it| context.symbols.find(id, it))) {
                    (_, Some(symbol)) => {
                        let [name, file] = symbol.map(|text| scope.text(text));
                        run.frame(Frame::new(name).at(file, 0).in_module(library))
                    }
                    (Some(address), None) => anomalies.unsymbolicated(library, address, run),
                    (None, None) => {
                        let frame = start.function(name, line.place()).in_module(library);
                        run.frame(if depth.place() > 0 { frame.inlined() } else { frame })
                    }
                };
                anomalies.frames += 1;
                push(&mut frames, frame, run)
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
        let (mut files, mut libraries, mut functions) =
            (Rows::default(), Rows::default(), Rows::default());
        if self.functions.has("source") {
            sources.for_each(["filename"], |[name]| push(&mut files, scope.string(name)?, run))?;
        }
        // Old versions leave the end off the column `lib`, so it is read by itself.
        if self.resources.has("lib") {
            self.resources
                .for_each(["lib"], |[lib]| push(&mut libraries, scope.library(lib)?, run))?;
        }
        let has_flags = self.functions.has("flags");
        let columns = ["name", "resource", "fileName", "source", "lineNumber", "columnNumber"];
        self.functions.for_each(columns, |[name, details @ ..]| {
            let [resource, file, source, line, column] =
                if has_flags { [Cell::Null; 5] } else { details };
            let file = source.lookup(&files, "source")?.unwrap_or(scope.string(file)?);
            let library = resource.lookup(&libraries, "resource").unwrap_or_default();
            let function = Function {
                name: scope.text(name.require(scope.strings, "string")?),
                start: Position { file, line: line.place(), column: column.place() },
                library: library.flatten().unwrap_or_default(),
            };
            push(&mut functions, function, run)
        })?;
        Ok(functions)
    }
}

/// What the indices in a thread's tables refer to.
struct Scope<'a> {
    strings: &'a [StrId],
    libraries: &'a Libraries,
    texts: &'a Interner,
}

impl<'a> Scope<'a> {
    fn text(&self, id: StrId) -> &'a str {
        &self.texts[id]
    }

    fn string(&self, index: Cell) -> Result<&'a str, String> {
        Ok(index.lookup(self.strings, "string")?.map_or("", |id| self.text(id)))
    }

    fn library(&self, index: Cell) -> Result<Option<[StrId; 2]>, String> {
        index.lookup(&self.libraries.all, "library")
    }
}

impl Anomalies {
    /// Interns and counts a frame without a symbol.
    fn unsymbolicated(&mut self, library: &str, address: u64, run: &mut RunBuilder) -> FrameId {
        self.without_symbol += 1;
        address_frame(library, address, run)
    }
}
