//! The system calls that have no safe wrapper.

#![expect(unsafe_code, reason = "this module is the sandbox's only way to raw system calls")]

use std::ffi::CString;
use std::io;
use std::os::fd::{FromRawFd, OwnedFd, RawFd};

fn checked(result: libc::c_long) -> io::Result<libc::c_long> {
    if result < 0 { Err(io::Error::last_os_error()) } else { Ok(result) }
}

/// Takes over a descriptor that the parent passed on for this process alone.
pub(super) fn inherited(descriptor: RawFd) -> io::Result<OwnedFd> {
    // SAFETY: the first call only asks whether the descriptor is open. It is named on the command line for this one use.
    unsafe { checked(libc::fcntl(descriptor, libc::F_GETFD).into()).map(|_| OwnedFd::from_raw_fd(descriptor)) }
}

/// A descriptor that leaked from the agent could lead outside the sandbox.
pub(super) fn keep_descriptors_from_children() {
    // SAFETY: with this flag nothing is closed in this process.
    if checked(unsafe { libc::syscall(libc::SYS_close_range, 3, u32::MAX, libc::CLOSE_RANGE_CLOEXEC) }).is_err() {
        // Linux before 5.11.
        for descriptor in 3..4096 {
            // SAFETY: this only sets a flag, and fails on a descriptor that is not open.
            unsafe { libc::fcntl(descriptor, libc::F_SETFD, libc::FD_CLOEXEC) };
        }
    }
}

pub(super) fn make_read_only(mount: &str, with_submounts: bool) -> io::Result<()> {
    let (mount, flags) = (CString::new(mount)?, if with_submounts { libc::AT_RECURSIVE } else { 0 });
    let change = libc::mount_attr { attr_set: libc::MOUNT_ATTR_RDONLY, attr_clr: 0, propagation: 0, userns_fd: 0 };
    // SAFETY: both pointers are to values that outlive the call, and the size is that of the second.
    checked(unsafe {
        libc::syscall(
            libc::SYS_mount_setattr,
            libc::AT_FDCWD,
            mount.as_ptr(),
            flags,
            &raw const change,
            size_of_val(&change),
        )
    })
    .map(drop)
}

pub(super) fn unshare_mounts() -> io::Result<()> {
    // SAFETY: a new mount namespace changes nothing that Rust relies on.
    checked(unsafe { libc::unshare(libc::CLONE_NEWNS) }.into()).map(drop)
}

/// Zero where there is no Landlock.
pub(super) fn landlock_version() -> libc::c_long {
    const VERSION: u32 = 1;
    // SAFETY: with this flag and no attributes, the call only returns a number.
    unsafe { libc::syscall(libc::SYS_landlock_create_ruleset, std::ptr::null::<u8>(), 0, VERSION) }.max(0)
}
