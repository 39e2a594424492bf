//! Users' packs, snapshots, comparisons, and the generated rule reference.

#![allow(clippy::unwrap_used, reason = "a test that cannot set itself up has failed")]

mod support;

use std::fmt::Write;

use heimdall_guard_cli::Heimdall;
use heimdall_guard_core::{MemoryDisk, World};
use support::{Home, fixture};

const PACK: &str = ".heimdall/packs/acme.toml";

fn company() -> Home {
    let home = Home::new();
    for file in [PACK, ".heimdall/config.json"] {
        home.write(file, std::fs::read(fixture("company").join(file)).unwrap());
    }
    home
}

/// `UPDATE=1 cargo test` rewrites the file.
fn assert_current(file: &str, text: &str) {
    if std::env::var_os("UPDATE").is_some() {
        std::fs::write(fixture(file), text).unwrap();
    }
    assert!(std::fs::read_to_string(fixture(file)).unwrap() == text, "{file} is stale: run the tests with UPDATE=1");
}

#[test]
fn a_pack_applies_with_its_grammar_and_can_only_tighten() {
    let home = company();
    home.write(
        "~/.config/heimdall/packs/mine.toml",
        "\u{feff}[program.rm]\r\noperands = '<word>...'\r\n[program.cat]\r\noptions.help = '-n'\r\n",
    );
    let commands = [
        "nice shipit deploy -t prod",
        "shipit shell api -- sops -d a",
        "shipit deploy -t dev",
        "rm -rf ~",
        "cat -n .env",
    ];
    assert_eq!(commands.map(|command| home.check(command)), ["block", "block", "allow", "block", "block"]);
    home.write("~/.config/heimdall/config.json", r#"{"rules": {"acme.deploy-production": "confirm"}}"#);
    assert_eq!(home.check("shipit deploy -t prod"), "confirm");
    assert!(home.heimdall(&["pack", "list"], "").out.contains("acme                    2 rules"));
    assert!(
        home.heimdall(&["pack", "show", "acme.edit-migration"], "").out.starts_with("acme.edit-migration: confirm\n")
    );
}

#[test]
fn a_mistake_blocks_and_is_shown_at_its_line() {
    for (right, wrong, said) in [
        (
            "unless = { dry-run",
            "unless = { dryrun",
            "line 10: rule `acme.deploy-production`: the program's grammar declares no `dryrun`",
        ),
        ("decision = \"block\"", "decision = \"deny\"", "line 11: unknown variant `deny`"),
        ("<load>", "<lode>", "line 3: unknown variant `lode`"),
        ("instead = \"Write", "insted = \"Write", "line 22: unknown field `insted`"),
    ] {
        let home = company();
        home.write(PACK, home.read(PACK).replace(right, wrong));
        let ran = home.heimdall(&["check", "ls"], "");
        assert!(ran.code == 2 && ran.out.contains(&format!("acme.toml, {said}")), "{ran:?}");
    }
}

#[test]
fn a_stored_pack_follows_its_source_and_survives_damage() {
    let home = company();
    let long = home.read(PACK) + &"# a comment\n".repeat(300);
    home.write(PACK, &long);
    assert_eq!(home.check("shipit deploy -t prod"), "block");
    let stored = std::fs::read_dir(home.path("~/.local/state/heimdall/packs")).unwrap().next().unwrap().unwrap().path();
    std::fs::write(stored, [0; 64]).unwrap();
    assert_eq!(home.check("shipit deploy -t prod"), "block");
    home.write(PACK, long.replace("\"block\"", "\"confirm\""));
    assert_eq!(home.check("shipit deploy -t prod"), "confirm");
}

#[test]
fn pack_test_fails_wrong_and_missing_examples() {
    let home = company();
    assert_eq!(home.heimdall(&["pack", "test"], "").code, 0);
    home.write(
        "draft.toml",
        "[rule.a]\nrun = 'a'\ndecision = 'block'\nreason = ''\ninstead = ''\nmatch = ['a', 'b \"<&>\"']\n",
    );
    let ran = home.heimdall(&["pack", "test", "draft.toml", "--junit", "results.xml"], "");
    assert_eq!(ran.code, 1);
    insta::assert_snapshot!(ran.out + &home.read("results.xml"));
}

#[test]
fn the_company_snapshot_is_the_same_on_every_machine() {
    let home = company();
    assert_eq!(home.heimdall(&["pack", "snapshot", "policy.snapshot"], "").code, 0);
    assert_current("company/policy.snapshot", &home.read("policy.snapshot"));
    home.heimdall(&["trust"], "");
    home.write("~/.config/heimdall/config.json", r#"{"disabled": ["aegis"]}"#);
    home.write("policy.snapshot", format!("\u{feff}{}", home.read("policy.snapshot").replace('\n', "\r\n")));
    assert_eq!(home.heimdall(&["pack", "snapshot", "--check", "--project-only", "policy.snapshot"], "").code, 0);
    assert_eq!(home.heimdall(&["pack", "snapshot", "--check", "policy.snapshot"], "").code, 1);
    assert_eq!(home.heimdall(&["pack", "snapshot", PACK], "").code, 2);
}

#[test]
fn drift_lists_what_is_loosened_first() {
    let home = company();
    home.heimdall(&["pack", "snapshot", "policy.snapshot"], "");
    home.write(PACK, home.read(PACK).replace("[\"prod\", \"prod-*\"]", "\"prod\"").replace("\"confirm\"", "\"block\""));
    home.write(".pi/heimdall.json", r#"{"rules": {"git.delete-ref": "allow"}}"#);
    let ran = home.heimdall(&["pack", "snapshot", "--check", "policy.snapshot"], "");
    assert_eq!(ran.code, 1);
    insta::assert_snapshot!(ran.out);
}

#[test]
fn a_snapshot_of_format_1_opens() {
    let ran =
        Home::new().heimdall(&["pack", "snapshot", "--check", fixture("stored/snapshot-1.txt").to_str().unwrap()], "");
    assert!(ran.out.starts_with("Loosened\n  rule old.rule: block -> absent\n"), "{ran:?}");
}

#[test]
fn diff_shows_the_calls_that_change() {
    let home = company();
    let calls = ["ls", "git stash clear", "shipit deploy -t prod"]
        .map(|command| serde_json::json!({ "tool": "bash", "input": { "command": command } }).to_string());
    home.write("calls.jsonl", calls.join("\n"));
    let ran = home.heimdall(&["pack", "diff", "standard", ".", "calls.jsonl"], "");
    assert_eq!(ran.code, 1);
    insta::assert_snapshot!(ran.out);
    assert_eq!(home.heimdall(&["pack", "diff", "current", PACK, "calls.jsonl"], "").code, 0);
    assert!(
        home.heimdall(&["pack", "diff", "current", "standart", "calls.jsonl"], "")
            .err
            .contains("no such preset, file or folder")
    );
}

#[test]
fn the_rule_reference_is_current() {
    let disk = MemoryDisk::sample().with_file("/home/user/.config/heimdall/config.json", r#"{"preset": "strict"}"#);
    let heimdall = Heimdall::in_world(World::new(disk, "/home/user", "/home/user/project"));
    let mut page = String::from(
        "# Rules\n\nThis page is generated from the packs. `heimdall pack show RULE` has each rule's conditions and all its examples.\n",
    );
    let code =
        |text: &dyn ToString| format!("`` {} ``", text.to_string().trim_start_matches("bash> ").replace('|', "\\|"));
    for pack in heimdall.packs() {
        write!(
            page,
            "\n## {}\n\n| Rule | Decision | Why | Stops | Allows |\n| --- | --- | --- | --- | --- |\n",
            pack.name()
        )
        .unwrap();
        for rule in pack.rules() {
            let (stops, allows) = (code(rule.stops.first().unwrap()), code(rule.allows.first().unwrap()));
            writeln!(
                page,
                "| `{}` | {} | {} | {stops} | {allows} |",
                rule.id,
                rule.decision,
                rule.reason.replace('|', "\\|")
            )
            .unwrap();
        }
    }
    assert_current("../docs/rules.md", &page);
}
