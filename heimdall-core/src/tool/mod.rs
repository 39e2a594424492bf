//! A tool call, in the same terms for every host.

mod patch;
mod spellings;
mod web;

use percent_encoding::percent_decode_str;
use serde_json::Value;

use crate::{Access, path};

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

/// Why the input of a shell or file tool is not understood. Such a call must not run.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum BadInput {
    /// The arguments as a whole.
    #[error("the tool's input must be a JSON object")]
    NotAnObject,
    /// The named argument is absent, under all its well-known names.
    #[error("the tool's input has no `{0}`")]
    Missing(&'static str),
    /// The named argument.
    #[error("the tool's `{0}` must be a string")]
    NotAString(&'static str),
    /// Two arguments stand for the named one, and differ.
    #[error("the tool's input must give its `{0}` only once")]
    GivenTwice(&'static str),
    /// A patch has no header that names a file.
    #[error("the patch names no file")]
    PatchWithoutFile,
}

impl ToolCall {
    /// A bash command.
    pub fn shell(command: impl Into<String>) -> Self {
        Self { tool: "bash".into(), request: Request::Shell(command.into()), cwd: None }
    }

    /// A program and its arguments, judged as the command that has these words.
    pub fn exec(argv: Vec<String>) -> Self {
        Self::shell(shell_words::join(argv))
    }

    /// A program that is starting in the sandbox. Only the rules that the sandbox cannot hold by itself apply to it.
    pub fn at_gate(argv: Vec<String>, parents: Vec<String>) -> Self {
        Self { tool: "bash".into(), request: Request::Exec { argv, parents }, cwd: None }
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

    /// A call as Pi sends it, or under the well-known names that other agents have for the same tools and arguments.
    ///
    /// [`tool`](Self::tool) becomes Pi's name for it. Any other tool is a [`Request::Other`].
    pub fn from_pi(tool: &str, input: Value) -> Result<Self, BadInput> {
        spellings::read(tool, input)
    }

    /// The path that a host opens which takes `~` as an ordinary name, if that is another one.
    pub fn literal_tilde(path: &str) -> Option<String> {
        path.starts_with('~').then(|| format!("./{path}"))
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

    /// The same call, made from `cwd`. A folder that the call itself names starts there.
    #[must_use]
    pub fn in_folder(self, cwd: impl Into<String>) -> Self {
        let cwd = cwd.into();
        Self { cwd: Some(self.cwd.as_ref().map_or_else(|| cwd.clone(), |own| path::join(&cwd, own))), ..self }
    }

    /// The command's text, if this is a shell call.
    pub fn command(&self) -> Option<&str> {
        match &self.request {
            Request::Shell(command) | Request::ForeignShell(command) => Some(command),
            _ => None,
        }
    }

    /// The addresses that a web tool is asked to open. Shell and file tools have none.
    pub fn web_addresses(&self) -> Vec<&str> {
        if let Request::Other(arguments) = &self.request { web::addresses(&self.tool, arguments) } else { Vec::new() }
    }

    /// The files that a file tool opens. Other tools have none.
    pub fn files(&self) -> &[FileRequest] {
        if let Request::Files(files) = &self.request { files } else { &[] }
    }
}
