//! The thread that answers for the network: to the resolver's queries, to visitors of a server, and to the broker.

use std::io;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::process::{Command, Stdio};
use std::sync::Mutex;
use std::thread::{self, Scope};

use heimdall_guard_core::{World, path};
use rustix::event::{EventfdFlags, PollFd, PollFlags, eventfd, poll};

use super::servers::LOOK_EVERY;
use super::{Supervised, locked, pool};
use crate::plan::protected_git_folder;
use crate::platform::broker::{Job, Request, Setup};
use crate::platform::launch::Reaped;
use crate::platform::{BROKER, channel};
use crate::proxy::Proxies;
use crate::{Mode, Plan};

/// The broker is a process, since a supervisor that becomes a job's forks, and connections must outlast that.
pub(super) struct Broker {
    pub(super) proxies: Proxies,
    /// `None` if the command can have no use for one.
    link: Option<Link>,
}

struct Link {
    /// Closed first, which ends the broker.
    channel: UnixStream,
    /// Held while a job is sent.
    process: Mutex<Process>,
    alarm: OwnedFd,
}

enum Process {
    /// With its end of the channel.
    Unstarted(UnixStream),
    Started {
        _child: Reaped,
    },
}

impl Broker {
    pub(super) fn new(plan: &Plan, world: &World) -> io::Result<Self> {
        if plan.network.rules().is_none() && plan.trust.is_none() && plan.errands.is_empty() {
            return Ok(Self { proxies: Proxies::default(), link: None });
        }
        let (channel, theirs) = UnixStream::pair()?;
        let alarm = eventfd(0, EventfdFlags::CLOEXEC | EventfdFlags::NONBLOCK)?;
        let link = Link { channel, process: Mutex::new(Process::Unstarted(theirs)), alarm };
        Ok(Self { proxies: Proxies::of(world), link: Some(link) })
    }

    /// Has the thread look again at what it must wait for.
    pub(super) fn wake(&self) {
        self.link.iter().for_each(|link| _ = rustix::io::write(&link.alarm, &1_u64.to_ne_bytes()));
    }
}

impl Supervised<'_> {
    pub(super) fn has_network_work(&self) -> bool {
        self.broker.link.is_some()
    }

    pub(super) fn give_broker(&self, job: &Job, descriptors: Vec<OwnedFd>) -> io::Result<()> {
        let link = self.broker.link.as_ref().ok_or(io::ErrorKind::ConnectionRefused)?;
        let mut process = locked(&link.process);
        let mut give = || {
            if let Process::Unstarted(theirs) = &*process {
                *process = Process::Started { _child: self.start_broker(theirs)? };
                channel::send(&link.channel, &self.setup())?;
            }
            channel::send(&link.channel, job)?;
            channel::send_descriptors(&link.channel, &descriptors.iter().map(AsFd::as_fd).collect::<Vec<_>>())
        };
        give().map_err(|error| {
            self.note(format!("A connection has failed, because the sandbox's broker cannot be reached: {error}."));
            rustix::io::Errno::CONNREFUSED.into()
        })
    }

    /// It runs the person's own programs, so it has their environment, but no folder in which a command could put one.
    fn start_broker(&self, channel: &UnixStream) -> io::Result<Reaped> {
        let (plan, folders) = (self.current_plan(), self.world.variable("PATH").unwrap_or("/usr/bin:/bin").split(':'));
        let is_persons = |folder: &&str| {
            folder.starts_with('/')
                && [*folder, &self.world.resolve(folder)].iter().all(|one| plan.mode(one) != Mode::Write)
        };
        let search_path = folders.filter(is_persons).chain(["/usr/bin"]).collect::<Vec<_>>().join(":");
        let mut broker = Command::new("/proc/self/exe");
        broker.arg(BROKER).env("PATH", &*path::to_system(&search_path)).current_dir("/");
        for (name, _) in self.world.variables().filter(|(name, value)| self.loads_commands_code(name, value)) {
            broker.env_remove(name);
        }
        broker.stdin(OwnedFd::from(channel.try_clone()?)).stdout(Stdio::null()).stderr(Stdio::null());
        Ok(Reaped(Some(broker.spawn()?)))
    }

    fn setup(&self) -> Setup {
        Setup {
            trust: self.running.plan.trust.as_deref().cloned(),
            proxies: self.broker.proxies.clone(),
            home: self.world.home().into(),
            state_folder: self.world.state_folder(),
            git_folder: protected_git_folder(self.world),
            errands: self.running.plan.errands.clone(),
        }
    }

    /// Returns once `over` can be read.
    pub(super) fn serve_network<'s>(&'s self, over: BorrowedFd<'_>, scope: &'s Scope<'s, '_>) {
        let Some(link) = &self.broker.link else { return };
        let resolver = self.running.started.own_network.as_ref().map(|own| &own.resolver);
        let mut has_broker = true;
        loop {
            let doors = self.open_doors();
            let fixed = [
                Some(over),
                Some(link.alarm.as_fd()),
                has_broker.then(|| link.channel.as_fd()),
                resolver.map(AsFd::as_fd),
            ];
            let all =
                fixed.into_iter().map(|one| one.unwrap_or(over)).chain(doors.iter().map(|door| door.listener.as_fd()));
            let mut waiting: Vec<_> = all.map(|one| PollFd::from_borrowed_fd(one, PollFlags::IN)).collect();
            let patience = self.has_servers().then(|| LOOK_EVERY.try_into().unwrap_or_default());
            _ = poll(&mut waiting, patience.as_ref());
            let ready: Vec<_> = waiting.iter().map(|one| !one.revents().is_empty()).collect();
            let Some((&[false, is_woken, has_request, has_query], visited)) = ready.split_first_chunk() else { return };
            if is_woken {
                _ = rustix::io::read(&link.alarm, &mut [0; 8]);
            }
            if has_request {
                match channel::receive_exactly(&link.channel) {
                    Ok([asking]) => {
                        let thread = thread::Builder::new().stack_size(pool::STACK_BYTES);
                        // A request that gets no answer counts as refused.
                        _ = thread.spawn_scoped(scope, move || self.answer_broker(&asking.into()));
                    }
                    Err(error) => has_broker = error.kind() == io::ErrorKind::Other,
                }
            }
            let mut query = [0; 1232];
            if let Some(resolver) = resolver.filter(|_| has_query)
                && let Ok((length, asker)) = resolver.recv_from(&mut query)
                && let Some(answer) = locked(&self.names).answer(query.get(..length).unwrap_or_default())
            {
                _ = resolver.send_to(&answer, asker);
            }
            doors
                .iter()
                .zip(visited)
                .filter(|(_, is_visited)| **is_visited)
                .for_each(|(door, _)| _ = self.let_in(door));
        }
    }

    fn answer_broker(&self, asking: &UnixStream) -> io::Result<()> {
        let is_granted = match channel::receive(asking)? {
            Request::Use(client, login) => self.lets_use(&client, &login),
            Request::Reach(client, host) => self.reach(&host, &client.actor).is_some(),
            Request::Trust(real) => self.current_plan().mode(&self.world.resolve(&real)) != Mode::Write,
            Request::Add(client, loan) => self.add_loan(&client, loan),
            Request::LeaveAlone(client) => self.leave_alone(&client).is_ok(),
            Request::Note(note) => {
                self.note(note);
                true
            }
        };
        channel::send(asking, &is_granted)
    }
}
