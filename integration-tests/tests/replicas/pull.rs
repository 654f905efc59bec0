//! Consumers of a `pull` webhook, on any replica.

use std::sync::Mutex;

use futures_util::future::join_all;
use malote_harness::*;
use serde_json::{Value, json};

use super::{Pair, attempts, path, waiting_on};

async fn pull(api: &Api, webhook: &Value, wait_ms: u64) -> Vec<Value> {
    let mut answer = api
        .post(
            &format!("{}/pull", path(webhook)),
            json!({"max": 3, "wait_ms": wait_ms}),
        )
        .await
        .expect(200);
    serde_json::from_value(answer["data"].take()).unwrap()
}

/// Gives how many counted.
async fn ack(api: &Api, webhook: &Value, pulled: &Value, status: u16) -> Value {
    let results = json!({"results": [{"receipt": pulled["receipt"], "status_code": status}]});
    api.post(&format!("{}/ack", path(webhook)), results)
        .await
        .expect(200)["acknowledged"]
        .take()
}

#[tokio::test]
async fn a_consumer_gets_what_a_post_would_have_had_and_its_status_counts_once() {
    let pair = Pair::start().await;
    let [one, two] = pair.tenant("acme", json!({})).await;
    let webhook = one
        .webhook_with(json!({"mode": "pull", "template": {"n": "{{data.n}}"}}))
        .await;
    assert_eq!(
        (&webhook["url"], &webhook["mode"]),
        (&json!(""), &json!("pull"))
    );
    assert!(pull(&one, &webhook, 0).await.is_empty() && pull(&one, &webhook, 30).await.is_empty());

    // Whichever comes first, the other replica's event reaches the consumer.
    let (pulled, event) = tokio::join!(
        pull(&one, &webhook, 30_000),
        two.publish(json!({"data": {"n": 7}}))
    );
    let headers = pulled[0]["headers"].as_object().unwrap();
    let body = pulled[0]["body"].as_str().unwrap();
    assert_eq!(
        (body, &headers["webhook-id"]),
        (r#"{"n":7}"#, &json!(event))
    );
    let headers = headers.iter().map(|(name, value)| {
        (
            name.parse().unwrap(),
            value.as_str().unwrap().parse().unwrap(),
        )
    });
    let verifier = standardwebhooks::Webhook::new(webhook["secret"].as_str().unwrap()).unwrap();
    verifier
        .verify(body.as_bytes(), &headers.collect())
        .unwrap();

    assert_eq!(
        [
            ack(&two, &webhook, &pulled[0], 503).await,
            ack(&one, &webhook, &pulled[0], 200).await
        ],
        [1, 0]
    );
    waiting_on(&one, &event, "consumer").await;
    let fleet = pair.replicas[0].get("/v1/fleet").await.expect(200);
    assert_eq!(fleet["due"], 0, "{fleet}");
    assert_eq!(
        ack(&one, &webhook, &pull(&two, &webhook, 30_000).await[0], 204).await,
        1
    );
    assert_eq!(
        attempts(&one.delivery(&event, "succeeded").await),
        ["http_status", "ok"]
    );
}

#[tokio::test]
async fn what_is_not_acknowledged_in_time_fails_and_comes_again() {
    let replica = ControlPlane::start(&Database::create().await, &[]).await;
    let acme = replica
        .tenant_with_policy(
            "acme",
            json!({"timeout_ms": 50, "retry_delays_ms": [10], "breaker": null}),
        )
        .await;
    let webhook = acme.webhook_with(json!({"mode": "pull"})).await;
    let event = acme.publish(json!({})).await;
    let pulls = [
        pull(&acme, &webhook, 30_000).await,
        pull(&acme, &webhook, 30_000).await,
    ];
    assert_ne!(pulls[0][0]["receipt"], pulls[1][0]["receipt"]);
    assert_eq!(ack(&acme, &webhook, &pulls[0][0], 200).await, 0);
    assert_eq!(
        attempts(&acme.delivery(&event, "failed").await),
        ["timeout", "timeout"]
    );
}

#[tokio::test]
async fn consumers_on_two_replicas_share_the_events_and_keep_each_keys_order() {
    let pair = Pair::start().await;
    let tenants = pair.tenant("acme", json!({})).await;
    let webhook = tenants[0]
        .webhook_with(json!({"mode": "pull", "template": "{{data}}"}))
        .await;
    tenants[0]
        .publish_all((0..60).map(|n| json!({"data": n, "ordering_key": format!("k{}", n % 4)})))
        .await;
    let seen = Mutex::new(vec![]);
    let consume = async |api: &Api| {
        while seen.lock().unwrap().len() < 60 {
            for pulled in pull(api, &webhook, 100).await {
                seen.lock()
                    .unwrap()
                    .push(pulled["body"].as_str().unwrap().parse::<u32>().unwrap());
                assert_eq!(ack(api, &webhook, &pulled, 200).await, 1);
            }
        }
    };
    tokio::time::timeout(
        PATIENCE,
        join_all(tenants.iter().chain(&tenants).map(consume)),
    )
    .await
    .unwrap();
    for key in 0..4 {
        let of_key = Vec::from_iter(
            seen.lock()
                .unwrap()
                .iter()
                .copied()
                .filter(|n| n % 4 == key),
        );
        assert_eq!(of_key, Vec::from_iter((key..60).step_by(4)));
    }
}

#[tokio::test]
async fn waiting_consumers_hold_no_connection_and_leave_with_their_replica() {
    let mut replica =
        ControlPlane::start(&Database::create().await, &["--database-pool-size", "4"]).await;
    let acme = replica.tenant("acme").await;
    let idle = acme
        .webhook_with(json!({"mode": "pull", "events": ["none"]}))
        .await;
    let busy = acme.webhook_with(json!({"mode": "pull"})).await;
    let meanwhile = async {
        for _ in 0..5 {
            acme.publish(json!({})).await;
            assert_eq!(
                ack(&acme, &busy, &pull(&acme, &busy, 30_000).await[0], 200).await,
                1
            );
        }
        replica.process.stop().await;
    };
    let (waited, ()) = tokio::join!(
        join_all((0..40).map(|_| pull(&acme, &idle, 30_000))),
        meanwhile
    );
    assert!(waited.iter().all(Vec::is_empty));
}

#[tokio::test]
async fn a_confined_key_pulls_from_its_webhook_alone_is_audited_and_ends_with_it() {
    let replica = ControlPlane::start(&Database::create().await, &[]).await;
    let acme = replica.tenant("acme").await;
    let own = acme.webhook_with(json!({"mode": "pull"})).await;
    let other = acme.webhook_with(json!({"mode": "pull"})).await;
    let wider = json!({"tenant_id": "acme", "webhook_id": id(&own), "scopes": ["read:webhooks"]});
    assert_eq!(
        replica
            .post("/v1/keys", wider)
            .await
            .refused(400, "INVALID_ARGUMENT")["field"],
        "scopes"
    );
    let key = replica
        .key(json!({"tenant_id": "acme", "webhook_id": id(&own), "scopes": ["pull:deliveries"]}))
        .await;
    acme.publish(json!({})).await;

    assert_eq!(pull(&key, &own, 0).await.len(), 1);
    key.post(&format!("{}/pull", path(&other)), json!({}))
        .await
        .refused(404, "NOT_FOUND");
    key.get(&path(&own)).await.refused(403, "FORBIDDEN");
    let foreign = json!({"results": [{"receipt": pull(&acme, &other, 0).await[0]["receipt"], "status_code": 200}]});
    key.post(&format!("{}/ack", path(&own)), foreign)
        .await
        .refused(400, "INVALID_ARGUMENT");

    acme.delete(&path(&own)).await.expect(204);
    key.post(&format!("{}/pull", path(&own)), json!({}))
        .await
        .refused(401, "UNAUTHENTICATED");
    assert_eq!(
        each("action", &acme.list("/v1/audit?action=key.*").await),
        ["key.deleted", "key.created"]
    );
}

#[tokio::test]
async fn a_mode_has_only_its_own_fields_and_never_changes() {
    let replica = ControlPlane::start(&Database::create().await, &[]).await;
    let acme = replica.tenant("acme").await;
    let url = "http://127.0.0.1:1/";
    let pulled = acme.webhook_with(json!({"mode": "pull"})).await;
    let pushed = acme.webhook_with(json!({"url": url})).await;
    for (webhook, field, value) in [
        (&pulled, "url", json!(url)),
        (&pulled, "headers", json!({"X-Key": "1"})),
        (&pulled, "mode", json!("push")),
        (&pushed, "mode", json!("pull")),
        (&pushed, "url", json!("")),
        (&pushed, "idle_ttl_ms", json!(5000)),
    ] {
        assert_eq!(
            acme.patch(&path(webhook), json!({field: value}))
                .await
                .refused(400, "INVALID_ARGUMENT")["field"],
            field
        );
    }
    let as_read = acme.get(&path(&pulled)).await.expect(200);
    assert_eq!(
        acme.patch(&path(&pulled), as_read.clone())
            .await
            .expect(200)["updated_at"],
        as_read["updated_at"]
    );
    acme.post(&format!("{}/pull", path(&pushed)), json!({}))
        .await
        .refused(409, "CONFLICT");
    for (field, value) in [("wait_ms", 30_001), ("max", 0), ("max", 1001)] {
        let answer = acme
            .post(&format!("{}/pull", path(&pulled)), json!({field: value}))
            .await;
        assert_eq!(answer.refused(400, "INVALID_ARGUMENT")["field"], field);
    }
}

#[tokio::test]
async fn a_temporary_webhook_ends_once_nobody_pulls() {
    let replica = ControlPlane::start(&Database::create().await, &[]).await;
    let acme = replica.tenant("acme").await;
    let lasting = acme.webhook_with(json!({"mode": "pull"})).await;
    acme.webhook_with(json!({"mode": "pull", "idle_ttl_ms": 1000}))
        .await;
    let left = acme
        .get_when("/v1/webhooks", |page| page["data"][1].is_null())
        .await;
    assert_eq!(left["data"][0]["id"], lasting["id"]);
    assert_eq!(
        each(
            "credential",
            &acme.list("/v1/audit?action=webhook.deleted").await
        ),
        ["malote"]
    );
}
