use std::fs::File;
use std::io::{self, Read, Seek};
use std::num::NonZeroU64;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use profdata_core::ProfileData;
use profdata_core::raw::{PackedRun, packed_runs};

use super::{Loaded, Loader, open};
use crate::Error;
use crate::reader::MemoryBudget;

/// One input of a [`Loader`], in any format and compressed or not.
#[derive(Clone, Debug)]
pub struct Source {
    /// Left out if it is the path, since a merge may have millions of files.
    name: Option<Box<str>>,
    content: Content,
    pub(super) weight: u64,
    /// Whether it was found in a folder, and not named.
    pub(super) is_found: bool,
    /// False if it is known to be no symbolic link, which spares a system call.
    pub(super) may_be_link: bool,
}

#[derive(Clone, Debug)]
enum Content {
    File(Box<Path>),
    /// A file whose lock we hold, which keeps other handles out on some systems.
    Locked(Box<Path>, Arc<File>),
    /// A dangling link, a loop of links or a folder that cannot be listed. It fails when it is
    /// read, as any bad input does.
    Unlisted(Box<Path>, io::ErrorKind, Box<str>),
    Stdin,
    Bytes(Arc<Vec<u8>>),
    Profiles(Arc<[ProfileData]>),
}

impl Source {
    fn new(name: Option<String>, content: Content) -> Source {
        Source {
            name: name.map(String::into_boxed_str),
            content,
            weight: 1,
            is_found: false,
            may_be_link: true,
        }
    }

    /// The file at `path`. It is opened when it is loaded.
    pub fn file(path: impl Into<PathBuf>) -> Source {
        let path = path.into();
        let name = path.to_str().is_none().then(|| path.to_string_lossy().into_owned());
        Source::new(name, Content::File(path.into()))
    }

    /// Standard input.
    pub fn stdin() -> Source {
        Source::new(Some("standard input".to_owned()), Content::Stdin)
    }

    /// A file's content, with a name for messages and packs.
    pub fn bytes(name: impl Into<String>, bytes: Vec<u8>) -> Source {
        Source::new(Some(name.into()), Content::Bytes(Arc::new(bytes)))
    }

    /// Profiles in memory, with a name for messages and packs. They load as a profdata file that
    /// holds them would, so every option of a [`Loader`] applies to them.
    pub fn profiles(
        name: impl Into<String>,
        profiles: impl IntoIterator<Item = ProfileData>,
    ) -> Source {
        Source::new(Some(name.into()), Content::Profiles(profiles.into_iter().collect()))
    }

    pub(super) fn unlisted(path: &Path, cause: &io::Error) -> Source {
        let content = Content::Unlisted(path.into(), cause.kind(), cause.to_string().into());
        Source { content, ..Source::file(path) }
    }

    pub(super) fn found(self) -> Source {
        Source { is_found: true, ..self }
    }

    pub(super) fn linked(self, is_link: bool) -> Source {
        Source { may_be_link: is_link, ..self }
    }

    /// This file, read through the handle that holds its lock.
    pub(super) fn read_through(&self, file: Arc<File>) -> Source {
        let path = self.path().unwrap_or(Path::new("")).into();
        Source { content: Content::Locked(path, file), ..self.clone() }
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

    /// Counts the input as if it were given `weight` times.
    #[must_use]
    pub fn weighted(self, weight: NonZeroU64) -> Source {
        Source { weight: weight.get(), ..self }
    }

    /// The name in messages.
    pub fn name(&self) -> &str {
        self.name.as_deref().or_else(|| self.path()?.to_str()).unwrap_or_default()
    }

    /// The path, if this is a file.
    pub fn path(&self) -> Option<&Path> {
        match &self.content {
            Content::File(path) | Content::Locked(path, _) | Content::Unlisted(path, ..) => {
                Some(path)
            }
            _ => None,
        }
    }

    /// The positions of the sources that are the file at `path`, by any spelling or link.
    pub fn positions_of(path: &Path, sources: &[Source]) -> Vec<usize> {
        // Another process may create a missing file before this one takes its lock.
        let resolved =
            |path: &Path| path.canonicalize().or_else(|_| std::path::absolute(path)).ok();
        let Some(target) = resolved(path).filter(|_| path.is_file() || !path.exists()) else {
            return Vec::new();
        };
        let exists = target.exists();
        // Resolving every path of a large merge is slow, so only likely ones are resolved.
        let name = target.file_name();
        let is_target = |source: &Source| {
            source.path().is_some_and(|path| {
                (path.file_name() == name || (exists && source.may_be_link && path.is_symlink()))
                    && resolved(path).is_some_and(|path| path == target)
            })
        };
        (0..sources.len()).filter(|&at| is_target(&sources[at])).collect()
    }

    pub(super) fn as_profiles(&self) -> Option<&[ProfileData]> {
        match &self.content {
            Content::Profiles(profiles) => Some(profiles),
            _ => None,
        }
    }

    pub(super) fn is_locked(&self) -> bool {
        matches!(self.content, Content::Locked(..))
    }

    /// The input's bytes. Profiles in memory have none.
    pub(super) fn open(&self) -> io::Result<Box<dyn Read + '_>> {
        Ok(self.open_dated()?.0)
    }

    /// Like [`Source::open`], with the time at which a regular file was last written.
    pub(super) fn open_dated(&self) -> io::Result<(Box<dyn Read + '_>, Option<SystemTime>)> {
        let modified =
            |file: &File| file.metadata().ok().filter(|it| it.is_file())?.modified().ok();
        Ok(match &self.content {
            Content::File(path) => {
                let file = File::open(path)?;
                let modified = modified(&file);
                (Box::new(file), modified)
            }
            Content::Locked(_, file) => {
                (&**file).rewind()?;
                (Box::new(&**file), modified(file))
            }
            Content::Unlisted(_, kind, reason) => return Err(io::Error::new(*kind, &**reason)),
            Content::Stdin => (Box::new(io::stdin()), None),
            Content::Bytes(bytes) => (Box::new(bytes.as_slice()), None),
            Content::Profiles(_) => (Box::new(io::empty()), None),
        })
    }

    /// The runs that a profdata file keeps apart.
    #[doc(hidden)]
    pub fn packed_runs(&self) -> Result<Vec<PackedRun>, Error> {
        let (budget, mut head) = (MemoryBudget::start(), Vec::new());
        let opened = self.open().and_then(|file| open::inflate(file, &budget, &mut head));
        let (rest, _) =
            opened.map_err(|cause| Error::Read { input: self.name().to_owned(), cause })?;
        Ok(packed_runs(head.as_slice().chain(rest), self.name())?)
    }
}
