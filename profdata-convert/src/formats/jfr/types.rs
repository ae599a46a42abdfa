//! A chunk's metadata: its types, whose fields say how every event and constant is laid out.

use std::borrow::Cow;

use hashbrown::HashMap;

use super::cursor::{ChunkFault, Cursor};
use crate::reader::Counted;

pub const STRING: &str = "java.lang.String";

const METADATA_EVENT: u64 = 0;
/// The JDK's metadata takes about 100 KiB.
const MAX_METADATA_BYTES: usize = 4 << 20;
const MAX_NAME_BYTES: usize = 512;
const MAX_NESTING: usize = 32;

/// How one value is stored. A type is given by its index in [`Types`].
#[derive(Clone, Copy, PartialEq)]
pub enum Storage {
    Byte,
    Number,
    Float(usize),
    Text,
    /// A key of this type's constant pool.
    Key(usize),
    /// The fields of this type, in place.
    Fields(usize),
}

/// What a field means in a sample or a stack frame, which are too many to be read by name.
#[derive(Clone, Copy)]
pub enum Role {
    Other,
    Thread,
    Stack,
    /// The class of what was allocated or waited for, a leaked object, or a thread's state.
    Detail,
    Time,
    Duration,
    Weight,
    Method,
    Line,
    FrameType,
}

impl Role {
    fn of(field: &str) -> Role {
        match field {
            "sampledThread" | "eventThread" | "thread" => Role::Thread,
            "stackTrace" => Role::Stack,
            "objectClass" | "monitorClass" | "parkedClass" | "object" | "state" => Role::Detail,
            "startTime" => Role::Time,
            "duration" | "samplingPeriod" => Role::Duration,
            // A new TLAB stands for all that will fill it. Its size is the later field, and wins.
            "weight" | "allocationSize" | "tlabSize" | "size" | "samples" | "objectSize" => {
                Role::Weight
            }
            "method" => Role::Method,
            "lineNumber" => Role::Line,
            "type" => Role::FrameType,
            _ => Role::Other,
        }
    }
}

/// The numbers of one record, by [`Role`]. One that is absent is 0.
#[derive(Default)]
pub struct Numbers([u64; 10]);

impl std::ops::Index<Role> for Numbers {
    type Output = u64;

    fn index(&self, role: Role) -> &u64 {
        &self.0[role as usize]
    }
}

pub struct Field {
    pub name: Counted<String>,
    pub storage: Storage,
    pub is_array: bool,
    role: Role,
}

pub struct Type {
    pub name: Counted<String>,
    pub storage: Storage,
    pub fields: Counted<Vec<Field>>,
    /// Every field is one integer or key, as in a stack frame.
    is_numbers: bool,
}

#[derive(Default)]
pub struct Types {
    pub all: Counted<Vec<Type>>,
    by_id: HashMap<u64, usize>,
}

/// The attributes of a `class` or `field` element.
#[derive(Default)]
struct Element<'a> {
    name: &'a str,
    /// A class's own id, or that of a field's type.
    id: Option<u64>,
    is_key: bool,
    is_array: bool,
}

impl Types {
    /// Reads the metadata event at the cursor.
    pub fn read(mut chunk: Cursor) -> Result<Types, ChunkFault> {
        let start = chunk.at;
        let (id, mut event) = chunk.event()?;
        if id != METADATA_EVENT {
            return Err(ChunkFault(start, "the metadata is not where the chunk's header says"));
        } else if chunk.at - start > MAX_METADATA_BYTES {
            return Err(ChunkFault(start, "the metadata is past the limit of 4 MiB"));
        }
        // Its time, duration and serial number.
        (0..3).try_for_each(|_| event.number().map(drop))?;
        let strings = (0..event.count()?).map(|_| Ok(event.text()?.decode()));
        let strings: Vec<_> = strings.collect::<Result<_, _>>()?;
        let classes = classes(&mut event, &strings)?;

        let mut types = Types::default();
        for (index, (class, _)) in classes.iter().enumerate() {
            types.by_id.insert(class.id.ok_or(ChunkFault(start, "a type has no id"))?, index);
        }
        let storage = |index: usize| match classes[index].0.name {
            "boolean" | "byte" => Storage::Byte,
            "char" | "short" | "int" | "long" => Storage::Number,
            "float" => Storage::Float(4),
            "double" => Storage::Float(8),
            STRING => Storage::Text,
            _ => Storage::Fields(index),
        };
        for (index, (class, elements)) in classes.iter().enumerate() {
            let mut fields = Counted::from(Vec::new());
            for Element { name, id, is_key, is_array } in elements {
                let of = id.and_then(|id| types.index(id));
                let of = of.ok_or(ChunkFault(start, "a field's type is not declared"))?;
                let storage = if *is_key { Storage::Key(of) } else { storage(of) };
                let (role, is_array) = (Role::of(name), *is_array);
                fields.push(Field { name: (*name).to_owned().into(), storage, is_array, role });
            }
            let is_numbers = fields.iter().all(|field| {
                !field.is_array && matches!(field.storage, Storage::Number | Storage::Key(_))
            });
            // JDK 9 and 10 have other prefixes.
            let name = class.name.replacen("com.oracle.jfr.", "jdk.", 1);
            let name = name.replacen("com.oracle.jdk.", "jdk.", 1).into();
            types.all.push(Type { name, storage: storage(index), fields, is_numbers });
        }
        Ok(types)
    }

