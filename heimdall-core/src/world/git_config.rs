//! The config that git would use in a repository.

use super::{View, World};
use crate::{git, path};

const DEEPEST_INCLUDE: usize = 5;

/// Entries in the order that git reads them, keyed as `section.subsection.name`.
#[derive(Debug, Default)]
pub(crate) struct GitConfig {
    entries: Vec<(String, String)>,
}

impl GitConfig {
    /// The system's, the user's and, given its shared git folder, the repository's.
    pub(crate) fn load(view: &View<'_>, git_folder: Option<&str>) -> Self {
        let home = view.world.home();
        let files = ["/etc/gitconfig".into(), path::join(home, ".config/git/config"), path::join(home, ".gitconfig")];
        let mut config = Self::default();
        for file in files.into_iter().chain(git_folder.map(|folder| path::join(folder, "config"))) {
            config.read(view, &file, git_folder.unwrap_or_default(), 0);
        }
        config
    }

    fn read(&mut self, view: &View<'_>, file: &str, git_folder: &str, depth: usize) {
        let Some(text) = view.read(file).filter(|_| depth <= DEEPEST_INCLUDE) else { return };
        let beside = |name: &str| view.world.absolute(name, path::parent(file).unwrap_or("/"));
        for (key, value) in git::Config::read(&text).entries {
            let condition = key.strip_prefix("includeif.").and_then(|key| key.strip_suffix(".path"));
            let is_included = match condition.and_then(|condition| condition.split_once(':')) {
                Some((test, folder)) => {
                    test.starts_with("gitdir") && path::covers(&beside(folder.trim_end_matches('*')), git_folder)
                }
                None => key == "include.path",
            };
            if is_included {
                self.read(view, &beside(&value), git_folder, depth + 1);
            } else {
                self.entries.push((key, value));
            }
        }
    }

    pub(crate) fn set(&mut self, key: &str, value: &str) {
        self.entries.push((key.into(), value.into()));
    }

    pub(crate) fn all(&self, key: &str) -> impl Iterator<Item = &str> {
        self.entries.iter().filter(move |(known, _)| known.eq_ignore_ascii_case(key)).map(|(_, value)| value.as_str())
    }

    pub(crate) fn get(&self, key: &str) -> Option<&str> {
        self.all(key).last()
    }
}

impl World {
    /// All of git's config in order, in the repository that has this shared git folder or else outside any.
    pub fn git_settings(&self, git_folder: Option<&str>) -> Vec<(String, String)> {
        GitConfig::load(&View::new(self), git_folder).entries
    }

    /// A value of git's config, in the repository that has this shared git folder.
    pub fn git_setting(&self, git_folder: &str, key: &str) -> Option<String> {
        GitConfig::load(&View::new(self), Some(git_folder)).get(key).map(String::from)
    }
}
