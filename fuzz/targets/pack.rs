//! The pack loader, and the engine on whatever it accepts.
#![no_main]

use heimdall_guard_core::pack::Pack;

libfuzzer_sys::fuzz_target!(|text: &str| {
    if let Ok(pack) = Pack::from_toml("fuzz", text) {
        assert!(pack.test().len() >= 2 * pack.rules().len());
    }
});
