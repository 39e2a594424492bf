//! Which secrets and logins a process may borrow, and the person's leave for each.

use std::collections::HashSet;
use std::os::unix::net::UnixStream;
use std::sync::Mutex;

use heimdall_guard_core::Host;
use rustix::net::Shutdown;

use super::connections::own_address;
use super::process::Process;
use super::{Answer, Client, Reply, Supervised, locked, wall};
use crate::Exec;
use crate::lending::{Borrowers, Loan, Login, Purpose};
use crate::platform::broker::Job;

#[derive(Default)]
pub(super) struct Lending {
    /// What git's credential helpers have given since the command began.
    added: Mutex<Vec<Loan>>,
    /// Each transport that has been made to dial again, with the stand-in that it was for.
    redialled: Mutex<HashSet<(u32, String)>>,
    /// The programs whose stand-ins were not swapped, since they trust only certificates of their own.
    pub(super) left_alone: Mutex<HashSet<String>>,
    /// Each process is logged once for each login.
    uses: Mutex<HashSet<(u32, Login)>>,
    /// The files of Java's that have been covered.
    pub(super) key_stores: Mutex<HashSet<String>>,
}

impl Supervised<'_> {
    fn all_loans(&self) -> Vec<Loan> {
        if self.running.plan.trust.is_none() {
            return Vec::new();
        }
        let mut loans = self.current_plan().all_loans(&self.running.sandbox.config);
        loans.extend(locked(&self.lending.added).iter().cloned());
        loans
    }

    fn is_a_proxys(&self, port: u16) -> bool {
        self.running.plan.trust.iter().flat_map(|trust| &trust.proxies).any(|proxy| proxy.port == Some(port))
    }

    pub(super) fn may_lend_to_all(&self) -> bool {
        self.all_loans().iter().any(|loan| loan.borrowers == Borrowers::All)
    }

    pub(super) fn may_lend_at(&self, port: u16) -> bool {
        self.running.plan.network == crate::Network::Host
            && self.all_loans().iter().any(|loan| loan.is_for_port(port) || self.is_a_proxys(port))
    }

    /// Without rules by host, a connection's name is learnt only from what is sent on it.
    pub(super) fn loans_for(&self, client: &Client, host: Option<&Host>, port: u16) -> Vec<Loan> {
        let could_be_owner = |loan: &Loan| match host {
            Some(host) if !host.is_local() => loan.is_owned_by(host),
            Some(_) => loan.is_for_port(port),
            None => loan.is_for_port(port) || self.is_a_proxys(port),
        };
        let mut loans = self.all_loans();
        loans.retain(|loan| could_be_owner(loan) && client.is_among(&loan.borrowers, Purpose::Read));
        if !loans.is_empty() && self.is_left_alone(client) {
            loans.clear();
        }
        loans
    }

    pub(super) fn lets_use(&self, client: &Client, login: &Login) -> bool {
        let used = (client.actor.id, login.clone());
        if locked(&self.lending.uses).contains(&used) {
            return true;
        }
        if let Some(git) = client.git().filter(|_| self.running.plan.exec_gate) {
            let lineage = &|| Process::new(git.process).lineage(self.running.started.init);
            let (readings, cwd) = (vec![git.argv.clone()], git.cwd.clone());
            if !self.overseer.allows_login(&Exec { readings, cwd, environment: &|| git.environment.clone(), lineage }) {
                return false;
            }
        }
        let actor = client.git().map_or_else(|| client.actor.clone(), |git| self.actor(&Process::new(git.process)));
        let was_granted = match login {
            Login::Secret { is_configured: true, .. } => Some(true),
            _ => self.ask_once(login.finding(), &actor),
        };
        // The answer to a question is logged as any other.
        if was_granted.is_some() && locked(&self.lending.uses).insert(used) && was_granted == Some(true) {
            self.overseer.note_use(wall(login.finding(), &actor));
        }
        was_granted.is_some()
    }

    /// Git asks for a login only once it has been refused, on a connection that was not looked into. So it must make a new one.
    pub(super) fn add_loan(&self, client: &Client, loan: Loan) -> bool {
        let mut added = locked(&self.lending.added);
        let is_new =
            |transport: &Process| locked(&self.lending.redialled).insert((transport.id, loan.stand_in.clone()));
        added.retain(|old| old.stand_in != loan.stand_in);
        added.push(loan.clone());
        for transport in self.transports_above(client).into_iter().filter(is_new) {
            let numbers = std::fs::read_dir(transport.own("fd")).into_iter().flatten().flatten();
            let held = numbers.filter_map(|entry| transport.descriptor(entry.file_name().to_str()?.parse().ok()?).ok());
            held.filter(|socket| own_address(socket).is_ok())
                .for_each(|socket| _ = rustix::net::shutdown(socket, Shutdown::Both));
        }
        true
    }

    pub(super) fn begin_errand(&self, process: &Process, number: i32) -> Answer {
        let (inner, outer) = UnixStream::pair()?;
        self.give_broker(&Job::Errand(Box::new(self.client(process))), vec![outer.into()])?;
        Ok(Reply::Connected { socket: inner.into(), number: number.unsigned_abs() })
    }
}
