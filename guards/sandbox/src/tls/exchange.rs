//! Passes HTTP between a command and the owner of a secret. It follows no redirect: the client does, with its stand-in.

use std::io;
use std::pin::pin;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, PoisonError};

use heimdall_guard_core::Host;
use http_body_util::{BodyExt, Either, Empty, Full};
use hyper::body::{Body, Bytes, Incoming};
use hyper::client::conn as client;
use hyper::header::{
    ACCEPT_ENCODING, AUTHORIZATION, CONTENT_ENCODING, CONTENT_LENGTH, HOST, HeaderValue, SEC_WEBSOCKET_EXTENSIONS,
    TRANSFER_ENCODING,
};
use hyper::server::conn as server;
use hyper::service::service_fn;
use hyper::upgrade::OnUpgrade;
use hyper::{Method, Request, Response, StatusCode};
use hyper_util::rt::{TokioExecutor, TokioIo};
use percent_encoding::percent_decode_str;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};
use tokio::task::JoinSet;

use super::hiding::{Covered, Hidden};
use super::swap::{carriers, is_misplaced, swap, take_out};
use crate::conversation::Lender;
use crate::lending::files::is_public_registry;
use crate::lending::{Borrowers, Loan, Purpose, Real};

const PUSHES: &str = "git-receive-pack";
const FETCHES: &str = "git-upload-pack";
/// Npm posts what it has installed there.
const AUDITS: &str = "/-/npm/v1/security/";

type Question = Request<Either<Incoming, Empty<Bytes>>>;
type Answer = Response<Either<Covered, Full<Bytes>>>;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Version {
    One,
    Two,
}

enum Sender {
    One(tokio::sync::Mutex<client::http1::SendRequest<Either<Incoming, Empty<Bytes>>>>),
    Two(client::http2::SendRequest<Either<Incoming, Empty<Bytes>>>),
}

impl Sender {
    async fn send(&self, request: Question) -> hyper::Result<Response<Incoming>> {
        match self {
            Self::One(sender) => {
                let mut sender = sender.lock().await;
                sender.ready().await?;
                sender.send_request(request).await
            }
            Self::Two(sender) => sender.clone().send_request(request).await,
        }
    }
}

pub(super) struct Exchange {
    host: Host,
    loans: Vec<Loan>,
    lender: Arc<dyn Lender>,
    hidden: Mutex<Hidden>,
    /// Whether the last request that was sent without its login has succeeded.
    is_open_to_all: AtomicBool,
    /// WebSockets, which outlast HTTP on their connection.
    upgraded: Mutex<JoinSet<io::Result<()>>>,
}

pub(super) trait Stream: AsyncRead + AsyncWrite + Send + Unpin + 'static {}

impl<T: AsyncRead + AsyncWrite + Send + Unpin + 'static> Stream for T {}

fn purpose_of(request: &Request<Incoming>) -> Purpose {
    let (path, query) =
        (percent_decode_str(request.uri().path()).decode_utf8_lossy(), request.uri().query().unwrap_or_default());
    match *request.method() {
        _ if path.contains(PUSHES) || query.contains(PUSHES) => Purpose::Push,
        Method::GET | Method::HEAD => Purpose::Read,
        Method::POST if path.ends_with(FETCHES) || (path.contains(AUDITS) && !path.contains("..")) => Purpose::Read,
        _ => Purpose::Other,
    }
}

fn refusal(status: StatusCode, text: &str) -> Answer {
    let mut answer = Response::new(Either::Right(Full::from(format!("Heimdall: {text}\n"))));
    *answer.status_mut() = status;
    answer.headers_mut().insert(hyper::header::CONTENT_TYPE, HeaderValue::from_static("text/plain"));
    answer
}

impl Exchange {
    pub(super) fn new(host: Host, loans: Vec<Loan>, lender: Arc<dyn Lender>) -> Self {
        let mut hidden = Hidden::default();
        for loan in &loans {
            if let Real::Text(real) = &loan.real {
                hidden.add(real, &loan.stand_in);
            }
        }
        Self {
            host,
            loans,
            lender,
            hidden: Mutex::new(hidden),
            is_open_to_all: AtomicBool::new(false),
            upgraded: Mutex::default(),
        }
    }

