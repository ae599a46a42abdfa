//! The part of Python's `marshal` format that statistics use, in all its versions.

use hashbrown::HashMap;

use crate::reader::{Counted, Fault, RunBuilder};

/// Set in an object's type if later ones may refer to it, by its number among such objects.
const REFERABLE: u8 = 0x80;
/// Nanoseconds must fit in 64 bits.
const MOST_SECONDS: f64 = 9e9;

/// File, line and name.
pub type Key<'a> = (&'a [u8], u32, &'a [u8]);

#[derive(Default)]
pub struct Entry<'a> {
    pub key: Key<'a>,
    /// Primitive calls and all calls, in either order, or samples that end in it and that hold it.
    /// They are -1 if unknown.
    pub counts: [i64; 2],
    /// In seconds, as all times here.
    pub own: f64,
    pub inclusive: f64,
    is_listed: bool,
}

impl Entry<'_> {
    pub fn calls(&self) -> i64 {
        self.counts[0].max(self.counts[1])
    }
}

pub struct Edge {
    pub caller: u32,
    pub callee: u32,
    pub calls: i64,
    /// The callee's times in these calls.
    pub own: f64,
    pub inclusive: f64,
}

#[derive(Default)]
pub struct Stats<'a> {
    pub entries: Counted<Vec<Entry<'a>>>,
    pub edges: Counted<Vec<Edge>>,
    /// Whether edges have only counts.
    pub lacks_times: bool,
    /// Whether Python's sampler wrote it.
    pub is_sampled: bool,
}

#[derive(Clone, Copy)]
pub enum Object<'a> {
    Whole(i64),
    Real(f64),
    Text(&'a [u8]),
    Function(u32),
    /// An edge's calls, self time and inclusive time.
    Figures(i64, f64, f64),
    NoCallers,
    Other,
}

/// A dictionary that is empty, or whose first key is a tuple of three that begins with a string.
pub fn recognises(head: &[u8]) -> bool {
    let is_text = |kind: &u8| b"stuaAzZ".contains(&(kind & !REFERABLE));
    match head {
        [b'{' | 0xfb, b'0'] => true,
        [b'{' | 0xfb, b')' | 0xa9, 3, kind, ..]
        | [b'{' | 0xfb, b'(' | 0xa8, 3, 0, 0, 0, kind, ..] => is_text(kind),
        _ => false,
    }
}

pub fn parse<'a>(bytes: &'a [u8], run: &RunBuilder) -> Result<Stats<'a>, Fault> {
    // A function takes about 100 bytes.
    let expected = (bytes.len() / 100).min(1 << 16);
    let mut parser = Parser {
        rest: bytes,
        objects: Vec::with_capacity(4 * expected).into(),
        interned: Counted::default(),
        numbers: HashMap::with_capacity(expected).into(),
        stats: Stats::default(),
        run,
    };
    parser.stats.entries.reserve(expected);
    parser.stats.edges.reserve(2 * expected);
    match parser.file() {
        Ok(()) => Ok(parser.stats),
        Err(reason) => Err(Fault::at_byte((bytes.len() - parser.rest.len()) as u64, reason)),
    }
}

pub struct Parser<'a, 'r> {
    pub rest: &'a [u8],
    objects: Counted<Vec<Object<'a>>>,
    /// Python 2 refers only to interned strings, and numbers them apart.
    interned: Counted<Vec<&'a [u8]>>,
    numbers: Counted<HashMap<Key<'a>, u32>>,
    stats: Stats<'a>,
    pub run: &'r RunBuilder<'r>,
}

pub type Parsed<T> = Result<T, &'static str>;

const CUT_SHORT: &str = "the input is cut short";

