//! Tells which rule stood in a command's way, from what the command printed. A supervisor sees changes, but not reads.

use heimdall_guard_core::{Class, Node, World, path};

use super::{Level, Plan};
use crate::lending::Borrowers;
use crate::{Mode, Network, Origin, Rule};

const MOST_HINTS: usize = 3;
const REFUSED_CHANGE: [&str; 6] =
    ["Read-only file system", "read-only file system", "EROFS", "resource busy", "EBUSY", "could not write config"];
const REFUSED_PUSH: &str = "unable to create temporary object directory";
const REFUSED_LOOK: [&str; 7] =
    ["No such file", "no such file", "ENOENT", "not found", "does not exist", "Permission denied", "EACCES"];
const NO_NETWORK: [&str; 5] = ["resolve host", "name resolution", "Network is unreachable", "EAI_AGAIN", "ENETUNREACH"];
const NO_SSH: [&str; 2] = ["Permission denied (publickey", "Host key verification failed"];
const BAD_LOGIN: [&str; 6] =
    ["401", "nauthorized", "Bad credentials", "uthentication failed", "invalid_api_key", "InvalidClientTokenId"];
pub(crate) const UNCONFINED: &str = "The person can let this one command run unconfined";

impl Plan {
    /// What to tell the model, given the end of a command's output. It is empty if the sandbox seems blameless.
    pub fn hints(&self, output: &str, has_failed: bool, world: &World) -> Vec<String> {
        let mentions = |text: &str, signs: &[&str]| signs.iter().any(|sign| text.contains(sign));
        let mut hints = Vec::new();
        if self.network == Network::None && mentions(output, &NO_NETWORK) {
            hints.push(
                "There is no network, because `sandbox.network` is \"none\". The person can set it to \"host\".".into(),
            );
        }
        if self.network.rules().is_some() && self.level == Level::Mounts && mentions(output, &NO_NETWORK) {
            hints.push("There is no network, because rules by host need a supervisor. See `heimdall status`.".into());
        }
        if mentions(output, &NO_SSH) {
            hints.push(format!(
                "Only git can use the person's SSH keys, with hosts that the person's ssh knows already. {UNCONFINED}."
            ));
        }
        if has_failed {
            let is_named = |name: &&String| {
                output.split(|letter: char| !letter.is_alphanumeric() && letter != '_').any(|word| word == *name)
            };
            let removed = self.hidden_variables.iter().filter(is_named);
            hints.extend(
                removed.map(|name| format!("The variable {name} is kept from commands as a secret. {UNCONFINED}.")),
            );
            let is_bad_login = mentions(output, &BAD_LOGIN);
            let suspects: Vec<_> =
                self.stand_in_variables.iter().filter(|name| is_bad_login || is_named(name)).cloned().collect();
            if !suspects.is_empty() {
                hints.push(format!(
                    "Commands get a stand-in for the secret in {}, which works only in a header to a host that owns it. \
                     The person can name such hosts in `sandbox.secrets`, or let this one command run unconfined.",
                    suspects.join(", ")
                ));
            }
            if is_bad_login && self.loans.iter().any(|loan| loan.borrowers != Borrowers::All) {
                hints.push("A login of the person's works only in its own program, such as gh or npm.".into());
            }
        }
        // A name alone on its line is a listing, not a complaint.
        for line in output.lines().rev().filter(|line| line.trim().contains(' ')) {
            let changes = mentions(line, &REFUSED_CHANGE);
            if changes || has_failed || mentions(line, &REFUSED_LOOK) {
                for real in self.paths_in(line, world) {
                    hints.extend(self.hint_for(&real, changes, world).filter(|hint| !hints.contains(hint)));
                }
            }
        }
        if self.level == Level::Mounts && output.contains("unable to unlink old") {
            hints.push(
                "Git may have changed other files before it stopped. Look at `git status` before you commit.".into(),
            );
        }
        // The command may have changed its folder, so that its paths cannot be followed.
        if hints.is_empty()
            && self.level == Level::Mounts
            && (mentions(output, &REFUSED_CHANGE) || output.contains(REFUSED_PUSH))
        {
            hints.push(format!("Outside the workspace and the temp folder, commands can write nothing. {UNCONFINED}."));
        }
        hints.truncate(MOST_HINTS);
        hints
    }

    /// Whether the output says that a mount on a protected file refused a change. Git exits with 0 after some of those.
    pub fn refused_a_change(&self, output: &str, world: &World) -> bool {
        let refusals = output
            .lines()
            .filter(|line| self.level == Level::Mounts && REFUSED_CHANGE.iter().any(|sign| line.contains(sign)));
        refusals
            .flat_map(|line| self.paths_in(line, world))
            .any(|real| matches!(self.origin(&real), Some(Origin::Guarded | Origin::Dotenv | Origin::Secret)))
    }

