//! Compiles the rule pack, and sets how the binary is linked.

fn main() -> Result<(), Box<dyn std::error::Error>> {
    // Relocating the regular-expression tables at each start would take longer than a verdict does.
    if std::env::var("TARGET")?.ends_with("linux-gnu") {
        println!("cargo::rustc-link-arg-bins=-no-pie");
    }
    heimdall_guard_core::pack::build()
}
