//! Every guard, with the config of the working folder: `cargo run --example all_guards -- 'git reset --hard'`.

use heimdall_guard_cli::Heimdall;
use heimdall_guard_core::ToolCall;

fn main() -> std::io::Result<()> {
    let command = std::env::args().nth(1).unwrap_or_else(|| "git reset --hard".into());
    let verdict = Heimdall::open(".")?.judge(&ToolCall::shell(command));
    print!("{}\n{verdict}", verdict.decision());
    Ok(())
}
