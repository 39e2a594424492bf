//! The policy for one command, as plain data.

mod git;
pub(crate) mod hints;
pub(crate) mod lending;
pub(crate) mod masks;
mod mounts;
mod network;
pub(crate) mod protection;
pub(crate) mod roots;
pub(crate) mod siblings;
pub(crate) mod stores;
mod toolchains;

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use heimdall_guard_core::{Class, Confinement, Node, Printable, World, path};
use serde::{Deserialize, Serialize};

pub(crate) use self::git::protected_git_folder;
#[cfg(target_os = "linux")]
pub(crate) use self::git::repository_root;
use self::masks::Mask;
use self::protection::Protection;
use self::roots::Trust;
use self::stores::AwaitedStore;
use crate::lending::Loan;
use crate::path_rules::PathRules;
use crate::{Mode, Network, Origin, Rule, Sandbox, UnixSockets, platform};

pub(crate) const OWN_FOLDERS: [&str; 2] = ["/dev/.heimdall", "/run/heimdall"];

/// Everything that a command may see and do.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Plan {
    /// Where the command starts.
    pub cwd: String,
    /// Applied in order to an empty root.
    pub mounts: Vec<Mount>,
    /// The network that it sees.
    pub network: Network,
    /// Whether it gets a user namespace.
    pub user_namespace: bool,
    /// Whether each exec waits for a verdict.
    pub exec_gate: bool,
    /// The Unix sockets of the host that it may reach. `None` is all that it can see.
    pub sockets: Option<Vec<String>>,
    /// The variables that are kept from it.
    pub hidden_variables: Vec<String>,
    /// The variables that it has stand-ins for.
    pub stand_in_variables: Vec<String>,
    /// How protected files are kept safe.
    pub level: Level,
    #[serde(skip)]
    pub(crate) environment: BTreeMap<String, String>,
    #[serde(skip)]
    pub(crate) kernel: KernelFolders,
    #[serde(skip)]
    pub(crate) policy: PathRules,
    #[serde(skip)]
    pub(crate) confinement: Confinement,
    #[serde(skip)]
    pub(crate) protection: Protection,
    #[serde(skip)]
    pub(crate) masks: Vec<Mask>,
    /// Each dotenv file, with its stamp from before it was read.
    #[serde(skip)]
    pub(crate) stamps: BTreeMap<String, String>,
    /// The paths in a writable tree that have another rule than the tree. No folder above one may be renamed.
    #[serde(skip)]
    pub(crate) fixed: Vec<String>,
    #[serde(skip)]
    pub(crate) awaited_stores: Vec<AwaitedStore>,
    /// The places about which the supervisor has said all that there is to say.
    #[serde(skip)]
    pub(crate) explained: Vec<String>,
    /// Apart from those in dotenv files.
    #[serde(skip)]
    pub(crate) loans: Vec<Loan>,
    /// The programs whose work is done outside the sandbox, where the person's keys are.
    #[serde(skip)]
    pub(crate) errands: Vec<String>,
    /// It is there if there is anything to lend over TLS.
    #[serde(skip)]
    pub(crate) trust: Option<Arc<Trust>>,
}

/// How protected files are kept safe, from the weakest way to the strongest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Level {
    /// Those that exist are mounted read-only.
    Mounts,
    /// Besides, a supervisor judges each change that it is told of. Only a race gets a new one past it.
    Supervised,
    /// Landlock refuses every change near one, and only the supervisor makes any.
    Full,
}

/// One path in the sandbox.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Mount {
    /// Where it is.
    pub path: String,
    /// What is there.
    pub kind: MountKind,
}

/// What a [`Mount`] shows.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum MountKind {
    /// The host's own, read-only.
    Read,
    /// The host's own.
    Write,
    /// Another folder of the host, writable.
    Redirect(String),
    /// Another file of the host, read-only.
    Shown(String),
    /// A symbolic link.
    Link(String),
    /// An empty, read-only folder.
    Hidden,
    /// A read-only file with this text.
    StandIn(String),
    /// A later mount covers it. It only keeps the folder from being renamed.
    Pin,
}

/// `/dev` and `/proc`, which some containers do not let a sandbox make anew.
#[derive(Clone, Copy, Debug)]
pub(crate) struct KernelFolders {
    pub(crate) from_host: bool,
    pub(crate) proc: bool,
}

