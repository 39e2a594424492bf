//! A header with a stand-in, and its echo.
#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| heimdall_guard_sandbox::fuzzing::headers(input));
