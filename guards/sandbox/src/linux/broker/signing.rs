//! Signs commits and tags with the person's key, and checks signatures against their keyring.

use std::fs;
use std::io;
use std::process::Command;

use super::Broker;
use super::errands::output_of;
use crate::lending::Login;
use crate::plan::lending::SIGNERS;
use crate::platform::errand::{Key, Outcome};
use crate::platform::supervisor::Client;

/// How a commit, a tag and a push's certificate start. The key signs no other text.
const GITS_OWN: [&str; 3] = ["tree ", "object ", "certificate version "];

impl Broker {
    /// The person's own choice for what git calls `usual`.
    fn signer(&self, usual: &str) -> io::Result<Command> {
        let (format, usual) =
            SIGNERS.into_iter().find(|(_, known)| *known == usual).ok_or(io::ErrorKind::InvalidInput)?;
        let is_its_key = |key: &str| key == format!("gpg.{format}.program") || (key == "gpg.program" && usual == "gpg");
        let chosen = self.git_settings("gpg.")?.into_iter().rfind(|(key, _)| is_its_key(key));
        let program = chosen.map_or_else(|| usual.into(), |(_, program)| program);
        self.check_program(&program)?;
        Ok(Command::new(program))
    }

    /// Out of every command's reach, as the temp folder is not.
    fn scratch_folder(&self) -> io::Result<tempfile::TempDir> {
        fs::create_dir_all(&self.setup.state_folder).and_then(|()| tempfile::tempdir_in(&self.setup.state_folder))
    }

    pub(super) fn sign(&self, client: &Client, program: &str, key: Key, payload: &[u8]) -> io::Result<Outcome> {
        if client.git_subcommand().is_none() || !GITS_OWN.iter().any(|start| payload.starts_with(start.as_bytes())) {
            return Err(io::Error::other("only git can sign with the person's key, and only commits, tags and pushes"));
        }
        self.get_leave(client, Login::Signing)?;
        let (mut signer, folder) = (self.signer(program)?, self.scratch_folder()?);
        let [message, signature, public] = ["message", "message.sig", "key.pub"].map(|name| folder.path().join(name));
        if program != "ssh-keygen" {
            let Key::Named(id) = key else { return Err(io::ErrorKind::InvalidInput.into()) };
            return output_of(signer.args(["--status-fd=2", "-bsau", &id]), payload).map(Outcome::from);
        }
        fs::write(&message, payload)?;
        signer.args(["-Y", "sign", "-n", "git", "-f"]);
        match key {
            Key::Named(file) => signer.arg(file),
            Key::Public(text) => fs::write(&public, text).map(|()| signer.arg(public))?,
        };
        let mut ran = output_of(signer.arg(message), &[])?;
        ran.stdout = fs::read(signature).unwrap_or_default();
        Ok(ran.into())
    }

    /// It takes only public keys, so nobody is asked.
    pub(super) fn verify(&self, program: &str, signature: &[u8], payload: &[u8]) -> io::Result<Outcome> {
        let (mut signer, folder) = (self.signer(program)?, self.scratch_folder()?);
        let file = folder.path().join("signature");
        fs::write(&file, signature)?;
        match program {
            "gpg" => signer.args(["--no-auto-key-import", "--keyid-format=long"]),
            "gpgsm" => &mut signer,
            _ => return Err(io::ErrorKind::InvalidInput.into()),
        };
        // A signature can name a server to fetch from.
        output_of(signer.args(["--disable-dirmngr", "--status-fd=1", "--verify"]).arg(file).arg("-"), payload)
            .map(Outcome::from)
    }
}
