//! The exec gate. The kernel stops each `execve` in the sandbox until the supervisor has judged it.

pub(super) mod filter;
mod identity;
mod process;

use std::io;
use std::os::fd::{AsFd, OwnedFd};

use rustix::event::{PollFd, PollFlags, poll};

use self::identity::Identifier;
use self::process::Process;
use super::system;
use crate::{Exec, Plan};

/// The supervisor's end of the gate. Once it is dropped, nothing more can start in the sandbox.
pub struct Gate(pub(super) OwnedFd);

/// The gate needs `openat2` of Linux 5.6, and leave to read the memory of the supervisor's own descendants.
pub(super) fn is_possible() -> bool {
    let forbids_reading =
        std::fs::read("/proc/sys/kernel/yama/ptrace_scope").is_ok_and(|scope| scope.starts_with(b"3"));
    let mut own = Process::new(std::process::id());
    !forbids_reading && own.text(c"".as_ptr().addr()).is_ok() && own.find(libc::AT_FDCWD, "/").is_ok()
}

impl Gate {
    /// Puts each exec to `allows`, until the sandbox is gone. `is_guarded` tells which programs' copies to recognise.
    pub fn serve(
        self,
        plan: &Plan,
        is_guarded: &(dyn Fn(&str) -> bool + Sync),
        mut allows: impl FnMut(&Exec<'_>) -> bool,
    ) -> io::Result<()> {
        let (identifier, listener) = (Identifier::new(plan, is_guarded), self.0.as_fd());
        system::prefer_direct_wake_up(listener);
        // The first exec is the helper starting the shell.
        let mut is_first = true;
        loop {
            let mut waiting = [PollFd::new(&listener, PollFlags::IN)];
            match poll(&mut waiting, None) {
                Err(rustix::io::Errno::INTR) => continue,
                polled => polled?,
            };
            if waiting.iter().all(|waiting| !waiting.revents().contains(PollFlags::IN)) {
                return Ok(());
            }
            // The process may have been killed meanwhile.
            let Ok(request) = system::receive_notification(listener) else { continue };
            let outcome =
                if std::mem::take(&mut is_first) { Ok(()) } else { judge(&request, &identifier, &mut allows) };
            // What could not be read is not let through, so a file that the gate cannot find does not exist.
            _ = system::answer_notification(
                listener,
                request.id,
                outcome.err().map(|error| error.raw_os_error().unwrap_or(libc::EACCES)),
            );
        }
    }
}

fn judge(
    request: &libc::seccomp_notif,
    identifier: &Identifier<'_>,
    allows: &mut impl FnMut(&Exec<'_>) -> bool,
) -> io::Result<()> {
    let [first, second, third, fourth, ..] = request.data.args.map(|argument| argument as usize);
    let is_plain = libc::c_long::from(request.data.nr) == libc::SYS_execve;
    let (folder, name, argv, variables) =
        if is_plain { (libc::AT_FDCWD, first, second, third) } else { (first as i32, second, third, fourth) };
    let mut process = Process::new(request.pid);
    let (name, argv) = (process.text(name)?, process.texts(argv)?);
    let readings = identifier.readings(&process, folder, name, argv)?;
    let environment = &|| Process::new(request.pid).texts(variables).unwrap_or_default();
    let exec = Exec { readings, cwd: process.cwd()?, environment, lineage: &|| process.lineage() };
    if allows(&exec) { Ok(()) } else { Err(rustix::io::Errno::ACCESS.into()) }
}
