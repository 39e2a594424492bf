//! Reads and merges the user's and the project's config files.

mod json;
mod settings;
mod trust;
mod untrusted;

use std::collections::BTreeSet;
use std::io;

use heimdall_guard_core::World;
use heimdall_guard_sandbox::Entry;
use serde::Deserialize;
use serde_json::{Value, json};

pub use self::json::ConfigError;
use self::json::JsonFile;
pub(crate) use self::settings::{GuardId, Settings};
pub(crate) use self::trust::TrustStore;
use crate::project::{Kind, Place, Project};

/// The config that applies in one project.
#[derive(Debug, Default)]
pub struct Config {
    pub(crate) settings: Settings,
    pub(crate) restrictions: Vec<(String, Entry)>,
    pub(crate) boundary: heimdall_guard_dir_permission::Config,
    /// Each `aegis.json`, with the folder that its paths start at.
    pub(crate) aegis: Vec<(JsonFile, String)>,
    /// The variables that `.env.json` names.
    pub secret_names: Vec<String>,
    /// The files of settings, in the order in which they are merged.
    pub layers: Vec<Layer>,
    /// The other files that were read.
    pub other_files: Vec<String>,
    /// While there are any, every call is blocked.
    pub errors: Vec<ConfigError>,
    pub(crate) warnings: Vec<String>,
    project: String,
}

/// One file of settings.
#[derive(Debug)]
#[non_exhaustive]
pub struct Layer {
    /// Its path.
    pub file: String,
    /// What it sets, without what is ignored.
    pub applied: Value,
    /// The settings of a project that need the person's trust, as `key: value`.
    pub loosening: Vec<String>,
    /// Whether they apply.
    pub trusted: bool,
    hash: Option<String>,
}

impl Config {
    pub(crate) fn load(project: &Project, world: &World) -> Self {
        let mut config = Self { project: project.identity.clone(), ..Self::default() };
        let mut merged = json!({});
        for place in &project.places {
            match (config.add(place, &mut merged, world), place.kind) {
                (Ok(()), _) => {}
                // The users of these two are promised that a mistake never stops the agent.
                (Err(error), Kind::Aegis | Kind::DirPermission) => config.warnings.push(format!("skipped {error}")),
                (Err(error), _) => config.errors.push(error),
            }
        }
        config
    }

    fn add(&mut self, place: &Place, merged: &mut Value, world: &World) -> Result<(), ConfigError> {
        let Some(file) = JsonFile::read(&place.file, world)? else { return Ok(()) };
        match place.kind {
            Kind::Settings => return self.add_settings(&file, place.folder.as_deref(), merged, world),
            Kind::Aegis => self.aegis.push((file, place.folder.clone().unwrap_or_default())),
            Kind::DirPermission => self.add_boundary(file),
            Kind::SecretNames => {
                let names = file.parse::<serde_json::Map<_, _>>()?.into_iter().map(|(name, _)| name);
                self.secret_names.extend(names.filter(|name| !name.is_empty() && name != "sops"));
            }
        }
        self.other_files.push(place.file.clone());
        Ok(())
    }

    /// Each key is read alone, so a bad icon does not open the tools that the file gates.
    fn add_boundary(&mut self, mut file: JsonFile) {
        let whole = file.value.take();
        let parts = whole.as_object().map(|keys| {
            keys.iter().filter(|(key, _)| *key != "$schema").map(|(key, value)| json!({ key: value })).collect()
        });
        for part in parts.unwrap_or_else(|| vec![whole]) {
            file.value = part;
            match file.parse() {
                Ok(part) => self.boundary = std::mem::take(&mut self.boundary).merged_with(part),
                Err(error) => self.warnings.push(format!("skipped {error}")),
            }
        }
    }

    fn add_settings(
        &mut self,
        file: &JsonFile,
        project: Option<&str>,
        merged: &mut Value,
        world: &World,
    ) -> Result<(), ConfigError> {
        Settings::check(file, world)?;
        let mut layer = Layer {
            file: file.file.clone(),
            applied: file.value.clone(),
            loosening: Vec::new(),
            trusted: true,
            hash: None,
        };
        let mut to_merge = None;
        if let Some(folder) = project {
            if layer.applied.pointer("/sandbox/required").is_some_and(|required| required != true) {
                layer
                    .applied
                    .get_mut("sandbox")
                    .and_then(Value::as_object_mut)
                    .map(|sandbox| sandbox.shift_remove("required"));
                self.warnings.push(format!(
                    "{}: `sandbox.required` is ignored: only the user's config may turn it off",
                    file.file
                ));
            }
            if folder != world.workspace() {
                settings::rebase(&mut layer.applied, folder);
            }
            let sorted = untrusted::sort(&layer.applied, &self.settings, world);
            layer.hash = (!sorted.loosening.is_empty()).then(|| trust::hash(&file.value));
            layer.trusted = layer
                .hash
                .as_ref()
                .map_or(Ok(false), |hash| Ok(TrustStore::read(world)?.trusts(&self.project, hash)))?;
            layer.loosening = sorted.loosening;
            if !layer.trusted {
                layer.applied = sorted.kept.clone();
                for (key, entry) in sorted.restrictions {
                    json::merge(&mut layer.applied, json!({ "sandbox": { "paths": { &key: [entry] } } }));
                    self.restrictions.push((key, entry));
                }
                to_merge = Some(sorted.kept);
            }
        }
        if !layer.trusted && !layer.loosening.is_empty() {
            let ignored = layer.loosening.join("; ");
            self.warnings.push(format!(
                "{} is not trusted, so this is ignored: {ignored}. Run `heimdall trust` to apply it",
                file.file
            ));
        }
        json::merge(merged, to_merge.unwrap_or_else(|| layer.applied.clone()));
        self.settings = Settings::deserialize(&*merged).map_err(|error| ConfigError::new(&file.file, error))?;
        if !self.settings.is_on(GuardId::SandboxGuard) && layer.applied.get("disabled").is_some() {
            self.warnings
                .push(format!("{}: `disabled` cannot turn `sandbox-guard` off. See `sandbox.enabled`", file.file));
        }
        self.layers.push(layer);
        Ok(())
    }

    /// Trusts the project's files as they were read, or with `trusted` false, none of them.
    pub fn set_trust(&self, trusted: bool, world: &World) -> io::Result<()> {
        let hashes: BTreeSet<_> =
            self.layers.iter().filter_map(|layer| layer.hash.clone()).filter(|_| trusted).collect();
        TrustStore::pin(world, &self.project, hashes)
    }
}
