//! Output files, which appear together and whole or not at all.

use std::io::{self, IsTerminal, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use profdata_core::{AtomicFile, Escaping};

use crate::messages::refuse;

pub fn is_stdout(path: &Path) -> bool {
    path == Path::new("-")
}

pub fn wants_color() -> bool {
    io::stdout().is_terminal() && std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty())
}

#[derive(clap::Args, Clone, Copy)]
pub struct Replacing {
    /// Write even over an input, a profile of another kind or a pack's runs
    #[arg(long)]
    pub force: bool,
}

/// Finished temporary files, which `commit` renames into place.
#[derive(Default)]
pub struct Outputs(Vec<(PathBuf, AtomicFile)>);

impl Outputs {
    /// Calls `write` with the file, or with standard output for `-`. A closed pipe ends this output
    /// alone, since the others are still wanted.
    pub fn write<T: Default, E: Into<anyhow::Error>>(
        &mut self,
        path: &Path,
        write: impl FnOnce(&mut dyn Write) -> Result<T, E>,
    ) -> Result<T> {
        match self.write_whole(path, write) {
            Err(error) if is_closed_pipe(&error) => Ok(T::default()),
            result => result,
        }
    }

    fn write_whole<T, E: Into<anyhow::Error>>(
        &mut self,
        path: &Path,
        write: impl FnOnce(&mut dyn Write) -> Result<T, E>,
    ) -> Result<T> {
        if is_stdout(path) {
            return print_data(write);
        }
        let absolute = |path| std::path::absolute(path).ok();
        if self.0.iter().any(|(earlier, _)| absolute(earlier.as_path()) == absolute(path)) {
            return refuse(
                format!("{} is named for two outputs", path.display()),
                "name two files",
            );
        }
        let mut file = AtomicFile::create(path).with_context(|| cannot_write(path))?;
        let result = write(&mut file).map_err(|error| explain(error.into(), cannot_write(path)))?;
        file.sync().with_context(|| cannot_write(path))?;
        self.0.push((path.to_owned(), file));
        Ok(result)
    }

    pub fn commit(self) -> Result<()> {
        self.0
            .into_iter()
            .try_for_each(|(path, file)| file.commit().with_context(|| cannot_write(&path)))
    }
}

/// Calls `write` with standard output.
pub fn print<T, E: Into<anyhow::Error>>(
    write: impl FnOnce(&mut dyn Write) -> Result<T, E>,
) -> Result<T> {
    let context = || "cannot write to standard output".to_owned();
    let mut out = io::stdout().lock();
    let result = write(&mut out).map_err(|error| explain(error.into(), context()))?;
    out.flush().with_context(context)?;
    Ok(result)
}

/// Like [`print`], for data whose names are as the input has them. A terminal gets them escaped.
pub fn print_data<T, E: Into<anyhow::Error>>(
    write: impl FnOnce(&mut dyn Write) -> Result<T, E>,
) -> Result<T> {
    print(
        |out| if io::stdout().is_terminal() { write(&mut Escaping::new(out)) } else { write(out) },
    )
}

pub fn cannot_write(path: &Path) -> String {
    format!("cannot write {}", path.display())
}

/// Adds the output's name to a write error, since the libraries see only an `impl Write`.
pub fn explain(error: anyhow::Error, context: String) -> anyhow::Error {
    let cause = match error.downcast::<profdata_convert::Error>() {
        Ok(profdata_convert::Error::Write(cause)) => cause,
        Ok(other) => return other.into(),
        Err(error) => match error.downcast::<profdata_report::Error>() {
            Ok(profdata_report::Error::Write(cause)) => cause,
            Ok(other) => return other.into(),
            Err(error) => return error.context(context),
        },
    };
    anyhow::Error::new(cause).context(context)
}

/// Whether the reader closed the pipe early, as `head` does.
pub fn is_closed_pipe(error: &anyhow::Error) -> bool {
    error.downcast_ref::<io::Error>().is_some_and(|cause| cause.kind() == io::ErrorKind::BrokenPipe)
}
