//! One command's certificate authority. Its key is only ever in the memory of the supervisor and the broker.

use std::io;

use rcgen::{
    BasicConstraints, CertificateParams, DnType, ExtendedKeyUsagePurpose, IsCa, Issuer, KeyPair, KeyUsagePurpose,
};
use rustls::RootCertStore;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use serde::{Deserialize, Serialize};

use crate::plan::roots::Trust;

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Authority {
    /// As PEM.
    pub(crate) certificate: String,
    key: Vec<u8>,
}

fn own_terms() -> CertificateParams {
    let mut terms = CertificateParams::default();
    terms.distinguished_name.push(DnType::CommonName, "Heimdall sandbox");
    terms.is_ca = IsCa::Ca(BasicConstraints::Constrained(0));
    terms.key_usages = vec![KeyUsagePurpose::KeyCertSign];
    terms
}

impl Authority {
    pub(crate) fn new() -> io::Result<Self> {
        let key = KeyPair::generate().map_err(io::Error::other)?;
        let certificate = own_terms().self_signed(&key).map_err(io::Error::other)?.pem();
        Ok(Self { certificate, key: key.serialize_der() })
    }

    pub(super) fn vouch_for(
        &self,
        name: &str,
    ) -> Result<(CertificateDer<'static>, PrivateKeyDer<'static>), rcgen::Error> {
        let (mut terms, key) = (CertificateParams::new([name.to_owned()])?, KeyPair::generate()?);
        terms.distinguished_name.push(DnType::CommonName, "Heimdall stand-in");
        terms.extended_key_usages = vec![ExtendedKeyUsagePurpose::ServerAuth];
        // Python refuses a certificate without it.
        terms.use_authority_key_identifier_extension = true;
        let issuer = Issuer::new(own_terms(), KeyPair::try_from(self.key.as_slice())?);
        Ok((terms.signed_by(&key, &issuer)?.into(), key.into()))
    }
}

fn in_pem(text: &str) -> impl Iterator<Item = CertificateDer<'static>> {
    CertificateDer::pem_slice_iter(text.as_bytes()).flatten()
}

/// What a real host is checked against.
pub(super) fn real_roots(trust: &Trust) -> RootCertStore {
    let folders = std::env::var_os("SSL_CERT_DIR").unwrap_or_default();
    let files =
        std::env::split_paths(&folders).flat_map(|folder| std::fs::read_dir(folder).into_iter().flatten().flatten());
    // OpenSSL finds a root by the hash of its name.
    let files = files.map(|entry| entry.path()).filter(|file| file.extension().is_some_and(|ending| ending == "0"));
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(
        in_pem(&trust.roots).chain(files.filter_map(|file| CertificateDer::from_pem_file(file).ok())),
    );
    roots
}

/// Those in one of Java's key stores, and the authority's. Both of its usual formats keep them as they are.
pub(crate) fn roots_for_java(key_store: &[u8], trust: &Trust) -> Vec<Vec<u8>> {
    const LONG_SEQUENCE: [u8; 2] = [0x30, 0x82];
    let certificate_at = |start: usize| {
        let rest = key_store.get(start..)?;
        let length = usize::from(u16::from_be_bytes(*rest.get(2..)?.first_chunk()?));
        let certificate = CertificateDer::from(rest.get(..length + 4)?);
        RootCertStore::empty().add(certificate.clone()).is_ok().then(|| certificate.to_vec())
    };
    let own = memchr::memmem::find_iter(key_store, &LONG_SEQUENCE).filter_map(certificate_at);
    let mut roots: Vec<_> = own.collect();
    if roots.is_empty() {
        roots.extend(in_pem(&trust.roots).map(|root| root.to_vec()));
    }
    roots.extend(in_pem(&trust.authority.certificate).map(|root| root.to_vec()));
    roots
}
