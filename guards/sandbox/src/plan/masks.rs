//! Files that read with stand-ins for their secrets, or as empty. What git tracks is not masked.

use std::fs;
use std::os::unix::fs::MetadataExt;

use heimdall_guard_core::git::Index;
use heimdall_guard_core::path::SecretFile;
use heimdall_guard_core::{Confinement, Masked, Node, StoodIn, World, limits, path};

use super::Plan;
use super::git::repository_root;
use crate::environment::fits;
use crate::memory::Memory;
use crate::{Mode, Origin, Rule};

/// A file that the command does not see as it is.
#[derive(Clone, Debug)]
pub(crate) struct Mask {
    pub(crate) path: String,
    /// The names in it that have stand-ins.
    pub(crate) names: Vec<String>,
    pub(crate) secrets: Vec<StoodIn>,
    /// Whether a program that reads it could be misled. The policy reads as empty, and comments mean nothing.
    pub(crate) is_dotenv: bool,
    /// The root of the repository that must not come to track it.
    pub(crate) repository: Option<String>,
}

enum Tracking {
    Untracked,
    Tracked,
    /// The index has come to hold these other bytes under its name, which a command could have arranged.
    Disputed(Vec<u8>),
}

/// A link may lead from a dotenv file's name to any other.
pub(crate) fn kind_of(file: &str) -> SecretFile {
    path::secret_file(path::name(file)).unwrap_or(SecretFile::Dotenv)
}

/// Changes whenever the file does.
pub(crate) fn stamp(file: &str) -> String {
    let found = fs::symlink_metadata(path::to_system(file));
    found
        .map(|found| format!("{} {}.{} {}", found.ino(), found.ctime(), found.ctime_nsec(), found.len()))
        .unwrap_or_default()
}

/// The dotenv files in the roots of the repository's other worktrees, of the repositories around it, and of the `opened`
/// folders. They mostly hold the same secrets as the workspace's.
pub(super) fn in_other_checkouts<'o>(
    opened: impl Iterator<Item = &'o String>,
    confinement: &Confinement,
    world: &World,
) -> Vec<String> {
    const MOST_WORKTREES: usize = 64;
    const MOST_NAMES: usize = 512;
    let workspace = world.workspace();
    let shared = world.shared_git_folder(workspace).unwrap_or_else(|| path::join(workspace, ".git"));
    let linked = world.list(&path::join(&shared, "worktrees"), MOST_WORKTREES).into_iter().flatten();
    let markers =
        linked.filter_map(|name| world.read(&format!("{shared}/worktrees/{name}/gitdir")).ok()).chain([shared.clone()]);
    let worktrees =
        markers.filter_map(|marker| marker.trim_end().strip_suffix("/.git").map(|root| world.resolve(root)));
    let around = path::ancestors(workspace).skip(1).take_while(|above| !path::covers(above, world.home()));
    let around = around.filter(|above| world.node(&path::join(above, ".git")) != Node::Missing).map(String::from);
    let roots = worktrees
        .chain(around)
        .chain(opened.cloned())
        .filter(|root| confinement.hides_dotenv_files && !path::covers(workspace, root));
    let files_in = |root: String| {
        let names =
            world.list(&root, MOST_NAMES).into_iter().flatten().filter(|name| path::secret_file(name).is_some());
        names.map(|name| world.resolve(&path::join(&root, &name))).collect::<Vec<_>>()
    };
    roots.flat_map(files_in).filter(|file| world.node(file) == Node::File).collect()
}

impl Plan {
    pub(super) fn mask(&mut self, file: &str, origin: Origin, world: &World) {
        let Some(rule) = self.policy.rule_for(file).filter(|rule| rule.mode != Mode::Deny && rule.content.is_none())
        else {
            return;
        };
        let is_opened = origin == Origin::Dotenv && rule.origin == Origin::Config && rule.path == file;
        if is_opened || rule.source.is_some() || self.confinement.revealed_files.iter().any(|revealed| revealed == file)
        {
            return;
        }
        if origin == Origin::Dotenv {
            self.stamps.insert(file.into(), stamp(file));
        }
        let is_small =
            fs::metadata(path::to_system(file)).is_ok_and(|found| found.len() <= limits::COMMAND_BYTES as u64);
        let real = is_small.then(|| fs::read(path::to_system(file)).ok()).flatten();
        let stand_ins = self.confinement.stand_ins.as_ref().filter(|_| origin == Origin::Dotenv);
        let mut masked = stand_ins
            .zip(real.as_ref())
            .map_or_else(Masked::default, |(maker, real)| maker.for_file(real, kind_of(file)));
        if real.as_ref() == Some(&masked.bytes) {
            return;
        }
        let mut repository = path::parent(file).and_then(|folder| repository_root(folder, world));
        match self.tracking(file, repository, real.as_deref(), world) {
            Tracking::Tracked => return,
            Tracking::Untracked => {}
            Tracking::Disputed(staged) => (masked.bytes, repository) = (staged, None),
        }
        let content = Some(path::from_bytes(&masked.bytes).into_owned());
        self.policy.rules.push(Rule { content, ..Rule::new(file, Mode::Read, origin) });
        let is_dotenv = origin == Origin::Dotenv && (!masked.names.is_empty() || masked.bytes.is_empty());
        self.masks.push(Mask {
            path: file.into(),
            is_dotenv,
            names: masked.names,
            secrets: masked.secrets,
            repository: repository.map(String::from),
        });
    }

