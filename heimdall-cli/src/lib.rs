//! All of Heimdall's guards, set up from the user's and the project's config files.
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
mod config;
pub mod log;
mod origins;
mod project;
mod search_results;
mod self_protection;
mod snapshot;
mod sources;
#[doc(hidden)]
pub mod storage;

pub use assembly::{Heimdall, Session};
#[doc(hidden)]
pub use config::parse_options;
pub use config::{Config, ConfigError, Layer, OwnPack};
pub use origins::Setting;
pub use snapshot::{Drift, NotASnapshot};
pub use sources::Sources;

/// The JSON Schema of `config.json` and `heimdall.json`.
pub const SCHEMA: &str = include_str!("../config.schema.json");
