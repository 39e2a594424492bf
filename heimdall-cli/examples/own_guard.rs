//! Your own guard beside a built-in one: `cargo run --example own_guard -- 'nice telnet example.com'`.

use heimdall_guard_core::{Aggregator, Call, Decision, Finding, Guard, ToolCall, World};
use heimdall_guard_sops::Sops;

struct NoTelnet;

impl Guard for NoTelnet {
    fn id(&self) -> &'static str {
        "no-telnet"
    }

    fn check(&self, call: &Call<'_>) -> Vec<Finding> {
        let finding = Finding::new(self.id(), "telnet", Decision::Block, "It is not encrypted.", "Use ssh.");
        let runs = call.steps.iter().filter(|step| step.invocation().is_some_and(|run| run.program == "telnet"));
        runs.map(|step| finding.clone().at(step)).collect()
    }
}

fn main() -> std::io::Result<()> {
    let command = std::env::args().nth(1).unwrap_or_else(|| "nice telnet example.com".into());
    let verdict = Aggregator::default().with(Sops).with(NoTelnet).judge(&ToolCall::shell(command), &World::live(".")?);
    print!("{}\n{verdict}", verdict.decision());
    Ok(())
}
