//! Which program a process is, so that a login goes only to its own. That is noted as the program starts.

use std::collections::HashMap;
use std::sync::Mutex;

use heimdall_guard_core::{git, path};
use serde::{Deserialize, Serialize};

use super::identity::Identified;
use super::process::{Actor, Process};
use super::{Supervised, locked};
use crate::lending::{Borrowers, GIT};
use crate::plan::lending::SIGNERS;
use crate::{Exec, Mode, Plan};

/// They work for git when git has started them itself.
const TRANSPORTS: [&str; 3] = ["git-remote-http", "git-remote-https", "ssh"];
const LFS: &str = "git-lfs";
const SHELLS: [&str; 3] = ["sh", "dash", "bash"];
/// With these subcommands git reaches a remote, and their arguments say what it does there.
const REMOTE_WORK: [&str; 7] = ["push", "fetch", "pull", "clone", "ls-remote", "remote", "archive"];
/// Through these, other code runs in a program's process.
const INJECTING: [&str; 7] =
    ["LD_PRELOAD", "LD_AUDIT", "LD_LIBRARY_PATH", "NODE_OPTIONS", "NODE_PATH", "PYTHONPATH", "PYTHONHOME"];

/// By the id of the whole process.
#[derive(Default)]
pub(super) struct Clients(Mutex<HashMap<u32, Started>>);

#[derive(Clone, Default, Serialize, Deserialize)]
struct Started {
    /// If the process is running another file, its exec has failed.
    file: String,
    /// Tells the process from a later one with its id.
    birth: u64,
    names: Vec<String>,
    /// It is as the person installed it, with no code put into it.
    is_untouched: bool,
    /// The git that it is, or that it works for.
    git: Option<Git>,
}

/// A git that has passed the gate.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Git {
    pub(super) process: u32,
    pub(super) argv: Vec<String>,
    pub(super) cwd: String,
    pub(super) environment: Vec<String>,
}

/// A process that wants something of the broker.
#[derive(Clone, Serialize, Deserialize)]
pub(in crate::platform) struct Client {
    pub(super) actor: Actor,
    started: Started,
}

impl Started {
    fn is_called(&self, names: &[&str]) -> bool {
        self.names.iter().any(|name| names.contains(&name.as_str()))
    }
}

impl Client {
    pub(super) fn git(&self) -> Option<&Git> {
        self.started.git.as_ref()
    }

    pub(super) fn file(&self) -> &str {
        &self.started.file
    }

    /// What git is doing, if this works for one.
    pub(in crate::platform) fn git_subcommand(&self) -> Option<&str> {
        let git = self.git()?;
        if git.argv.first().is_some_and(|name| name == LFS) { Some(LFS) } else { git::subcommand(&git.argv) }
    }

    pub(in crate::platform) fn is_gits_transport(&self) -> bool {
        self.git_subcommand().is_some_and(|subcommand| {
            subcommand == LFS || (REMOTE_WORK.contains(&subcommand) && self.started.is_called(&TRANSPORTS))
        })
    }

    /// Whether it may have a loan for a request, which `only_reads` or not.
    pub(in crate::platform) fn is_among(&self, borrowers: &Borrowers, only_reads: bool) -> bool {
        let is_named = self.started.names.iter().any(|name| name != GIT && borrowers.include(name));
        match borrowers {
            Borrowers::All => true,
            _ if borrowers.include(GIT) && self.is_gits_transport() => true,
            Borrowers::Programs(_) => is_named && self.started.is_untouched,
            Borrowers::PackageManagers(_) => is_named && (self.started.is_untouched || only_reads),
        }
    }

    /// For a message.
    pub(in crate::platform) fn program(&self) -> &str {
        self.actor.argv.first().map_or("a program", |word| path::name(word))
    }
}

/// `npm-cli.js` is npm, and `pip3.12` is pip. Git's programs keep their whole names.
fn stem(name: &str) -> &str {
    let end = name.find(|letter: char| !letter.is_ascii_alphabetic()).filter(|_| !name.starts_with(GIT));
    end.and_then(|end| name.get(..end)).unwrap_or(name)
}

/// Git runs a setting such as `core.sshCommand` in a shell. One that holds only words leaves git's input to its program.
fn only_passes_on(argv: &[String]) -> bool {
    let is_plain = |letter: char| letter.is_alphanumeric() || " /~=.,:@_-+%'\"".contains(letter);
    let words = argv.get(2).and_then(|script| script.strip_suffix(" \"$@\""));
    argv.get(1).is_some_and(|option| option == "-c") && words.is_some_and(|words| words.chars().all(is_plain))
}

