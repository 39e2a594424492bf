//! Starts a sandbox, in the strongest way that this machine allows.

use std::fs::File;
use std::io::{self, PipeReader};
use std::os::fd::{AsFd, OwnedFd, RawFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use heimdall_guard_core::{World, path};

use super::bubblewrap::Arguments;
use super::init::{Orders, Ready};
use super::mounting::Layout;
use super::own_network::OwnNetwork;
use super::rights::{self, Identity, Rights};
use super::supervisor::{self, Supervised};
use super::{channel, protected, system};
use crate::plan::{KernelFolders, programs};
use crate::{Enforced, Level, Options, Overseer, Pipes, Plan, PlanError, Sandbox, StartError};

/// A command in its sandbox. Dropping this ends it, with all that it has started.
pub struct Running<'s> {
    pub(super) sandbox: &'s Sandbox,
    pub(super) world: &'s World,
    pub(super) plan: Plan,
    pub(super) started: Started,
    why_bubblewrap_mounts: Option<String>,
}

pub(super) struct Started {
    _bubblewrap: Reaped,
    pub(super) control: UnixStream,
    /// The host's id for the first process inside.
    pub(super) init: u32,
    pub(super) root: OwnedFd,
    pub(super) listener: Option<OwnedFd>,
    pub(super) socket_list: Option<OwnedFd>,
    pub(super) direct: Vec<(String, Identity)>,
    pub(super) own_network: Option<OwnNetwork>,
}

pub(crate) fn start<'s>(
    sandbox: &'s Sandbox,
    plan: impl FnOnce() -> Result<Plan, PlanError>,
    command: &str,
    options: &Options,
    world: &'s World,
) -> Result<(Running<'s>, Pipes), StartError> {
    let (search_path, helper) =
        (world.variable("PATH").unwrap_or_default(), path::from_system(std::env::current_exe()?));
    let join = options.join.as_ref().filter(|_| KernelFolders::of(world).has_own_proc());
    let spawn = |program: &str, plan: Option<&Plan>, join| {
        let arguments = match plan {
            Some(plan) => Arguments::for_all_mounts(&sandbox.config, plan, &helper, join),
            None => Arguments::for_helper_to_mount(&sandbox.config, &helper, join, world),
        };
        Waiting::spawn(program, arguments?, plan.is_none(), options.merge)
    };
    // The system's own cannot be one that a command has put there, so it need not wait for the plan to say so.
    let systems = programs("bwrap", search_path).next().filter(|program| program == "/usr/bin/bwrap");
    let mut early = systems.map(|program| spawn(&program, None, join));
    let mut plan = plan().map_err(StartError::Plan)?;
    let program =
        if early.is_some() { Some("/usr/bin/bwrap".into()) } else { plan.trusted_program("bwrap", search_path) };
    let program = program.ok_or(StartError::NoBubblewrap)?;
    let mut trouble = None;
    // The job may have ended meanwhile.
    let joins = join.filter(|_| plan.may_share_processes()).map(Some).into_iter().chain([None]);
    early.take_if(|_| join.is_some() && !plan.may_share_processes());
    for (join, helper_mounts) in joins.flat_map(|join| [(join, true), (join, false)]) {
        let mut begin = |plan: &Plan| {
            let waiting = early.take().unwrap_or_else(|| spawn(&program, (!helper_mounts).then_some(plan), join));
            waiting?.begin(plan, command, world)
        };
        let mut begun = begin(&plan);
        // Only one listener can be had, and WSL or a container may have taken it.
        if matches!(begun, Ok(None)) {
            plan = sandbox.plan_for(Level::Mounts, world, &plan.confinement, &plan.cwd).map_err(StartError::Plan)?;
            begun = begin(&plan);
        }
        match begun.and_then(|begun| begun.ok_or_else(|| io::Error::other("there is no listener"))) {
            Ok((started, pipes)) => {
                let why_bubblewrap_mounts = trouble.filter(|_| !helper_mounts);
                return Ok((Running { sandbox, world, plan, started, why_bubblewrap_mounts }, pipes));
            }
            Err(said) if join.is_none() && !helper_mounts => return Err(explained(said, &program, &plan)),
            Err(said) => trouble = Some(said.to_string()),
        }
    }
    Err(io::Error::other(trouble.unwrap_or_default()).into())
}

