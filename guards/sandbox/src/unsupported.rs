//! Other systems than Linux have no sandbox, so nothing is ever running in one.

use std::io;
use std::os::unix::net::UnixStream;

use heimdall_guard_core::World;

use crate::{Ended, Exec, Pipes, Plan, StartError};

/// A command in its sandbox.
pub enum Running {}

/// The supervisor's end of the exec gate.
pub enum Gate {}

impl Gate {
    /// Puts each exec to `allows`.
    pub fn serve(
        self,
        _: &Plan,
        _: &(dyn Fn(&str) -> bool + Sync),
        _: impl FnMut(&Exec<'_>) -> bool,
    ) -> io::Result<()> {
        match self {}
    }
}

impl Running {
    /// The exec gate.
    pub fn take_gate(&mut self) -> Option<Gate> {
        match *self {}
    }

    /// A channel on which each byte is a signal's number.
    pub fn signals(&self) -> io::Result<UnixStream> {
        match *self {}
    }

    /// Waits until every process in the sandbox is gone.
    pub fn wait(self) -> io::Result<Ended> {
        match self {}
    }
}

/// Only Linux has helpers.
pub fn run_helper_if_asked() {}

pub(crate) fn start(_: &Plan, _: &str, _: bool, _: &World) -> Result<(Running, Pipes), StartError> {
    Err(StartError::NotLinux)
}

pub(crate) fn landlock_status() -> &'static str {
    "Landlock needs Linux"
}
