//! `exec` and `run`: a command in the sandbox, with its output redacted.

mod availability;
mod bare;
mod confined;
mod gate;
mod host_shell;
pub(crate) mod jobs;
mod launch;
mod openings;
mod person;
pub(crate) mod relay;
mod saver;
mod signals;

use std::cell::{Cell, LazyCell};
use std::io::{self, Write};
use std::mem::ManuallyDrop;
use std::process::Command;

use heimdall_guard_core::{Confinement, Decision, Finding, ToolCall, Verdict, path};
use heimdall_guard_sandbox::{Level, Options, Sandbox};

pub(crate) use self::availability::Availability;
use self::bare::Bare;
use self::confined::Confined;
use self::gate::Gatekeeper;
pub(crate) use self::host_shell::HostShell;
pub(crate) use self::launch::Launch;
use self::person::Person;
use self::relay::Output;
use self::saver::Saver;
use crate::Fallible;
use crate::enforce::{Enforcer, Ruling};
use crate::terminal::{complain, report, warn};

/// As with `env` and `timeout`, the code for a command that was never started.
pub(crate) const NOT_STARTED: u8 = 125;

/// Returns the command's exit code. With `judge`, it is first judged, and the person is asked if need be.
pub(crate) fn run(mut launch: Launch, cwd: &str, judge: bool) -> Fallible<u8> {
    let mut person = match launch.ask_on.take() {
        Some(descriptor) => Person::behind_host(descriptor)?,
        None if judge => Person::AtTerminal,
        None => Person::Absent,
    };
    let mut enforcer = launch.open(cwd)?;
    let sandbox = enforcer.heimdall.sandbox()?.clone();
    if launch.dry_run {
        let plan = sandbox.plan(enforcer.heimdall.world(), &enforcer.confinement(), cwd)?;
        io::stdout().write_all(plan.to_string().as_bytes())?;
        return Ok(0);
    }
    let command = launch.command.clone().ok_or("there is no command to run")?;
    let call = ToolCall::shell(&command).in_folder(cwd);
    if judge || !launch.unconfined {
        enforcer.prepare_for_command(&command);
    }
    let verdict = if judge || launch.approved { enforcer.heimdall.judge(&call) } else { Verdict::default() };
    if judge {
        warn(&enforcer.heimdall.warnings());
        let mut findings = verdict.findings().to_vec();
        if launch.unconfined {
            findings.extend(enforcer.heimdall.unconfined_question(&command, cwd));
        }
        if !is_allowed(enforcer.rule(&call, findings.into_iter().collect(), &mut person)) {
            return Ok(NOT_STARTED);
        }
    }
    if launch.background {
        let session = enforcer.caller.session.clone();
        return jobs::start(
            &enforcer,
            Launch { background: false, approved: launch.approved || judge, session, ..launch },
        );
    }

    enforcer.caller.host = "gate";
    if launch.unconfined {
        return run_bare(&call, None, &launch, person, &enforcer);
    }
    let mut approved = enforcer.heimdall.excepted_findings(&call);
    approved.extend(verdict.findings().iter().filter(|finding| finding.decision == Decision::Confirm).cloned());
    crate::system::close_leaked_descriptors();
    run_confined(&sandbox, &call, &launch, (approved, person), &enforcer)
}

/// For the shell prefix, outside any sandbox. All else is done while the shell starts, so that it adds no time.
pub(crate) fn run_redacted(shell: &HostShell, launch: impl FnOnce() -> io::Result<(Launch, String)>) -> Fallible<u8> {
    let started = Bare::start(shell.outside())?;
    let opened = launch()
        .and_then(|(launch, cwd)| Ok((ManuallyDrop::new(launch.open(&cwd)?), launch.command.unwrap_or_default())));
    let checked = opened.map_err(|error| error.to_string()).and_then(|(enforcer, command)| {
        enforcer.heimdall.check_config().map_err(|error| format!("the config is broken: {error}"))?;
        Ok((enforcer, command))
    });
    match checked {
        Ok((enforcer, command)) => {
            enforcer.prepare_for_command(&command);
            started.see_out(enforcer.redactor_for_output_of(&command), Output::Shown)
        }
        Err(cause) => {
            report(&format!("the output is withheld, because it cannot be checked for secrets: {cause}"));
            Ok(started.see_out(None, Output::Withheld)?.max(1))
        }
    }
}

