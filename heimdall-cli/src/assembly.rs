use std::io;

use heimdall_guard_core::{Aggregator, ToolCall, Verdict, World};
use heimdall_guard_env_protect::EnvProtect;
use heimdall_guard_kubectl::Kubectl;
use heimdall_guard_permissive::Permissive;
use heimdall_guard_sops::Sops;

use crate::project;

/// The guards of one project, and the world in which they judge.
pub struct Heimdall {
    world: World,
    guards: Aggregator,
}

impl Heimdall {
    /// For the project around `folder`, on this machine.
    pub fn open(folder: &str) -> io::Result<Self> {
        World::live(folder).map(Self::in_world)
    }

    /// For the project around the workspace of `world`.
    pub fn in_world(world: World) -> Self {
        let root = project::root(&world, world.workspace()).to_owned();
        let guards = Aggregator::default().with(EnvProtect).with(Kubectl).with(Sops).with(Permissive::default());
        Self { world: world.with_workspace(&root), guards }
    }

    /// Judges a call.
    pub fn judge(&self, call: &ToolCall) -> Verdict {
        self.guards.judge(call, &self.world)
    }

    /// The machine and the project.
    pub fn world(&self) -> &World {
        &self.world
    }

    /// The guards that are on.
    pub fn guards(&self) -> &Aggregator {
        &self.guards
    }
}
