//! The threads that wait on the listener.

use std::io;
use std::os::fd::{AsFd, BorrowedFd};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Mutex, PoisonError};
use std::thread::{self, Scope};
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags, poll};
use rustix::io::Errno;
use rustix::thread::{CapabilitySet, CapabilitySets, capabilities, gettid, set_capabilities};

use super::{Attempt, Reply, Supervised, locked};
use crate::platform::system;

/// Most commands make so few calls that a second thread would only cost time.
const CALLS_FOR_ONE_WORKER: usize = 32;
/// Between two attempts at a call that has to wait.
const PAUSE: Duration = Duration::from_millis(2);
const MOST_WORKERS: usize = 16;
/// A worker judges commands, which takes as much as the main thread has.
pub(super) const STACK_BYTES: usize = 16 << 20;

struct Pool<'p> {
    supervised: &'p Supervised<'p>,
    listener: BorrowedFd<'p>,
    is_over: AtomicBool,
    calls: AtomicUsize,
    idle: AtomicUsize,
    /// How many more workers there may be, once that is known.
    spare: std::sync::LazyLock<AtomicUsize>,
    threads: Mutex<Vec<libc::pid_t>>,
}

pub(super) fn serve<T>(supervised: &Supervised<'_>, work: impl FnOnce() -> T) -> io::Result<T> {
    let started = &supervised.running.started;
    let (over, is_on) = io::pipe()?;
    let pool = started.listener.as_ref().map(|listener| Pool {
        supervised,
        listener: listener.as_fd(),
        is_over: AtomicBool::new(false),
        calls: AtomicUsize::new(0),
        idle: AtomicUsize::new(0),
        spare: std::sync::LazyLock::new(|| {
            AtomicUsize::new(thread::available_parallelism().map_or(2, |count| count.get().clamp(2, MOST_WORKERS)) - 1)
        }),
        threads: Mutex::default(),
    });
    thread::scope(|scope| {
        let _ending = Ending { pool: pool.as_ref(), _is_on: is_on };
        if let Some(pool) = &pool {
            system::prefer_direct_wake_up(pool.listener);
            pool.add_worker(scope)?;
            let parked = std::mem::take(&mut *locked(&supervised.parked));
            parked.into_iter().for_each(|(id, attempt)| pool.send(id, Reply::Later(attempt), scope));
        }
        if supervised.dotenv.is_on() {
            thread::Builder::new().spawn_scoped(scope, || supervised.watch_dotenv_files(over.as_fd()))?;
        }
        if supervised.has_network_work() {
            let over = over.as_fd();
            thread::Builder::new().spawn_scoped(scope, move || supervised.serve_network(over, scope))?;
        }
        Ok(work())
    })
}

/// Ends the threads, even in a panic.
struct Ending<'e> {
    pool: Option<&'e Pool<'e>>,
    _is_on: io::PipeWriter,
}

impl Drop for Ending<'_> {
    fn drop(&mut self) {
        let Some(pool) = self.pool else { return };
        pool.is_over.store(true, Ordering::SeqCst);
        // A signal that comes just before a thread begins to wait is lost.
        while locked(&pool.threads).iter().inspect(|thread| system::interrupt(**thread)).count() > 0 {
            let start = Instant::now();
            // With no pause between signals, a thread that sleeps would never be done.
            while !locked(&pool.threads).is_empty() && start.elapsed() < 2 * PAUSE {
                thread::yield_now();
            }
        }
    }
}

