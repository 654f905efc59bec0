//! What the narrow scopes see, and who reaches `_operator`.

use malote_harness::*;
use serde_json::{Value, json};

use crate::portal::Viewer;

#[tokio::test]
async fn who_may_only_look_sees_only_the_origin_of_a_url_even_through_a_link() {
    let malote = Malote::start().await;
    let receiver = Receiver::answering(|request| Reply::status(410).body(request.target.clone())).await;
    let acme = malote.tenant("acme").await;
    let webhook = acme.webhook_with(json!({"url": format!("http://{}/hunter2", receiver.address)})).await;
    let event = acme.publish(json!({"data": "the-data"})).await;
    let delivery = acme.delivery_where(&event, |it| it["attempts_count"] == 1).await;
    let support = malote.key(json!({"scopes": ["read:tenants"]})).await;

    for path in ["fleet/backlog", "fleet/failing", "fleet/deliveries", "fleet/deliveries?tenant_id=acme", "audit"] {
        let text = support.get(&format!("/v1/{path}")).await.text;
        assert!(text.contains(&receiver.address.to_string()) && !text.contains("hunter2"), "{path}: {text}");
    }
    assert!(malote.get("/v1/fleet/deliveries").await.text.contains("hunter2"));

    let links = "/v1/tenants/acme/portal-links";
    support.post(links, json!({})).await.refused(403, "FORBIDDEN");
    support.post("/v1/console-links", json!({})).await.refused(403, "FORBIDDEN");
    let link = support.post(links, json!({"read_only": true})).await.expect(201);
    let viewer = Viewer::enter(&malote.url, link["url"].as_str().unwrap()).await;
    let (delivery, settings) =
        (format!("/deliveries/{}", id(&delivery)), format!("/webhooks/{}/settings", id(&webhook)));
    for page in ["/webhooks", "/deliveries", "/errors", "/notifications", &settings, &delivery] {
        let text = viewer.get(page).await.text;
        assert!(!text.contains("hunter2") && (page != delivery || text.contains("the-data")), "{page}: {text}");
    }
}

#[tokio::test]
async fn no_service_key_reaches_the_operators_tenant_but_its_own_keys_do() {
    let replica = ControlPlane::start(&Database::create().await, &[]).await;
    let scopes =
        ["read:webhooks", "write:webhooks", "publish:events", "write:tenants", "read:tenants", "write:portal-links"];
    let service = replica.key(json!({"scopes": scopes})).await;
    service.put("/v1/tenants/_operator", json!({})).await.refused(403, "FORBIDDEN");
    replica.tenant("_operator").await;
    let key = replica.post("/v1/keys", json!({"tenant_id": "_operator"})).await.expect(201);

    let event = json!({"type": "a", "data": 1, "tenant_id": "_operator"});
    for (verb, path, body) in [
        ("PUT", "/v1/tenants/_operator", json!({"name": "mine"})),
        ("DELETE", "/v1/tenants/_operator", Value::Null),
        ("POST", "/v1/keys", json!({"tenant_id": "_operator"})),
        ("GET", "/v1/keys?tenant_id=_operator", Value::Null),
        ("POST", "/v1/tenants/_operator/portal-links", json!({"read_only": true})),
        ("POST", "/v1/webhooks", json!({"url": "http://127.0.0.1:1/", "events": ["*"]})),
        ("GET", "/v1/deliveries", Value::Null),
        ("POST", "/v1/events/batch", json!({"events": [event]})),
    ] {
        service.for_tenant("_operator").call(verb, path, body).await.refused(403, "FORBIDDEN");
    }
    assert!(service.list("/v1/keys").await.is_empty());
    service.delete(&format!("/v1/keys/{}", id(&key))).await.refused(404, "NOT_FOUND");
    service.with_token(key["key"].as_str().unwrap()).webhook_with(json!({"url": "http://127.0.0.1:1/"})).await;
}
