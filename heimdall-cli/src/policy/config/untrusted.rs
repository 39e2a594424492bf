//! What a project's config may do before the person trusts it: tighten, and nothing else.

use heimdall_guard_core::{Decision, World, path};
use heimdall_guard_permissive::Preset;
use heimdall_guard_sandbox::{Entries, Entry, Mode, Network, Sandbox};
use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::Config;
use super::settings::LogLevel;
use crate::policy::guards;

#[derive(Default)]
pub(super) struct Sorted {
    /// Settings to merge.
    pub(super) kept: Value,
    /// Path entries, which are laid over the policy instead, since merging one could replace a stricter one.
    pub(super) restrictions: Vec<(String, Entry)>,
    /// Each setting that would loosen, as `key: value`.
    pub(super) loosening: Vec<String>,
}

pub(super) fn sort(project: &Value, config: &Config, world: &World) -> Sorted {
    let mut sorted = Sorted::default();
    sorted.kept = sorted.keep(project, &mut Vec::new(), config, world).unwrap_or_else(|| json!({}));
    sorted
}

impl Sorted {
    fn keep<'v>(&mut self, value: &'v Value, keys: &mut Vec<&'v str>, config: &Config, world: &World) -> Option<Value> {
        match (keys.as_slice(), value) {
            (["sandbox", "paths"], Value::Object(paths)) => self.restrict(paths, config, world),
            // Lists would take the place of "none", and a secret's entry is nothing without its hosts.
            (["sandbox", "network"], Value::Object(_)) if config.settings.sandbox.network == Network::None => {
                self.loosening.push(format!("sandbox.network: {value}"));
            }
            (["sandbox", "secrets", name], _) => self.loosening.push(format!("sandbox.secrets.{name}: {value}")),
            (_, Value::Object(object)) => {
                let kept = object.iter().filter_map(|(key, value)| {
                    keys.push(key);
                    let kept = self.keep(value, keys, config, world);
                    keys.pop();
                    Some((key.clone(), kept?))
                });
                return Some(Value::Object(kept.collect()));
            }
            (keys, _) if tightens(keys, value, config) => return Some(value.clone()),
            (keys, _) => self.loosening.push(format!("{}: {value}", keys.join("."))),
        }
        None
    }

    fn restrict(&mut self, paths: &Map<String, Value>, config: &Config, world: &World) {
        let mut sandbox = Sandbox::new(config.settings.sandbox.clone(), world).ok();
        for (key, entries) in paths {
            // The file has been checked, so its entries can be read.
            for entry in Entries::deserialize(entries).into_iter().flat_map(|entries| entries.0) {
                let tightens =
                    sandbox.as_mut().is_some_and(|sandbox| matches!(sandbox.tighten(key, &entry, world), Ok(true)));
                if !tightens || widens_the_boundary(key, &entry, world) {
                    self.loosening.push(format!("sandbox.paths.{key}: {}", json!(entry)));
                }
                if tightens {
                    self.restrictions.push((key.clone(), entry));
                }
            }
        }
    }
}

/// With trust, a path that is only kept read-only is also opened to file tools.
fn widens_the_boundary(key: &str, entry: &Entry, world: &World) -> bool {
    let written = entry.path.as_deref().unwrap_or(key);
    let is_inside =
        !written.contains('$') && path::covers(world.workspace(), &world.absolute(written, world.workspace()));
    entry.mode != Mode::Deny && entry.content.is_none() && !is_inside
}

/// A setting that changes nothing counts as tightening. Any that is not listed here does not.
fn tightens(keys: &[&str], value: &Value, config: &Config) -> bool {
    let now = &config.settings;
    match (keys, value) {
        (["exceptions"], Value::Array(exceptions)) => exceptions.is_empty(),
        (["$schema"], _) | (["disabled" | "exceptions"], Value::Null) | (["sandbox", "env", "set", _], Value::Null) => {
            true
        }
        (["commandPolicies" | "protectedBranches"] | ["sandbox", "env", "deny"], Value::Array(_)) => true,
        (["disabled"], Value::Array(guards)) => {
            guards.iter().all(|guard| Deserialize::deserialize(guard).is_ok_and(|guard| !now.is_on(guard)))
        }
        (["preset"], _) => Preset::deserialize(value).is_ok_and(|preset| preset >= now.preset),
        (["log"], _) => LogLevel::deserialize(value).is_ok_and(|level| level >= now.log),
        (["rules", id], _) => {
            let current = now.rules.get(*id).copied().or_else(|| guards::own_decision(id, &config.packs));
            Decision::deserialize(value).is_ok_and(|decision| current.is_some_and(|current| decision >= current))
        }
        (["sandbox", "enabled" | "execGate" | "required" | "userNamespace"], Value::Bool(true)) => true,
        (["undo", "enabled"], Value::Bool(true)) => true,
        (["sandbox", "nesting"], Value::Bool(false)) => true,
        (["sandbox", "network"], _) => value == "none" || now.sandbox.network == Network::Host,
        (["sandbox", "network", "deny"], Value::Array(_)) => true,
        (["sandbox", "network", "allow"], _) => now.sandbox.network == Network::Host,
        (["sandbox", "network", "otherwise"], _) => Decision::deserialize(value)
            .is_ok_and(|decision| now.sandbox.network.rules().is_none_or(|rules| decision >= rules.for_unlisted())),
        (["sandbox", "unixSockets"], _) => value == "own",
        (["sandbox", "env", "allow"], _) => now.sandbox.env.allow.is_none(),
        _ => false,
    }
}
