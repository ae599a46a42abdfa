//! The `profdata` command.

fn main() -> std::process::ExitCode {
    profdata_cli::run(std::env::args_os()).into()
}
