//! The machines that a call names, and the patterns that config files have for them.

use std::fmt;
use std::net::{IpAddr, Ipv4Addr};
use std::str::FromStr;

use percent_encoding::percent_decode_str;
use serde::{Deserialize, Serialize};

use crate::grammar::names::any;
use crate::secret_file::is_loopback;
use crate::{Invocation, path};

const LONGEST_NAME: usize = 253;
const USUAL_PORTS: [(&str, u16); 7] =
    [("https", 443), ("http", 80), ("wss", 443), ("ws", 80), ("ssh", 22), ("git", 9418), ("ftp", 21)];

/// A machine, under the one spelling of its name or address.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Host {
    /// In lower case, with no dot at its end and no brackets.
    pub name: String,
    /// Where it is known.
    pub port: Option<u16>,
}

impl Host {
    /// `None` if no machine could have this name.
    pub fn new(name: &str, port: Option<u16>) -> Option<Self> {
        let name = name.strip_suffix('.').unwrap_or(name).to_ascii_lowercase();
        let unbracketed = name.strip_prefix('[').and_then(|name| name.strip_suffix(']')).unwrap_or(&name);
        if let Some(address) = unbracketed.parse().ok().or_else(|| old_style_address(&name).map(IpAddr::V4)) {
            return Some(Self { port, ..Self::at(address, 0) });
        }
        let is_label = |label: &str| {
            !label.is_empty() && label.bytes().all(|byte| byte.is_ascii_alphanumeric() || matches!(byte, b'-' | b'_'))
        };
        (name.len() <= LONGEST_NAME && name.split('.').all(is_label)).then_some(Self { name, port })
    }

    /// One that is known only by its address.
    pub fn at(address: IpAddr, port: u16) -> Self {
        Self { name: address.to_canonical().to_string(), port: Some(port) }
    }

    /// The host of a URL, or of `user@host:path`. `None` if it has a gap, or programs would disagree about it.
    pub fn in_address(address: &str) -> Option<Self> {
        let is_scheme = |scheme: &str| scheme.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'+');
        let (scheme, rest) = address.split_once("://").filter(|(scheme, _)| is_scheme(scheme)).unwrap_or(("", address));
        let authority = rest.split(['/', '?', '#']).next().filter(|authority| !authority.contains('\\'))?;
        let place = authority.rsplit('@').next()?;
        if place.parse::<IpAddr>().is_ok() {
            return Self::new(place, None);
        }
        let name_end = place.find(']').map_or_else(|| place.find(':').unwrap_or(place.len()), |bracket| bracket + 1);
        let (name, after) = place.split_at(name_end);
        let scheme = scheme.rsplit('+').next().unwrap_or(scheme);
        let usual = USUAL_PORTS.iter().find(|(known, _)| known.eq_ignore_ascii_case(scheme)).map(|(_, port)| *port);
        let port = match after.strip_prefix(':') {
            Some(port) if !port.is_empty() => port.parse().ok(),
            _ => usual,
        };
        Self::new(&percent_decode_str(name).decode_utf8().ok()?, port)
    }

    /// Its address, unless it is known by a name.
    pub fn address(&self) -> Option<IpAddr> {
        self.name.parse().ok()
    }

    /// Whether it is this machine.
    pub fn is_local(&self) -> bool {
        is_loopback(&self.name) || self.address().is_some_and(|address| address.is_unspecified())
    }
}

/// The web's own ports go without saying.
impl fmt::Display for Host {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.port {
            None | Some(80 | 443) => out.write_str(&self.name),
            Some(port) if self.name.contains(':') => write!(out, "[{}]:{port}", self.name),
            Some(port) => write!(out, "{}:{port}", self.name),
        }
    }
}

/// The C library also reads `127.1`, `0x7f000001` and `0177.0.0.1`.
fn old_style_address(name: &str) -> Option<Ipv4Addr> {
    let number = |part: &str| match (part.strip_prefix("0x"), part.starts_with('0')) {
        (Some(digits), _) => u32::from_str_radix(digits, 16).ok(),
        (None, true) => u32::from_str_radix(part, 8).ok(),
        (None, false) => part.parse().ok(),
    };
    let numbers: Vec<u32> = name.split('.').map(number).collect::<Option<_>>()?;
    let (last, leading) = numbers.split_last().filter(|(_, leading)| leading.len() < 4)?;
    if leading.iter().any(|byte| *byte > 255) || *last > u32::MAX >> (8 * leading.len()) {
        return None;
    }
    let shifted = leading.iter().zip([24, 16, 8]).map(|(byte, shift)| byte << shift);
    Some(Ipv4Addr::from_bits(shifted.sum::<u32>() + last))
}

/// `example.com`, `*.example.com` for every name beneath it, or `*` for all. `:5432` narrows any of them to one port.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema), schemars(with = "String"))]
pub struct HostPattern {
    /// After a wildcard it starts with a dot, or is empty.
    name: String,
    has_wildcard: bool,
    port: Option<u16>,
}

impl HostPattern {
    /// Whether it stands for `host`. One with a port does not stand for a host whose port is unknown.
    pub fn matches(&self, host: &Host) -> bool {
        self.matches_name(host) && (self.port.is_none() || self.port == host.port)
    }

    /// The same, whatever the ports are.
    pub fn matches_name(&self, host: &Host) -> bool {
        if self.has_wildcard { host.name.ends_with(&self.name) } else { host.name == self.name }
    }

    /// Whether it has no wildcard.
    pub fn is_exact(&self) -> bool {
        !self.has_wildcard
    }

    /// Whether it stands for every host.
    pub fn is_for_all(&self) -> bool {
        self.name.is_empty()
    }

