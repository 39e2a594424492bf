//! Starts a sandbox and sees it out.

use std::io::{self, PipeReader};
use std::os::fd::AsRawFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command};

use heimdall_guard_core::World;
use rustix::io::{FdFlags, fcntl_setfd};

use super::bubblewrap::{Arguments, own_folder};
use super::gate::{self, Gate};
use super::init::Orders;
use super::upkeep::Lease;
use crate::{Ended, Pipes, Plan, StartError};

/// A command in its sandbox. Dropping this ends it.
pub struct Running {
    bubblewrap: Child,
    control: UnixStream,
    gate: Option<Gate>,
    lease: Lease,
}

pub(crate) fn start(plan: &Plan, command: &str, merge: bool, world: &World) -> Result<(Running, Pipes), StartError> {
    let program =
        plan.trusted_program("bwrap", world.variable("PATH").unwrap_or_default()).ok_or(StartError::NoBubblewrap)?;
    let helper = std::env::current_exe()?.to_string_lossy().into_owned();
    let lease = Lease::take(&plan.upkeep, &helper)?;
    // Under AppArmor's profile for bubblewrap, in a setuid one and before Linux 5.12, the helper cannot mount.
    let attempt = |defer| Attempt { plan, command, merge, program: &program, helper: &helper }.make(defer);
    let (bubblewrap, control, gate, pipes) = attempt(true).or_else(|_| attempt(false)).map_err(|said| {
        let works = |arguments: &[&str]| {
            Command::new(&program)
                .args(arguments)
                .args(["--ro-bind", "/", "/", "true"])
                .output()
                .is_ok_and(|ran| ran.status.success())
        };
        let user = if plan.user_namespace { "--unshare-user" } else { "--unshare-ipc" };
        match (works(&[user]), works(&[user, "--unshare-pid", "--proc", "/proc"])) {
            (false, _) => StartError::NoNamespaces(said.to_string()),
            (true, false) if !plan.kernel.from_host => StartError::NoProc(said.to_string()),
            _ => StartError::Io(said),
        }
    })?;
    Ok((Running { bubblewrap, control, gate, lease }, pipes))
}

struct Attempt<'a> {
    plan: &'a Plan,
    command: &'a str,
    merge: bool,
    program: &'a str,
    helper: &'a str,
}

impl Attempt<'_> {
    /// An error means that the command has not been started.
    fn make(&self, defer: bool) -> io::Result<(Child, UnixStream, Option<Gate>, Pipes)> {
        let plan = self.plan;
        let mut arguments = Arguments::new(plan, self.helper, defer)?;
        let (pipes, [output, errors]) = Pipes::new(self.merge)?;
        let (control, inner) = UnixStream::pair()?;
        fcntl_setfd(&inner, FdFlags::empty())?;
        // The command's environment goes with the orders, so that none of it acts on bubblewrap.
        let mut bubblewrap = (Command::new(self.program).args(&arguments.words).env_clear())
            .args(["--", &arguments.helper, super::INIT, &inner.as_raw_fd().to_string()])
            .process_group(0)
            .stdout(output)
            .stderr(errors)
            .spawn()?;
        drop(inner);
        let orders = Orders {
            command: self.command.into(),
            cwd: plan.cwd.clone(),
            environment: plan.environment.clone(),
            sockets: plan.sockets.clone(),
            deferred: defer.then(|| (std::mem::take(&mut arguments.deferred), own_folder(plan).into())),
            gate: plan.exec_gate && gate::is_possible(),
            empty_root: plan.mounts.iter().all(|mount| mount.path != "/"),
        };
        if let Ok(gate) = super::send(&control, &orders).and_then(|()| super::receive_ready(&control)) {
            return Ok((bubblewrap, control, gate.map(Gate), pipes));
        }
        drop(control);
        bubblewrap.wait()?;
        let said: PipeReader = pipes.errors.unwrap_or(pipes.output);
        Err(io::Error::other(io::read_to_string(said)?.trim().to_owned()))
    }
}

impl Running {
    /// A channel on which each byte is a signal's number, to be sent to the command.
    pub fn signals(&self) -> io::Result<UnixStream> {
        self.control.try_clone()
    }

    /// The exec gate, if the plan asks for it and the kernel allows it. The command waits until it is served.
    pub fn take_gate(&mut self) -> Option<Gate> {
        self.gate.take()
    }

    /// Waits until every process in the sandbox is gone, and tidies up.
    pub fn wait(mut self) -> io::Result<Ended> {
        self.gate = None;
        let code = crate::exit_code(self.bubblewrap.wait()?);
        Ok(Ended { code, notes: self.lease.check() })
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        _ = self.control.shutdown(std::net::Shutdown::Both);
        _ = self.bubblewrap.wait();
    }
}
