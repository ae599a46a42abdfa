use std::fmt;

use crate::keys::{Dictionary, FrameId, FrameKey, Keys, LabelKey, Module};

/// One level of a call stack: a name, and whatever else is known.
///
/// Frames that differ in any detail stay apart in a profile; reports add them up by name or place.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Frame<'a> {
    name: &'a str,
    file: &'a str,
    module: &'a str,
    line: u32,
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

    #[doc(hidden)]
    pub fn stored(keys: &'a Keys, id: FrameId) -> Frame<'a> {
        let frame = keys.frames.get(id);
        Frame {
            name: &keys.strings[frame.name],
            file: &keys.strings[frame.file],
            module: &keys.strings[keys.modules[frame.module.index()].path],
            line: frame.line,
            start_line: frame.start_line,
            address: frame.address,
            inlined: frame.inlined,
            value_type: frame.value_type,
        }
    }

    #[doc(hidden)]
    pub fn intern(&self, dictionary: &mut Dictionary) -> FrameId {
        let key = self.key(dictionary);
        dictionary.frame(key)
    }

    #[doc(hidden)]
    #[inline]
    pub fn key(&self, dictionary: &mut Dictionary) -> FrameKey {
        let module = Module { path: dictionary.string(self.module), ..Module::default() };
        FrameKey {
            name: dictionary.string(self.name),
            file: dictionary.string(self.file),
            module: dictionary.module(module),
            line: self.line,
            start_line: self.start_line,
            address: self.address,
            inlined: self.inlined,
            value_type: self.value_type,
            ..FrameKey::default()
        }
    }
}

pub(super) fn known<T: Default + PartialEq>(value: T) -> Option<T> {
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

    #[doc(hidden)]
    pub fn intern(&self, dictionary: &mut Dictionary) -> LabelKey {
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
