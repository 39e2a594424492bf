//! GitHub Copilot CLI, as documented. It has not been tried with the real client.

use heimdall_guard_core::{BadInput, ToolCall};
use serde_json::Value;

use super::{Profile, claude, codex};

pub(super) const PROFILE: Profile = Profile {
    id: "copilot",
    title: "Copilot CLI",
    folder: "~/.copilot",
    before: "preToolUse",
    after: "postToolUse",
    shell_tool: "bash",
};

pub(crate) fn tool_call(name: &str, input: Value, cwd: &str) -> Result<ToolCall, BadInput> {
    let in_claude = match name {
        "apply_patch" => return codex::patch_call(&input, cwd),
        "bash" => "Bash",
        "powershell" => "PowerShell",
        "view" => "Read",
        "create" => "Write",
        "edit" => "Edit",
        "grep" | "rg" => "Grep",
        "glob" => "Glob",
        other => other,
    };
    claude::tool_call(in_claude, input, cwd)
}
