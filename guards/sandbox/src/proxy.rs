//! The proxy through which the person's own programs reach the network.

use heimdall_guard_core::{Host, World};
use percent_encoding::percent_decode_str;
use serde::{Deserialize, Serialize};

use crate::lending::HTTPS_PORT;
use crate::lending::files::basic;

const HTTP_PORT: u16 = 80;
/// Each is also read in upper case.
pub(crate) const VARIABLES: [&str; 3] = ["https_proxy", "http_proxy", "all_proxy"];

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Proxies {
    for_https: Option<Proxy>,
    for_http: Option<Proxy>,
    /// The value of `no_proxy`.
    exempt: String,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Proxy {
    pub(crate) scheme: String,
    pub(crate) host: Host,
    /// The value of `Proxy-Authorization`.
    pub(crate) login: Option<String>,
}

impl Proxy {
    fn at(address: &str) -> Option<Self> {
        let (scheme, rest) = address.split_once("://").unwrap_or(("http", address));
        let login = rest.rsplit_once('@').map(|(login, _)| login.split_once(':').unwrap_or((login, "")));
        let decoded = |part| percent_decode_str(part).decode_utf8_lossy();
        Some(Self {
            scheme: scheme.to_ascii_lowercase(),
            host: Host::in_address(&format!("{scheme}://{rest}"))?,
            login: login.map(|(user, password)| basic(&decoded(user), &decoded(password))),
        })
    }
}

impl Proxies {
    pub(crate) fn of(world: &World) -> Self {
        let variable = |name: &str| {
            world
                .variable(name)
                .or_else(|| world.variable(&name.to_ascii_uppercase()))
                .filter(|value| !value.is_empty())
        };
        let [for_https, for_http, for_all] = VARIABLES.map(|name| variable(name).and_then(Proxy::at));
        Self {
            for_https: for_https.or_else(|| for_all.clone()),
            for_http: for_http.or(for_all),
            exempt: variable("no_proxy").unwrap_or_default().to_ascii_lowercase(),
        }
    }

    pub(crate) fn all(&self) -> impl Iterator<Item = &Proxy> {
        self.for_https.iter().chain(&self.for_http)
    }

    pub(crate) fn to(&self, host: &Host) -> Option<&Proxy> {
        let is_exempt = |entry: &str| {
            let domain = entry.trim().trim_start_matches("*.").trim_start_matches('.');
            let is_beneath = host.name.strip_suffix(domain).is_some_and(|rest| rest.is_empty() || rest.ends_with('.'));
            !domain.is_empty() && (domain == "*" || is_beneath || domain == host.to_string())
        };
        let proxy = if host.port == Some(HTTP_PORT) { &self.for_http } else { &self.for_https };
        proxy.as_ref().filter(|_| !host.is_local() && !self.exempt.split(',').any(is_exempt))
    }

    /// Only web clients read the variables, so a proxy need not know the way to a database.
    pub(crate) fn is_only_way_to(host: &Host) -> bool {
        matches!(host.port, Some(HTTP_PORT | HTTPS_PORT))
    }
}
