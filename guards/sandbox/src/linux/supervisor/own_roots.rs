//! Some programs trust only certificates of their own. One that has refused the sandbox's is left alone for a day.

use std::io;
use std::time::{Duration, SystemTime};

use heimdall_guard_core::{Printable, path};

use super::clients::stem;
use super::process::Process;
use super::{Client, Supervised, locked};
use crate::memory::{Memory, digest};

const KEPT_FOR: Duration = Duration::from_hours(24);
const INTERPRETERS: [&str; 7] = ["node", "python", "ruby", "perl", "java", "bun", "deno"];

fn seconds_now() -> u64 {
    SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs()
}

/// As an option or a variable that chooses roots does.
fn names_roots(word: &str) -> bool {
    let name = word.split('=').next().unwrap_or(word).to_ascii_lowercase();
    ["cert", "cainfo", "cafile", "ca_bundle", "truststore"].iter().any(|part| name.contains(part))
}

impl Supervised<'_> {
    /// The same for each run of a program or a script that is given the same roots, whatever it fetches.
    pub(super) fn roots_of(&self, process: &Process, file: &str, argv: &[String]) -> String {
        if self.running.plan.trust.is_none() {
            return String::new();
        }
        let environment = std::fs::read(process.own("environ")).unwrap_or_default();
        let environment = path::from_bytes(&environment);
        let mut parts: Vec<&str> = environment.split('\0').filter(|variable| names_roots(variable)).collect();
        parts.sort_unstable();
        let script = argv.iter().skip(1).find(|word| !word.starts_with('-'));
        let script = script.filter(|_| INTERPRETERS.contains(&stem(path::name(file))));
        let options = argv.iter().filter(|word| !word.contains("://") && names_roots(word));
        parts.extend(script.into_iter().chain(options).map(String::as_str).chain([file]));
        digest(&parts.iter().map(|part| part.as_bytes()).collect::<Vec<_>>())
    }

    fn own_roots(&self) -> Memory {
        Memory::of("own-roots", self.world).about(self.world.workspace())
    }

    pub(super) fn leave_alone(&self, client: &Client) -> io::Result<()> {
        self.note(format!(
            "{} trusts only certificates of its own, so its connection has failed. Run it again: it will be left alone, \
             and its stand-ins not swapped.",
            Printable(client.program())
        ));
        self.own_roots().set(&[client.roots.as_bytes()], &seconds_now().to_le_bytes())
    }

    pub(super) fn is_left_alone(&self, client: &Client) -> bool {
        let since = self.own_roots().get(&[client.roots.as_bytes()]).and_then(|time| time.try_into().ok());
        let is_recent =
            since.is_some_and(|since| seconds_now().abs_diff(u64::from_le_bytes(since)) < KEPT_FOR.as_secs());
        locked(&self.lending.left_alone).extend(is_recent.then(|| client.program().into()));
        is_recent
    }

    /// It may be why a command has failed.
    pub(super) fn mention_left_alone(&self) {
        for program in std::mem::take(&mut *locked(&self.lending.left_alone)) {
            self.note(format!(
                "The stand-ins of {} were not swapped, since it trusts only certificates of its own.",
                Printable(&program)
            ));
        }
    }
}
