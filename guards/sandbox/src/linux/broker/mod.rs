//! The process outside the sandbox that carries a command's connections and uses the person's logins for it.
//!
//! It decides nothing: the supervisor says where a connection may go, and is asked before each use of a login.

mod credentials;
mod dial;
mod errands;
#[cfg(fuzzing)]
pub mod fuzzing;
mod greeting;
mod relay;
mod signing;
mod ssh;

use std::io;
use std::net::{SocketAddr, TcpStream};
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;
use std::time::{Duration, Instant};

use heimdall_guard_core::{Host, Printable};
use rustix::process::{DumpableBehavior, Resource, Rlimit, getrlimit, set_dumpable_behavior, setrlimit, setsid};
use serde::{Deserialize, Serialize};

use super::channel;
use super::supervisor::Client;
use crate::lending::{Loan, Login};
use crate::plan::roots::Trust;
use crate::proxy::Proxies;
use crate::tls;

/// How long what a command has sent last may take to go out.
const GRACE: Duration = Duration::from_secs(10);

#[derive(Serialize, Deserialize)]
pub(super) struct Setup {
    pub(super) trust: Option<Trust>,
    pub(super) proxies: Proxies,
    pub(super) home: String,
    pub(super) state_folder: String,
    /// The workspace's, whose config is protected.
    pub(super) git_folder: Option<String>,
    /// The programs that may be run for the command.
    pub(super) errands: Vec<String>,
}

/// Its descriptors follow it.
#[derive(Serialize, Deserialize)]
pub(super) enum Job {
    /// The listener that keeps the caller waiting, a socket on the same port, and the one that has been dialled if any has.
    Connection(Box<Connection>),
    /// A connection to a server's port on the host, and one to the server.
    Visitor,
    /// The channel to the helper inside.
    Errand(Box<Client>),
}

#[derive(Serialize, Deserialize)]
pub(super) struct Connection {
    /// The address of the caller's socket.
    pub(super) caller: SocketAddr,
    pub(super) destination: Destination,
    pub(super) client: Client,
    pub(super) loans: Vec<Loan>,
}

#[derive(Serialize, Deserialize)]
pub(super) enum Destination {
    Dialled(SocketAddr),
    Named(Host, Reach),
}

/// Which addresses a name may have. Whoever owns it chooses them.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(super) enum Reach {
    OtherMachines,
    AlsoLoopback,
    Anywhere,
}

/// The supervisor answers each with yes or no.
#[derive(Serialize, Deserialize)]
pub(super) enum Request {
    Use(Client, Login),
    Reach(Client, Host),
    /// Whether no command can change this path.
    Trust(String),
    Add(Client, Loan),
    /// The client does not trust the sandbox's certificate.
    LeaveAlone(Client),
    /// For the model.
    Note(String),
}

struct Broker {
    setup: Setup,
    supervisor: UnixStream,
    /// How many jobs may still have something of the command's to pass on.
    unfinished: AtomicUsize,
    tls: tls::Endings,
}

/// While there is one, the broker outlasts its command.
struct Unfinished<'b>(&'b AtomicUsize);

impl Drop for Unfinished<'_> {
    fn drop(&mut self) {
        self.0.fetch_sub(1, Ordering::SeqCst);
    }
}

pub(super) fn run() -> io::Result<()> {
    // No program that it starts may find the person's terminal.
    setsid()?;
    set_dumpable_behavior(DumpableBehavior::NotDumpable)?;
    let most = getrlimit(Resource::Nofile).maximum;
    _ = setrlimit(Resource::Nofile, Rlimit { current: most, maximum: most });
    super::system::ignore_broken_pipes();
    let supervisor = UnixStream::from(io::stdin().as_fd().try_clone_to_owned()?);
    let setup = channel::receive(&supervisor)?;
    let broker = Broker { setup, supervisor, unfinished: AtomicUsize::new(0), tls: tls::Endings::default() };
    // Its threads end with the process.
    let broker: &Broker = Box::leak(Box::new(broker));
    while let Ok(job) = channel::receive(&broker.supervisor) {
        let (descriptors, _) = channel::receive_descriptors(&broker.supervisor)?;
        // Without a thread, the descriptors close and that one connection fails.
        _ = thread::Builder::new().spawn(move || broker.work(job, descriptors));
    }
    let end = Instant::now();
    while broker.unfinished.load(Ordering::SeqCst) > 0 && end.elapsed() < GRACE {
        thread::sleep(Duration::from_micros(200));
    }
    Ok(())
}

impl Broker {
    fn begin(&self) -> Unfinished<'_> {
        self.unfinished.fetch_add(1, Ordering::SeqCst);
        Unfinished(&self.unfinished)
    }

    fn work(&'static self, job: Job, descriptors: Vec<OwnedFd>) -> io::Result<()> {
        let mut descriptors = descriptors.into_iter();
        let mut next = || descriptors.next().ok_or_else(|| io::Error::other("too many files are open"));
        match job {
            Job::Visitor => {
                let (visitor, server) = (TcpStream::from(next()?), dial::finish(next()?)?);
                relay::both_ways(&server, &visitor, self.begin())
            }
            Job::Errand(client) => {
                let _unfinished = self.begin();
                self.run_errand(&client, &next()?.into())
            }
            Job::Connection(connection) => {
                let (deaf, near) = (next()?, next()?);
                let far = match &connection.destination {
                    Destination::Dialled(_) => dial::finish(next()?)?,
                    Destination::Named(host, reach) => {
                        dial::by_name(host, *reach, &self.setup.proxies).inspect_err(|error| {
                            self.note(format!(
                                "{} cannot reach {host}: {error}.",
                                Printable(connection.client.program())
                            ));
                        })?
                    }
                };
                let unfinished = self.begin();
                // Two sockets that dial each other are joined. If the listener closes first, the caller is refused.
                rustix::net::connect(&near, &connection.caller)?;
                drop(deaf);
                self.carry(*connection, near.into(), far, unfinished)
            }
        }
    }

    fn ask(&self, request: &Request) -> bool {
        let ask = || {
            let (asking, theirs) = UnixStream::pair()?;
            channel::send_descriptors(&self.supervisor, &[theirs.as_fd()])?;
            drop(theirs);
            channel::send(&asking, request).and_then(|()| channel::receive(&asking))
        };
        ask().unwrap_or(false)
    }

    fn note(&self, note: String) {
        self.ask(&Request::Note(note));
    }
}
