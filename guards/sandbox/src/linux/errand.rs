//! Inside the sandbox, this program stands in for ssh, git's signers and its credential helper. It has no power of its own.
//!
//! It tells the broker what it was asked to do, and the broker does that outside, or has the real program run inside.

use std::ffi::{OsStr, OsString};
use std::fs;
use std::io::{self, Read, Write};
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::process::Command;

use heimdall_guard_core::path;
use serde::{Deserialize, Serialize};

use super::channel;
use crate::plan::lending::{CREDENTIAL_HELPER, REAL_SSH, SIGNERS};

/// No file is there. The supervisor answers a connection to it.
pub(super) const SOCKET: &str = "/dev/.heimdall/errands";
/// With another value in one of these than the person's, a program means keys of its own.
pub(super) const CHOOSING_KEYS: [&str; 3] = ["HOME", "GNUPGHOME", "SSH_AUTH_SOCK"];
const FAILED: i32 = 255;

#[derive(Serialize, Deserialize)]
pub(super) struct Errand {
    pub(super) task: Task,
    /// The values of [`CHOOSING_KEYS`].
    pub(super) variables: [Option<String>; 3],
}

#[derive(Serialize, Deserialize)]
pub(super) enum Task {
    /// Its standard input, output and error follow.
    Ssh {
        arguments: Vec<String>,
        protocol: Option<String>,
    },
    /// In the format of `git credential`.
    Credential {
        is_wanted: bool,
        description: String,
    },
    Sign {
        program: String,
        key: Key,
        payload: Vec<u8>,
    },
    Verify {
        program: String,
        signature: Vec<u8>,
        payload: Vec<u8>,
    },
}

impl Task {
    pub(super) fn program(&self) -> &str {
        match self {
            Self::Ssh { .. } => "ssh",
            Self::Credential { .. } => CREDENTIAL_HELPER,
            Self::Sign { program, .. } | Self::Verify { program, .. } => program,
        }
    }
}

#[derive(Serialize, Deserialize)]
pub(super) enum Key {
    /// An id, or the path of a file that is out of sight.
    Named(String),
    /// An SSH key of which an agent has the other half.
    Public(String),
}

#[derive(Serialize, Deserialize)]
pub(super) enum Outcome {
    /// It needs nothing of the person's.
    LeftInside,
    Done {
        code: u8,
        output: Vec<u8>,
        errors: Vec<u8>,
    },
}

#[derive(Clone, Copy)]
pub(super) enum Role {
    Ssh,
    CredentialHelper,
    Signer(&'static str),
}

impl Role {
    pub(super) fn called(name: &OsStr) -> Option<Self> {
        match std::path::Path::new(name).file_name()?.to_str()? {
            "ssh" => Some(Self::Ssh),
            CREDENTIAL_HELPER => Some(Self::CredentialHelper),
            name => SIGNERS.into_iter().find(|(_, program)| *program == name).map(|(_, program)| Self::Signer(program)),
        }
    }

    pub(super) fn run(self, arguments: Vec<OsString>) -> ! {
        let words: Vec<_> = arguments.into_iter().map(path::from_system).collect();
        let ended = match self {
            Self::Ssh => ssh(&words),
            Self::CredentialHelper => credential(&words),
            Self::Signer("ssh-keygen") => sign_with_ssh(&words),
            Self::Signer(program) => gpg(program, &words),
        };
        std::process::exit(ended.unwrap_or_else(|error| {
            _ = writeln!(io::stderr(), "heimdall: {error}");
            FAILED
        }))
    }
}

/// The code and the output, unless it is left to the real program.
fn send(task: Task) -> io::Result<Option<(i32, Vec<u8>)>> {
    let (broker, has_streams) = (UnixStream::connect(SOCKET)?, matches!(task, Task::Ssh { .. }));
    channel::send(&broker, &Errand { task, variables: CHOOSING_KEYS.map(|name| std::env::var(name).ok()) })?;
    if has_streams {
        channel::send_descriptors(&broker, &[io::stdin().as_fd(), io::stdout().as_fd(), io::stderr().as_fd()])?;
    }
    match channel::receive(&broker).map_err(|_| io::Error::other("the sandbox's broker has failed"))? {
        Outcome::LeftInside => Ok(None),
        Outcome::Done { code, output, errors } => io::stderr().write_all(&errors).map(|()| Some((code.into(), output))),
    }
}

fn real(program: &str, words: &[String]) -> Command {
    let mut command = Command::new(program);
    command.args(words.iter().map(|word| path::to_system(word).into_owned()));
    command
}

fn input() -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    io::stdin().read_to_end(&mut bytes).map(|_| bytes)
}

