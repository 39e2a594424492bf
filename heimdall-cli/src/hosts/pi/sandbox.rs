//! The sandbox as the person sees it: at the start, in the status line and under `/sandbox`.

use std::collections::HashSet;

use heimdall_guard_sandbox::{MountKind, Network, Plan};

use super::protocol::{Level, Reply};
use super::{Answered, Turn};
use crate::Fallible;
use crate::exec::Availability;

/// What the person must know, unless the sandbox is active.
pub(super) fn warning(availability: &Availability) -> Option<String> {
    (!matches!(availability, Availability::Active(_))).then(|| availability.lines().join("\n"))
}

impl Turn<'_> {
    pub(super) fn availability(&self) -> Availability {
        let mut availability = Availability::probe(self.heimdall());
        if let Availability::Waived(cause) | Availability::Missing { cause, .. } = &mut availability
            && self.context.state.no_sandbox
            && self.heimdall().check_config().is_ok()
        {
            *cause = "Pi was started with --no-sandbox.".into();
        }
        availability
    }

    pub(super) fn sandbox_slot(&self, availability: &Availability) -> String {
        let plan = match (availability, self.plan()) {
            (Availability::Active(_), Ok(plan)) => plan,
            (Availability::Waived(_), _) => return "⚠ unconfined".into(),
            _ => return "⚠ no sandbox: bash is blocked".into(),
        };
        let writable = plan.mounts.iter().filter(|mount| mount.kind == MountKind::Write);
        let writable = writable.map(|mount| &mount.path).collect::<HashSet<_>>().len();
        let allowed = self.heimdall().sandbox().ok().and_then(|sandbox| sandbox.config().env.allow.as_ref());
        format!(
            "🛡 {writable} writable · env {} · net {} · userns {}",
            allowed.map_or("all".into(), |names| names.len().to_string()),
            match plan.network {
                Network::Host => "shared",
                Network::None => "cut",
                Network::Rules(_) => "by host",
            },
            if plan.user_namespace { "on" } else { "off" }
        )
    }

    pub(super) fn sandbox_command(&self) -> Answered {
        if let Some(warning) = warning(&self.availability()) {
            return Ok(Reply::saying(Level::Warning, &format!("The sandbox is off. {warning}")));
        }
        let environment = self.heimdall().sandbox()?.config().env.clone();
        let allow = environment.allow.map_or("all".into(), |names| format!("only [{}]", names.join(", ")));
        let deny = environment.deny.map_or("nothing".into(), |names| {
            ["what looks like a secret".into()].into_iter().chain(names).collect::<Vec<_>>().join(", ")
        });
        Ok(Reply::saying(Level::Info, &format!("{}env allow {allow}\nenv deny  {deny}", self.plan()?)))
    }

    fn plan(&self) -> Fallible<Plan> {
        let (heimdall, confinement) = (self.heimdall(), self.guards.enforcer.confinement());
        Ok(heimdall.sandbox()?.plan(heimdall.world(), &confinement, &self.context.state.cwd)?)
    }
}
