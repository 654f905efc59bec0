//! What callers bring along from other APIs: their ids, their event types and their way of
//! retrying.

use malote_harness::*;
use serde_json::{Value, json};

use super::{URL, replica};

#[tokio::test]
async fn an_idempotency_key_of_any_text_makes_a_retry_a_duplicate() {
    let (_replica, acme) = replica().await;
    acme.webhook_with(json!({"url": URL})).await;
    let post = async |path, key: &[u8], body: &Value| {
        Answer::to(
            acme.request("POST", path)
                .header("Idempotency-Key", key)
                .json(body),
        )
        .await
    };
    let event = json!({"type": "a", "data": 1});
    let long = "x".repeat(1000);
    let keys = [
        &b"abc"[..],
        br#""a quoted. key""#,
        "ação".as_bytes(),
        b"\xff",
        long.as_bytes(),
    ];
    for key in keys {
        let first = post("/v1/events", key, &event).await.expect(202);
        let again = post("/v1/events", key, &event).await.expect(202);
        assert_eq!(
            json!([first["duplicate"], again["duplicate"], again["id"]]),
            json!([false, true, first["id"]])
        );
    }
    assert_eq!(acme.list("/v1/deliveries").await.len(), keys.len());
    assert_eq!(
        post("/v1/events", b"abc", &event).await.body["id"],
        "key_ba7816bf8f01cfea414140de5dae2223"
    );

    let other = post("/v1/events", b"abc", &json!({"type": "a", "data": 2})).await;
    assert_eq!(other.refused(409, "CONFLICT")["field"], "Idempotency-Key");
    assert_eq!(
        post(
            "/v1/events",
            b"abc",
            &json!({"type": "a", "data": 2, "id": "own"})
        )
        .await
        .body["id"],
        "own"
    );
    for _ in 0..2 {
        assert_eq!(
            post("/v1/events", b"", &event).await.expect(202)["duplicate"],
            false
        );
        let batch = post("/v1/events/batch", b"", &json!({"events": [event]}))
            .await
            .expect(202);
        assert_eq!(batch["data"][0]["duplicate"], false);
    }
}

#[tokio::test]
async fn each_event_of_a_batch_may_name_its_tenant() {
    let (replica, acme) = replica().await;
    let globex = replica.tenant("globex").await;
    for tenant in [&acme, &globex] {
        tenant.webhook_with(json!({"url": URL})).await;
    }
    let counts = async || {
        [
            acme.list("/v1/deliveries").await.len(),
            globex.list("/v1/deliveries").await.len(),
        ]
    };
    let batch = |first, second| json!({"events": [{"tenant_id": first, "type": "a", "data": 1}, {"tenant_id": second, "type": "a", "data": 1}]});

    replica
        .post("/v1/events/batch", batch("globex", Some("acme")))
        .await
        .expect(202);
    acme.post("/v1/events/batch", batch("globex", None))
        .await
        .expect(202);
    assert_eq!(counts().await, [2, 2]);

    let nameless = replica
        .post("/v1/events/batch", batch("globex", None))
        .await;
    assert_eq!(
        nameless.refused(400, "INVALID_ARGUMENT")["field"],
        "events[1].tenant_id"
    );
    let key = replica
        .post(
            "/v1/keys",
            json!({"tenant_id": "acme", "scopes": ["publish:events"]}),
        )
        .await
        .expect(201);
    let own = replica.with_token(key["key"].as_str().unwrap());
    let foreign = own
        .post("/v1/events/batch", batch("acme", Some("globex")))
        .await;
    assert_eq!(
        foreign.refused(403, "FORBIDDEN")["field"],
        "events[1].tenant_id"
    );
    assert_eq!(counts().await, [2, 2]);
}

#[tokio::test]
async fn ids_of_identity_providers_and_types_with_slashes_work_everywhere() {
    let malote = Malote::start().await;
    let receiver = Receiver::start().await;
    for id in ["auth0|123", "ana+shop@example.com", "dXNlcg=="] {
        let tenant = malote.tenant(id).await;
        tenant
            .webhook_with(json!({"url": receiver.url(), "events": ["orders/*"]}))
            .await;
        let key = malote
            .post("/v1/keys", json!({"tenant_id": id}))
            .await
            .expect(201);
        assert_eq!(
            malote.list(&format!("/v1/keys?tenant_id={id}")).await[0]["id"],
            key["id"]
        );
        assert_eq!(
            malote
                .with_token(key["key"].as_str().unwrap())
                .get("/v1/tenant")
                .await
                .body["tenant"]["id"],
            id
        );

        let event = tenant.publish(json!({"type": "orders/create"})).await;
        assert_eq!(tenant.delivery(&event, "succeeded").await["tenant_id"], id);
        let over_grpc = malote
            .command(&[
                "event",
                "publish",
                "orders/paid",
                "--data",
                "1",
                "--tenant",
                id,
            ])
            .run()
            .await;
        assert_eq!(over_grpc.code, 0, "{over_grpc:?}");
        for other in ["orders", "orders.create", "ordersx/create"] {
            assert_eq!(
                tenant
                    .post("/v1/events", json!({"type": other, "data": 1}))
                    .await
                    .body["reason"],
                "no_webhook"
            );
        }
        assert_eq!(
            tenant
                .list("/v1/deliveries?event_type=orders/*")
                .await
                .len(),
            2
        );
        assert_eq!(
            tenant
                .list("/v1/deliveries?event_type=orders%2Fpaid")
                .await
                .len(),
            1
        );
    }
    assert_eq!(
        receiver.received(1).await[0].header("malote-event-type"),
        "orders/create"
    );
    malote
        .put("/v1/tenants/a%2Fb", json!({}))
        .await
        .refused(400, "INVALID_ARGUMENT");
    malote
        .put("/v1/policies/a@b", json!({}))
        .await
        .refused(400, "INVALID_ARGUMENT");
}