impl Supervised<'_> {
    pub(super) fn client(&self, process: &Process) -> Client {
        let actor = self.actor(process);
        let file = process.link("exe").unwrap_or_default();
        let started = self.started(actor.id, &file).unwrap_or(Started { file, ..Started::default() });
        Client { actor, started }
    }

    fn started(&self, id: u32, file: &str) -> Option<Started> {
        let started = locked(&self.clients.0).get(&id).filter(|started| started.file == file).cloned()?;
        Process::new(id).birth().is_some_and(|birth| birth == started.birth).then_some(started)
    }

    pub(super) fn note_start(&self, process: &Process, identified: &Identified, exec: &Exec<'_>) {
        let plan = &self.running.plan;
        if plan.loans.is_empty() && !plan.errands.are_run {
            return;
        }
        let mut started = Started {
            file: identified.program.clone(),
            birth: 0,
            names: identified.readings.iter().filter_map(|argv| Some(stem(argv.first()?).to_owned())).collect(),
            is_untouched: identified.is_installed,
            git: None,
        };
        let argv = identified.readings.last().cloned().unwrap_or_default();
        if started.is_called(&["node", "python"]) {
            add_script(&mut started, &argv, process, plan);
        }
        let is_git = started.is_called(&[GIT, LFS]);
        let is_signer = started.is_called(&SIGNERS.map(|(_, program)| stem(program)));
        let may_work_for_git =
            started.is_called(&TRANSPORTS) || is_signer || (started.is_called(&SHELLS) && only_passes_on(&argv));
        let is_borrower = |name: &String| {
            plan.loans.iter().any(|loan| loan.borrowers != Borrowers::All && loan.borrowers.include(name))
        };
        let is_of_interest = is_git || may_work_for_git || started.names.iter().any(is_borrower);
        if !is_of_interest && locked(&self.clients.0).is_empty() {
            return;
        }
        let id = process.whole_id().unwrap_or(process.id);
        let behind = self.git_behind(process, id);
        // Any other is noted only so that it does not pass for a copy of its parent.
        if !is_of_interest && behind.is_none() {
            locked(&self.clients.0).remove(&id);
            return;
        }
        let environment = (exec.environment)();
        started.birth = Process::new(id).birth().unwrap_or_default();
        started.is_untouched &= !self.injects_code(&environment);
        // Git starts a transport by way of another git.
        let is_on_the_way = is_git && git::subcommand(&argv).is_some_and(|word| word.starts_with("remote-"));
        started.git = match () {
            () if !started.is_untouched => None,
            () if may_work_for_git || is_on_the_way => behind,
            () => is_git.then(|| Git {
                process: id,
                argv,
                cwd: exec.cwd.clone(),
                environment: environment.into_iter().filter(|variable| variable.starts_with("GIT_")).collect(),
            }),
        };
        locked(&self.clients.0).insert(id, started);
    }

    /// The git that a process is a copy of, or works for, up to its exec.
    fn git_behind(&self, process: &Process, id: u32) -> Option<Git> {
        let file = process.link("exe").ok()?;
        self.started(id, &file).or_else(|| self.started(process.parent()?, &file))?.git
    }

    fn injects_code(&self, environment: &[String]) -> bool {
        let plan = self.current_plan();
        let could_be_commands = |part: &str| match part.chars().next() {
            Some('/') => plan.mode(&self.world.resolve(part)) == Mode::Write,
            first => first.is_some_and(|first| first != '-' && !first.is_ascii_digit()),
        };
        environment.iter().filter_map(|variable| variable.split_once('=')).any(|(name, value)| {
            INJECTING.contains(&name)
                && plan.environment.get(name).is_none_or(|persons| persons != value)
                && value.split([':', ' ', '=', '"']).any(could_be_commands)
        })
    }

    /// The transports of git's that a process descends from.
    pub(super) fn transports_above(&self, client: &Client) -> Vec<Process> {
        let lineage = Process::new(client.actor.id).lineage(self.running.started.init).into_iter();
        let transports = lineage.filter(|(_, program)| program == LFS || TRANSPORTS.contains(&program.as_str()));
        transports.map(|(id, _)| Process::new(id)).collect()
    }
}

/// An interpreter is the script or the module that it runs. A module could come from the working folder.
fn add_script(started: &mut Started, argv: &[String], process: &Process, plan: &Plan) {
    let mut words = argv.iter().skip(1).skip_while(|word| matches!(word.as_str(), "-E" | "-I" | "-s" | "-u"));
    match words.next() {
        Some(option) if option == "-m" => {
            started.names.extend(words.next().cloned());
            started.is_untouched = false;
        }
        Some(script) if let Ok((_, real)) = process.find(libc::AT_FDCWD, script) => {
            started.names.extend([script, &real].map(|file| stem(path::name(file)).to_owned()));
            started.is_untouched &= plan.is_installed(&real);
        }
        _ => {}
    }
    // A script is never git.
    started.names.retain(|name| !name.starts_with(GIT) && !TRANSPORTS.contains(&name.as_str()));
}
