//! The keys of `config.json` and `heimdall.json`.

use std::borrow::Cow;
use std::collections::BTreeMap;

use heimdall_guard_command_policy::Policy;
use heimdall_guard_core::{Decision, World, path};
use heimdall_guard_permissive::Preset;
use heimdall_guard_sandbox::{PathError, Sandbox};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::OwnPack;
use super::json::{ConfigError, JsonFile, did_you_mean};
use crate::policy::exceptions::Exception;
use crate::policy::guards::{self, GuardId};

/// Heimdall's config. Every key is optional.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub(crate) struct Settings {
    /// For editors.
    #[serde(rename = "$schema", skip_serializing_if = "Option::is_none")]
    schema: Option<String>,
    /// How much the `permissive` guard stops.
    pub(crate) preset: Preset,
    /// Guards to turn off.
    pub(crate) disabled: Vec<GuardId>,
    /// Branches or globs to protect besides `main`, `master` and the remote's default branch.
    pub(crate) protected_branches: Vec<String>,
    /// Another decision for a rule, by its id.
    pub(crate) rules: BTreeMap<String, Decision>,
    /// Rules that are lifted for one command, path or tool.
    pub(crate) exceptions: Vec<Exception>,
    /// Commands that the agent may not run.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) command_policies: Vec<Policy>,
    /// Which verdicts are logged.
    pub(crate) log: LogLevel,
    pub(crate) sandbox: heimdall_guard_sandbox::Config,
    pub(crate) undo: heimdall_guard_undo::Config,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
pub(crate) enum LogLevel {
    Off,
    /// Every confirm and block.
    #[default]
    Stopped,
    All,
}

impl Settings {
    /// Checks one file on its own, so that an error can name its line.
    pub(super) fn check(file: &JsonFile, own_packs: &[OwnPack], world: &World) -> Result<Self, ConfigError> {
        let settings: Self = file.parse_as(&without_resets(&file.value))?;
        let check_rule = |id: &str, keys: &[&str]| {
            if guards::is_liftable(id, own_packs) {
                return Ok(());
            }
            let hint = did_you_mean(id, guards::liftable_rules(own_packs).map(|(known, _)| known));
            Err(file.error(keys, format!("no rule that can be overridden has this id{hint}")))
        };
        settings.rules.keys().try_for_each(|id| check_rule(id, &["rules", id]))?;
        for (index, exception) in settings.exceptions.iter().enumerate() {
            let index = index.to_string();
            check_rule(&exception.rule, &["exceptions", &index, "rule"])?;
            exception.check(own_packs).map_err(|problem| file.error(&["exceptions", &index], problem))?;
        }
        if file.value.get("sandbox").is_none() {
            return Ok(settings);
        }
        match Sandbox::new(settings.sandbox.clone(), world) {
            Ok(_) => Ok(settings),
            Err(ref error @ PathError::Unset { ref path, .. }) => Err(file.error(&["sandbox", "paths", path], error)),
            Err(error) => Err(file.error(&["sandbox", "bindRoot"], error)),
        }
    }

    pub(crate) fn is_on(&self, guard: GuardId) -> bool {
        !self.disabled.contains(&guard)
    }
}

/// `null` takes a setting back to its default. Only `sandbox.env.deny` and the variables of `sandbox.env.set` give it a
/// meaning of their own.
pub(crate) fn without_resets(settings: &Value) -> Cow<'_, Value> {
    let mut settings = Cow::Borrowed(settings);
    for (object, kept) in [
        ("", ""),
        ("/undo", ""),
        ("/sandbox", ""),
        ("/sandbox/network", ""),
        ("/sandbox/secrets", ""),
        ("/sandbox/env", "deny"),
    ] {
        let has_null =
            settings.pointer(object).and_then(Value::as_object).is_some_and(|keys| keys.values().any(Value::is_null));
        if has_null && let Some(Value::Object(keys)) = settings.to_mut().pointer_mut(object) {
            keys.retain(|key, value| !value.is_null() || key == kept);
        }
    }
    settings
}

/// Makes the relative paths in a file above the workspace start at that file's own project.
pub(super) fn rebase(settings: &mut Value, folder: &str) {
    let rebased =
        |written: &str| if written.starts_with(['~', '$']) { written.into() } else { path::join(folder, written) };
    let exceptions = settings.get_mut("exceptions").and_then(Value::as_array_mut).into_iter().flatten();
    for path in exceptions.filter_map(|exception| exception.get_mut("path")) {
        *path = path.as_str().map(rebased).into();
    }
    let Some(paths) = settings.pointer_mut("/sandbox/paths").and_then(Value::as_object_mut) else { return };
    for (key, mut entries) in std::mem::take(paths) {
        let each = match &mut entries {
            Value::Array(entries) => entries.as_mut_slice(),
            entry => std::slice::from_mut(entry),
        };
        for path in each.iter_mut().filter_map(|entry| entry.get_mut("path")) {
            *path = path.as_str().map(rebased).into();
        }
        paths.insert(rebased(&key), entries);
    }
}

#[cfg(test)]
mod tests {
    /// `UPDATE=1 cargo test` rewrites the file.
    #[test]
    fn the_schema_is_current() {
        let schema = serde_json::to_string_pretty(&schemars::schema_for!(super::Settings)).unwrap() + "\n";
        if std::env::var_os("UPDATE").is_some() {
            std::fs::write(concat!(env!("CARGO_MANIFEST_DIR"), "/config.schema.json"), &schema).unwrap();
        } else {
            assert_eq!(schema, crate::SCHEMA, "run the tests with UPDATE=1");
        }
    }
}
