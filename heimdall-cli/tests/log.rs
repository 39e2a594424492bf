//! The log of verdicts.

#![allow(clippy::unwrap_used, reason = "a test that cannot set itself up has failed")]

mod support;

use std::io::{BufRead, BufReader};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::process::Stdio;

use serde_json::{Value, json};
use support::{HEIMDALL, Home, Ran};

const LOG: &str = "~/.local/state/heimdall/log.jsonl";

fn hook(home: &Home, command: &str) -> Ran {
    home.heimdall(&["hook", "claude"], home.claude_event("Bash", &json!({ "command": command })))
}

fn logged(home: &Home, filter: &[&str]) -> Vec<Value> {
    home.heimdall(&[&["log", "--json"], filter].concat(), "")
        .out
        .lines()
        .map(|line| serde_json::from_str(line).unwrap())
        .collect()
}

#[test]
fn stopped_calls_are_logged_privately_and_redacted() {
    let home = Home::new();
    ["ls", "git reset --hard # not-a-real-token", "sops -d \u{1b}[2J"]
        .iter()
        .for_each(|command| _ = hook(&home, command));
    let entries = logged(&home, &[]);
    assert_eq!(
        entries.iter().map(|entry| &entry["input"]["command"]).collect::<Vec<_>>(),
        ["git reset --hard # [REDACTED]", "sops -d \u{1b}[2J"]
    );
    assert_eq!((&entries[0]["host"], &entries[0]["findings"][0]["rule"]), (&json!("claude"), &json!("git.reset-hard")));
    assert_eq!(std::fs::metadata(home.path(LOG)).unwrap().permissions().mode() & 0o777, 0o600);
    assert!(!home.heimdall(&["log"], "").out.contains('\u{1b}'));
    let filters: [&[&str]; 6] = [
        &["--decision", "block"],
        &["--rule", "git."],
        &["-n", "1"],
        &["--host", "codex"],
        &["--since", "1h"],
        &["--since", "2999-01-01"],
    ];
    assert_eq!(filters.map(|filter| logged(&home, filter).len()), [1, 1, 1, 0, 2, 0]);
    assert_eq!(home.check(&format!(": > {LOG}")), "block");

    home.write("~/.config/heimdall/config.json", r#"{"log": "all"}"#);
    home.write(".pi/heimdall.json", r#"{"log": "off"}"#);
    hook(&home, "ls");
    let last = logged(&home, &[]).pop().unwrap();
    assert!(last["decision"] == "allow" && last["policy"] != entries[0]["policy"]);
}

#[test]
fn concurrent_hooks_lose_no_line_even_as_the_log_rolls_over() {
    let home = Home::new();
    home.write(LOG, "x".repeat((16 << 20) - 5_000));
    std::thread::scope(|scope| {
        let home = &home;
        (0..64).for_each(|number| _ = scope.spawn(move || hook(home, &format!("sops -d {number}"))));
    });
    assert_eq!(logged(&home, &[]).len(), 64);
    assert!(home.heimdall(&["log"], "").err.contains("could not be read: 1"));
    assert!(home.read(LOG).len() < 1 << 20);
}

#[test]
fn a_full_disk_changes_no_verdict() {
    let home = Home::new();
    home.write("~/.local/state/heimdall/other", "");
    symlink("/dev/full", home.path(LOG)).unwrap();
    let ran = hook(&home, "git reset --hard");
    assert!(ran.code == 0 && ran.out.contains("\"ask\"") && ran.err.is_empty(), "{ran:?}");
}

#[test]
fn a_log_of_version_1_opens_and_can_be_followed() {
    let home = Home::new();
    home.write(LOG, std::fs::read(support::fixture("stored/log-1.jsonl")).unwrap());
    let mut follower = home.command(HEIMDALL).args(["log", "--follow"]).stdout(Stdio::piped()).spawn().unwrap();
    let mut lines = BufReader::new(follower.stdout.take().unwrap()).lines().map(Result::unwrap);
    assert_eq!(
        lines.next().unwrap(),
        "2027-01-02T10:00:00.000Z  confirm (declined)  claude  /home/user/project  git.reset-hard"
    );
    hook(&home, "sops -d a");
    assert_eq!(lines.nth(2).unwrap(), "    bash> sops -d a");
    follower.kill().and_then(|()| follower.wait()).unwrap();
}
