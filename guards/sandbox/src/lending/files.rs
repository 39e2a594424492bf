//! The files in which programs keep the person's logins, and how each reads with stand-ins.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use heimdall_guard_core::secret_name::owning_hosts;
use heimdall_guard_core::{Confinement, Host, World, path};
use percent_encoding::percent_decode_str;

use super::stripping::without_users;
use super::{Borrowers, HTTPS_PORT, Loan, Real, without_logins};

const FOR_NPM: &str = "npm npx pnpm pnpx yarn bun bunx corepack";
const FOR_PYTHON: &str = "pip pipx pipenv uv uvx poetry pdm hatch twine";
const GITHUB: &str = "github.com";

type Format = fn(&mut Reading<'_>) -> String;

/// Each file's folder, as the variable that moves it and its usual path, and then its name and its format.
const FILES: [(&str, &str, &str, Format); 10] = [
    ("GH_CONFIG_DIR", "~/.config/gh", "hosts.yml", gh),
    ("GLAB_CONFIG_DIR", "~/.config/glab-cli", "config.yml", glab),
    ("", "~", ".npmrc", npm),
    ("", "~", ".pypirc", twine),
    ("", "~", ".netrc", netrc),
    ("", "~/.pip", "pip.conf", python_indexes),
    ("", "~/.config/pip", "pip.conf", python_indexes),
    ("", "~/.config/uv", "uv.toml", python_indexes),
    ("CARGO_HOME", "~/.cargo", "credentials.toml", cargo),
    ("CARGO_HOME", "~/.cargo", "credentials", cargo),
];

/// One file of logins.
pub(crate) struct Lent {
    /// Its path and those of the files that go with it, each with what commands read there.
    pub(crate) files: Vec<(String, String)>,
    pub(crate) loans: Vec<Loan>,
}

struct Reading<'r> {
    file: &'r str,
    text: &'r str,
    world: &'r World,
    confinement: &'r Confinement,
    lent: Lent,
}

/// Those that hold a login.
pub(crate) fn read_all(world: &World, confinement: &Confinement) -> Vec<Lent> {
    let read = |(variable, usual, name, format): (&str, &str, &str, Format)| {
        let moved = |variable| world.variable(variable).filter(|folder| folder.starts_with('/'));
        let in_settings = || Some(path::join(moved("XDG_CONFIG_HOME")?, usual.strip_prefix("~/.config/")?));
        let folder = moved(variable).map(String::from).or_else(in_settings).unwrap_or_else(|| usual.into());
        let file = world.absolute(&path::join(&folder, name), "/");
        let text = world.read(&file).ok()?.replace("\r\n", "\n").replace('\r', "\n");
        let lent = Lent { files: Vec::new(), loans: Vec::new() };
        let mut reading = Reading { file: &file, text: &text, world, confinement, lent };
        let shown = format(&mut reading);
        let mut lent = reading.lent;
        lent.files.insert(0, (file, shown));
        (!lent.loans.is_empty()).then_some(lent)
    };
    FILES.into_iter().filter_map(read).collect()
}

