//! Java reads no variable for its roots but one that makes it print a line, so its own file of them is covered as it starts.

use std::io;
use std::os::fd::AsFd;

use heimdall_guard_core::path;
use sha1::{Digest, Sha1};

use super::process::Process;
use super::{Supervised, locked};
use crate::platform::{mounter, system};
use crate::{Mount, MountKind, tls};

/// From the folder above `bin`, in the order in which Java looks. Java 8 has a `jre` in between.
const FILES: [&str; 3] = ["lib/security/jssecacerts", "lib/security/cacerts", "jre/lib/security/cacerts"];

impl Supervised<'_> {
    pub(super) fn have_java_trust_authority(&self, process: &Process, program: &str) {
        let (Some(trust), Some(home)) = (&self.running.plan.trust, program.strip_suffix("/bin/java")) else { return };
        let found = FILES.iter().find_map(|name| process.find(libc::AT_FDCWD, &path::join(home, name)).ok());
        let Some((file, real)) = found.filter(|(_, real)| !path::covers(self.world.workspace(), real)) else { return };
        let mut covered = locked(&self.lending.key_stores);
        if !self.may_lend_to_all() || !covered.insert(real.clone()) {
            return;
        }
        let cover = || {
            let own = std::fs::read(system::own_link(file.as_fd()))?;
            let text = path::from_bytes(&key_store(&tls::roots_for_java(&own, trust))).into_owned();
            let mounts = vec![Mount { path: real.clone(), kind: MountKind::StandIn(text) }];
            mounter::Orders { sandbox: self.namespaces()?, path: real.clone(), mounts }.carry_out()
        };
        cover().unwrap_or_else(|error: io::Error| self.note(format!("Java cannot use stand-ins: {real}: {error}.")));
    }
}

/// In the JKS format, with the usual password.
fn key_store(certificates: &[Vec<u8>]) -> Vec<u8> {
    const MAGIC_AND_VERSION: [u8; 8] = [0xFE, 0xED, 0xFE, 0xED, 0, 0, 0, 2];
    const TRUSTED_CERTIFICATE: [u8; 4] = [0, 0, 0, 2];
    const TIME_ADDED: [u8; 8] = [0; 8];
    let text = |text: &str| [&(text.len() as u16).to_be_bytes(), text.as_bytes()].concat();
    let count = |count: usize| (count as u32).to_be_bytes();
    let mut bytes = [&MAGIC_AND_VERSION[..], &count(certificates.len())].concat();
    for (number, certificate) in certificates.iter().enumerate() {
        let (alias, kind) = (text(&format!("root-{number}")), text("X.509"));
        bytes.extend(
            [&TRUSTED_CERTIFICATE[..], &alias, &TIME_ADDED, &kind, &count(certificate.len()), certificate].concat(),
        );
    }
    let password: Vec<_> = "changeit".encode_utf16().flat_map(u16::to_be_bytes).collect();
    // The format has these words as its salt.
    let digest = Sha1::new().chain_update(password).chain_update("Mighty Aphrodite").chain_update(&bytes).finalize();
    [bytes, digest.to_vec()].concat()
}
