use std::ffi::OsStr;
use std::fs::File;
use std::io::{self, Read};
use std::num::NonZeroU64;
use std::panic::AssertUnwindSafe;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use profdata_core::ProfileData;
use walkdir::WalkDir;

use super::open::decode;
use super::{Loaded, Loader};
use crate::Error;

/// One input of a [`Loader`], in any format and compressed or not.
#[derive(Clone, Debug)]
pub struct Source {
    name: String,
    content: Content,
    pub(super) weight: u64,
}

#[derive(Clone, Debug)]
enum Content {
    File(PathBuf),
    /// A dangling link, a loop of links or a folder that cannot be listed. It fails when it is
    /// read, as any bad input does.
    /// The error is only read, and `Source` was released as unwind safe.
    Unlisted(PathBuf, Arc<AssertUnwindSafe<walkdir::Error>>),
    Stdin,
    Bytes(Arc<Vec<u8>>),
    Profiles(Arc<[ProfileData]>),
}

impl Source {
    /// The file at `path`. It is opened when it is loaded.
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

    /// Profiles in memory, with a name for messages and packs. They load as a profdata file that
    /// holds them would, so every option of a [`Loader`] applies to them.
    pub fn profiles(
        name: impl Into<String>,
        profiles: impl IntoIterator<Item = ProfileData>,
    ) -> Source {
        let content = Content::Profiles(profiles.into_iter().collect());
        Source { name: name.into(), content, weight: 1 }
    }

    /// Reads this one input, whatever its format, with no options. For those, see [`Loader`].
    ///
    /// ```
    /// # use profdata_convert::Source;
    /// let loaded = Source::bytes("run", b"main;eval 5\n".to_vec()).load()?;
    /// assert_eq!(loaded.profiles()[0].total("samples"), Some(5));
    /// # Ok::<(), profdata_convert::Error>(())
    /// ```
    ///
    /// # Errors
    /// As for [`Loader::load`].
    pub fn load(&self) -> Result<Loaded, Error> {
        Loader::new().load(std::slice::from_ref(self))
    }

    /// What a command-line argument stands for: `-` is standard input; a folder is the files
    /// under it in order of name, except hidden ones; `@list` is the files and folders on the
    /// lines of the file `list`; anything else is a file.
    ///
    /// # Errors
    /// [`Error::Read`] if a list cannot be read, and [`Error::NoFiles`] if a list or folder is empty.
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
                    add_files(Path::new(line), &mut sources);
                }
            }
            _ => add_files(argument, &mut sources),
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
            Content::File(path) | Content::Unlisted(path, _) => Some(path),
            _ => None,
        }
    }

    /// The positions of the sources that are the file at `path`, by any spelling or link.
    pub fn positions_of(path: &Path, sources: &[Source]) -> Vec<usize> {
        let Some(target) = path.canonicalize().ok().filter(|target| target.is_file()) else {
            return Vec::new();
        };
        // Resolving every path of a large merge is slow, so only likely ones are resolved.
        let is_target = |path: &Path| {
            (path.file_name() == target.file_name() || path.is_symlink())
                && path.canonicalize().is_ok_and(|path| path == target)
        };
        (0..sources.len()).filter(|&at| sources[at].path().is_some_and(is_target)).collect()
    }

    pub(super) fn as_profiles(&self) -> Option<&[ProfileData]> {
        match &self.content {
            Content::Profiles(profiles) => Some(profiles),
            _ => None,
        }
    }

    /// The input's bytes. Profiles in memory have none.
    pub(super) fn open(&self) -> io::Result<Box<dyn Read + '_>> {
        Ok(match &self.content {
            Content::File(path) => Box::new(File::open(path)?),
            Content::Unlisted(_, error) => {
                return Err(match error.io_error() {
                    Some(cause) => io::Error::new(cause.kind(), cause.to_string()),
                    None => io::Error::other("it links to a folder that holds it"),
                });
            }
            Content::Stdin => Box::new(io::stdin()),
            Content::Bytes(bytes) => Box::new(bytes.as_slice()),
            Content::Profiles(_) => Box::new(io::empty()),
        })
    }
}

fn add_files(path: &Path, sources: &mut Vec<Source>) {
    if !path.is_dir() {
        sources.push(Source::file(path));
        return;
    }
    let walk = WalkDir::new(path).follow_links(true).sort_by_file_name().into_iter();
    let is_hidden = |name: &OsStr| name.as_encoded_bytes().starts_with(b".");
    for entry in walk.filter_entry(|entry| entry.depth() == 0 || !is_hidden(entry.file_name())) {
        match entry {
            Ok(entry) if entry.file_type().is_file() => {
                sources.push(Source::file(entry.into_path()));
            }
            Ok(_) => {}
            Err(error) => {
                let path = error.path().unwrap_or(path).to_owned();
                let name = path.file_name().unwrap_or_default();
                // The walk fails on a dangling link before its name is filtered.
                if error.depth() == 0 || !is_hidden(name) {
                    let content =
                        Content::Unlisted(path.clone(), Arc::new(AssertUnwindSafe(error)));
                    sources.push(Source { content, ..Source::file(path) });
                }
            }
        }
    }
}
