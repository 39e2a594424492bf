//! Which commands a policy meets.

#![allow(clippy::unwrap_used, reason = "a test that cannot set itself up has failed")]

use heimdall_guard_command_policy::{CommandPolicy, Policy, Prefix};
use heimdall_guard_core::{Decision, Guard, ToolCall, Verdict, World};

fn prefix(words: &[&str]) -> Result<Prefix, &'static str> {
    words.iter().map(|word| word.to_string()).collect::<Vec<_>>().try_into()
}

fn judge(command: &str) -> Verdict {
    let policy = |name: &str, words| Policy {
        name: name.into(),
        blocked: prefix(words).unwrap(),
        message: format!("See {name}."),
    };
    let policies = vec![
        policy("publish", &["npm publish"]),
        policy("force", &["git", "push", "--no-verify"]),
        policy("install", &["pnpm", "install"]),
        policy("second", &["npm", "publish", "x"]),
    ];
    CommandPolicy::new(policies).judge(&ToolCall::shell(command), &World::sample())
}

#[test]
fn every_lowered_command_is_met() {
    for command in [
        "true &\n! npm publish",
        "if a; then echo \"$(npm publish)\"; fi",
        "sudo -u bob timeout 9 env A=1 nohup /usr/bin/npm publish",
        "echo publish | xargs npm",
        "bash -lc 'eval \"npm publish\"'",
        "sh <<E\nnpm publish\nE",
        "npm --registry https://example.com publish",
        "git -C . push --no-verify origin x",
        "echo ${}; npm publish",
    ] {
        assert_eq!(judge(command).decision(), Decision::Block, "{command}");
    }
}

#[test]
fn near_misses_are_allowed() {
    for command in [
        "npm\npublish",
        "npm run publish",
        "npm Publish",
        "pnpm publish",
        "pnpm update",
        "git push origin x",
        "ssh ci npm publish",
    ] {
        assert_eq!(judge(command).decision(), Decision::Allow, "{command}");
    }
}

#[test]
fn the_first_policy_gives_the_reason() {
    insta::assert_snapshot!(judge("npm publish x"));
}

#[test]
fn a_policy_that_would_block_everything_is_refused() {
    assert!(prefix(&[]).is_err() && prefix(&[" ", "a"]).is_err());
}
