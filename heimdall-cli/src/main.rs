//! The `heimdall` command.

mod commands;
mod hosts;

use std::process::ExitCode;

fn main() -> ExitCode {
    commands::main()
}