impl<'a> Parser<'a, '_> {
    fn file(&mut self) -> Result<(), String> {
        if self.kind()?.0 != b'{' {
            return Err("statistics must be a dictionary".to_owned());
        }
        while !self.skip(b"0") {
            if self.skip_sampling_mark()? {
                self.stats.is_sampled = true;
                continue;
            }
            let callee = self.entry()?;
            let (kind, slot) = self.kind()?;
            match kind {
                b'{' if self.skip(b"0") => _ = self.keep(slot, Object::NoCallers),
                b'{' => {
                    while !self.skip(b"0") {
                        self.edge(callee)?;
                        self.run.check_memory()?;
                    }
                }
                b'r' if matches!(self.reference()?, Object::NoCallers) => {}
                _ => return Err("a function's callers must be a dictionary".to_owned()),
            }
            self.run.check_memory()?;
        }
        if self.rest.is_empty() { Ok(()) } else { Err("bytes follow the statistics".to_owned()) }
    }

    /// The sampling profiler of Python 3.15 adds `("__sampled__",): True`.
    fn skip_sampling_mark(&mut self) -> Parsed<bool> {
        if !matches!(self.rest, [b')' | 0xa9, 1, ..]) {
            return Ok(false);
        }
        let (kind, _) = self.kind()?;
        let is_mark = self.is_tuple(kind, 1)? && self.text()? == b"__sampled__" && self.skip(b"T");
        if is_mark { Ok(true) } else { Err("a function must be (file, line, name)") }
    }

    /// Reads a function and its figures, up to its callers.
    fn entry(&mut self) -> Parsed<u32> {
        let function = self.function()?;
        let (kind, _) = self.kind()?;
        if !self.is_tuple(kind, 5)? {
            return Err("a function must have four figures and its callers");
        }
        let counts = [self.count()?, self.count()?];
        let (own, inclusive) = (self.seconds()?, self.seconds()?);
        let entry = &mut self.stats.entries[function as usize];
        if entry.is_listed {
            return Err("a function is listed twice");
        }
        *entry = Entry { key: entry.key, counts, own, inclusive, is_listed: true };
        Ok(function)
    }

    fn edge(&mut self, callee: u32) -> Parsed<()> {
        let caller = self.function()?;
        let (kind, slot) = self.kind()?;
        let figures = if self.is_tuple(kind, 4)? {
            let calls = self.count()?.max(self.count()?);
            let (own, inclusive) = (self.seconds()?, self.seconds()?);
            self.keep(slot, Object::Figures(calls, own, inclusive))
        } else {
            self.scalar_of(kind, slot)?
        };
        let (calls, own, inclusive) = match figures {
            Object::Figures(calls, own, inclusive) => (calls, own, inclusive),
            Object::Whole(calls @ 0..) => {
                self.stats.lacks_times = true;
                (calls, 0.0, 0.0)
            }
            _ => return Err("a caller must have four figures, or a number of calls"),
        };
        self.stats.edges.push(Edge { caller, callee, calls, own, inclusive });
        Ok(())
    }

    fn function(&mut self) -> Parsed<u32> {
        const NO_FUNCTION: &str = "a function must be (file, line, name)";
        let (kind, slot) = self.kind()?;
        if kind == b'r' {
            let Object::Function(number) = self.reference()? else { return Err(NO_FUNCTION) };
            return Ok(number);
        }
        if !self.is_tuple(kind, 3)? {
            return Err(NO_FUNCTION);
        }
        let file = self.text()?;
        let line = match self.scalar()? {
            Object::Whole(line) => line.try_into().unwrap_or(0),
            _ => return Err(NO_FUNCTION),
        };
        let name = match self.kind()? {
            (b'c', slot) => {
                self.skip_code().map(|()| self.keep(slot, Object::Text(b"<code object>")))?
            }
            (kind, slot) => self.scalar_of(kind, slot)?,
        };
        let Object::Text(name) = name else { return Err(NO_FUNCTION) };
        let (key, entries) = ((file, line, name), &mut self.stats.entries);
        let number = *self.numbers.entry(key).or_insert_with(|| {
            entries.push(Entry { key, ..Entry::default() });
            entries.len() as u32 - 1
        });
        self.keep(slot, Object::Function(number));
        Ok(number)
    }

    #[inline(always)]
    fn text(&mut self) -> Parsed<&'a [u8]> {
        let Object::Text(text) = self.scalar()? else { return Err("expected a string") };
        Ok(text)
    }

    #[inline(always)]
    fn count(&mut self) -> Parsed<i64> {
        let Object::Whole(count @ -1..) = self.scalar()? else {
            return Err("a number of calls must be whole, and not negative unless it is -1");
        };
        Ok(count)
    }

    #[inline(always)]
    fn seconds(&mut self) -> Parsed<f64> {
        let seconds = match self.scalar()? {
            Object::Real(seconds) => seconds,
            Object::Whole(seconds) => seconds as f64,
            _ => f64::NAN,
        };
        if seconds.abs() < MOST_SECONDS {
            Ok(seconds)
        } else {
            Err("a time must be a number below 9e9")
        }
    }

    #[inline(always)]
    fn scalar(&mut self) -> Parsed<Object<'a>> {
        let (kind, slot) = self.kind()?;
        self.scalar_of(kind, slot)
    }

    #[inline(always)]
    pub fn scalar_of(&mut self, kind: u8, slot: Option<usize>) -> Parsed<Object<'a>> {
        let object = match kind {
            b'r' => self.reference()?,
            b'i' => Object::Whole(i32::from_le_bytes(self.array()?).into()),
            b'g' => Object::Real(f64::from_le_bytes(self.array()?)),
            b'z' | b'Z' => Object::Text(self.short_bytes()?),
            _ => self.rare_scalar(kind)?,
        };
        Ok(self.keep(slot, object))
    }

    fn rare_scalar(&mut self, kind: u8) -> Parsed<Object<'a>> {
        Ok(match kind {
            b'I' => Object::Whole(i64::from_le_bytes(self.array()?)),
            b'l' => Object::Whole(self.long()?),
            b'f' => {
                let text = std::str::from_utf8(self.short_bytes()?).ok();
                Object::Real(text.and_then(|text| text.parse().ok()).unwrap_or(f64::NAN))
            }
            b's' | b't' | b'u' | b'a' | b'A' => {
                let length = self.length()?;
                let text = self.bytes(length)?;
                self.interned.extend((kind == b't').then_some(text));
                Object::Text(text)
            }
            b'R' => {
                let number = self.length()?;
                Object::Text(self.interned.get(number).ok_or("a reference leads nowhere")?)
            }
            _ => Object::Other,
        })
    }

    /// A signed number of digits, and then the digits, of 15 bits each and the lowest first.
    fn long(&mut self) -> Parsed<i64> {
        let length = i32::from_le_bytes(self.array()?);
        let digits = self.bytes((length.unsigned_abs() as usize).saturating_mul(2))?;
        let value = digits.chunks_exact(2).rev().try_fold(0i64, |value, digit| {
            value.checked_mul(1 << 15)?.checked_add(u16::from_le_bytes([digit[0], digit[1]]).into())
        });
        Ok(value.ok_or("a number is past 64 bits")? * i64::from(length.signum()))
    }

    /// An object's type, and its place among the referable objects if it is one.
    #[inline(always)]
    pub fn kind(&mut self) -> Parsed<(u8, Option<usize>)> {
        let [kind] = self.array()?;
        let slot = (kind & REFERABLE != 0).then(|| {
            self.objects.push(Object::Other);
            self.objects.len() - 1
        });
        Ok((kind & !REFERABLE, slot))
    }

    #[inline(always)]
    fn keep(&mut self, slot: Option<usize>, object: Object<'a>) -> Object<'a> {
        if let Some(slot) = slot {
            self.objects[slot] = object;
        }
        object
    }

    #[inline(always)]
    fn reference(&mut self) -> Parsed<Object<'a>> {
        let number = self.length()?;
        self.objects.get(number).copied().ok_or("a reference leads nowhere")
    }

    #[inline(always)]
    fn is_tuple(&mut self, kind: u8, length: usize) -> Parsed<bool> {
        Ok(match kind {
            b')' => usize::from(self.array::<1>()?[0]) == length,
            b'(' | b'[' => self.length()? == length,
            _ => false,
        })
    }

    #[inline(always)]
    fn skip(&mut self, mark: &[u8; 1]) -> bool {
        self.rest.strip_prefix(mark).map(|rest| self.rest = rest).is_some()
    }

    #[inline(always)]
    pub fn length(&mut self) -> Parsed<usize> {
        Ok(u32::from_le_bytes(self.array()?) as usize)
    }

    #[inline(always)]
    fn short_bytes(&mut self) -> Parsed<&'a [u8]> {
        let [length] = self.array()?;
        self.bytes(length.into())
    }

    #[inline(always)]
    pub fn bytes(&mut self, length: usize) -> Parsed<&'a [u8]> {
        let (bytes, rest) = self.rest.split_at_checked(length).ok_or(CUT_SHORT)?;
        self.rest = rest;
        Ok(bytes)
    }

    #[inline(always)]
    fn array<const N: usize>(&mut self) -> Parsed<[u8; N]> {
        let (bytes, rest) = self.rest.split_first_chunk().ok_or(CUT_SHORT)?;
        self.rest = rest;
        Ok(*bytes)
    }
}
