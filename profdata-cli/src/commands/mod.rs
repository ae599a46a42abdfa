mod blame;
mod check;
mod diff;
mod history;
mod manuals;
mod merge;
mod pack;
mod render;
mod select;
mod show;
mod verify;

use anyhow::Result;

#[derive(clap::Subcommand)]
pub enum Command {
    Merge(merge::Merge),
    Render(render::Render),
    Show(show::Show),
    Convert(merge::Convert),
    Pack(pack::Pack),
    Diff(diff::Diff),
    Check(check::Check),
    History(history::History),
    Blame(blame::Blame),
    Select(select::Select),
    Verify(verify::Verify),
    Completions(manuals::Completions),
    Man(manuals::Man),
}

impl Command {
    /// The exit status.
    pub fn run(self) -> Result<u8> {
        match self {
            Command::Merge(command) => command.run()?,
            Command::Render(command) => command.run()?,
            Command::Show(command) => command.run()?,
            Command::Convert(command) => command.run()?,
            Command::Pack(command) => command.run()?,
            Command::Diff(command) => command.run()?,
            Command::History(command) => command.run()?,
            Command::Blame(command) => command.run()?,
            Command::Select(command) => command.run()?,
            Command::Check(command) => return command.run(),
            Command::Completions(command) => command.run()?,
            Command::Man(command) => command.run()?,
            Command::Verify(command) => return command.run(),
        }
        Ok(0)
    }
}
