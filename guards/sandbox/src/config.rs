//! The `sandbox` key of Heimdall's config.

use std::collections::BTreeMap;
use std::fmt;

use heimdall_guard_core::HostPattern;
use indexmap::IndexMap;
use serde::de::value::{MapAccessDeserializer, SeqAccessDeserializer};
use serde::de::{MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize};

use crate::Network;

/// How shell commands are confined, and which paths file tools may use.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema), schemars(rename = "Sandbox"))]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Config {
    /// If false, no sandbox is started.
    pub enabled: bool,
    /// If false, commands run unconfined where the sandbox cannot work or is off. Only the user's config may say so.
    pub required: bool,
    /// The network that commands see.
    pub network: Network,
    /// If false, no user namespace is made. Only root can start such a sandbox.
    pub user_namespace: bool,
    /// Which Unix sockets commands may connect to.
    pub unix_sockets: UnixSockets,
    /// If false, the programs that a command starts are not judged.
    pub exec_gate: bool,
    /// If true, another sandbox can run inside this one, which then holds by its mounts alone.
    pub nesting: bool,
    /// One writable tree through which the writable paths beneath it are mounted.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub bind_root: Option<String>,
    /// Path prefixes and their modes. The longest match decides, and a key replaces the default of the same name.
    #[cfg_attr(feature = "schema", schemars(with = "BTreeMap<String, Entries>"))]
    pub paths: IndexMap<String, Entries>,
    /// The environment of a command.
    pub env: Environment,
    /// Variables and dotenv values, by name, whose real value is put into requests to their owners.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub secrets: BTreeMap<String, Owners>,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            enabled: true,
            required: true,
            network: Network::default(),
            user_namespace: true,
            unix_sockets: UnixSockets::default(),
            exec_gate: true,
            nesting: false,
            bind_root: None,
            paths: IndexMap::new(),
            env: Environment::default(),
            secrets: BTreeMap::new(),
        }
    }
}

/// Who may be sent the real value of a secret.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct Owners {
    /// They are reached by HTTPS, on port 443 unless an entry names another.
    #[serde(deserialize_with = "named_hosts")]
    pub hosts: Vec<HostPattern>,
    /// Headers that may carry it, besides those that are named after a login.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub headers: Vec<String>,
}

fn named_hosts<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<HostPattern>, D::Error> {
    let hosts = Vec::<HostPattern>::deserialize(deserializer)?;
    if hosts.is_empty() || hosts.iter().any(HostPattern::is_for_all) {
        return Err(serde::de::Error::custom("name the hosts that own this secret: `*` or no host will not do"));
    }
    Ok(hosts)
}

/// Which Unix sockets commands may connect to.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
pub enum UnixSockets {
    /// Their own, their jobs', and those that `paths` names with write mode.
    #[default]
    Own,
    /// Any that they can see.
    All,
}

/// What may be done with a path. The order is that of freedom.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
pub enum Mode {
    /// Nothing.
    Deny,
    /// Read it.
    #[default]
    Read,
    /// Read and change it.
    Write,
}

/// The mode of a prefix, or of one path.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
pub struct Entry {
    /// Read-only unless this says otherwise.
    pub mode: Mode,
    /// Narrows the entry to this path.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub path: Option<String>,
    /// What commands read in place of the file. File tools cannot open it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub content: Option<String>,
}

/// One entry, or a list of them.
#[derive(Clone, Debug, Default, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema), schemars(with = "OneOrMore"))]
pub struct Entries(pub Vec<Entry>);

#[cfg(feature = "schema")]
#[derive(schemars::JsonSchema)]
#[serde(untagged)]
#[expect(dead_code, reason = "it only describes the JSON")]
enum OneOrMore {
    One(Entry),
    More(Vec<Entry>),
}

/// An untagged enum would hide which key of an entry is wrong.
impl<'de> Deserialize<'de> for Entries {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct EntriesVisitor;

        impl<'de> Visitor<'de> for EntriesVisitor {
            type Value = Vec<Entry>;

            fn expecting(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
                out.write_str(r#"an entry such as {"mode": "write"}, or a list of entries"#)
            }

            fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<Self::Value, A::Error> {
                Ok(vec![Entry::deserialize(MapAccessDeserializer::new(map))?])
            }

            fn visit_seq<A: SeqAccess<'de>>(self, list: A) -> Result<Self::Value, A::Error> {
                Vec::deserialize(SeqAccessDeserializer::new(list))
            }
        }

        deserializer.deserialize_any(EntriesVisitor).map(Self)
    }
}

/// Three steps, in this order. A pattern is a whole name, in which `*` stands for any text.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
pub struct Environment {
    /// If this is a list, only the variables that match it are kept.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub allow: Option<Vec<String>>,
    /// Removed. Others that look like secrets get stand-ins, unless this is null.
    pub deny: Option<Vec<String>>,
    /// A text sets a variable, and null unsets it.
    pub set: BTreeMap<String, Option<String>>,
}

impl Default for Environment {
    fn default() -> Self {
        Self { allow: None, deny: Some(Vec::new()), set: BTreeMap::new() }
    }
}
