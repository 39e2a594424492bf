//! Laws that hold for every command.

#![allow(clippy::unwrap_used, clippy::panic, clippy::indexing_slicing, reason = "test helpers")]

#[allow(dead_code, reason = "the oracle uses the rest")]
#[path = "oracle/spelling/mod.rs"]
mod spelling;

use heimdall_guard_core::{Aggregator, Decision, ToolCall, Verdict, World};
use heimdall_guard_env_protect::EnvProtect;
use heimdall_guard_kubectl::Kubectl;
use heimdall_guard_permissive::Permissive;
use heimdall_guard_sops::Sops;
use proptest::prelude::*;
use proptest::sample::select;

type AddGuard = fn(Aggregator) -> Aggregator;

const GUARDS: [AddGuard; 4] = [
    |guards| guards.with(EnvProtect),
    |guards| guards.with(Kubectl),
    |guards| guards.with(Sops),
    |guards| guards.with(Permissive::default()),
];

const WRAPPERS: &[&str] =
    &["", "env A=1", "nice -n 5", "timeout 5", "nohup", "command", "exec", "stdbuf -oL", "setsid", "time", "sudo"];

fn judge(guards: &[AddGuard], command: &str) -> Verdict {
    let guards = guards.iter().fold(Aggregator::default(), |guards, add| add(guards));
    guards.judge(&ToolCall::shell(command), &World::sample())
}

/// Two commands, so that more than one guard may object.
fn pairs() -> impl Strategy<Value = String> {
    (spelling::spellings(), spelling::spellings()).prop_map(|(one, other)| format!("({}\n)\n{}", one.text, other.text))
}

proptest! {
    #![proptest_config(spelling::config(256))]

    #[test]
    fn guard_order_is_irrelevant(command in pairs(), shuffled in Just(GUARDS.to_vec()).prop_shuffle()) {
        let outline = |guards| {
            let verdict = judge(guards, &command);
            let mut findings: Vec<_> = verdict.findings().iter().map(|finding| format!("{finding:?}")).collect();
            findings.sort();
            (verdict.decision(), findings)
        };
        prop_assert_eq!(outline(&GUARDS), outline(&shuffled));
    }

    #[test]
    fn the_joint_verdict_is_the_strictest_single_one(command in pairs()) {
        let strictest = GUARDS.iter().map(|guard| judge(&[*guard], &command).decision()).fold(Decision::Allow, Ord::max);
        prop_assert_eq!(judge(&GUARDS, &command).decision(), strictest);
    }

    #[test]
    fn a_local_wrapper_never_lowers_a_verdict(spelling in spelling::spellings(), wrapper in select(WRAPPERS)) {
        let in_a_shell = format!("bash -c {}", shell_words::quote(&spelling.text));
        let plain = shell_words::join(&spelling.argv);
        for (command, wrapped) in [(&spelling.text, &in_a_shell), (&plain, &plain)] {
            let wrapped = format!("{wrapper} {wrapped}");
            prop_assert!(judge(&GUARDS, &wrapped).decision() >= judge(&GUARDS, command).decision(), "{}", wrapped);
        }
    }
}
