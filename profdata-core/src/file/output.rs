use std::fs::{self, File};
use std::hash::{BuildHasher, RandomState};
use std::io::{self, BufWriter, IsTerminal, Write};
use std::path::{Path, PathBuf};

use crate::Escaping;

/// The path of a temporary file, which is removed when this is dropped.
#[derive(Debug)]
struct TempPath(PathBuf);

impl TempPath {
    /// Opened as any new file is, so that it gets ordinary permissions.
    fn create_in(folder: &Path) -> io::Result<(File, TempPath)> {
        let name = format!(".profdata-{:016x}", RandomState::new().hash_one(process_id()));
        let path = folder.join(name);
        Ok((File::create_new(&path)?, TempPath(path)))
    }
}

/// A forked child has its parent's random state, but not its id. WebAssembly has neither.
fn process_id() -> u32 {
    if cfg!(target_family = "wasm") { 0 } else { std::process::id() }
}

impl Drop for TempPath {
    fn drop(&mut self) {
        _ = fs::remove_file(&self.0);
    }
}

/// A file that replaces the one at its path whole, or not at all.
///
/// Devices, pipes and inherited descriptors cannot be replaced, so they are written in place.
#[derive(Debug)]
pub struct AtomicFile {
    writer: BufWriter<File>,
    /// Takes the writes if the file is a terminal.
    terminal: Option<Escaping<File>>,
    /// The temporary file, which is removed if this is dropped, and where it is to go.
    rename: Option<(TempPath, PathBuf)>,
}

impl AtomicFile {
    /// Opens a temporary file beside the file that `path` names or links to.
    ///
    /// # Errors
    ///
    /// If the folder is missing, or no file can be created in it.
    pub fn create(path: &Path) -> io::Result<AtomicFile> {
        let existing = fs::metadata(path).ok();
        let writer = |file| BufWriter::with_capacity(1 << 16, file);
        if is_stream(path) {
            let file = File::options().append(true).open(path)?;
            let terminal = file.is_terminal().then(|| file.try_clone()).transpose()?;
            let terminal = terminal.map(Escaping::new);
            return Ok(AtomicFile { writer: writer(file), terminal, rename: None });
        }
        let target = fs::canonicalize(path).or_else(|_| std::path::absolute(path))?;
        let (file, temporary) = TempPath::create_in(target.parent().unwrap_or(&target))?;
        if let Some(existing) = existing {
            file.set_permissions(existing.permissions())?;
        }
        Ok(AtomicFile { writer: writer(file), terminal: None, rename: Some((temporary, target)) })
    }

    /// Flushes the data to disk. Nothing after this can fail for lack of space, so sync each of
    /// several files before committing any.
    ///
    /// # Errors
    ///
    /// If writing fails, as on a full disk.
    pub fn sync(&mut self) -> io::Result<()> {
        self.writer.flush()?;
        if self.rename.is_some() { sync(self.writer.get_ref()) } else { Ok(()) }
    }

    /// Syncs the temporary file and renames it over the target.
    ///
    /// # Errors
    ///
    /// If writing or renaming fails. An older file is then unchanged.
    pub fn commit(mut self) -> io::Result<()> {
        self.sync()?;
        match self.rename {
            Some((temporary, target)) => fs::rename(&temporary.0, target),
            None => Ok(()),
        }
    }
}

/// Waits until the file is on disk. Some network and FUSE file systems cannot sync, which is no
/// failed write.
pub fn sync(file: &File) -> io::Result<()> {
    file.sync_all().or_else(|error| match error.kind() {
        io::ErrorKind::Unsupported | io::ErrorKind::InvalidInput => Ok(()),
        #[cfg(unix)]
        _ if matches!(error.raw_os_error(), Some(libc::ENOTSUP | libc::ENOTTY)) => Ok(()),
        _ => Err(error),
    })
}

/// Whether `path` can only be written in place.
pub fn is_stream(path: &Path) -> bool {
    is_descriptor(path) || path.metadata().is_ok_and(|found| !found.is_file())
}

/// Paths of inherited descriptors. They look like regular files when the shell has redirected them
/// to one.
fn is_descriptor(path: &Path) -> bool {
    ["/dev/stdout", "/dev/stderr", "/dev/fd", "/proc/self/fd"].iter().any(|at| path.starts_with(at))
}

impl Write for AtomicFile {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        match &mut self.terminal {
            Some(terminal) => terminal.write(bytes),
            None => self.writer.write(bytes),
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        self.writer.flush()
    }
}