    pub(super) async fn serve(self, near: impl Stream, far: impl Stream, version: Version) -> io::Result<()> {
        // One type of stream keeps hyper from being compiled again for each.
        let [near, far] = [Box::new(near) as Box<dyn Stream>, Box::new(far)].map(TokioIo::new);
        let exchange = Arc::new(self);
        let service = |sender| {
            let (exchange, sender) = (Arc::clone(&exchange), Arc::new(sender));
            service_fn(move |request| Arc::clone(&exchange).answer(request, Arc::clone(&sender)))
        };
        // When the host closes its connection, the client must see its own close.
        if version == Version::One {
            let handshake = client::http1::Builder::new().preserve_header_case(true).handshake(far);
            let (sender, upstream) = handshake.await.map_err(io::Error::other)?;
            let mut builder = server::http1::Builder::new();
            builder.preserve_header_case(true).auto_date_header(false);
            let mut served = pin!(builder.serve_connection(near, service(Sender::One(sender.into()))).with_upgrades());
            let upstream = tokio::spawn(upstream.with_upgrades());
            tokio::select! {
                _ = served.as_mut() => {}
                _ = upstream => {
                    served.as_mut().graceful_shutdown();
                    _ = served.await;
                }
            }
        } else {
            let (sender, upstream) =
                client::http2::handshake(TokioExecutor::new(), far).await.map_err(io::Error::other)?;
            let mut served = pin!(
                server::http2::Builder::new(TokioExecutor::new()).serve_connection(near, service(Sender::Two(sender)))
            );
            tokio::select! {
                _ = served.as_mut() => {}
                _ = upstream => {
                    served.as_mut().graceful_shutdown();
                    _ = served.await;
                }
            }
        }
        let upgraded = std::mem::take(&mut *exchange.upgraded.lock().unwrap_or_else(PoisonError::into_inner));
        upgraded.join_all().await.into_iter().collect()
    }

    /// One front may serve many hosts, and goes by these.
    fn is_for_owner(&self, request: &Request<Incoming>) -> bool {
        let in_headers = request.headers().get_all(HOST).iter().map(|value| value.to_str().unwrap_or_default());
        let mut named = in_headers.chain(request.uri().authority().map(|authority| authority.as_str())).peekable();
        named.peek().is_some()
            && named.all(|name| Host::in_address(name).is_some_and(|host| host.name == self.host.name))
    }

    /// The loans whose stand-ins stand where they are swapped. The model is told of one that stands elsewhere.
    fn carried_by(&self, request: &mut Request<Incoming>) -> Vec<&Loan> {
        let is_for_owner = self.is_for_owner(request);
        let is_free_fetch = request.uri().path().ends_with(FETCHES) && self.is_open_to_all.load(Ordering::Relaxed);
        let implied = self.loans.iter().find(|loan| loan.is_implied && is_for_owner && !is_free_fetch);
        if let Some(Ok(stand_in)) = implied.map(|loan| HeaderValue::try_from(&loan.stand_in)) {
            request.headers_mut().entry(AUTHORIZATION).or_insert(stand_in);
        }
        let is_carried = |loan: &&Loan| is_for_owner && !carriers(request.headers(), loan).is_empty();
        let carried: Vec<_> = self.loans.iter().filter(is_carried).collect();
        let is_elsewhere =
            |loan: &&Loan| is_misplaced(request.headers(), loan) || request.uri().to_string().contains(&loan.stand_in);
        for loan in self.loans.iter().filter(|_| carried.is_empty()).filter(is_elsewhere) {
            self.lender.note(format!(
                "{} was sent a stand-in. A command can use {} only in a header that carries a login, such as Authorization.",
                self.host, loan.login
            ));
        }
        carried
    }

    async fn answer(self: Arc<Self>, mut request: Request<Incoming>, sender: Arc<Sender>) -> hyper::Result<Answer> {
        let (carried, upgrade) = (self.carried_by(&mut request), hyper::upgrade::on(&mut request));
        let (purpose, can_repeat) = (purpose_of(&request), request.body().is_end_stream());
        let (head, body) = request.into_parts();
        let begins_fetch = head.uri.query().is_some_and(|query| query.ends_with(FETCHES));
        let may_be_needless = |loan: &&Loan| {
            (loan.is_implied && begins_fetch) || (loan.borrowers != Borrowers::All && is_public_registry(&self.host))
        };
        if carried.is_empty() || purpose != Purpose::Read || !carried.iter().all(may_be_needless) {
            return self
                .send_swapped(Request::from_parts(head, Either::Left(body)), &carried, purpose, &sender, upgrade)
                .await;
        }
        let mut anonymous = Request::from_parts(head.clone(), Either::Left(body));
        carried.iter().for_each(|loan| take_out(anonymous.headers_mut(), loan));
        let response = sender.send(anonymous).await?;
        let is_refused = matches!(response.status().as_u16(), 401 | 403 | 404);
        self.is_open_to_all.store(!is_refused, Ordering::Relaxed);
        if !is_refused || !can_repeat {
            return Ok(self.covered(response, upgrade));
        }
        // The connection is of use again only once this has been read.
        response.into_body().collect().await?;
        self.send_swapped(Request::from_parts(head, Either::Right(Empty::new())), &carried, purpose, &sender, upgrade)
            .await
    }

