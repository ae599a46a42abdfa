//! What a process's `meta` says about its samples.

use serde::Deserialize;

use crate::reader::Fault;
use crate::text::json::{Json, Number, Text};

#[derive(Deserialize)]
struct Category<'a> {
    #[serde(borrow)]
    name: Option<Text<'a>>,
}

#[derive(Clone, Copy, Default)]
pub struct Meta {
    /// The nanoseconds between samples, as stated.
    pub interval: Option<i64>,
    /// The index of the category `Idle`.
    pub idle_category: Option<i64>,
    /// Python's sampler gives a function the line at which it was first sampled, as if its start.
    pub lacks_start_lines: bool,
}

impl Meta {
    pub fn read(&mut self, json: &mut Json) -> Result<(), Fault> {
        json.members(|json, key| {
            match (key, json.peek()?) {
                ("interval", _) => {
                    let micros = json.value::<Option<Number>>()?.map(|it| Number(it.0.shifted(3)));
                    let nanos = micros.map(Number::micros_as_nanos).transpose();
                    self.interval =
                        nanos.map_err(|why| json.fault(why))?.filter(|&nanos| nanos > 0);
                }
                ("categories", Some(b'[')) => {
                    let is_idle =
                        |it: &Category| it.name.as_ref().is_some_and(|name| *name.0 == *b"Idle");
                    let categories: Vec<Category> = json.value()?;
                    self.idle_category = categories.iter().position(is_idle).map(|at| at as i64);
                }
                ("importedFrom", Some(b'"')) => {
                    self.lacks_start_lines = json.value::<Text>()?.0.starts_with(b"Tachyon");
                }
                _ => json.skip()?,
            }
            Ok(())
        })
    }
}
