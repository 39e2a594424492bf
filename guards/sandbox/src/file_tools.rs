//! File tools run outside the sandbox, so they are held to its policy by a verdict.

use heimdall_guard_core::{Call, Class, Decision, FileEffect, Finding, Guard, Step, Subject, World, path};

use crate::{Mode, Origin, Rule, Sandbox};

/// The guard's id.
pub const ID: &str = "sandbox-guard";
/// The rule that asks about a path which the person could grant.
pub const OUTSIDE_RULE: &str = "sandbox.outside";
/// The rule that asks before a command changes a protected file, or loses a secret in a dotenv file.
pub const PROTECTED_RULE: &str = "sandbox.protected";
/// The rule that asks before a command connects to a Unix socket of the host.
pub const SOCKET_RULE: &str = "sandbox.socket";
/// The rule under which a command can be given the real values of a dotenv file.
pub const REAL_VALUES_RULE: &str = "sandbox.real-values";
/// The rules that block.
pub const BLOCKING_RULES: [&str; 5] = [STAND_IN, DENIED, READ_ONLY, UNCOVERED, crate::network::DENIED_HOST_RULE];

const STAND_IN: &str = "sandbox.stand-in";
const DENIED: &str = "sandbox.denied";
const READ_ONLY: &str = "sandbox.read-only";
const UNCOVERED: &str = "sandbox.uncovered";

impl Sandbox {
    fn objection(&self, file: &FileEffect<'_>, world: &World) -> Option<Finding> {
        let finding =
            |rule, decision, reason: &str, instead| Some(Finding::new(self.id(), rule, decision, reason, instead));
        let block = |rule, reason: &str| {
            finding(rule, Decision::Block, reason, "Work without it, or ask the person for what you need from it.")
        };
        let writes = file.access.changes();
        let opens = |granted: &str, rule: &Rule| {
            path::covers(granted, file.real)
                && path::covers(&rule.path, granted)
                && rule.yields_to_grant(granted, world)
        };
        match self.policy(world).rule_for(file.real) {
            Some(Rule { content: Some(_), .. }) => block(STAND_IN, "The sandbox hides this file behind a stand-in."),
            Some(rule @ Rule { mode: Mode::Deny, .. }) if self.granted.iter().any(|granted| opens(granted, rule)) => {
                None
            }
            Some(Rule { mode: Mode::Deny, path, .. }) => {
                block(DENIED, &format!("The sandbox denies {path}: it may be neither read nor written."))
            }
            Some(Rule { mode, .. }) if *mode == Mode::Write || !writes => None,
            Some(Rule { origin: Origin::Config, path, .. }) => {
                block(READ_ONLY, &format!("The sandbox's config leaves {path} without write mode."))
            }
            _ if writes && file.classes.has(Class::System) => {
                block(READ_ONLY, "A system folder has no write mode in the sandbox.")
            }
            None if self.bind_root.is_some() => {
                block(UNCOVERED, "No path rule covers this, and with `bindRoot` set none can be granted.")
            }
            _ if self.granted.iter().any(|granted| path::covers(granted, file.real)) => None,
            _ if (!writes && path::is_installed(file.real, world)) || world.is_in_own_worktree(file.real) => None,
            _ => {
                let reason =
                    format!("The sandbox has no {} mode for this path.", if writes { "write" } else { "read" });
                finding(
                    OUTSIDE_RULE,
                    Decision::Confirm,
                    &reason,
                    "Stay within the workspace, or ask the person to add the folder.",
                )
            }
        }
    }
}

impl Guard for Sandbox {
    fn id(&self) -> &'static str {
        ID
    }

    fn check(&self, call: &Call<'_>) -> Vec<Finding> {
        if call.input.files().is_empty() {
            return self.config.network.rules().map(|rules| rules.check(call)).unwrap_or_default();
        }
        if !self.config.enabled {
            return Vec::new();
        }
        let finding = |step: &Step<'_>| {
            let file = step.file()?;
            let mut finding = self.objection(file, call.world)?.at(step);
            if finding.rule == OUTSIDE_RULE {
                finding.subject = Subject::Place(file.real.into());
            }
            Some(finding)
        };
        call.steps.iter().filter_map(finding).collect()
    }
}
