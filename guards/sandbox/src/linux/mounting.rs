//! Makes a plan's mounts without bubblewrap, for a helper that has the capability.

use std::fs::{self, File};
use std::io::{self, Write};
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::fs::{OpenOptionsExt, PermissionsExt};

use heimdall_guard_core::path;
use rustix::fs::{CWD, FileType, Mode, OFlags, ResolveFlags, fstat, mkdirat, mknodat, openat2, symlinkat};
use rustix::io::Errno;
use rustix::mount::{MountFlags, MoveMountFlags, OpenTreeFlags, UnmountFlags, mount, move_mount, open_tree, unmount};
use rustix::process::pivot_root;

use serde::{Deserialize, Serialize};

use super::system;
use crate::{Mount, MountKind, Plan};

/// Every system has this folder, and none of a plan's mounts comes from it.
const SCRATCH: &str = "/proc";
const ROOT: &str = "/proc/root";
pub(super) const DEVICES: [&str; 6] = ["null", "zero", "full", "random", "urandom", "tty"];
const DEVICE_LINKS: [(&str, &str); 5] = [
    ("stdin", "/proc/self/fd/0"),
    ("stdout", "/proc/self/fd/1"),
    ("stderr", "/proc/self/fd/2"),
    ("fd", "/proc/self/fd"),
    ("ptmx", "pts/ptmx"),
];

/// A command may have left links in a folder that it can write, so none is followed.
pub(super) fn open_path(real: &str) -> rustix::io::Result<OwnedFd> {
    openat2(CWD, &*path::to_bytes(real), OFlags::PATH | OFlags::CLOEXEC, Mode::empty(), ResolveFlags::NO_SYMLINKS)
}

/// A mount of `real` that is attached nowhere yet.
pub(super) fn copy_of(real: &str) -> io::Result<OwnedFd> {
    let flags = OpenTreeFlags::OPEN_TREE_CLONE | OpenTreeFlags::OPEN_TREE_CLOEXEC | OpenTreeFlags::AT_RECURSIVE;
    Ok(open_tree(open_path(real)?, "", flags | OpenTreeFlags::AT_EMPTY_PATH)?)
}

pub(super) fn attach(tree: &OwnedFd, point: &OwnedFd) -> io::Result<()> {
    let flags = MoveMountFlags::MOVE_MOUNT_F_EMPTY_PATH | MoveMountFlags::MOVE_MOUNT_T_EMPTY_PATH;
    Ok(move_mount(tree, "", point, "", flags)?)
}

pub(super) fn is_folder(file: &OwnedFd) -> io::Result<bool> {
    Ok(FileType::from_raw_mode(fstat(file)?.st_mode) == FileType::Directory)
}

/// Opens `rest` beneath `folder`, and first makes what is absent of it.
pub(super) fn make_point(mut folder: OwnedFd, rest: &str, is_folder: bool) -> io::Result<OwnedFd> {
    let mut names = rest.split('/').filter(|name| !name.is_empty()).map(path::to_bytes).peekable();
    while let Some(name) = names.next() {
        let is_above = names.peek().is_some();
        let open =
            || openat2(&folder, &*name, OFlags::PATH | OFlags::CLOEXEC, Mode::empty(), ResolveFlags::NO_SYMLINKS);
        let make = || match is_folder || is_above {
            true => mkdirat(&folder, &*name, Mode::from(0o755)),
            false => mknodat(&folder, &*name, FileType::RegularFile, Mode::from(0o644), 0),
        };
        folder = match open() {
            Err(Errno::NOENT) => {
                make().or_else(|error| if error == Errno::EXIST { Ok(()) } else { Err(error) }).and_then(|()| open())?
            }
            opened => opened?,
        };
    }
    Ok(folder)
}

/// All that a sandbox has mounted.
#[derive(Serialize, Deserialize)]
pub(super) struct Layout {
    at_root: Vec<Mount>,
    has_hosts_dev: bool,
    has_proc: bool,
    others: Vec<Mount>,
}

impl Layout {
    pub(super) fn of(plan: &Plan) -> Self {
        let (at_root, others) = plan.split_mounts();
        Self {
            at_root: at_root.into(),
            has_hosts_dev: plan.kernel.from_host,
            has_proc: plan.kernel.proc,
            others: others.into(),
        }
    }

    /// Builds the sandbox's tree from the host's, and leaves the host's behind.
    pub(super) fn enter(&self) -> io::Result<()> {
        let proc = self.has_proc.then(|| copy_of("/proc")).transpose()?;
        let mut tree = Tree::new()?;
        self.at_root.iter().try_for_each(|mount| tree.add(mount))?;
        if self.has_hosts_dev {
            tree.attach("/dev", &copy_of("/dev")?, false)?
        } else {
            tree.add_dev()?
        }
        proc.iter().try_for_each(|proc| tree.attach("/proc", proc, false))?;
        self.others.iter().try_for_each(|mount| tree.add(mount))?;
        tree.seal()?;
        std::env::set_current_dir(ROOT)?;
        pivot_root(".", ".")?;
        unmount(".", UnmountFlags::DETACH)?;
        std::env::set_current_dir("/")
    }
}

