//! Gemini CLI.

use std::collections::VecDeque;
use std::fs;
use std::path::{Path, PathBuf};

use heimdall_guard_core::{Access, BadInput, FileRequest, Request, ToolCall};
use percent_encoding::percent_decode_str;
use serde_json::Value;

use super::{Profile, tools};

pub(super) const PROFILE: Profile = Profile {
    id: "gemini",
    title: "Gemini CLI",
    folder: "~/.gemini",
    before: "BeforeTool",
    after: "AfterTool",
    shell_tool: "run_shell_command",
};

pub(crate) fn tool_call(name: &str, input: Value, cwd: &str) -> Result<ToolCall, BadInput> {
    let known_as = match name {
        "run_shell_command" => {
            let folder = tools::shell_folder(&input, "dir_path", cwd);
            return tools::translate(name, Some("bash"), input, &folder, spellings);
        }
        "replace" => {
            return tools::translate(name, Some("edit"), input, cwd, |path| {
                spellings(path).into_iter().chain(namesakes(path, Path::new(cwd))).collect()
            });
        }
        "read_many_files" => return Ok(many_files(&input, cwd)),
        "read_file" => Some("read"),
        "write_file" => Some("write"),
        "grep_search" | "search_file_content" => Some("grep"),
        "glob" => Some("find"),
        "list_directory" => Some("ls"),
        _ => None,
    };
    tools::translate(name, known_as, input, cwd, spellings)
}

fn spellings(path: &str) -> Vec<String> {
    let clean = path.replace('\0', "");
    let decoded = percent_decode_str(&clean).decode_utf8_lossy().replace('\0', "");
    let mut all = vec![clean, decoded];
    all.dedup();
    let bare = all.iter().filter_map(|path| path.strip_prefix('@'));
    let bare: Vec<String> = bare.flat_map(|path| [path.into(), path.trim_start_matches('/').into()]).collect();
    all.extend(bare);
    all.extend(all.iter().filter_map(|path| tools::literal_tilde(path)).collect::<Vec<_>>());
    all
}

/// If `replace` does not find its file, it edits one elsewhere in the workspace whose path ends the same.
fn namesakes(path: &str, root: &Path) -> Vec<String> {
    // Well past the depth at which Gemini gives up.
    const MOST_FOLDERS: usize = 2_000;
    if path.starts_with('/') || root.join(path).exists() {
        return Vec::new();
    }
    let (mut pending, mut found) = (VecDeque::from([PathBuf::from(root)]), Vec::new());
    for _ in 0..MOST_FOLDERS {
        let Some(folder) = pending.pop_front() else { break };
        for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
            if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
                pending.push_back(entry.path());
            } else {
                found.extend(entry.path().to_str().filter(|file| file.ends_with(path)).map(String::from));
            }
        }
    }
    found
}

/// Each entry is a path or a glob.
fn many_files(input: &Value, cwd: &str) -> ToolCall {
    let entries = ["include", "paths"].into_iter().filter_map(|key| input.get(key)?.as_array()).flatten();
    let files = entries.filter_map(Value::as_str).flat_map(spellings).map(|entry| {
        let is_glob = entry.contains(['*', '?', '[', '{']);
        let (path, glob) = if is_glob { (".".into(), Some(entry)) } else { (entry, None) };
        FileRequest { recursive: true, glob, ..FileRequest::new(Access::Read, path) }
    });
    ToolCall { tool: "grep".into(), request: Request::Files(files.collect()), cwd: Some(cwd.into()) }
}
