//! Works out what a coding agent's tool call will do, and lets guards judge it.
//!
//! A [`ToolCall`] is lowered once, against a [`World`], to a [`Call`]: the [`Effect`]s that it may have. Each [`Guard`]
//! reads those and returns [`Finding`]s, and an [`Aggregator`] joins them into a [`Verdict`].
//!
//! ```
//! use heimdall_guard_core::{Call, Decision, Finding, Guard, ToolCall, World};
//!
//! struct NoTelnet;
//!
//! impl Guard for NoTelnet {
//!     fn id(&self) -> &'static str {
//!         "no-telnet"
//!     }
//!
//!     fn check(&self, call: &Call<'_>) -> Vec<Finding> {
//!         let finding = Finding::new(self.id(), "telnet", Decision::Block, "It is not encrypted.", "Use ssh.");
//!         let steps = call.steps.iter().filter(|step| step.invocation().is_some_and(|run| run.program == "telnet"));
//!         steps.map(|step| finding.clone().at(step)).collect()
//!     }
//! }
//!
//! let decide = |command| NoTelnet.judge(&ToolCall::shell(command), &World::sample()).decision();
//! assert_eq!(decide("t=tel; nice sh -c \"${t}net example.com\""), Decision::Block);
//! assert_eq!(decide("git commit -m 'drop telnet'"), Decision::Allow);
//! ```

mod code;
mod confinement;
mod effect;
pub mod git;
mod grammar;
mod guard;
mod host;
pub mod limits;
mod lower;
pub mod pack;
pub mod path;
mod query;
pub mod secret_file;
pub mod secret_name;
pub mod secret_value;
mod span;
mod stored;
mod subject;
mod syntax;
mod table;
mod tool;
pub mod trace;
pub mod unknown;
mod verdict;
mod world;

pub use confinement::{Confinement, Masked, Merged, StandIns, StoodIn};
pub use effect::{Access, Argument, Call, Context, Effect, Fact, FileEffect, Gap, Invocation, Step, Touch};
pub use guard::{ANALYSIS, ANALYSIS_RULES, Aggregator, Guard};
pub use host::{BadHost, Host, HostPattern};
pub use lower::Analysis;
pub use path::{Class, Classes};
pub use span::Span;
pub use subject::{Program, Subject};
pub use tool::{BadInput, FileRequest, Request, ToolCall};
pub use verdict::{Decision, Finding, Printable, Verdict};
pub use world::{Disk, MemoryDisk, Node, ReadError, RealDisk, World};
