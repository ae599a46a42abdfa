//! JaCoCo's XML: packages, each with classes of methods and with source files of lines.
//! It counts instructions and not executions, so what ran has a count of 1.

use std::collections::BTreeMap;
use std::io::Read;

use hashbrown::HashMap;
use quick_xml::events::BytesStart;

use super::coverage::{BranchBudget, Branches, Function, Line, Listed, Sites};
use crate::error::Place;
use crate::format::Codec;
use crate::reader::{Counted, Fact, Fault, Reader, Reading, StrId};
use crate::text::xml::{Tag, attribute, first_tags, for_each_tag, required, required_number};

pub const CODEC: Codec = Codec { reader: Reader::text("jacoco", recognises, read), writer: None };

/// A longer name of a package or a group is refused, since each of its files has a copy.
const LONGEST_FOLDER: usize = 4096;

fn recognises(head: &[u8]) -> bool {
    let mut tags = first_tags(head);
    tags.next().is_some_and(|root| root.name().as_ref() == b"report")
        && tags.next().map_or(memchr::memmem::find(head, b"//JACOCO//").is_some(), |first| {
            matches!(first.name().as_ref(), b"sessioninfo" | b"group" | b"package" | b"counter")
        })
}

fn read(text: &mut dyn Read, reading: &mut Reading) -> Result<(), Fault> {
    let has_unplaced = Sites::read(reading, |sites| {
        let mut report = Report::default();
        for_each_tag(text, "report", sites.budget, |tag, bytes_read| match tag {
            Tag::Open(tag) => report.open(sites, &tag, bytes_read),
            Tag::Close(name) => report.close(sites, name),
            Tag::Text(_) | Tag::Instruction(_) => Ok(()),
        })?;
        let has_unplaced = report.has_unplaced;
        report.add_to(sites).map_err(|reason| Fault::Invalid(Place::End, reason))?;
        Ok(has_unplaced)
    })?;
    if has_unplaced {
        reading.warn("some classes have no line numbers, so only their methods count");
    }
    reading.lose_if(true, "the counts of instructions and the complexity");
    Ok(())
}

type Name = Counted<String>;

#[derive(Default)]
struct Report {
    /// Each with its groups and its path.
    files: Counted<Vec<(StrId, StrId, Listed)>>,
    // The elements that are open.
    groups: Counted<Vec<Name>>,
    package: Option<Package>,
    class: Option<Class>,
    method: Option<Function>,
    source: Option<(Name, Counted<Vec<Line>>)>,
    has_unplaced: bool,
    budget: BranchBudget,
}

#[derive(Default)]
struct Package {
    folder: Name,
    classes: Counted<Vec<Class>>,
    files: Counted<BTreeMap<Name, Listed>>,
}

struct Class {
    name: StrId,
    source: Option<Name>,
    methods: Counted<Vec<Function>>,
}

impl Report {
    fn open(&mut self, sites: &mut Sites, tag: &BytesStart, bytes_read: u64) -> Result<(), String> {
        let owned = |text: &[u8]| Name::from(String::from_utf8_lossy(text).into_owned());
        let name = || required(tag, "name").map(|name| owned(&name));
        let number = |name| attribute(tag, name)?.map_or(Ok(0), |_| required_number(tag, name));
        let is_inside = self.class.is_some() || self.source.is_some();
        match tag.name().as_ref() {
            b"counter" => {
                if let Some(method) = &mut self.method {
                    method.calls |= u64::from(number("covered")? > 0);
                }
            }
            b"report" if self.groups.is_empty() => {
                self.groups.push(attribute(tag, "name")?.as_deref().map(owned).unwrap_or_default());
            }
            b"group" if self.package.is_none() => self.groups.push(name()?),
            b"package" if self.package.is_none() => {
                self.package = Some(Package { folder: name()?, ..Package::default() });
            }
            b"class" if self.package.is_some() && !is_inside => {
                let source = attribute(tag, "sourcefilename")?.as_deref().map(owned);
                let name = sites.string(&required(tag, "name")?);
                self.class = Some(Class { name, source, methods: Counted::default() });
            }
            b"method" if self.method.is_none() => {
                let class = self.class.as_ref().ok_or("a method is outside any class")?.name;
                let signature = sites.string(&attribute(tag, "desc")?.unwrap_or_default());
                let (name, lines) = (sites.string(&required(tag, "name")?), (number("line")?, 0));
                self.has_unplaced |= lines.0 == 0;
                self.method =
                    Some(Function { name, lines, qualifiers: (class, signature), calls: 0 });
            }
            b"sourcefile" if self.package.is_some() && !is_inside => {
                self.source = Some((name()?, Counted::default()));
            }
            b"line" => {
                let (_, lines) = self.source.as_mut().ok_or("a line is outside any source file")?;
                let (taken, missed) = (number("cb")?, number("mb")?);
                let found = taken.saturating_add(missed);
                self.budget.charge(found, bytes_read)?;
                let branches = Branches { counts: Some((taken, found)), ..Branches::default() };
                lines.push(Line {
                    number: required_number(tag, "nr")?,
                    hits: (number("ci")? > 0).into(),
                    class: StrId::EMPTY,
                    branches: (found > 0).then(|| Box::new(branches).into()),
                });
            }
            b"group" | b"package" | b"class" | b"method" | b"sourcefile" => {
                return Err(format!("a {} is out of place", *owned(tag.name().as_ref())));
            }
            _ => {}
        }
        Ok(())
    }

