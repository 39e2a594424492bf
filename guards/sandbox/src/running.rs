//! What starting a command gives, on any system.

use std::collections::BTreeMap;
use std::io::{self, PipeReader, PipeWriter};
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;

use heimdall_guard_core::{Confinement, Finding, Touch, World};
use serde::{Deserialize, Serialize};

use crate::{Plan, PlanError, Running, Sandbox, platform};

const WITHOUT: &str =
    "To run commands unconfined instead, put \"sandbox\": {\"required\": false} in ~/.config/heimdall/config.json.";

/// Why nothing was run. Each message has the fix for this system.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum StartError {
    /// The config turns the sandbox off.
    #[error("the sandbox is turned off. Remove `sandbox.enabled` from the config.\n{WITHOUT}")]
    Off,
    /// This is not Linux.
    #[error("the sandbox needs Linux.\n{WITHOUT}")]
    NotLinux,
    /// `bwrap` was not found.
    #[error("the sandbox needs bubblewrap 0.4 or later. Install it: {}\n{WITHOUT}", install_command())]
    NoBubblewrap,
    /// Bubblewrap cannot make namespaces, and said this.
    #[error("the sandbox cannot make a user namespace ({}).\n{}\n{WITHOUT}", .0, namespace_fix())]
    NoNamespaces(String),
    /// It cannot mount a new `/proc`, and said this.
    #[error(
        "the sandbox cannot mount its own /proc ({0}), as is usual in a container.\nSet HEIMDALL_BWRAP_BIND_PROC=0 to do without, or HEIMDALL_BWRAP_BIND_KERNEL_FS=1 to show the container's.\n{WITHOUT}"
    )]
    NoProc(String),
    /// The policy cannot be met.
    #[error(transparent)]
    Plan(PlanError),
    /// Anything else.
    #[error("the sandbox cannot start: {0}")]
    Io(#[from] io::Error),
}

impl StartError {
    /// Whether this machine has no sandbox at all, as opposed to a fault in this one run.
    pub fn is_unavailable(&self) -> bool {
        !matches!(self, Self::Io(_) | Self::Plan(_))
    }
}

fn install_command() -> &'static str {
    let managers = [
        ("/usr/bin/dnf", "sudo dnf install bubblewrap"),
        ("/usr/bin/pacman", "sudo pacman -S bubblewrap"),
        ("/usr/bin/zypper", "sudo zypper install bubblewrap"),
        ("/sbin/apk", "sudo apk add bubblewrap"),
        ("/etc/NIXOS", "nix profile install nixpkgs#bubblewrap"),
    ];
    managers
        .into_iter()
        .find(|(sign, _)| std::fs::exists(sign).unwrap_or(false))
        .map_or("sudo apt-get install bubblewrap", |(_, command)| command)
}

fn namespace_fix() -> &'static str {
    let is = |setting: &str, value| {
        std::fs::read_to_string(format!("/proc/sys/{setting}")).is_ok_and(|text| text.trim() == value)
    };
    if is("kernel/apparmor_restrict_unprivileged_userns", "1") {
        "Load AppArmor's profile for it: sudo apt-get install apparmor-profiles && sudo ln -s /usr/share/apparmor/extra-profiles/bwrap-userns-restrict /etc/apparmor.d/ && sudo apparmor_parser -r /etc/apparmor.d/bwrap-userns-restrict"
    } else if is("kernel/unprivileged_userns_clone", "0") {
        "Allow them: sudo sysctl kernel.unprivileged_userns_clone=1"
    } else if is("user/max_user_namespaces", "0") {
        "Allow them: sudo sysctl user.max_user_namespaces=10000"
    } else {
        "A container or another sandbox around this one forbids it. Docker needs --security-opt seccomp=unconfined --security-opt apparmor=unconfined."
    }
}

impl Sandbox {
    /// Starts `command` under bash, as `plan` says, which is called while bubblewrap is starting. Standard input is inherited.
    ///
    /// The command waits until it is [supervised](Running::supervise). The program must call
    /// [`run_helper_if_asked`](crate::run_helper_if_asked) first in its `main`.
    pub fn start<'s>(
        &'s self,
        plan: impl FnOnce() -> Result<Plan, PlanError>,
        command: &str,
        options: &Options,
        world: &'s World,
    ) -> Result<(Running<'s>, Pipes), StartError> {
        if !self.config.enabled { Err(StartError::Off) } else { platform::start(self, plan, command, options, world) }
    }

    /// Starts an empty sandbox, and says what this machine enforces.
    pub fn probe(&self, world: &World) -> Result<Enforced, StartError> {
        let plan = || self.plan(world, &Confinement::default(), world.workspace());
        let (running, _pipes) = self.start(plan, ":", &Options::default(), world)?;
        let command = running.supervise(&Nobody)?;
        command.serve(|| command.wait())??;
        Ok(running.enforced())
    }

    /// The variables that a command gets where there is no sandbox to run it in.
    pub fn environment(&self, world: &World, confinement: &Confinement) -> BTreeMap<String, String> {
        self.config.env.apply(world, confinement).passed
    }
}

