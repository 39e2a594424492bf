//! Works out what a coding agent's tool call will do, and lets guards judge it.

pub mod limits;
mod span;
pub mod unknown;

pub use span::Span;
