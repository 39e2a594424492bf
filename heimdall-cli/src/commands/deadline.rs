//! Ends a hook that is stuck, with a refusal. If the host's own timeout came first, the call might run.

/// Shorter than the timeout that `install` gives the host.
pub(super) const SECONDS: u32 = 10;

/// An alarm costs two system calls, where a watching thread would cost as much as the verdict.
#[expect(unsafe_code, reason = "a signal handler has to be registered")]
pub(super) fn arm() {
    extern "C" fn expire(_: libc::c_int) {
        const MESSAGE: &str = "heimdall: the call is blocked, because the hook did not finish in time\n";
        // SAFETY: both calls are safe in a signal handler, and the pointer is to a constant of that length.
        unsafe {
            libc::write(libc::STDERR_FILENO, MESSAGE.as_ptr().cast(), MESSAGE.len());
            libc::_exit(super::BLOCKED.into());
        }
    }
    // SAFETY: the handler has the right signature, and nothing else in the process uses this signal.
    unsafe {
        libc::signal(libc::SIGALRM, expire as extern "C" fn(libc::c_int) as libc::sighandler_t);
        libc::alarm(SECONDS);
    }
}
