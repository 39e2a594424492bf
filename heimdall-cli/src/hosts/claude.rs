//! Claude Code.

use std::env;
use std::error::Error;

use heimdall_guard_core::{Decision, ToolCall};
use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::Event;

const BEFORE_TOOL: &str = "PreToolUse";

#[derive(Deserialize)]
struct Payload {
    hook_event_name: String,
    tool_name: Option<String>,
    tool_input: Option<Map<String, Value>>,
    cwd: Option<String>,
}

pub(super) fn read(bytes: &[u8]) -> Result<Option<Event>, Box<dyn Error>> {
    let payload: Payload = serde_json::from_slice(bytes)?;
    if payload.hook_event_name != BEFORE_TOOL {
        return Ok(None);
    }
    let (name, input) = payload.tool_name.zip(payload.tool_input).ok_or("`tool_name` or `tool_input` is missing")?;
    let call = match pi_name(&name) {
        Some(tool) => ToolCall::from_pi(tool, pi_arguments(input))?,
        None => ToolCall::from_pi(&name, input.into())?,
    };
    // `cwd` follows the model's `cd`, even out of the project.
    let project =
        env::var("CLAUDE_PROJECT_DIR").ok().filter(|folder| !folder.is_empty()).or_else(|| payload.cwd.clone());
    Ok(Some(Event { call: ToolCall { cwd: payload.cwd, ..call }, project: project.unwrap_or_else(|| ".".into()) }))
}

fn pi_name(tool: &str) -> Option<&'static str> {
    Some(match tool {
        "Bash" | "Monitor" => "bash",
        "PowerShell" => "powershell",
        "Read" | "NotebookRead" => "read",
        "Write" => "write",
        "Edit" | "MultiEdit" | "NotebookEdit" => "edit",
        "Grep" => "grep",
        "Glob" => "find",
        "LS" => "ls",
        _ => return None,
    })
}

fn pi_arguments(input: Map<String, Value>) -> Value {
    let renamed = input.into_iter().map(|(key, value)| match (key.as_str(), value) {
        ("file_path" | "notebook_path" | "path", Value::String(path)) => ("path".into(), path.trim().into()),
        ("file_path" | "notebook_path", value) => ("path".into(), value),
        ("new_string" | "new_source", text) => ("newText".into(), text),
        ("edits", Value::Array(edits)) => {
            (key, edits.into_iter().map(|edit| json!({ "newText": edit.get("new_string") })).collect())
        }
        (_, value) => (key, value),
    });
    Value::Object(renamed.collect())
}

pub(super) fn reply(decision: Decision, reason: &str, warnings: &[String]) -> Value {
    let decision = if decision == Decision::Confirm { "ask" } else { "deny" };
    let output =
        json!({ "hookEventName": BEFORE_TOOL, "permissionDecision": decision, "permissionDecisionReason": reason });
    let notice = (!warnings.is_empty()).then(|| ("systemMessage", warnings.join("\n").into()));
    notice.into_iter().chain([("hookSpecificOutput", output)]).collect()
}
