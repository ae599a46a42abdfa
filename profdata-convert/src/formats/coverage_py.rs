//! coverage.py's JSON. With `--show-contexts` it says which tests ran each line.

use std::collections::{BTreeMap, BTreeSet};
use std::io::Read;

use hashbrown::HashMap;
use serde::Deserialize;

use super::coverage::{Sites, TestId};
use crate::format::Codec;
use crate::reader::{Fault, Item, Reader, Reading, RowId, StrId};
use crate::text::json::{Json, head_keys};

pub const CODEC: Codec =
    Codec { reader: Reader::text("coverage-py", recognises, read), writer: None };

/// What pytest-cov adds to a test's name.
const PHASES: [&str; 3] = ["|setup", "|run", "|teardown"];

fn recognises(head: &[u8]) -> bool {
    head_keys(head).any(|key| {
        matches!((key.top, key.name), (b"meta", b"branch_coverage") | (b"files", b"executed_lines"))
    })
}

/// A source file, or a function in it.
#[derive(Deserialize)]
struct Code {
    executed_lines: BTreeSet<u32>,
    missing_lines: BTreeSet<u32>,
    #[serde(default)]
    excluded_lines: BTreeSet<u32>,
    summary: Option<Summary>,
    #[serde(default)]
    contexts: BTreeMap<u64, Vec<String>>,
    /// From a line to a line, or to a negative one for an exit.
    #[serde(default)]
    executed_branches: Vec<(u32, i64)>,
    #[serde(default)]
    missing_branches: Vec<(u32, i64)>,
    #[serde(default)]
    functions: BTreeMap<String, Function>,
}

#[derive(Deserialize)]
struct Summary {
    covered_lines: usize,
}

#[derive(Deserialize)]
struct Function {
    executed_lines: Vec<u32>,
    missing_lines: Vec<u32>,
    #[serde(default)]
    start_line: u32,
}

fn read(text: &mut dyn Read, reading: &mut Reading) -> Result<(), Fault> {
    Sites::read(reading, |sites| {
        let (mut json, mut files) = (Json::new(text), None);
        json.members(|json, key| match key {
            "files" => {
                files = Some(());
                json.members(|json, path| json.value::<Code>().map(|it| it.add_to(sites, path)))
            }
            _ => json.skip(),
        })?;
        json.required(files, "files")?;
        json.finish()
    })
}

impl Code {
    fn add_to(mut self, sites: &mut Sites, path: &str) {
        let file = sites.source_file(path.as_bytes());
        self.keep_statements();
        let mut tests = HashMap::<u64, Vec<TestId>>::new();
        for (&line, contexts) in &self.contexts {
            let names = contexts.iter().map(|name| {
                PHASES.iter().find_map(|phase| name.strip_suffix(phase)).unwrap_or(name)
            });
            tests.insert(line, names.map(|name| sites.tests.id(name)).collect());
        }
        let ran = |lines: &[u32]| {
            let lines = lines.iter().filter(|line| self.executed_lines.contains(line));
            let each = lines.flat_map(|&line| match tests.get(&u64::from(line)) {
                Some(tests) if !tests.is_empty() => tests.clone(),
                _ => vec![TestId::default()],
            });
            BTreeSet::from_iter(each)
        };

        for &line in self.executed_lines.union(&self.missing_lines) {
            let row = sites.add(file, Item::Line { line }, 0);
            count(row, ran(&[line]), sites);
        }
        let mut owners = HashMap::new();
        for (name, function) in self.functions.iter().filter(|it| !it.0.is_empty()) {
            let lines = || function.executed_lines.iter().chain(&function.missing_lines);
            owners.extend(lines().map(|&line| (line, name.as_str())));
            if lines().next().is_some() {
                let name = sites.function_name(name.as_bytes());
                let row = sites.add_function(file, name, (function.start_line, 0), 0);
                count(row, ran(&function.executed_lines), sites);
            }
        }
        self.add_branches(sites, file, &owners);
    }

    /// Older releases list docstrings and excluded lines among those that ran, and count neither.
    /// Docstrings cannot be told here, but they run on import, as the first lines do.
    fn keep_statements(&mut self) {
        self.executed_lines.retain(|line| !self.excluded_lines.contains(line));
        let covered = self.summary.as_ref().map_or(usize::MAX, |it| it.covered_lines);
        while self.executed_lines.len() > covered {
            self.executed_lines.pop_first();
        }
    }

    /// They have the ids that `coverage lcov` gives them, so that the two formats merge. The report
    /// does not say which test took a branch.
    fn add_branches(&self, sites: &mut Sites, file: StrId, owners: &HashMap<u32, &str>) {
        let (block, taken) = (sites.number(0), self.executed_branches.iter().map(|it| (it, 1)));
        for (&(line, to), count) in taken.chain(self.missing_branches.iter().map(|it| (it, 0))) {
            let id = match owners.get(&line).and_then(|name| name.rsplit('.').next()) {
                _ if to > 0 => format!("jump to line {to}"),
                Some(function) => format!("return from function '{function}'"),
                None => "exit the module".to_owned(),
            };
            let (branch, evaluated) =
                (sites.string(id.as_bytes()), self.executed_lines.contains(&line));
            sites.add(
                file,
                Item::Branch { line, block, branch, evaluated: evaluated || count > 0 },
                count,
            );
        }
    }
}

fn count(row: RowId, tests: BTreeSet<TestId>, sites: &mut Sites) {
    sites.tests.shared.push(row);
    for test in tests {
        match test == TestId::default() {
            true => sites.add_to_row(row, 1),
            false => sites.tests.add(test, row, 1),
        }
    }
}
