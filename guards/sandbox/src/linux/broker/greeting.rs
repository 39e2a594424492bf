//! Looks at what a client sends first, to learn whether it is talking to the owner of a secret.

use std::collections::HashMap;
use std::io::{self, Write};
use std::net::{SocketAddr, TcpStream};
use std::process::{Command, Stdio};
use std::sync::{Arc, LazyLock, Mutex, PoisonError};
use std::thread::sleep;
use std::time::{Duration, Instant};

use heimdall_guard_core::{Host, Printable};
use rustix::event::{PollFd, PollFlags, poll};

use super::{Broker, Connection, Destination, Request, Unfinished, dial, relay};
use crate::conversation::{Conversation, Hello, Lender};
use crate::lending::{Loan, Purpose, Real};
use crate::platform::supervisor::Client;
use crate::tls;

const LONGEST_GREETING: usize = 32 << 10;
/// For the rest of a greeting that has begun.
const PATIENCE: Duration = Duration::from_secs(2);
const TLS_HANDSHAKE: u8 = 0x16;

pub(super) enum Greeting {
    Unfinished,
    Tls(Hello),
    /// With its `Host`.
    Http(Host),
    /// It asks a proxy for a tunnel.
    Connect(Host),
    Other,
}

impl Greeting {
    pub(super) fn read(bytes: &[u8]) -> Self {
        if bytes.first() == Some(&TLS_HANDSHAKE) {
            return match tls::read_hello(bytes) {
                Ok(hello) => hello.map_or(Self::Unfinished, Self::Tls),
                Err(_) => Self::Other,
            };
        }
        let mut headers = [httparse::EMPTY_HEADER; 100];
        let mut request = httparse::Request::new(&mut headers);
        match request.parse(bytes) {
            Ok(httparse::Status::Partial) => Self::Unfinished,
            Ok(_) if request.method == Some("CONNECT") => {
                request.path.and_then(Host::in_address).map_or(Self::Other, Self::Connect)
            }
            Ok(_) => {
                let header = request.headers.iter().find(|header| header.name.eq_ignore_ascii_case("host"));
                header
                    .and_then(|header| Host::in_address(str::from_utf8(header.value).ok()?))
                    .map_or(Self::Other, Self::Http)
            }
            Err(_) => Self::Other,
        }
    }

    /// Takes nothing from the connection. In some protocols the server speaks first.
    fn awaited(near: &TcpStream, far: &TcpStream) -> io::Result<Self> {
        let mut both = [PollFd::new(near, PollFlags::IN), PollFd::new(far, PollFlags::IN)];
        poll(&mut both, None)?;
        if both.first().is_some_and(|near| near.revents().is_empty()) {
            return Ok(Self::Other);
        }
        let (mut buffer, start) = (vec![0; LONGEST_GREETING], Instant::now());
        loop {
            let length = near.peek(&mut buffer)?;
            match Self::read(buffer.get(..length).unwrap_or_default()) {
                Self::Unfinished if length > 0 && start.elapsed() < PATIENCE => sleep(Duration::from_millis(1)),
                greeting => return Ok(greeting),
            }
        }
    }
}

