//! Who reaches `_operator`, and who hears of it.

use malote_harness::*;
use serde_json::{Value, json};

#[tokio::test]
async fn no_service_key_reaches_the_operators_tenant_but_its_own_keys_do() {
    let replica = ControlPlane::start(&Database::create().await, &[]).await;
    let scopes = [
        "read:webhooks",
        "write:webhooks",
        "publish:events",
        "write:tenants",
        "read:tenants",
        "write:portal-links",
    ];
    let service = replica.key(json!({"scopes": scopes})).await;
    service
        .put("/v1/tenants/_operator", json!({}))
        .await
        .refused(403, "FORBIDDEN");
    replica.tenant("_operator").await;
    let key = replica
        .post("/v1/keys", json!({"tenant_id": "_operator"}))
        .await
        .expect(201);

    let event = json!({"type": "a", "data": 1, "tenant_id": "_operator"});
    for (verb, path, body) in [
        ("PUT", "/v1/tenants/_operator", json!({"name": "mine"})),
        ("GET", "/v1/tenants/_operator", Value::Null),
        ("DELETE", "/v1/tenants/_operator", Value::Null),
        ("POST", "/v1/keys", json!({"tenant_id": "_operator"})),
        ("GET", "/v1/keys?tenant_id=_operator", Value::Null),
        (
            "POST",
            "/v1/tenants/_operator/portal-links",
            json!({"read_only": true}),
        ),
        (
            "POST",
            "/v1/tenants/_operator/portal-links/revoke",
            json!({}),
        ),
        (
            "POST",
            "/v1/webhooks",
            json!({"url": "http://127.0.0.1:1/", "events": ["*"]}),
        ),
        ("GET", "/v1/deliveries", Value::Null),
        (
            "GET",
            "/v1/fleet/deliveries?tenant_id=_operator",
            Value::Null,
        ),
        ("GET", "/v1/audit", Value::Null),
        ("GET", "/v1/usage", Value::Null),
        ("POST", "/v1/events/batch", json!({"events": [event]})),
    ] {
        service
            .for_tenant("_operator")
            .call(verb, path, body)
            .await
            .refused(403, "FORBIDDEN");
    }
    assert!(service.list("/v1/keys").await.is_empty());
    for verb in ["GET", "DELETE"] {
        service
            .call(verb, &format!("/v1/keys/{}", id(&key)), Value::Null)
            .await
            .refused(404, "NOT_FOUND");
    }
    service
        .with_token(key["key"].as_str().unwrap())
        .webhook_with(json!({"url": "http://127.0.0.1:1/"}))
        .await;
}

#[tokio::test]
async fn a_service_keys_lists_leave_the_operators_tenant_out_and_their_pages_stay_full() {
    let malote = Malote::start().await;
    let receiver = Receiver::answering(|_| 410).await;
    let mut jobs = vec![];
    for tenant in ["acme", "_operator"] {
        let api = malote.tenant(tenant).await;
        api.webhook_with(json!({"id": "same", "url": receiver.url(), "events": ["deal.*"]}))
            .await;
        api.publish(json!({})).await;
        api.get_when("/v1/webhooks/same", |webhook| webhook["status"] == "paused")
            .await;
        jobs.push(
            api.post("/v1/erasures", json!({"subject": "x"}))
                .await
                .expect(202),
        );
    }
    let support = malote.key(json!({"scopes": ["read:tenants"]})).await;
    let fleet =
        ["backlog?", "failing?", "deliveries?", "jobs?"].map(|list| format!("fleet/{list}"));
    for list in [
        "tenants?",
        "tenants?by_name=true&",
        "audit?action=webhook.*&",
        "usage?",
    ]
    .map(String::from)
    .into_iter()
    .chain(fleet)
    {
        let path = format!("/v1/{list}limit=1");
        assert!(
            json!(malote.list_all(&path).await)
                .to_string()
                .contains("_operator"),
            "{path}"
        );
        let first = support.get(&path).await.text;
        let all = json!(support.list_all(&path).await).to_string();
        assert!(
            first.contains("acme") && !all.contains("_operator"),
            "{path}: {first} {all}"
        );
    }
    for text in ["same", "_operator", "a"] {
        assert!(
            !support
                .get(&format!("/v1/fleet/search?text={text}"))
                .await
                .text
                .contains("_operator")
        );
    }
    support
        .get(&format!("/v1/fleet/jobs/{}", id(&jobs[0])))
        .await
        .expect(200);
    support
        .get(&format!("/v1/fleet/jobs/{}", id(&jobs[1])))
        .await
        .refused(403, "FORBIDDEN");
}
