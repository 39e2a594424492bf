//! The system calls that have no safe wrapper.

#![expect(unsafe_code, reason = "this module is the sandbox's only way to raw system calls")]

use std::io;
use std::os::fd::{AsRawFd, BorrowedFd, FromRawFd, OwnedFd, RawFd};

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

/// Sets and clears `MOUNT_ATTR_…` flags of the mount whose root is `mount`.
pub(super) fn change_mount(mount: BorrowedFd<'_>, set: u64, clear: u64, with_submounts: bool) -> io::Result<()> {
    let flags = libc::AT_EMPTY_PATH | if with_submounts { libc::AT_RECURSIVE } else { 0 };
    let change = libc::mount_attr { attr_set: set, attr_clr: clear, propagation: 0, userns_fd: 0 };
    let (mount, size) = (mount.as_raw_fd(), size_of_val(&change));
    // SAFETY: both pointers are to values that outlive the call, and the size is that of the second.
    checked(unsafe { libc::syscall(libc::SYS_mount_setattr, mount, c"".as_ptr(), flags, &raw const change, size) })
        .map(drop)
}

pub(super) fn unshare_mounts() -> io::Result<()> {
    // SAFETY: a new mount namespace changes nothing that Rust relies on.
    checked(unsafe { libc::unshare(libc::CLONE_NEWNS) }.into()).map(drop)
}

/// Gives this thread a umask of its own.
pub(super) fn unshare_umask() -> io::Result<()> {
    // SAFETY: the root and the working folder are copied too, and nothing changes those.
    checked(unsafe { libc::unshare(libc::CLONE_FS) }.into()).map(drop)
}

/// The user namespace that owns another namespace.
pub(super) fn owner_of(namespace: BorrowedFd<'_>) -> io::Result<OwnedFd> {
    // SAFETY: this request takes no argument, and returns a new descriptor.
    let owner = checked(unsafe { libc::ioctl(namespace.as_raw_fd(), libc::NS_GET_USERNS) }.into())?;
    inherited(owner.try_into().map_err(io::Error::other)?)
}

/// Process 1 is deaf to these by itself, but the first process of a command that has joined another is not.
pub(super) fn ignore_requests_to_end() {
    for signal in [libc::SIGHUP, libc::SIGINT, libc::SIGQUIT, libc::SIGTERM, libc::SIGUSR1, libc::SIGUSR2] {
        // SAFETY: ignoring a signal installs no handler.
        unsafe { libc::signal(signal, libc::SIG_IGN) };
    }
}

/// A program that embeds the sandbox need not have done so, as Rust's own `main` does.
pub(super) fn ignore_broken_pipes() {
    // SAFETY: ignoring a signal installs no handler.
    unsafe { libc::signal(libc::SIGPIPE, libc::SIG_IGN) };
}

/// Whether this process may see any other but process 1.
pub(super) fn has_company() -> bool {
    // SAFETY: signal 0 is never delivered.
    unsafe { libc::kill(-1, 0) == 0 }
}

/// Only for process 1 of a sandbox, which then signals all the others in it.
pub(super) fn signal_all(signal: libc::c_int) {
    // SAFETY: this touches no memory.
    unsafe { libc::kill(-1, signal) };
}

/// Makes a system call that a thread of this process is waiting in fail with `EINTR`.
pub(super) fn interrupt(thread: libc::pid_t) {
    extern "C" fn do_nothing(_: libc::c_int) {}
    // SAFETY: the struct holds only numbers, the handler has the right signature, and the signal is otherwise ignored.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        action.sa_sigaction = do_nothing as *const () as libc::sighandler_t;
        libc::sigaction(libc::SIGURG, &raw const action, std::ptr::null_mut());
        libc::syscall(libc::SYS_tgkill, libc::getpid(), thread, libc::SIGURG);
    }
}

