//! TLS servers that no request can get through to. Each failure names its cause.

use std::sync::Arc;

use aws_lc_rs::aead::{Aad, CHACHA20_POLY1305, LessSafeKey, Nonce, UnboundKey};
use malote_harness::{Identity, Malote};
use serde_json::json;
use tokio::io::{AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::TcpStream;
use tokio_rustls::TlsAcceptor;
use tokio_rustls::rustls::crypto::{CryptoProvider, aws_lc_rs as provider};
use tokio_rustls::rustls::{ConnectionTrafficSecrets, ServerConfig, version};

use super::raw::{OK, RawServer};
use super::{assert_failed, assert_succeeded, attempt, one_attempt};

const HANDSHAKE: u8 = 22;
const DATA: u8 = 23;

fn https(server: &RawServer) -> String {
    server.url.replace("http", "https")
}

/// Reads on until the dispatcher hangs up.
async fn linger(socket: &mut BufReader<TcpStream>) -> std::io::Result<()> {
    socket.read_to_end(&mut Vec::new()).await.map(drop)
}

#[tokio::test]
async fn a_server_that_shares_no_cipher_or_protocol_is_named_as_such() {
    let malote = Malote::start().await;
    let acme = one_attempt(&malote).await;
    // The alerts handshake_failure, insufficient_security and no_application_protocol.
    for (alert, words) in [
        (40, "no cipher is shared"),
        (71, "no cipher is shared"),
        (120, "no protocol is shared"),
    ] {
        let server = RawServer::start(move |mut peer| async move {
            peer.write([21, 3, 3, 0, 2, 2, alert]).await?;
            linger(&mut peer.socket).await
        });
        let server = server.await;
        assert_failed(
            &attempt(&acme, json!({"url": https(&server)})).await,
            "tls",
            words,
        );
    }
    let silent =
        RawServer::start(|mut peer| async move { peer.socket.read_u8().await.map(drop) }).await;
    assert_failed(
        &attempt(&acme, json!({"url": https(&silent)})).await,
        "tls",
        "no cipher or TLS version is shared",
    );

    let identity = Identity::self_signed();
    let http2 = tls12_server(&identity, &[(DATA, &[0, 0, 0, 4, 0, 0, 0, 0, 0])]).await;
    let fields = json!({"url": https(&http2), "ca_certificate": identity.certificate});
    assert_failed(
        &attempt(&acme, fields).await,
        "tls",
        "no protocol is shared",
    );
}

#[tokio::test]
async fn a_renegotiation_is_named_unless_the_server_answers_without_it() {
    const HELLO_REQUEST: (u8, &[u8]) = (HANDSHAKE, &[0; 4]);
    const GOING_ON: [(u8, &[u8]); 2] = [HELLO_REQUEST, (DATA, OK.as_bytes())];
    let malote = Malote::start().await;
    let identity = Identity::self_signed();
    let acme = one_attempt(&malote).await;
    let fields = |server| json!({"url": https(server), "ca_certificate": identity.certificate});
    let insisting = tls12_server(&identity, &[HELLO_REQUEST]).await;
    let lenient = tls12_server(&identity, &GOING_ON).await;
    assert_failed(
        &attempt(&acme, fields(&insisting)).await,
        "tls",
        "renegotiation",
    );
    assert_succeeded(&attempt(&acme, fields(&lenient)).await);
}

/// Reads a request, sends these records, and hangs up at the first thing that it hears. It encrypts
/// them itself, since rustls cannot be made to renegotiate.
async fn tls12_server(identity: &Identity, records: &'static [(u8, &[u8])]) -> RawServer {
    let cipher_suites = vec![provider::cipher_suite::TLS_ECDHE_ECDSA_WITH_CHACHA20_POLY1305_SHA256];
    let provider = Arc::new(CryptoProvider {
        cipher_suites,
        ..provider::default_provider()
    });
    let config = ServerConfig::builder_with_provider(provider)
        .with_protocol_versions(&[&version::TLS12])
        .unwrap();
    let mut config = config
        .with_no_client_auth()
        .with_cert_resolver(identity.acceptor(None).config().cert_resolver.clone());
    config.enable_secret_extraction = true;
    let acceptor = TlsAcceptor::from(Arc::new(config));
    RawServer::start(move |peer| {
        let accepting = acceptor.accept(peer.socket);
        async move {
            let mut stream = accepting.await?;
            let mut request = Vec::new();
            while !request.ends_with(b"}}") {
                request.push(stream.read_u8().await?);
            }
            let (mut socket, session) = stream.into_inner();
            let (first, secrets) = session.dangerous_extract_secrets().unwrap().tx;
            for (number, (kind, contents)) in (first..).zip(records) {
                socket
                    .write_all(&sealed(&secrets, number, *kind, contents))
                    .await?;
            }
            socket.read_u8().await.map(drop)
        }
    })
    .await
}

/// A record as RFC 7905 encrypts it.
fn sealed(secrets: &ConnectionTrafficSecrets, number: u64, kind: u8, contents: &[u8]) -> Vec<u8> {
    let ConnectionTrafficSecrets::Chacha20Poly1305 { key, iv } = secrets else {
        panic!("another cipher was agreed")
    };
    let header = |length: usize| [&[kind, 3, 3][..], &(length as u16).to_be_bytes()].concat();
    let padded = u128::from(number).to_be_bytes();
    let nonce =
        Nonce::assume_unique_for_key(std::array::from_fn(|at| iv.as_ref()[at] ^ padded[at + 4]));
    let context = Aad::from([&number.to_be_bytes()[..], &header(contents.len())].concat());
    let key = UnboundKey::new(&CHACHA20_POLY1305, key.as_ref()).unwrap();
    let mut body = contents.to_vec();
    LessSafeKey::new(key)
        .seal_in_place_append_tag(nonce, context, &mut body)
        .unwrap();
    [header(body.len()), body].concat()
}
