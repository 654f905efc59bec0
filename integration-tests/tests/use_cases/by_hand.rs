//! Redeliver, test, retry and cancel.

use futures_util::future::join_all;
use malote_harness::{Gate, Malote, Receiver, Reply, id};
use serde_json::{Value, json};

use super::{act, each, path, replica, set_status, unsent};

const AN_HOUR: u32 = 3_600_000;

#[tokio::test]
async fn each_redelivery_is_a_new_delivery_of_the_same_body() {
    let malote = Malote::start().await;
    let acme = malote
        .tenant_with_policy(
            "acme",
            json!({"base": "paced", "pace": {"deliveries": 1, "per_ms": AN_HOUR}}),
        )
        .await;
    let receiver = Receiver::start().await;
    let webhook = acme.webhook(&receiver).await;
    let event = acme
        .publish(json!({"ordering_key": "chat", "data": {"n": 1}}))
        .await;
    let original = acme.delivery(&event, "succeeded").await;
    malote
        .put("/v1/policies/acme", json!({"body": "data"}))
        .await
        .expect(200);

    let first = act(&acme, "redeliver", &original).await.expect(202);
    let second = act(&acme, "redeliver", &original).await.expect(202);
    let third = act(&acme, "redeliver", &first).await.expect(202);
    let requests = receiver.received(4).await;
    assert!(
        requests
            .iter()
            .all(|request| request.id() == event && request.body == requests[0].body)
    );
    for filter in [format!("event_id={event}"), "ordering_key=chat".into()] {
        let log = acme.list(&format!("/v1/deliveries?{filter}")).await;
        assert_eq!(
            each("id", &log),
            [id(&third), id(&second), id(&first), id(&original)]
        );
        assert_eq!(
            each("redelivery_of", &log),
            [id(&first), id(&original), id(&original), ""]
        );
    }

    set_status(&acme, &webhook, "paused").await.expect(200);
    act(&acme, "redeliver", &original)
        .await
        .refused(409, "WEBHOOK_PAUSED");
    acme.delete(&path(&webhook)).await.expect(204);
    act(&acme, "redeliver", &original)
        .await
        .refused(404, "NOT_FOUND");
}

#[tokio::test]
async fn a_test_is_one_logged_attempt_that_passes_a_pause_and_moves_no_counter() {
    let malote = Malote::start().await;
    let acme = malote.fast_tenant("acme").await;
    let receiver = Receiver::script([502, 204]).await;
    let webhook = acme
        .webhook_with(json!({"url": receiver.url(), "events": ["deal.won"], "status": "paused"}))
        .await;
    let test = async || {
        acme.post(&format!("{}/test", path(&webhook)), Value::Null)
            .await
            .expect(200)
    };

    let failed = test().await;
    let passed = test().await;
    assert_eq!(
        [&failed["success"], &failed["status_code"], &failed["error"]],
        [&json!(false), &json!(502), &json!("HTTP 502")]
    );
    assert_eq!(
        [&passed["success"], &passed["status_code"], &passed["error"]],
        [&json!(true), &json!(204), &Value::Null]
    );
    let body = receiver.requests()[0].json();
    assert_eq!(
        [&body["type"], &body["data"]],
        [&json!("webhook.test"), &json!({"webhook_id": id(&webhook)})]
    );

    let log = acme.list("/v1/deliveries").await;
    assert_eq!(
        [&log[0]["id"], &log[1]["id"]],
        [&passed["delivery_id"], &failed["delivery_id"]]
    );
    assert_eq!(each("status", &log), ["succeeded", "failed"]);
    let after = acme.get(&path(&webhook)).await.expect(200);
    for counter in [
        "/stats/attempts",
        "/consecutive_failures",
        "/last_delivery_at",
        "/last_failure_at",
        "/status",
    ] {
        assert_eq!(
            after.pointer(counter),
            webhook.pointer(counter),
            "{counter}"
        );
    }
}

#[tokio::test]
async fn a_test_that_no_dispatcher_takes_is_cancelled_and_says_so() {
    let malote = replica().await;
    let acme = malote.tenant("acme").await;
    let webhook = acme.webhook_with(unsent(json!({}))).await;
    let error = acme
        .post(&format!("{}/test", path(&webhook)), Value::Null)
        .await
        .refused(503, "UNAVAILABLE");
    assert!(
        error["message"].as_str().unwrap().contains("no dispatcher"),
        "{error}"
    );
    assert_eq!(
        each("status", &acme.list("/v1/deliveries").await),
        ["cancelled"]
    );
}

