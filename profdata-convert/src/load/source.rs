use std::fs::File;
use std::io::{self, Read};
use std::num::NonZeroU64;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use walkdir::WalkDir;

use super::open::decode;
use crate::Error;

/// One input of a [`Loader`](crate::Loader), in any format and gzipped or not.
#[derive(Clone, Debug)]
pub struct Source {
    name: String,
    content: Content,
    pub(super) weight: u64,
}

#[derive(Clone, Debug)]
enum Content {
    File(PathBuf),
    Stdin,
    Bytes(Arc<Vec<u8>>),
}

impl Source {
    /// A file.
    pub fn file(path: impl Into<PathBuf>) -> Source {
        let path = path.into();
        Source {
            name: path.to_string_lossy().into_owned(),
            content: Content::File(path),
            weight: 1,
        }
    }

    /// Standard input.
    pub fn stdin() -> Source {
        Source { name: "standard input".to_owned(), content: Content::Stdin, weight: 1 }
    }

    /// A file's content, with a name for messages and packs.
    pub fn bytes(name: impl Into<String>, bytes: Vec<u8>) -> Source {
        Source { name: name.into(), content: Content::Bytes(Arc::new(bytes)), weight: 1 }
    }

    /// What a command-line argument stands for: `-` is standard input; a folder is the files
    /// under it in order of name, except hidden ones; `@list` is the files and folders on the
    /// lines of the file `list`; anything else is a file.
    pub fn expand(argument: impl AsRef<Path>) -> Result<Vec<Source>, Error> {
        let argument = argument.as_ref();
        let mut sources = Vec::new();
        match argument.to_str().and_then(|text| text.strip_prefix('@')) {
            _ if argument == Path::new("-") => sources.push(Source::stdin()),
            Some(list) if !argument.exists() => {
                let list = if list == "-" { Source::stdin() } else { Source::file(list) };
                let mut text = String::new();
                let read = list.open().and_then(|file| decode(file).read_to_string(&mut text));
                read.map_err(|cause| Error::Read { input: list.name, cause })?;
                for line in text.split(['\n', '\r']).map(str::trim).filter(|line| !line.is_empty())
                {
                    add_files(Path::new(line), &mut sources)?;
                }
            }
            _ => add_files(argument, &mut sources)?,
        }
        if sources.is_empty() {
            return Err(Error::NoFiles { input: argument.to_string_lossy().into_owned() });
        }
        Ok(sources)
    }

    /// Counts the input as if it were given `weight` times.
    #[must_use]
    pub fn weighted(self, weight: NonZeroU64) -> Source {
        Source { weight: weight.get(), ..self }
    }

    /// The name in messages.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The path, if this is a file.
    pub fn path(&self) -> Option<&Path> {
        match &self.content {
            Content::File(path) => Some(path),
            _ => None,
        }
    }

    pub(super) fn open(&self) -> io::Result<Box<dyn Read + '_>> {
        Ok(match &self.content {
            Content::File(path) => Box::new(File::open(path)?),
            Content::Stdin => Box::new(io::stdin()),
            Content::Bytes(bytes) => Box::new(bytes.as_slice()),
        })
    }
}

fn add_files(path: &Path, sources: &mut Vec<Source>) -> Result<(), Error> {
    if !path.is_dir() {
        sources.push(Source::file(path));
        return Ok(());
    }
    let walk = WalkDir::new(path).follow_links(true).sort_by_file_name().into_iter();
    let is_hidden = |entry: &walkdir::DirEntry| entry.file_name().as_encoded_bytes()[0] == b'.';
    for entry in walk.filter_entry(|entry| entry.depth() == 0 || !is_hidden(entry)) {
        let entry = entry.map_err(|error| Error::Read {
            input: error.path().unwrap_or(path).to_string_lossy().into_owned(),
            cause: error.into(),
        })?;
        if entry.file_type().is_file() {
            sources.push(Source::file(entry.into_path()));
        }
    }
    Ok(())
}
