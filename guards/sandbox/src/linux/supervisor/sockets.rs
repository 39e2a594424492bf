//! Unix sockets. Landlock lets a command reach only those that it has made. The supervisor connects it to those of the
//! workspace's jobs, and to one of the host's after a yes.

use std::collections::HashSet;
use std::fs;
use std::os::fd::AsFd;
use std::path::PathBuf;
use std::sync::Mutex;

use heimdall_guard_core::{Decision, Finding, Subject, path};
use rustix::fs::{FileType, fstat, major, minor};
use rustix::net::SocketAddrUnix;

use super::process::Process;
use super::resolve::Resolved;
use super::socket_list::{Listed, open_list, with_files};
use super::{Answer, Reply, Supervised, connections, locked};
use crate::platform::{errand, mounting, system};
use crate::{ID, SOCKET_RULE};

/// Parts of the paths of services that programs try by the way, or that hold the person's keys and desktop.
const NEVER_ASKED: &str = "/nscd/ /run/systemd/ /dev/log /dbus/ /bus /.X11-unix/ /.ICE-unix/ /wayland- /pulse/ /pipewire- /sss/ \
    /avahi-daemon/ /run/udev/ /cups/ /keyring/ /gnupg/ /ssh- /at-spi/ /winbindd/ /vscode-";
const LONGEST_ADDRESS: usize = size_of::<libc::sockaddr_un>();

#[derive(Default)]
pub(super) struct Sockets {
    /// The paths that this command has bound. The kernel still checks that they are its own.
    bound: Mutex<HashSet<String>>,
    /// Held while the person is asked.
    approved: Mutex<HashSet<String>>,
}

impl Supervised<'_> {
    /// `None` for any address but a socket file's.
    fn socket_path(&self, process: &mut Process, address: &[u8]) -> Option<String> {
        let name = address.strip_prefix(&(libc::AF_UNIX as u16).to_ne_bytes())?.split(|byte| *byte == 0).next()?;
        self.absolute(process, libc::AT_FDCWD, path::from_bytes(name).into()).ok()
    }

    pub(super) fn bind(&self, process: &mut Process, address: usize, length: usize) -> Answer {
        let address = address_at(process, address, length)?;
        let written = self.socket_path(process, &address).ok_or(Reply::Continue)?;
        if let Ok(Resolved::Spot(spot)) = self.resolve(process, &written, false)
            && spot.found.is_none()
        {
            locked(&self.sockets.bound).insert(spot.real);
        }
        Ok(Reply::Continue)
    }

    pub(super) fn connect(&self, process: &mut Process, socket: i32, address: usize, length: usize) -> Answer {
        let address = address_at(process, address, length)?;
        if let Some(address) = connections::internet_address(&address) {
            return self.connect_to_host(process, socket, address);
        }
        let written = self.socket_path(process, &address).ok_or(Reply::Continue)?;
        if written == errand::SOCKET {
            return self.begin_errand(process, socket);
        }
        let plan = self.current_plan();
        let (Some(named), Some(list)) = (&plan.sockets, &self.running.started.socket_list) else {
            return Ok(Reply::Continue);
        };
        let (real, file) = match self.resolve(process, &written, true).map_err(|_| Reply::Continue)? {
            Resolved::Spot(spot) if spot.found.is_some() => (spot.real.clone(), spot.open_as_path().ok()),
            // Servers keep their sockets in `/run`, which is out of sight.
            _ => {
                let real = self.world.resolve(&written);
                let file = mounting::open_path(&real).ok().filter(|_| plan.policy.rule_for(&real).is_none());
                (real, file)
            }
        };
        let file = file
            .filter(|_| !named.contains(&real) && !locked(&self.sockets.bound).contains(&real))
            .ok_or(Reply::Continue)?;
        let found = fstat(&file)?;
        let is_never_asked = NEVER_ASKED
            .split_ascii_whitespace()
            .any(|part| real.contains(part) && (part != "/bus" || real.ends_with(part)));
        if FileType::from_raw_mode(found.st_mode) != FileType::Socket
            || (is_never_asked && plan.policy.rule_for(&real).is_none())
        {
            return Ok(Reply::Continue);
        }
        let mut approved = locked(&self.sockets.approved);
        if !approved.contains(&real) {
            let mut servers = with_files(list).map_err(|_| Reply::Continue)?;
            let has_own_network = plan.network.rules().is_some();
            if has_own_network {
                servers.extend(open_list().and_then(|hosts| with_files(&hosts)).map_err(|_| Reply::Continue)?);
            }
            servers.retain(|server| server.inode == found.st_ino as u32);
            let is_a_jobs = has_own_network && servers.is_empty() && self.is_named_in_a_job(&real);
            let device = major(found.st_dev) << 20 | minor(found.st_dev);
            if !is_a_jobs && !self.is_held_inside(servers.iter().filter(|server| server.device == device)) {
                if servers.is_empty() || is_never_asked || !self.ask(finding(&real), &self.actor(process)) {
                    return Ok(Reply::Continue);
                }
                approved.insert(real);
            }
        }
        let socket = process.descriptor(socket)?;
        Ok(Reply::Later(Box::new(move || {
            let connected = SocketAddrUnix::new(system::own_link(file.as_fd()))
                .and_then(|address| rustix::net::connect(&socket, &address));
            (connected != Err(rustix::io::Errno::INTR)).then(|| connected.map_or_else(Reply::Failed, |()| Reply::Done))
        })))
    }

    /// Whether a process in the sandbox's namespace, and so of this command or of a job, has one of these sockets.
    fn is_held_inside<'l>(&self, sockets: impl Iterator<Item = &'l Listed>) -> bool {
        let names: Vec<_> = sockets.map(|listed| format!("socket:[{}]", listed.socket)).collect();
        let mut held = self
            .processes()
            .flat_map(|process| entries(process.join("fd")))
            .filter_map(|link| fs::read_link(link).ok());
        !names.is_empty() && held.any(|target| names.iter().any(|name| target.as_os_str() == name.as_str()))
    }

    /// With rules by host, each job has a network of its own, whose list of sockets has only their names.
    fn is_named_in_a_job(&self, real: &str) -> bool {
        let mut lists = self.processes().filter_map(|process| fs::read(process.join("net/unix")).ok());
        let has_name = |line: &str| line.rsplit(' ').next().is_some_and(|name| path::name(name) == path::name(real));
        self.current_plan().mode(real) == crate::Mode::Write
            && lists.any(|list| path::from_bytes(&list).lines().any(has_name))
    }

    /// Their folders in the sandbox's own `/proc`.
    fn processes(&self) -> impl Iterator<Item = PathBuf> {
        let all = entries((system::own_link(self.running.started.root.as_fd()) + "/proc").into());
        all.filter(|_| self.running.plan.kernel.has_own_proc())
    }
}

fn entries(folder: PathBuf) -> impl Iterator<Item = PathBuf> {
    fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path())
}

fn address_at(process: &mut Process, address: usize, length: usize) -> Answer<Vec<u8>> {
    process.bytes(address, (length as u32 as usize).min(LONGEST_ADDRESS)).map_err(|_| Reply::Continue)
}

fn finding(real: &str) -> Finding {
    let reason = "This socket belongs to a process outside the sandbox, which will do for the command whatever it does for the person.";
    let mut finding = Finding::new(
        ID,
        SOCKET_RULE,
        Decision::Confirm,
        reason,
        "Use a port on loopback, or start a server of your own.",
    );
    finding.effect = format!("connect to {real}");
    finding.subject = Subject::Held { path: real.into(), change: "connect".into() };
    finding
}
