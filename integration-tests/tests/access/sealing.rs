//! What an earlier release stored in clear or should not have taken, and a rotation of all that is
//! sealed.

use base64::prelude::*;
use malote_harness::*;
use malote_rules::domain::TenantNo;
use malote_server::keyring::{Keyring, Purpose};
use serde_json::{Value, json};

/// Two webhooks, of which one has had another URL and template and the other is deleted, each with
/// a delivery.
async fn stock(malote: &Malote, receiver: &Receiver) {
    let acme = malote.tenant("acme").await;
    let url = |path| format!("http://{}/{path}", receiver.address);
    acme.webhook_with(
        json!({"id": "kept", "url": url("hush-former"), "template": {"key": "hush-former"}}),
    )
    .await;
    acme.webhook_with(json!({"id": "gone", "url": url("hush-deleted")}))
        .await;
    acme.publish(json!({})).await;
    acme.get_when("/v1/deliveries?status=succeeded", |page| {
        page["data"][1].is_object()
    })
    .await;
    acme.patch(
        "/v1/webhooks/kept",
        json!({"url": url("hush-present"), "template": null}),
    )
    .await
    .expect(200);
    acme.delete("/v1/webhooks/gone").await.expect(204);
}

/// All that the tenant reads of them.
async fn everything(replica: &ControlPlane) -> Value {
    let acme = replica.for_tenant("acme");
    let mut all = acme.list("/v1/webhooks").await;
    for delivery in acme.list("/v1/deliveries").await {
        all.push(
            acme.get(&format!("/v1/webhooks/deliveries/{}", id(&delivery)))
                .await
                .expect(200),
        );
    }
    json!(Vec::from_iter(
        all.iter().map(|it| [&it["url"], &it["payload"]])
    ))
}

#[tokio::test]
async fn replicas_seal_what_was_stored_in_clear_and_a_rotation_covers_all_of_it() {
    let mut malote = Malote::start().await;
    let receiver = Receiver::start().await;
    stock(&malote, &receiver).await;
    let before = everything(&malote).await;
    assert_eq!(before.to_string().matches("hush").count(), 4, "{before}");
    assert!(!malote.database.dump_has("hush").await);

    let as_release_2_left_it = r#"
        update shard.webhooks set sealed_url = null, url = url || case id when 'kept' then '/hush-present' else '/hush-deleted' end;
        update shard.former_urls set sealed_url = null, url = url || '/hush-former';
        update shard.former_templates set sealed_template = null, template = '{"key":"hush-former"}'"#;
    malote.database.execute(as_release_2_left_it).await;
    assert_eq!(everything(&malote).await, before);
    let support = malote.key(json!({"scopes": ["read:tenants"]})).await;
    assert!(
        !support
            .get("/v1/fleet/deliveries")
            .await
            .text
            .contains("hush")
    );

    malote.control_plane.process.stop().await;
    malote.control_plane.restart().await;
    malote
        .control_plane
        .process
        .says("sealed the URLs and templates")
        .await;
    assert!(!malote.database.dump_has("hush").await);
    assert_eq!(everything(&malote).await, before);

    malote.control_plane.process.stop().await;
    let new_key = BASE64_STANDARD.encode([7; 32]);
    let both = format!("{new_key},{ENCRYPTION_KEY}");
    let output = Program::new(&[
        "reencrypt",
        "--database-url",
        &malote.database.url,
        "--encryption-key",
        &both,
    ])
    .run()
    .await;
    assert!(output.stdout.contains("2 webhooks"), "{output:?}");
    assert_eq!(
        everything(&ControlPlane::start(&malote.database, &["--encryption-key", &new_key]).await)
            .await,
        before
    );
}

#[tokio::test]
async fn the_header_that_marks_a_test_is_refused_and_a_stored_one_is_not_sent() {
    let malote = Malote::start().await;
    let receiver = Receiver::start().await;
    let acme = malote
        .tenant_with_policy("acme", json!({"headers": {"X-Stored": "true"}}))
        .await;
    let headers = json!({" malote-TEST": "true"});
    let webhook = json!({"url": receiver.url(), "events": ["*"], "headers": headers});
    assert_eq!(
        acme.post("/v1/webhooks", webhook)
            .await
            .refused(400, "INVALID_ARGUMENT")["field"],
        "headers"
    );
    for policy in [
        json!({"headers": headers}),
        json!({"legacy_signature": {"header": "Malote-Test"}}),
    ] {
        malote
            .put("/v1/policies/own", policy)
            .await
            .refused(400, "INVALID_ARGUMENT");
    }

    malote
        .database
        .execute(
            "update shard.policies set definition = replace(definition, 'X-Stored', 'Malote-Test')",
        )
        .await;
    acme.webhook(&receiver).await;
    let keyring = Keyring::new(&[ENCRYPTION_KEY.into()]).unwrap();
    let row = malote
        .database
        .rows("select tenant, credentials from shard.webhooks")
        .await
        .remove(0);
    let purpose = Purpose::Credentials(TenantNo(row.get(0)));
    let mut credentials: Value = keyring.open(purpose, row.get(1)).unwrap();
    credentials["headers"] = json!([["malote-test", "true"], ["X-Own", "kept"]]);
    let sealed = BASE64_STANDARD.encode(keyring.seal(purpose, &credentials));
    malote
        .database
        .execute(&format!(
            "update shard.webhooks set credentials = decode('{sealed}', 'base64')"
        ))
        .await;

    acme.publish(json!({})).await;
    let request = &receiver.received(1).await[0];
    assert_eq!(request.header("x-own"), "kept");
    assert!(
        !request.headers.contains_key("malote-test") && !request.headers.contains_key("x-stored")
    );
}