    /// A command can write an index that names any file. So one that was untracked counts as tracked only once git has its
    /// real bytes. The answer is kept until the index changes, since a large one is slow to read.
    fn tracking(&self, file: &str, root: Option<&str>, real: Option<&[u8]>, world: &World) -> Tracking {
        let index = root.and_then(|root| world.git_folder(root)).map(|folder| path::join(&folder, "index"));
        let (memory, now) = (Memory::of("tracking", world), index.as_deref().map(stamp).unwrap_or_default());
        let known = memory.get(&[file.as_bytes()]).unwrap_or_default();
        let was_untracked = known.starts_with(b"?");
        if known.get(1..) == Some(now.as_bytes()) {
            return if was_untracked { Tracking::Untracked } else { Tracking::Tracked };
        }
        let name = root.and_then(|root| path::beneath(root, file)).unwrap_or_default();
        let bytes = index
            .filter(|index| world.node(index) == Node::File)
            .and_then(|index| fs::read(path::to_system(&index)).ok());
        let tracking = match bytes.and_then(|bytes| Index::read(&bytes, |tracked| tracked == &*path::to_bytes(name))) {
            Some(index) if !index.entries.is_empty() && !was_untracked => Tracking::Tracked,
            Some(index) if !index.entries.is_empty() || index.is_split => {
                match root.and_then(|root| self.staged_bytes(root, name, world)) {
                    Some(staged) if was_untracked && Some(staged.as_slice()) != real => {
                        return Tracking::Disputed(staged);
                    }
                    Some(_) => Tracking::Tracked,
                    None => Tracking::Untracked,
                }
            }
            _ => Tracking::Untracked,
        };
        let mark = if matches!(tracking, Tracking::Tracked) { '+' } else { '?' };
        // Where nothing can be remembered, the index is believed.
        _ = memory.set(&[file.as_bytes()], format!("{mark}{now}").as_bytes());
        tracking
    }

    /// Takes over the masks of an earlier plan on the files whose mount `stays`, and has no others on those.
    pub(crate) fn keep_masks_of(&mut self, earlier: &Self, stays: impl Fn(&str) -> bool) {
        let is_mask_in = |plan: &Self, file: &str| stays(file) && plan.masks.iter().any(|mask| mask.path == file);
        let own: Vec<_> = self.masks.iter().map(|mask| mask.path.clone()).filter(|file| stays(file)).collect();
        self.policy.rules.retain(|rule| rule.content.is_none() || !own.contains(&rule.path));
        self.masks.retain(|mask| !stays(&mask.path));
        self.masks.extend(earlier.masks.iter().filter(|mask| stays(&mask.path)).cloned());
        self.policy.rules.extend(
            earlier
                .policy
                .rules
                .iter()
                .filter(|rule| rule.content.is_some() && is_mask_in(earlier, &rule.path))
                .cloned(),
        );
        self.fixed.extend(self.masks.iter().map(|mask| mask.path.clone()));
    }

    /// Has git ignore the masks that `git add -A` would stage. The setting holds for their repositories alone.
    pub(super) fn keep_masks_from_git(&mut self, world: &World) {
        let mut repositories: Vec<_> = self.masks.iter().filter_map(|mask| mask.repository.clone()).collect();
        repositories.sort();
        repositories.dedup();
        for (number, root) in repositories.iter().enumerate() {
            let ignored = world.read(&path::join(root, ".gitignore")).unwrap_or_default();
            let masks = self.masks.iter().filter(|mask| mask.repository.as_ref() == Some(root));
            let names = masks.filter_map(|mask| path::beneath(root, &mask.path));
            let patterns: String = names.filter(|name| !is_surely_ignored(&ignored, name)).map(exclude_line).collect();
            let Some(git_folder) = world.git_folder(root).filter(|_| !patterns.is_empty()) else { continue };
            let persons =
                world.git_setting(&git_folder, "core.excludesfile").unwrap_or_else(|| "~/.config/git/ignore".into());
            let persons = Some(world.resolve(&persons)).filter(|file| {
                self.policy.rule_for(file).is_some_and(|rule| rule.mode != Mode::Deny && rule.content.is_none())
            });
            let persons = persons.and_then(|file| world.read(&file).ok()).unwrap_or_default();
            let excludes = self.add_own_file(&format!("git-excludes-{number}"), format!("{persons}\n{patterns}"));
            let config =
                self.add_own_file(&format!("git-config-{number}"), format!("[core]\n\texcludesFile = {excludes}\n"));
            self.set_for_git(&format!("includeIf.gitdir:{}.path", escaped(&git_folder)), &config);
        }
    }
}

/// Knows only the simplest patterns, which nearly every project uses.
fn is_surely_ignored(gitignore: &str, name: &str) -> bool {
    let matches = |pattern: &str| fits(pattern, path::name(name)) || pattern.trim_start_matches('/') == name;
    let lines = || gitignore.lines().map(str::trim_end);
    let may_take_back =
        |line: &str| line.strip_prefix('!').is_some_and(|pattern| fits(path::name(pattern), path::name(name)));
    lines().any(matches) && !lines().any(may_take_back)
}

fn escaped(name: &str) -> String {
    let escape = |character| match character {
        '\n' => "?".into(),
        '*' | '?' | '[' | '\\' | ' ' => format!("\\{character}"),
        _ => character.to_string(),
    };
    name.chars().map(escape).collect()
}

/// The line with which git ignores one file, given its path from the root.
pub(crate) fn exclude_line(name: &str) -> String {
    format!("/{}\n", escaped(name))
}
