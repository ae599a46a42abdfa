//! A command as its words. No shell interprets them.

use std::ffi::{OsStr, OsString};
use std::fmt;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::messages::refuse;

const SHELL_OPERATORS: [&str; 10] = ["&&", "||", "|", ";", "&", ">", ">>", "<", "2>", "2>&1"];

#[derive(Clone, Debug, Default)]
pub struct Invocation {
    pub environment: Vec<(String, OsString)>,
    /// The program and its arguments. There is at least one.
    pub words: Vec<OsString>,
}

impl Invocation {
    /// Words such as `NAME=value` before the program set its environment.
    pub fn new(words: impl IntoIterator<Item: Into<OsString>>) -> Result<Invocation> {
        let mut invocation = Invocation::default();
        for word in words.into_iter().map(Into::<OsString>::into) {
            match assignment(&word).filter(|_| invocation.words.is_empty()) {
                Some(variable) => invocation.environment.push(variable),
                None => invocation.words.push(word),
            }
        }
        if invocation.words.is_empty() {
            return refuse("a command is empty", "name a program to run");
        }
        Ok(invocation)
    }

    pub fn parse(text: &str) -> Result<Invocation> {
        Invocation::new(split(text)?)
    }

    /// The program's name and that of its script, if it has one. Other arguments may be secrets.
    pub fn program_name(&self) -> String {
        let script = self.words[1..].iter().find(|word| Path::new(word).is_file());
        let names = self.words[..1].iter().chain(script).filter_map(|it| Path::new(it).file_name());
        Vec::from_iter(names.map(|name| name.to_string_lossy())).join(" ")
    }

    /// The value that the command will see: its own, or else ours.
    pub fn variable(&self, name: &str) -> Option<OsString> {
        let own = self.environment.iter().rfind(|it| it.0 == name);
        own.map(|it| it.1.clone()).or_else(|| std::env::var_os(name))
    }

    /// The program's file, as it is found from `folder`.
    pub fn program(&self, folder: &Path) -> Option<PathBuf> {
        let (name, path) = (Path::new(&self.words[0]), self.variable("PATH"));
        let folders = match name.components().count() {
            1 => std::env::split_paths(&path?).collect(),
            _ => vec![PathBuf::new()],
        };
        let is_program = |file: &PathBuf| {
            file.metadata().is_ok_and(|it| it.is_file() && it.permissions().mode() & 0o111 != 0)
        };
        folders.iter().map(|each| folder.join(each).join(name)).find(is_program)
    }
}

/// Splits at spaces and removes quotes, as a shell does.
pub fn split(text: &str) -> Result<Vec<String>> {
    let Some(words) = shlex::split(text) else {
        return refuse(format!("a quote is not closed in {text}"), "close it, or put \\ before it");
    };
    let is_bare = |word: &str| text.split_whitespace().any(|it| it == word);
    match words.iter().find(|word| SHELL_OPERATORS.contains(&word.as_str()) && is_bare(word)) {
        Some(operator) => refuse(
            format!("{text} has {operator}, and commands run without a shell"),
            "to use one, write sh -c '…'",
        ),
        None => Ok(words),
    }
}

fn assignment(word: &OsStr) -> Option<(String, OsString)> {
    let (name, value) = word.to_str()?.split_once('=')?;
    let is_name = name.starts_with(|it: char| !it.is_ascii_digit())
        && name.chars().all(|it| it.is_ascii_alphanumeric() || it == '_');
    is_name.then(|| (name.to_owned(), value.into()))
}

impl fmt::Display for Invocation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let words = self.words.iter().map(|word| {
            let word = word.to_string_lossy();
            shlex::try_quote(&word).map_or(word.to_string(), |quoted| quoted.into_owned())
        });
        f.write_str(&Vec::from_iter(words).join(" "))
    }
}
