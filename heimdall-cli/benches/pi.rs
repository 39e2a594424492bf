//! What the extension adds to an allowed file-tool call in the real Pi: `cargo bench --profile optimised --bench pi`.

#![allow(clippy::unwrap_used, clippy::indexing_slicing, reason = "a benchmark that cannot set itself up has failed")]

#[path = "../tests/pi/rig.rs"]
mod rig;
#[path = "../tests/support/mod.rs"]
mod support;

const MOST_MILLISECONDS: f64 = 1.0;

fn main() {
    let rig = rig::Rig::guarded();
    rig.settings(serde_json::json!({ "packages": [] }));
    let report = rig.run(&[], &["-e", &format!("{}/bench/timed.ts", rig::PACKAGE)]).err;
    print!("{report}");
    let median = report.split_once("median ").and_then(|(_, rest)| rest.split(' ').next()?.parse::<f64>().ok());
    assert!(median.is_some_and(|median| median < MOST_MILLISECONDS), "the target is under {MOST_MILLISECONDS} ms");
}
