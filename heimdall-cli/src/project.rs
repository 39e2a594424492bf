//! Finds the project that a folder belongs to.

use heimdall_guard_core::{Node, World, path};

/// The nearest repository around `folder`, or else `folder` itself. A home folder under git is nobody's project.
pub(crate) fn root<'f>(world: &World, folder: &'f str) -> &'f str {
    let mut candidates = path::ancestors(folder).take_while(|above| !path::covers(above, world.home()));
    candidates.find(|above| world.disk().node(&path::join(above, ".git")) != Node::Missing).unwrap_or(folder)
}
