//! Claude Code.

use heimdall_guard_core::{BadInput, ToolCall};
use serde_json::Value;

use super::{Profile, tools};

pub(super) const PROFILE: Profile = Profile {
    id: "claude",
    title: "Claude Code",
    folder: "~/.claude",
    before: "PreToolUse",
    after: "PostToolUse",
    shell_tool: "Bash",
};

pub(crate) fn tool_call(name: &str, input: Value, cwd: &str) -> Result<ToolCall, BadInput> {
    let known_as = match name {
        "Bash" | "Monitor" => Some("bash"),
        "PowerShell" => Some("powershell"),
        "Read" | "NotebookRead" => Some("read"),
        "Write" => Some("write"),
        "Edit" | "MultiEdit" | "NotebookEdit" => Some("edit"),
        "Grep" => Some("grep"),
        "Glob" => Some("find"),
        "LS" => Some("ls"),
        _ => None,
    };
    tools::translate(name, known_as, input, cwd, |path| {
        Vec::from_iter((path.trim() != path).then(|| path.trim().into()))
    })
}
