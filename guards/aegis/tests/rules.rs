//! What Aegis rules see, and what bad ones cost.

use heimdall_guard_aegis::Aegis;
use heimdall_guard_core::{Decision, Guard, MemoryDisk, ToolCall, Verdict, World};
use serde_json::json;

fn judge(list: &str, pattern: &str, call: &ToolCall) -> Verdict {
    let disk = MemoryDisk::sample()
        .with_link("/home/user/project/db", "migrations")
        .with_file("/home/user/project/ship.sh", "git push");
    let config = json!({ list: [{ "name": "rule", "pattern": pattern, "action": "confirm" }] });
    Aegis::default()
        .with_config(&config, "/home/user/project")
        .judge(call, &World::new(disk, "/home/user", "/home/user/project"))
}

#[test]
fn a_command_rule_sees_the_text_and_each_lowered_command() {
    for (pattern, command, stops) in [
        ("^git push", "cd src && /usr/bin/git -C . pu''sh", true),
        ("git push", "echo GIT PUSH", true),
        ("git push", "bash ship.sh", false),
        (r"(?<!dry-)run\b", "tool --dry-run", false),
        (r"(\w+) \1", "echo echo", true),
        ("rsync(?!.*--dry-run)", "rsync --dry-run a b", false),
        ("[;&&|]", "a & b", true),
    ] {
        assert_eq!(
            judge("commands", pattern, &ToolCall::shell(command)).decision() == Decision::Confirm,
            stops,
            "{pattern} on {command}"
        );
    }
}

#[test]
fn a_path_rule_sees_the_file_that_is_written() {
    for (pattern, call, stops) in [
        ("^migrations/", ToolCall::write("db/1.sql", ""), true),
        (r"^\.\./other/", ToolCall::write("~/other/a", ""), true),
        ("never", ToolCall::write("~/project/.pi/aegis.json", ""), true),
        ("^migrations/", ToolCall::read("migrations/1.sql"), false),
        ("^migrations/", ToolCall::shell("touch migrations/1.sql"), false),
    ] {
        assert_eq!(judge("paths", pattern, &call).decision() == Decision::Confirm, stops, "{pattern} on {call:?}");
    }
}

#[test]
fn a_slow_pattern_blocks_and_is_named() {
    let call = ToolCall::shell("a".repeat(60) + "!");
    insta::assert_snapshot!(judge("rules", "^(a+)+$", &call));
    assert_eq!(judge("rules", "^(a+)+$", &call).decision(), Decision::Block);
}

#[test]
fn bad_rules_warn_and_the_others_apply() {
    let rules = json!([
        { "name": "open", "pattern": "make(", "action": "block" },
        { "name": "deny", "pattern": "make", "action": "deny" },
        { "name": " ", "pattern": "make", "action": "block" },
        "make",
        { "name": "good", "pattern": " make ", "action": "confirm" },
    ]);
    let guard = Aegis::default().with_config(&json!({ "commands": rules, "paths": "none", "command": [] }), "/");
    insta::assert_snapshot!(format!(
        "{}\n\n{}",
        guard.warnings().join("\n"),
        guard.judge(&ToolCall::shell("make"), &World::sample())
    ));
}
