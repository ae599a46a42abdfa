//! Writes what `coverage-04.dtd` allows: a package for each folder, and a class for each file.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::fmt;
use std::io::{self, Write};

use profdata_core::raw::is_absolute;
use profdata_core::{FileCoverage, FoundAndHit, ProfileData, printable};

use super::ASSUMED_ROOT;
use crate::export::Losses;
use crate::formats::coverage::{add_fact_losses, add_span_losses, check_span_lines};

/// A folder's rates, and its files with theirs.
type Package<'a> = (Rates, Vec<(FileCoverage<'a>, Rates)>);

pub fn write(profile: &ProfileData, out: &mut dyn Write, losses: &mut Losses) -> io::Result<()> {
    check_span_lines(profile)?;
    losses.add_runs(profile);
    let mut all = Rates::default();
    let mut packages: BTreeMap<&str, Package> = BTreeMap::new();
    let mut roots: BTreeMap<&str, usize> = BTreeMap::new();
    for file in profile.as_coverage().into_iter().flat_map(|coverage| coverage.files()) {
        let is_rootless = file.roots().next().is_none() && !is_absolute(file.path());
        for root in file.roots().chain(is_rootless.then_some(".")) {
            *roots.entry(root).or_default() += 1;
        }
        let summary = file.summary();
        let rates = Rates { lines: summary.lines(), branches: summary.branches() };
        let folder = file.path().rsplit_once(['/', '\\']).map_or(".", |(folder, _)| folder);
        let (package, files) = packages.entry(folder).or_default();
        package.add(rates);
        all.add(rates);
        files.push((file, rates));
    }

    writeln!(out, r#"<?xml version="1.0" encoding="UTF-8"?>"#)?;
    write!(out, "<coverage {all}")?;
    for (kind, figures) in [("lines", all.lines), ("branches", all.branches)] {
        write!(out, r#" {kind}-covered="{}" {kind}-valid="{}""#, figures.hit(), figures.found())?;
    }
    let millis = profile.metadata().start_nanos().unwrap_or(0) / 1_000_000;
    writeln!(out, r#" version="{}" timestamp="{millis}">"#, env!("CARGO_PKG_VERSION"))?;
    // gcovr needs one, and takes the first for every file.
    let mut roots = Vec::from_iter(roots);
    roots.sort_by_key(|&(_, files)| Reverse(files));
    roots.extend(roots.is_empty().then_some((".", 0)));
    writeln!(out, "  <sources>")?;
    for (root, _) in roots {
        if root == "." {
            // gcovr passes over every file under a relative root.
            let here = std::env::current_dir()?.display().to_string();
            writeln!(out, "    <source>{}<?{ASSUMED_ROOT}?></source>", escaped(&here, losses))?;
        } else {
            writeln!(out, "    <source>{}</source>", escaped(root, losses))?;
        }
    }
    writeln!(out, "  </sources>\n  <packages>")?;
    for (folder, (rates, files)) in packages {
        let name = escaped(folder, losses);
        writeln!(out, "    <package name=\"{name}\" {rates}>\n      <classes>")?;
        for (file, rates) in files {
            add_span_losses(&file, losses);
            add_fact_losses(&file, true, losses);
            let path = escaped(file.path(), losses);
            writeln!(out, r#"        <class name="{path}" filename="{path}" {rates}>"#)?;
            write_methods(&file, out, losses)?;
            write_lines(&file, out, losses)?;
            writeln!(out, "        </class>")?;
        }
        writeln!(out, "      </classes>\n    </package>")?;
    }
    writeln!(out, "  </packages>\n</coverage>")
}

/// A method has no count of its own, so its first line carries the number of calls.
fn write_methods(file: &FileCoverage, out: &mut dyn Write, losses: &mut Losses) -> io::Result<()> {
    writeln!(out, "          <methods>")?;
    for function in file.functions() {
        losses.add_if(function.end_line().is_some(), "the last lines of functions");
        let name = escaped(function.name(), losses);
        let calls = function.count();
        write!(out, r#"            <method name="{name}" signature="" "#)?;
        write!(out, r#"line-rate="{}" branch-rate="1" complexity="0""#, calls.min(1))?;
        match function.line() {
            Some(line) => {
                writeln!(out, r#"><lines><line number="{line}" hits="{calls}"/></lines></method>"#)?
            }
            None => writeln!(out, r#" hits="{calls}"><lines/></method>"#)?,
        }
    }
    writeln!(out, "          </methods>")
}

fn write_lines(file: &FileCoverage, out: &mut dyn Write, losses: &mut Losses) -> io::Result<()> {
    let mut conditions: BTreeMap<u32, (u64, u64)> = BTreeMap::new();
    for branch in file.branches() {
        let (taken, found) = conditions.entry(branch.line()).or_default();
        *taken += u64::from(branch.count() > Some(0));
        *found += 1;
    }
    losses.add_if(!conditions.is_empty(), "which branches of a line were taken, and how often");
    let missed_targets = file.missed_targets();

    writeln!(out, "          <lines>")?;
    // Blocks may stand for millions of lines, so they are not collected.
    let (mut lines, mut conditions) = (file.lines().peekable(), conditions.into_iter().peekable());
    loop {
        let next = [lines.peek().map(|next| next.0), conditions.peek().map(|next| next.0)];
        let Some(line) = next.into_iter().flatten().min() else { break };
        let hits = lines.next_if(|next| next.0 == line).map(|(_, hits)| hits);
        let branches = conditions.next_if(|next| next.0 == line).map(|(_, branches)| branches);
        // A branch can only be written on a line, so one is made up where there is none.
        losses.add_if(hits.is_none(), "which lines hold only branches");
        let hits = hits.or(branches.map(|(taken, _)| taken.min(1))).unwrap_or(0);
        write!(out, r#"            <line number="{line}" hits="{hits}" "#)?;
        match branches {
            Some((taken, found)) => {
                let percent = 100 * taken / found;
                write!(out, r#"branch="true" condition-coverage="{percent}% ({taken}/{found})""#)?;
                let is_all =
                    |targets: &&Vec<_>| taken < found && targets.len() as u64 == found - taken;
                if let Some(targets) = missed_targets.get(&line).filter(is_all) {
                    write!(out, r#" missing-branches="{}""#, escaped(&targets.join(","), losses))?;
                }
                writeln!(out, "/>")?;
            }
            None => writeln!(out, r#"branch="false"/>"#)?,
        }
    }
    writeln!(out, "          </lines>")
}

fn escaped(name: &str, losses: &mut Losses) -> String {
    let text = printable(name);
    losses.add_if(text != name, "the spelling of names with control characters");
    quick_xml::escape::escape(text).into_owned()
}

/// Displays as the attributes that the root, each package and each class must have.
#[derive(Clone, Copy, Default)]
struct Rates {
    lines: FoundAndHit,
    branches: FoundAndHit,
}

impl Rates {
    fn add(&mut self, other: Rates) {
        self.lines += other.lines;
        self.branches += other.branches;
    }
}

impl fmt::Display for Rates {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [lines, branches] = [self.lines, self.branches].map(|each| match each.found() {
            0 => 1.0,
            found => each.hit() as f64 / found as f64,
        });
        write!(f, r#"line-rate="{lines}" branch-rate="{branches}" complexity="0""#)
    }
}
