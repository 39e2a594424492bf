//! Runs a plan: bubblewrap makes the namespaces, and a helper inside finishes the mounts and applies Landlock.
//!
//! ```text
//! supervisor ── bwrap ── init (process 1) ── bash -c COMMAND
//!     └── janitor, which tidies up if the supervisor is killed
//! ```

mod bubblewrap;
mod gate;
mod init;
mod supervisor;
mod system;
mod upkeep;

use std::io::{self, IoSlice, IoSliceMut, Read, Write};
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixStream;

use rustix::net::{
    RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, SendAncillaryBuffer, SendAncillaryMessage, SendFlags,
};
use serde::Serialize;
use serde::de::DeserializeOwned;

pub use self::gate::Gate;
pub use self::supervisor::Running;
pub(crate) use self::supervisor::start;

const INIT: &str = "--heimdall-sandbox-init";
const JANITOR: &str = "--heimdall-sandbox-janitor";

/// The sandbox starts the current program again as its helper. Call this first in `main`: in a helper it does not return.
pub fn run_helper_if_asked() {
    let mut words = std::env::args_os().skip(1);
    let status = match words.next() {
        Some(role) if role == INIT => init::run(words.next().and_then(|number| number.to_str()?.parse().ok())),
        Some(role) if role == JANITOR => upkeep::janitor().map(|()| 0),
        _ => return,
    };
    std::process::exit(status.unwrap_or_else(|error| {
        _ = writeln!(io::stderr(), "{error}");
        125
    }))
}

/// What this kernel's Landlock adds to the mounts.
pub(crate) fn landlock_status() -> &'static str {
    match system::landlock_version() {
        9.. => "Landlock keeps commands from all Unix sockets of the host",
        6..9 => {
            "Landlock keeps commands from the host's abstract sockets. Socket files in sight can be reached before Linux 7.1"
        }
        _ => {
            "Commands can reach the host's abstract sockets (Landlock of Linux 6.12) and socket files in sight (Linux 7.1)"
        }
    }
}

fn send(mut channel: impl Write, message: &impl Serialize) -> io::Result<()> {
    let bytes = postcard::to_stdvec(message).map_err(io::Error::other)?;
    channel.write_all(&[&bytes.len().to_ne_bytes(), bytes.as_slice()].concat())
}

fn receive<T: DeserializeOwned>(mut channel: impl Read) -> io::Result<T> {
    let mut length = [0; size_of::<usize>()];
    channel.read_exact(&mut length)?;
    let mut bytes = vec![0; usize::from_ne_bytes(length)];
    channel.read_exact(&mut bytes)?;
    postcard::from_bytes(&bytes).map_err(io::Error::other)
}

/// The helper's word that the command is about to start, with the gate if there is one.
fn send_ready(control: &UnixStream, gate: Option<OwnedFd>) -> io::Result<()> {
    let (mut space, gate) =
        ([MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))], Vec::from_iter(gate.iter().map(AsFd::as_fd)));
    let mut rights = SendAncillaryBuffer::new(&mut space);
    rights.push(SendAncillaryMessage::ScmRights(&gate));
    Ok(rustix::net::sendmsg(control, &[IoSlice::new(&[0])], &mut rights, SendFlags::empty()).map(drop)?)
}

fn receive_ready(control: &UnixStream) -> io::Result<Option<OwnedFd>> {
    let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
    let mut rights = RecvAncillaryBuffer::new(&mut space);
    if rustix::net::recvmsg(control, &mut [IoSliceMut::new(&mut [0])], &mut rights, RecvFlags::CMSG_CLOEXEC)?.bytes == 0
    {
        return Err(io::ErrorKind::UnexpectedEof.into());
    }
    Ok(rights
        .drain()
        .find_map(|message| if let RecvAncillaryMessage::ScmRights(mut gate) = message { gate.next() } else { None }))
}
