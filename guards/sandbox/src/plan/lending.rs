//! The secrets and logins that one command can borrow, and what it needs in order to.

use heimdall_guard_core::secret_name::{owning_hosts, url_password};
use heimdall_guard_core::{Host, Node, StoodIn, World, path};
use percent_encoding::percent_decode_str;

use super::{Mount, MountKind, Plan, programs, protected_git_folder};
use crate::lending::{Borrowers, Loan, Login, Real, files};
use crate::{Config, Mode, Origin, Rule, tls};

/// A shorter secret would be found in answers by chance.
const SHORTEST_SECRET: usize = 6;
/// In the sandbox's own folder.
pub(crate) const REAL_SSH: &str = "real/bin/ssh";
pub(crate) const CREDENTIAL_HELPER: &str = "git-credential-heimdall";
/// Each value of git's `gpg.format`, and its usual program.
pub(crate) const SIGNERS: [(&str, &str); 3] = [("openpgp", "gpg"), ("ssh", "ssh-keygen"), ("x509", "gpgsm")];

impl Plan {
    /// What the config has a rule of its own for is left as that says.
    pub(crate) fn is_left_to_config(&self, real: &str) -> bool {
        // One program's own, such as `~/.config/gh`, and not the home folder.
        let is_its_folder = |rule: &Rule| Some(rule.path.as_str()) == path::parent(real) && rule.path.contains("/.");
        self.policy.rule_for(real).is_some_and(|rule| {
            rule.origin == Origin::Config && (rule.mode == Mode::Deny || rule.path == real || is_its_folder(rule))
        })
    }

    pub(super) fn add_loans(&mut self, config: &Config, world: &World) {
        if !tls::IS_BUILT {
            return;
        }
        let variables = self.confinement.variable_secrets.iter();
        let variables = variables.filter(|secret| self.stand_in_variables.contains(&secret.name));
        self.loans =
            variables.filter_map(|secret| loan_in_address(secret).or_else(|| loan_of(secret, config))).collect();
        for lent in files::read_all(world, &self.confinement) {
            // A command could have named its own host in a file that it can write.
            let is_persons = |file: &str| !self.is_left_to_config(file) && self.mode(file) != Mode::Write;
            if !lent.files.iter().all(|(file, _)| is_persons(&world.resolve(file))) {
                continue;
            }
            for (file, text) in lent.files {
                let real = world.resolve(&file);
                self.policy.alias(&file, &real);
                self.policy.rules.push(Rule { content: Some(text), ..Rule::new(real, Mode::Read, Origin::Secret) });
            }
            self.loans.extend(lent.loans);
        }
    }

    /// With those of the dotenv files, which may change while a command runs.
    pub(crate) fn all_loans(&self, config: &Config) -> Vec<Loan> {
        let in_files = self.masks.iter().flat_map(|mask| &mask.secrets).filter_map(|secret| loan_of(secret, config));
        self.loans.iter().cloned().chain(in_files.filter(|_| tls::IS_BUILT)).collect()
    }