#[tokio::test]
async fn retry_brings_the_next_attempt_forward_and_cancel_frees_the_key() {
    let malote = Malote::start().await;
    let acme = malote
        .tenant_with_policy(
            "acme",
            json!({"retry_delays_ms": [AN_HOUR, AN_HOUR], "breaker": null}),
        )
        .await;
    let receiver =
        Receiver::answering(|request| if request.id() == "head" { 500 } else { 200 }).await;
    acme.webhook(&receiver).await;
    acme.publish_all(["head", "next"].map(|id| json!({"id": id, "ordering_key": "chat"})))
        .await;
    let head = acme
        .delivery_where("head", |delivery| delivery["attempts_count"] == 1)
        .await;

    act(&acme, "retry", &head).await.expect(200);
    acme.delivery_where("head", |delivery| delivery["attempts_count"] == 2)
        .await;
    let cancelled = act(&acme, "cancel", &head).await.expect(200);
    assert_eq!(
        [&cancelled["status"], &cancelled["cancel_reason"]],
        ["cancelled", "manual"]
    );
    let next = acme.delivery("next", "succeeded").await;
    assert_eq!(receiver.ids(), ["head", "head", "next"]);

    let globex = malote.tenant("globex").await;
    for verb in ["retry", "cancel"] {
        act(&acme, verb, &head).await.refused(409, "CONFLICT");
        act(&acme, verb, &next).await.refused(409, "CONFLICT");
        act(&globex, verb, &next).await.refused(404, "NOT_FOUND");
    }
}

#[tokio::test]
async fn a_delivery_cancelled_in_flight_ends_by_its_outcome() {
    let malote = Malote::start().await;
    let acme = malote.fast_tenant("acme").await;
    let receiver = Receiver::start().await;
    let gate = Gate::closed();
    acme.webhook(&receiver).await;
    for (answer, status, reason) in [
        (500, "cancelled", json!("manual")),
        (200, "succeeded", Value::Null),
    ] {
        gate.close();
        let reply = Reply::status(answer).behind(&gate);
        receiver.answer(move |_| reply.clone());
        let event = acme.publish(json!({})).await;
        receiver.received_all(std::slice::from_ref(&event)).await;

        let waiting = act(&acme, "cancel", &acme.delivery(&event, "pending").await)
            .await
            .expect(200);
        assert_eq!(
            [&waiting["status"], &waiting["cancel_reason"]],
            ["pending", "manual"]
        );
        gate.open();
        let ended = acme.delivery(&event, status).await;
        assert_eq!(
            [&ended["attempts_count"], &ended["cancel_reason"]],
            [&json!(1), &reason]
        );
    }
}

#[tokio::test]
async fn redeliveries_and_tests_share_a_limit_for_each_tenant() {
    let malote = replica().await;
    let acme = malote.tenant("acme").await;
    let globex = malote.tenant("globex").await;
    let webhook = acme.webhook_with(unsent(json!({}))).await;
    let delivery = acme
        .delivery(&acme.publish(json!({})).await, "pending")
        .await;
    act(&acme, "redeliver", &delivery).await.expect(202);
    // Refused calls count too, and are the quickest way to use the limit up.
    let missing = async || {
        acme.post("/v1/webhooks/no%20such/test", Value::Null)
            .await
            .expect(404)
    };
    for _ in 0..111 {
        join_all((0..9).map(|_| missing())).await;
    }

    let refused = act(&acme, "redeliver", &delivery).await;
    assert!(
        (1..=60).contains(
            &refused.headers["retry-after"]
                .to_str()
                .unwrap()
                .parse::<u32>()
                .unwrap()
        )
    );
    refused.refused(429, "RATE_LIMITED");
    acme.post(&format!("{}/test", path(&webhook)), Value::Null)
        .await
        .refused(429, "RATE_LIMITED");
    act(&globex, "redeliver", &delivery)
        .await
        .refused(404, "NOT_FOUND");
}
