use std::collections::BTreeSet;
use std::io::Read;

use hashbrown::{HashMap, HashSet};
use profdata_core::raw::is_absolute;
use quick_xml::events::BytesStart;

use super::ASSUMED_ROOT;
use super::lines::{condition, line};
use crate::error::Place;
use crate::formats::coverage::{BranchBudget, Function, Line, Listed, Sites};
use crate::reader::{Counted, Fault, Reading, StrId};
use crate::text::xml::{Tag, attribute, for_each_tag, parsed, required};

pub fn read(text: &mut dyn Read, reading: &mut Reading) -> Result<(), Fault> {
    let is_whole = Sites::read(reading, |sites| {
        let mut report = Report::default();
        for_each_tag(text, "coverage", sites.budget, |tag, bytes_read| {
            match tag {
                Tag::Open(tag) => report.open(sites, &tag, bytes_read)?,
                Tag::Text(text) => report.add_to_source(text),
                Tag::Close(name) => report.close(name),
                Tag::Instruction(text) if text == ASSUMED_ROOT.as_bytes() => {
                    report.source = Some(b".".to_vec().into())
                }
                Tag::Instruction(_) => {}
            }
            Ok(())
        })?;
        report.add_to(sites).map_err(|reason| Fault::Invalid(Place::End, reason))
    })?;
    reading.lose_if(!is_whole, "branches that are given only as a percentage");
    Ok(())
}

#[derive(Default)]
struct Report {
    /// What the root element claims.
    lines_valid: Option<f64>,
    line_rate: Option<f64>,
    roots: Counted<BTreeSet<Counted<String>>>,
    files: Counted<Vec<File>>,
    positions: Counted<HashMap<StrId, usize>>,
    // The elements that are open.
    source: Option<Counted<Vec<u8>>>,
    class: Option<Class>,
    method: Option<Method>,
    line: Option<Line>,
    budget: BranchBudget,
}

#[derive(Default)]
struct File {
    name: StrId,
    listed: Listed,
    /// These mostly repeat the lines of their classes.
    method_lines: Counted<Vec<Line>>,
}

#[derive(Clone, Copy)]
struct Class {
    file: usize,
    name: StrId,
}

struct Method {
    is_made_up: bool,
    name: StrId,
    signature: StrId,
    /// Only some producers say how often a method was called.
    calls: Option<u64>,
    /// The lowest line, and its hits.
    first_line: Option<(u32, u64)>,
    most_hits: u64,
}

impl Report {
    fn open(&mut self, sites: &mut Sites, tag: &BytesStart, bytes_read: u64) -> Result<(), String> {
        let mut text =
            |name| Ok::<_, String>(sites.string(&attribute(tag, name)?.unwrap_or_default()));
        match tag.name().as_ref() {
            b"coverage" => {
                self.lines_valid = attribute(tag, "lines-valid")?.as_deref().and_then(parsed);
                self.line_rate = attribute(tag, "line-rate")?.as_deref().and_then(parsed);
            }
            b"source" => self.source = Some(Counted::default()),
            b"class" if self.class.is_some() => return Err("a class is inside a class".into()),
            b"class" => {
                let (name, path) = (text("name")?, sites.string(&required(tag, "filename")?));
                let file = *self.positions.entry(path).or_insert_with(|| {
                    self.files.push(File { name: path, ..File::default() });
                    self.files.len() - 1
                });
                self.class = Some(Class { file, name });
            }
            b"method" if self.method.is_some() => return Err("a method is inside a method".into()),
            b"method" => {
                self.class.ok_or("a method is outside any class")?;
                let (signature, name) = (text("signature")?, sites.string(&required(tag, "name")?));
                let calls = attribute(tag, "hits")?.map(|hits| sites.count(&hits)).transpose()?;
                // gcovr makes this up for lines that are in no function, and does not count it.
                let is_made_up = sites.text(name).starts_with("<unknown function");
                self.method = Some(Method {
                    is_made_up,
                    name,
                    signature,
                    calls,
                    first_line: None,
                    most_hits: 0,
                });
            }
            b"line" if self.line.is_some() => return Err("a line is inside a line".into()),
            b"line" => {
                let class = self.class.ok_or("a line is outside any class")?;
                let line = line(sites, tag, class.name)?;
                if let Some(branches) = &line.branches {
                    self.budget.charge(branches.counts.map_or(0, |counts| counts.1), bytes_read)?;
                }
                self.line = Some(line);
            }
            b"condition" => {
                if let (Some(line), Some(condition)) = (&mut self.line, condition(tag)?) {
                    line.branches.get_or_insert_default().conditions.push(condition);
                }
            }
            _ => {}
        }
        Ok(())
    }

