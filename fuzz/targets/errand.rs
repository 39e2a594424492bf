//! What git tells ssh and a credential helper.
#![no_main]

libfuzzer_sys::fuzz_target!(|input: &str| heimdall_guard_sandbox::fuzzing::errand(input));
