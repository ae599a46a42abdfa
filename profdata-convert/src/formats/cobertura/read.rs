use std::io::Read;

use hashbrown::HashMap;
use profdata_core::limits::{ALWAYS_CLAIMED_BRANCHES, MIN_BYTES_PER_BRANCH};
use profdata_core::raw::{Held, Item, StrId};
use quick_xml::events::BytesStart;

use super::xml::{Tag, attribute, for_each_tag, required};
use crate::error::{Fault, Place};
use crate::formats::lcov::Sites;
use crate::load::Reading;
use crate::text::{quote, whole_number};

pub fn read(text: &mut dyn Read, reading: &mut Reading) -> Result<(), Fault> {
    let report = Sites::read(reading, |sites| {
        let mut report = Report::default();
        for_each_tag(text, sites.expansion, |tag, bytes_read| match tag {
            Tag::Open(tag) => report.open(sites, &tag, bytes_read),
            Tag::Close => {
                report.close(sites);
                Ok(())
            }
        })?;
        if !report.has_root {
            return Err(Fault::Invalid(Place::End, "there is no <coverage> element".into()));
        }
        Ok(report)
    })?;
    reading.lose_if(report.has_sources, "the folders to which the paths are relative");
    reading.lose_if(report.has_bare_percentage, "branches that are given only as a percentage");
    Ok(())
}

#[derive(Default)]
struct Report {
    depth: u64,
    class: Option<Class>,
    method: Option<Method>,
    /// The class and signature of the first method of each name in each file.
    owners: HashMap<(StrId, StrId), (StrId, StrId)>,
    held: Held,
    branches: u64,
    has_root: bool,
    has_sources: bool,
    has_bare_percentage: bool,
}

struct Class {
    depth: u64,
    file: StrId,
    name: StrId,
    /// The name as it goes before a method's, cut short so that copying it stays cheap.
    prefix: String,
}

struct Method {
    depth: u64,
    file: StrId,
    name: StrId,
    /// Only some producers say how often a method was called.
    calls: Option<u64>,
    /// The lowest line, and its hits.
    first_line: Option<(u32, u64)>,
    most_hits: u64,
}

impl Report {
    fn open(&mut self, sites: &mut Sites, tag: &BytesStart, bytes_read: u64) -> Result<(), String> {
        self.depth += 1;
        match tag.name().as_ref() {
            b"coverage" if self.depth == 1 => self.has_root = true,
            name if self.depth == 1 => {
                return Err(format!("the root element is {}, not \"coverage\"", quote(name)));
            }
            b"source" => self.has_sources = true,
            b"class" if self.class.is_some() => return Err("a class is inside a class".into()),
            b"class" => {
                let file = sites.string(&required(tag, "filename")?);
                let name = attribute(tag, "name")?.unwrap_or_default();
                let prefix = class_prefix(&name);
                self.class =
                    Some(Class { depth: self.depth, file, name: sites.string(&name), prefix });
            }
            b"method" if self.method.is_some() => return Err("a method is inside a method".into()),
            b"method" => self.method = Some(self.method(sites, tag)?),
            b"line" => self.line(sites, tag, bytes_read)?,
            _ => {}
        }
        Ok(())
    }

    fn close(&mut self, sites: &mut Sites) {
        if let Some(method) = self.method.take_if(|method| method.depth == self.depth) {
            let (line, hits) = method.first_line.unwrap_or_default();
            // A method whose first line never ran may still have run, as a lambda in it may.
            let calls = method.calls.unwrap_or(if hits > 0 { hits } else { method.most_hits });
            sites.add_function(method.file, method.name, (line, 0), calls);
        }
        self.class.take_if(|class| class.depth == self.depth);
        self.depth = self.depth.saturating_sub(1);
    }

    /// A method keeps its bare name, as in lcov, unless another in its file has that name.
    fn method(&mut self, sites: &mut Sites, tag: &BytesStart) -> Result<Method, String> {
        let class = self.class.as_ref().ok_or("a method is outside any class")?;
        let bare = required(tag, "name")?;
        let signature = attribute(tag, "signature")?.unwrap_or_default();
        let (mut name, owner) = (sites.string(&bare), (class.name, sites.string(&signature)));
        if *self.owners.entry((class.file, name)).or_insert(owner) != owner {
            name = sites.string(&[class.prefix.as_bytes(), b".", &bare, &signature].concat());
        }
        self.held.set(self.owners.allocation_size());
        let calls = attribute(tag, "hits")?.map(|hits| sites.count(&hits)).transpose()?;
        Ok(Method {
            depth: self.depth,
            file: class.file,
            name,
            calls,
            first_line: None,
            most_hits: 0,
        })
    }

    fn line(&mut self, sites: &mut Sites, tag: &BytesStart, bytes_read: u64) -> Result<(), String> {
        let file = self.class.as_ref().ok_or("a line is outside any class")?.file;
        let number = required(tag, "number")?;
        let line = whole_number(number.trim_ascii())
            .ok_or_else(|| format!("{} is not a line number", quote(&number)))?;
        let hits = sites.count(&required(tag, "hits")?)?;
        // A method's lines repeat those of its class.
        if let Some(method) = &mut self.method {
            method.first_line = method.first_line.into_iter().chain([(line, hits)]).min();
            method.most_hits = method.most_hits.max(hits);
            return Ok(());
        }
        sites.add(file, Item::Line { line }, hits);

        let Some(conditions) = attribute(tag, "condition-coverage")? else { return Ok(()) };
        if !conditions.contains(&b'(') {
            let branch = attribute(tag, "branch")?;
            self.has_bare_percentage |= branch.is_some_and(|is| is.eq_ignore_ascii_case(b"true"));
            return Ok(());
        }
        let (taken, found) = taken_and_found(&conditions)
            .ok_or_else(|| format!("{} is not like 50% (1/2)", quote(&conditions)))?;
        self.branches += u64::from(found);
        if self.branches > ALWAYS_CLAIMED_BRANCHES + bytes_read / MIN_BYTES_PER_BRANCH {
            return Err(format!(
                "the branches are past the limit of {ALWAYS_CLAIMED_BRANCHES} and one for every \
                 {MIN_BYTES_PER_BRANCH} bytes"
            ));
        }
        // Which were taken is not said. Taking the first ones makes a merge a lower bound.
        let (block, evaluated) = (sites.string(b"0"), hits > 0 || taken > 0);
        for index in 0..found {
            sites.expansion.check()?;
            let branch = sites.string(index.to_string().as_bytes());
            sites.add(
                file,
                Item::Branch { line, block, branch, evaluated },
                (index < taken).into(),
            );
        }
        Ok(())
    }
}

/// The end of a class's name, which is what tells it from the others in its file.
fn class_prefix(name: &[u8]) -> String {
    const KEPT: usize = 256;
    String::from_utf8_lossy(&name[name.len().saturating_sub(KEPT)..]).into_owned()
}

/// The two numbers of `50% (1/2)`.
fn taken_and_found(conditions: &[u8]) -> Option<(u32, u32)> {
    let (_, rest) = std::str::from_utf8(conditions).ok()?.split_once('(')?;
    let (taken, found) = rest.split_once(')')?.0.split_once('/')?;
    let (taken, found) = (taken.trim().parse().ok()?, found.trim().parse().ok()?);
    (taken <= found).then_some((taken, found))
}
