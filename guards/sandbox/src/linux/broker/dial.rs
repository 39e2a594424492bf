//! Reaches the real host, directly or through the person's proxy.

use std::io::{self, Read, Write};
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, TcpStream, ToSocketAddrs};
use std::os::fd::OwnedFd;
use std::time::Duration;

use heimdall_guard_core::Host;
use rustix::event::{PollFd, PollFlags, poll};

use super::Reach;
use crate::proxy::{Proxies, Proxy};

/// For an address that is not a name's last. The last gets as long as the kernel gives it.
const PATIENCE: Duration = Duration::from_secs(2);
const LONGEST_HEAD: usize = 16 << 10;
/// Where clouds hand out a machine's own credentials, besides the link-local addresses.
const METADATA: [IpAddr; 7] = [
    IpAddr::V4(Ipv4Addr::new(100, 100, 100, 200)),
    IpAddr::V4(Ipv4Addr::new(168, 63, 129, 16)),
    IpAddr::V4(Ipv4Addr::new(192, 0, 0, 192)),
    IpAddr::V6(Ipv6Addr::new(0xfd00, 0xec2, 0, 0, 0, 0, 0, 0x254)),
    IpAddr::V6(Ipv6Addr::new(0xfd20, 0xce, 0, 0, 0, 0, 0, 0x254)),
    IpAddr::V6(Ipv6Addr::new(0xfd00, 0xc1, 0, 0, 0, 0, 0xa9fe, 0xa9fe)),
    IpAddr::V6(Ipv6Addr::new(0xfd00, 0x42, 0, 0, 0, 0, 0, 0x42)),
];

impl Reach {
    fn includes(self, address: IpAddr) -> bool {
        let address = address.to_canonical();
        let is_link_local = match address {
            IpAddr::V4(address) => address.is_link_local(),
            IpAddr::V6(address) => address.is_unicast_link_local(),
        };
        match self {
            Self::Anywhere => true,
            _ if is_link_local || METADATA.contains(&address) => false,
            Self::AlsoLoopback => true,
            Self::OtherMachines => !address.is_loopback() && !address.is_unspecified(),
        }
    }
}

/// Waits for a socket that has begun to connect.
pub(super) fn finish(socket: OwnedFd) -> io::Result<TcpStream> {
    poll(&mut [PollFd::new(&socket, PollFlags::OUT)], None)?;
    let stream = TcpStream::from(socket);
    stream.take_error()?.map_or(Ok(stream), Err)
}

pub(super) fn addresses_of(host: &Host) -> io::Result<Vec<SocketAddr>> {
    Ok((host.name.as_str(), host.port.unwrap_or_default()).to_socket_addrs()?.collect())
}

pub(super) fn by_name(host: &Host, reach: Reach, proxies: &Proxies) -> io::Result<TcpStream> {
    match proxies.to(host).map(|proxy| through(proxy, host)) {
        Some(Err(_)) if !Proxies::is_only_way_to(host) => directly(host, reach),
        Some(tunnel) => tunnel,
        None => directly(host, reach),
    }
}

/// The name is looked up once, and the address that was checked is the one that is dialled.
fn directly(host: &Host, reach: Reach) -> io::Result<TcpStream> {
    let mut addresses = addresses_of(host)?;
    addresses.retain(|address| reach.includes(address.ip()));
    let Some((last, others)) = addresses.split_last() else {
        let cause = "its name leads to loopback or to a cloud's own service, and `sandbox.network` does not list that very name";
        return Err(io::Error::other(cause));
    };
    let first = others.iter().find_map(|address| TcpStream::connect_timeout(address, PATIENCE).ok());
    first.map_or_else(|| TcpStream::connect(last), Ok)
}

fn through(proxy: &Proxy, host: &Host) -> io::Result<TcpStream> {
    if proxy.scheme != "http" {
        return Err(io::Error::other(format!("the sandbox can use only an http proxy, and {} is not one", proxy.host)));
    }
    let mut tunnel = directly(&proxy.host, Reach::Anywhere)?;
    let name = if host.name.contains(':') { format!("[{}]", host.name) } else { host.name.clone() };
    let place = format!("{name}:{}", host.port.unwrap_or_default());
    let login = proxy.login.as_ref().map(|login| format!("Proxy-Authorization: {login}\r\n")).unwrap_or_default();
    tunnel.write_all(format!("CONNECT {place} HTTP/1.1\r\nHost: {place}\r\n{login}\r\n").as_bytes())?;
    match status_of(&read_head(&tunnel)?) {
        Some(200..300) => Ok(tunnel),
        Some(status) => Err(io::Error::other(format!("the proxy at {} answers {status}", proxy.host))),
        None => Err(io::Error::other(format!("the answer of the proxy at {} is not HTTP", proxy.host))),
    }
}

/// One byte at a time, since what follows belongs to the tunnel.
pub(super) fn read_head(mut stream: &TcpStream) -> io::Result<Vec<u8>> {
    let (mut head, mut byte) = (Vec::new(), [0]);
    while !head.ends_with(b"\r\n\r\n") && !head.ends_with(b"\n\n") && head.len() < LONGEST_HEAD {
        stream.read_exact(&mut byte)?;
        head.extend(byte);
    }
    Ok(head)
}

pub(super) fn status_of(head: &[u8]) -> Option<u16> {
    let mut headers = [httparse::EMPTY_HEADER; 100];
    let mut response = httparse::Response::new(&mut headers);
    response.parse(head).ok()?.is_complete().then_some(response.code?)
}

#[cfg(test)]
mod tests {
    use super::Reach;

    #[test]
    fn only_a_name_that_is_listed_itself_may_lead_to_a_clouds_own_service() {
        let reaches = [Reach::OtherMachines, Reach::AlsoLoopback, Reach::Anywhere];
        for (address, expected) in [
            ("10.0.0.1", [true, true, true]),
            ("::ffff:127.0.0.1", [false, true, true]),
            ("0.0.0.0", [false, true, true]),
            ("169.254.169.254", [false, false, true]),
            ("fd00:ec2::254", [false, false, true]),
        ] {
            assert_eq!(reaches.map(|reach| reach.includes(address.parse().unwrap())), expected, "{address}");
        }
    }
}
