//! The `profdata` command line: flags, progress, messages and exit codes.
//!
//! This library exists for programs that ship the command. It is not a stable API.
//! The programs in `examples/` do the command's main jobs through the libraries.
//!
//! ```
//! let status = profdata_cli::run(["profdata", "--version"].map(Into::into));
//! assert_eq!(status, 0);
//! ```
#![doc(hidden)]

mod commands;
mod inputs;
pub mod jobs;
mod loading;
mod messages;
mod output;
#[cfg(unix)]
mod run;

use std::ffi::OsString;

use clap::Parser;

const EXAMPLES: &str = "\
Examples:
  profdata run -- python app.py       record a program, and show where its time went
  profdata merge a.bin b.bin          add two runs into merged.bin
  profdata render --flame out.svg     draw merged.bin
  profdata show runs/ --top 10        list what is largest in a whole folder

Exit status: 0 when done, 1 if a comparison fails, 2 on an error, 3 if it is inconclusive.";

/// Merge, render and convert the profiles of language runtimes.
///
/// Every command reads every format, also in gzip or zstd, and tells it by its content.
#[derive(Parser)]
#[command(name = "profdata", version, after_help = EXAMPLES, max_term_width = 100)]
struct Cli {
    #[command(subcommand)]
    command: commands::Command,
}

/// Runs the command line, whose first item is the program's name, and returns the exit status.
pub fn run(arguments: impl IntoIterator<Item = OsString>) -> u8 {
    let cli = match Cli::try_parse_from(arguments) {
        Ok(cli) => cli,
        Err(usage) => {
            _ = usage.print();
            return if usage.use_stderr() { 2 } else { 0 };
        }
    };
    match cli.command.run() {
        Ok(status) => status,
        Err(error) if output::is_closed_pipe(&error) => 0,
        Err(error) => {
            messages::failure(&error);
            2
        }
    }
}

/// Compiles the examples in the documents.
#[cfg(doctest)]
#[doc = include_str!("../../README.md")]
#[doc = include_str!("../../docs/recording.md")]
struct Documents;