    #[inline]
    pub fn index(&self, id: u64) -> Option<usize> {
        self.by_id.get(&id).copied()
    }

    pub fn named(&self, name: &str) -> Option<usize> {
        self.all.iter().position(|each| *each.name == name)
    }

    /// Reads one record of a type.
    #[inline(always)]
    pub fn numbers(&self, of: usize, cursor: &mut Cursor) -> Result<Numbers, ChunkFault> {
        let mut numbers = Numbers::default();
        for field in &*self.all[of].fields {
            match (field.storage, field.is_array) {
                (Storage::Number | Storage::Key(_), false) => {
                    numbers.0[field.role as usize] = cursor.number()?;
                }
                (storage, is_array) => self.skip(storage, is_array, cursor)?,
            }
        }
        Ok(numbers)
    }

    /// Skips one value or array. A value of no bytes is refused, so the input's size bounds the
    /// work.
    pub fn skip(
        &self,
        storage: Storage,
        is_array: bool,
        cursor: &mut Cursor,
    ) -> Result<(), ChunkFault> {
        /// A record that has begun: its fields, how many are passed, and how many records follow.
        type Open<'a> = (&'a [Field], usize, usize);
        let (mut inner, mut outer) = (None::<Open>, Vec::<Open>::new());
        let (mut storage, mut is_array) = (storage, is_array);
        loop {
            let count = if is_array { cursor.count()? } else { 1 };
            match storage {
                _ if count == 0 => {}
                Storage::Byte => drop(cursor.take(count)?),
                Storage::Float(size) => drop(cursor.take(count.saturating_mul(size))?),
                Storage::Text => (0..count).try_for_each(|_| cursor.text().map(drop))?,
                Storage::Number | Storage::Key(_) => {
                    cursor.skip_numbers(count)?;
                }
                Storage::Fields(of) => match &self.all[of] {
                    Type { fields, .. } if fields.is_empty() => {
                        return Err(cursor.damage("a value's type has no fields"));
                    }
                    Type { fields, is_numbers: true, .. } => {
                        let numbers = count.saturating_mul(fields.len());
                        cursor.skip_numbers(numbers)?;
                    }
                    _ if outer.len() + 1 == MAX_NESTING => {
                        return Err(cursor.damage("values nest past the limit of 32 levels"));
                    }
                    Type { fields, .. } => outer.extend(inner.replace((fields, 0, count - 1))),
                },
            }
            (storage, is_array) = loop {
                let Some((fields, passed, following)) = &mut inner else { return Ok(()) };
                if let Some(field) = fields.get(*passed) {
                    *passed += 1;
                    break (field.storage, field.is_array);
                } else if *following > 0 {
                    (*passed, *following) = (0, *following - 1);
                } else {
                    inner = outer.pop();
                }
            };
        }
    }
}

/// Each class with its fields. The elements are a tree in preorder, so a field follows its class.
fn classes<'a>(
    event: &mut Cursor,
    strings: &'a [Cow<str>],
) -> Result<Vec<(Element<'a>, Vec<Element<'a>>)>, ChunkFault> {
    let string = |event: &mut Cursor| {
        let found = usize::try_from(event.number()?).ok().and_then(|index| strings.get(index));
        found.map(|text| &**text).ok_or_else(|| event.damage("the metadata lacks a string"))
    };
    let (mut classes, mut unread) = (Vec::<(_, Vec<_>)>::new(), 1_usize);
    while unread > 0 {
        let (tag, mut element) = (string(event)?, Element::default());
        for _ in 0..event.count()? {
            match (string(event)?, string(event)?) {
                ("name" | "id" | "class", long) if long.len() > MAX_NAME_BYTES => {
                    return Err(
                        event.damage("a name in the metadata is past the limit of 512 bytes")
                    );
                }
                ("name", name) => element.name = name,
                ("id" | "class", id) => element.id = id.parse().ok(),
                ("constantPool", value) => element.is_key = value == "true",
                ("dimension", value) => element.is_array = value != "0",
                _ => {}
            }
        }
        unread = (unread - 1).saturating_add(event.count()?);
        match (tag, classes.last_mut()) {
            ("class", _) => classes.push((element, Vec::new())),
            ("field", Some((_, fields))) => fields.push(element),
            _ => {}
        }
    }
    Ok(classes)
}
