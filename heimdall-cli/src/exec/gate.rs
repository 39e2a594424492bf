//! Puts each program that starts in the sandbox to the same guards that judge calls, and each wall that one meets to the person.

use std::collections::HashSet;
use std::sync::{Mutex, MutexGuard, PoisonError};

use heimdall_guard_core::{Decision, Finding, Subject, ToolCall, Touch, Verdict, git, path};
use heimdall_guard_sandbox::{Exec, LOGIN_RULE, Overseer, PROTECTED_RULE, REAL_LOGIN_RULE, UNLISTED_HOST_RULE, Wall};

use super::person::Person;
use super::saver::Saver;
use crate::enforce::Enforcer;

const SHELLS: [&str; 4] = ["bash", "dash", "sh", "zsh"];

/// Answers for the length of one command.
pub(super) struct Gatekeeper<'e> {
    enforcer: &'e Enforcer,
    command: &'e str,
    /// What an approval or an exception settled before the command began.
    foreseen: Vec<Finding>,
    /// The person typed the command, so every program may start.
    is_typed: bool,
    pub(super) saver: Saver<'e>,
    /// Held while the person is asked.
    answers: Mutex<Answers>,
}

struct Answers {
    person: Person,
    /// What has been refused since, by argv and folder, so that a retry does not ask again.
    refused: HashSet<(Vec<String>, String)>,
    /// The processes that were approved, whose own work is not questioned again.
    trusted: HashSet<u32>,
}

/// A verdict sees no variables, so those that point git at a repository become the options that do the same.
fn with_repository(argv: &[String], exec: &Exec<'_>) -> Vec<String> {
    let mut argv = argv.to_vec();
    if argv.first().is_some_and(|program| program == "git") {
        let options = [("GIT_DIR=", "--git-dir="), ("GIT_WORK_TREE=", "--work-tree=")];
        let as_option = |variable: String| {
            options.iter().find_map(|(name, option)| Some(format!("{option}{}", variable.strip_prefix(name)?)))
        };
        argv.splice(1..1, (exec.environment)().into_iter().filter_map(as_option));
    }
    argv
}

fn call_of(exec: &Exec<'_>, argv: &[String], parents: Vec<String>) -> ToolCall {
    ToolCall::at_gate(with_repository(argv, exec), parents).in_folder(&exec.cwd)
}

/// `git stash` runs `git reset --hard`, `git gc` expires reflogs, and hooks set changes aside and put them back.
fn is_gits_own_work(finding: &Finding, lineage: &[(u32, String)]) -> bool {
    let Subject::Run(program) = &finding.subject else { return false };
    program.name == "git"
        && program.subcommand.as_deref() != Some("push")
        && lineage.iter().any(|(_, parent)| parent == "git")
}

fn changes_git_config(argv: &[String]) -> bool {
    argv.first().is_some_and(|program| path::name(program) == "git")
        && matches!(git::subcommand(argv), Some("config" | "remote"))
}

impl<'e> Gatekeeper<'e> {
    pub(super) fn new(
        enforcer: &'e Enforcer,
        command: &'e str,
        person: Person,
        foreseen: Vec<Finding>,
        is_typed: bool,
        saver: Saver<'e>,
    ) -> Self {
        let answers = Mutex::new(Answers { person, refused: HashSet::new(), trusted: HashSet::new() });
        Self { enforcer, command, foreseen, is_typed, saver, answers }
    }

    /// Installers of hooks go on without their setting, and exit with 0.
    pub(super) fn has_refused_a_change(&self) -> bool {
        self.answers().refused.iter().any(|(argv, _)| changes_git_config(argv))
    }

    /// Nobody waits for a job.
    pub(super) fn stop_asking(&self) {
        self.answers().person = Person::Absent;
    }

    fn answers(&self) -> MutexGuard<'_, Answers> {
        self.answers.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn is_settled(&self, finding: &Finding, lineage: &[(u32, String)], trusted: &HashSet<u32>) -> bool {
        let is_trusted = || is_gits_own_work(finding, lineage) || lineage.iter().any(|(id, _)| trusted.contains(id));
        (finding.decision == Decision::Confirm && is_trusted())
            || self.foreseen.iter().any(|foreseen| was_foreseen(foreseen, finding, lineage))
    }

