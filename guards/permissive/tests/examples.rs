//! The examples in the packs.

use heimdall_guard_permissive::{Permissive, Preset};

#[test]
fn each_rule_stops_its_examples_and_allows_their_near_misses() {
    assert_eq!(Preset::all_packs().flat_map(|pack| pack.wrong_examples()).collect::<Vec<_>>(), [""; 0]);
}

#[test]
fn verdicts() {
    for (name, preset) in
        [("permissive", Preset::Permissive), ("standard", Preset::Standard), ("strict", Preset::Strict)]
    {
        insta::assert_snapshot!(name, preset.packs().last().unwrap().snapshot(&Permissive::new(preset)));
    }
}
