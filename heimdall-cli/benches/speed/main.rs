//! Times each interface against a yardstick in the same run: `cargo bench --bench speed [-- [CASES.jsonl] [PART…]]`.

#![allow(clippy::unwrap_used, clippy::indexing_slicing, reason = "a benchmark that cannot set itself up has failed")]

mod commands;
mod measure;
mod network;
#[path = "../../tests/support/mod.rs"]
mod support;
mod undo;
mod verdicts;

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use serde_json::json;
use sha2::{Digest, Sha256};
use support::Home;

const FEWEST_LINES: usize = 9_000;

fn main() {
    if std::env::var_os(network::IS_INSIDE).is_some() {
        return network::measure();
    }
    // Cargo built the binary with the features that tests need. This puts the one that users get in its place.
    assert!(Command::new(env!("CARGO")).args(["build", "--quiet", "--release"]).status().unwrap().success());
    let words = std::env::args().skip(1).filter(|word| !word.starts_with('-'));
    let (files, parts): (Vec<_>, Vec<_>) = words.partition(|word| word.ends_with(".jsonl"));
    let file = files.first().map_or_else(|| support::fixture("cases/hard.jsonl"), PathBuf::from);
    let text = fs::read_to_string(file).unwrap();
    let text = text.repeat(FEWEST_LINES.div_ceil(text.lines().count()));
    let all: [(&str, &dyn Fn()); 12] = [
        ("no-config", &|| verdicts::all(&Home::new(), &text)),
        ("usual-config", &|| verdicts::all(&usual_config(), &text)),
        ("500-rules", &|| verdicts::all(&many_rules(), &text)),
        ("growth", &|| verdicts::growth(&Home::new())),
        ("audit", &|| verdicts::audit(&Home::new(), &text)),
        ("redact", &|| commands::redact(&usual_config())),
        ("prefix", &|| commands::prefix(&usual_config())),
        ("sandbox", &|| commands::sandbox(&Home::new())),
        ("work", &|| commands::work(&Home::new())),
        ("network", &network::all),
        ("undo", &undo::all),
        ("gate", &commands::gate),
    ];
    for (name, part) in all.iter().filter(|(name, _)| parts.is_empty() || parts.iter().any(|part| part == name)) {
        println!("\n# {name}");
        part();
    }
}

/// Two command policies, two Aegis rules and twenty secrets.
fn usual_config() -> Home {
    let home = Home::new();
    let policy = |name, blocked| json!({ "name": name, "blocked": blocked, "message": "Use the project's own tool." });
    let policies = [policy("no-yarn", ["yarn", "add"]), policy("no-pip", ["pip", "install"])];
    home.write(".pi/heimdall.json", json!({ "commandPolicies": policies }).to_string());
    let rule = |name, pattern| json!({ "name": name, "pattern": pattern, "action": "confirm" });
    let rules = [rule("deploys", r"\bdeploy\s+--prod\b"), rule("drops", r"drop\s+(table|database)")];
    home.write(".pi/aegis.json", json!({ "commands": rules }).to_string());
    let names: Vec<_> = (0..20).map(|number| format!("SERVICE_{number}_TOKEN")).collect();
    let assignment =
        |name: &String| format!("{name}={:x}\n", base16ct::HexDisplay(Sha256::digest(name).split_at(20).0));
    home.write(".env", names.iter().map(assignment).collect::<String>());
    home.write(
        ".env.json",
        json!(names.iter().map(|name| (name.clone(), json!(""))).collect::<serde_json::Map<_, _>>()).to_string(),
    );
    home
}

fn many_rules() -> Home {
    let home = Home::new();
    let rule = |number: usize| {
        let run = format!("{} task{number}", ["git", "kubectl", "acme", "npm", "docker"][number % 5]);
        format!(
            "[rule.\"acme.rule-{number}\"]\nrun = \"{run}\"\ndecision = \"block\"\nreason = \"It is not allowed here.\"\n\
             instead = \"Ask.\"\nmatch = [\"{run}\"]\nno_match = [\"echo {run}\"]\n"
        )
    };
    home.write(".heimdall/packs/acme.toml", (0..500).map(rule).collect::<String>());
    assert_eq!(["acme task2", "ls"].map(|command| home.check(command)), ["block", "allow"]);
    home
}
