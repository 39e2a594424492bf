//! Cursor, as documented. It has not been tried with the real client.

use heimdall_guard_core::{Access, BadInput, Request, ToolCall};
use serde_json::Value;

use super::{Profile, claude, tools};

pub(super) const PROFILE: Profile = Profile {
    id: "cursor",
    title: "Cursor",
    folder: "~/.cursor",
    before: "preToolUse",
    after: "postToolUse",
    shell_tool: "Shell",
};

pub(crate) fn tool_call(name: &str, input: Value, cwd: &str) -> Result<ToolCall, BadInput> {
    match name {
        "Shell" => {
            let folder = tools::shell_folder(&input, "working_directory", cwd);
            claude::tool_call("Bash", input, &folder)
        }
        "Delete" => {
            let mut call = claude::tool_call("Write", input, cwd)?;
            if let Request::Files(files) = &mut call.request {
                files.iter_mut().for_each(|file| (file.access, file.recursive) = (Access::Delete, true));
            }
            Ok(call)
        }
        // The other tools have Claude's names.
        _ => claude::tool_call(name, input, cwd),
    }
}