impl KernelFolders {
    pub(crate) fn of(world: &World) -> Self {
        let from_host = world.variable("HEIMDALL_BWRAP_BIND_KERNEL_FS") == Some("1");
        Self { from_host, proc: world.variable("HEIMDALL_BWRAP_BIND_PROC") != Some("0") }
    }

    pub(crate) fn has_own_proc(self) -> bool {
        self.proc && !self.from_host
    }
}

/// A command cannot be started as the policy demands.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum PlanError {
    /// The working folder is gone, denied or uncovered.
    #[error("the working folder {0} does not exist in the sandbox")]
    Cwd(String),
    /// A stand-in needs a file to cover.
    #[error("the stand-in for {0} cannot be mounted: create that file, empty, outside the sandbox")]
    StandIn(String),
    /// The system has no randomness to give.
    #[error("the certificate authority for stand-ins cannot be made: {0}")]
    Authority(#[source] std::io::Error),
}

impl Sandbox {
    /// Compiles the policy, and what other guards ask for, for a command that starts in `cwd`.
    pub fn plan(&self, world: &World, confinement: &Confinement, cwd: &str) -> Result<Plan, PlanError> {
        let mut plan = self.plan_for(
            if self.config.nesting { Level::Mounts } else { platform::best_level() },
            world,
            confinement,
            cwd,
        )?;
        let is_covered =
            plan.policy.rule_for(&plan.cwd).is_some_and(|rule| rule.source.is_some() && rule.path != plan.cwd);
        if plan.mode(&plan.cwd) == Mode::Deny || is_covered || world.node(&plan.cwd) != Node::Folder {
            return Err(PlanError::Cwd(plan.cwd));
        }
        if plan.can_lend() {
            plan.add_errands(world);
            plan.add_authority(&self.config, world).map_err(PlanError::Authority)?;
        }
        Ok(plan)
    }

    pub(crate) fn plan_for(
        &self,
        level: Level,
        world: &World,
        confinement: &Confinement,
        cwd: &str,
    ) -> Result<Plan, PlanError> {
        let variables = self.config.env.apply(world, confinement);
        let mut plan = Plan {
            cwd: world.resolve(cwd),
            mounts: Vec::new(),
            network: self.config.network.clone(),
            user_namespace: self.config.user_namespace,
            exec_gate: self.config.exec_gate && !self.config.nesting,
            sockets: None,
            hidden_variables: variables.removed,
            stand_in_variables: variables.stand_ins,
            level,
            environment: variables.passed,
            kernel: KernelFolders::of(world),
            policy: self.policy(world).clone(),
            confinement: confinement.clone(),
            protection: Protection::default(),
            masks: Vec::new(),
            stamps: BTreeMap::new(),
            fixed: Vec::new(),
            awaited_stores: Vec::new(),
            explained: Vec::new(),
            loans: Vec::new(),
            errands: Vec::new(),
            trust: None,
        };
        plan.policy.rules.retain(|rule| rule.mode != Mode::Write || world.node(&rule.path) != Node::Missing);
        plan.environment.insert(crate::HIDDEN_STATE.into(), world.state_folder());
        plan.add_toolchains(world);
        plan.add_devices(world);
        self.bind_root.iter().for_each(|root| plan.grant(root, true, world));
        plan.add_stores(world);
        let siblings = siblings::made(world);
        let granted = confinement.granted_folders.iter().filter(|folder| world.node(folder) == Node::Folder);
        granted.clone().chain(&siblings).for_each(|folder| plan.grant(folder, self.bind_root.is_none(), world));
        for file in &confinement.readable_files {
            if plan.mode(file) == Mode::Deny || plan.origin(file) == Some(Origin::Store) {
                plan.add(file, Mode::Read, Origin::Grant);
            }
        }
        plan.restrict(&stores::root(world), Origin::Guarded);
        for (real, is_writable) in &confinement.opened_logins {
            plan.add(real, if *is_writable { Mode::Write } else { Mode::Read }, Origin::Grant);
        }
        if plan.can_lend() {
            plan.add_loans(&self.config, world);
        }
        if plan.network.rules().is_some() {
            plan.route_through_supervisor(world);
        }

        let started_in = confinement.started_in.iter().flat_map(|folder| path::ancestors(folder));
        let started_in = started_in.filter(|folder| path::covers(world.workspace(), folder));
        let projects = [world.workspace()].into_iter().chain(started_in).chain(granted.map(String::as_str));
        projects.for_each(|project| plan.protect_project(project, world));
        let elsewhere =
            masks::in_other_checkouts(siblings.iter().chain(&confinement.granted_folders), confinement, world);
        plan.protection.trees.extend(siblings);
        let policy_files = plan.protect_home(&self.agent_folder, world);
        if world.variable("HEIMDALL_PROTECT_CONFIG_OVERLAY") != Some("0") {
            policy_files.iter().for_each(|file| plan.mask(file, Origin::Secret, world));
        }
        confinement.hidden_files.iter().chain(&elsewhere).for_each(|file| plan.mask(file, Origin::Dotenv, world));
        plan.limit_sockets(if self.config.nesting { UnixSockets::All } else { self.config.unix_sockets }, world);
        if level == Level::Mounts {
            plan.point_to_awaited_stores();
        }
        if level < Level::Full {
            let is_approved = |real: &String| {
                confinement.approves(real, true)
                    || confinement.approved_changes.iter().any(|approved| path::covers(real, approved))
            };
            let existing = plan.protection.existing(world);
            existing
                .iter()
                .filter(|real| level > Level::Mounts || !is_approved(real))
                .for_each(|real| plan.restrict(real, Origin::Guarded));
        }
        plan.lay_out(world)?;
        plan.keep_masks_from_git(world);
        Ok(plan)
    }
}

