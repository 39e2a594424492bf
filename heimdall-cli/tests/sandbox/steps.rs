//! Performs the steps of a file in `fixtures`, each as an ordinary user with processes, a network and a home of its own.

use std::collections::BTreeMap;
use std::process::Command;
use std::sync::Mutex;

use serde::Deserialize;

use crate::answering;
use crate::support::{HEIMDALL, fixture};

/// Not in a temp folder, where rules are more lenient.
const HOME: &str = "/srv/dev";
const ISOLATE: &str = r#"
ip link set lo up
for folder in /tmp /srv; do mount -t tmpfs tmpfs $folder; done
mkdir $HOME
echo dev:x:1000:1000::$HOME:/bin/bash > /srv/passwd
mount --bind /srv/passwd /etc/passwd
eval "$AS_ROOT"
unset AS_ROOT
unshare --map-user=1000 --map-group=1000 bash -c "$0" step "$@" 3<&0 < /dev/null
exit"#;
const PERFORM: &str = r#"
cd
bash -ec "$1" > /srv/setup 2>&1 3<&- || { cat /srv/setup; echo The setup fails.; exit 1; }
cd "$2"
check=$3
shift 3
for call; do "$HEIMDALL" run --ask-on 3 -c "$call" >> /srv/output 2>&1 || { cat /srv/output; exit 1; }; done
OUTPUT=/srv/output bash -exc 'no() { ! "$@"; };'"$check" 2>&1 || { cat /srv/output; exit 1; }"#;

#[derive(Deserialize)]
struct Steps {
    #[serde(default)]
    as_root: String,
    fixture: String,
    env: BTreeMap<String, String>,
    step: Vec<Step>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Step {
    name: String,
    #[serde(default)]
    setup: String,
    cwd: Option<String>,
    #[serde(default)]
    env: BTreeMap<String, String>,
    calls: Vec<String>,
    #[serde(default)]
    questions: usize,
    /// Each question has one of these in it, in order.
    #[serde(default)]
    asks: Vec<String>,
    /// As a host would send it.
    answer: Option<String>,
    check: String,
}

/// What went wrong, if anything did.
fn perform(step: &Step, all: &Steps) -> Option<String> {
    let at_home = |text: &str| text.replace("~/", &format!("{HOME}/"));
    let tools = |name: &str| {
        let folder = fixture(&format!("../target/tools/{name}/bin")).canonicalize();
        folder.map_err(|error| format!("`scripts/test` installs the tools that the steps need: {error}")).unwrap()
    };
    let toolchain = std::path::Path::new(env!("CARGO")).parent().unwrap().to_owned();
    let folders = [
        tools("steps"),
        toolchain,
        "/usr/local/bin".into(),
        "/usr/bin".into(),
        "/bin".into(),
        tools("logins"),
        "/usr/sbin".into(),
    ];
    let mut isolated = Command::new("unshare");
    isolated
        .args([
            "--map-root-user",
            "--net",
            "--ipc",
            "--pid",
            "--kill-child",
            "--mount-proc",
            "bash",
            "-ec",
            ISOLATE,
            PERFORM,
        ])
        .args([
            &format!("{}\n{}", all.fixture, step.setup),
            &at_home(step.cwd.as_deref().unwrap_or("~/code/app")),
            &step.check,
        ])
        .args(&step.calls)
        .current_dir("/")
        .env_clear()
        .envs([("HOME", HOME), ("HEIMDALL", HEIMDALL), ("USER", "dev"), ("SHELL", "/bin/bash"), ("LANG", "C.UTF-8")])
        .env("PATH", std::env::join_paths(folders).unwrap())
        .env("AS_ROOT", all.as_root.replace("$FIXTURES", &fixture("").to_string_lossy()))
        .envs(all.env.iter().chain(&step.env).map(|(name, value)| (name, at_home(value))));
    let (ran, questions) = answering(isolated, step.answer.as_deref().unwrap_or("true"));
    let is_as_expected = questions.len() == step.questions + step.asks.len()
        && questions.iter().zip(&step.asks).all(|(question, part)| question.contains(part));
    (ran.code != 0 || !is_as_expected).then(|| format!("{}: {}{}{questions:#?}\n", step.name, ran.out, ran.err))
}

/// `STEPS=text` picks those that have the text in their names.
fn perform_all(file: &str, least: usize) {
    let all: Steps = toml::from_str(&std::fs::read_to_string(fixture(file)).unwrap()).unwrap();
    let wanted = std::env::var("STEPS").unwrap_or_default();
    let (pending, failures) =
        (Mutex::new(all.step.iter().filter(|step| step.name.contains(&wanted))), Mutex::new(String::new()));
    let work = || {
        while let Some(step) = { pending.lock().unwrap().next() } {
            let failure = perform(step, &all);
            failures.lock().unwrap().extend(failure);
        }
    };
    std::thread::scope(|scope| [scope.spawn(work), scope.spawn(work)].map(drop));
    let failures = failures.into_inner().unwrap();
    assert!(all.step.len() > least && failures.is_empty(), "{failures}");
}

#[test]
fn each_everyday_step_works_with_no_more_questions_than_it_needs() {
    perform_all("everyday.toml", 100);
}

#[test]
fn logins_and_hosts_work_with_real_clients_and_are_refused_beside_them() {
    perform_all("network/steps.toml", 40);
}
