//! Has programs trust the command's own certificate authority, beside all that they trusted before.

use std::collections::BTreeSet;
use std::sync::Arc;

use heimdall_guard_core::{Host, World, path};

use super::lending::CREDENTIAL_HELPER;
use super::{Mount, MountKind, Plan, programs, protected_git_folder};
use crate::lending::GIT;
use crate::lending::files::settings;
use crate::proxy::Proxies;
use crate::tls::Authority;
use crate::{Config, Mode};

/// The first that exists is the system's.
const SYSTEM_BUNDLES: [&str; 5] = [
    "/etc/ssl/certs/ca-certificates.crt",
    "/etc/pki/tls/certs/ca-bundle.crt",
    "/etc/ssl/ca-bundle.pem",
    "/etc/ssl/cert.pem",
    "/etc/ssl/certs/ca-bundle.crt",
];
/// Each variable that names a file of roots, and the programs with logins that need it.
const VARIABLES: [(&str, &str); 12] = [
    ("SSL_CERT_FILE", "gh glab go uv"),
    (FOR_GIT, GIT),
    (ADDS_TO_ROOTS, "npm"),
    ("PIP_CERT", "pip"),
    ("REQUESTS_CA_BUNDLE", "pip"),
    ("CARGO_HTTP_CAINFO", "cargo"),
    (FOR_CURL, ""),
    ("DENO_CERT", ""),
    ("AWS_CA_BUNDLE", ""),
    ("NIX_SSL_CERT_FILE", ""),
    ("HTTPLIB2_CA_CERTS", ""),
    ("GRPC_DEFAULT_SSL_ROOTS_FILE_PATH", ""),
];
/// The others replace them.
const ADDS_TO_ROOTS: &str = "NODE_EXTRA_CA_CERTS";
// These would outrank a command's own choice, so they are set only where the system's file is not read.
const FOR_GIT: &str = "GIT_SSL_CAINFO";
const FOR_CURL: &str = "CURL_CA_BUNDLE";
/// Besides git's, these can name roots and proxies.
const SETTINGS: [&str; 5] =
    ["~/.npmrc", "~/.config/pip/pip.conf", "~/.pip/pip.conf", "/etc/pip.conf", "~/.cargo/config.toml"];
const NAMING_ROOTS: [&str; 4] = ["cafile", "cert", "cainfo", "sslcainfo"];
const NAMING_PROXIES: [&str; 2] = ["proxy", "https-proxy"];
const BEGIN: &str = "-----BEGIN CERTIFICATE-----";
const END: &str = "-----END CERTIFICATE-----";

/// What the broker needs in order to end TLS.
#[derive(Clone, serde::Serialize, serde::Deserialize)]
pub(crate) struct Trust {
    pub(crate) authority: Authority,
    /// The certificates that a real host is checked against, as PEM.
    pub(crate) roots: String,
    /// Whether a command could have added one of its own to those.
    pub(crate) are_roots_writable: bool,
    /// The person's, through which a program may ask for an owner.
    pub(crate) proxies: Vec<Host>,
}

impl std::fmt::Debug for Trust {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.write_str("Trust")
    }
}

/// Such a file may hold a private key too.
fn certificates_in(text: &str) -> String {
    let blocks = text.split(BEGIN).skip(1).filter_map(|block| block.split_once(END));
    blocks.flat_map(|(body, _)| [BEGIN, body, END, "\n"]).collect()
}

impl Plan {
    pub(super) fn add_authority(&mut self, config: &Config, world: &World) -> std::io::Result<()> {
        let (loans, has_helper) =
            (self.all_loans(config), self.errands.iter().any(|errand| errand == CREDENTIAL_HELPER));
        if loans.is_empty() && !has_helper {
            return Ok(());
        }
        let read =
            |file: &str| std::fs::read(path::to_system(file)).map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
        let system = SYSTEM_BUNDLES.into_iter().find_map(|file| Some((world.resolve(file), read(file).ok()?)));
        let (system_file, system) = system.unwrap_or_default();
        let settings = persons_settings(world);
        let values = |keys: &'static [&str]| {
            settings.iter().filter(|(key, _)| keys.contains(&key.as_str())).map(|(_, value)| value.as_str())
        };
        let named = VARIABLES.iter().filter_map(|(name, _)| world.variable(name)).chain(values(&NAMING_ROOTS));
        let named: BTreeSet<_> = named.filter(|file| !file.is_empty()).collect();
        let files: BTreeSet<_> =
            named.into_iter().map(|file| world.resolve(file)).filter(|file| *file != system_file).collect();
        let persons: String =
            files.iter().filter_map(|file| read(file).ok()).map(|text| certificates_in(&text)).collect();

        let authority = Authority::new()?;
        let added = [persons.as_str(), &authority.certificate].concat();
        let can_cover = self.mode(&system_file) == Mode::Read && !self.is_left_to_config(&system_file);
        let all = if can_cover { system_file.clone() } else { path::join(self.own_folder(), "roots.pem") };
        self.mounts
            .push(Mount { path: all.clone(), kind: MountKind::StandIn([system.as_str(), "\n", &added].concat()) });

        let is_borrower =
            |program: &str| (program == GIT && has_helper) || loans.iter().any(|loan| loan.borrowers.include(program));
        let is_systems_git = || {
            programs(GIT, world.variable("PATH").unwrap_or_default())
                .next()
                .is_some_and(|git| path::covers("/usr", &git))
        };
        let reads_system_file = |name: &str| match name {
            _ if world.variable(name).is_some() => false,
            FOR_GIT => can_cover && values(&["sslcainfo"]).next().is_none() && is_systems_git(),
            name => name == FOR_CURL,
        };
        let needed = VARIABLES
            .into_iter()
            .filter(|(name, programs)| programs.split(' ').any(is_borrower) && !reads_system_file(name));
        let needed = needed.map(|(name, _)| name).chain(values(&["cafile"]).next().map(|_| "npm_config_cafile"));
        for name in needed.filter(|name| !config.env.set.contains_key(*name)) {
            // Node reads its file slowly, and has the usual roots built in.
            let is_only_added =
                name == ADDS_TO_ROOTS && world.variable(name).is_none_or(|file| world.resolve(file) != system_file);
            let file = if is_only_added { self.add_own_file("added-roots.pem", added.clone()) } else { all.clone() };
            self.environment.insert(name.into(), file);
        }

        let folders = world.variable("SSL_CERT_DIR").into_iter().flat_map(|folders| folders.split(':'));
        let mut sources = files.into_iter().chain(folders.map(|folder| world.resolve(folder)));
        let are_roots_writable = sources.any(|file| self.mode(&file) == Mode::Write);
        let mut proxies: Vec<_> = Proxies::of(world).all().map(|proxy| proxy.host.clone()).collect();
        proxies.extend(values(&NAMING_PROXIES).filter_map(Host::in_address));
        self.trust =
            Some(Arc::new(Trust { authority, roots: [system, persons].join("\n"), are_roots_writable, proxies }));
        Ok(())
    }
}

/// Each with the last part of its key.
fn persons_settings(world: &World) -> Vec<(String, String)> {
    let of_git = world
        .git_settings(protected_git_folder(world).as_deref())
        .into_iter()
        .filter(|(key, _)| key.starts_with("http."));
    let mut all: Vec<_> =
        of_git.map(|(key, value)| (key.rsplit('.').next().unwrap_or_default().to_owned(), value)).collect();
    for text in SETTINGS.iter().filter_map(|file| world.read(&world.absolute(file, "/")).ok()) {
        all.extend(settings(&text).iter().map(|setting| (setting.key.into(), setting.value.into())));
    }
    all
}
