//! Where in a request some data stands, and whom the request is for.

use crate::grammar::Data;
use crate::grammar::names::any;
use crate::secret_file::is_loopback;
use crate::secret_name::{is_meant_for, names_secret};
use crate::{Invocation, Step, unknown};

/// Data that a program sends to another machine.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Sent<'a> {
    /// The program.
    pub step: &'a Step<'a>,
    run: &'a Invocation<'a>,
    place: Place,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Place {
    /// A header, or an option for a login.
    Login,
    /// A parameter that is named after a secret, such as `client_secret=`.
    Parameter,
    Other,
}

impl<'a> Sent<'a> {
    /// `field` is the argument that holds the data, unless it comes from the input or a file.
    pub(super) fn of(step: &'a Step<'a>, run: &'a Invocation<'a>, field: Option<&str>) -> Self {
        let open = || run.arguments.iter().filter(|argument| unknown::is_open_ended(argument.value));
        let place = field.map_or(Place::Other, |field| {
            // The option's name may be part of the word, and a shell in between may have cut it up.
            let mut holders: Vec<_> = open().filter(|argument| field == argument.value).collect();
            if holders.is_empty() {
                holders
                    .extend(open().filter(|argument| field.contains(argument.value) || argument.value.contains(field)));
            }
            let places = holders.iter().map(|argument| place_of(argument.name, argument.value));
            places.min_by_key(|place| *place as u8).unwrap_or(Place::Other)
        });
        Self { step, run, place }
    }

    /// Whether other people will read it.
    pub fn is_published(&self) -> bool {
        self.run.data == Some(Data::Post) && self.place != Place::Login
    }

    /// Whether it stays on this machine.
    pub fn is_local(&self) -> bool {
        self.run.data != Some(Data::Post) && self.hosts().next().is_some() && self.hosts().all(is_this_machine)
    }

    /// Whether this is how the secret of the named variable or program is meant to be used.
    pub fn is_proper_for(&self, name: &str) -> bool {
        if self.run.data == Some(Data::Post) {
            return self.place == Place::Login;
        }
        let is_proper_at = |host: &str| {
            let is_given = !unknown::without_gaps(host).contains('.') && !unknown::is_known(host);
            match is_meant_for(name, &without_port(host).to_ascii_lowercase()) {
                _ if is_this_machine(host) => true,
                Some(true) => true,
                Some(false) if !is_given => false,
                _ => matches!(self.place, Place::Login | Place::Parameter),
            }
        };
        self.hosts().all(is_proper_at)
    }

    fn hosts(&self) -> impl Iterator<Item = &'a str> {
        let mut addresses = self.run.addresses();
        addresses.extend(self.run.upload_target().and_then(|target| target.split(':').next()));
        if addresses.is_empty() {
            addresses.extend(self.run.words.iter().filter(|word| !word.starts_with('+')));
        }
        addresses.into_iter().map(|address| {
            let rest = address.split_once("://").map_or(address, |(_, rest)| rest);
            rest.split(['/', '?', '#']).next().and_then(|authority| authority.rsplit('@').next()).unwrap_or(rest)
        })
    }
}

fn without_port(host: &str) -> &str {
    host.rsplit_once(':').filter(|_| !host.ends_with(']')).map_or(host, |(name, _)| name)
}

fn is_this_machine(host: &str) -> bool {
    is_loopback(without_port(host)) || matches!(without_port(host), "" | "0.0.0.0")
}

fn place_of(option: &str, value: &str) -> Place {
    let mut leads = value.split(unknown::is_gap).rev().skip(1);
    let is_named = |lead: &str| {
        let lead = lead.trim_end_matches(['"', '\'', '\\', ' ']).trim_end_matches("Bearer").trim_end();
        let name = lead.strip_suffix(['=', ':']).map(|rest| rest.trim_end_matches(['"', '\'', '\\', ' ']));
        name.and_then(|name| name.rsplit(['?', '&', '"', '\'', ' ', '{', ',']).next()).is_some_and(|name| {
            names_secret(name.as_bytes()) || ["appid", "authorization"].contains(&&*name.to_ascii_lowercase())
        })
    };
    let is_in_authority = || {
        value
            .split_once("://")
            .and_then(|(_, rest)| rest.split('/').next()?.rsplit_once('@'))
            .is_some_and(|(login, _)| !unknown::is_known(login))
    };
    match option {
        any::HEADER | any::LOGIN => Place::Login,
        any::URL if is_in_authority() => Place::Login,
        _ if leads.any(is_named) => Place::Parameter,
        _ => Place::Other,
    }
}
