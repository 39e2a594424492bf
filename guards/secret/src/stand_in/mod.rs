//! Stand-ins: a dotenv file with its plain values real, and each secret replaced by a text of the same shape.

mod shape;

use std::collections::HashMap;

use heimdall_guard_core::path::SecretFile;
use heimdall_guard_core::secret_file::{self, Secret};
use heimdall_guard_core::secret_name::url_password;
use heimdall_guard_core::{Masked, Merged, StandIns, StoodIn, path};

/// A shorter stand-in could be in an edited line by chance.
const SURELY_A_STAND_IN: usize = 6;

/// Makes the same stand-in for the same secret, for as long as it has the same salt.
///
/// ```
/// use heimdall_guard_core::{StandIns, path::SecretFile};
///
/// let file = b"PORT=3000\nAPI_KEY=sk_live_4eC39HqLyjW\n";
/// let masked = heimdall_guard_secret::SameShape::new([7; 32]).for_file(file, SecretFile::Dotenv);
/// assert!(masked.bytes.starts_with(b"PORT=3000\nAPI_KEY=sk_live_") && !masked.bytes.ends_with(b"HqLyjW\n"));
/// assert_eq!(masked.names, ["API_KEY"]);
/// ```
#[derive(Clone)]
pub struct SameShape {
    salt: [u8; 32],
}

impl std::fmt::Debug for SameShape {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.write_str("SameShape")
    }
}

impl SameShape {
    /// Whoever knows the salt can test guesses at a secret, so commands must not see it.
    pub fn new(salt: [u8; 32]) -> Self {
        Self { salt }
    }

    /// For a variable that holds a secret, among the `others`. A login for a loopback service stays as it is.
    pub fn for_variable(&self, name: &str, value: &str, others: &[(&str, &str)]) -> String {
        if url_password(value).is_some() {
            return self.with_stand_ins(value, secret_file::secrets_in_address(value));
        }
        if secret_file::is_loopback_login(name, value, others) { value.into() } else { self.scrambled(value) }
    }

    /// The `secrets` are parts of `text`, in order.
    fn with_stand_ins<'t>(&self, text: &'t str, secrets: impl IntoIterator<Item = &'t str>) -> String {
        let (mut new, mut done) = (String::with_capacity(text.len()), 0);
        for secret in secrets {
            let start = secret.as_ptr().addr() - text.as_ptr().addr();
            new.extend([text.get(done..start).unwrap_or_default(), &self.scrambled(secret)]);
            done = start + secret.len();
        }
        new + text.get(done..).unwrap_or_default()
    }
}

fn masked_parts(text: &str, kind: SecretFile) -> Vec<Secret<'_>> {
    secret_file::secrets(text, kind).into_iter().filter(|secret| !secret.is_local).collect()
}

impl StandIns for SameShape {
    fn for_file(&self, real: &[u8], kind: SecretFile) -> Masked {
        // UTF-16 or ciphertext, in which no secret can be told from the rest.
        if real.contains(&0) {
            return Masked::default();
        }
        let text = path::from_bytes(real);
        let secrets = masked_parts(&text, kind);
        let mut names: Vec<String> = Vec::new();
        for Secret { name, .. } in secrets.iter().filter(|secret| !secret.is_in_comment) {
            if !name.is_empty() && !names.iter().any(|known| known == name) {
                names.push((*name).into());
            }
        }
        let masked = self.with_stand_ins(&text, secrets.iter().map(|secret| secret.text));
        let stood_in = |secret: &Secret<'_>| StoodIn {
            name: secret.name.into(),
            real: secret.text.into(),
            stand_in: self.scrambled(secret.text),
        };
        let secrets = secrets.iter().filter(|secret| !secret.is_in_comment).map(stood_in).collect();
        Masked { bytes: path::to_bytes(&masked).into(), names, secrets }
    }

    fn carried_over(&self, real: &[u8], edited: &[u8], kind: SecretFile) -> Merged {
        if real.contains(&0) {
            return Merged { bytes: edited.into(), loses_secret: true, shows_secret: false };
        }
        let (real, edited) = (path::from_bytes(real), path::from_bytes(edited));
        let before = masked_parts(&real, kind);
        let shown = self.with_stand_ins(&real, before.iter().map(|secret| secret.text));
        let mut stand_ins: Vec<_> = before.iter().map(|secret| (secret, self.scrambled(secret.text))).collect();
        stand_ins.sort_by_key(|(_, stand_in)| std::cmp::Reverse(stand_in.len()));
        // A stand-in has its line breaks where its secret has.
        let real_lines: HashMap<_, _> = shown.lines().zip(real.lines()).collect();
        let restore = |line: &str| {
            let text = line.trim_end_matches(['\r', '\n']);
            if let Some(real) = real_lines.get(text) {
                return line.replacen(text, real, 1);
            }
            let is_sure = |secret: &Secret<'_>| {
                secret.text.len() >= SURELY_A_STAND_IN || (!secret.name.is_empty() && line.contains(secret.name))
            };
            let parts = stand_ins
                .iter()
                .filter(|(secret, _)| is_sure(secret))
                .flat_map(|(secret, stand_in)| secret.text.lines().zip(stand_in.lines()));
            parts
                .filter(|(_, stand_in)| !stand_in.is_empty())
                .fold(line.to_owned(), |line, (real, stand_in)| line.replace(stand_in, real))
        };
        let merged: String = edited.split_inclusive('\n').map(restore).collect();
        let after = masked_parts(&merged, kind);
        let in_clear = |text: &str, secrets: &[Secret<'_>], part: &str| {
            text.matches(part)
                .count()
                .saturating_sub(secrets.iter().map(|secret| secret.text.matches(part).count()).sum())
        };
        let mut parts = before.iter().flat_map(|secret| secret.text.lines()).filter(|part| !part.is_empty());
        // What the editor wrote itself is no secret from it.
        let is_shown = |part: &str| {
            in_clear(&merged, &after, part) > in_clear(&real, &before, part).max(edited.matches(part).count())
        };
        Merged {
            loses_secret: parts.clone().any(|part| !merged.contains(part)),
            shows_secret: parts.any(is_shown),
            bytes: path::to_bytes(&merged).into(),
        }
    }
}
