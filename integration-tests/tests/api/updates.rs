//! What a PATCH or a PUT changes, and what it leaves.

use malote_harness::*;
use serde_json::{Value, json};

use super::{URL, path_of, replica};

#[tokio::test]
async fn an_absent_field_stays_and_null_clears_it() {
    let (replica, acme) = replica().await;
    let fields = json!({"url": URL, "name": "CRM", "headers": {"A": "1"}, "max_concurrency": 2, "filter": {"a": 1}});
    let path = path_of(&acme.webhook_with(fields).await);
    let pick = |webhook: Value| {
        json!([
            webhook["name"],
            webhook["headers"],
            webhook["max_concurrency"],
            webhook["filter"]
        ])
    };

    let changed = acme.patch(&path, json!({"name": "ERP"})).await.expect(200);
    assert_eq!(pick(changed), json!(["ERP", {"A": "***"}, 2, {"a": 1}]));
    let nulls = json!({"name": null, "headers": null, "max_concurrency": null, "filter": null});
    assert_eq!(
        pick(acme.patch(&path, nulls).await.expect(200)),
        json!([null, {}, 32, null])
    );
    for (field, nothing) in [("url", Value::Null), ("events", json!([]))] {
        assert_eq!(
            acme.patch(&path, json!({field: nothing}))
                .await
                .refused(400, "INVALID_ARGUMENT")["field"],
            field
        );
    }

    replica
        .put(
            "/v1/tenants/acme",
            json!({"name": "Acme", "max_endpoints": 3, "locale": "pt-BR"}),
        )
        .await
        .expect(200);
    let tenant = replica
        .put(
            "/v1/tenants/acme",
            json!({"name": null, "max_endpoints": null}),
        )
        .await
        .expect(200);
    assert_eq!(
        json!([tenant["name"], tenant["max_endpoints"], tenant["locale"]]),
        json!([null, 100, "pt-BR"])
    );
}

#[tokio::test]
async fn every_list_and_map_of_an_update_may_be_null_so_that_generated_clients_leave_it_out() {
    let (replica, acme) = replica().await;
    let schemas = replica.get("/openapi.json").await.body["components"]["schemas"].take();
    for (name, schema) in schemas
        .as_object()
        .unwrap()
        .iter()
        .filter(|(name, _)| name.ends_with("Update"))
    {
        for (field, property) in schema["properties"].as_object().unwrap() {
            assert!(
                property["type"] != "array" && property["type"] != "object",
                "{name}.{field}"
            );
        }
    }
    let path = path_of(
        &acme
            .webhook_with(json!({"url": URL, "events": ["a"]}))
            .await,
    );
    for sent in [
        json!({"events": null}),
        json!({"events": null, "name": "CRM"}),
    ] {
        let patched = acme.patch(&path, sent.clone()).await.expect(200);
        assert_eq!(
            (&patched["events"], &patched["name"]),
            (&json!(["a"]), &sent["name"])
        );
    }
}

#[tokio::test]
async fn metadata_is_kept_until_it_is_replaced_whole() {
    let (_replica, acme) = replica().await;
    let path = path_of(
        &acme
            .webhook_with(json!({"url": URL, "metadata": {"app": "é 😀", "empty": ""}}))
            .await,
    );
    let patch = async |fields| acme.patch(&path, fields).await.expect(200)["metadata"].take();
    assert_eq!(
        patch(json!({"name": "CRM"})).await,
        json!({"app": "é 😀", "empty": ""})
    );
    patch(json!({"metadata": {"plan": "pro"}})).await;
    assert_eq!(
        acme.list("/v1/webhooks").await[0]["metadata"],
        json!({"plan": "pro"})
    );
    assert_eq!(patch(json!({"metadata": null})).await, json!({}));
}

