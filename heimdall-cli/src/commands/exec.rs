//! `exec` and `run`: a command in the sandbox, with its output redacted.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::os::unix::fs::MetadataExt;
use std::process::Command;
use std::thread;

use heimdall_guard_cli::Heimdall;
use heimdall_guard_core::{Decision, Printable, ToolCall};
use heimdall_guard_sandbox::{Ended, Pipes, Plan, StartError};
use heimdall_guard_secret::Redactor;

use super::redact::{copy, unbuffered};
use super::{Outcome, jobs, report, signals, warn, working_folder};

/// As with `env` and `timeout`, the code for a command that was never started.
const NOT_STARTED: u8 = 125;
/// How much of the output's end is searched for the cause of a failure.
const TAIL_BYTES: usize = 4 << 10;

#[derive(clap::Args)]
pub(super) struct Options {
    /// The bash command
    #[arg(short, allow_hyphen_values = true, value_name = "COMMAND", required_unless_present = "dry_run")]
    command: Option<String>,
    /// Print what the command could see and do, and run nothing
    #[arg(long)]
    dry_run: bool,
    /// Leave it running, for a server. See `heimdall jobs`
    #[arg(long)]
    background: bool,
    /// Run it outside the sandbox. Its output is still redacted
    #[arg(long)]
    unconfined: bool,
}

/// With `judge`, the command is first judged, and the person is asked if need be.
pub(super) fn run(options: &Options, judge: bool) -> Outcome {
    Ok(start(options, judge).unwrap_or_else(|error| {
        report(&error);
        NOT_STARTED
    }))
}

fn start(options: &Options, judge: bool) -> Outcome {
    let (cwd, command) = (working_folder()?, options.command.as_deref().unwrap_or_default());
    let heimdall = Heimdall::open(&cwd)?;
    let (sandbox, world) = (heimdall.sandbox()?, heimdall.world());
    if judge && !options.dry_run {
        warn(&heimdall);
        approve(&heimdall, &ToolCall::shell(command).in_folder(&cwd), options.unconfined)?;
    }
    let confinement = heimdall.guards().confinement(world);
    if options.dry_run {
        io::stdout().write_all(sandbox.plan(world, &confinement, &cwd)?.to_string().as_bytes())?;
        return Ok(0);
    }
    if options.background {
        return jobs::start(&heimdall, command, options.unconfined);
    }
    let redactor = || heimdall.redactor_for(&confinement.hidden_files);
    let merge = is_same_file(&unbuffered(io::stdout())?, &unbuffered(io::stderr())?);
    if !options.unconfined {
        let plan = sandbox.plan(world, &confinement, &cwd)?;
        match sandbox.start(&plan, command, merge, world) {
            Ok((running, pipes)) => {
                signals::write_to(running.signals()?)?;
                let tail = relay(pipes, redactor())?;
                return Ok(conclude(running.wait()?, &tail, &plan, &heimdall));
            }
            Err(error) if error.is_unavailable() && sandbox.config().required == Some(false) => {}
            Err(error) => return Err(error.into()),
        }
    }
    let (pipes, [output, errors]) = Pipes::new(merge)?;
    let mut bash = Command::new("bash");
    if !options.unconfined {
        bash.env_clear().envs(sandbox.environment(world, &confinement));
    }
    let mut child = bash.args(["-c", command]).stdout(output).stderr(errors).spawn().map_err(StartError::Io)?;
    drop(bash);
    signals::send_to(child.id())?;
    relay(pipes, redactor())?;
    Ok(heimdall_guard_sandbox::exit_code(child.wait()?))
}

fn approve(heimdall: &Heimdall, call: &ToolCall, unconfined: bool) -> Result<(), String> {
    let verdict = heimdall.judge(call);
    let mut reasons = verdict.findings().iter().map(ToString::to_string).collect::<String>();
    match verdict.decision() {
        Decision::Block => return Err(format!("the command is blocked.\n{reasons}")),
        Decision::Allow if !unconfined => return Ok(()),
        _ if unconfined => reasons += "It would run outside the sandbox, with your keys and all your files.\n",
        _ => {}
    }
    match ask(&format!("{}\n{reasons}Run it?", Printable(call.command().unwrap_or_default()))) {
        Ok(true) => Ok(()),
        Ok(false) => Err("the person declined to run the command.".into()),
        Err(_) => Err(format!("the command needs approval, and there is no terminal on which to ask.\n{reasons}")),
    }
}

/// Standard input belongs to the command, and may be the agent's.
pub(super) fn ask(question: &str) -> io::Result<bool> {
    let mut terminal = File::options().read(true).write(true).open("/dev/tty")?;
    write!(terminal, "{question} [y/N] ")?;
    let mut answer = String::new();
    BufReader::new(terminal).read_line(&mut answer)?;
    Ok(matches!(answer.trim().to_lowercase().as_str(), "y" | "yes"))
}

fn is_same_file(one: &File, other: &File) -> bool {
    let identity = |file: &File| file.metadata().map(|found| (found.dev(), found.ino())).ok();
    identity(one) == identity(other)
}

/// Keeps the end of what passes through.
struct Tail<R> {
    inner: R,
    end: Vec<u8>,
}

impl<R: Read> Read for Tail<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = self.inner.read(buffer)?;
        self.end.extend(buffer.get(length.saturating_sub(TAIL_BYTES)..length).unwrap_or_default());
        self.end.drain(..self.end.len().saturating_sub(TAIL_BYTES));
        Ok(length)
    }
}

/// Copies the command's output to ours, and returns its end.
fn relay(Pipes { output, errors }: Pipes, redactor: Option<Redactor>) -> io::Result<String> {
    let pass = |inner, to: File, redactor| {
        let mut tail = Tail { inner, end: Vec::new() };
        // If our reader has gone, closing the pipe tells the command so.
        _ = copy(redactor, &mut tail, to);
        String::from_utf8_lossy(&tail.end).into_owned()
    };
    let (to_output, to_errors) = (unbuffered(io::stdout())?, unbuffered(io::stderr())?);
    thread::scope(|scope| {
        let second = errors.map(|errors| (errors, redactor.clone()));
        let second = second
            .map(|(errors, redactor)| {
                thread::Builder::new().spawn_scoped(scope, move || pass(errors, to_errors, redactor))
            })
            .transpose()?;
        Ok(pass(output, to_output, redactor) + "\n" + &second.and_then(|thread| thread.join().ok()).unwrap_or_default())
    })
}

fn conclude(Ended { code, mut notes }: Ended, tail: &str, plan: &Plan, heimdall: &Heimdall) -> u8 {
    if code != 0 {
        // A hint repeats words from the output.
        let redacted = heimdall.redactor().map_or_else(|| tail.into(), |redactor| redactor.redact(tail));
        notes.extend(plan.hints(&redacted, heimdall.world()));
    }
    notes.iter().for_each(|note| report(&format!("sandbox: {note}")));
    code
}