/// Mounts, put together beneath an empty root. Their sources are where the host has them.
pub(super) struct Tree {
    /// The folders that are the sandbox's own, in which mount points may be made, and the others, in the order mounted.
    folders: Vec<(String, bool)>,
    /// Writable only until their mount points are made.
    empty_folders: Vec<OwnedFd>,
    count: usize,
}

impl Tree {
    pub(super) fn new() -> io::Result<Self> {
        mount("tmpfs", SCRATCH, "tmpfs", MountFlags::NOSUID | MountFlags::NODEV, c"mode=755")?;
        fs::create_dir(ROOT)?;
        let root = copy_of(ROOT)?;
        attach(&root, &open_path(ROOT)?)?;
        Ok(Self { folders: vec![("/".into(), true)], empty_folders: vec![root], count: 0 })
    }

    pub(super) fn add(&mut self, Mount { path: real, kind }: &Mount) -> io::Result<()> {
        self.count += 1;
        self.add_kind(real, kind).map_err(|error| io::Error::new(error.kind(), format!("{real}: {error}")))
    }

    fn add_kind(&mut self, real: &str, kind: &MountKind) -> io::Result<()> {
        let own = path::join(SCRATCH, &self.count.to_string());
        let (source, is_read_only) = match kind {
            MountKind::Read => (real, true),
            MountKind::Write => (real, false),
            MountKind::Shown(source) => (source.as_str(), true),
            MountKind::Redirect(store) => (store.as_str(), false),
            MountKind::Hidden | MountKind::Pin => fs::create_dir(&own).map(|()| (own.as_str(), false))?,
            MountKind::StandIn(text) => {
                let mode = fs::metadata(path::to_system(real))
                    .map_or(0o600, |found| found.permissions().mode() & 0o777 | 0o400);
                File::options().write(true).create_new(true).mode(mode).open(&own)?.write_all(&path::to_bytes(text))?;
                (own.as_str(), true)
            }
            MountKind::Link(target) => {
                let folder = make_point(open_path(ROOT)?, path::parent(real).unwrap_or("/"), true)?;
                return Ok(symlinkat(&*path::to_bytes(target), folder, &*path::to_bytes(path::name(real)))?);
            }
        };
        let tree = copy_of(source)?;
        let devices = if *kind == MountKind::Write && path::covers("/dev", real) { 0 } else { libc::MOUNT_ATTR_NODEV };
        let changes = if is_read_only { libc::MOUNT_ATTR_RDONLY } else { 0 };
        system::change_mount(tree.as_fd(), libc::MOUNT_ATTR_NOSUID | devices | changes, 0, true)?;
        match self.attach(real, &tree, matches!(kind, MountKind::Hidden | MountKind::Pin | MountKind::Redirect(_))) {
            // The file has gone since the plan was made.
            Err(error) if error.kind() == io::ErrorKind::NotFound && matches!(kind, MountKind::StandIn(_)) => {}
            attached => attached?,
        }
        self.empty_folders.extend((*kind == MountKind::Hidden).then_some(tree));
        Ok(())
    }

    /// As bubblewrap makes it.
    fn add_dev(&mut self) -> io::Result<()> {
        make_point(open_path(ROOT)?, "dev", true)?;
        mount("tmpfs", format!("{ROOT}/dev"), "tmpfs", MountFlags::NOSUID | MountFlags::NODEV, c"mode=755")?;
        self.folders.push(("/dev".into(), true));
        for device in DEVICES.map(|name| path::join("/dev", name)) {
            self.attach(&device, &copy_of(&device)?, false)?;
        }
        DEVICE_LINKS
            .iter()
            .try_for_each(|(name, target)| std::os::unix::fs::symlink(target, format!("{ROOT}/dev/{name}")))?;
        ["shm", "pts"].iter().try_for_each(|name| fs::create_dir(format!("{ROOT}/dev/{name}")))?;
        let flags = MountFlags::NOSUID | MountFlags::NOEXEC;
        Ok(mount("devpts", format!("{ROOT}/dev/pts"), "devpts", flags, c"newinstance,ptmxmode=0666,mode=620")?)
    }

    /// A mount point is never made among the person's files.
    fn attach(&mut self, real: &str, source: &OwnedFd, is_own: bool) -> io::Result<()> {
        let is_in_own =
            self.folders.iter().rfind(|(folder, _)| path::covers(folder, real)).is_some_and(|(_, is_own)| *is_own);
        let point = match open_path(&format!("{ROOT}{real}")) {
            Err(Errno::NOENT) if is_in_own => make_point(open_path(ROOT)?, real, is_folder(source)?)?,
            opened => opened?,
        };
        self.folders.push((real.into(), is_own));
        attach(source, &point)
    }

    pub(super) fn seal(&self) -> io::Result<()> {
        self.empty_folders
            .iter()
            .try_for_each(|folder| system::change_mount(folder.as_fd(), libc::MOUNT_ATTR_RDONLY, 0, false))
    }

    /// What is now at and beneath a path, as one mount that is attached nowhere.
    pub(super) fn take(self, real: &str) -> io::Result<OwnedFd> {
        self.seal().and_then(|()| copy_of(&format!("{ROOT}{real}")))
    }
}
