//! The one path from a verdict to what is done about it.
//!
//! Hooks, Pi, `run` and the exec gate each make an [`Enforcer`]. They differ only in the [`Asker`] that they give to
//! [`Enforcer::rule`], and in how they pass on its [`Ruling`] and what [`Enforcer::clean`] leaves of a result.

pub(crate) mod approvals;
mod edits;
pub mod log;
mod messages;
mod own_undo;
mod own_values;
mod question;
mod results;
mod ruling;
mod saving;
mod search_results;

use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};
use std::sync::{Arc, OnceLock};

use heimdall_guard_core::{Confinement, Decision, World, path};
use heimdall_guard_dir_permission::{Grant, Scope};
use heimdall_guard_env_protect::{dotenv_files, recent_dotenv_files};
use heimdall_guard_sandbox::LOGIN_RULE;
use heimdall_guard_secret::Redactor;

pub(crate) use self::approvals::Term;
pub(crate) use self::messages::described;
pub(crate) use self::own_undo::OTHERS_UNDO_RULE;
use self::own_values::OwnValues;
pub(crate) use self::question::{Asker, Consent, Question};
pub(crate) use self::results::{Cleaned, withheld};
pub(crate) use self::ruling::{Ruling, is_about_a_place, without_opened};
use crate::Heimdall;
use crate::policy::guards::GuardId;
use crate::policy::secrets::{generic_redactor, stand_ins};

/// Who makes the calls.
#[derive(Clone, Default)]
pub(crate) struct Caller {
    /// Its name in the log.
    pub(crate) host: &'static str,
    /// The agent's conversation or the terminal, for approvals that last a session.
    pub(crate) session: Option<String>,
    /// Whether a yes for the session belongs to the host's history, so that a rewind takes it back.
    pub(crate) can_rewind: bool,
    /// The ids of such approvals on the current branch of the history.
    pub(crate) history: Vec<String>,
    /// The same before and after one call.
    pub(crate) call: Option<String>,
    /// How the person adds a folder in this host.
    pub(crate) add_folder: Option<&'static str>,
    /// The host would refuse later commands, once it has seen the binary's path in an output.
    pub(crate) hides_own_path: bool,
    /// No agent made the call, so it leaves no trace.
    pub(crate) is_test: bool,
}

pub(crate) struct Enforcer {
    pub(crate) heimdall: Heimdall,
    pub(crate) caller: Caller,
    // Both take looks at the disk that an allowed call does not need.
    dotenv_files: OnceLock<Vec<String>>,
    redactors: OnceLock<Option<Redactors>>,
    own_values: Arc<OwnValues>,
}

struct Redactors {
    strict: Redactor,
    /// It leaves what the agent wrote itself.
    for_model: Redactor,
}

impl Enforcer {
    pub(crate) fn new(heimdall: Heimdall, caller: Caller) -> Self {
        let own_values = Arc::new(OwnValues::of(heimdall.world()));
        Self { heimdall, caller, dotenv_files: OnceLock::new(), redactors: OnceLock::new(), own_values }
    }

    pub(crate) fn dotenv_files(&self) -> &[String] {
        self.dotenv_files
            .get_or_init(|| recent_dotenv_files(self.heimdall.world(), || scan_later(self.heimdall.world())))
    }

    /// In a large workspace, looks in every folder too. That is worth its time before a command that may read them all.
    pub(crate) fn prepare_for_command(&self, command: &str) {
        const WIDE_READERS: [&str; 9] = ["grep", "egrep", "rg", "ag", "find", "fd", "tar", "zip", "rsync"];
        let mut words = command.split(|character: char| !character.is_ascii_alphanumeric());
        if mentions_dotenv(command) || words.any(|word| WIDE_READERS.contains(&word)) {
            self.find_all_dotenv_files();
        }
    }

    fn find_all_dotenv_files(&self) {
        self.dotenv_files.get_or_init(|| dotenv_files(self.heimdall.world()));
    }

    fn redactors(&self) -> Option<&Redactors> {
        let both = |strict: Redactor| {
            let own_values = Arc::clone(&self.own_values);
            Redactors { for_model: strict.clone().sparing(move |value| own_values.has(value)), strict }
        };
        self.redactors.get_or_init(|| self.heimdall.redactor_for(self.dotenv_files()).map(both)).as_ref()
    }

    /// For what tools print, unless `secret-guard` is off.
    pub(crate) fn redactor(&self) -> Option<&Redactor> {
        self.redactors().map(|both| &both.for_model)
    }

    /// The same for a command's output, in which the command's own values stay.
    pub(crate) fn redactor_for_output_of(&self, command: &str) -> Option<&Redactor> {
        self.redactor().inspect(|redactor| self.learn_own_text(command, redactor))
    }

    fn learn_own_text(&self, text: &str, redactor: &Redactor) {
        if !self.caller.is_test {
            self.own_values.learn(text, redactor);
        }
    }

    /// For what Heimdall itself says or stores.
    pub(crate) fn redact(&self, text: &str) -> String {
        self.redactors().map_or_else(|| generic_redactor().redact(text), |both| both.strict.redact(text))
    }

    /// Has the dotenv files looked for and read again, once they are next needed.
    pub(crate) fn forget_secrets(&mut self) {
        (self.dotenv_files, self.redactors) = (OnceLock::new(), OnceLock::new());
    }

    /// What the guards and the person's approvals ask of the sandbox.
    pub(crate) fn confinement(&self) -> Confinement {
        let (mut confinement, stand_ins) = (Confinement::default(), stand_ins(self.heimdall.world()));
        if self.heimdall.is_on(GuardId::EnvProtect) {
            (confinement.hidden_files, confinement.hides_dotenv_files) = (self.dotenv_files().into(), true);
        }
        self.heimdall.guards().confine(self.heimdall.world(), &mut confinement);
        confinement.variable_secrets = self.heimdall.variable_stand_ins(&stand_ins);
        let variables = confinement.variable_secrets.iter();
        confinement.variable_stand_ins =
            variables.map(|secret| (secret.name.clone(), secret.stand_in.clone())).collect();
        confinement.lends_nothing = self.heimdall.config().settings.rules.get(LOGIN_RULE) == Some(&Decision::Block);
        confinement.stand_ins = Some(Arc::new(stand_ins));
        let folders = self.opened_places().into_iter().filter(|grant| grant.scope != Scope::File);
        confinement.granted_folders.extend(folders.map(|grant| grant.path));
        confinement
    }

    /// The places that the person's lasting approvals open.
    pub(crate) fn opened_places(&self) -> Vec<Grant> {
        self.approvals().iter().flatten().flat_map(approvals::Approval::opened_places).cloned().collect()
    }
}

/// Whether a text has the name of a dotenv file in it. `process.env.PORT` is none.
fn mentions_dotenv(text: &str) -> bool {
    text.contains("/.env") || text.contains(" .env") || text.starts_with(".env") || text.contains(".env:")
}

/// Has another process look in every folder, off the call's path. If that fails, the next call tries again.
fn scan_later(world: &World) {
    let Ok(binary) = std::env::current_exe() else { return };
    let mut scan = Command::new(binary);
    // It may have been started by the name of a shell prefix.
    scan.arg0("heimdall").arg("scan").current_dir(path::to_system(world.workspace())).process_group(0);
    // A host that lasts must not collect dead children, so the child starts the real work and ends.
    _ = scan.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()).status();
}