    pub(super) fn add_errands(&mut self, world: &World) {
        let Ok(helper) = std::env::current_exe().map(path::from_system) else { return };
        let is_hidden = |plan: &Self, place: &str| {
            let real = world.resolve(place);
            plan.mode(&real) == Mode::Deny && !plan.is_left_to_config(&real) && world.node(&real) != Node::Missing
        };
        let agent = world.variable("SSH_AUTH_SOCK").map(|socket| world.resolve(socket));
        let has_ssh_keys = match agent {
            Some(agent) if self.is_left_to_config(&agent) => false,
            Some(_) => !self.is_left_to_config(&world.resolve("~/.ssh")),
            None => is_hidden(self, "~/.ssh"),
        };
        let search_path = world.variable("PATH").unwrap_or_default();
        let ssh = has_ssh_keys.then(|| programs("ssh", search_path).next()).flatten();
        if let Some(ssh) = ssh.filter(|ssh| self.mode(ssh) == Mode::Read && path::name(ssh) == "ssh") {
            // Settings and programs name `ssh` in many ways, which all end here.
            self.show(&ssh, path::join(self.own_folder(), REAL_SSH));
            // It may look for its libraries beside its own folder.
            let libraries = MountKind::Link(path::normalize(&format!("{ssh}/../../lib")).into());
            self.mounts.push(Mount { path: path::join(self.own_folder(), "real/lib"), kind: libraries });
            self.show(&helper, ssh);
            self.errands.push("ssh".into());
        }

        let settings = world.git_settings(protected_git_folder(world).as_deref());
        let setting = |wanted: &str| settings.iter().rfind(|(key, _)| key == wanted).map(|(_, value)| value.as_str());
        let chosen = setting("gpg.format");
        let has_gpg_keys = is_hidden(self, world.variable("GNUPGHOME").unwrap_or("~/.gnupg"));
        for (format, program) in SIGNERS {
            let is_used = if format == "openpgp" { has_gpg_keys } else { chosen == Some(format) };
            if is_used {
                self.add_errand(&helper, program, &format!("gpg.{format}.program"));
            }
        }
        if let Some(signers) = setting("gpg.ssh.allowedsignersfile").map(|file| world.resolve(file))
            && path::name(&signers).contains("signers")
            && is_hidden(self, &signers)
        {
            self.add_own_file("allowed_signers", world.read(&signers).unwrap_or_default());
            self.set_for_git("gpg.ssh.allowedSignersFile", &path::join(self.own_folder(), "allowed_signers"));
        }
        let is_helper = |(key, value): &(String, String)| {
            key.starts_with("credential.") && key.ends_with(".helper") && !value.is_empty()
        };
        if tls::IS_BUILT
            && settings.iter().any(is_helper)
            && !self.is_left_to_config(&world.resolve("~/.git-credentials"))
        {
            self.set_for_git("credential.helper", "");
            self.add_errand(&helper, CREDENTIAL_HELPER, "credential.helper");
        }
        if !self.errands.is_empty() {
            // Cargo's own git could use neither.
            self.environment.entry("CARGO_NET_GIT_FETCH_WITH_CLI".into()).or_insert_with(|| "true".into());
        }
    }

    fn add_errand(&mut self, helper: &str, program: &str, key: &str) {
        let inside = path::join(self.own_folder(), program);
        self.set_for_git(key, &inside);
        self.show(helper, inside);
        self.errands.push(program.into());
    }

    pub(crate) fn shows_program_at(&self, real: &str) -> bool {
        let mut own_files = self.mounts.iter().rev().filter(|mount| matches!(mount.kind, MountKind::Shown(_)));
        !self.errands.is_empty() && own_files.any(|mount| mount.path == real)
    }

    fn show(&mut self, source: &str, path: String) {
        self.mounts.push(Mount { path, kind: MountKind::Shown(source.into()) });
    }
}

fn loan_of(secret: &StoodIn, config: &Config) -> Option<Loan> {
    let configured = config.secrets.get(&secret.name);
    let known = || owning_hosts(&secret.name).filter_map(|host| host.parse().ok()).collect();
    let owners: Vec<_> = configured.map_or_else(known, |entry| entry.hosts.clone());
    let named = match configured {
        Some(_) => owners.iter().map(ToString::to_string).collect::<Vec<_>>().join(", "),
        None => owners.first()?.to_string(),
    };
    let loan = Loan {
        login: Login::Secret { name: secret.name.clone(), owners: named, is_configured: configured.is_some() },
        stand_in: secret.stand_in.clone(),
        real: Real::Text(secret.real.clone()),
        owners,
        is_plain: false,
        is_implied: false,
        borrowers: Borrowers::All,
        headers: configured.iter().flat_map(|entry| &entry.headers).map(|name| name.to_ascii_lowercase()).collect(),
    };
    (secret.real.len() >= SHORTEST_SECRET && secret.real != secret.stand_in).then_some(loan)
}

/// The password in a variable such as `PIP_INDEX_URL` belongs to the host beside it.
fn loan_in_address(secret: &StoodIn) -> Option<Loan> {
    let host = Host::in_address(&secret.real).filter(|_| secret.real.starts_with("https://"))?;
    let password = |address| Some(percent_decode_str(url_password(address)?).decode_utf8().ok()?.into_owned());
    let (real, stand_in) = (password(&secret.real)?, password(&secret.stand_in)?);
    (real.len() >= SHORTEST_SECRET && real != stand_in).then(|| Loan {
        login: Login::Secret { name: secret.name.clone(), owners: host.to_string(), is_configured: false },
        stand_in,
        ..Loan::of_login("", &host, Real::Text(real), Borrowers::All)
    })
}
