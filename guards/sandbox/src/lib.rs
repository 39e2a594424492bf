//! One policy for paths. File tools are judged against it, and shell commands are confined by it.
//!
//! ```
//! use heimdall_guard_core::{Decision, Guard, ToolCall, World};
//! use heimdall_guard_sandbox::{Config, Sandbox};
//!
//! let world = World::sample();
//! let guard = Sandbox::new(Config::default(), &world)?;
//! assert_eq!(guard.judge(&ToolCall::read("~/.aws/credentials"), &world).decision(), Decision::Block);
//! assert_eq!(guard.judge(&ToolCall::write("src/new.py", ""), &world).decision(), Decision::Allow);
//! # Ok::<(), heimdall_guard_sandbox::PathError>(())
//! ```

mod config;
#[cfg_attr(not(all(target_os = "linux", feature = "tls")), allow(dead_code, reason = "it is for ending TLS"))]
mod conversation;
mod defaults;
mod environment;
mod file_tools;
#[cfg_attr(not(all(target_os = "linux", feature = "tls")), allow(dead_code, reason = "much of it is for the broker"))]
mod lending;
#[cfg_attr(not(target_os = "linux"), allow(dead_code, reason = "much of it is for the supervisor"))]
mod memory;
mod network;
mod path_rules;
#[cfg_attr(not(target_os = "linux"), allow(dead_code, reason = "much of a plan is for the supervisor"))]
mod plan;
#[cfg_attr(target_os = "linux", path = "linux/mod.rs")]
#[cfg_attr(not(target_os = "linux"), path = "unsupported.rs")]
mod platform;
#[cfg_attr(not(target_os = "linux"), allow(dead_code, reason = "much of it is for the broker"))]
mod proxy;
mod running;
#[cfg_attr(all(target_os = "linux", feature = "tls"), path = "tls/mod.rs")]
#[cfg_attr(not(all(target_os = "linux", feature = "tls")), path = "without_tls.rs")]
mod tls;

use std::sync::OnceLock;

use heimdall_guard_core::{World, path};

pub use self::config::{Config, Entries, Entry, Environment, Mode, Owners, UnixSockets};
pub use self::file_tools::{BLOCKING_RULES, ID, OUTSIDE_RULE, PROTECTED_RULE, REAL_VALUES_RULE, SOCKET_RULE};
pub use self::lending::{LOGIN_RULE, REAL_LOGIN_RULE};
pub use self::network::{HostRules, Network, UNLISTED_HOST_RULE};
pub use self::path_rules::PathError;
use self::path_rules::{Origin, PathRules, Rule};
pub use self::plan::{Level, Mount, MountKind, Plan, PlanError};
#[cfg(fuzzing)]
pub use self::platform::fuzzing;
pub use self::platform::{HeldFile, Running, Supervised, run_helper_if_asked};
pub use self::running::{Ended, Enforced, Exec, Namespaces, Options, Overseer, Pipes, StartError, Wall, exit_code};

/// The guard.
#[derive(Clone, Debug)]
pub struct Sandbox {
    config: Config,
    configured: Vec<Rule>,
    bind_root: Option<String>,
    agent_folder: String,
    granted: Vec<String>,
    /// Resolving every rule takes many looks at the disk, which a shell call's verdict does not need.
    policy: OnceLock<PathRules>,
}

impl Sandbox {
    /// The sandbox for the workspace of `world`.
    pub fn new(config: Config, world: &World) -> Result<Self, PathError> {
        let entries =
            config.paths.iter().flat_map(|(key, Entries(entries))| entries.iter().map(move |entry| (key, entry)));
        // An entry for one path outranks a prefix of the same length.
        let (exact, prefixes): (Vec<_>, Vec<_>) = entries.partition(|(_, entry)| entry.path.is_some());
        let configured = prefixes
            .into_iter()
            .chain(exact)
            .map(|(key, entry)| Rule::configured(key, entry, world))
            .collect::<Result<_, _>>()?;
        let bind_root = bind_root(&config, world)?;
        Ok(Self {
            config,
            configured,
            bind_root,
            agent_folder: "~/.pi/agent".into(),
            granted: Vec::new(),
            policy: OnceLock::new(),
        })
    }

    /// Opens another agent's folder in the place of Pi's, apart from its credentials.
    #[must_use]
    pub fn with_agent_folder(self, folder: impl Into<String>) -> Self {
        Self { agent_folder: folder.into(), policy: OnceLock::new(), ..self }
    }

    /// Opens real paths that the person has granted, as far as the policy leaves that to them.
    #[must_use]
    pub fn with_grants(mut self, granted: impl IntoIterator<Item = String>) -> Self {
        self.granted.extend(granted);
        self
    }

    /// Adds an entry unless it would allow more than the policy does now. Returns whether it was added.
    pub fn tighten(&mut self, key: &str, entry: &Entry, world: &World) -> Result<bool, PathError> {
        let rule = Rule::configured(key, entry, world)?;
        let now = || self.policy(world).rule_for(&world.resolve(&rule.path));
        let tightens =
            rule.mode == Mode::Deny || now().is_some_and(|now| rule.mode <= now.mode && now.content.is_none());
        if tightens {
            self.configured.push(rule);
            self.policy.take();
        }
        Ok(tightens)
    }

    /// The absolute paths that its config opens.
    pub fn opened_paths(&self) -> impl Iterator<Item = String> {
        let opening = self.configured.iter().filter(|rule| rule.mode != Mode::Deny && rule.content.is_none());
        opening.map(|rule| rule.path.clone())
    }

    /// The settings that it was made from.
    pub fn config(&self) -> &Config {
        &self.config
    }

    fn policy(&self, world: &World) -> &PathRules {
        self.policy.get_or_init(|| PathRules::resolve(&self.configured, &self.agent_folder, world))
    }
}

fn bind_root(config: &Config, world: &World) -> Result<Option<String>, PathError> {
    let inherited = || world.variable("HEIMDALL_BWRAP_BIND_ROOT").filter(|root| !root.is_empty());
    let Some(written) = config.bind_root.as_deref().or_else(inherited) else { return Ok(None) };
    let root = world.resolve(&path_rules::expand(written, world)?);
    let is_allowed =
        written.starts_with(['/', '~', '$']) || (config.bind_root.is_some() && path::covers(world.workspace(), &root));
    if is_allowed && root != "/" { Ok(Some(root)) } else { Err(PathError::BindRoot(written.into())) }
}

/// The variable that tells a command which state folder is hidden from it.
const HIDDEN_STATE: &str = "HEIMDALL_SANDBOX";

/// Whether this process runs in a sandbox, which hides the config and the state of its `world`.
pub fn is_inside(world: &World) -> bool {
    world.variable(HIDDEN_STATE) == Some(&world.state_folder())
}
