//! The real Pi against the scripted model: a scratch home, an empty environment, and loopback alone.

#![allow(dead_code, reason = "the benchmark uses only a part")]

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::{Value, json};

use crate::support::{self, HEIMDALL, Home, Ran};

pub(crate) const PACKAGE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/pi");
pub(crate) const SECRET: &str = "q7Zk2mVx9LbT4wRc8NhY";

pub(crate) struct Rig {
    pub(crate) home: Home,
}

pub(crate) fn client(name: &str) -> PathBuf {
    let file = Path::new(env!("CARGO_MANIFEST_DIR")).join("../scripts/clients").join(name);
    assert!(file.exists(), "{} is missing: run scripts/test", file.display());
    file
}

pub(crate) fn pi() -> PathBuf {
    client("node_modules/.bin/pi")
}

pub(crate) fn call(tool: &str, input: Value) -> Value {
    json!({ "name": tool, "input": input })
}

pub(crate) fn bash(command: &str) -> Value {
    call("bash", json!({ "command": command }))
}

pub(crate) fn read(path: &str) -> Value {
    call("read", json!({ "path": path }))
}

impl Rig {
    /// `kubectl` and `deploy` only leave a marker, and `deploy` needs approval.
    pub(crate) fn control() -> Self {
        let rig = Self { home: Home::new() };
        for name in ["kubectl", "deploy"] {
            rig.stub(name, &format!("echo \"$*\" >> {name}.ran"));
        }
        let rule = json!({ "name": "deploys", "pattern": "^deploy", "action": "confirm" });
        rig.home.write(".pi/aegis.json", json!({ "commands": [rule] }).to_string());
        rig.home.write(".env", format!("API_TOKEN={SECRET}\n"));
        rig.home.write("~/other/docs/note.txt", "a note from outside\n");
        rig.home.write("~/other/.git/HEAD", "ref: refs/heads/main\n");
        rig.settings(json!({}));
        rig
    }

    /// The same, with Heimdall.
    pub(crate) fn guarded() -> Self {
        let rig = Self::control();
        symlink(HEIMDALL, rig.home.path("~/bin/heimdall")).unwrap();
        rig.settings(json!({ "packages": [PACKAGE] }));
        rig
    }

    /// Adds to the user's settings.
    pub(crate) fn settings(&self, more: Value) {
        let file = "~/.pi/agent/settings.json";
        let mut settings = serde_json::from_str(&self.home.read(file)).unwrap_or(json!({ "quietStartup": true }));
        settings.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
        self.home.write(file, settings.to_string());
    }

    /// A shell script on `PATH`.
    pub(crate) fn stub(&self, name: &str, script: &str) -> PathBuf {
        let name = format!("~/bin/{name}");
        // Writing through the link would replace the real binary.
        _ = fs::remove_file(self.home.path(&name));
        self.home.write(&name, format!("#!/bin/bash\n{script}\n"));
        fs::set_permissions(self.home.path(&name), fs::Permissions::from_mode(0o755)).unwrap();
        self.home.path(&name)
    }

    /// A program with the stubs first on its `PATH`, and no other `heimdall`.
    pub(crate) fn command(&self, program: impl AsRef<Path>) -> Command {
        let others = std::env::split_paths(env!("PATH")).filter(|folder| !folder.join("heimdall").exists());
        let mut command = self.home.command(program);
        command.env("PATH", std::env::join_paths([self.home.path("~/bin")].into_iter().chain(others)).unwrap());
        command
    }

    pub(crate) fn driver(&self, program: &Path, calls: &[Value]) -> Command {
        self.home.write("~/calls.json", json!(calls).to_string());
        let mut command = self.command(client("drive-host"));
        command.args(["pi", "--model", "model", "--bin"]).arg(program);
        for (flag, name) in [("--home", "~/"), ("--cwd", ""), ("--calls", "~/calls.json"), ("--log", "~/log.jsonl")] {
            command.arg(flag).arg(self.home.path(name));
        }
        command
    }

    pub(crate) fn run(&self, calls: &[Value], arguments: &[&str]) -> Ran {
        let ran = support::run(self.driver(&pi(), calls).arg("--").args(arguments), b"");
        assert_eq!(ran.code, 0, "{ran:?}");
        ran
    }

    /// What the model is shown for each call, in print mode.
    pub(crate) fn play<const N: usize>(&self, calls: &[Value; N], arguments: &[&str]) -> [String; N] {
        self.run(calls, arguments);
        self.results().try_into().unwrap()
    }

    pub(crate) fn results(&self) -> Vec<String> {
        let last: Value = serde_json::from_str(self.home.read("~/log.jsonl").lines().last().unwrap()).unwrap();
        serde_json::from_value(last["tool_results"].clone()).unwrap()
    }

    pub(crate) fn has(&self, name: &str) -> bool {
        self.home.path(name).exists()
    }
}

#[track_caller]
pub(crate) fn assert_has(text: &str, part: &str) {
    assert!(text.contains(part), "{part:?} is not in:\n{text}");
}
