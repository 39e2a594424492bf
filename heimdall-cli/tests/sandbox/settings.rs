//! The sandbox's config, its ways out, and what it says.

use serde_json::{Value, json};

use crate::USER_POLICY;
use crate::support::{HEIMDALL, Home, run};

fn configured(sandbox: Value) -> Home {
    let home = Home::new();
    home.write(USER_POLICY, json!({ "sandbox": sandbox }).to_string());
    home
}

#[test]
fn the_environment_is_built_in_three_steps() {
    let home = configured(
        json!({ "env": { "allow": ["PATH", "A_*"], "deny": ["A_N*O"], "set": { "A_GONE": null, "B_TOKEN": "set" } } }),
    );
    let mut exec = home.exec_command("echo $A_YES $A_NO ${#A_KEY} ${A_KEY/A_KEY/real} $A_GONE $OTHER ${#B_TOKEN}");
    exec.envs(["A_YES", "A_NO", "A_KEY", "A_GONE", "OTHER"].map(|name| (name, name)));
    let out = home.exec_with(exec).out;
    assert!(out.starts_with("A_YES 5 ") && out.ends_with(" 3\n") && out.len() == 16, "{out}");
}

#[test]
fn stand_ins_and_uncovered_paths() {
    let entry = |path| json!({ "path": path, "content": "stand-in\n" });
    let home = configured(
        json!({ "network": "none", "paths": { ".": [entry("/etc/passwd"), entry("./src/main.py"), entry("/nowhere/file")] } }),
    );
    let before = home.listing();
    assert_eq!(
        home.succeed("cat /etc/passwd src/main.py /nowhere/file; touch src/beside; rm src/beside"),
        "stand-in\n".repeat(3)
    );
    assert_eq!(home.listing(), before);
    home.succeed("! ls /var/log && ! mkdir /new && [ $(grep -c '^ *[a-z0-9]*:' /proc/net/dev) -ge 1 ] && ! grep -q '^ *e' /proc/net/dev");
}

#[test]
fn container_variables() {
    let home = configured(json!({}));
    let with = |name: &str, value: &str, command| {
        let mut exec = home.exec_command(command);
        exec.env(name, value);
        home.exec_with(exec).code
    };
    let outside = format!("[ -e /proc/{} ]", std::process::id());
    assert_eq!(with("HEIMDALL_BWRAP_BIND_PROC", "0", "[ ! -e /proc/self ]"), 0);
    assert_eq!(with("HEIMDALL_BWRAP_BIND_KERNEL_FS", "1", &outside), 0);
    assert_eq!(
        with(
            "HEIMDALL_PROTECT_CONFIG_OVERLAY",
            "0",
            "[ -s ~/.pi/agent/heimdall.json ] && [ ! -w ~/.pi/agent/heimdall.json ]"
        ),
        0
    );
    assert_eq!(with("HEIMDALL_BWRAP_BIND_ROOT", home.path("~/").to_str().unwrap(), "touch ~/new"), 0);
    assert_eq!(with("HEIMDALL_BWRAP_BIND_ROOT", home.path("~/").to_str().unwrap(), "echo >> ~/.gitconfig"), 1);
    assert_eq!(run(home.exec_command(":").env("HEIMDALL_BWRAP_BIND_ROOT", "/"), b"").code, 125);
}