impl Reading<'_> {
    /// People comment old tokens out.
    fn stripped(&self) -> String {
        let lines = self.text.lines().filter(|line| !line.trim_start().starts_with(['#', ';']));
        without_logins(self.file, &lines.flat_map(|line| [line, "\n"]).collect::<String>())
    }

    fn beside(&self, name: &str) -> String {
        path::join(path::parent(self.file).unwrap_or("/"), name)
    }

    /// Returns the stand-in, or `None` if `address` names no host.
    fn lend(&mut self, address: &str, real: Real, borrowers: Borrowers) -> Option<String> {
        let source = format!("{} {}", self.file, self.lent.loans.len());
        let loan = Loan::of_login(&source, &Host::in_address(address)?, real, borrowers);
        let stand_in = loan.stand_in.clone();
        self.lent.loans.push(Loan { is_plain: address.starts_with("http://"), ..loan });
        Some(stand_in)
    }

    fn add_owners<'h>(&mut self, hosts: impl IntoIterator<Item = &'h str>) {
        if let Some(loan) = self.lent.loans.last_mut() {
            loan.owners.extend(hosts.into_iter().filter_map(|host| host.parse().ok()));
        }
    }

    /// npm reads `${NAME}` from the environment.
    fn expanded<'v>(&'v self, value: &'v str) -> Option<&'v str> {
        let Some(name) = value.strip_prefix("${").and_then(|name| name.strip_suffix('}')) else { return Some(value) };
        match self.confinement.variable_secrets.iter().find(|secret| secret.name == name) {
            Some(secret) => Some(&secret.real),
            None => self.world.variable(name).filter(|value| heimdall_guard_core::unknown::is_known(value)),
        }
    }
}

/// One line of an INI or a simple TOML file.
pub(crate) struct Setting<'t> {
    section: &'t str,
    pub(crate) key: &'t str,
    pub(crate) value: &'t str,
}

pub(crate) fn settings(text: &str) -> Vec<Setting<'_>> {
    let (mut section, mut settings) = ("", Vec::new());
    for line in text.lines().map(str::trim).filter(|line| !line.starts_with(['#', ';'])) {
        if let Some((name, _)) = line.strip_prefix('[').and_then(|rest| rest.split_once(']')) {
            section = name.trim();
        } else if let Some((key, value)) =
            line.split_once(": ").filter(|(key, _)| !key.contains('=')).or(line.split_once('='))
        {
            settings.push(Setting { section, key: key.trim(), value: unquoted(value.trim()) });
        }
    }
    settings
}

fn unquoted(value: &str) -> &str {
    let within = |quote| Some(value.strip_prefix(quote)?.split_once(quote)?.0);
    within('"').or_else(|| within('\'')).unwrap_or(value)
}

fn value_of<'t>(settings: &[Setting<'t>], section: &str, key: &str) -> Option<&'t str> {
    settings.iter().rfind(|setting| setting.section == section && setting.key == key).map(|setting| setting.value)
}

pub(crate) fn basic(user: &str, password: &str) -> String {
    format!("Basic {}", STANDARD.encode(format!("{user}:{password}")))
}

fn indentation(line: &str) -> usize {
    line.len() - line.trim_start().len()
}

/// Each host at the given depth of a YAML file, with its line and the lines beneath it.
fn yaml_hosts(text: &str, depth: usize) -> Vec<(&str, &str, Vec<&str>)> {
    let lines: Vec<_> = text.lines().filter(|line| !line.trim().is_empty() && !line.trim().starts_with('#')).collect();
    let blocks = lines.chunk_by(|_, next| indentation(next) > depth).filter_map(<[&str]>::split_first);
    let hosts = blocks.filter(|(line, beneath)| indentation(line) == depth && !beneath.is_empty());
    let named = hosts.filter_map(|(line, beneath)| Some((line.trim().strip_suffix(':')?, *line, beneath.to_vec())));
    named.map(|(host, line, beneath)| (unquoted(host), line, beneath)).collect()
}

fn with_line_beneath(text: &str, above: &str, sibling: &str, new: &str) -> String {
    let extended = |line: &str| match line == above {
        true => format!("{line}\n{}{new}\n", " ".repeat(indentation(sibling))),
        false => format!("{line}\n"),
    };
    text.lines().map(extended).collect()
}

