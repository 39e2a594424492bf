//! A plan as bubblewrap's arguments.

use std::fs::File;
use std::io::{self, Seek, Write};
use std::os::fd::{AsRawFd, OwnedFd, RawFd};

use heimdall_guard_core::{World, path};
use rustix::fs::{MemfdFlags, memfd_create};
use rustix::io::{FdFlags, fcntl_setfd};

use super::{namespaces, own_network};
use crate::plan::KernelFolders;
use crate::{Config, Mode, Mount, MountKind, Namespaces, Network, Plan};

#[derive(Default)]
pub(super) struct Arguments {
    pub(super) words: Vec<String>,
    /// What bubblewrap or the helper must inherit.
    descriptors: Vec<OwnedFd>,
    /// A job's network namespace, for the helper to enter.
    pub(super) network: Option<RawFd>,
}

impl Arguments {
    /// Bubblewrap rereads the whole mount table for each bind, which is slow. So it shows the helper the host's tree, and
    /// leaves it a capability with which to build the sandbox's own. This needs no plan, which can be made meanwhile.
    pub(super) fn for_helper_to_mount(
        config: &Config,
        helper: &str,
        join: Option<&Namespaces>,
        world: &World,
    ) -> io::Result<Self> {
        let mut arguments = Self::new(config, join)?;
        arguments.push(["--cap-add", "CAP_SYS_ADMIN", "--cap-add", "CAP_SETPCAP", "--dev-bind", "/", "/"]);
        arguments.proc(KernelFolders::of(world));
        match join.filter(|job| job.has_own_network) {
            _ if config.network == Network::Host => {}
            // A name's address is known only to one supervisor, so a job is reached through the host's loopback.
            _ if config.network.rules().is_some() => {
                arguments.push(["--unshare-net"]);
                arguments.push(own_network::CAPABILITIES.into_iter().flat_map(|(name, _)| ["--cap-add", name]));
            }
            Some(job) => arguments.network = Some(arguments.inherit(job.open("net")?)?),
            None => arguments.push(["--unshare-net"]),
        }
        arguments.push(["--", helper]);
        Ok(arguments)
    }

    /// Under AppArmor's profile for bubblewrap, in a setuid one and before Linux 5.12, the helper cannot mount.
    pub(super) fn for_all_mounts(
        config: &Config,
        plan: &Plan,
        helper: &str,
        join: Option<&Namespaces>,
    ) -> io::Result<Self> {
        let mut arguments = Self::new(config, join)?;
        arguments.push((plan.network != Network::Host).then_some("--unshare-net"));
        let (at_root, others) = plan.split_mounts();
        at_root.iter().try_for_each(|mount| arguments.mount(mount))?;
        arguments.push(
            if plan.kernel.from_host { &["--dev-bind", "/dev", "/dev"][..] } else { &["--dev", "/dev"] }
                .iter()
                .copied(),
        );
        arguments.proc(plan.kernel);
        others.iter().try_for_each(|mount| arguments.mount(mount))?;
        let is_in_sight =
            plan.policy.rule_for(helper).is_some_and(|rule| rule.mode != Mode::Deny && rule.source.is_none());
        let inside = if is_in_sight { helper.into() } else { path::join(plan.own_folder(), "init") };
        if !is_in_sight {
            arguments.push(["--ro-bind", helper, &inside]);
        }
        // These could not be read-only while mount points were made in them.
        let folders = others.iter().filter(|mount| mount.kind == MountKind::Hidden).map(|mount| mount.path.as_str());
        for folder in folders.chain(at_root.is_empty().then_some("/")) {
            arguments.push(["--remount-ro", folder]);
        }
        arguments.push(["--", &inside]);
        Ok(arguments)
    }

    fn new(config: &Config, join: Option<&Namespaces>) -> io::Result<Self> {
        let mut arguments = Self::default();
        arguments.push(["--unshare-ipc", "--new-session", "--chdir", "/", "--cap-drop", "ALL"]);
        let Some(job) = join else {
            arguments.push(
                ["--unshare-pid", "--as-pid-1"].into_iter().chain(config.user_namespace.then_some("--unshare-user")),
            );
            return Ok(arguments);
        };
        let (processes, user) = (job.open("pid")?, job.open("user")?);
        match namespaces::foreign_owner(&processes)? {
            Some(owner) => {
                // To make a `/dev` for an ordinary user, bubblewrap has made a second user namespace inside the first.
                if !namespaces::is_same(&owner, &user)? {
                    arguments.pass("--userns2", user)?;
                }
                arguments.pass("--userns", owner)?;
            }
            None if config.user_namespace => return Err(io::Error::other("the job has no user namespace")),
            None => {}
        }
        arguments.pass("--pidns", processes).map(|()| arguments)
    }

    fn push<'w>(&mut self, words: impl IntoIterator<Item = &'w str>) {
        self.words.extend(words.into_iter().map(String::from));
    }

    /// Returns the number under which the helper has it.
    pub(super) fn inherit(&mut self, descriptor: OwnedFd) -> io::Result<RawFd> {
        let number = descriptor.as_raw_fd();
        fcntl_setfd(&descriptor, FdFlags::empty())?;
        self.descriptors.push(descriptor);
        Ok(number)
    }

    fn pass(&mut self, option: &str, descriptor: OwnedFd) -> io::Result<()> {
        self.inherit(descriptor).map(|number| self.push([option, &number.to_string()]))
    }

    fn proc(&mut self, kernel: KernelFolders) {
        let words: &[_] = if kernel.from_host { &["--ro-bind", "/proc", "/proc"] } else { &["--proc", "/proc"] };
        self.push(words.iter().copied().filter(|_| kernel.proc));
    }

    fn mount(&mut self, Mount { path, kind }: &Mount) -> io::Result<()> {
        match kind {
            MountKind::Read => self.push(["--ro-bind", path, path]),
            MountKind::Write => {
                self.push([if path::covers("/dev", path) { "--dev-bind" } else { "--bind" }, path, path])
            }
            MountKind::Redirect(source) => self.push(["--bind", source, path]),
            MountKind::Shown(source) => self.push(["--ro-bind", source, path]),
            MountKind::Link(target) => self.push(["--symlink", target, path]),
            MountKind::Hidden | MountKind::Pin => self.push(["--tmpfs", path]),
            MountKind::StandIn(text) => self.stand_in(text, path)?,
        }
        Ok(())
    }

    fn stand_in(&mut self, text: &str, path: &str) -> io::Result<()> {
        let mut file = File::from(memfd_create("stand-in", MemfdFlags::CLOEXEC)?);
        file.write_all(&path::to_bytes(text))?;
        file.rewind()?;
        self.pass("--ro-bind-data", file.into())?;
        self.push([path]);
        Ok(())
    }
}
