//! Takes real values out of an answer as it streams by. Each gives way to a text of its own length, so that all sizes hold.

use std::pin::Pin;
use std::task::{Context, Poll, ready};

use hyper::body::{Body, Bytes, Frame, Incoming, SizeHint};
use hyper::header::{HeaderMap, HeaderValue};
use memchr::memmem;

/// A shorter text would be found in answers by chance.
const SHORTEST: usize = 6;
/// A user's name that is this long is a token.
const SHORTEST_TOKEN: usize = 20;

/// Each real value, with what is shown for it.
#[derive(Clone, Default)]
pub(crate) struct Hidden(Vec<(Vec<u8>, Vec<u8>)>);

impl Hidden {
    pub(crate) fn add(&mut self, real: &str, stand_in: &str) {
        let shown = stand_in.bytes().chain(std::iter::repeat(b'*')).take(real.len()).collect();
        if real.len() >= SHORTEST && self.0.iter().all(|(known, _)| known != real.as_bytes()) {
            self.0.push((real.into(), shown));
        }
    }

    /// Of `user:password`, either may be the token.
    pub(super) fn add_login(&mut self, login: &str, stand_in: &str) {
        let (user, password) = login.split_once(':').unwrap_or((login, ""));
        self.add(password, stand_in);
        if user.len() >= SHORTEST_TOKEN && user.len() > password.len() {
            self.add(user, stand_in);
        }
    }

    fn is_in(&self, bytes: &[u8]) -> bool {
        self.0.iter().any(|(real, _)| memmem::find(bytes, real).is_some())
    }

    pub(super) fn cover(&self, bytes: &mut [u8]) {
        for (real, shown) in &self.0 {
            for start in memmem::find_iter(bytes, real).collect::<Vec<_>>() {
                bytes.iter_mut().skip(start).zip(shown).for_each(|(byte, shown)| *byte = *shown);
            }
        }
    }

    pub(super) fn cover_headers(&self, headers: &mut HeaderMap) {
        for value in headers.values_mut().filter(|value| self.is_in(value.as_bytes())) {
            let mut bytes = value.as_bytes().to_vec();
            self.cover(&mut bytes);
            *value = HeaderValue::from_bytes(&bytes).unwrap_or(HeaderValue::from_static(""));
        }
    }

    /// What can be passed on of `held` and then `new`. An end that may be the start of a real value stays in `held`.
    pub(crate) fn pass(&self, held: &mut Bytes, new: Bytes) -> Bytes {
        let mut bytes = if held.is_empty() { new } else { [&held[..], &new].concat().into() };
        if self.is_in(&bytes) {
            let mut covered = Vec::from(bytes);
            self.cover(&mut covered);
            bytes = covered.into();
        }
        let begun = |real: &[u8]| {
            (1..real.len()).rev().find(|length| real.get(..*length).is_some_and(|start| bytes.ends_with(start)))
        };
        let unsure = self.0.iter().filter_map(|(real, _)| begun(real)).max().unwrap_or(0);
        *held = bytes.split_off(bytes.len() - unsure);
        bytes
    }
}

pub(super) struct Covered {
    body: Incoming,
    hidden: Hidden,
    held: Bytes,
    /// What comes after `held`, once the data has ended.
    last: Option<Option<Frame<Bytes>>>,
    /// Many servers end such a body without TLS's own goodbye, and clients accept that.
    ends_with_connection: bool,
}

impl Covered {
    pub(super) fn new(body: Incoming, hidden: Hidden, ends_with_connection: bool) -> Self {
        Self { body, hidden, held: Bytes::new(), last: None, ends_with_connection }
    }
}

impl Body for Covered {
    type Data = Bytes;
    type Error = hyper::Error;

    fn poll_frame(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Option<hyper::Result<Frame<Bytes>>>> {
        let this = self.get_mut();
        loop {
            if let Some(last) = &mut this.last {
                let held = Some(std::mem::take(&mut this.held)).filter(|held| !held.is_empty());
                return Poll::Ready(held.map(Frame::data).or_else(|| last.take()).map(Ok));
            }
            match ready!(Pin::new(&mut this.body).poll_frame(context)).map(|frame| frame.map(Frame::into_data)) {
                Some(Ok(Ok(data))) => {
                    let safe = this.hidden.pass(&mut this.held, data);
                    if !safe.is_empty() {
                        return Poll::Ready(Some(Ok(Frame::data(safe))));
                    }
                }
                Some(Ok(Err(mut trailers))) => {
                    trailers.trailers_mut().into_iter().for_each(|headers| this.hidden.cover_headers(headers));
                    this.last = Some(Some(trailers));
                }
                Some(Err(error)) if !(this.ends_with_connection && is_early_end(&error)) => {
                    return Poll::Ready(Some(Err(error)));
                }
                _ => this.last = Some(None),
            }
        }
    }

    fn is_end_stream(&self) -> bool {
        self.held.is_empty() && self.body.is_end_stream() && !matches!(self.last, Some(Some(_)))
    }

    fn size_hint(&self) -> SizeHint {
        self.body
            .size_hint()
            .exact()
            .map_or_else(SizeHint::default, |left| SizeHint::with_exact(left + self.held.len() as u64))
    }
}

fn is_early_end(error: &hyper::Error) -> bool {
    let cause = std::error::Error::source(error).and_then(|cause| cause.downcast_ref::<std::io::Error>());
    cause.is_some_and(|cause| cause.kind() == std::io::ErrorKind::UnexpectedEof)
}

#[cfg(test)]
mod tests {
    use hyper::body::Bytes;

    use super::Hidden;

    #[test]
    fn a_value_is_hidden_wherever_the_stream_is_cut() {
        let mut hidden = Hidden::default();
        hidden.add("sk-real-value", "sk-fake");
        let text = b"data: sk-real-valsk-real-value\n\n";
        for cut in 0..text.len() {
            let mut held = Bytes::new();
            let passed = [&text[..cut], &text[cut..]].map(|part| hidden.pass(&mut held, Bytes::copy_from_slice(part)));
            assert_eq!((passed.concat(), held.len()), (b"data: sk-real-valsk-fake******\n\n".into(), 0));
        }
    }
}
