//! Syntax colours, from syntect. The page only gets the length and the kind of each token.
//!
//! A line is a number of UTF-16 units and a letter for each token, as in `2k1_4f`.

use std::fmt::Write as _;
use std::num::NonZeroUsize;
use std::sync::Mutex;

use syntect::parsing::{ParseState, Scope, ScopeStack, SyntaxReference, SyntaxSet};

use super::SourceFile;

/// Parsing takes about a second for each megabyte. The most important files come first.
const MOST_BYTES: usize = 4 << 20;
const MOST_FILE_BYTES: usize = 512 << 10;
/// A longer line was made by a program, and stays plain.
const LONGEST_LINE: usize = 2_000;
const PLAIN: char = '_';
/// By the start of a scope. The first that fits counts.
const KINDS: [(&str, char); 11] = [
    ("comment", 'c'),
    ("string", 's'),
    ("constant", 'n'),
    ("keyword.operator", PLAIN),
    ("keyword", 'k'),
    ("storage", 'k'),
    ("entity.name.function", 'f'),
    ("support.function", 'f'),
    ("entity.name", 't'),
    ("support.type", 't'),
    ("support.class", 't'),
];
/// Extensions that syntect lacks, each with that of a language that looks alike.
const ALIKE: [(&str, &str); 9] = [
    ("ts", "js"),
    ("tsx", "js"),
    ("jsx", "js"),
    ("mjs", "js"),
    ("cjs", "js"),
    ("star", "py"),
    ("bzl", "py"),
    ("kt", "java"),
    ("pyx", "py"),
];

pub(super) fn add<'a>(files: impl Iterator<Item = &'a mut SourceFile>) {
    let mut left = MOST_BYTES;
    let files = Vec::from_iter(files.filter(|file| {
        let [(_, text)] = &file.text[..] else { return false };
        text.len() <= MOST_FILE_BYTES
            && left.checked_sub(text.len()).map(|rest| left = rest).is_some()
    }));
    if files.is_empty() {
        return;
    }
    let threads = std::thread::available_parallelism().map_or(1, NonZeroUsize::get);
    let (threads, waiting) = (threads.min(files.len()), Mutex::new(files.into_iter()));
    let syntaxes = SyntaxSet::load_defaults_newlines();
    let work = || {
        while let Some(file) = waiting.lock().ok().and_then(|mut files| files.next()) {
            let syntax = syntax_of(&syntaxes, &file.path);
            file.syntax =
                syntax.and_then(|it| tokens(&syntaxes, it, &file.text[0].1)).unwrap_or_default();
        }
    };
    std::thread::scope(|scope| {
        (1..threads).for_each(|_| _ = std::thread::Builder::new().spawn_scoped(scope, work));
        work();
    });
}

fn syntax_of<'s>(syntaxes: &'s SyntaxSet, path: &str) -> Option<&'s SyntaxReference> {
    let extension = path.rsplit_once('.')?.1;
    let alike = ALIKE.iter().find(|it| it.0 == extension);
    syntaxes.find_syntax_by_extension(alike.map_or(extension, |it| it.1))
}

fn tokens(syntaxes: &SyntaxSet, syntax: &SyntaxReference, text: &str) -> Option<String> {
    let kinds = KINDS.iter().map(|&(name, kind)| Some((Scope::new(name).ok()?, kind)));
    let kinds: Vec<_> = kinds.collect::<Option<_>>()?;
    let kind_of = |scopes: &ScopeStack| {
        let kind = |&scope: &Scope| kinds.iter().find(|it| it.0.is_prefix_of(scope));
        scopes.as_slice().iter().rev().find_map(kind).map_or(PLAIN, |it| it.1)
    };
    let (mut parser, mut scopes, mut out) =
        (ParseState::new(syntax), ScopeStack::new(), String::new());
    for line in text.split_inclusive('\n') {
        let line = if line.len() > LONGEST_LINE { "\n" } else { line };
        let (mut start, mut kind) = (0, kind_of(&scopes));
        let changes = parser.parse_line(line, syntaxes).ok()?;
        for same in changes.chunk_by(|a, b| a.0 == b.0) {
            same.iter().try_for_each(|(_, change)| scopes.apply(change)).ok()?;
            let (at, next) = (same[0].0, kind_of(&scopes));
            if next != kind && at > start {
                _ = write!(out, "{}{kind}", line.get(start..at)?.encode_utf16().count());
                start = at;
            }
            kind = next;
        }
        if kind != PLAIN {
            _ = write!(out, "{}{kind}", line.get(start..)?.encode_utf16().count());
        }
        out.push('\n');
    }
    Some(out)
}
