use heimdall_guard_core::{Node, World, path};
use serde::{Deserialize, Serialize};

/// Leave to use a path outside the workspace. A host stores these with its session, and passes them back.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Grant {
    /// How far it reaches.
    pub scope: Scope,
    /// A real path.
    pub path: String,
}

/// How far a [`Grant`] reaches.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Scope {
    /// That path alone, for one call. A host does not store it.
    Once,
    /// All beneath a folder.
    Folder,
    /// All beneath a repository's root.
    Repository,
}

/// Only a folder can be granted by name.
#[derive(Debug, thiserror::Error)]
#[error("{0} is not a folder")]
pub struct NotAFolder(String);

impl Grant {
    /// A folder that the person names. It may start with `~` or be relative to the workspace.
    pub fn folder(name: &str, world: &World) -> Result<Self, NotAFolder> {
        let path = world.resolve(name);
        if world.disk().node(&path) == Node::Folder {
            Ok(Self { scope: Scope::Folder, path })
        } else {
            Err(NotAFolder(path))
        }
    }

    /// What a person can be offered for a real path, narrowest first. One key press never grants a whole home folder.
    pub fn offers(real: &str, world: &World) -> Vec<Self> {
        let is = |file: &str, node| world.disk().node(file) == node;
        let folder = if is(real, Node::Folder) { Some(real) } else { path::parent(real) };
        let mut wider =
            folder.into_iter().flat_map(path::ancestors).take_while(|above| !path::covers(above, world.home()));
        let folder = wider.next();
        let is_root = |above: &&str| !is(&path::join(above, ".git"), Node::Missing);
        let repository = wider.find(is_root).filter(|_| !folder.as_ref().is_some_and(is_root));
        let offers = [(Scope::Once, Some(real)), (Scope::Folder, folder), (Scope::Repository, repository)];
        offers.into_iter().filter_map(|(scope, path)| Some(Self { scope, path: path?.into() })).collect()
    }

    /// The grants among a session's stored records. A damaged one is skipped.
    pub fn restore(records: impl IntoIterator<Item = serde_json::Value>) -> Vec<Self> {
        let grants = records.into_iter().filter_map(|record| serde_json::from_value::<Self>(record).ok());
        grants.filter(|grant| grant.path.starts_with('/')).collect()
    }

    pub(crate) fn covers(&self, real: &str) -> bool {
        if self.scope == Scope::Once { self.path == real } else { path::covers(&self.path, real) }
    }
}
