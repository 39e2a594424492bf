//! The first process of a command. It finishes the confinement, starts the shell, and looks after all that descends from it.

use std::collections::BTreeMap;
use std::fs;
use std::io::{self, Read, Write};
use std::os::fd::{AsFd, RawFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::process::Command;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::{Duration, Instant};

use heimdall_guard_core::path;
use rustix::io::Errno;
use rustix::process::{
    DumpableBehavior, Pid, Signal, WaitOptions, getpid, kill_process, kill_process_group, set_child_subreaper,
    set_dumpable_behavior, wait,
};
use rustix::thread::{
    CapabilitySet, CapabilitySets, remove_capability_from_bounding_set, set_capabilities, set_no_new_privs,
};
use serde::{Deserialize, Serialize};

use super::mounting::Layout;
use super::own_network::{self, OwnNetwork};
use super::rights::{Identity, Rights};
use super::supervisor::{self, filter};
use super::{channel, system};

/// How long children have to end after their command, before they count as left over.
const GRACE: Duration = Duration::from_millis(150);
/// The same after a signal, before they are killed.
const GRACE_AFTER_SIGNAL: Duration = Duration::from_secs(2);
const LONGEST_COMMAND_LINE: usize = 200;

/// Whether the command has been told to end, so that nothing of it may stay.
static IS_ENDING: AtomicBool = AtomicBool::new(false);
static HAS_SHELL: AtomicBool = AtomicBool::new(true);

#[derive(Serialize, Deserialize)]
pub(super) struct Orders {
    pub(super) command: String,
    pub(super) cwd: String,
    /// The descriptor of its standard input. As their own, the helpers would keep that open for as long as a job runs.
    pub(super) input: RawFd,
    pub(super) environment: BTreeMap<String, String>,
    pub(super) rights: Rights,
    /// The mounts, unless bubblewrap has made them.
    pub(super) layout: Option<Layout>,
    /// The descriptor of a network namespace to enter.
    pub(super) network: Option<RawFd>,
    /// Whether to report each exec, even if changes to files are not.
    pub(super) listens: bool,
    pub(super) is_supervised: bool,
    /// Whether its network is reached only through the supervisor.
    pub(super) has_host_rules: bool,
}

/// Follows the descriptors of the root and, if it has them, of the listener and of the list of sockets. With rules by host,
/// those of its own network come next.
#[derive(Serialize, Deserialize)]
pub(super) struct Ready {
    has_listener: bool,
    pub(super) direct: Vec<(String, Identity)>,
}

/// Sent when the shell ends, and again without leftovers when those have.
#[derive(Serialize, Deserialize)]
pub(super) struct Report {
    pub(super) code: u8,
    pub(super) leftovers: Vec<String>,
}

pub(super) fn run(control: Option<RawFd>) -> io::Result<()> {
    let control = UnixStream::from(system::inherited(control.unwrap_or(-1))?);
    set_dumpable_behavior(DumpableBehavior::NotDumpable)?;
    let orders: Orders = channel::receive(&control)?;
    let Some(ready) = confine(&orders, &control)? else { return Ok(()) };
    // From here on the command may run, so the supervisor must not try again.
    channel::send(&control, &ready)?;
    if !ready.has_listener {
        // Nothing else would hold the shell back until the supervisor has noted how things stand.
        (&control).read_exact(&mut [0])?;
    }
    let code = match start_shell(&orders) {
        Ok(shell) => {
            system::ignore_requests_to_end();
            let signals = control.try_clone()?;
            thread::Builder::new().stack_size(256 << 10).spawn(move || pass_on_signals(signals, shell))?;
            wait_for(shell)?
        }
        Err(error) => {
            writeln!(io::stderr(), "heimdall: bash cannot be started: {error}").map(|()| super::NOT_STARTED)?
        }
    };
    HAS_SHELL.store(false, Ordering::SeqCst);
    if IS_ENDING.load(Ordering::SeqCst) {
        signal_descendants(Signal::TERM);
        if !children_end_within(GRACE_AFTER_SIGNAL) {
            kill_descendants();
        }
    } else if !children_end_within(GRACE) {
        _ = channel::send(&control, &Report { code, leftovers: leftovers() });
        while !matches!(wait(WaitOptions::empty()), Err(Errno::CHILD)) {}
    }
    _ = channel::send(&control, &Report { code, leftovers: Vec::new() });
    // The end of process 1 would end the commands that have joined its namespace.
    while getpid().is_init() && system::has_company() {
        kill_descendants();
        thread::sleep(Duration::from_millis(20));
    }
    Ok(())
}

/// `None` if the plan needs a listener that cannot be had, which the supervisor sees from the descriptors.
fn confine(orders: &Orders, control: &UnixStream) -> io::Result<Option<Ready>> {
    system::keep_descriptors_from_children();
    set_child_subreaper(Some(getpid()))?;
    if let Some(network) = orders.network {
        rustix::thread::move_into_link_name_space(system::inherited(network)?.as_fd(), None)?;
    }
    let own_network = orders.has_host_rules.then(OwnNetwork::set_up).transpose()?;
    if let Some(layout) = &orders.layout {
        layout.enter()?;
        if orders.has_host_rules {
            own_network::CAPABILITIES.into_iter().try_for_each(|(_, one)| remove_capability_from_bounding_set(one))?;
        }
        remove_capability_from_bounding_set(CapabilitySet::SYS_ADMIN)?;
        remove_capability_from_bounding_set(CapabilitySet::SETPCAP)?;
    }
    let none = CapabilitySet::empty();
    set_capabilities(None, CapabilitySets { effective: none, permitted: none, inheritable: none })?;
    set_no_new_privs(true)?;
    let direct = orders.rights.apply().map_err(|error| io::Error::other(format!("Landlock: {error}")))?;
    let (root, is_supervised) = (fs::File::open("/")?, orders.is_supervised);
    let filter = filter::program(is_supervised, orders.has_host_rules).filter(|_| orders.listens);
    let listener = filter.and_then(|mut filter| system::install_filter(&mut filter).ok());
    let socket_list = listener.as_ref().and_then(|_| supervisor::open_list().ok());
    let others = listener.iter().chain(&socket_list).map(AsFd::as_fd);
    channel::send_descriptors(control, &[root.as_fd()].into_iter().chain(others).collect::<Vec<_>>())?;
    if let Some(own_network) = own_network.filter(|_| listener.is_some()) {
        own_network.hand_over(control)?;
    }
    Ok((listener.is_some() || !is_supervised).then_some(Ready { has_listener: listener.is_some(), direct }))
}

fn start_shell(orders: &Orders) -> io::Result<Pid> {
    let folders = orders.environment.get("PATH").into_iter().flat_map(|folders| folders.split(':'));
    let mut shells = folders.filter(|folder| folder.starts_with('/')).map(|folder| path::join(folder, "bash"));
    // By its full path, so that the standard library can spawn it without a fork.
    let shell = shells.find(|shell| fs::metadata(shell).is_ok()).unwrap_or_else(|| "/bin/bash".into());
    let exact = |text: &String| path::to_system(text).as_os_str().to_owned();
    let mut shell = Command::new(shell);
    shell.arg0("bash").args(["-c", &orders.command]).current_dir(exact(&orders.cwd)).process_group(0);
    shell.stdin(system::inherited(orders.input)?);
    shell.env_clear().envs(orders.environment.iter().map(|(name, value)| (exact(name), exact(value))));
    Ok(Pid::from_child(&shell.spawn()?))
}

fn wait_for(shell: Pid) -> io::Result<u8> {
    loop {
        match wait(WaitOptions::empty()) {
            Ok(Some((ended, status))) if ended == shell => {
                let code = status.exit_status().or(status.terminating_signal().map(|signal| 128 + signal));
                return Ok(code.and_then(|code| code.try_into().ok()).unwrap_or(1));
            }
            Ok(_) | Err(Errno::INTR) => {}
            Err(error) => return Err(error.into()),
        }
    }
}

fn children_end_within(time: Duration) -> bool {
    let start = Instant::now();
    loop {
        match wait(WaitOptions::NOHANG) {
            Err(Errno::CHILD) => return true,
            Ok(Some(_)) => {}
            _ if start.elapsed() >= time => return false,
            _ => thread::sleep(Duration::from_micros(500)),
        }
    }
}

/// Each byte is a signal. The end of them means that the supervisor is gone.
fn pass_on_signals(mut control: UnixStream, shell: Pid) {
    let mut number = [0];
    while control.read_exact(&mut number).is_ok() {
        let [number] = number;
        let Some(signal) = Signal::from_named_raw(number.into()) else { continue };
        IS_ENDING.fetch_or(![Signal::USR1, Signal::USR2].contains(&signal), Ordering::SeqCst);
        if HAS_SHELL.load(Ordering::SeqCst) {
            _ = kill_process_group(shell, signal)
        } else {
            signal_descendants(signal)
        }
    }
    IS_ENDING.store(true, Ordering::SeqCst);
    while !descendants().is_some_and(|left| left.is_empty()) {
        signal_descendants(Signal::KILL);
        thread::sleep(Duration::from_millis(1));
    }
}

fn kill_descendants() {
    while !children_end_within(Duration::from_millis(1)) {
        signal_descendants(Signal::KILL);
    }
}

fn signal_descendants(signal: Signal) {
    match descendants() {
        Some(all) => {
            all.into_iter().filter_map(|(id, _)| Pid::from_raw(id)).for_each(|id| _ = kill_process(id, signal))
        }
        // No command joins a sandbox that has no `/proc` of its own.
        None => system::signal_all(signal.as_raw()),
    }
}

/// Each with its parent, or `None` if `/proc` is not the sandbox's.
fn descendants() -> Option<Vec<(i32, i32)>> {
    let own = getpid().as_raw_pid();
    fs::read_link("/proc/self").ok().filter(|link| link.as_os_str() == own.to_string().as_str())?;
    let with_parent = |entry: fs::DirEntry| {
        let id = entry.file_name().to_str()?.parse().ok()?;
        let status = fs::read(entry.path().join("stat")).ok()?;
        Some((id, String::from_utf8_lossy(&status).rsplit_once(") ")?.1.split(' ').nth(1)?.parse().ok()?))
    };
    let all: BTreeMap<i32, i32> = fs::read_dir("/proc").ok()?.flatten().filter_map(with_parent).collect();
    let descends = |parent: i32| {
        std::iter::successors(Some(parent), |id| all.get(id).copied()).take(all.len()).any(|id| id == own)
    };
    Some(all.iter().map(|(id, parent)| (*id, *parent)).filter(|(_, parent)| descends(*parent)).collect())
}

fn leftovers() -> Vec<String> {
    let children = descendants().into_iter().flatten().filter(|(_, parent)| *parent == getpid().as_raw_pid());
    let line = |(id, _)| {
        let words = String::from_utf8_lossy(&fs::read(format!("/proc/{id}/cmdline")).ok()?).replace('\0', " ");
        // Half a word could be half a secret, which no redactor would know.
        let ends = words.match_indices(' ').map(|(end, _)| end).chain([words.len()]);
        Some(words.get(..ends.take_while(|end| *end <= LONGEST_COMMAND_LINE).last()?)?.trim().to_owned())
    };
    let lines: Vec<_> = children.filter_map(line).filter(|line| !line.is_empty()).collect();
    if lines.is_empty() { vec!["a child of the command".into()] } else { lines }
}
