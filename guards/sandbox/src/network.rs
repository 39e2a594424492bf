//! Which hosts may be reached. One set of lists judges a call's words and a running command's connections.

use std::fmt;

use heimdall_guard_core::{Call, Decision, Finding, Host, HostPattern, Request, Subject};
use serde::de::value::MapAccessDeserializer;
use serde::de::{Error, MapAccess, Unexpected, Visitor};
use serde::{Deserialize, Deserializer, Serialize};

use crate::ID;

/// The rule that asks about a host that is on neither list.
pub const UNLISTED_HOST_RULE: &str = "sandbox.unlisted-host";
/// The rule that blocks a host.
pub(crate) const DENIED_HOST_RULE: &str = "sandbox.denied-host";

/// The network that a command sees.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
pub enum Network {
    /// The host's.
    #[default]
    Host,
    /// Only a loopback of its own.
    None,
    /// The hosts that these rules let it reach, and loopback.
    #[serde(untagged)]
    Rules(HostRules),
}

/// Lists of hosts. `deny` outranks `allow`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
pub struct HostRules {
    /// These can be reached.
    pub allow: Vec<HostPattern>,
    /// These cannot.
    pub deny: Vec<HostPattern>,
    /// For a host on neither list. It is `confirm` unless this says otherwise.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub otherwise: Option<Decision>,
}

/// An untagged enum would hide which entry is wrong.
impl<'de> Deserialize<'de> for Network {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct NetworkVisitor;

        impl<'de> Visitor<'de> for NetworkVisitor {
            type Value = Network;

            fn expecting(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
                out.write_str(r#""host", "none", or lists such as {"allow": ["example.com"]}"#)
            }

            fn visit_str<E: Error>(self, text: &str) -> Result<Network, E> {
                match text {
                    "host" => Ok(Network::Host),
                    "none" => Ok(Network::None),
                    _ => Err(E::invalid_value(Unexpected::Str(text), &self)),
                }
            }

            fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<Network, A::Error> {
                let rules = HostRules::deserialize(MapAccessDeserializer::new(map))?;
                Ok(if rules == HostRules::default() { Network::Host } else { Network::Rules(rules) })
            }
        }

        deserializer.deserialize_any(NetworkVisitor)
    }
}

impl Network {
    /// Its lists, if it has any.
    pub fn rules(&self) -> Option<&HostRules> {
        if let Self::Rules(rules) = self { Some(rules) } else { None }
    }
}

impl fmt::Display for Network {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let rules = match self {
            Self::Host => return out.write_str("the host's"),
            Self::None => return out.write_str("none"),
            Self::Rules(rules) => rules,
        };
        for (label, list) in [("allow", &rules.allow), ("deny", &rules.deny)] {
            if !list.is_empty() {
                write!(out, "{label} {}; ", list.iter().map(ToString::to_string).collect::<Vec<_>>().join(", "))?;
            }
        }
        write!(out, "otherwise {}", rules.for_unlisted())
    }
}

impl HostRules {
    /// The decision about a host on neither list.
    pub fn for_unlisted(&self) -> Decision {
        self.otherwise.unwrap_or(Decision::Confirm)
    }

    pub(crate) fn objection(&self, host: &Host) -> Option<Finding> {
        let is_allowed = |pattern: &HostPattern| {
            if host.port.is_some() { pattern.matches(host) } else { pattern.matches_name(host) }
        };
        let (decision, reason) = match self.denial(host) {
            Some(pattern) => (Decision::Block, format!("`sandbox.network` denies {pattern}.")),
            None if host.is_local() || self.allow.iter().any(is_allowed) => return None,
            None => (self.for_unlisted(), format!("{host} is not among the hosts that `sandbox.network` allows.")),
        };
        let mut finding = finding(decision, reason)?;
        finding.effect = format!("connect to {host}");
        finding.subject = Subject::Host(host.to_string());
        Some(finding)
    }

    /// This machine has many names, which all count as one. Only a pattern that names it denies it.
    fn denial(&self, host: &Host) -> Option<&HostPattern> {
        if !host.is_local() {
            return self.deny.iter().find(|pattern| pattern.matches(host));
        }
        let names = [&host.name, "localhost", "127.0.0.1", "::1"].map(|name| Host::new(name, host.port));
        let denies = |pattern: &&HostPattern| names.iter().flatten().any(|name| pattern.matches(name));
        self.deny.iter().filter(|pattern| pattern.is_exact()).find(denies)
    }

    fn objection_to_unknown(&self) -> Option<Finding> {
        let reason = "The host cannot be told before this runs, so it cannot be checked against `sandbox.network`.";
        finding(self.for_unlisted().min(Decision::Confirm), reason.into())
    }

    /// At the exec gate there is nothing to say, since each connection will be seen.
    pub(crate) fn check(&self, call: &Call<'_>) -> Vec<Finding> {
        if matches!(call.input.request, Request::Other(_)) {
            let objection = |host: Option<Host>| match host {
                Some(host) => self.objection(&host),
                None => self.objection_to_unknown(),
            };
            return call.input.web_addresses().into_iter().map(Host::in_address).filter_map(objection).collect();
        }
        let mut findings = Vec::new();
        for step in call.steps.iter().filter(|step| !step.context.remote && !call.input.is_exec()) {
            let Some(run) = step.invocation().filter(|run| !run.has("help")) else { continue };
            for host in run.hosts() {
                findings.extend(match host {
                    Some(host) => self.objection(&host).map(|found| {
                        let (subject, mut at) = (found.subject.clone(), found.at(step));
                        (at.subject, at.effect) = (subject, format!("connect to {host}, with {}", run.program));
                        at
                    }),
                    None if step.context.definite_only => None,
                    None => self.objection_to_unknown().map(|found| found.at(step)),
                });
            }
        }
        findings
    }
}

fn finding(decision: Decision, reason: String) -> Option<Finding> {
    let (rule, instead) = match decision {
        Decision::Allow => return None,
        Decision::Confirm => (UNLISTED_HOST_RULE, "Use a host that is allowed, or ask the person to allow this one."),
        Decision::Block => (DENIED_HOST_RULE, "Work without this host."),
    };
    Some(Finding::new(ID, rule, decision, reason, instead))
}
