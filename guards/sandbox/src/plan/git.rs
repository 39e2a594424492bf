//! Lets git work in the workspace's repository, wherever that keeps its files.

use std::process::{Command, Stdio};

use heimdall_guard_core::{Node, World, path};

use super::Plan;
use crate::{Mode, Origin};

pub(crate) fn repository_root<'f>(folder: &'f str, world: &World) -> Option<&'f str> {
    path::ancestors(folder).find(|above| world.node(&path::join(above, ".git")) != Node::Missing)
}

/// The folder that holds the config of the workspace's repository, unless a command could have chosen it.
pub(crate) fn protected_git_folder(world: &World) -> Option<String> {
    let own = path::join(world.workspace(), ".git");
    world.shared_git_folder(world.workspace()).or_else(|| (world.node(&own) == Node::Folder).then_some(own))
}

impl Plan {
    pub(super) fn add_repository(&mut self, project: &str, world: &World) {
        self.protection.git_folders.push(path::join(project, ".git"));
        if world.is_bare_repository(project) {
            self.protection.git_folders.push(project.into());
        }
        // A grant of one folder does not open the repository around it.
        let is_open =
            |root: &&str| *root == project || (project == world.workspace() && !path::covers(root, world.home()));
        let root = repository_root(project, world).filter(is_open);
        let Some((root, own)) = root.and_then(|root| Some((root, world.git_folder(root)?))) else { return };
        let shared = world.shared_git_folder(root).unwrap_or_else(|| own.clone());
        // A command can write a `.git` file that points anywhere, so the place must be one that vouches for it.
        let is_submodule = own.split_once("/.git/modules/").is_some_and(|(outer, _)| path::covers(outer, root));
        let is_vouched_for = own == path::join(root, ".git") || shared != own || is_submodule;
        let is_default =
            self.policy.rule_for(&shared).is_none_or(|rule| (rule.mode, rule.origin) == (Mode::Read, Origin::Default));
        if is_vouched_for && is_default && self.mode(project) == Mode::Write {
            self.add(&shared, Mode::Write, Origin::Default);
        }
        let shared = world.resolve(&shared);
        if !self.protection.git_folders.contains(&shared) {
            self.protection.git_folders.push(shared);
        }
    }

    /// A file as the index of the repository at `root` has it.
    pub(crate) fn staged_bytes(&self, root: &str, name: &str, world: &World) -> Option<Vec<u8>> {
        world.git_folder(root).filter(|folder| self.mode(folder) != Mode::Deny)?;
        // The repository may be one that a command made, so git gets no way to start anything.
        let ran = Command::new(self.trusted_program("git", world.variable("PATH").unwrap_or_default())?)
            .args(["-c", "core.fsmonitor=false", "-c", "safe.directory=*", "cat-file", "blob"])
            .arg(&*path::to_system(&format!(":0:{name}")))
            .current_dir(path::to_system(root))
            .env_clear()
            .envs([("GIT_NO_LAZY_FETCH", "1"), ("GIT_ALLOW_PROTOCOL", "")])
            .stderr(Stdio::null())
            .output();
        ran.ok().filter(|ran| ran.status.success()).map(|ran| ran.stdout)
    }
}