fn explained(said: io::Error, program: &str, plan: &Plan) -> StartError {
    let works = |arguments: &[&str]| {
        let ran = Command::new(program).args(arguments).args(["--ro-bind", "/", "/", "true"]).output();
        ran.is_ok_and(|ran| ran.status.success())
    };
    let user = if plan.user_namespace { "--unshare-user" } else { "--unshare-ipc" };
    match (works(&[user]), works(&[user, "--unshare-pid", "--proc", "/proc"])) {
        (false, _) => StartError::NoNamespaces(said.to_string()),
        (true, false) if !plan.kernel.from_host => StartError::NoProc(said.to_string()),
        _ => StartError::Io(said),
    }
}

/// Bubblewrap, whose helper waits for its orders.
struct Waiting {
    /// Closed first, which ends the helper.
    control: UnixStream,
    bubblewrap: Reaped,
    pipes: Pipes,
    helper_mounts: bool,
    input: RawFd,
    network: Option<RawFd>,
}

/// A child that is waited for, so that it is left to nobody: a container's first process may never collect it.
pub(super) struct Reaped(pub(super) Option<Child>);

impl Reaped {
    fn only_child(&self) -> io::Result<u32> {
        let id = self.0.as_ref().map_or(0, Child::id);
        std::fs::read_to_string(format!("/proc/{id}/task/{id}/children"))?.trim().parse().map_err(io::Error::other)
    }
}

impl Drop for Reaped {
    fn drop(&mut self) {
        const PATIENCE: Duration = Duration::from_millis(200);
        let (Some(mut child), start) = (self.0.take(), Instant::now()) else { return };
        while matches!(child.try_wait(), Ok(None)) {
            // A job's bubblewrap lasts as long as any command that has joined it.
            if start.elapsed() > PATIENCE {
                _ = std::thread::Builder::new().spawn(move || child.wait());
                return;
            }
            if start.elapsed() < Duration::from_millis(1) {
                std::thread::yield_now()
            } else {
                std::thread::sleep(Duration::from_millis(1))
            }
        }
    }
}

impl Waiting {
    fn spawn(program: &str, mut arguments: Arguments, helper_mounts: bool, merge: bool) -> io::Result<Self> {
        let (pipes, [output, errors]) = Pipes::new(merge)?;
        let (control, inner) = UnixStream::pair()?;
        // Codex's own sandbox refuses this. The helper is then found as bubblewrap's child.
        _ = rustix::net::sockopt::set_socket_passcred(&control, true);
        let input = io::stdin().as_fd().try_clone_to_owned().or_else(|_| File::open("/dev/null").map(OwnedFd::from))?;
        let (inner, input) = (arguments.inherit(inner.into())?, arguments.inherit(input)?);
        // The command's environment goes with the orders, so that none of it acts on bubblewrap.
        let bubblewrap = Command::new(program)
            .args(arguments.words.iter().map(|word| path::to_system(word).into_owned()))
            .args([super::INIT, &inner.to_string()])
            .env_clear()
            .current_dir("/")
            .process_group(0)
            .stdin(Stdio::null())
            .stdout(output)
            .stderr(errors)
            .spawn()?;
        Ok(Self {
            bubblewrap: Reaped(Some(bubblewrap)),
            control,
            pipes,
            helper_mounts,
            input,
            network: arguments.network,
        })
    }

