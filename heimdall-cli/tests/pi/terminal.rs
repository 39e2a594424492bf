//! Pi's terminal UI, in a tmux server of its own that runs inside the rig.

use std::process::Child;
use std::time::{Duration, Instant};

use serde_json::Value;

use crate::rig::{Rig, pi};
use crate::support::{self, Ran};

pub(crate) struct Terminal<'r> {
    rig: &'r Rig,
    driver: Child,
}

/// Polls `look` until it is satisfied, and fails with what it last saw.
#[track_caller]
pub(crate) fn until(what: &str, look: impl Fn() -> (bool, String)) -> String {
    let deadline = Instant::now() + Duration::from_secs(40);
    loop {
        let (satisfied, seen) = look();
        if satisfied {
            return seen;
        }
        assert!(Instant::now() < deadline, "waited in vain for {what:?}:\n{seen}");
        std::thread::sleep(Duration::from_millis(40));
    }
}

impl<'r> Terminal<'r> {
    pub(crate) fn start(rig: &'r Rig, calls: &[Value], arguments: &[&str]) -> Self {
        let server = rig.stub("server", r#"exec tmux -u -S "$HOME/tmux.socket" -f "$HOME/tmux.conf" -D"#);
        rig.home.write("~/tmux.conf", "set -g extended-keys on\nset -g remain-on-exit on\nset -g status off\n");
        let terminal = Self { rig, driver: rig.driver(&server, calls).spawn().unwrap() };
        until("tmux", || (terminal.tmux(&["list-sessions"]).code == 0, String::new()));
        let pi = pi();
        let session =
            ["new-session", "-d", "-x", "130", "-y", "100", pi.to_str().unwrap(), "--model", "scripted/model"];
        let ran = terminal.tmux(&[&session[..], &["--approve"], arguments].concat());
        assert_eq!(ran.code, 0, "{ran:?}");
        terminal
    }

    /// Starts Pi, and waits until it takes input.
    pub(crate) fn ready(rig: &'r Rig, calls: &[Value], arguments: &[&str]) -> Self {
        let ready = r#"export default (pi) => pi.on("session_start", (_, ctx) => ctx.ui.setStatus("z", "[ready]"));"#;
        rig.home.write("~/.pi/agent/extensions/ready.ts", ready);
        let terminal = Self::start(rig, calls, arguments);
        terminal.wait_for("[ready]");
        if rig.has("~/bin/heimdall") {
            terminal.wait_for("guards active");
        }
        terminal
    }

    /// `-N` keeps a client from starting a server outside the rig.
    fn tmux(&self, words: &[&str]) -> Ran {
        let socket = self.rig.home.path("~/tmux.socket");
        support::run(self.rig.command("tmux").args(["-u", "-N", "-S"]).arg(socket).args(words), b"")
    }

    pub(crate) fn press(&self, keys: &[&str]) {
        self.tmux(&[&["send-keys"], keys].concat());
    }

    pub(crate) fn write(&self, text: &str) {
        self.press(&["-l", "--", text]);
    }

    /// The space closes the list of completions, which would take the Enter.
    pub(crate) fn submit(&self, line: &str) {
        self.write(&format!("{line} "));
        self.press(&["Enter"]);
    }

    #[track_caller]
    pub(crate) fn wait_for(&self, text: &str) -> String {
        self.wait(text, true)
    }

    #[track_caller]
    pub(crate) fn wait_until_gone(&self, text: &str) -> String {
        self.wait(text, false)
    }

    /// With `--nocapture`, each screen is printed.
    #[track_caller]
    fn wait(&self, text: &str, present: bool) -> String {
        let screen = until(text, || {
            let screen = self.tmux(&["capture-pane", "-p", "-J"]).out;
            (screen.contains(text) == present, screen)
        });
        println!("=== {text} ({present})\n{}", screen.trim_end());
        screen
    }

    /// What the model was shown for each call, once it is done.
    #[track_caller]
    pub(crate) fn results<const N: usize>(&self) -> [String; N] {
        self.wait_for("\n done");
        self.rig.results().try_into().unwrap()
    }
}

impl Drop for Terminal<'_> {
    fn drop(&mut self) {
        self.tmux(&["kill-server"]);
        _ = self.driver.wait();
    }
}