    fn close(&mut self, sites: &mut Sites, name: &[u8]) -> Result<(), String> {
        match (name, &mut self.package) {
            (b"group", _) => _ = self.groups.pop(),
            (b"method", _) => {
                self.class.iter_mut().for_each(|it| it.methods.extend(self.method.take()))
            }
            (b"class", Some(package)) => package.classes.extend(self.class.take()),
            (b"sourcefile", Some(package)) => {
                let (name, lines) = self.source.take().unwrap_or_default();
                package.files.entry(name).or_default().lines.extend(lines);
            }
            (b"package", package) => {
                let mut package = package.take().unwrap_or_default();
                let depth = self.groups.iter().take(LONGEST_FOLDER).map(|name| name.len() + 1);
                if package.folder.len() + depth.sum::<usize>() >= LONGEST_FOLDER {
                    return Err(format!(
                        "a package's name is past the limit of {LONGEST_FOLDER} bytes"
                    ));
                }
                package.place_methods(sites);
                // The report's own name is its module's, unless it has groups.
                let groups = self.groups.iter().skip(usize::from(self.groups.len() > 1));
                let groups = Vec::from_iter(groups.map(|name| name.as_str()));
                let groups = sites.string(groups.join("/").as_bytes());
                let joint = if package.folder.is_empty() { "" } else { "/" };
                for (name, listed) in package.files {
                    let path =
                        sites.string(format!("{}{joint}{}", *package.folder, *name).as_bytes());
                    sites.budget.check()?;
                    self.files.push((groups, path, listed));
                }
            }
            _ => {}
        }
        Ok(())
    }

    fn add_to(self, sites: &mut Sites) -> Result<(), String> {
        let mut path_counts: HashMap<StrId, usize> = HashMap::new();
        self.files.iter().for_each(|file| *path_counts.entry(file.1).or_default() += 1);
        for (module, path, mut listed) in self.files {
            let file =
                match sites.beside(sites.text(path).as_bytes()).filter(|_| path_counts[&path] == 1)
                {
                    Some(located) => sites.string(located.as_bytes()),
                    None => sites.file_of_module(module, path, listed.hash_of_lines()),
                };
            if !listed.lines.is_empty() {
                let version = format!("{:016x}", listed.hash_of_lines());
                sites.add_fact(file, Fact::Version, 0, version.as_bytes());
            }
            listed.add_to(sites, file)?;
        }
        Ok(())
    }
}

impl Package {
    /// A class that does not name its source is in the one named after its outermost class.
    fn place_methods(&mut self, sites: &Sites) {
        for Class { name, source, methods } in self.classes.drain(..) {
            let source = source.unwrap_or_else(|| {
                let simple = sites.text(name).rsplit('/').next().unwrap_or_default();
                let stem = format!("{}.", simple.split('$').next().unwrap_or_default());
                let known =
                    self.files.range(Name::from(stem.clone())..).next().map(|(name, _)| name);
                known
                    .filter(|name| name.starts_with(&stem))
                    .cloned()
                    .unwrap_or((stem + "class").into())
            });
            self.files.entry(source).or_default().functions.extend(methods);
        }
    }
}
