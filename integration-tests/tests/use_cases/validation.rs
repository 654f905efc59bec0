//! The limits on policies and webhooks, and input that PostgreSQL could not store.

use malote_harness::{Authority, id};
use serde_json::{Value, json};

use super::{path, replica, unsent};

/// A body with this value at a dotted field, over `rest`.
fn with(mut rest: Value, field: &str, value: Value) -> Value {
    *field
        .split('.')
        .fold(&mut rest, |object, name| &mut object[name]) = value;
    rest
}

#[tokio::test]
async fn a_policy_outside_the_limits_is_refused_by_field() {
    let malote = replica().await;
    let least = json!({
        "timeout_ms": 50, "retry_delays_ms": vec![10; 50], "jitter": 1, "pause_after_failing_ms": 10,
        "pace": {"deliveries": 1, "per_ms": 10}, "breaker": {"failures": 1, "cooldown_ms": 10},
        "legacy_signature": {"header": "X-Signature"},
    });
    for (field, value) in [
        ("base", json!("missing")),
        ("timeout_ms", json!(49)),
        ("timeout_ms", json!(60_001)),
        ("retry_delays_ms", json!(vec![10; 51])),
        ("retry_delays_ms", json!([10, 9])),
        ("retry_delays_ms", json!([1_u64 << 50])),
        ("jitter", json!(-0.1)),
        ("jitter", json!(1.1)),
        ("give_up_on", json!([200])),
        ("give_up_on", json!([65_958])),
        ("pace.deliveries", json!(0)),
        ("pace.per_ms", json!(9)),
        ("breaker.failures", json!(0)),
        ("breaker.cooldown_ms", json!(9)),
        ("pause_after_failed_deliveries", json!(0)),
        ("pause_after_failing_ms", json!(9)),
        ("legacy_signature.header", json!("Webhook-Signature")),
        ("legacy_signature.prefix", json!("v1\n")),
        ("headers", json!({"Webhook-Id": "{id}"})),
        ("headers", json!({"x-signature": "{signature}"})),
        ("headers", json!({"A": "1", "a": "2"})),
        ("headers", json!({"A": "1\r\nB: 2"})),
        ("headers", json!({"A": "{event_type}"})),
        ("headers", json!({"A": "{id}".repeat(65)})),
    ] {
        let error = malote
            .put("/v1/policies/own", with(least.clone(), field, value))
            .await
            .refused(400, "INVALID_ARGUMENT");
        assert_eq!(error["field"], field);
    }
    malote
        .get("/v1/policies/own")
        .await
        .refused(404, "NOT_FOUND");
    malote.put("/v1/policies/own", least).await.expect(200);
}

#[tokio::test]
async fn a_built_in_policy_stays_and_so_does_one_in_use() {
    let malote = replica().await;
    malote
        .put("/v1/policies/paced", json!({"jitter": 0}))
        .await
        .refused(409, "CONFLICT");
    malote
        .delete("/v1/policies/ordered")
        .await
        .refused(409, "CONFLICT");
    malote.tenant_with_policy("acme", json!({})).await;
    malote
        .delete("/v1/policies/acme")
        .await
        .refused(409, "CONFLICT");
    malote.tenant_with("acme", json!({"policy": "paced"})).await;
    malote.delete("/v1/policies/acme").await.expect(204);
    for tenant in ["/v1/tenants/acme", "/v1/tenants/globex"] {
        assert_eq!(
            malote
                .put(tenant, json!({"policy": "acme"}))
                .await
                .refused(400, "INVALID_ARGUMENT")["field"],
            "policy"
        );
    }
}

