//! The system calls that the supervisor is told of, each in its most general form.

use libc::{AT_FDCWD, AT_REMOVEDIR, AT_SYMLINK_FOLLOW, AT_SYMLINK_NOFOLLOW, c_long};

/// The same on every architecture, and too new for the `libc` crate to have on all.
const FCHMODAT2: c_long = 452;

/// A path in the caller's memory, from a folder. With no address, it is what the descriptor itself has open.
#[derive(Clone, Copy)]
pub(super) struct Name {
    pub(super) folder: i32,
    pub(super) address: Option<usize>,
}

pub(super) enum Call {
    Exec {
        name: Name,
        argv: usize,
        variables: usize,
    },
    Open {
        name: Name,
        flags: u32,
        mode: u32,
    },
    /// `openat2`, whose flags are in memory.
    OpenHow {
        name: Name,
        how: usize,
    },
    MakeFolder {
        name: Name,
        mode: u32,
    },
    MakeNode {
        name: Name,
        mode: u32,
    },
    Symlink {
        name: Name,
        target: usize,
    },
    Remove {
        name: Name,
        is_folder: bool,
    },
    Truncate {
        name: Name,
        length: u64,
    },
    Link {
        from: Name,
        to: Name,
        follows: bool,
    },
    Rename {
        from: Name,
        to: Name,
        flags: u32,
    },
    ChangeMode {
        name: Name,
        mode: u32,
        follows: bool,
    },
    SetAttribute {
        name: Name,
        follows: bool,
        attribute: usize,
        value: usize,
        size: usize,
        flags: u32,
    },
    Bind {
        address: usize,
        length: usize,
    },
    Connect {
        socket: i32,
        address: usize,
        length: usize,
    },
    Listen {
        socket: i32,
        backlog: i32,
    },
    Close {
        number: u32,
    },
    /// `dup2`, which closes what has this number.
    Replace {
        number: u32,
    },
    Umask,
    Chroot,
}

impl Call {
    pub(super) fn read(number: c_long, arguments: [u64; 6]) -> Option<Self> {
        let [a, b, c, d, e, _] = arguments.map(|argument| argument as usize);
        let at = |folder: usize, address| Name { folder: folder as i32, address: Some(address) };
        let here = |address| Name { folder: AT_FDCWD, address: Some(address) };
        let opened = |descriptor: usize| Name { folder: descriptor as i32, address: None };
        let has = |flags: usize, flag: i32| flags as i32 & flag != 0;
        let attribute =
            |name, follows| Self::SetAttribute { name, follows, attribute: b, value: c, size: d, flags: e as u32 };
        Some(match number {
            libc::SYS_execve => Self::Exec { name: here(a), argv: b, variables: c },
            libc::SYS_execveat => Self::Exec { name: at(a, b), argv: c, variables: d },
            libc::SYS_openat => Self::Open { name: at(a, b), flags: c as u32, mode: d as u32 },
            libc::SYS_openat2 => Self::OpenHow { name: at(a, b), how: c },
            libc::SYS_mkdirat => Self::MakeFolder { name: at(a, b), mode: c as u32 },
            libc::SYS_mknodat => Self::MakeNode { name: at(a, b), mode: c as u32 },
            libc::SYS_symlinkat => Self::Symlink { name: at(b, c), target: a },
            libc::SYS_unlinkat => Self::Remove { name: at(a, b), is_folder: has(c, AT_REMOVEDIR) },
            libc::SYS_truncate => Self::Truncate { name: here(a), length: b as u64 },
            libc::SYS_linkat => Self::Link { from: at(a, b), to: at(c, d), follows: has(e, AT_SYMLINK_FOLLOW) },
            RENAMEAT => Self::Rename { from: at(a, b), to: at(c, d), flags: 0 },
            libc::SYS_renameat2 => Self::Rename { from: at(a, b), to: at(c, d), flags: e as u32 },
            libc::SYS_fchmod => Self::ChangeMode { name: opened(a), mode: b as u32, follows: true },
            libc::SYS_fchmodat => Self::ChangeMode { name: at(a, b), mode: c as u32, follows: true },
            FCHMODAT2 => Self::ChangeMode { name: at(a, b), mode: c as u32, follows: !has(d, AT_SYMLINK_NOFOLLOW) },
            libc::SYS_setxattr => attribute(here(a), true),
            libc::SYS_lsetxattr => attribute(here(a), false),
            libc::SYS_fsetxattr => attribute(opened(a), true),
            libc::SYS_bind => Self::Bind { address: b, length: c },
            libc::SYS_connect => Self::Connect { socket: a as i32, address: b, length: c },
            libc::SYS_listen => Self::Listen { socket: a as i32, backlog: b as i32 },
            libc::SYS_close => Self::Close { number: a as u32 },
            libc::SYS_dup3 => Self::Replace { number: b as u32 },
            libc::SYS_umask => Self::Umask,
            libc::SYS_chroot => Self::Chroot,
            _ => return Self::read_old(number, [a, b, c]),
        })
    }

    #[cfg(target_arch = "x86_64")]
    fn read_old(number: c_long, [a, b, c]: [usize; 3]) -> Option<Self> {
        let here = |address| Name { folder: AT_FDCWD, address: Some(address) };
        let as_creat = (libc::O_CREAT | libc::O_WRONLY | libc::O_TRUNC).unsigned_abs();
        Some(match number {
            libc::SYS_open => Self::Open { name: here(a), flags: b as u32, mode: c as u32 },
            libc::SYS_creat => Self::Open { name: here(a), flags: as_creat, mode: b as u32 },
            libc::SYS_mkdir => Self::MakeFolder { name: here(a), mode: b as u32 },
            libc::SYS_mknod => Self::MakeNode { name: here(a), mode: b as u32 },
            libc::SYS_symlink => Self::Symlink { name: here(b), target: a },
            libc::SYS_unlink => Self::Remove { name: here(a), is_folder: false },
            libc::SYS_dup2 => Self::Replace { number: b as u32 },
            libc::SYS_rmdir => Self::Remove { name: here(a), is_folder: true },
            libc::SYS_link => Self::Link { from: here(a), to: here(b), follows: false },
            libc::SYS_rename => Self::Rename { from: here(a), to: here(b), flags: 0 },
            libc::SYS_chmod => Self::ChangeMode { name: here(a), mode: b as u32, follows: true },
            _ => return None,
        })
    }

    #[cfg(not(target_arch = "x86_64"))]
    fn read_old(_: c_long, _: [usize; 3]) -> Option<Self> {
        None
    }
}

#[cfg(target_arch = "x86_64")]
const RENAMEAT: c_long = libc::SYS_renameat;
#[cfg(not(target_arch = "x86_64"))]
const RENAMEAT: c_long = 38;

/// Which argument holds the flags of a call that opens a file.
pub(super) fn flags_argument(number: c_long) -> Option<u32> {
    match number {
        libc::SYS_openat => Some(2),
        #[cfg(target_arch = "x86_64")]
        libc::SYS_open => Some(1),
        _ => None,
    }
}
