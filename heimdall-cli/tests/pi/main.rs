//! The extension inside the real Pi. Each test has a control run without Heimdall.

#![cfg(target_os = "linux")]
#![allow(clippy::unwrap_used, clippy::indexing_slicing, reason = "a test that cannot set itself up has failed")]

mod headless;
mod interactive;
mod rig;
#[path = "../support/mod.rs"]
mod support;
mod terminal;
