//! Erasure, and the deletion of a tenant, judged by what a backup would hold.

use malote_harness::*;
use serde_json::{Value, json};

use super::{drained, job, one_attempt_tenant, redeliver};

/// A receiver that fails, and repeats the body in its answer.
async fn echoing() -> Receiver {
    Receiver::answering(|request| Reply::status(500).body(request.body.clone())).await
}

#[tokio::test]
async fn an_erasure_leaves_nothing_of_its_events_in_any_copy() {
    let malote = Malote::start().await;
    let acme = one_attempt_tenant(&malote, "acme").await;
    let receiver = echoing().await;
    let webhook = acme.webhook(&receiver).await;
    let deleted = acme.webhook(&receiver).await;
    let events = acme
        .publish_all([
            json!({"data": "by-generated-id"}),
            json!({"data": "by-chosen-id", "id": "chosen"}),
            json!({"data": "by-key", "ordering_key": "chat-1"}),
            json!({"data": "by-subject", "subject": "ana@example.com"}),
            json!({"data": "spared", "ordering_key": "chat-2", "subject": "bia@example.com"}),
        ])
        .await;
    drained(&acme, &deleted).await;
    drained(&acme, &webhook).await;
    acme.delete(&format!("/v1/webhooks/{}", id(&deleted)))
        .await
        .expect(204);
    for delivery in acme
        .list(&format!("/v1/webhooks/{}/deliveries", id(&webhook)))
        .await
    {
        redeliver(&acme, &delivery).await;
    }
    drained(&acme, &webhook).await;

    for (order, data) in [
        (json!({"event_id": events[0]}), "by-generated-id"),
        (json!({"event_id": "chosen"}), "by-chosen-id"),
        (json!({"ordering_key": "chat-1"}), "by-key"),
        (json!({"subject": "ana@example.com"}), "by-subject"),
    ] {
        assert_eq!(
            job(&acme, "/v1/erasures", order).await["erased"],
            1,
            "{data}"
        );
        assert!(!malote.database.dump_has(data).await, "{data}");
    }
    assert!(!malote.database.dump_has("ana@example.com").await);
    assert!(malote.database.dump_has("spared").await);

    let path = format!(
        "/v1/webhooks/deliveries/{}",
        id(&acme.delivery("chosen", "failed").await)
    );
    let erased = acme.get(&path).await.expect(200);
    assert_eq!(
        (&erased["payload"], &erased["attempts"][0]["status_code"]),
        (&Value::Null, &json!(500))
    );
    acme.post(&format!("{path}/redeliver"), Value::Null)
        .await
        .refused(409, "CONFLICT");
}

#[tokio::test]
async fn an_erasure_cancels_what_is_pending_and_drops_an_answer_that_comes_later() {
    let malote = Malote::start().await;
    let acme = malote
        .tenant_with_policy(
            "acme",
            json!({"retry_delays_ms": [600_000], "breaker": null}),
        )
        .await;
    let receiver = echoing().await;
    let gate = Gate::closed();
    let webhook = acme.webhook(&receiver).await;
    let event = |key| json!({"data": "personal", "subject": "ana", "ordering_key": key});
    let waiting = acme.publish_all(vec![event("waits"); 600]).await;
    acme.delivery_where(&waiting[0], |delivery| delivery["attempts_count"] == 1)
        .await;
    let late = Reply::status(500).body("personal").behind(&gate);
    receiver.answer(move |_| late.clone());
    let in_flight = acme.publish(event("flies")).await;
    receiver.received(2).await;

    assert_eq!(
        job(&acme, "/v1/erasures", json!({"subject": "ana"})).await["erased"],
        601
    );
    gate.open();
    drained(&acme, &webhook).await;
    for event in [&waiting[0], &waiting[599], &in_flight] {
        assert_eq!(
            acme.delivery(event, "cancelled").await["cancel_reason"],
            "erased"
        );
    }
    assert!(!malote.database.dump_has("personal").await);
}

#[tokio::test]
async fn an_erasure_names_exactly_one_thing_of_its_own_tenant() {
    let malote = Malote::start().await;
    let acme = malote.tenant("acme").await;
    let other = malote.tenant("other").await;
    acme.webhook(&Receiver::start().await).await;
    let event = acme.publish(json!({"subject": "ana"})).await;

    for order in [
        json!({}),
        json!({"subject": ""}),
        json!({"subject": "ana", "event_id": event}),
    ] {
        acme.post("/v1/erasures", order)
            .await
            .refused(400, "INVALID_ARGUMENT");
    }
    for order in [json!({"subject": "ana"}), json!({"event_id": event})] {
        let erasure = job(&other, "/v1/erasures", order).await;
        assert_eq!(erasure["erased"], 0);
        acme.get(&format!("/v1/erasures/{}", id(&erasure)))
            .await
            .refused(404, "NOT_FOUND");
    }
}

#[tokio::test]
async fn a_deleted_tenant_leaves_only_its_audit_and_its_usage() {
    let malote = Malote::start().await;
    let receiver = echoing().await;
    for name in ["doomed", "spared"] {
        let tenant = malote
            .tenant_with(name, json!({"name": format!("{name} inc")}))
            .await;
        let event = json!({"type": format!("{name}.won"), "data": name, "ordering_key": name, "subject": name});
        let webhook = tenant
            .webhook_with(json!({"url": format!("{}?{name}", receiver.url())}))
            .await;
        tenant
            .post(&format!("/v1/webhooks/{}/test", id(&webhook)), Value::Null)
            .await
            .expect(200);
        for _ in 0..3 {
            tenant.publish_all(vec![event.clone(); 750]).await;
        }
    }

    malote.delete("/v1/tenants/doomed").await.expect(204);
    let database = &malote.database;
    eventually("the purge is over", async || {
        database
            .count("select count(*) from shard.jobs where not done")
            .await
            == 0
    })
    .await;
    database
        .execute("truncate malote.audit, malote.deleted_tenants cascade")
        .await;
    assert_eq!(
        database
            .connect()
            .await
            .execute(
                "delete from malote.directory where no is null and name is null",
                &[]
            )
            .await
            .unwrap(),
        1
    );
    assert!(!database.dump_has("doomed").await);
    for table in ["queue", "events", "log", "webhook_states"] {
        assert_eq!(
            database
                .count(&format!("select count(distinct tenant) from shard.{table}"))
                .await,
            1,
            "{table}"
        );
    }
    assert_eq!(
        database.count("select count(*) from shard.queue").await,
        2250
    );
}
