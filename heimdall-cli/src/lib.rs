//! All of Heimdall's guards, assembled for one project.
//!
//! ```
//! use heimdall_guard_cli::Heimdall;
//! use heimdall_guard_core::{Decision, ToolCall, World};
//!
//! let heimdall = Heimdall::in_world(World::sample());
//! assert_eq!(heimdall.judge(&ToolCall::shell("git push -f origin main")).decision(), Decision::Block);
//! assert_eq!(heimdall.judge(&ToolCall::read("src/main.py")).decision(), Decision::Allow);
//! ```

mod assembly;
mod project;

pub use assembly::Heimdall;
