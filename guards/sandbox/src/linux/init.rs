//! Process 1 of the sandbox. It finishes the confinement, starts the command, and ends everything by ending itself.

use std::collections::BTreeMap;
use std::fs;
use std::io::{self, Read};
use std::os::fd::RawFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::process::Command;

use heimdall_guard_core::path;
use landlock::{
    ABI, Access, AccessFs, CompatLevel, Compatible, PathBeneath, PathFd, Ruleset, RulesetAttr, RulesetCreatedAttr,
    Scope,
};
use rustix::mount::{mount_bind, mount_bind_recursive};
use rustix::process::{DumpableBehavior, Pid, Signal, WaitOptions, kill_process_group, set_dumpable_behavior, wait};
use rustix::thread::{
    CapabilitySet, CapabilitySets, remove_capability_from_bounding_set, set_capabilities, set_no_new_privs,
};
use serde::{Deserialize, Serialize};

use super::{bubblewrap, gate, system};
use crate::{Mount, MountKind};

#[derive(Serialize, Deserialize)]
pub(super) struct Orders {
    pub(super) command: String,
    pub(super) cwd: String,
    pub(super) environment: BTreeMap<String, String>,
    pub(super) sockets: Option<Vec<String>>,
    /// The mounts that bubblewrap left, and the folder in which to make their sources.
    pub(super) deferred: Option<(Vec<Mount>, String)>,
    /// Whether the root is bubblewrap's own, and not the host's.
    pub(super) empty_root: bool,
    pub(super) gate: bool,
}

pub(super) fn run(control: Option<RawFd>) -> io::Result<i32> {
    let control = UnixStream::from(system::inherited(control.unwrap_or(-1))?);
    let orders: Orders = super::receive(&control)?;
    system::keep_descriptors_from_children();
    if let Some((mounts, own_folder)) = &orders.deferred {
        finish_mounts(mounts, own_folder, orders.empty_root)?;
        remove_capability_from_bounding_set(CapabilitySet::SYS_ADMIN)?;
        remove_capability_from_bounding_set(CapabilitySet::SETPCAP)?;
    }
    let none = CapabilitySet::empty();
    set_capabilities(None, CapabilitySets { effective: none, permitted: none, inheritable: none })?;
    set_no_new_privs(true)?;
    set_dumpable_behavior(DumpableBehavior::NotDumpable)?;
    if let Some(sockets) = &orders.sockets {
        limit_sockets(sockets).map_err(|error| io::Error::other(format!("Landlock: {error}")))?;
    }

    let mut shell = Command::new(find_shell(&orders.environment));
    shell
        .arg0("bash")
        .args(["-c", &orders.command])
        .current_dir(&orders.cwd)
        .env_clear()
        .envs(&orders.environment)
        .process_group(0);
    // Where the kernel or a container refuses the gate, the sandbox holds without it.
    let gate =
        gate::filter::program().filter(|_| orders.gate).and_then(|mut filter| system::install_filter(&mut filter).ok());
    // From here on the command may run, so the supervisor must not try again.
    super::send_ready(&control, gate)?;
    let shell = Pid::from_child(
        &shell.spawn().map_err(|error| io::Error::other(format!("heimdall: bash cannot be started: {error}")))?,
    );
    std::thread::Builder::new().stack_size(64 << 10).spawn(move || pass_on_signals(control, shell))?;
    loop {
        match wait(WaitOptions::empty()) {
            Ok(Some((ended, status))) if ended == shell => {
                return Ok(status
                    .exit_status()
                    .or(status.terminating_signal().map(|signal| 128 + signal))
                    .unwrap_or(1));
            }
            Ok(_) | Err(rustix::io::Errno::INTR) => {}
            Err(error) => return Err(error.into()),
        }
    }
}

/// By its full path, so that the standard library can spawn it without a fork.
fn find_shell(environment: &BTreeMap<String, String>) -> String {
    let folders = environment
        .get("PATH")
        .into_iter()
        .flat_map(|folders| folders.split(':'))
        .filter(|folder| folder.starts_with('/'));
    let mut shells = folders.map(|folder| path::join(folder, "bash"));
    shells.find(|shell| fs::metadata(shell).is_ok()).unwrap_or_else(|| "/bin/bash".into())
}

/// Each byte is a signal. The end of them means that the supervisor is gone.
fn pass_on_signals(mut control: UnixStream, shell: Pid) -> ! {
    let mut number = [0];
    while control.read_exact(&mut number).is_ok() {
        let [number] = number;
        Signal::from_named_raw(number.into()).map(|signal| kill_process_group(shell, signal));
    }
    std::process::exit(128 + libc::SIGKILL)
}

fn finish_mounts(mounts: &[Mount], own_folder: &str, empty_root: bool) -> io::Result<()> {
    // For an ordinary user bubblewrap ends in a second user namespace, which does not own the mounts of the first.
    if !rustix::process::getuid().is_root() {
        system::unshare_mounts()?;
    }
    let (hidden, reserved) = (path::join(own_folder, "hidden"), path::join(own_folder, "reserved"));
    fs::create_dir_all(&hidden)?;
    fs::create_dir(&reserved)?;
    fs::write(path::join(&reserved, ".gitignore"), bubblewrap::IGNORE_ALL)?;
    for (index, Mount { path, kind }) in mounts.iter().enumerate() {
        let stand_in;
        let source = match kind {
            MountKind::Hidden => &hidden,
            MountKind::Reserved => &reserved,
            MountKind::StandIn(text) => {
                stand_in = path::join(own_folder, &index.to_string());
                fs::write(&stand_in, text)?;
                &stand_in
            }
            _ => path,
        };
        let mounted = if source == path { mount_bind_recursive(source, path) } else { mount_bind(source, path) };
        mounted
            .map_err(io::Error::from)
            .and_then(|()| system::make_read_only(path, true))
            .map_err(|error| io::Error::other(format!("{path}: {error}")))?;
    }
    // Otherwise a command could change a mask through its source.
    mount_bind_recursive(own_folder, own_folder)?;
    system::make_read_only(own_folder, true)?;
    if empty_root { system::make_read_only("/", false) } else { Ok(()) }
}

fn limit_sockets(allowed: &[String]) -> Result<(), Box<dyn std::error::Error>> {
    let version = system::landlock_version();
    if version < 6 {
        return Ok(());
    }
    let ruleset = Ruleset::default().set_compatibility(CompatLevel::HardRequirement).scope(Scope::from_all(ABI::V6))?;
    if version < 9 {
        return Ok(ruleset.create()?.restrict_self().map(drop)?);
    }
    // Once any file right is handled, moving a file to another folder needs `Refer`.
    let mut ruleset = ruleset
        .handle_access(AccessFs::ResolveUnix | AccessFs::Refer)?
        .create()?
        .add_rule(PathBeneath::new(PathFd::new("/")?, AccessFs::Refer))?;
    for socket in allowed {
        ruleset = ruleset.add_rule(PathBeneath::new(PathFd::new(socket)?, AccessFs::ResolveUnix))?;
    }
    Ok(ruleset.restrict_self().map(drop)?)
}
