//! Which values are secret in one project.

use std::fs::{self, File};
use std::hash::{BuildHasher, RandomState};
use std::io::{self, Write};
use std::os::unix::fs::OpenOptionsExt;

use heimdall_guard_core::path::SecretFile;
use heimdall_guard_core::secret_name::url_password;
use heimdall_guard_core::secret_value::is_random;
use heimdall_guard_core::{Call, Decision, Guard, StoodIn, Verdict, World, path, secret_file};
use heimdall_guard_env_protect::{WideReads, dotenv_files};
use heimdall_guard_secret::{Redactor, SameShape};

use super::Heimdall;
use super::config::Config;
use super::guards::GuardId;
use crate::state::State;
use crate::storage;

/// The variables that `.env.json` lists or the sandbox keeps back, with their values.
pub(super) fn variables(config: &Config, world: &World) -> Vec<(String, String)> {
    let listed = if config.settings.is_on(GuardId::SecretGuard) { config.secret_names.as_slice() } else { &[] };
    let sandbox = &config.settings.sandbox;
    let is_secret = |(name, value): &(&str, &str)| {
        listed.iter().any(|listed| listed == name)
            || sandbox.env.denies(name, value)
            || sandbox.secrets.contains_key(*name)
    };
    world.variables().filter(is_secret).map(|(name, value)| (name.to_owned(), value.to_owned())).collect()
}

/// A value that a file's template has too is there for all to see, unless it was generated.
fn values_in(file: &str, world: &World) -> Vec<String> {
    let text = world.read(file).ok().filter(|_| path::name(file) != ".env.json").unwrap_or_default();
    // A link may lead from a dotenv file's name to any other.
    let mut values = secret_file::values(&text, path::secret_file(path::name(file)).unwrap_or(SecretFile::Dotenv));
    if !values.iter().all(|value| is_random(value.as_bytes())) {
        let templates = ["example", "sample"].iter().filter_map(|ending| world.read(&format!("{file}.{ending}")).ok());
        let shown: Vec<_> = templates.flat_map(|template| secret_file::values(&template, SecretFile::Dotenv)).collect();
        values.retain(|value| is_random(value.as_bytes()) || !shown.contains(value));
    }
    values
}

/// Knows secrets only by their shape.
pub(crate) fn generic_redactor() -> Redactor {
    Redactor::new([""; 0])
}

/// Where the salt cannot be kept, stand-ins differ from one command to the next.
pub(crate) fn stand_ins(world: &World) -> SameShape {
    let state = State::of(world);
    let read = || fs::read(state.salt()).ok()?.try_into().ok();
    let make = || {
        let mut salt = [0; 32];
        salt.as_chunks_mut().0.iter_mut().for_each(|part| *part = RandomState::new().hash_one(()).to_ne_bytes());
        let keep = || {
            storage::make_private_folder(&state.folder)?;
            let _lock = storage::lock_folder(&state.folder)?;
            if read().is_none() {
                File::options()
                    .write(true)
                    .create(true)
                    .truncate(true)
                    .mode(0o600)
                    .open(state.salt())?
                    .write_all(&salt)?;
            }
            io::Result::Ok(read())
        };
        keep().ok().flatten().unwrap_or(salt)
    };
    SameShape::new(read().unwrap_or_else(make))
}

impl Heimdall {
    /// Judges a call whose output the model may be shown as it is.
    pub(crate) fn judge_unredacted(&self, lowered: &Call<'_>) -> Verdict {
        let verdict = self.guards().decide(lowered);
        if !self.is_on(GuardId::EnvProtect) || verdict.decision() == Decision::Block {
            return verdict;
        }
        self.with_findings(verdict, WideReads.check(lowered), lowered)
    }

    /// Whether there is any value that a redactor would know.
    pub(crate) fn has_secrets(&self, dotenv_files: &[String]) -> bool {
        self.is_on(GuardId::SecretGuard)
            && (!self.secrets.is_empty() || dotenv_files.iter().any(|file| !values_in(file, &self.world).is_empty()))
    }

    /// For each secret variable. The sandbox uses those of the ones that no config names.
    pub(crate) fn variable_stand_ins(&self, stand_ins: &SameShape) -> Vec<StoodIn> {
        let secrets = self.secrets.iter().map(|(name, value)| (name.as_str(), value.as_str()));
        let all: Vec<_> = self.world.variables().filter(|_| !self.secrets.is_empty()).chain(secrets.clone()).collect();
        let stood_in = |(name, real): (&str, &str)| StoodIn {
            name: name.into(),
            real: real.into(),
            stand_in: stand_ins.for_variable(name, real, &all),
        };
        secrets.map(stood_in).collect()
    }

    /// A redactor that knows the secret variables and the credentials in the given dotenv files, unless `secret-guard` is off.
    pub fn redactor_for(&self, dotenv_files: &[String]) -> Option<Redactor> {
        if !self.is_on(GuardId::SecretGuard) {
            return None;
        }
        let in_files = dotenv_files.iter().flat_map(|file| values_in(file, &self.world));
        let in_variables = self.secrets.iter().flat_map(|(_, value)| [Some(value.as_str()), url_password(value)]);
        Some(Redactor::new(in_variables.flatten().map(String::from).chain(in_files)))
    }

    /// A redactor for the workspace's own dotenv files, unless `secret-guard` is off.
    pub fn redactor(&self) -> Option<Redactor> {
        self.redactor_for(&dotenv_files(&self.world))
    }

    /// For text that is stored or shown outside a command's output, which is redacted even with `secret-guard` off.
    pub fn redactor_or_generic(&self) -> Redactor {
        self.redactor().unwrap_or_else(generic_redactor)
    }

    /// One such text, without the secrets in it.
    pub fn redact(&self, text: &str) -> String {
        self.redactor_or_generic().redact(text)
    }
}