    async fn send_swapped(
        &self,
        mut request: Question,
        carried: &[&Loan],
        purpose: Purpose,
        sender: &Sender,
        upgrade: OnUpgrade,
    ) -> hyper::Result<Answer> {
        let (headers, mut has_real_value) = (request.headers_mut(), false);
        for loan in carried {
            // A package manager sends its login whether or not the host wants one.
            let may_do_without = loan.is_implied || matches!(loan.borrowers, Borrowers::PackageManagers(_));
            let real = match self.lender.lend(loan, purpose) {
                Ok(real) => real,
                Err(_) if may_do_without && purpose == Purpose::Read => {
                    take_out(headers, loan);
                    continue;
                }
                Err(why) => return Ok(refusal(StatusCode::FORBIDDEN, &why)),
            };
            if swap(headers, loan, &real, &mut self.hidden.lock().unwrap_or_else(PoisonError::into_inner)).is_none() {
                return Ok(refusal(StatusCode::BAD_REQUEST, "The real value has a character that no header may hold."));
            }
            has_real_value = true;
            // What is compressed cannot be searched.
            headers.insert(ACCEPT_ENCODING, HeaderValue::from_static("identity"));
            headers.remove(SEC_WEBSOCKET_EXTENSIONS);
            headers.remove("grpc-accept-encoding");
        }
        let response = sender.send(request).await?;
        let is_compressed = response.headers().get(CONTENT_ENCODING).is_some_and(|encoding| encoding != "identity");
        if is_compressed && has_real_value && !response.body().is_end_stream() {
            let why = format!(
                "The answer of {} is withheld. It is compressed, so the secret could not be taken out of it.",
                self.host
            );
            self.lender.note(why.clone());
            return Ok(refusal(StatusCode::BAD_GATEWAY, &why));
        }
        Ok(self.covered(response, upgrade))
    }

    fn covered(&self, mut response: Response<Incoming>, near: OnUpgrade) -> Answer {
        let hidden = self.hidden.lock().unwrap_or_else(PoisonError::into_inner).clone();
        hidden.cover_headers(response.headers_mut());
        response.extensions_mut().remove::<hyper::ext::ReasonPhrase>();
        if response.status() == StatusCode::SWITCHING_PROTOCOLS {
            let far = hyper::upgrade::on(&mut response);
            self.upgraded.lock().unwrap_or_else(PoisonError::into_inner).spawn(tunnel(near, far, hidden.clone()));
        }
        let ends_with_connection =
            [CONTENT_LENGTH, TRANSFER_ENCODING].iter().all(|name| !response.headers().contains_key(name));
        response.map(|body| Either::Left(Covered::new(body, hidden, ends_with_connection)))
    }
}

/// Nothing is held back here, since a message may end in any byte and the client may be waiting for it.
async fn tunnel(near: OnUpgrade, far: OnUpgrade, hidden: Hidden) -> io::Result<()> {
    let (near, far) = tokio::try_join!(near, far).map_err(io::Error::other)?;
    let [(mut from_near, mut to_near), (mut from_far, mut to_far)] =
        [near, far].map(|side| tokio::io::split(TokioIo::new(side)));
    let up = async {
        tokio::io::copy(&mut from_near, &mut to_far).await?;
        to_far.shutdown().await
    };
    let down = async {
        let mut buffer = Vec::with_capacity(64 << 10);
        while from_far.read_buf(&mut buffer).await? > 0 {
            hidden.cover(&mut buffer);
            to_near.write_all(&buffer).await?;
            to_near.flush().await?;
            buffer.clear();
        }
        to_near.shutdown().await
    };
    tokio::try_join!(up, down).map(drop)
}
