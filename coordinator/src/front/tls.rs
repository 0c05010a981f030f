//! TLS with certificates that can change while the coordinator runs.

use std::{convert::Infallible, sync::Arc, time::Duration};

use futures::{Stream, StreamExt};
use rustls::{
    RootCertStore, ServerConfig,
    pki_types::{CertificateDer, PrivateKeyDer, pem::PemObject},
    server::WebPkiClientVerifier,
};
use tandem_shared::blob::BlobId;
use tokio::{net::TcpStream, sync::mpsc, time::timeout};
use tokio_rustls::{TlsAcceptor, server::TlsStream};
use tonic::transport::{
    Certificate, ClientTlsConfig, Identity,
    server::{TcpConnectInfo, TcpIncoming, TlsConnectInfo},
};
use x509_parser::parse_x509_certificate;

use super::{reload::Current, tokens::name_of_certificate};
use crate::{
    config::{Source, Tls, Unreadable},
    scheduler::record::Name,
};

const HANDSHAKE: Duration = Duration::from_secs(10);
const HANDSHAKES_AT_ONCE: usize = 4096;
/// The first byte of every TLS connection.
const HANDSHAKE_RECORD: u8 = 0x16;

/// The files' contents, as PEM.
#[derive(Clone, PartialEq)]
pub struct Pem {
    certificate: String,
    key: String,
    client_ca: Option<String>,
    peer_ca: Option<String>,
}

impl Pem {
    pub fn read(tls: &Tls) -> Result<Self, Unreadable> {
        let read = |source: &Option<Source>| source.as_ref().map(Source::read).transpose();
        let (certificate, key) = tls.identity.read()?;
        Ok(Self {
            certificate,
            key,
            client_ca: read(&tls.client_ca)?,
            peer_ca: read(&tls.peer_ca)?,
        })
    }

    fn server(&self) -> Result<ServerConfig, Box<dyn std::error::Error>> {
        let certificates = |pem: &str| {
            CertificateDer::pem_slice_iter(pem.as_bytes()).collect::<Result<Vec<_>, _>>()
        };
        let provider = Arc::new(rustls::crypto::aws_lc_rs::default_provider());
        let verifier = match &self.client_ca {
            Some(authorities) => {
                let mut roots = RootCertStore::empty();
                certificates(authorities)?.into_iter().try_for_each(|root| roots.add(root))?;
                WebPkiClientVerifier::builder_with_provider(roots.into(), provider.clone())
                    .build()?
            }
            None => WebPkiClientVerifier::no_client_auth(),
        };
        let key = PrivateKeyDer::from_pem_slice(self.key.as_bytes())?;
        let mut server = ServerConfig::builder_with_provider(provider)
            .with_safe_default_protocol_versions()?
            .with_client_cert_verifier(verifier)
            .with_single_cert(certificates(&self.certificate)?, key)?;
        server.alpn_protocols = vec![b"h2".to_vec(), b"http/1.1".to_vec()];
        Ok(server)
    }
}

/// How to take connections, and how to make them to other coordinators.
pub struct Settings {
    server: Arc<ServerConfig>,
    pub peers: ClientTlsConfig,
}

impl Settings {
    pub fn of(pem: &Pem, peer_name: Option<&str>) -> Result<Self, String> {
        let server = pem.server();
        let server =
            server.map_err(|error| format!("cannot use the TLS certificates and key: {error}"))?;
        let ca = pem.peer_ca.as_ref().or(pem.client_ca.as_ref()).unwrap_or(&pem.certificate);
        let mut peers = ClientTlsConfig::new()
            .ca_certificate(Certificate::from_pem(ca))
            .identity(Identity::from_pem(&pem.certificate, &pem.key))
            .timeout(HANDSHAKE);
        if let Some(name) = peer_name {
            peers = peers.domain_name(name);
        }
        Ok(Self { server: server.into(), peers })
    }
}

/// The connections that finish a handshake. Those that begin none go to `plain`, if it has room.
pub fn accept(
    listener: TcpIncoming,
    settings: Current<Settings>,
    plain: mpsc::Sender<TcpStream>,
) -> impl Stream<Item = Result<TlsStream<TcpStream>, Infallible>> {
    let handshakes = listener.map(move |connection| {
        let (acceptor, plain) =
            (TlsAcceptor::from(settings.borrow().server.clone()), plain.clone());
        timeout(HANDSHAKE, async move {
            let (connection, mut first) = (connection.ok()?, [0]);
            connection.peek(&mut first).await.ok()?;
            if first != [HANDSHAKE_RECORD] {
                plain.try_send(connection).ok();
                return None;
            }
            let accepted = acceptor.accept(connection).await;
            accepted.inspect_err(|error| tracing::debug!(%error, "a TLS handshake failed")).ok()
        })
    });
    handshakes.buffer_unordered(HANDSHAKES_AT_ONCE).filter_map(async |done| done.ok()?.map(Ok))
}

/// The name of the certificate that a request's connection was made with.
pub fn certificate_name(extensions: &http::Extensions) -> Option<Name> {
    let chain = extensions.get::<TlsConnectInfo<TcpConnectInfo>>()?.peer_certs()?;
    let own = chain.first()?;
    let common_name = parse_x509_certificate(own).ok().and_then(|(_, parsed)| {
        let name = parsed.subject().iter_common_name().next()?.as_str().ok()?;
        (!name.is_empty()).then(|| name_of_certificate(name))
    });
    Some(
        common_name
            .unwrap_or_else(|| format!("certificate-{:.8}", BlobId::of(own).to_string()).into()),
    )
}
