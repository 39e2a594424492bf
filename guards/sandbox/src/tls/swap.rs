//! Puts a real value into the headers of a request. Only those that carry a login get one, since others may be stored and shown.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use heimdall_guard_core::secret_name::{is_listed, names_secret, words};
use hyper::header::{HeaderMap, HeaderName, HeaderValue};

use super::hiding::Hidden;
use crate::lending::{Loan, Real};

const BASIC: &str = "Basic ";
const LOGIN_WORDS: &str = "authorization authentication auth cookie jwt session";
/// Object stores keep a header with `meta` in its name, and APIs keep a request's key.
const STORED_WORDS: &str = "meta idempotency proxy";

fn carries_a_login(name: &HeaderName, loan: &Loan) -> bool {
    let has = |list| words(name.as_ref()).any(|word| is_listed(list, word));
    loan.headers.iter().any(|listed| listed == name.as_str())
        || ((names_secret(name.as_ref()) || has(LOGIN_WORDS)) && !has(STORED_WORDS))
}

/// The `user:password` in a header.
fn decoded(value: &str) -> Option<String> {
    let (_, encoded) = value.split_at_checked(BASIC.len()).filter(|(scheme, _)| scheme.eq_ignore_ascii_case(BASIC))?;
    String::from_utf8(STANDARD.decode(encoded.trim()).ok()?).ok()
}

fn has_stand_in(value: &HeaderValue, loan: &Loan) -> bool {
    value.to_str().is_ok_and(|value| {
        value.contains(&loan.stand_in) || decoded(value).is_some_and(|login| login.contains(&loan.stand_in))
    })
}

/// The headers in which the loan's stand-in would be swapped.
pub(crate) fn carriers(headers: &HeaderMap, loan: &Loan) -> Vec<HeaderName> {
    let carrying = headers.iter().filter(|(name, value)| has_stand_in(value, loan) && carries_a_login(name, loan));
    carrying.map(|(name, _)| name.clone()).collect()
}

pub(super) fn take_out(headers: &mut HeaderMap, loan: &Loan) {
    carriers(headers, loan).into_iter().for_each(|name| _ = headers.remove(name));
}

pub(super) fn is_misplaced(headers: &HeaderMap, loan: &Loan) -> bool {
    headers.values().any(|value| has_stand_in(value, loan))
}

/// Adds each form in which it has sent the real value to `hidden`. `None` if no header can hold that.
pub(crate) fn swap(headers: &mut HeaderMap, loan: &Loan, real: &Real, hidden: &mut Hidden) -> Option<()> {
    for (name, value) in headers.iter_mut() {
        if !has_stand_in(value, loan) || !carries_a_login(name, loan) {
            continue;
        }
        let old = value.to_str().ok()?;
        let new = match (real, decoded(old)) {
            (Real::Header(header), _) => header.clone(),
            (Real::Text(text), _) if old.contains(&loan.stand_in) => old.replace(&loan.stand_in, text),
            (Real::Text(text), Some(login)) => BASIC.to_owned() + &STANDARD.encode(login.replace(&loan.stand_in, text)),
            _ => return None,
        };
        let after_scheme = |header: &str| header.split_once(' ').map_or(header, |(_, rest)| rest).to_owned();
        match (real, decoded(&new)) {
            (Real::Text(text), _) => hidden.add(text, &loan.stand_in),
            (_, Some(login)) => hidden.add_login(&login, &loan.stand_in),
            _ => {}
        }
        if !matches!(real, Real::Text(text) if new.contains(text)) {
            hidden.add(&after_scheme(&new), &after_scheme(old));
        }
        *value = HeaderValue::try_from(new).ok()?;
        value.set_sensitive(true);
    }
    Some(())
}
