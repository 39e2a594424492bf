//! Answers the calls that the kernel reports: each exec, each change to a file, and each connection.
//!
//! The kernel refuses, and the supervisor only grants. A call that it lets go on meets the mounts and Landlock, so a path
//! that changes meanwhile gains nothing. A call that it makes itself uses its own copy of the path.

mod announcing;
mod calls;
mod changes;
mod checkouts;
mod clients;
mod connections;
pub(super) mod dns;
mod dotenv;
mod files;
pub(super) mod filter;
mod identity;
mod java;
mod lending;
mod modes;
mod moves;
mod network;
mod own_roots;
mod pool;
mod process;
mod real_logins;
mod resolve;
mod servers;
mod socket_list;
mod sockets;
mod staging;
mod unsupervised;
mod walls;

use std::collections::{HashMap, HashSet};
use std::io;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, RwLock};

use heimdall_guard_core::{Confinement, Finding, Subject, World, path};
use rustix::io::Errno;

use self::calls::{Call, Name};
pub(super) use self::clients::Client;
use self::identity::Identifier;
use self::process::{Actor, Process};
pub(super) use self::socket_list::open_list;
use super::init::Report;
use super::launch::Running;
use super::rights::{self, Identity};
use super::{channel, mounter};
use crate::{Ended, Exec, Level, Namespaces, Network, Overseer, Plan, Wall};

/// What answers a running command's calls.
pub struct Supervised<'s> {
    running: &'s Running<'s>,
    world: &'s World,
    overseer: &'s dyn Overseer,
    /// Grows with what is opened and masked.
    plan: RwLock<Arc<Plan>>,
    direct: HashMap<&'s str, Identity>,
    identifier: Identifier<'s>,
    needs_roots_powers: bool,
    /// The first exec is the helper starting the shell.
    has_begun: AtomicBool,
    has_run_git: AtomicBool,
    // Until a process has changed its umask or its root, none needs to be looked up.
    first_umask: u32,
    has_other_umasks: AtomicBool,
    has_other_roots: AtomicBool,
    /// Held while the plan and the mounts change.
    remounting: Mutex<()>,
    /// Shared while a file is handed over, during which the supervisor too has it open for writing.
    handing_over: RwLock<()>,
    changes: changes::Changes,
    staging: staging::Staging,
    dotenv: dotenv::Watch,
    walls: walls::Walls,
    sockets: sockets::Sockets,
    clients: clients::Clients,
    lending: lending::Lending,
    names: Mutex<dns::Names>,
    servers: servers::Servers,
    broker: network::Broker,
    /// The hosts and logins that the command has been let have.
    granted: Mutex<HashSet<Subject>>,
    /// Held while the person is asked about one, so that they are asked once.
    asking: Mutex<()>,
    unsupervised: Option<unsupervised::Watch>,
    /// The calls that were still waiting when the threads last ended.
    parked: Mutex<Vec<(u64, Attempt)>>,
    said: Mutex<Said>,
}

#[derive(Default)]
struct Said {
    notes: Vec<String>,
    /// So that a retry does not ask again.
    refused: HashSet<Subject>,
    has_held_back: bool,
    /// The code that the shell ended with.
    code: Option<u8>,
}

enum Reply {
    /// The kernel makes the call, or refuses it.
    Continue,
    Done,
    Failed(Errno),
    File {
        file: OwnedFd,
        number: Option<u32>,
        closes_on_exec: bool,
    },
    /// This socket takes the place of the caller's.
    Connected {
        socket: OwnedFd,
        number: u32,
    },
    /// It has to wait for another process, and is tried until it gives a reply.
    Later(Attempt),
}

type Attempt = Box<dyn Fn() -> Option<Reply> + Send>;

/// An error ends the call with that reply.
type Answer<T = Reply> = Result<T, Reply>;

impl From<Errno> for Reply {
    fn from(error: Errno) -> Self {
        Self::Failed(error)
    }
}

