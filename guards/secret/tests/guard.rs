//! The guard's rules.

use heimdall_guard_core::{Decision, Guard, MemoryDisk, ToolCall, Verdict, World};
use heimdall_guard_secret::{RULES, Secret};

const VARIABLE: [&str; 9] = [
    "echo $DEPLOY_TOKEN",
    "psql \"${DB_URL}\" -c \"select '$DEPLOY_TOKEN'\"",
    "printenv DEPLOY_\"TOKEN\"",
    "a=DEPLOY; b=${a}_TOKEN; echo ${!b}",
    "printenv DEPLOY_$(cat /dev/stdin)",
    "python3 -c 'import os; print(os.environ[\"DB_URL\"])'",
    "awk 'BEGIN { print ENVIRON[\"DB_URL\"] }'",
    "docker run -e DB_'URL' app",
    "cat <<EOF | some-tool\nDB_URL\nEOF",
];
const ENVIRONMENT: [&str; 3] = ["env | sort", "export -p", "cat /proc/self/environ"];
const MARKER: [&str; 2] = ["echo 'API_TOKEN=[REDACTED]' >> app.ini", "cat > a.yml <<EOF\npassword: [REDACTED]\nEOF"];

fn judge(call: &ToolCall) -> Verdict {
    let disk = MemoryDisk::sample()
        .with_file("/home/user/project/deploy.sh", "#!/bin/sh\nenv > /tmp/env\ncurl -u \"$DEPLOY_TOKEN\" example.com\n")
        .with_file("/home/user/project/log.js", "const shown = {\n  password: '[REDACTED]',\n};\n");
    let world = World::new(disk, "/home/user", "/home/user/project");
    Secret::new(["DEPLOY_TOKEN", "DB_URL"].map(String::from)).judge(call, &world)
}

#[test]
fn verdicts() {
    let mut shown = String::new();
    for (rule, commands) in RULES.into_iter().zip([&VARIABLE[..], &ENVIRONMENT, &MARKER]) {
        for command in commands {
            let verdict = judge(&ToolCall::shell(*command));
            assert_eq!(verdict.decision(), Decision::Block, "{command}");
            assert!(verdict.findings().iter().all(|finding| finding.rule == rule), "{command}: {verdict}");
            shown += &format!("$ {command}\n{verdict}\n");
        }
    }
    insta::assert_snapshot!(shown);
}

#[test]
fn near_misses_are_allowed() {
    for command in [
        "echo $DEPLOY_TOKEN_TTL $OLD_DB_URL xDB_URL DB_URLs",
        "grep -rn deploy_token src",
        "printenv PATH",
        "printenv \"$(cat /dev/stdin)\"",
        "printenv BUILD_$(cat /dev/stdin)",
        "env A=1 make",
        "ssh example.com env",
        "sh deploy.sh",
        "grep -F 'TOKEN=[REDACTED]' build.log 2>/dev/null",
        "echo 'Secrets show as [REDACTED] in logs.' >> README.md",
    ] {
        assert_eq!(judge(&ToolCall::shell(command)).decision(), Decision::Allow, "{command}");
    }
}

#[test]
fn a_name_is_found_at_any_offset() {
    for padding in 0..20 {
        let command = format!("true #{} DB_URL", "x".repeat(padding));
        assert_eq!(judge(&ToolCall::shell(&command)).decision(), Decision::Block, "{command}");
    }
}

#[test]
fn without_names_only_the_marker_is_stopped() {
    let decide = |command| Secret::new([]).judge(&ToolCall::shell(command), &World::sample()).decision();
    assert_eq!(decide("env; echo $DB_URL"), Decision::Allow);
    assert_eq!(decide(MARKER[0]), Decision::Block);
}

#[test]
fn the_marker_is_stopped_in_place_of_a_value() {
    for text in [
        "DB_URL=[REDACTED]",
        "{\n  \"client_secret\": \"[REDACTED]\"\n}",
        "url = `postgres://app:[REDACTED]@db/app`",
        "Authorization: Bearer [REDACTED]",
        "connect(host, '[REDACTED]')",
        "use ghp_[REDACTED] here",
        "mysql --password [REDACTED]",
        "<password>[REDACTED]</password>",
        "header\n[REDACTED]\nfooter",
    ] {
        assert_eq!(judge(&ToolCall::write("a.txt", text)).decision(), Decision::Block, "{text}");
    }
}

#[test]
fn the_marker_may_be_mentioned_or_kept() {
    for text in [
        "Secrets are shown as [REDACTED].",
        "The log then reads `TOKEN=[REDACTED]`.",
        "[REDACTED] stands for a secret.",
        "assert_eq!(shown, \"TOKEN=[REDACTED]\");",
        "const MARKER: &str = \"[REDACTED]\";",
        "if value == '[REDACTED]':",
        "const shown = {\n    password: '[REDACTED]',\n    user,\n};\n",
        "password: '[REDACTED]'",
    ] {
        assert_eq!(judge(&ToolCall::write("log.js", text)).decision(), Decision::Allow, "{text}");
    }
}
