//! The list of guards, and of the rules that they have.

use heimdall_guard_command_policy::CommandPolicy;
use heimdall_guard_core::pack::{Pack, RuleInfo};
use heimdall_guard_core::{ANALYSIS, ANALYSIS_RULES, Aggregator, Call, Decision, Finding, Guard};
use heimdall_guard_dir_permission::DirPermission;
use heimdall_guard_env_protect::EnvProtect;
use heimdall_guard_kubectl::Kubectl;
use heimdall_guard_permissive::{Permissive, Preset};
use heimdall_guard_sandbox::{
    LOGIN_RULE, OUTSIDE_RULE, PROTECTED_RULE, REAL_LOGIN_RULE, SOCKET_RULE, Sandbox, UNLISTED_HOST_RULE,
};
use heimdall_guard_secret::Secret;
use heimdall_guard_sops::Sops;
use serde::{Deserialize, Serialize};

use super::config::{Config, ConfigError, OwnPack};
use super::self_protection;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case")]
pub(crate) enum GuardId {
    /// It is accepted, as in pi-heimdall, but stays on.
    SandboxGuard,
    SecretGuard,
    EnvProtect,
    KubectlSecretGuard,
    SopsSecretGuard,
    CommandPolicyGuard,
    DirPermission,
    Aegis,
    Permissive,
}

/// The guards that are on, in the order in which they judge, and without the exceptions.
pub(super) fn assemble(
    config: &Config,
    sandbox: Option<&Sandbox>,
    boundary: &DirPermission,
    secrets: &[(String, String)],
) -> Aggregator {
    let settings = &config.settings;
    let mut guards = Aggregator::default().overriding(settings.rules.clone());
    if !config.errors.is_empty() {
        guards.push(BrokenConfig(config.errors.clone()));
    }
    guards.push(&self_protection::PACK);
    if let Some(sandbox) = sandbox {
        guards.push(sandbox.clone());
    }
    let on = |guard| settings.is_on(guard);
    guards.push_if(on(GuardId::SecretGuard), || {
        Secret::new(config.secret_names.iter().cloned()).knowing(secrets.iter().map(|(_, value)| value.clone()))
    });
    guards.push_if(on(GuardId::EnvProtect), || EnvProtect);
    guards.push_if(on(GuardId::KubectlSecretGuard), || Kubectl);
    guards.push_if(on(GuardId::SopsSecretGuard), || Sops);
    guards.push_if(on(GuardId::CommandPolicyGuard), || CommandPolicy::new(settings.command_policies.clone()));
    guards.push_if(on(GuardId::DirPermission), || boundary.clone());
    guards.push_if(on(GuardId::Aegis), || config.aegis());
    guards.push_if(on(GuardId::Permissive), || {
        Permissive::new(settings.preset).with_rules_named(settings.rules.keys().map(String::as_str))
    });
    config.packs.iter().for_each(|own| guards.push(own.pack));
    guards
}

pub(crate) fn rules_in_packs(own_packs: &[OwnPack]) -> impl Iterator<Item = &'static RuleInfo> {
    let by_default = assemble(&Config::default(), None, &DirPermission::new(Default::default()), &[]).packs();
    by_default.into_iter().chain(Preset::all_packs()).chain(own_packs.iter().map(|own| own.pack)).flat_map(Pack::rules)
}

/// Each rule that the config may lift, whether or not its guard is on, with its own decision.
pub(crate) fn liftable_rules(own_packs: &[OwnPack]) -> impl Iterator<Item = (&'static str, Decision)> {
    let in_packs = rules_in_packs(own_packs).map(|rule| (rule.id.as_str(), rule.decision));
    let asking = ANALYSIS_RULES.into_iter().chain(heimdall_guard_secret::ASKING_RULES).chain([
        heimdall_guard_dir_permission::RULE,
        heimdall_guard_env_protect::WIDE_READ_RULE,
        heimdall_guard_undo::RULE,
        crate::enforce::OTHERS_UNDO_RULE,
        OUTSIDE_RULE,
        PROTECTED_RULE,
        SOCKET_RULE,
        UNLISTED_HOST_RULE,
        LOGIN_RULE,
        REAL_LOGIN_RULE,
    ]);
    let blocking = heimdall_guard_secret::RULES.into_iter().chain(heimdall_guard_sandbox::BLOCKING_RULES);
    let in_code = asking.map(|id| (id, Decision::Confirm)).chain(blocking.map(|id| (id, Decision::Block)));
    in_code.chain(in_packs).filter(|(id, _)| !self_protection::is_fixed(id))
}

/// Each hook asks this of each id in the config, so it decodes no pack beyond the one that has the rule.
pub(crate) fn is_liftable(id: &str, own_packs: &[OwnPack]) -> bool {
    is_named_in_config(id) || liftable_rules(own_packs).any(|(known, _)| known == id)
}

/// Such a rule is in a config file, which need not have been read yet.
fn is_named_in_config(id: &str) -> bool {
    id.starts_with("aegis.") || id.starts_with("policy.")
}

/// The strictest that a rule decides by itself, or `None` if the config may not lift a rule of this id.
pub(crate) fn own_decision(id: &str, own_packs: &[OwnPack]) -> Option<Decision> {
    if is_named_in_config(id) {
        return Some(Decision::Block);
    }
    liftable_rules(own_packs).filter(|(known, _)| *known == id).map(|(_, decision)| decision).max()
}

struct BrokenConfig(Vec<ConfigError>);

impl Guard for BrokenConfig {
    fn id(&self) -> &'static str {
        "config"
    }

    fn check(&self, _: &Call<'_>) -> Vec<Finding> {
        let instead = "Every call is blocked until the person mends it. Tell them what it says.";
        let finding = |error| {
            Finding::new(ANALYSIS, "config.invalid", Decision::Block, format!("The config is broken: {error}"), instead)
        };
        self.0.iter().map(finding).collect()
    }
}
