//! Runs a plan. Bubblewrap makes the namespaces, and a helper inside finishes the mounts and applies Landlock. The kernel
//! then refuses every change near a protected file, and the supervisor makes those that it finds harmless.
//!
//! ```text
//! supervisor ── bwrap ── init ── bash -c COMMAND
//!     ├── mounter, when something is opened or masked in mid-run
//!     └── broker, once a connection is to be relayed or a login used
//! ```

mod broker;
mod bubblewrap;
mod channel;
mod errand;
mod init;
mod launch;
mod mounter;
mod mounting;
mod namespaces;
mod own_network;
mod protected;
mod rights;
mod supervisor;
mod system;

use std::io::{self, Write};

#[cfg(fuzzing)]
pub use self::broker::fuzzing;
pub use self::launch::Running;
pub(crate) use self::launch::start;
pub use self::protected::HeldFile;
pub use self::supervisor::Supervised;
use crate::Level;

const INIT: &str = "--heimdall-sandbox-init";
const BROKER: &str = "--heimdall-sandbox-broker";
const MOUNTER: &str = "--heimdall-sandbox-mounter";
/// As with `env`, the code for a command that was never started.
const NOT_STARTED: u8 = 125;

/// The sandbox starts the current program again as its helper. Call this first in `main`: in a helper it does not return.
pub fn run_helper_if_asked() {
    let mut words = std::env::args_os();
    if let Some(errand) = words.next().and_then(|name| errand::Role::called(&name)) {
        errand.run(words.collect());
    }
    let outcome = match words.next() {
        Some(role) if role == INIT => init::run(words.next().and_then(|number| number.to_str()?.parse().ok())),
        Some(role) if role == MOUNTER => mounter::run(),
        Some(role) if role == BROKER => broker::run(),
        _ => return,
    };
    if let Err(error) = &outcome {
        _ = writeln!(io::stderr(), "{error}");
    }
    std::process::exit(if outcome.is_ok() { 0 } else { NOT_STARTED.into() })
}

/// As far as can be told without starting a sandbox.
pub(crate) fn best_level() -> Level {
    match (supervisor::can_listen(), system::landlock_version()) {
        (true, rights::FOR_FILES..) => Level::Full,
        (true, _) if supervisor::can_hand_over_files() => Level::Supervised,
        _ => Level::Mounts,
    }
}