/// How one command is started.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// Standard error joins standard output, which keeps the two in order.
    pub merge: bool,
    /// The namespaces of a command that is still running, so that this one can name its processes.
    pub join: Option<Namespaces>,
}

/// Where a command's processes are.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Namespaces {
    /// The host's id for its first process.
    pub(crate) process: u32,
    /// Tells its process namespace from a later one.
    pub(crate) inode: u64,
    pub(crate) has_own_network: bool,
}

/// What a sandbox enforces on this machine, in sentences.
#[derive(Clone, Debug, Default)]
pub struct Enforced {
    /// What holds.
    pub holding: Vec<String>,
    /// What is weaker than it could be, and why.
    pub weaker: Vec<String>,
}

/// Decides what a running command may do beyond its plan. Several threads may call it at once.
pub trait Overseer: Sync {
    /// Whether copies of a program of this name must be recognised.
    fn guards(&self, _program: &str) -> bool {
        false
    }

    /// Whether a program may start.
    fn allows(&self, _exec: &Exec<'_>) -> bool {
        true
    }

    /// Whether a git that is running may go on to use a login, and so to act on a real remote from whatever repository.
    fn allows_login(&self, _git: &Exec<'_>) -> bool {
        true
    }

    /// Told each time that a program uses a login or a secret for which it did not have to ask.
    fn note_use(&self, _wall: Wall) {}

    /// Told before each change to a real path, at any level above [`Mounts`](crate::Level::Mounts). The error is what the model
    /// is told, and the change is then not made.
    fn before_change(&self, _real: &str, _touch: Touch) -> Result<(), String> {
        Ok(())
    }

    /// Whether the command may have what it has been kept from. The error is what the model is told.
    fn opens(&self, wall: Wall) -> Result<(), String> {
        Err(wall.finding.to_string())
    }
}

struct Nobody;

impl Overseer for Nobody {}

/// Something that a running command needs, and has no leave for.
#[derive(Clone, Debug)]
pub struct Wall {
    /// What it is, and why it is held back.
    pub finding: Finding,
    /// The id of the process that needs it, as an [`Exec`]'s lineage has it.
    pub process: u32,
    /// Its words.
    pub argv: Vec<String>,
    /// The programs that led to that one, outermost first.
    pub parents: Vec<String>,
}

/// What a command prints.
#[derive(Debug)]
pub struct Pipes {
    /// Standard output.
    pub output: PipeReader,
    /// Standard error, unless it is merged into the output.
    pub errors: Option<PipeReader>,
}

impl Pipes {
    /// The pipes, and the ends to give the command as its standard output and error.
    pub fn new(merge: bool) -> io::Result<(Self, [PipeWriter; 2])> {
        let (output, to_output) = io::pipe()?;
        let (errors, to_errors) = if merge {
            (None, to_output.try_clone()?)
        } else {
            io::pipe().map(|(reader, writer)| (Some(reader), writer))?
        };
        Ok((Self { output, errors }, [to_output, to_errors]))
    }
}

/// A program that is about to start in the sandbox.
pub struct Exec<'e> {
    /// Each argv that it amounts to: under its own name, that of the program it is a copy of, and its interpreter's.
    pub readings: Vec<Vec<String>>,
    /// Its working folder.
    pub cwd: String,
    /// Its variables, as `NAME=value`.
    pub environment: &'e dyn Fn() -> Vec<String>,
    /// The id and program of the process that starts it, and of those above that one in the sandbox.
    pub lineage: &'e dyn Fn() -> Vec<(u32, String)>,
}

/// How a command ended.
#[derive(Debug)]
pub struct Ended {
    /// As a shell would report it. It is not 0 if a change was held back.
    pub code: u8,
    /// What was held back, and what else the model must know.
    pub notes: Vec<String>,
    /// Each file with stand-ins that a program opened, and the names that have them.
    pub stand_ins_read: Vec<(String, Vec<String>)>,
    /// The command lines of the children that are still running.
    pub leftovers: Vec<String>,
}

/// The code that a shell would report.
pub fn exit_code(status: ExitStatus) -> u8 {
    status.code().or(status.signal().map(|signal| 128 + signal)).and_then(|code| code.try_into().ok()).unwrap_or(1)
}
