//! A tool call, in the same terms for every host.

use percent_encoding::percent_decode_str;
use serde_json::Value;

use crate::Access;

/// One call that an agent wants to make.
#[derive(Clone, Debug)]
pub struct ToolCall {
    /// The tool's name.
    pub tool: String,
    /// What the tool is asked to do.
    pub request: Request,
    /// Where the call runs, if not in the workspace's root.
    pub cwd: Option<String>,
}

/// What a tool is asked to do.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Request {
    /// Run a bash command.
    Shell(String),
    /// Run a command in a language that cannot be judged, such as PowerShell.
    ForeignShell(String),
    /// Start a program, as the exec gate sees it. What that starts in turn will be seen too, so it is not followed.
    Exec {
        /// Its words, its name first.
        argv: Vec<String>,
        /// The programs that led to it, outermost first, where that is known.
        parents: Vec<String>,
    },
    /// Open files. Where a host could read one path in several ways, each is listed.
    Files(Vec<FileRequest>),
    /// Anything else, with the tool's arguments.
    Other(Value),
}

/// A file that a file tool opens.
#[derive(Clone, Debug)]
pub struct FileRequest {
    /// How it is used.
    pub access: Access,
    /// Absolute, relative, or starting with `~/`.
    pub path: String,
    /// Whether everything beneath it is used too.
    pub recursive: bool,
    /// The glob that narrows a search.
    pub glob: Option<String>,
    /// The text that a write or an edit puts into the file.
    pub new_text: Vec<String>,
}

impl FileRequest {
    /// A use of one file.
    pub fn new(access: Access, path: impl Into<String>) -> Self {
        Self { access, path: path.into(), recursive: false, glob: None, new_text: Vec::new() }
    }
}

/// An argument of a tool call has the wrong type.
#[derive(Debug, thiserror::Error)]
pub enum BadInput {
    /// The arguments as a whole.
    #[error("the tool's input must be a JSON object")]
    NotAnObject,
    /// The named argument.
    #[error("the tool's `{0}` must be a string")]
    NotAString(&'static str),
    /// Two arguments stand for the same path, and differ.
    #[error("the tool's input must give its path only once")]
    TwoPaths,
}

impl ToolCall {
    /// A bash command.
    pub fn shell(command: impl Into<String>) -> Self {
        Self { tool: "bash".into(), request: Request::Shell(command.into()), cwd: None }
    }

    /// A program that is starting.
    pub fn exec(argv: Vec<String>) -> Self {
        Self { tool: "bash".into(), request: Request::Exec { argv, parents: Vec::new() }, cwd: None }
    }

    /// Whether this is a program that is starting, and not something that the agent asked for.
    pub fn is_exec(&self) -> bool {
        matches!(self.request, Request::Exec { .. })
    }

    /// The read tool.
    pub fn read(path: impl Into<String>) -> Self {
        Self { tool: "read".into(), request: Request::Files(vec![FileRequest::new(Access::Read, path)]), cwd: None }
    }

    /// The write tool.
    pub fn write(path: impl Into<String>, content: impl Into<String>) -> Self {
        let file = FileRequest { new_text: vec![content.into()], ..FileRequest::new(Access::Write, path) };
        Self { tool: "write".into(), request: Request::Files(vec![file]), cwd: None }
    }

    /// A call with Pi's tool names, argument names and path rules.
    pub fn from_pi(tool: &str, mut input: Value) -> Result<Self, BadInput> {
        let (access, recursive) = match tool {
            "bash" | "powershell" => {
                let command = take_text(&mut input, "command")?.unwrap_or_default();
                let request = if tool == "bash" { Request::Shell(command) } else { Request::ForeignShell(command) };
                return Ok(Self { tool: tool.into(), request, cwd: None });
            }
            "read" => (Access::Read, false),
            "write" | "edit" => (Access::Write, false),
            "grep" | "ffgrep" | "fff-multi-grep" | "multi_grep" => (Access::Read, true),
            "find" | "fffind" | "ls" => (Access::List, false),
            _ => return Ok(Self { tool: tool.into(), request: Request::Other(input), cwd: None }),
        };
        let searches = recursive || access == Access::List;
        let path =
            take_text(&mut input, "path")?.filter(|path| !path.is_empty()).or_else(|| searches.then(|| ".".into()));
        let glob = take_text(&mut input, "glob")?;
        let mut new_text = Vec::from_iter(take_text(&mut input, "content")?);
        new_text.extend(take_text(&mut input, "newText")?);
        for edit in input.get_mut("edits").and_then(Value::as_array_mut).into_iter().flatten() {
            new_text.extend(take_text(edit, "newText")?);
        }
        let file = |path| FileRequest { access, path, recursive, glob: glob.clone(), new_text: new_text.clone() };
        let files = path.as_deref().map(Self::pi_spellings).unwrap_or_default().into_iter().map(file).collect();
        Ok(Self { tool: tool.into(), request: Request::Files(files), cwd: None })
    }

    /// Every path that some version of Pi could open when it is given `path`.
    pub fn pi_spellings(path: &str) -> Vec<String> {
        let from_url = |path: &str| match path.strip_prefix("file://") {
            Some(url) => {
                let path = url.strip_prefix("localhost").unwrap_or(url).split(['?', '#']).next().unwrap_or_default();
                percent_decode_str(path).decode_utf8_lossy().into_owned()
            }
            None => path.to_owned(),
        };
        let plain_spaces = path.replace(|character: char| !character.is_ascii() && character.is_whitespace(), " ");
        let mut spellings = vec![from_url(path), from_url(&plain_spaces)];
        spellings.extend(path.strip_prefix('@').map(from_url));
        spellings.dedup();
        spellings
    }

    /// The same call, made from another folder.
    #[must_use]
    pub fn in_folder(self, cwd: impl Into<String>) -> Self {
        Self { cwd: Some(cwd.into()), ..self }
    }

    /// The command's text, if this is a shell call.
    pub fn command(&self) -> Option<&str> {
        match &self.request {
            Request::Shell(command) | Request::ForeignShell(command) => Some(command),
            _ => None,
        }
    }

    /// The files that a file tool opens. Other tools have none.
    pub fn files(&self) -> &[FileRequest] {
        if let Request::Files(files) = &self.request { files } else { &[] }
    }
}

fn take_text(input: &mut Value, key: &'static str) -> Result<Option<String>, BadInput> {
    let Value::Object(arguments) = input else {
        return if input.is_null() { Ok(None) } else { Err(BadInput::NotAnObject) };
    };
    match arguments.get_mut(key).map(Value::take) {
        None | Some(Value::Null) => Ok(None),
        Some(Value::String(text)) => Ok(Some(text)),
        Some(_) => Err(BadInput::NotAString(key)),
    }
}
