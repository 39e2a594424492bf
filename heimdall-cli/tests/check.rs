//! `check`, `explain` and the hook, through the real binary on a real disk.

mod support;

use std::io::{BufRead, BufReader, Write};
use std::os::unix::fs::symlink;
use std::process::Stdio;

use serde_json::{Value, json};
use support::{HEIMDALL, Home};

#[test]
fn the_exit_code_is_the_decision() {
    let home = Home::new();
    assert_eq!(
        [home.check("ls"), home.check("git reset --hard"), home.check("rm -rf ~")],
        ["allow", "confirm", "block"]
    );
    assert_eq!(home.heimdall(&["check", "--tool", "read", "--path", ".env"], "").code, 2);
    assert_eq!(home.heimdall(&["check", "--tool", "read", "--path", "src/main.py"], "").code, 0);
    assert_eq!(home.heimdall(&["check"], "").code, 2);
}

#[test]
fn json_has_every_finding_with_its_span() {
    let ran = Home::new().heimdall(&["check", "--json", "git reset --hard && sops -d a.yaml"], "");
    insta::assert_snapshot!(serde_json::to_string_pretty(&serde_json::from_str::<Value>(&ran.out).unwrap()).unwrap());
}

#[test]
fn explain_draws_effects_under_the_text() {
    let home = Home::new();
    let ran = home.heimdall(&["explain", "echo '日本\u{1b}[2J' | wc\nf=.env; sudo cat $f"], "");
    assert_eq!(ran.code, 2);
    insta::assert_snapshot!(ran.out.replace(home.path("").to_str().unwrap(), "PROJECT/"));
}

#[test]
fn each_line_gets_an_answer_and_a_bad_line_blocks() {
    let home = Home::new();
    let elsewhere = json!({ "tool": "bash", "input": { "command": "rm -rf *" }, "cwd": home.path("~/") }).to_string();
    let lines: [&[u8]; 7] = [
        b"\xef\xbb\xbf{\"tool\": \"bash\", \"input\": {\"command\": \"ls\"}, \"id\": 1}\r",
        b"{\"tool\": \"bash\"",
        b"{\"tool\": \"bash\", \"input\": {\"command\": [\"rm\"]}}",
        b"\xff",
        elsewhere.as_bytes(),
        b"{\"tool\": \"mcp__x\", \"input\": {}}",
        b"{\"tool\": \"powershell\", \"input\": {\"command\": \"ls\"}}",
    ];
    let ran = home.heimdall(&["check", "--jsonl"], lines.join(&b'\n'));
    let decisions: Vec<_> =
        ran.out.lines().map(|line| serde_json::from_str::<Value>(line).unwrap()["decision"].clone()).collect();
    assert_eq!(decisions, ["allow", "block", "block", "block", "block", "allow", "confirm"]);
    assert_eq!(ran.code, 0);
}

