//! What a command sees of the network when there are rules by host.

use heimdall_guard_core::{Node, World};

use super::Plan;
use crate::{Mode, Origin, Rule, proxy};

impl Plan {
    /// Every name must come to the supervisor as a name, and every connection to the host that it is for.
    pub(super) fn route_through_supervisor(&mut self, world: &World) {
        let own_name = world.read("/etc/hostname").unwrap_or_default();
        let hosts = format!("127.0.0.1 localhost {}\n::1 localhost\n", own_name.trim());
        for (file, text) in [("/etc/resolv.conf", "nameserver 127.0.0.1\n".into()), ("/etc/hosts", hosts)] {
            let real = world.resolve(file);
            if self.mode(file) != Mode::Deny && world.node(&real) != Node::Missing {
                self.policy.rules.push(Rule { content: Some(text), ..Rule::new(&real, Mode::Read, Origin::Default) });
                self.policy.alias(file, &real);
            }
        }
        self.environment.retain(|name, _| !proxy::VARIABLES.iter().any(|proxy| proxy.eq_ignore_ascii_case(name)));
    }
}
