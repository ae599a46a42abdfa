use anyhow::Result;
use clap::CommandFactory;

use crate::Cli;
use crate::output::print;

/// Print a shell's completions
#[derive(clap::Args)]
#[command(after_help = "\
Example:
  profdata completions bash > ~/.local/share/bash-completion/completions/profdata")]
pub struct Completions {
    shell: clap_complete::Shell,
}

/// Write the manual pages
#[derive(clap::Args)]
#[command(after_help = "\
Example:
  profdata man ~/.local/share/man/man1")]
pub struct Man {
    /// The folder for them, which is made if need be
    folder: std::path::PathBuf,
}

impl Completions {
    pub fn run(self) -> Result<()> {
        // clap_complete panics if a write fails, so it writes to memory.
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut Cli::command(), "profdata", &mut script);
        print(|out| out.write_all(&script))
    }
}

impl Man {
    pub fn run(self) -> Result<()> {
        let written = std::fs::create_dir_all(&self.folder)
            .and_then(|()| clap_mangen::generate_to(Cli::command(), &self.folder));
        anyhow::Context::with_context(written, || {
            format!("cannot write to {}", self.folder.display())
        })
    }
}