    fn add_to_source(&mut self, text: &[u8]) {
        if let Some(source) = &mut self.source {
            source.extend(text);
        }
    }

    fn close(&mut self, name: &[u8]) {
        if let Some(source) = self.source.take() {
            let root = String::from_utf8_lossy(source.trim_ascii());
            self.roots.extend((!root.is_empty()).then(|| root.into_owned().into()));
        }
        let Some(class) = self.class else { return };
        let file = &mut self.files[class.file];
        if let Some(line) = self.line.take_if(|_| name == b"line") {
            let Some(method) = &mut self.method else { return file.listed.lines.push(line) };
            method.first_line =
                method.first_line.into_iter().chain([(line.number, line.hits)]).min();
            method.most_hits = method.most_hits.max(line.hits);
            file.method_lines.push(line);
        } else if let Some(method) =
            self.method.take_if(|_| name == b"method").filter(|it| !it.is_made_up)
        {
            let (line, hits) = method.first_line.unwrap_or_default();
            // A method whose first line never ran may still have run, as a lambda in it may.
            let calls = method.calls.unwrap_or(if hits > 0 { hits } else { method.most_hits });
            let qualifiers = (class.name, method.signature);
            file.listed.functions.push(Function {
                name: method.name,
                lines: (line, 0),
                qualifiers,
                calls,
            });
        } else if name == b"class" {
            self.class = None;
        }
    }

    /// Some producers list a line only in its method, and others put declarations there that are
    /// not code. The reading that is nearer to the root's figures is the one meant.
    fn counts_method_lines(&self) -> bool {
        let figures = |lines: &mut dyn Iterator<Item = &Line>| {
            lines.fold((0.0, 0.0), |(found, hit), it| (found + 1.0, hit + f64::from(it.hits > 0)))
        };
        let without = figures(&mut self.files.iter().flat_map(|file| &*file.listed.lines));
        let more = figures(&mut self.files.iter().flat_map(|file| &*file.method_lines));
        let error = |(found, hit): (f64, f64)| match (self.lines_valid, self.line_rate) {
            (Some(valid), _) => (valid - found).abs(),
            (_, Some(rate)) if without.0 > 0.0 => (rate - hit / found).abs(),
            _ => 0.0,
        };
        error((without.0 + more.0, without.1 + more.1)) <= error(without)
    }

    fn add_to(mut self, sites: &mut Sites) -> Result<bool, String> {
        for File { listed, method_lines, .. } in
            self.files.iter_mut().filter(|it| !it.method_lines.is_empty())
        {
            let mut known = HashSet::<u32>::from_iter(listed.lines.iter().map(|line| line.number));
            method_lines.sort_by_key(|line| std::cmp::Reverse(line.hits));
            method_lines.retain(|line| known.insert(line.number));
        }
        let counts_method_lines = self.counts_method_lines();
        let roots = Vec::from_iter(self.roots.iter().map(|root| root.as_str())).join("\n");
        let root = if matches!(&*roots, "." | "./") {
            StrId::EMPTY
        } else {
            sites.string(roots.as_bytes())
        };
        let mut is_whole = true;
        for File { name, mut listed, method_lines } in self.files {
            listed.lines.extend(method_lines.into_iter().filter(|_| counts_method_lines));
            // Roots that are relative are so to where the report was made.
            let roots = roots.lines().chain(roots.is_empty().then_some("."));
            let beside = |root| sites.beside(format!("{root}/{}", sites.text(name)).as_bytes());
            let file = match roots.filter(|_| !is_absolute(sites.text(name))).find_map(beside) {
                Some(path) => {
                    let [root, name] = [".", &path].map(|text| sites.string(text.as_bytes()));
                    sites.file_under(root, name, listed.hash_of_lines())
                }
                None => sites.file_under(root, name, listed.hash_of_lines()),
            };
            is_whole &= listed.add_to(sites, file)?;
        }
        Ok(is_whole)
    }
}