#[tokio::test]
async fn a_webhook_outside_the_limits_is_refused_by_field() {
    let malote = replica().await;
    let acme = malote.tenant("acme").await;
    let authority = Authority::generate();
    let identity = authority.loopback();
    let stranger = authority.loopback();
    let many = |count, value: &str| {
        Value::from_iter((0..count).map(|n| (format!("x-{n}"), value.to_owned())))
    };
    let from_notepad = |pem: &str| format!("\u{feff}{}", pem.replace('\n', "\r\n"));
    let valid = unsent(json!({
        "headers": many(32, "v"), "filter": many(32, "v"), "max_concurrency": 10_000, "secret": "12345678",
        "metadata": many(32, &"v".repeat(512)),
        "oauth2": {"token_url": "http://127.0.0.1:1/token", "client_id": "app", "client_secret": "hush"},
        "client_certificate": {"certificate": identity.certificate, "key": from_notepad(&identity.key)},
        "ca_certificate": from_notepad(&authority.pem),
    }));
    for (field, value) in [
        ("id", json!("deliveries")),
        ("name", json!("é".repeat(129))),
        ("name", json!("a\0b")),
        ("url", json!("http://user:***@127.0.0.1:1/")),
        ("events", json!([])),
        ("events", json!(vec!["a"; 501])),
        ("events", json!(["deal*"])),
        ("events", json!(["*.won"])),
        ("headers", many(33, "v")),
        ("headers", many(17, &"v".repeat(1000))),
        ("headers", many(1, "***")),
        ("events", json!(["/*"])),
        ("metadata", many(33, "v")),
        ("metadata", many(1, &"v".repeat(513))),
        ("metadata", many(1, "a\0b")),
        ("metadata", json!({"": "v"})),
        ("signing", json!("rsa")),
        ("filter", many(33, "v")),
        ("filter", json!({"deal": {"amount": 1}})),
        ("max_concurrency", json!(0)),
        ("max_concurrency", json!(10_001)),
        ("secret", json!("1234567")),
        ("secret", json!("x".repeat(257))),
        ("secret", json!("whsec_not base64")),
        ("oauth2.token_url", json!("ftp://127.0.0.1/")),
        ("oauth2.client_secret", json!("***")),
        (
            "client_certificate",
            json!({"certificate": identity.certificate, "key": stranger.key}),
        ),
        (
            "client_certificate.certificate",
            json!(format!("{}{}", identity.certificate, identity.key)),
        ),
        ("ca_certificate", json!("not PEM")),
    ] {
        let error = acme
            .post("/v1/webhooks", with(valid.clone(), field, value))
            .await
            .refused(400, "INVALID_ARGUMENT");
        assert_eq!(error["field"], field);
    }
    let webhook = acme.post("/v1/webhooks", valid).await.expect(201);
    assert_eq!(
        [
            &webhook["oauth2"]["client_secret"],
            &webhook["client_certificate"]["key"]
        ],
        ["***"; 2]
    );
    assert_eq!(
        acme.patch(&path(&webhook), webhook.clone())
            .await
            .expect(200)["updated_at"],
        webhook["updated_at"]
    );
    assert_eq!(acme.list("/v1/webhooks").await.len(), 1);
}

#[tokio::test]
async fn only_the_admin_brings_a_webhooks_id_and_only_once_for_each_tenant() {
    let malote = replica().await;
    let acme = malote.tenant("acme").await;
    let globex = malote.tenant("globex").await;
    let imported =
        unsent(json!({"id": "wh_1", "secret": "from-the-old-system", "status": "paused"}));
    let key = malote
        .post("/v1/keys", json!({"tenant_id": "acme"}))
        .await
        .expect(201);
    malote
        .with_token(key["key"].as_str().unwrap())
        .post("/v1/webhooks", imported.clone())
        .await
        .refused(403, "FORBIDDEN");

    assert_eq!(id(&acme.webhook_with(imported.clone()).await), "wh_1");
    assert_eq!(
        acme.get("/v1/webhooks/wh_1").await.expect(200)["paused_reason"],
        "manual"
    );
    assert_eq!(
        acme.get("/v1/webhooks/wh_1/secret").await.expect(200)["secret"],
        "from-the-old-system"
    );
    acme.post("/v1/webhooks", imported.clone())
        .await
        .refused(409, "CONFLICT");
    globex.webhook_with(imported.clone()).await;
    acme.delete("/v1/webhooks/wh_1").await.expect(204);
    acme.webhook_with(imported).await;
}

#[tokio::test]
async fn a_nul_or_an_extreme_value_in_a_look_up_is_no_server_error() {
    let malote = replica().await;
    let acme = malote.tenant("acme").await;
    acme.webhook_with(unsent(json!({}))).await;
    acme.publish(json!({})).await;
    for (status, path) in [
        (404, "/v1/tenants/a%00"),
        (404, "/v1/policies/a%00"),
        (404, "/v1/keys?tenant_id=a%00"),
        (404, "/v1/webhooks/a%00"),
        (404, "/v1/webhooks/a%00/deliveries"),
        (404, "/v1/webhooks/deliveries/7fffffffffffffff7fffffff"),
        (404, "/v1/webhooks/deliveries/ffffffffffffffffffffffff"),
        (400, "/v1/deliveries?event_type=a%00"),
        (400, "/v1/deliveries?event_id=a%00"),
        (400, "/v1/deliveries?ordering_key=a%00"),
        (400, "/v1/deliveries?cursor=a%00"),
        (400, "/v1/webhooks?cursor=99999999999"),
        (200, "/v1/deliveries?cursor=7fffffffffffffff7fffffff"),
        (
            200,
            "/v1/deliveries?since=9999-12-31T23:59:59Z&until=0000-01-01T00:00:00Z",
        ),
        (200, "/v1/fleet/backlog?cursor=4294967295"),
    ] {
        assert_eq!(acme.get(path).await.status, status, "{path}");
    }
}
