//! Compiles the rule pack, and has the linker keep a hook's code together.

use std::env::var;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    // A hook spends most of its time on page faults, one for each 64 KB of code that it touches. Not every linker reads the script.
    let has_other_linker = var("RUSTC_LINKER").is_ok() || var("CARGO_ENCODED_RUSTFLAGS")?.contains("link");
    if var("PROFILE")? == "release" && var("CARGO_CFG_TARGET_OS")? == "linux" && !has_other_linker {
        println!("cargo::rerun-if-changed=hot-code.ld");
        println!("cargo::rustc-link-arg-bins=-T{}/hot-code.ld", var("CARGO_MANIFEST_DIR")?);
    }
    heimdall_guard_core::pack::build()
}