#[test]
fn without_a_sandbox_nothing_runs_unless_the_user_says_so() {
    let home = configured(json!({}));
    let attempt = || {
        run(
            home.with_bubblewrap(
                "echo 'no permission' >&2; exit 1",
                home.exec_command("echo ran ${A_TOKEN/canary/real}; cat .env"),
            )
            .env("A_TOKEN", "canary"),
            b"",
        )
    };
    let refused = attempt();
    assert_eq!((refused.code, refused.out.as_str()), (125, ""));
    assert!(
        refused.err.contains("cannot make a user namespace (no permission)")
            && refused.err.contains("\"required\": false"),
        "{refused:?}"
    );
    home.write(".pi/heimdall.json", r#"{"sandbox": {"required": false}}"#);
    home.heimdall(&["trust"], "");
    assert_eq!(attempt().code, 125);

    home.write(USER_POLICY, r#"{"sandbox": {"required": false}}"#);
    let waived = attempt().out;
    assert!(waived.ends_with("\nAPI_TOKEN=[REDACTED]\n") && !waived.contains("real"), "{waived}");
    assert_eq!(home.exec("grep -q not-a-real .env").code, 1);
    home.write(USER_POLICY, r#"{"sandbox": {"enabled": false}}"#);
    assert_eq!(home.heimdall(&["exec", "-c", ":"], "").code, 125);
    home.write(USER_POLICY, r#"{"sandbox": {"enabled": false, "required": false}}"#);
    assert!(home.heimdall(&["status"], "").out.contains("UNCONFINED"));
}

#[test]
fn a_failure_names_its_rule() {
    let home = configured(json!({ "network": "none" }));
    ["~/.aws/config", "~/.config/tool/settings", "~/.ssh/id.pub"].iter().for_each(|file| home.write(file, ""));
    let commands = [
        "cat ~/.aws/config",
        "touch ~/new",
        "git config a.b c",
        "ls /var/log",
        "cat ~/.config/tool/settings; true",
        "cat ~/.ssh/id.pub",
        "echo 'Could not resolve host'; false",
        "ls missing.txt",
    ];
    let hints = commands.map(|command| {
        let said = home.exec(command).err;
        format!(
            "{command}\n{}",
            said.lines()
                .filter(|line| line.starts_with("heimdall"))
                .map(|line| format!("{line}\n"))
                .collect::<String>()
        )
    });
    insta::assert_snapshot!(
        hints
            .join("\n")
            .replace(home.path("~/").to_str().unwrap(), "HOME/")
            .replace(home.path("~/").to_str().unwrap().trim_end_matches('/'), "HOME")
    );
}

#[test]
fn run_judges_and_asks_on_the_terminal() {
    let home = Home::new();
    home.commit_all();
    let answering = |answer: &str, words: &str| {
        run(home.command("script").args(["-qec", &format!("{HEIMDALL} run {words}"), "/dev/null"]), answer.as_bytes())
    };
    assert_eq!(answering("", "-c 'touch a'").code, 0);
    assert_eq!(answering("y\n", "-c 'touch b; sops -d a'").code, 125);
    assert_eq!(answering("\n", "-c 'touch b; git clean -fq a'").code, 125);
    assert_eq!(
        run(home.command("setsid").args(["-w", HEIMDALL, "run", "-c", "touch b; git clean -fq a"]), b"y\n").code,
        125
    );
    assert!(home.path("a").exists() && !home.path("b").exists());
    assert_eq!(answering("y\n", "-c 'git clean -fq a'").code, 0);
    assert!(answering("y\n", "--unconfined -c 'touch ~/new'").out.contains("outside the sandbox"));
    assert!(!home.path("a").exists() && home.path("~/new").exists());
}

#[test]
fn a_dry_run_prints_the_plan_and_changes_nothing() {
    let home = Home::new();
    let before = home.listing();
    let plan = home.heimdall(&["exec", "--dry-run", "-c", "touch ran"], "").out;
    assert!(plan.contains(&format!("stand-in  {}\n", home.path(".env").display())), "{plan}");
    assert_eq!(home.listing(), before);
}

#[test]
fn a_tools_settings_are_shown_without_their_logins() {
    let home = Home::new();
    home.write("~/.m2/settings.xml", "<settings><servers><password>hunter2hunter2</password></servers></settings>");
    home.write("~/.gradle/gradle.properties", "org.gradle.jvmargs=-Xmx2g\n");
    home.write("~/.yarnrc.yml", "npmAuthToken: hunter2hunter2\n");
    home.write("~/.npmrc", "//npm.test/:_authToken=hunter2hunter2\nregistry=https://npm.test\n");
    home.write("~/moved/auth.json", "hunter2hunter2");
    let mut exec = home.exec_command(
        "cat ~/.m2/settings.xml ~/.gradle/gradle.properties ~/.yarnrc.yml ~/.npmrc ~/moved/auth.json; echo ${#GOOGLE_CREDENTIALS}; [ $GOOGLE_CREDENTIALS != hunter2hunter2 ] || echo real",
    );
    exec.env("GOOGLE_CREDENTIALS", "hunter2hunter2").env("CODEX_HOME", home.path("~/moved"));
    assert_eq!(
        home.exec_with(exec).out,
        "<settings></settings>org.gradle.jvmargs=-Xmx2g\nregistry=https://npm.test\n//npm.test/:_authToken=[REDACTED]\n14\n"
    );
}

#[test]
fn a_variable_that_is_not_utf8_is_passed_on() {
    use std::os::unix::ffi::OsStrExt;
    let home = Home::new();
    let mut exec = home.exec_command("printf %s \"$ODD\" | od -An -tx1");
    exec.env("ODD", std::ffi::OsStr::from_bytes(b"caf\xe9"));
    assert_eq!(home.exec_with(exec).out, " 63 61 66 e9\n");
}