impl Plan {
    /// What the command may do with a real path.
    pub fn mode(&self, real: &str) -> Mode {
        self.policy.rule_for(real).map_or(Mode::Deny, |rule| rule.mode)
    }

    /// Whether a file that a process has open is one that no command could have changed.
    pub(crate) fn is_installed(&self, real: &str) -> bool {
        self.mode(real) == Mode::Read && !real.ends_with(" (deleted)")
    }

    /// Where a real path of the command's is on the host.
    pub fn on_host(&self, real: &str) -> String {
        let rule = self.policy.rule_for(real);
        let moved = rule.and_then(|rule| Some(path::join(rule.source.as_ref()?, path::beneath(&rule.path, real)?)));
        moved.unwrap_or_else(|| real.into())
    }

    /// Without Landlock, commands that share a process namespace can read each other's files.
    pub fn may_share_processes(&self) -> bool {
        self.level == Level::Full || self.confinement.revealed_files.is_empty()
    }

    /// Where the sandbox keeps its own files.
    pub(crate) fn own_folder(&self) -> &'static str {
        let [usual, beside_hosts_dev] = OWN_FOLDERS;
        if self.kernel.from_host { beside_hosts_dev } else { usual }
    }

    /// Returns its path. It comes after the mounts that have been laid out.
    fn add_own_file(&mut self, name: &str, text: String) -> String {
        let path = path::join(self.own_folder(), name);
        self.mounts.push(Mount { path: path.clone(), kind: MountKind::StandIn(text) });
        path
    }

    /// Gives every git in the sandbox a setting that outranks its files.
    fn set_for_git(&mut self, key: &str, value: &str) {
        let count = self.environment.get("GIT_CONFIG_COUNT").and_then(|count| count.parse().ok()).unwrap_or(0_u32);
        self.environment.extend([
            (format!("GIT_CONFIG_KEY_{count}"), key.into()),
            (format!("GIT_CONFIG_VALUE_{count}"), value.into()),
            ("GIT_CONFIG_COUNT".into(), count.saturating_add(1).to_string()),
        ]);
    }

    /// It takes a supervisor that sees each connection.
    fn can_lend(&self) -> bool {
        self.level > Level::Mounts && !self.confinement.lends_nothing
    }

    /// The mounts that come before `/dev` and `/proc`, since they are at the root, and those that come after.
    pub(crate) fn split_mounts(&self) -> (&[Mount], &[Mount]) {
        self.mounts.split_at(self.mounts.iter().rposition(|mount| mount.path == "/").map_or(0, |last| last + 1))
    }

    fn add(&mut self, real: impl Into<String>, mode: Mode, origin: Origin) {
        self.policy.rules.push(Rule::new(real, mode, origin));
    }

    fn origin(&self, real: &str) -> Option<Origin> {
        self.policy.rule_for(real).map(|rule| rule.origin)
    }

    /// Opens a folder as far as a grant does for file tools.
    fn grant(&mut self, folder: &str, even_uncovered: bool, world: &World) {
        let open = if world.classify(folder).has(Class::System) { Mode::Read } else { Mode::Write };
        if self.policy.rule_for(folder).map_or(even_uncovered, |rule| {
            rule.yields_to_grant(folder, world) || rule.path == stores::VAR_TMP && rule.origin == Origin::Store
        }) {
            self.add(folder, open, Origin::Grant);
        }
    }

    /// A read-only mount does not stop `connect`. Where Landlock cannot either, the SSH agent at least is out of sight.
    fn limit_sockets(&mut self, sockets: UnixSockets, world: &World) {
        if sockets == UnixSockets::All {
            return;
        }
        let is_named = |rule: &&Rule| {
            rule.origin == Origin::Config && rule.mode == Mode::Write && world.node(&rule.path) == Node::Special
        };
        let named: Vec<_> = self.policy.rules.iter().filter(is_named).map(|rule| rule.path.clone()).collect();
        if let Some(agent) = world.variable("SSH_AUTH_SOCK").map(|socket| world.resolve(socket))
            && world.node(&agent) == Node::Special
            && !named.contains(&agent)
        {
            self.add(agent, Mode::Deny, Origin::Default);
        }
        self.sockets = Some(named);
    }

    /// Where a program is, leaving out folders in which a command could have put one of its own.
    pub(crate) fn trusted_program(&self, name: &str, search_path: &str) -> Option<String> {
        programs(name, search_path).find(|file| self.mode(file) != Mode::Write)
    }
}