/// The token may be in a keyring, so gh itself is asked for it.
fn gh(reading: &mut Reading<'_>) -> String {
    let mut shown = reading.stripped();
    for (host, line, beneath) in yaml_hosts(reading.text, 0) {
        let real = Real::PrintedBy(["gh", "auth", "token", "--hostname", host].map(String::from).into());
        let Some(stand_in) = reading.lend(host, real, Borrowers::programs("gh git")) else { continue };
        match host {
            GITHUB => reading.add_owners(owning_hosts("github")),
            _ => reading.add_owners([format!("api.{host}").as_str(), &format!("uploads.{host}")]),
        }
        shown = with_line_beneath(&shown, line, beneath.first().unwrap_or(&""), &format!("oauth_token: {stand_in}"));
    }
    let config = reading.beside("config.yml");
    let mut kept = without_logins(&config, &reading.world.read(&config).unwrap_or_default());
    // Without it, gh would try to rewrite its files.
    if !kept.lines().any(|line| line.starts_with("version:")) {
        kept += "\nversion: \"1\"\n";
    }
    reading.lent.files.push((config, kept));
    shown
}

fn glab(reading: &mut Reading<'_>) -> String {
    let stripped = reading.stripped();
    let kept = stripped.split_inclusive('\n').filter(|line| !line.trim_start().starts_with("use_keyring:"));
    let mut shown: String = kept.collect();
    let mut after_heading = reading.text.lines().skip_while(|line| line.trim_end() != "hosts:").skip(1);
    let depth = after_heading.find(|line| line.trim_end().ends_with(':')).map_or(0, indentation);
    for (host, line, beneath) in yaml_hosts(reading.text, depth) {
        let value = |key: &str| {
            let value = beneath.iter().find_map(|line| line.trim().strip_prefix(key)?.strip_prefix(':'))?;
            Some(unquoted(value.trim().trim_start_matches("!!null").trim())).filter(|value| !value.is_empty())
        };
        if value("token").is_none() && value("use_keyring") != Some("true") {
            continue;
        }
        let real = Real::PrintedBy(["glab", "config", "get", "token", "--host", host].map(String::from).into());
        let Some(stand_in) = reading.lend(host, real, Borrowers::programs("glab git")) else { continue };
        reading.add_owners(value("api_host"));
        shown = with_line_beneath(&shown, line, beneath.first().unwrap_or(&""), &format!("token: {stand_in}"));
    }
    let aliases = reading.beside("aliases.yml");
    reading
        .lent
        .files
        .push((aliases.clone(), without_logins(&aliases, &reading.world.read(&aliases).unwrap_or_default())));
    shown
}

fn npm(reading: &mut Reading<'_>) -> String {
    let (all, mut shown) = (settings(reading.text), reading.stripped());
    for Setting { key, value, .. } in &all {
        let Some((scope, kind)) = key.rsplit_once(':').filter(|_| key.starts_with("//")) else { continue };
        let Some(value) = reading.expanded(value) else { continue };
        let header = match (kind, value_of(&all, "", &format!("{scope}:username"))) {
            ("_authToken", _) => format!("Bearer {value}"),
            ("_auth", _) => format!("Basic {value}"),
            ("_password", Some(user)) if let Ok(password) = STANDARD.decode(value) => {
                basic(user, &String::from_utf8_lossy(&password))
            }
            _ => continue,
        };
        let place = scope.trim_start_matches('/').split('/').next().unwrap_or_default();
        let is_plain = all
            .iter()
            .any(|other| other.key.ends_with("registry") && other.value.split('/').take(3).eq(["http:", "", place]));
        let address = format!("{}:{scope}", if is_plain { "http" } else { "https" });
        if let Some(stand_in) = reading.lend(&address, Real::Header(header), Borrowers::package_managers(FOR_NPM)) {
            shown += &format!("{scope}:_authToken={stand_in}\n");
        }
    }
    shown
}

fn twine(reading: &mut Reading<'_>) -> String {
    let (all, mut shown) = (settings(reading.text), reading.stripped());
    for Setting { section, value, .. } in all.iter().filter(|setting| setting.key == "password") {
        let usual = if *section == "testpypi" { "https://test.pypi.org" } else { "https://upload.pypi.org" };
        let address = value_of(&all, section, "repository").unwrap_or(usual);
        if let Some(stand_in) =
            reading.lend(address, Real::Text((*value).into()), Borrowers::package_managers(FOR_PYTHON))
        {
            shown = with_line_beneath(&shown, &format!("[{section}]"), "", &format!("password = {stand_in}"));
        }
    }
    shown
}

