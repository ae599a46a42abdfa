//! What `gcov --json-format` writes: a document for each object, which `--stdout` joins.

use std::io::Read;

use profdata_core::raw::is_absolute;
use serde::Deserialize;

use super::coverage::{Sites, name_test_after_file};
use crate::format::Codec;
use crate::reader::{Fault, Item, Reader, Reading};
use crate::text::json::{Json, Raw, Text, head_keys};

pub const CODEC: Codec = Codec { reader: Reader::text("gcov", recognises, read), writer: None };

fn recognises(head: &[u8]) -> bool {
    head_keys(head).any(|key| {
        matches!((key.top, key.name), (b"gcc_version", _) | (b"files", b"unexecuted_block"))
    })
}

#[derive(Deserialize)]
struct Object<'a> {
    #[serde(default, borrow)]
    current_working_directory: Text<'a>,
    #[serde(borrow)]
    files: Vec<File<'a>>,
}

#[derive(Deserialize)]
struct File<'a> {
    #[serde(borrow)]
    file: Text<'a>,
    #[serde(default, borrow)]
    functions: Vec<Function<'a>>,
    #[serde(borrow)]
    lines: Vec<Line<'a>>,
}

#[derive(Deserialize)]
struct Function<'a> {
    #[serde(borrow)]
    name: Text<'a>,
    start_line: u32,
    #[serde(default)]
    end_line: u32,
    #[serde(borrow)]
    execution_count: Raw<'a>,
}

/// Each instantiation of a template lists its lines again.
#[derive(Deserialize)]
struct Line<'a> {
    line_number: u32,
    #[serde(borrow)]
    count: Raw<'a>,
    #[serde(default, borrow)]
    branches: Vec<Branch<'a>>,
    #[serde(default)]
    conditions: Vec<serde::de::IgnoredAny>,
}

#[derive(Deserialize)]
struct Branch<'a> {
    #[serde(borrow)]
    count: Raw<'a>,
    #[serde(default)]
    throw: bool,
}

fn read(text: &mut dyn Read, reading: &mut Reading) -> Result<(), Fault> {
    name_test_after_file(reading);
    let (mut has_throws, mut has_conditions) = (false, false);
    Sites::read(reading, |sites| {
        let mut json = Json::new(text);
        loop {
            let (line, object) = (json.line(), json.value::<Object>()?);
            for file in &object.files {
                let folder = object.current_working_directory.lossy();
                file.add_to(sites, &folder).map_err(|why| Fault::at_line(line, why))?;
                has_conditions |= file.lines.iter().any(|line| !line.conditions.is_empty());
                has_throws |= file.lines.iter().flat_map(|it| &it.branches).any(|it| it.throw);
            }
            if json.peek()?.is_none() {
                return Ok(());
            }
        }
    })?;
    reading.lose_if(has_throws, "which branches are exceptions");
    reading.lose_if(has_conditions, "MC/DC coverage");
    Ok(())
}

impl File<'_> {
    fn add_to(&self, sites: &mut Sites, folder: &str) -> Result<(), String> {
        let mut path = self.file.lossy();
        if !is_absolute(&path) && !folder.is_empty() {
            path = format!("{folder}/{path}").into();
        }
        let (file, mut places) = (sites.source_file(path.as_bytes()), Vec::new());
        for function in &self.functions {
            let (name, calls) =
                (sites.function_name(&function.name.0), sites.count(function.execution_count.0)?);
            sites.add_function(file, name, (function.start_line, function.end_line), calls);
            places.push((name, function.start_line));
        }
        sites.note_namesakes(file, &mut places);
        for Line { line_number, count, branches, .. } in &self.lines {
            let (line, count) = (*line_number, sites.count(count.0)?);
            sites.add(file, Item::Line { line }, count);
            for (number, branch) in branches.iter().enumerate() {
                let taken = sites.count(branch.count.0)?;
                let (block, branch) = (sites.number(0), sites.number(number));
                let evaluated = count > 0 || taken > 0;
                sites.add(file, Item::Branch { line, block, branch, evaluated }, taken);
            }
        }
        Ok(())
    }
}
