//! What the hosts' tools have in common.

use heimdall_guard_core::{BadInput, FileRequest, Request, ToolCall, path};
use serde_json::{Value, json};

/// A call of the tool `name`, which Pi knows as `known_as`. `spellings` lists what the host could open for a path.
pub(super) fn translate(
    name: &str,
    known_as: Option<&str>,
    input: Value,
    cwd: &str,
    spellings: impl Fn(&str) -> Vec<String>,
) -> Result<ToolCall, BadInput> {
    let Some(tool) = known_as else {
        return Ok(ToolCall { tool: name.into(), request: Request::Other(input), cwd: Some(cwd.into()) });
    };
    let mut call = ToolCall::from_pi(tool, pi_arguments(input)?)?.in_folder(cwd);
    if let Request::Files(files) = &mut call.request {
        let mut others = Vec::new();
        for file in files.iter() {
            let new = spellings(&file.path).into_iter().filter(|path| files.iter().all(|file| file.path != *path));
            others.extend(new.map(|path| FileRequest { path, ..file.clone() }));
        }
        files.append(&mut others);
    }
    Ok(call)
}

fn pi_arguments(input: Value) -> Result<Value, BadInput> {
    let Value::Object(input) = input else { return Err(BadInput::NotAnObject) };
    // Only one of two keys for a path would be judged, and the host might open the other.
    let is_path = |key: &str| matches!(key, "path" | "file_path" | "notebook_path" | "dir_path");
    let mut paths = input.iter().filter(|(key, _)| is_path(key)).map(|(_, path)| path);
    if paths.next().is_some_and(|first| paths.any(|other| other != first)) {
        return Err(BadInput::TwoPaths);
    }
    let renamed = input.into_iter().map(|(key, value)| match (key.as_str(), value) {
        (key, path) if is_path(key) => ("path".into(), path),
        ("new_string" | "new_source" | "new_str", text) => ("newText".into(), text),
        ("file_text" | "contents", text) => ("content".into(), text),
        ("include_pattern", glob) => ("glob".into(), glob),
        ("edits", Value::Array(edits)) => {
            (key, edits.into_iter().map(|edit| json!({ "newText": edit.get("new_string") })).collect())
        }
        (_, value) => (key, value),
    });
    Ok(Value::Object(renamed.collect()))
}

/// For a host that takes `~` as an ordinary name.
pub(super) fn literal_tilde(path: &str) -> Option<String> {
    path.starts_with('~').then(|| format!("./{path}"))
}

/// Moves a shell call to the folder that one of its arguments names.
pub(super) fn shell_folder(input: &Value, key: &str, cwd: &str) -> String {
    input.get(key).and_then(Value::as_str).map_or_else(|| cwd.into(), |folder| path::join(cwd, folder))
}
