//! The parser, the evaluator and every guard: no panic, no hang, and harm on a line before is never hidden.
#![no_main]

use std::sync::LazyLock;

use heimdall_guard_cli::Heimdall;
use heimdall_guard_core::{Decision, ToolCall, World};

static HEIMDALL: LazyLock<Heimdall> = LazyLock::new(|| Heimdall::in_world(World::sample()));

libfuzzer_sys::fuzz_target!(|command: &str| {
    assert_eq!(HEIMDALL.judge(&ToolCall::shell(format!("sops -d a\n{command}"))).decision(), Decision::Block);
});
