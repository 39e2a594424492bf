//! The path policy. File tools are judged against it, and the shell is confined by it.

use heimdall_guard_core::{Node, World, path};
use serde::Serialize;

use crate::{Entry, Mode, defaults};

/// What may be done with a path and all beneath it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Rule {
    /// An absolute path.
    pub path: String,
    /// What may be done.
    pub mode: Mode,
    /// What commands read in place of the file.
    pub content: Option<String>,
    /// Where the rule comes from.
    pub origin: Origin,
}

/// Where a [`Rule`] comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Origin {
    /// Heimdall's defaults.
    Default,
    /// A config file.
    Config,
}

/// A path in the config cannot be used.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum PathError {
    /// It would otherwise stand for a shorter, and so wider, path.
    #[error("`{path}` uses the variable {name}, which is not set")]
    Unset {
        /// As written.
        path: String,
        /// The variable.
        name: String,
    },
    /// `bindRoot` is `/`, or is relative and leads out of the workspace.
    #[error("the bind root `{0}` must be the workspace, a folder in it, or an absolute path other than `/`")]
    BindRoot(String),
}

/// Rules in order. The longest path decides, and of two equal ones the later.
#[derive(Clone, Debug, Default)]
pub(crate) struct Policy {
    pub(crate) rules: Vec<Rule>,
}

impl Rule {
    pub(crate) fn new(path: impl Into<String>, mode: Mode, origin: Origin) -> Self {
        Self { path: path.into(), mode, content: None, origin }
    }

    pub(crate) fn configured(key: &str, entry: &Entry, world: &World) -> Result<Self, PathError> {
        let mode = if entry.content.is_some() { Mode::Read } else { entry.mode };
        Ok(Self {
            content: entry.content.clone(),
            ..Self::new(expand(entry.path.as_deref().unwrap_or(key), world)?, mode, Origin::Config)
        })
    }
}

impl Policy {
    /// The defaults for an agent whose own folder is `agent_folder`, and then `configured`, all on real paths.
    pub(crate) fn resolve(configured: &[Rule], agent_folder: &str, world: &World) -> Self {
        let rule = |mode| move |name: &str| Rule::new(world.absolute(name, world.workspace()), mode, Origin::Default);
        let beneath = |folder: &str, names: &'static str| {
            names.split(' ').map(|name| rule(Mode::Deny)(&path::join(folder, name))).collect::<Vec<_>>()
        };
        let mut rules: Vec<_> = defaults::READABLE.split(' ').map(rule(Mode::Read)).collect();
        rules.extend(beneath("~", defaults::DENIED));
        rules.extend(
            defaults::WRITABLE.split(' ').chain(world.temp_variable()).chain([agent_folder]).map(rule(Mode::Write)),
        );
        rules.extend(beneath(agent_folder, defaults::AGENT_SECRETS));
        rules.extend_from_slice(configured);
        for rule in &mut rules {
            // Most of the defaults are absent, which one look tells.
            let top = path::beneath(world.home(), &rule.path).and_then(|rest| rest.split('/').next());
            if top.is_none_or(|top| world.disk().node(&path::join(world.home(), top)) != Node::Missing) {
                rule.path = world.resolve(&rule.path);
            }
        }
        Self { rules }
    }

    pub(crate) fn rule_for(&self, real: &str) -> Option<&Rule> {
        self.rules.iter().filter(|rule| path::covers(&rule.path, real)).max_by_key(|rule| rule.path.len())
    }
}

/// The absolute form of a path with `~`, `$VAR` and `${VAR}` in it.
pub(crate) fn expand(written: &str, world: &World) -> Result<String, PathError> {
    let mut pieces = written.split('$');
    let mut expanded = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let plain_end =
            piece.find(|letter: char| !letter.is_ascii_alphanumeric() && letter != '_').unwrap_or(piece.len());
        let (name, rest) =
            piece.strip_prefix('{').and_then(|piece| piece.split_once('}')).unwrap_or(piece.split_at(plain_end));
        let value = match name {
            "" => Some("$"),
            "HOME" => Some(world.home()),
            _ => world.variable(name).filter(|value| !value.is_empty()),
        };
        expanded.extend([value.ok_or_else(|| PathError::Unset { path: written.into(), name: name.into() })?, rest]);
    }
    Ok(world.absolute(&expanded, world.workspace()))
}
