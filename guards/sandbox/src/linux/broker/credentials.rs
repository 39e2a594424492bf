//! Git over HTTP. The person's credential helpers run outside, and git gets a stand-in.

use std::io;
use std::process::Command;

use heimdall_guard_core::Host;

use super::errands::output_of;
use super::{Broker, Request};
use crate::lending::files::basic;
use crate::lending::{Borrowers, GIT, Loan, Login, Real};
use crate::platform::errand::Outcome;
use crate::platform::supervisor::Client;

/// All that a helper is told.
const KEYS: [&str; 4] = ["protocol", "host", "path", "username"];

fn field<'d>(description: &'d str, key: &str) -> Option<&'d str> {
    description.split('\n').find_map(|line| line.strip_prefix(key)?.strip_prefix('='))
}

/// The host that a login is wanted for, and a description that no helper could read as another's.
pub(super) fn wanted(description: &str) -> Option<(Host, String)> {
    let protocol = field(description, "protocol").filter(|protocol| matches!(*protocol, "http" | "https"))?;
    let place = field(description, "host").filter(|place| !place.contains(['@', '/', '?', '#', '%']))?;
    let host = Host::in_address(&format!("{protocol}://{place}")).filter(|host| host.port.is_some())?;
    let fields: Vec<_> = KEYS.iter().filter_map(|key| Some((key, field(description, key)?))).collect();
    let is_plain = fields.iter().all(|(_, value)| !value.contains(char::is_control));
    is_plain.then(|| (host, fields.iter().map(|(key, value)| format!("{key}={value}\n")).collect()))
}

impl Broker {
    pub(super) fn credential(&self, client: &Client, description: &str) -> io::Result<Outcome> {
        let answer = |text: String| Ok(Outcome::Done { code: 0, output: text.into(), errors: Vec::new() });
        let Some((host, description)) = wanted(description) else { return answer(String::new()) };
        // A helper may contact the host.
        if !self.ask(&Request::Reach(client.clone(), host.clone())) {
            return Err(io::Error::other(format!("{host} may not be reached")));
        }

        let mut git = Command::new("git");
        git.args(["-c", "credential.helper="]);
        for (key, value) in self.git_settings("credential.")? {
            self.check_program(&value)?;
            git.args(["-c", &format!("{key}={value}")]);
        }
        git.args(["credential", "fill"]).envs([
            ("GIT_TERMINAL_PROMPT", "0"),
            ("GIT_ASKPASS", ""),
            ("GCM_INTERACTIVE", "never"),
        ]);
        let filled = output_of(&mut git, description.as_bytes())?.stdout;
        let filled = String::from_utf8_lossy(&filled);
        let (Some(user), Some(password)) = (field(&filled, "username"), field(&filled, "password")) else {
            return answer(String::new());
        };
        self.get_leave(client, Login::At(host.name.clone()))?;
        let loan = Loan::of_login(&description, &host, Real::Header(basic(user, password)), Borrowers::programs(GIT));
        // Some services take the token as the user's name.
        let shown =
            format!("username={}\npassword={}\n", field(&description, "username").unwrap_or("heimdall"), loan.stand_in);
        self.ask(&Request::Add(
            client.clone(),
            Loan { is_plain: field(&description, "protocol") == Some("http"), ..loan },
        ));
        answer(shown)
    }
}
