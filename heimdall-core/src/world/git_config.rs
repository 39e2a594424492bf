//! Git's config files, read without starting git, which would cost more than a whole verdict.

use super::View;
use crate::path;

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
        let mut section = String::new();
        for line in text.replace("\\\r\n", "").replace("\\\n", "").lines() {
            let mut line = line.trim();
            if let Some((header, rest)) = line.strip_prefix('[').and_then(|line| line.split_once(']')) {
                section = header.replacen(" \"", ".", 1).trim_end_matches('"').to_owned();
                line = rest.trim();
            }
            if !line.starts_with(|first: char| first.is_ascii_alphabetic()) {
                continue;
            }
            let (name, value) =
                line.split_once('=').map_or((line, "true".into()), |(name, value)| (name, unquote(value)));
            let included = match section.split_once(':') {
                Some((condition, folder)) => {
                    condition.to_lowercase().starts_with("includeif.gitdir")
                        && path::covers(&beside(folder.trim_end_matches('*')), git_folder)
                }
                None => section.eq_ignore_ascii_case("include"),
            };
            if included {
                self.read(view, &beside(&value), git_folder, depth + 1);
            } else {
                self.set(&format!("{section}.{}", name.trim()), &value);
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

fn unquote(value: &str) -> String {
    let (mut plain, mut quoted, mut characters) = (String::new(), false, value.trim().chars());
    while let Some(character) = characters.next() {
        match character {
            '"' => quoted = !quoted,
            '#' | ';' if !quoted => break,
            '\\' => plain.extend(characters.next().map(|escaped| match escaped {
                'n' => '\n',
                't' => '\t',
                other => other,
            })),
            other => plain.push(other),
        }
    }
    plain.trim_end().to_owned()
}