    /// An error means that the command has not been started, and so does `None`, which is for want of a listener.
    fn begin(self, plan: &Plan, command: &str, world: &World) -> io::Result<Option<(Started, Pipes)>> {
        let Self { bubblewrap, control, pipes, helper_mounts, input, network } = self;
        let orders = Orders {
            command: command.into(),
            cwd: plan.cwd.clone(),
            input,
            environment: plan.environment.clone(),
            rights: Rights::of(plan, world),
            layout: helper_mounts.then(|| Layout::of(plan)),
            network,
            is_supervised: plan.level > Level::Mounts,
            has_host_rules: plan.network.rules().is_some(),
            listens: plan.level > Level::Mounts || (plan.exec_gate && supervisor::can_listen()),
        };
        let sent = channel::send(&control, &orders);
        protected::note_present(plan, world);
        let Ok((descriptors, init)) = sent.and_then(|()| channel::receive_descriptors(&control)) else {
            drop(control);
            let said: PipeReader = pipes.errors.unwrap_or(pipes.output);
            return Err(io::Error::other(io::read_to_string(said)?.trim().to_owned()));
        };
        let init = if init == 0 { bubblewrap.only_child()? } else { init };
        let mut descriptors = descriptors.into_iter();
        let root = descriptors.next().ok_or_else(|| io::Error::other("too many files are open"))?;
        let (listener, socket_list) = (descriptors.next(), descriptors.next());
        if plan.level > Level::Mounts && listener.is_none() {
            return Ok(None);
        }
        let own_network =
            (orders.has_host_rules && listener.is_some()).then(|| OwnNetwork::take_over(&control)).transpose()?;
        let direct = channel::receive::<Ready>(&control)?.direct;
        Ok(Some((
            Started { _bubblewrap: bubblewrap, control, init, root, listener, socket_list, direct, own_network },
            pipes,
        )))
    }
}

impl Running<'_> {
    /// A channel on which each byte is a signal's number, to be sent to the command.
    pub fn signals(&self) -> io::Result<UnixStream> {
        self.started.control.try_clone()
    }

    /// The command gets no further until its calls are [served](Supervised::serve).
    pub fn supervise<'r>(&'r self, overseer: &'r dyn Overseer) -> io::Result<Supervised<'r>> {
        supervisor::supervise(self, overseer)
    }

    pub(crate) fn enforced(&self) -> Enforced {
        let (plan, version, nests) = (&self.plan, system::landlock_version(), self.sandbox.config.nesting);
        let mut enforced = Enforced::default();
        let mut say = |holds: bool, text: &str| {
            if holds { &mut enforced.holding } else { &mut enforced.weaker }.push(text.into())
        };
        say(true, "Bubblewrap confines files, processes and the environment");
        let no_listener = "the kernel, WSL or a container refuses seccomp notifications";
        if let Some(cause) = &self.why_bubblewrap_mounts {
            say(false, &format!("Bubblewrap makes every mount, which is slower, because the helper cannot: {cause}"));
        }
        if plan.level == Level::Supervised {
            say(
                false,
                "The kernel lacks the Landlock of Linux 6.2, so a program that races the supervisor can make a new protected file",
            );
        }
        if plan.level > Level::Mounts {
            say(true, "A supervisor judges each change to a protected file, and asks when a command meets a wall");
            if plan.network.rules().is_some() {
                say(true, "Each connection is judged by the name of its host");
            }
        } else {
            let cause = match () {
                () if nests => "`sandbox.nesting` is on",
                () if !supervisor::can_hand_over_files() => "the kernel is older than Linux 5.14",
                () => no_listener,
            };
            say(false, &format!("There is NO supervisor of files, because {cause}"));
            say(false, "Protected files that exist are read-only, git's config among them. A new one is only reported");
            say(false, "No login can be used, and stand-ins are not swapped");
            if plan.network.rules().is_some() {
                say(false, "There is no network, since rules by host need the supervisor");
            }
        }
        match (self.started.listener.is_some(), plan.exec_gate) {
            (true, true) => say(true, "The exec gate judges each program that starts"),
            (false, true) => say(false, &format!("There is NO exec gate: {no_listener}")),
            (_, false) => say(false, "The exec gate is turned off"),
        }
        match version {
            _ if plan.sockets.is_none() => say(false, "Commands can reach every Unix socket in sight"),
            rights::FOR_SOCKET_FILES.. => say(true, "Landlock keeps commands from all Unix sockets of the host"),
            rights::FOR_ABSTRACT_SOCKETS.. => say(
                false,
                "Landlock keeps commands from the host's abstract sockets. Socket files in sight can be reached before Linux 7.1",
            ),
            _ => say(
                false,
                "Commands can reach the host's abstract sockets (Landlock of Linux 6.12) and socket files in sight (Linux 7.1)",
            ),
        }
        enforced
    }
}

impl Drop for Started {
    fn drop(&mut self) {
        _ = self.control.shutdown(std::net::Shutdown::Both);
    }
}
