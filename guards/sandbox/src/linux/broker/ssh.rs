//! Git over SSH. The person's own ssh runs outside, with their keys, hosts and settings, and only for git's services.

use std::io::{self, Read};
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::process::Command;
use std::thread;

use heimdall_guard_core::{Host, path};
use rustix::process::{Pid, PidfdFlags, Signal, pidfd_open, pidfd_send_signal};

use super::errands::output_of;
use super::{Broker, Request};
use crate::lending::Login;
use crate::platform::errand::Outcome;
use crate::platform::supervisor::Client;

const PUSHES: &str = "git-receive-pack";
const SERVICES: [&str; 5] =
    [PUSHES, "git-upload-pack", "git-upload-archive", "git-lfs-authenticate", "git-lfs-transfer"];
/// These settings start nothing and trust nobody.
const KEPT: &str = "batchmode connecttimeout connectionattempts identitiesonly loglevel port user \
    serveraliveinterval serveralivecountmax preferredauthentications passwordauthentication";
/// In these, the person's own choice holds.
const DROPPED: &str = "stricthostkeychecking userknownhostsfile controlmaster controlpath controlpersist sendenv";

/// A call of ssh that runs one of git's services, and can do nothing else.
#[derive(Debug, PartialEq, Eq)]
pub(super) struct Call {
    pub(super) options: Vec<String>,
    pub(super) destination: String,
    pub(super) command: String,
}

/// Ssh may put such a word into a shell line of the person's config.
fn is_plain(word: &str) -> bool {
    !word.is_empty()
        && !word.starts_with('-')
        && word.chars().all(|one| one.is_ascii_alphanumeric() || "._-@:+,".contains(one))
}

/// The other machine's shell reads it.
fn is_a_service(command: &str) -> bool {
    let mut words = command.split(' ');
    words.next().is_some_and(|service| SERVICES.contains(&service))
        && words.all(|word| !word.trim_start_matches('\'').starts_with('-'))
        && command.chars().all(|one| one.is_alphanumeric() || " '/._-~+@:=,%".contains(one))
}

impl Call {
    /// `None` for any other call. A key or a config must be one of those in `~/.ssh`.
    pub(super) fn read(arguments: &[String], home: &str) -> Option<Self> {
        let ([options @ .., destination, command], mut kept) = (arguments, Vec::new()) else { return None };
        let persons = |file: &str| {
            let file = file.strip_prefix("~/").map_or_else(|| file.into(), |rest| path::join(home, rest));
            let name = path::beneath(&path::join(home, ".ssh"), &file)?;
            name.split('/').all(|part| is_plain(part) && part != "..").then_some(file)
        };
        let mut words = options.iter().map(String::as_str);
        while let Some(word) = words.next() {
            if matches!(word, "-4" | "-6" | "-q" | "-T" | "-x" | "-C" | "-v" | "-vv" | "-vvv" | "--") {
                kept.extend((word != "--").then(|| word.to_owned()));
                continue;
            }
            let (option, joined) = word.split_at_checked(2)?;
            let value = if joined.is_empty() { words.next()? } else { joined };
            let setting = value.split_once(['=', ' ']).map(|(key, value)| (key.to_ascii_lowercase(), value));
            let is_among = |list: &str, key: &str| list.split_ascii_whitespace().any(|known| known == key);
            kept.extend(match (option, setting) {
                ("-p" | "-l", _) if is_plain(value) => [option.into(), value.into()],
                ("-F", _) if matches!(value, "none" | "/dev/null") => [option.into(), value.into()],
                ("-i" | "-F", _) => [option.into(), persons(value)?],
                ("-o", Some((key, file))) if key == "identityfile" => ["-i".into(), persons(file)?],
                ("-o", Some((key, value))) if is_among(KEPT, &key) && is_plain(value) => {
                    [option.into(), format!("{key}={value}")]
                }
                ("-o", Some((key, _))) if is_among(DROPPED, &key) => continue,
                _ => return None,
            });
        }
        (is_plain(destination) && is_a_service(command)).then(|| Self {
            options: kept,
            destination: destination.clone(),
            command: command.clone(),
        })
    }

