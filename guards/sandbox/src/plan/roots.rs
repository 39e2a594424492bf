//! Has programs trust the command's own certificate authority, beside all that they trusted before.

use std::sync::Arc;

use heimdall_guard_core::{World, path};

use super::Plan;
use crate::lending::files::settings;
use crate::lending::{GIT, Loan};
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
    ("GIT_SSL_CAINFO", "git"),
    (ADDS_TO_ROOTS, "npm"),
    ("PIP_CERT", "pip"),
    ("REQUESTS_CA_BUNDLE", "pip"),
    ("CARGO_HTTP_CAINFO", "cargo"),
    ("CURL_CA_BUNDLE", ""),
    ("DENO_CERT", ""),
    ("AWS_CA_BUNDLE", ""),
    ("NIX_SSL_CERT_FILE", ""),
    ("HTTPLIB2_CA_CERTS", ""),
    ("GRPC_DEFAULT_SSL_ROOTS_FILE_PATH", ""),
];
/// The others replace them.
const ADDS_TO_ROOTS: &str = "NODE_EXTRA_CA_CERTS";
/// Settings that name such a file, which those variables would outrank.
const SETTINGS: [(&str, &str); 5] = [
    ("~/.npmrc", "cafile"),
    ("~/.config/pip/pip.conf", "cert"),
    ("~/.pip/pip.conf", "cert"),
    ("/etc/pip.conf", "cert"),
    ("~/.cargo/config.toml", "cainfo"),
];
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
        let loans = self.all_loans(config);
        if loans.is_empty() && !self.errands.has_credential_helper {
            return Ok(());
        }
        let read =
            |file: &str| std::fs::read(path::to_system(file)).map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
        let system = SYSTEM_BUNDLES.into_iter().find_map(|file| Some((world.resolve(file), read(file).ok()?)));
        let (system_file, system) = system.unwrap_or_default();
        let (mut files, has_cafile) = persons_bundles(world);
        let is_node_given_system = world.variable(ADDS_TO_ROOTS).is_some_and(|file| world.resolve(file) == system_file);
        files.retain(|file| *file != system_file);
        let persons: String =
            files.iter().filter_map(|file| read(file).ok()).map(|text| certificates_in(&text)).collect();

        let authority = Authority::new()?;
        let added = [persons.as_str(), &authority.certificate].concat();
        let all = self.add_own_file("roots.pem", [system.as_str(), "\n", &added].concat());
        // Node reads its file slowly, and has the usual roots built in.
        let for_node = if is_node_given_system { all.clone() } else { self.add_own_file("added-roots.pem", added) };
        let is_borrower = |program: &str| {
            (program == GIT && self.errands.has_credential_helper)
                || loans.iter().any(|loan: &Loan| loan.borrowers.include(program))
        };
        let needed = VARIABLES.into_iter().filter(|(_, programs)| programs.split(' ').any(is_borrower));
        let needed: Vec<_> = needed.map(|(name, _)| name).chain(has_cafile.then_some("npm_config_cafile")).collect();
        for name in needed.into_iter().filter(|name| !config.env.set.contains_key(*name)) {
            self.environment.insert(name.into(), if name == ADDS_TO_ROOTS { for_node.clone() } else { all.clone() });
        }
        let folder = world.variable("SSL_CERT_DIR").into_iter().flat_map(|folders| folders.split(':'));
        let mut sources = files.into_iter().chain(folder.map(|folder| world.resolve(folder)));
        let are_roots_writable = sources.any(|file| self.mode(&file) == Mode::Write);
        self.trust = Some(Arc::new(Trust { authority, roots: [system, persons].join("\n"), are_roots_writable }));
        Ok(())
    }
}

/// Their real paths, and whether npm's settings name one.
fn persons_bundles(world: &World) -> (Vec<String>, bool) {
    let mut files: Vec<String> =
        VARIABLES.iter().filter_map(|(name, _)| world.variable(name)).map(String::from).collect();
    let mut has_cafile = false;
    for (file, key) in SETTINGS {
        let text = world.read(&world.absolute(file, "/")).unwrap_or_default();
        for setting in settings(&text).iter().filter(|setting| setting.key == key) {
            files.push(setting.value.into());
            has_cafile |= key == "cafile";
        }
    }
    let of_git = world.git_settings(world.shared_git_folder(world.workspace()).as_deref());
    files.extend(of_git.into_iter().filter(|(key, _)| key.ends_with(".sslcainfo")).map(|(_, file)| file));
    files.retain(|file| !file.is_empty());
    files.sort();
    files.dedup();
    let mut files: Vec<_> = files.iter().map(|file| world.resolve(file)).collect();
    files.dedup();
    (files, has_cafile)
}
