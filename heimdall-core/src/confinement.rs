//! What guards and the person ask of the sandbox in which an allowed command runs.

use std::collections::BTreeMap;
use std::fmt::Debug;
use std::sync::Arc;

use crate::path::SecretFile;

/// What to keep from one command, and what to open to it. Paths are real.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Confinement {
    /// Files whose secrets it may not read, unless git tracks them.
    pub hidden_files: Vec<String>,
    /// Whether a dotenv file that appears while it runs is hidden too.
    pub hides_dotenv_files: bool,
    /// Variables whose values it may not have.
    pub hidden_variables: Vec<String>,
    /// What it gets for variables that look like secrets. Any other such variable is unset.
    pub variable_stand_ins: BTreeMap<String, String>,
    /// The real values behind those, for the hosts that own them.
    pub variable_secrets: Vec<StoodIn>,
    /// Without this, hidden files read as empty.
    pub stand_ins: Option<Arc<dyn StandIns>>,
    /// The folder in which the agent was started. Its settings are protected as the workspace's are.
    pub started_in: Option<String>,
    /// Folders that the person has opened for reading and writing.
    pub granted_folders: Vec<String>,
    /// Files that the agent needs it to read, such as the one that sets up its shell.
    pub readable_files: Vec<String>,
    /// Whether it is to have no use of any login or secret.
    pub lends_nothing: bool,
    /// Hidden stores of logins that the person has opened to it, each with whether it may be written.
    pub opened_logins: Vec<(String, bool)>,
    /// Hidden files whose real values the person has given to it.
    pub revealed_files: Vec<String>,
    /// Paths that the person has let it change, with all beneath them.
    pub approved_changes: Vec<String>,
    /// Those that it may only remove.
    pub approved_removals: Vec<String>,
}

impl Confinement {
    /// Whether the person has already agreed to a change of `real`, which may be one that only `removes` it.
    pub fn approves(&self, real: &str, removes: bool) -> bool {
        let removals = self.approved_removals.iter().filter(|_| removes);
        self.approved_changes.iter().chain(removals).any(|approved| crate::path::covers(approved, real))
    }
}

/// Puts something harmless in the place of each secret.
pub trait StandIns: Debug + Send + Sync {
    /// For the content of a file.
    fn for_file(&self, real: &[u8], kind: SecretFile) -> Masked;

    /// What an edit of the stand-in of `real` means for the real file.
    fn carried_over(&self, real: &[u8], edited: &[u8], kind: SecretFile) -> Merged;
}

/// An edited file, with its secrets back in the place of their stand-ins.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Merged {
    /// Its content.
    pub bytes: Vec<u8>,
    /// A secret is gone from it.
    pub loses_secret: bool,
    /// A secret has come to stand where it would get no stand-in.
    pub shows_secret: bool,
}

/// A file with stand-ins in it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Masked {
    /// Its content.
    pub bytes: Vec<u8>,
    /// The names whose values are stand-ins.
    pub names: Vec<String>,
    /// What they stand for.
    pub secrets: Vec<StoodIn>,
}

/// A secret, and the text that commands get in its place.
#[derive(Clone, PartialEq, Eq)]
pub struct StoodIn {
    /// Of the variable or the setting that holds it.
    pub name: String,
    /// The secret.
    pub real: String,
    /// What commands see.
    pub stand_in: String,
}

impl Debug for StoodIn {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.debug_struct("StoodIn").field("name", &self.name).finish_non_exhaustive()
    }
}
