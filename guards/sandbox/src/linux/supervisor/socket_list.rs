//! The kernel's list of the sockets in one network namespace.

use std::io;
use std::os::fd::OwnedFd;
use std::sync::Mutex;

use rustix::io::retry_on_intr;
use rustix::net::{AddressFamily, RecvFlags, SendFlags, SocketFlags, SocketType, netlink, socket_with};

const BY_FAMILY: u16 = 20;
const HEADER_BYTES: usize = 16;

/// That of the caller's namespace.
pub(in crate::platform) fn open_list() -> io::Result<OwnedFd> {
    Ok(socket_with(AddressFamily::NETLINK, SocketType::DGRAM, SocketFlags::CLOEXEC, Some(netlink::SOCK_DIAG))?)
}

/// A Unix socket that has a file.
pub(super) struct Listed {
    pub(super) socket: u32,
    pub(super) inode: u32,
    pub(super) device: u32,
}

fn number(bytes: &[u8], at: usize) -> u32 {
    bytes.get(at..).and_then(<[u8]>::first_chunk).map_or(0, |bytes| u32::from_ne_bytes(*bytes))
}

/// Has `read` look at each message of the answer.
fn dump<T>(list: &OwnedFd, request: &[u8], read: impl Fn(&[u8]) -> Option<T>) -> io::Result<Vec<T>> {
    static ONE_AT_A_TIME: Mutex<()> = Mutex::new(());
    let _alone = super::locked(&ONE_AT_A_TIME);
    let (length, flags) = ((HEADER_BYTES + request.len()) as u32, (libc::NLM_F_REQUEST | libc::NLM_F_DUMP) as u16);
    let message =
        [&length.to_ne_bytes()[..], &BY_FAMILY.to_ne_bytes(), &flags.to_ne_bytes(), &[0; 8], request].concat();
    rustix::net::send(list, &message, SendFlags::empty())?;
    let (mut found, mut buffer) = (Vec::new(), vec![0; 32 << 10]);
    loop {
        let length =
            retry_on_intr(|| rustix::net::recv(list, &mut buffer[..], RecvFlags::empty()).map(|(length, _)| length))?;
        let mut messages = buffer.get(..length).unwrap_or_default();
        while let Some(message) =
            messages.split_off(..(number(messages, 0) as usize).max(HEADER_BYTES).next_multiple_of(4))
        {
            if number(message, 4) as u16 != BY_FAMILY {
                // The last message has an error number, or 0.
                return match number(message, HEADER_BYTES).cast_signed() {
                    0 => Ok(found),
                    error => Err(io::Error::from_raw_os_error(-error)),
                };
            }
            found.extend(read(message));
        }
    }
}

pub(super) fn with_files(list: &OwnedFd) -> io::Result<Vec<Listed>> {
    const SHOW_FILE: u32 = 2;
    const FILE_ATTRIBUTE: u32 = 1;
    let request =
        [&[libc::AF_UNIX as u8, 0, 0, 0][..], &[0xFF; 4], &[0; 4], &SHOW_FILE.to_ne_bytes(), &[0; 8]].concat();
    // The attribute comes first, after the header and the socket's own record.
    dump(list, &request, |message| {
        (number(message, 32) >> 16 == FILE_ATTRIBUTE).then(|| Listed {
            socket: number(message, 20),
            inode: number(message, 36),
            device: number(message, 40),
        })
    })
}

/// The TCP ports on which something listens.
pub(super) fn listening_ports(list: &OwnedFd) -> io::Result<Vec<u16>> {
    const LISTENING: u32 = 1 << 10;
    let of_family = |family: i32| {
        let request = [&[family as u8, libc::IPPROTO_TCP as u8, 0, 0][..], &LISTENING.to_ne_bytes(), &[0; 48]].concat();
        dump(list, &request, |message| Some(u16::from_be_bytes(*message.get(20..)?.first_chunk()?)))
    };
    Ok([of_family(libc::AF_INET)?, of_family(libc::AF_INET6).unwrap_or_default()].concat())
}
