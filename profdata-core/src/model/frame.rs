use std::fmt;

use crate::keys::{Dictionary, FrameId, FrameKey, Keys, LabelKey, Module};

/// One level of a call stack: a name, and whatever else is known.
///
/// Frames that differ in any detail stay apart in a profile; reports add them up by name or place.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Frame<'a> {
    name: &'a str,
    file: &'a str,
    linker_name: &'a str,
    module: &'a str,
    build_id: &'a str,
    line: u32,
    column: u32,
    start_line: u32,
    address: u64,
    inlined: bool,
    value_type: bool,
}

impl<'a> Frame<'a> {
    /// A call of the function `name`.
    pub fn new(name: &'a str) -> Frame<'a> {
        Frame { name, ..Frame::default() }
    }

    /// The type of the allocated values, as the last frame of a heap stack.
    pub fn value_type(name: &'a str) -> Frame<'a> {
        Frame { value_type: true, ..Frame::new(name) }
    }

    /// Sets the file and the line that was running.
    #[must_use]
    pub fn at(self, file: &'a str, line: u32) -> Frame<'a> {
        Frame { file, line, ..self }
    }

    /// Sets the line on which the function begins.
    #[must_use]
    pub fn starting_at(self, start_line: u32) -> Frame<'a> {
        Frame { start_line, ..self }
    }

    /// Sets the executable, library or subsystem.
    #[must_use]
    pub fn in_module(self, module: &'a str) -> Frame<'a> {
        Frame { module, ..self }
    }

    /// Sets the column, which tells functions apart in minified code.
    #[must_use]
    pub fn at_column(self, column: u32) -> Frame<'a> {
        Frame { column, ..self }
    }

    /// Sets the symbol as the linker has it, such as a mangled name.
    #[must_use]
    pub fn with_linker_name(self, linker_name: &'a str) -> Frame<'a> {
        Frame { linker_name, ..self }
    }

    /// Sets the module's build id.
    #[must_use]
    pub fn with_build_id(self, build_id: &'a str) -> Frame<'a> {
        Frame { build_id, ..self }
    }

    /// Sets the address of a frame without a symbol, as `addr2line` takes it for the module.
    #[must_use]
    pub fn at_address(self, address: u64) -> Frame<'a> {
        Frame { address, ..self }
    }

    /// Marks the call as inlined into its caller.
    #[must_use]
    pub fn inlined(self) -> Frame<'a> {
        Frame { inlined: true, ..self }
    }

    /// The function's name; for a frame without a symbol, its address in hexadecimal.
    pub fn name(&self) -> &'a str {
        self.name
    }

    /// The source file.
    pub fn file(&self) -> Option<&'a str> {
        known(self.file)
    }

    /// The line that was running.
    pub fn line(&self) -> Option<u32> {
        known(self.line)
    }

    /// The line on which the function begins.
    pub fn start_line(&self) -> Option<u32> {
        known(self.start_line)
    }

    /// The executable, library or subsystem.
    pub fn module(&self) -> Option<&'a str> {
        known(self.module)
    }

    /// The column.
    pub fn column(&self) -> Option<u32> {
        known(self.column)
    }

    /// The symbol as the linker has it, if that differs from the name.
    pub fn linker_name(&self) -> Option<&'a str> {
        known(self.linker_name)
    }

    /// The module's build id.
    pub fn build_id(&self) -> Option<&'a str> {
        known(self.build_id)
    }

    /// The address of a frame without a symbol.
    pub fn address(&self) -> Option<u64> {
        known(self.address)
    }

    /// Whether the call was inlined into its caller.
    pub fn is_inlined(&self) -> bool {
        self.inlined
    }

    /// Whether this is a value type and not a function.
    pub fn is_value_type(&self) -> bool {
        self.value_type
    }

    pub(crate) fn texts(&self) -> [&'a str; 5] {
        [self.name, self.file, self.linker_name, self.module, self.build_id]
    }

    /// This frame with other [texts](Frame::texts).
    pub(crate) fn with_texts<'b>(&self, texts: [&'b str; 5]) -> Frame<'b> {
        let [name, file, linker_name, module, build_id] = texts;
        Frame { name, file, linker_name, module, build_id, ..*self }
    }

    #[doc(hidden)]
    pub fn stored(keys: &'a Keys, id: FrameId) -> Frame<'a> {
        let frame = keys.frames.get(id);
        let module = &keys.modules[frame.module.index()];
        Frame {
            name: &keys.strings[frame.name],
            file: &keys.strings[frame.file],
            linker_name: &keys.strings[frame.system_name],
            module: &keys.strings[module.path],
            build_id: &keys.strings[module.build_id],
            column: frame.column,
            line: frame.line,
            start_line: frame.start_line,
            address: frame.address,
            inlined: frame.inlined,
            value_type: frame.value_type,
        }
    }

    pub(crate) fn intern(&self, dictionary: &mut Dictionary) -> FrameId {
        let (path, build_id) = (dictionary.string(self.module), dictionary.string(self.build_id));
        let mut key = FrameKey {
            name: dictionary.string(self.name),
            system_name: dictionary.string(self.linker_name),
            file: dictionary.string(self.file),
            module: dictionary.module(Module { path, build_id, ..Module::default() }),
            line: self.line,
            column: self.column,
            start_line: self.start_line,
            address: 0,
            inlined: self.inlined,
            value_type: self.value_type,
        };
        dictionary.set_address(&mut key, self.address);
        dictionary.frame(key)
    }
}

fn known<T: Default + PartialEq>(value: T) -> Option<T> {
    (value != T::default()).then_some(value)
}

/// A label on samples, such as `thread=main` or `size=4096`. It displays as its value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Label<'a> {
    key: &'a str,
    text: &'a str,
    number: Option<i64>,
}

impl<'a> Label<'a> {
    /// Marks the samples of a thread that was waiting. Reports state them apart from work.
    pub const IDLE: Label<'static> =
        Label { key: super::IDLE.0, text: super::IDLE.1, number: None };

    /// A label whose value is text.
    pub fn new(key: &'a str, value: &'a str) -> Label<'a> {
        Label { key, text: value, number: None }
    }

    /// A label whose value is a number. The unit may be `""`.
    pub fn numeric(key: &'a str, value: i64, unit: &'a str) -> Label<'a> {
        Label { key, text: unit, number: Some(value) }
    }

    /// The key.
    pub fn key(&self) -> &'a str {
        self.key
    }

    /// The value and unit of a numeric label.
    pub fn number(&self) -> Option<(i64, &'a str)> {
        self.number.map(|number| (number, self.text))
    }

    #[doc(hidden)]
    pub fn stored(keys: &'a Keys, label: &LabelKey) -> Label<'a> {
        Label {
            key: &keys.strings[label.key],
            text: &keys.strings[label.text],
            number: label.number,
        }
    }

    pub(crate) fn intern(&self, dictionary: &mut Dictionary) -> LabelKey {
        let (key, text) = (dictionary.string(self.key), dictionary.string(self.text));
        LabelKey { key, text, number: self.number }
    }
}

impl fmt::Display for Label<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.number {
            Some(number) => number.fmt(f),
            None => self.text.fmt(f),
        }
    }
}
