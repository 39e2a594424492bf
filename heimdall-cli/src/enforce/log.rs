//! The record of verdicts, as JSON Lines. `docs/audit.md` describes it.

use std::cell::LazyCell;
use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::fs::{FileExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::time::Duration;

use heimdall_guard_core::{Decision, Request, ToolCall, Verdict, World};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::Enforcer;
use crate::policy::config::LogLevel;
use crate::state::State;
use crate::{Heimdall, clock, storage};

/// The format of a line.
pub const VERSION: u32 = 1;
/// The log is two files of at most this size.
const FILE_BYTES: u64 = 16 << 20;
const LONGEST_TEXT: usize = 16 << 10;
const MOST_FINDINGS: usize = 20;
/// A hook must not wait long for another's lock.
const MOST_WAITS: usize = 200;

/// One line of the log.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Entry {
    /// See [`VERSION`].
    pub version: u32,
    /// In RFC 3339, in UTC.
    pub time: String,
    /// The agent that made the call.
    pub host: String,
    /// The workspace.
    pub project: String,
    /// The tool, by Pi's name for it.
    pub tool: String,
    /// Its command or path, redacted. What it writes is not kept.
    pub input: Value,
    /// Where the call ran.
    pub cwd: Option<String>,
    /// The verdict.
    pub decision: Decision,
    /// The reasons for it.
    pub findings: Vec<LoggedFinding>,
    /// A hash of the policy.
    pub policy: String,
    /// What the person said, where that is known.
    pub approved: Option<bool>,
}

/// A finding in the log.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct LoggedFinding {
    /// The guard's id.
    pub guard: String,
    /// The rule's id.
    pub rule: String,
    /// What the rule decided.
    pub decision: Decision,
    /// The effect that it objected to, redacted.
    pub effect: String,
}

/// The older file of the log, and the one that is written.
pub fn files(world: &World) -> [PathBuf; 2] {
    State::of(world).log()
}

impl Enforcer {
    pub(crate) fn log(&self, call: &ToolCall, verdict: &Verdict, approved: Option<bool>) {
        if !self.caller.is_test {
            self.heimdall.log_redacted(self.caller.host, call, verdict, approved, &|text| self.redact(text));
        }
    }
}

impl Heimdall {
    /// Appends a verdict to the log, if `log` asks for it. A failure changes no verdict, so it is not reported.
    pub fn log(&self, host: &str, call: &ToolCall, verdict: &Verdict, approved: Option<bool>) {
        let redactor = LazyCell::new(|| self.redactor_or_generic());
        self.log_redacted(host, call, verdict, approved, &|text| redactor.redact(text));
    }

    fn log_redacted(
        &self,
        host: &str,
        call: &ToolCall,
        verdict: &Verdict,
        approved: Option<bool>,
        redact: &dyn Fn(&str) -> String,
    ) {
        match self.config().settings.log {
            LogLevel::Stopped if verdict.decision() == Decision::Allow && approved.is_none() => return,
            LogLevel::Off => return,
            _ => {}
        }
        let kept = |text: &str| {
            let mut text = redact(text);
            text.truncate(text.floor_char_boundary(LONGEST_TEXT));
            text
        };
        let input = match &call.request {
            Request::Files(files) => json!({ "path": files.first().map(|file| kept(&file.path)) }),
            Request::Exec { argv, parents } => json!({ "command": kept(&shell_words::join(argv)), "parents": parents }),
            _ => call.command().map_or_else(|| json!({}), |command| json!({ "command": kept(command) })),
        };
        let findings = verdict.findings().iter().take(MOST_FINDINGS);
        let entry = Entry {
            version: VERSION,
            time: clock::now(),
            host: host.into(),
            project: self.world().workspace().into(),
            tool: call.tool.clone(),
            input,
            cwd: call.cwd.clone(),
            decision: verdict.decision(),
            findings: findings
                .map(|found| LoggedFinding {
                    guard: found.guard.into(),
                    rule: found.rule.clone(),
                    decision: found.decision,
                    effect: kept(&found.effect),
                })
                .collect(),
            policy: self.config().hash(),
            approved,
        };
        let [older, current] = files(self.world());
        _ = serde_json::to_string(&entry).map(|line| append(&older, &current, &line));
    }
}

fn append(older: &Path, current: &Path, line: &str) -> io::Result<()> {
    let folder = current.parent().unwrap_or(current);
    let lock =
        File::open(folder).or_else(|_| storage::make_private_folder(folder).and_then(|()| File::open(folder)))?;
    let is_locked =
        (0..MOST_WAITS).any(|_| lock.try_lock().inspect_err(|_| std::thread::sleep(Duration::from_millis(2))).is_ok());
    if is_locked && fs::metadata(current).is_ok_and(|found| found.len() > FILE_BYTES) {
        fs::rename(current, older)?;
    }
    let mut file = File::options().read(true).append(true).create(true).mode(0o600).open(current)?;
    // A line that a crash or a full disk cut short must not take this one with it.
    let mut last = *b"\n";
    file.metadata()?.len().checked_sub(1).map(|end| file.read_exact_at(&mut last, end)).transpose()?;
    file.write_all([if last == *b"\n" { "" } else { "\n" }, line, "\n"].concat().as_bytes())
}
