//! Secrets and logins that a command can use without seeing them.

pub(crate) mod files;
mod stripping;
pub(crate) mod unbrokered;

use std::fmt;

use heimdall_guard_core::{Decision, Finding, Host, HostPattern, Subject};
use serde::{Deserialize, Serialize};

pub(crate) use self::stripping::without_logins;
use crate::ID;
use crate::memory::digest;

/// The rule that asks before a command first uses a login or a secret.
pub const LOGIN_RULE: &str = "sandbox.login";
/// The rule that asks before a command is shown a login that cannot be used unseen.
pub const REAL_LOGIN_RULE: &str = "sandbox.real-login";

/// As a loan's program, it stands for git's transports.
pub(crate) const GIT: &str = "git";
const STAND_IN_PREFIX: &str = "heimdall-stand-in-";
pub(crate) const HTTPS_PORT: u16 = 443;
const KNOWN_SERVICES: [(&str, &str); 4] =
    [("github.com", "GitHub"), ("gitlab.com", "GitLab"), ("registry.npmjs.org", "npm"), ("upload.pypi.org", "PyPI")];

/// A stand-in, and the terms on which the real thing takes its place.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Loan {
    pub(crate) login: Login,
    pub(crate) stand_in: String,
    pub(crate) real: Real,
    /// One without a port is at that of HTTPS.
    pub(crate) owners: Vec<HostPattern>,
    /// The person's own settings send it without TLS.
    pub(crate) is_plain: bool,
    /// Its programs are shown no stand-in, and it goes with each request of theirs that has no other login.
    pub(crate) is_implied: bool,
    pub(crate) borrowers: Borrowers,
    /// Besides those that are named after a login.
    pub(crate) headers: Vec<String>,
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) enum Real {
    /// It takes the place of the stand-in.
    Text(String),
    /// It takes the place of the whole header in which the stand-in is.
    Header(String),
    /// As `Text`, once this program has printed it outside the sandbox.
    PrintedBy(Vec<String>),
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Borrowers {
    All,
    /// These programs, as the person installed them.
    Programs(Vec<String>),
    /// The same, to publish. Any program of such a name may download, which any script could have the person's copy do.
    PackageManagers(Vec<String>),
}

/// What a request does.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Purpose {
    Read,
    /// It is a part of `git push`.
    Push,
    Other,
}

/// What the person is asked for.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) enum Login {
    /// Theirs at this host, whichever program uses it.
    At(String),
    Signing,
    Secret {
        name: String,
        /// In words.
        owners: String,
        /// The config has said yes already.
        is_configured: bool,
    },
}

impl fmt::Debug for Loan {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.debug_struct("Loan").field("login", &self.login).finish_non_exhaustive()
    }
}

impl Loan {
    /// Of the person's login at `host`. The stand-in is no secret, and `source` only tells it from others.
    pub(crate) fn of_login(source: &str, host: &Host, real: Real, borrowers: Borrowers) -> Self {
        Self {
            login: Login::At(host.name.clone()),
            stand_in: format!("{STAND_IN_PREFIX}{}", digest(&[source.as_bytes(), host.to_string().as_bytes()])),
            real,
            owners: vec![host.clone().into()],
            is_plain: false,
            is_implied: false,
            borrowers,
            headers: Vec::new(),
        }
    }

    pub(crate) fn is_for_port(&self, port: u16) -> bool {
        self.owners.iter().any(|owner| owner.port().unwrap_or(HTTPS_PORT) == port)
    }

    pub(crate) fn is_owned_by(&self, host: &Host) -> bool {
        let is_owner = |owner: &HostPattern| host.port == owner.port().or(Some(HTTPS_PORT)) && owner.matches_name(host);
        self.owners.iter().any(is_owner)
    }
}

impl Borrowers {
    pub(crate) fn programs(names: &str) -> Self {
        Self::Programs(names.split(' ').map(String::from).collect())
    }

    pub(crate) fn package_managers(names: &str) -> Self {
        Self::PackageManagers(names.split(' ').map(String::from).collect())
    }

    pub(crate) fn include(&self, program: &str) -> bool {
        match self {
            Self::All => true,
            Self::Programs(names) | Self::PackageManagers(names) => names.iter().any(|name| name == program),
        }
    }
}

impl fmt::Display for Login {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::At(host) => match KNOWN_SERVICES.iter().find(|(known, _)| known == host) {
                Some((_, service)) => write!(out, "your {service} login"),
                None => write!(out, "your login for {host}"),
            },
            Self::Signing => out.write_str("your signing key"),
            Self::Secret { name, owners, .. } => write!(out, "{name} with {owners}"),
        }
    }
}

impl Login {
    pub(crate) fn finding(&self) -> Finding {
        let (subject, terms) = match self {
            Self::At(host) => {
                (host.clone(), "They never see it. It is lent to git, to the host's own CLI and to package managers.")
            }
            Self::Signing => ("signing".into(), "They never see it, and only git can sign with it."),
            Self::Secret { name, owners, .. } => (
                format!("${name} {owners}"),
                "They see only a stand-in, but any program can then do there what the secret allows.",
            ),
        };
        let reason = format!("Let commands in this project use {self}? {terms}");
        let mut finding = Finding::new(ID, LOGIN_RULE, Decision::Confirm, reason, "Go on with what needs no login.");
        finding.effect = format!("use {self}");
        finding.subject = Subject::Login(subject);
        finding
    }
}
