//! Places in a writable tree from which something runs later, outside the sandbox.

use heimdall_guard_core::{Class, Node, World, path};

use super::Plan;
use crate::{Mode, Origin};

/// Read-only as a whole, because a file that is absent cannot be protected alone.
const PROJECT_FOLDERS: [&str; 6] = [".heimdall", ".pi", ".claude", ".codex", ".gemini", ".cursor"];
const PROJECT_FILES: [&str; 2] = [".mcp.json", ".github/hooks"];
const HOME_FOLDERS: [&str; 4] = ["~/.pi", "~/.config/heimdall", "~/.local/bin", "~/.cargo/bin"];

impl Plan {
    /// Makes a real path read-only, unless it is not writable anyway or the config opens that very path.
    pub(super) fn restrict(&mut self, real: &str, origin: Origin) {
        let rule = self.policy.rule_for(real);
        if rule.is_some_and(|rule| rule.mode == Mode::Write && (rule.origin != Origin::Config || rule.path != real)) {
            self.add(real, Mode::Read, origin);
        }
    }

    /// A folder that is absent is reserved. An empty file would break its readers, so an absent one is watched instead.
    pub(super) fn guard(&mut self, place: &str, is_folder: bool, world: &World) {
        let is_writable = self.mode(place) == Mode::Write;
        match is_writable.then(|| world.disk().node(place)) {
            Some(Node::Missing) if !is_folder => self.upkeep.watched.push((place.into(), None)),
            Some(Node::Link(target)) => {
                self.upkeep.watched.push((place.into(), Some(target.as_ref().into())));
                self.restrict(&world.resolve(place), Origin::Guarded);
            }
            Some(_) => self.restrict(place, Origin::Guarded),
            None => {}
        }
    }

    pub(super) fn guard_project(&mut self, root: &str, world: &World) {
        let is_workspace = root == world.workspace();
        PROJECT_FOLDERS.iter().for_each(|name| self.guard(&path::join(root, name), is_workspace, world));
        PROJECT_FILES.iter().for_each(|name| self.guard(&path::join(root, name), false, world));
        let envrc = path::join(root, ".envrc");
        if world.disk().node(&envrc) == Node::Missing {
            self.guard(&envrc, false, world);
        }
        self.add_repository(root, world);
    }

    /// Returns the policy files, which commands may not even read.
    pub(super) fn guard_own_files(&mut self, agent_folder: &str, world: &World) -> Vec<String> {
        for folder in HOME_FOLDERS.into_iter().chain([agent_folder]).map(|folder| world.resolve(folder)) {
            if folder != world.workspace() {
                self.guard(
                    &folder,
                    world.disk().node(&folder) != Node::Missing || self.mode(world.home()) == Mode::Write,
                    world,
                );
            }
        }
        path::startup_files().for_each(|name| self.guard(&path::join(world.home(), name), false, world));
        let usual = [".pi/heimdall.json", ".heimdall/config.json", "~/.pi/agent/heimdall.json"]
            .map(|file| (world.resolve(file), Class::HeimdallConfig));
        let mut policy_files = Vec::new();
        for (file, class) in usual.iter().chain(world.protected_paths()) {
            // A new file of these can only tighten, and may be the person's.
            if world.disk().node(file) != Node::Missing {
                self.guard(file, false, world);
            }
            policy_files.extend(
                (*class == Class::HeimdallConfig && world.disk().node(file) == Node::File).then(|| file.clone()),
            );
        }
        policy_files
    }
}
