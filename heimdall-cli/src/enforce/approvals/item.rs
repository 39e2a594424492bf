//! What exactly a yes is to.

use heimdall_guard_core::{Finding, Request, Subject, ToolCall, World, path};
use heimdall_guard_dir_permission::Grant;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::enforce::{Enforcer, messages};
use crate::storage;

/// Stands in for the rule, where no call asked.
const ADDED_IN_HOST: &str = "added-in-host";
const LONGEST_TEXT: usize = 1 << 10;

/// One finding of an approved call.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Item {
    pub(crate) rule: String,
    /// See [`key`].
    pub(super) key: String,
    /// For the person, redacted.
    pub(crate) what: String,
    /// For a place, what a yes opens if it lasts.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) opens: Option<Grant>,
}

impl Item {
    pub(crate) fn new(finding: &Finding, call: &ToolCall, key: &str, enforcer: &Enforcer) -> Self {
        let world = enforcer.heimdall.world();
        let what = match &finding.subject {
            Subject::Held { .. } if !call.is_exec() => {
                format!("{}, in `{}`", finding.what(), messages::described(call))
            }
            _ if !finding.stands_alone(call) => messages::described(call),
            Subject::File { .. } if call.files().is_empty() => {
                format!("{}, as in `{}`", finding.what(), messages::described(call))
            }
            Subject::Run(program) if program.folder != world.workspace() => {
                format!("{}, in {}", finding.what(), program.folder)
            }
            _ => finding.what(),
        };
        let mut what = enforcer.redact(&what);
        if what.len() > LONGEST_TEXT {
            what.replace_range(what.floor_char_boundary(LONGEST_TEXT).., "…");
        }
        let opens = if let Subject::Place(real) = &finding.subject { Grant::around(real, world) } else { None };
        Self { rule: finding.rule.clone(), key: key.into(), what, opens }
    }

    pub(crate) fn added_in_host(grant: Grant) -> Self {
        let what = format!("use {}", grant.path);
        Self { rule: ADDED_IN_HOST.into(), key: storage::digest(&what), what, opens: Some(grant) }
    }

    pub(crate) fn was_added_in_host(&self) -> bool {
        self.rule == ADDED_IN_HOST
    }
}

/// A digest of a finding's rule and subject, so that no argument is stored. Keys are stored, so this must not change.
///
/// A file's subject comes with the program that changes it. Where that does not say all, the whole call is added.
pub(crate) fn key(finding: &Finding, call: &ToolCall, world: &World) -> String {
    // A yes for the project holds in each of its worktrees.
    let local =
        |real: &str| path::beneath(world.workspace(), real).map_or_else(|| real.into(), |rest| format!("./{rest}"));
    let parts = |subject: &Subject| match subject {
        Subject::Run(program) => json!(["run", program.called, program.arguments, local(&program.folder)]),
        Subject::File { access, path, recursive, .. } => json!(["file", access, local(path), recursive]),
        Subject::Place(real) => json!(["place", call.tool, real]),
        Subject::Held { path, change } => json!(["held", local(path), change]),
        Subject::Variable(name) => json!(["variable", name]),
        Subject::Host(host) => json!(["host", host]),
        Subject::Login(login) => json!(["login", login]),
        _ => json!(["call"]),
    };
    let mut subject = parts(&finding.subject);
    if let (Subject::File { .. }, Subject::Run(_)) = (&finding.subject, &*finding.cause) {
        subject = json!([subject, parts(&finding.cause)]);
    }
    if !finding.stands_alone(call) {
        let cwd = call.cwd.as_deref().map_or_else(|| world.workspace().into(), |cwd| world.resolve(cwd));
        subject = json!([subject, call.tool, input(call), local(&cwd)]);
    }
    // The agent can rewrite a script, and only a program's own words say all that it then does.
    if !(matches!(finding.subject, Subject::Run(_) | Subject::Host(_)) && finding.stands_alone(call))
        && let Some(script) = finding.script_text(world)
    {
        subject = json!([subject, script]);
    }
    storage::digest(&json!([finding.rule, subject]).to_string())
}

fn input(call: &ToolCall) -> Value {
    match &call.request {
        Request::Exec { argv, .. } => json!(argv),
        Request::Files(files) => files.iter().map(|file| json!([file.access, file.path, file.glob])).collect(),
        Request::Other(arguments) => arguments.clone(),
        _ => json!(call.command()),
    }
}
