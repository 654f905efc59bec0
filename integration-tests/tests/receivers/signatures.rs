//! Signatures, checked as receivers check them.

use aws_lc_rs::hmac;
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use malote_harness::{Answer, Malote, Receiver, Request, id};
use serde_json::{Value, json};
use standardwebhooks::Webhook;

fn verifies(secret: &Value, request: &Request) -> bool {
    Webhook::new(secret.as_str().unwrap())
        .unwrap()
        .verify(&request.body, &request.headers)
        .is_ok()
}

#[tokio::test]
async fn every_attempt_carries_the_published_bytes_under_a_signature_that_a_stock_library_verifies()
{
    let malote = Malote::start().await;
    let acme = malote.fast_tenant("acme").await;
    let receiver =
        Receiver::answering(|request| if request.attempt == 1 { 500 } else { 200 }).await;
    let webhook = acme.webhook(&receiver).await;
    for data in [
        r#"{"z":1, "a":12345678901234567890.10,"t":"é😀\u0000"}"#,
        "null",
        "[]",
        r#""text""#,
    ] {
        let event = format!(
            r#"{{"type":"deal.won","created_at":"2026-08-20T11:30:00-03:00","data":{data}}}"#
        );
        let event = Answer::to(acme.request("POST", "/v1/events").body(event))
            .await
            .expect(202);
        let event = id(&event);
        acme.delivery(event, "succeeded").await;

        let body = format!(
            r#"{{"id":"{event}","type":"deal.won","created_at":"2026-08-20T14:30:00.000Z","data":{data}}}"#
        );
        let attempts: Vec<_> = receiver
            .requests()
            .into_iter()
            .filter(|request| request.id() == event)
            .collect();
        assert_eq!(attempts.len(), 2);
        for request in attempts {
            assert_eq!(request.body, body);
            assert!(verifies(&webhook["secret"], &request));
        }
    }
}

#[tokio::test]
async fn a_later_retry_has_a_fresh_timestamp_and_signature() {
    let malote = Malote::start().await;
    let acme = malote
        .tenant_with_policy("acme", json!({"retry_delays_ms": [1200], "breaker": null}))
        .await;
    let receiver = Receiver::script([500, 200]).await;
    let webhook = acme.webhook(&receiver).await;
    acme.publish(json!({})).await;
    let requests = receiver.received(2).await;
    assert!(requests[1].header("webhook-timestamp") > requests[0].header("webhook-timestamp"));
    assert!(verifies(&webhook["secret"], &requests[1]));
}

#[tokio::test]
async fn a_legacy_signature_matches_githubs_shopifys_and_stripes_scheme() {
    const SECRET: &str = "a secret from before";
    let malote = Malote::start().await;
    let send = async |name: &str, scheme: Value| {
        let tenant = malote
            .tenant_with_policy(name, json!({"body": "data", "legacy_signature": scheme}))
            .await;
        let receiver = Receiver::start().await;
        tenant
            .webhook_with(json!({"url": receiver.url(), "secret": SECRET}))
            .await;
        tenant.publish(json!({"data": {"n": 1}})).await;
        let request = receiver.received(1).await.remove(0);
        assert!(verifies(&json!(STANDARD.encode(SECRET)), &request));
        request
    };
    let mac = |text: &str| {
        hmac::sign(
            &hmac::Key::new(hmac::HMAC_SHA256, SECRET.as_bytes()),
            text.as_bytes(),
        )
    };
    let hex = |text: &str| {
        mac(text)
            .as_ref()
            .iter()
            .map(|byte| format!("{byte:02x}"))
            .collect::<String>()
    };
    let body = r#"{"n":1}"#;

    let request = send(
        "github",
        json!({"header": "X-Hub-Signature-256", "prefix": "sha256="}),
    )
    .await;
    assert_eq!(
        request.header("x-hub-signature-256"),
        format!("sha256={}", hex(body))
    );

    let request = send(
        "shopify",
        json!({"header": "X-Shopify-Hmac-Sha256", "encoding": "base64"}),
    )
    .await;
    assert_eq!(
        request.header("x-shopify-hmac-sha256"),
        STANDARD.encode(mac(body))
    );

    let stripe = json!({"header": "Stripe-Signature", "prefix": "t={timestamp},v1=", "content": "timestamp.body"});
    let request = send("stripe", stripe).await;
    let time = request.header("webhook-timestamp");
    assert_eq!(
        request.header("stripe-signature"),
        format!("t={time},v1={}", hex(&format!("{time}.{body}")))
    );
}
