//! A command's TCP connections. With rules by host each is judged and relayed. Otherwise only those that may need a login are.
//!
//! No socket of the host's goes inside, since it could be aimed elsewhere. The caller's own socket is joined to one of the broker's.

use std::io;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::os::fd::{AsFd, OwnedFd};

use heimdall_guard_core::Host;
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::fs::{OFlags, fcntl_getfl, fcntl_setfl};
use rustix::io::Errno;
use rustix::net::{AddressFamily, SocketType, bind, connect, getsockname, listen, sockopt};

use super::process::{Actor, Process};
use super::{Answer, Reply, Supervised, locked};
use crate::platform::broker::{Connection, Destination, Job, Reach};
use crate::platform::own_network::{DNS_PORT, OWN_ADDRESS, stream_socket};
use crate::platform::system;

pub(super) fn internet_address(bytes: &[u8]) -> Option<SocketAddr> {
    let (family, rest) = bytes.split_first_chunk()?;
    let (port, rest) = rest.split_first_chunk()?;
    let address = match i32::from(u16::from_ne_bytes(*family)) {
        libc::AF_INET => IpAddr::from(*rest.first_chunk::<4>()?),
        libc::AF_INET6 => IpAddr::from(*rest.get(4..)?.first_chunk::<16>()?),
        _ => return None,
    };
    Some(SocketAddr::new(address.to_canonical(), u16::from_be_bytes(*port)))
}

pub(super) fn family_of(address: SocketAddr) -> AddressFamily {
    if address.is_ipv4() { AddressFamily::INET } else { AddressFamily::INET6 }
}

pub(super) fn own_address(socket: &OwnedFd) -> io::Result<SocketAddr> {
    Ok(getsockname(socket)?.try_into()?)
}

/// The port on IPv4's loopback, as this socket must name it.
fn on_loopback(socket: &OwnedFd, port: u16) -> io::Result<SocketAddr> {
    if sockopt::socket_domain(socket)? == AddressFamily::INET {
        return Ok((Ipv4Addr::LOCALHOST, port).into());
    }
    // It fails for a socket that is bound, and then so does connecting if that matters.
    _ = sockopt::set_ipv6_v6only(socket, false);
    Ok((Ipv4Addr::LOCALHOST.to_ipv6_mapped(), port).into())
}

/// Returns the socket's flags, which stay as they were.
pub(super) fn begin_connecting(socket: &OwnedFd, address: SocketAddr) -> io::Result<OFlags> {
    let flags = fcntl_getfl(socket)?;
    fcntl_setfl(socket, flags | OFlags::NONBLOCK)?;
    let begun = connect(socket, &address);
    fcntl_setfl(socket, flags)?;
    match begun {
        Ok(()) | Err(Errno::INPROGRESS) => Ok(flags),
        Err(error) => Err(error.into()),
    }
}

/// A refusal that comes at once, as one from loopback does, is an error.
fn begin_dialling(address: SocketAddr) -> io::Result<OwnedFd> {
    let socket = stream_socket(family_of(address))?;
    begin_connecting(&socket, address)?;
    poll(&mut [PollFd::new(&socket, PollFlags::OUT)], Some(&Timespec::default()))?;
    sockopt::socket_error(&socket)??;
    Ok(socket)
}