/// It reads as empty, since libraries would send a stand-in from it with the requests of every script.
fn netrc(reading: &mut Reading<'_>) -> String {
    let lines = reading.text.lines().filter(|line| !line.trim_start().starts_with('#'));
    let words: Vec<_> = lines.flat_map(str::split_whitespace).collect();
    for entry in words.chunk_by(|_, next| !matches!(*next, "machine" | "default" | "macdef")) {
        let value = |key| entry.as_chunks().0.iter().find(|[name, _]| *name == key).map(|[_, value]| unquoted(value));
        let (Some(machine), Some(password)) = (value("machine"), value("password")) else { continue };
        let real = Real::Header(basic(value("login").unwrap_or_default(), password));
        // All of a person's code can be read there, and no package is needed from there.
        let is_a_forge = ["github", "gitlab"].into_iter().flat_map(owning_hosts).any(|host| host == machine);
        let borrowers = if is_a_forge {
            Borrowers::programs("git")
        } else {
            Borrowers::package_managers(&format!("git go {FOR_PYTHON}"))
        };
        reading.lend(machine, real, borrowers);
    }
    reading.lent.loans.iter_mut().for_each(|loan| loan.is_implied = true);
    String::new()
}

/// Their logins are part of their addresses.
fn python_indexes(reading: &mut Reading<'_>) -> String {
    let mut shown = reading.stripped();
    for address in
        reading.text.split([' ', '\t', '\r', '\n', '"', '\'']).filter_map(|word| word.get(word.find("http")?..))
    {
        let Some((scheme, rest)) = address.split_once("://") else { continue };
        let Some((login, _)) = rest.split('/').next().and_then(|authority| authority.rsplit_once('@')) else {
            continue;
        };
        let (user, password) = login.split_once(':').unwrap_or((login, ""));
        let [user, password] = [user, password].map(|part| percent_decode_str(part).decode_utf8_lossy());
        let (real, bare) = (Real::Header(basic(&user, &password)), without_users(address));
        if let Some(stand_in) = reading.lend(&bare, real, Borrowers::package_managers(FOR_PYTHON)) {
            shown = shown.replacen(
                &bare,
                &bare.replacen(&format!("{scheme}://"), &format!("{scheme}://heimdall:{stand_in}@"), 1),
                1,
            );
        }
    }
    shown
}

fn cargo(reading: &mut Reading<'_>) -> String {
    let config = ["config.toml", "config"].iter().find_map(|name| reading.world.read(&reading.beside(name)).ok());
    let (config, mut shown) = (config.unwrap_or_default(), String::new());
    for Setting { section, value, .. } in settings(reading.text).iter().filter(|setting| setting.key == "token") {
        let name = section.strip_prefix("registries.").unwrap_or_default();
        let variable = format!("CARGO_REGISTRIES_{}_INDEX", name.to_ascii_uppercase().replace('-', "_"));
        let index = reading.world.variable(&variable).or_else(|| value_of(&settings(&config), section, "index"));
        let Some(index) = index.or((*section == "registry").then_some("https://crates.io")) else { continue };
        let (address, real) = (index.trim_start_matches("sparse+"), Real::Text((*value).into()));
        if let Some(stand_in) = reading.lend(address, real, Borrowers::package_managers("cargo")) {
            shown += &format!("[{section}]\ntoken = \"{stand_in}\"\n");
        }
    }
    shown
}

/// Anyone may read most of what it has, though npm sends its login along.
pub(crate) fn is_public_registry(host: &Host) -> bool {
    host.port == Some(HTTPS_PORT) && owning_hosts("npm").any(|known| known == host.name)
}