    fn paths_in(&self, line: &str, world: &World) -> Vec<String> {
        const JOINED: &str = "\u{1}";
        let known =
            self.mounts.iter().map(|mount| &mount.path).chain(&self.explained).filter(|real| real.contains(' '));
        let line = known.rev().fold(line.to_owned(), |line, real| line.replace(real, &real.replace(' ', JOINED)));
        let words = line.split(|letter: char| letter.is_whitespace() || "'\"`‘’:,()[]=".contains(letter));
        let names = words.filter(|word| word.contains(['/', '.'])).map(|name| name.trim_end_matches('.'));
        let names = names.filter(|name| !name.is_empty() && !name.starts_with("//"));
        names.map(|name| world.resolve(&world.absolute(&name.replace(JOINED, " "), &self.cwd))).collect()
    }

    fn hint_for(&self, real: &str, changes: bool, world: &World) -> Option<String> {
        let node = world.node(real);
        let allow = |mode| match narrowest(real, changes, world) {
            Some(place) => format!(
                "The person can add {place:?}: {{\"mode\": \"{mode}\"}} to `sandbox.paths` in ~/.config/heimdall/config.json"
            ),
            None => UNCONFINED.into(),
        };
        let is_kernel =
            path::covers("/proc", real) || (path::covers("/dev", real) && !world.classify(real).has(Class::Device));
        let is_pinned = || self.mounts.iter().any(|mount| mount.path == real);
        Some(match self.policy.rule_for(real) {
            _ if is_kernel || self.explained.iter().any(|place| path::covers(place, real)) => return None,
            Some(Rule { origin: Origin::Secret, .. }) => {
                format!("{real} holds logins or the policy, so commands get a read-only stand-in. {UNCONFINED}.")
            }
            Some(Rule { origin: Origin::Dotenv, .. }) if changes => {
                format!("{real} holds secrets, so commands get a read-only stand-in. {UNCONFINED}.")
            }
            Some(Rule { mode: Mode::Deny, path, .. }) if node != Node::Missing || changes => {
                format!("Commands cannot see {path}. {}.", allow(if changes { "write" } else { "read" }))
            }
            Some(Rule { origin: Origin::Guarded, path, .. }) if changes => {
                format!("{path} is read-only, because what is in it runs outside the sandbox. {UNCONFINED}.")
            }
            Some(Rule { mode: Mode::Read, path, .. })
                if changes && (node != Node::Missing || real.matches('/').count() > 1) =>
            {
                format!("The rule for {path} makes {real} read-only. {}.", allow("write"))
            }
            Some(_) if changes && is_pinned() => {
                format!("{real} is a mount or holds one, so it cannot be moved or removed. {UNCONFINED}.")
            }
            None if path::covers("/dev", real) && node != Node::Missing => {
                format!("The device {real} is absent. {}.", allow("write"))
            }
            _ if node == Node::Special && self.sockets.is_some() && self.mode(real) != Mode::Write => {
                format!("The socket {real} belongs to a process outside. {}.", allow("write"))
            }
            None if node != Node::Missing && real != "/" => {
                format!("No rule covers {real}, so it is absent. {}.", allow("read"))
            }
            _ => return None,
        })
    }
}

/// One program's own folder in the home folder, such as `~/.rustup` or `~/.local/share/tool`, if `real` lies in one.
pub(crate) fn tool_folder<'r>(real: &'r str, world: &World) -> Option<&'r str> {
    path::beneath(world.home(), real).filter(|rest| rest.starts_with('.'))?;
    let above = path::ancestors(real).skip(1).take_while(|folder| *folder != world.home());
    above.filter(|folder| world.place_around(&format!("{folder}/")).is_some()).last()
}

/// The least that would have to be opened, unless that holds secrets or is much more than one program needs.
fn narrowest(real: &str, changes: bool, world: &World) -> Option<String> {
    let holds_secrets = |place: &str| {
        let is_secret = |class| matches!(class, Class::Credential | Class::TokenStore | Class::HeimdallConfig);
        let mut stores =
            path::places().filter(|known| is_secret(known.class)).map(|known| path::join(world.home(), known.path));
        world.classify(place).has(Class::Credential)
            || stores.any(|store| path::covers(place, &store) || path::covers(&store, place))
    };
    let place = match world.node(real) {
        Node::Special | Node::File if !changes || world.node(real) == Node::Special => real,
        _ => tool_folder(real, world).or_else(|| world.place_around(real))?,
    };
    // A rule for what is absent is skipped.
    (!holds_secrets(place) && world.node(place) != Node::Missing).then(|| place.into())
}
