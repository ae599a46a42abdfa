//! One event, decoded in a single pass.

use super::chunks::Data;
use crate::text::json::{Cursor, Error, Number, Raw, Text, once};

/// How Chrome begins the `args` of a chunk, which it writes before the event's name.
const CHUNK_ARGS: &[u8] = br#"{"data":{"cpuProfile":"#;

/// Times stay raw, because events that are not counted may hold anything in them.
pub struct Event<'a> {
    pub ph: Option<Text<'a>>,
    pub name: Option<Text<'a>>,
    pub cat: Option<Raw<'a>>,
    pub id: Option<Raw<'a>>,
    pub id2: Option<Raw<'a>>,
    pub pid: Option<Raw<'a>>,
    pub tid: Option<Raw<'a>>,
    pub ts: Option<Raw<'a>>,
    pub dur: Option<Raw<'a>>,
    args: Option<Raw<'a>>,
    /// The `args` again, if they looked like a part of a profile.
    pub data: Option<Box<Data<'a>>>,
}

impl<'a> Event<'a> {
    pub fn read(cursor: &mut Cursor<'a>) -> Result<Event<'a>, Error> {
        let (mut ph, mut name, mut raw, mut data) = (None, None, [None; 8], None);
        cursor.members(
            #[inline(always)]
            |cursor, key| {
                let place = match key {
                    b"ph" => return once(&mut ph, key, cursor.value()?),
                    b"name" => return once(&mut name, key, cursor.value()?),
                    b"cat" => 0,
                    b"id" => 1,
                    b"id2" => 2,
                    b"pid" => 3,
                    b"tid" => 4,
                    b"ts" => 5,
                    b"dur" => 6,
                    b"args" => {
                        if cursor.rest().starts_with(CHUNK_ARGS)
                            && let Some((decoded, text)) = cursor.attempt(Data::read_args)
                        {
                            data = Some(Box::new(decoded));
                            return once(&mut raw[7], key, text);
                        }
                        7
                    }
                    _ => return cursor.skip().map(drop),
                };
                once(&mut raw[place], key, cursor.skip()?)
            },
        )?;
        let given = |at: usize| raw[at].filter(|text| !matches!(text, [b'n', ..])).map(Raw);
        let (cat, id, id2, pid) = (given(0), given(1), given(2), given(3));
        let (tid, ts, dur, args) = (given(4), given(5), given(6), given(7));
        let (ph, name) = (ph.flatten(), name.flatten());
        Ok(Event { ph, name, cat, id, id2, pid, tid, ts, dur, args, data })
    }

    pub fn name(&self) -> &[u8] {
        self.name.as_ref().map_or(b"(unnamed)", |name| &name.0)
    }

    pub fn args(&self) -> &'a [u8] {
        self.args.map_or(b"{}", |args| args.0)
    }

    pub fn has_arg(&self, quoted_key: &[u8]) -> bool {
        memchr::memmem::find(self.args(), quoted_key).is_some()
    }

    pub fn time(&self) -> Result<i64, String> {
        nanos(self.ts.ok_or("missing field `ts`")?)
    }
}

pub fn nanos(micros: Raw) -> Result<i64, String> {
    Number::parse(micros)?.micros_as_nanos()
}