/// The path by which this process can name what it has open.
pub(super) fn own_link(descriptor: BorrowedFd<'_>) -> String {
    format!("/proc/self/fd/{}", descriptor.as_raw_fd())
}

/// Zero where there is no Landlock.
pub(super) fn landlock_version() -> libc::c_long {
    const VERSION: u32 = 1;
    // SAFETY: with this flag and no attributes, the call only returns a number.
    unsafe { libc::syscall(libc::SYS_landlock_create_ruleset, std::ptr::null::<u8>(), 0, VERSION) }.max(0)
}

/// Installs a seccomp filter on this thread and its future children, and returns the descriptor of its notifications.
pub(super) fn install_filter(filter: &mut [libc::sock_filter]) -> io::Result<OwnedFd> {
    let program =
        libc::sock_fprog { len: filter.len().try_into().map_err(io::Error::other)?, filter: filter.as_mut_ptr() };
    let install = |flags: libc::c_ulong| {
        // SAFETY: `program` points to `filter`, and both outlive the call.
        checked(unsafe { libc::syscall(libc::SYS_seccomp, libc::SECCOMP_SET_MODE_FILTER, flags, &raw const program) })
    };
    // The filter guards no secrets in memory, so it need not slow the processor down.
    let flags = libc::SECCOMP_FILTER_FLAG_NEW_LISTENER | libc::SECCOMP_FILTER_FLAG_SPEC_ALLOW;
    // Since Linux 5.19, a signal need not interrupt a call that is being answered.
    let listener = install(flags | libc::SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV).or_else(|_| install(flags))?;
    inherited(listener.try_into().map_err(io::Error::other)?)
}

/// Since Linux 6.6, the two sides can hand one processor back and forth.
pub(super) fn prefer_direct_wake_up(listener: BorrowedFd<'_>) {
    // SAFETY: the argument is a plain number, and an older kernel refuses the request.
    unsafe { libc::ioctl(listener.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_SET_FLAGS, 1_usize) };
}

pub(super) fn receive_notification(listener: BorrowedFd<'_>) -> io::Result<libc::seccomp_notif> {
    // SAFETY: the struct holds only numbers, and the kernel wants it zeroed.
    let mut request: libc::seccomp_notif = unsafe { std::mem::zeroed() };
    // SAFETY: this request fills in exactly that struct.
    checked(unsafe { libc::ioctl(listener.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_RECV, &raw mut request) }.into())
        .map(|_| request)
}

/// Whether the process still waits for the answer.
pub(super) fn is_awaited(listener: BorrowedFd<'_>, id: u64) -> bool {
    // SAFETY: this request reads one number.
    unsafe { libc::ioctl(listener.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_ID_VALID, &raw const id) == 0 }
}

/// Gives the caller a copy of `file`, under the given number or else the lowest that is free. That number may be the answer.
pub(super) fn hand_over_file(
    listener: BorrowedFd<'_>,
    id: u64,
    file: BorrowedFd<'_>,
    (number, closes_on_exec): (Option<u32>, bool),
    is_the_answer: bool,
) -> io::Result<()> {
    let answers = if is_the_answer { libc::SECCOMP_ADDFD_FLAG_SEND } else { 0 };
    let flags = answers | if number.is_some() { libc::SECCOMP_ADDFD_FLAG_SETFD } else { 0 };
    let answer = libc::seccomp_notif_addfd {
        id,
        flags: flags as u32,
        srcfd: file.as_raw_fd().unsigned_abs(),
        newfd: number.unwrap_or_default(),
        newfd_flags: if closes_on_exec { libc::O_CLOEXEC.unsigned_abs() } else { 0 },
    };
    // SAFETY: this request reads exactly that struct.
    checked(unsafe { libc::ioctl(listener.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_ADDFD, &raw const answer) }.into())
        .map(drop)
}

