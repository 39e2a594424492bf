//! Queries to the sandbox's resolver.
#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| heimdall_guard_sandbox::fuzzing::dns(input));
