//! With rules by host, a command's servers get the same port on the host's loopback, for the person and for later commands.

use std::collections::BTreeMap;
use std::io;
use std::net::{IpAddr, Ipv4Addr, SocketAddr, TcpListener};
use std::os::fd::AsFd;
use std::sync::{Arc, Mutex};
use std::thread::sleep;
use std::time::Duration;

use rustix::net::{SocketType, sockopt};

use super::connections::{begin_connecting, family_of, own_address};
use super::process::Process;
use super::socket_list::listening_ports;
use super::{Answer, Reply, Supervised, locked};
use crate::platform::broker::Job;
use crate::platform::system;

/// How long a port stays open on the host after its server has gone.
pub(super) const LOOK_EVERY: Duration = Duration::from_millis(50);

/// By their ports.
#[derive(Default)]
pub(super) struct Servers(Mutex<BTreeMap<u16, Vec<Arc<Door>>>>);

/// Where the host reaches a server. It has the same address inside.
pub(super) struct Door {
    pub(super) listener: TcpListener,
    address: SocketAddr,
}

/// Whatever it is bound to, only this machine reaches it.
fn address_on_host(bound: SocketAddr, is_only_v6: bool) -> SocketAddr {
    let address = match bound.ip().to_canonical() {
        address if address.is_loopback() => address,
        IpAddr::V6(_) if is_only_v6 => std::net::Ipv6Addr::LOCALHOST.into(),
        _ => Ipv4Addr::LOCALHOST.into(),
    };
    SocketAddr::new(address, bound.port())
}

/// Another command's server may have ended only just now.
fn open_door(address: SocketAddr) -> io::Result<Door> {
    let listener = TcpListener::bind(address).or_else(|error| match error.kind() {
        io::ErrorKind::AddrInUse => {
            sleep(3 * LOOK_EVERY);
            TcpListener::bind(address)
        }
        _ => Err(error),
    })?;
    listener.set_nonblocking(true)?;
    Ok(Door { listener, address })
}

/// The kernel chose such a port inside, and could not know of the host's.
fn is_by_chance(port: u16) -> bool {
    port >= 32768
}

impl Supervised<'_> {
    pub(super) fn listen(&self, process: &Process, number: i32, backlog: i32) -> Answer {
        let socket = process.descriptor(number).map_err(|_| Reply::Continue)?;
        let bound = own_address(&socket).map_err(|_| Reply::Continue)?;
        if sockopt::socket_type(&socket)? != SocketType::STREAM
            || !system::is_unconnected(socket.as_fd()).unwrap_or(false)
        {
            return Ok(Reply::Continue);
        }
        let mut servers = locked(&self.servers.0);
        if bound.port() == 0 {
            rustix::net::listen(&socket, backlog)?;
        }
        let address = address_on_host(own_address(&socket)?, sockopt::ipv6_v6only(&socket).unwrap_or(false));
        let is_open =
            servers.get(&address.port()).is_some_and(|doors| doors.iter().any(|door| door.address == address));
        let door = match (!is_open).then(|| open_door(address)).transpose() {
            Err(error) if error.kind() == io::ErrorKind::AddrInUse && !is_by_chance(address.port()) => {
                return Err(error.into());
            }
            opened => opened.ok().flatten(),
        };
        rustix::net::listen(&socket, backlog)?;
        servers.entry(address.port()).or_default().extend(door.map(Arc::new));
        self.broker.wake();
        Ok(Reply::Done)
    }

    /// Those of the servers that still listen. The others are closed.
    pub(super) fn open_doors(&self) -> Vec<Arc<Door>> {
        let mut servers = locked(&self.servers.0);
        if !servers.is_empty()
            && let Some(Ok(ports)) = self.running.started.socket_list.as_ref().map(listening_ports)
        {
            servers.retain(|port, _| ports.contains(port));
        }
        servers.values().flatten().cloned().collect()
    }

    pub(super) fn has_servers(&self) -> bool {
        !locked(&self.servers.0).is_empty()
    }

    pub(super) fn is_served_inside(&self, port: u16) -> bool {
        locked(&self.servers.0).contains_key(&port)
    }

    pub(super) fn let_in(&self, door: &Door) -> io::Result<()> {
        let (visitor, _) = door.listener.accept()?;
        let inner = self.socket_inside(family_of(door.address))?;
        begin_connecting(&inner, door.address)?;
        self.give_broker(&Job::Visitor, vec![visitor.into(), inner])
    }
}
