//! The first bytes of a connection: TLS, HTTP or an address.
#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| heimdall_guard_sandbox::fuzzing::greeting(input));
