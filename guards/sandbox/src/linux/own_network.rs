//! A network namespace that leads nowhere. The supervisor cannot enter it, so the first process makes its sockets there.

use std::io::{self, Read, Write};
use std::net::{Ipv4Addr, UdpSocket};
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::sync::{Mutex, PoisonError};
use std::thread;

use rustix::net::{AddressFamily, SocketFlags, SocketType, socket_with};
use rustix::thread::CapabilitySet;

use super::{channel, system};

pub(super) const DNS_PORT: u16 = 53;
/// With no address but loopback's, the C library looks up no name for a program that asks only for usable ones.
pub(super) const OWN_ADDRESS: Ipv4Addr = Ipv4Addr::new(192, 0, 0, 8);
/// For that address and that port. Nearly all programs work without them.
pub(super) const CAPABILITIES: [(&str, CapabilitySet); 2] =
    [("CAP_NET_ADMIN", CapabilitySet::NET_ADMIN), ("CAP_NET_BIND_SERVICE", CapabilitySet::NET_BIND_SERVICE)];

pub(super) struct OwnNetwork {
    pub(super) resolver: UdpSocket,
    /// Each byte that the supervisor sends asks for a socket of that family.
    maker: Mutex<UnixStream>,
}

pub(super) fn stream_socket(family: AddressFamily) -> io::Result<OwnedFd> {
    Ok(socket_with(family, SocketType::STREAM, SocketFlags::CLOEXEC, None)?)
}

/// What the first process has made before it gives up its capabilities.
pub(super) struct Unfinished(UdpSocket);

impl OwnNetwork {
    pub(super) fn set_up() -> io::Result<Unfinished> {
        let bind = |port| UdpSocket::bind((Ipv4Addr::LOCALHOST, port));
        let resolver = bind(DNS_PORT).or_else(|_| bind(0))?;
        _ = system::add_loopback_address(resolver.as_fd(), OWN_ADDRESS);
        Ok(Unfinished(resolver))
    }

    pub(super) fn take_over(control: &UnixStream) -> io::Result<Self> {
        let [resolver, maker] = channel::receive_exactly(control)?;
        Ok(Self { resolver: resolver.into(), maker: Mutex::new(maker.into()) })
    }

    pub(super) fn socket(&self, family: AddressFamily) -> io::Result<OwnedFd> {
        let mut maker = self.maker.lock().unwrap_or_else(PoisonError::into_inner);
        maker.write_all(&[family.as_raw() as u8])?;
        channel::receive_exactly(&maker).map(|[socket]| socket)
    }
}

impl Unfinished {
    /// Its thread is as confined as the one that calls this.
    pub(super) fn hand_over(self, control: &UnixStream) -> io::Result<()> {
        let (mut requests, maker) = UnixStream::pair()?;
        channel::send_descriptors(control, &[self.0.as_fd(), maker.as_fd()])?;
        let make = move || {
            let mut family = [0];
            while requests.read_exact(&mut family).is_ok() {
                let made = stream_socket(AddressFamily::from_raw(u8::from_ne_bytes(family).into()));
                _ = channel::send_descriptors(&requests, made.as_ref().ok().map(AsFd::as_fd).as_slice());
            }
        };
        thread::Builder::new().stack_size(64 << 10).spawn(make).map(drop)
    }
}
