//! Every host's adapter, from the event's bytes to the reply: no panic and no hang.
#![no_main]
#![allow(
    dead_code,
    unused_imports,
    reason = "the adapters are private to the binary, so its modules are included whole"
)]

#[path = "../../heimdall-cli/src/hosts/mod.rs"]
mod hosts;
#[path = "../../heimdall-cli/src/install/mod.rs"]
mod install;
#[path = "../../heimdall-cli/src/origin.rs"]
mod origin;

use std::sync::LazyLock;

use clap::ValueEnum;
use heimdall_guard_cli::Heimdall;
use heimdall_guard_core::World;
use hosts::reply::{self, Answer};
use hosts::{Event, Host, Stage, output, wrap};

static HEIMDALL: LazyLock<Heimdall> = LazyLock::new(|| Heimdall::in_world(World::sample()));

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    for event in Host::value_variants().iter().filter_map(|host| Event::read(*host, bytes).ok()) {
        let Ok(call) = event.host.tool_call(&event.tool, event.input.clone(), "/home/user/project") else { continue };
        reply::before(event.host, Answer::deny(&HEIMDALL.judge(&call), event.host), None);
        call.command().map(|command| wrap::wrapped(&event, command, &[], false));
        if let Stage::After(response) = event.stage {
            reply::after(
                event.host,
                output::cleaned(event.host, &HEIMDALL, &call, output::shown(event.host, response)),
            );
        }
    }
});
