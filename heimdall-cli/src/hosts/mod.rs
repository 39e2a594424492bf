//! What each agent sends to a hook, and what it obeys.

mod claude;

use std::error::Error;

use heimdall_guard_core::{Decision, ToolCall, Verdict};
use serde_json::Value;

#[derive(Clone, Copy, clap::ValueEnum)]
pub(crate) enum Host {
    Claude,
}

/// A tool call that is about to run.
pub(crate) struct Event {
    pub(crate) call: ToolCall,
    /// The folder that the person started the agent in, which the model cannot change.
    pub(crate) project: String,
}

impl Host {
    pub(crate) fn folder(self) -> &'static str {
        match self {
            Self::Claude => "~/.claude",
        }
    }

    /// `None` is an event that needs no verdict.
    pub(crate) fn read(self, bytes: &[u8]) -> Result<Option<Event>, Box<dyn Error>> {
        match self {
            Self::Claude => claude::read(bytes),
        }
    }

    /// An allowed call gets no reply, since an explicit yes would skip the host's own questions.
    pub(crate) fn reply(self, verdict: &Verdict, warnings: impl FnOnce() -> Vec<String>) -> Option<Value> {
        (verdict.decision() != Decision::Allow).then(|| match self {
            Self::Claude => claude::reply(verdict.decision(), &message(verdict), &warnings()),
        })
    }
}

/// What the model, or the person who is asked, reads.
fn message(verdict: &Verdict) -> String {
    const MOST_FINDINGS: usize = 5;
    let deciding = || verdict.findings().iter().filter(|finding| finding.decision == verdict.decision());
    let mut findings: String = deciding().take(MOST_FINDINGS).map(ToString::to_string).collect();
    if let Some(more @ 1..) = deciding().count().checked_sub(MOST_FINDINGS) {
        findings += &format!("And {more} more.\n");
    }
    if verdict.decision() == Decision::Confirm {
        return format!("Heimdall needs the person's approval for this call.\n{}", findings.trim_end());
    }
    format!(
        "Heimdall blocked this call, and none of it ran.\n{findings}\
         The person can do this by hand. Do not work around the guard, and do not ask for it to be turned off."
    )
}