/// Lets the call go on, or ends it with an error number, which is 0 for success.
pub(super) fn answer_notification(listener: BorrowedFd<'_>, id: u64, error: Option<i32>) -> io::Result<()> {
    let flags = if error.is_none() { libc::SECCOMP_USER_NOTIF_FLAG_CONTINUE as u32 } else { 0 };
    let mut answer = libc::seccomp_notif_resp { id, val: 0, error: -error.unwrap_or_default(), flags };
    // SAFETY: this request reads exactly that struct.
    checked(unsafe { libc::ioctl(listener.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_SEND, &raw mut answer) }.into())
        .map(drop)
}

/// Fills `buffer`, which must lie within one page there, from another process's memory.
pub(super) fn read_memory(process: u32, address: usize, buffer: &mut [u8]) -> io::Result<()> {
    let local = libc::iovec { iov_base: buffer.as_mut_ptr().cast(), iov_len: buffer.len() };
    let remote = libc::iovec { iov_base: std::ptr::without_provenance_mut(address), iov_len: buffer.len() };
    // SAFETY: only `buffer` is written, within its length. The kernel checks the other address.
    let read = unsafe { libc::process_vm_readv(process.cast_signed(), &raw const local, 1, &raw const remote, 1, 0) };
    checked(read as libc::c_long).map(drop)
}

/// Writes over another process's memory.
pub(super) fn write_memory(process: u32, address: usize, bytes: &[u8]) -> io::Result<()> {
    let local = libc::iovec { iov_base: bytes.as_ptr().cast_mut().cast(), iov_len: bytes.len() };
    let remote = libc::iovec { iov_base: std::ptr::without_provenance_mut(address), iov_len: bytes.len() };
    // SAFETY: `bytes` is only read, within its length. The kernel checks the other address.
    let done = unsafe { libc::process_vm_writev(process.cast_signed(), &raw const local, 1, &raw const remote, 1, 0) };
    checked(done as libc::c_long).map(drop)
}

/// Whether a TCP socket is neither connected, nor connecting, nor listening.
pub(super) fn is_unconnected(socket: BorrowedFd<'_>) -> io::Result<bool> {
    const CLOSED: u8 = 7;
    let (mut state, mut length) = (0_u8, 1);
    // SAFETY: the kernel writes no more than `length` bytes, and the state is the first byte of its answer.
    let result = unsafe {
        libc::getsockopt(
            socket.as_raw_fd(),
            libc::IPPROTO_TCP,
            libc::TCP_INFO,
            (&raw mut state).cast(),
            &raw mut length,
        )
    };
    checked(result.into()).map(|_| state == CLOSED)
}

/// Has a listening socket drop every packet from this machine without an answer.
pub(super) fn make_deaf(socket: BorrowedFd<'_>) -> io::Result<()> {
    let least_hops: libc::c_int = 255;
    let (value, size) = ((&raw const least_hops).cast(), size_of_val(&least_hops) as libc::socklen_t);
    // SAFETY: the pointer is to a number of that size, which outlives the call.
    checked(unsafe { libc::setsockopt(socket.as_raw_fd(), libc::IPPROTO_IP, libc::IP_MINTTL, value, size) }.into())
        .map(drop)
}

/// In the network namespace of `socket`.
pub(super) fn add_loopback_address(socket: BorrowedFd<'_>, address: std::net::Ipv4Addr) -> io::Result<()> {
    let mut request = [0_u8; size_of::<libc::ifreq>()];
    let family = (libc::AF_INET as u16).to_ne_bytes();
    let fields = [&b"lo:1"[..], &[0; libc::IFNAMSIZ - 4], &family, &[0; 2], &address.octets()].concat();
    request.iter_mut().zip(fields).for_each(|(byte, value)| *byte = value);
    // SAFETY: this request reads one `ifreq`, whose size the buffer has.
    checked(unsafe { libc::ioctl(socket.as_raw_fd(), libc::SIOCSIFADDR as _, request.as_ptr()) }.into()).map(drop)
}
