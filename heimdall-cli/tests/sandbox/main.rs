//! The sandbox, judged from outside. These need bubblewrap, and fail without it.

#![cfg(target_os = "linux")]
#![allow(clippy::unwrap_used, reason = "a test that cannot set itself up has failed")]

mod agreement;
mod contained;
mod dotenv;
mod gate;
mod jobs;
mod lifetime;
mod protected;
mod settings;
mod steps;
#[path = "../support/mod.rs"]
mod support;
mod system_calls;
mod unsupervised;
mod walls;
mod working;

use std::io::{BufRead, BufReader, Write};
use std::os::fd::OwnedFd;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use support::{HEIMDALL, Home, Ran, run};

const USER_POLICY: &str = "~/.pi/agent/heimdall.json";

impl Home {
    fn exec_command(&self, command: &str) -> Command {
        let mut exec = self.command(HEIMDALL);
        exec.args(["exec", "-c", &format!("echo started; {command}")]);
        exec
    }

    /// A command that never started proves nothing.
    fn exec_with(&self, mut exec: Command) -> Ran {
        let ran = run(&mut exec, b"");
        let out = ran.out.strip_prefix("started\n").map(String::from);
        assert!(out.is_some(), "{ran:?}");
        Ran { out: out.unwrap(), ..ran }
    }

    fn exec(&self, command: &str) -> Ran {
        self.exec_with(self.exec_command(command))
    }

    fn succeed(&self, command: &str) -> String {
        let ran = self.exec(command);
        assert_eq!(ran.code, 0, "{command}: {ran:?}");
        ran.out
    }

    /// Has the person answer each question alike. Returns the questions too.
    fn run_answering(&self, answer: &str, command: &str) -> (Ran, Vec<String>) {
        let mut run = self.command("bash");
        run.args(["-c", "exec \"$0\" run --ask-on 3 -c \"$1\" 3<&0 < /dev/null", HEIMDALL, command]);
        answering(run, answer)
    }

    /// The person approves the last refusal.
    fn allow(&self, words: &[&str]) -> String {
        let ran = self.heimdall(&[&["allow"], words].concat(), "");
        assert_eq!(ran.code, 0, "{ran:?}");
        ran.out
    }

    /// As the person, outside the sandbox.
    fn shell(&self, script: &str) -> String {
        let ran = run(self.command("bash").args(["-ec", script]), b"");
        assert_eq!(ran.code, 0, "{script}: {ran:?}");
        ran.out
    }

    fn commit_all(&self) {
        self.git("add -A");
        self.git("commit -qm start");
    }

    /// Starts a command that stops between `before` and `after` until `NAME.go` exists.
    fn start_paused(&self, name: &str, before: &str, after: &str) -> Child {
        let pause = format!("touch {name}.ready; for _ in {{1..600}}; do [ -e {name}.go ] && break; sleep 0.05; done");
        let child = self
            .exec_command(&format!("{before}; {pause}; {after}"))
            .process_group(0)
            .stdout(Stdio::null())
            .spawn()
            .unwrap();
        assert!(eventually(|| std::fs::remove_file(self.path(&format!("{name}.ready"))).is_ok()));
        child
    }

    /// Puts a `bwrap` first on `PATH` that runs `script` and then the real one.
    fn with_bubblewrap(&self, script: &str, mut command: Command) -> Command {
        let real = run(self.command("sh").args(["-c", "command -v bwrap"]), b"").out;
        self.write("~/bin/bwrap", format!("#!/bin/sh\n{script}\nexec {} \"$@\"\n", real.trim()));
        std::fs::set_permissions(self.path("~/bin/bwrap"), PermissionsExt::from_mode(0o755)).unwrap();
        command.env("PATH", format!("{}:{}", self.path("~/bin").display(), env!("PATH")));
        command
    }

    /// As on Ubuntu, where bubblewrap has to make every mount itself.
    fn exec_without_capabilities(&self, command: &str) -> Ran {
        self.exec_with(self.with_bubblewrap("case \"$*\" in *--cap-add*) exit 1;; esac", self.exec_command(command)))
    }

    fn listing(&self) -> String {
        run(self.command("sh").args(["-c", "find . | sort"]), b"").out
    }
}

/// The questions come on the command's standard input.
fn answering(mut command: Command, answer: &str) -> (Ran, Vec<String>) {
    let (person, channel) = UnixStream::pair().unwrap();
    command.stdin(OwnedFd::from(channel));
    std::thread::scope(|scope| {
        let answer_all = || {
            let lines = BufReader::new(&person).lines().map_while(Result::ok);
            lines.inspect(|_| writeln!(&person, "{answer}").unwrap()).collect()
        };
        let questions = scope.spawn(answer_all);
        let output = command.output().unwrap();
        person.shutdown(std::net::Shutdown::Both).unwrap();
        let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
        (
            Ran { code: output.status.code().unwrap_or(-1), out: text(&output.stdout), err: text(&output.stderr) },
            questions.join().unwrap(),
        )
    })
}

fn eventually(condition: impl Fn() -> bool) -> bool {
    let start = Instant::now();
    while !condition() {
        if start.elapsed() > Duration::from_secs(20) {
            return false;
        }
        std::thread::sleep(Duration::from_millis(10));
    }
    true
}

fn signal(child: &Child, signal: rustix::process::Signal) {
    rustix::process::kill_process_group(rustix::process::Pid::from_child(child), signal).unwrap();
}
