//! Other systems than Linux have no sandbox, so nothing is ever running in one.

use std::io;
use std::os::unix::net::UnixStream;

use heimdall_guard_core::World;

use crate::{Ended, Pipes, Plan, StartError};

/// A command in its sandbox.
pub enum Running {}

impl Running {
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
