//! `malote delivery`, replay and erasure.

use malote_harness::*;
use serde_json::json;

use super::{assert_has, command, exits, json, json_lines, run};

#[tokio::test]
async fn explain_says_why_a_delivery_waits_and_its_advice_works() {
    let malote = Malote::start().await;
    let receiver = Receiver::answering(|_| Reply::status(503).body("down for\n maintenance")).await;
    let acme = malote
        .tenant_with_policy(
            "acme",
            json!({"retry_delays_ms": [3_600_000], "breaker": null}),
        )
        .await;
    let webhook = acme.webhook(&receiver).await;
    let events = acme
        .publish_all(vec![json!({"ordering_key": "chat-7"}); 3])
        .await;
    let first = acme
        .delivery_where(&events[0], |delivery| delivery["waiting_on"] == "retry")
        .await;
    let second = acme.delivery(&events[1], "pending").await;
    let third = acme.delivery(&events[2], "pending").await;
    let first = id(&first);
    let second = id(&second);
    let third = id(&third);
    let explain = async |id| run(&malote, &format!("delivery explain {id}")).await;

    assert_has(
        &explain(first).await,
        &[
            "HTTP 503, saying \"down for maintenance\"",
            "due in",
            "delivery retry",
        ],
    );
    assert_has(
        &explain(second).await,
        &["chat-7", &format!("malote delivery cancel {first}")],
    );

    run(&malote, &format!("delivery cancel {third}")).await;
    assert_has(&explain(third).await, &["cancelled", "redeliver"]);
    run(&malote, &format!("delivery retry {first}")).await;
    acme.delivery(&events[0], "failed").await;
    assert_has(
        &explain(first).await,
        &[
            "after 2 attempts",
            &format!("malote delivery redeliver {first}"),
        ],
    );
    exits(
        1,
        command(&malote, &format!("delivery retry {first}"))
            .run()
            .await,
    );

    acme.delivery_where(&events[1], |delivery| delivery["waiting_on"] == "retry")
        .await;
    run(&malote, &format!("webhook pause {}", id(&webhook))).await;
    assert_has(
        &explain(second).await,
        &["paused by hand", "malote webhook reactivate"],
    );
    receiver.answer(|_| 200);
    run(&malote, &format!("webhook reactivate {}", id(&webhook))).await;
    let again = json(&malote, &format!("delivery redeliver {first}")).await;
    acme.delivery(&events[0], "succeeded").await;
    assert_has(&explain(id(&again)).await, &["delivered", "first attempt"]);
    exits(
        3,
        command(&malote, "delivery explain nonsense -t acme")
            .run()
            .await,
    );
}

#[tokio::test]
async fn tail_shows_new_deliveries_and_what_becomes_of_old_ones() {
    let malote = Malote::start().await;
    let receiver = Receiver::script([500, 200]).await;
    let acme = malote
        .tenant_with_policy(
            "acme",
            json!({"retry_delays_ms": [3_600_000], "breaker": null}),
        )
        .await;
    acme.webhook(&receiver).await;
    let old = acme.publish(json!({})).await;
    let waiting = acme
        .delivery_where(&old, |delivery| delivery["waiting_on"] == "retry")
        .await;

    let mut tail = command(&malote, "delivery tail -t acme").spawn();
    let successes = command(&malote, "delivery tail -t acme --status succeeded --json").spawn();
    tail.says("attempt 1: HTTP 500").await;
    let mut expected = acme.publish_all(vec![json!({}); 3]).await;
    run(&malote, &format!("delivery retry {}", id(&waiting))).await;
    tail.says("attempt 2: HTTP 200").await;
    tail.stop().await;

    expected.push(old);
    expected.sort();
    eventually("each success is shown once", async || {
        let lines = json_lines(&successes.stdout());
        let mut shown: Vec<_> = lines
            .iter()
            .map(|line| line["event_id"].as_str().unwrap().to_owned())
            .collect();
        shown.sort();
        if shown == expected {
            Ok(())
        } else {
            Err(shown)
        }
    })
    .await;
}

#[tokio::test]
async fn replay_and_erasure_are_watched_to_their_end() {
    let malote = Malote::start().await;
    let receiver = Receiver::answering(|_| 422).await;
    let acme = malote.tenant("acme").await;
    let webhook = acme.webhook(&receiver).await;
    let events = acme
        .publish_all([json!({"subject": "ana"}), json!({})])
        .await;
    for event in &events {
        acme.delivery(event, "failed").await;
    }

    receiver.answer(|_| 200);
    assert_has(
        &run(
            &malote,
            &format!("webhook replay {} --since 1h", id(&webhook)),
        )
        .await,
        &["2 events"],
    );
    let replayed = acme.delivery(&events[0], "succeeded").await;

    exits(
        2,
        command(&malote, "event erase -t acme --subject ana")
            .run()
            .await,
    );
    let started = json(&malote, "event erase -t acme --subject ana --yes --no-wait").await;
    assert_eq!(
        json(
            &malote,
            &format!("event erase -t acme --follow {}", id(&started))
        )
        .await["status"],
        "done"
    );
    assert_has(
        &run(&malote, &format!("delivery get {}", id(&replayed))).await,
        &["erased"],
    );
}
