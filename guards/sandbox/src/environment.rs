//! Which variables a command inherits.

use crate::Environment;

/// In any letter case.
pub(crate) const DENIED_BY_DEFAULT: [&str; 16] = [
    "*_TOKEN",
    "*_SECRET",
    "*PASSWORD",
    "*_KEY",
    "*_KEY_ID",
    "*APIKEY",
    "*_PASSWD",
    "*_PASS",
    "*_PASSPHRASE",
    "*_PAT",
    "*SECRET_KEY*",
    "*_AUTHTOKEN",
    "MYSQL_PWD",
    "TOKEN",
    "SECRET",
    "REDISCLI_AUTH",
];

impl Environment {
    /// Whether a variable is kept from commands as a secret.
    pub fn denies(&self, name: &str, value: &str) -> bool {
        self.deny.as_ref().is_some_and(|deny| {
            let upper_case = name.to_ascii_uppercase();
            deny.iter().any(|pattern| fits(pattern, name))
                || DENIED_BY_DEFAULT.iter().any(|pattern| fits(pattern, &upper_case))
                // Without its proxy, a command has no network.
                || (url_password(value).is_some() && !upper_case.ends_with("_PROXY"))
        })
    }
}

/// The password in `scheme://user:password@host`.
pub fn url_password(value: &str) -> Option<&str> {
    let authority = value.split_once("://")?.1.split('/').next()?;
    Some(authority.rsplit_once('@')?.0.split_once(':')?.1)
}

pub(crate) fn fits(pattern: &str, name: &str) -> bool {
    let Some((start, rest)) = pattern.split_once('*') else { return pattern == name };
    let (middle, end) = rest.rsplit_once('*').unwrap_or(("", rest));
    let inner = name.strip_prefix(start).and_then(|name| name.strip_suffix(end));
    inner.is_some_and(|inner| middle.split('*').try_fold(inner, |left, part| Some(left.split_once(part)?.1)).is_some())
}
