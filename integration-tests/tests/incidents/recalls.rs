//! Taking events back.

use malote_harness::*;
use serde_json::{Value, json};

use super::{SINCE, act, done, job};

#[tokio::test]
async fn a_recall_cancels_what_is_pending_frees_its_keys_and_lets_nothing_send_or_show_it_again() {
    let malote = Malote::start().await;
    let gate = Gate::closed();
    let held = Reply::status(500).behind(&gate);
    let receiver = Receiver::answering(move |request| match request.id() {
        "stuck" | "copied" => Reply::status(500).body("echo of the data"),
        "flying" => held.clone(),
        _ => Reply::status(200),
    })
    .await;
    let policy = json!({"retry_delays_ms": [3_600_000], "breaker": null, "timeout_ms": 60_000, "keep_unmatched": true});
    let acme = malote.tenant_with_policy("acme", policy).await;
    let spared = malote.tenant_with("spared", json!({"policy": "acme"})).await;
    let webhook = acme.webhook(&receiver).await;
    spared.webhook(&receiver).await;
    let bad = |id: &str, key: &str| json!({"id": id, "type": "bad", "ordering_key": key, "data": "wrong"});
    acme.publish_all([bad("arrived", ""), bad("flying", ""), bad("copied", ""), bad("stuck", "k"), bad("behind", "k")])
        .await;
    acme.publish(json!({"id": "good", "ordering_key": "k"})).await;
    spared.publish(bad("stuck", "")).await;
    let has_failed = |delivery: &Value| delivery["attempts_count"] == 1;
    let original = acme.delivery_where("copied", has_failed).await;
    act(&acme, "cancel", &original).await.expect(200);
    let until = acme.delivery_where("stuck", has_failed).await["last_attempt_at"].take();
    // A copy is made after the period, and is recalled with its event.
    act(&acme, "redeliver", &original).await.expect(202);
    acme.delivery_where("copied", |copy| copy["status"] == "pending" && has_failed(copy)).await;
    let arrived = acme.delivery("arrived", "succeeded").await;
    acme.publish(bad("later", "")).await;

    let mut order =
        json!({"event_type": "bad", "since": SINCE, "until": until, "tenant_ids": ["acme"], "dry_run": true});
    assert_eq!(job(&malote, "recalls", order.clone()).await["count"], 4);
    assert_eq!(acme.list("/v1/deliveries?status=cancelled").await.len(), 1);
    order["dry_run"] = json!(false);
    let recall = job(&malote, "recalls", order.clone()).await;
    assert_eq!([&recall["count"], &recall["received"]], [4, 1]);
    let recipient = json!({"tenant_id": "acme", "webhook_id": webhook["id"], "received": 1, "in_flight": 1});
    assert_eq!(recall["recipients"], json!([recipient]));

    acme.delivery("good", "succeeded").await;
    gate.open();
    for event in ["stuck", "behind", "copied", "flying"] {
        let delivery = acme.delivery(event, "cancelled").await;
        assert_eq!(delivery["cancel_reason"], "recalled");
        let shown = acme.get(&format!("/v1/webhooks/deliveries/{}", id(&delivery))).await.text;
        let stored = acme.get(&format!("/v1/events/{event}")).await;
        assert!(!shown.contains("wrong") && !shown.contains("echo") && !stored.text.contains("wrong"), "{shown}");
        assert_eq!(stored.body["recalled"], true);
    }
    act(&acme, "redeliver", &arrived).await.refused(409, "CONFLICT");
    acme.post("/v1/events", json!({"id": "stuck", "type": "bad", "data": "right"})).await.refused(409, "CONFLICT");
    assert_eq!(acme.get("/v1/events/later").await.expect(200)["data"], "wrong");
    spared.delivery("stuck", "pending").await;

    let newer = acme.webhook(&receiver).await;
    for (webhook, events) in [(&webhook, 0), (&newer, 2)] {
        let preview = format!("/v1/webhooks/{}/replays/preview?since={SINCE}&missing=true", id(webhook));
        assert_eq!(acme.get(&preview).await.expect(200)["events"], events);
    }
    assert_eq!(job(&malote, "recalls", order).await["count"], 0);
    malote.post(&format!("/v1/fleet/jobs/{}/cancel", id(&recall)), Value::Null).await.refused(409, "CONFLICT");
}

#[tokio::test]
async fn a_recall_holds_on_every_replica_before_its_sweep_has_begun_and_survives_a_restart() {
    let (database, receiver) = (Database::create().await, Receiver::start().await);
    let (mut first, second) = tokio::join!(ControlPlane::start(&database, &[]), ControlPlane::start(&database, &[]));
    let acme = first.tenant("acme").await;
    acme.webhook(&receiver).await;
    acme.publish_all((0..300).map(|n| json!({"type": "bad.deploy", "ordering_key": format!("k{}", n % 100)}))).await;
    let good = acme.publish_all((0..100).map(|n| json!({"ordering_key": format!("k{n}")}))).await;

    // While this holds the tenants' jobs, no sweep can begin.
    let blocker = database.session("begin; lock table shard.jobs in share mode").await;
    let recall = first.post("/v1/fleet/recalls", json!({"event_type": "bad.*", "since": SINCE})).await.expect(202);
    let _dispatcher = second.start_dispatcher(&[]).await;
    receiver.received_all(&good).await;
    assert_eq!(receiver.count(), good.len());

    first.process.kill().await;
    blocker.batch_execute("commit").await.unwrap();
    assert_eq!(done(&second, &recall).await["count"], 300);
}

#[tokio::test]
async fn an_order_that_could_do_other_than_was_meant_is_refused() {
    let replica = ControlPlane::start(&Database::create().await, &[]).await;
    for (change, field) in [
        (json!({"event_type": null}), "event_type"),
        (json!({"since": null}), "since"),
        (json!({"since": "2999-01-01T00:00:00Z"}), "since"),
        (json!({"until": "2019-01-01T00:00:00Z"}), "until"),
        (json!({"tenant_ids": []}), "tenant_ids"),
        (json!({"tenant_ids": ["nobody"]}), "tenant_ids"),
    ] {
        let mut order = json!({"event_type": "a", "since": SINCE});
        order.as_object_mut().unwrap().extend(change.as_object().unwrap().clone());
        assert_eq!(replica.post("/v1/fleet/recalls", order).await.refused(400, "INVALID_ARGUMENT")["field"], field);
    }
    assert!(replica.list("/v1/fleet/jobs").await.is_empty());
}
