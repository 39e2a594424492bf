//! Codex CLI.

use heimdall_guard_core::{Access, BadInput, FileRequest, Request, ToolCall};
use serde_json::Value;

use super::{Profile, tools};

pub(super) const PROFILE: Profile = Profile {
    id: "codex",
    title: "Codex",
    folder: "~/.codex",
    before: "PreToolUse",
    after: "PostToolUse",
    shell_tool: "Bash",
};

pub(crate) fn tool_call(name: &str, input: Value, cwd: &str) -> Result<ToolCall, BadInput> {
    let known_as = match name {
        "apply_patch" => return patch_call(&input, cwd),
        "Bash" => Some("bash"),
        "view_image" => Some("read"),
        _ => None,
    };
    tools::translate(name, known_as, input, cwd, |path| Vec::from_iter(tools::literal_tilde(path)))
}

pub(super) fn patch_call(input: &Value, cwd: &str) -> Result<ToolCall, BadInput> {
    let patch = ["command", "input", "patch"].into_iter().find_map(|key| input.get(key)?.as_str());
    let files = patched_files(patch.ok_or(BadInput::NotAString("command"))?);
    Ok(ToolCall { tool: "edit".into(), request: Request::Files(files), cwd: Some(cwd.into()) })
}

fn patched_files(patch: &str) -> Vec<FileRequest> {
    const HEADERS: [(&str, Access); 4] = [
        ("*** Add File:", Access::Write),
        ("*** Update File:", Access::Write),
        ("*** Move to:", Access::Write),
        ("*** Delete File:", Access::Delete),
    ];
    let mut files: Vec<FileRequest> = Vec::new();
    for line in patch.lines() {
        // Codex accepts a header with spaces around it.
        let header =
            HEADERS.iter().find_map(|(start, access)| Some((line.trim().strip_prefix(start)?.trim(), *access)));
        if let Some((path, access)) = header {
            if let Some(source) = files.last().filter(|_| line.trim().starts_with("*** Move to:")) {
                // The content turns up under another name, so a move reads its source too.
                files.extend([Access::Read, Access::Move].map(|access| FileRequest::new(access, &source.path)));
            }
            files.push(FileRequest::new(access, tools::literal_tilde(path).unwrap_or_else(|| path.into())));
        } else if let Some((added, file)) = line.strip_prefix('+').zip(files.last_mut()) {
            match file.new_text.first_mut() {
                Some(text) => text.extend(["\n", added]),
                None => file.new_text.push(added.into()),
            }
        }
    }
    files
}
