//! Why a pending delivery waits, and how a webhook is faring.

use malote_harness::{Api, Gate, Malote, Receiver, Reply};
use serde_json::{Value, json};

use super::{each, path, set_status, time};

const AN_HOUR: i64 = 3_600_000;

async fn waits_on(tenant: &Api, event: &str, cause: &str) -> Value {
    tenant
        .delivery_where(event, |delivery| delivery["waiting_on"] == cause)
        .await
}

fn ms_between(earlier: &Value, later: &Value) -> i64 {
    time(later).as_millisecond() - time(earlier).as_millisecond()
}

#[tokio::test]
async fn a_delivery_waits_on_a_response_a_slot_its_key_a_retry_or_a_pause() {
    let malote = Malote::start().await;
    let policy =
        json!({"retry_delays_ms": [AN_HOUR], "jitter": 0, "breaker": null, "timeout_ms": 60_000});
    let acme = malote.tenant_with_policy("acme", policy).await;
    let gate = Gate::closed();
    let failure = Reply::status(500).behind(&gate);
    let receiver = Receiver::script([failure, Reply::status(200)]).await;
    let webhook = acme
        .webhook_with(json!({"url": receiver.url(), "max_concurrency": 1}))
        .await;
    let keyed = [
        ("head", "chat"),
        ("second", "chat"),
        ("third", "chat"),
        ("other", ""),
    ];
    acme.publish_all(keyed.map(|(id, key)| json!({"id": id, "ordering_key": key})))
        .await;

    let head = waits_on(&acme, "head", "response").await;
    assert_eq!(
        waits_on(&acme, "third", "order").await["blocked_by"],
        head["id"]
    );
    assert_eq!(
        waits_on(&acme, "other", "concurrency").await["blocked_by"],
        Value::Null
    );

    gate.open();
    let head = waits_on(&acme, "head", "retry").await;
    let duration = head["attempts"][0]["duration_ms"].as_i64().unwrap();
    assert_eq!(
        ms_between(&head["last_attempt_at"], &head["next_attempt_at"]),
        duration + AN_HOUR
    );
    assert_eq!(
        waits_on(&acme, "third", "order").await["blocked_by"],
        head["id"]
    );
    assert_eq!(
        acme.delivery("other", "succeeded").await["waiting_on"],
        Value::Null
    );

    let stats = set_status(&acme, &webhook, "paused").await.expect(200)["stats"].take();
    assert_eq!(
        ["attempts", "failed_attempts", "error_rate", "pending"].map(|name| &stats[name]),
        [2.0, 1.0, 0.5, 3.0]
    );
    assert_eq!(
        each(
            "waiting_on",
            &acme.list("/v1/deliveries?status=pending").await
        ),
        ["pause"; 3]
    );
}

#[tokio::test]
async fn an_open_breaker_shows_on_the_webhook_and_on_what_it_holds() {
    let malote = Malote::start().await;
    let acme = malote
        .tenant_with_policy(
            "acme",
            json!({"breaker": {"failures": 1, "cooldown_ms": AN_HOUR}}),
        )
        .await;
    let receiver = Receiver::script([500]).await;
    let webhook = acme.webhook(&receiver).await;
    acme.publish(json!({})).await;
    let open = acme
        .get_when(&path(&webhook), |webhook| {
            webhook["breaker"]["state"] == "open"
        })
        .await;
    assert_eq!(open["status"], "active");
    let held = acme.publish(json!({})).await;
    assert_eq!(
        waits_on(&acme, &held, "breaker").await["next_attempt_at"],
        open["breaker"]["retry_at"]
    );

    let moved = Receiver::start().await;
    let closed = acme
        .patch(&path(&webhook), json!({"url": moved.url()}))
        .await
        .expect(200);
    assert_eq!(
        closed["breaker"],
        json!({"state": "closed", "retry_at": null})
    );
    acme.delivery(&held, "succeeded").await;
}

#[tokio::test]
async fn the_estimate_under_a_pace_counts_all_that_goes_first_on_any_webhook() {
    let malote = Malote::start().await;
    let acme = malote
        .tenant_with_policy(
            "acme",
            json!({"pace": {"deliveries": 1, "per_ms": AN_HOUR}}),
        )
        .await;
    let receiver = Receiver::start().await;
    for event_type in ["a", "b"] {
        acme.webhook_with(json!({"url": receiver.url(), "events": [event_type]}))
            .await;
    }
    acme.delivery(&acme.publish(json!({"type": "a"})).await, "succeeded")
        .await;
    let events = [
        ("a", "bulk"),
        ("a", "normal"),
        ("b", "normal"),
        ("a", "normal"),
    ];
    let ids = acme
        .publish_all(
            events.map(|(event_type, priority)| json!({"type": event_type, "priority": priority})),
        )
        .await;

    let first = waits_on(&acme, &ids[1], "pace").await["next_attempt_at"].take();
    let hours_after = |delivery: &Value| ms_between(&first, &delivery["next_attempt_at"]) / AN_HOUR;
    let pending = acme.list("/v1/deliveries?status=pending").await;
    assert_eq!(
        pending.iter().map(hours_after).collect::<Vec<_>>(),
        [2, 1, 0, 3]
    );
    assert_eq!(hours_after(&waits_on(&acme, &ids[3], "pace").await), 2);

    // The same from the front of the lane, once there is much behind.
    for _ in 0..5 {
        acme.publish_all(vec![json!({"type": "b"}); 1000]).await;
    }
    assert_eq!(hours_after(&waits_on(&acme, &ids[3], "pace").await), 2);
    assert_eq!(
        hours_after(&acme.list("/v1/deliveries?limit=1").await[0]),
        5002
    );
}