fn run_confined(
    sandbox: &Sandbox,
    call: &ToolCall,
    launch: &Launch,
    (approved, person): (Vec<Finding>, Person),
    enforcer: &Enforcer,
) -> Fallible<u8> {
    let (world, command, cwd) =
        (enforcer.heimdall.world(), call.command().unwrap_or_default(), call.cwd.as_deref().unwrap_or("."));
    let confinement = LazyCell::new(|| {
        let mut confinement = enforcer.confinement();
        confinement.started_in = Some(world.resolve(launch.project.as_deref().unwrap_or(cwd)));
        confinement.readable_files.extend(launch.host_shell.iter().flat_map(|shell| shell.files.clone()));
        openings::open(&mut confinement, &approved, world);
        openings::reveal(&mut confinement, enforcer, call);
        confinement
    });
    let sees_changes = Cell::new(true);
    let plan = || {
        // This too is best done while bubblewrap starts.
        enforcer.redactor_for_output_of(command);
        sandbox.plan(world, &confinement, cwd).inspect(|plan| sees_changes.set(plan.level > Level::Mounts))
    };
    let options = Options { merge: relay::is_merged()?, join: jobs::namespaces_to_join(world) };
    let line = launch.host_shell.as_ref().map(|shell| shell.inside(world));
    match sandbox.start(plan, line.as_deref().unwrap_or(command), &options, world) {
        Ok((running, pipes)) => {
            let (saver, mut person) = (Saver::new(enforcer, call, launch), person);
            if !sees_changes.get() && !saves_by_effects(&saver, &mut person, enforcer) {
                return Ok(NOT_STARTED);
            }
            let keeper = &Gatekeeper::new(enforcer, command, person, approved.clone(), launch.typed, saver);
            Ok(Confined { enforcer, call, keeper, host_shell: launch.host_shell.as_ref() }
                .see_out(&running, pipes, launch.job)?)
        }
        Err(error) => match Availability::after(&error, sandbox) {
            Availability::Waived(_) => run_bare(call, Some((sandbox, &confinement)), launch, person, enforcer),
            _ => Err(error.into()),
        },
    }
}

/// Returns whether the command may run.
fn saves_by_effects(saver: &Saver<'_>, person: &mut Person, enforcer: &Enforcer) -> bool {
    saver
        .keep_by_effects(&mut |call, verdict| enforcer.rule(call, verdict, person))
        .inspect_err(|refusal| complain(refusal))
        .is_ok()
}

/// Says on standard error whatever the ruling has to say.
fn is_allowed(ruling: Ruling) -> bool {
    refusal(ruling).inspect(|refusal| complain(refusal)).is_none()
}

fn refusal(ruling: Ruling) -> Option<String> {
    match ruling {
        Ruling::Approved { stored: Some(Err(error)) } => {
            report(&format!("the yes holds only this once: {error}"));
            None
        }
        Ruling::Run | Ruling::Approved { .. } => None,
        Ruling::Refuse(refusal) => Some(refusal),
        Ruling::Pending(_) => Some("The person has not answered.".into()),
    }
}

/// Outside any sandbox. Where one is only `waived`, its secret variables are still kept back.
fn run_bare(
    call: &ToolCall,
    waived: Option<(&Sandbox, &Confinement)>,
    launch: &Launch,
    mut person: Person,
    enforcer: &Enforcer,
) -> Fallible<u8> {
    let (command, saver, own_id) =
        (call.command().unwrap_or_default(), Saver::new(enforcer, call, launch), std::process::id());
    if !saves_by_effects(&saver, &mut person, enforcer) {
        return Ok(NOT_STARTED);
    }
    let mut shell = launch.host_shell.as_ref().map(HostShell::outside).unwrap_or_else(|| {
        let mut shell = Command::new(launch.shell.as_deref().unwrap_or("bash"));
        shell.args(["-c", command]);
        shell
    });
    if let Some((sandbox, confinement)) = waived {
        let exact = |text: String| path::to_system(&text).into_owned();
        let variables = sandbox.environment(enforcer.heimdall.world(), confinement);
        shell.env_clear().envs(variables.into_iter().map(|(name, value)| (exact(name), exact(value))));
    }
    // The secrets are read while the shell starts.
    let started = Bare::start(shell)?;
    enforcer.prepare_for_command(command);
    let output = if launch.job.is_some() { Output::Logged } else { Output::Shown };
    let code = started.see_out(enforcer.redactor_for_output_of(command), output)?;
    // A copy of this process may have stayed behind for a server's output.
    if std::process::id() == own_id {
        saver.finish().inspect(report);
    }
    Ok(code)
}
