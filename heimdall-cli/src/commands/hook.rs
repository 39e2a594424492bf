use std::io::{self, Read, Write};

use heimdall_guard_cli::{Heimdall, Session};
use heimdall_guard_core::World;
use heimdall_guard_core::limits::{self, Limit};

use super::Outcome;
use crate::hosts::Host;

pub(super) fn run(host: Host) -> Outcome {
    let refused = |error: &dyn std::fmt::Display| {
        format!("the call is blocked, because the hook's input cannot be read: {error}")
    };
    let mut bytes = Vec::with_capacity(4 << 10);
    io::stdin().lock().take(limits::CALL_BYTES as u64 + 1).read_to_end(&mut bytes).map_err(|error| refused(&error))?;
    if bytes.len() > limits::CALL_BYTES {
        return Err(refused(&Limit::CallSize).into());
    }
    if let Some(event) = host.read(&bytes).map_err(|error| refused(&error))? {
        // A repository can set a hook's environment, so no variable may choose the config.
        let world = World::live(&event.project)?.with_variables([("PI_CODING_AGENT_DIR".into(), String::new())]);
        let heimdall =
            Heimdall::in_session(world, &Session { agent_folder: Some(host.folder().into()), ..Session::default() });
        if let Some(reply) = host.reply(&heimdall.judge(&event.call), || heimdall.warnings()) {
            io::stdout().write_all(format!("{reply}\n").as_bytes())?;
        }
    }
    Ok(0)
}