impl From<io::Error> for Reply {
    fn from(error: io::Error) -> Self {
        Self::Failed(Errno::from_io_error(&error).unwrap_or(Errno::ACCESS))
    }
}

fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// The supervisor needs `openat2` of Linux 5.6, and leave to read the memory of its own descendants.
pub(super) fn can_listen() -> bool {
    static CAN: std::sync::LazyLock<bool> = std::sync::LazyLock::new(|| {
        let forbids_reading =
            std::fs::read("/proc/sys/kernel/yama/ptrace_scope").is_ok_and(|scope| scope.starts_with(b"3"));
        let mut own = Process::new(std::process::id());
        !forbids_reading && own.path(c"".as_ptr().addr()).is_ok() && own.find(libc::AT_FDCWD, "/").is_ok()
    });
    *CAN
}

/// No call tells whether a descriptor can be given as an answer, which came with Linux 5.14.
pub(super) fn can_hand_over_files() -> bool {
    let release = std::fs::read_to_string("/proc/sys/kernel/osrelease").unwrap_or_default();
    release.split(['.', '-']).take(2).map(|number| number.parse().unwrap_or(0)).ge([5, 14])
}

pub(super) fn supervise<'s>(running: &'s Running<'s>, overseer: &'s dyn Overseer) -> io::Result<Supervised<'s>> {
    let Running { plan, world, started, .. } = running;
    let supervised = Supervised {
        running,
        world,
        overseer,
        plan: RwLock::new(Arc::new(plan.clone())),
        direct: started.direct.iter().map(|(real, identity)| (real.as_str(), *identity)).collect(),
        identifier: Identifier::new(plan, overseer),
        needs_roots_powers: rights::needs_roots_powers(world),
        has_begun: AtomicBool::new(false),
        has_run_git: AtomicBool::new(false),
        first_umask: Process::new(std::process::id()).umask()?,
        has_other_umasks: AtomicBool::new(false),
        has_other_roots: AtomicBool::new(false),
        remounting: Mutex::default(),
        handing_over: RwLock::default(),
        changes: changes::Changes::new(world),
        staging: staging::Staging::default(),
        dotenv: dotenv::Watch::new(plan, started.root.as_fd(), world),
        walls: walls::Walls::default(),
        sockets: sockets::Sockets::default(),
        clients: clients::Clients::default(),
        lending: lending::Lending::default(),
        names: Mutex::default(),
        servers: servers::Servers::default(),
        broker: network::Broker::new(plan, world)?,
        granted: Mutex::default(),
        asking: Mutex::default(),
        unsupervised: (plan.level == Level::Mounts).then(|| unsupervised::Watch::new(plan, world)),
        parked: Mutex::default(),
        said: Mutex::default(),
    };
    if started.listener.is_none() {
        rustix::io::write(&started.control, &[0])?;
    }
    Ok(supervised)
}