impl Supervised<'_> {
    pub(super) fn connect_to_host(&self, process: &Process, number: i32, address: SocketAddr) -> Answer {
        let own_network = self.running.started.own_network.as_ref();
        if own_network.is_none() && !self.may_lend_at(address.port()) {
            return Ok(Reply::Continue);
        }
        let socket = process.descriptor(number).map_err(|_| Reply::Continue)?;
        match (sockopt::socket_type(&socket).map_err(|_| Reply::Continue)?, own_network) {
            (SocketType::DGRAM, Some(own)) if address.port() == DNS_PORT => {
                connect(&socket, &on_loopback(&socket, own.resolver.local_addr()?.port())?)?;
                return Ok(Reply::Done);
            }
            // Some programs call again to learn how far it has come.
            (SocketType::STREAM, _) if system::is_unconnected(socket.as_fd()).unwrap_or(false) => {}
            _ => return Ok(Reply::Continue),
        }
        let host = self.host_at(address);
        let is_own = host.is_local() || address.ip() == OWN_ADDRESS;
        if own_network.is_some() && is_own && self.is_served_inside(address.port()) {
            return Ok(Reply::Continue);
        }
        let client = self.client(process);
        let loans = self.loans_for(&client, own_network.map(|_| &host), address.port());
        if own_network.is_none() && loans.is_empty() {
            return Ok(Reply::Continue);
        }
        let reach = self.reach(&host, &client.actor).ok_or(Errno::ACCESS)?;
        let is_direct = own_network.is_none() || (host.address().is_some() && self.broker.proxies.to(&host).is_none());
        let dialled = is_direct.then(|| begin_dialling(address)).transpose()?;
        let destination = if is_direct { Destination::Dialled(address) } else { Destination::Named(host, reach) };

        // The caller's attempt stays unanswered until the broker has reached the real host, and so takes as long as it would.
        let (deaf, near) = (self.socket_inside(AddressFamily::INET)?, self.socket_inside(AddressFamily::INET)?);
        [&deaf, &near].into_iter().try_for_each(|socket| sockopt::set_socket_reuseport(socket, true))?;
        system::make_deaf(deaf.as_fd())?;
        bind(&deaf, &SocketAddr::from((Ipv4Addr::LOCALHOST, 0)))?;
        let meeting = own_address(&deaf)?;
        bind(&near, &meeting)?;
        listen(&deaf, 0)?;
        let flags = begin_connecting(&socket, on_loopback(&socket, meeting.port())?)?;
        let caller = own_address(&socket)?;
        let caller = SocketAddr::new(caller.ip().to_canonical(), caller.port());
        let descriptors = [deaf, near].into_iter().chain(dialled).collect();
        self.give_broker(&Job::Connection(Box::new(Connection { caller, destination, client, loans })), descriptors)?;
        // On a socket that is connecting, the kernel's own call waits for the outcome.
        Ok(if flags.contains(OFlags::NONBLOCK) { Errno::INPROGRESS.into() } else { Reply::Continue })
    }

    fn host_at(&self, address: SocketAddr) -> Host {
        let names = locked(&self.names);
        let name = if let IpAddr::V4(address) = address.ip() { names.name_at(address) } else { None };
        name.and_then(|name| Host::new(name, Some(address.port())))
            .unwrap_or_else(|| Host::at(address.ip(), address.port()))
    }

    /// Which addresses may lie behind the host's name, or `None` if it may not be reached.
    pub(super) fn reach(&self, host: &Host, actor: &Actor) -> Option<Reach> {
        let Some(rules) = self.running.plan.network.rules() else {
            return (self.running.plan.network == crate::Network::Host).then_some(Reach::Anywhere);
        };
        let is_it =
            |proxy: &Host| proxy.port == host.port && (proxy.name == host.name || proxy.is_local() && host.is_local());
        if self.broker.proxies.all().any(|proxy| is_it(&proxy.host)) {
            self.note(format!(
                "The proxy at {host} is closed to commands. Connect directly: the sandbox uses it for you."
            ));
            return None;
        }
        let reach = match rules.objection(host) {
            Some(finding) => self.ask_once(finding, actor).map(|_| Reach::AlsoLoopback)?,
            None => Reach::OtherMachines,
        };
        let is_named = rules.allow.iter().any(|pattern| pattern.is_exact() && pattern.matches(host));
        let on_loopback = Host::at(Ipv6Addr::LOCALHOST.into(), host.port.unwrap_or_default());
        let is_proxys_port = self.broker.proxies.all().any(|proxy| proxy.host.port == host.port);
        Some(match reach {
            _ if is_named || host.address().is_some() => Reach::Anywhere,
            _ if rules.objection(&on_loopback).is_some() || is_proxys_port => Reach::OtherMachines,
            reach => reach,
        })
    }

    pub(super) fn socket_inside(&self, family: AddressFamily) -> io::Result<OwnedFd> {
        self.running.started.own_network.as_ref().map_or_else(|| stream_socket(family), |own| own.socket(family))
    }
}
