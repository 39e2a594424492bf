//! Ends TLS on a connection to the owner of a secret, so that the real value can take the place of its stand-in.

mod authority;
mod exchange;
pub(crate) mod hiding;
pub(crate) mod swap;

use std::collections::HashMap;
use std::io;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use rustls::crypto::CryptoProvider;
use rustls::pki_types::ServerName;
use rustls::server::Acceptor;
use rustls::{AlertDescription, ClientConfig, ServerConfig};
use tokio::net::TcpStream;
use tokio_rustls::{TlsAcceptor, TlsConnector};

pub(crate) use self::authority::{Authority, roots_for_java};
use self::exchange::{Exchange, Version};
use crate::conversation::{Conversation, Hello};
use crate::plan::roots::Trust;

pub(crate) const IS_BUILT: bool = true;
const HTTP_1: &[u8] = b"http/1.1";
const HTTP_2: &[u8] = b"h2";

/// `None` while more of it must come.
pub(crate) fn read_hello(mut bytes: &[u8]) -> io::Result<Option<Hello>> {
    let mut acceptor = Acceptor::default();
    while !bytes.is_empty() {
        acceptor.read_tls(&mut bytes)?;
        if let Some(accepted) = acceptor.accept().map_err(|(error, _)| io::Error::other(error))? {
            let hello = accepted.client_hello();
            let protocols = hello.alpn().into_iter().flatten().map(Vec::from).collect();
            return Ok(Some(Hello { name: hello.server_name().map(String::from), protocols }));
        }
    }
    Ok(None)
}

/// Each part is made when it is first needed.
#[derive(Default)]
pub(crate) struct Endings {
    towards_hosts: OnceLock<Result<ClientConfig, rustls::Error>>,
    as_hosts: Mutex<HashMap<String, ServerConfig>>,
}

impl Endings {
    pub(crate) fn carry(&self, conversation: Conversation, trust: &Trust) -> io::Result<()> {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_io().build()?;
        runtime.block_on(self.converse(conversation, trust))
    }

    async fn converse(
        &self,
        Conversation { near, far, host, hello, loans, lender }: Conversation,
        trust: &Trust,
    ) -> io::Result<()> {
        let adopt = |stream: std::net::TcpStream| {
            stream
                .set_nodelay(true)
                .and_then(|()| stream.set_nonblocking(true))
                .and_then(|()| TcpStream::from_std(stream))
        };
        let (near, far) = (adopt(near)?, adopt(far)?);
        let exchange = Exchange::new(host.clone(), loans, Arc::clone(&lender));
        let Some(hello) = hello else { return exchange.serve(near, far, Version::One).await };

        // The first version can be upgraded to a WebSocket, and every server has it. Only gRPC insists on the second.
        let offers = |protocol: &[u8]| hello.protocols.iter().any(|offered| offered == protocol);
        let (version, protocol) =
            if offers(HTTP_2) && !offers(HTTP_1) { (Version::Two, HTTP_2) } else { (Version::One, HTTP_1) };
        let mut towards = self.towards_hosts(trust)?;
        towards.alpn_protocols = vec![protocol.into()];
        let name = ServerName::try_from(host.name.clone()).map_err(io::Error::other)?;
        let far = TlsConnector::from(Arc::new(towards)).connect(name, far).await.inspect_err(|error| {
            lender.note(format!("No secret was sent to {host}, because it cannot be verified: {error}."));
        })?;

        let mut as_host = self.as_host(&host.name, trust)?;
        as_host.alpn_protocols = hello.protocols.iter().filter(|offered| *offered == protocol).cloned().collect();
        let near = TlsAcceptor::from(Arc::new(as_host)).accept(near).await.inspect_err(|error| {
            if is_distrust(error) {
                lender.leave_alone();
            }
        })?;
        exchange.serve(near, far, version).await
    }

    fn towards_hosts(&self, trust: &Trust) -> io::Result<ClientConfig> {
        let make = || {
            let versions = ClientConfig::builder_with_provider(provider()).with_safe_default_protocol_versions()?;
            Ok(versions.with_root_certificates(authority::real_roots(trust)).with_no_client_auth())
        };
        self.towards_hosts.get_or_init(make).clone().map_err(io::Error::other)
    }

    fn as_host(&self, name: &str, trust: &Trust) -> io::Result<ServerConfig> {
        let mut known = self.as_hosts.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(config) = known.get(name) {
            return Ok(config.clone());
        }
        let (certificate, key) = trust.authority.vouch_for(name).map_err(io::Error::other)?;
        let config = ServerConfig::builder_with_provider(provider())
            .with_safe_default_protocol_versions()
            .and_then(|versions| versions.with_no_client_auth().with_single_cert(vec![certificate], key));
        let config = config.map_err(io::Error::other)?;
        known.insert(name.into(), config.clone());
        Ok(config)
    }
}

#[expect(
    deprecated,
    reason = "the other provider has post-quantum key exchange, but is a large C library that every hook would load"
)]
fn provider() -> Arc<CryptoProvider> {
    rustls::crypto::ring::default_provider().into()
}

fn is_distrust(error: &io::Error) -> bool {
    use AlertDescription::{BadCertificate, CertificateUnknown, UnknownCA};
    let cause = error.get_ref().and_then(|cause| cause.downcast_ref());
    // OpenSSL sends its alert in the clear, where the other side expects a cipher.
    matches!(
        cause,
        Some(
            rustls::Error::AlertReceived(UnknownCA | BadCertificate | CertificateUnknown) | rustls::Error::DecryptError
        )
    )
}
