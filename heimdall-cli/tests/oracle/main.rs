//! Real bash is the oracle of the shell analysis.
//!
//! For a long run: `PROPTEST_CASES=20000 cargo test --test oracle -- --nocapture`

#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic, clippy::indexing_slicing, reason = "test helpers")]

#[cfg(target_os = "linux")]
mod compare;
#[cfg(target_os = "linux")]
mod jail;
mod spelling;

use heimdall_guard_cli::Heimdall;
use heimdall_guard_core::{ToolCall, World};
use proptest::prelude::*;

use crate::spelling::Spelling;

fn assert_inert_as_text(spelling: &Spelling) {
    let heimdall = Heimdall::in_world(World::sample());
    for command in spelling.as_text() {
        let verdict = heimdall.judge(&ToolCall::shell(&command));
        assert!(verdict.findings().is_empty(), "{command}\n{verdict}");
    }
}

#[test]
fn each_layer_is_inert_as_text() {
    spelling::single_layers().for_each(|spelling| assert_inert_as_text(&spelling));
}

proptest! {
    #![proptest_config(spelling::config(500))]

    #[test]
    fn random_spellings_are_inert_as_text(spelling in spelling::spellings()) {
        assert_inert_as_text(&spelling);
    }
}
