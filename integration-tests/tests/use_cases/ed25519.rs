//! Webhooks that sign with Ed25519.

use aws_lc_rs::signature::{ED25519, UnparsedPublicKey};
use base64::prelude::*;
use malote_harness::{Malote, Receiver, Request};
use serde_json::{Value, json};

use super::{path, replica, unsent};

/// The key of the first test vector in RFC 8032.
const SEED: &str = "whsk_nWGxne/9WmC6hEr0kuwsxERJxWl7MmkZcDusAxyuf2A=";
const PUBLIC_KEY: &str = "whpk_11qYAYKxCrfVS/7TyWQHOg7hcvPapiMlrwIaaPcHURo=";

fn bytes(key: &str) -> Vec<u8> {
    BASE64_STANDARD
        .decode(key.split_once('_').unwrap().1)
        .unwrap()
}

fn verifies(public_key: &Value, request: &Request) -> bool {
    let key = UnparsedPublicKey::new(&ED25519, bytes(public_key.as_str().unwrap()));
    let signed = [
        request.id().as_bytes(),
        request.header("webhook-timestamp").as_bytes(),
        &request.body,
    ]
    .join(&b'.');
    let mut signatures = request
        .header("webhook-signature")
        .split(' ')
        .map(|it| it.strip_prefix("v1a,").unwrap());
    signatures.any(|signature| {
        key.verify(&signed, &BASE64_STANDARD.decode(signature).unwrap())
            .is_ok()
    })
}

#[tokio::test]
async fn the_public_key_stands_for_the_secret_rotates_like_one_and_has_no_legacy_signature() {
    let malote = Malote::start().await;
    let receiver = Receiver::start().await;
    let acme = malote
        .tenant_with_policy("acme", json!({"legacy_signature": {"header": "X-Old"}}))
        .await;
    let webhook = acme
        .webhook_with(json!({"url": receiver.url(), "signing": "ed25519"}))
        .await;
    let first = &webhook["public_key"];
    let secret = format!("{}/secret", path(&webhook));
    assert!(
        webhook["warnings"][0]
            .as_str()
            .unwrap()
            .contains("legacy signature")
    );
    assert_eq!(&webhook["secret"], first);
    assert_eq!(
        acme.get(&secret).await.expect(200),
        json!({"secret": first, "public_key": first})
    );
    let send = async || {
        acme.post(&format!("{}/test", path(&webhook)), Value::Null)
            .await
            .expect(200);
        receiver.requests().pop().unwrap()
    };
    let rotate = async |body| {
        acme.post(&format!("{secret}/rotate"), body)
            .await
            .expect(200)
    };

    let second = rotate(Value::Null).await;
    let request = send().await;
    assert!(second["secret"] == second["public_key"] && second["secret"] != *first);
    assert!(verifies(first, &request) && verifies(&second["public_key"], &request));
    assert!(!request.headers.contains_key("x-old"));

    let third = rotate(json!({"grace_ms": 0})).await["public_key"].take();
    acme.patch(&path(&webhook), webhook.clone())
        .await
        .refused(409, "CONFLICT");
    let request = send().await;
    assert!(verifies(&third, &request) && !verifies(first, &request));
    let changed = acme
        .patch(&path(&webhook), json!({"signing": "hmac"}))
        .await;
    assert_eq!(changed.refused(400, "INVALID_ARGUMENT")["field"], "signing");
}

#[tokio::test]
async fn an_old_private_key_is_taken_in_both_its_forms_and_only_when_ed25519_is_asked_for() {
    let malote = replica().await;
    let acme = malote.tenant("acme").await;
    let create = async |secret: &str| {
        acme.post(
            "/v1/webhooks",
            unsent(json!({"signing": "ed25519", "secret": secret})),
        )
        .await
    };
    let pair = |public_key: &[u8]| {
        format!(
            "whsk_{}",
            BASE64_STANDARD.encode([&bytes(SEED), public_key].concat())
        )
    };
    for good in [SEED, &pair(&bytes(PUBLIC_KEY))] {
        let answer = create(good).await;
        assert!(
            answer.body["public_key"] == PUBLIC_KEY && !answer.text.contains("whsk_"),
            "{answer:?}"
        );
    }
    for bad in [
        PUBLIC_KEY,
        &pair(&[7; 32]),
        &pair(&[7]),
        &SEED[..20],
        &SEED.replace("whsk_", "whsec_"),
    ] {
        assert_eq!(
            create(bad).await.refused(400, "INVALID_ARGUMENT")["field"],
            "secret"
        );
    }

    let hmac = acme.webhook_with(unsent(json!({"secret": SEED}))).await;
    assert_eq!(
        json!([hmac["signing"], hmac["public_key"], hmac["secret"]]),
        json!(["hmac", null, SEED])
    );
    assert!(hmac["warnings"][0].as_str().unwrap().contains("ed25519"));
}
