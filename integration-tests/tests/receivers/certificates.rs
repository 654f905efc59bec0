//! TLS to receivers: who is trusted, and who the dispatcher says that it is.

use malote_harness::{Authority, Identity, Malote, Receiver};
use serde_json::json;

use super::raw::RawServer;
use super::{assert_failed, assert_succeeded, attempt, one_attempt};

#[tokio::test]
async fn a_bad_certificate_is_refused_with_what_is_wrong_with_it() {
    let authority = Authority::generate();
    let malote = Malote::start_with(&[], &["--ca-file", &authority.file]).await;
    let acme = one_attempt(&malote).await;
    for (identity, words) in [
        (authority.expired(), "expired"),
        (authority.issue(&["elsewhere.example"]), "wrong host name"),
        (Identity::self_signed(), "self-signed"),
        (Identity::own_authority(), "self-signed"),
        (Authority::generate().loopback(), "unknown issuer"),
    ] {
        let receiver = Receiver::https(&identity, None).await;
        assert_failed(
            &attempt(&acme, json!({"url": receiver.url()})).await,
            "tls",
            words,
        );
        assert_eq!(receiver.count(), 0);
    }

    let plain = RawServer::start(|mut peer| async move {
        peer.write("HTTP/1.1 400 Bad Request\r\n\r\n").await?;
        peer.read_request().await
    });
    let plain = plain.await;
    let url = plain.url.replace("http", "https");
    assert_failed(
        &attempt(&acme, json!({"url": url})).await,
        "tls",
        "does not speak TLS",
    );
}

#[tokio::test]
async fn a_private_ca_is_trusted_for_its_own_webhook_alone() {
    let malote = Malote::start().await;
    let acme = one_attempt(&malote).await;
    let authority = Authority::generate();
    let own = Identity::own_authority();
    let self_signed = Identity::self_signed();
    for (identity, root) in [
        (&authority.loopback(), &authority.pem),
        (&own, &own.certificate),
        (&self_signed, &self_signed.certificate),
    ] {
        let receiver = Receiver::https(identity, None).await;
        let pasted = format!("\r\n{}", root.replace('\n', "\r\n"));
        assert_succeeded(
            &attempt(
                &acme,
                json!({"url": receiver.url(), "ca_certificate": pasted}),
            )
            .await,
        );
        // That connection is in the pool now.
        assert_failed(
            &attempt(&acme, json!({"url": receiver.url()})).await,
            "tls",
            "self-signed",
        );
    }
}

#[tokio::test]
async fn a_client_certificate_is_presented_for_its_own_webhook_alone() {
    let servers = Authority::generate();
    let clients = Authority::generate();
    let malote = Malote::start_with(&[], &["--ca-file", &servers.file]).await;
    let acme = one_attempt(&malote).await;
    let receiver = Receiver::https(&servers.loopback(), Some(&clients)).await;
    let presenting = |identity: Identity| json!({"url": receiver.url(), "client_certificate": {"certificate": identity.certificate, "key": identity.key}});
    assert_succeeded(&attempt(&acme, presenting(clients.loopback())).await);
    assert_failed(
        &attempt(&acme, json!({"url": receiver.url()})).await,
        "tls",
        "requires a client certificate",
    );
    assert_failed(
        &attempt(&acme, presenting(servers.loopback())).await,
        "tls",
        "client certificate",
    );
    assert_eq!(receiver.count(), 1);

    let mut mismatched = presenting(Identity {
        key: clients.loopback().key,
        ..clients.loopback()
    });
    mismatched["events"] = json!(["*"]);
    let error = acme
        .post("/v1/webhooks", mismatched)
        .await
        .refused(400, "INVALID_ARGUMENT");
    assert!(
        error["message"]
            .as_str()
            .unwrap()
            .contains("does not belong"),
        "{error}"
    );
}

#[tokio::test]
async fn a_certificate_without_names_is_refused_with_how_to_make_one_that_has() {
    let malote = Malote::start().await;
    let acme = one_attempt(&malote).await;
    for identity in [Identity::without_names(), Identity::version_1()] {
        let receiver = Receiver::https(&identity, None).await;
        let attempt = attempt(
            &acme,
            json!({"url": receiver.url(), "ca_certificate": identity.certificate}),
        )
        .await;
        assert_failed(&attempt, "tls", "no subjectAltName");
        assert_failed(&attempt, "tls", "-addext subjectAltName=DNS:");
    }
}

#[tokio::test]
async fn pem_that_lost_its_line_ends_is_stored_mended_and_works() {
    let malote = Malote::start().await;
    let authority = Authority::generate();
    let acme = one_attempt(&malote).await;
    let client = authority.loopback();
    let receiver = Receiver::https(&authority.loopback(), Some(&authority)).await;
    for line_end in [" ", "", "\\n", "\n    "] {
        let [root, certificate, key] = [&authority.pem, &client.certificate, &client.key]
            .map(|pem| pem.replace('\n', line_end));
        let pair = json!({"certificate": certificate, "key": key});
        let fields =
            json!({"url": receiver.url(), "ca_certificate": root, "client_certificate": pair});
        assert_succeeded(&attempt(&acme, fields).await);
        assert_eq!(
            acme.list("/v1/webhooks").await[0]["ca_certificate"],
            authority.pem
        );
    }
}