#[test]
fn a_long_lived_process_answers_at_once_and_sees_changes() {
    let home = Home::new();
    let mut child =
        home.command(HEIMDALL).args(["check", "--jsonl"]).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let (mut input, mut answers) = (child.stdin.take().unwrap(), BufReader::new(child.stdout.take().unwrap()).lines());
    let mut ask = || {
        writeln!(input, r#"{{"tool": "read", "input": {{"path": "notes"}}}}"#).unwrap();
        serde_json::from_str::<Value>(&answers.next().unwrap().unwrap()).unwrap()["decision"].clone()
    };
    assert_eq!(ask(), "allow");
    symlink(".env", home.path("notes")).unwrap();
    assert_eq!(ask(), "block");
    drop(input);
    assert!(child.wait().unwrap().success());
}

#[test]
fn links_are_followed_even_to_files_that_do_not_exist() {
    let home = Home::new();
    home.write("~/.ssh/config", "");
    symlink(home.path("~/.ssh"), home.path("keys")).unwrap();
    symlink("loop", home.path("loop")).unwrap();
    assert_eq!(home.check("echo key > keys/authorized_keys"), "block");
    assert_eq!(home.check("rm -rf keys/.."), "block");
    assert_eq!(home.check("cat loop/a"), "allow");
}

#[test]
fn a_bare_push_lands_where_git_would_put_it() {
    let home = Home::new();
    home.git("commit -q --allow-empty -m start");
    assert_eq!(home.check("git push -f"), "confirm");
    home.git("symbolic-ref refs/remotes/origin/HEAD refs/remotes/origin/trunk");
    home.git("worktree add -q -b trunk ../linked");
    assert_eq!(home.check("cd ../linked && git push -f"), "block");
    home.git("config branch.feature/x.merge refs/heads/trunk");
    assert_eq!(home.check("git push"), "allow");
    home.git("config --global push.default upstream");
    assert_eq!(home.check("git push"), "confirm");
}

#[test]
fn scripts_on_disk_raise_definite_findings_only() {
    let home = Home::new();
    home.write(
        "task",
        "#!/usr/bin/env bash\r\ncase $1 in\r\nclean) rm -rf \"$OUT\";;\r\nundo) git reset --hard;;\r\nesac\r\n",
    );
    home.write("Makefile", "GIT := git\nall:\n\t@echo hi\nship: all\n\t$(GIT) push -f origin main\n");
    home.write(
        "package.json",
        "\u{feff}{\"scripts\": {\"prepeek\": \"cat .env\", \"peek\": \"ls\", \"dev\": \"node --env-file=.env a\"}}",
    );
    home.git("config alias.nuke !./task");
    let expected = [
        ("./task clean", "allow"),
        ("./task undo", "confirm"),
        ("git nuke undo", "confirm"),
        ("bash missing.sh", "allow"),
        ("make", "allow"),
        ("make -n ship", "allow"),
        ("make ship", "block"),
        ("cd src && npm run peek", "block"),
        ("npm run dev", "allow"),
    ];
    assert_eq!(expected.map(|(command, _)| (command, home.check(command))), expected);
}

#[test]
fn the_hook_is_silent_on_what_claude_really_sends() {
    let home = Home::new();
    for tool in ["shell", "read", "write", "edit", "grep", "find", "mcp"] {
        let event =
            std::fs::read_to_string(support::fixture(&format!("host-payloads/claude-pre-{tool}.json"))).unwrap();
        let ran = home.heimdall(&["hook", "claude"], event.replace("/home/user/", home.path("~/").to_str().unwrap()));
        assert_eq!((ran.code, ran.out.as_str(), ran.err.as_str()), (0, "", ""), "{tool}");
    }
}

#[test]
fn the_hook_asks_and_denies_with_a_reason() {
    let home = Home::new();
    let reply = |tool, input| {
        let ran = home.heimdall(&["hook", "claude"], home.claude_event(tool, &input));
        serde_json::from_str::<Value>(&ran.out).unwrap()["hookSpecificOutput"].clone()
    };
    assert_eq!(reply("Bash", json!({ "command": "git clean -fd" }))["permissionDecision"], "ask");
    assert_eq!(reply("Read", json!({ "file_path": " .env " }))["permissionDecision"], "deny");
    assert_eq!(reply("Grep", json!({ "pattern": "KEY", "glob": "*.{ts,env}" }))["permissionDecision"], "deny");
    insta::assert_snapshot!(
        reply("Bash", json!({ "command": "git push -f origin main" }))["permissionDecisionReason"].as_str().unwrap()
    );
}

#[test]
fn the_hook_blocks_what_it_cannot_read() {
    let home = Home::new();
    let wrong_type = home.claude_event("Bash", &json!({ "command": 7 }));
    let oversized = home.claude_event("Write", &json!({ "file_path": "a", "content": "a".repeat(64 << 20) }));
    for event in ["", "{", "[]", r#"{"hook_event_name": "PreToolUse"}"#, &wrong_type, &oversized] {
        let ran = home.heimdall(&["hook", "claude"], event);
        assert_eq!((ran.code, ran.out.as_str()), (2, ""));
        assert!(ran.err.contains("the call is blocked, because"), "{}", ran.err);
    }
}
