//! Which program a process is, so that a login goes only to its own. That is noted as the program starts.

use std::collections::HashMap;
use std::sync::Mutex;

use heimdall_guard_core::secret_name::is_listed;
use heimdall_guard_core::{git, path};
use serde::{Deserialize, Serialize};

use super::identity::Identified;
use super::process::{Actor, Process};
use super::{Supervised, locked};
use crate::lending::{Borrowers, GIT, Purpose};
use crate::plan::lending::SIGNERS;
use crate::{Exec, Mode, Plan};

/// They work for git when git has started them itself.
const TRANSPORTS: [&str; 3] = ["git-remote-http", "git-remote-https", "ssh"];
const LFS: &str = "git-lfs";
const SHELLS: [&str; 3] = ["sh", "dash", "bash"];
/// With these subcommands git reaches a remote, and their arguments say what it does there.
const REMOTE_WORK: [&str; 7] = ["push", "fetch", "pull", "clone", "ls-remote", "remote", "archive"];
/// With one of these words, a package manager is meant to change something in its registry.
const PUBLISHING: &str = "publish unpublish upload deprecate undeprecate yank dist-tag owner access team star";
/// Through these, other code runs in a program's process.
const INJECTING: &str = "LD_PRELOAD LD_AUDIT LD_LIBRARY_PATH NODE_OPTIONS NODE_PATH PYTHONPATH PYTHONHOME PYTHONUSERBASE \
    BASH_ENV PERL5LIB PERL5OPT RUBYLIB RUBYOPT";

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
    /// Its words are those of a package manager that publishes.
    publishes: bool,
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
    /// Stands for all that decides which certificates it trusts.
    pub(super) roots: String,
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

    pub(in crate::platform) fn is_among(&self, borrowers: &Borrowers, purpose: Purpose) -> bool {
        let Started { names, is_untouched, publishes, .. } = &self.started;
        let is_named = names.iter().any(|name| name != GIT && borrowers.include(name));
        match borrowers {
            Borrowers::All => true,
            _ if borrowers.include(GIT) && self.is_gits_transport() => {
                purpose != Purpose::Push || self.git_subcommand() == Some("push")
            }
            Borrowers::Programs(_) => is_named && *is_untouched,
            Borrowers::PackageManagers(_) => is_named && (purpose == Purpose::Read || (*is_untouched && *publishes)),
        }
    }

    /// For a message.
    pub(in crate::platform) fn program(&self) -> &str {
        self.actor.argv.first().map_or("a program", |word| path::name(word))
    }
}

/// `npm-cli.js` is npm, and `pip3.12` and `__pip-runner__.py` are pip. Git's programs keep their whole names.
pub(super) fn stem(name: &str) -> &str {
    let name = name.trim_start_matches('_');
    let end = name.find(|letter: char| !letter.is_ascii_alphabetic()).filter(|_| !name.starts_with(GIT));
    end.and_then(|end| name.get(..end)).unwrap_or(name)
}

/// Git runs a setting such as `core.sshCommand` in a shell. One that holds only ssh and its options leaves git's input to ssh.
fn only_passes_on(argv: &[String]) -> bool {
    let is_plain = |letter: char| letter.is_alphanumeric() || " /~=.,:@_-+%'\"".contains(letter);
    let words = argv.get(2).and_then(|script| script.strip_suffix(" \"$@\""));
    let is_ssh =
        |words: &str| words.split(' ').next().is_some_and(|first| path::name(first) == "ssh" && !first.contains('='));
    argv.get(1).is_some_and(|option| option == "-c")
        && words.is_some_and(|words| is_ssh(words) && words.chars().all(is_plain))
}

impl Supervised<'_> {
    pub(super) fn client(&self, process: &Process) -> Client {
        let actor = self.actor(process);
        let file = process.link("exe").unwrap_or_default();
        let roots = self.roots_of(process, &file, &actor.argv);
        Client { started: self.started(actor.id, &file).unwrap_or_default(), actor, roots }
    }

    fn started(&self, id: u32, file: &str) -> Option<Started> {
        let started = locked(&self.clients.0).get(&id).filter(|started| started.file == file).cloned()?;
        Process::new(id).birth().is_some_and(|birth| birth == started.birth).then_some(started)
    }

    pub(super) fn note_start(&self, process: &Process, identified: &Identified, exec: &Exec<'_>) {
        let plan = &self.running.plan;
        if plan.loans.is_empty() && plan.errands.is_empty() {
            return;
        }
        let mut started = Started {
            file: identified.program.clone(),
            names: identified.true_readings.iter().filter_map(|argv| Some(stem(argv.first()?).to_owned())).collect(),
            is_untouched: identified.is_installed,
            ..Started::default()
        };
        let argv = identified.true_readings.last().cloned().unwrap_or_default();
        if started.is_called(&["node", "python"]) {
            add_script(&mut started, &argv, process, plan);
        }
        // Bun runs a script with whatever follows its name.
        let mut words = argv.iter().skip(1).take(if started.is_called(&["bun"]) { 1 } else { usize::MAX });
        started.publishes = words.any(|word| is_listed(PUBLISHING, word.as_bytes()));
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

    /// The person's own settings do not count.
    fn injects_code(&self, environment: &[String]) -> bool {
        let mut variables = environment.iter().filter_map(|variable| variable.split_once('='));
        let is_persons =
            |name: &str, value: &str| self.running.plan.environment.get(name).is_some_and(|own| own == value);
        variables.any(|(name, value)| {
            !is_persons(name, value) && (name.starts_with("BASH_FUNC_ssh") || self.loads_commands_code(name, value))
        })
    }

    /// Whether a variable has programs run code from a place that a command can write.
    pub(super) fn loads_commands_code(&self, name: &str, value: &str) -> bool {
        let could_be_commands = |part: &str| match part.chars().next() {
            Some('/') => self.current_plan().mode(&self.world.resolve(part)) == Mode::Write,
            first => first.is_some_and(|first| first != '-' && !first.is_ascii_digit()),
        };
        is_listed(INJECTING, name.as_bytes()) && value.split([':', ' ', '=', '"']).any(could_be_commands)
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
        Some(script)
            if !script.starts_with('-')
                && let Ok((_, real)) = process.find(libc::AT_FDCWD, script) =>
        {
            started.names.push(stem(path::name(&real)).to_owned());
            // The interpreter opens it later, by when a link that a command can change may lead elsewhere.
            let is_fixed = script.starts_with('/') && !script.contains("/..") && plan.is_installed(script);
            started.is_untouched &= is_fixed && plan.is_installed(&real);
        }
        _ => {}
    }
    // A script is never git.
    started.names.retain(|name| !name.starts_with(GIT) && !TRANSPORTS.contains(&name.as_str()));
}
