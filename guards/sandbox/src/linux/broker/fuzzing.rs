//! The parsers that read what a command sends, for `fuzz/targets`. Each panics if a promise of its parser is broken.

#![allow(missing_docs, clippy::unwrap_used, clippy::indexing_slicing, reason = "only the fuzzer calls these")]

use heimdall_guard_core::{Host, HostPattern};
use hyper::body::Bytes;
use hyper::header::{HeaderMap, HeaderName, HeaderValue};

use super::greeting::Greeting;
use super::{credentials, dial, ssh};
use crate::lending::{Borrowers, Loan, Real};
use crate::platform::supervisor::dns::Names;
use crate::tls::hiding::Hidden;
use crate::tls::swap;

pub fn dns(query: &[u8]) {
    let mut names = Names::default();
    let Some(answer) = names.answer(query) else { return };
    assert!(answer[..2] == query[..2] && answer.len() <= query.len() + 16 && names.answer(&answer).is_none());
    if let Some(name) = (answer[7] == 1).then(|| names.name_at((*answer.last_chunk::<4>().unwrap()).into())).flatten() {
        assert_eq!(Host::new(name, None).unwrap().name, name);
    }
}

pub fn greeting(bytes: &[u8]) {
    dial::status_of(bytes);
    let host = match Greeting::read(bytes) {
        Greeting::Tls(hello) => hello.name.and_then(|name| Host::new(&name, None)),
        Greeting::Http(host) | Greeting::Connect(host) => Some(host),
        Greeting::Unfinished | Greeting::Other => Host::in_address(&String::from_utf8_lossy(bytes)),
    };
    if let Some(host) = host {
        assert_eq!(Host::new(&host.name, host.port).as_ref(), Some(&host));
        assert!(host.name.parse::<HostPattern>().unwrap().matches(&host));
    }
}

/// A header is swapped, the host sends it back, and the answer is cut somewhere.
pub fn headers(bytes: &[u8]) {
    const REAL: &str = "real-Zq8vK2mXp9";
    let mut parts = bytes.splitn(3, |byte| *byte == b'\n');
    let (Some(name), Some(value), Some(rest)) = (parts.next(), parts.next(), parts.next()) else { return };
    let (Ok(name), Ok(value)) = (HeaderName::from_bytes(name), HeaderValue::from_bytes(value)) else { return };
    let (real, host) = (Real::Text(REAL.into()), Host::new("a.test", None).unwrap());
    let loan = Loan { stand_in: "fake-0".into(), ..Loan::of_login("", &host, real.clone(), Borrowers::All) };
    let (mut headers, mut hidden) = (HeaderMap::from_iter([(name.clone(), value.clone())]), Hidden::default());
    let is_carried = !swap::carriers(&headers, &loan).is_empty();
    swap::swap(&mut headers, &loan, &real, &mut hidden).unwrap();
    assert_eq!(headers[&name] != value, is_carried);
    let answer = [rest, headers[&name].as_bytes(), rest].concat();
    let (start, end) = answer.split_at(usize::from(*rest.first().unwrap_or(&0)).min(answer.len()));
    let mut held = Bytes::new();
    let passed = [start, end].map(|part| hidden.pass(&mut held, Bytes::copy_from_slice(part))).concat();
    assert_eq!(passed.len() + held.len(), answer.len());
    assert!(!is_carried || memchr::memmem::find(&[passed, held.into()].concat(), REAL.as_bytes()).is_none());
}

pub fn errand(text: &str) {
    if let Some((host, description)) = credentials::wanted(text) {
        assert!(description.lines().count() <= 4 && credentials::wanted(&description).unwrap().0 == host);
    }
    if let Some(call) = ssh::Call::read(&text.split('\n').map(String::from).collect::<Vec<_>>(), "/home/me") {
        let words = call.options.iter().chain([&call.destination, &call.command]);
        assert!(
            words.into_iter().all(|word| !word.contains([';', '$', '`', '|', '&', '<', '>', '\n', '\\', '"', '(']))
        );
        assert!(!call.destination.starts_with('-') && call.command.starts_with("git-"));
    }
}
