//! One guard alone: `cargo run --example one_guard -- 'sops -d secrets.yaml'`.

use heimdall_guard_core::{Guard, ToolCall, World};
use heimdall_guard_sops::Sops;

fn main() -> std::io::Result<()> {
    let command = std::env::args().nth(1).unwrap_or_else(|| "sops -d secrets.yaml".into());
    let verdict = Sops.judge(&ToolCall::shell(command), &World::live(".")?);
    print!("{}\n{verdict}", verdict.decision());
    Ok(())
}