impl<'p> Pool<'p> {
    fn spawn<'s>(&'s self, scope: &'s Scope<'s, '_>, work: impl FnOnce() + Send + 's) -> io::Result<()> {
        let run = move || {
            let own = gettid().as_raw_pid();
            locked(&self.threads).push(own);
            work();
            locked(&self.threads).retain(|thread| *thread != own);
        };
        thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, run).map(drop)
    }

    fn add_worker<'s>(&'s self, scope: &'s Scope<'s, '_>) -> io::Result<()> {
        self.spawn(scope, move || {
            // Where a container forbids this, the threads share one umask, and so there must be only one.
            if system::unshare_umask().is_err() {
                self.spare.store(0, Ordering::SeqCst);
            }
            let is_ready = use_roots_powers(false).is_ok();
            while let Some(request) = self.next_request() {
                let is_busy = self.calls.fetch_add(1, Ordering::Relaxed) > CALLS_FOR_ONE_WORKER
                    && self.idle.load(Ordering::Relaxed) == 0;
                if is_busy
                    && self.spare.try_update(Ordering::SeqCst, Ordering::SeqCst, |spare| spare.checked_sub(1)).is_ok()
                {
                    // Without it, calls only wait longer.
                    _ = self.add_worker(scope);
                }
                let answer = || if is_ready { self.supervised.answer(&request) } else { Errno::ACCESS.into() };
                let reply = catch_unwind(AssertUnwindSafe(answer)).unwrap_or_else(|_| Errno::ACCESS.into());
                if self.supervised.needs_roots_powers {
                    _ = use_roots_powers(false);
                }
                self.send(request.id, reply, scope);
            }
        })
    }

    fn next_request(&self) -> Option<libc::seccomp_notif> {
        while !self.is_over.load(Ordering::SeqCst) {
            self.idle.fetch_add(1, Ordering::Relaxed);
            let received = system::receive_notification(self.listener);
            self.idle.fetch_sub(1, Ordering::Relaxed);
            if let Ok(request) = received {
                return Some(request);
            }
            // The caller may have been killed meanwhile, or all of them.
            let mut listener = [PollFd::new(&self.listener, PollFlags::IN)];
            if poll(&mut listener, Some(&Default::default())).is_ok()
                && listener.iter().any(|one| one.revents().contains(PollFlags::HUP))
            {
                break;
            }
        }
        None
    }

    fn keep_trying<'s>(&'s self, id: u64, attempt: Attempt, scope: &'s Scope<'s, '_>) {
        while system::is_awaited(self.listener, id) {
            if self.is_over.load(Ordering::SeqCst) {
                return locked(&self.supervised.parked).push((id, attempt));
            }
            match attempt() {
                Some(reply) => return self.send(id, reply, scope),
                None => thread::sleep(PAUSE),
            }
        }
    }

    /// A process that has been killed takes no answer.
    fn send<'s>(&'s self, id: u64, reply: Reply, scope: &'s Scope<'s, '_>) {
        let error = match reply {
            Reply::Continue => None,
            Reply::Done => Some(0),
            Reply::Failed(error) => Some(error.raw_os_error()),
            Reply::File { file, number, closes_on_exec } => {
                let _handing_over = self.supervised.handing_over.read().unwrap_or_else(PoisonError::into_inner);
                let hand =
                    |number| system::hand_over_file(self.listener, id, file.as_fd(), (number, closes_on_exec), true);
                // The number may be beyond the process's limit.
                let handed = hand(number).or_else(|error| if number.is_some() { hand(None) } else { Err(error) });
                drop(file);
                let Err(error) = handed else { return };
                Some(error.raw_os_error().unwrap_or(libc::EMFILE))
            }
            Reply::Connected { socket, number } => {
                let handed = system::hand_over_file(self.listener, id, socket.as_fd(), (Some(number), true), false);
                Some(if handed.is_ok() { 0 } else { libc::ECONNREFUSED })
            }
            Reply::Later(attempt) => match self.spawn(scope, move || self.keep_trying(id, attempt, scope)) {
                Ok(()) => return,
                Err(_) => Some(libc::EAGAIN),
            },
        };
        _ = system::answer_notification(self.listener, id, error);
    }
}

/// Without them, this thread can do to a file no more than the command could. It can always look at the command.
pub(super) fn use_roots_powers(is_on: bool) -> rustix::io::Result<()> {
    let all = capabilities(None)?;
    let effective = if is_on { all.permitted } else { all.permitted & CapabilitySet::SYS_PTRACE };
    set_capabilities(None, CapabilitySets { effective, ..all })
}
