//! Each preset's requests, taken by its vendor's own receiving library.

use std::process::Stdio;

use base64::prelude::*;
use malote_harness::*;
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::process::Command;

const RECEIVER: &str = concat!(
    env!("CARGO_MANIFEST_DIR"),
    "/integration-tests/presets/receiver.js"
);
const TENANT: &str = "acme.myshopify.com";

/// Moves in a receiver that has the secret `known`, sends it an event, and gives what its library
/// made of that, without the payload. Once the secret has changed, the library must refuse.
async fn accepted(vendor: &str, known: &str, imported: &str, event_type: &str) -> Value {
    let mut node = Command::new("node");
    node.args([RECEIVER, vendor, known])
        .stdout(Stdio::piped())
        .kill_on_drop(true);
    let mut node = node.spawn().expect("node is installed");
    let mut lines = BufReader::new(node.stdout.take().unwrap()).lines();
    let mut next_line = async || {
        tokio::time::timeout(PATIENCE, lines.next_line())
            .await
            .unwrap()
            .unwrap()
            .unwrap()
    };

    let malote = Malote::start().await;
    assert_eq!(
        malote
            .command(&["policy", "create", "old", "--preset", vendor])
            .run()
            .await
            .code,
        0
    );
    let acme = malote.tenant_with(TENANT, json!({"policy": "old"})).await;
    acme.webhook_with(json!({"id": "hook", "url": next_line().await, "secret": imported}))
        .await;
    let data = json!({"action": "opened", "title": "é😀"});
    let answer_to = async |id| {
        acme.publish(json!({"id": id, "type": event_type, "data": data}))
            .await;
        acme.delivery_where(id, |delivery| delivery["attempts_count"] != 0)
            .await["attempts"][0]
            .take()
    };

    let answer = answer_to("first").await;
    assert_eq!(answer["status_code"], 200, "{answer}");
    let mut event: Value = next_line().await.parse().unwrap();
    assert_eq!(
        event.as_object_mut().unwrap().remove("payload"),
        Some(data.clone())
    );

    acme.post("/v1/webhooks/hook/secret/rotate", json!({"grace_ms": 0}))
        .await
        .expect(200);
    let answer = answer_to("second").await;
    assert!(
        matches!(answer["status_code"].as_u64(), Some(400 | 401)),
        "{answer}"
    );
    event
}

#[tokio::test]
async fn svixs_library_takes_the_svix_preset() {
    let secret = "whsec_b2xkLXN2aXgtc2VjcmV0LTI0LWJ5dGVz";
    assert_eq!(
        accepted("svix", secret, secret, "invoice.paid").await,
        json!({"id": "first"})
    );
}

#[tokio::test]
async fn githubs_middleware_takes_the_github_preset() {
    let secret = "an old secret";
    assert_eq!(
        accepted("github", secret, secret, "issues").await,
        json!({"id": "first", "name": "issues"})
    );
}

#[tokio::test]
async fn shopifys_library_takes_the_shopify_preset() {
    let secret = "0123456789abcdef0123456789abcdef";
    let event = accepted("shopify", secret, secret, "orders/create").await;
    assert_eq!(
        event,
        json!({"id": "first", "topic": "ORDERS_CREATE", "shop": TENANT})
    );
}

#[tokio::test]
async fn stripes_library_takes_the_stripe_preset() {
    let secret = "whsec_q3Rk9ZpX0mV7sTb2LwYc5HnA8dJfE1uG";
    let wrapped = format!("whsec_{}", BASE64_STANDARD.encode(secret));
    assert_eq!(
        accepted("stripe", secret, &wrapped, "charge.succeeded").await,
        json!({})
    );
}
