//! Signing secrets, and what is encrypted at rest.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use malote_harness::{
    ControlPlane, Database, ENCRYPTION_KEY, Malote, Program, Receiver, Request, eventually,
};
use serde_json::{Value, json};
use standardwebhooks::Webhook;

use super::path;

fn verifies(secret: &Value, request: &Request) -> bool {
    Webhook::new(secret.as_str().unwrap())
        .unwrap()
        .verify(&request.body, &request.headers)
        .is_ok()
}

#[tokio::test]
async fn a_replaced_secret_signs_beside_the_new_one_until_its_grace_ends() {
    let malote = Malote::start().await;
    let acme = malote.tenant("acme").await;
    let receiver = Receiver::start().await;
    let webhook = acme.webhook(&receiver).await;
    let secret = format!("{}/secret", path(&webhook));
    let rotate = async |body| {
        acme.post(&format!("{secret}/rotate"), body)
            .await
            .expect(200)["secret"]
            .take()
    };
    let send = async || {
        acme.post(&format!("{}/test", path(&webhook)), Value::Null)
            .await
            .expect(200);
        receiver.requests().pop().unwrap()
    };

    let first = &webhook["secret"];
    let second = rotate(Value::Null).await;
    assert_eq!(acme.get(&secret).await.expect(200)["secret"], second);
    let request = send().await;
    assert!(*first != second && verifies(first, &request) && verifies(&second, &request));

    let third = rotate(json!({"grace_ms": 100})).await;
    let alone = |request: &Request| !request.header("webhook-signature").contains(' ');
    assert!(verifies(
        &third,
        &eventually("one secret signs", async || Some(send().await)
            .filter(alone))
        .await
    ));

    let fourth = rotate(json!({"grace_ms": 0})).await;
    let refusal = acme
        .patch(&path(&webhook), webhook.clone())
        .await
        .refused(409, "CONFLICT");
    assert_eq!(refusal["field"], "secret");
    acme.patch(&path(&webhook), json!({"secret": fourth}))
        .await
        .expect(200);
    let request = send().await;
    assert!(
        alone(&request) && verifies(&fourth, &request),
        "sending back the answer to creation undoes no rotation"
    );

    // The way back that the refusal names.
    for secret in [&json!("any other secret"), first] {
        acme.patch(&path(&webhook), json!({"secret": secret}))
            .await
            .expect(200);
    }
    assert!(verifies(first, &send().await));
}

#[tokio::test]
async fn no_secret_is_stored_in_the_clear_and_after_re_encryption_the_old_key_can_go() {
    let database = Database::create().await;
    let mut old = ControlPlane::start(&database, &[]).await;
    let acme = old.tenant("acme").await;
    let receiver = Receiver::start().await;
    let url = format!("http://user:hush-password@{}/", receiver.address);
    let oauth2 =
        json!({"token_url": receiver.url(), "client_id": "app", "client_secret": "hush-client"});
    acme.webhook_with(
        json!({"url": url, "secret": "hush-secret", "headers": {"X-Token": "hush-header"}}),
    )
    .await;
    acme.webhook_with(json!({"url": receiver.url(), "events": ["other"], "oauth2": oauth2}))
        .await;
    let key = old
        .post("/v1/keys", json!({"tenant_id": "acme"}))
        .await
        .expect(201)["key"]
        .take();
    old.process.stop().await;

    let webhooks = database
        .rows("select w::text || encode(credentials, 'escape') from shard.webhooks w")
        .await;
    let keys = database
        .rows("select k::text || encode(hash, 'escape') from malote.keys k")
        .await;
    let stored = String::from_iter(
        webhooks
            .iter()
            .chain(&keys)
            .map(|row| row.get::<_, &str>(0)),
    );
    assert!(
        stored.contains(&receiver.address.to_string())
            && !stored.contains("hush")
            && !stored.contains(&key.as_str().unwrap()[8..])
    );

    let new_key = STANDARD.encode([7; 32]);
    let refused = Program::control_plane(&database)
        .env("MALOTE_ENCRYPTION_KEY", &new_key)
        .run()
        .await;
    assert!(
        refused.code != 0 && refused.stderr.contains("not in --encryption-key"),
        "{refused:?}"
    );
    let both = format!("{new_key},{ENCRYPTION_KEY}");
    let reencrypt = Program::new(&[
        "reencrypt",
        "--database-url",
        &database.url,
        "--encryption-key",
        &both,
    ]);
    for rewritten in ["2 webhooks", "0 webhooks"] {
        let output = reencrypt.run().await;
        assert!(
            output.code == 0 && output.stdout.contains(rewritten),
            "{output:?}"
        );
    }

    let new = ControlPlane::start(&database, &["--encryption-key", &new_key]).await;
    let _dispatcher = new.start_dispatcher(&[]).await;
    new.for_tenant("acme").publish(json!({})).await;
    let request = &receiver.received(1).await[0];
    assert_eq!(request.header("x-token"), "hush-header");
    assert!(verifies(
        &json!(format!("whsec_{}", STANDARD.encode("hush-secret"))),
        request
    ));
}

#[tokio::test]
async fn the_spare_bits_of_a_secrets_last_character_are_dropped() {
    let malote = Malote::start().await;
    let receiver = Receiver::start().await;
    let acme = malote.tenant("acme").await;
    let start = format!("whsec_{}", "aB3".repeat(14));
    acme.webhook_with(json!({"url": receiver.url(), "secret": format!("{start}z")}))
        .await;
    acme.publish(json!({})).await;
    assert!(verifies(
        &json!(format!("{start}w=")),
        &receiver.received(1).await[0]
    ));
}