/// The real path of each program of this name on the search path.
pub(crate) fn programs(name: &str, search_path: &str) -> impl Iterator<Item = String> {
    let folders = search_path.split(':').chain(["/usr/bin", "/usr/local/bin"]).filter(|folder| folder.starts_with('/'));
    let files =
        folders.map(move |folder| path::join(folder, name)).filter(|file| std::fs::exists(file).unwrap_or(false));
    files.filter_map(|file| std::fs::canonicalize(file).ok()?.into_os_string().into_string().ok())
}

impl fmt::Display for Plan {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut line = |label: &str, text: &str| writeln!(out, "{label:<9} {}", Printable(text));
        line("network", &self.network.to_string())?;
        line("user", if self.user_namespace { "a namespace of its own" } else { "the host's namespace" })?;
        line(
            "sockets",
            &self.sockets.as_ref().map_or("all".into(), |named| {
                ["its own".into()].iter().chain(named).cloned().collect::<Vec<_>>().join(", ")
            }),
        )?;
        line("gate", if self.exec_gate { "each exec is judged" } else { "off" })?;
        for Mount { path, kind } in &self.mounts {
            match kind {
                MountKind::Read => line("read", path),
                MountKind::Write => line("write", path),
                MountKind::Redirect(source) => line("write", &format!("{path}, which is really {source}")),
                MountKind::Shown(source) => line("read", &format!("{path}, which is really {source}")),
                MountKind::Link(target) => line("link", &format!("{path} -> {target}")),
                MountKind::Hidden => line("deny", path),
                MountKind::StandIn(_) => line("stand-in", path),
                MountKind::Pin => line("pinned", path),
            }?;
        }
        let places = self.protection.places.iter().map(|(place, _)| place).chain(&self.protection.git_folders);
        let places: std::collections::BTreeSet<_> = places.filter(|place| self.mode(place) == Mode::Write).collect();
        places
            .iter()
            .try_for_each(|place| line(if self.level > Level::Mounts { "protected" } else { "watched" }, place))?;
        self.stand_in_variables.iter().try_for_each(|name| line("stand-in", &format!("${name}")))?;
        self.loans.iter().try_for_each(|loan| line("lent", &loan.login.to_string()))?;
        self.hidden_variables.iter().try_for_each(|name| line("unset", name))
    }
}
