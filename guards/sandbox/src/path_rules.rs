//! The path policy. File tools are judged against it, and the shell is confined by it.

use std::collections::BTreeMap;

use heimdall_guard_core::{Class, Node, World, path};

use crate::lending::without_logins;
use crate::{Entry, Mode, defaults};

/// A fuller home folder is slower to list than to ask about each rule.
const MOST_NAMES: usize = 300;

/// What may be done with a path and all beneath it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Rule {
    /// An absolute path.
    pub(crate) path: String,
    /// What may be done.
    pub(crate) mode: Mode,
    /// What commands read in place of the file.
    pub(crate) content: Option<String>,
    /// Where the rule comes from.
    pub(crate) origin: Origin,
    /// The folder that commands get in place of this one.
    pub(crate) source: Option<String>,
}

/// Where a [`Rule`] comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Origin {
    /// Heimdall's defaults.
    Default,
    /// A config file.
    Config,
    /// The person's grant.
    Grant,
    /// What is there runs later, outside the sandbox.
    Guarded,
    /// The file holds logins or the policy.
    Secret,
    /// It is a dotenv file with stand-ins in it.
    Dotenv,
    /// It is a store of the sandbox's own, or something of the person's that is shown in one.
    Store,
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
pub(crate) struct PathRules {
    pub(crate) rules: Vec<Rule>,
    /// Paths as they were written, to their real paths.
    pub(crate) aliases: BTreeMap<String, String>,
}

impl Rule {
    pub(crate) fn new(path: impl Into<String>, mode: Mode, origin: Origin) -> Self {
        Self { path: path.into(), mode, content: None, origin, source: None }
    }

    /// Whether a grant of `folder`, to which this rule applies, opens it.
    pub(crate) fn yields_to_grant(&self, folder: &str, world: &World) -> bool {
        if self.mode != Mode::Deny {
            return self.mode == Mode::Read && matches!(self.origin, Origin::Default | Origin::Store);
        }
        // One program's settings can be opened, but not all of them, nor a known store of logins.
        let holds_secrets = |place: path::Place| {
            let place_path = path::join(world.home(), place.path);
            matches!(place.class, Class::Credential | Class::TokenStore | Class::HeimdallConfig)
                && (path::covers(&place_path, folder) || path::covers(folder, &place_path))
        };
        self.origin == Origin::Default
            && self.path == world.resolve("~/.config")
            && self.path != folder
            && !path::places().any(holds_secrets)
    }

    pub(crate) fn configured(key: &str, entry: &Entry, world: &World) -> Result<Self, PathError> {
        let mode = if entry.content.is_some() { Mode::Read } else { entry.mode };
        Ok(Self {
            content: entry.content.clone(),
            ..Self::new(expand(entry.path.as_deref().unwrap_or(key), world)?, mode, Origin::Config)
        })
    }
}

impl PathRules {
    /// The defaults for an agent whose own folder is `agent_folder`, and then `configured`, all on real paths.
    pub(crate) fn resolve(configured: &[Rule], agent_folder: &str, world: &World) -> Self {
        let rule = |mode| move |name: &str| Rule::new(world.absolute(name, world.workspace()), mode, Origin::Default);
        let beneath = |folder: &str, names: &'static str| {
            let folder = world.absolute(folder, world.workspace());
            names.split_whitespace().map(move |name| Rule::new(path::join(&folder, name), Mode::Deny, Origin::Default))
        };
        let mut rules: Vec<_> = defaults::READABLE.split(' ').map(rule(Mode::Read)).collect();
        let hidden =
            defaults::hidden_at_home().map(|name| path::join(world.home(), name)).chain([world.state_folder()]);
        let moved = world.protected_paths().iter().filter(|(_, class)| *class == Class::TokenStore);
        let hidden = hidden.chain(moved.map(|(file, _)| file.clone()));
        rules.extend(hidden.map(|path| Rule::new(path, Mode::Deny, Origin::Default)));
        // Most of the defaults are absent, which one look at the home folder tells.
        let at_home = world.list(world.home(), MOST_NAMES).filter(|names| !names.is_empty());
        let is_absent = |file: &str| {
            let top = path::beneath(world.home(), file).and_then(|rest| rest.split('/').next());
            top.filter(|top| !top.is_empty() && top.is_ascii())
                .zip(at_home.as_ref())
                .is_some_and(|(top, names)| !names.iter().any(|name| name.eq_ignore_ascii_case(top)))
        };
        let settings = defaults::SETTINGS.split(' ').map(|name| path::join(world.home(), name));
        let files_at = |place: String| match world.node(&place) {
            Node::Missing => Vec::new(),
            Node::Folder => {
                world.list(&place, MOST_NAMES).into_iter().flatten().map(|name| path::join(&place, &name)).collect()
            }
            _ => vec![place],
        };
        for file in settings
            .filter(|place| !is_absent(place))
            .flat_map(files_at)
            .filter(|file| world.node(file) != Node::Folder)
        {
            let text = world.read(&file).ok();
            let kept = text.as_ref().map(|text| without_logins(&file, text)).unwrap_or_default();
            let is_hidden = rules.iter().any(|rule| rule.mode == Mode::Deny && path::covers(&rule.path, &file));
            if is_hidden || text.as_ref() != Some(&kept) {
                rules.push(Rule { content: Some(kept), ..Rule::new(file, Mode::Read, Origin::Secret) });
            }
        }
        rules.extend(beneath("/etc", "shadow gshadow"));
        rules.extend(
            defaults::WRITABLE.split(' ').chain(world.temp_variable()).chain([agent_folder]).map(rule(Mode::Write)),
        );
        rules.extend(beneath(agent_folder, defaults::AGENT_SECRETS));
        rules.extend_from_slice(configured);
        let mut policy = Self { rules: Vec::with_capacity(rules.len()), ..Self::default() };
        for mut rule in rules {
            let written = std::mem::take(&mut rule.path);
            if is_absent(&written) {
                policy.rules.push(Rule { path: written, ..rule });
                continue;
            }
            rule.path = world.resolve(&written);
            // A checkout or a command can put a link in the workspace, which must not open what it points to.
            let in_workspace =
                |file: &str| path::covers(world.workspace(), file) && !path::covers(world.workspace(), world.home());
            if rule.mode == Mode::Deny || rule.content.is_some() || in_workspace(&rule.path) || !in_workspace(&written)
            {
                policy.alias(&written, &rule.path);
                policy.rules.push(rule);
            }
        }
        policy
    }

    pub(crate) fn alias(&mut self, written: &str, real: &str) {
        let written = path::normalize(written);
        if written != real && written.starts_with('/') {
            self.aliases.insert(written.into(), real.into());
        }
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