    /// The port that it is narrowed to.
    pub fn port(&self) -> Option<u16> {
        self.port
    }
}

impl From<Host> for HostPattern {
    fn from(Host { name, port }: Host) -> Self {
        Self { name, has_wildcard: false, port }
    }
}

/// A text is no [`HostPattern`].
#[derive(Debug, thiserror::Error)]
#[error("`{}` is no host. Write a name such as `example.com`, `*.example.com` or `db.example.com:5432`", crate::Printable(.0))]
pub struct BadHost(String);

impl FromStr for HostPattern {
    type Err = BadHost;

    fn from_str(text: &str) -> Result<Self, BadHost> {
        let bad = || BadHost(text.into());
        let (name, port) = match text.rsplit_once(':').filter(|(name, _)| !name.contains(':') || name.ends_with(']')) {
            Some((name, port)) => (name, Some(port.parse().ok().filter(|port| *port != 0).ok_or_else(bad)?)),
            None => (text, None),
        };
        if name == "*" {
            return Ok(Self { name: String::new(), has_wildcard: true, port });
        }
        let Some(domain) = name.strip_prefix("*.") else {
            return Host::new(name, port).map(Self::from).ok_or_else(bad);
        };
        let domain = Host::new(domain, port).filter(|domain| domain.address().is_none()).ok_or_else(bad)?;
        Ok(Self { name: format!(".{}", domain.name), has_wildcard: true, port })
    }
}

impl TryFrom<String> for HostPattern {
    type Error = BadHost;

    fn try_from(text: String) -> Result<Self, BadHost> {
        text.parse()
    }
}

impl fmt::Display for HostPattern {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.name.contains(':') {
            true => write!(out, "[{}]", self.name)?,
            false => write!(out, "{}{}", if self.has_wildcard { "*" } else { "" }, self.name)?,
        }
        self.port.map_or(Ok(()), |port| write!(out, ":{port}"))
    }
}

impl From<HostPattern> for String {
    fn from(pattern: HostPattern) -> Self {
        pattern.to_string()
    }
}

impl<'a> Invocation<'a> {
    /// The words that say where it connects to.
    pub(crate) fn addresses(&self) -> Vec<&'a str> {
        let mut addresses: Vec<_> = self.values(any::URL).chain(self.values(any::HOST)).collect();
        // HTTPie takes the method and the items in the same place as the address.
        if self.program == "http" {
            addresses.retain(|word| !word.bytes().all(|byte| byte.is_ascii_uppercase()));
            addresses.truncate(1);
        }
        addresses
    }

    /// Each machine that its arguments name, with `None` for one that cannot be told.
    pub fn hosts(&self) -> Vec<Option<Host>> {
        let is_on_disk = |address: &&str| {
            let could_be_remote = address.contains("://") || path::is_on_a_host(address);
            address.starts_with("file:") || (self.program == "git" && !could_be_remote)
        };
        let copied = self.arguments.iter().map(|argument| argument.value);
        let copied = copied.filter(|word| self.data == Some(crate::grammar::Data::Copy) && path::is_on_a_host(word));
        let addresses = self.addresses().into_iter().filter(|address| !is_on_disk(address)).chain(copied);
        let port = self.value(any::PORT).and_then(|port| port.parse().ok());
        let host = |address: &str| {
            // HTTPie's `:3000/items`.
            let host = if address.starts_with(':') { Host::new("localhost", None) } else { Host::in_address(address) }?;
            Some(Host { port: port.or(host.port), ..host })
        };
        addresses.map(host).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::{Host, HostPattern};

    #[test]
    fn an_address_gives_the_host_that_is_really_dialled() {
        for (address, host) in [
            ("https://Example.COM./a?b", Some("example.com")),
            ("https://good.test@evil.test/", Some("evil.test")),
            ("https://evil.test/good.test", Some("evil.test")),
            ("https://evil.test#@good.test", Some("evil.test")),
            ("evil.test/?u=https://good.test", Some("evil.test")),
            ("http://%65vil.test:8080", Some("evil.test:8080")),
            ("git@github.com:a/b.git", Some("github.com")),
            ("git+ssh://git@host.test/a", Some("host.test:22")),
            ("http://[::FFFF:10.0.0.1]:81/", Some("10.0.0.1:81")),
            ("http://[fd00::1]:81/", Some("[fd00::1]:81")),
            ("http://0xa.1/", Some("10.0.0.1")),
            ("http://167772161/", Some("10.0.0.1")),
            ("https://good.test\\@evil.test", None),
            ("https://{good,evil}.test", None),
            ("https://ｅvil.test", None),
        ] {
            assert_eq!(Host::in_address(address).map(|host| host.to_string()).as_deref(), host, "{address}");
        }
    }

    #[test]
    fn a_pattern_matches_whole_labels() {
        for (pattern, address, matches) in [
            ("*.example.com", "https://a.b.example.com", true),
            ("*.example.com", "https://example.com", false),
            ("*.example.com", "https://badexample.com", false),
            ("example.com", "https://example.com.evil.test", false),
            ("Example.com:443", "https://example.com", true),
            ("example.com:443", "http://example.com", false),
            ("*:22", "ssh://a.test", true),
            ("fd00::1", "http://[fd00:0::1]", true),
        ] {
            let host = Host::in_address(address).unwrap();
            assert_eq!(pattern.parse::<HostPattern>().unwrap().matches(&host), matches, "{pattern} {address}");
        }
        for bad in ["", "https://a.test", "a.test/x", "a*.test", "*.*", "a.test:", "a.test:0", "a b", "*.10.0.0.1"] {
            assert!(bad.parse::<HostPattern>().is_err(), "{bad}");
        }
    }
}