impl Broker {
    pub(super) fn carry(
        &'static self,
        Connection { destination, client, mut loans, .. }: Connection,
        near: TcpStream,
        far: TcpStream,
        unfinished: Unfinished<'_>,
    ) -> io::Result<()> {
        let Some(trust) = self.setup.trust.as_ref().filter(|_| !loans.is_empty()) else {
            return relay::both_ways(&near, &far, unfinished);
        };
        let (mut named, dialled) = match destination {
            Destination::Named(host, _) => (Some(host), None),
            Destination::Dialled(address) => (None, Some(address)),
        };
        let (mut greeting, mut through) = (Greeting::awaited(&near, &far)?, None);
        if let (Greeting::Connect(host), Some(dialled)) = (&greeting, dialled) {
            through = trust.proxies.iter().find(|proxy| proxy.port == Some(dialled.port()));
            (&far).write_all(&dial::read_head(&near)?)?;
            let answer = dial::read_head(&far)?;
            (&near).write_all(&answer)?;
            named = Some(host.clone());
            let is_open = through.is_some() && matches!(dial::status_of(&answer), Some(200..300));
            greeting = if is_open { Greeting::awaited(&near, &far)? } else { Greeting::Other };
        }
        let (said, hello) = match greeting {
            Greeting::Tls(hello) => (hello.name.as_deref().and_then(|name| Host::new(name, None)), Some(hello)),
            Greeting::Http(host) => (Some(host), None),
            _ => return relay::both_ways(&near, &far, unfinished),
        };
        let mut host = named
            .clone()
            .or(dialled.map(|address| Host::at(address.ip(), address.port())))
            .ok_or(io::ErrorKind::NotFound)?;
        if let Some(said) = said {
            loans.retain(|_| named.as_ref().is_none_or(|named| named.name == said.name));
            host.name = said.name;
        }
        loans.retain(|loan| loan.is_owned_by(&host) && (hello.is_some() || loan.is_plain));
        // The command chose the address. Only a certificate that it cannot have made shows who is there.
        let is_vouched_for = hello.is_some() && !trust.are_roots_writable;
        if loans.is_empty()
            || !(is_vouched_for || dialled.is_none_or(|address| is_at(through.unwrap_or(&host), address)))
        {
            return relay::both_ways(&near, &far, unfinished);
        }
        drop(unfinished);
        let lender = Arc::new(Borrower { broker: self, client });
        self.tls.carry(Conversation { near, far, host, hello, loans, lender }, trust)
    }
}

fn is_at(host: &Host, address: SocketAddr) -> bool {
    dial::addresses_of(host).is_ok_and(|addresses| addresses.iter().any(|one| one.ip().to_canonical() == address.ip()))
}

struct Borrower {
    broker: &'static Broker,
    client: Client,
}

impl Lender for Borrower {
    fn lend(&self, loan: &Loan, purpose: Purpose) -> Result<Real, String> {
        if !self.client.is_among(&loan.borrowers, purpose) {
            let program = Printable(self.client.program());
            let refusal = format!(
                "Here {program} may only read with {}. To publish, run the person's own copy of it.",
                loan.login
            );
            self.note(refusal.clone());
            return Err(refusal);
        }
        if !self.broker.ask(&Request::Use(self.client.clone(), loan.login.clone())) {
            return Err(format!("The person has not let this command use {}.", loan.login));
        }
        match &loan.real {
            Real::PrintedBy(argv) => printed_by(argv).map(Real::Text).inspect_err(|trouble| self.note(trouble.clone())),
            real => Ok(real.clone()),
        }
    }

    fn note(&self, note: String) {
        self.broker.note(note);
    }

    fn leave_alone(&self) {
        self.broker.ask(&Request::LeaveAlone(self.client.clone()));
    }
}

fn printed_by(argv: &[String]) -> Result<String, String> {
    static PRINTED: LazyLock<Mutex<HashMap<Vec<String>, String>>> = LazyLock::new(Mutex::default);
    let mut printed = PRINTED.lock().unwrap_or_else(PoisonError::into_inner);
    if let Some(token) = printed.get(argv) {
        return Ok(token.clone());
    }
    let run = |(program, arguments): (&String, &[String])| {
        Command::new(program).args(arguments).stdin(Stdio::null()).output().ok()
    };
    let ran = argv.split_first().and_then(run).filter(|ran| ran.status.success());
    let token = ran.map(|ran| String::from_utf8_lossy(&ran.stdout).trim().to_owned()).filter(|token| !token.is_empty());
    let token = token.ok_or_else(|| {
        format!("Outside the sandbox, `{}` gives no token. Ask the person to log in.", argv.join(" "))
    })?;
    printed.insert(argv.into(), token.clone());
    Ok(token)
}
