//! What a receiver gets: the URL and headers, as their owner typed them.

use malote_harness::{ControlPlane, Database, Malote, Receiver, Reply, id};
use serde_json::json;

use super::raw::{OK, RawServer};
use super::{assert_succeeded, attempt, one_attempt};

#[tokio::test]
async fn a_request_has_our_headers_and_the_webhooks_in_their_own_case() {
    let malote = Malote::start().await;
    let server = RawServer::saying(OK).await;
    let headers = json!({" x-API-key\n": " s3cret\r\n", "user-agent": "Mine/1", "X-Name": "José"});
    assert_succeeded(
        &attempt(
            &one_attempt(&malote).await,
            json!({"url": server.url, "headers": headers}),
        )
        .await,
    );

    let head = &server.seen().heads[0];
    let lines: Vec<_> = head.lines().collect();
    for line in [
        "POST / HTTP/1.1",
        &server.url.replace("http://", "Host: "),
        "Content-Type: application/json",
        "Accept: */*",
        "Accept-Encoding: identity",
        "x-API-key: s3cret",
        "user-agent: Mine/1",
        "X-Name: José",
    ] {
        assert!(lines.contains(&line), "no {line:?} in {head}");
    }
    assert!(
        head.contains("\r\nMalote-Event-Type: type-") && !head.contains("User-Agent"),
        "{head}"
    );

    let own = json!({"url": server.url, "headers": {"accept": "text/plain"}});
    assert_succeeded(&attempt(&malote.for_tenant("acme"), own).await);
    let head = &server.seen().heads[1];
    assert!(
        head.contains("\r\naccept: text/plain\r\n") && !head.contains("*/*"),
        "{head}"
    );
}

#[tokio::test]
async fn a_url_is_sent_as_registered() {
    let malote = Malote::start().await;
    let acme = one_attempt(&malote).await;
    let receiver = Receiver::start().await;
    let address = receiver.address;
    let long = format!("/?q={}", "a%20".repeat(500));
    for (url, target) in [
        (
            format!("http://{address}/in?p=%2Fa%2Bb%3D&p=2"),
            "/in?p=%2Fa%2Bb%3D&p=2",
        ),
        (
            format!("http://a:b@{address}/a@b?n=O'Brien&m=O%27Neil"),
            "/a@b?n=O'Brien&m=O%27Neil",
        ),
        (format!("http://{address}{long}"), &long),
        (format!("  HTTP://{address}/In/\r\n"), "/In/"),
        (format!("http://{address}?a=1#part"), "/?a=1"),
    ] {
        assert_succeeded(&attempt(&acme, json!({"url": url})).await);
        let request = receiver.requests().pop().unwrap();
        assert_eq!(request.target, target);
        assert_eq!(
            request.header("user-agent"),
            concat!("Malote/", env!("CARGO_PKG_VERSION"))
        );
    }
    let host = format!("my_café.localhost:{}", address.port());
    assert_succeeded(&attempt(&acme, json!({"url": format!("http://{host}")})).await);
    assert_eq!(
        receiver.requests().pop().unwrap().header("host"),
        host.replace("my_café", "xn--my_caf-gva")
    );
}

#[tokio::test]
async fn a_password_in_the_url_becomes_basic_authentication_and_is_never_shown() {
    let malote = Malote::start().await;
    let acme = malote.tenant("acme").await;
    let receiver = Receiver::start().await;
    let webhook = acme
        .webhook_with(json!({"url": format!("http://user:p%40ss@{}/", receiver.address)}))
        .await;
    let masked = format!("http://user:***@{}/", receiver.address);
    assert_eq!(webhook["url"], masked);
    acme.patch(
        &format!("/v1/webhooks/{}", id(&webhook)),
        json!({"url": masked}),
    )
    .await
    .expect(200);

    let delivery = acme
        .delivery(&acme.publish(json!({})).await, "succeeded")
        .await;
    assert_eq!(delivery["url"], masked);
    assert_eq!(
        receiver.requests()[0].header("authorization"),
        "Basic dXNlcjpwQHNz"
    );
    assert_eq!(
        receiver.requests()[0].header("host"),
        receiver.address.to_string()
    );
}

#[tokio::test]
async fn a_url_that_would_be_misread_is_refused_without_its_password() {
    let malote = ControlPlane::start(&Database::create().await, &[]).await;
    let acme = malote.tenant("acme").await;
    for (url, words) in [
        ("https://svc:#s3cret@host/in", "%23"),
        (r"https://CORP\svc:s3cret@host/in", "%5C"),
        ("https://svc:12/s3cret@host/in", "%2F"),
        ("https://{tenant}.example.com", "not a valid name"),
        ("https://pr-1-.example.com", "not a valid name"),
    ] {
        let oauth2 = json!({"token_url": url, "client_id": "a", "client_secret": "b"});
        for mut webhook in [
            json!({"url": url}),
            json!({"url": "https://example.com", "oauth2": oauth2}),
        ] {
            webhook["events"] = json!(["*"]);
            let error = acme
                .post("/v1/webhooks?validate_only=true", webhook)
                .await
                .refused(400, "INVALID_ARGUMENT");
            assert!(
                error.to_string().contains(words) && !error.to_string().contains("s3cret"),
                "{error}"
            );
        }
    }
}

#[tokio::test]
async fn a_header_that_cannot_be_sent_as_meant_is_refused_by_name() {
    let malote = Malote::start().await;
    let acme = malote.tenant("acme").await;
    for (headers, name) in [
        (json!({"X-Note": "one\r\nX-Other: two"}), "x-note"),
        (json!({"X-Note": "a\u{0}b"}), "x-note"),
        (json!({"X Note": "a"}), "x note"),
        (
            json!({"AUTHORIZATION": "a", "Authorization": "b"}),
            "authorization",
        ),
        (json!({"content-LENGTH": "0"}), "content-length"),
        (json!({"Transfer-Encoding": "chunked"}), "transfer-encoding"),
        (json!({"Webhook-Signature": "v1,"}), "webhook-signature"),
    ] {
        let webhook = json!({"url": "http://127.0.0.1:1", "events": ["*"], "headers": headers});
        let error = acme
            .post("/v1/webhooks", webhook)
            .await
            .refused(400, "INVALID_ARGUMENT");
        assert!(
            error["message"]
                .as_str()
                .unwrap()
                .to_lowercase()
                .contains(name),
            "{error}"
        );
    }
}

#[tokio::test]
async fn a_retry_goes_to_the_url_that_the_webhook_has_by_then() {
    let malote = Malote::start().await;
    let acme = malote.fast_tenant("acme").await;
    let gate = malote_harness::Gate::closed();
    let old = Receiver::script([Reply::status(500).behind(&gate)]).await;
    let new = Receiver::start().await;
    let webhook = acme.webhook(&old).await;
    let event = acme.publish(json!({})).await;
    old.received(1).await;
    acme.patch(
        &format!("/v1/webhooks/{}", id(&webhook)),
        json!({"url": new.url()}),
    )
    .await
    .expect(200);
    gate.open();
    acme.delivery(&event, "succeeded").await;
    assert_eq!((old.count(), new.count()), (1, 1));
}