impl Supervised<'_> {
    /// Answers the command's calls while `work` runs. At other times they wait, and no thread of this is running.
    pub fn serve<T>(&self, work: impl FnOnce() -> T) -> io::Result<T> {
        pool::serve(self, work)
    }

    /// Waits until the command has ended. If it had leftovers, a second call waits for those.
    pub fn wait(&self) -> io::Result<Ended> {
        let report = match channel::receive(&self.running.started.control) {
            // Its first process was killed.
            Err(error) if matches!(error.kind(), io::ErrorKind::UnexpectedEof | io::ErrorKind::ConnectionReset) => {
                Report { code: locked(&self.said).code.unwrap_or(128 + libc::SIGKILL as u8), leftovers: Vec::new() }
            }
            report => report?,
        };
        self.settle_files(report.leftovers.is_empty());
        self.settle_removals(|_| true);
        self.check_unsupervised(true);
        if report.code != 0 && self.has_run_git.load(Ordering::Relaxed) {
            self.offer_held_files_again();
        }
        if report.code != 0 {
            self.mention_left_alone();
        }
        self.mention_own_var_tmp();
        let stand_ins_read = self.take_stand_ins_read();
        let mut said = locked(&self.said);
        said.code = Some(report.code);
        let code = if said.has_held_back { report.code.max(1) } else { report.code };
        Ok(Ended { code, notes: std::mem::take(&mut said.notes), stand_ins_read, leftovers: report.leftovers })
    }

    /// What there is to say since the last time.
    pub fn take_notes(&self) -> Vec<String> {
        std::mem::take(&mut locked(&self.said).notes)
    }

    /// The plan, with what has been opened since.
    pub fn plan(&self) -> Plan {
        let explained =
            locked(&self.said).refused.iter().filter_map(|subject| subject.path()).map(String::from).collect();
        Plan { explained, ..Plan::clone(&self.current_plan()) }
    }

    /// For later commands to join.
    pub fn namespaces(&self) -> io::Result<Namespaces> {
        Namespaces::of(self.running.started.init, self.running.plan.network == Network::None)
    }

    fn current_plan(&self) -> Arc<Plan> {
        Arc::clone(&self.plan.read().unwrap_or_else(PoisonError::into_inner))
    }

    fn actor(&self, process: &Process) -> Actor {
        process.actor(self.running.started.init)
    }

    fn note(&self, note: String) {
        let notes = &mut locked(&self.said).notes;
        if !notes.contains(&note) {
            notes.push(note);
        }
    }

    /// With a note, and a call that fails whatever its command makes of the refusal.
    fn hold_back(&self, note: String) {
        self.note(note);
        locked(&self.said).has_held_back = true;
    }

    /// Puts it to the overseer, unless it has been refused already.
    fn ask(&self, finding: Finding, actor: &Actor) -> bool {
        let subject = finding.subject.clone();
        if locked(&self.said).refused.contains(&subject) {
            return false;
        }
        let answer = self.overseer.opens(wall(finding, actor));
        answer
            .map_err(|refusal| {
                self.note(refusal);
                locked(&self.said).refused.insert(subject)
            })
            .is_ok()
    }

    /// The same for what holds for the rest of the command. Returns whether it had been granted before, if it is now.
    fn ask_once(&self, finding: Finding, actor: &Actor) -> Option<bool> {
        let subject = finding.subject.clone();
        let is_granted = || locked(&self.granted).contains(&subject);
        if is_granted() {
            return Some(true);
        }
        let _alone = locked(&self.asking);
        if is_granted() {
            return Some(true);
        }
        self.ask(finding, actor).then(|| !locked(&self.granted).insert(subject.clone()))
    }

    /// Plans again after `change`, and gives the sandbox the new mounts at and beneath `real`.
    fn remount(&self, real: Option<&str>, change: impl FnOnce(&mut Confinement)) -> io::Result<()> {
        let _alone = locked(&self.remounting);
        let old = self.current_plan();
        let mut confinement = old.confinement.clone();
        change(&mut confinement);
        let mut new =
            self.running.sandbox.plan_for(old.level, self.world, &confinement, &old.cwd).map_err(io::Error::other)?;
        // A mask that stands must not be forgotten because its file is being replaced just now, or git has begun to track it.
        let stays = |file: &str| real.is_none_or(|real| !path::covers(real, file));
        new.keep_masks_of(&old, stays);
        if let Some(real) = real {
            let mounts = new.mounts.iter().filter(|mount| path::covers(real, &mount.path)).cloned().collect();
            mounter::Orders { sandbox: self.namespaces()?, path: real.into(), mounts }.carry_out()?;
        }
        *self.plan.write().unwrap_or_else(PoisonError::into_inner) = Arc::new(new);
        Ok(())
    }

    fn answer(&self, request: &libc::seccomp_notif) -> Reply {
        let Some(call) = Call::read(request.data.nr.into(), request.data.args) else { return Errno::NOSYS.into() };
        let process = &mut Process::new(request.pid);
        self.settle_files(false);
        let answer = match call {
            Call::Exec { name, argv, variables } => self.exec(process, name, argv, variables),
            Call::Open { name, flags, mode } => self.open(process, name, flags, mode, false),
            Call::OpenHow { name, how } => self.open_how(process, name, how),
            Call::MakeFolder { name, mode } => self.make_folder(process, name, mode),
            Call::MakeNode { name, mode } => self.make_node(process, name, mode),
            Call::Symlink { name, target } => self.symlink(process, name, target),
            Call::Remove { name, is_folder } => self.remove(process, name, is_folder),
            Call::Truncate { name, length } => self.truncate(process, name, length),
            Call::Link { from, to, follows } => self.link(process, from, to, follows),
            Call::Rename { from, to, flags } => self.rename(process, from, to, flags),
            Call::ChangeMode { name, mode, follows } => self.change_mode(process, name, mode, follows),
            Call::SetAttribute { name, follows, attribute, value, size, flags } => {
                self.set_attribute(process, name, follows, attribute, (value, size), flags)
            }
            Call::Bind { address, length } => self.bind(process, address, length),
            Call::Connect { socket, address, length } => self.connect(process, socket, address, length),
            Call::Listen { socket, backlog } => self.listen(process, socket, backlog),
            Call::Close { number } => self.close(process, number),
            // The copy must take place, whatever becomes of the file that it closes.
            Call::Replace { number } => self.close(process, number).and(Ok(Reply::Continue)).or(Ok(Reply::Continue)),
            Call::Umask => Ok(raised(&self.has_other_umasks)),
            Call::Chroot => Ok(raised(&self.has_other_roots)),
        };
        answer.unwrap_or_else(|reply| reply)
    }

    /// What could not be read is not let through, so a file that the gate cannot find does not exist.
    fn exec(&self, process: &mut Process, name: Name, argv: usize, variables: usize) -> Answer {
        // The kernel starts no program that any process has open for writing.
        drop(self.handing_over.write());
        // A program must not start in the moment in which a mask has dropped.
        self.renew_masks();
        self.settle_removals(|actor| !std::fs::exists(format!("/proc/{}", actor.id)).unwrap_or(true));
        self.check_unsupervised(false);
        let plan = self.current_plan();
        let file = process.text(name.address.unwrap_or_default())?;
        self.has_run_git.fetch_or(path::name(&file) == "git", Ordering::Relaxed);
        if !self.has_begun.swap(true, Ordering::Relaxed) || (!plan.exec_gate && plan.level == Level::Mounts) {
            return Ok(Reply::Continue);
        }
        let argv = process.texts(argv)?;
        let identified = self.identifier.identify(process, &plan, name.folder, file, argv);
        let identified = identified.map_err(|error| if plan.exec_gate { error.into() } else { Reply::Continue })?;
        let environment = &|| Process::new(process.id).texts(variables).unwrap_or_default();
        let exec = Exec {
            readings: identified.readings.clone(),
            cwd: process.cwd()?,
            environment,
            lineage: &|| process.lineage(self.running.started.init),
        };
        if plan.exec_gate && !self.overseer.allows(&exec) {
            return Ok(Errno::ACCESS.into());
        }
        if plan.level > Level::Mounts {
            self.note_start(process, &identified, &exec);
            self.have_java_trust_authority(process, &identified.program);
            self.offer_real_logins(process, &identified, &exec, variables);
        }
        Ok(Reply::Continue)
    }
}

fn wall(finding: Finding, actor: &Actor) -> Wall {
    Wall { finding, process: actor.id, argv: actor.argv.clone(), parents: actor.parents.clone() }
}

fn raised(flag: &AtomicBool) -> Reply {
    flag.store(true, Ordering::SeqCst);
    Reply::Continue
}

/// It is ready for reading once [`wait`](Supervised::wait) would not block.
impl AsFd for Supervised<'_> {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.running.started.control.as_fd()
    }
}
