//! After a yes, opens a login that cannot be lent to the command whose program needs it.

use std::io;

use heimdall_guard_core::{Node, StoodIn, path};

use super::Supervised;
use super::identity::Identified;
use super::process::{Actor, Process};
use crate::lending::unbrokered::{RealLogin, needed_by};
use crate::platform::system;
use crate::{Exec, Mode};

impl Supervised<'_> {
    /// After a no the program runs without it, since it may not have needed it.
    pub(super) fn offer_real_logins(
        &self,
        process: &Process,
        identified: &Identified,
        exec: &Exec<'_>,
        variables: usize,
    ) {
        for argv in identified.true_readings.iter().filter(|_| identified.is_installed) {
            for login in needed_by(argv) {
                let parents = (exec.lineage)().into_iter().rev().map(|(_, program)| program).collect();
                let actor = Actor { id: process.id, argv: argv.clone(), parents, is_git: false };
                if let Err(error) = self.offer(login, &actor, variables) {
                    self.note(format!("A login cannot be opened to a command that is running: {error}."));
                }
            }
        }
    }

    fn offer(&self, login: &RealLogin, actor: &Actor, variables: usize) -> io::Result<()> {
        let first = &self.running.plan;
        let places = login
            .places()
            .map(|(name, is_writable)| (self.world.resolve(&path::join(self.world.home(), name)), is_writable));
        let is_hidden = |real: &str| {
            first.mode(real) == Mode::Deny && !first.is_left_to_config(real) && self.world.node(real) == Node::Folder
        };
        let places: Vec<_> = places.filter(|(real, _)| is_hidden(real)).collect();
        let is_stood_in =
            |secret: &&StoodIn| login.has_variable(&secret.name) && first.stand_in_variables.contains(&secret.name);
        let secrets: Vec<_> = first.confinement.variable_secrets.iter().filter(is_stood_in).collect();
        let names = secrets.iter().map(|secret| format!("${}", secret.name));
        let parts: Vec<_> = places.first().map(|(real, _)| real.clone()).into_iter().chain(names).collect();
        if parts.is_empty() {
            return Ok(());
        }
        let finding = login.finding(&parts);
        if self.ask_once(finding, actor).is_none() {
            return Ok(());
        }
        self.note(format!("With the person's yes, this command could read the real {}.", parts.join(" and ")));
        for place in places {
            if !self.current_plan().confinement.opened_logins.contains(&place) {
                self.remount(Some(&place.0.clone()), |confinement| confinement.opened_logins.push(place))?;
            }
        }
        put_real_values(&mut Process::new(actor.id), variables, &secrets)
    }
}

/// A stand-in is as long as its secret, which can therefore take its place among the variables of a program that is starting.
fn put_real_values(process: &mut Process, variables: usize, secrets: &[&StoodIn]) -> io::Result<()> {
    for address in process.addresses(variables)? {
        let variable = process.text(address)?;
        let is_it = |secret: &&&StoodIn| variable.split_once('=') == Some((&secret.name, &secret.stand_in));
        if let Some(secret) = secrets.iter().find(is_it).filter(|secret| secret.real.len() == secret.stand_in.len()) {
            system::write_memory(process.id, address + secret.name.len() + 1, secret.real.as_bytes())?;
        }
    }
    Ok(())
}
