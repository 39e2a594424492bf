//! Does outside the sandbox what git needs the person's keys for. Nothing that a command says is taken on trust.

use std::io::{self, Seek, Write};
use std::os::unix::net::UnixStream;
use std::process::{Command, Output};

use heimdall_guard_core::path;

use super::{Broker, Request};
use crate::lending::Login;
use crate::platform::channel;
use crate::platform::errand::{CHOOSING_KEYS, Errand, Outcome, Task};
use crate::platform::supervisor::Client;

impl From<Output> for Outcome {
    fn from(ran: Output) -> Self {
        Self::Done { code: crate::exit_code(ran.status), output: ran.stdout, errors: ran.stderr }
    }
}

pub(super) fn output_of(command: &mut Command, input: &[u8]) -> io::Result<Output> {
    let mut file = std::fs::File::from(rustix::fs::memfd_create("input", rustix::fs::MemfdFlags::CLOEXEC)?);
    file.write_all(input).and_then(|()| file.rewind())?;
    let name = command.get_program().to_string_lossy().into_owned();
    command.stdin(file).output().map_err(|error| io::Error::other(format!("{name} cannot be started: {error}")))
}

impl Broker {
    pub(super) fn run_errand(&self, client: &Client, helper: &UnixStream) -> io::Result<()> {
        let Errand { task, variables } = channel::receive(helper)?;
        let streams = matches!(task, Task::Ssh { .. }).then(|| channel::receive_exactly(helper)).transpose()?;
        let is_persons =
            |(name, value): (&&str, &Option<String>)| value.is_none() || *value == std::env::var(name).ok();
        let is_offered = self.setup.errands.iter().any(|program| program == task.program());
        let outcome = match (task, streams) {
            _ if !is_offered => Ok(Outcome::LeftInside),
            _ if !CHOOSING_KEYS.iter().zip(&variables).all(is_persons) => Ok(Outcome::LeftInside),
            (Task::Ssh { arguments, protocol }, Some(streams)) => {
                self.ssh(client, &arguments, protocol, streams, helper)
            }
            (Task::Credential { is_wanted: true, description }, _) => self.credential(client, &description),
            (Task::Sign { program, key, payload }, _) => self.sign(client, &program, key, &payload),
            (Task::Verify { .. }, _) if client.git_subcommand().is_none() => Ok(Outcome::LeftInside),
            (Task::Verify { program, signature, payload }, _) => self.verify(&program, &signature, &payload),
            // The person's helpers are never told to keep or to forget a login.
            _ => Ok(Outcome::Done { code: 0, output: Vec::new(), errors: Vec::new() }),
        };
        let failed =
            |error| Outcome::Done { code: 255, output: Vec::new(), errors: format!("heimdall: {error}\n").into() };
        channel::send(helper, &outcome.unwrap_or_else(failed))
    }

    pub(super) fn get_leave(&self, client: &Client, login: Login) -> io::Result<()> {
        let refusal = format!("the person has not let this command use {login}");
        if self.ask(&Request::Use(client.clone(), login)) { Ok(()) } else { Err(io::Error::other(refusal)) }
    }

    /// The person's settings for git whose keys start so, without any from a file that a command can change.
    pub(super) fn git_settings(&self, start: &str) -> io::Result<Vec<(String, String)>> {
        let mut git = Command::new("git");
        git.args(
            self.setup.git_folder.iter().map(|folder| path::to_system(&format!("--git-dir={folder}")).into_owned()),
        );
        let listed = output_of(git.args(["config", "--list", "--show-origin", "--null"]), &[])?.stdout;
        let (listed, own_config) =
            (path::from_bytes(&listed), self.setup.git_folder.as_ref().map(|folder| path::join(folder, "config")));
        let (parts, mut settings): (Vec<_>, _) = (listed.split_terminator('\0').collect(), Vec::new());
        for [origin, entry] in parts.as_chunks().0.iter().filter(|[_, entry]| entry.starts_with(start)) {
            let (key, value) = entry.split_once('\n').unwrap_or((entry, "true"));
            let is_persons = |file: &str| Some(file) == own_config.as_deref() || self.ask(&Request::Trust(file.into()));
            if origin.strip_prefix("file:").is_none_or(is_persons) {
                settings.push((key.into(), value.into()));
            }
        }
        Ok(settings)
    }

    /// A setting of the person's may name a script in the workspace, which must not run outside.
    pub(super) fn check_program(&self, command: &str) -> io::Result<()> {
        let expanded = |word: &str| {
            let Some(rest) = word.strip_prefix('$') else { return word.to_owned() };
            let (name, rest) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
            std::env::var(name.trim_matches(['{', '}'])).unwrap_or_default() + rest
        };
        let unquoted = command.replace(['"', '\''], "");
        let words = unquoted.split([' ', '\t', ';', '!', '=', '(', ')', '&', '|', '<']).map(expanded);
        match words.filter(|word| word.starts_with(['/', '~'])).find(|word| !self.ask(&Request::Trust(word.clone()))) {
            Some(word) => {
                Err(io::Error::other(format!("git's settings name {word}, which a command could have changed")))
            }
            None => Ok(()),
        }
    }
}