#[tokio::test]
async fn a_policy_starts_from_its_base_and_takes_zero_false_and_empty_as_values() {
    let (replica, _) = replica().await;
    let put = async |fields| replica.put("/v1/policies/own", fields).await.expect(200);
    let policy =
        put(json!({"jitter": 0, "retry_delays_ms": [], "pause_on_gone": false, "breaker": null}))
            .await;
    let pick = |p: &Value| {
        json!([
            p["jitter"],
            p["retry_delays_ms"],
            p["pause_on_gone"],
            p["breaker"],
            p["timeout_ms"]
        ])
    };
    assert_eq!(pick(&policy), json!([0.0, [], false, null, 15_000]));
    assert_eq!(
        pick(&put(json!({"timeout_ms": 50})).await),
        json!([0.0, [], false, null, 50])
    );

    let rebased = put(json!({"base": "paced", "jitter": 0.5})).await;
    assert_eq!(
        pick(&rebased),
        json!([
            0.5,
            [60_000, 120_000, 240_000, 480_000],
            false,
            null,
            10_000
        ])
    );
    let half = replica
        .put("/v1/policies/own", json!({"pace": {"deliveries": 5}}))
        .await;
    assert_eq!(
        half.refused(400, "INVALID_ARGUMENT")["field"],
        "pace.per_ms"
    );
}

#[tokio::test]
async fn an_object_sent_back_as_it_was_read_changes_nothing() {
    let malote = Malote::start().await;
    let receiver = Receiver::start().await;
    let acme = malote
        .tenant_with_policy("acme", json!({"base": "ordered"}))
        .await;
    for path in ["/v1/tenants/acme", "/v1/policies/acme"] {
        let read = malote.get(path).await.expect(200);
        assert_eq!(malote.put(path, read.clone()).await.expect(200), read);
    }

    let url = receiver.url().replace("://", "://user:p%40ss@");
    let created = acme
        .webhook_with(json!({"url": url, "headers": {"X-Token": "kept"}, "filter": {"a": [1]}}))
        .await;
    let path = path_of(&created);
    let settings = |mut webhook: Value| {
        webhook["stats"].take();
        webhook
    };
    let read = settings(acme.get(&path).await.expect(200));
    assert!(
        read["url"].as_str().unwrap().contains("user:***@"),
        "{read}"
    );
    for sent in [&created, &read] {
        assert_eq!(
            settings(acme.patch(&path, sent.clone()).await.expect(200)),
            read
        );
    }
    assert_eq!(
        acme.get(&format!("{path}/secret")).await.body["secret"],
        created["secret"]
    );

    acme.publish(json!({"data": {"a": 1}})).await;
    let request = &receiver.received(1).await[0];
    assert_eq!(
        (request.header("x-token"), request.header("authorization")),
        ("kept", "Basic dXNlcjpwQHNz")
    );
}

#[tokio::test]
async fn a_read_only_field_is_ignored() {
    let (replica, acme) = replica().await;
    let forged = json!({"url": URL, "tenant_id": "rival", "consecutive_failures": 9, "created_at": "long ago"});
    let webhook = acme.webhook_with(forged).await;
    let patched = acme
        .patch(
            &path_of(&webhook),
            json!({"id": "other", "paused_reason": "gone"}),
        )
        .await
        .expect(200);
    let shown = json!([
        patched["id"],
        patched["tenant_id"],
        patched["consecutive_failures"],
        patched["paused_reason"]
    ]);
    assert_eq!(shown, json!([webhook["id"], "acme", 0, null]));
    assert_ne!(
        replica
            .post("/v1/keys", json!({"id": "mine", "tenant_id": "acme"}))
            .await
            .expect(201)["id"],
        "mine"
    );
}

#[tokio::test]
async fn a_dry_run_stores_nothing() {
    let (_replica, acme) = replica().await;
    let answer = acme
        .post(
            "/v1/webhooks?validate_only=true",
            json!({"url": URL, "events": ["*"]}),
        )
        .await;
    assert_eq!(answer.expect(201)["url"], URL);
    assert!(acme.list("/v1/webhooks").await.is_empty());
}
