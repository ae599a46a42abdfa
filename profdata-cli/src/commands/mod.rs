mod ask;
mod manuals;
mod merge;
mod pack;
mod questions;
mod run;
mod verify;

use anyhow::Result;

#[derive(clap::Subcommand)]
pub enum Command {
    Run(run::Run),
    Merge(merge::Merge),
    Render(questions::Render),
    Show(questions::Show),
    Convert(merge::Convert),
    Pack(pack::Pack),
    Diff(questions::Diff),
    Check(questions::Check),
    History(questions::History),
    Blame(questions::Blame),
    Select(questions::Select),
    Verify(verify::Verify),
    Completions(manuals::Completions),
    Man(manuals::Man),
}

impl Command {
    /// The exit status.
    pub fn run(self) -> Result<u8> {
        match self {
            Command::Run(command) => command.run(),
            Command::Merge(command) => command.run().map(|()| 0),
            Command::Render(command) => command.run(),
            Command::Show(command) => command.run(),
            Command::Convert(command) => command.run().map(|()| 0),
            Command::Pack(command) => command.run().map(|()| 0),
            Command::Diff(command) => command.run(),
            Command::Check(command) => command.run(),
            Command::History(command) => command.run(),
            Command::Blame(command) => command.run(),
            Command::Select(command) => command.run(),
            Command::Verify(command) => command.run(),
            Command::Completions(command) => command.run().map(|()| 0),
            Command::Man(command) => command.run().map(|()| 0),
        }
    }
}
