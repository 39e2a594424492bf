//! The examples in the pack.

use heimdall_guard_sops::{PACK, Sops};

#[test]
fn each_rule_stops_its_examples_and_allows_their_near_misses() {
    assert_eq!(PACK.wrong_examples(), [""; 0]);
}

#[test]
fn verdicts() {
    insta::assert_snapshot!(PACK.snapshot(&Sops));
}
