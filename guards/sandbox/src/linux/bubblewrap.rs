//! A plan as bubblewrap's arguments.

use std::fs::File;
use std::io::{self, Seek, Write};
use std::os::fd::AsRawFd;

use heimdall_guard_core::path;
use rustix::fs::{MemfdFlags, memfd_create};

use crate::{Mode, Mount, MountKind, Network, Plan};

pub(super) const IGNORE_ALL: &str = "*\n";

#[derive(Default)]
pub(super) struct Arguments {
    pub(super) words: Vec<String>,
    /// The texts that the words name by descriptor.
    _files: Vec<File>,
    /// Left to the helper.
    pub(super) deferred: Vec<Mount>,
    /// Where the helper's program is inside.
    pub(super) helper: String,
}

/// Where the sandbox keeps its own files.
pub(super) fn own_folder(plan: &Plan) -> &'static str {
    if plan.kernel.from_host { "/run/heimdall" } else { "/dev/.heimdall" }
}

impl Arguments {
    /// Bubblewrap rereads the whole mount table for each bind, which makes masks slow and many masks very slow. With
    /// `defer`, mounts that only take away are left to the helper, which holds a capability until it has made them.
    pub(super) fn new(plan: &Plan, helper: &str, defer: bool) -> io::Result<Self> {
        let mut arguments = Self { helper: helper.into(), ..Self::default() };
        arguments.push([
            "--unshare-pid",
            "--as-pid-1",
            "--unshare-ipc",
            "--new-session",
            "--die-with-parent",
            "--chdir",
            "/",
            "--cap-drop",
            "ALL",
        ]);
        if defer {
            arguments.push(["--cap-add", "CAP_SYS_ADMIN", "--cap-add", "CAP_SETPCAP"]);
        }
        if plan.user_namespace {
            arguments.push(["--unshare-user"]);
        }
        if plan.network == Network::None {
            arguments.push(["--unshare-net"]);
        }
        let (at_root, others) =
            plan.mounts.split_at(plan.mounts.iter().rposition(|mount| mount.path == "/").map_or(0, |last| last + 1));
        at_root.iter().try_for_each(|mount| arguments.mount(mount))?;
        arguments.kernel_folders(plan);
        for (index, mount) in others.iter().enumerate() {
            let is_leaf = others.get(index + 1).is_none_or(|next| !path::covers(&mount.path, &next.path));
            let covers_host = || path::parent(&mount.path).is_some_and(|folder| plan.mode(folder) != Mode::Deny);
            let takes_away =
                matches!(mount.kind, MountKind::Read | MountKind::Hidden | MountKind::Reserved | MountKind::StandIn(_));
            if defer && takes_away && is_leaf && covers_host() {
                arguments.deferred.push(mount.clone());
            } else {
                arguments.mount(mount)?;
            }
        }
        if plan.mode(helper) == Mode::Deny {
            arguments.helper = path::join(own_folder(plan), "init");
            arguments.words.extend(["--ro-bind".into(), helper.into(), arguments.helper.clone()]);
        }
        // These could not be read-only while mount points were made in them.
        let is_empty_folder = |mount: &&Mount| {
            matches!(mount.kind, MountKind::Hidden | MountKind::Reserved) && !arguments.deferred.contains(mount)
        };
        let folders: Vec<_> = plan.mounts.iter().filter(is_empty_folder).map(|mount| mount.path.as_str()).collect();
        for folder in folders.into_iter().chain((at_root.is_empty() && !defer).then_some("/")) {
            arguments.push(["--remount-ro", folder]);
        }
        Ok(arguments)
    }

    fn push<'w>(&mut self, words: impl IntoIterator<Item = &'w str>) {
        self.words.extend(words.into_iter().map(String::from));
    }

    fn kernel_folders(&mut self, plan: &Plan) {
        let (dev, proc): (&[_], &[_]) = match plan.kernel.from_host {
            true => (&["--dev-bind", "/dev", "/dev"], &["--ro-bind", "/proc", "/proc"]),
            false => (&["--dev", "/dev"], &["--proc", "/proc"]),
        };
        self.push(dev.iter().chain(proc.iter().filter(|_| plan.kernel.proc)).copied());
    }

    fn mount(&mut self, Mount { path, kind }: &Mount) -> io::Result<()> {
        match kind {
            MountKind::Read => self.push(["--ro-bind", path, path]),
            MountKind::Write => {
                self.push([if path::covers("/dev", path) { "--dev-bind" } else { "--bind" }, path, path])
            }
            MountKind::Redirect(source) => self.push(["--bind", source, path]),
            MountKind::Link(target) => self.push(["--symlink", target, path]),
            MountKind::Hidden | MountKind::Pin => self.push(["--tmpfs", path]),
            MountKind::Reserved => {
                self.push(["--tmpfs", path]);
                self.text("--file", IGNORE_ALL, &path::join(path, ".gitignore"))?;
            }
            MountKind::StandIn(text) => self.text("--ro-bind-data", text, path)?,
        }
        Ok(())
    }

    fn text(&mut self, option: &str, text: &str, path: &str) -> io::Result<()> {
        let mut file = File::from(memfd_create("stand-in", MemfdFlags::empty())?);
        file.write_all(text.as_bytes())?;
        file.rewind()?;
        self.push(["--perms", "0644", option, &file.as_raw_fd().to_string(), path]);
        self._files.push(file);
        Ok(())
    }
}