/// The input has been read already, so the real program gets a copy.
fn send_or_run(task: Task, mut real: Command, input: &[u8]) -> io::Result<i32> {
    if let Some((code, output)) = send(task)? {
        return io::stdout().write_all(&output).and_then(|()| io::stdout().flush()).map(|()| code);
    }
    let mut copy = fs::File::from(rustix::fs::memfd_create("input", rustix::fs::MemfdFlags::CLOEXEC)?);
    copy.write_all(input).and_then(|()| io::Seek::rewind(&mut copy))?;
    Err(real.stdin(copy).exec())
}

fn ssh(words: &[String]) -> io::Result<i32> {
    let is_gits = words.last().is_some_and(|command| command.starts_with("git-"));
    if is_gits
        && let Some((code, _)) =
            send(Task::Ssh { arguments: words.into(), protocol: std::env::var("GIT_PROTOCOL").ok() })?
    {
        return Ok(code);
    }
    let folder =
        crate::plan::OWN_FOLDERS.into_iter().find(|folder| fs::exists(path::join(folder, "real")).unwrap_or(false));
    Err(real(&path::join(folder.unwrap_or_default(), REAL_SSH), words).arg0("ssh").exec())
}

fn credential(words: &[String]) -> io::Result<i32> {
    let operation = match words.last().map(String::as_str) {
        Some("get") => "fill",
        Some("store") => "approve",
        Some("erase") => "reject",
        _ => return Ok(0),
    };
    let (description, mut git) = (io::read_to_string(io::stdin())?, Command::new("git"));
    // Git's own helpers are back without the sandbox's settings.
    git.args(["credential", operation]).env_remove("GIT_CONFIG_COUNT").env("GIT_TERMINAL_PROMPT", "0");
    send_or_run(
        Task::Credential { is_wanted: operation == "fill", description: description.clone() },
        git,
        description.as_bytes(),
    )
}

fn after<'w>(option: &str, words: &'w [String]) -> Option<&'w String> {
    words.iter().skip_while(|word| *word != option).nth(1)
}

fn gpg(program: &str, words: &[String]) -> io::Result<i32> {
    let (name, payload) = (program.to_owned(), input);
    let (task, payload) = match (after("-bsau", words), after("--verify", words)) {
        (Some(key), _) => payload().map(|payload| {
            (Task::Sign { program: name, key: Key::Named(key.clone()), payload: payload.clone() }, payload)
        })?,
        (_, Some(file)) => {
            let (signature, payload) = (fs::read(path::to_system(file))?, payload()?);
            (Task::Verify { program: name, signature, payload: payload.clone() }, payload)
        }
        _ => return Err(real(program, words).exec()),
    };
    send_or_run(task, real(program, words), &payload)
}

fn sign_with_ssh(words: &[String]) -> io::Result<i32> {
    let is_signing = after("-Y", words).is_some_and(|operation| operation == "sign");
    if let (true, Some(key_file), Some(file)) = (is_signing, after("-f", words), words.last()) {
        let key = match fs::read_to_string(path::to_system(key_file)) {
            Ok(text) if text.contains("PRIVATE KEY") => None,
            Ok(text) if !text.is_empty() => Some(Key::Public(text)),
            _ => Some(Key::Named(key_file.clone())),
        };
        let payload = fs::read(path::to_system(file))?;
        if let Some(key) = key
            && let Some((code, signature)) = send(Task::Sign { program: "ssh-keygen".into(), key, payload })?
        {
            return fs::write(path::to_system(&format!("{file}.sig")), signature).map(|()| code);
        }
    }
    Err(real("ssh-keygen", words).exec())
}
