//! Messages between the supervisor and its helpers.

use std::fs::File;
use std::io::{self, IoSlice, IoSliceMut, Read, Write};
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::net::UnixStream;

use rustix::net::{
    RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, SendAncillaryBuffer, SendAncillaryMessage, SendFlags,
};
use serde::Serialize;
use serde::de::DeserializeOwned;

const SPACE: usize = rustix::cmsg_space!(ScmRights(4), ScmCredentials(1));
/// Some messages come from a command.
const LONGEST_MESSAGE: usize = 1 << 30;

/// With `write`, since Codex's own sandbox refuses the `send` that Rust uses for a socket.
pub(super) fn send(channel: impl AsFd, message: &impl Serialize) -> io::Result<()> {
    let bytes = postcard::to_stdvec(message).map_err(io::Error::other)?;
    File::from(channel.as_fd().try_clone_to_owned()?)
        .write_all(&[&bytes.len().to_ne_bytes(), bytes.as_slice()].concat())
}

pub(super) fn receive<T: DeserializeOwned>(mut channel: impl Read) -> io::Result<T> {
    let mut length = [0; size_of::<usize>()];
    channel.read_exact(&mut length)?;
    let length = Some(usize::from_ne_bytes(length)).filter(|length| *length <= LONGEST_MESSAGE);
    let mut bytes = vec![0; length.ok_or_else(|| io::Error::other("the message is too long"))?];
    channel.read_exact(&mut bytes)?;
    postcard::from_bytes(&bytes).map_err(io::Error::other)
}

pub(super) fn send_descriptors(channel: &UnixStream, descriptors: &[BorrowedFd<'_>]) -> io::Result<()> {
    let mut space = [MaybeUninit::uninit(); SPACE];
    let mut rights = SendAncillaryBuffer::new(&mut space);
    rights.push(SendAncillaryMessage::ScmRights(descriptors));
    let send = || rustix::net::sendmsg(channel, &[IoSlice::new(&[0])], &mut rights, SendFlags::NOSIGNAL);
    Ok(rustix::io::retry_on_intr(send).map(drop)?)
}

/// With the sender's process id, which the kernel adds where the channel asks for credentials.
pub(super) fn receive_descriptors(channel: &UnixStream) -> io::Result<(Vec<OwnedFd>, u32)> {
    let mut space = [MaybeUninit::uninit(); SPACE];
    let mut extras = RecvAncillaryBuffer::new(&mut space);
    let receive =
        || rustix::net::recvmsg(channel, &mut [IoSliceMut::new(&mut [0])], &mut extras, RecvFlags::CMSG_CLOEXEC);
    if rustix::io::retry_on_intr(receive)?.bytes == 0 {
        return Err(io::ErrorKind::UnexpectedEof.into());
    }
    let (mut descriptors, mut sender) = (Vec::new(), 0);
    for extra in extras.drain() {
        match extra {
            RecvAncillaryMessage::ScmRights(rights) => descriptors.extend(rights),
            RecvAncillaryMessage::ScmCredentials(who) => sender = who.pid.as_raw_pid().unsigned_abs(),
            _ => {}
        }
    }
    Ok((descriptors, sender))
}

pub(super) fn receive_exactly<const COUNT: usize>(channel: &UnixStream) -> io::Result<[OwnedFd; COUNT]> {
    receive_descriptors(channel)?.0.try_into().map_err(|_| io::Error::other("too many files are open"))
}