    fn lets_pass(&self, exec: &Exec<'_>, argv: &[String], verdict: Verdict) -> bool {
        if verdict.decision() == Decision::Allow {
            return true;
        }
        let (lineage, mut answers) = ((exec.lineage)(), self.answers());
        let open = verdict.without(|finding| self.is_settled(finding, &lineage, &answers.trusted));
        if open.decision() != Decision::Allow {
            let attempt = (argv.to_vec(), exec.cwd.clone());
            let mut parents: Vec<_> = lineage.iter().rev().map(|(_, program)| program.clone()).collect();
            parents.dedup();
            if answers.refused.contains(&attempt)
                || !super::is_allowed(self.enforcer.rule(&call_of(exec, argv, parents), open, &mut answers.person))
            {
                answers.refused.insert(attempt);
                return false;
            }
        }
        answers.trusted.extend(lineage.first().map(|(id, _)| *id));
        true
    }

    fn log_use(&self, call: &ToolCall, login: Finding) {
        self.enforcer.log(call, &[login].into_iter().collect(), Some(true));
    }
}

impl Overseer for Gatekeeper<'_> {
    fn guards(&self, program: &str) -> bool {
        self.enforcer.heimdall.packs().iter().any(|pack| pack.guards_at_exec(program))
    }

    fn before_change(&self, real: &str, touch: Touch) -> Result<(), String> {
        self.saver.keep(real, touch, &mut |call, verdict| self.enforcer.rule(call, verdict, &mut self.answers().person))
    }

    fn opens(&self, Wall { mut finding, process, argv, parents }: Wall) -> Result<(), String> {
        // All of a command can read such a login, so a yes that lasts is to that command alone.
        if let (REAL_LOGIN_RULE, Subject::Login(login)) = (finding.rule.as_str(), &mut finding.subject) {
            login.extend(["\n", self.command]);
        }
        // A yes to `git config KEY VALUE` is a yes to what that writes.
        if finding.rule == PROTECTED_RULE && changes_git_config(&argv) && self.answers().trusted.contains(&process) {
            return Ok(());
        }
        let is_foreseen = |foreseen: &Finding| foreseen.rule == finding.rule && foreseen.subject == finding.subject;
        if finding.rule == UNLISTED_HOST_RULE && self.foreseen.iter().any(is_foreseen) {
            return Ok(());
        }
        let (heimdall, call) = (&self.enforcer.heimdall, ToolCall::at_gate(argv, parents));
        let verdict =
            heimdall.guards().settle(vec![finding.clone()], &heimdall.guards().analysis(heimdall.world()).lower(&call));
        if finding.rule == LOGIN_RULE && verdict.decision() == Decision::Allow {
            self.log_use(&call, finding);
            return Ok(());
        }
        super::refusal(self.enforcer.rule(&call, verdict, &mut self.answers().person)).map_or(Ok(()), Err)
    }

    fn note_use(&self, Wall { finding, argv, parents, .. }: Wall) {
        self.log_use(&ToolCall::at_gate(argv, parents), finding);
    }

    /// The gate leaves other repositories than the workspace's alone, so this judges the words as a command.
    fn allows_login(&self, git: &Exec<'_>) -> bool {
        let Some(argv) = git.readings.first().filter(|argv| !self.is_typed && git::subcommand(argv) == Some("push"))
        else {
            return true;
        };
        let verdict = self.enforcer.heimdall.judge(&ToolCall::exec(with_repository(argv, git)).in_folder(&git.cwd));
        self.lets_pass(git, argv, verdict.without(|finding| !matches!(finding.subject, Subject::Run(_))))
    }

    fn allows(&self, exec: &Exec<'_>) -> bool {
        if self.is_typed {
            return true;
        }
        let judged =
            exec.readings.iter().map(|argv| (argv, self.enforcer.heimdall.judge(&call_of(exec, argv, Vec::new()))));
        let strictest = judged.rev().max_by_key(|(_, verdict)| verdict.decision());
        strictest.is_none_or(|(argv, verdict)| self.lets_pass(exec, argv, verdict))
    }
}

/// A gap could be any operand, so it is filled only by the program that the analysis saw start it.
fn was_foreseen(foreseen: &Finding, actual: &Finding, lineage: &[(u32, String)]) -> bool {
    let starter = lineage.iter().map(|(_, program)| program.as_str()).find(|program| !SHELLS.contains(program));
    let is_from_there = |starter: &str| {
        // A package script is started by whatever its runner is written in.
        foreseen.script.is_some() || foreseen.started_by.iter().any(|name| unversioned(name) == unversioned(starter))
    };
    foreseen.rule == actual.rule
        && foreseen.decision >= actual.decision
        && foreseen.subject.could_be(&actual.subject)
        && (foreseen.subject.is_known() || starter.is_none_or(is_from_there))
}

/// `python3` is a link to `python3.12`.
fn unversioned(program: &str) -> &str {
    program.trim_end_matches(|character: char| character.is_ascii_digit() || character == '.')
}