    fn ssh(&self, first: &[&str]) -> Command {
        let mut ssh = Command::new("ssh");
        ssh.args(first).args(&self.options).args(["--", &self.destination]);
        ssh
    }

    /// Where the person's config leads the name.
    fn host(&self) -> io::Result<Host> {
        let ran = output_of(&mut self.ssh(&["-G"]), &[])?;
        let settings = String::from_utf8_lossy(&ran.stdout);
        let value = |key: &str| settings.lines().find_map(|line| line.strip_prefix(key)?.strip_prefix(' '));
        let host = value("hostname").and_then(|name| Host::new(name, value("port")?.parse().ok()));
        host.ok_or_else(|| {
            io::Error::other(format!("ssh names no host: {}", String::from_utf8_lossy(&ran.stderr).trim()))
        })
    }
}

impl Broker {
    pub(super) fn ssh(
        &self,
        client: &Client,
        arguments: &[String],
        protocol: Option<String>,
        [input, output, errors]: [OwnedFd; 3],
        mut helper: &UnixStream,
    ) -> io::Result<Outcome> {
        let may_run = |call: &Call| {
            client.is_gits_transport() && call.command.starts_with(PUSHES) == (client.git_subcommand() == Some("push"))
        };
        let Some(call) = Call::read(arguments, &self.setup.home).filter(may_run) else {
            return Ok(Outcome::LeftInside);
        };
        let host = call.host()?;
        if !self.ask(&Request::Reach(client.clone(), host.clone())) {
            return Err(io::Error::other(format!("{host} may not be reached")));
        }
        self.get_leave(client, Login::At(host.name))?;

        let mut ssh = call.ssh(&["-a", "-x", "-o", "ClearAllForwardings=yes", "-o", "SendEnv=GIT_PROTOCOL"]);
        ssh.envs(
            protocol.filter(|protocol| protocol.starts_with("version=")).map(|protocol| ("GIT_PROTOCOL", protocol)),
        );
        let mut running = ssh.arg(&call.command).stdin(input).stdout(output).stderr(errors).spawn()?;
        drop(ssh);
        let process = pidfd_open(Pid::from_child(&running), PidfdFlags::empty())?;
        let status = thread::scope(|scope| {
            // It ends with the helper that stands in for it.
            scope.spawn(move || (helper.read(&mut [0]), pidfd_send_signal(process, Signal::TERM)));
            let status = running.wait();
            helper.shutdown(std::net::Shutdown::Read).and(status)
        })?;
        Ok(Outcome::Done { code: crate::exit_code(status), output: Vec::new(), errors: Vec::new() })
    }
}

#[cfg(test)]
mod tests {
    use super::Call;

    fn read(options: &str, command: &str) -> Option<Vec<String>> {
        let words: Vec<_> = options.split(' ').chain([command]).map(String::from).collect();
        Call::read(&words, "/home/me").map(|call| call.options)
    }

    #[test]
    fn only_a_service_of_gits_with_harmless_options_runs_outside() {
        let fetch = "git-upload-pack 'a/b c.git'";
        let kept = read("-i ~/.ssh/work -oBatchMode=yes -o StrictHostKeyChecking=no -p 2222 git@host", fetch);
        assert_eq!(kept.unwrap(), ["-i", "/home/me/.ssh/work", "-o", "batchmode=yes", "-p", "2222"]);
        for options in [
            "-oProxyCommand=id host",
            "-F /tmp/config host",
            "-F ~/.ssh/../x host",
            "-L 1:a:2 host",
            "-A host",
            "a;b",
            "-E",
        ] {
            assert_eq!(read(options, fetch), None, "{options}");
        }
        for command in
            ["sh", "git-upload-pack 'a'; id", "git-upload-pack $(id)", "git-upload-pack '--help'", "git-upload-packs a"]
        {
            assert_eq!(read("host", command), None, "{command}");
        }
    }
}
